//! The passes of a bake in order, and what goes into each task's key.

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::Arc,
};

use lodestone_formats::{
    chunk::{CHUNK_SIZE, CHUNK_VOLUME, Chunk, Facing},
    world::{ChunkKey, MAX_LEVEL, MaterialId},
};

use super::{
    Bake, BakeError, Block, MAX_RAYS, Materials, Output, Pass, Runner, Task,
    bounce::{Bounce, Received},
    coarse,
    finish::{self, Part},
    scene::{Scene, Site},
    sections::Sections,
    sunlight::Sunlight,
    surface::Surface,
    task::Digest,
    traced::Traced,
};
use crate::{Bounds, bounds::three};

/// Ambient cubes reach this many voxels above the highest solid one.
const HEADROOM: i32 = 8;

/// Levels are added until one has no more chunks than this.
const COARSEST_CHUNKS: usize = 8;

type Chunks = BTreeMap<ChunkKey, (Output, Chunk)>;

pub(super) fn run<R: Runner>(
    bake: &Bake,
    extent: Bounds,
    blocks: &BTreeMap<[i32; 3], Block>,
    runner: &mut R,
) -> Result<Chunks, BakeError<R::Error>> {
    let mut chunks = Chunks::new();
    if blocks.is_empty() {
        return Ok(chunks);
    }
    let mut run = |pass, tasks| runner.run(pass, tasks).map_err(BakeError::Runner);
    let materials = Arc::new(Materials::new(&bake.world.materials));

    let (solid, lit) = frame(extent);
    let placed = with_air(blocks, lit);
    let tasks = (placed.iter()).map(|(&at, block)| mesh(at, block, blocks, &materials));
    let surfaces = run(Pass::Mesh, tasks.collect())?;
    let sites = placed
        .into_iter()
        .zip(surfaces)
        .map(|((at, block), surface)| Site::new(at, block, Surface(surface.into()), &materials));
    let scene = Arc::new(Scene::new(solid, lit, sites.collect(), materials));
    let receivers = scene
        .sites
        .iter()
        .map(|site| site.surface.receiver_count() as u64);
    let rays = receivers.sum::<u64>() * u64::from(bake.settings.bounce_rays);
    if rays > MAX_RAYS {
        return Err(BakeError::TooManyRays(rays));
    }

    let tasks = (0..scene.sites.len()).map(|site| trace(bake, &scene, site));
    let traced = run(Pass::Trace, tasks.collect())?;
    let traced: Vec<_> = traced.into_iter().map(|out| Traced(out.into())).collect();

    let sunlight = match bake.world.sun {
        Some(sun) => {
            let tasks =
                (0..scene.sites.len()).map(|site| trace_sun(bake, &scene, site, sun.direction));
            run(Pass::Sun, tasks.collect())?
        }
        None => Vec::new(),
    };
    let sunlight: Vec<_> = sunlight
        .into_iter()
        .map(|out| Sunlight(out.into()))
        .collect();

    let mut light: Vec<Sections> = Vec::new();
    for round in 0..=bake.settings.bounces {
        let is_last = round == bake.settings.bounces;
        let tasks = scene.sites.iter().enumerate().map(|(index, site)| {
            let rays = (&traced[index], sunlight.get(index));
            bounce(bake, &scene, site, rays, &light, is_last)
        });
        let outputs = run(Pass::Bounce, tasks.collect())?;
        light = outputs.into_iter().map(Sections::from).collect();
    }
    drop((traced, sunlight));

    let tasks = (scene.sites.iter()).map(|site| finish(bake, &scene, site, &light));
    let mut outputs = run(Pass::Finish, tasks.collect())?;
    let mut keys: Vec<_> = (scene.sites.iter())
        .map(|site| ChunkKey::fine(site.position))
        .collect();
    loop {
        for (&key, output) in keys.iter().zip(outputs) {
            let chunk = Chunk::parse(output.bytes.clone())?;
            chunks.insert(key, (output, chunk));
        }
        keys.retain(|key| chunks[key].1.palette() != [MaterialId::AIR]);
        if keys.len() <= COARSEST_CHUNKS || keys[0].level == MAX_LEVEL {
            return Ok(chunks);
        }
        let parents: BTreeSet<_> = keys.iter().map(|key| key.parent()).collect();
        keys = parents.into_iter().collect();
        let tasks = (keys.iter()).map(|&key| coarsen(key, &chunks, &scene.materials));
        outputs = run(Pass::Coarsen, tasks.collect())?;
    }
}

/// The box of voxels that rays run in, and the box of chunks that get light. Every ray depends on
/// the first, so it is rounded: few edits then move it.
pub(super) fn frame(extent: Bounds) -> (Bounds, Bounds) {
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
    let mut key = Digest::new("mesh");
    for block in around.iter().map(Option::as_ref).chain([Some(block)]) {
        key.add_some(block.map(|block| block.hash));
        materials.digest_kinds(block.map_or(&[], |block| block.chunk.palette()), &mut key);
    }
    let (block, materials) = (block.clone(), materials.clone());
    Task::new(&key, 0, move || Surface::make(&block, &around, &materials))
}

fn trace(bake: &Bake, scene: &Arc<Scene>, index: usize) -> Task {
    let (site, settings) = (&scene.sites[index], bake.settings);
    let mut key = Digest::new("trace");
    key.add(&[site.position, scene.solid.min, scene.solid.max]);
    key.add(&[settings.shadow_rays, settings.bounce_rays, settings.reach]);
    let mut emitters = 0;
    // Shadow rays stay within these. The other rays' chunks are known only afterwards.
    for near in scene.near(site, settings.reach as i32) {
        let near = &scene.sites[near];
        key.add(&near.position).add(&near.appearance);
        emitters += near.surface.emitters().len();
    }
    // Weighing emitters takes as long as rays do, until most of them are far and so in clusters.
    let direct = settings.shadow_rays as usize * emitters.min(1) + 5 * emitters.isqrt();
    let rays = site.surface.receiver_count() * (settings.bounce_rays as usize + direct);
    let memory = site.surface.receiver_count() * settings.bounce_rays as usize * 16;
    let (scene, checked) = (scene.clone(), scene.clone());
    let work = move || Traced::make(&scene, &scene.sites[index], &settings);
    Task::new(&key, memory, work)
        .tracing(rays)
        .check(move |earlier| checked.looks_as_in(earlier))
}

fn trace_sun(bake: &Bake, scene: &Arc<Scene>, index: usize, direction: [f32; 3]) -> Task {
    let (site, settings) = (&scene.sites[index], bake.settings);
    let mut key = Digest::new("sun");
    key.add(&[site.position, scene.solid.min, scene.solid.max]);
    key.add(&direction).add(&site.appearance);
    let memory = site.surface.receiver_count() * 64;
    let (scene, checked) = (scene.clone(), scene.clone());
    let work = move || Sunlight::make(&scene, &scene.sites[index], &settings, direction);
    Task::new(&key, memory, work).check(move |earlier| checked.looks_as_in(earlier))
}

/// `light` is what the last round gave for each site, or nothing in the first round.
fn bounce(
    bake: &Bake,
    scene: &Scene,
    site: &Site,
    (traced, sunlight): (&Traced, Option<&Sunlight>),
    light: &[Sections],
    is_last: bool,
) -> Task {
    let seen = traced.seen().iter();
    let seen = seen.filter_map(|&[slot, _]| light.get(scene.in_slot(slot as usize)?));
    let bounce = Bounce {
        surface: site.surface.clone(),
        traced: traced.clone(),
        seen: seen.cloned().collect(),
        rays: bake.settings.bounce_rays,
        sky: bake.world.sky,
        sun: bake.world.sun.zip(sunlight.cloned()),
    };
    let mut key = Digest::new(if is_last { "receive" } else { "reflect" });
    key.add(&site.surface.hash()).add(&traced.hash());
    key.add(&bounce.rays).add(&bounce.sky);
    key.add_all(
        bake.world
            .sun
            .map(|sun| [sun.direction, sun.color])
            .as_slice(),
    );
    key.add_some(sunlight.map(Sunlight::hash));
    key.add_all(&bounce.seen.iter().map(|seen| seen.hash).collect::<Vec<_>>());
    let memory = traced.targets().len() * 16 + site.surface.receiver_count() * 200;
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
    key.add_all(site.block.chunk.palette());
    materials.digest_colors(site.block.chunk.palette(), &mut key);
    Task::new(&key, memory, move || {
        instructions.run(
            #[inline(always)]
            || bounce.reflect(&materials),
        )
    })
}

fn finish(bake: &Bake, scene: &Scene, site: &Site, light: &[Sections]) -> Task {
    let passes = bake.settings.smoothing;
    let mut key = Digest::new("finish");
    key.add(&site.block.hash).add(&passes);
    let distance = i32::from(!site.surface.faces().is_empty());
    let parts = scene.near(site, distance).map(|index| {
        let near = &scene.sites[index];
        let offset = three(|axis| near.origin()[axis] - site.origin()[axis]);
        key.add(&offset).add(&near.surface.hash());
        key.add(&light[index].hash);
        Part {
            offset,
            surface: near.surface.clone(),
            light: Received(light[index].clone()),
        }
    });
    let (parts, block): (Vec<_>, _) = (parts.collect(), site.block.clone());
    let memory = site.surface.receiver_count() * 500;
    Task::new(&key, memory, move || finish::finish(&block, &parts, passes))
}

fn coarsen(parent: ChunkKey, chunks: &Chunks, materials: &Arc<Materials>) -> Task {
    let mut key = Digest::new("coarsen");
    let children = parent.children().map(|child| {
        let child = chunks.get(&child);
        key.add_some(child.map(|(output, _)| output.hash));
        materials.digest_kinds(child.map_or(&[], |(_, chunk)| chunk.palette()), &mut key);
        child.map(|(_, chunk)| chunk.clone())
    });
    let materials = materials.clone();
    Task::new(&key, 4 << 20, move || {
        coarse::coarsen(&children, &materials)
    })
}
