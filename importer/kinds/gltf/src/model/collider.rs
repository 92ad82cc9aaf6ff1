//! A model's shapes as colliders and triggers. Babylon.js reads Khronos's extension and Godot reads
//! OMI's, so each shape has both.

use foldhash::HashMap;
use lodestone_formats::{
    Aabb, BlobHash, Trs,
    collision::{Colliders, Geometry},
};
use serde_json::{Value, json};

use super::prefab::Prefab;
use crate::document::{
    Column, Document, Node, RIGID_BODIES, Target,
    json::{number, numbers},
};

/// Gives each shape an unnamed node below its own, since the extensions have no offsets. The prefab has
/// only the model's nodes so far.
pub(super) fn write(document: &mut Document, prefab: &mut Prefab, colliders: &Colliders) {
    let node_count = prefab.nodes.len();
    let mut written = HashMap::<BlobHash, (Value, usize)>::default();
    for shape in colliders.shapes() {
        let parent = shape.node.map(|node| node as usize).filter(|&node| node < node_count);
        let place = if parent.is_some() { &shape.in_node } else { &shape.in_model };
        let Some(rigid) = shape.geometry.placed(place) else { continue };
        let (geometry, omi_shape) = written
            .entry(rigid.geometry.hash())
            .or_insert_with(|| write_geometry(document, &rigid.geometry));
        let transform =
            Trs { translation: rigid.position, rotation: rigid.rotation, ..Trs::IDENTITY };
        let (mut node, role) =
            (Node::new("", transform), if shape.is_trigger { "trigger" } else { "collider" });
        node.extensions.push((RIGID_BODIES, json!({role: {"geometry": geometry}})));
        node.extensions.push(("OMI_physics_body", json!({role: {"shape": omi_shape}})));
        let index = prefab.add(node, parent);
        prefab.roots.extend(parent.is_none().then_some(index));
    }
}

/// The `geometry` of Khronos's extension, and the index of OMI's shape.
fn write_geometry(document: &mut Document, geometry: &Geometry) -> (Value, usize) {
    let implicit = match *geometry {
        Geometry::Box { half_size } => Some(
            json!({"type": "box", "box": {"size": numbers(&half_size.map(|half| half * 2.0))}}),
        ),
        Geometry::Sphere { radius } | Geometry::Capsule { radius, half_height: 0.0 } => {
            Some(json!({"type": "sphere", "sphere": {"radius": number(radius)}}))
        }
        Geometry::Capsule { radius, half_height } => {
            let (radius, height) = (number(radius), number(half_height * 2.0));
            let sizes = json!({"height": height, "radiusBottom": radius, "radiusTop": radius});
            Some(json!({"type": "capsule", "capsule": sizes}))
        }
        Geometry::Hull(_) | Geometry::Mesh(_) => None,
    };
    let is_convex = !matches!(geometry, Geometry::Mesh(_));
    // OMI's text and Godot disagree on whether a capsule's height includes its ends. Both read a hull.
    let (omi, mesh) = match implicit.clone().filter(|shape| shape["type"] != "capsule") {
        Some(shape) => (shape, None),
        None => {
            let (mesh, kind) =
                (write_mesh(document, geometry), if is_convex { "convex" } else { "trimesh" });
            (json!({"type": kind, kind: {"mesh": mesh}}), Some(mesh))
        }
    };
    let khronos = match implicit {
        Some(shape) => {
            json!({"shape": document.push_to_extension("KHR_implicit_shapes", "shapes", shape)})
        }
        None => json!({"node": mesh.map(|mesh| document.lend_mesh(mesh)), "convexHull": is_convex}),
    };
    (khronos, document.push_to_extension("OMI_physics_shape", "shapes", omi))
}

fn write_mesh(document: &mut Document, geometry: &Geometry) -> usize {
    let (points, triangles) = geometry.surface();
    let indices = triangles.as_flattened().iter().map(|&index| [index]);
    let Aabb { min, max } = Aabb::around(points.iter().copied());
    let stored = document.store(&Column::new("collider", Target::Vertices, points.iter().copied()));
    let primitive = json!({
        "attributes": {"POSITION": document.accessor(stored, points.len(), Some([&min, &max]))},
        "indices": document.column(&Column::new("collider", Target::Indices, indices)),
    });
    document.push("meshes", json!({"name": "collision", "primitives": [primitive]}))
}
