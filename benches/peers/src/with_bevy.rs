//! Bevy's side, at its best: no `.meta` files are looked for, and making the app is not timed.

use std::{
    io,
    path::Path,
    thread,
    time::{Duration, Instant},
};

use bevy_app::{App, TaskPoolOptions, TaskPoolPlugin};
use bevy_asset::{
    Asset, AssetApp, AssetLoader, AssetMetaCheck, AssetPlugin, AssetServer, Assets, Handle,
    LoadContext, io::Reader,
};
use bevy_reflect::TypePath;

use crate::{Outcome, THREADS, measure::touch};

#[derive(Asset, TypePath)]
struct Leaf {
    _bytes: Vec<u8>,
    sum: u64,
}

#[derive(Asset, TypePath)]
struct Parent {
    #[dependency]
    leaves: Vec<Handle<Leaf>>,
}

#[derive(TypePath)]
struct LeafLoader;

impl AssetLoader for LeafLoader {
    type Asset = Leaf;
    type Settings = ();
    type Error = io::Error;

    async fn load(
        &self,
        file: &mut dyn Reader,
        _: &(),
        _: &mut LoadContext<'_>,
    ) -> io::Result<Leaf> {
        let mut bytes = Vec::new();
        file.read_to_end(&mut bytes).await?;
        let sum = touch(&bytes);
        Ok(Leaf { _bytes: bytes, sum })
    }

    fn extensions(&self) -> &[&str] {
        &["leaf"]
    }
}

#[derive(TypePath)]
struct ParentLoader;

impl AssetLoader for ParentLoader {
    type Asset = Parent;
    type Settings = ();
    type Error = io::Error;

    async fn load(
        &self,
        file: &mut dyn Reader,
        _: &(),
        cx: &mut LoadContext<'_>,
    ) -> io::Result<Parent> {
        let mut bytes = Vec::new();
        file.read_to_end(&mut bytes).await?;
        let text = String::from_utf8_lossy(&bytes);
        let leaves = text.lines().map(|leaf| cx.load(leaf.to_owned())).collect();
        Ok(Parent { leaves })
    }

    fn extensions(&self) -> &[&str] {
        &["parent"]
    }
}

pub fn load(folder: &Path, parents: &[String]) -> Outcome {
    let mut task_pool_options = TaskPoolOptions::default();
    task_pool_options.io.min_threads = THREADS;
    task_pool_options.io.max_threads = THREADS;
    let assets = AssetPlugin {
        file_path: folder.display().to_string(),
        meta_check: AssetMetaCheck::Never,
        ..Default::default()
    };
    let mut app = App::new();
    app.add_plugins((TaskPoolPlugin { task_pool_options }, assets));
    app.init_asset::<Leaf>().register_asset_loader(LeafLoader);
    app.init_asset::<Parent>().register_asset_loader(ParentLoader);
    app.finish();
    app.update();
    let server = app.world().resource::<AssetServer>().clone();

    let start = Instant::now();
    let handles: Vec<Handle<Parent>> = parents.iter().map(|it| server.load(it.clone())).collect();
    for handle in &handles {
        while !server.is_loaded_with_dependencies(handle) {
            assert!(!server.recursive_dependency_load_state(handle).is_failed());
            // A spinning main thread would take a core from the loaders.
            thread::sleep(Duration::from_millis(1));
            app.update();
        }
    }
    let time = start.elapsed();

    let leaves = app.world().resource::<Assets<Leaf>>();
    (time, leaves.iter().map(|(_, leaf)| leaf.sum).sum())
}
