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

    let mut failures = Vec::new();
    for name in SAMPLES.into_iter().chain(GAME) {
        let (theirs, mut place) = (format!("assets-src/{name}#Scene0"), None);
        let _loaded = [&theirs, name].map(|path| game.load::<WorldAsset>(path).unwrap());
        let mut compare = |game: &mut Game, mip_bias: f32, label: &str| {
            game.world_mut().entity_mut(camera).insert(MipBias(mip_bias));
            let [theirs, ours] =
                [&theirs, name].map(|path| draw(game, path, [camera, sun], &mut place));
            keep(&format!("{name}-{label}"), &[&theirs, &ours]);
            let levels = difference(&ours, &theirs);
            println!("{levels:6.2} {label:12} {name}");
            levels
        };
        // Bevy's loader makes no mips, so full detail is also the finest mip.
        let finest = compare(&mut game, -15.0, "finest");
        let mut filtered = compare(&mut game, 0.0, "our-mips");
        // Where Bevy's picture aliases, it must agree once its textures have mips too.
        if filtered > 3.0 {
            give_mips(&mut game, name);
            filtered = compare(&mut game, 0.0, "both-mips");
        }
        if finest.max(filtered) > 3.0 {
            failures.push((name, finest, filtered));
        }
    }
    assert!(failures.is_empty(), "{failures:?}");
}

/// Gives the images that Bevy's loader has made for a model mips, with a box filter.
fn give_mips(game: &mut Game, model: &str) {
    let folder = model.rsplit_once('/').filter(|_| model.ends_with(".gltf"));
    let start = format!("assets-src/{}", folder.map_or(model, |split| split.0));
    let (server, world) = (game.server(), game.world_mut());
    let mut images = world.resource_mut::<Assets<Image>>();
    let is_own = |id: &_| server.get_path(*id).is_some_and(|path| path.path().starts_with(&start));
    for id in images.ids().filter(is_own).collect::<Vec<AssetId<Image>>>() {
        let mut image = images.get_mut(id).unwrap();
        let (mut size, format) = (image.size(), image.texture_descriptor.format);
        assert_eq!(format.block_copy_size(None), Some(4));
        image.texture_descriptor.mip_level_count = size.max_element().ilog2() + 1;
        let (data, mut start) = (image.data.as_mut().unwrap(), 0);
        while size != UVec2::ONE {
            let mip = halved(&data[start..], size, format.is_srgb());
            (start, size) = (data.len(), (size / 2).max(UVec2::ONE));
            data.extend(mip);
        }
    }
    // A material binds its images again only when it has changed itself, after them.
    game.frames(2);
    game.world_mut().resource_mut::<Assets<StandardMaterial>>().iter_mut().for_each(drop);
}

fn halved(texels: &[u8], size: UVec2, is_srgb: bool) -> Vec<u8> {
    let half = (size / 2).max(UVec2::ONE);
    let value = |at: u32| {
        let (corner, channel) = (2 * uvec2(at / 4 % half.x, at / 4 / half.x), at % 4);
        let gamma = if is_srgb && channel < 3 { 2.2 } else { 1.0 };
        let four = [UVec2::ZERO, UVec2::X, UVec2::Y, UVec2::ONE].map(|step| {
            let UVec2 { x, y } = (corner + step).min(size - 1);
            f32::from(texels[((y * size.x + x) * 4 + channel) as usize]).powf(gamma)
        });
        (four.iter().sum::<f32>() / 4.0).powf(1.0 / gamma).round() as u8
    };
    (0..half.x * half.y * 4).map(value).collect()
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
