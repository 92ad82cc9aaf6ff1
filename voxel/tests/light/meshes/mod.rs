//! The light of triangles, alone and among voxels.

mod among_voxels;
mod closed_forms;
mod joints;
#[cfg(feature = "gpu")]
mod on_gpu;
mod recooks;
mod sets;
