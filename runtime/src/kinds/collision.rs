//! Collision meshes.

use lodestone_formats::{Blob, collision::Collision};

use crate::{LoadContext, Result};

/// A model's collision mesh, such as `cart.glb#collision`, as the plain slices that physics engines
/// take. They are read in place, every point is finite and every index is in range.
#[derive(Clone, Debug)]
pub struct CollisionMesh {
    descriptor: Collision,
    blob: Blob<Collision>,
}

impl CollisionMesh {
    /// Its bounds, and how far it strays from what is drawn.
    pub fn descriptor(&self) -> &Collision {
        &self.descriptor
    }

    /// Points in the model's space, in metres.
    pub fn vertices(&self) -> &[[f32; 3]] {
        self.blob.slice(self.descriptor.vertices).unwrap_or_default()
    }

    /// Counter-clockwise triangles.
    pub fn triangles(&self) -> &[[u32; 3]] {
        self.blob.slice(self.descriptor.triangles).unwrap_or_default()
    }

    pub(crate) fn load(cx: &mut LoadContext<'_>) -> Result<Self> {
        let blob = cx.blob()?;
        let descriptor = Collision::from_blob(&blob)?;
        Ok(Self { descriptor, blob })
    }
}
