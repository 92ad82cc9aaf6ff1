//! Light from a panorama that the importer has cooked.

use std::f32::consts::{PI, TAU};

use lodestone_formats::material::Material;
use lodestone_runtime::{
    Handle, Texture,
    glam::{Mat4, Quat, Vec3},
    render::{Camera, DrawList},
};
use lodestone_tests::{DESKTOP, Studio, assert_near, studio};

use crate::{
    rig::{Rig, levels},
    sheets::matte,
};

const DIRECTIONS: [Vec3; 7] = [
    Vec3::X,
    Vec3::NEG_X,
    Vec3::Y,
    Vec3::NEG_Y,
    Vec3::Z,
    Vec3::NEG_Z,
    Vec3::new(0.48, 0.6, -0.64),
];

/// Each channel grows along its own axis, so that any swap or mirror shows.
fn radiance(direction: Vec3) -> Vec3 {
    0.45 + 0.35 * direction
}

fn cooked() -> (Studio, Rig, Handle<Texture>) {
    let studio = studio!(DESKTOP);
    let panorama = image::Rgb32FImage::from_fn(256, 128, |x, y| {
        let (around, down) = (
            ((x as f32 + 0.5) / 256.0 - 0.5) * TAU,
            (y as f32 + 0.5) / 128.0 * PI,
        );
        let direction = Vec3::new(
            around.sin() * down.sin(),
            down.cos(),
            -around.cos() * down.sin(),
        );
        image::Rgb(radiance(direction).into())
    });
    panorama.save(studio.source("sky.exr")).unwrap();
    studio.write(
        "sky.texture.toml",
        "image = \"sky.exr\"\ntexture.environment = true",
    );
    studio.cook();
    let mut rig = Rig::open(&studio.built("desktop"));
    rig.size = [33; 2];
    let map = rig.assets.load("sky.texture.toml");
    (studio, rig, map)
}

#[test]
fn the_sky_shows_the_panorama_the_right_way_round() {
    let (_studio, mut rig, map) = cooked();
    for direction in DIRECTIONS {
        let mut list = DrawList::new(Camera::looking_at(Vec3::ZERO, direction));
        let picture = rig.draw(list.environment(&map, 1.0));
        assert_near(picture.centre(), levels(radiance(direction)), 3);
    }
}

#[test]
fn a_mirror_shows_what_it_faces_and_rough_surfaces_its_cosine_weighted_mean() {
    let (_studio, mut rig, map) = cooked();
    // The mean of a direction over a cosine-weighted hemisphere is two thirds of the normal. The
    // widest GGX lobe, weighted by the cosine, is that hemisphere.
    for (metallic, roughness, share) in [
        (1.0, 0.0, 1.0),
        (0.0, 1.0, 2.0 / 3.0),
        (1.0, 1.0, 2.0 / 3.0),
    ] {
        let model = rig.sheet(Material {
            metallic,
            roughness,
            ..matte()
        });
        for normal in DIRECTIONS {
            let mut list = DrawList::new(Camera::looking_at(normal * 3.0, Vec3::ZERO));
            let turn = Mat4::from_quat(Quat::from_rotation_arc(Vec3::Z, normal));
            list.environment(&map, 1.0).model(&model, turn);
            assert_near(
                rig.draw(&list).centre(),
                levels(radiance(normal * share)),
                5,
            );
        }
    }
}
