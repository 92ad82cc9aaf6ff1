//! After any history of edits, an incremental cook gives the same assets as a clean one.
//!
//! `LODESTONE_SEEDS=1000` runs more histories than the usual few.

use std::{collections::BTreeMap, fs, num::NonZeroUsize, time::SystemTime};

use fastrand::Rng;
use lodestone_importer::{Build, CookOptions, Report, formats::BlobHash};
use lodestone_testkit::Project;

use crate::{fixtures::*, fonts, recipe};

const STEPS: usize = 30;
const FOLDERS: [&str; 3] = ["", "props/", "data/"];
const STEMS: [&str; 3] = ["wood", "stone", "bark_n"];
const KINDS: [&str; 12] =
    ["png", "png", "gltf", "bin", "fbx", "wgsl", "recipe", "txt", "wav", "ttf", "md", "world.toml"];

/// Everything that a cook depends on.
#[derive(Clone, Default)]
struct Version {
    files: BTreeMap<String, Vec<u8>>,
    settings: [usize; 10],
}

fn pick<T: Copy>(rng: &mut Rng, choices: &[T]) -> T {
    choices[rng.usize(..choices.len())]
}

fn name_of(rng: &mut Rng, kind: &str) -> String {
    format!("{}{}.{kind}", pick(rng, &FOLDERS), pick(rng, &STEMS))
}

/// Usually a file that exists, so that most cooks succeed.
fn reference(rng: &mut Rng, version: &Version, kind: &str) -> String {
    let existing: Vec<_> = version.files.keys().filter(|name| name.ends_with(kind)).collect();
    if existing.is_empty() || rng.u8(..8) == 0 {
        name_of(rng, kind)
    } else {
        pick(rng, &existing).clone()
    }
}

fn content(rng: &mut Rng, version: &Version, name: &str) -> Vec<u8> {
    let root = "../".repeat(name.matches('/').count());
    let variant = rng.u64(..4);
    let mut refer = |kind| format!("{root}{}", reference(rng, version, kind));
    match name.split_once('.').unwrap().1 {
        "png" => png(variant),
        "wav" => {
            let file = ["u8.wav", "ima.wav", "looped.flac", "bare.mp3"][variant as usize];
            fs::read(format!("{}/tests/cases/sounds/{file}", env!("CARGO_MANIFEST_DIR"))).unwrap()
        }
        "ttf" => {
            fonts::made(["boxes.ttf", "boxes.woff2", "boxes.otf", "old.ttf"][variant as usize])
        }
        "md" => ["A", "AV", "fi", "Z"][variant as usize].into(),
        "bin" => triangle_bin(1.0 + variant as f32),
        "gltf" if variant == 0 => embedded_gltf([0, 5]),
        "gltf" => {
            let slot = [Slot::Color, Slot::Normal][variant as usize % 2];
            gltf(&refer("bin"), &[(&refer("png"), slot), (&refer("png"), Slot::Color)])
        }
        "fbx" => fbx(&refer("png")).into(),
        "wgsl" if variant == 0 => format!("#include \"{}\"\n", refer("wgsl")).into(),
        "wgsl" => format!("const A = {variant};\n").into(),
        "recipe" => {
            let (file, target) = (refer("txt"), refer("png"));
            let last = [
                format!("needs {target}"),
                "warn odd".into(),
                "quality".into(),
                "list data".into(),
            ];
            format!("try {file}\nstem wood\njob j{variant}\nwait w\n{}", last[variant as usize])
                .into()
        }
        "world.toml" => format!(
            "sky = {{ color = [1, 1, 1] }}\n[materials]\nrock = {{ color = [0.5, 0.5, 0.5] }}\n\
             [[layers]]\nbox = {{ min = [31, 0, 0], max = [{}, 1, 2], material = \"rock\" }}\n",
            32 + variant
        )
        .into(),
        _ => noise(variant, 16),
    }
}

fn pipeline(settings: [usize; 10]) -> String {
    let choose =
        |setting: usize, choices: &[&'static str]| choices[settings[setting] % choices.len()];
    [
        choose(0, &["", "quality = \"draft\""]),
        choose(
            1,
            &[
                "",
                "ignore = [\"props/*.png\"]",
                "ignore = [\"**/stone.*\"]",
                "ignore = [\"props\"]",
            ],
        ),
        "[platforms.desktop]",
        choose(2, &["", "textures = \"rgba\"", "max_texture_size = 4"]),
        choose(3, &["", "compression = \"zstd\"", "sound = { codec = \"vorbis\", channels = 1 }"]),
        "[platforms.mobile]\ntextures = \"astc\"\ncompression = \"zstd\"",
        choose(8, &["", "layout = \"files\""]),
        "[platforms.web]\nlayout = \"files\"",
        choose(9, &["", "textures = \"png\"", "roots = [\"**/*.gltf\", \"**/wood.*\"]"]),
        choose(4, &["", "[[rules]]\nmatch = \"data/*\"\nimporter = \"raw\""]),
        choose(
            5,
            &[
                "",
                "[[rules]]\nmatch = \"**/wood.*\"\ntexture = { mips = false }\nsound.loop = true",
            ],
        ),
        choose(
            6,
            &["", "[[rules]]\nmatch = \"props/*\"\nplatforms = [\"mobile\"]\nmesh = { lods = [] }"],
        ),
        "[[rules]]\nmatch = \"**/{wood,stone}.ttf\"\nfont = { text = \"**/*.md\" }",
        choose(7, &["", "[[rules]]\nmatch = \"**\"\nallow = [\"odd\", \"texture-not-found\"]"]),
    ]
    .join("\n")
}

fn change(rng: &mut Rng, version: &mut Version, past: &[Version]) {
    let names: Vec<_> = version.files.keys().cloned().collect();
    let existing = (!names.is_empty()).then(|| names[rng.usize(..names.len())].clone());
    match (rng.u8(..12), existing) {
        (0..3, Some(name)) => {
            let bytes = content(rng, version, &name);
            version.files.insert(name, bytes);
        }
        (3, Some(name)) => drop(version.files.remove(&name)),
        (action @ (4 | 5), Some(name)) => {
            let bytes = version.files[&name].clone();
            if action == 4 {
                version.files.remove(&name);
            }
            version.files.insert(name_of(rng, name.split_once('.').unwrap().1), bytes);
        }
        (6 | 7, _) => version.settings[rng.usize(..10)] += 1,
        (8, _) if !past.is_empty() => *version = past[rng.usize(..past.len())].clone(),
        _ => {
            let kind = pick(rng, &KINDS);
            let name = name_of(rng, kind);
            let bytes = content(rng, version, &name);
            version.files.insert(name, bytes);
        }
    }
}

/// Touches only what differs, and gives every file the same old mtime.
fn apply(project: &Project, from: &Version, to: &Version) {
    for name in from.files.keys().filter(|&name| !to.files.contains_key(name)) {
        fs::remove_file(project.source(name)).unwrap();
    }
    for (name, bytes) in
        to.files.iter().filter(|&(name, bytes)| from.files.get(name) != Some(bytes))
    {
        project.write(name, bytes);
        set_mtime(&project.source(name), SystemTime::UNIX_EPOCH);
    }
    project.configure(&pipeline(to.settings));
}

/// Things that happen to a project's other folders, none of which may change the result.
fn disturb(rng: &mut Rng, project: &Project) {
    match rng.u8(..24) {
        0 => drop(fs::remove_file(project.path(".lodestone/state"))),
        1 => drop(fs::remove_dir_all(project.path(".lodestone/segments"))),
        2 => drop(fs::remove_dir_all(project.path("assets-built"))),
        3 => drop(project.run(&["gc"]).success()),
        4 => drop(fs::remove_dir_all(project.path(".lodestone/ledgers"))),
        5..12 => let_files_settle(),
        _ => {}
    }
}

fn identities(project: &Project, report: &Report) -> Vec<Option<BlobHash>> {
    let platforms = report.platforms.iter();
    platforms
        .map(|platform| {
            let is_built = platform.outcome != lodestone_importer::Outcome::Failed;
            let folder = project.built(&platform.name);
            is_built.then(|| match fs::read(folder.join("manifest.json")) {
                Ok(manifest) => BlobHash::of(&manifest),
                Err(_) => Build::open(folder).unwrap().index().identity(),
            })
        })
        .collect()
}

/// Returns how many of its cooks succeeded.
fn run_history(seed: u64) -> usize {
    let rng = &mut Rng::with_seed(seed);
    let incremental = project("");
    let (mut on_disk, mut next, mut good) = (Version::default(), Version::default(), Vec::new());
    for step in 0..STEPS {
        for _ in 0..if step == 0 { 8 } else { rng.usize(..3) } {
            change(rng, &mut next, &good);
        }
        apply(&incremental, &on_disk, &next);
        on_disk = next.clone();
        disturb(rng, &incremental);

        let mut options = CookOptions::default();
        if rng.u8(..5) == 0 {
            options.platforms = vec![pick(rng, &["desktop", "mobile", "web"]).into()];
        }
        let clean = project("");
        apply(&clean, &Version::default(), &on_disk);
        let expected = recipe::cook(&clean, &options);
        options.jobs = NonZeroUsize::new(rng.usize(1..5));
        options.compact = rng.u8(..6) == 0;
        let found = recipe::cook(&incremental, &options);

        let place = format!("seed {seed}, step {step}");
        // An empty build does not replace one with assets, which a clean cook does not have.
        if found.diagnostics.iter().any(|it| it.code() == "no-sources") {
            assert!(expected.platforms.iter().any(|it| it.assets == 0), "{place}");
            continue;
        }
        assert_eq!(found.diagnostics, expected.diagnostics, "{place}");
        assert_eq!(found.skipped, expected.skipped, "{place}");
        assert_eq!(identities(&incremental, &found), identities(&clean, &expected), "{place}");
        if !expected.is_success() {
            // Stay broken for a while at times, but do not spend the whole history so.
            if rng.u8(..3) > 0 {
                next = good.last().cloned().unwrap_or_default();
            }
            continue;
        }
        good.push(on_disk.clone());
        for platform in &found.platforms {
            let [found, expected] = [&incremental, &clean].map(|it| it.built(&platform.name));
            if expected.join("manifest.json").exists() {
                assert!(files_in(&found) == files_in(&expected), "{place}");
                continue;
            }
            assert!(!options.compact || files_in(&found) == files_in(&expected), "{place}");
            let build = Build::open(found).unwrap();
            for entry in build.index().entries().map(Result::unwrap) {
                assert_eq!(BlobHash::of(&build.bytes(entry.id).unwrap()), entry.hash, "{place}");
            }
        }
    }
    good.len()
}

#[test]
fn incremental_cooks_equal_clean_ones() {
    let seeds = lodestone_testkit::seeds(8);
    let successes: usize = (0..seeds).map(run_history).sum();
    // Two failures agree too easily to prove much.
    assert!(successes > seeds as usize * STEPS / 2, "only {successes} cooks succeeded");
}
