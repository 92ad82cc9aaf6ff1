//! Colliders: the shapes of a model's nodes, for a physics engine and for rays.
//!
//! A [`Shape`] is a [`Geometry`] on a node. Nodes that repeat a piece share one geometry, and nothing
//! is welded, so a door's shapes move with the door. Hulls, meshes and the model as a whole each have
//! a cooked [`Bvh`](bvh::Bvh).
//!
//! A model that has no colliders of its own collides as it is drawn: see `Colliders::of_drawn`.

pub mod bvh;
mod colliders;
#[cfg(feature = "mesh")]
mod drawn;
mod geometry;
mod stored;
mod triangles;

#[cfg(feature = "mesh")]
pub use self::drawn::DrawnMesh;
pub use self::{
    colliders::{Colliders, MAX_SURFACE_TRIANGLES, Shape},
    geometry::{Geometry, RigidShape, Surface, invertible},
    stored::Collision,
    triangles::TriangleMesh,
};
