//! Arithmetic on linear colours.

/// Red, green and blue.
pub type Rgb = [f32; 3];

/// No light.
pub const BLACK: Rgb = [0.0; 3];
/// All of it.
pub const WHITE: Rgb = [1.0; 3];

/// `a` times a number.
#[inline]
pub fn scale(a: Rgb, factor: f32) -> Rgb {
    [a[0] * factor, a[1] * factor, a[2] * factor]
}

/// The product, channel by channel.
#[inline]
pub fn mul(a: Rgb, b: Rgb) -> Rgb {
    [a[0] * b[0], a[1] * b[1], a[2] * b[2]]
}

/// Adds `a` times a number to `sum`.
#[inline]
pub fn add_scaled(sum: &mut Rgb, a: Rgb, factor: f32) {
    for channel in 0..3 {
        sum[channel] += a[channel] * factor;
    }
}

/// `a` at a `weight` of 0, and exactly `b` at 1.
#[inline]
pub fn mix(a: Rgb, b: Rgb, weight: f32) -> Rgb {
    let mut mixed = scale(a, 1.0 - weight);
    add_scaled(&mut mixed, b, weight);
    mixed
}

/// The mean of the channels.
#[inline]
pub fn brightness([r, g, b]: Rgb) -> f32 {
    (r + g + b) * (1.0 / 3.0)
}
