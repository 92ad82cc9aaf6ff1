//! Long runs of small edits under settings that seldom change, which is when a cook carries its plan
//! over and amends the live build. Each step is compared with a clean cook.
//!
//! `LODESTONE_SEEDS=1000` runs more histories than the usual few.

use std::{
    collections::{BTreeMap, HashSet},
    fs,
    path::PathBuf,
    sync::{Arc, atomic::Ordering::SeqCst},
};

use fastrand::Rng;
use lodestone_importer::{Build, CookOptions, Outcome, Pipeline, SeenSources, formats::BlobHash};
use lodestone_testkit::Project;

use crate::{edits, fixtures::*, recipe};

const STEPS: usize = 60;
const FOLDERS: [&str; 6] = ["", "a/", "a/deep/", "b/", "data/", "wip/"];
const STEMS: [&str; 4] = ["wood", "stone", "lamp", "rope"];
const KINDS: [&str; 12] = [
    "recipe",
    "recipe",
    "recipe",
    "recipe",
    "spare",
    "spare",
    "txt",
    "txt",
    "png",
    "gltf",
    "svg",
    "texture.toml",
];

/// Each history has one of each group.
const SETTINGS: [&[&str]; 5] = [
    &["", "ignore = [\"wip/\"]", "ignore = [\"rope.txt\", \"a/deep/*.png\"]"],
    &[
        "[platforms.desktop]",
        "[platforms.desktop]\ncompression = \"zstd\"",
        "[platforms.desktop]\nroots = [\"*.recipe\", \"a/**\", \"b/*.gltf\"]",
    ],
    &["", "[platforms.deck]\nroots = [\"**/wood.*\", \"**/lamp.*\"]", "[platforms.deck]"],
    &[
        "",
        "[[rules]]\nmatch = \"data/*\"\nimporter = \"raw\"\nbudget = \"2 kB\"",
        "[[rules]]\nmatch = \"data/*.txt\"\nimporter = \"raw\"\nbudget_each = \"850 B\"",
    ],
    &[
        "",
        "[[rules]]\nmatch = \"a/**\"\nallow = [\"odd\"]\ntexture = { mips = false }",
        "[[rules]]\nmatch = \"**\"\ntexture = { mips = false }\n\
         [[rules]]\nmatch = \"b/*\"\ntexture = { mips = true }",
    ],
];

type Files = BTreeMap<String, Vec<u8>>;

fn pick<T: Clone>(rng: &mut Rng, choices: &[T]) -> T {
    choices[rng.usize(..choices.len())].clone()
}

fn new_name(rng: &mut Rng, kind: &str) -> String {
    format!("{}{}.{kind}", pick(rng, &FOLDERS), pick(rng, &STEMS))
}

fn content(rng: &mut Rng, files: &Files, name: &str) -> Vec<u8> {
    // Nearly always a file that is cooked, so that most cooks succeed.
    let existing = |rng: &mut Rng, kind: &str| {
        let names = files.keys().filter(|other| other.ends_with(kind) && *other != name);
        let names: Vec<_> = names.filter(|other| !other.starts_with("wip/")).cloned().collect();
        if rng.u8(..20) == 0 { Some(new_name(rng, kind)) } else { rng.choice(names) }
    };
    match name.split_once('.').unwrap().1 {
        "png" => png(rng.u64(..4)),
        // Its picture may be missing, which is a warning.
        "svg" => {
            let link = existing(rng, "png").unwrap_or_default();
            format!("<svg width='8' height='8'><image width='8' height='8' href='/{link}'/></svg>")
                .into()
        }
        "texture.toml" => match existing(rng, "svg") {
            Some(drawing) if rng.bool() => format!("atlas.sprites = ['/{drawing}']").into(),
            _ => format!("size = 8\nnoise.seed = {}", rng.u8(..3)).into(),
        },
        "gltf" => {
            let map =
                existing(rng, "png").map(|map| "../".repeat(name.matches('/').count()) + &map);
            let slot = pick(rng, &[Slot::Color, Slot::Normal]);
            let bin = data_uri("application/octet-stream", &triangle_bin(1.0));
            gltf(&bin, map.as_deref().map(|map| (map, slot)).as_slice())
        }
        kind @ ("recipe" | "spare") => {
            let first = format!("say {}", pick(rng, &["one", "two", "three", "heavy"]));
            let lines = (0..rng.usize(..4)).filter_map(|_| {
                Some(match rng.u8(..18) {
                    0 | 1 => format!("try /{}", new_name(rng, "txt")),
                    2 => format!("locate {}", new_name(rng, "txt").to_uppercase()),
                    3 if rng.bool() => format!("list {}", pick(rng, &FOLDERS)),
                    3 => format!("glob {}**/*.txt", pick(rng, &FOLDERS)),
                    4 => format!("stem {}", pick(rng, &STEMS)),
                    5 => format!("needs /{}", existing(rng, "recipe")?),
                    6 => format!("needs-raw /{}", existing(rng, "recipe")?),
                    7 => format!("streams /{}", existing(rng, "recipe")?),
                    8 => format!("cooked /{}", existing(rng, "recipe")?),
                    9 => format!("cooked /{}#color", new_name(rng, "png")),
                    10 => format!("job {}", pick(rng, &STEMS)),
                    11 => "warn odd".into(),
                    12 => "box".into(),
                    13 => format!("streams /{}", existing(rng, "spare")?),
                    14 if kind == "recipe" => format!("cooked /{}", existing(rng, "spare")?),
                    14 | 15 if kind == "spare" => format!("normal-map /{}", existing(rng, "png")?),
                    15 | 16 => format!("is-source {}", new_name(rng, "spare")),
                    _ => (rng.u8(..4) == 0).then_some("fail")?.into(),
                })
            });
            [first].into_iter().chain(lines).collect::<Vec<_>>().join("\n").into()
        }
        _ => noise(rng.u64(..3), pick(rng, &[0, 17, 800, 800, 900])),
    }
}

fn change(rng: &mut Rng, files: &mut Files) {
    let existing = rng.choice(files.keys()).cloned();
    match (rng.u8(..12), existing) {
        // Only the bytes change, and nothing that an asset refers to.
        (0..3, Some(name)) if name.ends_with("recipe") => {
            files.get_mut(&name).unwrap().extend(format!("\nsay {}", rng.u8(..)).bytes());
        }
        (0..6, Some(name)) => drop(files.insert(name.clone(), content(rng, files, &name))),
        (6, Some(name)) => drop(files.remove(&name)),
        (7, Some(name)) => {
            let bytes = files.remove(&name).unwrap();
            files.insert(new_name(rng, name.split_once('.').unwrap().1), bytes);
        }
        (8, _) if rng.u8(..3) == 0 => {
            let folder = pick(rng, &FOLDERS[1..]);
            files.retain(|name, _| !name.starts_with(folder));
        }
        _ => {
            let kind = pick(rng, &KINDS);
            let name = new_name(rng, kind);
            files.insert(name.clone(), content(rng, files, &name));
        }
    }
}

/// Returns the paths that a watcher would have been told.
fn apply(project: &Project, from: &Files, to: &Files) -> HashSet<PathBuf> {
    let names = from.keys().chain(to.keys()).filter(|&name| from.get(name) != to.get(name));
    let names: HashSet<_> = names.collect();
    for &name in &names {
        match to.get(name) {
            Some(bytes) => project.write(name, bytes),
            None => fs::remove_file(project.source(name)).unwrap(),
        }
    }
    // Those that are empty go.
    FOLDERS[1..].iter().rev().for_each(|folder| drop(fs::remove_dir(project.source(folder))));
    names.into_iter().map(|name| project.source(name)).collect()
}

/// What crashes and failing disks leave. `last_state` is the state from before the last cook.
fn disturb(rng: &mut Rng, project: &Project, last_state: &[u8]) {
    let flip = |rng: &mut Rng, path: PathBuf| {
        let mut bytes = fs::read(&path).unwrap_or_default();
        if let Some(byte) = rng.choice(bytes.iter_mut()) {
            *byte ^= 1;
            fs::write(path, bytes).unwrap();
        }
    };
    match rng.u8(..40) {
        0 | 1 if !last_state.is_empty() => {
            fs::write(project.path(".lodestone/state"), last_state).unwrap()
        }
        2..5 => flip(rng, project.path(".lodestone/state")),
        5 => flip(rng, project.built("desktop").join("provenance")),
        6 => drop(fs::remove_dir_all(project.path(".lodestone/segments"))),
        7 => drop(project.run(&["gc"]).success()),
        _ => {}
    }
}

/// The build's identity, its provenance and the bytes of its packs, however those are laid out.
fn essence(project: &Project, platform: &str) -> (BlobHash, Vec<u8>, u64) {
    let build = Build::open(project.built(platform)).unwrap();
    for entry in build.index().entries().map(Result::unwrap) {
        assert_eq!(BlobHash::of(&build.bytes(entry.id).unwrap()), entry.hash);
    }
    let provenance = fs::read(project.built(platform).join("provenance")).unwrap();
    let packed = build.index().packs().map(|pack| pack.len.next_multiple_of(16) - 32).sum();
    (build.index().identity(), provenance, packed)
}

/// Returns how many of its cooks published a build without linking it whole.
fn run_history(seed: u64) -> usize {
    let rng = &mut Rng::with_seed(seed);
    let mut registry = recipe::registry(1);
    registry.nesting(edits::PROBE, edits::count_link::<3>);
    let mut settings = SETTINGS.map(|group| pick(rng, group));
    let incremental = project("");
    let (mut on_disk, mut next, mut good) = (Files::new(), Files::new(), Files::new());
    let (mut seen, mut last_state, mut amended) = (SeenSources::default(), Vec::new(), 0);
    for step in 0..STEPS {
        let place = format!("seed {seed}, step {step}");
        for _ in 0..if next.is_empty() { 12 } else { rng.usize(1..3) } {
            change(rng, &mut next);
        }
        if rng.u8(..30) == 0 {
            let group = rng.usize(..SETTINGS.len());
            settings[group] = pick(rng, SETTINGS[group]);
            // The build of a platform that has gone would be a warning.
            drop(fs::remove_dir_all(incremental.built("deck")));
        }
        incremental.configure(&settings.join("\n"));
        let mut paths = apply(&incremental, &on_disk, &next);
        on_disk = next.clone();
        disturb(rng, &incremental, &last_state);
        last_state = fs::read(incremental.path(".lodestone/state")).unwrap_or_default();

        let mut options = CookOptions::default();
        options.keep_going = rng.u8(..8) == 0;
        if rng.u8(..5) == 0 {
            options.platforms = vec!["desktop".into()];
        }
        let pipeline = Pipeline::open(incremental.path("pipeline.toml"), &registry).unwrap();
        let cook = |seen: &mut _| pipeline.cook_with(&options, &Arc::default(), Some(seen));
        // As under `--watch`: the events overflow, or are lost, or tell all.
        let events = rng.u8(..4);
        if events == 1 {
            paths.clear();
        }
        seen.expect_changes(Some(&paths).filter(|_| events != 0));
        edits::WHOLE_LINKS[3].store(0, SeqCst);
        let mut found = cook(&mut seen);
        let is_published = found.platforms.iter().any(|one| one.outcome == Outcome::Published);
        amended += usize::from(is_published && edits::WHOLE_LINKS[3].load(SeqCst) == 0);
        if events == 1 && seen.notice_change(Some(&pipeline), &|| false).unwrap() {
            found = cook(&mut seen);
        }

        let clean = project(&settings.join("\n"));
        apply(&clean, &Files::new(), &on_disk);
        let expected = recipe::cook(&clean, &options);
        // An empty build does not replace one with assets, which a clean cook does not have.
        if found.diagnostics.iter().any(|one| one.code() == "no-sources") {
            assert!(expected.platforms.iter().any(|one| one.assets == 0), "{place}");
            continue;
        }
        assert_eq!(found.diagnostics, expected.diagnostics, "{place}");
        assert_eq!(found.skipped, expected.skipped, "{place}");
        for (found, expected) in found.platforms.iter().zip(&expected.platforms) {
            let has_failed = [found, expected].map(|one| one.outcome == Outcome::Failed);
            assert!(has_failed[0] == has_failed[1] && found.assets == expected.assets, "{place}");
            if !has_failed[0] {
                let [found, expected] = [&incremental, &clean].map(|one| essence(one, &found.name));
                assert_eq!(found, expected, "{place}");
            }
        }
        if expected.is_success() {
            good = on_disk.clone();
        } else if rng.u8(..4) > 0 {
            next = good.clone();
        }
    }
    amended
}

#[test]
fn incremental_cooks_after_small_edits_equal_clean_ones() {
    let seeds = lodestone_testkit::seeds(8);
    let amended: usize = (0..seeds).map(run_history).sum();
    assert!(amended > seeds as usize * STEPS / 8, "only {amended} cooks amended the build");
}
