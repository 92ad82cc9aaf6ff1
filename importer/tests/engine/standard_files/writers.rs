//! A game's own kind gives itself a standard file.

use lodestone_importer::{
    Content, Context, CookOptions, Error, FileContext, FileWriter, Importer, Pipeline, Registry,
    Report, Result,
    formats::{AssetId, Kind},
};
use lodestone_testkit::Project;
use serde_json::json;

use super::{manifest, paths, published, web_project};

const PLAYLIST: Kind = Kind::new("playlist");

/// A `.list` names one asset on each line. Its M3U file has their URIs, with other lists spelt out.
struct Playlist {
    version: u32,
}

impl Importer for Playlist {
    fn name(&self) -> &'static str {
        "playlist"
    }

    fn version(&self) -> u32 {
        1
    }

    fn suffixes(&self) -> &'static [&'static str] {
        &[".list"]
    }

    fn import(&self, cx: &mut Context<'_>) -> Result<()> {
        let text = cx.text()?;
        let asset = cx.emit(cx.name(), PLAYLIST, cx.content());
        for line in text.lines().filter(|line| !line.starts_with('!')) {
            asset.needs(line);
        }
        Ok(())
    }
}

fn spell_out(cx: &FileContext<'_>, list: AssetId) -> Result<String> {
    let mut text = String::new();
    for line in String::from_utf8_lossy(&cx.bytes(list)?).lines() {
        let id = AssetId::of(line.trim_start_matches("!read "));
        text += &match line {
            "!fail" => return Err(Error::new("playlist", "it cannot be written")),
            _ if line.starts_with("!read ") || cx.kind(id)? == PLAYLIST => spell_out(cx, id)?,
            _ => cx.uri(id).unwrap() + "\n",
        };
    }
    Ok(text)
}

impl FileWriter for Playlist {
    fn kind(&self) -> Kind {
        PLAYLIST
    }

    fn version(&self) -> u32 {
        self.version
    }

    fn extensions(&self) -> &'static [&'static str] {
        &["m3u"]
    }

    fn takes_in(&self) -> &'static [Kind] {
        &[PLAYLIST]
    }

    fn write(&self, cx: &FileContext<'_>) -> Result<Content> {
        cx.detail("version", json!(self.version));
        Ok(spell_out(cx, cx.id())?.into_bytes().into())
    }
}

fn cook(project: &Project, version: u32, keep_going: bool) -> Report {
    let mut registry = Registry::builtin();
    registry.importer(Playlist { version }).file_writer(Playlist { version });
    let mut options = CookOptions::default();
    options.keep_going = keep_going;
    Pipeline::open(project.path("pipeline.toml"), &registry).unwrap().cook(&options)
}

fn lists() -> Project {
    let project = web_project();
    project.write("data/a b.ogg", "a");
    project.write("data/c.ogg", "c");
    project.write("inner.list", "data/a b.ogg");
    project.write("lists/outer.list", "inner.list");
    project
}

#[test]
fn a_file_follows_what_it_takes_in_and_its_writers_version() {
    let project = lists();
    assert!(cook(&project, 1, false).is_success());
    assert_eq!(published(&project)["lists/outer.list.m3u"], b"../data/a%20b.ogg\n");
    assert_eq!(manifest(&project)["lists/outer.list"]["dependencies"], json!(["data/a b.ogg"]));

    project.write("inner.list", "data/c.ogg");
    crate::fixtures::let_files_settle();
    for version in [1, 2] {
        assert!(cook(&project, version, false).is_success());
        assert_eq!(published(&project)["lists/outer.list.m3u"], b"../data/c.ogg\n");
        assert_eq!(manifest(&project)["inner.list"]["details"], json!({"version": version}));
    }
}

#[test]
fn a_writer_can_read_nothing_that_its_key_does_not_cover() {
    let project = lists();
    for text in ["!read data/c.ogg", "data/c.ogg\n!read data/c.ogg"] {
        project.write("lists/outer.list", text);
        assert_eq!(cook(&project, 1, false).diagnostics[0].code(), "importer-bug");
    }
}

#[test]
fn a_file_that_cannot_be_made_fails_like_an_import() {
    let project = lists();
    cook(&project, 1, false);
    let before = published(&project);
    project.write("data/c.ogg", "new");
    project.write("inner.list", "!fail");
    assert_eq!(cook(&project, 1, false).diagnostics[0].source(), "inner.list");
    assert_eq!(published(&project), before);
    assert!(!cook(&project, 1, true).is_success());
    assert_eq!(paths(&project), ["data/a b.ogg", "data/c.ogg"]);
}
