//! Tells low-poly, hard-edged and smooth meshes apart, and holds the settings that differ between them.

use glam::Vec3;

use crate::mesh::JoinedMesh;

/// Up to this many triangles, a triangle is large enough to need measuring at many points.
const MAX_SMALL_TRIANGLES: usize = 16_384;
/// A mesh is hard-edged if this share of its positions has more than one normal,
const MIN_HARD_SHARE: f32 = 0.3;
/// or if any has and this share of its triangles is shaded flat.
const MIN_FLAT_SHARE: f32 = 0.9;
/// Bevels can hide a small mesh's hard edges, but their UV seams still give each position this many vertices.
const MIN_SEAM_RATIO: f32 = 1.6;

/// How a mesh is simplified.
#[derive(Clone, Copy)]
pub(super) struct Style {
    /// Its levels get normals of their own, so a hard edge that goes is no error in itself.
    pub is_hard_edged: bool,
    /// It is small and hard-edged, as the pieces of a kit are. Such a mesh is measured at more points, and
    /// every change is tried as soon as it may have become possible.
    pub is_low_poly: bool,
    /// The first error, as a share of the mesh's size, and the factor between two.
    pub first_error: f32,
    pub error_step: f32,
    /// A collapse that was refused waits for at least this many times the error.
    pub backoff: f32,
    /// The error is raised once a sweep makes no more than this share of the progress that is needed.
    pub min_progress: f32,
    /// How many neighbours are tried for a place.
    pub max_targets: usize,
    /// A distance within this share of the error is not measured more exactly.
    pub enough: f32,
    /// A collapse may sweep this many times the error over the mean face. Less lowers the mean
    /// error, and more lowers the largest.
    pub volume_share: f32,
    /// A step counts as lifting the faces by this share of its length, so that they stay evenly shaped.
    pub evenness: f32,
    /// How much of the movement that joints and morph targets can give is counted.
    pub pose_weight: f32,
    /// The surfaces are compared at points, and can be this much further apart between those.
    pub unsampled: f32,
}

const SMOOTH: Style = Style {
    is_hard_edged: false,
    is_low_poly: false,
    first_error: 1.0 / 1_048_576.0,
    error_step: 1.4,
    backoff: 2.0,
    min_progress: 0.2,
    max_targets: 3,
    enough: 0.8,
    volume_share: 2.5,
    evenness: 5e-4,
    pose_weight: 0.3,
    unsampled: 1.25,
};

/// A small mesh has no triangle to spare, and time enough to look for better collapses.
const SMALL_SMOOTH: Style = Style { error_step: 1.2, backoff: 1.3, max_targets: 8, ..SMOOTH };

const HARD_EDGED: Style =
    Style { is_hard_edged: true, volume_share: 0.4, evenness: 2e-5, pose_weight: 1.0, ..SMOOTH };

const LOW_POLY: Style = Style {
    is_low_poly: true,
    first_error: 1.0 / 8192.0,
    error_step: 1.2,
    backoff: 1.0,
    min_progress: 0.0,
    max_targets: usize::MAX,
    enough: 1.0,
    volume_share: 3.0,
    unsampled: 1.15,
    ..HARD_EDGED
};

/// Where the triangles are given, and not the error, the mean error counts for more.
const LOW_POLY_BY_SHARES: Style = Style { volume_share: 0.8, enough: 0.5, ..LOW_POLY };

impl Style {
    /// `firsts` gives each vertex the first one that has its position. `is_asked` if a rule sets the levels.
    pub fn of(joined: &JoinedMesh, firsts: &[u32], is_asked: bool) -> Self {
        let (triangles, _) = joined.mesh.indices.as_chunks::<3>();
        let normal = |vertex: u32| Vec3::from(joined.mesh.vertices.normals[vertex as usize]);
        let agree = |a: u32, b: u32| normal(a).dot(normal(b)) >= 0.9999;
        let (mut is_hard, mut positions) = (vec![false; firsts.len()], 0usize);
        for (vertex, &first) in (0..).zip(firsts) {
            is_hard[first as usize] |= !agree(vertex, first);
            positions += usize::from(vertex == first);
        }
        let hard = is_hard.iter().filter(|&&is_hard| is_hard).count() as f32;
        let flat = || triangles.iter().filter(|&&[a, b, c]| agree(a, b) && agree(a, c)).count();
        let is_small = triangles.len() <= MAX_SMALL_TRIANGLES;
        let is_hard_edged = (is_small && firsts.len() as f32 >= positions as f32 * MIN_SEAM_RATIO)
            || hard >= positions as f32 * MIN_HARD_SHARE
            || (hard > 0.0 && flat() as f32 >= triangles.len() as f32 * MIN_FLAT_SHARE);
        match (is_hard_edged, is_small) {
            (false, false) => SMOOTH,
            (false, true) => SMALL_SMOOTH,
            (true, false) => HARD_EDGED,
            (true, true) if is_asked => LOW_POLY_BY_SHARES,
            (true, true) => LOW_POLY,
        }
    }
}

/// For each submesh, whether nearly all of its triangles are shaded flat.
pub(super) fn faceted_submeshes(joined: &JoinedMesh) -> Vec<bool> {
    let normals = &joined.mesh.vertices.normals;
    let mut balance = vec![0i64; joined.submesh_count];
    for triangle in joined.mesh.indices.as_chunks::<3>().0 {
        let [a, b, c] = triangle.map(|index| normals[index as usize]);
        let is_flat = a == b && a == c;
        balance[joined.owners[triangle[0] as usize] as usize] += if is_flat { 1 } else { -19 };
    }
    balance.into_iter().map(|balance| balance > 0).collect()
}
