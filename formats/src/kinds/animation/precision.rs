//! Turns a track's values into three whole numbers each, and back.

use super::{Property, curve::MAX_KEY};

/// How many steps a unit has: 1, 1.25, 1.5 or 1.75 times a power of two, from 2⁻¹² up. Whole numbers, such as
/// a weight of 1 or a scale of 0, therefore stay exact at any useful precision.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Precision(pub(super) u8);

/// The exponent and the first two bits of the mantissa of the coarsest precision's float.
const COARSEST: u32 = (127 - 12) << 2;
const UNUSED_MANTISSA_BITS: u32 = 21;

impl Precision {
    /// Every precision from about this step on, the coarsest first.
    pub fn from_step(step: f32) -> impl Iterator<Item = Self> {
        let code = (step.recip().abs().to_bits() >> UNUSED_MANTISSA_BITS).saturating_sub(COARSEST);
        (code.min(u8::MAX.into()) as u8..=u8::MAX).map(Self)
    }

    /// The key that is nearest to `value`, unless that takes too many steps.
    ///
    /// A rotation is projected stereographically, which leaves three numbers of nearly even worth wherever
    /// its W is not close to −1.
    pub fn quantize(self, property: Property, value: [f32; 4]) -> Option<[i32; 3]> {
        let [x, y, z, w] = value;
        let point = match property {
            Property::Rotation => [x, y, z].map(|part| part / (1.0 + w)),
            Property::Scale => [x, y, z].map(|part| part - 1.0),
            Property::Translation => [x, y, z],
            Property::Weight(_) => [x, 0.0, 0.0],
        };
        let steps = point.map(|part| f64::from(part) * f64::from(self.steps()));
        let fits = steps.iter().all(|steps| steps.abs() < MAX_KEY.into());
        fits.then(|| steps.map(|steps| (steps + 0.5f64.copysign(steps)) as i32))
    }

    /// The value of a key. It is finite, and a rotation is of unit length, whatever the key is.
    #[inline(always)]
    pub fn restore(self, property: Property, [x, y, z]: [i32; 3]) -> [f32; 4] {
        let (steps, [x, y, z]) = (self.steps(), [x as f32, y as f32, z as f32]);
        let (parts, divisor) = match property {
            Property::Rotation => {
                let (unit, square, twice) = (steps * steps, x * x + y * y + z * z, 2.0 * steps);
                ([x * twice, y * twice, z * twice, unit - square], unit + square)
            }
            Property::Scale => ([x + steps, y + steps, z + steps, 0.0], steps),
            _ => ([x, y, z, 0.0], steps),
        };
        parts.map(|part| part / divisor)
    }

    #[inline]
    fn steps(self) -> f32 {
        f32::from_bits((COARSEST + u32::from(self.0)) << UNUSED_MANTISSA_BITS)
    }
}
