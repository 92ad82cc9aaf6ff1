//! Fonts, on the files that scripts/sample/make_test_fonts.py makes. What they draw is tested with the
//! overlay, and real fonts by scripts/check-fonts.

use std::{fs, path::Path};

use lodestone_testkit::{DESKTOP, Project};
use read_fonts::{model::Font, types::NameId};
use serde_json::{Value, json};

pub fn made(name: &str) -> Vec<u8> {
    fs::read(Path::new(env!("CARGO_MANIFEST_DIR")).join("../tests/fonts").join(name)).unwrap()
}

fn with_rule(font: &str) -> Project {
    let pipeline = format!("{DESKTOP}[[rules]]\nmatch = 'a.*'\nfont = {{ {font} }}");
    Project::new(env!("CARGO_BIN_EXE_importer"), &pipeline)
}

fn exported(project: &Project, name: &str) -> Font {
    Font::new(project.export(name, "ttf", &[]), 0).unwrap()
}

fn characters(project: &Project) -> String {
    let font = exported(project, "a.ttf");
    font.charmap().unicodes().filter_map(|(code, _)| char::from_u32(code)).collect()
}

fn warnings(report: &Value) -> Vec<String> {
    let diagnostics = report["diagnostics"].as_array().unwrap().iter();
    diagnostics.map(|one| format!("{}: {}", one["code"], one["message"]).replace('"', "")).collect()
}

#[test]
fn every_format_keeps_all_its_glyphs_whatever_its_name() {
    let project = Project::new(env!("CARGO_BIN_EXE_importer"), DESKTOP);
    let names = ["boxes.ttf", "boxes.otf", "boxes.woff", "boxes.woff2"];
    names.iter().for_each(|name| project.write(name, made(name)));
    project.write("MISNAMED.TTF", made("boxes.woff2"));
    assert_eq!(warnings(&project.cook()), [""; 0]);
    for name in names.into_iter().chain(["MISNAMED.TTF"]) {
        let facts = project.inspect(name);
        let facts = ["kind", "family", "glyphs", "characters"].map(|key| facts[key].clone());
        assert_eq!(facts, [json!("font"), json!("Boxes"), json!(13), json!(11)], "{name}");
        let font = exported(&project, name);
        let glyph = font.charmap().map_unicode('V').unwrap();
        assert_eq!(font.glyph_metrics().extents(glyph).unwrap().width, 570.0);
    }
    assert_eq!(project.export("boxes.otf", "otf", &[]), made("boxes.otf"));
    project.run(&["export", "boxes.ttf", "-o", "a.png"]).exits_with(1).says(&[".ttf or .otf"]);
}

#[test]
fn a_subset_has_its_characters_their_ligatures_and_the_licence() {
    for source in ["boxes.ttf", "boxes.otf", "boxes.woff2"] {
        let project = with_rule("characters = 'fi', ranges = ['U+56', 'U+6F00-6FFF']");
        project.write("a.ttf", made(source));
        assert_eq!(warnings(&project.cook()), [""; 0]);
        assert_eq!(characters(&project), "Vfi漢");
        // With the missing glyph and the ligature.
        assert_eq!(project.inspect("a.ttf")["glyphs"], 6);
        let font = exported(&project, "a.ttf");
        let licence = font.names().get(NameId::LICENSE_DESCRIPTION).unwrap();
        assert_eq!(licence.english_or_first().unwrap().name().to_string(), "Free to test");
    }
}

#[test]
fn a_font_that_has_none_of_the_characters_keeps_only_its_missing_glyph() {
    let project = with_rule("ranges = 'a-z'");
    project.write("a.ttf", made("scripts.ttf"));
    assert_eq!(warnings(&project.cook()), [""; 0]);
    assert_eq!(project.inspect("a.ttf")["glyphs"], 1);
}

#[test]
fn text_loses_no_glyph_to_its_encoding_its_escapes_or_its_accents() {
    let utf16: Vec<u8> = "\u{FEFF}漢\r\n".encode_utf16().flat_map(u16::to_le_bytes).collect();
    for (name, text, kept) in [
        ("t.txt", &utf16[..], "漢"),
        ("t.txt", "\u{FEFF}e\u{301}\n".as_bytes(), "eé\u{301}"),
        ("t.json", br#"{"k":["\uD83D\uDE00"]}"#, "😀"),
        ("t.toml", br#"k="\u6F22""#, "漢"),
    ] {
        let project = with_rule(&format!("text = '{name}'"));
        project.write("a.ttf", made("boxes.ttf"));
        project.write(name, text);
        assert_eq!(warnings(&project.cook()), [""; 0], "{name}");
        assert_eq!(characters(&project), kept);
    }
}

#[test]
fn a_character_that_the_font_lacks_is_named_with_its_file() {
    let project = with_rule("characters = 'AZ', text = 'lines'");
    project.write("a.ttf", made("boxes.ttf"));
    project.write("lines/de.toml", "# Größe\ngreeting = \"A\\u00f6\\n\u{200D}\"");
    assert_eq!(
        warnings(&project.cook()),
        [
            "font-missing-character: it lacks `Z` (U+005A), used in its rule's `characters`",
            "font-missing-character: it lacks `ö` (U+00F6), used in `lines/de.toml`",
        ]
    );
}

#[test]
fn the_subset_follows_files_that_change_come_go_and_move() {
    let project = with_rule("text = ['lines/**/*.txt', 'wip/*.txt', 'title.txt']");
    let pipeline = fs::read_to_string(project.path("pipeline.toml")).unwrap();
    project.configure(&format!("ignore = ['wip/']\n{pipeline}"));
    project.write("a.ttf", made("boxes.ttf"));
    for (name, text) in [("lines/one.txt", "B"), ("wip/two.txt", "B"), ("title.txt", "B")] {
        project.write(name, text);
    }
    let after_a_cook = || {
        project.cook();
        characters(&project)
    };
    assert_eq!(after_a_cook(), "B");
    project.write("lines/new/deep.txt", "V");
    assert_eq!(after_a_cook(), "BV");
    project.write("wip/three.txt", "f");
    assert_eq!(after_a_cook(), "BVf");
    project.write("title.txt", "e");
    fs::remove_file(project.source("wip/three.txt")).unwrap();
    assert_eq!(after_a_cook(), "BVe");
    project.write("lines/other.md", "A");
    assert_eq!(project.cook()["cooked"], 0);

    let run = project.run(&["mv", "lines", "story"]).success();
    assert!(!(run.stdout + &run.stderr).contains("not rewritten"));
    project.run(&["mv", "title.txt", "story/name.md"]).success();
    assert_eq!(after_a_cook(), "BVe");
    let run = project.run(&["mv", "story/new/deep.txt", "deep.txt"]);
    assert!((run.stdout + &run.stderr).contains("no longer matches \"deep.txt\""));
}

#[test]
fn a_collection_gives_the_face_that_a_rule_picks() {
    let project = Project::new(env!("CARGO_BIN_EXE_importer"), DESKTOP);
    project.write("a.ttc", made("both.ttc"));
    assert!(warnings(&project.cook())[0].ends_with("0 is Boxes, 1 is Scripts"));
    let project = with_rule("face = 1");
    project.write("a.ttc", made("both.ttc"));
    assert_eq!(warnings(&project.cook()), [""; 0]);
    assert_eq!(project.inspect("a.ttc")["family"], "Scripts");
}

#[test]
fn bad_files_and_bad_rules_are_refused_with_their_cause() {
    let whole = made("boxes.ttf");
    let mut bomb = made("boxes.woff2");
    bomb[16] = 0x7F;
    for (rule, file, cause) in [
        ("", &whole[..whole.len() - 100], "cut short"),
        ("", &whole[..20], "cut short"),
        ("", b"<!doctype html>", "no TrueType"),
        ("", &made("boxes.woff2")[..300], "incomplete WOFF2"),
        ("", &bomb, "may have 128 MiB"),
        ("face = 2", &made("both.ttc"), "no face 2"),
        ("text = 'nowhere/*.txt'", &whole, "no file matches"),
        ("text = 'latin1.tx'", &whole, "latin1.txt"),
        ("text = 'latin1.txt'", &whole, "not UTF-8"),
        ("ranges = 'U+7E-20'", &whole, "no range of characters"),
    ] {
        let project = with_rule(rule);
        project.write("a.ttf", file);
        project.write("latin1.txt", b"caf\xE9 ");
        let run = project.run(&["cook"]);
        assert!(run.status != Some(0) && run.stderr.contains(cause), "{cause}: {run:?}");
    }
}

#[test]
fn a_raw_rule_wins_and_other_engines_get_a_plain_file() {
    let rule = "[[rules]]\nmatch = 'raw.*'\nimporter = 'raw'";
    let pipeline = format!("[platforms.web]\nlayout = 'files'\n{rule}");
    let project = Project::new(env!("CARGO_BIN_EXE_importer"), &pipeline);
    project.write("raw.ttf", "no font");
    project.write("a.ttf", made("boxes.ttf"));
    project.write("b.woff2", made("boxes.woff2"));
    project.cook();
    let built = |name: &str| fs::read(project.built("web").join(name)).unwrap();
    assert_eq!((built("raw.ttf"), built("a.ttf")), ("no font".into(), made("boxes.ttf")));
    assert_eq!(Font::new(built("b.woff2.ttf"), 0).unwrap().num_glyphs(), 13);
}
