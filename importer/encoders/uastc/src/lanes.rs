//! Sixteen floats, in loops that the compiler turns into vector instructions on any target.

use std::ops::{Add, Div, Mul, Sub};

use crate::Texels;

#[derive(Clone, Copy, Default)]
pub(crate) struct Lanes(pub [f32; 16]);

/// A block's red, green, blue and alpha.
pub(crate) type Planes = [Lanes; 4];

pub(crate) fn planes(texels: &Texels) -> Planes {
    [0, 1, 2, 3].map(|channel| Lanes(texels.map(|texel| texel[channel].into())))
}

impl Lanes {
    pub const ONE: Self = Self([1.0; 16]);

    #[inline(always)]
    pub fn map(mut self, change: impl Fn(f32) -> f32) -> Self {
        for value in &mut self.0 {
            *value = change(*value);
        }
        self
    }

    #[inline(always)]
    pub fn zip(mut self, other: Self, combine: impl Fn(f32, f32) -> f32) -> Self {
        for (value, other) in self.0.iter_mut().zip(other.0) {
            *value = combine(*value, other);
        }
        self
    }

    /// Combines all lanes, in an order that suits vectors.
    #[inline(always)]
    pub fn fold(self, combine: impl Fn(f32, f32) -> f32) -> f32 {
        let Self(all) = self;
        let mut four = [0.0; 4];
        for (lane, value) in four.iter_mut().enumerate() {
            let halves =
                (combine(all[lane], all[lane + 4]), combine(all[lane + 8], all[lane + 12]));
            *value = combine(halves.0, halves.1);
        }
        combine(combine(four[0], four[2]), combine(four[1], four[3]))
    }

    #[inline(always)]
    pub fn sum(self) -> f32 {
        self.fold(|a, b| a + b)
    }

    #[inline(always)]
    pub fn squared(self) -> Self {
        self * self
    }

    #[inline(always)]
    pub fn clamp(self, least: f32, most: f32) -> Self {
        self.map(|value| lesser(greater(value, least), most))
    }

    /// To the nearest integer. Adding 1.5 × 2²³ leaves no bits for a fraction, and needs no SSE4.
    #[inline(always)]
    pub fn round(self) -> Self {
        self + 12_582_912.0 - 12_582_912.0
    }

    /// Rounds down values below 256 that are multiples of 2⁻¹⁴.
    #[inline(always)]
    pub fn floor(self) -> Self {
        (self - (0.5 - 1.0 / 32_768.0)).round()
    }
}

/// Unlike `f32::min`, this is one instruction.
#[inline(always)]
pub(crate) fn lesser(a: f32, b: f32) -> f32 {
    if a < b { a } else { b }
}

#[inline(always)]
pub(crate) fn greater(a: f32, b: f32) -> f32 {
    if a > b { a } else { b }
}

macro_rules! operators {
    ($($name:ident $method:ident),*) => {$(
        impl $name for Lanes {
            type Output = Self;

            #[inline(always)]
            fn $method(self, other: Self) -> Self {
                self.zip(other, f32::$method)
            }
        }

        impl $name<f32> for Lanes {
            type Output = Self;

            #[inline(always)]
            fn $method(self, other: f32) -> Self {
                self.map(|value| value.$method(other))
            }
        }
    )*};
}

operators!(Add add, Sub sub, Mul mul, Div div);
