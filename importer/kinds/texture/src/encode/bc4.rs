//! BC4 and BC5, through Lodestone's own encoder. `CHANNELS` is 1 for the first and 2 for the second.

use std::array;

use lodestone_bc4::{Effort, Values};
use rayon::prelude::*;

use super::{Encoder, distinct::gather, rdo};
use crate::picture::{Bytes4, Picture};

/// The fewest blocks in a task.
const BATCH: usize = 1024;

/// A picture's blocks, of `LEN` bytes each. Finding repeats would take longer than encoding them.
pub(super) fn encode<const CHANNELS: usize, const LEN: usize>(
    picture: &Picture<Bytes4>,
    encoder: &Encoder,
) -> Vec<u8> {
    let effort = encoder.quality.pick(Effort::Draft, Effort::Normal, Effort::Best);
    let [columns, rows] = encoder.format.blocks(picture.size).map(|count| count as usize);
    let band_rows = BATCH.div_ceil(columns);
    let mut encoded = vec![[0; LEN]; columns * rows];
    encoded.par_chunks_mut(band_rows * columns).enumerate().for_each(|(band, output)| {
        let first = band * band_rows;
        let texels = gather(picture, [4, 4], first..first + output.len() / columns);
        lodestone_bc4::encode(&values::<CHANNELS>(&texels), effort, halves(output));
    });
    if encoder.rdo > 0.0 {
        rdo::spend(picture, encoder, &mut encoded, error, |texels, columns, lambda, blocks| {
            let values = values::<CHANNELS>(texels);
            lodestone_bc4::optimize(&values, columns, CHANNELS, lambda, halves(blocks));
        });
    }
    encoded.into_flattened()
}

fn halves<const LEN: usize>(blocks: &mut [[u8; LEN]]) -> &mut [[u8; 8]] {
    blocks.as_flattened_mut().as_chunks_mut().0
}

fn channel(block: &[Bytes4; 16], channel: usize) -> Values {
    // Shifting whole words lets this be vectorized.
    array::from_fn(|texel| (u32::from_le_bytes(block[texel]) >> (8 * channel)) as u8)
}

/// The first channels of each block, one after the other.
fn values<const CHANNELS: usize>(texels: &[Bytes4]) -> Vec<Values> {
    let split = |block| array::from_fn::<_, CHANNELS, _>(|number| channel(block, number));
    texels.as_chunks().0.iter().map(split).collect::<Vec<_>>().into_flattened()
}

fn error<const LEN: usize>(source: &[Bytes4], bytes: &[u8; LEN]) -> u32 {
    let mut sum = 0;
    for (number, half) in bytes.as_chunks().0.iter().enumerate() {
        let values = channel(&source.as_chunks().0[0], number);
        for (value, decoded) in values.into_iter().zip(lodestone_bc4::decode(half)) {
            sum += u32::from(value.abs_diff(decoded)).pow(2);
        }
    }
    sum
}
