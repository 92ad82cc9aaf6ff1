//! Aseprite's nineteen blend modes, on sRGB bytes with straight alpha.
//!
//! The modes are those of the W3C's Compositing and Blending, and three more. Rounding and the part that
//! a translucent backdrop plays follow Aseprite, so that a frame equals its export.

use crate::picture::Bytes4;

/// The product of two levels, rounded. The first may be negative.
pub(super) fn times(a: i32, b: i32) -> i32 {
    let product = a * b + 128;
    (product + (product >> 8)) >> 8
}

/// `source` over `backdrop`, in the mode with this number in the file.
pub(super) fn blend(mode: u16, backdrop: Bytes4, source: Bytes4, opacity: i32) -> Bytes4 {
    let alpha = times(source[3].into(), opacity);
    if alpha == 0 {
        return backdrop;
    }
    let [backdrop, source] = [backdrop, source].map(|texel| texel.map(i32::from));
    let total = alpha + backdrop[3] - times(alpha, backdrop[3]);
    let over = |channel: usize, level: i32| {
        backdrop[channel] + (level - backdrop[channel]) * alpha / total
    };
    let mix = |from: i32, to: i32, share: i32| from + times(to - from, share);
    let blended = (mode != 0 && backdrop[3] > 0).then(|| blended_color(mode, backdrop, source));
    let [r, g, b] = [0, 1, 2].map(|channel| {
        let plain = over(channel, source[channel]);
        // A mode acts only as far as there is something below.
        blended.map_or(plain, |blended| {
            let blended = over(channel, blended[channel]);
            mix(mix(plain, blended, backdrop[3]), blended, times(backdrop[3], alpha))
        })
    });
    [r, g, b, total].map(|level| level as u8)
}

fn blended_color(mode: u16, backdrop: [i32; 4], source: [i32; 4]) -> [i32; 3] {
    let [below, above] =
        [backdrop, source].map(|[r, g, b, _]| [r, g, b].map(|level| f64::from(level) / 255.0));
    let color = match mode {
        12 => with_luminosity(with_saturation(above, saturation(below)), luminosity(below)),
        13 => with_luminosity(with_saturation(below, saturation(above)), luminosity(below)),
        14 => with_luminosity(above, luminosity(below)),
        15 => with_luminosity(below, luminosity(above)),
        _ => {
            return [0, 1, 2]
                .map(|channel| blended_level(mode, backdrop[channel], source[channel]));
        }
    };
    color.map(|value| ((value * 255.0) as i32).clamp(0, 255))
}

/// The modes that treat each channel by itself.
fn blended_level(mode: u16, below: i32, above: i32) -> i32 {
    let screen = |a: i32, b: i32| a + b - times(a, b);
    let hard_light = |base: i32, light: i32| {
        if light < 128 { times(base, 2 * light) } else { screen(base, 2 * light - 255) }
    };
    let quotient = |a: i32, b: i32| match a {
        0 => 0,
        _ if a >= b => 255,
        _ => (a * 255 + b / 2) / b,
    };
    match mode {
        1 => times(below, above),
        2 => screen(below, above),
        3 => hard_light(above, below),
        4 => below.min(above),
        5 => below.max(above),
        6 => quotient(below, 255 - above),
        7 => 255 - quotient(255 - below, above),
        8 => hard_light(below, above),
        9 => (soft_light(f64::from(below) / 255.0, f64::from(above) / 255.0) * 255.0 + 0.5) as i32,
        10 => (below - above).abs(),
        11 => below + above - 2 * times(below, above),
        16 => (below + above).min(255),
        17 => (below - above).max(0),
        18 => quotient(below, above),
        _ => above,
    }
}

fn soft_light(below: f64, above: f64) -> f64 {
    let lightest =
        if below <= 0.25 { ((16.0 * below - 12.0) * below + 4.0) * below } else { below.sqrt() };
    let reach = if above <= 0.5 { below * (1.0 - below) } else { lightest - below };
    below + (2.0 * above - 1.0) * reach
}

type Color = [f64; 3];

fn extremes([r, g, b]: Color) -> (f64, f64) {
    (r.min(g).min(b), r.max(g).max(b))
}

fn luminosity([r, g, b]: Color) -> f64 {
    0.3 * r + 0.59 * g + 0.11 * b
}

fn saturation(color: Color) -> f64 {
    let (least, most) = extremes(color);
    most - least
}

fn with_saturation(color: Color, wanted: f64) -> Color {
    let (least, most) = extremes(color);
    color.map(|value| if most > least { (value - least) * wanted / (most - least) } else { 0.0 })
}

fn with_luminosity(color: Color, wanted: f64) -> Color {
    let shift = wanted - luminosity(color);
    let color = color.map(|value| value + shift);
    // What has left the range is drawn towards the grey of that luminosity.
    let share = match extremes(color) {
        (least, _) if least < 0.0 => wanted / (wanted - least),
        (_, most) if most > 1.0 => (1.0 - wanted) / (most - wanted),
        _ => return color,
    };
    color.map(|value| wanted + (value - wanted) * share)
}
