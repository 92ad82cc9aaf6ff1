//! The encoder against two independent decoders.

use std::ffi::c_void;

use ctt_astcenc::{
    Context, Flags, Preset, Profile, Swizzle,
    bindings::{astcenc_image, astcenc_type_ASTCENC_TYPE_U8},
    config_init,
};
use fastrand::Rng;
use lodestone_astc::{Content, Effort, Settings, Texel, encode, optimize};
use lodestone_lanes::on_each_level;

const BLOCKS: [[u32; 2]; 8] = [[4, 4], [5, 4], [5, 5], [6, 5], [6, 6], [8, 5], [8, 6], [8, 8]];
const EFFORTS: [Effort; 2] = [Effort::Draft, Effort::Normal];

fn settings(block: [u32; 2], effort: Effort) -> Settings {
    Settings { block, content: Content::Srgb, effort }
}

fn every_block_and_effort() -> impl Iterator<Item = ([u32; 2], Effort)> {
    BLOCKS.into_iter().flat_map(|block| EFFORTS.map(|effort| (block, effort)))
}

fn area(block: [u32; 2]) -> usize {
    (block[0] * block[1]) as usize
}

fn encoded(texels: &[Texel], settings: Settings) -> Vec<[u8; 16]> {
    let mut output = vec![[0; 16]; texels.len() / area(settings.block)];
    encode(texels, settings, &mut output);
    output
}

/// Arm's codec, and its description of `count` blocks whose texels `slice` points to.
fn arm(
    block: [u32; 2],
    preset: Preset,
    count: usize,
    slice: &mut *mut c_void,
) -> (Context, astcenc_image) {
    let config =
        config_init(Profile::LdrSrgb, block[0], block[1], 1, preset, Flags::empty()).unwrap();
    let image = astcenc_image {
        dim_x: block[0],
        dim_y: block[1] * count as u32,
        dim_z: 1,
        data_type: astcenc_type_ASTCENC_TYPE_U8,
        data: slice,
    };
    (Context::new(&config).unwrap(), image)
}

/// As Arm's decoder has them, which refuses any illegal block and rounds as the specification says.
/// A second decoder must agree with it.
fn decoded(blocks: &[[u8; 16]], block: [u32; 2]) -> Vec<Texel> {
    let mut texels = vec![[0u8; 4]; blocks.len() * area(block)];
    let mut slice = texels.as_mut_ptr().cast();
    let (mut arm, mut image) = arm(block, Preset::Fastest, blocks.len(), &mut slice);
    arm.decompress(blocks.as_flattened(), &mut image, Swizzle::IDENTITY).unwrap();

    let mut words = vec![0; area(block)];
    for (bytes, texels) in blocks.iter().zip(texels.chunks(area(block))) {
        texture2ddecoder::decode_astc_block(
            bytes,
            block[0] as usize,
            block[1] as usize,
            &mut words,
        );
        for ([b, g, r, a], texel) in words.iter().map(|word| word.to_le_bytes()).zip(texels) {
            assert!([r, g, b, a].iter().zip(texel).all(|(a, b)| a.abs_diff(*b) <= 1), "{bytes:?}");
        }
    }
    texels
}

/// The squared error of each block.
fn errors(texels: &[Texel], blocks: &[[u8; 16]], block: [u32; 2]) -> Vec<u32> {
    let error = |(source, found): (&[Texel], &[Texel])| {
        let pairs = source.as_flattened().iter().zip(found.as_flattened());
        pairs.map(|(a, b)| u32::from(a.abs_diff(*b)).pow(2)).sum()
    };
    texels.chunks(area(block)).zip(decoded(blocks, block).chunks(area(block))).map(error).collect()
}

fn total(errors: &[u32]) -> f64 {
    errors.iter().copied().map(f64::from).sum()
}

fn optimized(texels: &[Texel], settings: Settings, decibels: f32) -> Vec<[u8; 16]> {
    let mut blocks = encoded(texels, settings);
    optimize(texels, settings, decibels, &errors(texels, &blocks, settings.block), &mut blocks);
    blocks
}

/// Blocks of every kind: up to three regions, each a noisy ramp of any contrast, which may be grey,
/// opaque, clear or saturated.
fn assorted(seed: u64, block: [u32; 2], count: usize) -> Vec<Texel> {
    let mut random = Rng::with_seed(seed);
    let mut texels = Vec::new();
    for _ in 0..count {
        let (is_grey, alpha, contrast) = (random.u8(..4) == 0, random.u8(..5), 1 << random.u8(..7));
        let mut spread = |reach: i32| random.i32(-reach..=reach);
        let regions = [(); 3].map(|()| {
            let light = spread(contrast);
            [(); 4]
                .map(|()| [128 + spread(150), light + spread(contrast / 4), spread(contrast / 2)])
        });
        let (border, noise) = ([spread(3), spread(3), spread(30)], spread(contrast / 2).abs());
        for place in 0..area(block) as i32 {
            let (x, y) = (place % block[0] as i32, place / block[0] as i32);
            let region = ((border[0] * x + border[1] * y + border[2]) / 12).rem_euclid(3);
            let grain = spread(noise);
            let [r, g, b, a] = regions[region as usize].map(|[base, across, down]| {
                (base + (across * x + down * y) / 4 + grain).clamp(0, 255) as u8
            });
            let a = [255, 255, 0, a, a][usize::from(alpha)];
            texels.push(if is_grey { [r, r, r, a] } else { [r, g, b, a] });
        }
    }
    texels
}

/// Like a photograph of stone: a few related colours, with grain of varying strength.
fn stone(block: [u32; 2], count: usize) -> Vec<Texel> {
    let mut random = Rng::with_seed(7);
    let one = |_| {
        let (light, tint, grain) = (random.u8(60..140), random.u8(..8), random.u8(4..50));
        let texel = |_| {
            let value = light + random.u8(..grain);
            [value + 20 + tint + random.u8(..4), value + 10 + random.u8(..4), value, 255]
        };
        (0..area(block)).map(texel).collect::<Vec<_>>()
    };
    (0..count).flat_map(one).collect()
}

#[test]
fn every_solid_colour_is_exact() {
    for block in BLOCKS {
        let solid = |value: u8| vec![[value, !value, value.wrapping_mul(7), value]; area(block)];
        let texels: Vec<Texel> = (0..=255).flat_map(solid).collect();
        assert_eq!(decoded(&encoded(&texels, settings(block, Effort::Draft)), block), texels);
    }
}

#[test]
fn no_block_is_worse_than_its_mean_colour() {
    // A field in the wrong place would decode to unrelated colours.
    for (block, effort) in every_block_and_effort() {
        let texels = assorted(1, block, 1500);
        let blocks = encoded(&texels, settings(block, effort));
        for (source, error) in texels.chunks(area(block)).zip(errors(&texels, &blocks, block)) {
            let variance = |c: usize| {
                let values = || source.iter().map(|texel| f64::from(texel[c]));
                values().map(|value| value * value).sum::<f64>()
                    - values().sum::<f64>().powi(2) / source.len() as f64
            };
            // Each channel is allowed a level of rounding.
            let limit = (0..4).map(variance).sum::<f64>() + 4.0 * source.len() as f64;
            assert!(f64::from(error) <= limit, "{block:?} {effort:?} {error} {source:?}");
        }
    }
}

#[test]
fn normal_effort_is_as_good_as_arms_medium_preset() {
    let mut losses = Vec::new();
    for block in BLOCKS {
        for mut texels in [assorted(2, block, 200), stone(block, 200)] {
            let mut theirs = vec![[0; 16]; 200];
            let mut slice = texels.as_mut_ptr().cast();
            let (mut arm, mut image) = arm(block, Preset::Medium, 200, &mut slice);
            arm.compress(&mut image, Swizzle::IDENTITY, theirs.as_flattened_mut()).unwrap();
            let ours = encoded(&texels, settings(block, Effort::Normal));
            let [ours, theirs] =
                [ours, theirs].map(|blocks| total(&errors(&texels, &blocks, block)));
            losses.push(10.0 * (ours / theirs).log10());
        }
    }
    assert!(
        losses.iter().sum::<f64>() < 0.0 && losses.iter().all(|&loss| loss < 0.75),
        "{losses:?}"
    );
}

#[test]
fn black_and_white_art_is_exact() {
    // Every block size has a mode with one bit for each texel, or more.
    let mut random = Rng::with_seed(3);
    for (block, effort) in every_block_and_effort() {
        let ink = |_| if random.bool() { [0, 0, 0, 255] } else { [255; 4] };
        let texels: Vec<Texel> = (0..100 * area(block)).map(ink).collect();
        assert!(decoded(&encoded(&texels, settings(block, effort)), block) == texels, "{block:?}");
    }
}

#[test]
fn a_smooth_gradient_is_within_two_levels() {
    for (block, effort) in every_block_and_effort() {
        let texel = |place: u32| {
            let along = (place / area(block) as u32 + place % block[0]) as u8;
            [20 + along, 40 + along / 2, 230 - along, 255]
        };
        let texels: Vec<Texel> = (0..200 * area(block) as u32).map(texel).collect();
        let found = decoded(&encoded(&texels, settings(block, effort)), block);
        let pairs = texels.as_flattened().iter().zip(found.as_flattened());
        assert!(pairs.map(|(a, b)| a.abs_diff(*b)).max() <= Some(2), "{block:?} {effort:?}");
    }
}

#[test]
fn more_effort_gives_less_error() {
    for block in BLOCKS {
        let texels = assorted(4, block, 500);
        let [draft, normal] = EFFORTS.map(|effort| {
            total(&errors(&texels, &encoded(&texels, settings(block, effort)), block))
        });
        assert!(normal < draft, "{block:?}");
    }
}

#[test]
fn a_normal_map_spends_no_more_on_x_than_on_y() {
    let mut random = Rng::with_seed(5);
    let normal = |_| [random.u8(100..140), random.u8(100..140)];
    let texels: Vec<Texel> = (0..36 * 500).map(normal).map(|[x, y]| [x, x, x, y]).collect();
    let settings = Settings { content: Content::Normal, ..settings([6, 6], Effort::Normal) };
    let found = decoded(&encoded(&texels, settings), settings.block);
    let [x, y] = [0, 3].map(|c| {
        texels.iter().zip(&found).map(|(a, b)| f64::from(a[c].abs_diff(b[c])).powi(2)).sum::<f64>()
    });
    assert!((0.8..1.25).contains(&(x / y)), "{x} {y}");
}

#[test]
fn flat_alpha_stays_exact_through_encoding_and_optimisation() {
    for (block, effort) in every_block_and_effort() {
        let (texels, settings) = (assorted(6, block, 600), settings(block, effort));
        for blocks in [encoded(&texels, settings), optimized(&texels, settings, 10.0)] {
            let found = decoded(&blocks, block);
            for (source, found) in texels.chunks(area(block)).zip(found.chunks(area(block))) {
                for alpha in [0, 255] {
                    let is_flat = |texels: &[Texel]| texels.iter().all(|texel| texel[3] == alpha);
                    assert!(is_flat(found) || !is_flat(source), "{block:?} {source:?}");
                }
            }
        }
    }
}

#[test]
fn optimisation_spends_what_it_is_allowed_on_smaller_packs() {
    for block in [[4, 4], [6, 6], [8, 5]] {
        let (texels, settings) = (stone(block, 2000), settings(block, Effort::Normal));
        let measure = |blocks: Vec<[u8; 16]>| {
            let len = zstd::bulk::compress(blocks.as_flattened(), 9).unwrap().len() as f64;
            (10.0 * total(&errors(&texels, &blocks, block)).log10(), len)
        };
        let plain = measure(encoded(&texels, settings));
        let [light, heavy] =
            [1.0, 3.0].map(|decibels| measure(optimized(&texels, settings, decibels)));
        assert!(
            light.0 - plain.0 <= 1.0 && heavy.0 - plain.0 <= 3.0,
            "{plain:?} {light:?} {heavy:?}"
        );
        assert!(light.1 < 0.88 * plain.1 && heavy.1 < light.1, "{plain:?} {light:?} {heavy:?}");
    }
}

#[test]
fn optimisation_keeps_equal_blocks_equal() {
    let texels = stone([4, 4], 300).repeat(2);
    let blocks = optimized(&texels, settings([4, 4], Effort::Normal), 2.0);
    assert_eq!(blocks[..300], blocks[300..]);
}

#[test]
fn a_block_does_not_depend_on_the_others() {
    for (block, effort) in every_block_and_effort() {
        let (texels, settings) = (assorted(8, block, 300), settings(block, effort));
        let alone = texels.chunks(area(block)).flat_map(|texels| encoded(texels, settings));
        assert!(alone.eq(encoded(&texels, settings)), "{block:?}");
    }
}

#[test]
fn the_bytes_are_the_same_on_every_instruction_set() {
    let hashes = on_each_level(|| {
        let mut bytes = Vec::new();
        for (number, block) in BLOCKS.into_iter().enumerate() {
            let texels = [assorted(9, block, 300), stone(block, 700)].concat();
            let content = [Content::Srgb, Content::Linear, Content::Normal][number % 3];
            for effort in EFFORTS {
                bytes.extend(encoded(&texels, Settings { block, content, effort }));
            }
            bytes.extend(optimized(&texels, settings(block, Effort::Normal), 1.0));
        }
        let fnv = |hash: u64, &byte: &u8| (hash ^ u64::from(byte)).wrapping_mul(0x100_0000_01B3);
        bytes.as_flattened().iter().fold(0xCBF2_9CE4_8422_2325, fnv)
    });
    // The number ties this CPU to the others. A change to the encoder changes it, and must also change
    // the version of the texture job.
    for (level, hash) in hashes {
        assert_eq!(hash, 7_784_520_158_904_820_401, "{level:?}");
    }
}
