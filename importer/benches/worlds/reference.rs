//! The sample world as it is cooked, beside a bake with no shortcuts: many rays and bounces, no
//! smoothing, and emitters that reach across the whole cave.

use std::{path::Path, time::Instant};

use lodestone_testkit::{DESKTOP, Project, bench::Figure};
use lodestone_voxel::{
    Bounds, Grid,
    bake::{Bake, Settings, Threads},
};

use crate::{cooked::Cooked, picture::Painter};

const WORLD: &str = "cave.world.toml";
const CAMERAS: [[f32; 5]; 3] =
    [[1.0, 3.0, 14.0, 2.0, 6.0], [-7.0, 2.0, -4.0, -110.0, 0.0], [7.0, 2.0, -13.0, 150.0, 5.0]];

/// A pixel is lit if a channel of the reference is at least this.
const LIT: u8 = 16;

pub fn run() {
    let sample = Path::new(env!("CARGO_MANIFEST_DIR")).join("../assets-src");
    let project = Project::new(env!("CARGO_BIN_EXE_importer"), DESKTOP);
    for name in [WORLD, "cave"] {
        project.copy(&sample.join(name), name);
    }
    let start = Instant::now();
    project.cook();
    let seconds = start.elapsed().as_secs_f64();
    let cooked = Cooked::read(&project.built("desktop"), WORLD);
    println!("{WORLD}: {} faces in {seconds:.1} s", cooked.faces());

    let reference = rebake(&cooked);
    let painters = [Painter::new(&cooked), Painter::new(&reference)];
    let folder = Path::new(env!("CARGO_TARGET_TMPDIR"));
    for (nth, camera) in CAMERAS.into_iter().enumerate() {
        let [ours, slow] = painters.each_ref().map(|p| p.draw(camera, 640, 360));
        let pairs = ours.pixels().zip(slow.pixels());
        let lit = pairs.filter(|(_, slow)| slow.0.iter().any(|&c| c >= LIT));
        let errors = lit.flat_map(|(a, b)| [0, 1, 2].map(|c| f64::from(a[c].abs_diff(b[c]))));
        let errors: Vec<_> = errors.collect();
        let mean = errors.iter().sum::<f64>() / errors.len() as f64;
        let what = format!("The sample's light against the reference, camera {nth}");
        Figure::new(what, mean, "levels").at_most(4.0);
        for (name, picture) in [("cooked", ours), ("reference", slow)] {
            let path = folder.join(format!("cave-{nth}-{name}.png"));
            picture.save(path).unwrap();
        }
    }
    println!("  the pictures are in {}", folder.display());
}

fn rebake(Cooked { world, chunks }: &Cooked) -> Cooked {
    let mut grid = Grid::new();
    for (&position, chunk) in chunks {
        let cells = Bounds::of_cell(position).scale(32).cells();
        cells.zip(chunk.voxels()).for_each(|(cell, material)| grid.set(cell, material));
    }
    let mut settings = Settings::best();
    (settings.shadow_rays, settings.bounce_rays) = (1024, 2048);
    (settings.bounces, settings.smoothing, settings.reach) = (12, 0, 256);
    let sun = world.sun.expect("the sample has a sun");
    let bake = Bake::new(WORLD, world.materials.clone())
        .voxel_size(world.voxel_size)
        .sky(world.sky)
        .sun(sun.direction, sun.color)
        .settings(settings);
    let baked = bake.run_grid(&grid, &mut Threads::default()).unwrap();
    let chunks = baked.world.chunks.iter().zip(baked.chunks);
    let fine = chunks.filter(|(entry, _)| entry.key.level == 0);
    Cooked {
        chunks: fine.map(|(entry, baked)| (entry.key.position, baked.chunk)).collect(),
        world: baked.world,
    }
}
