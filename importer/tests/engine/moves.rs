//! `importer mv`.

use std::{collections::BTreeMap, fs, path::Path};

use lodestone_importer::{CookOptions, Pipeline, Registry};
use lodestone_testkit::{DESKTOP, Project, Run};

use crate::{dialogue, fixtures::*, recipe};

fn project_with(settings: &str, files: &[(&str, &str)]) -> Project {
    let project = project(settings);
    files.iter().for_each(|(name, text)| project.write(name, text));
    project
}

#[track_caller]
fn mv(project: &Project, from: &str, to: &str) -> Run {
    project.run(&["mv", from, to]).success()
}

#[track_caller]
fn assert_prints(run: Run, lines: &[&str]) {
    assert!(lines.iter().all(|line| run.stdout.contains(line)), "{}", run.stdout);
}

fn text(project: &Project, name: &str) -> String {
    fs::read_to_string(project.source(name)).unwrap()
}

fn everything(project: &Project) -> BTreeMap<String, Vec<u8>> {
    let mut files = files_in(&project.path(""));
    files.retain(|name, _| !name.starts_with(".lodestone/"));
    files
}

#[test]
fn the_sample_cooks_after_its_folders_have_moved_and_is_the_same_once_they_are_back() {
    let repository = Path::new(env!("CARGO_MANIFEST_DIR")).parent().unwrap();
    let project = project(&fs::read_to_string(repository.join("pipeline.toml")).unwrap());
    project.copy(&repository.join("assets-src"), "");
    let before = everything(&project);
    let moves = [
        ("props", "things/props"),
        ("wind", "air"),
        ("cave.world.toml", "worlds/cave.world.toml"),
        ("showcase.scene.toml", "levels/first/camp.scene.toml"),
        ("things/props/cart.gltf", "carts/old cart.gltf"),
    ];
    for (from, to) in moves {
        mv(&project, from, to);
    }
    let cook = ["cook", "--json", "--quality=draft", "--platform=desktop"];
    // Only the temple, which is binary, still has the old paths of its textures.
    let report = project.run(&cook).success().json();
    let mut diagnostics = report["diagnostics"].as_array().unwrap().iter();
    assert!(diagnostics.all(|one| one["source"] == "temple.glb"), "{report}");

    fs::remove_dir_all(project.path("assets-built")).unwrap();
    for (from, to) in moves.into_iter().rev() {
        mv(&project, to, from);
    }
    assert!(everything(&project) == before);
}

#[test]
fn only_the_paths_of_a_file_change() {
    let scene = "# cart.glb is the cart\r\n[[objects]]  # the first\r\nname = \"cart.glb\"\r\n\
                 model   = 'cart.glb'\r\nclip = \"/cart.glb#animation/Roll\"\r\n\
                 components.a.b = [{ lazy_asset = \"./cart.glb\" }, \"cart.glb\"]\r\n";
    let expected = "# cart.glb is the cart\r\n[[objects]]  # the first\r\nname = \"cart.glb\"\r\n\
                    model   = 'x/wägon.glb'\r\nclip = \"/x/wägon.glb#animation/Roll\"\r\n\
                    components.a.b = [{ lazy_asset = \"./x/wägon.glb\" }, \"cart.glb\"]\r\n";
    let utf16 = |text: &str| {
        format!("\u{feff}{text}").encode_utf16().flat_map(u16::to_le_bytes).collect::<Vec<_>>()
    };
    let project = project_with(DESKTOP, &[("cart.glb", "glTF"), ("a.scene.toml", scene)]);
    project.write("b.scene.toml", utf16(scene));
    project.write("c.scene.toml", format!("\u{feff}{scene}"));

    let before = everything(&project);
    let dry = project.run(&["mv", "--dry-run", "assets-src/cart.glb", "assets-src/x/wägon.glb"]);
    assert_prints(dry.success(), &["a.scene.toml:4: 'cart.glb' -> 'x/wägon.glb'", "9 references"]);
    assert!(everything(&project) == before);

    mv(&project, "cart.glb", "x/wägon.glb");
    assert_eq!(text(&project, "a.scene.toml"), expected);
    assert_eq!(fs::read(project.source("b.scene.toml")).unwrap(), utf16(expected));
    assert_eq!(text(&project, "c.scene.toml"), format!("\u{feff}{expected}"));
    assert_eq!(everything(&project).len(), before.len());
}

#[test]
fn an_image_is_followed_through_every_kind_of_text() {
    let files = [
        ("a.material.toml", "textures.color = \"$\"\ntextures.normal = { file = \"$\" }"),
        ("a.texture.toml", "channels.r = { file = \"$\" }"),
        ("a.world.toml", "materials.a.top = \"$\"\n[[layers]]\nheightmap.file = \"$\""),
        ("a.scene.toml", "sky.environment = \"$\""),
        ("a.mtl", "newmtl a\nmap_Kd -s 2 2 $ # old\nbump $\n"),
        ("a.fbx", "Texture: 1 {\n\tRelativeFilename: \"$\"\n}"),
        ("a.gltf", r#"{"images": [{"name": "wood.png", "uri": "%"}], "extras": {"a": ["$"]}}"#),
    ];
    let project = project_with(DESKTOP, &[("wood.png", "x")]);
    files.iter().for_each(|(name, text)| project.write(name, text.replace(['$', '%'], "wood.png")));
    project.write("legacy.mtl", b"newmtl gr\xfcn\nmap_Kd C:\\art\\wood.png\n");
    mv(&project, "wood.png", "maps/old oak.png");
    for (name, template) in files {
        let expected = template.replace('%', "maps/old%20oak.png").replace('$', "maps/old oak.png");
        assert_eq!(text(&project, name), expected);
    }
    let legacy = fs::read(project.source("legacy.mtl")).unwrap();
    assert_eq!(legacy, b"newmtl gr\xfcn\nmap_Kd maps/old oak.png\n");
}

#[test]
fn a_clips_name_is_not_taken_for_a_folder() {
    let scene = "[[objects]]\nclip = \"walk\"";
    let files = [
        ("walk/a.png", "x"),
        ("a.scene.toml", scene),
        ("a.texture.toml", "atlas.folder = \"walk\""),
    ];
    let project = project_with(DESKTOP, &files);
    mv(&project, "walk", "frames");
    assert_eq!(text(&project, "a.scene.toml"), scene);
    assert_eq!(text(&project, "a.texture.toml"), "atlas.folder = \"frames\"");
}

#[test]
fn custom_properties_are_read_as_a_cook_reads_them() {
    let gltf = r#"{"extras": ["//door.ogg", "audio/bell.ogg", "//../audio/bell.ogg", "notes"]}"#;
    let files = [
        ("levels/a.gltf", gltf),
        ("levels/door.ogg", "x"),
        ("levels/notes", "x"),
        ("audio/bell.ogg", "x"),
    ];
    let project = project_with(DESKTOP, &files);
    mv(&project, "levels/door.ogg", "levels/gate.ogg");
    mv(&project, "levels/notes", "levels/plans");
    mv(&project, "audio", "sfx");
    assert_eq!(
        text(&project, "levels/a.gltf"),
        r#"{"extras": ["//gate.ogg", "/sfx/bell.ogg", "//../sfx/bell.ogg", "notes"]}"#
    );
}

#[test]
fn shaders_keep_their_includes_and_imports_also_in_ignored_folders() {
    let shader = "import package::lib::noise::{fbm};\nimport super::lib::noise;\n\
                  #include \"lib/noise.wgsl\" // super::lib::noise\n/*\n#include \"lib/noise.wgsl\"\n*/\n";
    let files = [
        ("a.wgsl", shader),
        ("b.wgsl", "import package::lib::{noise::fbm};"),
        ("lib/noise.wgsl", "import super::hash::mix;\n#include \"hash.wgsl\"\n"),
        ("lib/hash.wgsl", "fn a() { super::noise::fbm(); }"),
    ];
    let project = project_with(&format!("ignore = [\"lib/\"]\n{DESKTOP}"), &files);
    let listed = ["b.wgsl: it may import \"lib/noise.wgsl\"", "`ignore` no longer matches"];
    assert_prints(mv(&project, "lib/noise.wgsl", "fx/grain.wgsl"), &listed);
    let expected = "import package::fx::grain::{fbm};\nimport super::fx::grain as noise;\n\
                    #include \"fx/grain.wgsl\" // super::lib::noise\n/*\n#include \"lib/noise.wgsl\"\n*/\n";
    assert_eq!(text(&project, "a.wgsl"), expected);
    assert_eq!(
        text(&project, "fx/grain.wgsl"),
        "import package::lib::hash::mix;\n#include \"../lib/hash.wgsl\"\n"
    );
    assert_eq!(text(&project, "lib/hash.wgsl"), "fn a() { package::fx::grain::fbm(); }");
}

#[test]
fn settings_that_spell_the_name_follow_it_and_other_patterns_are_listed() {
    let settings = |folder: &str| {
        format!(
            "ignore = [\"{folder}/old/\"]\n[platforms.desktop]\nroots = [\"{folder}/a.obj#mesh/*\", \"props2/**\"]\n\
             [[rules]]\nmatch = \"{folder}/*.obj\"\nmodel.materials.a = \"{folder}/a.material.toml\"\n\
             [[rules]]\nmatch = \"pr*/a.*\"\n"
        )
    };
    let files = [("props/a.obj", ""), ("props/a.material.toml", ""), ("props/old/a.png", "")];
    let project = project_with(&settings("props"), &files);
    assert_prints(
        mv(&project, "props", "things"),
        &["`pr*/a.*` in line 8 no longer matches \"things/a.material.toml\" and 1 more"],
    );
    assert_eq!(fs::read_to_string(project.path("pipeline.toml")).unwrap(), settings("things"));
}

#[test]
fn what_cannot_be_rewritten_is_listed() {
    let project = project_with(
        DESKTOP,
        &[("a.recipe", "read maps/wood.png"), ("a.obj", "usemtl a"), ("a.mtl", "")],
    );
    project.write("maps/wood.png", png(1));
    project.write("all.texture.toml", "atlas.folder = \"maps\"");
    project.write("broken.material.toml", "textures.color = \"maps/wood.png");
    let json = br#"{"images":[{"uri":"maps/wood.png"}]}"#;
    let glb =
        [b"glTF\x02\0\0\0\0\0\0\0", &(json.len() as u32).to_le_bytes()[..], b"JSON", json].concat();
    project.write("a.glb", &glb);
    recipe::cook(&project, &CookOptions::default());

    let registry = recipe::registry(1);
    let pipeline = Pipeline::open(project.path("pipeline.toml"), &registry).unwrap();
    let planned = pipeline.plan_move(Path::new("maps/wood.png"), Path::new("oak.png")).unwrap();
    let listed: Vec<_> = planned.notes().map(|(file, _)| file).collect();
    assert_eq!(listed, ["a.glb", "a.recipe", "all.texture.toml", "broken.material.toml"]);
    assert_eq!(planned.rewrites().count(), 0);
    assert_prints(mv(&project, "a.obj", "b.obj"), &["b.obj: it found \"a.mtl\" by its own name"]);
}

#[test]
fn a_games_own_kind_takes_part() {
    let project = project_with(
        DESKTOP,
        &[("a.ogg", "x"), ("a.dialogue.toml", "[[lines]]\nvoice = \"a.ogg\"")],
    );
    let mut registry = Registry::builtin();
    dialogue::register(&mut registry);
    let pipeline = Pipeline::open(project.path("pipeline.toml"), &registry).unwrap();
    pipeline.plan_move(Path::new("a.ogg"), Path::new("audio/")).unwrap().apply(|| {}).unwrap();
    assert_eq!(text(&project, "a.dialogue.toml"), "[[lines]]\nvoice = \"audio/a.ogg\"");
}

#[test]
fn case_alone_can_change_and_nothing_is_ever_replaced() {
    let files =
        [("maps/a.png", "a"), ("maps/b.png", "b"), ("a.texture.toml", "image = \"maps/a.png\"")];
    let project = project_with(DESKTOP, &files);
    let before = everything(&project);
    let refusals = [
        ("maps/a.png", "maps/b.png", "overwrites-source"),
        ("maps/a.png", "maps/B.png", "overwrites-source"),
        ("maps/a.png", "Maps/c.png", "overwrites-source"),
        ("maps/a.png", "maps/b.png/a.png", "overwrites-source"),
        ("maps/a.png", "maps", "move-invalid"),
        ("maps", "maps/inner", "move-invalid"),
        ("maps/a.png", ".a.png", "move-invalid"),
        ("maps/a.png", "../a.png", "outside-source"),
        ("maps/c.png", "d.png", "file-not-found"),
    ];
    for (from, to, code) in refusals {
        project.run(&["mv", from, to]).exits_with(1).says(&[code]);
    }
    assert!(everything(&project) == before);

    mv(&project, "maps/a.png", "maps/A.png");
    mv(&project, "maps", "Maps");
    assert_eq!(text(&project, "a.texture.toml"), "image = \"Maps/A.png\"");
    assert!(files_in(&project.source("")).keys().eq([
        "Maps/A.png",
        "Maps/b.png",
        "a.texture.toml"
    ]));
}

#[test]
fn a_move_that_fails_at_any_step_leaves_all_as_it_was() {
    let manifest = "image = \"a.png\"";
    let project = project_with(
        DESKTOP,
        &[("a.png", "a"), ("a.texture.toml", manifest), ("b.texture.toml", manifest)],
    );
    let registry = Registry::builtin();
    let pipeline = Pipeline::open(project.path("pipeline.toml"), &registry).unwrap();
    // The first stops it before anything is replaced, and the second after all is.
    for (name, text) in [("b.texture.toml", "image = \"a.png\" # edited"), ("x/b.png", "another")] {
        let planned = pipeline.plan_move(Path::new("a.png"), Path::new("x/b.png")).unwrap();
        project.write(name, text);
        let before = everything(&project);
        planned.apply(|| {}).unwrap_err();
        assert!(everything(&project) == before);
    }
}
