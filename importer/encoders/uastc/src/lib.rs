//! Encodes and decodes UASTC LDR 4x4, the block format of Basis Universal that `KHR_texture_basisu`
//! carries and that loaders transcode to ASTC, BC7, BC1, BC3, ETC1 or ETC2.
//!
//! A block is one of 19 modes that both ASTC and BC7 can express, with hints that spare a transcoder
//! the search for the older formats. The format is Binomial's "UASTC Texture Specification".
//!
//! Only IEEE arithmetic in a fixed order is used, so every machine gives the same bytes.
//!
//! | Module | Holds |
//! |---|---|
//! | `lanes` | arithmetic on the sixteen texels at once |
//! | `ladder`, `modes`, `patterns` | the format's tables |
//! | `block` | the bits of a block |
//! | `line` | fitting endpoints and weights to some texels |
//! | `rank`, `search` | choosing a pattern and a mode |
//! | `etc`, `bc1` | the hints |

mod bc1;
mod block;
mod etc;
mod ladder;
mod lanes;
mod line;
mod modes;
mod patterns;
mod rank;
mod search;

use self::block::{Block, Hints};

/// A block's RGBA texels, in rows from the top.
pub type Texels = [[u8; 4]; 16];

/// How much of the format is searched.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Effort {
    /// The likeliest modes only.
    Draft,
    /// Every mode, with its likeliest pattern.
    Normal,
    /// Every mode with several patterns, and every ETC1 bias.
    Best,
}

/// Encodes one block. One or two colours are kept exactly, and so is an alpha that is all 0 or all 255.
pub fn encode(texels: &Texels, effort: Effort) -> [u8; 16] {
    if texels.iter().all(|texel| *texel == texels[0]) {
        return block::pack_solid(texels[0], etc::solid_hint(texels[0]));
    }
    let source = lanes::planes(texels);
    let mut block = search::best_block(texels, &source, effort);
    block.clear_anchors();

    // A transcoder starts from the decoded texels, and should end near the source's.
    let decoded = block.decode();
    let hints = Hints {
        bc1: bc1::hints(&block, &source),
        etc1: etc::color_hint(&decoded, &source, block.mode.has_all_hints, effort),
        eac: etc::alpha_hint(&decoded),
    };
    block.pack(&hints).to_le_bytes()
}

/// Decodes one block; `None` if it is invalid.
pub fn decode(bytes: &[u8; 16]) -> Option<Texels> {
    let bits = u128::from_le_bytes(*bytes);
    match block::solid_color(bits) {
        Some(color) => Some([color; 16]),
        None => Some(Block::unpack(bits)?.decode()),
    }
}
