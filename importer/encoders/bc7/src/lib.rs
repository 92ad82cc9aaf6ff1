//! A BC7 encoder that searches all eight modes, with one block in each SIMD lane.
//!
//! Its speed comes from estimating every partition from second moments (`rank`) and fitting only the
//! few that could win (`search`, `line`). A block of one colour is always exact.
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
mod line;
mod partitions;
mod rank;
mod rdo;
mod search;

use fearless_simd::{Level, dispatch};

use crate::{
    block::Block,
    search::{Budget, Class},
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

/// What alpha is worth.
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
    /// How many earlier blocks each is compared with. Time grows in proportion; 512 is plenty.
    pub window: usize,
}

impl Effort {
    fn budget(self) -> Budget {
        let (variants, starts, rounds, doubt) = match self {
            Self::Draft => ([0, 1, 0, 1, 1, 1, 0, 1], 1, 1, 1.0),
            Self::Normal => ([1, 2, 1, 1, 1, 1, 0, 2], 3, 1, 0.9),
            Self::Best => ([4, 8, 4, 8, 4, 4, 0, 8], 7, 2, 0.2),
        };
        Budget {
            variants,
            starts,
            rounds,
            polish: self == Self::Best,
            doubt,
        }
    }
}

impl Alpha {
    fn class(self, texels: &Texels) -> Class {
        let is_flat = texels.iter().all(|texel| texel[3] == texels[0][3]);
        match (self, texels[0][3]) {
            (Self::Unused, _) => Class::Rgb,
            (Self::Exact, alpha @ (0 | 255)) if is_flat => Class::Exact(alpha),
            (_, 255) if is_flat => Class::Opaque,
            _ => Class::Rgba,
        }
    }
}

/// Encodes `blocks` into `output`, on the calling thread.
///
/// A block's bytes can depend on the blocks that it is given with, and on the instruction set.
///
/// # Panics
///
/// If the two lengths differ.
pub fn encode(blocks: &[Texels], effort: Effort, alpha: Alpha, output: &mut [[u8; 16]]) {
    assert_eq!(blocks.len(), output.len());
    let mut classes: Vec<(Class, Vec<u32>)> = Vec::new();
    for (place, texels) in blocks.iter().enumerate() {
        if *texels == [texels[0]; 16] {
            output[place] = Block::solid(texels[0]).pack();
            continue;
        }
        let class = alpha.class(texels);
        match classes.iter_mut().find(|(known, _)| *known == class) {
            Some((_, places)) => places.push(place as u32),
            None => classes.push((class, vec![place as u32])),
        }
    }
    for (class, places) in classes {
        let budget = effort.budget();
        dispatch!(Level::new(), simd => search::encode(simd, blocks, &places, class, budget, output));
    }
}

/// Changes `encoded`, the encoding of rows of `columns` blocks, so that zstd and its like shrink it more.
///
/// Blocks only borrow from earlier ones in the same call.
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
    dispatch!(Level::new(), simd => rdo::optimize(simd, blocks, columns, alpha, tradeoff, encoded));
}

/// A block's texels. The reserved mode gives zeros, as on a GPU.
pub fn decode(block: &[u8; 16]) -> Texels {
    Block::unpack(block).map_or([[0; 4]; 16], |block| block.decode())
}
