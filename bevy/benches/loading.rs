//! The corpus's textured models, from files to the GPU, through this plug-in and through Bevy's own
//! glTF loader.
//!
//! Each side is a whole app with no camera, so no shader is compiled. Its time runs from the first
//! `load` until every model is spawned and the GPU has every mesh and texture. Bevy's loader does
//! less, since it makes no mips and no LODs. Like this one, it keeps no copy of the textures.

#[path = "../tests/app/corpus.rs"]
mod corpus;
#[expect(dead_code, reason = "the tests use the rest")]
#[path = "../tests/app/game.rs"]
mod game;

use std::{collections::HashSet, time::Instant};

use bevy::{
    asset::RenderAssetUsages,
    gltf::GltfLoaderSettings,
    prelude::*,
    render::{
        RenderApp,
        mesh::RenderMesh,
        render_asset::RenderAssets,
        render_resource::PollType,
        renderer::{RenderAdapterInfo, RenderDevice, RenderQueue},
        texture::GpuImage,
    },
};
use lodestone_bevy::LodestonePlugin;
use lodestone_testkit::{
    DESKTOP,
    bench::{Figure, evict, has_corpus, heading, median},
};

use self::game::{Game, Options};

const ROUNDS: usize = 9;

fn main() -> Result {
    if !has_corpus("Models in Bevy") {
        return Ok(());
    }
    let project = game::project(DESKTOP);
    corpus::copy_into(&project);
    project.cook();
    // A file that has just been written maps faster than one that was read from the disk.
    for path in evict(&project.path(""))? {
        std::fs::read(path)?;
    }
    let (plugin, sources) = (LodestonePlugin::open(project.built("desktop"))?, project.source(""));
    let options = Options::GPU;
    let mut games = [Some(plugin), None].map(|plugin| Game::new(plugin, &sources, options));
    heading(&games[0].world().resource::<RenderAdapterInfo>().name);

    let all = [&corpus::SAMPLES[..], &corpus::GAME].concat();
    for (what, names) in [("textured models", &all[..]), ("Khronos samples", &corpus::SAMPLES)] {
        // The sides take turns, so that drift hits both alike.
        let rounds =
            [(); ROUNDS].map(|()| [0, 1].map(|side| load(&mut games[side], names, side == 1)));
        let [ours, theirs] = [0, 1].map(|side| median(rounds.map(|round| round[side].0)));
        let what = format!("{} {what} in Bevy", names.len());
        Figure::new(format!("{what}, ready to draw"), ours * 1e3, "ms")
            .faster_than("Bevy's glTF loader", theirs * 1e3)
            .at_least(5.0);
        let [ours, theirs] = rounds[0].map(|(_, bytes)| bytes as f64 / 1e6);
        Figure::new(format!("{what}, texture memory"), ours, "MB")
            .over("Bevy's glTF loader", theirs)
            .at_most(0.4);
    }
    Ok(())
}

/// The seconds until the models can be drawn, and the bytes of the textures that their materials use.
fn load(game: &mut Game, names: &[&str], is_gltf: bool) -> (f64, u64) {
    let counts = |game: &Game| {
        let render = game.sub_app(RenderApp).world();
        let images = render.resource::<RenderAssets<GpuImage>>().iter().count();
        (images, render.resource::<RenderAssets<RenderMesh>>().iter().count())
    };
    game.frames(20);
    let (empty, server, start) = (counts(game), game.server(), Instant::now());
    let load = |name: &&str| -> Handle<WorldAsset> {
        if !is_gltf {
            return server.load(name.to_string());
        }
        let for_gpu =
            |of: &mut GltfLoaderSettings| of.load_materials = RenderAssetUsages::RENDER_WORLD;
        server.load_builder().with_settings(for_gpu).load(format!("{name}#Scene0"))
    };
    let handles: Vec<_> = names.iter().map(load).collect();
    let roots = game.world_mut().spawn_batch(handles.iter().cloned().map(WorldAssetRoot));
    let roots: Vec<_> = roots.collect();
    for handle in handles {
        game.wait(handle).unwrap();
    }
    game.until(|game| roots.iter().all(|&root| game.world().get::<Children>(root).is_some()));
    let mut bytes = None;
    game.until(|game| {
        bytes = texture_bytes(game);
        bytes.is_some()
    });
    game.world().resource::<RenderQueue>().submit([]);
    game.world().resource::<RenderDevice>().poll(PollType::wait_indefinitely()).unwrap();
    let seconds = start.elapsed().as_secs_f64();

    roots.into_iter().for_each(|root| game.despawn(root));
    game.until(|game| counts(game) == empty);
    (seconds, bytes.unwrap_or_default())
}

/// `None` until every spawned mesh and texture is on the GPU.
fn texture_bytes(game: &mut Game) -> Option<u64> {
    let (meshes, materials) =
        (game.all::<Mesh3d>(), game.all::<MeshMaterial3d<StandardMaterial>>());
    let render = game.sub_app(RenderApp).world();
    for mesh in meshes {
        render.resource::<RenderAssets<RenderMesh>>().get(&mesh.0)?;
    }
    let mut textures = HashSet::new();
    for material in materials {
        let material = game.world().resource::<Assets<StandardMaterial>>().get(&material.0)?;
        let maps = [
            &material.base_color_texture,
            &material.metallic_roughness_texture,
            &material.normal_map_texture,
            &material.occlusion_texture,
            &material.emissive_texture,
        ];
        textures.extend(maps.into_iter().flatten().map(Handle::id));
    }
    let bytes = |id| {
        let texture = &render.resource::<RenderAssets<GpuImage>>().get(id)?.texture_descriptor;
        let mips = (0..texture.mip_level_count).filter_map(|mip| texture.mip_level_size(mip));
        Some(mips.map(|size| texture.format.theoretical_memory_footprint(size)).sum::<u64>())
    };
    textures.into_iter().map(bytes).sum()
}
