//! Remembers the indices of earlier blocks, and finds those that suit a later one best.
//!
//! With its endpoints chosen freely, a pattern of indices leaves the less error the more it correlates
//! with a block's values. Patterns that correlate mostly agree on the signs of their coarsest Walsh
//! coefficients, so only the bucket with a block's own signs is searched. This is the hashing of
//! Charikar, "Similarity Estimation Techniques from Rounding Algorithms" (2002).

use fearless_simd::{i16x16, i32x8, prelude::*};

/// The Walsh functions whose signs choose a bucket, as the bits of a texel's number that flip them.
const WALSH_FUNCTIONS: [usize; 6] = [0b0010, 0b1000, 0b1010, 0b0011, 0b1100, 0b1011];

const BUCKETS: usize = 1 << WALSH_FUNCTIONS.len();

/// The patterns in a bucket.
const CAPACITY: usize = 256;

/// The length that patterns are scaled to.
const LENGTH: f32 = 1024.0;

/// Eight patterns, less their means. Each row has two texels of each.
type Group = [[i16; 16]; 8];

/// The latest patterns of each bucket.
pub(crate) struct Patterns<S: Simd> {
    simd: S,
    walsh: [i16x16<S>; 6],
    groups: Vec<Group>,
    /// For each pattern, the number of the latest block that has it.
    pub owners: Vec<u32>,
    /// How many patterns each bucket has been given.
    counts: [usize; BUCKETS],
}

impl<S: Simd> Patterns<S> {
    #[inline(always)]
    pub fn new(simd: S) -> Self {
        let mut walsh = [i16x16::splat(simd, 0); 6];
        for (signs, function) in walsh.iter_mut().zip(WALSH_FUNCTIONS) {
            for texel in 0..16 {
                signs[texel] = 1 - 2 * ((texel & function).count_ones() as i16 & 1);
            }
        }
        Self {
            simd,
            walsh,
            groups: vec![[[0; 16]; 8]; BUCKETS * CAPACITY / 8],
            owners: vec![0; BUCKETS * CAPACITY],
            counts: [0; BUCKETS],
        }
    }

    /// The bucket of some values, and the one that they miss most narrowly.
    #[inline(always)]
    fn buckets(&self, values: i16x16<S>) -> [usize; 2] {
        let (mut bucket, mut weakest) = (0, u32::MAX);
        for (bit, &signs) in self.walsh.iter().enumerate() {
            let coefficient = (values * signs).reduce_sum();
            bucket |= usize::from(coefficient > 0) << bit;
            weakest = weakest.min(u32::from(coefficient.unsigned_abs()) << 8 | 1 << bit);
        }
        [bucket, bucket ^ (weakest & 255) as usize]
    }

    /// Adds the pattern of block `owner` in place of the oldest of its bucket.
    #[inline(always)]
    pub fn add(&mut self, places: i16x16<S>, owner: usize) {
        let offsets = places * 16 - places.reduce_sum();
        let squares = offsets.pairwise_dot_product(offsets).reduce_sum();
        if squares == 0 {
            return;
        }
        // Each offset is at most their length, so this product stays within 16 bits.
        let scaled = (offsets * (16.0 * LENGTH / (squares as f32).sqrt() + 0.5) as i16 + 8) >> 4;
        let [bucket, _] = self.buckets(places);
        let slot = bucket * CAPACITY + self.counts[bucket] % CAPACITY;
        self.counts[bucket] += 1;
        self.owners[slot] = owner as u32;
        for (row, pair) in self.groups[slot / 8].iter_mut().zip(scaled.as_chunks::<2>().0) {
            row.as_chunks_mut().0[slot % 8] = *pair;
        }
    }

    /// The slot of the pattern that correlates best with a block's values, less their mean.
    #[inline(always)]
    pub fn best(&self, offsets: i16x16<S>) -> Option<usize> {
        let pairs: i32x8<S> = offsets.bitcast();
        let mut rows = [offsets; 8];
        for (row, &pair) in rows.iter_mut().zip(pairs.as_array()) {
            *row = i32x8::splat(self.simd, pair).bitcast();
        }
        // A key is a correlation above a slot, so that `max` finds both at once.
        let mut best = i32x8::splat(self.simd, 0);
        let buckets = self.buckets(offsets);
        for (probe, &bucket) in buckets.iter().enumerate() {
            let filled = self.counts[bucket].min(CAPACITY).div_ceil(8);
            let mut slots =
                i32x8::simd_from(self.simd, [0, 1, 2, 3, 4, 5, 6, 7]) + (probe * CAPACITY) as i32;
            for group in &self.groups[bucket * CAPACITY / 8..][..filled] {
                let mut correlation = i32x8::splat(self.simd, 0);
                for (row, patterns) in rows.iter().zip(group) {
                    correlation +=
                        row.pairwise_dot_product(i16x16::load_array_ref(self.simd, patterns));
                }
                best = best.max(correlation << 10 | slots);
                slots += 8;
            }
        }
        let key = best.reduce_max() as usize;
        let place = key & 1023;
        (key >> 10 > 0).then(|| buckets[place / CAPACITY] * CAPACITY + place % CAPACITY)
    }
}
