//! Mounts, patches, failures, and the files that Lodestone does not cook.

use std::fs;

use bevy::{
    asset::{AssetLoader, LoadContext, LoadedFolder, io::Reader},
    gltf::Gltf,
    prelude::*,
};
use lodestone_bevy::{
    Builds, LodestonePlugin,
    source::{Folder, Patched},
};
use lodestone_testkit::{DESKTOP, Project, copy_tree};

use crate::{
    game::{Game, Options, project},
    sources::{SQUARE, assert_says, checkout, material_rule, painted, png},
};

fn with_roughness(roughness: f32) -> Project {
    let project = project(&format!("{DESKTOP}compression = 'zstd'\n"));
    project.write("paint.material.toml", format!("roughness = {roughness}"));
    project.cook();
    project
}

#[test]
fn patches_and_mounts_replace_assets_also_while_the_game_runs() {
    let base = with_roughness(0.25);
    copy_tree(&base.built("desktop"), &base.path("old"));
    base.write("paint.material.toml", "roughness = 0.5");
    base.cook();
    base.run(&["patch", "old", "assets-built/desktop", "-o", "1.patch"]).success();
    let patched = Patched::open(Folder::new(base.path("old")), base.path("1.patch")).unwrap();
    let plugin = LodestonePlugin::new(patched).unwrap();
    let mut game = Game::new(Some(plugin), &base.path("assets"), Options::default());
    let paint = game.load::<StandardMaterial>("paint.material.toml").unwrap();
    assert_eq!(game.get(&paint).perceptual_roughness, 0.5);

    let (modded, builds) = (with_roughness(0.75), game.world().resource::<Builds>().clone());
    let mount = builds.mount(Folder::new(modded.built("desktop"))).unwrap();
    game.until(|game| game.get(&paint).perceptual_roughness == 0.75);
    builds.unmount(mount);
    game.until(|game| game.get(&paint).perceptual_roughness == 0.5);
}

#[test]
fn a_new_cook_moves_objects_and_mends_what_had_failed() {
    let project = project(DESKTOP);
    let scene = |x| format!("objects = [{{ name = 'rat', position = [{x}, 0, 0] }}]");
    project.write("level.scene.toml", scene(1));
    let mut game = Game::of(&project, Options { watch: true, ..default() });
    game.spawn("level.scene.toml");
    let late = game.server().load::<WorldAsset>("late.obj");
    assert_says(game.wait(late.clone()), &["late.obj: no mounted build has this asset"]);

    project.write("level.scene.toml", scene(2));
    project.write("late.obj", SQUARE);
    project.cook();
    game.until(|game| game.named::<Transform>("rat").translation.x == 2.0);
    game.until(|game| game.server().is_loaded_with_dependencies(&late));
}

#[test]
fn a_failure_is_a_load_error_with_lodestones_message() {
    let project = project(&(DESKTOP.to_owned() + &material_rule("sign")));
    project.write("sign.obj", SQUARE);
    project.write("sign.material.toml", "textures.color = 'paint.png'");
    project.write("paint.png", png(&painted(512, |x, y| [(x * y).sin().abs(), 0.5, 0.5])));
    project.cook();
    // The texture is nearly all of the packs, so the middle of the largest is its finest mip.
    let packs = fs::read_dir(project.built("desktop").join("packs")).unwrap().flatten();
    let pack = packs.max_by_key(|pack| pack.metadata().unwrap().len()).unwrap().path();
    let mut bytes = fs::read(&pack).unwrap();
    let middle = bytes.len() * 3 / 8;
    bytes[middle..].iter_mut().step_by(1 << 16).take(4).for_each(|byte| *byte ^= 1);
    fs::remove_file(&pack).and_then(|()| fs::write(&pack, bytes)).unwrap();

    let plugin = LodestonePlugin::open(project.built("desktop")).unwrap();
    let mut game = Game::new(Some(plugin), &project.path("assets"), Options::default());
    assert_says(game.load::<WorldAsset>("sign.obj"), &["paint.png#color", ".pack", "damaged"]);
    assert_says(game.load::<WorldAsset>("sing.obj"), &["did you mean `sign.obj`?"]);
    assert_says(game.load::<Mesh>("sing.obj#mesh/0"), &["did you mean `sign.obj`?"]);
    let unopened = LodestonePlugin::open(project.path("nowhere")).map(drop);
    assert_says(unopened.map_err(|error| error.to_string()), &["run `importer cook`"]);
}

#[derive(Asset, TypePath)]
pub struct File(pub Vec<u8>);

#[derive(TypePath)]
pub struct FileLoader;

impl AssetLoader for FileLoader {
    type Asset = File;
    type Settings = ();
    type Error = std::io::Error;

    async fn load(
        &self,
        file: &mut dyn Reader,
        _: &(),
        _: &mut LoadContext<'_>,
    ) -> std::io::Result<File> {
        let mut bytes = Vec::new();
        file.read_to_end(&mut bytes).await?;
        Ok(File(bytes))
    }

    fn extensions(&self) -> &[&str] {
        &["ogg"]
    }
}

#[test]
fn other_files_go_to_bevys_own_loaders_from_the_build_or_from_assets() {
    let project = project(&format!("{DESKTOP}[[rules]]\nmatch = 'audio/*.ogg'\nimporter = 'raw'"));
    project.write("audio/packed.ogg", "OggS packed");
    project.write("audio/icons/note.png", png(&painted(8, |_, _| [1.0; 3])));
    project.write("one.wgsl", "fn one() -> f32 { return 1.0; }");
    project.write("../assets/audio/loose.ogg", "OggS loose");
    project.write("../assets/water.wgsl", "#import bevy_pbr::forward_io::VertexOutput");
    project.write("../assets/loose.png", png(&painted(8, |_, _| [1.0; 3])));
    project.copy(&checkout("assets-src/miner.glb"), "../assets/miner.glb");
    let mut game = Game::of(&project, Options::GPU);
    game.init_asset::<File>().register_asset_loader(FileLoader);

    for name in ["packed", "loose"] {
        let sound = game.load::<File>(&format!("audio/{name}.ogg")).unwrap();
        assert_eq!(game.get(&sound).0, format!("OggS {name}").as_bytes());
    }
    for (name, word) in [("one.wgsl", "fn one"), ("water.wgsl", "#import")] {
        let shader = game.load::<Shader>(name).unwrap();
        assert!(game.get(&shader).source.as_str().contains(word));
    }
    let loose = game.load::<Image>("loose.png").unwrap();
    assert_eq!(game.get(&loose).texture_descriptor.mip_level_count, 1);
    let miner = game.load::<Gltf>("miner.glb").unwrap();
    assert_eq!(game.get(&miner).animations.len(), 3);

    let folder: Handle<LoadedFolder> = game.server().load_folder("audio");
    let folder = game.wait(folder).unwrap();
    let paths = game.get(&folder).handles.iter().map(|handle| handle.path().unwrap().to_string());
    assert_eq!(
        paths.collect::<Vec<_>>(),
        ["audio/icons/note.png", "audio/loose.ogg", "audio/packed.ogg"]
    );
}
