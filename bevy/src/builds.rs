//! The mounted builds, and which of Bevy's assets a change to them outdates.

use std::{
    collections::HashMap,
    path::PathBuf,
    sync::{Arc, Mutex, MutexGuard, PoisonError, mpsc},
    thread,
    time::Duration,
};

use bevy::{
    asset::{AssetPath, io::AssetSourceEvent},
    prelude::*,
};
use lodestone_runtime::{
    AssetId, AssetInfo, Key, MountId, Result, formats::BlobHash, source::Source,
};

use crate::sprites::{LAYOUT, SHEET};

const WATCH_INTERVAL: Duration = Duration::from_millis(100);

/// How long a frame may spend on loading the tiles of navmeshes.
const NAVMESH_TIME: Duration = Duration::from_millis(2);

/// For each path that Bevy has loaded, the blobs that it was made of. `None` is one that was missing.
type Inputs = HashMap<String, HashMap<AssetId, Option<BlobHash>>>;

/// The builds that assets come from. Use this resource to mount another while the game runs.
#[derive(Resource, Clone)]
pub struct Builds {
    /// It has the mounts, and loads only navmeshes.
    pub(crate) runtime: lodestone_runtime::Assets,
    inputs: Arc<Mutex<Inputs>>,
    outdated: Arc<Mutex<Vec<String>>>,
}

impl Builds {
    pub(crate) fn new() -> Self {
        let runtime = lodestone_runtime::Assets::builder().without_workers(NAVMESH_TIME).build();
        Self { runtime, inputs: default(), outdated: default() }
    }

    /// Lays a build over the earlier ones. The loaded assets that it replaces are reloaded.
    pub fn mount(&self, source: impl Source) -> Result<MountId> {
        let id = self.runtime.mount(source)?;
        self.find_outdated();
        Ok(id)
    }

    /// Takes a build away again, and reloads the assets that it had replaced.
    pub fn unmount(&self, id: MountId) {
        self.runtime.unmount(id);
        self.find_outdated();
    }

    /// Looks an asset up, and notes that the path `user` must be reloaded when it changes.
    pub(crate) fn info<'a>(&self, user: &str, key: impl Into<Key<'a>>) -> Result<AssetInfo> {
        // The lock comes first, so that a new build cannot slip in between the look-up and the note.
        let (key, mut inputs) = (key.into(), lock(&self.inputs));
        let info = self.runtime.info(key);
        let hash = info.as_ref().ok().map(|info| info.hash);
        inputs.entry(user.into()).or_default().entry(key.id()).or_insert(hash);
        info
    }

    fn find_outdated(&self) {
        let hash = |id| self.runtime.info(id).ok().map(|info| info.hash);
        let mut inputs = lock(&self.inputs);
        let changed = inputs.extract_if(|_, blobs| blobs.iter().any(|(&id, &old)| hash(id) != old));
        lock(&self.outdated).extend(changed.map(|(path, _)| path));
    }

    /// Looks for newly cooked builds on a thread of its own, until the result is dropped.
    pub(crate) fn watch(&self) -> mpsc::Sender<()> {
        let (builds, (running, stop)) = (self.clone(), mpsc::channel());
        thread::spawn(move || {
            let mut reported = None;
            while stop.recv_timeout(WATCH_INTERVAL) == Err(mpsc::RecvTimeoutError::Timeout) {
                let refreshed = builds.runtime.refresh();
                // One mount may have moved although another has failed.
                let has_moved = !matches!(refreshed, Ok(false));
                let failure = refreshed.err().map(|error| error.to_string());
                if let Some(message) = failure.as_ref().filter(|_| failure != reported) {
                    error!("{message}");
                }
                reported = failure;
                if has_moved {
                    builds.find_outdated();
                }
            }
        });
        running
    }

    /// Has Bevy reload what is outdated. `events` is there if Bevy watches for changes.
    pub(crate) fn reload_outdated(
        &self,
        server: &AssetServer,
        events: Option<&async_channel::Sender<AssetSourceEvent>>,
    ) {
        let outdated = std::mem::take(&mut *lock(&self.outdated));
        for name in outdated {
            if let Some(events) = events {
                // This also reloads what other loaders have made of the file.
                let _ = events.try_send(AssetSourceEvent::ModifiedAsset(name.into()));
                continue;
            }
            // Reloading any one of a file's assets reloads them all.
            let path = AssetPath::from(PathBuf::from(&name));
            let parts = self.runtime.parts(&name).unwrap_or_default().into_iter();
            let labels = parts.map(|part| part.name[name.len() + 1..].to_owned());
            let labeled = labels
                .chain(["Scene0", SHEET, LAYOUT].map(String::from))
                .map(|label| path.clone().with_label(label));
            let mut paths = std::iter::once(path.clone()).chain(labeled);
            if let Some(live) = paths.find(|path| server.get_handle_untyped(path).is_some()) {
                server.reload(live);
            }
        }
    }
}

pub(crate) fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
