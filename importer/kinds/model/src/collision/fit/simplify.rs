//! Simplifies a surface within a distance that is measured rather than estimated.
//!
//! The simplifier's own error is a mean, and its floats resolve about a three-thousandth of what it is
//! given: at the scale of a town it cannot see a house. So it gets one patch of one connected piece at a
//! time, and each result is compared with the original before it is taken.

use foldhash::{HashMap, HashMapExt};
use glam::Vec3;
use meshopt::SimplifyOptions;
use rayon::prelude::*;

use crate::mesh::{adapter, disjoint_sets::DisjointSets, distance::TriangleBvh};

const PATCH_TRIANGLES: usize = 8192;
/// A patch that strays too far is tried as two halves, down to this size.
const MIN_PATCH_TRIANGLES: usize = 128;
/// The errors that the simplifier is asked for in turn, as shares of the bound.
const ATTEMPTS: [f32; 5] = [0.5, 0.3, 0.18, 0.11, 0.06];

type Triangle = [u32; 3];

/// The triangles that are left, and how far they are from the others at most. `positions` are welded.
pub(super) fn within(indices: &[u32], positions: &[[f32; 3]], bound: f32) -> (Vec<Triangle>, f32) {
    if bound == 0.0 || indices.is_empty() {
        return (indices.as_chunks().0.to_vec(), 0.0);
    }
    // Along a space-filling curve, every run of a piece's triangles is a compact patch.
    let sorted = meshopt::spatial_sort_triangles(indices, &adapter(positions));
    let mut pieces = DisjointSets::new(positions.len());
    let mut valences = vec![0; positions.len()];
    for triangle in sorted.as_chunks::<3>().0 {
        for &corner in triangle {
            pieces.join(triangle[0], corner);
            valences[corner as usize] += 1;
        }
    }
    let piece_of: Vec<u32> =
        (0..positions.len() as u32).map(|vertex| pieces.first(vertex)).collect();
    let piece = |triangle: &Triangle| piece_of[triangle[0] as usize];
    let mut triangles = sorted.as_chunks::<3>().0.to_vec();
    triangles.sort_by_key(piece);
    let patches: Vec<&[Triangle]> = triangles
        .chunk_by(|a, b| piece(a) == piece(b))
        .flat_map(|piece| piece.chunks(piece.len().div_ceil(piece.len().div_ceil(PATCH_TRIANGLES))))
        .collect();

    let simplifier = PatchSimplifier { positions, valences, bound };
    let results = patches.into_par_iter().map(|patch| simplifier.simplify(patch));
    results.reduce(Default::default, join)
}

fn join(mut first: (Vec<Triangle>, f32), second: (Vec<Triangle>, f32)) -> (Vec<Triangle>, f32) {
    first.0.extend(second.0);
    (first.0, first.1.max(second.1))
}

struct PatchSimplifier<'a> {
    positions: &'a [[f32; 3]],
    /// For each vertex, the number of triangles around it.
    valences: Vec<u32>,
    bound: f32,
}

impl PatchSimplifier<'_> {
    fn simplify(&self, patch: &[Triangle]) -> (Vec<Triangle>, f32) {
        // Number the patch's vertices from zero, and count the triangles that each has elsewhere.
        let (mut numbers, mut order, mut elsewhere) = (HashMap::new(), Vec::new(), Vec::new());
        let mut local = Vec::with_capacity(patch.len() * 3);
        for &vertex in patch.as_flattened() {
            let number = *numbers.entry(vertex).or_insert_with(|| {
                order.push(vertex);
                elsewhere.push(self.valences[vertex as usize]);
                order.len() as u32 - 1
            });
            elsewhere[number as usize] -= 1;
            local.push(number);
        }
        let on_seam: Vec<bool> = elsewhere.into_iter().map(|count| count > 0).collect();
        let origin = Vec3::from(self.positions[order[0] as usize]);
        let positions: Vec<[f32; 3]> = order
            .iter()
            .map(|&vertex| (Vec3::from(self.positions[vertex as usize]) - origin).into())
            .collect();

        // The simplifier can stray further than it reports, so it is asked for less until the result fits.
        let original = TriangleBvh::new(&local, &positions);
        for share in ATTEMPTS {
            let simplified = meshopt::simplify_with_locks(
                &local,
                &adapter(&positions),
                &on_seam,
                0,
                self.bound * share,
                SimplifyOptions::ErrorAbsolute,
                None,
            );
            if simplified.len() == local.len() {
                return (patch.to_vec(), 0.0);
            }
            let surface = TriangleBvh::new(&simplified, &positions);
            if let Some(error) = original.distance_within(&surface, self.bound) {
                let triangles = simplified.as_chunks::<3>().0.iter();
                let triangles = triangles.map(|corners| corners.map(|at| order[at as usize]));
                return (triangles.collect(), error);
            }
        }
        if patch.len() < 2 * MIN_PATCH_TRIANGLES {
            return (patch.to_vec(), 0.0);
        }
        let (first, second) = patch.split_at(patch.len() / 2);
        join(self.simplify(first), self.simplify(second))
    }
}
