//! What is drawn, beside closed forms and beside Bevy's own drawing of the source pictures.

use std::process::{Child, Stdio};

use bevy::{image::ImageLoaderSettings, prelude::*};
use image::RgbaImage;
use lodestone_testkit::{DESKTOP, Project};

use crate::{
    game::{Game, Options, project},
    sources::{SQUARE, difference, hdr, keep, level, material_rule, painted, png},
};

fn stripes(x: f32, y: f32) -> [f32; 3] {
    [0.55 + 0.3 * (x / 5.0).sin(), 0.55 + 0.3 * (y / 5.0).sin(), 0.5]
}

fn bumps(x: f32, y: f32) -> [f32; 3] {
    let normal = vec3(0.5 * (x / 7.0).sin(), 0.5 * (y / 9.0).cos(), 1.0).normalize();
    (normal * 0.5 + 0.5).into()
}

fn add_square(project: &Project, name: &str, material: &str) {
    project.write(&format!("{name}.obj"), SQUARE);
    project.write(&format!("{name}.material.toml"), material);
}

fn draw_square(game: &mut Game, camera: Entity, material: StandardMaterial) -> RgbaImage {
    let square = Mesh::from(Rectangle::new(2.0, 2.0)).with_generated_tangents().unwrap();
    let (mesh, material) = (game.server().add(square), game.server().add(material));
    let material = game.wait(material).unwrap();
    let square = game.world_mut().spawn((Mesh3d(mesh), MeshMaterial3d(material))).id();
    let picture = game.picture(camera);
    game.despawn(square);
    picture
}

/// 250 is a multiple of no block, so those maps are padded, and 240 is one of 4 and of 6.
fn check_maps(platform: &str) {
    let rules = "[[rules]]\nmatch = '*.png'\ntexture = { exact = false }\n";
    let rules = [rules.into(), material_rule("alike"), material_rule("unlike")].concat();
    let project = project(&format!("[platforms.desktop]\n{platform}\n{rules}"));
    let pictures =
        [("color", 250, stripes as fn(_, _) -> _), ("alike", 250, bumps), ("unlike", 240, bumps)];
    for (name, side, texel) in pictures {
        project.write(&format!("{name}.png"), png(&painted(side, texel)));
        project.write(&format!("../assets/plain-{name}.png"), png(&painted(side, texel)));
    }
    for name in ["alike", "unlike"] {
        let material = format!(
            "[textures]\ncolor = {{ file = 'color.png', wrap = 'clamp' }}\n\
             normal = {{ file = '{name}.png', wrap = 'clamp' }}"
        );
        add_square(&project, name, &material);
    }
    let mut game = Game::of(&project, Options { phone: platform.contains("astc"), ..Options::GPU });
    let camera = game.flat_camera(256);
    let sun = Transform::default().looking_to(vec3(-1.0, -1.0, -1.0), Vec3::Y);
    game.world_mut().spawn((DirectionalLight { illuminance: 3000.0, ..default() }, sun));

    let server = game.server();
    let colored = |name: &'static str| StandardMaterial {
        base_color_texture: Some(server.load(name)),
        perceptual_roughness: 1.0,
        ..default()
    };
    let flat = draw_square(&mut game, camera, colored("plain-color.png"));
    let by_name = draw_square(&mut game, camera, colored("color.png"));
    assert!(difference(&by_name, &flat) < 2.0, "{}", difference(&by_name, &flat));
    let by_name = game.load::<Image>("color.png").unwrap();
    assert_eq!(game.get(&by_name).size(), uvec2(250, 250));

    for name in ["alike", "unlike"] {
        let linear = |settings: &mut ImageLoaderSettings| settings.is_srgb = false;
        let normals = server.load_builder().with_settings(linear).load(format!("plain-{name}.png"));
        let material =
            StandardMaterial { normal_map_texture: Some(normals), ..colored("plain-color.png") };
        let expected = draw_square(&mut game, camera, material);
        let model = game.spawn(&format!("{name}.obj"));
        let drawn = game.picture(camera);
        keep(&format!("maps-{name}-{}", &platform[12..14]), &[&expected, &drawn]);
        assert!(difference(&flat, &expected) > 10.0, "the normal map must show");
        assert!(difference(&drawn, &expected) < 2.0, "{name}: {}", difference(&drawn, &expected));

        // Maps with the same padding stay compressed.
        let material = game.load::<StandardMaterial>(&format!("{name}.material.toml")).unwrap();
        let color = game.get(game.get(&material).base_color_texture.as_ref().unwrap());
        assert_eq!(color.is_compressed(), name == "alike" && !platform.contains("rgba"));
        game.despawn(model);
    }
}

#[test]
fn padded_bc_maps_are_drawn_as_their_sources_are() {
    check_maps("textures = 'bc'");
}

#[test]
fn plain_maps_are_drawn_as_their_sources_are() {
    check_maps("textures = 'rgba'");
}

#[test]
#[ignore = "needs a GPU with ASTC, such as SwiftShader"]
fn native_astc_maps_are_drawn_as_their_sources_are() {
    check_maps("textures = 'astc'\nastc_block = '6x6'");
}

#[test]
fn lights_are_as_bright_as_in_lodestone_and_mirrored_models_keep_their_faces() {
    let project = project(&(DESKTOP.to_owned() + &material_rule("grey")));
    add_square(&project, "grey", "color = [0.5, 0.5, 0.5]");
    // Each gives an irradiance of π/2 at the middle, so a matte grey of 0.5 is 0.25: level 137.
    let lights = [
        "light = { type = 'directional', intensity = 1.5708 }",
        "light = { intensity = 6.2832 }, position = [0, 0, 2]",
        "light = { type = 'spot', intensity = 6.2832, inner_angle = 20 }, position = [0, 0, 2]",
    ];
    for (number, light) in lights.iter().enumerate() {
        let scale = if number == 0 { 1 } else { -1 };
        let square = format!("model = 'grey.obj', scale = [{scale}, 1, 1]");
        project.write(
            &format!("{number}.scene.toml"),
            format!("objects = [{{ {square} }}, {{ {light} }}]"),
        );
    }
    let mut game = Game::of(&project, Options::GPU);
    game.insert_resource(GlobalAmbientLight::NONE);
    let camera = game.camera(64, Transform::from_xyz(0.0, 0.0, 3.0), default());
    for (number, light) in lights.iter().enumerate() {
        let scene = game.spawn(&format!("{number}.scene.toml"));
        let level = game.picture(camera).get_pixel(32, 32)[0];
        // Bevy's surfaces also reflect a little.
        assert!((135..=143).contains(&level), "{light}: {level}");
        game.despawn(scene);
    }
}

#[test]
fn two_maps_keep_transforms_of_their_own() {
    let project = project(&(DESKTOP.to_owned() + &material_rule("sign")));
    let maps = "color = { file = 'black.png', scale = [3, 5], offset = [0.3, 0], rotation = 20 }\n\
        emissive = { file = 'ramp.png', scale = [0.5, 0.25], offset = [0.25, 0.5] }";
    add_square(&project, "sign", &format!("emissive = [1, 1, 1]\n[textures]\n{maps}"));
    project.write("black.png", png(&painted(8, |_, _| [0.0; 3])));
    project.write("ramp.png", png(&painted(256, |x, y| [x / 255.0, y / 255.0, 0.0])));
    let mut game = Game::of(&project, Options::GPU);
    game.insert_resource(GlobalAmbientLight::NONE);
    let camera = game.flat_camera(64);
    game.spawn("sign.obj");
    let expected = painted(64, |x, y| [(64.5 + 2.0 * x) / 255.0, (128.0 + y) / 255.0, 0.0]);
    let levels = difference(&game.picture(camera), &expected);
    assert!(levels < 1.5, "{levels}");
}

#[test]
fn grey_premultiplied_and_padded_hdr_pictures_are_drawn_as_they_are_meant() {
    let rules = "[[rules]]\nmatch = 'grey.png'\ntexture = { format = 'bc4', role = 'data' }\n\
        [[rules]]\nmatch = 'veil.png'\ntexture = { premultiply = true }\n";
    let rules = [rules.into(), material_rule("metal"), material_rule("veil")].concat();
    let project = project(&(DESKTOP.to_owned() + &rules));
    project.write("grey.png", png(&painted(16, |_, _| [1.0; 3])));
    let maps = "metallic = 1\nroughness = 1\ntextures.metallic_roughness = 'grey.png'";
    add_square(&project, "metal", maps);
    project.write("veil.png", png(&RgbaImage::from_pixel(16, 16, [255, 0, 255, 128].into())));
    let veil =
        "unlit = true\nalpha = 'blend'\ncolor = [1, 1, 0.5, 0.5]\ntextures.color = 'veil.png'";
    add_square(&project, "veil", veil);
    let ramp = |x: f32, y: f32| [0.3 + x / 100.0, 0.3 + y / 100.0, 0.5];
    project.write("ramp.hdr", hdr([61, 61], ramp));
    let mut game = Game::of(&project, Options::GPU);
    let camera = game.flat_camera(64);
    let mut draw = |name: &str| {
        let model = game.spawn(name);
        let picture = game.picture(camera);
        game.despawn(model);
        picture
    };

    // A quarter of the veil's colour covers the clear ground.
    assert_eq!(project.inspect("veil.png#color-blend")["premultiplied"], true);
    let [r, g, b, _] = draw("veil.obj").get_pixel(32, 32).0;
    assert!(r.abs_diff(level(0.25)) < 3 && g < 3 && b.abs_diff(level(0.125)) < 3, "{r} {g} {b}");

    // A map of one channel must reach green and blue, or this would be a smooth dielectric.
    assert_eq!(project.inspect("grey.png#data")["format"], "bc4");
    let sun = DirectionalLight { illuminance: 3000.0, ..default() };
    game.world_mut().spawn(sun);
    let model = game.spawn("metal.obj");
    let drawn = game.picture(camera);
    game.despawn(model);
    let metal = StandardMaterial { metallic: 1.0, perceptual_roughness: 1.0, ..default() };
    assert!(difference(&drawn, &draw_square(&mut game, camera, metal)) < 1.0);

    assert_eq!(project.inspect("ramp.hdr")["format"], "bc6h");
    let image = game.load::<Image>("ramp.hdr").unwrap();
    assert_eq!(game.get(&image).size(), uvec2(61, 61));
    let unlit = StandardMaterial { base_color_texture: Some(image), unlit: true, ..default() };
    let expected = painted(64, |x, y| {
        ramp((x + 0.5) * 61.0 / 64.0, (y + 0.5) * 61.0 / 64.0).map(Srgba::gamma_function_inverse)
    });
    let levels = difference(&draw_square(&mut game, camera, unlit), &expected);
    assert!(levels < 1.5, "{levels}");
}

struct Watcher(Child);

impl Drop for Watcher {
    fn drop(&mut self) {
        let _ = self.0.kill();
        let _ = self.0.wait();
    }
}

#[test]
fn an_edit_under_cook_watch_reaches_every_mip() {
    let project = project(&(DESKTOP.to_owned() + &material_rule("sign")));
    add_square(&project, "sign", "unlit = true\ntextures.color = 'paint.png'");
    project.write("paint.png", png(&painted(512, |_, _| [1.0, 0.0, 0.0])));
    let mut game = Game::of(&project, Options { watch: true, ..Options::GPU });
    let mut command = project.command(&["cook", "--watch"]);
    let _watcher = Watcher(command.stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap());

    // On the left the model, and on the right the game's own material. Each shows mip 4.
    let camera = game.flat_camera(64);
    let half = |x: f32| Transform::from_xyz(x, 0.0, 0.0).with_scale(Vec3::splat(0.5));
    let model = game.spawn("sign.obj");
    game.world_mut().entity_mut(model).insert(half(-0.5));
    let base_color_texture = game.load("paint.png").ok();
    let material =
        game.server().add(StandardMaterial { base_color_texture, unlit: true, ..default() });
    let mesh = game.server().add(Mesh::from(Rectangle::new(2.0, 2.0)));
    game.world_mut().spawn((Mesh3d(mesh), MeshMaterial3d(material), half(0.5)));
    let shows = |game: &mut Game, channel: usize| {
        let picture = game.picture(camera);
        [16, 48]
            .iter()
            .all(|&x| (0..3).all(|at| (picture.get_pixel(x, 32)[at] > 128) == (at == channel)))
    };
    assert!(shows(&mut game, 0));

    project.write("paint.png", png(&painted(512, |_, _| [0.0, 0.0, 1.0])));
    game.until(|game| shows(game, 2));
}
