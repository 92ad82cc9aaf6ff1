//! Recognizes ramps and colour look-up tables.
//!
//! A shader reads their texels as entries, so each one counts, however smooth the picture looks.

use crate::picture::{Bytes4, Picture, scattered};

/// The most texels of a thin strip. A larger one is a banner or a trim.
const LARGEST_RAMP: u64 = 256 * 256;
/// The entries along each axis of a colour cube.
const CUBE_SIDES: std::ops::RangeInclusive<usize> = 8..=144;
const SAMPLE_RUNS: usize = 256;

/// Whether a picture has the shape of a ramp, or of a colour cube with its slices in one line.
pub(crate) fn is_strip(size: [u32; 2]) -> bool {
    let [short, long] = [size[0].min(size[1]), size[0].max(size[1])].map(u64::from);
    let is_ramp = long >= 8 * short && long * short <= LARGEST_RAMP;
    is_ramp || (long == short * short && (8..=65).contains(&short))
}

/// Whether a picture is a colour cube with its slices in a grid, or in Hald's order.
///
/// Any 512² picture has the texels of a cube of 64, so the shape is not enough. In every such layout
/// a row sweeps one axis of the cube again and again: smoothly, and then with a jump back.
pub(super) fn is_color_cube(picture: &Picture<Bytes4>) -> bool {
    let len = picture.texels.len();
    let fits = |&side: &usize| side.pow(3) == len && picture.width().is_multiple_of(side);
    let Some(side) = CUBE_SIDES.into_iter().find(fits) else {
        return false;
    };
    let step = |pair: &[Bytes4]| {
        let steps = (0..3).map(|channel| pair[0][channel].abs_diff(pair[1][channel]));
        steps.map(u32::from).max().unwrap_or(0)
    };
    let jumps_back = |run: usize| {
        let texels = &picture.texels[run * side..][..=side];
        let steepest = texels[..side].windows(2).map(step).max().unwrap_or(0);
        steepest > 0 && step(&texels[side - 1..]) >= 4 * steepest
    };
    let runs = SAMPLE_RUNS.min(len / side - 1);
    let sweeps = scattered(runs, len / side - 1).filter(|&run| jumps_back(run));
    sweeps.count() * 4 > runs * 3
}
