//! A setting that has no effect anywhere warns.

use lodestone_importer::{
    Context, CookOptions, Importer, Pipeline, Registry, Result, RuleSettings, formats::Kind,
};
use lodestone_testkit::{DESKTOP, Project};
use serde::Deserialize;

use crate::fixtures::*;

fn rule(pattern: &str, keys: &str) -> String {
    format!("[[rules]]\nmatch = \"{pattern}\"\n{keys}\n")
}

/// The messages of `setting-unused`, which must not depend on what is cached.
#[track_caller]
fn unused(project: &Project, settings: &str) -> Vec<String> {
    project.configure(&format!("{DESKTOP}{settings}"));
    let_files_settle();
    let diagnostics = project.cook()["diagnostics"].clone();
    assert_eq!(project.cook()["diagnostics"], diagnostics);
    let all = diagnostics.as_array().unwrap().iter();
    let unused = all.filter(|it| it["code"] == "setting-unused");
    unused.map(|it| it["message"].as_str().unwrap().into()).collect()
}

#[track_caller]
fn assert_one(messages: &[String], words: &[&str]) {
    let has_all = |message: &String| words.iter().all(|word| message.contains(word));
    assert!(messages.len() == 1 && has_all(&messages[0]), "{messages:?}");
}

fn props() -> Project {
    let project = project("");
    project.write("maps/wood.png", png(1));
    project.write("props/cart.fbx", fbx("../maps/wood.png"));
    project.write("packed/crate.gltf", embedded_gltf([2]));
    project
}

#[test]
fn a_section_warns_if_it_reaches_nothing_of_its_kind() {
    let project = props();
    let no_mips = "texture = { mips = false }";
    let found = unused(&project, &rule("props/**", no_mips));
    assert_one(&found, &["line 4", "`texture`", "`props/**`"]);
    project.run(&["cook", "--deny-warnings"]).exits_with(1);
    assert_one(&unused(&project, &rule("maps/", "mesh.lods = []")), &["`mesh`"]);
    assert_one(&unused(&project, &rule("**", "platforms = []")), &["empty"]);

    let allowed = format!("{no_mips}\nallow = [\"setting-unused\"]");
    for settings in [
        rule("maps/**", no_mips),
        rule("packed/**", no_mips),
        rule("**", no_mips),
        rule("props/**", &allowed),
    ] {
        assert_eq!(unused(&project, &settings), [""; 0]);
    }
}

#[test]
fn a_block_size_warns_on_a_platform_that_is_not_astc() {
    let project = props();
    let mobile = "[platforms.mobile]\nastc_block = \"6x6\"\n";
    assert_one(&unused(&project, mobile), &["`astc_block`", "`mobile`"]);
    let astc = format!("{mobile}textures = \"astc\"\n");
    assert_eq!(unused(&project, &astc), [""; 0]);
}

#[test]
fn a_key_warns_if_later_rules_win_on_every_platform() {
    let project = props();
    let first = rule("maps/**", "texture = { mips = false, max_size = 4 }");
    let later = rule("**", "texture = { mips = true }");
    let found = unused(&project, &format!("{first}{later}"));
    assert_one(&found, &["`texture.mips`", "line 7"]);
    let later = later + "platforms = [\"desktop\"]\n";
    let settings = format!("[platforms.mobile]\n{first}{later}");
    assert_eq!(unused(&project, &settings), [""; 0]);
}

#[test]
fn an_allowed_code_warns_if_it_hides_nothing_on_any_platform() {
    let project = props();
    project.write("props/lost.fbx", fbx("lost.png"));
    let misspelt = rule("props/**", "allow = [\"texture-not-fund\"]");
    let found = unused(&project, &format!("[platforms.mobile]\n{misspelt}"));
    assert_one(&found, &["did you mean `texture-not-found`"]);
    project.run(&["cook", "--deny-warnings"]).exits_with(1);
    let elsewhere = rule("maps/**", "allow = [\"texture-not-found\"]");
    assert_one(&unused(&project, &elsewhere), &["`texture-not-found`"]);

    // The model is raw on one platform, so only the other has the warning.
    let allow = rule("props/**", "allow = [\"texture-not-found\"]");
    for platform in ["desktop", "mobile"] {
        let raw = format!("importer = \"raw\"\nplatforms = [\"{platform}\"]");
        let settings = format!("[platforms.mobile]\n{allow}{}", rule("props/**", &raw));
        assert_eq!(unused(&project, &settings), [""; 0]);
        let cook = ["cook", "--deny-warnings", "--platform", platform];
        project.run(&cook).success();
    }
}

#[test]
fn a_path_under_a_key_that_is_nearly_asset_warns() {
    let project = raw_project();
    project.write("data/door", "creak");
    for (table, is_meant) in [
        ("assets = \"data/door\"", true),
        ("assets = [\"gone.ogg\"]", true),
        ("asset = [\"data/door\"]", true),
        ("lazy-asset = \"data/door\"", true),
        ("Asset = \"data/door\"", true),
        ("asset = \"data/door\"", false),
        ("assets = [{ asset = \"data/door\" }]", false),
        ("assets = [\"cash\", \"1.5\"]", false),
        ("assets = 5", false),
    ] {
        let scene = format!("[[objects]]\ncomponents.door = {{ {table} }}\n");
        project.write("a.scene.toml", scene);
        let expected = is_meant.then_some("reference-ignored");
        assert_eq!(codes(&project.cook()), expected.as_slice(), "{table}");
    }
}

/// Each word of its file is a name that the table `voices` can match.
struct Cast;

#[derive(Default, Deserialize)]
#[serde(default)]
struct CastRule {
    #[serde(rename = "voices")]
    _voices: toml::Table,
    #[serde(rename = "chorus")]
    _chorus: bool,
}

impl RuleSettings for CastRule {
    const SECTION: &'static str = "cast";
}

impl Importer for Cast {
    fn name(&self) -> &'static str {
        "cast"
    }

    fn version(&self) -> u32 {
        1
    }

    fn suffixes(&self) -> &'static [&'static str] {
        &[".cast"]
    }

    fn import(&self, cx: &mut Context<'_>) -> Result<()> {
        let text = cx.text()?;
        cx.rule_names::<CastRule>("voices", text.split(' '));
        if !text.contains(' ') {
            cx.no_effect::<CastRule>("chorus", "there is one speaker");
        }
        cx.emit(cx.name(), Kind::RAW, cx.content());
        Ok(())
    }
}

#[test]
fn an_importer_says_which_names_and_keys_count_and_the_cache_keeps_that() {
    let keys = "cast = { chorus = true, voices = { smith = 1, gaurd = 2, king = 3 } }";
    let project = project(&format!("{DESKTOP}{}", rule("*.cast", keys)));
    let mut registry = Registry::builtin();
    registry.importer(Cast).rule::<CastRule>();
    let cook = || {
        let pipeline = Pipeline::open(project.path("pipeline.toml"), &registry).unwrap();
        let report = pipeline.cook(&CookOptions::default());
        let messages = report.diagnostics.iter().map(|it| it.message());
        (report.cooked, messages.collect::<Vec<_>>())
    };
    for name in ["smith", "guard", "king"] {
        project.write(&format!("{name}.cast"), name);
    }
    let (_, messages) = cook();
    assert_one(&messages[..1], &["\"gaurd\"", "did you mean `guard`"]);
    assert_one(&messages[1..], &["`cast.chorus`", "there is one speaker"]);
    std::fs::remove_file(project.path(".lodestone/state")).unwrap();
    assert_eq!(cook(), (0, messages));

    project.write("crowd.cast", "gaurd thief");
    assert_eq!(cook(), (1, Vec::new()));
}
