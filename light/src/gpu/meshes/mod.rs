//! The solver for a level of triangles.
//!
//! The CPU's threads settle the points of each block, which takes few rays and many decisions. So both
//! solvers measure light at the same places. Meanwhile a thread of its own has the GPU trace the blocks
//! that are ready.

mod scene;
mod slab;
mod solver;
mod trees;

use std::{
    collections::BTreeSet,
    panic::resume_unwind,
    sync::{Arc, OnceLock, mpsc},
    thread,
};

use lodestone_formats::{
    chunk::{ByGroup, Rgb9e5},
    world::LightGroup,
};

use self::{
    slab::{Batch, BlockLight},
    solver::Solver,
};
use super::device::{Gpu, GpuError, guard};
use crate::{
    PackedLight,
    mesh::{
        Block, Effort, ForEach, Given, Level, Solution, Traced,
        input::Placed,
        solving::{
            network::Network,
            solution::{fixed_light, given_instances, parts_of},
            threads::{each, map},
        },
    },
};

/// What [`Solution::new`] gives for `blocks` once they are traced, but from `gpu`.
///
/// # Panics
///
/// If the level does not have a block's receivers.
pub fn solve_level(
    gpu: &Arc<Gpu>,
    level: &Level,
    blocks: &[Block],
    given: &Given<'_>,
    effort: &Effort,
    for_each: &ForEach<'_>,
) -> Result<Solution, GpuError> {
    let (effort, given) = (effort.clamped(), given_instances(level, given));
    let receivers = blocks.iter().map(Block::receiver_count).sum();
    let (mut traced, mut network) = (Vec::new(), None);
    let (mut light, mut moments) = (vec![ByGroup::default(); blocks.len()], Vec::new());

    // If the light of all groups does not fit in a buffer, they take turns.
    for groups in groups_of(level, &given).chunks(gpu.max_rows(level.target_count as usize)) {
        let leaving = first_light(level, &given, groups, for_each);
        let (mut solver, network) = thread::scope(|scope| {
            let (sender, batches) = mpsc::channel();
            scope.spawn(|| _ = gpu.mesh_pipelines());
            let solver = scope.spawn(|| {
                guard(&gpu.device, || {
                    let mut solver =
                        Solver::new(gpu, level, (effort, receivers), groups, &leaving)?;
                    solver.gather(batches.into_iter()).map(|()| solver)
                })
            });
            // Nothing receives once the GPU has failed, and its error is returned below.
            let send = move |nth, traced: &Traced| _ = sender.send(Batch::new(level, nth, traced));
            if network.is_some() {
                for_each(blocks.len(), &|nth| send(nth, &traced[nth]));
            } else {
                traced = map(for_each, blocks.len(), |nth| {
                    let settled = Traced::settled(level, &blocks[nth]);
                    send(nth, &settled);
                    settled
                });
            }
            drop(send);
            let links = || Network::new(level, &parts_of(level, &traced, for_each), for_each);
            let network: &Network = network.get_or_insert_with(links);
            solver
                .join()
                .unwrap_or_else(|panic| resume_unwind(panic))
                .map(|solver| (solver, network))
        })?;

        let lens = traced.iter().map(|one| one.points.len() as u32);
        let firsts =
            Vec::from_iter(lens.scan(0, |end, len| Some(std::mem::replace(end, *end + len))));
        guard(&gpu.device, || solver.smooth(&network.0, &firsts))?;
        if moments.is_empty() {
            moments = vec![[0.0; 4]; network.0[0].len()];
        }
        read(&solver, groups, (&mut traced, &mut light, &mut moments), for_each)?;
    }
    let (parts, network) =
        (parts_of(level, &traced, for_each), network.expect("the sky has had a turn"));
    Ok(Solution::finish(level, &parts, &network, (light, moments), &given, for_each))
}

/// The sky, and the other groups that may have any light.
fn groups_of(level: &Level, given: &[(&Placed, &PackedLight)]) -> Vec<LightGroup> {
    let mut groups = BTreeSet::from([LightGroup::SKY]);
    groups.extend(level.lights.sun.map(|_| LightGroup::SUN));
    groups.extend(level.lights.lamps.iter().map(|lamp| lamp.group));
    let emissive = level.instances.iter().filter(|placed| placed.emits);
    let materials = emissive.flat_map(|placed| placed.instance.materials.iter());
    groups.extend(materials.filter(|material| material.emits()).map(|material| material.group));
    groups.extend(given.iter().flat_map(|(_, light)| light.groups.iter().map(|(group, _)| group)));
    Vec::from_iter(groups)
}

/// The [`fixed_light`] of `groups`, one after another within each target, as far as any has some.
fn first_light(
    level: &Level,
    given: &[(&Placed, &PackedLight)],
    groups: &[LightGroup],
    for_each: &ForEach<'_>,
) -> Vec<u32> {
    let ends =
        given.iter().map(|(placed, _)| placed.first_target + placed.instance.receiver_count());
    let mut words = vec![0; ends.fold(Level::FIXED_TARGETS, u32::max) as usize * groups.len()];
    for (row, &group) in groups.iter().enumerate() {
        let own = words[row..].iter_mut().step_by(groups.len());
        own.zip(fixed_light(level, given, group, for_each))
            .for_each(|(word, light)| *word = bytemuck::cast(light));
    }
    words
}

/// Adds the results of `solver` to those of each block.
fn read(
    solver: &Solver<'_>,
    groups: &[LightGroup],
    (traced, light, mut moments): (&mut [Traced], &mut [ByGroup<Rgb9e5>], &mut [[f32; 4]]),
    for_each: &ForEach<'_>,
) -> Result<(), GpuError> {
    let mut places = vec![None; traced.len()];
    for slab in &solver.slabs {
        slab.blocks.iter().for_each(|(block, columns)| places[*block] = Some((slab, columns)));
    }
    let blocks = traced.iter_mut().zip(light).map(|(traced, groups)| {
        let moments =
            moments.split_off_mut(..traced.points.len()).expect("each point has a moment");
        BlockLight { traced, groups, moments }
    });
    let failure = OnceLock::new();
    each(for_each, blocks, |nth, block| {
        if let Some(Err(error)) =
            places[nth].map(|(slab, columns)| slab.read(columns.clone(), groups, block))
        {
            failure.get_or_init(|| error);
        }
    });
    failure.into_inner().map_or(Ok(()), Err)
}
