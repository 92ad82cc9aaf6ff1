//! Materials and their textures.

mod gltf_and_toml;
pub mod looks;
mod texture_search;
