//! Materials.

use lodestone_formats::{AssetId, material};

use super::{Shader, Texture};
use crate::{Handle, LoadContext, Result};

/// A material, with handles to its textures and its shader.
#[derive(Debug)]
pub struct Material {
    descriptor: material::Material,
    textures: Vec<Handle<Texture>>,
    shader: Option<Handle<Shader>>,
}

impl Material {
    /// The factors, and which texture is in each slot.
    pub fn descriptor(&self) -> &material::Material {
        &self.descriptor
    }

    /// A texture that the descriptor names.
    pub fn texture(&self, id: AssetId) -> Option<&Handle<Texture>> {
        self.textures.iter().find(|texture| texture.id() == id)
    }

    /// The material's own shader, if it has one.
    pub fn shader(&self) -> Option<&Handle<Shader>> {
        self.shader.as_ref()
    }

    pub(crate) fn load(cx: &mut LoadContext<'_>) -> Result<Self> {
        let descriptor = material::Material::from_blob(&cx.blob()?)?;
        let textures = descriptor.all_textures();
        let textures = textures.map(|texture| cx.dependency(texture.texture));
        let shader = descriptor.shader.as_ref();
        Ok(Self {
            textures: textures.collect::<Result<_>>()?,
            shader: shader.map(|custom| cx.dependency(custom.shader)).transpose()?,
            descriptor,
        })
    }
}
