//! Turns a scene into the level that the solver traces.
//!
//! | Module | Holds |
//! |---|---|
//! | `groups` | the light groups and their names |
//! | `materials` | cooked materials and textures, as matte surfaces, cut-outs and glass |
//! | `shapes` | each distinct mesh, laid out in lightmaps |
//! | `walls` | layouts for the floors that thin walls stand on |
//! | `lights` | the sky, the sun and the lamps |
//! | `limits` | the refusal of a bake that is too large |

mod groups;
mod lights;
mod limits;
mod materials;
pub(crate) mod shapes;
mod walls;

use std::{
    collections::{BTreeMap, btree_map::Entry},
    sync::Arc,
};

use glam::Vec3;
use lodestone_engine::{Context, Error, Result};
use lodestone_formats::{bake::NamedLight, scene::Sky};
use lodestone_light::mesh::{
    Caster, Effort, Instance, Lamp, Level, Lights, Material, Snapshot, Traced,
};
use lodestone_world::SceneWorld;
use rayon::prelude::*;

use self::{
    groups::Groups,
    limits::Demand,
    materials::Materials,
    shapes::{Shape, ShapeKey, ShapePlan},
};
use crate::{
    scene::{Assets, Owner, PlacedMesh, StaticScene},
    settings::Settings,
};

/// About the bytes that are held for each texel besides its rays, and for each pixel of a page.
const TEXEL_BYTES: u64 = 200;
const PIXEL_BYTES: u64 = 24;

/// A scene that is ready to be traced.
pub(crate) struct SceneLevel {
    pub level: Arc<Level>,
    pub snapshot: Arc<Snapshot>,
    pub world: Option<SceneWorld>,
    pub shapes: Vec<Shape>,
    /// Sorted by id.
    pub placements: Vec<Placement>,
    pub lamps: Vec<(Owner, Lamp)>,
    pub lights: Vec<NamedLight>,
    pub has_mirrors: bool,
    /// Whether a quarter of its texels or more reflect most of the light.
    pub is_pale: bool,
}

/// A mesh that gets a lightmap.
pub(crate) struct Placement {
    /// That of its instance, unless it is coarse and so has none.
    pub id: u64,
    pub mesh: PlacedMesh,
    /// An index into [`SceneLevel::shapes`].
    pub shape: usize,
    pub has_backs: bool,
    materials: Arc<[Material]>,
}

impl SceneLevel {
    pub fn load(
        cx: &Context<'_>,
        assets: &mut dyn Assets,
        scene: &mut StaticScene,
        settings: &Settings,
        effort: &Effort,
    ) -> Result<Self> {
        // A world's light was baked under its own sky and sun, so those are the scene's too.
        let world =
            scene.world.map(|id| SceneWorld::load(cx, &assets.fetch(cx, id)?.0)).transpose()?;
        if let Some(world) = world.as_ref().map(SceneWorld::descriptor) {
            (scene.look.sky, scene.look.sun) = (Some(Sky::Color(world.sky)), world.sun);
        }
        let mut groups = Groups::beside(world.as_ref().map(SceneWorld::descriptor));
        let (sun, mut lamps) = lights::lamps(cx, scene, settings, &mut groups);
        let mut materials = Materials::load(cx, assets, scene, &mut groups)?;

        let plans =
            shapes::plan(cx, assets, scene.meshes.iter().filter_map(shapes::key), settings.texel)?;
        let numbers: BTreeMap<ShapeKey, usize> = plans.keys().copied().zip(0..).collect();
        let is_uncharted =
            |mesh: &&PlacedMesh| shapes::key(mesh).is_some_and(|key| !numbers.contains_key(&key));
        let mut instances =
            occluders(cx, assets, scene.meshes.iter().filter(is_uncharted), &mut materials)?;
        let placements = std::mem::take(&mut scene.meshes).into_iter().filter_map(|mesh| {
            let (shape, materials) = (*numbers.get(&shapes::key(&mesh)?)?, materials.of(&mesh));
            let has_backs = materials.iter().any(|material| material.is_double_sided);
            Some(Placement { id: mesh.id(), mesh, shape, has_backs, materials })
        });
        let mut placements = sorted(placements.collect())?;

        // The areas of the meshes give a refusal before any work, and their layouts the true numbers.
        let plans: Vec<ShapePlan> = plans.into_values().collect();
        limits::check(&least_demands(&plans, &placements).0, settings.texel, effort)?;
        let plans = cx.parallel(|| walls::part(plans, &mut placements, settings.texel))?;
        let (mut demands, sides) = least_demands(&plans, &placements);
        let charted = shapes::chart(cx, plans)?;
        for ((demand, sides), (_, charted)) in demands.iter_mut().zip(sides).zip(&charted) {
            demand.texels = charted.texels.len() as u64 * sides;
            demand.pixels =
                charted.sheets.iter().map(|sheet| sheet.numbers.len() as u64 * sides).sum();
        }
        limits::check(&demands, settings.texel, effort)?;
        let texel_bytes = TEXEL_BYTES + Traced::bytes_for(1, effort) as u64;
        cx.reserve(
            demands.iter().map(|one| one.texels * texel_bytes + one.pixels * PIXEL_BYTES).sum(),
        )?;

        let mut scales = vec![Vec3::ONE; charted.len()];
        for placement in &placements {
            scales[placement.shape] = shapes::key(&placement.mesh).map_or(Vec3::ONE, shapes::scale);
        }
        let charted: Vec<_> = charted.into_iter().zip(scales).collect();
        let shape = |((name, charted), scale)| Shape::new(name, scale, charted);
        let shapes =
            cx.parallel(|| charted.into_par_iter().map(shape).collect::<Result<Vec<_>>>())?;
        let finest = placements.iter().filter(|placement| !placement.mesh.is_coarse);
        instances.extend(finest.map(|placement| placement.instance(&shapes)));

        if !lamps.is_empty() {
            let unlit = Level::new(instances.clone(), Lights::default());
            let mut caster = Caster::new(&unlit);
            lamps.iter_mut().for_each(|(_, lamp)| lights::free_from_bulb(lamp, &mut caster));
        }
        if let Some(world) = &world {
            instances.extend(world.instances(&instances));
        }
        let sky = lights::sky(cx, assets, &scene.look)?;
        let lights = Lights { sky, sun, lamps: lamps.iter().map(|(_, lamp)| *lamp).collect() };
        let level = Arc::new(Level::new(instances, lights));
        let texels = |placement: &Placement| shapes[placement.shape].charted.texels.len() as u64;
        let pale = placements.iter().filter(|placement| materials.is_pale(&placement.mesh));
        let is_pale =
            4 * pale.map(texels).sum::<u64>() >= placements.iter().map(texels).sum::<u64>();
        Ok(Self {
            snapshot: Snapshot::of(&level).into(),
            level,
            world,
            shapes,
            placements,
            lamps,
            lights: groups.lights,
            has_mirrors: materials.has_mirrors,
            is_pale,
        })
    }
}

impl Placement {
    fn instance(&self, shapes: &[Shape]) -> Instance {
        let (mesh, materials) =
            (Arc::clone(&shapes[self.shape].traced), Arc::clone(&self.materials));
        Instance {
            has_backs: self.has_backs,
            casts_shadow: self.mesh.casts_shadows,
            ..Instance::new(self.id, mesh, materials, self.mesh.transform)
        }
    }
}

/// The instances of static meshes that cannot have a lightmap. They still keep the light out of a room.
fn occluders<'a>(
    cx: &Context<'_>,
    assets: &mut dyn Assets,
    meshes: impl Iterator<Item = &'a PlacedMesh>,
    materials: &mut Materials,
) -> Result<Vec<Instance>> {
    let (mut instances, mut known) = (Vec::new(), BTreeMap::new());
    for mesh in meshes.filter(|mesh| mesh.casts_shadows && !mesh.is_coarse) {
        let traced = match known.entry(mesh.mesh) {
            Entry::Occupied(entry) => entry.into_mut(),
            Entry::Vacant(entry) => {
                entry.insert(shapes::occluder(&assets.fetch(cx, mesh.mesh)?.1.content)?)
            }
        };
        if let Some(traced) = traced.clone() {
            instances.push(Instance::new(mesh.id(), traced, materials.of(mesh), mesh.transform));
        }
    }
    Ok(instances)
}

/// What the area of each shape takes, and how many sides of it are lit.
fn least_demands(plans: &[ShapePlan], placements: &[Placement]) -> (Vec<Demand>, Vec<u64>) {
    let mut sides = vec![0; plans.len()];
    placements.iter().for_each(|one| sides[one.shape] += 1 + u64::from(one.has_backs));
    let demands = plans.iter().zip(&sides).map(|(plan, sides)| Demand {
        mesh_name: plan.mesh_name.clone(),
        texels: plan.job.least_texels() * sides,
        pixels: 0,
    });
    (demands.collect(), sides)
}

fn sorted(mut placements: Vec<Placement>) -> Result<Vec<Placement>> {
    placements.sort_unstable_by_key(|placement| placement.id);
    if let Some([first, _]) = placements.array_windows().find(|[a, b]| a.id == b.id) {
        let error = Error::new(
            "scene-id",
            format!("two objects happen to have the id {}", first.mesh.object),
        );
        return Err(error.help("rename or move the object that was added last, or give it an `id`"));
    }
    Ok(placements)
}
