//! Vectors that hold one block in each lane. Whole numbers are kept as floats, which hold them exactly.

use fearless_simd::prelude::*;

/// One number for each block.
pub(crate) type Lanes<S> = <S as Simd>::f32s;

/// One number for each texel of each block.
pub(crate) type Plane<S> = [Lanes<S>; 16];

#[inline(always)]
pub(crate) fn splat<S: Simd>(simd: S, value: f32) -> Lanes<S> {
    Lanes::<S>::splat(simd, value)
}

/// The nearest whole number. Adding 1.5 × 2²³ leaves no bits for a fraction, on any instruction set.
#[inline(always)]
pub(crate) fn round<S: Simd>(value: Lanes<S>) -> Lanes<S> {
    value + ROUNDING_BIAS - ROUNDING_BIAS
}

const ROUNDING_BIAS: f32 = 12_582_912.0;

/// The decoder rounds halves up, and [`round`] rounds them to even. Its values are multiples of
/// 1/64, so adding this smaller amount first makes the two agree.
pub(crate) const HALF_UP: f32 = 1.0 / 256.0;

/// `a × b`, rounded to the nearest whole number.
#[inline(always)]
pub(crate) fn round_product<S: Simd>(a: Lanes<S>, b: f32) -> Lanes<S> {
    a.mul_add(b, ROUNDING_BIAS) - ROUNDING_BIAS
}

#[inline(always)]
pub(crate) fn dot<S: Simd, const C: usize>(a: &[Lanes<S>; C], b: &[Lanes<S>; C]) -> Lanes<S> {
    let mut sum = a[0] * b[0];
    for c in 1..C {
        sum = a[c].mul_add(b[c], sum);
    }
    sum
}
