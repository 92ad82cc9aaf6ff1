//! ASTC, with the search fitted to how well each picture can be encoded at all.

use bytemuck::Pod;
use ctt_astcenc::{Flags, Preset, Profile};
use lodestone_engine::{Quality, Result};
use lodestone_formats::texture::AstcBlock;
use rayon::prelude::*;

use super::{
    Encoder,
    astcenc::{AstcSetup, ldr_profile},
};
use crate::picture::{Bytes4, Halves4};

/// Blocks a task.
const BATCH: usize = 256;

fn setup(block: AstcBlock, profile: Profile, flags: Flags, quality: Quality) -> AstcSetup {
    let preset = quality.pick(Preset::Fastest, Preset::Medium, Preset::Thorough);
    AstcSetup {
        block: block.size(),
        profile,
        flags: flags | Flags::SELF_DECOMPRESS_ONLY,
        effort: preset.as_float(),
        extra_db: 0.0,
    }
}

fn compress<T: Pod + Sync>(texels: &[T], setup: AstcSetup) -> Result<Vec<u8>> {
    let area = (setup.block[0] * setup.block[1]) as usize;
    let mut blocks = vec![0; texels.len() / area * 16];
    let batches = texels.par_chunks(area * BATCH).zip(blocks.par_chunks_mut(16 * BATCH));
    batches.try_for_each(|(texels, blocks)| setup.compress(texels, blocks))?;
    Ok(blocks)
}

pub(super) fn encode_hdr(
    texels: &[Halves4],
    block: AstcBlock,
    quality: Quality,
) -> Result<Vec<u8>> {
    compress(texels, setup(block, Profile::HdrRgbLdrA, Flags::empty(), quality))
}

pub(super) fn encode_ldr(
    texels: &[Bytes4],
    block: AstcBlock,
    encoder: &Encoder,
) -> Result<Vec<u8>> {
    let mut flags = Flags::USE_DECODE_UNORM8;
    flags.set(Flags::MAP_NORMAL, encoder.normal);
    let mut setup = setup(block, ldr_profile(encoder.srgb), flags, encoder.quality);
    // The error of a normal is an angle, which the probe does not measure.
    if encoder.quality == Quality::Normal && !encoder.normal {
        setup.extra_db = extra_db(texels, setup)?;
    }
    let mut blocks = compress(texels, setup)?;
    if encoder.exact_alpha && !encoder.normal {
        restore_flat_alpha(texels, &mut blocks, setup)?;
    }
    Ok(blocks)
}

/// The preset stops at one PSNR whatever the picture: too soon for a smooth one, where every block is
/// about that good, and too late for a rough one, whose error lies in other blocks. So encode a
/// sample, and stop a little above its PSNR.
fn extra_db(texels: &[Bytes4], setup: AstcSetup) -> Result<f32> {
    const MOST: f32 = 2.4;
    const ABOVE_SAMPLE: f32 = 5.0;
    const SAMPLE_BLOCKS: usize = 192;
    // Each value needs a context of its own, so there are few.
    const STEP: f32 = 2.0;

    let area = (setup.block[0] * setup.block[1]) as usize;
    // A small picture is quick at any setting, and too small to sample.
    let stride = texels.len() / area / SAMPLE_BLOCKS;
    if stride < 16 {
        return Ok(MOST);
    }
    let blocks = texels.chunks(area).step_by(stride | 1);
    let sample: Vec<Bytes4> = blocks.flatten().copied().collect();
    let setup = AstcSetup { extra_db: MOST, ..setup };
    let decoded = setup.decompress(&compress(&sample, setup)?)?;
    let pairs = sample.as_flattened().iter().zip(decoded.as_flattened());
    let error: u64 = pairs.map(|(a, b)| u64::from(a.abs_diff(*b)).pow(2)).sum();
    let psnr = 10.0 * (255.0 * 255.0 * 4.0 * sample.len() as f32 / error.max(1) as f32).log10();
    let excess = setup.good_enough()? - psnr - ABOVE_SAMPLE;
    Ok(MOST - STEP * (excess / STEP).round().clamp(0.0, 8.0))
}

/// Replaces any block whose alpha was all 0 or all 255 and no longer is by one of a single colour.
///
/// ASTC stores both values exactly at every precision, so this is a guarantee and seldom a change.
fn restore_flat_alpha(texels: &[Bytes4], blocks: &mut [u8], setup: AstcSetup) -> Result<()> {
    let area = (setup.block[0] * setup.block[1]) as usize;
    let batches = texels.par_chunks(area * BATCH).zip(blocks.par_chunks_mut(16 * BATCH));
    batches.try_for_each(|(texels, blocks)| {
        let decoded = setup.decompress(blocks)?;
        let pairs = texels.chunks(area).zip(decoded.chunks(area));
        for ((source, decoded), block) in pairs.zip(blocks.chunks_mut(16)) {
            let alpha = source[0][3];
            let is_flat = |texels: &[Bytes4]| texels.iter().all(|texel| texel[3] == alpha);
            if matches!(alpha, 0 | 255) && is_flat(source) && !is_flat(decoded) {
                let sum =
                    |c: usize| source.iter().map(|texel| usize::from(texel[c])).sum::<usize>();
                let mean: Bytes4 = std::array::from_fn(|c| ((sum(c) + area / 2) / area) as u8);
                setup.compress(&vec![mean; area], block)?;
            }
        }
        Ok(())
    })
}
