//! A 1024×128×1024 world beside a 256×128×256 one of the same recipe, and a recook after one edit.

use std::{
    fs,
    process::Stdio,
    time::{Duration, Instant},
};

use lodestone_testkit::{DESKTOP, Project};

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

fn recipe(side: u32) -> String {
    let whole = format!("min = [0, 0, 0], max = [{side}, 128, {side}]");
    let deep = format!("min = [2, 2, 2], max = [{0}, 90, {0}]", side - 2);
    format!(
        r#"
        sky = {{ color = [0.4, 0.6, 1.0] }}
        sun = {{ direction = [-0.4, -1, -0.3], color = [3, 2.8, 2.5] }}
        [materials]
        rock = {{ color = [0.5, 0.45, 0.4] }}
        grass = {{ color = [0.2, 0.4, 0.1] }}
        amber = {{ emit = [20, 12, 5] }}
        blue = {{ emit = [5, 12, 20] }}
        [[layers]]
        terrain = {{ {whole}, relief = 36, material = "rock", cover = [{{ material = "grass", depth = 2 }}] }}
        [[layers]]
        caves = {{ {whole}, caverns = 0.1, scale = 64 }}
        [[layers]]
        scatter = {{ {deep}, spacing = 18, material = "amber", seed = 1 }}
        [[layers]]
        scatter = {{ {deep}, spacing = 18, material = "blue", seed = 2 }}
        "#
    )
}

pub fn run() {
    let cook_anew = |text: &str| {
        let project = Project::new(env!("CARGO_BIN_EXE_importer"), DESKTOP);
        let cost = cook(&project, text);
        (project, cost)
    };
    let [small, large] = [256, 1024].map(|side| {
        let (project, (seconds, peak)) = cook_anew(&recipe(side));
        let faces = Cooked::read(&project.built("desktop"), WORLD).faces();
        let each = seconds * 1e6 / faces as f64;
        let peak = peak.map_or("not measured".into(), |gb| format!("{gb:.2} GB"));
        println!("{side}×128×{side}: {faces} faces in {seconds:.1} s, {each:.1} µs a face");
        println!("  peak memory: {peak} (target: under 4 GB)");
        (project, seconds, each)
    });
    let ratio = large.2 / small.2;
    println!("  {ratio:.2}× the small world's time a face (target: at most 2)");

    let edited = recipe(1024) + &edit(&Cooked::read(&large.0.built("desktop"), WORLD));
    let (seconds, _) = cook(&large.0, &edited);
    let share = seconds / large.1;
    println!("one edit: {seconds:.1} s, {share:.2} of the whole cook (target: at most 0.25)");
    let recooked = large.0.list();
    drop(large);
    assert!(
        recooked == cook_anew(&edited).0.list(),
        "the recook differs"
    );
    println!("  it equals a clean cook");
}

/// The seconds of a cook and, on Linux, its peak resident memory in GB.
fn cook(project: &Project, text: &str) -> (f64, Option<f64>) {
    project.write(WORLD, text);
    let start = Instant::now();
    let mut command = project.command(&["cook"]);
    let mut child = command.stderr(Stdio::null()).spawn().unwrap();
    let mut peak = None;
    while child.try_wait().unwrap().is_none() {
        let status = fs::read_to_string(format!("/proc/{}/status", child.id()));
        peak = status.ok().and_then(|text| peak_gigabytes(&text)).or(peak);
        std::thread::sleep(Duration::from_millis(10));
    }
    assert!(child.wait().unwrap().success(), "the cook failed");
    (start.elapsed().as_secs_f64(), peak)
}

fn peak_gigabytes(status: &str) -> Option<f64> {
    let line = status.lines().find_map(|l| l.strip_prefix("VmHWM:"))?;
    let kibibytes: f64 = line.split_whitespace().next()?.parse().ok()?;
    Some(kibibytes * 1024.0 / 1e9)
}
