//! A BC4 encoder with one block in each SIMD lane. A BC5 block is two of these, red and then green.
//!
//! BC4 stores 4×4 values in 8 bytes: two *endpoints*, and for each texel an *index* of three bits. If
//! the first endpoint is the greater, the indices pick from a *ramp* of eight even levels between
//! them. Otherwise they pick from six levels, 0 and 255. The format is defined under "RGTC" in the
//! Khronos Data Format Specification.
//!
//! A GPU does not round the levels to bytes, so neither does the search. A block whose values span
//! no more than 7 is always exact.
//!
//! | Module | Does |
//! |---|---|
//! | `block` | Unpacks the bits |
//! | `search` | Finds the endpoints, and packs the block |
//! | `patterns` | Finds the earlier block whose indices suit a later one best |
//! | `rdo` | Afterwards, trades error for bytes that zstd can shrink |
//!
//! ```
//! use lodestone_bc4::{Effort, decode, encode};
//!
//! let blocks = [[10, 20, 30, 40, 50, 60, 70, 80, 80, 70, 60, 50, 40, 30, 20, 10]];
//! let mut encoded = [[0; 8]];
//! encode(&blocks, Effort::Normal, &mut encoded);
//! assert_eq!(decode(&encoded[0]), blocks[0]);
//! ```

mod block;
mod patterns;
mod rdo;
mod search;

use fearless_simd::dispatch;
use lodestone_lanes::level;

use crate::search::{STARTS, SearchBudget};

/// A block's 4×4 values, row by row.
pub type Values = [u8; 16];

/// How long to search.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Effort {
    /// Five pairs of endpoints.
    Draft,
    /// Thirteen.
    Normal,
    /// Forty-five.
    Best,
}

impl Effort {
    fn budget(self) -> SearchBudget {
        let (starts, refinements) = match self {
            Self::Draft => (4, 0),
            Self::Normal => (8, 1),
            Self::Best => (32, 3),
        };
        SearchBudget { starts: &STARTS[..starts], refinements, pitch: 1 }
    }
}

/// Encodes `blocks` into `output`, on the calling thread.
///
/// A block's bytes depend neither on the blocks that it is given with nor on the instruction set.
///
/// # Panics
///
/// If the two lengths differ.
pub fn encode(blocks: &[Values], effort: Effort, output: &mut [[u8; 8]]) {
    assert_eq!(blocks.len(), output.len());
    search(blocks, effort.budget(), output);
}

fn search(blocks: &[Values], budget: SearchBudget, output: &mut [[u8; 8]]) {
    dispatch!(level(), simd => search::encode(simd, blocks, budget, output));
}

/// Rate-distortion optimization: changes `encoded` so that zstd and other LZ compressors shrink it
/// more. `lambda` is the squared error that saving one bit is worth.
///
/// `encoded` is the encoding of `blocks`, which lie in rows of `columns`. `channels` is 1, or 2 if
/// they are the halves of BC5 blocks; `columns` then counts pairs. A block is only matched against
/// earlier ones in the same call.
///
/// # Panics
///
/// If the two lengths differ, or `columns` or `channels` is zero.
pub fn optimize(
    blocks: &[Values],
    columns: usize,
    channels: usize,
    lambda: f32,
    encoded: &mut [[u8; 8]],
) {
    assert!(blocks.len() == encoded.len() && columns > 0 && channels > 0);
    let neighbours = [channels, columns * channels];
    let (pitch, mut coarse) = (rdo::pitch(lambda), encoded.to_vec());
    if pitch > 1 {
        search(
            blocks,
            SearchBudget { pitch: pitch.into(), ..Effort::Normal.budget() },
            &mut coarse,
        );
    }
    dispatch!(level(), simd => rdo::optimize(simd, blocks, &coarse, neighbours, lambda, encoded));
}

/// A block's values, each rounded to the nearest byte.
pub fn decode(block: &[u8; 8]) -> Values {
    let ramp = block::ramp(block).map(|level| ((level + block::UNIT / 2) / block::UNIT) as u8);
    let indices = u64::from_le_bytes(*block) >> 16;
    std::array::from_fn(|texel| ramp[(indices >> (3 * texel)) as usize & 7])
}
