//! Chunk streaming and voxel queries, on worlds that are made in memory.

#![cfg(feature = "voxel")]

#[cfg(feature = "gpu")]
mod budget;
mod edits;
mod late_chunks;
mod levels;
mod light;
#[cfg(feature = "gpu")]
mod on_device;
#[cfg(feature = "gpu")]
mod order;
#[cfg(feature = "gpu")]
mod progress;
mod queries;
mod residency;
mod room;
mod saved;
mod worlds;
