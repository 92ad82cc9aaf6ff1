//! `*.scene.toml`: places models, lights, cameras and other scenes.
//!
//! A plain scene holds only ids, so editing a model never recooks the scenes that show it. A scene reads
//! cooked assets only if it derives models from them or nests a level, or has a key such as `stream`.
//!
//! | Module | Holds |
//! |---|---|
//! | `read` | the file's keys, checked and turned into objects |
//! | `nesting` | the checks of nested scenes that no single import can make |
//! | `inputs` | reading cooked assets |
//! | `derive` | pieces and variants of models, and models as levels |
//! | `placed` | every object with its model and its place, through all nested scenes |
//! | `bake` | handing the static ones to the bake of their light |
//! | `stream` | cutting those into cells, and making the proxies |
//! | `navmesh` | handing the static ones to the cook of the navmesh |
//! | `inspect` | `inspect` and the report |

mod bake;
mod derive;
mod inputs;
mod inspect;
mod navmesh;
mod nesting;
mod placed;
mod read;
mod stream;

use std::convert::Infallible;

use lodestone_engine::{Context, Importer, Registry, Result};
use lodestone_formats::{
    AssetId, Descriptor, EdgeKind, Kind,
    scene::{Look, Scene},
};
use lodestone_lightmap::{Baked, PendingBake};

use self::{inputs::Inputs, placed::PlacedModels, read::Dependencies};

/// The keys of a `*.scene.toml` that hold paths.
const PATH_KEYS: &[&str] = &[
    "world",
    "sky.environment",
    "objects.*.model",
    "objects.*.scene",
    "objects.*.material",
    "objects.*.clip",
    "objects.*.clip.name",
    "objects.*.components.**.asset",
    "objects.*.components.**.lazy_asset",
];

/// Adds this kind to a registry.
pub fn register(registry: &mut Registry) {
    registry.importer(SceneImporter).nesting(Scene::KIND, nesting::check);
    registry.references(&[".scene.toml"], |file| file.toml_paths(PATH_KEYS));
    inspect::register(registry);
    lodestone_lightmap::register(registry);
    lodestone_navmesh::register(registry);
}

struct SceneImporter;

impl Importer for SceneImporter {
    fn name(&self) -> &'static str {
        "scene"
    }

    fn version(&self) -> u32 {
        9 + 1000 * lodestone_lightmap::VERSION
    }

    fn suffixes(&self) -> &'static [&'static str] {
        &[".scene.toml"]
    }

    fn check_len(&self, _: &str, len: u64) -> Result<()> {
        read::check_len(len)
    }

    fn import(&self, cx: &mut Context<'_>) -> Result<()> {
        let mut file = read::scene_file(cx)?;
        let mut inputs = Inputs::new(&file.dependencies);
        derive::cook(cx, &mut file, &mut inputs)?;
        let read::SceneFile {
            mut scene, mut dependencies, stream, navmesh, bake, sky_file, ..
        } = file;
        // The sky's map is a part of this scene, and so cannot be read yet. A plain copy stands in for it.
        if let (Some(_), Some(file), Some(map)) = (&bake, sky_file, scene.look.environment()) {
            let (name, sky) =
                (inputs.name(map)?.to_owned(), lodestone_texture::plain_sky_from_file(cx, &file)?);
            inputs.add_derived(&name, Kind::TEXTURE, sky.to_vec(), &Dependencies::new());
        }

        let (mut tiles, mut baked) = (None, None);
        if stream.is_some() || navmesh.is_some() || bake.is_some() {
            // A streamed scene's nested ones are gone once it is cooked, and a bake holds only under one look.
            if stream.is_some() || bake.is_some() {
                scene.look = look_with_nested(cx, &scene, &mut inputs);
            }
            let sky =
                scene.look.environment().map(|map| inputs.need(map, Kind::TEXTURE)).transpose()?;
            // Cells take the objects, and with them all that those need.
            let objects = if stream.is_some() {
                std::mem::take(&mut scene.objects)
            } else {
                scene.objects.clone()
            };
            let mut placed = PlacedModels::load(cx, inputs, objects, &dependencies)?;
            if stream.is_some() {
                dependencies.retain(|(_, kind, _)| *kind == Some(Kind::WORLD));
            }
            dependencies.extend(sky);

            if let Some(navmesh) = navmesh {
                tiles = Some(navmesh::start(cx, &mut placed, scene.world, navmesh)?);
            }
            // A GPU lights a level whole, so a shard has no share of that.
            let bake = bake.filter(|_| !cx.uses_gpu() || cx.keeps_assets());
            let bake =
                bake.map(|settings| bake::gather(cx, &placed, &scene).map(|all| (all, settings)));
            baked = match (stream, bake.transpose()?) {
                (Some(settings), bake) => {
                    stream::cook(cx, placed, settings, bake, &mut scene, &mut dependencies)?
                }
                (None, Some((gathered, settings))) => {
                    let pending =
                        PendingBake::start(cx, &mut placed.inputs, gathered.scene, settings)?;
                    Some(pending.finish(cx, Vec::new())?)
                }
                (None, None) => None,
            };
        }
        if let Some(baked) = baked {
            adopt_bake(cx, baked, &mut scene, &mut dependencies);
        }
        // Last, because a shard's import ends where it first waits for a job.
        if let Some(tiles) = tiles {
            let distance = stream.map(|stream| stream.distance);
            let name =
                tiles.finish(cx, distance.or(scene.world.map(|_| navmesh::WORLD_DISTANCE)))?;
            dependencies.insert((name, None, EdgeKind::Streamed));
        }
        let blob = scene.to_blob()?;
        drop(scene);
        read::add_edges(cx.emit(cx.name(), Scene::KIND, blob), dependencies);
        Ok(())
    }
}

/// A nested scene that cannot be read fails later, after all have been asked for in one attempt.
fn look_with_nested(cx: &Context<'_>, scene: &Scene, inputs: &mut Inputs) -> Look {
    let Ok(look) = scene.look_with_nested(|id| {
        let is_nested = id != AssetId::of(cx.name());
        let read = is_nested.then(|| Scene::from_blob(&inputs.read(cx, id).ok()?.0).ok());
        Ok::<_, Infallible>(read.flatten().unwrap_or_default())
    });
    look
}

/// Gives a scene its own part of a bake, and the world that was lit with it.
fn adopt_bake(cx: &Context<'_>, baked: Baked, scene: &mut Scene, dependencies: &mut Dependencies) {
    dependencies.extend(bake::edge(Some(&baked), cx.name()));
    if let Some(world) = baked.world {
        dependencies.retain(|(_, kind, _)| *kind != Some(Kind::WORLD));
        scene.world = Some(AssetId::of(&world));
        dependencies.insert((world, Some(Kind::WORLD), EdgeKind::Needed));
    }
    scene.bake = Some(baked.scene);
}
