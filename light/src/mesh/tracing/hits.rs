//! What the rays of a block have hit, named so that other instances can come and go.

use std::ops::Range;

use lodestone_formats::chunk::SunShare;

use crate::{
    mesh::level::Level,
    rays::{TargetNumbers, Visibility, interner::KeyInterner, visibility::CLEAR},
    rgb::{self, Rgb},
};

/// The end of a ray: its target in bits 0..32, and above that what glass has taken from it.
#[inline]
pub(super) fn key(target: u32, tint: Rgb) -> u64 {
    let tint = if tint == rgb::WHITE { CLEAR } else { bytemuck::cast(SunShare::new(tint)) };
    u64::from(tint ^ CLEAR) << 32 | u64::from(target)
}

/// Stands for a target that the level no longer has.
const GONE: u64 = u64::MAX;

/// The end of every ray of some points, in order.
#[derive(Debug)]
pub(crate) struct Hits {
    /// Its seen blocks are instances, numbered from 1 in the order of `ids`. Block 0 is the targets
    /// before theirs: black, and the sky.
    pub(crate) visibility: Visibility<'static>,
    pub(crate) ids: Vec<u64>,
}

impl Hits {
    /// Each point has as many of the [`keys`](key) as `counts` says.
    pub(super) fn new(level: &Level, counts: Vec<u16>, keys: &[u64]) -> Self {
        let (mut numbers, mut hits) = (KeyInterner::default(), Vec::with_capacity(keys.len()));
        keys.chunks(1024).for_each(|keys| numbers.number(keys, &mut hits));
        let located = numbers.keys().iter().zip(0..).map(|(&key, number)| {
            let target = key as u32;
            let block = level.first_targets.partition_point(|&first| first <= target);
            let first = block.checked_sub(1).map_or(0, |nth| level.first_targets[nth]);
            ((block as u64) << 32 | u64::from(target - first), (key >> 32) as u32 ^ CLEAR, number)
        });
        let mut visibility = Visibility::of_hits(located.collect(), &hits, counts);
        let mut ids = Vec::new();
        for [block, _] in visibility.seen.to_mut().iter_mut().filter(|[block, _]| *block > 0) {
            ids.push(level.instances[*block as usize - 1].instance.id);
            *block = ids.len() as u32;
        }
        Self { visibility, ids }
    }

    /// The targets of `level` that each seen block is.
    pub(crate) fn blocks(&self, level: &Level) -> Vec<Range<usize>> {
        let targets = |&[block, _]: &[u32; 2]| {
            let Some(nth) = block.checked_sub(1) else { return Some(0..Level::FIXED_TARGETS) };
            let placed = &level.instances[level.find(self.ids[nth as usize])?];
            Some(placed.first_target..placed.first_target + placed.instance.receiver_count())
        };
        let ranges = self.visibility.seen.iter().map(|seen| targets(seen).unwrap_or_default());
        ranges.map(|range| range.start as usize..range.end as usize).collect()
    }

    /// The [`key`] that each ray's end has in `level`.
    pub(crate) fn keys(&self, level: &Level) -> Vec<u64> {
        let Visibility { targets, tints, hits, .. } = &self.visibility;
        let mut keys = Vec::with_capacity(targets.len());
        for (block, run) in self.blocks(level).into_iter().zip(self.visibility.runs()) {
            keys.extend(run.map(|nth| {
                let tint = tints.get(nth).map_or(CLEAR, |&tint| bytemuck::cast(tint));
                let target = block.clone().nth(targets[nth] as usize);
                target.map_or(GONE, |target| u64::from(tint ^ CLEAR) << 32 | target as u64)
            }));
        }
        match hits {
            TargetNumbers::Narrow(hits) => hits.iter().map(|&hit| keys[hit as usize]).collect(),
            TargetNumbers::Wide(hits) => hits.iter().map(|&hit| keys[hit as usize]).collect(),
        }
    }
}
