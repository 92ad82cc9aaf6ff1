//! Finds meshes in which very many triangles meet at one point, as at the tip of a fine cone.
//!
//! Ordering for the vertex cache takes time with the square of that number.

/// The mean number of triangles around a corner at which that becomes slow. An even mesh has 6.
const MAX_MEAN_VALENCE: u64 = 256;

/// Whether hubs would take most of the time. `points` gives each corner's point, below `point_count`.
pub(super) fn dominate(points: impl ExactSizeIterator<Item = u32>, point_count: usize) -> bool {
    let corners = points.len() as u64;
    let mut valences = vec![0u32; point_count];
    for point in points {
        valences[point as usize] += 1;
    }
    let squares = valences.iter().map(|&valence| u64::from(valence).pow(2));
    squares.sum::<u64>() > corners * MAX_MEAN_VALENCE
}
