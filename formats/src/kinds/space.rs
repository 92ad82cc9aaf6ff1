//! Boxes and transforms, as plain arrays so that any math library can take them.

use rkyv::{Archive, Deserialize, Serialize};

/// An axis-aligned box. It is empty while `min` lies above `max`.
#[derive(Clone, Copy, Debug, PartialEq, Archive, Serialize, Deserialize)]
pub struct Aabb {
    /// The lowest corner.
    pub min: [f32; 3],
    /// The highest corner.
    pub max: [f32; 3],
}

impl Aabb {
    /// The box that holds nothing.
    pub const EMPTY: Self = Self { min: [f32::MAX; 3], max: [f32::MIN; 3] };

    /// The smallest box around `points`.
    pub fn around(points: impl IntoIterator<Item = [f32; 3]>) -> Self {
        points.into_iter().fold(Self::EMPTY, Self::with)
    }

    /// Whether the box holds nothing.
    pub fn is_empty(&self) -> bool {
        self.min[0] > self.max[0]
    }

    /// This box, grown to hold `point`.
    pub fn with(self, point: [f32; 3]) -> Self {
        self.union(Self { min: point, max: point })
    }

    /// The smallest box around both.
    pub fn union(self, other: Self) -> Self {
        Self {
            min: std::array::from_fn(|axis| self.min[axis].min(other.min[axis])),
            max: std::array::from_fn(|axis| self.max[axis].max(other.max[axis])),
        }
    }

    /// The length of each side; zeros if the box is empty.
    pub fn size(&self) -> [f32; 3] {
        std::array::from_fn(|axis| (self.max[axis] - self.min[axis]).max(0.0))
    }

    /// The smallest box around this one after a column-major affine transform.
    pub fn transformed(&self, columns: &[[f32; 4]; 4]) -> Self {
        if self.is_empty() {
            return *self;
        }
        let side = |pick: fn(f32, f32) -> f32| {
            std::array::from_fn(|row| {
                (0..3).fold(columns[3][row], |sum, axis| {
                    let factor = columns[axis][row];
                    sum + pick(factor * self.min[axis], factor * self.max[axis])
                })
            })
        };
        Self { min: side(f32::min), max: side(f32::max) }
    }

    pub(crate) fn is_finite(&self) -> bool {
        finite(&self.min) && finite(&self.max)
    }
}

impl Default for Aabb {
    fn default() -> Self {
        Self::EMPTY
    }
}

/// Scale, then rotation, then translation.
#[derive(Clone, Copy, Debug, PartialEq, Archive, Serialize, Deserialize)]
pub struct Trs {
    /// In metres.
    pub translation: [f32; 3],
    /// A unit quaternion: x, y, z, w.
    pub rotation: [f32; 4],
    /// May be negative, which mirrors, or zero.
    pub scale: [f32; 3],
}

impl Trs {
    /// The transform that changes nothing.
    pub const IDENTITY: Self =
        Self { translation: [0.0; 3], rotation: [0.0, 0.0, 0.0, 1.0], scale: [1.0; 3] };

    /// Whether no component is infinite or NaN.
    pub fn is_finite(&self) -> bool {
        finite(&self.translation) && finite(&self.rotation) && finite(&self.scale)
    }
}

impl Default for Trs {
    fn default() -> Self {
        Self::IDENTITY
    }
}

pub(crate) fn finite(values: &[f32]) -> bool {
    values.iter().all(|value| value.is_finite())
}
