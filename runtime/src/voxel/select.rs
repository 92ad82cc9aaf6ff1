//! How much a camera wants each chunk. Positions are in voxels.

use glam::{IVec3, Vec3};
use lodestone_formats::{chunk::CHUNK_SIZE, world::ChunkKey};

use super::{StreamSettings, settings::ParallelView, tree::ChunkTree};
use crate::residency::tree::Refinement;

/// The pixels that a radian is taken to cover, to rank chunks against textures: about 1080p's.
const FOCAL_LENGTH: f32 = 1000.0;

/// A chunk's centre and half of its width.
pub(super) fn extent(key: ChunkKey) -> (Vec3, f32) {
    let half = (CHUNK_SIZE as i32 / 2 * key.cell_size()) as f32;
    (IVec3::from_array(key.origin()).as_vec3() + half, half)
}

/// How far `eye` is from the nearest point of a chunk.
pub(super) fn distance(key: ChunkKey, eye: Vec3) -> f32 {
    let (centre, half) = extent(key);
    ((eye - centre).abs() - half).max(Vec3::ZERO).length()
}

/// The distance at which a chunk would need as much detail in perspective.
fn detail_distance(key: ChunkKey, eye: Vec3, parallel: Option<ParallelView>) -> f32 {
    let Some(ParallelView { forward, height }) = parallel else {
        return distance(key, eye);
    };
    let (centre, half) = extent(key);
    let from_axis = (centre - eye).reject_from_normalized(forward).length() - half * 3f32.sqrt();
    // At 60°, a picture is this high at 0.866 of that distance. The wider sides get a margin.
    (height * 0.866).max(from_axis * 0.7)
}

/// How large the chunks that `step` adds are on screen, or `None` if they are out of range.
///
/// The coarsest level of a world that has several is always kept, since a hole is worse than any
/// lack of detail.
pub(super) fn size_on_screen(
    tree: &ChunkTree,
    voxel_size: f32,
    settings: &StreamSettings,
    (eye, parallel): (Vec3, Option<ParallelView>),
    step: Refinement,
    is_held: bool,
) -> Option<f32> {
    // The distance is counted in the cells of the chunks that are added.
    let (key, finer) = match step {
        Refinement::AddRoot(root) => (tree.nodes[root].key, 0),
        Refinement::AddChildrenOf(parent) => (tree.nodes[parent].key, 1),
    };
    let cell_size = (key.cell_size() >> finer) as f32;
    let in_cells = |voxels: f32| voxels / cell_size - settings.hysteresis * f32::from(is_held);
    let cells = in_cells(detail_distance(key, eye, parallel));
    let is_too_far =
        || in_cells(distance(key, eye)) * cell_size > settings.view_distance / voxel_size;
    let width = CHUNK_SIZE as f32;
    let size = FOCAL_LENGTH * width / (cells + settings.hysteresis.abs() + width / 2.0);
    match step {
        Refinement::AddRoot(_) if is_too_far() => None,
        Refinement::AddRoot(_) if key.level > 0 => Some(f32::INFINITY),
        Refinement::AddRoot(_) => Some(size),
        Refinement::AddChildrenOf(_) => (cells <= settings.detail_distance).then_some(size),
    }
}
