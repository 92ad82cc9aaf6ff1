//! The built-in asset types and their loaders. None of them needs a GPU.

mod collision;
mod font;
mod material;
mod mesh;
mod model;
mod raw;
mod scene;
mod shader;
mod texture;
mod transform;

pub(crate) use self::scene::Cell;
#[cfg(feature = "scene")]
pub(crate) use self::scene::Contents;
#[cfg(any(feature = "scene", feature = "mesh-world"))]
pub(crate) use self::scene::authored_tint;
#[cfg(feature = "gpu")]
pub(crate) use self::texture::texture_bytes;
pub use self::{
    collision::CollisionMesh,
    font::Font,
    material::Material,
    mesh::{Mesh, MeshData, MeshLevel},
    model::{Eye, Model, ModelPart},
    raw::Raw,
    scene::{Bake, BakedLight, Look, PlacedClip, Placement, Scene},
    shader::Shader,
    texture::{Texture, TextureLevel},
    transform::LocalTransform,
};
