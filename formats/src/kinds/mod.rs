//! The descriptor and the payload of each kind of asset, and the boxes and transforms that they share.

pub mod animation;
pub mod bake;
pub mod chunk;
pub mod collision;
pub mod font;
pub mod material;
#[cfg(feature = "mesh")]
pub mod mesh;
pub mod model;
pub mod navmesh;
pub mod scene;
pub mod shader;
pub mod sound;
pub mod space;
pub mod texture;
pub mod world;
