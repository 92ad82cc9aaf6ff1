//! A model's colliders.

use std::sync::{Arc, OnceLock};

use lodestone_formats::collision::{Colliders, Collision, Shape, Surface};

use crate::{LoadContext, Result};

/// A model's colliders, such as `cart.glb#collision`: each node's shapes, or all of them as one
/// triangle mesh. Every number is finite and every index is in range.
#[derive(Clone, Debug)]
pub struct CollisionMesh {
    descriptor: Collision,
    colliders: Arc<Colliders>,
    surface: OnceLock<Surface<'static>>,
}

impl CollisionMesh {
    /// Its bounds, and how far it strays from what is drawn.
    pub fn descriptor(&self) -> &Collision {
        &self.descriptor
    }

    /// The shapes, with the tree over them.
    pub fn colliders(&self) -> &Arc<Colliders> {
        &self.colliders
    }

    /// The shapes of all nodes.
    pub fn shapes(&self) -> &[Shape] {
        self.colliders.shapes()
    }

    /// The points of all solid shapes, in metres, in the model's space and at rest.
    ///
    /// They are put together at the first call. There are none if the shapes have over 67 million
    /// triangles between them.
    pub fn vertices(&self) -> &[[f32; 3]] {
        &self.surface().0
    }

    /// Counter-clockwise triangles over [`CollisionMesh::vertices`].
    pub fn triangles(&self) -> &[[u32; 3]] {
        &self.surface().1
    }

    fn surface(&self) -> &Surface<'static> {
        self.surface.get_or_init(|| self.colliders.surface().unwrap_or_default())
    }

    pub(crate) fn load(cx: &mut LoadContext<'_>) -> Result<Self> {
        let blob = cx.blob()?;
        let colliders = Arc::new(Colliders::from_blob(&blob)?);
        Ok(Self { descriptor: blob.deserialize()?, colliders, surface: OnceLock::new() })
    }
}
