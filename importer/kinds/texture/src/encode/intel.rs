//! BC1 to BC3 and BC6H through Intel's ISPC kernels, which check neither sizes nor layouts.

use bytemuck::Pod;
use lodestone_engine::{Error, Quality, Result};
use lodestone_formats::texture::TextureFormat;
use lodestone_intel::{Surface, bc1, bc3, bc6h};
use rayon::prelude::*;

use super::Encoder;
use crate::picture::{Bytes4, Halves4};

/// Blocks a task.
const BATCH: usize = 256;

/// Runs `kernel` on the blocks laid side by side, since it gives each SIMD lane one block of a row.
fn in_strips<T: Pod + Sync, const N: usize>(
    texels: &[T],
    kernel: impl Fn(&Surface<'_, N>) -> Vec<u8> + Sync,
) -> Vec<u8> {
    let strip = |texels: &[T]| {
        let mut rows = Vec::with_capacity(texels.len());
        for line in 0..4 {
            for block in texels.chunks_exact(16) {
                rows.extend_from_slice(&block[4 * line..][..4]);
            }
        }
        let width = (texels.len() / 4) as u32;
        kernel(&Surface {
            data: bytemuck::cast_slice(&rows),
            width,
            height: 4,
            stride: width * size_of::<T>() as u32,
        })
    };
    let strips: Vec<_> = texels.par_chunks(16 * BATCH).map(strip).collect();
    strips.concat()
}

pub(super) fn encode_ldr(texels: &[Bytes4], encoder: &Encoder) -> Result<Vec<u8>> {
    let blocks = texels.as_chunks::<16>().0;
    let colors = || in_strips(texels, bc1::compress_blocks);
    Ok(match encoder.format {
        TextureFormat::Bc1 => {
            let threshold = (encoder.cutoff * 255.0 - 1e-3).ceil() as u8;
            let mut encoded = colors();
            for (bytes, block) in encoded.as_chunks_mut().0.iter_mut().zip(blocks) {
                punch_through(bytes, block, threshold);
            }
            encoded
        }
        TextureFormat::Bc2 => {
            let nibble = |texel: Bytes4| ((u32::from(texel[3]) + 8) / 17) as u8;
            let mut encoded = Vec::with_capacity(blocks.len() * 16);
            for (color, block) in colors().chunks(8).zip(blocks) {
                encoded.extend(block.chunks(2).map(|two| nibble(two[0]) | nibble(two[1]) << 4));
                encoded.extend_from_slice(color);
            }
            encoded
        }
        TextureFormat::Bc3 => in_strips(texels, bc3::compress_blocks),
        format => {
            let message = format!("8-bit texels cannot be encoded as {format}");
            return Err(Error::new("texture-encoder", message));
        }
    })
}

pub(super) fn bc6h(texels: &[Halves4], quality: Quality) -> Vec<u8> {
    let settings =
        quality.pick(bc6h::fast_settings(), bc6h::basic_settings(), bc6h::very_slow_settings());
    in_strips(texels, |strip| bc6h::compress_blocks(&settings, strip))
}

/// Moves a BC1 block with clear texels to the mode of three colours and "clear", which the kernel
/// never picks on purpose. Equal endpoints select that mode too, so their indices are redone.
fn punch_through(bytes: &mut [u8; 8], block: &[Bytes4; 16], threshold: u8) {
    let [first, second, ..]: [u16; 4] = bytemuck::cast(*bytes);
    if first > second && block.iter().all(|texel| texel[3] >= threshold) {
        return;
    }
    let endpoints = [first.min(second), first.max(second)];
    let [low, high] = endpoints.map(|color| {
        let [r, g, b] = [color >> 11, color >> 5 & 63, color & 31].map(i32::from);
        [r << 3 | r >> 2, g << 2 | g >> 4, b << 3 | b >> 2]
    });
    let palette = [low, high, [0, 1, 2].map(|c| (low[c] + high[c]) / 2)];
    let mut indices = 0u32;
    for texel in block.iter().rev() {
        let distance = |&index: &usize| -> i32 {
            (0..3).map(|c| (palette[index][c] - i32::from(texel[c])).pow(2)).sum()
        };
        let nearest = (0..3).min_by_key(distance).filter(|_| texel[3] >= threshold);
        indices = indices << 2 | nearest.unwrap_or(3) as u32;
    }
    bytes[..4].copy_from_slice(bytemuck::bytes_of(&endpoints));
    bytes[4..].copy_from_slice(&indices.to_le_bytes());
}
