//! Welds the vertices that rounding has made equal, and orders triangles and vertices.

use foldhash::HashMap;

use crate::document::Column;

/// Ordering triangles takes time in the square of this at each vertex.
const MAX_VALENCE: u32 = 256;

/// Makes `levels` use the first of each set of equal vertices, and drops the triangles that collapse.
pub(super) fn weld(levels: &mut [Vec<u32>], columns: &[Column]) {
    let count = columns[0].len();
    let mut rows = Vec::new();
    for vertex in 0..count {
        columns.iter().for_each(|column| rows.extend_from_slice(column.item(vertex)));
    }
    let mut firsts = HashMap::<&[u8], u32>::default();
    let rows = rows.chunks_exact((rows.len() / count.max(1)).max(1)).zip(0..);
    let first: Vec<u32> = rows.map(|(row, vertex)| *firsts.entry(row).or_insert(vertex)).collect();
    for indices in levels {
        indices.iter_mut().for_each(|index| *index = first[*index as usize]);
        let triangles = indices.as_chunks::<3>().0.iter();
        let kept = triangles.filter(|[a, b, c]| a != b && b != c && c != a);
        let kept: Vec<u32> = kept.flatten().copied().collect();
        // glTF has no empty mesh.
        if !kept.is_empty() {
            *indices = kept;
        }
    }
}

/// Orders triangles in strips, which meshoptimizer's codecs store best.
pub(super) fn triangles_for_compression(indices: &mut [u32], vertex_count: usize) {
    let mut valences = vec![0u32; vertex_count];
    indices.iter().for_each(|&index| valences[index as usize] += 1);
    if valences.iter().all(|&valence| valence <= MAX_VALENCE) {
        meshopt::optimize_vertex_cache_strip_in_place(indices, vertex_count);
    }
}

/// Numbers vertices in the order in which `levels` first use them. Returns each one's old index.
pub(super) fn vertices<'a>(
    levels: impl Iterator<Item = &'a mut Vec<u32>>,
    vertex_count: usize,
) -> Vec<u32> {
    let (mut numbers, mut order) = (vec![None; vertex_count], Vec::new());
    for index in levels.flatten() {
        *index = *numbers[*index as usize].get_or_insert_with(|| {
            order.push(*index);
            order.len() as u32 - 1
        });
    }
    order
}
