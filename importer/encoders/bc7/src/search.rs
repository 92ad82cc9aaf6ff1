//! Tries modes on a batch of blocks, one in each SIMD lane, and keeps each block's best.

use fearless_simd::prelude::*;

use crate::{
    Texels,
    block::{Block, MODES, Parity},
    line::{Lanes, Line, Plane, Rules, fit, splat},
    partitions::members,
    rank::{Shortlist, rank_partitions, rank_rotations},
};

/// What all the blocks of a batch have in common.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Class {
    /// Alpha is 255 and never read.
    Rgb,
    /// Alpha is 255, and error in it counts.
    Opaque,
    /// Alpha is this everywhere, 0 or 255, and must stay so.
    Exact(u8),
    Rgba,
}

/// How much to try.
#[derive(Clone, Copy)]
pub(crate) struct Budget {
    /// By mode: partitions or rotations.
    pub variants: [usize; 8],
    pub rounds: u32,
    pub starts: usize,
    pub polish: bool,
    /// A variant is tried if its estimate times this is below some block's least error so far.
    pub doubt: f32,
}

/// A [`Block`] in each lane.
struct Best<S: Simd> {
    error: Lanes<S>,
    mode: Lanes<S>,
    variant: Bits<S>,
    endpoints: [[[Lanes<S>; 4]; 2]; 3],
    indices: [Plane<S>; 2],
}

type Bits<S> = <Lanes<S> as SimdFloat<S>>::Bits;
type Mask<S> = <Lanes<S> as SimdBase<S>>::Mask;

struct Search<S: Simd> {
    simd: S,
    texels: [Plane<S>; 4],
    class: Class,
    budget: Budget,
    best: Best<S>,
}

/// Encodes the blocks at `places`, which are all of one class.
#[inline(always)]
pub(crate) fn encode<S: Simd>(
    simd: S,
    blocks: &[Texels],
    places: &[u32],
    class: Class,
    budget: Budget,
    output: &mut [[u8; 16]],
) {
    for places in places.chunks(Lanes::<S>::LEN) {
        let zero = splat(simd, 0.0);
        let mut search = Search {
            simd,
            texels: load(simd, blocks, places),
            class,
            budget,
            best: Best {
                error: splat(simd, f32::MAX),
                mode: zero,
                variant: zero.to_bits(),
                endpoints: [[[zero; 4]; 2]; 3],
                indices: [[zero; 16]; 2],
            },
        };
        search.one_line();
        if class != Class::Exact(0) {
            search.color_partitions();
        }
        search.two_planes();
        if class == Class::Rgba {
            search.alpha_partitions();
        }
        search.best.store(places, output);
    }
}

/// Spare lanes repeat the last block.
#[inline(always)]
fn load<S: Simd>(simd: S, blocks: &[Texels], places: &[u32]) -> [Plane<S>; 4] {
    let mut words = [splat(simd, 0.0).to_bits(); 16];
    for lane in 0..Lanes::<S>::LEN {
        let block = &blocks[places[lane.min(places.len() - 1)] as usize];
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

/// 2²³, whose lowest bits count in ones.
const UNITS: f32 = 8_388_608.0;

#[inline(always)]
fn to_float<S: Simd>(small: Bits<S>) -> Lanes<S> {
    Lanes::<S>::from_bits(small | UNITS.to_bits()) - UNITS
}

impl<S: Simd> Search<S> {
    #[inline(always)]
    fn rules(&self, mode: usize) -> Rules {
        Rules {
            endpoint_bits: MODES[mode].color_bits,
            parity: MODES[mode].parity,
            index_bits: MODES[mode].index_bits[0],
            rounds: self.budget.rounds,
            starts: self.budget.starts,
            polish: self.budget.polish,
        }
    }

    #[inline(always)]
    fn could_win(&self, estimate: Lanes<S>) -> bool {
        (estimate * self.budget.doubt)
            .simd_lt(self.best.error)
            .any_true()
    }

    /// Mode 6.
    #[inline(always)]
    fn one_line(&mut self) {
        let (simd, mut rules) = (self.simd, self.rules(6));
        let all = [splat(simd, 1.0); 16];
        let line = match self.class {
            Class::Opaque | Class::Rgba => fit(simd, &self.texels, &all, rules),
            class => {
                let alpha = if let Class::Exact(alpha) = class {
                    rules.parity = Parity::Fixed(alpha & 1);
                    alpha
                } else {
                    255
                };
                with_alpha(
                    &fit(simd, rgb::<S>(&self.texels), &all, rules),
                    splat(simd, alpha.into()),
                )
            }
        };
        self.best.error = line.error;
        self.best.mode = splat(simd, 6.0);
        self.best.endpoints[0] = line.ends;
        self.best.indices[0] = line.indices;
    }

    /// Modes 0 to 3, in which alpha is 255.
    #[inline(always)]
    fn color_partitions(&mut self) {
        let mut alpha_error = splat(self.simd, 0.0);
        for &alpha in &self.texels[3] {
            alpha_error = (alpha - 255.0).mul_add(alpha - 255.0, alpha_error);
        }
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

    /// Mode 7.
    #[inline(always)]
    fn alpha_partitions(&mut self) {
        let (texels, mut lists) = (self.texels, [self.shortlist(7)]);
        if lists[0].len > 0 {
            rank_partitions::<S, 4, 14>(self.simd, &texels, 2, &mut lists);
            self.partitions(7, &texels, &lists[0], splat(self.simd, 0.0));
        }
    }

    #[inline(always)]
    fn shortlist(&self, mode: usize) -> Shortlist<S> {
        let (len, layout) = (self.budget.variants[mode], MODES[mode]);
        Shortlist::new(
            self.simd,
            len,
            1 << layout.partition_bits,
            layout.index_bits[0],
        )
    }

    #[inline(always)]
    fn partitions<const C: usize>(
        &mut self,
        mode: usize,
        texels: &[Plane<S>; C],
        list: &Shortlist<S>,
        base_error: Lanes<S>,
    ) {
        let (simd, subsets, rules) = (self.simd, MODES[mode].subsets, self.rules(mode));
        let zero = splat(simd, 0.0);
        'ranks: for rank in 0..list.len {
            if !self.could_win(list.estimate(rank) + base_error) {
                break;
            }
            let variant = list.variant(rank);
            let mut bits = [variant; 3];
            for lane in 0..Lanes::<S>::LEN {
                for (bits, members) in bits
                    .iter_mut()
                    .zip(members(subsets, variant[lane] as usize))
                {
                    bits[lane] = members.into();
                }
            }
            let (mut error, mut indices, mut ends) = (base_error, [zero; 16], [[[zero; C]; 2]; 3]);
            for subset in 0..subsets {
                let mut members = [zero; 16];
                for (texel, member) in members.iter_mut().enumerate() {
                    *member = to_float::<S>(bits[subset] >> texel as u32 & 1);
                }
                let line = fit(simd, texels, &members, rules);
                error += line.error;
                if error.simd_ge(self.best.error).all_true() {
                    continue 'ranks;
                }
                ends[subset] = line.ends;
                for texel in 0..16 {
                    indices[texel] = line.indices[texel].mul_add(members[texel], indices[texel]);
                }
            }
            let better = self.best.improve(error, mode, variant);
            for (subset, ends) in ends[..subsets].iter().enumerate() {
                self.best.take_ends(better, subset, 0, ends);
            }
            self.best.take_indices(better, 0, &indices);
        }
    }

    /// Modes 4 and 5, in which one channel has indices of its own.
    #[inline(always)]
    fn two_planes(&mut self) {
        let (simd, variants) = (self.simd, self.budget.variants);
        let list = rank_rotations(simd, &self.texels, variants[4].max(variants[5]));
        let all = [splat(simd, 1.0); 16];
        for rank in 0..list.len {
            if !self.could_win(list.estimate(rank)) {
                break;
            }
            let rotation = list.variant(rank);
            let (mut color, mut alone) = (*rgb::<S>(&self.texels), [self.texels[3]]);
            for (channel, plane) in color.iter_mut().enumerate() {
                let is_apart = rotation.simd_eq(channel as u32 + 1);
                for (texel, value) in plane.iter_mut().enumerate() {
                    alone[0][texel] = is_apart.select(*value, alone[0][texel]);
                    *value = is_apart.select(self.texels[3][texel], *value);
                }
            }
            for (mode, swap) in [(5, 0), (4, 0), (4, 1)] {
                if rank >= variants[mode] {
                    continue;
                }
                let (layout, mut rules) = (MODES[mode], self.rules(mode));
                rules.index_bits = layout.index_bits[swap];
                let color = fit(simd, &color, &all, rules);
                if color.error.simd_ge(self.best.error).all_true() {
                    continue;
                }
                rules.endpoint_bits = layout.alpha_bits;
                rules.index_bits = layout.index_bits[1 - swap];
                let alone = fit(simd, &alone, &all, rules);
                let better =
                    self.best
                        .improve(color.error + alone.error, mode, rotation + 4 * swap as u32);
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

impl<S: Simd> Best<S> {
    /// Notes a candidate, and returns the lanes that must take its endpoints and indices.
    #[inline(always)]
    fn improve(&mut self, error: Lanes<S>, mode: usize, variant: Bits<S>) -> Mask<S> {
        let better = error.simd_lt(self.error);
        self.error = self.error.min(error);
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

    #[inline(always)]
    fn store(&self, places: &[u32], output: &mut [[u8; 16]]) {
        // Four small numbers to a word, so that few words are moved between lanes.
        let (mut ends, mut indices) = ([self.variant; 6], [self.variant; 8]);
        for (word, values) in ends.iter_mut().zip(self.endpoints.as_flattened()) {
            *word = to_word::<S>(values);
        }
        for (word, values) in indices
            .iter_mut()
            .zip(self.indices.as_flattened().as_chunks().0)
        {
            *word = to_word::<S>(values);
        }
        for (lane, &place) in places.iter().enumerate() {
            let mut block = Block {
                mode: self.mode[lane] as u8,
                variant: self.variant[lane] as u8,
                ..Block::default()
            };
            for (bytes, word) in block.endpoints.as_flattened_mut().iter_mut().zip(&ends) {
                *bytes = word[lane].to_le_bytes();
            }
            for (bytes, word) in block
                .indices
                .as_flattened_mut()
                .as_chunks_mut()
                .0
                .iter_mut()
                .zip(&indices)
            {
                *bytes = word[lane].to_le_bytes();
            }
            output[place as usize] = block.pack();
        }
    }
}

#[inline(always)]
fn to_word<S: Simd>(bytes: &[Lanes<S>; 4]) -> Bits<S> {
    let mut word = (bytes[3] + UNITS).to_bits();
    for &byte in bytes[..3].iter().rev() {
        word = word << 8 | (byte + UNITS).to_bits() & 255;
    }
    word
}
