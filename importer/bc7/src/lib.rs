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
    /// The three most useful modes, each tried once.
    Draft,
    /// Every mode, with its likeliest variants.
    Normal,
    /// Many variants, each refined until it stops improving.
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

impl Effort {
    fn budget(self) -> Budget {
        let (variants, rounds, wide, doubt) = match self {
            Self::Draft => ([0, 1, 0, 0, 0, 1, 0, 1], 1, false, 1.0),
            Self::Normal => ([1, 2, 1, 2, 1, 1, 0, 2], 2, false, 0.8),
            Self::Best => ([6, 12, 6, 12, 4, 4, 0, 12], 4, true, 0.3),
        };
        Budget {
            variants,
            rounds,
            wide,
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

/// A block's texels. The reserved mode gives zeros, as on a GPU.
pub fn decode(block: &[u8; 16]) -> Texels {
    Block::unpack(block).map_or([[0; 4]; 16], |block| block.decode())
}
