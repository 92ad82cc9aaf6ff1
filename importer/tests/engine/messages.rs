//! One message for each cause, and `--keep-going`.

use lodestone_testkit::{DESKTOP, Project, Run};

use crate::fixtures::*;

/// The first line of each message.
fn headlines(run: &Run) -> Vec<&str> {
    let is_headline = |line: &&str| line.starts_with("error[") || line.starts_with("warning[");
    run.stderr.lines().filter(is_headline).collect()
}

fn scene(model: &str) -> String {
    format!("[[objects]]\nmodel = \"{model}\"\n")
}

#[test]
fn one_renamed_prop_is_one_error_and_json_has_them_all() {
    let project = project(DESKTOP);
    project.write("props/barrel2.gltf", embedded_gltf([]));
    for number in 0..1024 {
        // The spelling, the line and the suggestion differ from scene to scene.
        let path = ["/props/barrel.gltf", "../props/barrel.gltf"][number % 2];
        let folder = ["levels", "props"][number % 3 / 2];
        let text = "\n".repeat(number % 5) + &scene(path);
        project.write(&format!("{folder}/{number}.scene.toml"), text);
    }
    project.write("z.scene.toml", scene("props/cart.gltf"));
    let run = project.run(&["cook", "--json"]).exits_with(1);
    assert_eq!(codes(&run.json()), ["file-not-found"; 1025]);
    let found = headlines(&run);
    assert_eq!(found.len(), 2, "{}", run.stderr);
    assert!(found[0].contains("barrel.gltf") && found[1].contains("cart.gltf"));
    run.says(&["1024 times in 1024 files", "levels/1.scene.toml:3", "--json"]);
}

#[test]
fn a_renamed_part_or_folder_is_one_error() {
    let project = project(DESKTOP);
    for number in 0..20 {
        project.write(&format!("kit/{number}.gltf"), embedded_gltf([]));
        let moved = scene(&format!("props/{number}.gltf"));
        project.write(&format!("a{number}.scene.toml"), moved);
        let part = "[[objects]]\ncomponents.a = { asset = \"kit/0.gltf#mesh/Old\" }\n";
        project.write(&format!("b{number}.scene.toml"), part);
    }
    let run = project.run(&["cook"]).exits_with(1);
    assert_eq!(headlines(&run).len(), 2, "{}", run.stderr);
    assert_eq!(run.stderr.matches("20 times in 20 files").count(), 2);
}

#[test]
fn different_mistakes_stay_apart_and_a_few_files_are_all_named() {
    let project = project(DESKTOP);
    for number in 0..12 {
        let missing = scene(&format!("props/{number}.gltf"));
        project.write(&format!("a{number}.scene.toml"), missing);
        project.write(&format!("b{number}.scene.toml"), format!("x{number} ="));
    }
    let empty = ["c.png", "d.png", "e.png", "f.png", "g.png", "h.png"];
    empty.iter().for_each(|name| project.write(name, ""));
    let run = project.run(&["cook"]).exits_with(1).says(&empty);
    assert_eq!(headlines(&run).len(), 12 + 12 + 1, "{}", run.stderr);
}

#[test]
fn the_warnings_of_a_pack_are_one_message() {
    let project = project(DESKTOP);
    for number in 0..203 {
        let map = format!("map{}.png", number % 40);
        project.write(&format!("pack/maps/{map}"), png(1));
        project.write(&format!("pack/{number}.fbx"), fbx(&format!("D:\\art\\{map}")));
    }
    project.write("props/cart.fbx", fbx("old/map1.png"));
    project.write("props/iron.fbx", fbx("iron.png"));
    project.write("props/wood.fbx", fbx("wood.png"));
    for _ in 0..2 {
        let_files_settle();
        let run = project.run(&["cook", "--json"]).success();
        assert_eq!(codes(&run.json()).len(), 206);
        assert_eq!(headlines(&run).len(), 3, "{}", run.stderr);
        assert!(run.stderr.lines().count() < 20, "{}", run.stderr);
        run.says(&["204 times in 204 files", "props/cart.fbx", "iron", "wood"]);
    }
}

fn half_broken(platform_keys: &str) -> Project {
    let project = project(&format!("{DESKTOP}{platform_keys}{RAW}"));
    project.write("plate.bin", triangle_bin(1.0));
    for name in ["good", "bad"] {
        let maps = [(&*format!("{name}.png"), Slot::Color)];
        project.write(&format!("{name}.gltf"), gltf("plate.bin", &maps));
        project.write(&format!("{name}.scene.toml"), scene(&format!("{name}.gltf")));
    }
    project.write("good.png", png(1));
    project.write("bad.png", &png(2)[..40]);
    project.write("data/unreached", "text");
    project
}

#[test]
fn keep_going_publishes_what_needs_nothing_that_failed() {
    let project = half_broken("");
    let lazy = "[[objects]]\ncomponents.door = { lazy_asset = \"bad.scene.toml\" }\n";
    project.write("lazy.scene.toml", lazy);
    project.write("wrong-kind.scene.toml", scene("good.png"));
    project.write("loop.scene.toml", "[[objects]]\nscene = \"loop.scene.toml\"\n");
    project.run(&["cook"]).exits_with(1);
    project.run(&["list"]).exits_with(1);

    for outcome in ["published", "up-to-date"] {
        let_files_settle();
        let cook = project.run(&["cook", "--keep-going", "--json"]);
        let report = cook.exits_with(1).says(&["bad.png", "left out"]).json();
        assert_eq!(report["platforms"][0]["outcome"], outcome);
        assert_eq!(report["failed"], 3);
    }
    project.run(&["verify"]).success();
    let mut shipped = names(&project);
    assert!(shipped.contains(&"good.scene.toml".into()));
    shipped.retain(|name| !name.starts_with("good."));
    assert_eq!(shipped, ["bad.gltf#mesh/Plate", "data/unreached"]);
    project.run(&["cook"]).exits_with(1);
}

#[test]
fn keep_going_keeps_to_roots_and_budgets() {
    let project = half_broken("roots = [\"*.scene.toml\"]\n");
    project.run(&["cook", "--keep-going"]).exits_with(1);
    let shipped = names(&project);
    assert!(shipped.contains(&"good.scene.toml".into()));
    assert!(shipped.iter().all(|name| name.starts_with("good.")));

    for keys in ["roots = [\"bad.scene.toml\"]\n", "budget = \"1 B\"\n"] {
        project.configure(&format!("{DESKTOP}{keys}{RAW}"));
        let cook = project.run(&["cook", "--keep-going"]).exits_with(1);
        cook.says(&["nothing was published"]);
        assert_eq!(names(&project), shipped);
    }
}
