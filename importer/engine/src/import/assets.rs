//! Lets an importer read the assets that other sources have cooked to, as a bake reads meshes.

use std::collections::{BTreeMap, HashMap, HashSet};

use lodestone_formats::{Blob, Descriptor, EdgeKind, Kind};
use parking_lot::Mutex;

use super::Context;
use crate::{
    Error, Result,
    files::{Content, Digest, names},
    store::{
        Input, Observed,
        record::{AssetRecord, Record},
    },
};

/// An asset of another source, from [`Context::asset`].
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct CookedAsset {
    /// What it is.
    pub kind: Kind,
    /// Its blob, as the build will hold it.
    pub content: Content,
    /// The names of the assets that it needs or streams, sorted.
    pub dependencies: Vec<String>,
    /// Those of them that it only streams.
    pub streamed: Vec<String>,
}

impl CookedAsset {
    /// An asset that an import has made itself, for code that reads those of others too.
    pub fn new(
        kind: Kind,
        content: Content,
        edges: impl IntoIterator<Item = (String, EdgeKind)>,
    ) -> Self {
        let mut is_streamed = BTreeMap::new();
        for (name, edge) in edges {
            *is_streamed.entry(name).or_insert(true) &= edge == EdgeKind::Streamed;
        }
        let streamed = is_streamed.iter().filter(|(_, is_streamed)| **is_streamed);
        let streamed = streamed.map(|(name, _)| name.clone()).collect();
        Self { kind, content, dependencies: is_streamed.into_keys().collect(), streamed }
    }

    /// Its blob, checked to be a valid `D`.
    pub fn blob<D: Descriptor>(&self) -> Result<Blob<D>> {
        if self.kind != D::KIND {
            let message = format!("a {} is needed, and this is a {}", D::KIND, self.kind);
            return Err(Error::new("wrong-kind", message).help("correct the reference"));
        }
        Ok(Blob::parse(self.content.bytes())?)
    }
}

impl Context<'_> {
    /// Lets an importer read assets for some of its sources only, and be an ordinary one for the rest.
    ///
    /// Return the error that this gives at first. The import is then run again among those that
    /// [read assets](crate::Importer::reads_assets), and there this succeeds. Unlike those it also
    /// runs in every shard, which first cooks or fetches the assets that it reads.
    pub fn wait_for_assets(&self) -> Result<()> {
        if self.view.assets.is_some() {
            return Ok(());
        }
        self.observe(Input::Asset(self.name().into()));
        Err(Error::new("import-deferred", "it is imported once other sources are cooked"))
    }

    /// The asset called `name`, cooked for this platform. The import runs again when it changes.
    ///
    /// The importer must [read assets](crate::Importer::reads_assets), or have
    /// [waited for them](Context::wait_for_assets). If the asset comes from another such import and is
    /// not cooked yet, return the error: this one is then run again later.
    pub fn asset(&self, name: &str) -> Result<CookedAsset> {
        let Some(assets) = self.view.assets else {
            let message = "the importer reads a cooked asset, and its `reads_assets` is false";
            return Err(Error::new("importer-bug", message));
        };
        self.observe(Input::Asset(name.into()));
        let Some(record) = assets.by_name.get(name) else {
            let message = format!("it reads `{name}`, which is not an asset or has not cooked");
            let error = Error::new("dangling-reference", message).caused_by(name);
            return Err(error.help("add or mend its source, or correct the reference"));
        };
        // A need sorts before streaming, and wins.
        let edges = record.references.chunk_by(|a, b| a.target == b.target).map(|edges| &edges[0]);
        let dependencies = edges.clone().map(|edge| edge.target.clone()).collect();
        let streamed = edges.filter(|edge| edge.streamed).map(|edge| edge.target.clone()).collect();
        let blob = self.runner.workers().stores.cache().blob(record.blob.hash);
        let content =
            blob.inspect_err(|error| self.log.lock().cache_failure = Some(error.clone()))?;
        Ok(CookedAsset { kind: record.kind.into(), content, dependencies, streamed })
    }
}

/// What a plan has cooked so far.
#[derive(Default)]
pub(crate) struct CookedAssets {
    by_name: HashMap<String, AssetRecord>,
    /// The sources whose imports are still to come.
    pub waiting: HashSet<String>,
    /// Those of them that an import has asked for.
    pub wanted: Mutex<HashSet<String>>,
}

impl CookedAssets {
    pub fn add(&mut self, source: &str, record: &Record) {
        let assets = record.assets.iter();
        let named = assets.map(|asset| (format!("{source}{}", asset.part), asset.clone()));
        self.by_name.extend(named);
    }

    pub(super) fn observe(&self, name: &str) -> Observed {
        if let Some(asset) = self.by_name.get(name) {
            let identity = (asset.kind, asset.blob, &asset.references);
            return Observed::Hash(Digest::of_value(&identity));
        }
        let mut sources = names::possible_sources(name);
        let Some(source) = sources.find(|&source| self.waiting.contains(source)) else {
            return Observed::Absent;
        };
        self.wanted.lock().insert(source.into());
        Observed::NotYet
    }
}
