//! A 1024×128×1024 world beside a 256×128×256 one of the same recipe, and a recook after one edit.

use lodestone_testkit::{
    DESKTOP, Project,
    bench::{Figure, hills, time_and_memory},
};
use lodestone_voxel::Bounds;

use crate::cooked::Cooked;

const WORLD: &str = "hills.world.toml";

/// Layers that widen a cave near the middle of the world, deep underground, and light it.
fn edit(cooked: &Cooked) -> String {
    let mut chunks = (16..32).map(|x| ([x, 1, 16], &cooked.chunks[&[x, 1, 16]]));
    let (position, chunk) = chunks.find(|(_, c)| c.face_count() > 2000).unwrap();
    let open = chunk.probes()[chunk.probes().len() / 2].cell;
    let lamp = Bounds::of_cell([0, 1, 2].map(|a| 32 * position[a] + i32::from(open[a])));
    let layer = |Bounds { min, max }, material| {
        format!("[[layers]]\nbox = {{ min = {min:?}, max = {max:?}, material = {material:?} }}\n")
    };
    layer(lamp.grow(4), "air") + &layer(lamp, "amber")
}

pub fn run() {
    let cook_anew = |text: &str| {
        let project = Project::new(env!("CARGO_BIN_EXE_importer"), DESKTOP);
        let cost = cook(&project, text);
        (project, cost)
    };
    let [small, large] = [256, 1024].map(|side| {
        let (project, (seconds, peak)) = cook_anew(&hills(side));
        let faces = Cooked::read(&project.built("desktop"), WORLD).faces();
        let each = seconds * 1e6 / faces as f64;
        let what = format!("{side}×128×{side}, {faces} faces");
        Figure::new(what, seconds, "s").record();
        if let Some(peak) = peak {
            Figure::new("Its peak memory", peak, "MB").at_most(4000.0);
        }
        (project, seconds, each)
    });
    Figure::new("Its time a face", large.2, "µs").over("the small world", small.2).at_most(2.0);

    let edited = hills(1024) + &edit(&Cooked::read(&large.0.built("desktop"), WORLD));
    let (seconds, _) = cook(&large.0, &edited);
    Figure::new("One edit in it", seconds, "s").over("the whole cook", large.1).at_most(0.25);
    let recooked = large.0.list();
    drop(large);
    assert!(recooked == cook_anew(&edited).0.list(), "the recook differs");
    println!("  it equals a clean cook");
}

fn cook(project: &Project, text: &str) -> (f64, Option<f64>) {
    project.write(WORLD, text);
    time_and_memory(&mut project.command(&["cook"]))
}
