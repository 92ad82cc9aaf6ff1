//! Estimates the error of every partition and rotation without fitting it, and keeps the best few.
//!
//! A subset's error is the variance that lies off its principal axis, plus the share of the
//! variance along that axis that its indices cannot capture. Both come from second moments, and the
//! moments of a subset are just the sum of its texels'. The variance along the axis is the largest
//! eigenvalue of the covariance. The Frobenius norm stands in for it, because the two are equal
//! when the texels lie on a line.

use fearless_simd::prelude::*;
use lodestone_lanes::{Bits, Lanes, splat};

use crate::{line::Plane, partitions::members};

/// The most candidates that one list holds.
pub(crate) const MAX_LEN: usize = 16;

/// The variants with the least estimates, best first.
pub(crate) struct Shortlist<S: Simd> {
    /// Estimates whose lowest six bits are replaced by their variants, so that `min` and `max` sort
    /// both at once.
    keys: [Lanes<S>; MAX_LEN],
    pub len: usize,
    /// How many partitions the mode can store.
    choices: usize,
    /// The share of the variance along the axis that the mode's indices capture.
    captured_share: f32,
}

impl<S: Simd> Shortlist<S> {
    #[inline(always)]
    pub fn new(simd: S, len: usize, choices: usize, index_bits: u32) -> Self {
        Self {
            keys: [splat(simd, f32::MAX); MAX_LEN],
            len,
            choices,
            captured_share: captured_share(index_bits),
        }
    }

    /// Inserts a variant if it is among the best so far, by one pass of an insertion sort.
    #[inline(always)]
    pub fn offer(&mut self, estimate: Lanes<S>, variant: usize) {
        let bits = (estimate.max(0.0) + 1e-3).to_bits();
        let mut key = Lanes::<S>::from_bits(bits & !63 | variant as u32);
        for kept in &mut self.keys[..self.len] {
            (*kept, key) = (kept.min(key), kept.max(key));
        }
    }

    #[inline(always)]
    pub fn estimate(&self, rank: usize) -> Lanes<S> {
        self.keys[rank]
    }

    #[inline(always)]
    pub fn variant(&self, rank: usize) -> Bits<S> {
        self.keys[rank].to_bits() & 63
    }
}

/// The share of the variance along a line that indices of this width are taken to capture.
///
/// Evenly spread texels would leave ten times as much uncaptured. But clustered ones, as in pixel
/// art and text, can leave none, and an estimate that is too high would hide the best partition.
#[inline(always)]
fn captured_share(index_bits: u32) -> f32 {
    1.0 - 0.1 / (1u32 << (2 * index_bits)) as f32
}

/// The sums of `C` channels and of their products, in `N` numbers.
type Moments<S, const N: usize> = [Lanes<S>; N];

/// One texel's moments. They are taken about the block's first texel, which keeps the numbers small
/// enough for floats to hold exactly.
#[inline(always)]
fn moments_of<S: Simd, const C: usize, const N: usize>(
    texels: &[Plane<S>; C],
    texel: usize,
) -> Moments<S, N> {
    let mut moments = [texels[0][0]; N];
    let mut next = C;
    for row in 0..C {
        moments[row] = texels[row][texel] - texels[row][0];
        for column in 0..=row {
            moments[next] = moments[row] * moments[column];
            next += 1;
        }
    }
    moments
}

/// A subset's whole variance, and the part of it along the principal axis. Both are sums over its
/// `count` texels.
#[inline(always)]
fn variance<S: Simd, const C: usize, const N: usize>(
    simd: S,
    sums: &Moments<S, N>,
    count: u32,
) -> [Lanes<S>; 2] {
    let zero = splat(simd, 0.0);
    let (mut trace, mut diagonal, mut others) = (zero, zero, zero);
    let mut next = C;
    for row in 0..C {
        let mean = sums[row] * (-1.0 / count as f32);
        for column in 0..=row {
            let scatter = mean * sums[column] + sums[next];
            next += 1;
            if column == row {
                trace += scatter;
                diagonal += scatter * scatter;
            } else {
                others += scatter * scatter;
            }
        }
    }
    [trace, others.mul_add(2.0, diagonal).sqrt()]
}

/// Offers every partition into `subsets` to each list. `N` is `C + C (C + 1) / 2`.
pub(crate) fn rank_partitions<S: Simd, const C: usize, const N: usize>(
    simd: S,
    texels: &[Plane<S>; C],
    subsets: usize,
    lists: &mut [Shortlist<S>],
) {
    simd.vectorize(
        #[inline(always)]
        || {
            // Sum the moments of all 16 choices of texels in each row. Any subset is then a sum of
            // four entries.
            let zero = splat(simd, 0.0);
            let mut rows = [[[zero; N]; 16]; 4];
            for (y, row) in rows.iter_mut().enumerate() {
                for x in 0..4 {
                    let moments = moments_of::<S, C, N>(texels, 4 * y + x);
                    for without in 0..1 << x {
                        for n in 0..N {
                            row[without | 1 << x][n] = row[without][n] + moments[n];
                        }
                    }
                }
            }
            // The modes with this many subsets share the moments, and differ only in the width of
            // their indices.
            let wanted = lists.iter().filter(|list| list.len > 0);
            for partition in 0..wanted.map(|list| list.choices).max().unwrap_or(0) {
                let (mut trace, mut along) = (zero, zero);
                for &bits in &members(subsets, partition)[..subsets] {
                    let row = |y: usize| &rows[y][usize::from(bits >> (4 * y) & 15)];
                    let [a, b, c, d] = [row(0), row(1), row(2), row(3)];
                    let mut sums = [zero; N];
                    for n in 0..N {
                        sums[n] = (a[n] + b[n]) + (c[n] + d[n]);
                    }
                    let [all, principal] = variance::<S, C, N>(simd, &sums, bits.count_ones());
                    trace += all;
                    along += principal;
                }
                for list in lists.iter_mut() {
                    if partition < list.choices {
                        list.offer(trace - along * list.captured_share, partition);
                    }
                }
            }
        },
    );
}

/// Ranks the four choices of the channel that has indices of its own in modes 4 and 5. A variant is
/// the number that BC7 gives to that rotation.
#[inline(always)]
pub(crate) fn rank_rotations<S: Simd>(simd: S, texels: &[Plane<S>; 4], len: usize) -> Shortlist<S> {
    let zero = splat(simd, 0.0);
    // Find the scatter matrix of all four channels.
    let mut sums = [zero; 14];
    for texel in 1..16 {
        let moments = moments_of::<S, 4, 14>(texels, texel);
        for (sum, moment) in sums.iter_mut().zip(moments) {
            *sum += moment;
        }
    }
    let mut scatter = [[zero; 4]; 4];
    let mut next = 4;
    for row in 0..4 {
        for column in 0..=row {
            scatter[row][column] = (sums[row] * (-1.0 / 16.0)).mul_add(sums[column], sums[next]);
            scatter[column][row] = scatter[row][column];
            next += 1;
        }
    }
    // With one channel apart, the other three lie along one line and that channel along another.
    let mut list = Shortlist::new(simd, len, 4, 2);
    for separate in 0..4 {
        let (mut trace, mut squares) = (zero, zero);
        for (row, products) in scatter.iter().enumerate() {
            trace += products[row];
            for (column, &product) in products.iter().enumerate() {
                if row != separate && column != separate {
                    squares += product * product;
                }
            }
        }
        // Mode 4 can give the wider indices to whichever needs them more.
        let (color, alone) = (squares.sqrt(), scatter[separate][separate]);
        let kept = color.max(alone) * captured_share(3) + color.min(alone) * captured_share(2);
        list.offer(trace - kept, (separate + 1) % 4);
    }
    list
}
