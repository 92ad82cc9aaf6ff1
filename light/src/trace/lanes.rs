//! Eight floats at a time. The compiler does not find these vectors by itself in a walk of a tree.

use std::ops::{Add, Div, Mul, Sub};

use glam::Vec4;

/// How many floats there are.
pub(crate) const LANES: usize = 8;

/// A way to work on eight floats. Each operation is exactly rounded, so all ways agree.
pub(crate) trait LaneSet: Copy {
    type Floats: Floats;

    fn splat(self, value: f32) -> Self::Floats;

    fn load(self, values: &[f32; LANES]) -> Self::Floats;
}

pub(crate) trait Floats:
    Copy + Add<Output = Self> + Sub<Output = Self> + Mul<Output = Self> + Div<Output = Self>
{
    /// Neither may hold NaN, here and in `max`.
    fn min(self, other: Self) -> Self;

    fn max(self, other: Self) -> Self;

    /// A bit for each lane that is no greater than the other's.
    fn at_most(self, other: Self) -> u32;

    fn to_array(self) -> [f32; LANES];
}

/// Two vectors of four, which every CPU has or can stand in for.
#[derive(Clone, Copy)]
pub(crate) struct Portable;

#[derive(Clone, Copy)]
pub(crate) struct Pair(Vec4, Vec4);

impl LaneSet for Portable {
    type Floats = Pair;

    #[inline(always)]
    fn splat(self, value: f32) -> Pair {
        Pair(Vec4::splat(value), Vec4::splat(value))
    }

    #[inline(always)]
    fn load(self, values: &[f32; LANES]) -> Pair {
        Pair(Vec4::from_slice(values), Vec4::from_slice(&values[4..]))
    }
}

impl Floats for Pair {
    #[inline(always)]
    fn min(self, other: Self) -> Self {
        Self(self.0.min(other.0), self.1.min(other.1))
    }

    #[inline(always)]
    fn max(self, other: Self) -> Self {
        Self(self.0.max(other.0), self.1.max(other.1))
    }

    #[inline(always)]
    fn at_most(self, other: Self) -> u32 {
        self.0.cmple(other.0).bitmask() | self.1.cmple(other.1).bitmask() << 4
    }

    #[inline(always)]
    fn to_array(self) -> [f32; LANES] {
        bytemuck::cast([self.0, self.1])
    }
}

macro_rules! operators {
    ($($operator:ident $method:ident $intrinsic:ident),*) => {$(
        impl $operator for Pair {
            type Output = Self;

            #[inline(always)]
            fn $method(self, other: Self) -> Self {
                Self(self.0.$method(other.0), self.1.$method(other.1))
            }
        }

        #[cfg(target_arch = "x86_64")]
        #[allow(unsafe_code)]
        impl $operator for avx::Wide {
            type Output = Self;

            #[inline(always)]
            fn $method(self, other: Self) -> Self {
                // SAFETY: only an `Avx` makes these vectors.
                Self(unsafe { std::arch::x86_64::$intrinsic(self.0, other.0) })
            }
        }
    )*};
}

operators!(Add add _mm256_add_ps, Sub sub _mm256_sub_ps, Mul mul _mm256_mul_ps, Div div _mm256_div_ps);

#[cfg(target_arch = "x86_64")]
#[allow(unsafe_code)]
pub(crate) mod avx {
    use std::arch::x86_64::*;

    use super::{Floats, LANES, LaneSet};
    use crate::trace::Instructions;

    /// Proves that this CPU has AVX.
    #[derive(Clone, Copy)]
    pub(crate) struct Avx(());

    #[derive(Clone, Copy)]
    pub(crate) struct Wide(pub(super) __m256);

    impl Avx {
        /// Every set for this architecture but the scalar one has it.
        #[inline(always)]
        pub(crate) fn of(instructions: Instructions) -> Option<Self> {
            (instructions != Instructions::SCALAR).then_some(Self(()))
        }
    }

    impl LaneSet for Avx {
        type Floats = Wide;

        #[inline(always)]
        fn splat(self, value: f32) -> Wide {
            // SAFETY: `self` proves that the CPU has the instruction.
            Wide(unsafe { _mm256_set1_ps(value) })
        }

        #[inline(always)]
        fn load(self, values: &[f32; LANES]) -> Wide {
            Wide(bytemuck::cast(*values))
        }
    }

    impl Floats for Wide {
        #[inline(always)]
        fn min(self, other: Self) -> Self {
            // SAFETY: only an `Avx` makes these vectors.
            Self(unsafe { _mm256_min_ps(self.0, other.0) })
        }

        #[inline(always)]
        fn max(self, other: Self) -> Self {
            // SAFETY: as above.
            Self(unsafe { _mm256_max_ps(self.0, other.0) })
        }

        #[inline(always)]
        fn at_most(self, other: Self) -> u32 {
            // SAFETY: as above.
            unsafe { _mm256_movemask_ps(_mm256_cmp_ps::<_CMP_LE_OQ>(self.0, other.0)) as u32 }
        }

        #[inline(always)]
        fn to_array(self) -> [f32; LANES] {
            bytemuck::cast(self.0)
        }
    }
}

/// Evaluates `$work` with `$lanes` as the best [`LaneSet`] of some [`Instructions`](super::Instructions).
macro_rules! with_lanes {
    ($instructions:expr, |$lanes:ident| $work:expr) => {
        'done: {
            #[cfg(target_arch = "x86_64")]
            if let Some($lanes) = $crate::trace::lanes::avx::Avx::of($instructions) {
                break 'done $instructions.run(
                    #[inline(always)]
                    || $work,
                );
            }
            let ($lanes, _) = ($crate::trace::lanes::Portable, $instructions);
            break 'done $work;
        }
    };
}

pub(crate) use with_lanes;
