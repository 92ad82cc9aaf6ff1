//! What a level is made of.

mod effort;
mod geometry;
mod instance;
pub(crate) mod material;

pub use self::{
    effort::Effort,
    geometry::{Geometry, Lightmap, Mesh, Texel},
    instance::Instance,
    material::{Material, Opacity, Texture, TextureMap},
};
pub(crate) use self::{
    instance::{Place, Placed},
    material::Passage,
};
