//! Normal maps: their layouts, their length, and making one from heights.

use std::ops::RangeInclusive;

use glam::{Vec3, Vec4};
use image::DynamicImage;
use lodestone_formats::texture::{Channels, Wrap};

use super::{Bytes4, Picture, Space, Texel, from_image, resample::wrapped};

/// Where a source keeps X and Y, if it keeps no Z.
pub(crate) enum TwoChannels {
    /// As BC5 does.
    RedGreen,
    /// As ASTC and Basis do, with X in each of R, G and B.
    GreyAlpha,
    /// The old "DXT5nm" trick.
    AlphaGreen,
}

impl TwoChannels {
    pub fn detect(picture: &Picture<Bytes4>) -> Option<Self> {
        let all = |test: fn(&Bytes4) -> bool| picture.texels.iter().all(test);
        let is_grey = |&[r, g, b, _]: &Bytes4| r.abs_diff(g) <= 8 && g.abs_diff(b) <= 8;
        if all(|texel| texel[3] >= 254) {
            all(|texel| texel[2] == 0).then_some(Self::RedGreen)
        } else if all(is_grey) {
            Some(Self::GreyAlpha)
        } else {
            all(|texel| texel[0] >= 247).then_some(Self::AlphaGreen)
        }
    }
}

fn signed(byte: u8) -> f32 {
    f32::from(byte) / 127.5 - 1.0
}

fn unsigned(value: f32) -> u8 {
    (value * 127.5 + 128.0) as u8
}

fn with_z(x: u8, y: u8) -> Bytes4 {
    let z = (1.0 - signed(x).powi(2) - signed(y).powi(2)).max(0.0).sqrt();
    [x, y, unsigned(z), 255]
}

/// Brings a source to XYZ at unit length. Texels that are as near to it as bytes allow are kept.
pub(crate) fn tidy(picture: &mut Picture<Bytes4>) {
    match TwoChannels::detect(picture) {
        Some(TwoChannels::RedGreen) => rebuild_z(picture, Channels::NormalRg),
        Some(TwoChannels::GreyAlpha) => rebuild_z(picture, Channels::NormalRa),
        Some(TwoChannels::AlphaGreen) => {
            picture.update(|texel| *texel = with_z(texel[3], texel[1]))
        }
        None => {}
    }
    // The squares of the lengths from 0.99 to 1.01, in 255ths.
    const NEAR_UNIT: RangeInclusive<i32> = 63_732..=66_332;
    picture.update(|texel| {
        let square = |byte: u8| (2 * i32::from(byte) - 255).pow(2);
        if !NEAR_UNIT.contains(&(square(texel[0]) + square(texel[1]) + square(texel[2]))) {
            let normal = Vec3::new(signed(texel[0]), signed(texel[1]), signed(texel[2]));
            let length = normal.length();
            // Mid grey has no direction.
            let unit = if length < 0.02 { Vec3::Z } else { normal / length };
            *texel = [unsigned(unit.x), unsigned(unit.y), unsigned(unit.z), 255];
        }
    });
}

/// Turns a normal map that is laid out as `channels` into XYZ.
pub(crate) fn rebuild_z(picture: &mut Picture<Bytes4>, channels: Channels) {
    let y = if channels == Channels::NormalRa { 3 } else { 1 };
    picture.update(|texel| *texel = with_z(texel[0], texel[y]));
}

/// The normals of a surface on which white is `height` texels above black.
pub(crate) fn from_heights<T: Texel>(
    image: &DynamicImage,
    height: f32,
    wrap: [Wrap; 2],
) -> Picture<T> {
    let heights: Picture<Vec4> = from_image(image, false, Space::default());
    let size = heights.size;
    let slope = |place: [u32; 2], axis: usize| {
        let [before, after] = [-1, 1].map(|step| {
            let mut place = place;
            place[axis] = wrapped(i64::from(place[axis]) + step, size[axis], wrap[axis]) as u32;
            place
        });
        // At a clamped edge the difference spans one texel, not two.
        let run = match wrap[axis] {
            Wrap::Clamp => (after[axis] - before[axis]).max(1),
            _ => 2,
        };
        let rise = heights.at(after[0], after[1]).x - heights.at(before[0], before[1]).x;
        rise * height / run as f32
    };
    Picture::from_fn(size, |x, y| {
        // Rows run down and +Y is up.
        let normal = Vec3::new(-slope([x, y], 0), slope([x, y], 1), 1.0).normalize_or(Vec3::Z);
        let mut texel = [T::zeroed()];
        T::store(&[(normal * 0.5 + 0.5).extend(1.0)], Space::default(), &mut texel);
        texel[0]
    })
}
