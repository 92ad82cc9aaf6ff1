//! Hierarchies of boxes with eight children a node, over triangles or anything else.
//!
//! A node, or a leaf of eight triangles, is tested at once. No operation is fused or reordered, so
//! every instruction set finds the same hits.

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
pub(crate) use crate::trace::lanes::LANES;
