//! The readers. Each turns one format into a [`SourceModel`](crate::source::SourceModel).

pub(crate) mod builder;
pub(crate) mod fbx;
pub(crate) mod gltf;
mod losses;
pub(crate) mod obj;
pub(crate) mod references;
pub(crate) mod vox;
