//! Finds where the light lands that an edit lets through, stops, adds or takes away.
//!
//! That can be far from the edit, as a patch of sun is from a skylight. So random lines are drawn
//! through the changed voxels: backwards to see what light comes along each, and forwards to see
//! where it lands. They treat every changed voxel as open, so they find the same places whether it
//! was dug or filled.

use std::{f32::consts::PI, ops::Range, sync::Arc};

use lodestone_formats::{
    chunk::CHUNK_SIZE,
    world::{ChunkKey, MaterialId},
};
use lodestone_light::{
    VoxelFace,
    rays::{dot, falloff, mix, unit},
    rgb::{self, brightness},
    three,
};
use rustc_hash::{FxHashMap, FxHashSet};

use super::{
    Cell, IndexedChunk, RelightJob, growth,
    reader::{LongRay, WorldReader},
    region::brick_of,
    tolerance::{self, BrickChange, LightLevels},
};
use crate::Bounds;

/// The fewest and the most rays of each kind.
const RAYS: [usize; 2] = [512, 8192];

/// The lines that one piece of work follows. In a browser it runs within a frame.
const PIECE: usize = if cfg!(target_family = "wasm") { 64 } else { 512 };

/// The most chunks that are read before they are needed. A terrain keeps only so many.
const READ_AHEAD: usize = 384;

/// The light that lands in a brick is judged as if it were spread over this many faces.
const BRICK_FACES: f32 = 24.0;

/// What the lines have found.
#[derive(Default)]
pub(super) struct Landings {
    tallies: FxHashMap<Cell, BrickChange>,
    /// Bricks in the open that a changed emitter shines through.
    open: FxHashSet<Cell>,
    /// A box of voxels that holds every line, as far as it runs in the world.
    pub(super) seen: Bounds,
}

impl Landings {
    /// The bricks where the light changes by `threshold` times what is visible.
    pub(super) fn bricks(&self, threshold: f32, rays: u32) -> Vec<Cell> {
        let scores = self.tallies.iter().map(|(&brick, tally)| (brick, tally.score(BRICK_FACES)));
        let scores = scores.filter(|(_, score)| *score > threshold).collect();
        let mut bricks = growth::strongest(scores, growth::MAX_HITS, rays);
        bricks.extend(&self.open);
        bricks
    }
}

/// What the lines go through and come from.
struct Sources {
    job: Arc<RelightJob>,
    /// An even sample of the changed voxels, and how many there are in all.
    voxels: Vec<Cell>,
    count: usize,
    /// The emissive faces within reach, and those that the edit made or removed.
    emitters: Vec<(VoxelFace, MaterialId)>,
    changed: Vec<(VoxelFace, MaterialId)>,
    /// The bricks within reach of those that have probes but no surface.
    open: FxHashSet<Cell>,
}

/// Some lines of one kind.
struct Beams<'a> {
    sources: &'a Sources,
    reader: WorldReader<'a>,
    /// How many lines of that kind there are in all.
    rays: usize,
    found: Landings,
    random_counter: u32,
}

/// Follows the nth line of a kind.
type Follow = fn(&mut Beams<'_>, usize);

pub(super) async fn landings(job: &Arc<RelightJob>) -> Landings {
    let (count, mut all) = (job.changes.count(), Landings::default());
    if count == 0 {
        return all;
    }
    let near = job.changes.bounds().grow(job.lighting.settings.reach as i32);
    // The chunks within reach may have to come from the disk, so all workers read them first.
    let (shared, chunks) = (job.clone(), near.intersect(job.solid).blocks(CHUNK_SIZE as i32));
    let read = move |at| _ = WorldReader::new(&shared).indexed_chunk(at).map(|one| one.emitters());
    job.workers.map(chunks.cells().take(READ_AHEAD).collect(), read).await;
    let mut changed: Vec<_> = changed_emitters(job).collect();
    changed.sort_unstable();
    let open = if changed.is_empty() { Vec::new() } else { growth::open_bricks(job, near).await };
    let sources = Sources {
        job: job.clone(),
        // An even step could pick the same few columns of a box in every row, so it is odd.
        voxels: job.changes.voxels().step_by((count / RAYS[1]) | 1).collect(),
        count,
        emitters: WorldReader::new(job).emitters(near),
        changed,
        open: FxHashSet::from_iter(open),
    };
    let scene_lamps = job.lighting.meshes.as_ref().map_or(0, |meshes| meshes.source_count());
    let kinds: [(Follow, usize); 5] = [
        (|beams, ray| beams.sunlight(ray), job.lighting.sun.map_or(0, |_| 2 * count)),
        (|beams, ray| beams.surroundings(ray), (4 * count).max(RAYS[0])),
        (|beams, ray| beams.lamplight(ray), sources.emitters.len().saturating_mul(count)),
        (|beams, ray| beams.changed_lamp(ray), (sources.changed.len() * RAYS[0]).min(RAYS[1] / 2)),
        (|beams, ray| beams.scene_lamp(ray), scene_lamps.saturating_mul(4 * count)),
    ];
    let mut pieces = Vec::new();
    for (follow, rays) in kinds.map(|(follow, rays)| (follow, rays.min(RAYS[1]))) {
        for first in (0..rays).step_by(PIECE) {
            pieces.push((follow, first..rays.min(first + PIECE), rays, pieces.len() as u32));
        }
    }
    let work = move |(follow, own, rays, nth): (Follow, Range<usize>, usize, u32)| {
        let (reader, found) = (WorldReader::new(&sources.job), Landings::default());
        let mut beams = Beams { sources: &sources, reader, rays, found, random_counter: nth << 16 };
        own.for_each(|ray| follow(&mut beams, ray));
        beams.found
    };
    for found in job.workers.map(pieces, work).await {
        for (brick, change) in found.tallies {
            all.tallies.entry(brick).or_default().add(change);
        }
        all.open.extend(found.open);
        all.seen = all.seen.union(found.seen);
    }
    all
}

/// The emissive faces that the edit made or removed.
fn changed_emitters(job: &RelightJob) -> impl Iterator<Item = (VoxelFace, MaterialId)> {
    job.remeshed.iter().flat_map(|(&position, new)| {
        let (old, origin) = (job.before.indexed_chunk(position), ChunkKey::fine(position).origin());
        let [old, new] = [old.as_deref().map_or(&[][..], IndexedChunk::emitters), new.emitters()];
        let both = [(old, new), (new, old)].into_iter();
        let differing =
            both.flat_map(|(a, b)| a.iter().filter(|face| b.binary_search(face).is_err()));
        let placed = differing
            .map(|&(face, id)| ((three(|a| origin[a] + face.cell()[a]), face.facing()), id));
        placed.collect::<Vec<_>>()
    })
}

impl Beams<'_> {
    /// Follows sunlight through the changed voxels.
    fn sunlight(&mut self, ray: usize) {
        let Some(sun) = self.reader.job.lighting.sun else { return };
        let line = self.through(ray, sun.direction);
        if self.end(reversed(line)).is_none() {
            // A shadow's edge is sharp, so one ray is enough to count.
            self.land(line, [brightness(sun.color) * BRICK_FACES, 0.0]);
        }
    }

    /// Follows the light of the sky, and what other faces reflect, through the changed voxels.
    fn surroundings(&mut self, ray: usize) {
        let (lighting, direction) = (&self.reader.job.lighting, self.direction());
        let line = self.through(ray, direction);
        let radiance = match self.end(reversed(line)) {
            None => [brightness(lighting.sky), 0.0],
            Some(side) => {
                let (material, levels) = self.face(side).unwrap_or_default();
                let albedo = brightness(lighting.materials.get(material).albedo());
                levels.map(|level| level * albedo / PI)
            }
        };
        if radiance != [0.0; 2] {
            let extent = 4.0 * PI * self.cross_section(line) / self.rays as f32;
            self.land(line, radiance.map(|level| level * extent));
        }
    }

    /// Follows the light of nearby emitters through the changed voxels.
    fn lamplight(&mut self, ray: usize) {
        let (lighting, emitters) = (&self.reader.job.lighting, &self.sources.emitters);
        let ((cell, facing), id) = emitters[self.random() as usize % emitters.len()];
        let mut line = self.through(ray, [0.0; 3]);
        let normal = three(|a| facing.normal()[a] as f32);
        let path =
            three(|a| (line.start[a] - cell[a]) as f32 + line.origin[a] - 0.5 - 0.5 * normal[a]);
        let (squared, reach) = (dot(path, path).max(0.01), lighting.settings.reach as f32);
        line.direction = rgb::scale(path, 1.0 / squared.sqrt());
        let geometry = dot(line.direction, normal) * falloff(squared, reach) / squared;
        if geometry > 0.0 && self.end(reversed(line)) == Some((cell, facing)) {
            let radiance = brightness(lighting.materials.get(id).emit);
            let share = emitters.len() as f32 * self.cross_section(line) / self.rays as f32;
            self.land(line, [0.0, radiance * geometry.min(PI) * share]);
        }
    }

    /// Follows the light of the scene's lamps through the changed voxels.
    fn scene_lamp(&mut self, ray: usize) {
        let Some(meshes) = &self.reader.job.lighting.meshes else { return };
        let (count, mut line) = (meshes.source_count(), self.through(ray, [0.0; 3]));
        let (level, length) = meshes.aim_from_source(self.random() as usize % count, &mut line);
        let changes = &self.reader.job.changes;
        let mut is_hidden = false;
        self.reader.walk(reversed(line), 0.0, |cell, glass, distance| {
            is_hidden = distance < length && glass.is_none() && !changes.contains(cell);
            is_hidden || distance >= length
        });
        if level > 0.0 && !is_hidden {
            let share = count as f32 * self.cross_section(line) / self.rays as f32;
            self.land(line, [0.0, level * share]);
        }
    }

    /// Follows the light of the emissive faces that the edit made or removed.
    fn changed_lamp(&mut self, ray: usize) {
        let (lighting, faces) = (&self.reader.job.lighting, &self.sources.changed);
        let (((cell, facing), id), reach) =
            (faces[ray * faces.len() / self.rays], lighting.settings.reach);
        // The normal plus a uniform direction is cosine-weighted.
        let (normal, lean) = (facing.normal(), self.direction());
        let direction = three(|a| normal[a] as f32 * 1.001 + lean[a]);
        let line = LongRay {
            start: cell,
            origin: three(|a| 0.5 + 0.499 * normal[a] as f32),
            direction: rgb::scale(direction, 1.0 / dot(direction, direction).sqrt()),
        };
        let end = self.end(line);
        let path = end.map_or([reach as f32; 3], |(end, _)| three(|a| (end[a] - cell[a]) as f32));
        // Probes in open air along the way see the change too, although no ray lands on them.
        for distance in (0..reach.min(dot(path, path).sqrt() as u32)).step_by(4) {
            self.found.open.extend(self.sources.open.get(&brick_of(line.cell_at(distance as f32))));
        }
        let Some(side) = end else { return };
        let left = falloff(dot(path, path), reach as f32);
        let flux = PI * brightness(lighting.materials.get(id).emit) * left;
        self.deposit(side, [0.0, flux * faces.len() as f32 / self.rays as f32]);
    }

    /// The `ray`th line through the changed voxels.
    fn through(&mut self, ray: usize, direction: [f32; 3]) -> LongRay {
        LongRay {
            start: self.sources.voxels[ray * self.sources.voxels.len() / self.rays],
            origin: three(|_| 0.01 + 0.98 * unit(self.random())),
            direction,
        }
    }

    /// The area of the changed voxels as seen along `line`, judged by how thick they are on it.
    fn cross_section(&self, line: LongRay) -> f32 {
        let is_changed = |step: i32| self.reader.job.changes.contains(line.cell_at(step as f32));
        let depth = |sign: i32| (1..32).take_while(|&step| is_changed(sign * step)).count();
        self.sources.count as f32 / (1 + depth(1) + depth(-1)) as f32
    }

    /// The first opaque face on `line` that the edit has not changed, or `None` for the sky.
    fn end(&mut self, line: LongRay) -> Option<VoxelFace> {
        let RelightJob { changes, solid, .. } = self.reader.job;
        let end = self
            .reader
            .walk(line, 0.0, |cell, glass, _| glass.is_none() && !changes.contains(cell));
        let last = end.map_or_else(|| line.cell_at(line.length_in(*solid)), |(cell, _)| cell);
        self.found.seen = self.found.seen.union(Bounds::of_cell(last));
        end
    }

    /// Counts `flux` on the face where `line` ends.
    fn land(&mut self, line: LongRay, flux: LightLevels) {
        if let Some(side) = self.end(line) {
            self.deposit(side, flux);
        }
    }

    /// Counts `flux` against the tolerance of a face's brick.
    fn deposit(&mut self, side: VoxelFace, flux: LightLevels) {
        if let Some((_, levels)) = self.face(side) {
            let mut change = BrickChange::of(flux, levels);
            change.faces = 0.0;
            self.found.tallies.entry(brick_of(side.0)).or_default().add(change);
        }
    }

    /// A face's material, and the levels of its light before the edit.
    fn face(&mut self, side: VoxelFace) -> Option<(MaterialId, LightLevels)> {
        let (job, (indexed, number)) = (self.reader.job, self.reader.face(side)?);
        let levels = tolerance::levels(job, side.1, indexed.light(), number as usize);
        Some((indexed.faces().materials[number as usize], levels))
    }

    /// The next of a fixed series of numbers that look random.
    fn random(&mut self) -> u32 {
        self.random_counter += 1;
        mix(self.random_counter)
    }

    /// A direction that is uniform over the sphere, by rejection sampling.
    fn direction(&mut self) -> [f32; 3] {
        loop {
            let point = three(|_| 2.0 * unit(self.random()) - 1.0);
            let squared = dot(point, point);
            if (0.01..1.0).contains(&squared) {
                return rgb::scale(point, 1.0 / squared.sqrt());
            }
        }
    }
}

fn reversed(line: LongRay) -> LongRay {
    LongRay { direction: line.direction.map(|c| -c), ..line }
}
