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
//! Principles:
//!
//! - Everything is a pure function: no I/O, no GPU, no clock.
//! - A bake uses only integers and `+ − × ÷ √` on floats, in a fixed order, so that its bytes are
//!   the same for every thread count and instruction set.
//! - Rays and blurs move from cell to cell through shared faces, so no light crosses a wall, not
//!   even a diagonal one.

mod ambient;
mod bounds;
mod corners;
mod gains;
mod grid;
mod rgb;

pub mod bake;
pub mod mesh;
pub mod trace;

pub use ambient::{Ambient, ambient_at};
pub use bounds::Bounds;
pub use corners::{carried_light, corner_light};
pub use gains::Gains;
pub use grid::Grid;
