//! The importers, inspectors and settings that a pipeline knows.

use lodestone_formats::Kind;
use serde::de::DeserializeOwned;
use toml::de::ValueDeserializer;

use super::{Importer, Inspector, NestingCheck, PlatformSettings, RuleSettings};
use crate::content::Digest;

/// Checks that a table of `pipeline.toml` has the shape of a settings type.
pub(crate) type Check = fn(ValueDeserializer<'_>) -> Result<(), toml::de::Error>;

/// [`PlatformSettings::unused_keys`] of a platform's table.
type UnusedKeys = fn(toml::Table) -> Vec<(&'static str, &'static str)>;

/// The kinds of source that a pipeline can cook. Start from [`Registry::builtin`].
pub struct Registry {
    importers: Vec<Registered>,
    inspectors: Vec<Box<dyn Inspector>>,
    pub(super) nesting_checks: Vec<(Kind, NestingCheck)>,
    pub(crate) rules: Vec<(&'static str, Check)>,
    pub(crate) platform_keys: Vec<(&'static [&'static str], Check)>,
    pub(crate) unused_platform_keys: Vec<(&'static [&'static str], UnusedKeys)>,
}

pub(crate) struct Registered {
    pub importer: Box<dyn Importer>,
    /// Changes with the version of any importer, because one may run another's jobs. Imports then
    /// run again, but their jobs, which do the costly work, are still found in the cache.
    pub stamp: u64,
}

impl Registry {
    pub(crate) fn empty() -> Self {
        Self {
            importers: Vec::new(),
            inspectors: Vec::new(),
            nesting_checks: Vec::new(),
            rules: Vec::new(),
            platform_keys: Vec::new(),
            unused_platform_keys: Vec::new(),
        }
    }

    /// Adds an importer. It replaces an earlier one of its name, and wins on an equal suffix.
    pub fn importer(&mut self, importer: impl Importer) -> &mut Self {
        self.importers
            .retain(|known| known.importer.name() != importer.name());
        self.importers.push(Registered {
            importer: Box::new(importer),
            stamp: 0,
        });
        let all = self.fingerprint();
        for known in &mut self.importers {
            let digest = Digest::of_value(&(all, known.importer.name()));
            known.stamp = bytemuck::pod_read_unaligned(&digest.0[..8]);
        }
        self
    }

    /// Adds an inspector. It wins over an earlier one for its kind.
    pub fn inspector(&mut self, inspector: impl Inspector) -> &mut Self {
        self.inspectors.push(Box::new(inspector));
        self
    }

    /// Lets rules have the table that `T` reads.
    pub fn rule<T: RuleSettings>(&mut self) -> &mut Self {
        self.rules.push((T::SECTION, check::<T>));
        self
    }

    /// Lets platforms have the keys that `T` reads.
    pub fn platform<T: PlatformSettings>(&mut self) -> &mut Self {
        self.platform_keys.push((T::KEYS, check::<T>));
        let unused = |table: toml::Table| {
            table
                .try_into()
                .map_or(Vec::new(), |it| T::unused_keys(&it))
        };
        self.unused_platform_keys.push((T::KEYS, unused));
        self
    }

    pub(crate) fn fingerprint(&self) -> Digest {
        let importers = self.importers.iter().map(|known| &known.importer);
        let versions: Vec<_> = importers
            .map(|importer| (importer.name(), importer.version(), importer.suffixes()))
            .collect();
        Digest::of_value(&(env!("CARGO_PKG_VERSION"), versions))
    }

    pub(crate) fn importer_names(&self) -> Vec<&'static str> {
        let importers = self.importers.iter();
        importers.map(|known| known.importer.name()).collect()
    }

    pub(crate) fn named(&self, name: &str) -> Option<&Registered> {
        let mut importers = self.importers.iter();
        importers.find(|known| known.importer.name() == name)
    }

    pub(crate) fn for_suffix(&self, name: &str) -> Option<&Registered> {
        let ends_with = |suffix: &str| {
            let start = name.len().checked_sub(suffix.len());
            start.is_some_and(|start| {
                name.as_bytes()[start..].eq_ignore_ascii_case(suffix.as_bytes())
            })
        };
        let matches = self.importers.iter().filter_map(|known| {
            let suffixes = known.importer.suffixes().iter();
            let longest = suffixes
                .filter(|suffix| ends_with(suffix))
                .map(|suffix| suffix.len());
            Some((longest.max()?, known))
        });
        matches.max_by_key(|&(len, _)| len).map(|(_, known)| known)
    }

    pub(crate) fn inspector_of(&self, kind: Kind) -> Option<&dyn Inspector> {
        let mut inspectors = self.inspectors.iter().rev().map(Box::as_ref);
        inspectors.find(|inspector| inspector.kind() == kind)
    }
}

fn check<T: DeserializeOwned>(value: ValueDeserializer<'_>) -> Result<(), toml::de::Error> {
    T::deserialize(value).map(drop)
}
