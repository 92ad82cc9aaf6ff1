//! Cooking `.vox` files and `*.world.toml`, through the `importer` binary.

mod cooked;
mod layers;
mod manifest;
#[cfg(feature = "gpu")]
mod on_gpu;
mod prop;
mod recook;
mod vox;
mod vox_file;
