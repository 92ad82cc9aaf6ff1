//! Which further bricks a change of light visibly reaches.

use lodestone_formats::{chunk::CHUNK_SIZE, world::ChunkKey};
use lodestone_light::{PackedLight, rgb::brightness, three};
use rustc_hash::FxHashMap;

use super::{
    Cell, IndexedChunk, RelightJob,
    reader::WorldReader,
    region::{Part, Region, brick_of},
    step::Pace,
    tolerance::{self, BrickChange, LightLevels},
};
use crate::Bounds;

/// In a game, a region stops growing once it holds this many hits.
pub(super) const MAX_HITS: usize = 1 << 25;

/// About the most faces in a brick, for keeping to [`MAX_HITS`].
const BRICK_FACES: usize = 128;

/// Where a brick changes by this many tolerances, the bricks next to it join the region too.
const SPREAD_THRESHOLD: f32 = 1.5;

/// Probes in the open are lit again in a box of up to this many chunks, or else near the edit.
const MAX_OPEN_CHUNKS: u64 = 2048;

/// What one solve of a region gives.
pub(super) struct Solved {
    pub(super) lit: Vec<LitPart>,
    /// The bricks outside the region, scored by the change that lands in them.
    pub(super) outside: Vec<(Cell, f32)>,
    /// How many more hits the solver can hold.
    pub(super) room: usize,
}

/// The new light of a part, and how it differs from the old.
pub(super) struct LitPart {
    pub(super) light: PackedLight,
    /// For each face, the change in what it reflects, unless that is too small to matter.
    pub(super) sent: Vec<LightLevels>,
    /// The change in each brick, and whether the edge of a shadow has moved there.
    bricks: FxHashMap<Cell, (BrickChange, bool)>,
}

impl LitPart {
    /// Blends the solver's `light` into the old light, and compares the two.
    pub(super) fn new(region: &Region, part: usize, mut light: PackedLight) -> Self {
        let part = &region.parts[part];
        let weights = &region.weights[part.first..][..part.faces.len()];
        light.blend(&part.old, weights);
        if region.is_rough {
            drop_small_changes(part, &mut light);
        }
        let mut bricks = FxHashMap::<_, (BrickChange, bool)>::default();
        let mut sent = vec![[0.0; 2]; part.faces.len()];
        // A draft does not grow.
        let faces = if region.job.is_draft() { &[] } else { &part.faces[..] };
        for (nth, (face, &(facing, albedo))) in faces.iter().zip(&part.surfaces).enumerate() {
            let Some(old) = face.old_levels else { continue };
            let new = tolerance::levels(&region.job, facing, &light, nth);
            let change = [0, 1].map(|kind| new[kind] - old[kind]);
            let mut own = BrickChange::of(change, [0, 1].map(|kind| new[kind].max(old[kind])));
            if own.score(1.0) >= 0.25 {
                sent[nth] = change.map(|level| level * brightness(albedo));
            }
            let [was, is] = [&part.old, &light].map(|light| brightness(light.sun[nth].rgb()));
            let brick = bricks.entry(brick_of(part.receivers[nth].voxel())).or_default();
            own.faces = weights[nth];
            brick.0.add(own);
            brick.1 |= (was - is).abs() > 0.3;
        }
        Self { light, sent, bricks }
    }
}

/// Keeps a face's old light where the new differs little. With few rays such a change is mostly
/// noise, and would flicker.
fn drop_small_changes(part: &Part, light: &mut PackedLight) {
    let weights = part.faces.iter().enumerate().map(|(nth, face)| {
        let [was, is] = [&part.old, light].map(|light| -> f32 {
            light.groups.iter().map(|(_, values)| brightness(values[nth].rgb())).sum()
        });
        let change = (is - was).abs() / is.max(was).max(f32::MIN_POSITIVE);
        face.old_levels.map_or(1.0, |_| (3.0 * change - 1.0).clamp(0.0, 1.0))
    });
    let weights: Vec<_> = weights.collect();
    light.blend(&part.old, &weights);
}

/// Scores the bricks of the chunk at `position`. `changes` has each of its faces that the region
/// sees but does not hold, and the change that lands on it.
pub(super) fn score_outside(
    region: &Region,
    position: Cell,
    indexed: &IndexedChunk,
    changes: impl Iterator<Item = (usize, LightLevels)>,
) -> Vec<(Cell, f32)> {
    let (origin, mut bricks) = (ChunkKey::fine(position).origin(), [BrickChange::default(); 64]);
    for (number, change) in changes {
        let face = indexed.faces().list[number];
        let [x, y, z] = brick_of(face.cell());
        let brick = &mut bricks[(x | y << 2 | z << 4) as usize];
        if change == [0.0; 2] {
            brick.faces += 1.0;
        } else {
            let levels = tolerance::levels(&region.job, face.facing(), indexed.light(), number);
            brick.add(BrickChange::of(change, levels));
        }
    }
    let places = Bounds::new([0; 3], [4; 3]).shift(three(|axis| origin[axis] >> 3)).cells();
    let scores = places.zip(bricks).map(|(brick, change)| (brick, change.score(24.0)));
    scores.filter(|&(_, score)| score > region.threshold).collect()
}

/// The bricks to add to a region that has just been solved.
pub(super) async fn next_bricks(region: &Region, solved: &Solved) -> Vec<Cell> {
    let (mut inside, mut pace) = (FxHashMap::<_, (BrickChange, bool)>::default(), Pace::default());
    for lit in &solved.lit {
        for (&brick, &(change, has_moved_shadow)) in &lit.bricks {
            let all = inside.entry(brick).or_default();
            all.0.add(change);
            all.1 |= has_moved_shadow;
        }
        pace.spend(50 * lit.bricks.len()).await;
    }
    let mut scores: FxHashMap<_, _> = solved.outside.iter().copied().collect();

    // A change that shows in a brick may go on along the surface, past where any ray found it.
    let score_inside = |brick: &Cell| {
        let (change, has_moved_shadow) = inside.get(brick).copied().unwrap_or_default();
        change.score(16.0).max(if has_moved_shadow { 2.0 * SPREAD_THRESHOLD } else { 0.0 })
    };
    for &[from, to] in &region.rim {
        let score = score_inside(&from) / SPREAD_THRESHOLD;
        if score > region.threshold {
            let best = scores.entry(to).or_default();
            *best = best.max(score);
        }
        pace.spend(60).await;
    }

    scores.retain(|brick, _| !region.bricks.contains(brick));
    if scores.values().all(|&score| score <= 1.0) {
        scores.clear();
    }
    let mut bricks = strongest(scores, solved.room, region.settings.bounce_rays);
    // The light that changed passes through the space between those bricks, so the probes there
    // need it too.
    let changed = inside.keys().filter(|brick| score_inside(brick) > SPREAD_THRESHOLD);
    let space = changed.fold(Bounds::default(), |all, &brick| all.union(Bounds::of_cell(brick)));
    if !space.is_empty() {
        bricks.extend(open_bricks(&region.job, space.grow(1).scale(8)).await);
    }
    bricks
}

/// The bricks with the highest scores: as many as have `room` for their hits, at `rays` a face.
pub(super) fn strongest(scores: FxHashMap<Cell, f32>, room: usize, rays: u32) -> Vec<Cell> {
    let mut scores: Vec<_> = scores.into_iter().collect();
    scores.sort_unstable_by(|a, b| b.1.total_cmp(&a.1).then(a.0.cmp(&b.0)));
    scores.truncate(room / (BRICK_FACES * rays as usize));
    scores.into_iter().map(|(brick, _)| brick).collect()
}

/// The bricks in a box of voxels that have probes but no surface, so that no ray lands in them.
pub(super) async fn open_bricks(job: &RelightJob, space: Bounds) -> Vec<Cell> {
    let lit = job.solid.grow(CHUNK_SIZE as i32);
    let mut chunks = space.intersect(lit).blocks(CHUNK_SIZE as i32);
    if chunks.volume() > MAX_OPEN_CHUNKS {
        chunks = chunks.intersect(job.changes.bounds().blocks(CHUNK_SIZE as i32).grow(4));
    }
    let (mut reader, mut bricks) = (WorldReader::new(job), Vec::new());
    let mut pace = Pace::default();
    for position in chunks.cells() {
        pace.spend(20_000).await;
        let probes =
            reader.indexed_chunk(position).map_or(&[][..], |indexed| indexed.chunk().probes());
        // Probes that are further apart than this stand clear of every surface.
        for probe in probes.iter().filter(|probe| probe.spacing > 4) {
            let voxel = [0, 1, 2].map(|a| position[a] * 32 + i32::from(probe.cell[a]));
            if space.contains(voxel) {
                bricks.push(brick_of(voxel));
            }
        }
    }
    bricks
}
