//! Textures that are made from several files, or by more than filtering.

use std::f32::consts::{PI, TAU};

use lodestone_formats::texture::Environment;
use lodestone_testkit::Project;
use serde_json::json;

use crate::studio::*;

const NAME: &str = "made.texture.toml";

fn with_swatches(platform: &str, count: u8, manifest: &str) -> Project {
    let project = project(platform, &[]);
    for index in 0..count {
        project.write(&format!("s/{index}.png"), png(&paint(6, 6, |_, _| swatch(index))));
    }
    project.write(NAME, manifest);
    project
}

fn swatch(index: u8) -> [u8; 4] {
    [40 * index, 250 - 30 * index, 9, 255]
}

#[test]
fn a_materials_map_may_not_have_layers() {
    let project = with_swatches(BC, 2, "layers = ['s/0.png', 's/1.png']");
    project.write("wall.material.toml", format!("[textures]\ncolor = '{NAME}'"));
    project.run(&["cook"]).exits_with(1).says(&["texture-not-flat", NAME]);

    project.write(NAME, "image = 's/0.png'");
    project.cook();
}

#[test]
fn faces_and_layers_keep_their_order_through_both_containers() {
    let cube = "[cube]\npx = 's/0.png'\nnx = 's/1.png'\npy = 's/2.png'\nny = 's/3.png'\npz = 's/4.png'\nnz = 's/5.png'";
    let array = "layers = ['s/0.png', '/s/1.png', 's/2.png']";
    for (manifest, shape, layers) in [(cube, "cube", 6), (array, "array", 3)] {
        let project = with_swatches(BC, 6, manifest);
        project.cook();
        project.write("again.dds", project.export(NAME, "dds", &[]));
        project.write("again.ktx2", project.export(NAME, "ktx2", &[]));
        project.cook();
        for name in [NAME, "again.dds", "again.ktx2"] {
            let facts = project.inspect(name);
            assert_eq!(json!([facts["shape"], facts["layers"]]), json!([shape, layers]));
            let smallest = mip(&project, name, 3);
            assert!(smallest.pixels().map(|texel| texel.0).eq((0..layers).map(swatch)), "{name}");
        }
    }
}

#[test]
fn a_mistake_in_a_manifest_is_shown_with_its_line() {
    let cases = [
        ("layers = [\n's/0.png',\n'wide.png']", "wide.png is 8×6"),
        ("layers = []", "1 to 2048"),
        ("image = 's/9.png'", "does not exist"),
        ("image = 's/0.png'\nlayers = ['s/0.png']", "exactly one"),
        ("[channels]\nr = { file = 's/0.png', chanel = 'g' }", "channel"),
        ("[channels]\nr = 255", "0 to 1"),
        ("[atlas]\nfolder = 'nowhere'", "0 sprites"),
        ("[atlas]\nfolder = 's'\nsprites = ['s/0.png']", "two sprites"),
    ];
    for (manifest, words) in cases {
        let project = with_swatches(RGBA, 1, manifest);
        project.write("wide.png", png(&waves(8, 6)));
        project.run(&["cook"]).exits_with(1).says(&[NAME, words]);
    }
}

#[test]
fn channels_are_packed_from_files_and_follow_their_edits() {
    let manifest = "[channels]\nr = 's/1.png'\ng = { file = 'big.png', channel = 'b', invert = true }\nb = 0.2";
    let project = with_swatches(RGBA, 2, manifest);
    for blue in [55, 99] {
        project.write("big.png", png(&paint(12, 8, |_, _| [1, 2, blue, 255])));
        project.cook();
        assert_eq!(stored(&project, NAME), paint(12, 8, |_, _| [40, 255 - blue, 51, 255]));
    }
    assert_eq!(project.inspect(NAME)["srgb"], false);
}

#[test]
fn heights_become_the_normals_of_their_slopes() {
    // With white 255 texels high, the surface rises 2 to the right and 2 downward: (−2, 2, 1) / 3.
    let ramp = paint(16, 16, |x, y| [(2 * x + 2 * y) as u8, 0, 0, 255]);
    let project = cooked(BC, "height_to_normal = 255", &ramp);
    assert_eq!(project.inspect("t.png")["format"], "bc5");
    for texel in mip(&project, "t.png", 0).pixels() {
        assert_near(texel.0, [43, 213, 170, 255], 2);
    }
}

#[test]
fn atlas_sprites_are_named_and_stay_apart_in_every_mip() {
    for (platform, cap) in [(RGBA, 999), (BC, 999), (ASTC, 999), (RGBA, 48)] {
        let manifest =
            format!("[atlas]\nfolder = 's'\n[texture]\nastc_block = '6x6'\nmax_size = {cap}");
        let project = with_swatches(platform, 0, &manifest);
        let size = |index: u8| [5 + 7 * u32::from(index), 23 - 4 * u32::from(index)];
        for index in 0..5 {
            let [width, height] = size(index);
            project
                .write(&format!("s/{index}.png"), png(&paint(width, height, |_, _| swatch(index))));
        }
        project.cook();
        let facts = project.inspect(NAME);
        assert_eq!(facts["mips"], 3);
        assert!(facts["width"].as_u64() <= Some(cap) && facts["height"].as_u64() <= Some(cap));
        for level in 0..3 {
            let atlas = mip(&project, NAME, level);
            for index in 0..5 {
                let sprite = &facts["sprites"][index.to_string()];
                let [x, y, width, height] =
                    ["x", "y", "width", "height"].map(|key| sprite[key].as_u64().unwrap() as u32);
                assert!(cap < 999 || [width, height] == size(index));
                // Bilinear filtering reaches one texel past each edge.
                for row in (y >> level) - 1..=(y + height).div_ceil(1 << level) {
                    for column in (x >> level) - 1..=(x + width).div_ceil(1 << level) {
                        assert_near(atlas.get_pixel(column, row).0, swatch(index), 0);
                    }
                }
            }
        }
    }
}

/// A panorama whose light in each direction is `light`.
fn sky(keys: &str, light: impl Fn([f32; 3]) -> [f32; 3]) -> Project {
    let project = project(RGBA, &[("*", keys)]);
    let texel = |x: u32, y: u32| {
        let (turn, tilt) = (((x as f32 + 0.5) / 256.0 - 0.5) * TAU, (y as f32 + 0.5) / 128.0 * PI);
        light([turn.sin() * tilt.sin(), tilt.cos(), -turn.cos() * tilt.sin()])
    };
    project.write("sky.exr", exr(256, 128, texel));
    project.cook();
    project
}

/// The direction of each texel of a cube, by the table in the Vulkan specification.
fn directions(side: usize) -> impl Iterator<Item = [f32; 3]> {
    (0..6 * side * side).map(move |index| {
        let [s, t] =
            [index % side, index / side % side].map(|at| (2 * at + 1) as f32 / side as f32 - 1.0);
        let faces = [
            [1.0, -t, -s],
            [-1.0, -t, s],
            [s, 1.0, t],
            [s, -1.0, -t],
            [s, -t, 1.0],
            [-s, -t, -1.0],
        ];
        faces[index / side / side].map(|along| along / (1.0 + s * s + t * t).sqrt())
    })
}

/// Checks a mip of a sky of `2 + direction` against `2 + factor × direction`.
#[track_caller]
fn assert_gradient(level: &[u8], side: usize, factor: f32, tolerance: f32) {
    assert_eq!(level.len(), 6 * side * side * 8);
    for (found, toward) in floats(level).into_iter().zip(directions(side)) {
        let is_near = (0..3).all(|c| (found[c] - 2.0 - factor * toward[c]).abs() < tolerance);
        assert!(is_near, "{found:?} toward {toward:?}");
    }
}

#[test]
fn a_panorama_becomes_a_cube_that_is_sampled_by_world_direction() {
    let project = sky("panorama = \"cube\"", |toward| toward.map(|along| 2.0 + along));
    assert_gradient(&levels(&project, "sky.exr")[0], 64, 1.0, 0.02);
}

#[test]
fn an_environment_is_blurred_by_the_ggx_lobe_of_each_mip() {
    // A lobe scales a linear gradient by its mean cosine, integrated here by the midpoint rule.
    let mean_cosine = |roughness: f32| {
        let (mut weighted, mut total) = (0.0, 0.0);
        for step in 0..20_000 {
            let cosine = (step as f32 + 0.5) / 20_000.0;
            let lobe = ((1.0 + cosine) / 2.0 * (roughness.powi(4) - 1.0) + 1.0).powi(-2);
            weighted += lobe * cosine * cosine;
            total += lobe * cosine;
        }
        weighted / total
    };
    let project = sky("environment = true", |toward| toward.map(|along| 2.0 + along));
    let levels = levels(&project, "sky.exr");
    assert_eq!(levels.len(), 4);
    for (mip, level) in levels.iter().enumerate().skip(1) {
        assert_gradient(level, 64 >> mip, mean_cosine(mip as f32 / 3.0), 0.03);
    }
}

#[test]
fn an_environment_holds_its_diffuse_light() {
    // A cosine lobe keeps a constant, two thirds of a linear term and a quarter of a quadratic one.
    let light = |[x, y, z]: [f32; 3], [one, two]: [f32; 2]| {
        [
            3.0 + one * x + two * y * z,
            3.0 + two * (3.0 * z * z - 1.0),
            3.0 + one * y + two * (x * x - y * y),
        ]
    };
    let project = sky("environment = true", |toward| light(toward, [1.0, 1.0]));
    let irradiance =
        serde_json::from_value(project.inspect("sky.exr")["irradiance"].clone()).unwrap();
    for normal in directions(3) {
        let found = Environment { irradiance }.diffuse(normal);
        let expected = light(normal, [2.0 / 3.0, 0.25]);
        assert!((0..3).all(|c| (found[c] - expected[c]).abs() < 0.01), "{found:?} {expected:?}");
    }
}

#[test]
fn a_materials_use_of_a_manifest_is_cooked_for_the_materials_sampler() {
    let project = project(BC, &[]);
    project.write("a.png", png(&waves(10, 10)));
    project.write("a.texture.toml", "image = \"a.png\"\n[texture]\nwrap = \"clamp\"");
    project.write("a.material.toml", "[textures]\ncolor = \"a.texture.toml\"");
    project.cook();
    let wrap = |name: &str| project.inspect(name)["wrap"][0].clone();
    assert_eq!([wrap("a.texture.toml"), wrap("a.texture.toml#color")], ["clamp", "repeat"]);
}
