//! A BC7 encoder that searches all eight modes, with one block in each SIMD lane.
//! BC7 stores 4×4 texels in 16 bytes. A *partition* splits the texels into up to three *subsets*. Each
//! subset has two *endpoint* colours, and each texel an *index* that picks a colour on the line between
//! them. A *mode* says how the 128 bits are shared among these. The format is defined under "BPTC" in
//! the Khronos Data Format Specification.
//!
//! | Module | Does |
//! |---|---|
//! | `search` | Tries the modes in turn, and keeps each block's best |
//! | `rank` | Estimates the error of every partition from second moments, so that few need fitting |
//! | `line` | Fits endpoints and indices to one subset |
//! | `endpoints` | Rounds a pair of endpoints to what a mode can store |
//! | `block` | Packs and unpacks the bits |
//! | `rdo` | Afterwards, trades error for bytes that zstd can shrink |
//! | `screen`, `donor` | For `rdo`, estimate and measure how well earlier endpoints suit a block |
//!
//! A block of one colour is always exact.
//!
//! ```
//! use lodestone_bc7::{Alpha, Effort, decode, encode};
//!
//! let blocks = [[[200, 120, 40, 255]; 16]];
//! let mut encoded = [[0; 16]];
//! encode(&blocks, Effort::Normal, Alpha::Exact, &mut encoded);
//! assert_eq!(decode(&encoded[0]), blocks[0]);
//! ```

mod block;
mod donor;
mod endpoints;
mod line;
mod partitions;
mod rank;
mod rdo;
mod screen;
mod search;

use fearless_simd::dispatch;
use lodestone_lanes::level;

use crate::{
    block::Block,
    search::{AlphaClass, SearchBudget},
};

/// A block's 4×4 RGBA texels, row by row.
pub type Texels = [[u8; 4]; 16];

/// How long to search.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Effort {
    /// Modes of one and two subsets, each fitted once.
    Draft,
    /// Every mode, with its likeliest variants.
    Normal,
    /// Many variants, each fitted from many starts.
    Best,
}

/// How the encoder treats alpha.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Alpha {
    /// It is 255 everywhere and never read, so it may decode to 254.
    Unused,
    /// Its error counts like any other channel's.
    Counted,
    /// As `Counted`, and a block that is wholly opaque or wholly clear stays exactly so.
    Exact,
}

/// How far [`optimize`] goes.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Tradeoff {
    /// The squared error that saving one bit is worth.
    pub lambda: f32,
    /// How many earlier endpoints each block is compared with, up to 2,048.
    pub window: usize,
}

impl Effort {
    fn budget(self) -> SearchBudget {
        match self {
            Self::Draft => SearchBudget {
                variants: [0, 1, 0, 1, 1, 1, 0, 1],
                starts: 1,
                rounds: 1,
                polish: false,
                estimate_scale: 1.0,
            },
            Self::Normal => SearchBudget {
                variants: [1, 2, 1, 1, 1, 1, 0, 2],
                starts: 3,
                rounds: 1,
                polish: false,
                estimate_scale: 0.9,
            },
            Self::Best => SearchBudget {
                variants: [4, 8, 4, 8, 4, 4, 0, 8],
                starts: 7,
                rounds: 2,
                polish: true,
                estimate_scale: 0.2,
            },
        }
    }
}

impl Alpha {
    fn class(self, texels: &Texels) -> AlphaClass {
        let is_flat = texels.iter().all(|texel| texel[3] == texels[0][3]);
        match (self, texels[0][3]) {
            (Self::Unused, _) => AlphaClass::Rgb,
            (Self::Exact, alpha @ (0 | 255)) if is_flat => AlphaClass::Exact(alpha),
            (_, 255) if is_flat => AlphaClass::Opaque,
            _ => AlphaClass::Rgba,
        }
    }
}

/// Encodes `blocks` into `output`, on the calling thread.
///
/// A block's bytes depend neither on the blocks that it is given with nor on the instruction set.
///
/// # Panics
///
/// If the two lengths differ.
pub fn encode(blocks: &[Texels], effort: Effort, alpha: Alpha, output: &mut [[u8; 16]]) {
    assert_eq!(blocks.len(), output.len());
    // All lanes of a vector try the same modes, so blocks are sorted by which modes their alpha
    // allows.
    let mut classes: Vec<(AlphaClass, Vec<u32>)> = Vec::new();
    for (number, texels) in blocks.iter().enumerate() {
        if *texels == [texels[0]; 16] {
            output[number] = Block::solid(texels[0]).pack();
            continue;
        }
        let class = alpha.class(texels);
        match classes.iter_mut().find(|(known, _)| *known == class) {
            Some((_, numbers)) => numbers.push(number as u32),
            None => classes.push((class, vec![number as u32])),
        }
    }
    for (class, numbers) in classes {
        let budget = effort.budget();
        dispatch!(level(), simd => search::encode(simd, blocks, &numbers, class, budget, output));
    }
}

/// Rate-distortion optimization: changes `encoded` so that zstd and other LZ compressors shrink it
/// more.
///
/// `encoded` is the encoding of `blocks`, which lie in rows of `columns`. A block is only matched
/// against earlier ones in the same call.
///
/// # Panics
///
/// If the two lengths differ, or `columns` is zero.
pub fn optimize(
    blocks: &[Texels],
    columns: usize,
    alpha: Alpha,
    tradeoff: Tradeoff,
    encoded: &mut [[u8; 16]],
) {
    assert!(blocks.len() == encoded.len() && columns > 0);
    dispatch!(level(), simd => rdo::optimize(simd, blocks, columns, alpha, tradeoff, encoded));
}

/// A block's texels. The reserved mode gives zeros, as on a GPU.
pub fn decode(block: &[u8; 16]) -> Texels {
    Block::unpack(block).map_or([[0; 4]; 16], |block| block.decode())
}
