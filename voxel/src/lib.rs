//! Voxel grids, meshing and light baking for Lodestone.
//!
//! This crate serves the importer and the runtime. Its API may change in any release, except for
//! what the runtime re-exports.
//!
//! - A cooker fills a [`Grid`] and runs a [`bake::Bake`] on it, which gives a world and its chunks.
//! - A renderer turns a chunk's light into what the GPU reads with [`corner_light`], and lights
//!   models with [`ambient_at`]. Both mix the light groups by their [`Gains`].
//! - A game that edits a world has [`bake::relight`] bake again the part that changes.
//!
//! The light itself comes from [`lodestone_light`]. Unless it is given a GPU (feature `gpu`),
//! everything is a pure function, with no I/O and no clock.

mod ambient;
mod corners;
mod grid;

pub mod bake;
pub mod mesh;

pub use ambient::{Ambient, ambient_at};
pub use corners::{carried_light, corner_light};
pub use grid::Grid;
pub use lodestone_formats::world::Gains;
#[cfg(all(feature = "gpu", not(target_family = "wasm")))]
pub use lodestone_light::gpu;
pub use lodestone_light::{Bounds, trace};
