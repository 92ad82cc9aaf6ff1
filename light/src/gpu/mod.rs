//! The solver in compute shaders (feature `gpu`). It sends the same rays as on the CPU, within
//! WebGPU's default limits and with no ray-tracing hardware.
//!
//! For voxels, a [`Solver`] holds one [`Scene`], and lights the [`Batch`]es of receivers that are
//! added to it. It hands its work out as short [`Submission`]s, so that a caller can spread them over
//! frames, and so that none runs long enough for a driver's watchdog. For meshes, [`solve_level`] runs
//! such submissions itself.
//!
//! Every sum is taken by one thread in a fixed order, or in integers. So one card and driver give
//! the same bytes every time, however the work is cut. Other cards differ in the last bits.

mod device;
mod meshes;
mod voxels;

pub use wgpu;

pub use self::{
    device::{Gpu, GpuError, GpuTurn, StageTime, Submission},
    meshes::solve_level,
    voxels::{Batch, Batches, Landed, Scene, SceneChunk, Solver},
};
