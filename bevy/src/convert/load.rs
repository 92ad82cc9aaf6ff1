//! One run of a loader: reads blobs, and keeps track of the labeled assets that it has made.

use std::{
    collections::HashSet,
    fmt::Display,
    path::{MAIN_SEPARATOR, Path, PathBuf},
};

use bevy::{
    asset::{AssetPath, LoadContext},
    prelude::*,
};
use lodestone_runtime::{
    AssetId, AssetInfo, Error, ErrorKind, Key, Result,
    formats::{Blob, Descriptor, FormatError, Trs},
};

use crate::{Builds, shared_meshes::SharedMeshes, upload::Uploads, version::Device};

/// What all loaders share.
pub(crate) struct Environment {
    pub builds: Builds,
    pub meshes: SharedMeshes,
    pub uploads: Uploads,
    pub device: Device,
    pub types: AppTypeRegistry,
    /// That of Bevy's default sampler.
    pub anisotropy: u16,
}

impl Environment {
    /// Fails if a new build has replaced an asset since it was looked up, so that what was read is not
    /// shared under another's hash. A reload follows.
    pub fn check_is_current(&self, info: &AssetInfo) -> Result<()> {
        if self.builds.runtime.info(info.id)?.hash == info.hash {
            return Ok(());
        }
        Err(named(&info.name, &Error::invalid("it was cooked again while it loaded")))
    }
}

pub(super) struct Load<'a, 'cx> {
    pub environment: &'a Environment,
    pub cx: &'a mut LoadContext<'cx>,
    /// The path that Bevy is loading, without a label.
    pub path: &'a str,
    pub labels: &'a mut HashSet<String>,
}

impl Load<'_, '_> {
    /// Looks an asset up. Bevy's asset is reloaded when that one changes.
    pub fn info<'k>(&self, key: impl Into<Key<'k>>) -> Result<AssetInfo> {
        self.environment.builds.info(self.path, key)
    }

    /// Reads an asset's whole blob and parses it. An error names the asset.
    pub fn read<D: Descriptor, T>(
        &self,
        info: &AssetInfo,
        parse: impl FnOnce(&Blob<D>) -> Result<T, FormatError>,
    ) -> Result<T> {
        let blob = self.environment.builds.runtime.reader(info.id)?.blob();
        blob.and_then(|blob| Ok(parse(&blob)?)).map_err(|error| named(&info.name, &error))
    }

    /// Another asset as a dependency, at a path that is its whole name. As a label of its source, each
    /// part would make Bevy load all of that source.
    pub fn apart<A: Asset>(&mut self, id: AssetId) -> Result<Handle<A>> {
        // Only its name is used, so an edit to it does not reload this path.
        let name = self.environment.builds.runtime.info(id).or_else(|_| self.info(id))?.name;
        Ok(self.cx.load(PathBuf::from(name)))
    }

    /// What follows this path in the name of one of its parts.
    pub fn own_label<'n>(&self, name: &'n str) -> Option<&'n str> {
        name.strip_prefix(self.path)?.strip_prefix('#')
    }

    /// A label for what is made of the asset `name`, which need not be a part of this path.
    pub fn label(&self, name: &str) -> String {
        self.own_label(name).unwrap_or(name).into()
    }

    /// Makes a labeled asset, unless this run has made it already.
    pub fn add<A: Asset>(
        &mut self,
        label: &str,
        make: impl FnOnce(&mut Load<'_, '_>) -> Result<A>,
    ) -> Result<()> {
        if self.labels.insert(label.into()) {
            let (environment, path) = (self.environment, self.path);
            let mut cx = self.cx.begin_labeled_asset();
            let asset = make(&mut Load { environment, cx: &mut cx, path, labels: self.labels })?;
            let asset = cx.finish(asset);
            self.cx.add_loaded_labeled_asset(label.to_owned(), asset);
        }
        Ok(())
    }

    /// [`Load::add`] for a dependency of the asset that is being made.
    pub fn need<A: Asset>(
        &mut self,
        label: &str,
        make: impl FnOnce(&mut Load<'_, '_>) -> Result<A>,
    ) -> Result<Handle<A>> {
        self.add(label, make)?;
        Ok(self.cx.get_label_handle(label.to_owned()))
    }
}

/// Lodestone's name for the file at one of Bevy's paths.
pub(crate) fn name_of(path: &Path) -> String {
    path.to_string_lossy().replace(MAIN_SEPARATOR, "/").trim_end_matches('/').into()
}

/// The path that Bevy parses a name into, so that the game gets the same handle for it.
pub(super) fn path_of(name: &str) -> AssetPath<'static> {
    match name.rsplit_once('#').filter(|(path, label)| !path.is_empty() && !label.is_empty()) {
        Some((path, label)) => AssetPath::from(PathBuf::from(path)).with_label(label.to_owned()),
        None => PathBuf::from(name).into(),
    }
}

/// `error` with the asset's name before it.
pub(crate) fn named(name: &str, error: &Error) -> Error {
    if error.asset().is_some() {
        return error.clone();
    }
    Error::new(error.kind(), format!("{name}: {error}"))
}

/// The error for an intact asset that Bevy cannot take.
pub(super) fn refusal(name: &str, why: impl Display) -> Error {
    Error::new(ErrorKind::NoLoader, format!("{name}: {why}"))
}

pub(super) fn transform(trs: Trs) -> Transform {
    Transform {
        translation: trs.translation.into(),
        rotation: Quat::from_array(trs.rotation),
        scale: trs.scale.into(),
    }
}
