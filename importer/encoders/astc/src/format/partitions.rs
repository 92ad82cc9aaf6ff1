//! The ways of splitting a block's texels into subsets. ASTC computes each from a seed of ten bits.

use std::collections::HashSet;

use super::MAX_SUBSETS;

#[derive(Clone, Copy)]
pub(crate) struct Partition {
    pub seed: u16,
    /// For each subset, a bit for each of its texels.
    pub members: [u64; MAX_SUBSETS],
    /// For each subset, one over the number of its texels.
    pub shares: [f32; MAX_SUBSETS],
    /// For the first two subsets, the bits of `members` cut into runs of [`run_len`] texels, each
    /// with the number of its run above it.
    pub runs: [[u16; 16]; 2],
}

/// A row, unless that has too many choices of texels for a table.
pub(crate) fn run_len(width: usize) -> usize {
    if width == 8 { 4 } else { width }
}

/// The distinct partitions that use all of `subsets`. Those with the shortest borders come first,
/// since pictures have more edges than stripes.
pub(crate) fn distinct(size: [usize; 2], subsets: usize) -> Vec<Partition> {
    let mut seen = HashSet::new();
    let is_new = |partition: &Partition| {
        let mut members = partition.members;
        members.sort_unstable();
        members[MAX_SUBSETS - subsets] != 0 && seen.insert(members)
    };
    let all = (0..1024).map(|seed| Partition::new(size, subsets, seed));
    let mut partitions: Vec<_> = all.filter(is_new).collect();
    partitions.sort_by_cached_key(|partition| partition.border(size));
    partitions
}

impl Partition {
    /// Each subset has a sawtooth over the block, and a texel goes to the one that is highest there.
    fn new([width, height]: [usize; 2], subsets: usize, seed: u16) -> Self {
        let random = hash(u32::from(seed) + 1024 * (subsets as u32 - 1));
        let mut shifts = [if subsets == 3 { 6 } else { 5 }, if seed & 2 == 0 { 5 } else { 4 }];
        if seed & 1 == 1 {
            shifts.reverse();
        }
        let spacing = if width * height < 31 { 2 } else { 1 };
        let slopes = [0, 1, 2].map(|subset| {
            [0, 1].map(|axis| {
                spacing * ((random >> (8 * subset + 4 * axis) & 15).pow(2) >> shifts[axis])
            })
        });
        let mut members = [0u64; MAX_SUBSETS];
        for y in 0..height {
            for x in 0..width {
                let sawtooth = |&subset: &usize| {
                    let [across, down] = slopes[subset];
                    (across * x as u32 + down * y as u32 + (random >> (14 - 4 * subset))) & 63
                };
                // A tie goes to the first subset, and `max_by_key` takes the last.
                let subset = (0..subsets).rev().max_by_key(sawtooth).unwrap_or(0);
                members[subset] |= 1 << (y * width + x);
            }
        }
        let len = run_len(width);
        let runs = [members[0], members[1]].map(|bits| {
            let choice = |run: usize| bits.unbounded_shr((run * len) as u32) as usize % (1 << len);
            std::array::from_fn(|run| (run << len | choice(run)) as u16)
        });
        Self { seed, members, shares: members.map(|bits| (bits.count_ones() as f32).recip()), runs }
    }

    /// Twice the number of neighbouring texels that lie in different subsets.
    fn border(&self, [width, height]: [usize; 2]) -> u32 {
        let has_right = (0..height).fold(0, |rows, _| rows << width | ((1 << (width - 1)) - 1));
        let has_below = (1 << (width * (height - 1))) - 1;
        let border = |&bits: &u64| {
            let [across, down] =
                [(bits ^ bits >> 1) & has_right, (bits ^ bits >> width) & has_below];
            across.count_ones() + down.count_ones()
        };
        self.members.iter().map(border).sum()
    }
}

/// The specification's `hash52`.
fn hash(mut value: u32) -> u32 {
    value ^= value >> 15;
    value = value.wrapping_sub(value << 17);
    value = value.wrapping_add(value << 7);
    value = value.wrapping_add(value << 4);
    value ^= value >> 5;
    value = value.wrapping_add(value << 16);
    value ^= value >> 7;
    value ^= value >> 3;
    value ^= value << 6;
    value ^ value >> 17
}
