//! Estimates the error of every donor's endpoints on a block, so that only a few need to be tried. Here
//! a SIMD lane is a donor, and a vector has eight on every instruction set.
//!
//! The error has three parts. What lies off the donor's line comes from the block's second moments.
//! What lies past the ends of that line comes from the block's two outermost texels. The rest is the
//! step between two indices, which depends on the donor alone.

use fearless_simd::{f32x4, f32x8, i32x8, prelude::*, u32x8};

use crate::donor::{Donor, TargetBlock};

/// The lowest bits of an estimate, which give way to its donor's slot.
pub(crate) const SLOT_BITS: u32 = 11;

/// The pairs of channels in the lower half of a symmetric matrix.
#[rustfmt::skip]
const PAIRS: [[usize; 2]; 10] =
    [[0, 0], [1, 1], [2, 2], [3, 3], [1, 0], [2, 0], [2, 1], [3, 0], [3, 1], [3, 2]];

/// What the estimate needs of eight donors.
#[derive(Clone, Copy)]
struct Group<S: Simd> {
    /// The middle between the endpoints.
    middle: [f32x8<S>; 4],
    /// The unit direction of the first plane's line.
    axis: [f32x8<S>; 4],
    /// The products of `axis` for [`PAIRS`], each times the number of its places in the matrix.
    products: [f32x8<S>; 10],
    /// For each plane, the distance from the middle to the second endpoint.
    reach: [f32x8<S>; 2],
    /// The places of the bytes of the separate channel, among those of four floats.
    separate_bytes: u32x8<S>,
    separate_middle: f32x8<S>,
    /// 1 where there is a separate channel, and 0 where there is none.
    has_separate: f32x8<S>,
    /// What rounding to an index adds to a block's error.
    step_error: f32x8<S>,
    /// The bits of the bytes that its match does not cover.
    literal_bits: f32x8<S>,
    /// The number of the latest block that has these endpoints.
    number: f32x8<S>,
}

/// What the estimate needs of a block. Each number has 12 bits, as has each of a donor's, so that
/// their products are exact.
struct Outline {
    mean: [f32; 4],
    /// The covariance of [`PAIRS`].
    covariance: [f32; 10],
    /// The offsets from the mean of the two outermost texels, and of the anchor.
    offsets: [[f32; 4]; 3],
    /// Each channel's least and greatest offset.
    bounds: [[f32; 4]; 2],
}

/// The donors, by their slots.
pub(crate) struct Screen<S: Simd> {
    simd: S,
    groups: Vec<Group<S>>,
}

impl<S: Simd> Screen<S> {
    pub fn new(simd: S) -> Self {
        Self { simd, groups: Vec::new() }
    }

    /// Puts a donor in a slot that is in use, or in the one after those.
    #[inline(always)]
    pub fn set(&mut self, slot: usize, donor: &Donor, literal_bits: f32, ignores_alpha: bool) {
        if slot / 8 == self.groups.len() {
            self.groups.push(Group::empty(self.simd));
        }
        let (group, lane) = (&mut self.groups[slot / 8], slot % 8);
        let (mut low, mut span) = (donor.low, donor.span);
        if ignores_alpha {
            (low[3], span[3]) = (255.0, 0.0);
        }
        for c in 0..4 {
            group.middle[c][lane] = low[c] + span[c] / 2.0;
        }
        let separate = donor.separate_channel.unwrap_or(0);
        let separate_span = donor.separate_channel.map_or(0.0, |c| std::mem::take(&mut span[c]));
        let length = span.iter().map(|side| side * side).sum::<f32>().sqrt();
        let axis = span.map(|side| to_12_bits(side / length.max(1.0)));
        for (kept, along) in group.axis.iter_mut().zip(axis) {
            kept[lane] = along;
        }
        for (kept, [a, b]) in group.products.iter_mut().zip(PAIRS) {
            kept[lane] = to_12_bits(axis[a] * axis[b] * if a == b { 1.0 } else { 2.0 });
        }
        (group.reach[0][lane], group.reach[1][lane]) = (length / 2.0, separate_span / 2.0);
        group.separate_bytes[lane] = 0x0302_0100 + 0x0404_0404 * separate as u32;
        group.separate_middle[lane] = group.middle[separate][lane];
        group.has_separate[lane] = donor.separate_channel.map_or(0.0, |_| 1.0);
        let steps = [length / donor.last_index[0], separate_span / donor.last_index[1]];
        // Sixteen texels that are spread evenly would lose 16/12 of a step squared.
        group.step_error[lane] = (steps[0] * steps[0] + steps[1] * steps[1]) * 1.1;
        group.literal_bits[lane] = literal_bits;
    }

    /// Notes that block `number` has the endpoints of `slot`.
    #[inline(always)]
    pub fn touch(&mut self, slot: usize, number: usize) {
        self.groups[slot / 8].number[slot % 8] = number as f32;
    }

    /// The best donor of each lane for block `number`, best first. Each is its slot and an estimate
    /// of `error + λ × bits`, less the bits that every match takes.
    #[inline(always)]
    pub fn shortlist(
        &self,
        target: &TargetBlock<S>,
        number: usize,
        lambda: f32,
    ) -> [(usize, f32); 8] {
        let (simd, block) = (self.simd, Outline::of(target));
        let mut best = f32x8::splat(simd, f32::MAX);
        let mut slots = u32x8::simd_from(simd, [0, 1, 2, 3, 4, 5, 6, 7]);
        for group in &self.groups {
            // A float's bits are close to a multiple of its logarithm.
            let distance: i32x8<S> = (-group.number + number as f32).bitcast();
            let distance_bits: f32x8<S> = ((distance >> 23) - 127).to_float();
            let cost = group.error(&block) + (group.literal_bits + distance_bits) * lambda;
            let key = cost.max(1e-3).to_bits() >> SLOT_BITS << SLOT_BITS | slots;
            best = best.min(f32x8::from_bits(key));
            slots += 8;
        }
        let mut keys = best.to_bits().to_array();
        keys.sort_unstable();
        keys.map(|key| (key as usize % (1 << SLOT_BITS), f32::from_bits(key)))
    }
}

impl<S: Simd> Group<S> {
    /// Eight donors that never win.
    #[inline(always)]
    fn empty(simd: S) -> Self {
        let zero = f32x8::splat(simd, 0.0);
        Self {
            middle: [zero; 4],
            axis: [zero; 4],
            products: [zero; 10],
            reach: [zero; 2],
            separate_bytes: zero.to_bits(),
            separate_middle: zero,
            has_separate: zero,
            step_error: zero + 1e30,
            literal_bits: zero,
            number: zero,
        }
    }

    /// The error of each donor's endpoints with new indices.
    #[inline(always)]
    fn error(&self, block: &Outline) -> f32x8<S> {
        let zero = f32x8::splat(self.number.token(), 0.0);
        // Split the mean square distance from the middle into what lies along the line and off it.
        let (mut whole, mut shift) = (zero + block.covariance[..4].iter().sum::<f32>(), zero);
        let mut projections = [zero; 3];
        for c in 0..4 {
            let offset = -self.middle[c] + block.mean[c];
            whole = offset.mul_add(offset, whole);
            shift = offset.mul_add(self.axis[c], shift);
            for (projection, offsets) in projections.iter_mut().zip(&block.offsets) {
                *projection = self.axis[c].mul_add(offsets[c], *projection);
            }
        }
        let mut along = shift * shift;
        for (products, &covariance) in self.products.iter().zip(&block.covariance) {
            along = products.mul_add(covariance, along);
        }
        let [first, second, anchor] = projections;
        let clipped = clipping([first + shift, second + shift], anchor + shift, self.reach[0]);

        // The same for the separate channel, whose line may run either way.
        let [a, b, c, d, ..] = block.covariance;
        let shift = self.separate(block.mean) - self.separate_middle;
        let ends = [self.separate(block.bounds[0]) + shift, self.separate(block.bounds[1]) + shift];
        let anchor =
            (self.separate(block.offsets[2]) + shift) * (zero + 1.0).copysign(self.reach[1]);
        let separate = clipping(ends, anchor, self.reach[1].abs())
            - (self.separate([a, b, c, d]) + shift * shift) * 16.0;
        let rest = separate.mul_add(self.has_separate, self.step_error);
        (whole - along).mul_add(16.0, clipped) + rest
    }

    /// Each donor's separate channel of `color`.
    #[inline(always)]
    fn separate(&self, color: [f32; 4]) -> f32x8<S> {
        let table = f32x8::block_splat(f32x4::simd_from(self.number.token(), color));
        table.swizzle_dyn_within_blocks(self.separate_bytes.to_bytes())
    }
}

/// The error of texels that lie past a line's ends, and of an anchor that lies past its middle.
#[inline(always)]
fn clipping<S: Simd>(outermost: [f32x8<S>; 2], anchor: f32x8<S>, reach: f32x8<S>) -> f32x8<S> {
    let first = (outermost[0].abs() - reach).max(0.0);
    let second = (outermost[1].abs() - reach).max(0.0);
    let anchor = anchor.max(0.0);
    // The weights are above 1 because the texels next to these are often clipped too.
    (first * first + second * second) * 1.5 + anchor * anchor * 1.2
}

impl Outline {
    #[inline(always)]
    fn of<S: Simd>(target: &TargetBlock<S>) -> Self {
        let (mut mean, mut offsets, mut bounds) = ([0.0; 4], target.texels, [[0.0; 4]; 2]);
        let mut distances = offsets[0] * 0.0;
        for c in 0..4 {
            mean[c] = offsets[c].reduce_sum() / 16.0;
            offsets[c] -= mean[c];
            (bounds[0][c], bounds[1][c]) = (offsets[c].reduce_min(), offsets[c].reduce_max());
            distances += offsets[c] * offsets[c];
        }
        let mut covariance = [0.0; 10];
        for (entry, [a, b]) in covariance.iter_mut().zip(PAIRS) {
            *entry = to_12_bits((offsets[a] * offsets[b]).reduce_sum() / 16.0);
        }
        // The outermost texels are the furthest from the mean, and the furthest the other way.
        let first =
            distances.simd_eq(distances.reduce_max()).to_bitmask().trailing_zeros() as usize;
        let mut along = offsets[0] * 0.0;
        for channel in &offsets {
            along += *channel * channel[first];
        }
        let second = along.simd_eq(along.reduce_min()).to_bitmask().trailing_zeros() as usize;
        let offsets = [first, second, 0].map(|texel| [0, 1, 2, 3].map(|c| offsets[c][texel]));
        Self { mean, covariance, offsets, bounds }
    }
}

/// Rounds to the highest 12 bits.
#[inline(always)]
fn to_12_bits(value: f32) -> f32 {
    f32::from_bits((value.to_bits() + 0x800) & !0xFFF)
}
