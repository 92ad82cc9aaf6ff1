//! Tries modes on a batch of blocks, one in each SIMD lane, and keeps each block's best.

use fearless_simd::prelude::*;
use lodestone_lanes::{Bits, Lanes, Mask, splat, to_float, to_word};

use crate::{
    Texels,
    block::{Block, MODES, PBits},
    endpoints::EndpointFormat,
    line::{FitSettings, Line, Plane, fit},
    partitions::members,
    rank::{Shortlist, rank_partitions, rank_rotations},
};

/// What all the blocks of a batch have in common about alpha, which decides the modes to try.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum AlphaClass {
    /// Alpha is 255 and never read.
    Rgb,
    /// Alpha is 255, and error in it counts.
    Opaque,
    /// Alpha is this everywhere, 0 or 255, and must stay so.
    Exact(u8),
    /// Alpha is not 255 everywhere, and error in it counts.
    Rgba,
}

/// How much to try.
#[derive(Clone, Copy)]
pub(crate) struct SearchBudget {
    /// For each mode, how many of its best partitions or rotations to fit.
    pub variants: [usize; 8],
    pub rounds: u32,
    pub starts: usize,
    pub polish: bool,
    /// A variant is fitted only if its estimate times this is below the block's least error so
    /// far. Lower values trust the estimates less, and fit more.
    pub estimate_scale: f32,
}

/// The best [`Block`] so far in each lane, and its squared error.
struct BestBlocks<S: Simd> {
    error: Lanes<S>,
    mode: Lanes<S>,
    variant: Bits<S>,
    endpoints: [[[Lanes<S>; 4]; 2]; 3],
    indices: [Plane<S>; 2],
}

struct Search<S: Simd> {
    simd: S,
    texels: [Plane<S>; 4],
    class: AlphaClass,
    budget: SearchBudget,
    best: BestBlocks<S>,
}

/// Encodes the blocks at `numbers`, which are all of one class.
#[inline(always)]
pub(crate) fn encode<S: Simd>(
    simd: S,
    blocks: &[Texels],
    numbers: &[u32],
    class: AlphaClass,
    budget: SearchBudget,
    output: &mut [[u8; 16]],
) {
    for numbers in numbers.chunks(Lanes::<S>::LEN) {
        let zero = splat(simd, 0.0);
        let mut search = Search {
            simd,
            texels: load(simd, blocks, numbers),
            class,
            budget,
            best: BestBlocks {
                error: splat(simd, f32::MAX),
                mode: zero,
                variant: zero.to_bits(),
                endpoints: [[[zero; 4]; 2]; 3],
                indices: [[zero; 16]; 2],
            },
        };
        // Mode 6 suits every block and needs no ranking, so it sets the error that the others must
        // beat.
        search.fit_mode_6();
        // These modes decode alpha as 255, which a clear block must not get.
        if class != AlphaClass::Exact(0) {
            search.try_modes_0_to_3();
        }
        search.try_modes_4_and_5();
        if class == AlphaClass::Rgba {
            search.try_mode_7();
        }
        search.best.store(numbers, output);
    }
}

/// Transposes blocks into one vector for each texel and channel. Spare lanes repeat the last block.
#[inline(always)]
fn load<S: Simd>(simd: S, blocks: &[Texels], numbers: &[u32]) -> [Plane<S>; 4] {
    let mut words = [splat(simd, 0.0).to_bits(); 16];
    for lane in 0..Lanes::<S>::LEN {
        let block = &blocks[numbers[lane.min(numbers.len() - 1)] as usize];
        for (word, &texel) in words.iter_mut().zip(block) {
            word[lane] = u32::from_le_bytes(texel);
        }
    }
    let mut texels = [[splat(simd, 0.0); 16]; 4];
    for (channel, plane) in texels.iter_mut().enumerate() {
        for (value, &word) in plane.iter_mut().zip(&words) {
            *value = to_float::<S>(word >> (8 * channel as u32) & 255);
        }
    }
    texels
}

impl<S: Simd> Search<S> {
    #[inline(always)]
    fn settings(&self, mode: usize) -> FitSettings {
        FitSettings {
            endpoints: EndpointFormat { bits: MODES[mode].color_bits, p_bit: MODES[mode].p_bit },
            index_bits: MODES[mode].index_bits[0],
            rounds: self.budget.rounds,
            starts: self.budget.starts,
            polish: self.budget.polish,
        }
    }

    /// The error to beat with a variant of this estimate. It is 0 in the lanes where the variant is
    /// not worth fitting, so that they ignore it even if it is fitted for their neighbours.
    #[inline(always)]
    fn error_to_beat(&self, estimate: Lanes<S>) -> Lanes<S> {
        let could_win = (estimate * self.budget.estimate_scale).simd_lt(self.best.error);
        could_win.select(self.best.error, splat(self.simd, 0.0))
    }

    /// Fits mode 6: one line through all four channels.
    #[inline(always)]
    fn fit_mode_6(&mut self) {
        let (simd, mut settings) = (self.simd, self.settings(6));
        let all = [splat(simd, 1.0); 16];
        // Where alpha is unread or must stay exact, only the colour is fitted.
        let line = match self.class {
            AlphaClass::Opaque | AlphaClass::Rgba => fit(simd, &self.texels, &all, settings),
            class => {
                let alpha = if let AlphaClass::Exact(alpha) = class {
                    settings.endpoints.p_bit = PBits::Fixed(alpha & 1);
                    alpha
                } else {
                    255
                };
                with_alpha(
                    &fit(simd, rgb::<S>(&self.texels), &all, settings),
                    splat(simd, alpha.into()),
                )
            }
        };
        self.best.error = line.error;
        self.best.mode = splat(simd, 6.0);
        self.best.endpoints[0] = line.ends;
        self.best.indices[0] = line.indices;
    }

    /// Tries modes 0 to 3: two or three subsets, with no alpha.
    #[inline(always)]
    fn try_modes_0_to_3(&mut self) {
        // These modes decode alpha as 255, so they start with that much error.
        let mut alpha_error = splat(self.simd, 0.0);
        for &alpha in &self.texels[3] {
            alpha_error = (alpha - 255.0).mul_add(alpha - 255.0, alpha_error);
        }
        // Modes with the same number of subsets are ranked together.
        for modes in [[1, 3], [0, 2]] {
            if alpha_error.simd_ge(self.best.error).all_true() {
                return;
            }
            let mut lists = [self.shortlist(modes[0]), self.shortlist(modes[1])];
            if lists[0].len + lists[1].len == 0 {
                continue;
            }
            let texels = *rgb::<S>(&self.texels);
            rank_partitions::<S, 3, 9>(self.simd, &texels, MODES[modes[0]].subsets, &mut lists);
            for (mode, list) in modes.into_iter().zip(&lists) {
                self.partitions(mode, &texels, list, alpha_error);
            }
        }
    }

    /// Tries mode 7: two subsets, with alpha.
    #[inline(always)]
    fn try_mode_7(&mut self) {
        let (texels, mut lists) = (self.texels, [self.shortlist(7)]);
        if lists[0].len > 0 {
            rank_partitions::<S, 4, 14>(self.simd, &texels, 2, &mut lists);
            self.partitions(7, &texels, &lists[0], splat(self.simd, 0.0));
        }
    }

    #[inline(always)]
    fn shortlist(&self, mode: usize) -> Shortlist<S> {
        let (len, layout) = (self.budget.variants[mode], MODES[mode]);
        Shortlist::new(self.simd, len, 1 << layout.partition_bits, layout.index_bits[0])
    }

    /// Fits the partitions in `list`, best first. `base_error` is the error of the channels that
    /// the mode does not store.
    #[inline(always)]
    fn partitions<const C: usize>(
        &mut self,
        mode: usize,
        texels: &[Plane<S>; C],
        list: &Shortlist<S>,
        base_error: Lanes<S>,
    ) {
        let (simd, subsets, settings) = (self.simd, MODES[mode].subsets, self.settings(mode));
        let zero = splat(simd, 0.0);
        'ranks: for rank in 0..list.len {
            let to_beat = self.error_to_beat(list.estimate(rank) + base_error);
            if to_beat.simd_eq(0.0).all_true() {
                break;
            }
            // Each lane has a partition of its own, so its members are looked up lane by lane.
            let variant = list.variant(rank);
            let mut bits = [variant; 3];
            for lane in 0..Lanes::<S>::LEN {
                for (bits, members) in bits.iter_mut().zip(members(subsets, variant[lane] as usize))
                {
                    bits[lane] = members.into();
                }
            }
            // Fit one subset after another, and give up as soon as no lane can win.
            let (mut error, mut indices, mut ends) = (base_error, [zero; 16], [[[zero; C]; 2]; 3]);
            for subset in 0..subsets {
                let mut members = [zero; 16];
                for (texel, member) in members.iter_mut().enumerate() {
                    *member = to_float::<S>(bits[subset] >> texel as u32 & 1);
                }
                let line = fit(simd, texels, &members, settings);
                error += line.error;
                if error.simd_ge(to_beat).all_true() {
                    continue 'ranks;
                }
                ends[subset] = line.ends;
                for texel in 0..16 {
                    indices[texel] = line.indices[texel].mul_add(members[texel], indices[texel]);
                }
            }
            let better = self.best.improve(error, to_beat, mode, variant);
            for (subset, ends) in ends[..subsets].iter().enumerate() {
                self.best.take_ends(better, subset, 0, ends);
            }
            self.best.take_indices(better, 0, &indices);
        }
    }

    /// Tries modes 4 and 5, in which one channel has indices of its own.
    #[inline(always)]
    fn try_modes_4_and_5(&mut self) {
        let (simd, variants) = (self.simd, self.budget.variants);
        let list = rank_rotations(simd, &self.texels, variants[4].max(variants[5]));
        let all = [splat(simd, 1.0); 16];
        for rank in 0..list.len {
            let mut to_beat = self.error_to_beat(list.estimate(rank));
            if to_beat.simd_eq(0.0).all_true() {
                break;
            }
            // In each lane, swap the rotation's channel with alpha.
            let rotation = list.variant(rank);
            let (mut color, mut alone) = (*rgb::<S>(&self.texels), [self.texels[3]]);
            for (channel, plane) in color.iter_mut().enumerate() {
                let is_apart = rotation.simd_eq(channel as u32 + 1);
                for (texel, value) in plane.iter_mut().enumerate() {
                    alone[0][texel] = is_apart.select(*value, alone[0][texel]);
                    *value = is_apart.select(self.texels[3][texel], *value);
                }
            }
            // Mode 4 can give its wider indices to either plane. The two planes are fitted apart.
            for (mode, swap) in [(5, 0), (4, 0), (4, 1)] {
                if rank >= variants[mode] {
                    continue;
                }
                let (layout, mut settings) = (MODES[mode], self.settings(mode));
                settings.index_bits = layout.index_bits[swap];
                let color = fit(simd, &color, &all, settings);
                if color.error.simd_ge(to_beat).all_true() {
                    continue;
                }
                settings.endpoints.bits = layout.alpha_bits;
                settings.index_bits = layout.index_bits[1 - swap];
                let alone = fit(simd, &alone, &all, settings);
                let error = color.error + alone.error;
                let better = self.best.improve(error, to_beat, mode, rotation + 4 * swap as u32);
                to_beat = to_beat.min(error);
                self.best.take_ends(better, 0, 0, &color.ends);
                self.best.take_ends(better, 0, 3, &alone.ends);
                self.best.take_indices(better, 0, &color.indices);
                self.best.take_indices(better, 1, &alone.indices);
            }
        }
    }
}

#[inline(always)]
fn rgb<S: Simd>(texels: &[Plane<S>; 4]) -> &[Plane<S>; 3] {
    let [color @ .., _] = texels;
    color
}

#[inline(always)]
fn with_alpha<S: Simd>(line: &Line<S, 3>, alpha: Lanes<S>) -> Line<S, 4> {
    let [[r0, g0, b0], [r1, g1, b1]] = line.ends;
    Line {
        ends: [[r0, g0, b0, alpha], [r1, g1, b1, alpha]],
        indices: line.indices,
        error: line.error,
    }
}

impl<S: Simd> BestBlocks<S> {
    /// Records a candidate, and returns the lanes where it is below `to_beat`. Those must then take
    /// its endpoints and indices.
    #[inline(always)]
    fn improve(
        &mut self,
        error: Lanes<S>,
        to_beat: Lanes<S>,
        mode: usize,
        variant: Bits<S>,
    ) -> Mask<S> {
        let better = error.simd_lt(to_beat);
        self.error = better.select(error, self.error);
        self.mode = better.select(splat(error.token(), mode as f32), self.mode);
        self.variant = Select::<Bits<S>>::select(better, variant, self.variant);
        better
    }

    #[inline(always)]
    fn take_ends<const C: usize>(
        &mut self,
        lanes: Mask<S>,
        subset: usize,
        first_channel: usize,
        ends: &[[Lanes<S>; C]; 2],
    ) {
        for (kept, end) in self.endpoints[subset].iter_mut().zip(ends) {
            for (kept, &value) in kept[first_channel..].iter_mut().zip(end) {
                *kept = lanes.select(value, *kept);
            }
        }
    }

    #[inline(always)]
    fn take_indices(&mut self, lanes: Mask<S>, plane: usize, indices: &Plane<S>) {
        for (kept, &index) in self.indices[plane].iter_mut().zip(indices) {
            *kept = lanes.select(index, *kept);
        }
    }

    /// Packs the block of each lane into `output`.
    #[inline(always)]
    fn store(&self, numbers: &[u32], output: &mut [[u8; 16]]) {
        // Reading one lane of a vector is slow, so four values are packed into each word first.
        let (mut ends, mut indices) = ([self.variant; 6], [self.variant; 8]);
        for (word, values) in ends.iter_mut().zip(self.endpoints.as_flattened()) {
            *word = to_word::<S>(values);
        }
        for (word, values) in indices.iter_mut().zip(self.indices.as_flattened().as_chunks().0) {
            *word = to_word::<S>(values);
        }
        for (lane, &number) in numbers.iter().enumerate() {
            let mut block = Block {
                mode: self.mode[lane] as u8,
                variant: self.variant[lane] as u8,
                ..Block::default()
            };
            for (bytes, word) in block.endpoints.as_flattened_mut().iter_mut().zip(&ends) {
                *bytes = word[lane].to_le_bytes();
            }
            for (bytes, word) in
                block.indices.as_flattened_mut().as_chunks_mut().0.iter_mut().zip(&indices)
            {
                *bytes = word[lane].to_le_bytes();
            }
            output[number as usize] = block.pack();
        }
    }
}
