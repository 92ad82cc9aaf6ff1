//! The solver behind Lodestone's baked light. A cook and a relight in a game both run it.
//!
//! This crate serves the importer and the runtime, and its API may change in any release.
//!
//! 1. [`rays`] traces from each receiver through a [`Medium`]: to emitters, to the sun, and over
//!    the hemisphere. Only this step knows what rays hit.
//! 2. [`bounce`] carries light along the stored hits, which are plain numbers of targets.
//! 3. [`smooth`] blurs the indirect light along links between receivers.
//!
//! [`rays`] walks a grid of voxels. [`mesh`] is that first step for levels of triangles, and runs
//! the other two on its hits.
//!
//! With the feature `gpu`, the module of that name runs the same steps in compute shaders.
//!
//! Principles:
//!
//! - Each [light group](lodestone_formats::world::LightGroup) is solved apart, so that gains need
//!   no bake.
//! - On the CPU everything is a pure function of integers and `+ − × ÷ √` on floats, in a fixed
//!   order, so that the bytes are the same for every thread count and instruction set.
//! - Rays and blurs move from cell to cell through shared faces, so no light crosses a wall, not
//!   even a diagonal one.

mod bounds;
mod face_index;
mod medium;
mod settings;
mod storage;

pub mod arrays;
pub mod bounce;
#[cfg(all(feature = "gpu", not(target_family = "wasm")))]
pub mod gpu;
pub mod mesh;
pub mod rays;
pub mod rgb;
pub mod smooth;
pub mod trace;

pub use bounds::{Bounds, three};
pub use face_index::FaceIndex;
pub use medium::{Grids, Medium, MeshRays, Surroundings, VoxelFace};
pub use settings::Settings;
pub use storage::{GroupLight, PackedLight};
