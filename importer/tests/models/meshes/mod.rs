//! Meshes, their levels of detail and colliders.

mod colliders;
mod geometry;
mod lods;
mod low_poly;
mod tiers;
