//! Draws the corpus's textured models through this plug-in and through Bevy's own glTF loader.

use bevy::{camera::primitives::Aabb, prelude::*, render::camera::MipBias};
use image::RgbaImage;
use lodestone_bevy::{LodError, LodestonePlugin};
use lodestone_testkit::DESKTOP;

use crate::{
    corpus::{GAME, SAMPLES, copy_into},
    game::{Game, Options, project},
    sources::{difference, keep},
};

const SIDE: u32 = 512;

/// The models that should look different, and why.
const DIFFERENT: [(&str, &str); 3] = [
    ("GlamVelvetSofa.gltf", "Lodestone does not cook KHR_materials_specular"),
    ("AttenuationTest.glb", "Lodestone does not cook KHR_materials_transmission"),
    ("TransmissionTest.glb", "Lodestone does not cook KHR_materials_transmission"),
];

#[test]
#[ignore = "needs LODESTONE_CORPUS"]
fn textured_models_look_as_they_do_through_bevys_own_loader() {
    let project = project(DESKTOP);
    copy_into(&project);
    project.cook();
    // Bevy's loader gets the same files under names that the build does not have.
    let plugin = LodestonePlugin::open(project.built("desktop")).unwrap();
    let mut game = Game::new(Some(plugin), &project.path(""), Options::GPU);
    game.insert_resource(LodError(0.0));
    game.insert_resource(GlobalAmbientLight { brightness: 250.0, ..default() });
    let sun = DirectionalLight { illuminance: 2000.0, ..default() };
    let sun_place = Transform::default().looking_to(vec3(-0.5, -0.7, -1.0), Vec3::Y);
    let sun = game.world_mut().spawn((sun, sun_place)).id();
    let camera = game.camera(SIDE, default(), default());
    // Bevy's loader makes no mips, so full detail is also the finest mip.
    game.world_mut().entity_mut(camera).insert(MipBias(-15.0));

    let mut failures = Vec::new();
    for name in SAMPLES.into_iter().chain(GAME) {
        let mut place = None;
        let [theirs, ours] = [format!("assets-src/{name}#Scene0"), name.into()]
            .map(|path| draw(&mut game, &path, [camera, sun], &mut place));
        let levels = difference(&ours, &theirs);
        keep(name, &[&theirs, &ours]);
        println!("{levels:6.2} {name}");
        if levels > 3.0 && !DIFFERENT.iter().any(|(different, _)| name.ends_with(different)) {
            failures.push((name, levels));
        }
    }
    assert!(failures.is_empty(), "{failures:?}");
}

/// Draws a model from `place`, which the first call for it chooses.
fn draw(
    game: &mut Game,
    path: &str,
    kept: [Entity; 2],
    place: &mut Option<Transform>,
) -> RgbaImage {
    let model = game.spawn(path);
    // The two loaders take a file's own lights in different units.
    let world = game.world_mut();
    type Stagecraft = Or<(With<DirectionalLight>, With<PointLight>, With<SpotLight>, With<Camera>)>;
    let own: Vec<_> = world.query_filtered::<Entity, Stagecraft>().iter(world).collect();
    for entity in own.into_iter().filter(|entity| !kept.contains(entity)) {
        world.despawn(entity);
    }
    let place = *place.get_or_insert_with(|| facing_all_meshes(world));
    world.entity_mut(kept[0]).insert(place);
    let picture = game.picture(kept[0]);
    game.despawn(model);
    picture
}

fn facing_all_meshes(world: &mut World) -> Transform {
    let (mut low, mut high) = (Vec3A::MAX, Vec3A::MIN);
    let mut meshes = world.query_filtered::<(&Aabb, &GlobalTransform), With<Mesh3d>>();
    for (bounds, place) in meshes.iter(world) {
        let middle = place.affine().transform_point3a(bounds.center);
        let reach = place.affine().matrix3.abs() * bounds.half_extents;
        (low, high) = (low.min(middle - reach), high.max(middle + reach));
    }
    let middle = Vec3::from(low.midpoint(high));
    let away = vec3(0.35, 0.35, 1.0).normalize() * (low.distance(high) * 1.1).max(0.3);
    Transform::from_translation(middle + away).looking_at(middle, Vec3::Y)
}
