//! A navmesh as one mesh, with its tiles welded, since other engines find neighbours by shared vertices.

use foldhash::HashMap;
use lodestone_engine::{FileContext, Result};
use lodestone_formats::{
    Aabb, Trs,
    navmesh::{Agent, Navmesh, NavmeshTile},
};
use serde_json::json;

use crate::document::{Column, Document, Node, Target, json::numbers};

/// Godot makes a navigation region of a node whose name ends like this one's.
const NODE_NAME: &str = "walkable-navmesh";

/// Writes the navmesh that the file is for.
pub(crate) fn write(cx: &FileContext<'_>, document: &mut Document) -> Result<()> {
    let navmesh = Navmesh::from_blob(&cx.blob(cx.id())?)?;
    let (mut points, mut indices, mut numbers_at) = (Vec::new(), Vec::new(), HashMap::default());
    for entry in &navmesh.tiles {
        let tile = NavmeshTile::from_blob(&cx.blob(entry.asset)?)?;
        for &corner in tile.triangles.as_flattened() {
            let vertex = tile.vertices[usize::from(corner)];
            let key = (vertex.place(entry.position), vertex.y.to_bits());
            indices.push([*numbers_at.entry(key).or_insert_with(|| {
                points.push(navmesh.point(entry.position, vertex));
                points.len() as u32 - 1
            })]);
        }
    }

    let mut node = Node::new(NODE_NAME, Trs::IDENTITY);
    let Agent { radius, height, step, slope } = navmesh.agent;
    let agent = numbers(&[radius, height, step, slope]);
    node.extras =
        json!({"radius": agent[0], "height": agent[1], "step": agent[2], "slope": agent[3]});
    if !indices.is_empty() {
        let Aabb { min, max } = Aabb::around(points.iter().copied());
        let stored =
            document.store(&Column::new("navmesh", Target::Vertices, points.iter().copied()));
        let primitive = json!({
            "attributes": {"POSITION": document.accessor(stored, points.len(), Some([&min, &max]))},
            "indices": document.column(&Column::new("navmesh", Target::Indices, indices)),
        });
        node.mesh =
            Some(document.push("meshes", json!({"name": "navmesh", "primitives": [primitive]})));
    }
    document.nodes.push(node);
    document.push("scenes", json!({"name": cx.name(cx.id())?, "nodes": [0]}));
    Ok(())
}
