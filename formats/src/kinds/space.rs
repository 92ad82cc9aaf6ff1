//! Boxes and transforms, as plain arrays so that any math library can take them.

use std::array::from_fn;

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
            min: from_fn(|axis| self.min[axis].min(other.min[axis])),
            max: from_fn(|axis| self.max[axis].max(other.max[axis])),
        }
    }

    /// The length of each side; zeros if the box is empty.
    pub fn size(&self) -> [f32; 3] {
        from_fn(|axis| (self.max[axis] - self.min[axis]).max(0.0))
    }

    /// The smallest box around this one after a column-major affine transform.
    pub fn transformed(&self, columns: &[[f32; 4]; 4]) -> Self {
        if self.is_empty() {
            return *self;
        }
        let side = |pick: fn(f32, f32) -> f32| {
            from_fn(|row| {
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

    /// The column-major matrix.
    pub fn matrix(&self) -> [[f32; 4]; 4] {
        let column = |axis: usize| {
            let mut vector = [0.0; 3];
            vector[axis] = self.scale[axis];
            let [x, y, z] = rotate(self.rotation, vector);
            [x, y, z, 0.0]
        };
        let [x, y, z] = self.translation;
        [column(0), column(1), column(2), [x, y, z, 1.0]]
    }

    /// Where it takes a point.
    pub fn transform_point(&self, point: [f32; 3]) -> [f32; 3] {
        let turned = rotate(self.rotation, from_fn(|axis| point[axis] * self.scale[axis]));
        from_fn(|axis| turned[axis] + self.translation[axis])
    }

    /// Whether its scale has one size on all axes, but for rounding.
    pub fn is_even(&self) -> bool {
        let size = self.scale[0].abs();
        self.scale.iter().all(|scale| (scale.abs() - size).abs() <= size * 1e-5)
    }

    /// `inner` and then this. Where that would shear, which takes a turned `inner` and a scale that is
    /// not [even](Trs::is_even), the shear is lost.
    pub fn join(self, inner: Self) -> Self {
        // A mirror passes through a rotation by mirroring its axis, and turning the other way.
        let signs = self.scale.map(f32::signum);
        let handedness: f32 = signs.iter().product();
        let b: [f32; 3] = from_fn(|axis| inner.rotation[axis] * signs[axis] * handedness);
        let ([ax, ay, az, aw], bw) = (self.rotation, inner.rotation[3]);
        let (a, across) = ([ax, ay, az], cross([ax, ay, az], b));
        let [x, y, z] = from_fn(|axis| aw * b[axis] + bw * a[axis] + across[axis]);
        Self {
            translation: self.transform_point(inner.translation),
            rotation: [x, y, z, aw * bw - (ax * b[0] + ay * b[1] + az * b[2])],
            scale: from_fn(|axis| self.scale[axis] * inner.scale[axis]),
        }
    }

    /// Whether [`Trs::join`] loses nothing.
    pub(crate) fn can_join(&self, inner: &Self) -> bool {
        self.is_even() || inner.rotation[..3].iter().all(|value| value.abs() <= 1e-6)
    }

    /// The transforms that undo it, outermost first. An axis that it flattens stays flat.
    pub(crate) fn inverse(self) -> [Self; 3] {
        let [x, y, z, w] = self.rotation;
        let scale = self.scale.map(|scale| if scale.is_normal() { 1.0 / scale } else { 0.0 });
        [
            Self { scale, ..Self::IDENTITY },
            Self { rotation: [-x, -y, -z, w], ..Self::IDENTITY },
            Self { translation: self.translation.map(|value| -value), ..Self::IDENTITY },
        ]
    }
}

impl Default for Trs {
    fn default() -> Self {
        Self::IDENTITY
    }
}

fn cross(a: [f32; 3], b: [f32; 3]) -> [f32; 3] {
    [a[1] * b[2] - a[2] * b[1], a[2] * b[0] - a[0] * b[2], a[0] * b[1] - a[1] * b[0]]
}

fn rotate([x, y, z, w]: [f32; 4], vector: [f32; 3]) -> [f32; 3] {
    let twice = cross([x, y, z], vector).map(|value| 2.0 * value);
    let across = cross([x, y, z], twice);
    from_fn(|axis| vector[axis] + w * twice[axis] + across[axis])
}

pub(crate) fn finite(values: &[f32]) -> bool {
    values.iter().all(|value| value.is_finite())
}
