//! What the model shaders read of each placement and each mesh.

use bytemuck::{Pod, Zeroable};
use glam::{Mat4, Vec4};
use lodestone_formats::mesh;

use crate::render::inputs::Ambient;

/// `Object` in model/shading.wesl: what all the meshes of one placement share.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub(crate) struct Object {
    tint: [f32; 4],
    sun_visibility: [f32; 3],
    has_cube: u32,
    cube: [[f32; 4]; 6],
}

/// `Instance` in model/types.wesl: one mesh in one place.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub(crate) struct Instance {
    rows: [[f32; 4]; 3],
    position_offset: [f32; 3],
    position_scale: f32,
    uv_offsets: [[f32; 2]; 2],
    uv_scales: [f32; 2],
    object: u32,
    lod: u32,
    first_joint: u32,
    first_morph: u32,
    morph_count: u32,
    has_tangents: u32,
}

impl Object {
    pub fn new(tint: Vec4, light: Option<Ambient>) -> Self {
        let mut cube = [[0.0; 4]; 6];
        for (padded, side) in cube.iter_mut().zip(light.iter().flat_map(|light| &light.cube)) {
            padded[..3].copy_from_slice(side);
        }
        Self {
            tint: tint.into(),
            sun_visibility: light.map_or([1.0; 3], |light| light.sun),
            has_cube: light.is_some().into(),
            cube,
        }
    }
}

impl Instance {
    /// Stores a node's joints and morph weights, and returns what its instances have in common.
    pub fn template(
        deformations: &mut Vec<[u32; 4]>,
        mesh: &mesh::Mesh,
        joints: &[Mat4],
        weights: &[f32],
    ) -> Self {
        let first_joint = deformations.len() as u32;
        let used = joints.iter().take(mesh.joint_bounds.len());
        let joint_rows = used.flat_map(|&joint| rows(joint));
        deformations.extend(joint_rows.map(|row| row.map(f32::to_bits)));

        let first_morph = deformations.len() as u32;
        let targets = mesh.morph_targets.iter().zip(weights);
        for (target, &weight) in targets.filter(|(_, weight)| **weight != 0.0) {
            let scales = [target.position_scale, mesh::MorphTarget::NORMAL_SCALE];
            let [position, normal] = scales.map(|scale| (scale * weight).to_bits());
            deformations.extend([
                [target.first_vertex, target.vertex_count, target.first_delta, 0],
                [position, normal, 0, 0],
            ]);
        }
        Self {
            position_offset: mesh.position_grid.offset,
            position_scale: mesh.position_grid.scale(),
            uv_offsets: mesh.uv_grids.map(|grid| grid.offset),
            uv_scales: mesh.uv_grids.map(|grid| grid.scale()),
            first_joint,
            first_morph,
            morph_count: (deformations.len() as u32 - first_morph) / 2,
            has_tangents: mesh.attributes.tangents.into(),
            ..Self::zeroed()
        }
    }

    /// A copy of a [template](Self::template) in one place.
    pub fn placed(self, transform: Mat4, object: u32, lod: u8) -> Self {
        Self { rows: rows(transform), object, lod: lod.into(), ..self }
    }
}

fn rows(matrix: Mat4) -> [[f32; 4]; 3] {
    let [x, y, z, _] = matrix.transpose().to_cols_array_2d();
    [x, y, z]
}
