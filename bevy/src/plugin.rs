//! Joins the builds to a Bevy app.

use std::{
    path::Path,
    sync::{Arc, Mutex, OnceLock, mpsc},
    time::Duration,
};

use async_channel::Sender;
use bevy::{
    asset::{
        AssetMetaCheck, AssetTrackingSystems,
        io::{
            AssetSource, AssetSourceBuilder, AssetSourceBuilders, AssetSourceEvent, AssetSourceId,
            AssetWatcher, file::FileAssetReader,
        },
    },
    prelude::*,
};
use lodestone_runtime::{
    Result,
    source::{Folder, Source},
};

use crate::{
    Builds, loaders, navmesh, placed,
    reader::{BuildReader, Fallback},
    shared_meshes::{self, SharedMeshes},
    upload::Uploads,
    version,
};

/// How long Bevy's own watcher waits for a file to settle.
const DEBOUNCE: Duration = Duration::from_millis(300);

/// Makes `AssetServer::load` find cooked assets by the names of their sources.
///
/// Add it before `DefaultPlugins`, as any source of assets must be.
pub struct LodestonePlugin {
    builds: Builds,
    fallback: Arc<Fallback>,
    /// The default source that another plug-in has registered, if one has.
    earlier_source: Mutex<Option<AssetSourceBuilder>>,
    /// Set if Bevy watches for changes.
    events: Arc<OnceLock<Sender<AssetSourceEvent>>>,
}

/// Stops the thread that looks for new builds when it is dropped.
struct BuildWatcher {
    _running: mpsc::Sender<()>,
}

impl AssetWatcher for BuildWatcher {}

#[derive(Resource)]
struct FallbackWatcher {
    _running: Option<Box<dyn AssetWatcher>>,
}

impl LodestonePlugin {
    /// Opens one platform's folder. A relative path starts where Bevy's `assets` folder does.
    pub fn open(folder: impl AsRef<Path>) -> Result<Self> {
        Self::new(Folder::new(FileAssetReader::get_base_path().join(folder)))
    }

    /// Opens a build in any other [`source`](crate::source), such as a zip or a patched folder.
    pub fn new(source: impl Source) -> Result<Self> {
        let (builds, fallback) = (Builds::new(), Arc::new(Fallback::new()));
        Self { builds, fallback, earlier_source: default(), events: default() }.mount(source)
    }

    /// Lays a build over the earlier ones, whose assets it replaces by name.
    pub fn mount(self, source: impl Source) -> Result<Self> {
        self.builds.mount(source)?;
        Ok(self)
    }
}

impl Plugin for LodestonePlugin {
    fn build(&self, app: &mut App) {
        assert!(
            !app.is_plugin_added::<AssetPlugin>(),
            "LodestonePlugin comes too late: add it before DefaultPlugins"
        );
        let reader = BuildReader::new(self.builds.clone(), self.fallback.clone());
        let (builds, events) = (self.builds.clone(), self.events.clone());
        let source = AssetSourceBuilder::new(move || Box::new(reader.clone()));
        let source = source.with_watcher(move |sender| {
            events.get_or_init(|| sender);
            Some(Box::new(BuildWatcher { _running: builds.watch() }))
        });
        let mut sources = app.world_mut().get_resource_or_init::<AssetSourceBuilders>();
        match sources.get_mut(AssetSourceId::Default) {
            Some(earlier) => {
                *self.earlier_source.lock().unwrap() = Some(std::mem::replace(earlier, source));
            }
            None => sources.insert(AssetSourceId::Default, source),
        }

        let events = self.events.clone();
        let reload = move |builds: Res<Builds>, server: Res<AssetServer>| {
            builds.reload_outdated(&server, events.get());
        };
        app.insert_resource(self.builds.clone()).add_systems(First, (reload, navmesh::update));
    }

    fn finish(&self, app: &mut App) {
        let meshes = SharedMeshes::new(app.world().resource());
        app.insert_resource(meshes).init_resource::<Uploads>();
        app.add_systems(PreUpdate, shared_meshes::add_arrivals.after(AssetTrackingSystems));
        placed::register(app);
        version::register(app);
    }

    // Only now does the renderer have its device. Loads that have begun already wait for this.
    fn cleanup(&self, app: &mut App) {
        let settings = app.get_added_plugins::<AssetPlugin>();
        let settings = settings.first().expect("LodestonePlugin needs AssetPlugin after it");
        assert!(
            matches!(settings.meta_check, AssetMetaCheck::Always)
                && matches!(settings.mode, AssetMode::Unprocessed),
            "LodestonePlugin needs AssetPlugin's `meta_check` and `mode` at their defaults"
        );
        let earlier = self.earlier_source.lock().unwrap().take();
        let mut files = earlier.unwrap_or_else(|| {
            let folder = &settings.file_path;
            AssetSourceBuilder::new(AssetSource::get_default_reader(folder.clone()))
                .with_watcher(AssetSource::get_default_watcher(folder.clone(), DEBOUNCE))
        });
        if let Some((events, watch)) = self.events.get().zip(files.watcher.as_mut()) {
            app.insert_resource(FallbackWatcher { _running: watch(events.clone()) });
        }
        loaders::register(app, &self.builds);
        #[cfg(feature = "audio")]
        crate::music::register(app, &self.builds);
        self.fallback.set((files.reader)());
    }
}
