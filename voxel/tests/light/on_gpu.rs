//! The solver on a GPU with WebGPU's default limits, against the CPU.

use std::{
    sync::{Arc, LazyLock},
    time::Duration,
};

use lodestone_formats::world::{LightGroup, MaterialId, VoxelMaterial};
use lodestone_voxel::{
    Bounds, Grid,
    bake::{
        Bake, BakeError, Baked, Settings, Threads,
        relight::{RelightGpu, RelightStep, Relit},
    },
    gpu::{Gpu, GpuError, wgpu},
};

use crate::{
    edited::{Edited, ball},
    scenes::*,
};

fn device(required_limits: wgpu::Limits) -> (wgpu::Device, wgpu::Queue) {
    let adapter =
        pollster::block_on(wgpu::Instance::default().request_adapter(&Default::default()));
    let adapter =
        adapter.expect("no GPU adapter; on Debian or Ubuntu, install mesa-vulkan-drivers");
    let descriptor = wgpu::DeviceDescriptor { required_limits, ..Default::default() };
    pollster::block_on(adapter.request_device(&descriptor)).unwrap()
}

pub fn gpu_with_buffers_of(bytes: u64) -> Arc<Gpu> {
    let (device, queue) =
        device(wgpu::Limits { max_storage_buffer_binding_size: bytes, ..Default::default() });
    Gpu::new(&device, &queue).unwrap()
}

pub static GPU: LazyLock<Arc<Gpu>> = LazyLock::new(|| gpu_with_buffers_of(128 << 20));

fn bake_on(gpu: &Arc<Gpu>, recipe: &Bake, grid: &Grid) -> Baked {
    bake(&recipe.clone().gpu(gpu.clone(), 2), grid)
}

/// Over the faces that either lights: their mean difference in levels, and how many differ by over 8.
fn difference(found: &Edited, wanted: &Edited) -> (f32, usize) {
    let (found, wanted) = (found.picture(), wanted.picture());
    assert_eq!(found.len(), wanted.len());
    let lit = wanted.iter().filter(|(face, color)| **color != [0.0; 3] || found[*face] != [0.0; 3]);
    let apart = lit
        .map(|(face, color)| (0..3).map(|c| (color[c] - found[face][c]).abs()).fold(0.0, f32::max));
    let apart: Vec<_> = apart.collect();
    let mean = apart.iter().sum::<f32>() / apart.len() as f32;
    (mean, apart.iter().filter(|&&levels| levels > 8.0).count())
}

#[track_caller]
fn assert_alike(found: &Edited, wanted: &Edited) {
    let (mean, far) = difference(found, wanted);
    assert!(mean < 1.0 && far == 0, "a mean of {mean}, and {far} faces stand out");
}

/// Each group's light on the faces and on the ambient cubes sums to the same within 1 %.
#[track_caller]
fn assert_same_groups(found: &Baked, wanted: &Baked) {
    for group in LightGroup::all() {
        let [found, wanted] = [found, wanted].map(|baked| {
            let chunks = || baked.chunks.iter().map(|baked| &baked.chunk);
            let faces = chunks().flat_map(|chunk| chunk.light(group));
            let cubes = chunks().flat_map(|chunk| chunk.cubes(group).as_flattened());
            let sun = chunks().flat_map(|chunk| chunk.probes()).map(|probe| probe.sun.rgb()[1]);
            [faces.map(|one| one.rgb()[1]).sum(), cubes.map(|one| one.rgb()[1]).sum(), sun.sum()]
        });
        assert_near(found, wanted, 0.01);
    }
}

fn hashes(baked: &Baked) -> Vec<lodestone_formats::BlobHash> {
    baked.chunks.iter().map(|chunk| chunk.blob.hash).collect()
}

#[test]
fn a_bake_matches_the_cpu_and_has_the_same_bytes_every_time() {
    let (grid, recipe) = (ruins([0; 3]), day());
    let (on_gpu, on_cpu) = (bake_on(&GPU, &recipe, &grid), bake(&recipe, &grid));
    assert_alike(&Edited::of(&on_gpu), &Edited::of(&on_cpu));
    assert_same_groups(&on_gpu, &on_cpu);
    // With small buffers the work is cut in other places.
    assert_eq!(hashes(&bake_on(&gpu_with_buffers_of(1 << 20), &recipe, &grid)), hashes(&on_gpu));
}

#[test]
fn every_light_group_and_several_kinds_of_glass_match_the_cpu_at_any_count_of_rays() {
    let (mut materials, mut grid) = (materials(), boxes(&[([-9, -1, -9], [27, 0, 12], ROCK)]));
    for nth in 0..34 {
        let (id, cell) = (MaterialId(100 + nth), [i32::from(nth) - 8, 1, i32::from(nth % 4) * 2]);
        let lamp = VoxelMaterial::matte(id, nth.to_string(), [0.0; 3]);
        materials.push(lamp.emitting([3.0; 3], LightGroup::of_emitter(nth.into())));
        grid.set(cell, id);
    }
    for (nth, color) in (0..).zip([[0.9, 0.5, 0.1], [0.1, 0.7, 0.9], [0.3, 0.3, 0.3]]) {
        let mut glass = VoxelMaterial::matte(MaterialId(200 + nth as u16), "glass", color);
        glass.glass = true;
        grid.fill(Bounds::new([3 * nth, nth, -6], [3 * nth + 9, nth + 1, 9]), glass.id);
        materials.push(glass);
    }
    let mut settings = Settings::normal();
    (settings.shadow_rays, settings.bounce_rays, settings.bounces) = (75, 27, 1);
    let recipe = Bake::new("test", materials).sky([0.2; 3]).sun([0.3, -1.0, 0.1], [1.0; 3]);
    let recipe = recipe.settings(settings);
    let (on_gpu, on_cpu) = (bake_on(&GPU, &recipe, &grid), bake(&recipe, &grid));
    assert_alike(&Edited::of(&on_gpu), &Edited::of(&on_cpu));
    assert_same_groups(&on_gpu, &on_cpu);
}

const ROOM: Bounds = Bounds::new([24, 4, 24], [44, 16, 40]);

fn room() -> Grid {
    boxes(&[(ROOM.grow(2).min, ROOM.grow(2).max, ROCK), (ROOM.min, ROOM.max, AIR)])
}

/// Whether no face that looks into a cell where `is_inside` holds has any light.
fn is_black(world: &Edited, is_inside: impl Fn([i32; 3]) -> bool) -> bool {
    let picture = world.picture();
    let inside = picture
        .iter()
        .filter(|((cell, facing), _)| is_inside(Bounds::of_cell(*cell).shift(facing.normal()).min));
    let colors: Vec<_> = inside.map(|(_, color)| *color).collect();
    colors.len() > 100 && colors.iter().all(|&color| color == [0.0; 3])
}

#[test]
fn a_room_behind_a_wall_that_slopes_along_every_axis_is_exactly_black() {
    let (mut grid, side) = (room(), |[x, y, z]: [i32; 3]| x + y + z - 76);
    for cell in ROOM.cells() {
        if side(cell) == 0 {
            grid.set(cell, ROCK);
        } else if side(cell) < 0 && cell.iter().all(|c| c % 4 == 0) {
            grid.set(cell, LAMP);
        }
    }
    let baked = Edited::of(&bake_on(&GPU, &day(), &grid));
    assert!(is_black(&baked, |cell| ROOM.contains(cell) && side(cell) > 0));
    assert!(!is_black(&baked, |cell| ROOM.contains(cell) && side(cell) < 0));
}

#[test]
fn a_world_that_does_not_fit_and_a_lost_device_are_errors() {
    let refusal = |gpu| day().gpu(gpu, 1).run_grid(&room(), &mut Threads(1)).unwrap_err();
    let error = refusal(gpu_with_buffers_of(1 << 12));
    assert!(matches!(error, BakeError::Gpu(GpuError::TooLarge(_, 4096))), "{error}");
    let (device, queue) = device(Default::default());
    let gpu = Gpu::new(&device, &queue).unwrap();
    device.destroy();
    assert!(matches!(refusal(gpu), BakeError::Gpu(GpuError::Failed(_))));
}

/// A world that is relit on a GPU, and its twin on the CPU.
struct Twins {
    recipe: Bake,
    grid: Grid,
    gpu: Arc<RelightGpu>,
    worlds: [Edited; 2],
}

impl Twins {
    fn new(recipe: &Bake, grid: Grid, gpu: Arc<Gpu>) -> Self {
        let world = Edited::of(&bake(recipe, &grid));
        Self {
            recipe: recipe.clone(),
            grid,
            gpu: RelightGpu::new(move || Ok(gpu)),
            worlds: [world.clone(), world],
        }
    }

    /// Sets a ball of voxels in both, and returns whether the GPU has lit it. `on_submit` hears the
    /// number of each submission.
    #[track_caller]
    fn edit(
        &mut self,
        centre: [i32; 3],
        material: MaterialId,
        mut on_submit: impl FnMut(usize),
    ) -> bool {
        let place = ball(&mut self.grid, centre, 2, material);
        let gpus = [Some((self.gpu.clone(), Duration::from_millis(16))), None];
        let mut is_from_gpu = false;
        for (world, gpu) in self.worlds.iter_mut().zip(gpus) {
            let edit = world.edit(&self.grid, place);
            let mut relighter = edit.relighter.clone();
            relighter.set_gpu(gpu);
            let (mut step, mut submissions) =
                (relighter.refine(edit.clone(), edit.positions()), 0..);
            let relit: Relit = loop {
                let (work, next) = match step {
                    RelightStep::Work(work, next) => (work, next),
                    RelightStep::Submit(work, next) => {
                        on_submit(submissions.next().unwrap());
                        (vec![work], next)
                    }
                    RelightStep::Done(relit) => break relit,
                };
                work.into_iter().for_each(|work| work());
                step = next();
            };
            is_from_gpu |= relit.is_from_gpu;
            world.apply(&edit, relit);
        }
        // The GPU takes a larger region, so it may be right where the CPU has left old light.
        let baked = Edited::of(&bake(&self.recipe, &self.grid));
        let [on_gpu, on_cpu] = self.worlds.each_ref().map(|world| difference(world, &baked));
        let apart = difference(&self.worlds[0], &self.worlds[1]);
        let is_as_good = on_gpu.0 < on_cpu.0 + 0.1 && on_gpu.1 <= on_cpu.1;
        assert!(
            apart.0 < 1.0 && is_as_good,
            "{apart:?} apart; from a bake {on_gpu:?} and {on_cpu:?}"
        );
        is_from_gpu
    }
}

#[test]
fn relights_match_the_cpu_and_a_room_whose_lamp_is_gone_is_exactly_black() {
    let mut twins = Twins::new(&day(), room(), GPU.clone());
    let (lamp, wall) = ([30, 8, 30], [43, 4, 36]);
    for (centre, material) in [(lamp, LAMP), (wall, ROCK), ([36, 8, 30], PANE), (lamp, AIR)] {
        assert!(twins.edit(centre, material, |_| {}));
    }
    assert!(is_black(&twins.worlds[0], |cell| ROOM.contains(cell)));
    assert!(twins.edit([34, 17, 32], AIR, |_| {}));
    assert!(!is_black(&twins.worlds[0], |cell| ROOM.contains(cell)));
}

#[test]
fn in_a_large_world_a_closed_room_is_lit_on_the_gpu_and_a_far_view_on_the_workers() {
    let rock = ROOM.grow(20);
    let mut grid = boxes(&[(rock.min, rock.max, ROCK), (ROOM.min, ROOM.max, AIR)]);
    for corner in [[-400, 0, -400], [400, 0, 400]] {
        grid.set(corner, ROCK);
    }
    let mut twins = Twins::new(&day().settings(Settings::draft()), grid, GPU.clone());
    assert!(twins.edit([30, 8, 30], LAMP, |_| {}));
    assert!(!twins.edit([65, 8, 30], ROCK, |_| {}));
}

#[test]
fn the_workers_take_over_from_a_device_that_is_lost_in_a_relight() {
    let (device, queue) = device(Default::default());
    let mut twins = Twins::new(&night(), room(), Gpu::new(&device, &queue).unwrap());
    assert!(!twins.edit([30, 8, 30], LAMP, |_| device.destroy()));
    assert!(!twins.edit([38, 8, 30], ROCK, |_| panic!("a lost device gets no more work")));
}
