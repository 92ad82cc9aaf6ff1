//! Transforms as matrices, and back.

use glam::{Mat3, Mat4, Quat, Vec3};
use lodestone_formats::Trs;

pub(crate) fn matrix(trs: &Trs) -> Mat4 {
    let rotation = Quat::from_array(trs.rotation);
    Mat4::from_scale_rotation_translation(trs.scale.into(), rotation, trs.translation.into())
}

/// The length of the longest axis of `matrix`.
pub(crate) fn largest_scale(matrix: &Mat4) -> f32 {
    let axes = [matrix.x_axis, matrix.y_axis, matrix.z_axis];
    let lengths = axes.map(|axis| axis.truncate().length());
    Vec3::from(lengths).max_element()
}

/// `rotation` at unit length. All zeros, which exporters write for "none", is no rotation; NaN stays,
/// to be reported.
pub(crate) fn unit_rotation(rotation: [f32; 4]) -> [f32; 4] {
    let rotation = Quat::from_array(rotation);
    match rotation.length() {
        0.0 => Quat::IDENTITY.into(),
        length => (rotation / length).into(),
    }
}

/// The transform nearest to `matrix`, which may flatten one or more axes to nothing.
pub(crate) fn decompose(matrix: Mat4) -> Trs {
    let linear = Mat3::from_mat4(matrix);
    let mut axes = [linear.x_axis, linear.y_axis, linear.z_axis];
    let mut scale = axes.map(Vec3::length);
    if linear.determinant() < 0.0 {
        scale[0] = -scale[0];
        axes[0] = -axes[0];
    }
    axes = axes.map(Vec3::normalize_or_zero);
    if let Some(first) = (0..3).find(|&axis| axes[axis] != Vec3::ZERO) {
        let (second, third) = ((first + 1) % 3, (first + 2) % 3);
        if axes[second] == Vec3::ZERO {
            let normal = axes[third].cross(axes[first]);
            axes[second] = normal.normalize_or(axes[first].any_orthonormal_vector());
        }
        if axes[third] == Vec3::ZERO {
            axes[third] = axes[first].cross(axes[second]);
        }
    } else {
        axes = Vec3::AXES;
    }
    let rotation = Quat::from_mat3(&Mat3::from_cols(axes[0], axes[1], axes[2]));
    Trs {
        translation: matrix.w_axis.truncate().into(),
        rotation: unit_rotation(rotation.into()),
        scale,
    }
}
