//! Keeps the share of texels that pass an alpha test the same in every mip.
//!
//! After Castaño, "Computing Alpha Mipmaps". Scaling alpha alone cannot split texels that filtering
//! has made equal, as in a fine mesh, so ties are dithered.

use crate::picture::{Bytes4, Picture};

/// An alpha test, and the share of the source's texels that pass it.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Coverage {
    /// The least alpha that passes.
    threshold: u8,
    pub share: f64,
}

impl Coverage {
    pub fn of(source: &Picture<Bytes4>, cutoff: f32) -> Self {
        let mut coverage =
            Self { threshold: (cutoff * 255.0 - 1e-3).ceil().max(1.0) as u8, share: 0.0 };
        coverage.share = coverage.measure(source, source.size);
        coverage
    }

    /// The share that passes among the first `content` columns and rows.
    pub fn measure(&self, mip: &Picture<Bytes4>, content: [u32; 2]) -> f64 {
        let passing = alphas(mip, content).filter(|&(_, alpha)| alpha >= self.threshold);
        passing.count() as f64 / (f64::from(content[0]) * f64::from(content[1]))
    }

    /// Remaps alpha so that `share` of the content passes, with none nearer than `margin` to the
    /// threshold, where compression could flip it. Wholly clear and wholly opaque texels stay so.
    pub fn restore(&self, mip: &mut Picture<Bytes4>, content: [u32; 2], margin: u8) {
        let mut counts = [0usize; 256];
        alphas(mip, content).for_each(|(_, alpha)| counts[usize::from(alpha)] += 1);
        let total: usize = counts.iter().sum();

        // Find the alpha at which the wanted number of texels is reached, from the most opaque down.
        let mut wanted = ((self.share * total as f64).round() as usize).saturating_sub(counts[255]);
        let mut pivot = 254;
        while pivot > 1 && counts[pivot] < wanted {
            wanted -= counts[pivot];
            pivot -= 1;
        }
        // Every pivot in an empty stretch gives the same share; the threshold itself changes least.
        while wanted == 0 && counts[pivot] == 0 && pivot > usize::from(self.threshold) {
            pivot -= 1;
        }
        let ties = alphas(mip, content).filter(|&(_, alpha)| usize::from(alpha) == pivot);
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
        mip.update(|texel| texel[3] = table[usize::from(texel[3])]);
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
