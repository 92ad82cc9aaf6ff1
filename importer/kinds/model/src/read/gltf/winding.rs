//! Turns skinned meshes under a mirrored node right side out.
//!
//! In glTF a mirrored node reverses its mesh's winding even though joints alone place that mesh. In a
//! cooked model the winding follows the joints. The two differ where the bind pose undoes the mirror,
//! which is how Blender writes a mirrored armature.

use glam::Vec3;

use crate::source::{SourceModel, geometry::Primitive};

pub(super) fn follow_joints(model: &mut SourceModel) {
    if model.skins.is_empty() {
        return;
    }
    let world = model.world_matrices();
    let mut is_reversed = vec![false; model.meshes.len()];
    for (node, shown) in model.shown() {
        if shown.skin.is_some() && world[node].determinant() < 0.0 {
            let joints = model.placements(node, shown, &world);
            is_reversed[shown.mesh as usize] |= joints.iter().all(|at| at.determinant() > 0.0);
        }
    }
    let meshes = model.meshes.iter_mut().zip(is_reversed);
    for (mesh, _) in meshes.filter(|&(_, is_reversed)| is_reversed) {
        for primitive in &mut mesh.primitives {
            // Not every exporter heeds that rule, and the normals tell which side it meant.
            if !faces_its_normals(primitive) {
                primitive.reverse_winding();
            }
        }
    }
}

fn faces_its_normals(primitive: &Primitive) -> bool {
    let vertices = &primitive.vertices;
    let agreement = primitive.indices.as_chunks::<3>().0.iter().map(|triangle| {
        let [a, b, c] = triangle.map(|index| Vec3::from(vertices.positions[index as usize]));
        let normal = vertices.normals.get(triangle[0] as usize);
        normal.map_or(0.0, |&normal| (b - a).cross(c - a).dot(normal.into()))
    });
    agreement.sum::<f32>() > 0.0
}
