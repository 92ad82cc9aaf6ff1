//! A scene's sky, sun, fog and exposure, from its keys to the pixels of the viewer and of a game.

use std::{f32::consts::PI, fs};

use lodestone_runtime::{
    Handle, Scene,
    formats::material::Alpha,
    glam::{Mat4, Quat, Vec3, vec3},
    mesh_world::MeshWorld,
    render::{Camera, DrawList},
    scene::Objects,
};
use lodestone_tests::{Picture, Studio, assert_near, studio};
use serde_json::{Value, json};

use crate::{
    environment::{DIRECTIONS, panorama, radiance},
    rig::{Rig, facing, levels},
    sheets::{matte, unlit},
    worlds,
};

const PIPELINE: &str = "[platforms.desktop]\ntextures = \"rgba\"\n";
const SCENE: &str = "a.scene.toml";
/// A grey square of 4 m that faces +Z.
const WALL: &str = "v -2 -2 0\nv 2 -2 0\nv 2 2 0\nv -2 2 0\nf 1 2 3 4\n";
const PLACED_WALL: &str = "[[objects]]\nmodel = 'wall.obj'\n";
const STREAM: &str = "stream = { cell = 16, distance = 24 }\n";

fn cook(scenes: &[(&str, &str)]) -> Studio {
    let studio = studio!(PIPELINE);
    studio.write("wall.obj", WALL);
    scenes.iter().for_each(|(name, text)| studio.write(name, text));
    if scenes.iter().any(|(_, text)| text.contains("sky.exr")) {
        panorama().save(studio.source("sky.exr")).unwrap();
    }
    studio.cook();
    studio
}

fn open(studio: &Studio) -> (Rig, Handle<Scene>) {
    let mut rig = Rig::open(&studio.built("desktop"));
    rig.size = [33; 2];
    let scene = rig.assets.load(SCENE);
    rig.assets.settle();
    (rig, scene)
}

fn with_look<'a>(mut list: DrawList<'a>, scene: &Handle<Scene>) -> DrawList<'a> {
    list.look(&scene.get().unwrap().look());
    list
}

fn recook(studio: &Studio, rig: &Rig, name: &str, text: &str) {
    studio.write(name, text);
    studio.cook();
    rig.assets.refresh().unwrap();
    rig.assets.settle();
}

fn corner(picture: &Picture) -> [u8; 3] {
    picture.pixel(0, 0)
}

#[test]
fn the_keys_draw_as_the_lists_calls_do_and_yield_to_them_in_any_order() {
    let keys = "sky.color = [0.1, 0.2, 0.3]\nsun = { direction = [0, -3, -4], color = [2, 1, 1] }
        fog = { color = [0, 0.5, 0], density = 0.01 }\nexposure = 0.5";
    let studio = cook(&[(SCENE, keys)]);
    let (mut rig, scene) = open(&studio);
    let sheet = rig.sheet(matte());
    let set = |list: &mut DrawList<'_>, sky: Vec3| {
        list.sky(sky).sun(vec3(0.0, -0.6, -0.8), vec3(2.0, 1.0, 1.0) * sky.x * 10.0);
        list.fog(Vec3::Y * sky.x * 5.0, 0.01).exposure(sky.x * 5.0);
    };
    let mut draw = |list: DrawList<'_>| {
        // Binding it again lets it borrow what lives shorter.
        let mut list = list;
        list.model(&sheet, Mat4::IDENTITY);
        rig.draw(&list)
    };
    let [mut same, mut other, mut before, mut after] =
        [facing(), facing(), facing(), with_look(facing(), &scene)];
    set(&mut same, vec3(0.1, 0.2, 0.3));
    [&mut other, &mut before, &mut after].into_iter().for_each(|list| set(list, Vec3::X * 0.05));
    let (keyed, other) = (draw(with_look(facing(), &scene)), draw(other));
    assert!(keyed.difference(&draw(same)) < 0.05 && keyed.difference(&other) > 10.0);
    assert_eq!([&draw(with_look(before, &scene)), &draw(after)], [&other; 2]);
}

#[test]
fn a_game_gets_the_look_by_default_and_follows_a_recook_of_a_nested_scene() {
    let outer = format!(
        "exposure = 2\n[[objects]]\nscene = 'off.scene.toml'\nactive = false\n\
         [[objects]]\nscene = 'light.scene.toml'\n{PLACED_WALL}scale = 0.5"
    );
    for stream in ["", STREAM] {
        let studio = cook(&[
            (SCENE, &format!("{stream}{outer}")),
            ("off.scene.toml", "sky.color = [1, 0, 0]"),
            ("light.scene.toml", "sky.color = [0.1, 0.2, 0.3]\nexposure = 9"),
        ]);
        let (mut rig, scene) = open(&studio);
        let (mut objects, mut world) = (Objects::new(), MeshWorld::new(&rig.assets, scene.clone()));
        if stream.is_empty() {
            objects.spawn_scene(&scene).unwrap();
        }
        let mut sky = |rig: &mut Rig| {
            world.settle(&[Vec3::ZERO], &mut objects);
            objects.update(0.0);
            let mut list = facing();
            list.statics(world.statics());
            objects.draw(&mut list);
            let picture = rig.draw(&list);
            assert!(picture.centre()[2] > 100);
            corner(&picture)
        };
        assert_near(sky(&mut rig), levels([0.2, 0.4, 0.6]), 1);
        recook(&studio, &rig, "light.scene.toml", "sky.color = [0.3, 0, 0.2]");
        assert_near(sky(&mut rig), levels([0.6, 0.0, 0.4]), 1);
    }
}

#[test]
fn a_picture_needs_no_rule_to_be_a_sky_that_turns_and_lights_in_any_kind_of_scene() {
    let sky =
        |file| format!("sky = {{ environment = '{file}', intensity = 0.5, rotation = 60 }}\n");
    let nested = "[[objects]]\nscene = 'light.scene.toml'\n";
    for keys in [
        sky("sky.exr"),
        sky("sky.exr") + STREAM,
        sky("sky.texture.toml") + STREAM,
        format!("{STREAM}{nested}"),
    ] {
        let manifest = ("sky.texture.toml", "image = 'sky.exr'");
        let studio = cook(&[(SCENE, &keys), manifest, ("light.scene.toml", &sky("sky.exr"))]);
        assert_eq!(studio.inspect(SCENE)["sky"]["rotation"], 60.0);
        let (mut rig, scene) = open(&studio);
        let (sheet, unturn) = (rig.sheet(matte()), Quat::from_rotation_y(-PI / 3.0));
        for direction in DIRECTIONS {
            let list = with_look(DrawList::new(Camera::looking_at(Vec3::ZERO, direction)), &scene);
            assert_near(rig.draw(&list).centre(), levels(radiance(unturn * direction) / 2.0), 3);
        }
        // The mean of a direction over a cosine-weighted hemisphere is two thirds of the normal.
        let mut list = with_look(facing(), &scene);
        list.model(&sheet, Mat4::IDENTITY);
        assert_near(rig.draw(&list).centre(), levels(radiance(unturn * Vec3::Z / 1.5) / 2.0), 4);
    }
}

/// `light` after `metres` of the fog of [`FOG`].
fn fogged(light: Vec3, metres: f32) -> Vec3 {
    vec3(0.1, 0.3, 0.6).lerp(light, (-0.05 * metres).exp())
}

const FOG: &str = "fog = { color = [0.1, 0.3, 0.6], density = 0.05 }\n";

#[test]
fn fog_follows_its_closed_form_over_voxels_glass_and_blended_models() {
    let lamp = vec3(0.6, 0.3, 0.1);
    let blocks = [([0, 0, 0], [16, 16, 1], "lamp"), ([8, 0, 10], [16, 16, 11], "pane")];
    let (studio, mut rig, world) = worlds::open("", &blocks);
    recook(&studio, &rig, SCENE, FOG);
    let mut veil = unlit([1.0, 0.0, 0.0, 0.5]);
    veil.alpha = Alpha::Blend;
    let (scene, veil) = (rig.assets.load(SCENE), rig.sheet(veil));
    rig.assets.settle();
    rig.size = [33; 2];
    let from = |x: f32| with_look(worlds::seen_from(&world, [x, 8.0, 21.0], 0.0, 0.0), &scene);
    assert_near(rig.draw(&from(4.0)).centre(), levels(fogged(lamp, 20.0)), 1);
    let tinted = fogged(lamp, 10.0) * vec3(1.0, 0.5, 0.25);
    assert_near(rig.draw(&from(12.0)).centre(), levels(fogged(tinted, 10.0)), 1);
    let mut list = from(4.0);
    list.model(&veil, Mat4::from_translation(vec3(4.0, 8.0, 16.0)));
    let blended = fogged(lamp, 15.0).lerp(Vec3::X, 0.5);
    assert_near(rig.draw(&list).centre(), levels(fogged(blended, 5.0)), 1);

    // Switched off, it leaves no trace, and costs glass no further call.
    let clear = rig.draw(&worlds::seen_from(&world, [12.0, 8.0, 21.0], 0.0, 0.0));
    let draws = rig.stats.draws;
    assert_eq!((rig.draw(from(12.0).fog(Vec3::ONE, 0.0)), rig.stats.draws), (clear, draws));
}

#[test]
fn in_the_viewer_fog_takes_the_skys_colour_near_and_on_proxies_and_exposures_multiply() {
    let keys = format!("{STREAM}sky.color = [0.1, 0.2, 0.3]\nexposure = 4\n");
    let wall = format!("{PLACED_WALL}position = [8, 8, 8]\nscale = 3");
    let foggy = format!("{keys}fog.density = 0.01\n{wall}");
    let studio = cook(&[(SCENE, &foggy), ("clear.scene.toml", &format!("{keys}{wall}"))]);
    let path = ["8,8,18,0,0", "8,8,108,0,0; settle"];
    let [foggy, clear] = [SCENE, "clear.scene.toml"]
        .map(|scene| studio.fly(scene, &path, &["--tonemap=none", "--exposure=0.5"]));
    assert_eq!(foggy.counts("proxies_shown"), [0, 1]);
    let sky = vec3(0.2, 0.4, 0.6);
    for (frame, metres) in [10.0f32, 100.0].into_iter().enumerate() {
        assert_near(corner(&foggy.frames[frame]), levels(sky), 1);
        let linear = |level: u8| ((f32::from(level) / 255.0 + 0.055) / 1.055).powf(2.4);
        let wall = Vec3::from(clear.frames[frame].centre().map(linear));
        assert!(wall.z < 0.55, "{wall}");
        assert_near(
            foggy.frames[frame].centre(),
            levels(sky.lerp(wall, (-0.01 * metres).exp())),
            1,
        );
    }
}

#[test]
fn no_light_of_a_scene_leaks_into_a_baked_cave_and_its_sky_is_the_backdrop() {
    let cave = [([0, 0, 0], [16, 16, 16], "white"), ([2, 2, 2], [14, 14, 14], "air")];
    let (studio, _, _) = worlds::open("sky.color = [0.2, 0.2, 0.2]\n", &cave);
    studio.write("wall.obj", WALL);
    let keys = "world = 'a.world.toml'\nsky.color = [0.5, 0.5, 1]
        sun = { direction = [0, -1, -1], color = [9, 9, 9] }\nfog.density = 0.02\n";
    studio.write(SCENE, format!("{keys}{PLACED_WALL}position = [8, 8, 5]"));
    studio.run(&["cook"]).success().says(&["look-overruled", "`sun` has no effect", "backdrop"]);
    let path = ["8,8,12,0,0", "8,20,8,0,-90; settle", "8,20,8,0,80"];
    let frames = studio.fly(SCENE, &path, &["--tonemap=none"]).frames;
    assert_eq!(frames[0].mean(), [0.0; 3]);
    // The roof and the fog above it have the world's light.
    assert_near(frames[1].centre(), levels([0.2; 3]), 1);
    assert_near(frames[2].centre(), levels([0.5, 0.5, 1.0]), 1);
}

#[test]
fn the_viewer_lights_a_scene_with_no_light_anywhere_and_says_so() {
    let glow = r#"{"asset": {"version": "2.0"}, "scenes": [{"nodes": [0]}],
        "nodes": [{"extensions": {"KHR_lights_punctual": {"light": 0}}}],
        "extensionsUsed": ["KHR_lights_punctual"],
        "extensions": {"KHR_lights_punctual": {"lights": [{"type": "point", "range": 1}]}}}"#;
    let far = |key: &str| format!("{PLACED_WALL}[[objects]]\nposition = [900, 0, 0]\n{key}\n");
    let scenes = [
        (true, far("light = {}\nactive = false")),
        (true, format!("{STREAM}exposure = 2\n{PLACED_WALL}")),
        (false, format!("sky.color = [0, 0, 0]\n{PLACED_WALL}")),
        (false, far("scene = 'lamp.scene.toml'")),
        (false, format!("{STREAM}{}", far("light.range = 1"))),
        (false, format!("{STREAM}{}", far("model = 'glow.gltf'"))),
    ];
    let studio =
        cook(&[("glow.gltf", glow), ("lamp.scene.toml", "objects = [{ model = 'glow.gltf' }]")]);
    for (is_lit, keys) in scenes {
        studio.write(SCENE, &keys);
        studio.cook();
        let run = studio.view(&[SCENE, "--screenshot=a.png", "--camera=0,0,9,0,0"]).success();
        let picture = Picture::open(&studio.path("a.png"));
        let notes = run.stderr.matches("has no light, so the viewer lights it").count();
        assert_eq!((notes, picture.centre()[0] > 100), (is_lit.into(), is_lit), "{keys}");
        assert_eq!(corner(&picture), [0; 3]);
    }
}

#[test]
fn a_glb_has_the_sun_as_a_light_and_the_rest_as_custom_data() {
    let keys =
        "sky = { environment = 'sky.exr', intensity = 2 }\nfog.density = 0.25\nexposure = 1.5
        objects = [{ scene = 'light.scene.toml', light.type = 'directional' }]";
    let sun = "sun = { direction = [0, -3, 4], color = [4, 2, 1] }";
    let studio = studio!("[platforms.web]\nlayout = 'files'");
    panorama().save(studio.source("sky.exr")).unwrap();
    studio.write(SCENE, keys);
    studio.write("light.scene.toml", sun);
    studio.cook();
    let file = fs::read(studio.built("web").join(format!("{SCENE}.glb"))).unwrap();
    let json: Value = serde_json::from_slice(&gltf::Glb::from_slice(&file).unwrap().json).unwrap();
    let light = json!({"type": "directional", "color": [1.0, 0.5, 0.25], "intensity": 4.0});
    assert_eq!(json["extensions"]["KHR_lights_punctual"]["lights"], json!([light]));
    let rotation: [f32; 4] = serde_json::from_value(json["nodes"][1]["rotation"].clone()).unwrap();
    assert!((Quat::from_array(rotation) * Vec3::NEG_Z).abs_diff_eq(vec3(0.0, -0.6, 0.8), 1e-5));
    let custom = &json["scenes"][0]["extras"];
    assert_eq!((&custom["fog"], &custom["exposure"]), (&json!({"density": 0.25}), &json!(1.5)));
    assert_eq!(custom["sky"]["intensity"], 2.0);
    let uri = custom["sky"]["uri"].as_str().unwrap();
    assert!(studio.built("web").join(uri).is_file(), "{uri}");
}

#[test]
fn a_wrong_key_is_refused_with_its_line() {
    let studio = cook(&[("sky.texture.toml", "image = 'sky.exr'")]);
    for (keys, words) in [
        ("sky.atmosphere = true", "cannot draw an `atmosphere`"),
        ("sky = {}", "either a `color` or an `environment`"),
        ("sky = [0, 0, 1]", "a table such as { color"),
        ("fog = 0.02", "a table such as { density"),
        ("sky = { color = [1, 1, 1], rotation = 9 }", "need an `environment`"),
        ("sky.color = [1, -1, 1]", "`sky.color` is linear light"),
        ("sky.environment = 'ski.exr'", "did you mean `sky.exr`?"),
        ("sky.environment = 'wall.obj'", "is not a picture"),
        ("sun = { direction = [0, 0, 0], color = [1, 1, 1] }", "cannot be 0, 0, 0"),
        ("fog.density = nan", "`fog.density` must be"),
        ("fog = { density = 1, colour = [1, 1, 1] }", "did you mean `color`?"),
        ("exposure = -1", "`exposure` multiplies"),
    ] {
        studio.write(SCENE, format!("\n{keys}"));
        studio.run(&["cook"]).exits_with(1).says(&[&format!("{SCENE}:2"), words]);
    }
    image::RgbImage::new(32, 24).save(studio.source("cross.png")).unwrap();
    studio.write(SCENE, "sky.environment = 'cross.png'");
    studio.run(&["cook"]).success().says(&["texture-not-a-panorama", "32×24"]);
}
