//! Relights a world for the meshes and lamps that a scene puts into it, as if they were an edit.

use std::{collections::BTreeSet, sync::Arc};

use glam::{IVec3, Vec3};
use lodestone_light::{
    mesh::{Aabb, Lamp, Line},
    rays::{mix, unit},
    rgb::brightness,
};

use super::{
    Cell, MARGIN, RelightJob, RelightMode, RelightStep, Relighter, Relit, Terrain,
    beams::Landings,
    cpu::CpuSolver,
    light,
    reader::{LongRay, WorldReader},
    region::brick_of,
    scenery::{StoredScenery, WorldScenery},
    tolerance::{self, BrickChange},
};
use crate::Bounds;

/// A cook can hold far more hits than a game: those of about eight million faces.
const MAX_HITS: usize = 1 << 29;

/// The lines from each source of light that find where it shows.
const LINES: u32 = 1024;

/// Lines through a mesh's box, which find its shadow, are this many voxels apart.
const SHADOW_STEP: i32 = 4;

impl Relighter {
    /// Lights all of `terrain` that `scenery` visibly changes.
    pub(crate) fn furnish(
        &self,
        terrain: Arc<dyn Terrain>,
        scenery: &WorldScenery,
    ) -> RelightStep<Relit> {
        let (relighter, scenery) = (self.clone().with_scenery(scenery), scenery.0.clone());
        RelightStep::start(|workers| async move {
            let job = RelightJob::new(workers, relighter, terrain, RelightMode::Refine);
            let job = Arc::new(RelightJob { max_hits: MAX_HITS, ..job });
            let bricks = first_bricks(&job, &scenery).await;
            let relit = light(&job, CpuSolver::default(), bricks, &Landings::default()).await;
            relit.expect("the workers never give up")
        })
    }
}

/// The bricks around the meshes, in their shadows and in the light of the lamps. The region grows from
/// there.
async fn first_bricks(job: &Arc<RelightJob>, scenery: &Arc<StoredScenery>) -> Vec<Cell> {
    let (built, sources) = scenery.built();
    let casters = built.level().instances().filter(|(_, bounds)| !bounds.is_empty());
    let boxes = casters.map(|(_, bounds)| voxels_of(bounds, scenery.voxel_size)).collect();
    let shared = job.clone();
    let shaded = job.workers.map(boxes, move |voxels| shaded_by(&shared, voxels)).await;
    let (shared, scenery) = (job.clone(), scenery.clone());
    let lit = job.workers.map(sources.clone(), move |lamp| lit_by(&shared, &scenery, &lamp)).await;
    BTreeSet::from_iter(shaded.into_iter().chain(lit).flatten()).into_iter().collect()
}

/// The voxels that a box in metres touches.
pub(crate) fn voxels_of(bounds: Aabb, voxel_size: f32) -> Bounds {
    let [min, max] = [bounds.min, bounds.max].map(|corner| {
        (corner / voxel_size)
            .floor()
            .as_ivec3()
            .clamp(IVec3::splat(-1 << 24), IVec3::splat(1 << 24))
    });
    Bounds::new(min.into(), (max + 1).into())
}

/// The bricks around a box of voxels, and those where its shadow in the sun may fall.
fn shaded_by(job: &RelightJob, voxels: Bounds) -> BTreeSet<Cell> {
    let (mut reader, near) = (WorldReader::new(job), job.solid.grow(32));
    let mut bricks = BTreeSet::from_iter(voxels.grow(MARGIN).intersect(near).blocks(8).cells());
    let Some(sun) = job.lighting.sun else { return bricks };
    // Only the sides of the box need lines. One that is vast gets fewer.
    let step = SHADOW_STEP.max(voxels.size().into_iter().max().unwrap_or(0) as i32 / 128);
    let lattice = voxels.grow(step / 2).blocks(step);
    for place in lattice.cells().filter(|&place| !lattice.grow(-1).contains(place)) {
        let start = place.map(|along| along * step + step / 2);
        let line = LongRay { start, origin: [0.5; 3], direction: sun.direction };
        if let Some((voxel, _)) = reader.walk(line, 0.0, |_, glass, _| glass.is_none()) {
            bricks.extend(Bounds::of_cell(voxel).grow(SHADOW_STEP).blocks(8).cells());
        }
    }
    bricks
}

/// The bricks where the light of a lamp would show, if no mesh were in its way.
fn lit_by(job: &RelightJob, scenery: &StoredScenery, lamp: &Lamp) -> BTreeSet<Cell> {
    let (mut reader, mut bricks) = (WorldReader::new(job), BTreeSet::new());
    for nth in 0..LINES {
        // A spot light's cone may be narrow, so half of the lines lean along it.
        let random = Vec3::from([0, 1, 2].map(|axis| 2.0 * unit(mix(3 * nth + axis)) - 1.0));
        let lean = if nth % 2 == 0 { 0.0 } else { (nth % 16) as f32 };
        let line = Line::ray(lamp.position, (random + lamp.direction * lean).normalize_or(Vec3::Y));
        let mut length = 0.0;
        let end = reader.walk(scenery.in_voxels(line), 0.0, |_, glass, distance| {
            length = distance;
            glass.is_none()
        });
        if let Some((voxel, facing)) = end
            && let Some((indexed, face)) = reader.face((voxel, facing))
        {
            let (_, share) = lamp.seen_from(line.at(length * scenery.voxel_size));
            let levels = tolerance::levels(job, facing, indexed.light(), face as usize);
            if BrickChange::of([0.0, share * brightness(lamp.intensity)], levels).score(1.0) > 1.0 {
                bricks.insert(brick_of(voxel));
            }
        }
    }
    bricks
}
