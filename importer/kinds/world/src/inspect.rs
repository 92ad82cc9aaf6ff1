//! What `inspect` says of worlds and chunks.

use lodestone_engine::{Build, Inspector, Result};
use lodestone_formats::{
    AssetId, Descriptor, Kind,
    chunk::{Chunk, ChunkLayout},
    world::{ChunkEntry, LightGroup, World},
};
use lodestone_voxel::Bounds;
use serde_json::{Value, json};

pub(super) struct WorldInspector;

impl Inspector for WorldInspector {
    fn kind(&self) -> Kind {
        World::KIND
    }

    fn describe(&self, build: &Build, id: AssetId) -> Result<Value> {
        let world = World::from_blob(&build.blob(id)?)?;
        let levels = world.chunks.chunk_by(|a, b| a.key.level == b.key.level);
        let levels: Vec<_> = levels.map(describe_level).collect();
        let materials = world.materials.iter().map(|material| {
            json!({
                "name": material.name,
                "id": material.id.0,
                "glass": material.glass,
                "light_group": material.group.map(LightGroup::index),
            })
        });
        Ok(json!({
            "voxels": world.voxels(),
            "size": Bounds::new(world.min, world.max).size(),
            "chunks": levels.first().map_or(&json!(0), |level| &level["chunks"]),
            "min": world.min,
            // By way of its shortest text, so that 0.1 is not shown as 0.10000000149.
            "voxel_size": world.voxel_size.to_string().parse::<f64>().ok(),
            "levels": levels,
            "materials": materials.collect::<Vec<_>>(),
        }))
    }
}

fn describe_level(chunks: &[ChunkEntry]) -> Value {
    let sum = |of: fn(&ChunkEntry) -> u32| chunks.iter().map(|c| u64::from(of(c))).sum::<u64>();
    json!({
        "chunks": sum(|chunk| u32::from(chunk.voxels > 0)),
        "quads": sum(|chunk| chunk.quads),
        "bytes": sum(|chunk| chunk.blob_bytes),
        "gpu_bytes": sum(|chunk| chunk.gpu_bytes),
    })
}

pub(super) struct ChunkInspector;

impl Inspector for ChunkInspector {
    fn kind(&self) -> Kind {
        ChunkLayout::KIND
    }

    fn describe(&self, build: &Build, id: AssetId) -> Result<Value> {
        let chunk = Chunk::from_blob(build.blob(id)?)?;
        let groups = LightGroup::all().filter(|&group| !chunk.light(group).is_empty());
        Ok(json!({
            "faces": chunk.face_count(),
            "quads": chunk.opaque_quads().len(),
            "glass_quads": chunk.glass_quads().len(),
            "ambient_cubes": chunk.probes().len(),
            "light_groups": groups.map(LightGroup::index).collect::<Vec<_>>(),
            "material_ids": chunk.palette().iter().map(|id| id.0).collect::<Vec<_>>(),
        }))
    }
}
