//! BC7, through Lodestone's own encoder.

use lodestone_bc7::{Alpha, Effort, Texels, Tradeoff};
use rayon::prelude::*;

use super::{Encoder, rdo};
use crate::picture::{Bytes4, Picture};

/// Blocks a task.
const BATCH: usize = 256;

fn alpha(encoder: &Encoder) -> Alpha {
    match (encoder.exact_alpha, encoder.opaque) {
        (true, _) => Alpha::Exact,
        (false, true) => Alpha::Unused,
        (false, false) => Alpha::Counted,
    }
}

pub(super) fn encode(texels: &[Bytes4], encoder: &Encoder) -> Vec<u8> {
    let effort = encoder.quality.pick(Effort::Draft, Effort::Normal, Effort::Best);
    let blocks = texels.as_chunks().0;
    let mut output = vec![[0; 16]; blocks.len()];
    let batches = blocks.par_chunks(BATCH).zip(output.par_chunks_mut(BATCH));
    batches
        .for_each(|(blocks, output)| lodestone_bc7::encode(blocks, effort, alpha(encoder), output));
    output.into_flattened()
}

/// Gives up `encoder.rdo` decibels for blocks that compress better.
pub(super) fn optimize(picture: &Picture<Bytes4>, encoder: &Encoder, encoded: &mut [u8]) {
    let (alpha, window) = (alpha(encoder), encoder.quality.pick(256, 1024, 2048));
    rdo::spend(
        picture,
        encoder,
        encoded.as_chunks_mut().0,
        |source, bytes| error(source, &lodestone_bc7::decode(bytes), alpha),
        |texels, columns, lambda, blocks| {
            let tradeoff = Tradeoff { lambda, window };
            lodestone_bc7::optimize(texels.as_chunks().0, columns, alpha, tradeoff, blocks);
        },
    );
}

fn error(source: &[Bytes4], decoded: &Texels, alpha: Alpha) -> u32 {
    let mut sums = [0; 4];
    for (source, decoded) in source.iter().zip(decoded) {
        for (channel, sum) in sums.iter_mut().enumerate() {
            *sum += u32::from(source[channel].abs_diff(decoded[channel])).pow(2);
        }
    }
    sums[..if alpha == Alpha::Unused { 3 } else { 4 }].iter().sum()
}
