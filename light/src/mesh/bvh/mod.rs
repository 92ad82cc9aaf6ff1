//! Hierarchies of boxes with eight children a node, over triangles or anything else.
//!
//! The eight lanes are plain arrays, which the compiler turns into vectors. No operation is fused
//! or reordered, so every instruction set finds the same hits.

mod aabb;
mod build;
pub(crate) mod triangles;
mod walk;

pub use self::aabb::{Aabb, Line};
pub(crate) use self::{
    build::{Item, build, split},
    triangles::{TriangleHit, TriangleTree},
    walk::{Node, STOP, Stack, walk},
};

/// The children of a node, and the triangles of a leaf.
pub(crate) const LANES: usize = 8;
