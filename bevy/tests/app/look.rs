//! A scene's sky, sun, fog and exposure, in pictures.

use bevy::{camera::Exposure, light::Skybox, prelude::*};
use lodestone_testkit::DESKTOP;

use crate::{
    game::{Game, Options, project},
    sources::{SQUARE, hdr, level, material_rule},
};

#[track_caller]
fn assert_shows(game: &mut Game, camera: Entity, pixel: u32, radiance: [f32; 3], within: u8) {
    let found = game.picture(camera).get_pixel(pixel, 32).0;
    let expected = radiance.map(level);
    let is_near = (0..3).all(|at| found[at].abs_diff(expected[at]) <= within);
    assert!(is_near, "{found:?} is not {expected:?}");
}

#[test]
fn cameras_borrow_the_sky_sun_fog_and_exposure_of_the_outermost_scene() {
    let project = project(&(DESKTOP.to_owned() + &material_rule("grey")));
    project.write("grey.obj", SQUARE);
    project.write("grey.material.toml", "color = [0.5, 0.5, 0.5]");
    let square = "{ model = 'grey.obj' }";
    let lamp = "{ light = { type = 'directional', intensity = 9 } }";
    let sun = |red: f32| format!("sun = {{ direction = [0, 0, -1], color = [{red}, 0, 0] }}");
    let scenes = [
        ("sky", format!("sky.color = [0.1, 0.2, 0.4]\nexposure = 2\nobjects = [{square}]")),
        ("inner", format!("{}\nobjects = [{square}, {lamp}]", sun(50.0))),
        (
            "sun",
            format!(
                "sky.color = [0, 0, 0]\n{}\nobjects = [{{ scene = 'inner.scene.toml' }}]",
                sun(std::f32::consts::FRAC_PI_2)
            ),
        ),
        ("air", "fog = { density = 0.231, color = [0, 0.4, 0] }".into()),
        (
            "fog",
            format!(
                "sky.color = [0, 0, 0]\nexposure = 2\nobjects = [{square}, {{ scene = 'air.scene.toml' }}]"
            ),
        ),
    ];
    for (name, scene) in scenes {
        project.write(&format!("{name}.scene.toml"), scene);
    }
    let mut game = Game::of(&project, Options::GPU);
    let camera = game.camera(64, Transform::from_xyz(0.0, 0.0, 3.0), default());

    let scene = game.spawn("sky.scene.toml");
    assert_shows(&mut game, camera, 1, [0.2, 0.4, 0.8], 2);
    assert_shows(&mut game, camera, 32, [0.1, 0.2, 0.4], 6);
    game.despawn(scene);

    // Bevy's surfaces also reflect a little.
    let scene = game.spawn("sun.scene.toml");
    assert_shows(&mut game, camera, 32, [0.25, 0.0, 0.0], 6);
    game.despawn(scene);

    // Three metres of this fog pass half of the light.
    let scene = game.spawn("fog.scene.toml");
    assert_shows(&mut game, camera, 32, [0.0, 0.4, 0.0], 2);
    game.despawn(scene);
    game.frames(2);
    let bare = game.world().entity(camera);
    assert!(!bare.contains::<Skybox>() && !bare.contains::<DistanceFog>());
    assert_eq!(bare.get::<Exposure>().unwrap().ev100, Exposure::default().ev100);

    game.world_mut().entity_mut(camera).insert(Exposure { ev100: Exposure::default().ev100 + 1.0 });
    game.spawn("sky.scene.toml");
    assert_shows(&mut game, camera, 1, [0.05, 0.1, 0.2], 2);
}

#[test]
fn an_environment_lies_as_it_does_in_lodestone_and_lights_from_there() {
    // A panorama's middle looks along −Z, with +X to its right.
    let radiance = |direction: Vec3| (0.4 + 0.3 * direction).to_array();
    let panorama = hdr([128, 64], |x, y| {
        let (around, up) = ((x / 64.0 - 1.0) * 180.0, (0.5 - y / 64.0) * 180.0);
        let [(east, north), (height, level)] =
            [around, up].map(|angle| angle.to_radians().sin_cos());
        radiance(vec3(east * level, height, -north * level))
    });
    for (textures, degrees) in [("bc", 0.0), ("rgba", 90.0)] {
        let pipeline = format!("[platforms.desktop]\ntextures = '{textures}'\n");
        let project = project(&(pipeline + &material_rule("white")));
        project.write("white.obj", SQUARE);
        project.write("white.material.toml", "color = [1, 1, 1]");
        project.write("sky.hdr", &panorama);
        let sky = format!("sky = {{ environment = 'sky.hdr', rotation = {degrees} }}");
        project.write("a.scene.toml", format!("{sky}\nobjects = [{{ model = 'white.obj' }}]"));
        let mut game = Game::of(&project, Options::GPU);
        let camera = game.camera(64, Transform::from_xyz(0.0, 0.0, 3.0), default());
        game.spawn("a.scene.toml");

        // A matte surface keeps two thirds of a sky's linear term.
        let unturned = Quat::from_rotation_y(-f32::to_radians(degrees));
        assert_shows(&mut game, camera, 32, radiance(unturned * Vec3::Z * 2.0 / 3.0), 6);
        let slanted = [
            [3., 1., 2.],
            [-3., -2., 1.],
            [1., 3., -2.],
            [2., -3., 1.],
            [1., 2., 3.],
            [-2., 1., -3.],
        ];
        for direction in slanted.map(|direction| Vec3::from(direction).normalize()) {
            let place = Transform::from_translation(direction * 9.0).looking_to(direction, Vec3::Y);
            game.world_mut().entity_mut(camera).insert(place);
            assert_shows(&mut game, camera, 32, radiance(unturned * direction), 4);
        }
    }
}
