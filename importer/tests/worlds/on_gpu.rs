//! `cook --gpu`.

use lodestone_formats::world::LightGroup;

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
        project
    });
    std::fs::create_dir(sharded.path("shared")).unwrap();
    let url = format!("file://{}", sharded.path("shared").display());
    let cook = ["cook", "--gpu", "--json", "--remote-cache", &url];
    let mut shard = sharded.command(&[&cook[..], &["--shard", "0/1"]].concat());
    let output = shard.env("WGPU_BACKEND", "noop").output().unwrap();
    let report: serde_json::Value = serde_json::from_slice(&output.stdout).unwrap();
    assert!(output.status.success() && report["shard"]["of_jobs"] == 0, "{report}");
    sharded.run(&cook).success();
    alone.run(&["cook", "--gpu"]).success();
    assert_eq!(sharded.list(), alone.list());
}
