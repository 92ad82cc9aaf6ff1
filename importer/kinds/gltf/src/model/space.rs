//! Where a model's nodes are at rest.

use glam::{Mat4, Quat};
use lodestone_formats::{Trs, model::Model};

pub(crate) fn matrix(trs: &Trs) -> Mat4 {
    let rotation = Quat::from_array(trs.rotation);
    Mat4::from_scale_rotation_translation(trs.scale.into(), rotation, trs.translation.into())
}

/// Each node's matrix in the model.
pub(crate) fn world_matrices(model: &Model) -> Vec<Mat4> {
    let mut world: Vec<Mat4> = Vec::with_capacity(model.nodes.len());
    for node in &model.nodes {
        let above = node.parent.map_or(Mat4::IDENTITY, |parent| world[parent as usize]);
        world.push(above * matrix(&node.transform));
    }
    world
}

/// The transform nearest to `matrix`; `None` if that flattens space.
pub(super) fn decompose(matrix: Mat4) -> Option<Trs> {
    let (scale, rotation, translation) = matrix.to_scale_rotation_translation();
    let rotation = rotation.normalize().into();
    Some(Trs { translation: translation.into(), rotation, scale: scale.into() })
        .filter(Trs::is_finite)
}
