//! Which further bricks a change of light visibly reaches.
//!
//! Daylight and lamplight are judged apart, since a game may turn either down.

use lodestone_formats::{chunk::CHUNK_SIZE, world::LightGroup};
use rustc_hash::{FxHashMap, FxHashSet};

use super::{
    Cell, RelightJob,
    indexed_chunk::FaceLight,
    reader::{VoxelFace, WorldReader},
    region::{NONE, Region, brick_of},
    step::Pace,
};
use crate::{
    Bounds,
    rgb::{self, Rgb},
};

/// A region stops growing once it holds this many hits, of four bytes each.
pub(super) const MAX_HITS: usize = 1 << 25;

/// About the most faces in a brick, for keeping to [`MAX_HITS`].
const BRICK_FACES: usize = 128;

/// Where a brick changes by this many tolerances, the bricks next to it join the region too.
const SPREAD_THRESHOLD: f32 = 1.5;

/// Probes in the open are lit again in a box of up to this many chunks, or else near the edit.
const MAX_OPEN_CHUNKS: u64 = 2048;

/// The brightness of daylight and of lamplight.
pub(super) type LightLevels = [f32; 2];

pub(super) fn brightness([r, g, b]: Rgb) -> f32 {
    (r + g + b) * (1.0 / 3.0)
}

/// The brightness of the daylight and of the lamplight on a face, direct sunlight included.
pub(super) fn levels(job: &RelightJob, (_, facing): VoxelFace, light: &FaceLight) -> LightLevels {
    let sunlight = rgb::mul(job.sunlight(facing.axes()[0]), light.sun.rgb());
    let mut levels = [brightness(sunlight), 0.0];
    for (group, value) in light.groups.iter().enumerate() {
        if *value != Default::default() {
            levels[usize::from(group > LightGroup::SUN.index())] += brightness(value.rgb());
        }
    }
    levels
}

/// The change of irradiance that is just visible: about three levels of 255 on mid grey.
pub(super) fn tolerance(levels: LightLevels) -> LightLevels {
    [0, 1].map(|kind| {
        let level = levels[kind] + 0.1 * levels[1 - kind];
        0.045 * level + 0.018 * level.sqrt() + 0.0005
    })
}

/// The changes on a brick's faces, each counted in its tolerance.
#[derive(Clone, Copy, Default)]
pub(super) struct BrickChange {
    sum: LightLevels,
    faces: f32,
}

impl BrickChange {
    fn of(change: LightLevels, levels: LightLevels) -> Self {
        let mut tally = Self::default();
        tally.add(change, levels, 1.0);
        tally
    }

    pub(super) fn add(&mut self, change: LightLevels, levels: LightLevels, faces: f32) {
        let tolerance = tolerance(levels);
        (0..2).for_each(|kind| self.sum[kind] += change[kind] / tolerance[kind]);
        self.faces += faces;
    }

    /// The mean change, in tolerances, so above 1 is visible. Changes keep their signs, so noise
    /// cancels. The sum is spread over at least `least_faces`, so that one face cannot decide.
    pub(super) fn score(&self, least_faces: f32) -> f32 {
        self.sum[0].abs().max(self.sum[1].abs()) / self.faces.max(least_faces)
    }
}

/// The bricks to add to a region that has just been solved.
pub(super) async fn next_bricks(job: &RelightJob, region: &Region) -> Vec<Cell> {
    // Score the change in each brick of the region. Visibility is symmetric, so a face's change of
    // light lands on the faces that its own rays hit, and no new ray is needed.
    let mut inside = FxHashMap::<Cell, BrickChange>::default();
    let (mut moved_shadows, mut pace) = (FxHashSet::default(), Pace::default());
    let mut landed = vec![[0.0; 2]; region.nodes.len()];
    let mut sent = vec![[0.0; 2]; region.members.len()];
    for (number, member) in region.members.iter().enumerate() {
        let Some(node) = region.nodes.get(member.node as usize) else {
            continue;
        };
        if member.is_new {
            continue;
        }
        pace.spend(200).await;
        let (light, brick) = (&region.light[number], brick_of(node.side.0));
        let (old, new) = (node.old_levels, levels(job, node.side, light));
        let change = [0, 1].map(|kind| new[kind] - old[kind]);
        let brighter = [0, 1].map(|kind| new[kind].max(old[kind]));
        let tally = inside.entry(brick).or_default();
        tally.add(change, brighter, region.weights[number]);
        let [was, is] = [&node.old, light].map(|light| brightness(light.sun.rgb()));
        if (was - is).abs() > 0.3 {
            moved_shadows.insert(brick);
        }
        if BrickChange::of(change, brighter).score(1.0) < 0.25 {
            continue;
        }
        sent[number] = change.map(|level| level * brightness(node.albedo) * member.per_ray);
        let hits = region.hits_of(member);
        for &hit in hits {
            (0..2).for_each(|kind| landed[hit as usize][kind] += sent[number][kind]);
        }
        pace.spend(3 * hits.len()).await;
    }
    for &(member, node, tint) in &region.tinted {
        let sent = sent[member as usize];
        (0..2).for_each(|kind| landed[node as usize][kind] += sent[kind] * brightness(tint));
        pace.spend(10).await;
    }

    // Score the bricks outside the region by the change that lands in them.
    let mut outside = FxHashMap::<Cell, BrickChange>::default();
    for (node, &change) in region.nodes.iter().zip(&landed) {
        if node.member == NONE {
            let tally = outside.entry(brick_of(node.side.0)).or_default();
            tally.add(change, node.old_levels, 1.0);
        }
        pace.spend(50).await;
    }
    let scores = outside.iter().map(|(&brick, tally)| (brick, tally.score(24.0)));
    let mut scores: FxHashMap<_, _> = scores.filter(|(_, score)| *score > 1.0).collect();

    // A change that shows in a brick may go on along the surface, past where any ray found it.
    let score_inside = |brick: &Cell| {
        let least = if moved_shadows.contains(brick) { 2.0 * SPREAD_THRESHOLD } else { 0.0 };
        inside.get(brick).map_or(0.0, |tally| tally.score(16.0).max(least))
    };
    for member in &region.members {
        let linked = member.links.iter().filter_map(|&link| region.nodes.get(link as usize));
        for to in linked.filter(|to| to.member == NONE) {
            let score = score_inside(&brick_of(region.nodes[member.node as usize].side.0));
            if score > SPREAD_THRESHOLD {
                let best = scores.entry(brick_of(to.side.0)).or_default();
                *best = best.max(score);
            }
        }
        pace.spend(60).await;
    }

    scores.retain(|brick, _| !region.bricks.contains(brick));
    let mut bricks = strongest(job, scores, region.hit_count());
    // The light that changed passes through the space between those bricks, so the probes there
    // need it too.
    let changed = inside.keys().filter(|brick| score_inside(brick) > SPREAD_THRESHOLD);
    let space = changed.fold(Bounds::default(), |all, &brick| all.union(Bounds::of_cell(brick)));
    if !space.is_empty() {
        bricks.extend(open_bricks(job, space.grow(1).scale(8)).await);
    }
    bricks
}

/// The bricks with the highest scores: as many as fit into a region that holds `hits` already.
pub(super) fn strongest(job: &RelightJob, scores: FxHashMap<Cell, f32>, hits: usize) -> Vec<Cell> {
    let brick_hits = BRICK_FACES * job.lighting.settings.bounce_rays as usize;
    let mut scores: Vec<_> = scores.into_iter().collect();
    scores.sort_unstable_by(|a, b| b.1.total_cmp(&a.1).then(a.0.cmp(&b.0)));
    scores.truncate(MAX_HITS.saturating_sub(hits) / brick_hits);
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
