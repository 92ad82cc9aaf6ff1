//! The built-in asset types and their loaders. None of them needs a GPU.

mod collision;
mod material;
mod mesh;
mod model;
mod raw;
mod scene;
mod shader;
mod texture;

use lodestone_formats::{self as formats, Descriptor, Kind};

pub use self::{
    collision::CollisionMesh,
    material::Material,
    mesh::{Mesh, MeshData},
    model::{Model, ModelPart},
    raw::Raw,
    scene::{Placement, Scene},
    shader::Shader,
    texture::Texture,
};
use crate::{Assets, animation::AnimationClip};

pub(crate) fn register_builtin(assets: &Assets) {
    assets.register(Kind::RAW, Raw::load);
    assets.register(formats::shader::Shader::KIND, Shader::load);
    assets.register(formats::texture::Texture::KIND, Texture::load);
    assets.register(formats::mesh::Mesh::KIND, Mesh::load);
    assets.register(formats::material::Material::KIND, Material::load);
    assets.register(formats::model::Model::KIND, Model::load);
    assets.register(formats::animation::Clip::KIND, AnimationClip::load);
    assets.register(formats::collision::Collision::KIND, CollisionMesh::load);
    assets.register(formats::scene::Scene::KIND, Scene::load);
    #[cfg(feature = "voxel")]
    crate::voxel::register(assets);
}
