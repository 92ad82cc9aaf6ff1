//! UASTC, for Basis Universal.

use lodestone_engine::Quality;
use lodestone_uastc::Effort;
use rayon::prelude::*;

use crate::picture::Bytes4;

/// The fewest blocks that are worth a task.
const BATCH: usize = 64;

pub(super) fn encode(texels: &[Bytes4], quality: Quality) -> Vec<u8> {
    let effort = quality.pick(Effort::Draft, Effort::Normal, Effort::Best);
    let blocks = texels.as_chunks().0.par_iter().with_min_len(BATCH);
    blocks.map(|block| lodestone_uastc::encode(block, effort)).collect::<Vec<_>>().into_flattened()
}
