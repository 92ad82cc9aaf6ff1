//! Runs the solver on a GPU, in place of the passes that trace, bounce and smooth.
//!
//! The whole world is solved at once and nothing in between is cached, because reading it back
//! would take longer than tracing it again.

use std::{collections::BTreeSet, sync::Arc, thread, time::Duration};

use lodestone_formats::world::{LightGroup, World};
use lodestone_light::{
    Medium, PackedLight, Settings,
    gpu::{self, Batch, Batches, Gpu, GpuError, Solver},
};

use super::bounce::ReceivedLight;
use crate::bake::{
    arrays::Arrays,
    scene::{Scene, SceneChunk},
    task::{Output, map_on_threads},
};

/// The length of a submission. It leaves room for rays that are far longer than those before.
const SLICE: Duration = Duration::from_millis(8);

/// The hits that are kept between bounces: 1 GiB.
const KEPT_HITS: usize = 1 << 28;

/// The smoothed light of each chunk, as [`ReceivedLight`]. `threads` prepare the work.
pub(crate) fn solve(
    gpu: &Arc<Gpu>,
    threads: usize,
    world: &World,
    scene: &Scene,
) -> Result<Vec<Arrays>, GpuError> {
    let ids = scene.chunks.iter().flat_map(|chunk| chunk.block.chunk.palette());
    let mut groups: BTreeSet<_> = ids.filter_map(|&id| scene.materials.get(id).group).collect();
    groups.insert(LightGroup::SKY);
    groups.extend(world.sun.map(|_| LightGroup::SUN));
    let faces = scene.chunks.iter().map(|chunk| chunk.surface.faces().len()).sum();

    // If the light of all groups does not fit in a buffer, they take turns.
    let groups = Vec::from_iter(groups);
    let turns = Vec::from_iter(groups.chunks(gpu::Scene::max_groups(gpu, faces)));
    let (last, earlier) = turns.split_last().expect("the sky is a group");
    let mut light = vec![PackedLight::default(); scene.chunks.len()];
    for groups in earlier {
        let solver = solve_groups(gpu, threads, world, scene, groups)?;
        light = read(&solver, threads, light, |light| light)?;
    }
    read(&solve_groups(gpu, threads, world, scene, last)?, threads, light, |light| {
        Output::from(ReceivedLight::pack(&light.sun, |group| [&light.groups[group], &[]])).into()
    })
}

fn solve_groups(
    gpu: &Arc<Gpu>,
    threads: usize,
    world: &World,
    scene: &Scene,
    groups: &[LightGroup],
) -> Result<Solver, GpuError> {
    // One thread loads the scene, while the others index its faces and upload the receivers.
    let (solver, batches) = thread::scope(|scope| {
        let solver = scope.spawn(|| {
            scene.grids();
            Solver::new(gpu, &describe(world, scene, groups), KEPT_HITS)
        });
        let all = || Vec::from_iter(&scene.chunks);
        map_on_threads(threads, all(), |chunk: &SceneChunk| _ = chunk.index());
        let batches = map_on_threads(threads, all(), |chunk| {
            Batch::new(&chunk.receivers(), &scene.emitters_near(chunk, world.effort.reach), groups)
        });
        let batches = Batches::new(gpu, &batches, groups.len(), &world.effort.into());
        (solver.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)), batches)
    });
    let mut solver = solver?;
    solver.start(batches?, &[])?;
    while let Some(mut submission) = solver.record(SLICE)? {
        submission.submit()?;
        submission.wait(Duration::MAX)?;
    }
    Ok(solver)
}

/// Adds the groups of `solver` to the `earlier` light of each chunk, and gives that to `take`.
fn read<T: Send>(
    solver: &Solver,
    threads: usize,
    earlier: Vec<PackedLight>,
    take: impl Fn(PackedLight) -> T + Sync,
) -> Result<Vec<T>, GpuError> {
    let chunks =
        map_on_threads(threads, earlier.into_iter().enumerate().collect(), |(nth, mut earlier)| {
            let mut light = solver.light(nth)?;
            for (group, values) in earlier.groups.iter_mut() {
                *light.groups.get_mut(group) = std::mem::take(values);
            }
            Ok(take(light))
        });
    chunks.into_iter().collect()
}

fn describe<'a>(world: &'a World, scene: &'a Scene, groups: &[LightGroup]) -> gpu::Scene<'a> {
    let chunks = scene.chunks.iter().map(|chunk| gpu::SceneChunk {
        position: chunk.position,
        voxels: &chunk.block.chunk,
        faces: chunk.surface.faces(),
        materials: chunk.surface.materials(),
        index: chunk.index(),
        old: None,
    });
    gpu::Scene {
        medium: scene,
        world: scene.solid,
        chunks: chunks.collect(),
        materials: &world.materials,
        sky: world.sky,
        sun: world.sun,
        settings: Settings::from(world.effort),
        groups: groups.to_vec(),
    }
}
