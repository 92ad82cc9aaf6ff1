//! Collision meshes: plain triangles for a physics engine.

use rkyv::{Archive, Deserialize, Serialize};

use crate::{Aabb, Blob, Descriptor, FormatError, Kind, Span, error::ensure, kinds::space::finite};

/// A collision mesh's descriptor. Get one with [`Collision::from_blob`].
#[derive(Clone, Copy, Debug, Default, PartialEq, Archive, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Collision {
    /// Points as `[f32; 3]`, in the model's space.
    pub vertices: Span,
    /// Counter-clockwise triangles as `[u32; 3]`.
    pub triangles: Span,
    /// The box around the points.
    pub bounds: Aabb,
    /// How far the surface strays from the one that it was made of, in metres.
    pub error: f32,
}

impl Descriptor for Collision {
    const KIND: Kind = Kind::COLLISION;
    const VERSION: u32 = 1;
}

impl Collision {
    /// The descriptor of a blob, checked along with its payload, since physics engines trust theirs:
    /// every point is finite and every index in range.
    pub fn from_blob(blob: &Blob<Self>) -> Result<Self, FormatError> {
        let collision = blob.deserialize()?;
        let vertices: &[[f32; 3]] = blob.slice(collision.vertices)?;
        let triangles: &[[u32; 3]] = blob.slice(collision.triangles)?;
        let mut indices = triangles.as_flattened().iter();
        ensure(
            finite(vertices.as_flattened())
                && collision.bounds.is_finite()
                && indices.all(|&index| (index as usize) < vertices.len()),
            "a collision mesh is invalid",
        )?;
        Ok(collision)
    }
}
