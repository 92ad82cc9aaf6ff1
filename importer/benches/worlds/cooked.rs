//! A world and its full-detail chunks.

use std::{collections::HashMap, path::Path};

use lodestone_formats::{AssetId, chunk::Chunk, world::World};
use lodestone_importer::Build;

pub struct Cooked {
    pub world: World,
    pub chunks: HashMap<[i32; 3], Chunk>,
}

impl Cooked {
    pub fn read(platform: &Path, name: &str) -> Self {
        let build = Build::open(platform).unwrap();
        let world = World::from_blob(&build.blob(AssetId::of(name)).unwrap()).unwrap();
        let mut chunks = HashMap::new();
        for entry in world.chunks.iter().take_while(|entry| entry.key.level == 0) {
            let blob = build.blob(entry.id).unwrap();
            chunks.insert(entry.key.position, Chunk::from_blob(blob).unwrap());
        }
        Self { world, chunks }
    }

    pub fn faces(&self) -> usize {
        self.chunks.values().map(Chunk::face_count).sum()
    }
}
