//! Morph targets.

use lodestone_formats::{Aabb, mesh::MorphTarget};
use serde_json::{Value, json};

use super::{decoded::DecodedSubmesh, grid::PositionGrid};
use crate::document::{Column, Document, Target};

/// The targets of a primitive whose vertices are those of `submesh` in `order`.
pub(super) fn targets(
    document: &mut Document,
    submesh: &DecodedSubmesh<'_>,
    order: &[u32],
    grid: Option<PositionGrid>,
    has_normals: bool,
) -> Vec<Value> {
    let deltas = |target: &MorphTarget, part: usize| -> Vec<[f32; 3]> {
        order.iter().map(|&vertex| submesh.morph_delta(target, vertex)[part]).collect()
    };
    let all = &submesh.mesh.morph_targets;
    // Some loaders want the same attributes in every target.
    let turns_normals =
        has_normals && all.iter().any(|target| deltas(target, 1).iter().any(is_moved));
    let write = |target: &MorphTarget| {
        let mut object = json!({"POSITION": positions(document, deltas(target, 0), grid)});
        if turns_normals {
            object["NORMAL"] = normals(document, &deltas(target, 1)).into();
        }
        object
    };
    all.iter().map(write).collect()
}

fn is_moved(delta: &[f32; 3]) -> bool {
    *delta != [0.0; 3]
}

fn positions(
    document: &mut Document,
    mut deltas: Vec<[f32; 3]>,
    grid: Option<PositionGrid>,
) -> usize {
    if let Some(grid) = grid {
        deltas
            .as_flattened_mut()
            .iter_mut()
            .for_each(|delta| *delta = (*delta / grid.step).round());
    }
    let Aabb { min, max } = Aabb::around(deltas.iter().copied());
    if grid.is_none() || min.into_iter().chain(max).any(|steps| steps.abs() > 32767.0) {
        return floats(document, "position deltas", &deltas, Some([&min, &max]));
    }
    let items = deltas.iter().map(|&[x, y, z]| [x as i16, y as i16, z as i16, 0]);
    let stored = document.store(&Column::new("position deltas", Target::Vertices, items).padded());
    document.accessor(stored, deltas.len(), Some([&min, &max]))
}

fn normals(document: &mut Document, deltas: &[[f32; 3]]) -> usize {
    if !document.settings.quantizes || deltas.as_flattened().iter().any(|delta| delta.abs() > 1.0) {
        return floats(document, "normal deltas", deltas, None);
    }
    let items = deltas.iter().map(|&[x, y, z]| [x, y, z, 0.0].map(|at| (at * 127.0).round() as i8));
    document.column(&Column::new("normal deltas", Target::Vertices, items).normalized().padded())
}

/// A target that moves few vertices lists only those, unless compression takes care of its zeros.
fn floats(
    document: &mut Document,
    content: &'static str,
    deltas: &[[f32; 3]],
    bounds: Option<[&[f32]; 2]>,
) -> usize {
    // A sparse accessor cannot be empty, so it always lists the first vertex.
    let moved = (0u32..).zip(deltas).filter(|&(vertex, delta)| vertex == 0 || is_moved(delta));
    if document.settings.compresses || moved.clone().count() * 2 > deltas.len() {
        let stored =
            document.store(&Column::new(content, Target::Vertices, deltas.iter().copied()));
        return document.accessor(stored, deltas.len(), bounds);
    }
    let indices = Column::new("moved", Target::Data, moved.clone().map(|(vertex, _)| [vertex]));
    let values = Column::new(content, Target::Data, moved.map(|(_, &delta)| delta));
    document.sparse_accessor([&indices, &values], deltas.len(), bounds)
}
