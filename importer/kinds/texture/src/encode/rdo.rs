//! Turns the `rdo` setting, a loss in decibels, into the price of a bit that spends just that much.

use std::ops::{Range, RangeInclusive};

use rayon::prelude::*;

use super::{Encoder, distinct::gather};
use crate::picture::{Bytes4, Picture};

/// The bytes of blocks in a task. Packs compress 512 KiB at a time, so matches could not reach much
/// further anyway.
const BAND_LEN: usize = 1 << 19;

/// The price is first found on one block in this many, in strips from all over the picture.
const SAMPLE_SHARE: usize = 8;
const SAMPLE_BLOCKS: RangeInclusive<usize> = 1024..=16_384;
const SAMPLE_STRIPS: usize = 8;

/// The shares of the allowance at which a pass is not worth repeating.
const NEAR_ENOUGH: RangeInclusive<f64> = 0.88..=1.3;

/// Makes `encoded` more compressible. Its PSNR never falls by more than `encoder.rdo`.
///
/// `error` gives the squared error of one block. `optimize` changes some rows of blocks, given their
/// texels, the number of columns, and the squared error that saving a bit is worth.
pub(super) fn spend<const N: usize>(
    picture: &Picture<Bytes4>,
    encoder: &Encoder,
    encoded: &mut [[u8; N]],
    error: impl Fn(&[Bytes4], &[u8; N]) -> u32 + Sync,
    optimize: impl Fn(&[Bytes4], usize, f32, &mut [[u8; N]]) + Sync,
) {
    let block = encoder.format.block_size();
    let [columns, rows] = encoder.format.blocks(picture.size).map(|count| count as usize);
    // Optimizes some blocks, if there is a price, and gives the error of each.
    let measure = |texels: &[Bytes4], lambda: Option<f32>, blocks: &mut [[u8; N]]| -> Vec<u32> {
        if let Some(lambda) = lambda {
            optimize(texels, columns, lambda, blocks);
        }
        let sources = texels.chunks_exact((block[0] * block[1]) as usize);
        sources.zip(&*blocks).map(|(source, bytes)| error(source, bytes)).collect()
    };
    let band_rows = (BAND_LEN / N / columns).max(1);
    let pass = |lambda: Option<f32>, blocks: &mut [[u8; N]]| -> Vec<u32> {
        let bands = blocks.par_chunks_mut(band_rows * columns).enumerate();
        let errors = bands.map(|(band, blocks)| {
            let first = band * band_rows;
            measure(&gather(picture, block, first..first + blocks.len() / columns), lambda, blocks)
        });
        errors.collect::<Vec<_>>().concat()
    };
    let before = pass(None, encoded);
    let allowance = total(&before) * (libm::exp10(f64::from(encoder.rdo) / 10.0) - 1.0);
    if allowance < 1.0 {
        return;
    }

    // Find the price on a sample, which is cheap.
    let (mut texels, mut sample, mut sample_error) = (Vec::new(), Vec::new(), 0.0);
    for strip in sample_strips(columns, rows) {
        let numbers = strip.start * columns..strip.end * columns;
        texels.extend(gather(picture, block, strip));
        sample_error += total(&before[numbers.clone()]);
        sample.extend_from_slice(&encoded[numbers]);
    }
    let block_allowance = allowance / encoded.len() as f64;
    let lambda = find_price(block_allowance as f32 / 6.0, |lambda| {
        let added = total(&measure(&texels, Some(lambda), &mut sample.clone())) - sample_error;
        added / (block_allowance * sample.len() as f64)
    });

    // The whole picture has more blocks to match, so it spends more, and may need another price.
    let (mut optimized, mut after, mut least_miss) = (Vec::new(), Vec::new(), f64::INFINITY);
    find_price(0.95 * lambda, |lambda| {
        let mut blocks = encoded.to_vec();
        let errors = pass(Some(lambda), &mut blocks);
        let share = (total(&errors) - total(&before)) / allowance;
        // Too much is the lesser miss, since some of it can be taken back.
        let miss = share.sqrt().max(1.0 / share.max(1e-6));
        if miss < least_miss {
            (optimized, after, least_miss) = (blocks, errors, miss);
        }
        share
    });

    // Where that spent too much, the blocks that lost most stay as they were.
    let losses = after.iter().zip(&before).map(|(&after, &before)| after.saturating_sub(before));
    let refused = least_refused_loss(losses.clone(), total(&after) - total(&before) - allowance);
    for ((bytes, optimized), loss) in encoded.iter_mut().zip(optimized).zip(losses) {
        if refused.is_none_or(|refused| loss < refused) {
            *bytes = optimized;
        }
    }
}

fn total(errors: &[u32]) -> f64 {
    errors.iter().map(|&error| u64::from(error)).sum::<u64>() as f64
}

/// The rows of blocks that stand for a picture.
fn sample_strips(columns: usize, rows: usize) -> impl Iterator<Item = Range<usize>> {
    let blocks =
        (columns * rows / SAMPLE_SHARE).clamp(*SAMPLE_BLOCKS.start(), *SAMPLE_BLOCKS.end());
    let sample_rows = blocks.div_ceil(columns).min(rows);
    let strips = SAMPLE_STRIPS.min(sample_rows);
    let height = sample_rows / strips;
    (0..strips).map(move |strip| {
        let first = strip * rows / strips + (rows / strips - height) / 2;
        first..first + height
    })
}

/// Tries prices from `lambda` on, until `spent` says that one uses about the whole allowance. Returns
/// the price that it would try next.
fn find_price(mut lambda: f32, mut spent: impl FnMut(f32) -> f64) -> f32 {
    // The nearest prices that spent too little and too much, each with its share.
    let mut bracket = [None; 2];
    for _ in 0..4 {
        let share = spent(lambda).clamp(0.05, 20.0);
        bracket[usize::from(share > 1.0)] = Some((f64::from(lambda), share));
        // The added error grows as a power of the price. That is about 1.6, but it is far more in a
        // picture whose blocks are all alike.
        let power = match bracket {
            [Some(low), Some(high)] => libm::log(high.1 / low.1) / libm::log(high.0 / low.0),
            _ => 1.6,
        };
        lambda *= libm::pow(share, -1.0 / power) as f32;
        if NEAR_ENOUGH.contains(&share) {
            break;
        }
    }
    lambda
}

/// The greatest loss such that those from it up come to `excess`. Equal blocks so fare alike.
fn least_refused_loss(losses: impl Iterator<Item = u32>, mut excess: f64) -> Option<u32> {
    if excess <= 0.0 {
        return None;
    }
    let mut losses: Vec<u32> = losses.filter(|&loss| loss > 0).collect();
    losses.sort_unstable();
    losses.into_iter().rev().find(|&loss| {
        excess -= f64::from(loss);
        excess <= 0.0
    })
}
