//! Assets that the runtime derives from others, such as one node of a model.
//!
//! No build has them, so they have no edges in an index. Each starts from its sources, and its loader
//! names whatever else it turns out to need. They are shared, reloaded and unloaded like any other.

use std::{
    any::TypeId,
    panic::Location,
    sync::{Arc, atomic::Ordering::Acquire},
};

use lodestone_formats::{AssetId, BlobHash, Bytes, Kind};

use super::{
    Graph,
    context::{Attachments, LoadContext, Loader},
    core::Core,
    handle::{Asset, Handle, UntypedHandle, wrong_type},
    node::{Content, GameBlob, Origin, Phase},
};
use crate::{Error, ErrorKind, Priority, Result, WeakId};

/// Lets the assets of one kind be loaded as the type of another.
pub(crate) struct Conversion {
    from: Kind,
    to: Kind,
    value_type: TypeId,
    /// Makes the loader for one source.
    loader: Box<dyn Fn(AssetId) -> Loader + Send + Sync>,
}

/// A derived value, with the assets besides its sources that it was computed from.
pub(crate) type Derived<T> = (T, Vec<UntypedHandle>);

/// An id that no build has, since no source's name starts with a slash.
fn derived_id(key: &str) -> AssetId {
    AssetId::of(&format!("/{key}"))
}

fn content(kind: Kind, sources: Vec<AssetId>, loader: Loader) -> Content {
    let (bytes, hash) = (Bytes::new(), BlobHash::of(&[]));
    Content::game_blob(kind, GameBlob { bytes, hash, needs: sources, loader: Some(loader) })
}

fn loader<T: Asset>(
    load: impl Fn(&mut LoadContext<'_>) -> Result<T> + Send + Sync + 'static,
) -> Loader {
    Loader::new(move |cx| {
        cx.attachments.derived = true;
        load(cx)
    })
}

impl Core {
    /// Makes a request for a `T` that names an asset of the kind `from` give what `convert` makes of it.
    pub fn register_conversion<T: Asset>(
        &self,
        [from, to]: [Kind; 2],
        convert: fn(&mut LoadContext<'_>, AssetId) -> Result<T>,
    ) {
        let loader = Box::new(move |source| loader(move |cx| convert(cx, source)));
        let value_type = TypeId::of::<T>();
        self.lock().conversions.push(Conversion { from, to, value_type, loader });
    }

    /// The asset that `derive` makes of `sources`, one for each `key`. If the sources are ready it is
    /// made on this thread, and is ready or has failed at once.
    ///
    /// `derive` must read values with [`Handle::newest`], and must own no handle.
    #[track_caller]
    pub fn derive<T: Asset, const N: usize>(
        self: &Arc<Self>,
        (key, name, kind): (&str, &str, Kind),
        sources: [&UntypedHandle; N],
        derive: impl Fn([&UntypedHandle; N]) -> Result<Derived<T>> + Send + Sync + 'static,
    ) -> Handle<T> {
        let (id, site) = (derived_id(key), Location::caller());
        let mut graph = self.lock();
        if let Some(&index) = graph.by_id.get(&id) {
            return graph.handle(index, site).assume_type();
        }
        drop(graph);

        let reloads = self.reloads.load(Acquire);
        let (value, used) = match derive(sources) {
            Ok((value, used)) => (Ok(Arc::new(value)), used),
            Err(error) => (Err(error), Vec::new()),
        };
        let ids = sources.map(UntypedHandle::id);
        let loader = loader(move |cx| {
            let sources = ids.iter().map(|&id| cx.dependency_untyped(id));
            let sources = sources.collect::<Result<Vec<_>>>()?;
            let (value, used) = derive(std::array::from_fn(|number| &sources[number]))?;
            cx.need_all(&used).map(|()| value)
        });

        // `value` and `used` hold handles, so they must outlive the lock.
        let mut graph = self.lock();
        if let Some(&index) = graph.by_id.get(&id) {
            return graph.handle(index, site).assume_type();
        }
        let content = content(kind, ids.into(), loader);
        let index = graph.insert(self, id, Some(name.into()), content, Priority::NORMAL);
        match &value {
            Ok(value) => {
                let needs = sources.into_iter().chain(&used).map(UntypedHandle::weak);
                let needs = graph.keep_loaded(index, needs);
                let is_stale = self.reloads.load(Acquire) != reloads
                    || needs.iter().any(|&need| graph.nodes[need].phase != Phase::Ready);
                let node = &mut graph.nodes[index];
                node.needs = needs;
                node.attachments = Some(Attachments { derived: true, ..Default::default() }.into());
                node.slot.content.write().staged = Some(value.clone());
                graph.publish(index);
                if is_stale {
                    graph.start(index);
                }
            }
            Err(error) => {
                graph.hold_live_needs(index);
                graph.start(index);
                if error.kind() != ErrorKind::NotReady {
                    graph.fail(index, error.clone());
                }
            }
        }
        graph.handle(index, site).assume_type()
    }
}

impl Graph {
    /// The id of the asset that gives `source`, which is of the kind `from`, as the type `wanted`. It
    /// is started if it is not live.
    pub(super) fn convert(
        &mut self,
        core: &Arc<Core>,
        (source, from): (AssetId, Kind),
        wanted: TypeId,
        priority: Priority,
    ) -> Option<AssetId> {
        let mut known = self.conversions.iter();
        let found = known.find(|known| known.from == from && known.value_type == wanted)?;
        let (to, loader) = (found.to, (found.loader)(source));
        let id = derived_id(&format!("{source} as {to}"));
        if !self.by_id.contains_key(&id) {
            let live = self.by_id.get(&source).map(|&index| self.nodes[index].slot.name().into());
            let name = Content::found(self.mounts.find(source)).1.or(live);
            let index = self.insert(core, id, name, content(to, vec![source], loader), priority);
            self.start(index);
        }
        Some(id)
    }

    /// Keeps what a game's blob needs until the node is expanded. An asset that the game has made could
    /// not be loaded again, if its last handle went before that.
    pub(super) fn hold_live_needs(&mut self, index: u32) {
        let Origin::GameBlob(blob) = &self.nodes[index].content.origin else { return };
        let live: Vec<_> = blob.needs.iter().filter_map(|&id| self.find(id)).collect();
        let kept = self.keep_loaded(index, live.into_iter());
        self.nodes[index].previous_needs.extend(kept);
    }

    /// Adds the far ends of edges from `dependent`, and returns the targets for it to list.
    fn keep_loaded(&mut self, dependent: u32, targets: impl Iterator<Item = WeakId>) -> Vec<u32> {
        let link = |target: WeakId| {
            self.nodes.get_mut(target)?.dependents.entry(dependent).or_default().count += 1;
            Some(target.index)
        };
        targets.filter_map(link).collect()
    }
}

/// For the loaders of derived assets.
impl LoadContext<'_> {
    /// A handle to any asset, for [`LoadContext::need_all`].
    pub(crate) fn request<T: Asset>(&self, id: AssetId) -> Result<Handle<T>> {
        let (core, wanted) = (&self.slot.core, Some(TypeId::of::<T>()));
        let mut graph = core.lock();
        let index = graph.request(core, id.into(), id, wanted, Priority::LOW);
        let index = index.map_err(|kind| wrong_type::<T>(&id.to_string(), kind))?;
        Ok(UntypedHandle::new(graph.nodes[index].slot.clone(), None).assume_type())
    }

    /// [`LoadContext::request`] for an asset of any kind.
    pub(crate) fn request_untyped(&self, id: AssetId) -> UntypedHandle {
        let mut graph = self.slot.core.lock();
        let index = graph.request(&self.slot.core, id.into(), id, None, Priority::LOW);
        let index = index.unwrap_or_else(|_| unreachable!("no type was asked for"));
        UntypedHandle::new(graph.nodes[index].slot.clone(), None)
    }

    /// Fails unless all of `assets` are among those that this one needs. The failure is not seen:
    /// the loader runs again once they are ready, with them as its dependencies.
    pub(crate) fn need_all(&self, assets: &[UntypedHandle]) -> Result<()> {
        if assets.iter().all(|asset| self.needed(asset.id()).is_ok()) {
            return Ok(());
        }
        let (mut graph, own) = (self.slot.core.lock(), self.slot.weak);
        if graph.contains(own) {
            let kept = graph.keep_loaded(own.index, assets.iter().map(UntypedHandle::weak));
            let node = &mut graph.nodes[own.index];
            node.previous_needs.extend(kept);
            // If a source has changed meanwhile, these may no longer be what it names.
            if !std::mem::replace(&mut node.result_is_stale, true) {
                node.found_needs = assets.iter().map(UntypedHandle::id).collect();
            }
        }
        Err(Error::new(ErrorKind::NotReady, "what it needs has not finished loading"))
    }

    /// An asset that is a part of this one's value. If one with the same `key` is live, it is that
    /// one, and `make` is not called.
    pub(crate) fn add_part<T: Asset>(
        &self,
        key: &str,
        name: &str,
        make: impl FnOnce() -> T,
    ) -> Handle<T> {
        let (core, id) = (&self.slot.core, derived_id(key));
        let handle = |graph: &Graph, index: u32| {
            UntypedHandle::new(graph.nodes[index].slot.clone(), None).assume_type()
        };
        let live = |graph: &Graph| Some(handle(graph, *graph.by_id.get(&id)?));
        if let Some(live) = live(&core.lock()) {
            return live;
        }
        let value = Arc::new(make());
        let mut graph = core.lock();
        live(&graph).unwrap_or_else(|| {
            let index = graph.add_value(core, id, name, value.clone());
            handle(&graph, index)
        })
    }
}

impl<T: Asset> Handle<T> {
    /// The value or, during a hot reload, the one that is about to be swapped in.
    pub(crate) fn newest(&self) -> Result<Arc<T>> {
        let staged = self.slot.content.read().staged.clone().filter(|_| self.is_ready());
        staged.and_then(|value| value.downcast().ok()).map_or_else(|| self.try_get(), Ok)
    }
}
