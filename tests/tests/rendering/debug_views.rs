//! Views that sort pixels into classes.

use lodestone_formats::{material::Alpha, texture::Role};
use lodestone_runtime::{
    glam::{Mat4, Vec3},
    render::{DebugView, DrawList},
};
use lodestone_tests::assert_near;

use crate::{
    rig::{Rig, at, facing},
    sheets::{Sheet, matte, picture, reference},
};

fn color(view: DebugView, class: usize) -> [u8; 3] {
    view.legend()[class].1
}

fn scaled(scale: f32) -> Mat4 {
    Mat4::from_scale(Vec3::splat(scale))
}

#[test]
fn the_mip_goes_up_by_one_each_time_that_a_texture_halves_on_screen() {
    let mut rig = Rig::new();
    rig.settings.debug_view = DebugView::Mip;
    let texture = rig.texture(picture(Role::Color, [64; 2]), &[[255; 4]; 64 * 64]);
    let mut material = matte();
    material.textures[0] = reference(&texture);
    let (textured, plain) = (rig.sheet(material), rig.sheet(matte()));
    let mut shown = |model, scale| {
        let mut list = facing();
        list.model(model, scaled(scale));
        rig.draw(&list).centre()
    };
    // At a scale of 2 its 64 texels fill the 64 pixels.
    for (scale, mip) in [(8.0, 0), (2.0, 0), (1.0, 1), (0.5, 2), (0.25, 3)] {
        assert_near(shown(&textured, scale), color(DebugView::Mip, mip), 1);
    }
    assert_near(shown(&plain, 1.0), [0x90; 3], 1);
}

#[test]
fn the_lod_view_and_the_normals_show_what_their_docs_say() {
    let mut rig = Rig::new();
    let model = rig.sheet(Sheet { coarse_error: Some(0.001), ..Sheet::default() });
    let mut list = facing();
    list.model(&model, Mat4::IDENTITY);
    rig.settings.debug_view = DebugView::Lod;
    assert_near(at(&rig.draw(&list), 0.2, -0.2), color(DebugView::Lod, 1), 1);
    rig.settings.debug_view = DebugView::Normals;
    assert_near(at(&rig.draw(&list), 0.2, -0.2), [128, 128, 255], 1);
}

#[test]
fn light_alone_is_the_picture_of_a_white_model() {
    let mut rig = Rig::new();
    let mut red = matte();
    (red.base_color, red.emissive) = ([1.0, 0.0, 0.0, 1.0], [0.5; 3]);
    let models = [rig.sheet(matte()), rig.sheet(red)];
    let [white, red] = models.each_ref().map(|model| {
        let mut list = facing();
        list.sun(-Vec3::ONE, Vec3::ONE).model(model, Mat4::IDENTITY);
        list
    });
    let expected = rig.draw(&white);
    rig.settings.debug_view = DebugView::Light;
    assert_eq!(rig.draw(&red), expected);
}

#[test]
fn overdraw_counts_what_the_prepass_spares_and_every_blended_layer() {
    let mut rig = Rig::new();
    rig.settings.debug_view = DebugView::Overdraw;
    let mut glass = matte();
    glass.alpha = Alpha::Blend;
    // Materials are drawn in the order of the list, so the far sheet comes first.
    let models = [rig.sheet(matte()), rig.sheet(matte()), rig.sheet(glass)];
    let mut list: DrawList<'_> = facing();
    for (model, (z, scale)) in models.iter().zip([(0.0, 1.5), (0.01, 1.0), (0.02, 0.5)]) {
        list.model(model, Mat4::from_translation(Vec3::Z * z) * scaled(scale));
    }
    for (prepass, counts) in [(true, [0, 1, 1, 2]), (false, [0, 1, 2, 3])] {
        rig.settings.depth_prepass = prepass;
        let picture = rig.draw(&list);
        for (x, count) in [1.8, 1.3, 0.8, 0.3].into_iter().zip(counts) {
            assert_near(at(&picture, x, 0.0), color(DebugView::Overdraw, count), 1);
        }
    }

    rig.settings.debug_view = DebugView::Flat;
    assert_eq!(rig.draw(&list).extent(|it| it[0] > 0), Some([8, 8, 56, 56]));
}
