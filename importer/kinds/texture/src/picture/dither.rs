//! Rounds fine values to bytes without the bands that a slow gradient would get.

use glam::Vec4;

use super::{Bytes4, Picture};

/// Rounding leaves bands that are too narrow to see where a channel changes by this many levels a texel.
const STEEP: f32 = 1.0 / 8.0;

/// Bayer's ordered dither, of one level, in the channels that change slowly. A value that is a whole
/// level stays as it is.
pub(crate) fn dithered(values: &Picture<Vec4>) -> Picture<Bytes4> {
    let [width, height] = values.size;
    Picture::from_fn(values.size, |x, y| {
        let level = |x: u32, y: u32| values.at(x, y).clamp(Vec4::ZERO, Vec4::ONE) * 255.0;
        let neighbour =
            |at: u32, len: u32| if at + 1 < len { at + 1 } else { at.saturating_sub(1) };
        let here = level(x, y);
        let others = [level(neighbour(x, width), y), level(x, neighbour(y, height))];
        let slope = (others[0] - here).abs().max((others[1] - here).abs());
        let rank = (0..3).fold(0, |rank, bit| rank << 2 | ((x ^ y) >> bit & 1) << 1 | y >> bit & 1);
        let threshold = Vec4::splat((rank as f32 + 0.5) / 64.0);
        let offset = Vec4::select(slope.cmplt(Vec4::splat(STEEP)), threshold, Vec4::splat(0.5));
        (here + offset).to_array().map(|level| level as u8)
    })
}
