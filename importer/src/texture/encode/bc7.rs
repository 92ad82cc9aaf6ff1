//! BC7.

use std::convert::Infallible;

use lodestone_bc7::{Alpha, Effort};
use rayon::prelude::*;

use super::{Encoder, distinct::encode_distinct};
use crate::{
    Quality,
    texture::picture::{Bytes4, Picture},
};

/// Blocks a task.
const BATCH: usize = 512;

pub(super) fn encode(picture: &Picture<Bytes4>, encoder: &Encoder) -> Vec<u8> {
    let effort = match encoder.quality {
        Quality::Draft if encoder.rdo == 0.0 => Effort::Draft,
        Quality::Draft | Quality::Normal => Effort::Normal,
        Quality::Best => Effort::Best,
    };
    let alpha = match (encoder.exact_alpha, encoder.opaque) {
        (true, _) => Alpha::Exact,
        (false, true) => Alpha::Unused,
        (false, false) => Alpha::Counted,
    };
    let Ok(blocks) = encode_distinct(picture, encoder.format, |texels| {
        let blocks = texels.as_chunks().0;
        let mut output = vec![[0; 16]; blocks.len()];
        let batches = blocks.par_chunks(BATCH).zip(output.par_chunks_mut(BATCH));
        batches.for_each(|(blocks, output)| lodestone_bc7::encode(blocks, effort, alpha, output));
        Ok::<_, Infallible>(output.into_flattened())
    });
    blocks
}
