//! How a kind of asset becomes a standard file, on a platform with `layout = "files"`.

use lodestone_formats::{AssetId, Blob, Bytes, Descriptor, Kind};
use parking_lot::Mutex;
use serde_json::{Map, Value};

use super::settings::settings;
use crate::{
    Error, Result,
    config::PlatformSettings,
    files::{Build, Content},
    messages::Warning,
};

/// Writes one kind of cooked asset as a file that other engines read.
///
/// An asset's dependencies are either *taken in*, as a model's meshes are, or *referred to* by
/// [URI](FileContext::uri), as its textures are. The file is made again when the asset, anything that
/// it takes in, the path of anything that it refers to, or the platform's settings change.
///
/// Files are made while a build is published, and are not cached. Do costly work in a
/// [`Job`](crate::Job) of the importer, which can ask for the [layout](crate::Context::layout).
pub trait FileWriter: Send + Sync + 'static {
    /// The kind that it writes.
    fn kind(&self) -> Kind;

    /// An importer whose assets it writes too, of whatever kind that has no writer, where a rule names
    /// that importer.
    fn importer(&self) -> Option<&'static str> {
        None
    }

    /// Raise this whenever its files change.
    fn version(&self) -> u32;

    /// Each extension that it may add to an asset's name, in lower case and without the dot. With an
    /// empty one, the file keeps the asset's name.
    fn extensions(&self) -> &'static [&'static str];

    /// Which of those an asset gets; by default the first. `None` gives it no file of its own.
    ///
    /// Here `cx` has only the asset itself and the platform's settings.
    fn extension(&self, _cx: &FileContext<'_>) -> Result<Option<&'static str>> {
        Ok(self.extensions().first().copied())
    }

    /// The kinds whose blobs go into its files. It may read each asset that it reaches through
    /// dependencies of these kinds, needed or streamed.
    fn takes_in(&self) -> &'static [Kind] {
        &[]
    }

    /// Makes the file, on the cook's rayon pool.
    fn write(&self, cx: &FileContext<'_>) -> Result<Content>;
}

/// The assets that one file is made from.
pub(crate) trait FileInputs: Sync {
    fn name_and_kind(&self, id: AssetId) -> Result<(&str, Kind)>;
    fn bytes(&self, id: AssetId) -> Result<Bytes>;
    fn uri(&self, id: AssetId) -> Option<String>;
    fn dependencies(&self, id: AssetId, kind: Kind) -> Result<Vec<AssetId>>;
}

impl FileInputs for Build {
    fn name_and_kind(&self, id: AssetId) -> Result<(&str, Kind)> {
        self.entry(id).map(|entry| (entry.name, entry.kind))
    }

    fn bytes(&self, id: AssetId) -> Result<Bytes> {
        self.read(&self.entry(id)?)
    }

    fn uri(&self, _: AssetId) -> Option<String> {
        None
    }

    fn dependencies(&self, id: AssetId, kind: Kind) -> Result<Vec<AssetId>> {
        let mut found = Vec::new();
        for edge in self.entry(id)?.edges() {
            let target = self.index().get(edge.target)?;
            found.extend((target.kind == kind).then_some(target.id));
        }
        Ok(found)
    }
}

/// Gives a [`FileWriter`] an asset, what that takes in, and the URIs of what it refers to.
pub struct FileContext<'a> {
    id: AssetId,
    inputs: &'a dyn FileInputs,
    platform: toml::Table,
    warnings: Mutex<Vec<Warning>>,
    details: Mutex<Map<String, Value>>,
}

impl<'a> FileContext<'a> {
    pub(crate) fn new(id: AssetId, inputs: &'a dyn FileInputs, platform: toml::Table) -> Self {
        Self { id, inputs, platform, warnings: Mutex::default(), details: Mutex::default() }
    }

    pub(crate) fn into_notes(self) -> (Vec<Warning>, Map<String, Value>) {
        (self.warnings.into_inner(), self.details.into_inner())
    }

    /// Lets [`Inspector::export`](crate::Inspector::export) share a writer's code. Every asset of
    /// `build` can be read, none has a URI, settings have their defaults, and warnings are dropped.
    pub fn for_export(build: &'a Build, id: AssetId) -> Self {
        Self::new(id, build, toml::Table::new())
    }

    /// The asset whose file is being made.
    pub fn id(&self) -> AssetId {
        self.id
    }

    /// The name of the asset itself, or of one that it takes in or refers to.
    pub fn name(&self, id: AssetId) -> Result<&'a str> {
        Ok(self.inputs.name_and_kind(id)?.0)
    }

    /// The kind of the asset itself, or of one that it takes in or refers to.
    pub fn kind(&self, id: AssetId) -> Result<Kind> {
        Ok(self.inputs.name_and_kind(id)?.1)
    }

    /// The blob of the asset itself, or of one that it takes in.
    pub fn bytes(&self, id: AssetId) -> Result<Bytes> {
        self.inputs.bytes(id)
    }

    /// Those bytes, checked to be a valid `D`.
    pub fn blob<D: Descriptor>(&self, id: AssetId) -> Result<Blob<D>> {
        let name = self.name(id)?;
        Blob::parse(self.bytes(id)?).map_err(|error| Error::from(error).within(name))
    }

    /// The dependencies of one kind that the asset itself has, or one that it takes in.
    pub fn dependencies(&self, id: AssetId, kind: Kind) -> Result<Vec<AssetId>> {
        self.inputs.dependencies(id, kind)
    }

    /// The percent-encoded URI from this file to that of a dependency, which the manifest then lists
    /// among this asset's. `None` if that has no file.
    pub fn uri(&self, id: AssetId) -> Option<String> {
        self.inputs.uri(id)
    }

    /// Settings of the platform. It has `layout`, `compression` and the keys that are
    /// [registered](crate::Registry::platform).
    pub fn platform<T: PlatformSettings>(&self) -> Result<T> {
        let mut table = self.platform.clone();
        table.retain(|key, _| T::KEYS.contains(&key));
        settings(table)
    }

    /// Warns the user, as of what the file cannot hold. `code` is stable and kebab-case, so that a
    /// rule can allow it.
    pub fn warn(&self, code: &str, message: impl Into<String>) {
        self.warnings.lock().push(Warning { code: code.into(), message: message.into() });
    }

    /// Adds to the `details` of the asset in the manifest, for what a game needs and the file cannot hold.
    pub fn detail(&self, key: &str, value: Value) {
        self.details.lock().insert(key.into(), value);
    }
}
