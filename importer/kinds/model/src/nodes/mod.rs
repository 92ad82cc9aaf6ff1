//! What a node tree means beyond its file format: the names that mark levels of detail and collision
//! shapes, and the unit that a skeleton is measured in.

pub(super) mod armature;
pub(super) mod levels;
pub(super) mod markers;
