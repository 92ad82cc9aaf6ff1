//! Blocks are read back by `basisu`, a port of Binomial's transcoder, and then by decoders of each target.

use basisu::{
    etc::uastc_to_etc2::transcode_uastc_to_etc2_rgba,
    uastc::{
        astc_pack::transcode_uastc_to_astc,
        bc1::transcode_uastc_to_bc1,
        bc7::transcode_uastc_to_bc7,
        unpack::{unpack_to_block, unpack_uastc},
    },
};
use fastrand::Rng;
use lodestone_uastc::{Effort, Texels, decode, encode};

fn reference(block: &[u8; 16]) -> Option<Texels> {
    Some(unpack_uastc(block, false)?.map(|color| color.c))
}

/// Up to three ramps side by side, with grain: opaque or not, and grey or not.
fn random_block(rng: &mut Rng) -> Texels {
    let (is_opaque, is_grey, reach, grain) = (rng.bool(), rng.u8(..4) == 0, rng.f32(), rng.u8(..4));
    let ramps =
        [(); 3].map(|()| [(); 4].map(|()| (rng.f32() * 255.0, (rng.f32() - 0.5) * 200.0 * reach)));
    let (across, down, own_channel) = (rng.usize(..3), rng.usize(..3), rng.usize(..8));
    std::array::from_fn(|texel| {
        let ramp = ramps[((texel % 4 * across + texel / 4 * down) / 3).min(2)];
        let along = rng.f32();
        let [red, green, blue, alpha] = std::array::from_fn(|channel| {
            let (start, rise) = ramp[channel];
            let along = if channel == own_channel { rng.f32() } else { along };
            (start + rise * along + f32::from(rng.u8(..=grain))) as u8
        });
        let alpha = if is_opaque { 255 } else { alpha };
        if is_grey { [red, red, red, alpha] } else { [red, green, blue, alpha] }
    })
}

fn squared_error(a: &Texels, b: &Texels, channels: std::ops::Range<usize>) -> f64 {
    let pairs = a.iter().zip(b).flat_map(|(a, b)| channels.clone().map(|at| a[at].abs_diff(b[at])));
    pairs.map(|miss| f64::from(miss).powi(2)).sum::<f64>() / (16 * channels.len()) as f64
}

fn from_bgra(decode: impl FnOnce(&mut [u32])) -> Texels {
    let mut words = [0; 16];
    decode(&mut words);
    words.map(u32::to_le_bytes).map(|[blue, green, red, alpha]| [red, green, blue, alpha])
}

fn from_bc(decode: fn(&[u8], &mut [u8], usize), block: &[u8]) -> Texels {
    let mut texels = [[0; 4]; 16];
    decode(block, texels.as_flattened_mut(), 16);
    texels
}

fn through_etc2(block: &[u8; 16]) -> Texels {
    let etc2 = transcode_uastc_to_etc2_rgba(block).unwrap();
    from_bgra(|words| texture2ddecoder::decode_etc2_rgba8_block(&etc2, words))
}

#[test]
fn any_bits_decode_as_the_reference_has_them() {
    let rng = &mut Rng::with_seed(1);
    for _ in 0..50_000 {
        let block = rng.u128(..).to_le_bytes();
        assert_eq!(decode(&block), reference(&block), "{block:02x?}");
    }
}

#[test]
fn every_mode_is_used_and_survives_astc_and_bc7() {
    let rng = &mut Rng::with_seed(2);
    let mut modes = std::collections::BTreeSet::new();
    let (mut own, mut as_bc7) = (0.0, 0.0);
    for texels in (0..20_000).map(|_| random_block(rng)).chain([[[9; 4]; 16]]) {
        let block = encode(&texels, Effort::Normal);
        modes.insert(unpack_to_block(&block, false, false).unwrap().mode);
        let decoded = reference(&block).unwrap();
        let astc = transcode_uastc_to_astc(&block).unwrap();
        let as_astc = from_bgra(|words| texture2ddecoder::decode_astc_block(&astc, 4, 4, words));
        // That decoder rounds where the reference truncates.
        assert!(squared_error(&as_astc, &decoded, 0..4) <= 1.0, "{texels:?}");
        own += squared_error(&texels, &decoded, 0..4);
        let bc7 = from_bc(bcdec_rs::bc7, &transcode_uastc_to_bc7(&block).unwrap());
        as_bc7 += squared_error(&texels, &bc7, 0..4);
    }
    assert_eq!(Vec::from_iter(modes), Vec::from_iter(0..19));
    // BC7 rounds the endpoints again, which may cost 1.5 dB.
    assert!(as_bc7 < own * 1.41, "{as_bc7} against {own}");
}

#[test]
fn two_colours_and_flat_alpha_are_exact() {
    let rng = &mut Rng::with_seed(3);
    for effort in [Effort::Draft, Effort::Normal, Effort::Best] {
        for _ in 0..1000 {
            let colors = random_block(rng);
            let texels = [(); 16].map(|()| colors[15 * rng.usize(..2)]);
            assert_eq!(reference(&encode(&texels, effort)), Some(texels));
            for alpha in [0, 255] {
                let texels = colors.map(|[red, green, blue, _]| [red, green, blue, alpha]);
                let decoded = reference(&encode(&texels, effort)).unwrap();
                assert!(decoded.iter().all(|texel| texel[3] == alpha), "{texels:?}");
            }
        }
    }
}

#[test]
fn hints_reproduce_blocks_that_etc2_can_hold() {
    let rng = &mut Rng::with_seed(4);
    let (mut color, mut alpha) = (0.0, 0.0);
    for _ in 0..2000 {
        // Each half has the four colours of one of ETC1's tables, twice.
        let [small, large] = [[2, 8], [5, 17], [9, 29], [13, 42]][rng.usize(..4)];
        let (base, is_flipped) = ([(); 3].map(|()| rng.i32(6..22)), rng.bool());
        let texels: Texels = std::array::from_fn(|texel| {
            let (half, step) =
                if is_flipped { (texel / 8, texel % 4) } else { (texel % 4 / 2, texel / 4) };
            let modifier = [-large, -small, small, large][step];
            let [red, green, blue] = base
                .map(|five| five + 3 * half as i32)
                .map(|five| ((five << 3 | five >> 2) + modifier) as u8);
            [red, green, blue, 255]
        });
        color += squared_error(&texels, &through_etc2(&encode(&texels, Effort::Normal)), 0..3);
        let cut_out = [(); 16].map(|()| [90, 120, 30, 255 * rng.u8(..2)]);
        alpha += squared_error(&cut_out, &through_etc2(&encode(&cut_out, Effort::Normal)), 3..4);
    }
    assert!(color / 2000.0 < 0.5 && alpha == 0.0, "{color} and {alpha}");
    for level in 0..=255 {
        let grey = [[level, level, level, level]; 16];
        assert!(squared_error(&grey, &through_etc2(&encode(&grey, Effort::Draft)), 0..4) <= 1.0);
    }
}

#[test]
fn the_short_cuts_to_bc1_lose_little_against_a_search() {
    let rng = &mut Rng::with_seed(5);
    let (mut hinted, mut searched, mut taken) = (0.0, 0.0, 0);
    for _ in 0..10_000 {
        let texels = random_block(rng);
        let block = encode(&texels, Effort::Normal);
        let unpacked = unpack_to_block(&block, false, true).unwrap();
        if unpacked.bc1_hint0 || unpacked.bc1_hint1 {
            // The hints are the first bits after the mode's code.
            let [_, code_len] = basisu::uastc::tables::MODE_HUFF_CODES[unpacked.mode as usize];
            let hints = u128::from(unpacked.bc1_hint0) | u128::from(unpacked.bc1_hint1) << 1;
            let plain = (u128::from_le_bytes(block) ^ hints << code_len).to_le_bytes();
            let error = |block| {
                let bc1 = transcode_uastc_to_bc1(&block, false).unwrap();
                squared_error(&texels, &from_bc(bcdec_rs::bc1, &bc1), 0..3)
            };
            (hinted, searched, taken) = (hinted + error(block), searched + error(plain), taken + 1);
        }
    }
    assert!(taken > 500 && hinted < 1.05 * searched, "{taken}: {hinted} against {searched}");
}
