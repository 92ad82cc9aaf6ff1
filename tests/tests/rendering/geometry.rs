//! Where meshes land, which are left out, and at which level of detail.

use std::f32::consts::PI;

use lodestone_formats::{Trs, material::Material};
use lodestone_runtime::{
    Handle, Model,
    animation::Pose,
    glam::{Mat4, Vec3},
    render::{Camera, DrawList},
};
use lodestone_tests::Picture;

use crate::{
    rig::{Rig, facing},
    sheets::{Sheet, unlit},
};

fn white() -> Material {
    unlit([1.0; 4])
}

/// The left, top, right and bottom of what is white. A metre is 16 pixels.
fn extent(picture: &Picture) -> Option<[u32; 4]> {
    picture.extent(|pixel| pixel == [255; 3])
}

fn drawn(rig: &mut Rig, model: &Handle<Model>, transform: Mat4) -> Option<[u32; 4]> {
    let mut list = facing();
    list.model(model, transform);
    extent(&rig.draw(&list))
}

#[test]
fn back_faces_show_only_if_double_sided_and_mirroring_does_not_swap_them() {
    let mut rig = Rig::new();
    let single = rig.sheet(white());
    let mut double = white();
    double.double_sided = true;
    let double = rig.sheet(double);
    let (turned, mirrored) =
        (Mat4::from_rotation_y(PI), Mat4::from_scale(Vec3::new(-1.0, 1.0, 1.0)));
    let whole = Some([16, 16, 48, 48]);
    assert_eq!(drawn(&mut rig, &single, Mat4::IDENTITY), whole);
    assert_eq!(drawn(&mut rig, &single, mirrored), whole);
    assert_eq!(drawn(&mut rig, &single, turned), None);
    assert_eq!(drawn(&mut rig, &single, turned * mirrored), None);
    assert_eq!(drawn(&mut rig, &double, turned), whole);
}

#[test]
fn copies_share_one_call_a_pass_and_those_out_of_view_cost_nothing() {
    let mut rig = Rig::new();
    let model = rig.sheet(white());
    let mut list = facing();
    for step in -50..50 {
        let place = Mat4::from_translation(Vec3::X * (step as f32 + 0.5));
        list.model(&model, place * Mat4::from_scale(Vec3::splat(0.25)));
    }
    assert_eq!(extent(&rig.draw(&list)), Some([4, 28, 60, 36]));
    assert_eq!((rig.stats.instances, rig.stats.triangles), (4, 8));
    assert_eq!(rig.stats.draws, 2);
}

#[test]
fn a_level_is_used_once_its_error_is_under_a_pixel_and_does_not_flicker_there() {
    let mut rig = Rig::new();
    let model = rig.sheet(Sheet { coarse_error: Some(0.1), ..white().into() });
    // At this distance a pixel is 0.1 m wide.
    let threshold = 0.1 * 32.0 / 30f32.to_radians().tan();
    let mut renderer = rig.renderer();
    let triangles = [0.5, 0.99, 1.01, 1.3, 1.01, 0.99].map(|share| {
        let mut list = DrawList::new(Camera::looking_at(Vec3::Z * threshold * share, Vec3::ZERO));
        list.model(&model, Mat4::IDENTITY);
        rig.draw_on(&mut renderer, &list);
        rig.stats.triangles
    });
    assert_eq!(triangles, [2, 2, 2, 1, 1, 2]);
}

#[test]
fn a_scaled_joint_scales_the_error_of_a_level() {
    let mut rig = Rig::new();
    for (scale, triangles) in [(1.0, 1), (4.0, 2)] {
        let model = rig.sheet(Sheet {
            coarse_error: Some(0.03),
            joint: Some(Trs { scale: [scale; 3], ..Trs::IDENTITY }),
            ..white().into()
        });
        drawn(&mut rig, &model, Mat4::IDENTITY);
        assert_eq!(rig.stats.triangles, triangles);
    }
}

#[test]
fn a_skinned_mesh_is_placed_and_culled_by_its_joints() {
    let mut rig = Rig::new();
    let model = rig.sheet(Sheet {
        joint: Some(Trs {
            translation: [100.5, 0.0, 0.0],
            scale: [-1.0, 0.5, 1.0],
            ..Trs::IDENTITY
        }),
        ..white().into()
    });
    let back = Mat4::from_translation(Vec3::X * -100.0);
    assert_eq!(drawn(&mut rig, &model, back), Some([24, 24, 56, 40]));
    assert_eq!(drawn(&mut rig, &model, Mat4::IDENTITY), None);
    assert_eq!(rig.stats.instances, 0);
}

#[test]
fn a_pose_moves_one_placement_and_not_another() {
    let mut rig = Rig::new();
    let [model, raised] = [0.0, 2.0].map(|y| {
        rig.sheet(Sheet {
            joint: Some(Trs { translation: [0.0, y, 0.0], ..Trs::IDENTITY }),
            ..white().into()
        })
    });
    let pose = Pose::new(raised.get().unwrap().descriptor());
    let half = |x: f32| Mat4::from_translation(Vec3::X * x) * Mat4::from_scale(Vec3::splat(0.5));
    let mut list = facing();
    list.model(&model, half(-1.0)).pose(&pose);
    list.model(&model, half(1.0));
    let picture = rig.draw(&list);
    assert_eq!(extent(&picture.crop(0, 0, 32, 64)), Some([8, 8, 24, 24]));
    assert_eq!(extent(&picture.crop(32, 0, 32, 64)), Some([8, 24, 24, 40]));
}

#[test]
fn a_morph_target_moves_its_own_vertices_into_view() {
    let mut rig = Rig::new();
    let model = rig.sheet(Sheet { morph_weight: Some(0.5), ..white().into() });
    // The top edge goes from −4 to 1, and the bottom stays at −6.
    let lowered = Mat4::from_translation(Vec3::Y * -5.0);
    assert_eq!(drawn(&mut rig, &model, lowered), Some([16, 16, 48, 64]));
}

#[test]
fn depth_tells_a_centimetre_apart_a_kilometre_away() {
    let mut rig = Rig::new();
    let [near, far] = [white(), unlit([1.0, 0.0, 0.0, 1.0])].map(|it| rig.sheet(it));
    let mut list = DrawList::new(Camera::default());
    for (model, distance) in [(&near, 1000.0), (&far, 1000.01)] {
        let place = Mat4::from_translation(Vec3::NEG_Z * distance);
        list.model(model, place * Mat4::from_scale(Vec3::splat(2000.0)));
    }
    assert_eq!(rig.draw(&list).share(|it| it == [255; 3]), 1.0);
}
