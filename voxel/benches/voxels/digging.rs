//! Digs of radius 3 in the cave, from new voxels to finished chunks, beside its whole bake.
//!
//! A dig's time is that of its draft, its final light and mixing the corners of both. Each starts
//! cold, with no chunk prepared for tracing.

#[path = "../../tests/light/edited.rs"]
mod edited;

use std::time::Instant;

use lodestone_formats::{chunk::Facing, world::MaterialId};
use lodestone_testkit::bench::Figure;
use lodestone_voxel::{
    Bounds, Gains, Grid,
    bake::{Threads, relight::MARGIN},
    corner_light,
};

use self::edited::{Edited, Error, ball};
use crate::{cave, fastest};

const RADIUS: i32 = 3;
const DIGS: usize = 24;

pub fn run(grid: &Grid) {
    let (bake, threads) = (cave::bake(), Threads::default().0);
    let baked =
        |grid: &Grid| bake.run_grid(grid, &mut Threads(threads)).expect("the cave is valid");
    let (whole, cooked) = fastest(2, || baked(grid));
    println!("digging on {threads} threads; the whole bake takes {whole:.2} s");
    let cooked = Edited::of(&cooked);
    let before = cooked.picture();

    // Places on the cave's walls, by whether the dig removes ore.
    let is_ore = |id| cooked.world.material(id).is_some_and(|material| material.group.is_some());
    let mut walls: Vec<([i32; 3], Facing)> = before.keys().copied().collect();
    walls.retain(|(cell, _)| cave::BOUNDS.grow(-8).contains(*cell) && cell[1] < 100);
    walls.sort_unstable();
    fastrand::Rng::with_seed(5).shuffle(&mut walls);
    let walls = || walls.iter().map(|(cell, _)| *cell);
    let in_rock = walls().filter(|&cell| {
        let mut around = Bounds::of_cell(cell).grow(RADIUS + 1).cells();
        !around.any(|cell| is_ore(grid.get(cell)))
    });
    let at_ore = walls().filter(|&cell| is_ore(grid.get(cell)));
    let kinds: [(_, Vec<_>, _); 2] = [
        ("in rock", in_rock.take(DIGS).collect(), 100.0),
        ("at an emitter", at_ore.take(DIGS).collect(), 25.0),
    ];

    for (name, places, target) in kinds {
        let (mut relit, mut grid) = (cooked.clone(), grid.clone());
        let (mut drafts, mut times, mut faces) = (Vec::new(), Vec::new(), 0);
        for centre in places {
            let place = ball(&mut grid, centre, RADIUS, MaterialId::AIR);
            let only: Vec<_> = place.grow(MARGIN).blocks(32).cells().collect();
            let edit = relit.edit(&grid, place);
            let start = Instant::now();
            let draft = edit.relighter.draft(edit.clone(), edit.positions(), &only);
            let draft = draft.finish(threads);
            drafts.push(start.elapsed().as_secs_f64());
            let refined = edit.relighter.refine_or_sketch(edit.clone(), edit.positions());
            let mut refined = refined.finish(threads);
            if refined.is_rough {
                refined = edit.relighter.refine(edit.clone(), edit.positions()).finish(threads);
            }
            for (_, chunk) in draft.chunks.iter().chain(&refined.chunks) {
                std::hint::black_box(corner_light(chunk, &Gains::default()));
            }
            times.push(start.elapsed().as_secs_f64());
            faces += refined.faces;
            relit.apply(&edit, refined);
        }
        let mean = |times: &[f64]| times.iter().sum::<f64>() / times.len() as f64;
        let slowest = times.iter().copied().fold(0.0, f64::max);
        Figure::new(format!("A dig {name}"), mean(&times) * 1e3, "ms")
            .faster_than("the whole bake", whole * 1e3)
            .at_least(target);
        Figure::new("The slowest", slowest * 1e3, "ms").record();
        let error = Error::of(&before, &relit.picture(), &Edited::of(&baked(&grid)).picture());
        Figure::new("Their light against a full bake", error.mean.into(), "levels").at_most(4.0);
        println!(
            "    the draft {:.1} ms; {} faces lit a dig; of {} changed faces, {} are out by over 8",
            mean(&drafts) * 1e3,
            faces / DIGS,
            error.changed,
            error.wrong,
        );
    }
}
