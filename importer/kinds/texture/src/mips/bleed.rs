//! Gives clear texels their neighbours' colour.
//!
//! A GPU blends texels without regard to alpha, so whatever an artist left under zero alpha would
//! show as a fringe. Far from the picture the fill is flat, which encodes fast and compresses well.

use lodestone_formats::texture::Wrap;
use rayon::prelude::*;

use crate::picture::{Bytes4, Picture, resample::wrapped};

/// Replaces the colour of the texels whose alpha is zero: all of them if `fills_far`, and else only
/// those that a sampler blends with visible ones.
pub(crate) fn bleed(picture: &mut Picture<Bytes4>, wrap: [Wrap; 2], fills_far: bool) {
    if picture.texels.iter().all(|texel| texel[3] != 0) {
        return;
    }
    // The texels that bilinear filtering reaches take their direct neighbours' colour.
    let [width, height] = picture.size;
    let ring_of_row = |y: u32| {
        let rows = [-1, 0, 1].map(|dy| picture.row(wrapped(i64::from(y) + dy, height, wrap[1])));
        let ring = (0..width as usize).filter_map(move |x| {
            if rows[1][x][3] != 0 {
                return None;
            }
            let columns = [-1, 0, 1].map(|dx| wrapped(x as i64 + dx, width, wrap[0]));
            let around = rows.map(|row| columns.map(|x| row[x]));
            let color = average(around.as_flattened());
            (color[3] != 0).then_some((y as usize * width as usize + x, color))
        });
        ring.collect::<Vec<_>>()
    };
    let ring: Vec<_> = (0..height).into_par_iter().map(ring_of_row).collect();
    if fills_far {
        fill_from_coarser(picture);
    }
    for (index, [r, g, b, _]) in ring.into_iter().flatten() {
        picture.texels[index] = [r, g, b, 0];
    }
}

/// The alpha-weighted mean colour, with the largest alpha.
fn average(texels: &[Bytes4]) -> Bytes4 {
    let alpha = texels.iter().fold(0, |most, texel| texel[3].max(most));
    if alpha == 0 {
        return [0; 4];
    }
    let mut sums = [0u32; 4];
    for &[r, g, b, a] in texels {
        for (sum, value) in sums.iter_mut().zip([r, g, b, 1]) {
            *sum += u32::from(value) * u32::from(a);
        }
    }
    let mean = |channel: usize| ((sums[channel] + sums[3] / 2) / sums[3]) as u8;
    [mean(0), mean(1), mean(2), alpha]
}

/// The pull-push fill of Gortler et al., "The Lumigraph", without its smoothing.
fn fill_from_coarser(picture: &mut Picture<Bytes4>) {
    let [width, height] = picture.size;
    if picture.size == [1, 1] {
        return;
    }
    let mut coarse = Picture::from_fn(picture.size.map(|side| side.div_ceil(2)), |x, y| {
        let at = |dx: u32, dy: u32| {
            picture.at((2 * x + dx).min(width - 1), (2 * y + dy).min(height - 1))
        };
        average(&[at(0, 0), at(1, 0), at(0, 1), at(1, 1)])
    });
    fill_from_coarser(&mut coarse);
    picture.par_rows_mut().enumerate().for_each(|(y, row)| {
        let parents = coarse.row(y / 2);
        for (x, texel) in row.iter_mut().enumerate() {
            if texel[3] == 0 {
                let [r, g, b, _] = parents[x / 2];
                *texel = [r, g, b, 0];
            }
        }
    });
}
