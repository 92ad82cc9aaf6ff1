//! The built-in asset types and their loaders. None of them needs a GPU.

mod cell;
mod collision;
mod look;
mod material;
mod mesh;
mod model;
mod raw;
mod scene;
mod shader;
mod texture;
mod transform;

pub(crate) use self::cell::Cell;
#[cfg(feature = "gpu")]
pub(crate) use self::texture::texture_bytes;
pub use self::{
    collision::CollisionMesh,
    look::Look,
    material::Material,
    mesh::{Mesh, MeshData, MeshLevel},
    model::{Eye, Model, ModelPart},
    raw::Raw,
    scene::{Placement, Scene},
    shader::Shader,
    texture::{Texture, TextureLevel},
    transform::LocalTransform,
};
