//! An encoder of LDR ASTC for blocks from 4×4 to 8×8, with one block in each SIMD lane.
//!
//! ASTC stores a block of any size in 16 bytes. A *partition* splits the texels into *subsets*. Each
//! subset has two *endpoint* colours, and each texel a *weight* that picks a colour on the line between
//! them. The weights lie in a *grid* that may be coarser than the texels, and one channel may have a
//! second *plane* of them. A *mode* says how the 128 bits are shared among all these. The format is
//! defined under "ASTC" in the Khronos Data Format Specification.
//!
//! A block has thousands of modes and partitions. Nearly all are only estimated, from the moments of
//! its texels, and at most four are fitted.
//!
//! | Module | Does |
//! |---|---|
//! | `format` | Lists the modes, grids and partitions, and packs the bits |
//! | `search` | Estimates the error of each, and has the best fitted |
//! | `fit` | Finds the endpoints and the weights of one mode |
//! | `rdo` | Afterwards, trades error for bytes that zstd can shrink |
//!
//! A block of one colour is exact, and one that is wholly opaque or wholly clear stays so. The bytes
//! are the same on every instruction set.
//!
//! ```
//! use lodestone_astc::{Content, Effort, Settings, encode};
//!
//! let texels: Vec<[u8; 4]> = (0..36).map(|i| [200, 120 + i, 40, 255]).collect();
//! let settings = Settings { block: [6, 6], content: Content::Srgb, effort: Effort::Normal };
//! let mut encoded = [[0; 16]];
//! encode(&texels, settings, &mut encoded);
//! ```

// Channels and small matrices read best by their indices.
#![allow(clippy::needless_range_loop)]

mod class;
mod fit;
mod format;
mod rdo;
mod search;
mod settings;

use fearless_simd::Simd;

pub use crate::settings::{Content, Effort, Settings, Texel};
use crate::{
    class::with_simd,
    format::block::solid,
    search::{budget::SearchBudget, search},
};

/// Encodes `texels` into `output`, on the calling thread. They are given block after block, and row by
/// row within each.
///
/// A block's bytes depend only on its texels and the settings. Calls of a thousand blocks or more are
/// the fastest.
///
/// # Panics
///
/// If the block size is not one that [`Settings::block`] lists, or the lengths do not agree.
pub fn encode(texels: &[Texel], settings: Settings, output: &mut [[u8; 16]]) {
    let footprint = settings.footprint();
    assert_eq!(texels.len(), output.len() * footprint.area());
    let mut classes: [(Vec<usize>, Vec<&[Texel]>); 4] = Default::default();
    for (number, block) in texels.chunks(footprint.area()).enumerate() {
        if let Some(channels) = class::channels(block, settings.content) {
            classes[channels - 1].0.push(number);
            classes[channels - 1].1.push(block);
        } else {
            output[number] = solid(block[0]);
        }
    }
    with_simd!(simd => encode_classes(simd, &classes, settings, output));
}

/// `classes` holds the numbers and the texels of the blocks of one channel, of two, and so on.
fn encode_classes<S: Simd>(
    simd: S,
    classes: &[(Vec<usize>, Vec<&[Texel]>); 4],
    settings: Settings,
    output: &mut [[u8; 16]],
) {
    let footprint = settings.footprint();
    let budget = SearchBudget::new(settings.effort, footprint.area());
    let searches = [search::<S, 1>, search::<S, 2>, search::<S, 3>, search::<S, 4>];
    for ((numbers, blocks), search) in classes.iter().zip(searches) {
        if !blocks.is_empty() {
            for (&number, found) in numbers.iter().zip(&search(simd, blocks, settings, &budget)) {
                output[number] = found.block.pack(footprint);
            }
        }
    }
}

/// Rate-distortion optimization: changes `encoded` so that zstd and other LZ compressors shrink it
/// more, and so that its PSNR falls by at most `decibels`.
///
/// `encoded` is any encoder's encoding of `texels`, in the order in which it is stored. `errors` holds
/// the squared error of each of its blocks, over the channels that [`Content`] counts. A block is only
/// matched against others in the same call.
///
/// # Panics
///
/// As [`encode`] does.
pub fn optimize(
    texels: &[Texel],
    settings: Settings,
    decibels: f32,
    errors: &[u32],
    encoded: &mut [[u8; 16]],
) {
    assert_eq!(texels.len(), encoded.len() * settings.footprint().area());
    assert_eq!(errors.len(), encoded.len());
    rdo::optimize(texels, settings, decibels, errors, encoded);
}
