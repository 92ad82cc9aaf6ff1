//! Runs the passes of a bake in order, and makes their tasks.
//!
//! A task's key must cover everything that the task reads, or a cached result would be stale. It
//! should cover no more, or an edit would redo work that it cannot change.

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::Arc,
};

use lodestone_formats::{
    chunk::{CHUNK_SIZE, CHUNK_VOLUME, Chunk, Facing},
    world::{ChunkKey, MAX_LEVEL, MaterialId},
};
use lodestone_light::three;

use super::{
    arrays::Arrays,
    builder::{Bake, BakeError, MAX_RAYS},
    passes::{
        bounce::{Bounce, ReceivedLight},
        coarsen,
        finish::{self, Neighbour},
        trace::{Sunlight, TracedRays},
    },
    scene::{Scene, SceneChunk, block::Block, materials::Materials, surface::Surface},
    task::{KeyHasher, Output, Pass, Runner, Task},
};
use crate::Bounds;

/// Ambient cubes reach this many voxels above the highest solid one.
const HEADROOM: i32 = 8;

/// Levels are added until one has no more chunks than this.
const COARSEST_CHUNKS: usize = 8;

/// The finished chunks of every level: each blob, and a view of it.
type FinishedChunks = BTreeMap<ChunkKey, (Output, Chunk)>;

pub(super) fn run<R: Runner>(
    bake: &Bake,
    extent: Bounds,
    blocks: &BTreeMap<[i32; 3], Block>,
    runner: &mut R,
) -> Result<FinishedChunks, BakeError<R::Error>> {
    let mut finished = FinishedChunks::new();
    if blocks.is_empty() {
        return Ok(finished);
    }
    let mut run = |pass, tasks| runner.run(pass, tasks).map_err(BakeError::Runner);
    let materials = Arc::new(Materials::new(&bake.world.materials));

    // Mesh: find the faces and the probes of each chunk. All later passes light these.
    let (solid, lit) = bake_bounds(extent);
    let placed = with_air(blocks, lit);
    let tasks = placed.iter().map(|(&at, block)| mesh(at, block, blocks, &materials));
    let surfaces = run(Pass::Mesh, tasks.collect())?;
    let chunks = placed.into_iter().zip(surfaces).map(|((at, block), surface)| {
        SceneChunk::new(at, block, Surface(surface.into()), &materials)
    });
    let scene = Arc::new(Scene::new(solid, lit, chunks.collect(), materials));
    let receivers = scene.chunks.iter().map(|chunk| chunk.surface.receiver_count() as u64);
    let rays = receivers.sum::<u64>() * u64::from(bake.settings.bounce_rays);
    if rays > MAX_RAYS {
        return Err(BakeError::TooManyRays(rays));
    }

    let (light, smoothing) = solve(bake, &scene, &mut run)?;

    // Finish: smooth the light, and write the chunks of full detail.
    let tasks = scene.chunks.iter().map(|chunk| finish(&scene, chunk, &light, smoothing));
    let mut outputs = run(Pass::Finish, tasks.collect())?;
    let mut keys: Vec<_> =
        scene.chunks.iter().map(|chunk| ChunkKey::fine(chunk.position)).collect();
    // Coarsen: keep each level, and make the next one from its chunks that are not air.
    loop {
        for (&key, output) in keys.iter().zip(outputs) {
            let chunk = Chunk::parse(output.bytes.clone())?;
            finished.insert(key, (output, chunk));
        }
        keys.retain(|key| finished[key].1.palette() != [MaterialId::AIR]);
        if keys.len() <= COARSEST_CHUNKS || keys[0].level == MAX_LEVEL {
            return Ok(finished);
        }
        let parents: BTreeSet<_> = keys.iter().map(|key| key.parent()).collect();
        keys = parents.into_iter().collect();
        let tasks = keys.iter().map(|&key| coarsen(key, &finished, &scene.materials));
        outputs = run(Pass::Coarsen, tasks.collect())?;
    }
}

/// The [`ReceivedLight`] of each chunk, and how often it is still to be smoothed.
fn solve<E>(
    bake: &Bake,
    scene: &Arc<Scene>,
    mut run: impl FnMut(Pass, Vec<Task>) -> Result<Vec<Output>, BakeError<E>>,
) -> Result<(Vec<Arrays>, u32), BakeError<E>> {
    #[cfg(all(feature = "gpu", not(target_family = "wasm")))]
    if let Some((gpu, threads)) = &bake.gpu {
        return Ok((super::passes::gpu::solve(gpu, *threads, &bake.world, scene)?, 0));
    }

    // Trace: find the direct light of emitters, and what each receiver sees.
    let tasks = (0..scene.chunks.len()).map(|chunk| trace(bake, scene, chunk));
    let traced = run(Pass::Trace, tasks.collect())?;
    let traced: Vec<_> = traced.into_iter().map(|out| TracedRays(out.into())).collect();

    // Sun: find what lies in shadow.
    let sunlight = match bake.world.sun {
        Some(sun) => {
            let tasks =
                (0..scene.chunks.len()).map(|chunk| trace_sun(bake, scene, chunk, sun.direction));
            run(Pass::Sun, tasks.collect())?
        }
        None => Vec::new(),
    };
    let sunlight: Vec<_> = sunlight.into_iter().map(|out| Sunlight(out.into())).collect();

    // Bounce: each round reads the light that the round before reflected. The last round gives the
    // light that arrives, at the probes too.
    let mut light: Vec<Arrays> = Vec::new();
    for round in 0..=bake.settings.bounces {
        let is_last = round == bake.settings.bounces;
        let tasks = scene.chunks.iter().enumerate().map(|(index, chunk)| {
            let rays = (&traced[index], sunlight.get(index));
            bounce(bake, scene, chunk, rays, &light, is_last)
        });
        let outputs = run(Pass::Bounce, tasks.collect())?;
        light = outputs.into_iter().map(Arrays::from).collect();
    }
    Ok((light, bake.settings.smoothing))
}

/// For a solid extent, the box of voxels that rays run in and the box of chunks that get light.
/// Every ray depends on the first, so it is rounded outwards, and few edits move it.
pub(super) fn bake_bounds(extent: Bounds) -> (Bounds, Bounds) {
    let solid = extent.blocks(8).scale(8);
    let mut lit = solid;
    lit.max[1] += HEADROOM;
    (solid, lit.blocks(CHUNK_SIZE as i32))
}

/// `blocks`, and the chunks of air in `lit` that need ambient cubes: those beside or below a block.
/// Any other place is taken to be under the open sky.
fn with_air(blocks: &BTreeMap<[i32; 3], Block>, lit: Bounds) -> BTreeMap<[i32; 3], Block> {
    let air = Block::of(vec![MaterialId::AIR; CHUNK_VOLUME]);
    let mut placed = blocks.clone();
    for &position in blocks.keys() {
        let mut around = Bounds::of_cell(position).grow(1);
        around.min[1] = lit.min[1];
        for position in around.intersect(lit).cells() {
            placed.entry(position).or_insert_with(|| air.clone());
        }
    }
    placed
}

fn mesh(
    position: [i32; 3],
    block: &Block,
    blocks: &BTreeMap<[i32; 3], Block>,
    materials: &Arc<Materials>,
) -> Task {
    let beside = |facing: Facing| Bounds::of_cell(position).shift(facing.normal()).min;
    let around = Facing::ALL.map(|facing| blocks.get(&beside(facing)).cloned());
    let mut key = KeyHasher::new("mesh");
    for block in around.iter().map(Option::as_ref).chain([Some(block)]) {
        key.add_some(block.map(|block| block.hash));
        materials.digest_kinds(block.map_or(&[], |block| block.chunk.palette()), &mut key);
    }
    let (block, materials) = (block.clone(), materials.clone());
    Task::new(&key, 0, move || Surface::make(&block, &around, &materials))
}

fn trace(bake: &Bake, scene: &Arc<Scene>, index: usize) -> Task {
    let (chunk, settings) = (&scene.chunks[index], bake.settings);
    let mut key = KeyHasher::new("trace");
    key.add(&[chunk.position, scene.solid.min, scene.solid.max]);
    key.add(&[settings.shadow_rays, settings.bounce_rays, settings.reach]);
    let mut emitters = 0;
    // Shadow rays stay within these chunks. The chunks that other rays cross are known only after
    // tracing, so `check` looks at those.
    for near in scene.near(chunk, settings.reach as i32) {
        let near = &scene.chunks[near];
        key.add(&near.position).add(&near.appearance);
        emitters += near.surface.emitters().len();
    }
    // An estimate of the time, in rays. Weighing emitters grows with the root of their number,
    // because most of a large number are far away and in clusters.
    let direct = settings.shadow_rays as usize * emitters.min(1) + 5 * emitters.isqrt();
    let rays = chunk.surface.receiver_count() * (settings.bounce_rays as usize + direct);
    let memory = chunk.surface.receiver_count() * settings.bounce_rays as usize * 16;
    let (scene, checked) = (scene.clone(), scene.clone());
    let work = move || TracedRays::make(&scene, &scene.chunks[index], &settings);
    Task::new(&key, memory, work)
        .tracing(rays)
        .check(move |earlier| checked.is_unchanged_since(earlier))
}

fn trace_sun(bake: &Bake, scene: &Arc<Scene>, index: usize, direction: [f32; 3]) -> Task {
    let (chunk, settings) = (&scene.chunks[index], bake.settings);
    let mut key = KeyHasher::new("sun");
    key.add(&[chunk.position, scene.solid.min, scene.solid.max]);
    key.add(&direction).add(&chunk.appearance);
    let memory = chunk.surface.receiver_count() * 64;
    let (scene, checked) = (scene.clone(), scene.clone());
    let work = move || Sunlight::make(&scene, &scene.chunks[index], &settings, direction);
    Task::new(&key, memory, work).check(move |earlier| checked.is_unchanged_since(earlier))
}

/// `light` is what the last round gave for each chunk, or nothing in the first round.
fn bounce(
    bake: &Bake,
    scene: &Scene,
    chunk: &SceneChunk,
    (traced, sunlight): (&TracedRays, Option<&Sunlight>),
    light: &[Arrays],
    is_last: bool,
) -> Task {
    let visibility = traced.visibility(&chunk.surface, bake.settings.bounce_rays);
    let seen = visibility.seen.iter();
    let seen = seen.filter_map(|&[slot, _]| light.get(scene.in_slot(slot as usize)?));
    let bounce = Bounce {
        surface: chunk.surface.clone(),
        traced: traced.clone(),
        seen: seen.cloned().collect(),
        rays: bake.settings.bounce_rays,
        sky: bake.world.sky,
        sun: bake.world.sun,
        sunlight: sunlight.cloned(),
    };
    let mut key = KeyHasher::new(if is_last { "receive" } else { "reflect" });
    key.add(&chunk.surface.hash()).add(&traced.0.hash);
    key.add(&bounce.rays).add(&bounce.sky);
    key.add_all(bake.world.sun.map(|sun| [sun.direction, sun.color]).as_slice());
    key.add_some(sunlight.map(|sunlight| sunlight.0.hash));
    key.add_all(&bounce.seen.iter().map(|seen| seen.hash).collect::<Vec<_>>());
    let memory = visibility.targets.len() * 16 + chunk.surface.receiver_count() * 200;
    let instructions = bake.settings.instructions;
    if is_last {
        return Task::new(&key, memory, move || {
            instructions.run(
                #[inline(always)]
                || bounce.receive(),
            )
        });
    }
    let materials = scene.materials.clone();
    key.add_all(chunk.block.chunk.palette());
    materials.digest_colors(chunk.block.chunk.palette(), &mut key);
    Task::new(&key, memory, move || {
        instructions.run(
            #[inline(always)]
            || bounce.reflect(&materials),
        )
    })
}

fn finish(scene: &Scene, chunk: &SceneChunk, light: &[Arrays], passes: u32) -> Task {
    let mut key = KeyHasher::new("finish");
    key.add(&chunk.block.hash).add(&passes);
    // A chunk with no faces has nothing to smooth, so it does not depend on its neighbours.
    let distance = i32::from(!chunk.surface.faces().is_empty());
    let neighbours = scene.near(chunk, distance).map(|index| {
        let near = &scene.chunks[index];
        let offset = three(|axis| near.origin()[axis] - chunk.origin()[axis]);
        key.add(&offset).add(&near.surface.hash());
        key.add(&light[index].hash);
        Neighbour {
            offset,
            surface: near.surface.clone(),
            light: ReceivedLight(light[index].clone()),
        }
    });
    let (neighbours, block): (Vec<_>, _) = (neighbours.collect(), chunk.block.clone());
    let memory = chunk.surface.receiver_count() * 500;
    Task::new(&key, memory, move || finish::finish(&block, &neighbours, passes))
}

fn coarsen(parent: ChunkKey, finished: &FinishedChunks, materials: &Arc<Materials>) -> Task {
    let mut key = KeyHasher::new("coarsen");
    let children = parent.children().map(|child| {
        let child = finished.get(&child);
        key.add_some(child.map(|(output, _)| output.hash));
        materials.digest_kinds(child.map_or(&[], |(_, chunk)| chunk.palette()), &mut key);
        child.map(|(_, chunk)| chunk.clone())
    });
    let materials = materials.clone();
    Task::new(&key, 4 << 20, move || coarsen::coarsen(&children, &materials))
}
