//! Voxel worlds: `*.world.toml` and MagicaVoxel's `.vox`.
//!
//! ```text
//! manifest ─ layers ─┐
//!                    ├─ strokes for each chunk ─ voxels ─ bake ─ chunks and the world
//!               vox ─┘
//! ```
//!
//! Every step after the strokes is one job for each chunk, so an edit recooks only the chunks whose
//! voxels or light it changes.

mod cook;
#[cfg(feature = "gpu")]
mod gpu;
mod in_scene;
mod inspect;
mod layers;
mod manifest;
mod materials;
mod noise;
mod stroke;
mod textures;
mod vox;

use lodestone_engine::{Context, Importer, Registry, Result};
use lodestone_formats::world::MaterialId;
use lodestone_voxel::bake::Bake;

#[cfg(feature = "gpu")]
pub use self::gpu::open_gpu;
pub use self::{
    in_scene::{RelitWorld, SceneWorld},
    vox::Vox,
};
use self::{layers::Canvas, manifest::WorldManifest, materials::WorldMaterials};

/// The sky and the sun of a bare `.vox`.
const SKY: [f32; 3] = [0.4, 0.6, 1.0];
const SUN_DIRECTION: [f32; 3] = [-0.4, -1.0, -0.3];
const SUN_COLOR: [f32; 3] = [3.0, 2.8, 2.5];

/// The keys of a `*.world.toml` that hold paths.
const PATH_KEYS: &[&str] =
    &["layers.*.*.file", "materials.*.texture", "materials.*.top", "materials.*.bottom"];

/// Fails, because this build has no feature `gpu`.
#[cfg(not(feature = "gpu"))]
pub fn open_gpu() -> Result<String> {
    let error = lodestone_engine::Error::new("gpu-unavailable", "this importer cannot use a GPU");
    Err(error.help("build it with the feature `gpu`, or cook without `--gpu`"))
}

/// Adds this kind to a registry.
pub fn register(registry: &mut Registry) {
    registry
        .importer(WorldImporter)
        .importer(VoxImporter)
        .references(&[".world.toml"], |file| file.toml_paths(PATH_KEYS))
        .inspector(inspect::WorldInspector)
        .inspector(inspect::ChunkInspector);
}

struct WorldImporter;

impl Importer for WorldImporter {
    fn name(&self) -> &'static str {
        "world"
    }

    fn version(&self) -> u32 {
        cook::VERSION
    }

    fn suffixes(&self) -> &'static [&'static str] {
        &[".world.toml"]
    }

    fn import(&self, cx: &mut Context<'_>) -> Result<()> {
        let manifest: WorldManifest = cx.toml()?;
        let mut materials = WorldMaterials::declare(cx, &manifest)?;
        let canvas = layers::paint(cx, &manifest.layers, &mut materials)?;
        let mut bake = Bake::new(cx.name(), materials.list())
            .voxel_size(manifest.voxel_size.map_or(1.0, |size| size.0))
            .sky(manifest.sky.color.0)
            .settings(cook::settings(cx, &manifest.light));
        if let Some(sun) = &manifest.sun {
            bake = bake.sun(sun.direction.0, sun.color.0);
        }
        cook::cook(cx, canvas, bake, materials)
    }
}

struct VoxImporter;

impl Importer for VoxImporter {
    fn name(&self) -> &'static str {
        "vox"
    }

    fn version(&self) -> u32 {
        cook::VERSION
    }

    fn suffixes(&self) -> &'static [&'static str] {
        &[".vox"]
    }

    fn import(&self, cx: &mut Context<'_>) -> Result<()> {
        let vox = Vox::parse(&cx.content())?;
        vox.report_frames(cx, cx.name());
        let mut materials = WorldMaterials::default();
        let mut ids = [MaterialId::AIR; 256];
        for index in vox.colors_used() {
            let id = MaterialId(index.into());
            ids[usize::from(index)] = id;
            materials.add(vox.material(index, id, index.to_string()));
        }
        let canvas = Canvas::of_vox(&vox, &ids)?;
        let bake = Bake::new(cx.name(), materials.list())
            .sky(SKY)
            .sun(SUN_DIRECTION, SUN_COLOR)
            .settings(cook::settings(cx, &Default::default()));
        cook::cook(cx, canvas, bake, materials)
    }
}
