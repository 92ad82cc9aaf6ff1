//! Changes that no stat shows, `--recheck`, and where `explain` says that a result came from.

use std::{fs, path::PathBuf, sync::Mutex};

use lodestone_importer::{
    Context, CookOptions, Importer, Job, Notes, Pipeline, Registry, Report, Result, formats::Kind,
};
use lodestone_testkit::{DESKTOP, Project};
use serde::Serialize;

use crate::fixtures::*;

fn cook_with(importer: impl Importer, project: &Project, options: &CookOptions) -> Report {
    let mut registry = Registry::builtin();
    registry.importer(importer);
    let pipeline = Pipeline::open(project.path("pipeline.toml"), &registry).unwrap();
    let report = pipeline.cook(options);
    assert!(report.is_success(), "{report:?}");
    report
}

/// Copies `lib/text`. Once, it reads that while another folder is in the place of `lib`.
struct Swapper(Mutex<Option<[PathBuf; 3]>>);

impl Importer for Swapper {
    fn name(&self) -> &'static str {
        "swapper"
    }

    fn version(&self) -> u32 {
        1
    }

    fn suffixes(&self) -> &'static [&'static str] {
        &[".copy"]
    }

    fn import(&self, cx: &mut Context<'_>) -> Result<()> {
        let paths = self.0.lock().unwrap().take();
        let swap = || {
            if let Some([lib, other, spare]) = &paths {
                for (from, to) in [(lib, spare), (other, lib), (spare, other)] {
                    fs::rename(from, to).unwrap();
                }
            }
        };
        swap();
        let text = cx.read("lib/text").map_or(Vec::new(), |text| text.to_vec());
        swap();
        cx.emit(cx.name(), Kind::RAW, text);
        Ok(())
    }
}

#[test]
fn a_folder_that_is_swapped_during_a_cook_and_back_is_cooked_again() {
    for (other_file, seen) in [("other/text", "wrong"), ("other/nothing", "")] {
        let project = project(DESKTOP);
        project.write("a.copy", "-");
        project.write("lib/text", "right");
        fs::create_dir(project.path("other")).unwrap();
        fs::write(project.path(other_file), "wrong").unwrap();
        let_files_settle();
        let paths = ["assets-src/lib", "other", "spare"].map(|it| project.path(it));
        for (swap, expected) in [(Some(paths), seen), (None, "right")] {
            cook_with(Swapper(swap.into()), &project, &CookOptions::default());
            assert_eq!(blob(&project, "a.copy").unwrap(), expected.as_bytes());
        }
    }
}

/// Maps a file such that the next write through the map changes no stat, as a failing disk would.
/// Linux sets the times only at the first write to a page.
#[cfg(target_os = "linux")]
#[allow(unsafe_code)]
fn map_for_damage(path: &std::path::Path) -> memmap2::MmapMut {
    let file = fs::File::options().read(true).write(true).open(path);
    // SAFETY: nothing else writes to the file, or cuts it short, while it is mapped.
    let mut map = unsafe { memmap2::MmapMut::map_mut(&file.unwrap()) }.unwrap();
    let same = std::hint::black_box(map.to_vec());
    map.copy_from_slice(&same);
    let_files_settle();
    map
}

#[cfg(target_os = "linux")]
#[test]
fn after_damage_with_no_new_stat_the_cook_that_verify_advises_heals() {
    let project = raw_project();
    project.write("data/a", noise(1, 500));
    project.cook();
    let good = files_in(&project.built("desktop"));
    let files = good.keys().filter(|name| *name != "lock");
    for (name, ask_verify) in files.flat_map(|name| [(name, true), (name, false)]) {
        let mut map = map_for_damage(&project.built("desktop").join(name));
        project.cook();
        *map.last_mut().unwrap() ^= 1;
        if ask_verify {
            let verify = project.run(&["verify"]).exits_with(1);
            verify.says(&["run `importer cook`"]);
            project.cook();
        } else {
            project.run(&["cook", "--recheck"]).success();
        }
        assert!(files_in(&project.built("desktop")) == good, "{name}");
    }
}

#[cfg(target_os = "linux")]
#[test]
fn unseen_damage_is_not_copied_into_a_new_pack() {
    let project = raw_project();
    project.write("data/a", "first");
    project.write("data/z", "kept");
    project.cook();
    let packs = project.built("desktop").join("packs");
    let mut map = map_for_damage(&packs.join(files_in(&packs).keys().next().unwrap()));
    project.cook();
    *map.last_mut().unwrap() ^= 1;
    project.write("data/a", "second");
    project.cook();
    assert_eq!(blob(&project, "data/z").unwrap(), b"kept");
}

#[cfg(target_os = "linux")]
#[test]
fn a_recheck_sees_a_source_that_changed_with_no_new_stat() {
    let project = raw_project();
    project.write("data/a", "first");
    let mut map = map_for_damage(&project.source("data/a"));
    project.cook();
    map.copy_from_slice(b"other");
    project.run(&["cook", "--recheck"]).success();
    assert_eq!(blob(&project, "data/a").unwrap(), b"other");
}

/// Gives other results without a new version, which puts wrong entries with good checksums in a cache.
struct Faulty {
    job: &'static str,
    import: &'static str,
}

const SOUND: Faulty = Faulty { job: "right", import: "right" };

#[derive(Serialize)]
struct Say {
    text: String,
    #[serde(skip)]
    result: &'static str,
}

impl Job for Say {
    const NAME: &'static str = "say";
    const VERSION: u32 = 1;

    fn memory(&self) -> u64 {
        0
    }

    fn run(self, _: &mut Notes) -> Result<Vec<u8>> {
        Ok(self.result.into())
    }
}

impl Importer for Faulty {
    fn name(&self) -> &'static str {
        "faulty"
    }

    fn version(&self) -> u32 {
        1
    }

    fn suffixes(&self) -> &'static [&'static str] {
        &[".say"]
    }

    fn import(&self, cx: &mut Context<'_>) -> Result<()> {
        let (text, result) = (cx.text()?, self.job);
        let job = cx.spawn("", Say { text, result });
        cx.emit(cx.part("job"), Kind::RAW, job);
        cx.emit(cx.name(), Kind::RAW, Vec::from(self.import));
        Ok(())
    }
}

#[test]
fn a_recheck_reports_and_replaces_wrong_entries_in_both_caches() {
    for (job, import, asset) in [("wrong", "right", "a.say#job"), ("right", "wrong", "a.say")] {
        let writer = project(DESKTOP);
        writer.write("a.say", "words");
        let mut options = CookOptions::default();
        options.remote_cache = Some(folder_url(&writer.path("shared")).parse().unwrap());
        cook_with(Faulty { job, import }, &writer, &options);
        let reader = clean_copy(&writer);
        cook_with(SOUND, &reader, &options);
        assert_eq!(blob(&reader, asset).unwrap(), b"wrong");

        let mut recheck = options.clone();
        recheck.recheck = true;
        let report = cook_with(SOUND, &reader, &recheck);
        assert_eq!((report.cooked, report.cached), (2, 0));
        let causes = report.diagnostics.iter().map(|it| it.cause());
        let expected = ["local", "shared"].map(|cache| {
            format!("the {cache} cache had another result for \"{asset}\"; it has been replaced")
        });
        assert_eq!(causes.collect::<Vec<_>>(), expected);
        assert_eq!(blob(&reader, asset).unwrap(), b"right");
        assert!(cook_with(SOUND, &reader, &recheck).diagnostics.is_empty());

        // Neither cache gives the wrong result again, for the import or for the job alone.
        fs::remove_file(reader.path(".lodestone/state")).unwrap();
        for project in [&clean_copy(&reader), &reader] {
            project.write("b.say", "words");
            assert!(cook_with(SOUND, project, &options).cooked <= 1);
            assert_eq!(grep(&project.built("desktop"), "wrong"), [""; 0]);
        }
    }
}

#[test]
fn a_recheck_of_sound_caches_cooks_everything_once_and_finds_nothing() {
    let project = team_project();
    let first = project.cook();
    let report = project.run(&["cook", "--json", "--recheck"]).success().json();
    assert_eq!(report["diagnostics"], first["diagnostics"]);
    assert_eq!(report["encoded"], first["encoded"]);
    assert_eq!(report["platforms"][0]["outcome"], "up-to-date");
}

#[test]
fn explain_says_where_a_result_came_from() {
    let came_from = |project: &Project, asset: &str| {
        let text = project.run(&["explain", asset, "--platform", "twin"]).success().stdout;
        let mut lines = text.lines().skip_while(|line| *line != "came from:");
        lines.nth(1).unwrap().trim().to_owned()
    };
    let writer = project("[platforms.twin]\n");
    writer.write("a.png", png(1));
    let url = folder_url(&writer.path("shared"));
    cook_through(&writer, &url, &[]);
    assert_eq!(came_from(&writer, "a.png"), "a cook on this machine");
    writer.write("copy.png", png(1));
    writer.cook();
    assert_eq!(came_from(&writer, "copy.png"), "the local cache");

    // The shared cache has the whole import of the one, and only the job of the other.
    let reader = clean_copy(&writer);
    fs::remove_file(reader.source("copy.png")).unwrap();
    reader.configure("[platforms.first]\n[platforms.twin]\n");
    cook_through(&reader, &url, &[]);
    assert_eq!(came_from(&reader, "a.png"), "the shared cache");
    let reader = clean_copy(&writer);
    fs::remove_file(reader.source("a.png")).unwrap();
    cook_through(&reader, &url, &[]);
    assert_eq!(came_from(&reader, "copy.png"), "the shared cache");
    reader.run(&["cook", "--recheck"]).success();
    assert_eq!(came_from(&reader, "copy.png"), "a cook on this machine");
}
