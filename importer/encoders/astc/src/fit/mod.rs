//! Fits endpoints and weights to a block in each SIMD lane, once its mode is chosen.
//!
//! Projecting the texels onto their principal axis gives the first weights. Then two steps alternate,
//! as in Lloyd's algorithm: least squares gives the best endpoints for the weights, and the best
//! weights for the endpoints.
//!
//! The blocks of a batch share their layout and their grid. Each has its own partition, ranges and
//! formats.

pub(crate) mod batch;
pub(crate) mod candidate;
pub(crate) mod endpoints;
pub(crate) mod ladder;
pub(crate) mod line;
pub(crate) mod refine;
pub(crate) mod regression;
pub(crate) mod weights;
