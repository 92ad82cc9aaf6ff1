//! A normal and a tangent in 32 bits.
//!
//! Bits 0..20 are the normal on an octahedron, ten bits an axis with zero at 511. Bits 20..30 are the
//! tangent's angle about the normal, from the basis of Duff et al., "Building an Orthonormal Basis,
//! Revisited" (2017). Bit 30 is set where the bitangent is mirrored.

use std::f32::consts::TAU;

/// WGSL source of `fn decode_frame(bits: u32) -> Frame`, with the fields of [`Frame`].
pub const FRAME_WGSL: &str = include_str!("frame.wgsl");

/// A vertex's normal and tangent. Packing moves either by less than half a degree.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Frame {
    /// A unit vector.
    pub normal: [f32; 3],
    /// A unit vector, and in `w` the sign of the bitangent, as in glTF.
    pub tangent: [f32; 4],
}

impl Frame {
    /// The stored form. A zero tangent is stored as an arbitrary one.
    pub fn pack(&self) -> u32 {
        self.pack_in_steps(1)
    }

    /// The stored form with eight bits for each of its three numbers, which compresses better and moves
    /// either vector by less than a degree and a half.
    pub fn pack_coarsely(&self) -> u32 {
        self.pack_in_steps(4)
    }

    fn pack_in_steps(&self, step: u32) -> u32 {
        let round = |value: f32| ((value + 1024.0) / step as f32 + 0.5) as u32 * step;
        // Project the normal onto the octahedron, and fold the lower half over the upper one.
        let [x, y, z] = self.normal;
        let scale = 511.0 / (x.abs() + y.abs() + z.abs()).max(f32::MIN_POSITIVE * 1024.0);
        let (mut u, mut v) = (x * scale, y * scale);
        if z < 0.0 {
            (u, v) = ((511.0 - v.abs()).copysign(u), (511.0 - u.abs()).copysign(v));
        }
        let [u, v] = [u, v].map(|value| round(value).clamp(513, 1535) - 513);
        let normal = u | v << 10;

        let [tx, ty, tz, handedness] = self.tangent;
        if [tx, ty, tz] == [0.0; 3] {
            return normal;
        }
        // The angle is measured around the rounded normal, because that is the one a shader has.
        let [_, first, second] = basis(normal);
        let along = |axis: [f32; 3]| axis[0] * tx + axis[1] * ty + axis[2] * tz;
        let angle = round(turns(along(first), along(second)) * 1024.0) & 1023;
        normal | angle << 20 | u32::from(handedness < 0.0) << 30
    }

    /// The frame that a shader gets from `bits`.
    pub fn unpack(bits: u32) -> Self {
        let [normal, first, second] = basis(bits);
        let (sin, cos) = ((bits >> 20 & 1023) as f32 * (TAU / 1024.0)).sin_cos();
        let [x, y, z] = std::array::from_fn(|axis| first[axis] * cos + second[axis] * sin);
        let handedness = if bits >> 30 == 0 { 1.0 } else { -1.0 };
        Self { normal, tangent: [x, y, z, handedness] }
    }
}

/// Moves the top eight bits of each number into a byte of its own, and all the rest into the last byte.
/// The vertex codec works on bytes.
pub(super) fn split_bytes(bits: u32) -> u32 {
    (0..3).fold(bits & 3 << 30, |bytes, field| {
        let number = bits >> (10 * field) & 1023;
        bytes | (number >> 2) << (8 * field) | (number & 3) << (24 + 2 * field)
    })
}

/// Undoes [`split_bytes`].
pub(super) fn join_bytes(bytes: u32) -> u32 {
    (0..3).fold(bytes & 3 << 30, |bits, field| {
        let number = (bytes >> (8 * field) & 255) << 2 | bytes >> (24 + 2 * field) & 3;
        bits | number << (10 * field)
    })
}

/// The stored normal, and the two axes that the tangent's angle is measured in.
fn basis(bits: u32) -> [[f32; 3]; 3] {
    let [u, v] = [bits, bits >> 10].map(|bits| (bits & 1023) as i32 - 511);
    let w = 511 - u.abs() - v.abs();
    let unfold = |value: i32| value + if value >= 0 { w.min(0) } else { -w.min(0) };
    let vector = [unfold(u), unfold(v), w].map(|value| value as f32);
    let length = vector.iter().map(|value| value * value).sum::<f32>().sqrt();
    let [x, y, z] = vector.map(|value| value / length);

    let side = if w >= 0 { 1.0 } else { -1.0 };
    let a = -1.0 / (side + z);
    let b = x * y * a;
    [[x, y, z], [1.0 + side * x * x * a, side * b, -side * x], [b, side + y * y * a, -y]]
}

/// The angle of (x, y) in turns, within 1/200,000. The C library's `atan2` is slower, and its last
/// bit differs between systems, which would change cooked bytes.
fn turns(x: f32, y: f32) -> f32 {
    let ratio = x.abs().min(y.abs()) / x.abs().max(y.abs()).max(f32::MIN_POSITIVE);
    // Abramowitz and Stegun, formula 4.4.47.
    let terms = [0.0208351, -0.085133, 0.180141, -0.3302995, 0.999866];
    let sum = terms.iter().fold(0.0, |sum, term| sum * ratio * ratio + term);
    let octant = sum * ratio / TAU;
    let quadrant = if y.abs() > x.abs() { 0.25 - octant } else { octant };
    let half = if x < 0.0 { 0.5 - quadrant } else { quadrant };
    half.copysign(y)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn packing_moves_normals_and_tangents_by_under_half_a_degree() {
        check_packing(Frame::pack, 0.5);
    }

    #[test]
    fn coarse_packing_moves_them_by_under_a_degree_and_a_half() {
        check_packing(Frame::pack_coarsely, 1.5);
    }

    fn check_packing(pack: fn(&Frame) -> u32, degrees: f32) {
        let close = |a: &[f32], b: &[f32]| {
            (0..3).map(|axis| a[axis] * b[axis]).sum::<f32>() > degrees.to_radians().cos()
        };
        for step in 0..40_000 {
            let (sin_up, cos_up) = ((step / 200) as f32 * TAU / 200.0).sin_cos();
            let (sin, cos) = ((step % 200) as f32 * TAU / 200.0).sin_cos();
            let handedness = if step % 3 == 0 { -1.0 } else { 1.0 };
            let frame = Frame {
                normal: [cos_up * cos, cos_up * sin, sin_up],
                tangent: [-sin_up * cos, -sin_up * sin, cos_up, handedness],
            };
            let stored = Frame::unpack(join_bytes(split_bytes(pack(&frame))));
            assert!(close(&frame.normal, &stored.normal), "{frame:?}");
            assert!(close(&frame.tangent, &stored.tangent), "{frame:?}");
            assert_eq!(stored.tangent[3], handedness);
        }
    }

    #[test]
    fn normals_along_an_axis_are_exact() {
        for axis in 0..6 {
            let mut normal = [0.0; 3];
            normal[axis / 2] = if axis % 2 == 0 { 1.0 } else { -1.0 };
            let tangent = [0.0; 4];
            for pack in [Frame::pack, Frame::pack_coarsely] {
                assert_eq!(Frame::unpack(pack(&Frame { normal, tangent })).normal, normal);
            }
        }
    }
}
