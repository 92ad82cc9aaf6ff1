//! Bevy's default source of assets: the builds, and behind them the `assets` folder.
//!
//! Bevy picks a loader by a file's extension unless a `.meta` file names one. So each cooked asset
//! gets a made-up `.meta` that names the loader of its kind, and a `.glb` or a `.png` that is not
//! cooked still goes to Bevy's own.

use std::{
    collections::BTreeSet,
    io,
    path::{Path, PathBuf},
    sync::{Arc, OnceLock},
};

use bevy::{
    asset::io::{AssetReader, AssetReaderError, ErasedAssetReader, PathStream, Reader, VecReader},
    tasks::futures_lite::{StreamExt, stream},
};
use lodestone_runtime::{Error, ErrorKind, Kind};

use crate::{
    Builds,
    convert::{self, SHARED_TEXTURES, name_of},
    loaders::Metas,
};

type ReadResult<T> = Result<T, AssetReaderError>;

/// The source of the files that no build has. It is known only once the app has been put together.
pub(crate) struct Fallback {
    reader: OnceLock<Box<dyn ErasedAssetReader>>,
    /// Closing this channel wakes all who wait for the reader.
    ready: (async_channel::Sender<()>, async_channel::Receiver<()>),
}

impl Fallback {
    pub fn new() -> Self {
        Self { reader: OnceLock::new(), ready: async_channel::bounded(1) }
    }

    pub fn set(&self, reader: Box<dyn ErasedAssetReader>) {
        self.reader.get_or_init(|| reader);
        self.ready.0.close();
    }

    async fn get(&self) -> &dyn ErasedAssetReader {
        let _ = self.ready.1.recv().await;
        &**self.reader.get().expect("it is set before the channel closes")
    }
}

#[derive(Clone)]
pub(crate) struct BuildReader {
    builds: Builds,
    fallback: Arc<Fallback>,
    metas: Arc<Metas>,
}

/// Who loads a path.
enum Route<'a> {
    /// One of this crate's loaders, which this `.meta` names.
    Convert(&'a [u8]),
    /// Whichever loader Bevy picks, from the bytes in the build.
    Bytes,
    /// No build has it.
    Elsewhere(Error),
}

impl BuildReader {
    pub fn new(builds: Builds, fallback: Arc<Fallback>) -> Self {
        Self { builds, fallback, metas: Arc::new(Metas::new()) }
    }

    fn route(&self, name: &str) -> Result<Route<'_>, Error> {
        if name.starts_with(SHARED_TEXTURES) {
            return Ok(Route::Convert(&self.metas.shared_texture));
        }
        let kind = match self.builds.info(name, name) {
            Ok(info) => convert::refuse_kind(&info).map(|()| info.kind)?,
            Err(error) if error.kind() != ErrorKind::NotFound => return Err(error),
            // Bevy has split a name at its `#`, and the start of it is no asset by itself.
            Err(error) => match self.builds.runtime.parts(name)?.first() {
                Some(part) if part.kind == Kind::TEXTURE => Kind::TEXTURE,
                Some(_) => Kind::MODEL,
                None => return Ok(Route::Elsewhere(error)),
            },
        };
        Ok(self.metas.of(kind).map_or(Route::Bytes, Route::Convert))
    }

    fn bytes(&self, name: &str) -> Result<Vec<u8>, Error> {
        let info = self.builds.info(name, name)?;
        convert::file_bytes(&self.builds, &info).map_err(|error| convert::named(name, &error))
    }

    /// The names directly in a folder of the builds, without the parts of sources.
    fn children(&self, folder: &str) -> Result<BTreeSet<PathBuf>, Error> {
        let start = if folder.is_empty() { 0 } else { folder.len() + 1 };
        let assets = self.builds.runtime.list(folder, None)?.into_iter();
        let assets =
            assets.filter(|info| !info.name.contains('#') && !info.name.ends_with(".meta"));
        let children = assets.filter(|info| convert::refuse_kind(info).is_ok()).map(|info| {
            let end = info.name[start..].find('/').map_or(info.name.len(), |at| start + at);
            PathBuf::from(&info.name[..end])
        });
        Ok(children.collect())
    }
}

impl AssetReader for BuildReader {
    async fn read<'a>(&'a self, path: &'a Path) -> ReadResult<Box<dyn Reader + 'a>> {
        let (fallback, name) = (self.fallback.get().await, name_of(path));
        match self.route(&name).map_err(failed)? {
            // These loaders read the build themselves, and only the parts that they need.
            Route::Convert(_) => Ok(reader_of(Vec::new())),
            Route::Bytes => self.bytes(&name).map(reader_of).map_err(failed),
            Route::Elsewhere(_) => fallback.read(path).await,
        }
    }

    async fn read_meta<'a>(&'a self, path: &'a Path) -> ReadResult<Box<dyn Reader + 'a>> {
        let (fallback, name) = (self.fallback.get().await, name_of(path));
        match self.route(&name).map_err(failed)? {
            Route::Convert(meta) => Ok(reader_of(meta.to_vec())),
            Route::Bytes => match self.bytes(&format!("{name}.meta")) {
                Err(error) if error.kind() == ErrorKind::NotFound => {
                    Err(AssetReaderError::NotFound(path.into()))
                }
                meta => meta.map(reader_of).map_err(failed),
            },
            // Failing here gives Lodestone's message, with the nearest name, where Bevy would
            // only say that it has no loader for `.fbx`.
            Route::Elsewhere(unknown) => {
                if let Err(AssetReaderError::NotFound(_)) = fallback.read(path).await {
                    return Err(failed(unknown));
                }
                fallback.read_meta(path).await
            }
        }
    }

    async fn read_directory<'a>(&'a self, path: &'a Path) -> ReadResult<Box<PathStream>> {
        let mut children = self.children(&name_of(path)).map_err(failed)?;
        match self.fallback.get().await.read_directory(path).await {
            Ok(files) => children.extend(files.collect::<Vec<_>>().await),
            Err(error) if children.is_empty() => return Err(error),
            Err(_) => {}
        }
        Ok(Box::new(stream::iter(children)))
    }

    async fn is_directory<'a>(&'a self, path: &'a Path) -> ReadResult<bool> {
        let (runtime, name) = (&self.builds.runtime, name_of(path));
        if runtime.info(&name).is_ok() {
            return Ok(false);
        }
        if !runtime.list(&name, None).map_err(failed)?.is_empty() {
            return Ok(true);
        }
        self.fallback.get().await.is_directory(path).await
    }
}

fn reader_of<'a>(bytes: Vec<u8>) -> Box<dyn Reader + 'a> {
    Box::new(VecReader::new(bytes))
}

fn failed(error: Error) -> AssetReaderError {
    let is_missing = error.kind() == ErrorKind::NotFound;
    io::Error::new(if is_missing { io::ErrorKind::NotFound } else { io::ErrorKind::Other }, error)
        .into()
}
