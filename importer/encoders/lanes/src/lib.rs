//! Vectors that hold one block in each lane, for the block encoders. Whole numbers are kept as floats,
//! which hold them exactly.
//!
//! An encoder must give the same bytes on every instruction set, so that a shared cache has one right
//! answer. These rules see to that, and [`on_each_level`] tests it.
//!
//! - `mul_add` rounds once on some instruction sets and twice on others. It is only for products that
//!   a float holds exactly.
//! - The number of lanes varies, so no lane's result may depend on another's. Work may be skipped when
//!   no lane wants it, but a lane that did not want it must ignore what comes of it.
//! - `min` and `max` treat NaN differently on ARM, so they never get one.

use std::cell::Cell;

use fearless_simd::{Level, prelude::*};

/// One number for each block.
pub type Lanes<S> = <S as Simd>::f32s;

/// One word for each block.
pub type Bits<S> = <S as Simd>::u32s;

/// One truth value for each block.
pub type Mask<S> = <S as Simd>::mask32s;

/// 2²³. Added to a small whole number, it leaves that number in the float's lowest bits.
pub const TWO_TO_THE_23: f32 = 8_388_608.0;

/// Adding 1.5 × 2²³ leaves no bits for a fraction, on any instruction set.
const ROUNDING_BIAS: f32 = 12_582_912.0;

/// `value` in every lane.
#[inline(always)]
pub fn splat<S: Simd>(simd: S, value: f32) -> Lanes<S> {
    Lanes::<S>::splat(simd, value)
}

/// The nearest whole number; of two, the even one.
#[inline(always)]
pub fn round<S: Simd>(value: Lanes<S>) -> Lanes<S> {
    value + ROUNDING_BIAS - ROUNDING_BIAS
}

/// `a × b`, rounded to the nearest whole number.
#[inline(always)]
pub fn round_product<S: Simd>(a: Lanes<S>, b: f32) -> Lanes<S> {
    round::<S>(a * b)
}

/// The dot product in each lane.
#[inline(always)]
pub fn dot<S: Simd, const C: usize>(a: &[Lanes<S>; C], b: &[Lanes<S>; C]) -> Lanes<S> {
    let mut sum = a[0] * b[0];
    for c in 1..C {
        sum += a[c] * b[c];
    }
    sum
}

/// A whole number below 2²³ as a float.
#[inline(always)]
pub fn to_float<S: Simd>(small: Bits<S>) -> Lanes<S> {
    Lanes::<S>::from_bits(small | TWO_TO_THE_23.to_bits()) - TWO_TO_THE_23
}

/// Packs four whole numbers below 256 into one word, the first lowest.
#[inline(always)]
pub fn to_word<S: Simd>(bytes: &[Lanes<S>; 4]) -> Bits<S> {
    let mut word = (bytes[3] + TWO_TO_THE_23).to_bits();
    for &byte in bytes[..3].iter().rev() {
        word = word << 8 | (byte + TWO_TO_THE_23).to_bits() & 255;
    }
    word
}

thread_local! {
    static FORCED_LEVEL: Cell<Option<Level>> = const { Cell::new(None) };
}

/// The instruction set to dispatch to: the best that this CPU has, except in [`on_each_level`].
pub fn level() -> Level {
    FORCED_LEVEL.get().unwrap_or_else(Level::new)
}

/// For tests: runs `work` once for each instruction set that this CPU has, with [`level`] giving
/// that one on this thread.
pub fn on_each_level<T>(mut work: impl FnMut() -> T) -> Vec<(Level, T)> {
    let best = Level::new();
    #[cfg(target_arch = "x86_64")]
    let levels = [
        best.as_avx512().map(Level::Avx512),
        best.as_avx2().map(Level::Avx2),
        best.as_sse4_2().map(Level::Sse4_2),
        best.as_sse2().map(Level::Sse2),
    ];
    #[cfg(not(target_arch = "x86_64"))]
    let levels = [Some(best)];
    let run = |level| {
        FORCED_LEVEL.set(Some(level));
        let result = work();
        FORCED_LEVEL.set(None);
        (level, result)
    };
    levels.into_iter().flatten().map(run).collect()
}
