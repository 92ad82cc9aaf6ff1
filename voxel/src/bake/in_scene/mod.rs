//! Lights a baked world together with the static meshes and lamps of a scene.
//!
//! The two take turns. The world is [relit](super::relight) with the meshes in it, which changes only
//! the chunks where that shows. Then the lightmaps are solved with the light of the voxels given.
//! The meshes start black, so light only ever grows, and none is left in a room that they seal.

mod chunk_mesh;

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::{Arc, OnceLock},
};

use lodestone_formats::{
    Bytes,
    chunk::{CHUNK_SIZE, Chunk},
    world::{ChunkKey, MaterialId, World},
};
use lodestone_light::{
    PackedLight,
    mesh::{Given, Instance, Level, Lights, Scenery, Solution},
};

use super::{
    relight::{IndexedChunk, Relighter, Terrain, WorldScenery, voxels_of},
    task::map_on_threads,
};
use crate::Bounds;

/// How many turns each takes, which is how often light can pass from voxels to meshes.
const ROUNDS: usize = 2;

/// A chunk stands in for the finer ones below it if no mesh is within this many of its cells.
const DETAIL_CELLS: i32 = 48;

/// A baked world that a scene stands in.
pub struct WorldInScene(Arc<BakedTerrain>);

struct BakedTerrain {
    world: World,
    relighter: Relighter,
    chunks: BTreeMap<ChunkKey, (Chunk, OnceLock<Arc<IndexedChunk>>)>,
}

/// What a scene has made of its world's light.
#[derive(Debug, Default)]
#[non_exhaustive]
pub struct Furnished {
    /// The chunks of every level that differ from the world's own.
    pub chunks: BTreeMap<ChunkKey, Chunk>,
    /// For [`WorldScenery::parse`], so that a game's relights meet the same meshes and lamps.
    pub scenery: Bytes,
}

impl WorldInScene {
    /// `chunks` are in the order of the world's entries.
    pub fn new(world: World, chunks: Vec<Chunk>) -> Self {
        let keyed = world
            .chunks
            .iter()
            .zip(chunks)
            .map(|(entry, chunk)| (entry.key, (chunk, OnceLock::new())));
        Self(Arc::new(BakedTerrain {
            chunks: keyed.collect(),
            relighter: Relighter::new(&world),
            world,
        }))
    }

    /// Its descriptor.
    pub fn world(&self) -> &World {
        &self.0.world
    }

    /// The instances that stand for it in a level with `meshes`. They are coarser further away, and
    /// emit only within the world's reach.
    pub fn instances(&self, meshes: &[Instance], threads: usize) -> Vec<Instance> {
        let (world, chunks) = (&self.0.world, &self.0.chunks);
        let matte = meshes.iter().map(|mesh| Instance { materials: Arc::new([]), ..mesh.clone() });
        let level = Level::new(matte.collect(), Lights::default());
        let boxes = level.instances().filter(|(_, bounds)| !bounds.is_empty());
        let boxes: Vec<_> = boxes.map(|(_, bounds)| voxels_of(bounds, world.voxel_size)).collect();
        let is_near = |key: ChunkKey, distance: i32| {
            let own = Bounds::of_cell(key.position).scale(CHUNK_SIZE as i32 * key.cell_size());
            boxes.iter().any(|&near| !near.intersect(own.grow(distance)).is_empty())
        };
        let reach = super::Settings::from(world.effort).reach as i32;
        let coarsest = chunks.keys().map(|key| key.level).max();
        let mut pending =
            Vec::from_iter(chunks.keys().copied().filter(|key| Some(key.level) == coarsest));
        let mut chosen = Vec::new();
        while let Some(key) = pending.pop() {
            if key.level > 0 && is_near(key, reach.max(DETAIL_CELLS * key.cell_size())) {
                pending
                    .extend(key.children().into_iter().filter(|child| chunks.contains_key(child)));
            } else if !chunks[&key].0.quads().is_empty() {
                chosen.push((key, is_near(key, reach)));
            }
        }
        map_on_threads(threads, chosen, |(key, emits)| {
            chunk_mesh::instance(world, key, &chunks[&key].0, emits)
        })
    }

    /// Lights it and a `level` that holds its [instances](Self::instances). `solve` is called more than
    /// once, to solve that level with the light of those given.
    pub fn solve<E>(
        &self,
        level: &Level,
        threads: usize,
        mut solve: impl FnMut(&Given<'_>) -> Result<Solution, E>,
    ) -> Result<(Solution, Furnished), E> {
        let ids = BTreeSet::from_iter(level.instances().map(|(instance, _)| instance.id));
        let shown = self.0.chunks.iter().filter(|(key, _)| ids.contains(&chunk_mesh::id(**key)));
        let shown: Vec<_> = shown.collect();
        let mut last: Option<(Solution, Furnished)> = None;
        for _ in 0..ROUNDS {
            let scenery =
                Scenery::bytes_of(level, last.take().map(|(solution, _)| solution).as_ref());
            let furnished = self.furnish(&scenery, threads);
            let light = shown.iter().map(|(key, (chunk, _))| {
                (chunk_mesh::id(**key), light_of(furnished.chunks.get(key).unwrap_or(chunk)))
            });
            let light = BTreeMap::from_iter(light);
            last = Some((solve(&|id| light.get(&id))?, furnished));
        }
        Ok(last.expect("there is a round"))
    }

    fn furnish(&self, scenery: &[u8], threads: usize) -> Furnished {
        let BakedTerrain { world, relighter, chunks: baked } = &*self.0;
        let parsed = WorldScenery::parse(world, WorldScenery::join(&[], scenery));
        let parsed = parsed.expect("scenery reads what was written");
        let mut fine = relighter.furnish(self.0.clone(), &parsed).finish(threads).chunks;
        fine.sort_by_key(|(position, _)| *position);
        let changed = Vec::from_iter(fine.iter().map(|(position, _)| *position));

        // Each coarser level is made again where the one below it has changed.
        let (mut chunks, mut newest) = (BTreeMap::new(), Vec::new());
        newest.extend(fine.into_iter().map(|(position, chunk)| (ChunkKey::fine(position), chunk)));
        while !newest.is_empty() {
            let parents = newest.iter().map(|(key, _)| key.parent());
            let parents = BTreeSet::from_iter(parents.filter(|parent| baked.contains_key(parent)));
            chunks.extend(newest);
            let current =
                |key| chunks.get(&key).or(baked.get(&key).map(|(chunk, _)| chunk)).cloned();
            newest = map_on_threads(threads, Vec::from_iter(parents), |parent| {
                (parent, relighter.coarsen(&parent.children().map(current)))
            });
            newest.retain(|(key, chunk)| chunk.blob().bytes() != baked[key].0.blob().bytes());
        }
        Furnished { chunks, scenery: WorldScenery::join(&changed, scenery) }
    }
}

/// The light on a chunk's faces.
fn light_of(chunk: &Chunk) -> PackedLight {
    let mut light = PackedLight::black(chunk.face_count());
    light.sun.iter_mut().zip(chunk.sun()).for_each(|(share, stored)| *share = *stored);
    light.groups = chunk.groups().map(|group| (group, chunk.light(group).to_vec())).collect();
    light
}

impl Terrain for BakedTerrain {
    fn extent(&self) -> Bounds {
        Bounds::new(self.world.min, self.world.max)
    }

    fn indexed_chunk(&self, position: [i32; 3]) -> Option<Arc<IndexedChunk>> {
        let (chunk, indexed) = self.chunks.get(&ChunkKey::fine(position))?;
        Some(indexed.get_or_init(|| Arc::new(self.relighter.indexed_chunk(chunk.clone()))).clone())
    }

    fn edited(&self, _: [i32; 3]) -> Option<Vec<MaterialId>> {
        None
    }
}
