//! How light is stored.

use bytemuck::{Pod, Zeroable};

/// Three 9-bit mantissas that share a 5-bit exponent, as in the GPU format RGB9E5.
///
/// ```wgsl
/// let rgb = vec3f(vec3(w, w >> 9u, w >> 18u) & vec3(511u)) * exp2(f32(w >> 27u) - 24.0);
/// ```
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Pod, Zeroable)]
#[repr(transparent)]
pub struct Rgb9e5(u32);

impl Rgb9e5 {
    /// No light.
    pub const BLACK: Self = Self(0);
    /// The largest value of a channel.
    pub const MAX: f32 = 65408.0;

    /// The nearest value to `rgb`. Negative numbers and NaN become 0.
    #[inline]
    pub fn new(rgb: [f32; 3]) -> Self {
        // Plain comparisons and no casts, so that loops over this are vectorised.
        let greater = |a: f32, b: f32| if a > b { a } else { b };
        let clamp = |c: f32| -greater(-greater(c, 0.0), -Self::MAX);
        let rgb = [clamp(rgb[0]), clamp(rgb[1]), clamp(rgb[2])];
        let largest = greater(rgb[0], greater(rgb[1], rgb[2]));
        // Rounding to nine bits first lets a carry raise the exponent.
        let exponent = ((largest.to_bits() + 0x4000) >> 23).saturating_sub(127 - 16);
        let scale = f32::from_bits((127 + 24 - exponent) << 23);
        let round = |c: f32| (c * scale + (1 << 23) as f32).to_bits() & 511;
        Self(round(rgb[0]) | round(rgb[1]) << 9 | round(rgb[2]) << 18 | exponent << 27)
    }

    /// Linear red, green and blue.
    #[inline]
    pub fn rgb(self) -> [f32; 3] {
        let scale = f32::from_bits(((self.0 >> 27) + 127 - 24) << 23);
        let channel = |shift: u32| (self.0 >> shift & 511) as i32 as f32 * scale;
        [channel(0), channel(9), channel(18)]
    }
}

/// The share of direct sunlight that arrives, by channel: `unpack4x8unorm(w).rgb`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Pod, Zeroable)]
#[repr(transparent)]
pub struct SunShare(u32);

impl SunShare {
    /// Full shadow.
    pub const NONE: Self = Self(0);

    /// The nearest value to `rgb`, whose channels are from 0 to 1.
    #[inline]
    pub fn new(rgb: [f32; 3]) -> Self {
        let [r, g, b] = rgb.map(|c| (c * 255.0 + 0.5) as u8);
        Self(u32::from_le_bytes([r, g, b, 0]))
    }

    /// Red, green and blue, from 0 to 1.
    #[inline]
    pub fn rgb(self) -> [f32; 3] {
        [0, 8, 16].map(|shift| (self.0 >> shift & 255) as f32 / 255.0)
    }
}

/// The light at one corner of a face, as the GPU takes it: a `vec2<u32>`.
///
/// Corners are not stored. They are mixed from a chunk's faces, with the light groups' gains.
/// A surface with normal `n` receives
/// `irradiance + sun × sun colour × sun gain × max(0, -n · sun direction)`, and its radiance is
/// `emit × gain + albedo × that / π`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Pod, Zeroable)]
#[repr(C)]
pub struct Corner {
    /// Irradiance from everything but direct sunlight.
    pub irradiance: Rgb9e5,
    /// How much direct sunlight arrives.
    pub sun: SunShare,
}

/// Where an ambient cube was measured.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Pod, Zeroable)]
#[repr(C)]
pub struct Probe {
    /// The voxel, in the chunk, at whose centre it stands.
    pub cell: [u8; 3],
    /// The distance to its neighbours, in voxels.
    pub spacing: u8,
    /// How much direct sunlight arrives.
    pub sun: SunShare,
}

/// Irradiance on a surface of each [`Facing`](super::Facing).
pub type AmbientCube = [Rgb9e5; 6];

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn shared_exponents_follow_the_gpu_format() {
        assert_eq!(Rgb9e5::new([1.0, 0.5, 0.0]).0, 256 | 128 << 9 | 16 << 27);
        assert_eq!(Rgb9e5::new([0.0, -1.0, f32::NAN]), Rgb9e5::BLACK);
        assert_eq!(Rgb9e5::new([f32::INFINITY; 3]).0, u32::MAX);
        assert_eq!(Rgb9e5::new([1.9999; 3]).rgb(), [2.0; 3]);
    }
}
