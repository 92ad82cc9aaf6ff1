//! The encoder against an independent decoder.

use lodestone_bc7::{Alpha, Effort, Texels, Tradeoff, decode, encode, optimize};
use lodestone_lanes::on_each_level;

const EFFORTS: [Effort; 3] = [Effort::Draft, Effort::Normal, Effort::Best];

fn reference(block: &[u8; 16]) -> Texels {
    let mut texels = [[0; 4]; 16];
    bcdec_rs::bc7(block, texels.as_flattened_mut(), 16);
    texels
}

fn encoded(blocks: &[Texels], effort: Effort, alpha: Alpha) -> Vec<[u8; 16]> {
    let mut output = vec![[0; 16]; blocks.len()];
    encode(blocks, effort, alpha, &mut output);
    output
}

fn squared_error(blocks: &[Texels], encoded: &[[u8; 16]]) -> u64 {
    let decoded: Vec<Texels> = encoded.iter().map(reference).collect();
    let [a, b] = [blocks, &decoded].map(|blocks| blocks.as_flattened().as_flattened());
    a.iter().zip(b).map(|(a, b)| u64::from(a.abs_diff(*b)).pow(2)).sum()
}

fn random_block(random: &mut fastrand::Rng, mode: u32) -> [u8; 16] {
    ((random.u128(..) << 1 | 1) << mode).to_le_bytes()
}

/// Noise of some strength about a random colour.
fn noisy(random: &mut fastrand::Rng, alpha: u8) -> Texels {
    let (base, strength) = ([0; 3].map(|_| random.u8(..)), random.u8(1..40));
    [0; 16].map(|_| {
        let [r, g, b] = base.map(|value| value.saturating_add(random.u8(..=strength)));
        [r, g, b, alpha]
    })
}

#[test]
fn decoding_agrees_with_the_reference_in_every_mode() {
    let mut random = fastrand::Rng::with_seed(1);
    for mode in (0..8).cycle().take(16_000) {
        let block = random_block(&mut random, mode);
        assert_eq!(decode(&block), reference(&block), "{block:?}");
    }
}

#[test]
fn every_solid_colour_is_exact() {
    let blocks: Vec<Texels> = (0..=255).map(|v: u8| [[v, !v, v.wrapping_mul(7), v]; 16]).collect();
    assert_eq!(squared_error(&blocks, &encoded(&blocks, Effort::Draft, Alpha::Counted)), 0);
}

#[test]
fn blocks_that_a_mode_can_hold_are_found_again() {
    // Random blocks span the whole range, so any other mode or partition is off by tens of levels.
    let mut random = fastrand::Rng::with_seed(2);
    for mode in 0..8 {
        let blocks: Vec<Texels> =
            (0..500).map(|_| reference(&random_block(&mut random, mode))).collect();
        let error = squared_error(&blocks, &encoded(&blocks, Effort::Best, Alpha::Counted));
        let mean = error as f64 / (500.0 * 64.0);
        assert!(mean < 4.0, "mode {mode}: {mean}");
    }
}

#[test]
fn more_effort_gives_less_error() {
    let mut random = fastrand::Rng::with_seed(3);
    let blocks: Vec<Texels> = (0..1001).map(|_| noisy(&mut random, 255)).collect();
    let errors =
        EFFORTS.map(|effort| squared_error(&blocks, &encoded(&blocks, effort, Alpha::Counted)));
    assert!(errors[0] > errors[1] && errors[1] > errors[2], "{errors:?}");
}

#[test]
fn flat_alpha_stays_exact_through_encoding_and_optimisation() {
    let mut random = fastrand::Rng::with_seed(4);
    let blocks: Vec<Texels> = (0..900).map(|i| noisy(&mut random, [0, 255, 254][i % 3])).collect();
    for effort in EFFORTS {
        let plain = encoded(&blocks, effort, Alpha::Exact);
        let mut optimized = plain.clone();
        let tradeoff = Tradeoff { lambda: 100.0, window: 64 };
        optimize(&blocks, 30, Alpha::Exact, tradeoff, &mut optimized);
        assert_ne!(plain, optimized);
        for (source, block) in blocks.iter().cycle().zip(plain.iter().chain(&optimized)) {
            let alpha = source[0][3];
            assert!(alpha == 254 || reference(block).iter().all(|texel| texel[3] == alpha));
        }
    }
}

/// Blocks that suit every mode, between quiet ones that suit each other.
fn assorted(random: &mut fastrand::Rng) -> Vec<Texels> {
    let block = |number: u32| match number % 4 {
        0 => reference(&random_block(random, number / 4 % 8)),
        1 => noisy(random, 255),
        2 => noisy(random, 255).map(|[r, g, b, _]| [r / 8, g / 8, b / 8, 255]),
        _ => noisy(random, 255).map(|[r, g, b, _]| [r / 4, r / 4 + g / 64, 200, b / 4]),
    };
    (0..1203).map(block).collect()
}

#[test]
fn every_instruction_set_gives_the_same_bytes() {
    let blocks = assorted(&mut fastrand::Rng::with_seed(5));
    for effort in EFFORTS {
        for alpha in [Alpha::Counted, Alpha::Exact] {
            let results = on_each_level(|| {
                let plain = encoded(&blocks, effort, alpha);
                let mut optimized = plain.clone();
                let tradeoff = Tradeoff { lambda: 10.0, window: 100 };
                optimize(&blocks, 40, alpha, tradeoff, &mut optimized);
                [plain, optimized]
            });
            for (level, bytes) in &results {
                assert!(*bytes == results[0].1, "{level:?} differs at {effort:?}");
            }
        }
    }
}

#[test]
fn a_block_does_not_depend_on_its_neighbours() {
    let blocks = assorted(&mut fastrand::Rng::with_seed(6));
    for effort in EFFORTS {
        for (&block, bytes) in blocks.iter().zip(encoded(&blocks, effort, Alpha::Exact)) {
            assert_eq!(encoded(&[block], effort, Alpha::Exact), [bytes]);
        }
    }
}

#[test]
fn optimisation_adds_no_more_error_than_a_block_has_bits_to_pay_for() {
    let blocks = assorted(&mut fastrand::Rng::with_seed(7));
    let plain = encoded(&blocks, Effort::Normal, Alpha::Counted);
    let mut optimized = plain.clone();
    // So small a window replaces its donors many times over.
    optimize(&blocks, 40, Alpha::Counted, Tradeoff { lambda: 5.0, window: 8 }, &mut optimized);
    assert_ne!(plain, optimized);
    for (number, &block) in blocks.iter().enumerate() {
        let [before, after] =
            [&plain, &optimized].map(|all| squared_error(&[block], &[all[number]]));
        assert!(after <= before + 5 * 128, "block {number}: {before} to {after}");
    }
}
