//! Mesh size, vertex cache order and the cost of a LOD chain, beside gltfpack.
//!
//! `GLTFPACK` names the build that is timed (default `gltfpack`), and `GLTFPACK_FOR_SIZES` a newer one
//! for sizes and order. ToyCar is measured if `LODESTONE_CORPUS` is set. Memory is read with GNU time.

mod inputs;
mod peer;

use std::{
    env, fs,
    path::{Path, PathBuf},
    process::Command,
    time::Instant,
};

use lodestone_formats::{
    Descriptor,
    mesh::{IndexWidth, Mesh},
};
use lodestone_importer::Build;
use lodestone_testkit::{
    Project, Run,
    bench::{Figure, has_corpus},
    corpus,
};

const IMPORTER: &str = env!("CARGO_BIN_EXE_importer");
const ROUNDS: usize = 5;

fn main() {
    let timed = env::var("GLTFPACK").unwrap_or("gltfpack".into());
    let sized = env::var("GLTFPACK_FOR_SIZES").unwrap_or(timed.clone());
    let folder = tempfile::tempdir().unwrap();
    let write = |name: &str, bytes: Vec<u8>| -> PathBuf {
        fs::write(folder.path().join(name), bytes).unwrap();
        folder.path().join(name)
    };
    if has_corpus("ToyCar") {
        let original = corpus("gltf/ToyCar-Meshopt.glb");
        let plain = write("car.glb", inputs::uncompressed(&original));
        // Older versions of gltfpack refuse a compressed file.
        let input = if sized == timed { &plain } else { &original };
        compare_sizes("ToyCar", &sized, input);
        compare_chains("ToyCar", &timed, &plain);
    }
    let torus = write("torus.glb", inputs::rough_torus());
    let name = "A million triangles";
    compare_sizes(name, &sized, &torus);
    compare_chains(name, &timed, &torus);
}

fn project(model: &Path, platform: &str, mesh_rule: &str) -> Project {
    let pipeline = format!(
        "[platforms.desktop]\ntextures = \"rgba\"\nmax_texture_size = 4\n{platform}\n\
         [[rules]]\nmatch = \"*.glb\"\nmesh = {{ {mesh_rule} }}\n"
    );
    let project = Project::new(IMPORTER, &pipeline);
    project.copy(model, "a.glb");
    project
}

/// The geometry of a file: its bytes, and the triangles of each primitive.
#[derive(Default)]
struct Geometry {
    bytes: u64,
    primitives: Vec<Vec<u32>>,
}

impl Geometry {
    fn megabytes(&self) -> f64 {
        self.bytes as f64 / 1e6
    }

    /// Vertices shaded for each triangle, with a FIFO cache of 16.
    fn acmr(&self) -> f64 {
        let shaded = self.primitives.iter().map(|indices| {
            let vertices = indices.iter().max().map_or(0, |&last| last as usize + 1);
            f64::from(
                meshopt::analyze_vertex_cache(indices, vertices, 16, 0, 0).vertices_transformed,
            )
        });
        shaded.sum::<f64>() * 3.0 / self.primitives.iter().map(Vec::len).sum::<usize>() as f64
    }
}

/// Full detail as it lies in the packs.
fn cooked(model: &Path, platform: &str) -> Geometry {
    let project = project(model, platform, "lods = []");
    project.cook();
    let (build, mut geometry) =
        (Build::open(project.built("desktop")).unwrap(), Geometry::default());
    for row in project.list() {
        let entry = build.find(row["name"].as_str().unwrap()).unwrap();
        if entry.kind != Mesh::KIND {
            continue;
        }
        let blob = build.blob(entry.id).unwrap();
        let mesh = Mesh::from_blob(&blob).unwrap();
        let bytes =
            mesh.decode_indices(&mesh.lods[0], blob.share(mesh.lods[0].indices).unwrap()).unwrap();
        let mut indices = peer::widen(&bytes, mesh.index_width == IndexWidth::U16);
        indices.truncate(mesh.lods[0].index_count as usize);
        geometry.bytes += entry.location.stored_len;
        geometry.primitives.push(indices);
    }
    geometry
}

fn compare_sizes(name: &str, gltfpack: &str, model: &Path) {
    let (ours, theirs) = (cooked(model, ""), peer::pack(gltfpack, model, &[]));
    let small = cooked(model, "compression = \"zstd\"");
    let their_small = peer::pack(gltfpack, model, &["-cc"]);
    let figure = |what, value, unit| Figure::new(format!("{name}: {what}"), value, unit);
    figure("ACMR", ours.acmr(), "").minus("gltfpack", theirs.acmr()).at_most(0.03);
    figure("ACMR, compressed", small.acmr(), "").minus("gltfpack", theirs.acmr()).record();
    figure("quantized", ours.megabytes(), "MB").over("gltfpack", theirs.megabytes()).at_most(1.1);
    figure("compressed", small.megabytes(), "MB")
        .over("`gltfpack -cc`", their_small.megabytes())
        .at_most(1.1);
}

/// A whole cold cook with three levels, against one `-si 0.25`: the best of several rounds of each.
fn compare_chains(name: &str, gltfpack: &str, model: &Path) {
    let mut best = [[f64::MAX; 3]; 2];
    for _ in 0..ROUNDS {
        let project = project(model, "", "lods = [0.5, 0.25, 0.1]");
        let ours = measure(&project, &[IMPORTER, "cook"]);
        let theirs = measure(
            &project,
            &[gltfpack, "-i", "assets-src/a.glb", "-o", "out.glb", "-si", "0.25"],
        );
        for (best, costs) in best.iter_mut().zip([ours, theirs]) {
            *best = std::array::from_fn(|at| best[at].min(costs[at]));
        }
    }
    let [ours, theirs] = best;
    let figure = |what, at: usize, unit| {
        Figure::new(format!("{name}: {what} of three LODs"), ours[at], unit)
            .over("`gltfpack -si 0.25`", theirs[at])
    };
    figure("time", 0, "s").at_most(1.5);
    figure("CPU time", 1, "s").record();
    figure("peak memory", 2, "MB").at_most(2.0);
}

/// Seconds, CPU seconds and peak megabytes.
fn measure(project: &Project, command: &[&str]) -> [f64; 3] {
    let start = Instant::now();
    let mut time = Command::new("/usr/bin/time");
    time.args(["-f", "%U %S %M"]).args(command).current_dir(project.path(""));
    let run = Run::from(time.output().expect("GNU time is needed")).success();
    let seconds = start.elapsed().as_secs_f64();
    let figures = run.stderr.lines().last().unwrap().split(' ');
    let figures: Vec<f64> = figures.map(|figure| figure.parse().unwrap()).collect();
    [seconds, figures[0] + figures[1], figures[2] * 1024.0 / 1e6]
}
