//! The importers, inspectors and settings that a pipeline knows.

use lodestone_formats::{AssetId, Kind, index::Entry};

use super::{Export, FileWriter, Importer, Inspector, ReferenceFinder, ReportView};
use crate::{
    Error, Result,
    config::{PlatformSettings, RuleSettings, Schema},
    files::{Build, Content, Digest, names},
    resources::threads::catch_panic,
};

/// Takes assets with their blobs, and returns those that are at fault.
pub type NestingCheck = fn(&[(AssetId, Content)]) -> Vec<(AssetId, Error)>;

/// The kinds of source that a pipeline can cook. The default has none.
#[derive(Default)]
pub struct Registry {
    pub(crate) schema: Schema,
    /// In step with the schema's.
    importers: Vec<Registered>,
    /// Those of the importers that cook on demand.
    on_demand_suffixes: Vec<&'static str>,
    inspectors: Vec<Box<dyn Inspector>>,
    pub(crate) file_writers: Vec<Box<dyn FileWriter>>,
    reference_finders: Vec<(&'static str, ReferenceFinder)>,
    pub(crate) nesting_checks: Vec<(Kind, NestingCheck)>,
}

pub(crate) struct Registered {
    pub importer: Box<dyn Importer>,
    /// Changes with the version of any importer, because one may run another's jobs. Imports then
    /// run again, but their jobs, which do the costly work, are still found in the cache.
    pub stamp: u64,
}

impl Registry {
    /// Adds an importer. It replaces an earlier one of its name, and wins on an equal suffix.
    pub fn importer(&mut self, importer: impl Importer) -> &mut Self {
        if let Some(earlier) = self.schema.importer_named(importer.name()) {
            self.importers.remove(earlier);
            self.schema.importers.remove(earlier);
        }
        let claim = (importer.name(), importer.suffixes());
        self.schema.importers.push(claim);
        self.importers.push(Registered { importer: Box::new(importer), stamp: 0 });
        let on_demand = self.importers.iter().filter(|known| known.importer.is_on_demand());
        let suffixes = on_demand.flat_map(|known| known.importer.suffixes());
        self.on_demand_suffixes = suffixes.copied().collect();
        let all = self.fingerprint();
        for known in &mut self.importers {
            let digest = Digest::of_value(&(all, known.importer.name()));
            known.stamp = bytemuck::pod_read_unaligned(&digest.0[..8]);
        }
        self
    }

    /// Adds an inspector. It replaces an earlier one for its kind.
    pub fn inspector(&mut self, inspector: impl Inspector) -> &mut Self {
        self.inspectors.retain(|earlier| earlier.kind() != inspector.kind());
        self.inspectors.push(Box::new(inspector));
        self
    }

    /// Gives a kind its standard file. It replaces an earlier writer for that kind.
    pub fn file_writer(&mut self, writer: impl FileWriter) -> &mut Self {
        self.file_writers.retain(|earlier| earlier.kind() != writer.kind());
        self.file_writers.push(Box::new(writer));
        self
    }

    /// Lets `importer mv` find the references in files with these endings, whether or not an importer
    /// takes them. The longest ending wins, and of two equal ones the later.
    pub fn references(&mut self, suffixes: &[&'static str], finder: ReferenceFinder) -> &mut Self {
        self.reference_finders.extend(suffixes.iter().map(|&suffix| (suffix, finder)));
        self
    }

    /// Lets rules have the table that `T` reads.
    pub fn rule<T: RuleSettings>(&mut self) -> &mut Self {
        self.schema.add_rule::<T>();
        self
    }

    /// Lets platforms have the keys that `T` reads.
    pub fn platform<T: PlatformSettings>(&mut self) -> &mut Self {
        self.schema.add_platform::<T>();
        self
    }

    /// Has every cook run `check` on the assets of `kind` that need, or are needed by, another of that
    /// kind. An error fails the asset's source.
    pub fn nesting(&mut self, kind: Kind, check: NestingCheck) -> &mut Self {
        self.nesting_checks.push((kind, check));
        self
    }

    /// What the inspector of an asset's kind says of it; `null` if there is none.
    pub fn describe(&self, build: &Build, asset: &Entry<'_>) -> Result<serde_json::Value> {
        match self.inspector_of(asset.kind) {
            Some(inspector) => catch_panic(|| inspector.describe(build, asset.id)),
            None => Ok(serde_json::Value::Null),
        }
    }

    /// The file that the inspector of an asset's kind makes of it. With no inspector, the asset of a
    /// whole source is written as it is stored.
    pub fn export(&self, build: &Build, asset: &Entry<'_>, export: &Export) -> Result<Vec<u8>> {
        let file = match self.inspector_of(asset.kind) {
            Some(inspector) => catch_panic(|| inspector.export(build, asset.id, export)),
            None if asset.name.contains('#') => Err(export.unsupported(asset.kind)),
            None => build.bytes(asset.id).map(Into::into),
        };
        file.map_err(|error| error.within(asset.name))
    }

    /// Each kind that has a tab in the report, with that tab.
    pub fn report_views(&self) -> impl Iterator<Item = (Kind, ReportView)> {
        self.inspectors.iter().filter_map(|inspector| Some((inspector.kind(), inspector.report()?)))
    }

    fn inspector_of(&self, kind: Kind) -> Option<&dyn Inspector> {
        self.inspectors.iter().map(Box::as_ref).find(|inspector| inspector.kind() == kind)
    }

    pub(crate) fn fingerprint(&self) -> Digest {
        let importers = self.importers.iter().map(|known| &known.importer);
        let versions: Vec<_> = importers
            .map(|importer| (importer.name(), importer.version(), importer.suffixes()))
            .collect();
        Digest::of_value(&(env!("CARGO_PKG_VERSION"), versions))
    }

    pub(crate) fn reference_finder(&self, file: &str) -> Option<ReferenceFinder> {
        let finders = self.reference_finders.iter();
        let matching = finders.filter(|(suffix, _)| names::has_ending(file, suffix));
        matching.max_by_key(|(suffix, _)| suffix.len()).map(|&(_, finder)| finder)
    }

    /// Whether `file` is cooked on demand, unless a rule names an importer for it.
    pub(crate) fn may_be_on_demand(&self, file: &str) -> bool {
        self.on_demand_suffixes.iter().any(|suffix| names::has_ending(file, suffix))
    }

    /// The importer that a rule has `named`, or else the one for the suffix of `file`.
    pub(crate) fn importer_of(&self, file: &str, named: Option<&str>) -> Option<&Registered> {
        let position = match named {
            Some(name) => self.schema.importer_named(name),
            None => self.schema.importer_for(file),
        };
        Some(&self.importers[position?])
    }
}
