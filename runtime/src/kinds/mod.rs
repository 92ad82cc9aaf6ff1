//! The built-in asset types and their loaders. None of them needs a GPU.

mod collision;
mod material;
mod mesh;
mod model;
mod raw;
mod scene;
mod shader;
mod texture;
mod transform;

pub use self::{
    collision::CollisionMesh,
    material::Material,
    mesh::{Mesh, MeshData},
    model::{Model, ModelPart},
    raw::Raw,
    scene::{Placement, Scene},
    shader::Shader,
    texture::Texture,
    transform::LocalTransform,
};
