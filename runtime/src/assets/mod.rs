//! The resource manager: requests in, handles out.
//!
//! Principles:
//!
//! - Asking never blocks and never fails. Failure is a state of the handle.
//! - The game's thread does no I/O. Workers read, decompress and validate, leaves first.
//! - A value that handles can see changes or goes only in [`Assets::update`], or in a call that
//!   says so, such as [`Assets::settle`].
//! - The cost of a frame depends on what changed, not on what is loaded.

mod event;
mod graph;
mod snapshot;
mod state;
mod stats;
mod workers;

use std::{
    any::{TypeId, type_name},
    fmt, io,
    panic::Location,
    sync::{Arc, atomic::Ordering::*},
    time::Duration,
};

use lodestone_formats::{AssetId, BlobHash, Bytes, Kind};

#[cfg(feature = "editing")]
pub(crate) use self::graph::altered::Alteration;
pub(crate) use self::graph::{
    Task,
    context::AdmittedResource,
    core::{Admission, Core, CoreSettings, Pace},
    derived::Derived,
    slot::Slot,
    step::catching_panics,
};
pub use self::{
    event::{Change, Event},
    graph::{
        context::LoadContext,
        handle::{Asset, Handle, UntypedHandle},
    },
    snapshot::{Levels, LiveAsset, Requester, Snapshot},
    state::{Priority, State, WeakId},
    stats::{KindStats, Progress, Stats},
};
use self::{
    graph::{Content, GameBlob, Graph, context::Loader, handle::wrong_type},
    workers::Threads,
};
use crate::{
    Archive, AssetInfo, BlobReader, Error, ErrorKind, Key, MountId, Result, archive::BlobSource,
    source::Source,
};

/// Loads, shares and unloads the assets of the mounted builds.
///
/// Clones share everything and can be used from any thread. When the last is dropped the workers
/// stop, every asset is unloaded, and handles that remain are failed.
///
/// ```
/// use lodestone_runtime::{Assets, Kind, Raw, formats::MemoryBuild, source::MemorySource};
///
/// let source = MemorySource::new();
/// source.publish(MemoryBuild::new().add("motd.txt", Kind::RAW, "Welcome", &[]))?;
///
/// let assets = Assets::builder().build();
/// assets.mount(source)?;
/// let motd = assets.load::<Raw>("motd.txt");
/// assert_eq!(motd.wait()?[..], *b"Welcome");
/// # Ok::<(), lodestone_runtime::Error>(())
/// ```
#[derive(Clone)]
pub struct Assets {
    pub(crate) core: Arc<Core>,
    _threads: Arc<Threads>,
}

/// Builds and loaders.
impl Assets {
    /// Starts `workers` threads that load for `core`, and with `watch` one that looks for new builds.
    pub(crate) fn start(core: Core, workers: usize, watch: bool) -> io::Result<Self> {
        let core = Arc::new(core);
        let _threads = Arc::new(Threads::start(&core, workers, watch)?);
        Ok(Self { core, _threads })
    }

    /// Lays a build over those mounted so far. Its assets replace theirs of the same name, also as
    /// dependencies, and those that are loaded already are hot reloaded.
    pub fn mount(&self, source: impl Source) -> Result<MountId> {
        let archive = Archive::open(source)?;
        let _mounting = self.core.mounting.lock();
        let mut graph = self.core.lock();
        let mut mounts = (*graph.mounts).clone();
        let id = mounts.push(archive);
        graph.set_mounts(mounts);
        Ok(id)
    }

    /// Takes a build away again. A loaded asset that no other build has keeps its value.
    pub fn unmount(&self, id: MountId) {
        let _mounting = self.core.mounting.lock();
        let mut graph = self.core.lock();
        let mut mounts = (*graph.mounts).clone();
        mounts.remove(id);
        graph.set_mounts(mounts);
    }

    /// Looks for newly published builds now, and hot reloads what they change. Returns whether it
    /// found one. This reads files; [`AssetsBuilder::watch`](crate::AssetsBuilder::watch)
    /// does it on a thread of its own.
    pub fn refresh(&self) -> Result<bool> {
        self.core.refresh()
    }

    /// Sets the function that loads assets of `kind`, in place of any earlier one.
    ///
    /// ```
    /// # use lodestone_runtime::{Assets, Error, Kind};
    /// struct Dialogue(String);
    ///
    /// # let assets = Assets::builder().build();
    /// assets.register(Kind::new("dialogue"), |cx| {
    ///     let text = String::from_utf8(cx.bytes()?.into());
    ///     Ok(Dialogue(text.map_err(|_| Error::invalid("it is not UTF-8"))?))
    /// });
    /// ```
    pub fn register<T: Asset>(
        &self,
        kind: Kind,
        load: impl Fn(&mut LoadContext<'_>) -> Result<T> + Send + Sync + 'static,
    ) {
        self.core.lock().register(kind, Loader::new(load));
    }

    /// What the builds say of an asset, without loading it.
    pub fn info<'a>(&self, key: impl Into<Key<'a>>) -> Result<AssetInfo> {
        let (key, graph) = (key.into(), self.core.lock());
        if let Some(alteration) = graph.alteration(key.id()) {
            return Ok(alteration.info());
        }
        let mounts = graph.mounts.clone();
        drop(graph);
        let found = mounts.find(key.id());
        found.ok_or_else(|| mounts.unknown(key))?.info()
    }

    /// The assets in `folder` and below it, of one kind or of all, in the order of their names.
    pub fn list(&self, folder: &str, kind: Option<Kind>) -> Result<Vec<AssetInfo>> {
        match folder.trim_matches('/') {
            "" => self.with_prefix("", kind),
            folder => self.with_prefix(&format!("{folder}/"), kind),
        }
    }

    /// The parts of a source, whose names are `source` followed by a `#`, in the order of their names.
    pub fn parts(&self, source: &str) -> Result<Vec<AssetInfo>> {
        self.with_prefix(&format!("{source}#"), None)
    }

    fn with_prefix(&self, prefix: &str, kind: Option<Kind>) -> Result<Vec<AssetInfo>> {
        let graph = self.core.lock();
        let altered = graph.alterations().filter(|one| one.name.starts_with(prefix));
        let altered: Vec<_> = altered.map(|one| one.info()).collect();
        let mounts = graph.mounts.clone();
        drop(graph);
        let mut all = mounts.with_prefix(prefix, kind)?;
        for info in altered.into_iter().filter(|info| kind.is_none_or(|kind| kind == info.kind)) {
            match all.binary_search_by(|known| known.name.cmp(&info.name)) {
                Ok(position) => all[position] = info,
                Err(position) => all.insert(position, info),
            }
        }
        Ok(all)
    }

    /// Reads an asset's blob without loading it, for an engine that keeps assets of its own. The
    /// reader stays with the build that has the asset now, which cannot be deleted while it lives.
    pub fn reader<'a>(&self, key: impl Into<Key<'a>>) -> Result<BlobReader> {
        let (key, graph) = (key.into(), self.core.lock());
        if let Some(alteration) = graph.alteration(key.id()) {
            return Ok(BlobReader::new(alteration.stored()));
        }
        let mounts = graph.mounts.clone();
        drop(graph);
        let found = mounts.find(key.id()).ok_or_else(|| mounts.unknown(key))?;
        Ok(BlobReader::new(BlobSource::Packed(found)))
    }
}

/// Getting handles.
impl Assets {
    /// A handle to the asset with this name or id, which starts loading unless it is live.
    ///
    /// An unknown name or the wrong type gives a handle that has failed. A model can also be loaded as a
    /// [`Scene`](crate::Scene), which is then an asset of its own, with the model's name but not its id.
    #[track_caller]
    pub fn load<'a, T: Asset>(&self, key: impl Into<Key<'a>>) -> Handle<T> {
        self.load_with_priority(key, Priority::NORMAL)
    }

    /// [`Assets::load`] with a priority. Of several requests for one asset, the highest counts.
    #[track_caller]
    pub fn load_with_priority<'a, T: Asset>(
        &self,
        key: impl Into<Key<'a>>,
        priority: Priority,
    ) -> Handle<T> {
        let key = key.into();
        let handle = self.core.request(key, Some(TypeId::of::<T>()), priority);
        let failed_handle =
            |kind| self.failed_handle(key, kind, wrong_type::<T>(&key.to_string(), kind));
        handle.unwrap_or_else(failed_handle).assume_type()
    }

    /// [`Assets::load`] for an asset of any kind.
    #[track_caller]
    pub fn load_untyped<'a>(&self, key: impl Into<Key<'a>>) -> UntypedHandle {
        let handle = self.core.request(key.into(), None, Priority::NORMAL);
        handle.unwrap_or_else(|_| unreachable!("no type was asked for"))
    }

    /// A handle to the asset with this name or id, if it is live. Nothing is loaded.
    #[track_caller]
    pub fn find<'a, T: Asset>(&self, key: impl Into<Key<'a>>) -> Option<Handle<T>> {
        let id = key.into().id();
        let weak = self.core.lock().find(id);
        self.resolve(weak?)?.typed()
    }

    /// A handle for a weak id, unless its asset has been unloaded.
    #[track_caller]
    pub fn resolve(&self, id: WeakId) -> Option<UntypedHandle> {
        let (mut graph, site) = (self.core.lock(), Location::caller());
        graph.contains(id).then(|| graph.handle(id.index, site))
    }

    /// Makes an asset of a value. It is ready at once, and unloaded like any other.
    #[track_caller]
    pub fn add<T: Asset>(&self, value: T) -> Handle<T> {
        // No source's name starts with a slash, so this is no build's asset.
        let serial = self.core.revision.fetch_add(1, Release);
        let name = format!("/{}#{serial}", type_name::<T>());
        let mut graph = self.core.lock();
        let index = graph.add_value(&self.core, AssetId::of(&name), &name, Arc::new(value));
        graph.handle(index, Location::caller()).assume_type()
    }

    /// Makes an asset of a blob in the cooked format, such as a texture that the game has painted.
    ///
    /// It is loaded, uploaded and restored like a cooked one, after the assets in `needs`. While it
    /// is live, other assets find it as `name`. If that name is live already, this is a hot reload.
    #[track_caller]
    pub fn add_blob<T: Asset>(
        &self,
        name: &str,
        blob: impl Into<Bytes>,
        needs: &[AssetId],
    ) -> Handle<T> {
        let (key, bytes) = (Key::Name(name), blob.into());
        let (hash, needs) = (BlobHash::of(&bytes), needs.to_vec());
        let game_blob = GameBlob { hash, bytes, needs, loader: None };
        let mut graph = self.core.lock();
        let (kind, error) = match graph.kind_for(key, TypeId::of::<T>()) {
            Ok(Some(kind)) => {
                let index = graph.add_blob(&self.core, name, Content::game_blob(kind, game_blob));
                return graph.handle(index, Location::caller()).assume_type();
            }
            Ok(None) => {
                let message = format!("no registered loader makes `{}`", type_name::<T>());
                (Kind::new(""), Error::new(ErrorKind::NoLoader, message))
            }
            Err(kind) => (kind, wrong_type::<T>(name, kind)),
        };
        drop(graph);
        self.failed_handle(key, kind, error.of_asset(name)).assume_type()
    }

    /// A failed handle outside the graph, for a mistake in the call rather than in the asset.
    fn failed_handle(&self, key: Key<'_>, kind: Kind, error: Error) -> UntypedHandle {
        let slot = graph::slot::Slot::new(&self.core, WeakId::NONE, key.id(), kind);
        slot.name.get_or_init(|| key.to_string().into());
        slot.set_failed(error);
        UntypedHandle::new(Arc::new(slot), None)
    }
}

impl Core {
    /// [`Assets::load`] for an asset that loads others. `None` if it has another type.
    #[track_caller]
    pub fn load<T: Asset>(self: &Arc<Self>, id: AssetId) -> Option<Handle<T>> {
        let handle = self.request(id.into(), Some(TypeId::of::<T>()), Priority::NORMAL);
        Some(handle.ok()?.assume_type())
    }

    #[track_caller]
    fn request(
        self: &Arc<Self>,
        key: Key<'_>,
        wanted: Option<TypeId>,
        priority: Priority,
    ) -> Result<UntypedHandle, Kind> {
        let id = key.id();
        let mut graph = self.lock();
        let index = graph.request(self, key, id, wanted, priority)?;
        let handle = graph.handle(index, Location::caller());
        // Workers do the rest of a large graph.
        graph.expand(self, Graph::EXPANSION_STEP);
        Ok(handle)
    }
}

/// Each frame.
impl Assets {
    /// Call this once a frame. It unloads what is due, uploads within the budget, swaps in hot
    /// reloads, and returns what has happened since the last call.
    ///
    /// When nothing is going on it allocates nothing and takes constant time.
    pub fn update(&self) -> Vec<Event> {
        self.core.update()
    }

    /// Runs the most urgent piece of queued work on this thread, as a worker would. Returns whether
    /// there was any. This lets a game's own job system take the workers' place; see
    /// [`AssetsBuilder::without_workers`](crate::AssetsBuilder::without_workers).
    pub fn step(&self) -> bool {
        self.core.step()
    }

    /// Whether nothing is queued, loading, uploading or fading in, down to the last mip and task.
    pub fn is_settled(&self) -> bool {
        self.core.is_settled()
    }

    /// Blocks until [`Assets::is_settled`]: for tools and tests. It swaps in hot reloads and
    /// ignores the upload budget. Events are kept for the next update.
    #[cfg(not(target_family = "wasm"))]
    pub fn settle(&self) {
        self.core.settle();
    }

    /// A number that changes whenever a value, texture view or buffer appears, changes or goes.
    /// While it stays the same, whatever was cached from assets is still right.
    pub fn revision(&self) -> u64 {
        self.core.revision.load(Acquire)
    }

    /// Loads a live asset again, even if it has not changed. Returns whether it is live.
    pub fn reload<'a>(&self, key: impl Into<Key<'a>>) -> bool {
        let id = key.into().id();
        let mut graph = self.core.lock();
        graph.find(id).map(|id| graph.reload(id)).is_some()
    }

    /// Gives an asset a new value at the next update, with the events of a hot reload.
    pub fn replace<T: Asset>(&self, handle: &Handle<T>, value: T) {
        let mut graph = handle.slot.core.lock();
        graph.replace(handle.weak(), Arc::new(value));
    }

    /// Unloads every unused asset now, without waiting for its grace period.
    pub fn unload_unused(&self) {
        self.core.unload(Duration::ZERO);
    }

    /// Runs `task` on a worker, in turn with loads. [`Assets::is_settled`] waits for it.
    pub fn spawn(&self, priority: Priority, task: impl FnOnce() + Send + 'static) {
        self.core.lock().spawn(priority, Box::new(task));
    }
}

/// Reports.
impl Assets {
    /// For a loading screen: all that was asked for since the last frame with nothing to load.
    ///
    /// It falls when more is asked for. A voxel world asks for its chunks a few at a time, so use
    /// its own `progress` for those.
    pub fn progress(&self) -> Progress {
        self.core.lock().progress()
    }

    /// Queue lengths, latency and sizes. It is cheap enough for every frame.
    pub fn stats(&self) -> Stats {
        let stats = self.core.lock().stats();
        self.core.admission.add_to(stats)
    }

    /// Every live asset, with what keeps it alive.
    pub fn snapshot(&self) -> Snapshot {
        let assets = self.core.lock().live_assets();
        Snapshot::new(self.core.frame.load(Relaxed), assets)
    }
}

impl fmt::Debug for Assets {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Assets").field(&self.stats()).finish()
    }
}
