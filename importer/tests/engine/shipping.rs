//! Roots and size budgets.

use lodestone_testkit::Project;

use crate::fixtures::*;

fn configure(project: &Project, platform_keys: &str, rules: &str) {
    project.configure(&format!("[platforms.desktop]\n{platform_keys}\n{RAW}{rules}"));
}

fn village() -> Project {
    let project = raw_project();
    project.write("plate.bin", triangle_bin(1.0));
    project.write("used.gltf", gltf("plate.bin", &[("wood.png", Slot::Color)]));
    project.write("spare.gltf", gltf("plate.bin", &[("iron.png", Slot::Color)]));
    project.write("wood.png", png(1));
    project.write("iron.png", png(2));
    project.write("data/theme", "music");
    project.write(
        "ground.world.toml",
        "[materials]\nrock = { color = [1, 1, 1] }\n[[layers]]\n\
         box = { min = [0, 0, 0], max = [2, 2, 2], material = \"rock\" }\n",
    );
    project.write(
        "levels/one.scene.toml",
        "world = \"/ground.world.toml\"\n[[objects]]\nmodel = \"/used.gltf\"\n",
    );
    project
}

#[test]
fn only_what_the_roots_reach_is_shipped() {
    let project = village();
    configure(&project, "", "");
    project.cook();
    let mut expected = names(&project);
    assert!(expected.iter().any(|name| name.starts_with("ground.world.toml#")));
    // The material uses `wood.png#color`, and nothing uses the bare name.
    expected.retain(|name| !name.starts_with("spare") && !name.starts_with("iron"));
    expected.retain(|name| name != "wood.png");

    configure(&project, "roots = [\"levels/*.scene.toml\", \"data/\"]", "");
    assert_eq!(project.cook()["cooked"], 0);
    assert_eq!(names(&project), expected);
    project.run(&["verify"]).success();

    project.write("levels/two.scene.toml", "[[objects]]\nmodel = \"/spare.gltf\"\n");
    project.cook();
    assert!(names(&project).iter().any(|name| name.starts_with("iron.png#")));
}

#[test]
fn a_root_that_matches_nothing_warns_and_an_empty_build_is_refused() {
    let project = village();
    configure(&project, "roots = [\"data/**\",\n\"level/**\"]", "");
    for _ in 0..2 {
        let_files_settle();
        let cook = project.run(&["cook"]).success();
        cook.says(&["root-unmatched", "line 3", "level/**"]);
    }
    configure(&project, "roots = [\"level/**\"]", "");
    let cook = project.run(&["cook"]).exits_with(1);
    cook.says(&["root-unmatched", "pipeline.toml:2"]);
    assert_eq!(names(&project), ["data/theme"]);
    configure(&project, "roots = []", "");
    project.run(&["cook"]).exits_with(2).says(&["pipeline.toml:2"]);
}

fn sized() -> Project {
    let project = raw_project();
    project.write("data/music/long", noise(1, 600_000));
    project.write("data/music/copy of long", noise(1, 600_000));
    project.write("data/music/short", noise(2, 100_000));
    project.write("data/silence", vec![0; 300_000]);
    project
}

#[test]
fn a_platform_over_budget_publishes_nothing_and_names_the_largest() {
    let project = sized();
    configure(&project, "budget = \"1.01 MB\"", "");
    project.cook();
    let before = files_in(&project.built("desktop"));
    project.write("data/more", noise(3, 20_000));
    // The second cook has nothing to do, and must not take that for success.
    for _ in 0..2 {
        let_files_settle();
        let cook = project.run(&["cook", "--json"]).exits_with(1);
        assert_eq!(codes(&cook.json()), ["over-budget"]);
        let largest = "data/music/long (585.94 KiB), data/silence (292.97 KiB), data/music/short";
        cook.says(&["pipeline.toml:2", "`desktop`", "1.01 MB", largest]);
        assert!(files_in(&project.built("desktop")) == before);
    }
    configure(&project, "budget = \"0.75 MB\"\ncompression = \"zstd\"", "");
    project.cook();
}

#[test]
fn a_first_build_over_budget_leaves_no_packs() {
    let project = sized();
    configure(&project, "budget = \"1 KiB\"", "");
    project.run(&["cook"]).exits_with(1);
    let files = files_in(&project.built("desktop"));
    assert_eq!(files.keys().collect::<Vec<_>>(), ["lock"]);
}

#[test]
fn a_rule_holds_what_it_matches_to_a_budget_together_or_each() {
    let project = sized();
    let rule = |pattern: &str, keys: &str| format!("[[rules]]\nmatch = \"{pattern}\"\n{keys}\n");
    configure(&project, "", &rule("data/music/**", "budget = \"700 kB\""));
    project.cook();
    configure(&project, "", &rule("data/music/**", "budget = \"699999 B\""));
    let cook = project.run(&["cook"]).exits_with(1);
    assert!(!cook.says(&["`data/music/**`", "1 B over"]).stderr.contains("silence"));

    let strict = rule("data/**", "budget_each = \"100 kB\"");
    let excused = rule("**/*long", "budget_each = \"1 MiB\"");
    configure(&project, "", &(strict + &excused));
    let report = project.run(&["cook", "--json"]).exits_with(1).json();
    assert_eq!(codes(&report), ["over-budget"]);
    assert_eq!(report["diagnostics"][0]["source"], "data/silence");

    let elsewhere = rule("data/**", "platforms = [\"phone\"]\nbudget = \"1 B\"");
    configure(&project, "[platforms.phone]", &elsewhere);
    let report = project.run(&["cook", "--json"]).exits_with(1).json();
    assert_eq!(report["platforms"][0]["outcome"], "up-to-date");
    assert_eq!(report["platforms"][1]["outcome"], "failed");
}

#[test]
fn a_size_needs_a_known_unit() {
    let project = sized();
    for size in ["500", "\"500\"", "\"5 parsecs\"", "\"-1 MB\"", "\"MB\"", "\"1,5 GB\""] {
        configure(&project, &format!("budget = {size}"), "");
        let cook = project.run(&["cook"]).exits_with(2);
        cook.says(&["pipeline.toml:2", "500 MB"]);
    }
}
