//! Keeps the share of texels that pass an alpha test the same in every mip.
//!
//! After Castaño, "Computing Alpha Mipmaps". Scaling alpha alone cannot split texels that filtering
//! has made equal, as in a fine mesh, so ties are dithered. Scaling would also move an edge that lies on
//! a slow ramp of alpha, to make up for thin lines elsewhere. So only texels that cover an edge may change sides.

use std::iter::successors;

use rayon::prelude::*;

use crate::picture::{Bytes4, Picture};

/// Bits for what an alpha test does to the source's texels in a region.
const SOME_PASS: u8 = 1;
const SOME_FAIL: u8 = 2;

/// An alpha test, and what it leaves of a source.
pub(crate) struct Coverage {
    /// The least alpha that passes.
    threshold: u8,
    /// The share of the source's texels that pass.
    pub share: f64,
    /// The outcomes in the source's squares of 1, 2, 4 and more texels a side, up to the whole.
    outcomes: Vec<Picture<u8>>,
}

impl Coverage {
    pub fn of(source: &Picture<Bytes4>, cutoff: f32) -> Self {
        let threshold = (cutoff * 255.0 - 1e-3).ceil().max(1.0) as u8;
        let outcome = |x, y| if source.at(x, y)[3] >= threshold { SOME_PASS } else { SOME_FAIL };
        let halved = |fine: &Picture<u8>| {
            let at = |x: u32, y: u32| fine.at(x.min(fine.size[0] - 1), y.min(fine.size[1] - 1));
            let pair = |x, y| at(2 * x, y) | at(2 * x + 1, y);
            let square = |x, y| pair(x, 2 * y) | pair(x, 2 * y + 1);
            (fine.size != [1, 1])
                .then(|| Picture::from_fn(fine.size.map(|side| side.div_ceil(2)), square))
        };
        let outcomes = successors(Some(Picture::from_fn(source.size, outcome)), halved).collect();
        let mut coverage = Self { threshold, share: 0.0, outcomes };
        coverage.share = coverage.measure(source, source.size);
        coverage
    }

    /// The outcomes under each texel, if the source is shown on `content` columns and rows.
    pub fn outcomes(&self, content: [u32; 2]) -> Picture<u8> {
        let source = self.outcomes[0].size;
        let level = (source[0] / content[0]).min(source[1] / content[1]).max(1).ilog2();
        let squares = &self.outcomes[level as usize];
        let span = |axis: usize, at: u32| {
            let last = ((at + 1) * source[axis]).div_ceil(content[axis]) - 1;
            (at * source[axis] / content[axis]) >> level..=last >> level
        };
        Picture::from_fn(content, |x, y| {
            let row = |y| span(0, x).fold(0, |all, x| all | squares.at(x, y));
            span(1, y).fold(0, |all, y| all | row(y))
        })
    }

    /// The share that passes among the first `content` columns and rows.
    pub fn measure(&self, mip: &Picture<Bytes4>, content: [u32; 2]) -> f64 {
        let passing = alphas(mip, content).filter(|&(_, alpha)| alpha >= self.threshold);
        passing.count() as f64 / (f64::from(content[0]) * f64::from(content[1]))
    }

    /// Remaps alpha so that `share` of the content passes, with none nearer than `margin` to the
    /// threshold, where compression could flip it. Wholly clear and wholly opaque texels stay so.
    pub fn restore(
        &self,
        mip: &mut Picture<Bytes4>,
        outcomes: &Picture<u8>,
        share: f64,
        margin: u8,
    ) {
        let content = outcomes.size;
        let on_edge = |&([x, y], _): &([u32; 2], u8)| outcomes.at(x, y) == SOME_PASS | SOME_FAIL;
        let mut counts = [0usize; 256];
        alphas(mip, content).filter(on_edge).for_each(|(_, alpha)| counts[usize::from(alpha)] += 1);
        let inside = outcomes.texels.iter().filter(|&&outcome| outcome == SOME_PASS).count();

        // Find the alpha at which the wanted number of texels is reached, from the most opaque down.
        let wanted = (share * outcomes.texels.len() as f64).round() as usize;
        let mut wanted = wanted.saturating_sub(inside + counts[255]);
        let mut pivot = 254;
        while pivot > 1 && counts[pivot] < wanted {
            wanted -= counts[pivot];
            pivot -= 1;
        }
        // Every pivot in an empty stretch gives the same share; the threshold itself changes least.
        while wanted == 0 && counts[pivot] == 0 && pivot > usize::from(self.threshold) {
            pivot -= 1;
        }
        let ties = alphas(mip, content).filter(on_edge);
        let ties = ties.filter(|&(_, alpha)| usize::from(alpha) == pivot);
        let mut ties: Vec<[u32; 2]> = ties.map(|(place, _)| place).collect();
        ties.sort_by_key(|&[x, y]| dither_rank(x, y));

        // Stretch the alphas on each side of the pivot over that side of the threshold.
        let passes = usize::from(self.threshold.saturating_add(margin));
        let fails = usize::from((self.threshold - 1).saturating_sub(margin));
        let table: [u8; 256] = std::array::from_fn(|alpha| match alpha.checked_sub(pivot + 1) {
            _ if alpha == 255 => 255,
            Some(above) => (passes + above * (255 - passes) / (254 - pivot)) as u8,
            None => (alpha * fails / pivot) as u8,
        });
        // Away from edges a texel stays on its source's side. Padding follows the last row or column.
        mip.par_rows_mut().enumerate().for_each(|(y, row)| {
            for (x, texel) in (0..).zip(row) {
                let alpha = texel[3];
                texel[3] = match outcomes.at(x.min(content[0] - 1), (y as u32).min(content[1] - 1))
                {
                    SOME_PASS => alpha.max(passes as u8),
                    SOME_FAIL => alpha.min(fails as u8),
                    _ => table[usize::from(alpha)],
                };
            }
        });
        // Texels at the pivot all fail so far. Let just enough of them pass, evenly spread.
        let width = mip.width();
        for [x, y] in ties.into_iter().take(wanted) {
            mip.texels[y as usize * width + x as usize][3] = passes as u8;
        }
    }
}

fn alphas(mip: &Picture<Bytes4>, content: [u32; 2]) -> impl Iterator<Item = ([u32; 2], u8)> {
    (0..content[1]).flat_map(move |y| {
        (0..content[0]).zip(mip.row(y as usize)).map(move |(x, texel)| ([x, y], texel[3]))
    })
}

/// Roberts's R2 sequence: texels of low rank are spread evenly.
fn dither_rank(x: u32, y: u32) -> u32 {
    x.wrapping_mul(0xC13F_A9A9).wrapping_add(y.wrapping_mul(0x91E1_0DA5))
}
