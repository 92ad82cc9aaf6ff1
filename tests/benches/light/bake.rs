//! The kilometre world, cooked with and without `--gpu`, and its bake alone by stage.

use std::{convert::Infallible, time::Instant};

use lodestone_formats::{AssetId, chunk::Chunk, world::World};
use lodestone_importer::Build;
use lodestone_testkit::bench::{Figure, heading, hills, time_and_memory};
use lodestone_tests::{HILLS, Project};
use lodestone_voxel::{
    Bounds, Grid,
    bake::{Bake, Output, Pass, Runner, Task, Threads},
    gpu::Gpu,
};

pub fn run() {
    heading("The kilometre world");
    let cook = |args: &[&str]| {
        let project = crate::project();
        project.write(HILLS, hills(1024));
        let (seconds, memory) = time_and_memory(&mut project.command(args));
        (project, seconds, memory)
    };
    let (on_cpu, (project, seconds, memory)) = (cook(&["cook"]).1, cook(&["cook", "--gpu"]));
    Figure::new("A cook with `--gpu`", seconds, "s").faster_than("one without", on_cpu).record();
    memory.into_iter().for_each(|peak| Figure::new("Its peak memory", peak, "MB").record());

    let (bake, grid) = read(&project);
    let (gpu, threads) = (Gpu::open().unwrap(), Threads::default().0);
    let (before, on_cpu) = (gpu.profile(), seconds_of_light(&bake, &grid));
    let on_gpu = seconds_of_light(&bake.gpu(gpu.clone(), threads), &grid);
    Figure::new("Its light, from faces to chunks", on_gpu, "s")
        .faster_than("the cores", on_cpu)
        .at_least(5.0);
    crate::print_stages(&before, &gpu.profile(), 1);
}

/// The recipe and the voxels of a cooked world.
fn read(project: &Project) -> (Bake, Grid) {
    let build = Build::open(project.built("desktop")).unwrap();
    let world = World::from_blob(&build.blob(AssetId::of(HILLS)).unwrap()).unwrap();
    let mut grid = Grid::new();
    for entry in world.chunks.iter().take_while(|entry| entry.key.level == 0) {
        let chunk = Chunk::from_blob(build.blob(entry.id).unwrap()).unwrap();
        let cells = Bounds::of_cell(entry.key.position).scale(32).cells();
        cells.zip(chunk.voxels()).for_each(|(cell, id)| grid.set(cell, id));
    }
    let sun = world.sun.expect("the hills have a sun");
    let bake = Bake::new(HILLS, world.materials).sky(world.sky).sun(sun.direction, sun.color);
    (bake.settings(world.effort.into()), grid)
}

/// Notes when each pass starts and ends.
struct Timed(Vec<(Pass, Instant, Instant)>);

impl Runner for Timed {
    type Error = Infallible;

    fn run(&mut self, pass: Pass, tasks: Vec<Task>) -> Result<Vec<Output>, Infallible> {
        let (start, outputs) = (Instant::now(), Threads::default().run(pass, tasks));
        self.0.push((pass, start, Instant::now()));
        outputs
    }
}

/// From the end of meshing until the chunks of full detail are written, with no cache.
fn seconds_of_light(bake: &Bake, grid: &Grid) -> f64 {
    let mut passes = Timed(Vec::new());
    bake.run_grid(grid, &mut passes).unwrap();
    let meshed = passes.0[0].2;
    let spans = passes.0[1..]
        .iter()
        .map(|&(pass, start, end)| format!("{pass:?} {:.0?}–{:.0?}", start - meshed, end - meshed));
    println!("  after meshing: {}", spans.collect::<Vec<_>>().join(", "));
    let finish = passes.0.iter().find(|pass| pass.0 == Pass::Finish).unwrap();
    (finish.2 - meshed).as_secs_f64()
}
