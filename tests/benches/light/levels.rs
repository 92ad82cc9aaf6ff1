//! Mesh levels of the corpus, baked with and without `--gpu`.

use std::fmt::Write;

use lodestone_importer::{CookOptions, Pipeline, Registry, open_gpu};
use lodestone_testkit::{
    bench::{Figure, has_corpus, heading, time_and_memory},
    corpus,
};
use lodestone_tests::Project;
use lodestone_voxel::gpu::GpuTurn;

const SCENE: &str = "level.scene.toml";
const DAYLIGHT: &str = "sky = { color = [0.5, 0.7, 1.0] }
sun = { direction = [-0.4, -1, -0.3], color = [3, 2.8, 2.5] }\n";

/// The dungeon's rooms along each side, and the floor tiles along each side of a room.
const ROOMS: u32 = 8;
const TILES: u32 = 3;

pub fn run() {
    if !has_corpus("Mesh levels") {
        return;
    }
    let arena = "[[objects]]\nmodel = 'levels/zdm2.glb'\n";
    compare("The arena zdm2", &["levels/zdm2.glb"], arena, 0.125);
    let kit = ["floor_tile_large", "wall", "wall_doorway", "barrel_large", "table_long"];
    let kit = kit.map(|name| format!("kit/{name}.glb"));
    let name = format!("A dungeon of {} rooms", ROOMS * ROOMS);
    compare(&name, &kit.each_ref().map(String::as_str), &dungeon(), 0.125);
}

/// Rooms with a doorway in each wall, two props and a lamp. One in four is open to the sky.
fn dungeon() -> String {
    let (mut scene, side) = (String::new(), 4.0 * TILES as f32);
    for room in 0..ROOMS * ROOMS {
        let [left, back] = [room % ROOMS, room / ROOMS].map(|count| count as f32 * side);
        let mut place = |what: &str, [x, y, z]: [f32; 3], degrees: u32| {
            let position = [left + x, y, back + z];
            writeln!(
                scene,
                "[[objects]]\n{what}\nposition = {position:?}\nrotation = [0, {degrees}, 0]"
            )
            .unwrap();
        };
        let (model, middle) =
            (|name| format!("model = 'kit/{name}.glb'"), |tile| 2.0 + 4.0 * tile as f32);
        for tile in 0..TILES * TILES {
            for &height in &[0.0, 4.05][..if room % 4 == 0 { 1 } else { 2 }] {
                place(
                    &model("floor_tile_large"),
                    [middle(tile % TILES), height, middle(tile / TILES)],
                    0,
                );
            }
        }
        // The other two walls are those of the next rooms.
        for tile in 0..TILES {
            let wall = model(if tile == TILES / 2 { "wall_doorway" } else { "wall" });
            place(&wall, [middle(tile), 0.0, 0.0], 0);
            place(&wall, [0.0, 0.0, middle(tile)], 90);
        }
        place(&model("barrel_large"), [3.0, 0.05, 3.5], 37 * room % 360);
        place(&model("table_long"), [8.0, 0.05, 7.0], 53 * room % 360);
        place("light = { intensity = 20, range = 16 }", [5.0, 3.0, 6.0], 0);
    }
    scene
}

/// Times cooks that only add `bake` to a scene, so that they import no model.
fn compare(name: &str, models: &[&str], objects: &str, texel: f32) {
    heading(&format!("{name}, at {texel} m a texel"));
    let unbaked = || {
        let project = crate::project();
        models.iter().for_each(|model| project.copy(&corpus(&format!("game/{model}")), model));
        project.write(SCENE, format!("{DAYLIGHT}{objects}"));
        project.cook();
        project.write(SCENE, format!("bake = {{ texel = {texel} }}\n{DAYLIGHT}{objects}"));
        project
    };
    // The first bake has the driver compile the shaders, which it then keeps.
    profile(&unbaked());
    let [(on_cpu, _), (on_gpu, memory)] = [&["cook"][..], &["cook", "--gpu"]]
        .map(|args| time_and_memory(&mut unbaked().command(args)));
    Figure::new("Its bake with `--gpu`", on_gpu, "s")
        .faster_than("one without", on_cpu)
        .at_least(8.0);
    memory.into_iter().for_each(|peak| Figure::new("Its peak memory", peak, "MB").record());
}

/// Cooks in this process, and prints the GPU's time by stage.
fn profile(project: &Project) {
    let stages = || GpuTurn::take().unwrap().gpu().profile();
    let (before, registry, mut options) = (stages(), Registry::builtin(), CookOptions::default());
    options.gpu = Some(open_gpu().unwrap());
    assert!(
        Pipeline::open(project.path("pipeline.toml"), &registry)
            .unwrap()
            .cook(&options)
            .is_success()
    );
    crate::print_stages(&before, &stages(), 1);
}
