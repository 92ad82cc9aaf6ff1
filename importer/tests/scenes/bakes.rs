//! What `bake` cooks to, what it refuses, and that any history of edits gives what a clean cook gives.

use fastrand::Rng;
use lodestone_formats::{AssetId, bake::Bake};
use lodestone_importer::Build;
use lodestone_testkit::{DESKTOP, Project};
use serde_json::json;

use crate::city::{self, CITY, STREAM, field, object};

const BAKE: &str = "bake = { texel = 1, rays = 16 }\nsky.color = [1, 1, 1]\n";

/// Has the models of [`city::project`], and `glow.material.toml`.
fn project(scene: &str) -> Project {
    let project = city::project("");
    project.write("glow.material.toml", "emissive = [2, 1, 0]");
    project.write(CITY, scene);
    project
}

fn identity(project: &Project) -> [u8; 32] {
    *Build::open(project.built("desktop")).unwrap().index().identity().as_bytes()
}

fn bake_of_scene(project: &Project) -> Bake {
    let build = Build::open(project.built("desktop")).unwrap();
    Bake::from_blob(&build.blob(AssetId::of(&format!("{CITY}#bake"))).unwrap()).unwrap()
}

#[test]
fn only_what_stands_still_is_baked_and_each_light_has_a_gain() {
    let objects = [
        object([0.0; 3], "scene = 'inner.scene.toml'"),
        // It floats, since a floor that a wall stands on is cut into a mesh of its own.
        object([0.0, 1.5, 0.0], "model = 'crate.obj'; material = 'glow.material.toml'"),
        object([5.0, 0.0, 0.0], "name = 'lift'; model = 'crate.obj'; static = false"),
        object([0.0, 3.0, 0.0], "parent = 'lift'; light = {}"),
        object([9.0, 0.0, 0.0], "model = 'crate.obj'; active = false"),
        object([0.0, 4.0, 0.0], "name = 'Torch.001'; light = {}"),
        object([3.0, 4.0, 0.0], "light = {}"),
        object([0.0, 3.0, 0.0], "reflection_probe = { size = [4, 6, 8], resolution = 64 }"),
    ];
    let keys = "bake = { texel = 1, auto_probes = false, lamp_groups = ['Torch', 'Candle'] }\n";
    let project = project(&(keys.to_owned() + &objects.concat()));
    project.write("inner.scene.toml", field(2, "model = 'tile.obj'"));
    project.run(&["cook"]).success().says(&["bake-lamp-group", "Candle"]);

    let bake = &project.inspect(CITY)["bake"];
    assert_eq!(bake["light_groups"], json!(["sky", "sun", "Torch", "lamps", "glow"]));
    assert_eq!([&bake["lightmaps"], &bake["lamps"], &bake["probes"]], [5, 2, 1]);
    let bake = bake_of_scene(&project);
    let probe = bake.probes[0];
    assert_eq!(
        (probe.room.min, probe.room.max, probe.size),
        ([-2.0, 0.0, -4.0], [2.0, 6.0, 4.0], 64)
    );
    // The four tiles share a mesh, and with no sky and no sun their page has neither group.
    let meshes: std::collections::BTreeSet<_> =
        bake.lightmaps.iter().map(|one| one.lightmapped).collect();
    assert_eq!((meshes.len(), bake.pages[0].layers.len()), (2, 3));
}

#[test]
fn a_wrong_key_and_a_level_that_is_too_large_are_refused() {
    let tiles = field(32, "model = 'tile.obj'");
    let plain = object([0.0; 3], "model = 'tile.obj'; scale = [2500, 1, 2500]");
    let cases: [(String, &[&str]); 6] = [
        ("bake = true".into(), &["{ texel = 0.25 }"]),
        ("bake = { texel = 0 }".into(), &["bake.texel", "0.001"]),
        ("bake = { texels = 1 }".into(), &["did you mean `texel`"]),
        (object([0.0; 3], "reflection_probe = { resolution = 100 }"), &["32, 64, 128 or 256"]),
        (
            format!("bake = {{}}\n{plain}"),
            &["lightmap-too-large", "tile.obj", "raise `bake.texel`"],
        ),
        (
            format!("bake = {{ texel = 0.01 }}\n{tiles}"),
            &["lightmap-too-large", "tile.obj", "raise `bake.texel`"],
        ),
    ];
    let project = project("");
    for (scene, words) in cases {
        project.write(CITY, scene);
        project.run(&["cook"]).exits_with(1).says(words).says(&[CITY]);
    }
}

#[test]
fn a_scene_with_nothing_to_light_cooks() {
    let flat = object([0.0; 3], "model = 'crate.obj'; scale = [1, 0, 1]");
    let gone = object([4.0, 0.0, 0.0], "model = 'crate.obj'; scale = 0");
    for (scene, lightmaps) in [(String::new(), 0), (gone + &flat, 1)] {
        let project = project(&format!("bake = {{}}\n{scene}"));
        project.cook();
        assert_eq!(project.inspect(CITY)["bake"]["lightmaps"], lightmaps);
    }
}

#[test]
fn pages_are_in_each_platform_s_format_whatever_its_size_cap() {
    let platforms = [
        ("textures = 'bc'\nmax_texture_size = 4", "bc6h"),
        ("textures = 'astc'\nastc_block = '8x8'", "astc-4x4"),
        ("textures = 'rgba'", "rgb9e5"),
    ];
    let project = project(&format!("{BAKE}{}", field(2, "model = 'tile.obj'")));
    for (keys, format) in platforms {
        project.configure(&format!("[platforms.desktop]\n{keys}"));
        project.cook();
        let page = project.inspect(&format!("{CITY}#bake/0/light"));
        assert_eq!(page["format"], format);
        assert_eq!(page["width"], bake_of_scene(&project).pages[0].size[0]);
    }
}

#[test]
fn each_cell_and_each_proxy_needs_its_own_light() {
    let project = project(&format!("{STREAM}{BAKE}{}", field(5, "model = 'tile.obj'")));
    let city = city::City::cook(&project);
    assert_eq!(city.scene.bake.as_ref().unwrap().node_bytes.len(), city.tree.nodes.len());
    for owner in ["cell/0/1_0_0", "proxy/cell/0/1_0_0"].map(|part| format!("{CITY}#{part}")) {
        let needs = &project.inspect(&owner)["dependencies"];
        assert!(needs.as_array().unwrap().contains(&json!(format!("{owner}/bake"))), "{needs}");
    }
    assert_eq!(project.inspect(&format!("{CITY}#cell/0/1_0_0/bake"))["lightmaps"], 4);

    project.write("inner.scene.toml", format!("{BAKE}{}", field(1, "model = 'tile.obj'")));
    city::write(&project, &object([0.0; 3], "scene = 'inner.scene.toml'"));
    project.run(&["cook"]).success().says(&["bake-lost", "inner.scene.toml"]);
}

#[test]
fn shards_share_out_the_tracing() {
    let [alone, sharded] =
        [(); 2].map(|()| project(&format!("{BAKE}{}", field(3, "model = 'tile.obj'"))));
    let url = url::Url::from_directory_path(sharded.path("shared")).unwrap();
    let cook = |more: &[&str]| {
        let args = [&["cook", "--json", "--remote-cache", url.as_str()], more].concat();
        sharded.run(&args).success().json()
    };
    let jobs =
        ["0/2", "1/2"].map(|shard| cook(&["--shard", shard])["shard"]["jobs"].as_u64().unwrap());
    assert!(jobs.iter().all(|&jobs| jobs >= 4), "{jobs:?}");
    let left = cook(&[])["cooked"].as_u64().unwrap();
    assert!(left + jobs[0] + jobs[1] <= alone.cook()["cooked"].as_u64().unwrap());
    assert_eq!(identity(&alone), identity(&sharded));
}

/// Every edit mends the rays of the last bake. `LODESTONE_SEEDS=100` runs more histories than the usual few.
#[test]
fn a_bake_after_any_edits_equals_a_clean_one() {
    let thing = |rng: &mut Rng| {
        let keys = [
            "model = 'crate.obj'",
            "model = 'crate.obj'; name = 'box'; rotation = [0, 30, 0]; scale = 0.6",
            "model = 'crate.obj'; material = 'glow.material.toml'; scale = 0.3",
            "model = 'crate.obj'; material = 'glass.material.toml'",
            "model = 'tile.obj'; shadows = false; tint = [1, 0.5, 0.5]",
            "light = { intensity = 5, range = 6 }",
            "light = { type = 'directional' }; rotation = [-60, 20, 0]",
        ];
        object(
            [12.0 * rng.f32(), rng.u8(..2).into(), 12.0 * rng.f32()],
            keys[rng.usize(..keys.len())],
        )
    };
    for seed in 0..lodestone_testkit::seeds(2) {
        let (rng, incremental) = (&mut Rng::with_seed(seed), project(""));
        let ground =
            [if seed % 2 == 0 { "" } else { STREAM }, BAKE, &field(3, "model = 'tile.obj'")]
                .concat();
        let (mut things, mut alpha) = (Vec::from_iter((0..4).map(|_| thing(rng))), 0.5);
        for step in 0..6 {
            match (rng.u8(..8), rng.usize(..things.len())) {
                (0, _) => alpha = rng.f32(),
                (1, nth) if things.len() > 1 => drop(things.remove(nth)),
                (2, _) => things.push(thing(rng)),
                (3, _) if step > 0 => drop(incremental.run(&["gc"]).success()),
                (_, nth) => things[nth] = thing(rng),
            }
            let clean = project("");
            for project in [&incremental, &clean] {
                project.configure(DESKTOP);
                project.write(
                    "glass.material.toml",
                    format!("color = [1, 0, 0, {alpha}]\nalpha = 'blend'"),
                );
                project.write(CITY, ground.clone() + &things.concat());
            }
            incremental.cook();
            clean.run(&["cook", "--jobs", "1"]).success();
            assert_eq!(identity(&incremental), identity(&clean), "seed {seed}, step {step}");
        }
        let recheck = incremental.run(&["cook", "--recheck"]).success();
        assert!(!recheck.stderr.contains("cache-mismatch"), "seed {seed}: {}", recheck.stderr);
    }
}
