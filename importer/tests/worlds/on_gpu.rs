//! `cook --gpu`.

use lodestone_formats::world::LightGroup;
use lodestone_testkit::Project;

use crate::cooked::*;

const LAYERS: [&str; 2] = [
    "box = { min = [0, 0, 0], max = [12, 1, 12], material = \"rock\" }",
    "box = { min = [5, 3, 5], max = [6, 4, 6], material = \"lamp\" }",
];

#[test]
fn a_gpu_gives_the_light_of_the_cpu_and_its_results_are_cached_apart() {
    let project = project();
    let light = |cooked: Cooked| -> f32 {
        cooked.chunks[&[0; 3]].light(LightGroup::of_emitter(0)).iter().map(|one| one.rgb()[0]).sum()
    };
    let (wanted, of_cpu) = (light(Cooked::of(&project, WORLD, world(&LAYERS))), project.list());
    let cook_on_gpu =
        || project.run(&["cook", "--gpu", "--json"]).success().json()["cooked"].clone();
    assert_ne!(cook_on_gpu(), 0);
    assert!((light(Cooked::read(&project, WORLD)) / wanted - 1.0).abs() < 0.01);
    let of_gpu = project.list();
    assert_eq!(cook_on_gpu(), 0);
    project.write("ignored.txt", "");
    project.run(&["cook", "--gpu", "--recheck", "--deny-warnings"]).success();
    assert_eq!(project.list(), of_gpu);
    project.cook();
    assert_eq!(project.list(), of_cpu);
}

/// A tile that is baked under a lamp.
fn write_level(project: &Project) {
    project.write("tile.obj", "v 0 0 0\nv 0 0 2\nv 2 0 2\nv 2 0 0\nf 1 2 3 4\n");
    let objects = "[[objects]]\nmodel = 'tile.obj'\n[[objects]]\nposition = [1, 1, 1]\nlight = {}";
    project.write("a.scene.toml", format!("bake = {{ texel = 0.25 }}\n{objects}"));
}

#[test]
fn a_gpu_bakes_a_level_and_its_results_are_cached_apart() {
    let project = project();
    write_level(&project);
    project.write("ignored.txt", "");
    let cook = |args: &[&str]| {
        let cooked =
            project.run(&[&["cook", "--json"], args].concat()).success().json()["cooked"].clone();
        (
            cooked != 0,
            project.list(),
            project.inspect("a.scene.toml")["bake"]["light_groups"].clone(),
        )
    };
    let (on_cpu, on_gpu) = (cook(&[]), cook(&["--gpu"]));
    assert!(on_gpu.0 && on_gpu.2.is_array() && on_gpu.2 == on_cpu.2);
    assert_eq!(cook(&["--gpu", "--recheck", "--deny-warnings"]).1, on_gpu.1);
    assert_eq!(cook(&[]).1, on_cpu.1);
}

#[test]
fn with_no_adapter_it_is_an_error_and_nothing_is_cooked() {
    let project = project();
    project.write(WORLD, world(&LAYERS));
    let output = project.command(&["cook", "--gpu"]).env("WGPU_BACKEND", "noop").output().unwrap();
    let message = String::from_utf8_lossy(&output.stderr);
    assert!(!output.status.success() && !project.built("desktop").exists());
    assert!(
        message.contains("no GPU was found") && message.contains("without `--gpu`"),
        "{message}"
    );
}

#[test]
fn shards_need_no_adapter_and_leave_the_light_to_the_cook_that_links() {
    let [sharded, alone] = [project(), project()].map(|project| {
        project.write(WORLD, world(&LAYERS));
        write_level(&project);
        project
    });
    std::fs::create_dir(sharded.path("shared")).unwrap();
    let url = format!("file://{}", sharded.path("shared").display());
    let cook = ["cook", "--gpu", "--json", "--remote-cache", &url];
    let mut shard = sharded.command(&[&cook[..], &["--shard", "0/1"]].concat());
    let output = shard.env("WGPU_BACKEND", "noop").output().unwrap();
    let report: serde_json::Value = serde_json::from_slice(&output.stdout).unwrap();
    // The one job is the tile's mesh.
    assert!(output.status.success() && report["shard"]["of_jobs"] == 1, "{report}");
    sharded.run(&cook).success();
    alone.run(&["cook", "--gpu"]).success();
    assert_eq!(sharded.list(), alone.list());
}
