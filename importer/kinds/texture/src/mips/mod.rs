//! Makes a chain of mips, and corrects what filtering and sampling would get wrong in it.

pub(crate) mod bleed;
pub(crate) mod coverage;
pub(crate) mod environment;

use glam::Vec4;

use crate::picture::{Picture, Texel, resample::Resampler};

/// `top` and the mips below it, `count` in all. Each is filtered from the unrounded one before.
pub(crate) fn chain<T: Texel>(top: Picture<T>, count: u32, filter: Resampler) -> Vec<Picture<T>> {
    let mut mips = vec![top];
    let mut previous: Option<Picture<Vec4>> = None;
    for _ in 1..count {
        let size = mips[mips.len() - 1].size.map(|side| (side / 2).max(1));
        let values = match &previous {
            Some(previous) => filter.resample(previous, size),
            None => filter.resample(&mips[0], size),
        };
        mips.push(values.convert(filter.space));
        previous = Some(values);
    }
    mips
}
