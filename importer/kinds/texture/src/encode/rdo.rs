//! Turns the `rdo` setting, a loss in decibels, into the price of a bit that spends just that much.

use lodestone_bc7::{Alpha, Texels, Tradeoff};
use rayon::prelude::*;

use super::{Encoder, bc7::error, distinct::gather};
use crate::picture::{Bytes4, Picture};

/// Blocks a task. Packs compress 512 KiB at a time, so matches could not reach much further anyway.
const BAND_BLOCKS: usize = 1 << 15;

/// The loss hardly depends on the window, so the price is found with a small one.
const TRIAL_WINDOW: usize = 16;

/// Makes `encoded` more compressible. Its PSNR never falls by more than `encoder.rdo`.
pub(super) fn spend(
    picture: &Picture<Bytes4>,
    alpha: Alpha,
    encoder: &Encoder,
    encoded: &mut [[u8; 16]],
) {
    let pass = |tradeoff| run(picture, alpha, encoded, tradeoff);
    let base = pass(None).1;
    let allowance = base * (10f64.powf(f64::from(encoder.rdo) / 10.0) - 1.0);
    if allowance < 1.0 {
        return;
    }
    // The added error grows roughly as the price to the power of 1.5.
    let corrected = |lambda: f32, error: f64| {
        let spent = ((error - base) / allowance).clamp(0.05, 20.0);
        lambda * (0.97 / spent).powf(1.0 / 1.5) as f32
    };
    let mut lambda = (allowance / picture.texels.len() as f64) as f32;
    for _ in 0..3 {
        lambda = corrected(lambda, pass(Some(Tradeoff { lambda, window: TRIAL_WINDOW })).1);
    }

    // The full window spends a little more or less, so correct the price until a pass fits.
    let window = encoder.quality.pick(64, 512, 1024);
    let mut best = None;
    for attempt in 0..6 {
        let (blocks, error) = pass(Some(Tradeoff { lambda, window }));
        let spent = (error - base) / allowance;
        if spent <= 1.0 {
            best = Some(blocks);
        }
        if best.is_some() && (spent > 0.92 || attempt > 0) {
            break;
        }
        lambda = corrected(lambda, error) * 0.9f32.powi(attempt);
    }
    if let Some(best) = best {
        encoded.copy_from_slice(&best);
    }
}

/// A copy of `encoded` after one pass, and its squared error.
fn run(
    picture: &Picture<Bytes4>,
    alpha: Alpha,
    encoded: &[[u8; 16]],
    tradeoff: Option<Tradeoff>,
) -> (Vec<[u8; 16]>, f64) {
    let columns = picture.width().div_ceil(4);
    let band_rows = (BAND_BLOCKS / columns).max(1);
    let mut output = encoded.to_vec();
    let band = |(band, output): (usize, &mut [[u8; 16]])| -> u64 {
        let first = band * band_rows;
        let texels = gather(picture, [4, 4], first..first + output.len() / columns);
        let blocks: &[Texels] = texels.as_chunks().0;
        if let Some(tradeoff) = tradeoff {
            lodestone_bc7::optimize(blocks, columns, alpha, tradeoff, output);
        }
        let errors = blocks.iter().zip(output).map(|(block, bytes)| error(block, bytes, alpha));
        errors.map(|error| u64::from(error.unwrap_or(u32::MAX))).sum()
    };
    let total: u64 = output.par_chunks_mut(band_rows * columns).enumerate().map(band).sum();
    (output, total as f64)
}
