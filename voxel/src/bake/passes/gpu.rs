//! Runs the solver on a GPU, in place of the passes that trace, bounce and smooth.
//!
//! The whole world is solved at once and nothing in between is cached, because reading it back
//! would take longer than tracing it again.

use std::{collections::BTreeSet, sync::Arc, time::Duration};

use lodestone_formats::world::LightGroup;
use lodestone_light::{
    Medium, PackedLight,
    gpu::{self, Batch, Gpu, GpuError, Solver},
    smooth,
};

use super::bounce::ReceivedLight;
use crate::bake::{
    Bake, Output,
    arrays::Arrays,
    scene::{Scene, SceneChunk},
    task::map_on_threads,
};

/// The length of a submission. It leaves room for rays that are far longer than those before.
const SLICE: Duration = Duration::from_millis(8);

/// The hits that are kept between bounces: 1 GiB.
const KEPT_HITS: usize = 1 << 28;

/// The smoothed light of each chunk, as [`ReceivedLight`]. `threads` prepare the work.
pub(crate) fn solve(
    gpu: &Arc<Gpu>,
    threads: usize,
    bake: &Bake,
    scene: &Scene,
) -> Result<Vec<Arrays>, GpuError> {
    let all = || Vec::from_iter(&scene.chunks);
    // The first thread makes the grids, while the others index the faces.
    let firsts = [None].into_iter().chain(all().into_iter().map(Some)).collect();
    map_on_threads(threads, firsts, |chunk: Option<&SceneChunk>| match chunk {
        Some(chunk) => _ = chunk.index(),
        None => _ = scene.grids(),
    });
    let ids = scene.chunks.iter().flat_map(|chunk| chunk.block.chunk.palette());
    let mut groups: BTreeSet<_> = ids.filter_map(|&id| scene.materials.get(id).group).collect();
    groups.insert(LightGroup::SKY);
    groups.extend(bake.world.sun.map(|_| LightGroup::SUN));
    let faces = scene.chunks.iter().map(|chunk| chunk.surface.faces().len()).sum();

    // If the light of all groups does not fit in a buffer, they take turns.
    let mut light = vec![PackedLight::default(); scene.chunks.len()];
    for groups in Vec::from_iter(groups).chunks(gpu::Scene::max_groups(gpu, faces)) {
        let mut solver = Solver::new(gpu, &describe(bake, scene, groups), KEPT_HITS)?;
        let reach = bake.settings.reach;
        let batches = map_on_threads(threads, all(), |chunk| batch(&solver, scene, chunk, reach));
        solver.start(batches, &[])?;
        while let Some(mut submission) = solver.record(SLICE)? {
            submission.submit()?;
            submission.wait(Duration::MAX)?;
        }
        let reads =
            map_on_threads(threads, light.iter_mut().enumerate().collect(), |(nth, all)| {
                let mut new = solver.light(nth)?;
                for (group, values) in new.groups.iter_mut() {
                    *all.groups.get_mut(group) = std::mem::take(values);
                }
                all.sun = new.sun;
                Ok(())
            });
        reads.into_iter().collect::<Result<(), GpuError>>()?;
    }
    Ok(map_on_threads(threads, light, |light| {
        Output::from(ReceivedLight::pack(&light.sun, |group| [&light.groups[group], &[]])).into()
    }))
}

fn describe<'a>(bake: &'a Bake, scene: &'a Scene, groups: &[LightGroup]) -> gpu::Scene<'a> {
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
        materials: &bake.world.materials,
        sky: bake.world.sky,
        sun: bake.world.sun,
        settings: bake.settings,
        groups: groups.to_vec(),
    }
}

fn batch(solver: &Solver, scene: &Scene, chunk: &SceneChunk, reach: u32) -> Batch {
    let (receivers, grids) = (chunk.receivers(), scene.grids());
    let faces = receivers[..chunk.surface.faces().len()].iter().zip(0..).map(|(face, number)| {
        let face_of = |voxel: [i32; 3]| {
            let owner = grids.is_opaque(voxel).then(|| scene.find(voxel.map(|c| c >> 5)))??;
            Some((voxel, scene.chunks[owner].index().find(voxel, face.facing)?))
        };
        (number, smooth::neighbours(face.voxel(), face.facing, |at| grids.is_opaque(at), face_of))
    });
    solver.batch(&receivers, faces, &scene.emitters_near(chunk, reach))
}
