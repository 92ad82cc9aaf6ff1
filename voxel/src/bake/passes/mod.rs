//! The work of each pass after meshing, for one chunk: `trace`, `bounce`, `finish`, `coarsen`.
//! `gpu` does the first two for a whole world.

pub(super) mod bounce;
pub(super) mod coarsen;
pub(super) mod finish;
#[cfg(all(feature = "gpu", not(target_family = "wasm")))]
pub(super) mod gpu;
pub(super) mod trace;
