//! The CPU time of eight shards, beside that of one cook in the same run.
//!
//! `cargo bench -p lodestone-importer --bench shards [-- SOURCE_FOLDER]`. Without a folder it makes
//! a mixed project. Needs bash, whose `times` gives the CPU time.

#[allow(dead_code)]
#[path = "../tests/models/author.rs"]
mod author;

use std::{fs, path::PathBuf, process::Command};

use author::{Gltf, Shape};
use image::{Rgba, RgbaImage};
use lodestone_testkit::{
    DESKTOP, Project, Run,
    bench::{Figure, cpu_seconds},
    copy_tree,
};
use serde_json::{Value, json};

const SHARDS: usize = 8;
/// CPU time varies with what shares the core, so each figure is the least of this many.
const ROUNDS: usize = 3;

fn main() {
    let importer = std::env::var_os("LODESTONE_IMPORTER");
    let importer = importer.map_or(env!("CARGO_BIN_EXE_importer").into(), PathBuf::from);
    let raw = "[[rules]]\nmatch = \"audio/**\"\nimporter = \"raw\"\n";
    let project = Project::new(&importer, &format!("{DESKTOP}{raw}"));
    match std::env::args().skip(1).find(|arg| !arg.starts_with('-')) {
        Some(folder) => project.copy(folder.as_ref(), ""),
        None => fill(&project),
    }
    let cook = |args: &[&str], least: &mut f64| {
        for folder in [".lodestone", "assets-built", "own"] {
            let _ = fs::remove_dir_all(project.path(folder));
        }
        let mut timed = Command::new("bash");
        timed.args(["-c", "\"$@\" && LC_ALL=C times >&2", "-"]);
        timed.arg(&importer).args(["cook", "--json"]).args(args);
        let run = Run::from(timed.current_dir(project.path("")).output().unwrap()).success();
        *least = least.min(cpu_seconds(&run.stderr));
        run.json()
    };
    let encoded = |report: &Value| {
        let count = |kind| report["encoded"][kind].as_u64().unwrap();
        count("texture") + count("mesh")
    };

    let (mut one, mut link, mut clone) = (f64::MAX, f64::MAX, f64::MAX);
    let mut times = [f64::MAX; SHARDS];
    let (mut alone, mut linked, mut cloned) = (Value::Null, Value::Null, Value::Null);
    let mut encoded_by_shards = 0;
    for _ in 0..ROUNDS {
        let _ = fs::remove_dir_all(project.path("shared"));
        alone = cook(&[], &mut one);
        encoded_by_shards = 0;
        for (index, time) in times.iter_mut().enumerate() {
            // A cache for each, since shards that start together gain nothing from each other.
            let shard = format!("{index}/{SHARDS}");
            let report = cook(&["--shard", &shard, "--remote-cache", "./own"], time);
            encoded_by_shards += encoded(&report);
            copy_tree(&project.path("own"), &project.path("shared"));
        }
        linked = cook(&["--remote-cache", "./shared"], &mut link);
        cloned = cook(&["--remote-cache", "./shared"], &mut clone);
    }
    let total = times.iter().sum::<f64>();
    let largest = times.iter().copied().fold(0.0, f64::max);

    println!("shards     {times:.2?} s");
    println!("one cook   {one:6.2} s, {} assets", alone["platforms"][0]["assets"]);
    println!("the link   {link:6.2} s, {} encoded", encoded(&linked));
    println!("a clone    {clone:6.2} s, {} cooked", cloned["cooked"]);
    Figure::new("The largest of eight shards, CPU time", largest, "s")
        .over("their mean", total / SHARDS as f64)
        .at_most(1.3);
    Figure::new("All shards", total, "s").over("one cook", one).at_most(1.25);
    Figure::new("All shards and the link", total + link, "s").over("one cook", one).record();
    let encodings = (encoded_by_shards + encoded(&linked)) as f64;
    Figure::new("Their encodings", encodings, "")
        .over("one cook", encoded(&alone) as f64)
        .at_most(1.0);
}

/// 120 textures, 60 models that embed one texture and share another, 40 raw files and a world.
fn fill(project: &Project) {
    let rng = &mut fastrand::Rng::with_seed(1);
    for number in 0..120 {
        let role = ["color", "color", "normal", "mask"][number % 4];
        project.write(&format!("maps/{number}_{role}.png"), picture(rng));
    }
    for number in 0..60 {
        let mut shape = Shape::sphere(rng.u32(16..128));
        let [waves, height] = [rng.f32() * 40.0, rng.f32() * 0.05];
        for point in &mut shape.positions {
            let bump = (waves * point[0]).sin() * (waves * point[1]).cos();
            *point = point.map(|it| it * (1.0 + height * bump));
        }
        let mut gltf = Gltf::new();
        let color = gltf.embedded_texture(&picture(rng));
        let normal = gltf.linked_texture(&format!("../maps/{}_normal.png", number % 20 * 4 + 2));
        let material = json!({
            "pbrMetallicRoughness": {"baseColorTexture": {"index": color}},
            "normalTexture": {"index": normal},
        });
        gltf.push("materials", material);
        gltf.show("rock", &shape, Some(0));
        project.write(&format!("props/{number}.glb"), gltf.glb());
    }
    for number in 0..40 {
        let mut bytes = vec![0; 500_000];
        rng.fill(&mut bytes);
        project.write(&format!("audio/{number}.ogg"), bytes);
    }
    project.write("hills.world.toml", WORLD);
}

/// Waves under grain. One in four is in flat bands, and so far quicker to encode.
fn picture(rng: &mut fastrand::Rng) -> Vec<u8> {
    let side = [128, 256, 256, 512, 512, 1024][rng.usize(..6)];
    let (grain, step) = if rng.u8(..4) == 0 { (0.0, 64) } else { (rng.f32() * 30.0, 1) };
    let waves = [(); 3].map(|()| [rng.f32() * 0.05, rng.f32() * 0.05]);
    author::encode(&RgbaImage::from_fn(side, side, |x, y| {
        let [r, g, b] = waves.map(|[u, v]| {
            let wave = (u * x as f32).sin() * (v * y as f32).cos();
            (110.0 + 100.0 * wave + grain * rng.f32()) as u8 / step * step
        });
        Rgba([r, g, b, 255])
    }))
}

const WORLD: &str = r#"
sky = { color = [0.4, 0.6, 1.0] }
sun = { direction = [-0.4, -1, -0.3], color = [3, 2.8, 2.5] }
materials.rock = { color = [0.5, 0.45, 0.4] }

[[layers]]
terrain = { min = [0, 0, 0], max = [256, 64, 256], material = "rock" }

[[layers]]
caves = { min = [0, 0, 0], max = [256, 48, 256] }
"#;
