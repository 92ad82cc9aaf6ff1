//! Scratch projects, and reading a world back from their builds.

use std::collections::BTreeMap;

use lodestone_formats::{AssetId, chunk::Chunk, world::World};
use lodestone_importer::Build;
use lodestone_testkit::Project;
use lodestone_voxel::Bounds;

pub const WORLD: &str = "a.world.toml";

pub fn project() -> Project {
    let pipeline = "quality = \"draft\"\nignore = [\"*.txt\"]\n[platforms.desktop]\n";
    Project::new(env!("CARGO_BIN_EXE_importer"), pipeline)
}

/// A world of `rock`, `soil` and `lamp` with these layers.
pub fn world(layers: &[&str]) -> String {
    let materials = "[materials]
        rock = { color = [0.5, 0.45, 0.4] }
        soil = { color = [0.3, 0.2, 0.1] }
        lamp = { color = [1, 1, 1], emit = [20, 14, 8] }";
    [&[materials], layers].concat().join("\n[[layers]]\n")
}

/// A world, and its full-detail chunks by position.
pub struct Cooked {
    pub world: World,
    pub chunks: BTreeMap<[i32; 3], Chunk>,
}

impl Cooked {
    #[track_caller]
    pub fn of(project: &Project, name: &str, source: impl AsRef<[u8]>) -> Self {
        project.write(name, source);
        project.cook();
        Self::read(project, name)
    }

    pub fn read(project: &Project, name: &str) -> Self {
        let build = Build::open(project.built("desktop")).unwrap();
        let world = World::from_blob(&build.blob(AssetId::of(name)).unwrap()).unwrap();
        let fine = world.chunks.iter().filter(|entry| entry.key.level == 0);
        let chunks = fine.map(|entry| {
            let chunk = Chunk::from_blob(build.blob(entry.id).unwrap()).unwrap();
            (entry.key.position, chunk)
        });
        Self { chunks: chunks.collect(), world }
    }

    /// The name of each solid voxel's material.
    pub fn voxels(&self) -> BTreeMap<[i32; 3], &str> {
        let cells = self
            .chunks
            .iter()
            .flat_map(|(&at, chunk)| Bounds::of_cell(at).scale(32).cells().zip(chunk.voxels()));
        let named = cells.filter_map(|(cell, id)| Some((cell, &*self.world.material(id)?.name)));
        named.collect()
    }
}
