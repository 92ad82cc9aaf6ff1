//! Finds where the light lands that an edit lets through, stops, adds or takes away.
//!
//! That can be far from the edit, as a patch of sun is from a skylight. So random lines are drawn
//! through the changed voxels: backwards to see what light comes along each, and forwards to see
//! where it lands. They treat every changed voxel as open, so they find the same places whether it
//! was dug or filled.

use std::f32::consts::PI;

use lodestone_formats::world::{ChunkKey, MaterialId};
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
    step::Pace,
    tolerance::{self, BrickChange, LightLevels},
};

/// The fewest and the most rays of each kind.
const RAYS: [usize; 2] = [512, 8192];

/// About how many nanoseconds a line takes, with the chunks that it is the first to read.
const LINE_TIME: usize = 10_000;

/// The light that lands in a brick is judged as if it were spread over this many faces.
const BRICK_FACES: f32 = 24.0;

struct Beams<'a> {
    reader: WorldReader<'a>,
    /// An even sample of the changed voxels, and how many there are in all.
    voxels: Vec<Cell>,
    count: usize,
    tallies: FxHashMap<Cell, BrickChange>,
    /// Bricks in the open that a changed emitter shines through.
    open: Vec<Cell>,
    random_counter: u32,
    pace: Pace,
}

/// The bricks where the light that the edit changes is visible.
pub(super) async fn landings(job: &RelightJob) -> Vec<Cell> {
    let count = job.changes.count();
    if count == 0 {
        return Vec::new();
    }
    let mut beams = Beams {
        reader: WorldReader::new(job),
        // An even step could pick the same few columns of a box in every row, so it is odd.
        voxels: job.changes.voxels().step_by((count / RAYS[1]) | 1).collect(),
        count,
        tallies: FxHashMap::default(),
        open: Vec::new(),
        random_counter: 0,
        pace: Pace::default(),
    };
    beams.sunlight().await;
    beams.surroundings().await;
    beams.lamplight().await;
    beams.changed_lamps().await;
    let scores = beams.tallies.iter().map(|(&brick, tally)| (brick, tally.score(BRICK_FACES)));
    let scores = scores.filter(|(_, score)| *score > 1.0).collect();
    let mut bricks = growth::strongest(scores, growth::MAX_HITS, job.lighting.settings.bounce_rays);
    bricks.extend(beams.open);
    bricks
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
    async fn sunlight(&mut self) {
        let Some(sun) = self.reader.job.lighting.sun else {
            return;
        };
        let rays = (2 * self.count).min(RAYS[1]);
        for ray in 0..rays {
            self.pace.spend(LINE_TIME).await;
            let line = self.through(ray, rays, sun.direction);
            if self.end(reversed(line)).is_none() {
                // A shadow's edge is sharp, so one ray is enough to count.
                self.land(line, [brightness(sun.color) * BRICK_FACES, 0.0]);
            }
        }
    }

    /// Follows the light of the sky, and what other faces reflect, through the changed voxels.
    async fn surroundings(&mut self) {
        let (job, rays) = (self.reader.job, (4 * self.count).clamp(RAYS[0], RAYS[1]));
        for ray in 0..rays {
            self.pace.spend(LINE_TIME).await;
            let direction = self.direction();
            let line = self.through(ray, rays, direction);
            let radiance = match self.end(reversed(line)) {
                None => [brightness(job.lighting.sky), 0.0],
                Some(side) => {
                    let (material, levels) = self.face(side).unwrap_or_default();
                    let albedo = brightness(job.lighting.materials.get(material).albedo());
                    levels.map(|level| level * albedo / PI)
                }
            };
            if radiance != [0.0; 2] {
                let extent = 4.0 * PI * self.cross_section(line) / rays as f32;
                self.land(line, radiance.map(|level| level * extent));
            }
        }
    }

    /// Follows the light of nearby emitters through the changed voxels.
    async fn lamplight(&mut self) {
        let job = self.reader.job;
        let reach = job.lighting.settings.reach;
        let emitters = self.reader.emitters(job.changes.bounds().grow(reach as i32));
        let rays = (emitters.len() * self.count).min(RAYS[1]);
        for ray in 0..rays {
            self.pace.spend(LINE_TIME).await;
            let ((cell, facing), id) = emitters[self.random() as usize % emitters.len()];
            let mut line = self.through(ray, rays, [0.0; 3]);
            let normal = three(|a| facing.normal()[a] as f32);
            let path = three(|a| {
                (line.start[a] - cell[a]) as f32 + line.origin[a] - 0.5 - 0.5 * normal[a]
            });
            let squared = dot(path, path).max(0.01);
            line.direction = rgb::scale(path, 1.0 / squared.sqrt());
            let geometry = dot(line.direction, normal) * falloff(squared, reach as f32) / squared;
            if geometry > 0.0 && self.end(reversed(line)) == Some((cell, facing)) {
                let radiance = brightness(job.lighting.materials.get(id).emit);
                let share = emitters.len() as f32 * self.cross_section(line) / rays as f32;
                self.land(line, [0.0, radiance * geometry.min(PI) * share]);
            }
        }
    }

    /// Follows the light of the emissive faces that the edit made or removed.
    async fn changed_lamps(&mut self) {
        let job = self.reader.job;
        let mut faces: Vec<_> = changed_emitters(job).collect();
        faces.sort_unstable();
        if faces.is_empty() {
            return;
        }
        let reach = job.lighting.settings.reach;
        let open = growth::open_bricks(job, job.changes.bounds().grow(reach as i32)).await;
        let mut open: FxHashSet<_> = open.into_iter().collect();
        let rays = (faces.len() * RAYS[0]).min(RAYS[1] / 2);
        for ray in 0..rays {
            self.pace.spend(LINE_TIME).await;
            let ((cell, facing), id) = faces[ray * faces.len() / rays];
            // The normal plus a uniform direction is cosine-weighted.
            let (normal, lean) = (facing.normal(), self.direction());
            let direction = three(|a| normal[a] as f32 * 1.001 + lean[a]);
            let line = LongRay {
                start: cell,
                origin: three(|a| 0.5 + 0.499 * normal[a] as f32),
                direction: rgb::scale(direction, 1.0 / dot(direction, direction).sqrt()),
            };
            let end = self.end(line);
            let path =
                end.map_or([reach as f32; 3], |(end, _)| three(|a| (end[a] - cell[a]) as f32));
            // Probes in open air along the way see the change too, although no ray lands on them.
            for distance in (0..reach.min(dot(path, path).sqrt() as u32)).step_by(4) {
                self.open.extend(open.take(&brick_of(line.cell_at(distance as f32))));
            }
            let Some(side) = end else { continue };
            let left = falloff(dot(path, path), reach as f32);
            let flux = PI * brightness(job.lighting.materials.get(id).emit) * left;
            self.deposit(side, [0.0, flux * faces.len() as f32 / rays as f32]);
        }
    }

    /// The `ray`th of `rays` lines through the changed voxels.
    fn through(&mut self, ray: usize, rays: usize, direction: [f32; 3]) -> LongRay {
        LongRay {
            start: self.voxels[ray * self.voxels.len() / rays],
            origin: three(|_| 0.01 + 0.98 * unit(self.random())),
            direction,
        }
    }

    /// The area of the changed voxels as seen along `line`, judged by how thick they are on it.
    fn cross_section(&self, line: LongRay) -> f32 {
        let is_changed = |step: i32| self.reader.job.changes.contains(line.cell_at(step as f32));
        let depth = |sign: i32| (1..32).take_while(|&step| is_changed(sign * step)).count();
        self.count as f32 / (1 + depth(1) + depth(-1)) as f32
    }

    /// The first opaque face on `line` that the edit has not changed, or `None` for the sky.
    fn end(&mut self, line: LongRay) -> Option<VoxelFace> {
        let changes = &self.reader.job.changes;
        self.reader.walk(line, 0.0, |cell, glass, _| glass.is_none() && !changes.contains(cell))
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
            self.tallies.entry(brick_of(side.0)).or_default().add(change);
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
