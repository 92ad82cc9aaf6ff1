//! A model's collision mesh, as a static collider of `OMI_physics_body`.

use lodestone_engine::Result;
use lodestone_formats::{
    Aabb, Blob, Trs,
    collision::{Colliders, Collision},
};
use serde_json::json;

use crate::document::{Column, Document, Node, Target};

/// The node that has the collider. No node shows its mesh. `None` if it has no triangles.
pub(super) fn write(document: &mut Document, blob: &Blob<Collision>) -> Result<Option<Node>> {
    let (points, triangles) = Colliders::from_blob(blob)?.surface().unwrap_or_default();
    let indices: &[[u32; 1]] = triangles.as_flattened().as_chunks().0;
    if indices.is_empty() {
        return Ok(None);
    }
    let Aabb { min, max } = Aabb::around(points.iter().copied());
    let stored = document.store(&Column::new("collider", Target::Vertices, points.iter().copied()));
    let primitive = json!({
        "attributes": {"POSITION": document.accessor(stored, points.len(), Some([&min, &max]))},
        "indices": document.column(&Column::new("collider", Target::Indices, indices.iter().copied())),
    });
    let mesh = document.push("meshes", json!({"name": "collision", "primitives": [primitive]}));
    let shape = json!({"type": "trimesh", "trimesh": {"mesh": mesh}});
    let shape = document.push_to_extension("OMI_physics_shape", "shapes", shape);
    let mut node = Node::new("collision", Trs::IDENTITY);
    node.extensions.push(("OMI_physics_body", json!({"collider": {"shape": shape}})));
    Ok(Some(node))
}
