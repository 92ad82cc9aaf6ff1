//! What ASTC can store, as the Khronos Data Format Specification defines it. Nothing here searches.

pub(crate) mod block;
pub(crate) mod footprint;
pub(crate) mod grid;
pub(crate) mod modes;
pub(crate) mod partitions;
pub(crate) mod ranges;

/// The texels of the largest block that is encoded, which is 8×8. It is also the most weights that
/// any block has.
pub(crate) const MAX_TEXELS: usize = 64;

/// The most subsets that are tried. ASTC allows a fourth, which leaves too few bits to be of use.
pub(crate) const MAX_SUBSETS: usize = 3;
