//! The light of triangles, alone and among voxels.

mod among_voxels;
mod closed_forms;
mod joints;
mod recooks;
mod sets;
