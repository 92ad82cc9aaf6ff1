//! An importer that reads what other sources have cooked to.

use std::fs;

use lodestone_importer::{
    Build, Context, CookOptions, Importer, Pipeline, Registry, Report, Result, Shard,
    formats::{AssetId, Kind, texture::Texture},
};
use lodestone_testkit::{DESKTOP, Project};

use crate::fixtures::*;

/// Each line of a `.sum` names an asset. The result is the sum of the textures' widths and other sums.
struct Sum;

impl Importer for Sum {
    fn name(&self) -> &'static str {
        "sum"
    }

    fn version(&self) -> u32 {
        1
    }

    fn suffixes(&self) -> &'static [&'static str] {
        &[".sum"]
    }

    fn reads_assets(&self) -> bool {
        true
    }

    fn import(&self, cx: &mut Context<'_>) -> Result<()> {
        let mut sum = 0;
        for name in cx.text()?.lines() {
            let asset = cx.asset(name)?;
            sum += if asset.kind == Kind::RAW {
                u32::from(asset.content[0])
            } else {
                Texture::from_blob(&asset.blob()?)?.size[0]
            };
        }
        cx.emit(cx.name(), Kind::RAW, vec![sum as u8]);
        Ok(())
    }
}

fn cook_with(project: &Project, options: &CookOptions) -> Report {
    let mut registry = Registry::builtin();
    let pipeline =
        Pipeline::open(project.path("pipeline.toml"), registry.importer(Sum).importer(Lenient));
    pipeline.unwrap().cook(options)
}

fn cook(project: &Project) -> Report {
    cook_with(project, &CookOptions::default())
}

fn sum(project: &Project, name: &str) -> u8 {
    let build = Build::open(project.built("desktop")).unwrap();
    build.bytes(AssetId::of(name)).unwrap()[0]
}

fn errors(report: &Report) -> Vec<(&str, &str)> {
    let all = report.diagnostics.iter();
    all.map(|error| (error.source(), error.code())).collect()
}

/// `a.sum` reads `b.sum`, which reads `c.sum`, and each reads a texture that is 8 wide.
fn chain() -> Project {
    let project = project(DESKTOP);
    project.write("t.png", png(1));
    project.write("a.sum", "b.sum\nt.png");
    project.write("b.sum", "c.sum\nt.png");
    project.write("c.sum", "t.png");
    project
}

#[test]
fn a_reader_sees_the_cooked_asset_and_runs_again_only_when_that_changes() {
    let project = chain();
    assert!(cook(&project).is_success());
    assert_eq!(sum(&project, "a.sum"), 24);

    project.write("other.png", png(2));
    let report = cook(&project);
    assert_eq!((report.cooked, report.encoded.texture), (2, 1));

    let halved = "[[rules]]\nmatch = \"t.png\"\ntexture = { max_size = 4 }\n";
    project.configure(&format!("{DESKTOP}{halved}"));
    assert!(cook(&project).is_success());
    assert_eq!(sum(&project, "a.sum"), 12);

    // A new source with the old result stops at its own import.
    project.write("c.sum", "t.png\n");
    assert_eq!(cook(&project).cooked, 1);
}

#[test]
fn a_missing_asset_and_a_cycle_of_readers_are_errors_until_they_are_mended() {
    let project = chain();
    assert!(cook(&project).is_success());
    project.write("c.sum", "b.sum");
    let report = cook(&project);
    let waiting = ["a.sum", "b.sum", "c.sum"].map(|name| (name, "dependency-cycle"));
    assert_eq!(errors(&report), waiting);

    // The order of the last good cook is turned round.
    project.write("b.sum", "new.png");
    fs::remove_file(project.source("a.sum")).unwrap();
    let missing = ["b.sum", "c.sum"].map(|name| (name, "dangling-reference"));
    assert_eq!(errors(&cook(&project)), missing);
    project.write("new.png", png(3));
    assert!(cook(&project).is_success());
    assert_eq!(sum(&project, "c.sum"), 8);
}

#[test]
fn shards_leave_readers_to_the_link_and_a_fresh_clone_fetches_their_results() {
    let project = chain();
    let mut options = CookOptions::default();
    options.remote_cache = Some(folder_url(&project.path("shared")).parse().unwrap());
    options.shard = Shard::new(0, 1);
    assert!(cook_with(&project, &options).is_success());
    options.shard = None;
    let link = cook_with(&project, &options);
    assert_eq!((link.cooked, link.encoded.texture), (4, 0));

    let clone = clean_copy(&project);
    assert_eq!(cook_with(&clone, &options).cooked, 0);
    assert_eq!(sum(&clone, "a.sum"), 24);
}

/// Copies the asset that it names, and does without if that cannot be read.
struct Lenient;

impl Importer for Lenient {
    fn name(&self) -> &'static str {
        "lenient"
    }

    fn version(&self) -> u32 {
        1
    }

    fn suffixes(&self) -> &'static [&'static str] {
        &[".lenient"]
    }

    fn reads_assets(&self) -> bool {
        true
    }

    fn import(&self, cx: &mut Context<'_>) -> Result<()> {
        let copy = cx.asset(&cx.text()?).map(|asset| asset.content.to_vec());
        cx.emit(cx.name(), Kind::RAW, copy.unwrap_or_else(|_| b"missing".to_vec()));
        Ok(())
    }
}

#[test]
fn a_reader_that_can_do_without_an_asset_does_not_take_a_damaged_cache_for_its_absence() {
    let project = raw_project();
    project.write("data/a", "precious");
    let_files_settle();
    assert!(cook(&project).is_success());
    let cache = project.path(".lodestone");
    let [segment] = &grep(&cache, "precious")[..] else { panic!("one file holds the blob") };
    let mut bytes = fs::read(cache.join(segment)).unwrap();
    let start = bytes.windows(8).position(|it| it == b"precious").unwrap();
    bytes[start] ^= 1;
    fs::write(cache.join(segment), bytes).unwrap();

    project.write("b.lenient", "data/a");
    assert!(cook(&project).is_success());
    assert_eq!(blob(&project, "b.lenient").unwrap(), b"precious");
}
