//! Asks each kind's [`FileWriter`] for extensions and files, and gives it only what a file's key covers.

use std::collections::BTreeSet;

use lodestone_formats::{AssetId, Bytes, Kind};
use parking_lot::Mutex;
use rayon::prelude::*;

use super::{
    FilesFolder,
    ledger::{Ledger, MadeFile},
    paths::{self, PathRules},
};
use crate::{
    Error, Result,
    config::Platform,
    files::{Content, Digest},
    import::{FileContext, FileInputs, FileWriter, Registry},
    link::Linked,
    resources::threads::catch_panic,
    store::{local::Cache, record::Stored},
};

/// Hashes all that decides a platform's files, besides the assets.
pub(super) fn stamp(registry: &Registry, platform: &Platform) -> Digest {
    let writers = registry.file_writers.iter();
    let writers = writers.map(|writer| (writer.kind().to_string(), writer.version()));
    let settings = settings(registry, platform).to_string();
    Digest::of_value(&(registry.fingerprint(), writers.collect::<Vec<_>>(), settings))
}

fn settings(registry: &Registry, platform: &Platform) -> toml::Table {
    let groups = registry.schema.platform_keys.iter();
    let keys = groups.flat_map(|group| group.keys).chain(&["layout", "compression"]);
    platform.table(&keys.collect::<Vec<_>>())
}

/// Where an asset's file goes.
pub(super) struct Destination {
    pub path: String,
    extension: String,
}

/// The assets of a build, with their writers.
pub(super) struct Writers<'a> {
    to: FilesFolder<'a>,
    settings: toml::Table,
    cache: &'a Cache,
    pub assets: &'a [Linked<'a>],
    /// For each asset, the position of each dependency, and whether it is streamed.
    pub edges: Vec<Vec<(u32, bool)>>,
    /// Empty until they are [chosen](Writers::choose_destinations).
    pub destinations: Vec<Option<Destination>>,
}

/// The positions of the assets that one file is made from, sorted.
pub(super) struct Closure {
    pub own: usize,
    /// With `own`.
    pub taken_in: Vec<usize>,
    referred_to: Vec<usize>,
}

impl<'a> Writers<'a> {
    pub fn new(to: FilesFolder<'a>, cache: &'a Cache, assets: &'a [Linked<'a>]) -> Self {
        let edges = assets.par_iter().map(|asset| {
            // A need sorts before streaming, and wins.
            let targets = asset.record.references.chunk_by(|a, b| a.target == b.target);
            let edges = targets.filter_map(|alike| {
                let found = assets.binary_search_by(|other| (*other.name).cmp(&alike[0].target));
                Some((found.ok()? as u32, alike[0].streamed))
            });
            edges.collect()
        });
        let (settings, edges) = (settings(to.registry, to.platform), edges.collect());
        Self { to, settings, cache, assets, edges, destinations: Vec::new() }
    }

    pub fn kind(&self, asset: usize) -> Kind {
        self.assets[asset].record.kind.into()
    }

    pub fn writer(&self, asset: usize) -> Option<&'a dyn FileWriter> {
        let FilesFolder { config, registry, platform } = self.to;
        let writers = || registry.file_writers.iter().map(Box::as_ref);
        writers().find(|writer| writer.kind() == self.kind(asset)).or_else(|| {
            let whole = Some(&self.assets[asset]).filter(|asset| asset.record.part.is_empty())?;
            let named = config.rules.importer(&config.rules.matching(whole.source), platform)?;
            writers().find(|writer| writer.importer() == Some(named))
        })
    }

    /// Gives each asset its path, and returns the assets whose writers failed.
    pub fn choose_destinations(&mut self, last: Option<&Ledger>) -> Vec<(usize, Error)> {
        let rules = PathRules::of(self.to.registry);
        let chosen = self.assets.par_iter().enumerate().map(|(position, asset)| {
            // Choosing may take reading the blob, so an unchanged asset keeps what it had.
            let row = last.and_then(|last| last.row(&asset.name));
            let extension = match row {
                Some(row) if (row.kind, row.blob) == (asset.record.kind, asset.record.blob) => {
                    row.file.as_ref().map(|file| file.extension.as_str())
                }
                _ => self.extension(position)?,
            };
            Ok(extension.map(|extension| Destination {
                path: rules.path(asset.source, &asset.record.part, extension),
                extension: extension.into(),
            }))
        });
        let mut errors = Vec::new();
        for (position, chosen) in chosen.collect::<Vec<Result<_>>>().into_iter().enumerate() {
            let chosen = chosen.map_err(|error| errors.push((position, error)));
            self.destinations.push(chosen.ok().flatten());
        }
        errors
    }

    fn extension(&self, own: usize) -> Result<Option<&'static str>> {
        let Some(writer) = self.writer(own) else {
            return Ok(None);
        };
        let closure = Closure { own, taken_in: vec![own], referred_to: Vec::new() };
        let inputs = Inputs::new(self, &closure);
        let extension = catch_panic(|| writer.extension(&self.context(&inputs)))?;
        let is_word = |text: &str| text.bytes().all(|byte| byte.is_ascii_alphanumeric());
        match extension {
            Some(other) if !writer.extensions().contains(&other) || !is_word(other) => {
                let message = format!("`{other}` is not an extension that its writer may add");
                Err(Error::new("importer-bug", message))
            }
            extension => Ok(extension),
        }
    }

    pub fn path(&self, asset: usize) -> Option<&str> {
        Some(&self.destinations.get(asset)?.as_ref()?.path)
    }

    /// What the file of `own` is made from, if it has one.
    pub fn closure(&self, own: usize) -> Option<Closure> {
        let kinds = self.path(own).and(self.writer(own))?.takes_in();
        let (mut taken_in, mut referred_to) = (BTreeSet::from([own]), BTreeSet::new());
        let mut open = vec![own];
        while let Some(asset) = open.pop() {
            for target in self.edges[asset].iter().map(|&(target, _)| target as usize) {
                if !kinds.contains(&self.kind(target)) {
                    referred_to.insert(target);
                } else if taken_in.insert(target) {
                    open.push(target);
                }
            }
        }
        referred_to.remove(&own);
        let [taken_in, referred_to] = [taken_in, referred_to].map(Vec::from_iter);
        Some(Closure { own, taken_in, referred_to })
    }

    pub fn key(&self, closure: &Closure) -> Digest {
        let outside = |&asset: &usize| {
            (&self.assets[asset].name, self.assets[asset].record.kind, self.path(asset))
        };
        let inside = |asset: &usize| (outside(asset), self.assets[*asset].record.blob.hash);
        let taken_in: Vec<_> = closure.taken_in.iter().map(inside).collect();
        let referred_to: Vec<_> = closure.referred_to.iter().map(outside).collect();
        Digest::of_value(&(&self.assets[closure.own].name, taken_in, referred_to))
    }

    /// About the most memory that making a file takes: its blobs, its parts and the whole.
    pub fn memory(&self, closure: &Closure) -> u64 {
        closure.taken_in.iter().map(|&asset| 3 * self.assets[asset].record.blob.len).sum()
    }

    pub fn make(&self, closure: &Closure) -> Result<(MadeFile, Content)> {
        let own = closure.own;
        let found = self.writer(own).zip(self.destinations[own].as_ref());
        let (writer, destination) = found.expect("only an asset with a file has a closure");
        let inputs = Inputs::new(self, closure);
        let cx = self.context(&inputs);
        let bytes = catch_panic(|| writer.write(&cx))?;

        let (mut warnings, details) = cx.into_notes();
        warnings.sort();
        warnings.dedup();
        let mut dependencies = inputs.asked_for.into_inner();
        dependencies.extend(closure.referred_to.iter().filter(|&&one| self.path(one).is_some()));
        dependencies.remove(&own);
        let made = MadeFile {
            path: destination.path.clone(),
            extension: destination.extension.clone(),
            key: self.key(closure),
            content: Stored { hash: Digest::on_pool(&bytes), len: bytes.len() as u64 },
            stat: None,
            dependencies: dependencies
                .iter()
                .map(|&one| self.assets[one].name.to_string())
                .collect(),
            details: if details.is_empty() {
                String::new()
            } else {
                serde_json::Value::Object(details).to_string()
            },
            warnings,
        };
        Ok((made, bytes))
    }

    fn context<'c>(&self, inputs: &'c Inputs<'_>) -> FileContext<'c> {
        let id = AssetId::of(&self.assets[inputs.closure.own].name);
        FileContext::new(id, inputs, self.settings.clone())
    }
}

/// A [`Closure`], as its writer sees it.
struct Inputs<'a> {
    writers: &'a Writers<'a>,
    closure: &'a Closure,
    positions: foldhash::HashMap<AssetId, usize>,
    /// The assets whose URIs the writer has been given.
    asked_for: Mutex<BTreeSet<usize>>,
}

impl<'a> Inputs<'a> {
    fn new(writers: &'a Writers<'a>, closure: &'a Closure) -> Self {
        let all = closure.taken_in.iter().chain(&closure.referred_to);
        let positions = all.map(|&asset| (AssetId::of(&writers.assets[asset].name), asset));
        Self { writers, closure, positions: positions.collect(), asked_for: Mutex::default() }
    }

    fn position(&self, id: AssetId) -> Result<usize> {
        self.positions.get(&id).copied().ok_or_else(|| {
            let message = format!("its writer asks for the asset {id}, which is no dependency");
            Error::new("importer-bug", message)
        })
    }

    /// The position of an asset whose content the file's key covers.
    fn taken_in(&self, id: AssetId) -> Result<usize> {
        let position = self.position(id)?;
        if self.closure.taken_in.binary_search(&position).is_err() {
            let name = &self.writers.assets[position].name;
            let message = format!("its writer reads `{name}`, and does not take it in");
            return Err(Error::new("importer-bug", message));
        }
        Ok(position)
    }
}

impl FileInputs for Inputs<'_> {
    fn name_and_kind(&self, id: AssetId) -> Result<(&str, Kind)> {
        let asset = self.position(id)?;
        Ok((&self.writers.assets[asset].name, self.writers.kind(asset)))
    }

    fn dependencies(&self, id: AssetId, kind: Kind) -> Result<Vec<AssetId>> {
        let edges = self.writers.edges[self.taken_in(id)?].iter();
        let targets = edges.map(|&(target, _)| target as usize);
        let of_kind = targets.filter(|&target| self.writers.kind(target) == kind);
        Ok(of_kind.map(|target| AssetId::of(&self.writers.assets[target].name)).collect())
    }

    fn bytes(&self, id: AssetId) -> Result<Bytes> {
        let asset = &self.writers.assets[self.taken_in(id)?];
        Ok(self.writers.cache.blob(asset.record.blob.hash)?.bytes())
    }

    fn uri(&self, id: AssetId) -> Option<String> {
        let target = *self.positions.get(&id)?;
        let uri = paths::uri(self.writers.path(self.closure.own)?, self.writers.path(target)?);
        self.asked_for.lock().insert(target);
        Some(uri)
    }
}
