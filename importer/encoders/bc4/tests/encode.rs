//! The encoder against an independent decoder.

use std::collections::HashSet;

use lodestone_bc4::{Effort, Values, decode, encode, optimize};
use lodestone_lanes::on_each_level;

const EFFORTS: [Effort; 3] = [Effort::Draft, Effort::Normal, Effort::Best];

/// What a GPU samples, in levels.
fn reference(block: &[u8; 8]) -> [f32; 16] {
    let mut values = [0.0; 16];
    bcdec_rs::bc4_float(block, &mut values, 4, false);
    values.map(|value| value * 255.0)
}

fn encoded(blocks: &[Values], effort: Effort) -> Vec<[u8; 8]> {
    let mut output = vec![[0; 8]; blocks.len()];
    encode(blocks, effort, &mut output);
    output
}

fn error(block: &Values, bytes: &[u8; 8]) -> f32 {
    let pairs = block.iter().zip(reference(bytes));
    pairs.map(|(&value, decoded)| (f32::from(value) - decoded).powi(2)).sum()
}

fn total_error(blocks: &[Values], encoded: &[[u8; 8]]) -> f32 {
    blocks.iter().zip(encoded).map(|(block, bytes)| error(block, bytes)).sum()
}

/// Noise on slopes, of every strength, and clipped at black or white now and then.
fn assorted(seed: u64, count: usize) -> Vec<Values> {
    let mut random = fastrand::Rng::with_seed(seed);
    let block = |_| {
        let (base, strength) = (random.i32(0..256), 1 << random.u32(0..8));
        let slopes = [0; 2].map(|_| random.i32(-strength..=strength));
        std::array::from_fn(|texel| {
            let ramp = slopes[0] * (texel as i32 % 4) + slopes[1] * (texel as i32 / 4);
            (base + ramp / 2 + random.i32(-strength..=strength) / 2).clamp(0, 255) as u8
        })
    };
    (0..count).map(block).collect()
}

#[test]
fn decoding_agrees_with_the_reference() {
    let mut random = fastrand::Rng::with_seed(1);
    for _ in 0..10_000 {
        let block = random.u64(..).to_le_bytes();
        assert_eq!(decode(&block), reference(&block).map(|value| value.round() as u8), "{block:?}");
    }
}

#[test]
fn values_that_span_at_most_seven_are_exact() {
    let mut random = fastrand::Rng::with_seed(2);
    let ranges = (0..=255u8).flat_map(|low| (0..8).map(move |span| low..=low.saturating_add(span)));
    let blocks: Vec<Values> =
        ranges.map(|range| [0; 16].map(|_| random.u8(range.clone()))).collect();
    assert!(total_error(&blocks, &encoded(&blocks, Effort::Draft)) < 1e-3);
}

#[test]
fn black_and_white_beside_a_narrow_range_are_exact() {
    let mut random = fastrand::Rng::with_seed(3);
    let block = |low: u8| {
        let mut values = [0; 16].map(|_| low + random.u8(..=5));
        values[..2].copy_from_slice(&[0, 255]);
        random.shuffle(&mut values);
        values
    };
    let blocks: Vec<Values> = (40..210).map(block).collect();
    assert!(total_error(&blocks, &encoded(&blocks, Effort::Draft)) < 1e-3);
}

#[test]
fn each_effort_is_near_the_best_of_all_endpoints() {
    let blocks = assorted(4, 60);
    // Indices 0 to 7 in a row give the levels of a pair of endpoints.
    let levels_of = |ends: u16| reference(&(0o7654_3210 << 16 | u64::from(ends)).to_le_bytes());
    let ramps: Vec<[f32; 16]> = (0..=u16::MAX).map(levels_of).collect();
    let least_error = |block: &Values| {
        let mut least = f32::MAX;
        for ramp in &ramps {
            let mut sum = 0.0;
            for &value in block {
                let misses = ramp[..8].iter().map(|level| (level - f32::from(value)).powi(2));
                sum += misses.fold(f32::MAX, f32::min);
                if sum >= least {
                    break;
                }
            }
            least = least.min(sum);
        }
        least
    };
    let least: f32 = blocks.iter().map(least_error).sum();
    let losses = EFFORTS
        .map(|effort| 10.0 * (total_error(&blocks, &encoded(&blocks, effort)) / least).log10());
    assert!(losses[0] < 1.0 && losses[1] < 0.5 && losses[2] < 0.25, "{losses:?}");
}

#[test]
fn a_block_does_not_depend_on_its_neighbours() {
    let blocks = assorted(5, 2001);
    for effort in EFFORTS {
        for (&block, bytes) in blocks.iter().zip(encoded(&blocks, effort)) {
            assert_eq!(encoded(&[block], effort), [bytes]);
        }
    }
}

#[test]
fn every_instruction_set_gives_the_same_bytes() {
    let blocks = assorted(6, 5002);
    for (effort, lambda) in EFFORTS.into_iter().zip([0.5, 5.0, 100.0]) {
        let results = on_each_level(|| {
            let plain = encoded(&blocks, effort);
            let mut optimized = plain.clone();
            optimize(&blocks, 41, 2, lambda, &mut optimized);
            [plain, optimized]
        });
        for (level, bytes) in &results {
            assert!(*bytes == results[0].1, "{level:?} differs at {effort:?}");
        }
    }
}

#[test]
fn optimisation_repeats_indices_and_adds_no_more_error_than_a_block_has_bits_to_pay_for() {
    let blocks = assorted(7, 20_000);
    let plain = encoded(&blocks, Effort::Normal);
    let patterns =
        |blocks: &[[u8; 8]]| blocks.iter().map(|bytes| &bytes[2..]).collect::<HashSet<_>>().len();
    for lambda in [1.0, 20.0, 500.0] {
        let mut optimized = plain.clone();
        optimize(&blocks, 100, 1, lambda, &mut optimized);
        assert!(patterns(&optimized) < patterns(&plain) * 9 / 10);
        for ((block, before), after) in blocks.iter().zip(&plain).zip(&optimized) {
            assert!(error(block, after) <= error(block, before) + 64.0 * lambda, "{block:?}");
        }
    }
}
