//! ASTC.

use bytemuck::Pod;
use ctt_astcenc::{Flags, Preset, Profile};
use lodestone_formats::texture::AstcBlock;
use rayon::prelude::*;

use super::{
    Encoder,
    astcenc::{Setup, Tuning, ldr_profile},
};
use crate::{
    Quality, Result,
    texture::picture::{Bytes4, Halves4},
};

/// Blocks a task.
const BATCH: usize = 256;

fn setup(block: AstcBlock, profile: Profile, flags: Flags, quality: Quality) -> Setup {
    let preset = match quality {
        Quality::Draft => Preset::Fastest,
        Quality::Normal => Preset::Medium,
        Quality::Best => Preset::Thorough,
    };
    Setup {
        block: block.size(),
        profile,
        flags: flags | Flags::SELF_DECOMPRESS_ONLY,
        effort: preset.as_float(),
        tuning: Tuning::default(),
    }
}

fn compress<T: Pod + Sync>(texels: &[T], setup: Setup) -> Result<Vec<u8>> {
    let area = (setup.block[0] * setup.block[1]) as usize;
    let mut blocks = vec![0; texels.len() / area * 16];
    let batches = texels
        .par_chunks(area * BATCH)
        .zip(blocks.par_chunks_mut(16 * BATCH));
    batches.try_for_each(|(texels, blocks)| setup.compress(texels, blocks))?;
    Ok(blocks)
}

pub(super) fn encode_hdr(
    texels: &[Halves4],
    block: AstcBlock,
    quality: Quality,
) -> Result<Vec<u8>> {
    compress(
        texels,
        setup(block, Profile::HdrRgbLdrA, Flags::empty(), quality),
    )
}

pub(super) fn encode_ldr(
    texels: &[Bytes4],
    block: AstcBlock,
    encoder: &Encoder,
) -> Result<Vec<u8>> {
    let mut flags = Flags::USE_DECODE_UNORM8;
    flags.set(Flags::MAP_NORMAL, encoder.normal);
    let setup = setup(block, ldr_profile(encoder.srgb), flags, encoder.quality);
    let mut blocks = compress(texels, setup)?;
    if encoder.exact_alpha && !encoder.normal {
        restore_flat_alpha(texels, &mut blocks, setup)?;
    }
    Ok(blocks)
}

/// Replaces any block whose alpha was all 0 or all 255 and no longer is by one of a single colour.
///
/// ASTC stores both values exactly at every precision, so this is a guarantee and seldom a change.
fn restore_flat_alpha(texels: &[Bytes4], blocks: &mut [u8], setup: Setup) -> Result<()> {
    let area = (setup.block[0] * setup.block[1]) as usize;
    let batches = texels
        .par_chunks(area * BATCH)
        .zip(blocks.par_chunks_mut(16 * BATCH));
    batches.try_for_each(|(texels, blocks)| {
        let decoded = setup.decompress(blocks)?;
        let pairs = texels.chunks(area).zip(decoded.chunks(area));
        for ((source, decoded), block) in pairs.zip(blocks.chunks_mut(16)) {
            let alpha = source[0][3];
            let is_flat = |texels: &[Bytes4]| texels.iter().all(|texel| texel[3] == alpha);
            if matches!(alpha, 0 | 255) && is_flat(source) && !is_flat(decoded) {
                let sum = |c: usize| {
                    source
                        .iter()
                        .map(|texel| usize::from(texel[c]))
                        .sum::<usize>()
                };
                let mean: Bytes4 = std::array::from_fn(|c| ((sum(c) + area / 2) / area) as u8);
                setup.compress(&vec![mean; area], block)?;
            }
        }
        Ok(())
    })
}
