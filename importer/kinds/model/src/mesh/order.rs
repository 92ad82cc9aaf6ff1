//! Orders triangles for the vertex cache and for overdraw, and vertices for fetching.

use lodestone_formats::mesh::Submesh;
use rayon::prelude::*;

use super::{LodIndices, adapter, hubs};
use crate::source::geometry::{compact, gather};

/// How much worse the vertex cache may do for the sake of less overdraw.
const OVERDRAW_THRESHOLD: f32 = 1.01;

/// The vertices in the cache that the quicker, cruder ordering is for.
const FIFO_SIZE: u32 = 16;

const UNUSED: u32 = u32::MAX;

/// The triangles of one level. With `compress` the order is one that the codecs take fewer bytes for, and
/// that the vertex cache likes a little less.
pub(super) fn triangles(
    level: &mut LodIndices,
    positions: &[[f32; 3]],
    compress: bool,
    is_full: bool,
) {
    level.indices.par_iter_mut().filter(|indices| !indices.is_empty()).for_each(|indices| {
        let order = compact(indices, positions.len());
        if hubs::dominate(indices.iter().copied(), order.len()) {
            meshopt::optimize_vertex_cache_fifo_in_place(indices, order.len(), FIFO_SIZE);
        } else if compress {
            meshopt::optimize_vertex_cache_strip_in_place(indices, order.len());
        } else {
            meshopt::optimize_vertex_cache_in_place(indices, order.len());
        }
        // Sorting for overdraw costs bytes too, and a coarse level covers few pixels.
        if is_full || !compress {
            let positions = gather(positions, &order);
            meshopt::optimize_overdraw_in_place(indices, &adapter(&positions), OVERDRAW_THRESHOLD);
        }
        for index in indices {
            *index = order[*index as usize];
        }
    });
}

/// Numbers each submesh's vertices from zero in order of first use: by the levels from the coarsest to
/// `first_tiered`, and then by the others from full detail on. Returns the old index of every vertex, and
/// where each submesh's lie.
pub(super) fn vertices(
    levels: &mut [LodIndices],
    positions: &[[f32; 3]],
    first_tiered: usize,
    is_small_and_compressed: bool,
) -> (Vec<u32>, Vec<Submesh>) {
    let mut numbers = vec![UNUSED; positions.len()];
    let (mut order, mut submeshes) = (Vec::with_capacity(positions.len()), Vec::new());
    for submesh in 0..levels[0].indices.len() {
        let (base_vertex, mut full_end) = (order.len(), 0);
        for lod in (first_tiered..levels.len()).rev().chain(0..first_tiered) {
            for &index in &levels[lod].indices[submesh] {
                if numbers[index as usize] == UNUSED {
                    numbers[index as usize] = (order.len() - base_vertex) as u32;
                    order.push(index);
                }
            }
            full_end = if lod == 0 { order.len() } else { full_end };
        }
        // The vertices that only the coarse levels of a small mesh have are many copies of few points,
        // which compress best side by side.
        if is_small_and_compressed {
            let own = &mut order[base_vertex..];
            let firsts = meshopt::generate_position_remap(&adapter(&gather(positions, own)));
            let full_count = full_end - base_vertex;
            own[full_count..].sort_by_key(|&index| firsts[numbers[index as usize] as usize]);
            (0..).zip(own).for_each(|(number, index)| numbers[*index as usize] = number);
        }
        for index in levels.iter_mut().flat_map(|level| &mut level.indices[submesh]) {
            *index = numbers[*index as usize];
        }
        submeshes.push(Submesh::new(base_vertex as u32, (order.len() - base_vertex) as u32));
    }
    (order, submeshes)
}
