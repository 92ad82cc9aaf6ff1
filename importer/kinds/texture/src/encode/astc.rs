//! ASTC: Lodestone's own encoder, and Arm's for HDR and for a second opinion at `best`.

use ctt_astcenc::{Flags, Preset, Profile};
use lodestone_astc::{Content, Effort, Settings};
use lodestone_engine::{Quality, Result};
use lodestone_formats::texture::AstcBlock;
use rayon::prelude::*;

use super::{
    Encoder,
    astcenc::{AstcSetup, ldr_profile},
    distinct::gather,
};
use crate::picture::{Bytes4, Halves4, Picture};

/// Blocks a task. Lodestone's encoder sorts them by their modes, and with fewer it would leave SIMD
/// lanes empty.
const BATCH: usize = 2048;

/// Blocks a task for Arm's encoder, which is far slower.
const ASTCENC_BATCH: usize = 256;

/// Blocks a task of `rdo`. They only match others of the same task.
const RDO_BATCH: usize = 16_384;

fn area(block: AstcBlock) -> usize {
    block.size().iter().product::<u32>() as usize
}

fn settings(block: AstcBlock, encoder: &Encoder) -> Settings {
    let content = match (encoder.normal, encoder.srgb) {
        (true, _) => Content::Normal,
        (false, true) => Content::Srgb,
        (false, false) => Content::Linear,
    };
    let effort = encoder.quality.pick(Effort::Draft, Effort::Normal, Effort::Normal);
    Settings { block: block.size(), content, effort }
}

fn astcenc(block: AstcBlock, profile: Profile, flags: Flags, quality: Quality) -> AstcSetup {
    let preset = quality.pick(Preset::Fastest, Preset::Medium, Preset::Thorough);
    let flags = flags | Flags::SELF_DECOMPRESS_ONLY;
    AstcSetup { block: block.size(), profile, flags, effort: preset.as_float() }
}

pub(super) fn encode_hdr(
    texels: &[Halves4],
    block: AstcBlock,
    quality: Quality,
) -> Result<Vec<u8>> {
    let setup = astcenc(block, Profile::HdrRgbLdrA, Flags::empty(), quality);
    let mut blocks = vec![0; texels.len() / area(block) * 16];
    let batches = texels.par_chunks(area(block) * ASTCENC_BATCH);
    let batches = batches.zip(blocks.par_chunks_mut(16 * ASTCENC_BATCH));
    batches.try_for_each(|(texels, blocks)| setup.compress(texels, blocks))?;
    Ok(blocks)
}

pub(super) fn encode_ldr(
    texels: &[Bytes4],
    block: AstcBlock,
    encoder: &Encoder,
) -> Result<Vec<u8>> {
    let settings = settings(block, encoder);
    let mut blocks = vec![[0; 16]; texels.len() / area(block)];
    let batches = texels.par_chunks(area(block) * BATCH).zip(blocks.par_chunks_mut(BATCH));
    batches.for_each(|(texels, blocks)| lodestone_astc::encode(texels, settings, blocks));
    if encoder.quality == Quality::Best {
        let batches = texels.par_chunks(area(block) * ASTCENC_BATCH);
        let batches = batches.zip(blocks.par_chunks_mut(ASTCENC_BATCH));
        batches.try_for_each(|(texels, blocks)| reconsider(texels, block, encoder, blocks))?;
    }
    Ok(blocks.into_flattened())
}

/// Has Arm's encoder try the blocks too, and keeps the better result of each.
fn reconsider(
    texels: &[Bytes4],
    block: AstcBlock,
    encoder: &Encoder,
    blocks: &mut [[u8; 16]],
) -> Result<()> {
    let mut flags = Flags::USE_DECODE_UNORM8;
    flags.set(Flags::MAP_NORMAL, encoder.normal);
    let mut others = blocks.to_vec();
    let setup = astcenc(block, ldr_profile(encoder.srgb), flags, encoder.quality);
    setup.compress(texels, others.as_flattened_mut())?;
    let ours = errors(texels, block, encoder, blocks)?;
    let theirs = errors(texels, block, encoder, &others)?;
    for (number, other) in others.into_iter().enumerate() {
        if theirs[number] < ours[number] {
            blocks[number] = other;
        }
    }
    Ok(())
}

/// Makes a picture's blocks more compressible. Its PSNR never falls by more than `encoder.rdo`.
pub(super) fn optimize(
    picture: &Picture<Bytes4>,
    block: AstcBlock,
    encoder: &Encoder,
    encoded: &mut [u8],
) -> Result<()> {
    let columns = encoder.format.blocks(picture.size)[0] as usize;
    let rows = RDO_BATCH.div_ceil(columns);
    let bands = encoded.as_chunks_mut().0.par_chunks_mut(rows * columns).enumerate();
    bands.try_for_each(|(band, blocks)| {
        let first = band * rows;
        let texels = gather(picture, block.size(), first..first + blocks.len() / columns);
        let errors = errors(&texels, block, encoder, blocks)?;
        lodestone_astc::optimize(&texels, settings(block, encoder), encoder.rdo, &errors, blocks);
        Ok(())
    })
}

/// Each block's squared error, or the most there is if it breaks the promise of exact alpha.
/// Lodestone's encoder never does.
fn errors(
    texels: &[Bytes4],
    block: AstcBlock,
    encoder: &Encoder,
    blocks: &[[u8; 16]],
) -> Result<Vec<u32>> {
    let decoder = AstcSetup::decoder(block.size(), ldr_profile(encoder.srgb));
    let decoded = decoder.decompress(blocks.as_flattened())?;
    let error = |(source, decoded): (&[Bytes4], &[Bytes4])| {
        let mut sums = [0; 4];
        for (source, decoded) in source.iter().zip(decoded) {
            for (channel, sum) in sums.iter_mut().enumerate() {
                *sum += u32::from(source[channel].abs_diff(decoded[channel])).pow(2);
            }
        }
        let is_flat = || [0, 255].iter().any(|&flat| source.iter().all(|texel| texel[3] == flat));
        if encoder.normal {
            sums[0] + sums[3]
        } else if encoder.exact_alpha && sums[3] > 0 && is_flat() {
            u32::MAX
        } else {
            sums.iter().sum()
        }
    };
    Ok(texels.chunks(area(block)).zip(decoded.chunks(area(block))).map(error).collect())
}
