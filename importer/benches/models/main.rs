//! The error and the cost of levels of detail, and the size and order of meshes, beside gltfpack 1.3.
//!
//! `cargo bench --bench models -- [errors] [times] [sizes]`. Real models are measured if `LODESTONE_CORPUS`
//! is set. CPU time and memory are read with GNU time.

mod distance;
mod errors;
mod gltfpack;
mod inputs;
mod sizes;
mod times;

use std::{fs, path::PathBuf};

use lodestone_testkit::{
    Project,
    bench::{has_corpus, heading, wants},
    corpus,
};

const IMPORTER: &str = env!("CARGO_BIN_EXE_importer");
const PARTS: [&str; 3] = ["errors", "times", "sizes"];

/// Groups of the corpus. `docs/performance.md` says which of them the simplifier's settings were chosen on.
const GROUPS: [(&str, &[&str]); 5] = [
    ("ToyCar", &["gltf/ToyCar-Meshopt.glb"]),
    (
        "Smooth props",
        &[
            "game/glass/TransmissionTest.glb",
            "gltf/IridescenceSuzanne.glb",
            "gltf/Avocado-Quantized.glb",
        ],
    ),
    ("Skinned characters", &["game/characters/Knight.glb", "gltf/Fox.glb"]),
    (
        "Kit pieces",
        &[
            "game/kit/floor_tile_large.glb",
            "game/kit/pillar.glb",
            "game/kit/table_long.glb",
            "game/kit/torch_mounted.glb",
            "game/kit/wall_corner.glb",
            "game/kit/wall_doorway.glb",
        ],
    ),
    ("A hard-edged level", &["game/levels/zdm2.glb"]),
];

fn main() {
    gltfpack::check_version();
    let folder = tempfile::tempdir().unwrap();
    let write = |name: &str, bytes: Vec<u8>| -> PathBuf {
        fs::write(folder.path().join(name), bytes).unwrap();
        folder.path().join(name)
    };
    if has_corpus("Real models") {
        for (name, paths) in GROUPS {
            let plain =
                |path: &&str| write(path.rsplit('/').next().unwrap(), inputs::plain(&corpus(path)));
            compare(name, &paths.iter().map(plain).collect::<Vec<_>>());
        }
    }
    let faceted = write("faceted.glb", inputs::rough_torus(400, false));
    compare("A flat-shaded torus of 160,000", &[write("faceted.glb", inputs::plain(&faceted))]);
    compare("A smooth torus of 1,000,000", &[write("torus.glb", inputs::rough_torus(1000, true))]);
}

fn compare(name: &str, models: &[PathBuf]) {
    heading(name);
    if wants("errors", &PARTS) {
        errors::compare(models);
    }
    if wants("times", &PARTS) {
        times::compare(models);
    }
    if let ([model], true) = (models, wants("sizes", &PARTS)) {
        sizes::compare(model);
    }
}

/// A project that holds each of `models` under its file's name.
fn project(models: &[PathBuf], platform: &str, mesh_rule: &str) -> Project {
    let pipeline = format!(
        "[platforms.desktop]\ntextures = \"rgba\"\nmax_texture_size = 4\n{platform}\n\
         [[rules]]\nmatch = \"*.glb\"\nmesh = {{ {mesh_rule} }}\n"
    );
    let project = Project::new(IMPORTER, &pipeline);
    for model in models {
        project.copy(model, model.file_name().unwrap().to_str().unwrap());
    }
    project
}
