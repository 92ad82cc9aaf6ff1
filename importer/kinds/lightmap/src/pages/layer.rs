//! Readies one light group's picture for block compression.

use lodestone_charts::BLOCK;
use lodestone_formats::{
    bake::{Layer, LightGroup, Page},
    chunk::Rgb9e5,
};
use lodestone_light::rgb::{self, Rgb};
use rayon::prelude::*;

/// The encoders work on logarithms, where a channel that is nearly zero would take all the precision of its
/// block. So none that the block uses is left below this share of the brightest in its pixel.
const FAINTEST_CHANNEL: f32 = 1.0 / 1024.0;

/// The brightest value in a format of floats, which leaves half floats 24 doublings below it.
const FLOAT_PEAK: f32 = 1024.0;

/// In a format of bytes, the darkest one in this many pixels are stored linearly, and the rest by their logarithm.
const LINEAR_SHARE: usize = 10;

/// The most doublings that a format of bytes spans. A step is then under 4 % of the light.
const MOST_STOPS: f32 = 14.0;

pub(super) fn peak([r, g, b]: Rgb) -> f32 {
    r.max(g).max(b)
}

/// A layer, and the values of its texture.
pub(super) fn prepare(
    group: LightGroup,
    picture: &[Rgb9e5],
    width: u32,
    holds_floats: bool,
) -> (Layer, Vec<Rgb>) {
    let lit = Page::mask(picture.iter().map(|&pixel| pixel != Rgb9e5::BLACK));
    let mut values: Vec<Rgb> = picture.par_iter().map(|pixel| pixel.rgb()).collect();
    let brightest = values.iter().map(|&value| peak(value)).fold(f32::MIN_POSITIVE, f32::max);
    let (scale, stops) = if holds_floats {
        // A power of two, so that a small change of the brightest pixel leaves the other blocks as they were.
        (f32::from_bits(brightest.to_bits() & 0x7f80_0000) / FLOAT_PEAK, 0.0)
    } else {
        let knee = darkest_share(picture).max(brightest / libm::exp2f(MOST_STOPS));
        (knee, libm::log2f(brightest / knee + 1.0))
    };
    values.par_chunks_mut((BLOCK * width) as usize).for_each(|rows| {
        (0..width).step_by(BLOCK as usize).for_each(|left| even_out(rows, width, left));
        for value in rows.as_flattened_mut() {
            *value /= scale;
            if stops > 0.0 && *value > 0.0 {
                *value = libm::log2f(*value + 1.0) / stops;
            }
        }
    });
    (Layer { group, scale, stops, lit }, values)
}

/// About the light that the darkest of the lit pixels stay under.
fn darkest_share(picture: &[Rgb9e5]) -> f32 {
    let mut counts = [0; 256];
    for pixel in picture.iter().filter(|&&pixel| pixel != Rgb9e5::BLACK) {
        counts[(peak(pixel.rgb()).to_bits() >> 23) as usize] += 1;
    }
    let (wanted, mut darker) = (counts.iter().sum::<usize>() / LINEAR_SHARE, 0);
    let exponent = counts.iter().position(|count| {
        darker += count;
        darker > wanted
    });
    f32::from_bits((exponent.unwrap_or(0) as u32) << 23)
}

/// Gives the black pixels of one block the light of its darkest other one, since the mask makes them black again.
fn even_out(rows: &mut [Rgb], width: u32, left: u32) {
    let pixels = (0..BLOCK * BLOCK).map(|nth| (nth / BLOCK * width + left + nth % BLOCK) as usize);
    let lit = pixels.clone().map(|pixel| rows[pixel]).filter(|&value| value != rgb::BLACK);
    let Some(darkest) = lit.min_by(|a, b| peak(*a).total_cmp(&peak(*b))) else { return };
    let is_used = [0, 1, 2].map(|channel| pixels.clone().any(|pixel| rows[pixel][channel] > 0.0));
    for pixel in pixels {
        let value = if rows[pixel] == rgb::BLACK { darkest } else { rows[pixel] };
        let least = peak(value) * FAINTEST_CHANNEL;
        rows[pixel] =
            [0, 1, 2].map(|channel| value[channel].max(f32::from(is_used[channel]) * least));
    }
}
