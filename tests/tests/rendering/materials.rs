//! What each part of a glTF material does to a pixel.

use std::f32::consts::PI;

use lodestone_formats::{
    material::{Alpha, Material, Slot, TextureRef},
    texture::{Channels, Role, Wrap},
};
use lodestone_runtime::{
    glam::{Mat4, Vec3, Vec4},
    render::DebugView,
};
use lodestone_tests::{Picture, assert_near};

use crate::{
    rig::{Rig, at, facing, levels},
    sheets::{Sheet, matte, metal_rough, picture, reference, unlit},
};

const WHITE: [f32; 4] = [1.0; 4];
const RED: [u8; 4] = [255, 0, 0, 255];
const GREEN: [u8; 4] = [0, 255, 0, 255];
const BLUE: [u8; 4] = [0, 0, 255, 255];
const GREY: [u8; 4] = [128, 128, 128, 255];

fn with(mut material: Material, slot: Slot, texture: Option<TextureRef>) -> Material {
    material.textures[slot as usize] = texture;
    material
}

/// A sheet under a sky of this radiance.
fn under_sky(rig: &mut Rig, sheet: impl Into<Sheet>, sky: f32) -> Picture {
    let model = rig.sheet(sheet);
    let mut list = facing();
    list.sky(Vec3::splat(sky)).model(&model, Mat4::IDENTITY);
    rig.draw(&list)
}

/// The middles of a sheet's quarters, in reading order.
fn quarters(picture: &Picture) -> [[u8; 4]; 4] {
    [(-0.5, 0.5), (0.5, 0.5), (-0.5, -0.5), (0.5, -0.5)].map(|(x, y)| {
        let [r, g, b] = at(picture, x, y);
        [r, g, b, 255]
    })
}

#[test]
fn factor_vertex_colour_texture_and_tint_multiply_in_linear_light() {
    let mut rig = Rig::new();
    let texture = rig.texture(picture(Role::Color, [1, 1]), &[[188, 255, 255, 255]]);
    let material = unlit([0.8, 0.5, 1.0, 1.0]);
    let model = rig.sheet(Sheet {
        color: Some([0.5, 1.0, 0.25, 1.0]),
        ..with(material, Slot::BaseColor, reference(&texture)).into()
    });
    let mut list = facing();
    let tint = Vec4::new(1.0, 0.5, 1.0, 1.0);
    list.model(&model, Mat4::IDENTITY).tint(tint);
    let expected = levels([0.8 * 0.5 * 0.503, 0.25, 0.25]);
    assert_near(rig.draw(&list).centre(), expected, 1);
}

#[test]
fn uvs_start_top_left_and_follow_their_set_and_transform() {
    let mut rig = Rig::new();
    let texture = rig.texture(picture(Role::Color, [2, 2]), &[RED, GREEN, BLUE, GREY]);
    let mut draw = |change: fn(&mut TextureRef)| {
        let mut reference = reference(&texture);
        reference.iter_mut().for_each(change);
        let sheet =
            Sheet { color: Some(WHITE), ..with(unlit(WHITE), Slot::BaseColor, reference).into() };
        quarters(&under_sky(&mut rig, sheet, 0.0))
    };
    assert_eq!(draw(|_| {}), [RED, GREEN, BLUE, GREY]);
    assert_eq!(draw(|it| it.uv_set = 1), [GREEN, RED, GREY, BLUE]);
    let shift = |it: &mut TextureRef| it.transform.offset = [0.0, 0.5];
    assert_eq!(draw(shift), [BLUE, GREY, RED, GREEN]);
    // A quarter turn takes (u, v) to (v, −u).
    let turn = |it: &mut TextureRef| it.transform.rotation = PI / 2.0;
    assert_eq!(draw(turn), [BLUE, RED, GREY, GREEN]);
    let clamp = |it: &mut TextureRef| {
        it.transform.offset = [0.5, 1.0];
        it.sampler.wrap = [Wrap::Clamp, Wrap::Mirror];
    };
    assert_eq!(draw(clamp), [GREY, GREY, GREEN, GREEN]);
}

#[test]
fn the_padding_of_a_texture_never_shows() {
    let mut rig = Rig::new();
    let mut padded = picture(Role::Color, [4, 1]);
    (padded.size, padded.uv_scale) = ([2, 1], [0.5, 1.0]);
    let texture = rig.texture(padded, &[RED, GREEN, BLUE, BLUE]);
    let material = with(unlit(WHITE), Slot::BaseColor, reference(&texture));
    let on_model = under_sky(&mut rig, material, 0.0);
    assert_eq!(quarters(&on_model), [RED, GREEN, RED, GREEN]);
    let alone = rig.draw(facing().texture(&texture));
    assert_eq!(quarters(&alone), [RED, GREEN, RED, GREEN]);
}

#[test]
fn white_surfaces_vanish_against_an_even_sky() {
    let mut rig = Rig::new();
    for (metallic, roughness) in [(0.0, 1.0), (0.0, 0.2), (1.0, 0.0), (1.0, 0.9)] {
        let material = metal_rough(metallic, roughness);
        let picture = under_sky(&mut rig, material, 0.4);
        assert_near(picture.centre(), levels([0.4; 3]), 1);
    }
}

#[test]
fn emission_adds_and_occlusion_dims_only_the_surroundings() {
    let mut rig = Rig::new();
    let occlusion = rig.texture(picture(Role::Data, [1, 1]), &[[51, 255, 255, 255]]);
    let glow = rig.texture(picture(Role::Color, [1, 1]), &[RED]);
    let mut material = with(matte(), Slot::Occlusion, reference(&occlusion));
    material = with(material, Slot::Emissive, reference(&glow));
    (material.occlusion_strength, material.emissive) = (0.5, [0.3; 3]);
    let lit = 0.5 * (1.0 + 0.5 * (0.2 - 1.0));
    let picture = under_sky(&mut rig, material, 0.5);
    assert_near(picture.centre(), levels([lit + 0.3, lit, lit]), 1);
}

#[test]
fn a_highlight_has_the_height_that_ggx_gives_for_the_mapped_roughness_and_metalness() {
    let mut rig = Rig::new();
    let texels = [[0, 153, 255, 255], [0, 153, 0, 255]];
    let color = [0.9, 0.6, 0.1, 1.0];
    // Head on, D is 1/(πα²), the visibility term is 1/4 and Fresnel is the reflectance.
    let highlight = 1.0 / (4.0 * PI * 0.6f32.powi(4));
    let metal = Vec3::from_slice(&color) * highlight;
    let plastic = Vec3::from_slice(&color) * 0.96 / PI + 0.04 * highlight;
    for (texel, expected) in texels.into_iter().zip([metal, plastic]) {
        let map = rig.texture(picture(Role::Data, [1, 1]), &[texel]);
        let mut material = with(matte(), Slot::MetallicRoughness, reference(&map));
        (material.base_color, material.metallic) = (color, 1.0);
        let model = rig.sheet(material);
        let mut list = facing();
        list.sun(Vec3::NEG_Z, Vec3::ONE).model(&model, Mat4::IDENTITY);
        assert_near(rig.draw(&list).centre(), levels(expected), 1);
    }
}

#[test]
fn a_normal_map_tilts_right_and_up_and_mirrors_with_its_instance() {
    let mut rig = Rig::new();
    rig.settings.debug_view = DebugView::Normals;
    let byte = |value: f32| (value * 127.5 + 127.5).round() as u8;
    let [x, y, z] = [0.48, 0.6, 0.64].map(byte);
    let layouts = [(Channels::NormalRg, [x, y, 0, 255]), (Channels::NormalRa, [x, x, x, y])];
    for ((channels, texel), without_tangents) in layouts.into_iter().zip([false, true]) {
        let mut descriptor = picture(Role::Normal, [1, 1]);
        descriptor.channels = channels;
        let map = rig.texture(descriptor, &[texel]);
        let mut material = with(matte(), Slot::Normal, reference(&map));
        material.double_sided = true;
        let model = rig.sheet(Sheet { without_tangents, ..material.into() });
        let placements = [
            (Mat4::IDENTITY, [x, y, z]),
            (Mat4::from_scale([-1.0, 1.0, 1.0].into()), [255 - x, y, z]),
            // The back side's normal is the front's, reversed.
            (Mat4::from_rotation_y(PI), [x, 255 - y, z]),
        ];
        for (transform, expected) in placements {
            let mut list = facing();
            list.model(&model, transform);
            assert_near(rig.draw(&list).centre(), expected, 2);
        }
    }
}

#[test]
fn alpha_is_ignored_cut_or_blended() {
    let mut rig = Rig::new();
    let texels = [0, 102, 153, 255].map(|alpha| [0, 0, 0, alpha]);
    let texture = rig.texture(picture(Role::Color, [2, 2]), &texels);
    let cases = [
        (Alpha::Opaque, [0.0; 4]),
        (Alpha::Mask(0.5), [1.0, 1.0, 0.0, 0.0]),
        (Alpha::Mask(0.75), [1.0, 1.0, 1.0, 0.0]),
        (Alpha::Mask(1.0), [1.0, 1.0, 1.0, 0.0]),
        (Alpha::Blend, [1.0, 0.6, 0.4, 0.0]),
    ];
    for (alpha, shown_through) in cases {
        for msaa in [true, false] {
            rig.settings.msaa = msaa;
            let mut material = with(unlit(WHITE), Slot::BaseColor, reference(&texture));
            material.alpha = alpha;
            let found = quarters(&under_sky(&mut rig, material, 1.0));
            for ([r, g, b, _], expected) in found.into_iter().zip(shown_through) {
                assert_near([r, g, b], levels([expected; 3]), 1);
            }
        }
    }
}

#[test]
fn blended_models_stack_by_distance_whatever_their_order_in_the_list() {
    let mut rig = Rig::new();
    let [near, far] = [[1.0, 0.0, 0.0, 0.5], [0.0, 1.0, 0.0, 0.5]].map(|color| {
        let mut material = unlit(color);
        material.alpha = Alpha::Blend;
        rig.sheet(material)
    });
    for order in [[(&near, 1.0), (&far, 0.0)], [(&far, 0.0), (&near, 1.0)]] {
        let mut list = facing();
        list.sky(Vec3::Z);
        for (model, z) in order {
            list.model(model, Mat4::from_translation(Vec3::Z * z));
        }
        assert_near(rig.draw(&list).centre(), levels([0.5, 0.25, 0.25]), 1);
    }
}

#[test]
fn the_texture_view_shows_the_bytes_of_every_role_and_keeps_the_aspect() {
    let mut rig = Rig::new();
    let texel = [30, 128, 220, 255];
    let cases = [
        (Role::Color, Channels::Rgba, [30, 128, 220]),
        (Role::Data, Channels::Rgba, [30, 128, 220]),
        (Role::Mask, Channels::R, [30; 3]),
        (Role::Normal, Channels::NormalRg, [30, 128, 210]),
    ];
    for (role, channels, expected) in cases {
        let mut descriptor = picture(role, [2, 1]);
        descriptor.channels = channels;
        let texture = rig.texture(descriptor, &[texel; 2]);
        let shown = rig.draw(facing().texture(&texture));
        assert_near(shown.centre(), expected, 1);
        assert_eq!(shown.extent(|it| it != [0; 3]), Some([0, 16, 64, 48]));
    }
}
