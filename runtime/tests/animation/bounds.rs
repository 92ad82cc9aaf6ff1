//! What culling and the choice of level get from a pose.

use glam::Vec3;
use lodestone_formats::{
    Aabb, Trs,
    mesh::{Mesh, MorphTarget},
};
use lodestone_runtime::animation::Pose;

use crate::{ARM, BODY, HAND, HIPS, figure};

fn span(min: [f32; 3], max: [f32; 3]) -> Aabb {
    Aabb { min, max }
}

/// A sleeve from the arm to beyond the hand, whose morph target lifts it by up to 1 m.
fn sleeve() -> Mesh {
    let mut mesh = Mesh::default();
    mesh.bounds = span([0.0, 1.0, 0.0], [2.0, 1.5, 0.0]);
    mesh.joint_bounds =
        vec![span([0.0, 1.0, 0.0], [1.0, 1.5, 0.0]), span([1.0, 1.0, 0.0], [2.0, 1.5, 0.0])];
    mesh.morph_targets =
        vec![MorphTarget { reach: span([0.0; 3], [0.0, 1.0, 0.0]), ..MorphTarget::default() }];
    mesh
}

#[test]
fn bounds_follow_bones_and_morphs_far_from_the_bind_pose() {
    let (model, mesh) = (figure(""), sleeve());
    let mut pose = Pose::new(&model);
    assert_eq!(pose.mesh_bounds(&model, BODY, &mesh), mesh.bounds);

    pose.locals_mut()[HIPS].translation = Vec3::Z * 50.0;
    pose.locals_mut()[HAND].translation = Vec3::X * 4.0;
    pose.weights_mut(BODY)[0] = -0.5;
    pose.update();
    assert_eq!(pose.mesh_bounds(&model, BODY, &mesh), span([0.0, 0.5, 50.0], [5.0, 1.5, 50.0]));
}

#[test]
fn the_scale_for_levels_is_the_bones_and_not_the_nodes() {
    let mut model = figure("");
    model.nodes[BODY].transform.scale = [0.01; 3];
    let mut pose = Pose::new(&model);
    assert_eq!(pose.lod_scale(&model, BODY), 1.0);
    pose.locals_mut()[ARM].scale = Vec3::new(1.0, 6.0, 1.0);
    pose.update();
    assert_eq!(pose.lod_scale(&model, BODY), 6.0);
}

#[test]
fn bounds_hold_every_instance() {
    let mut model = figure("");
    model.nodes[BODY].transform = Trs::IDENTITY;
    let shown = model.nodes[BODY].mesh.as_mut().unwrap();
    shown.skin = None;
    shown.instances =
        [-10.0, 10.0].map(|z| Trs { translation: [0.0, 0.0, z], ..Trs::IDENTITY }).into();
    assert_eq!(
        Pose::new(&model).mesh_bounds(&model, BODY, &sleeve()),
        span([0.0, 1.0, -10.0], [2.0, 1.5, 10.0])
    );
}
