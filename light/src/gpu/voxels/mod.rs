//! The solver for a grid of voxels.

mod scene;
mod slab;
mod solver;

pub use self::{
    scene::{Scene, SceneChunk},
    slab::{Batch, Batches},
    solver::{Landed, Solver},
};
