//! The rays of a bake: who sends them, where they go, and how they are traced. A relight sends the same.

pub(super) mod caster;
pub(super) mod direct;
pub(super) mod emitters;
pub(super) mod footprint;
pub(super) mod interner;
pub(super) mod receiver;
pub(super) mod sampling;
