//! Gives a primitive the normals and tangents that it lacks, welds equal vertices and drops the
//! triangles that draw nothing.

use glam::Vec3;
use meshopt::VertexStream;

use super::{area_vector, tangents};
use crate::source::geometry::{Primitive, Vertices};

/// Afterwards normals are unit vectors, no two vertices are equal and none is unused.
pub(super) fn complete(
    primitive: &mut Primitive,
    tangent_set: Option<usize>,
    may_have_shader: bool,
) {
    complete_normals(primitive);
    primitive.share_morph_rows();
    weld(primitive);
    drop_redundant_triangles(primitive, may_have_shader);
    if let Some(set) = tangent_set {
        complete_tangents(primitive, set);
    }
}

/// So many redundant triangles cost no time. They stay if they are also under 1 % of a submesh, so that
/// its count is the one that other tools give.
const HARMLESS_TRIANGLES: usize = 256;

/// Drops triangles that repeat an earlier one in every attribute, and those with two corners that are
/// in one place in every pose. The later steps slow down with the square of their number.
fn drop_redundant_triangles(primitive: &mut Primitive, may_have_shader: bool) {
    let vertices = &primitive.vertices;
    let coincide = |a: usize, b: usize| {
        vertices.positions[a] == vertices.positions[b]
            && vertices.influences.get(a) == vertices.influences.get(b)
            && vertices.morph_rows.get(a) == vertices.morph_rows.get(b)
    };
    // The vertices are welded, so their numbers tell them apart.
    let numbers: Vec<u32> = (0..vertices.len() as u32).collect();
    let distinct = meshopt::filter_index_buffer(&primitive.indices, &numbers);
    let mut kept = Vec::with_capacity(distinct.len());
    for triangle in distinct.as_chunks::<3>().0 {
        let [a, b, c] = triangle.map(|index| index as usize);
        if may_have_shader || !(coincide(a, b) || coincide(b, c) || coincide(c, a)) {
            kept.extend(triangle);
        }
    }
    if kept.is_empty() {
        // Nodes count on every submesh being there.
        kept.extend(&primitive.indices[..3]);
    }
    let (all, redundant) = (primitive.indices.len(), primitive.indices.len() - kept.len());
    if redundant > (all / 100).min(3 * HARMLESS_TRIANGLES) {
        primitive.indices = kept;
        weld(primitive);
    }
}

/// Joins vertices that are equal in every attribute, and drops unused ones.
pub(crate) fn weld(primitive: &mut Primitive) {
    let vertices = &mut primitive.vertices;
    let uvs = vertices.uvs.iter_mut().map(|set| set.as_flattened_mut());
    let floats = [
        vertices.positions.as_flattened_mut(),
        vertices.normals.as_flattened_mut(),
        vertices.tangents.as_flattened_mut(),
    ];
    // Vertices are compared by their bytes, in which -0 is not 0.
    for list in floats.into_iter().chain(uvs) {
        list.iter_mut().for_each(|value| *value += 0.0);
    }
    let count = vertices.len();
    let lists = vertices.lists();
    let streams: Vec<VertexStream<'_>> = lists
        .iter()
        .map(|(_, bytes)| {
            let mut stream = VertexStream::new(bytes.as_ptr());
            stream.size = bytes.len() / count;
            stream.stride = stream.size;
            stream
        })
        .collect();
    let (unique, remap) =
        meshopt::generate_vertex_remap_multi(count, &streams, Some(&primitive.indices));
    if unique == count {
        return;
    }
    let mut order = vec![0; unique];
    for (old, &new) in (0..).zip(&remap) {
        if let Some(place) = order.get_mut(new as usize) {
            *place = old;
        }
    }
    *vertices = vertices.gather(&order);
    for index in &mut primitive.indices {
        *index = remap[*index as usize];
    }
}

/// Normalizes the normals. A corner without one gets its face's, as glTF asks.
fn complete_normals(primitive: &mut Primitive) {
    let vertices = &mut primitive.vertices;
    primitive.derive_morph_normals |= vertices.normals.is_empty();
    vertices.normals.resize(vertices.len(), [0.0; 3]);
    for normal in &mut vertices.normals {
        *normal = Vec3::from(*normal).normalize_or_zero().into();
    }
    if !vertices.normals.contains(&[0.0; 3]) {
        return;
    }
    let mut corners = Vec::with_capacity(primitive.indices.len());
    for triangle in primitive.indices.as_chunks().0 {
        let face = face_normal(&vertices.positions, triangle);
        let given = triangle.map(|index| vertices.normals[index as usize]);
        corners.extend(given.map(|normal| if normal == [0.0; 3] { face } else { normal }));
    }
    set_corners(&mut primitive.indices, vertices, corners.into_iter().enumerate(), |all| {
        &mut all.normals
    });
}

/// A triangle's normal, rounded a little so that the halves of a flat quad get the same one.
fn face_normal(positions: &[[f32; 3]], triangle: &[u32; 3]) -> [f32; 3] {
    let area = area_vector(positions, triangle).as_dvec3();
    let normal = area.normalize_or(glam::DVec3::Y).as_vec3();
    ((normal * 4096.0).round() / 4096.0 + 0.0).into()
}

/// Keeps the file's tangents, and gives MikkTSpace's to the corners that have none.
fn complete_tangents(primitive: &mut Primitive, uv_set: usize) {
    let vertices = &mut primitive.vertices;
    let is_given = |tangent: &[f32; 4]| Vec3::from_slice(tangent).length_squared() > 1e-6;
    if !vertices.tangents.is_empty() && vertices.tangents.iter().all(is_given) {
        return;
    }
    let mut corners = tangents::generate(&primitive.indices, vertices, uv_set);
    if !vertices.tangents.is_empty() {
        let lacks = |place: usize| !is_given(&vertices.tangents[primitive.indices[place] as usize]);
        corners.iter_mut().for_each(|slab| slab.retain(|&(place, _)| lacks(place)));
    }
    vertices.tangents.resize(vertices.len(), [0.0; 4]);
    let corners = corners.into_iter().flatten();
    set_corners(&mut primitive.indices, vertices, corners, |all| &mut all.tangents);
}

/// Sets an attribute from values at places in the indices, copying a vertex whose corners disagree.
/// A corner that is left out has the first value of its vertex.
fn set_corners<T: Copy + PartialEq>(
    indices: &mut [u32],
    vertices: &mut Vertices,
    corners: impl Iterator<Item = (usize, T)>,
    attribute: fn(&mut Vertices) -> &mut Vec<T>,
) {
    const UNSET: u32 = u32::MAX;
    const LAST: u32 = u32::MAX - 1;
    /// The hub of a huge fan would make the search quadratic.
    const MAX_SEARCH: usize = 32;
    // Links each vertex to its newest copy, and each copy to the one before.
    let mut next = vec![UNSET; vertices.len()];
    for (place, value) in corners {
        let index = &mut indices[place];
        let original = *index as usize;
        let values = attribute(vertices);
        if next[original] == UNSET {
            next[original] = LAST;
            values[original] = value;
            continue;
        }
        let following = |&vertex: &u32| Some(next[vertex as usize]).filter(|&next| next != LAST);
        let found = std::iter::successors(Some(*index), following)
            .take(MAX_SEARCH)
            .find(|&vertex| values[vertex as usize] == value);
        *index = found.unwrap_or_else(|| {
            let copy = vertices.duplicate(*index);
            attribute(vertices)[copy as usize] = value;
            next.push(next[original]);
            next[original] = copy;
            copy
        });
    }
}
