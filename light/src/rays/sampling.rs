//! Where rays start and which way they go: quasi-Monte Carlo patterns.
//!
//! Every receiver uses the same lattice of rays, shifted by an amount that depends only on its
//! place in the world and its facing (Cranley and Patterson, "Randomization of Number Theoretic
//! Methods for Multiple Integration", 1976). The shifts of neighbouring faces fill each other's
//! gaps, so the error is a fine pattern that smoothing removes, where random shifts would leave
//! blotches.
//!
//! The R2 and R4 sequences are from Roberts, "The Unreasonable Effectiveness of Quasirandom
//! Sequences" (2018).

use super::receiver::Receiver;
use crate::trace::Rays;

/// Steps of Roberts' R4 sequence, as fractions of 2³²: evenly spread in up to four dimensions.
const R4: [u32; 4] = [0xdb4f_0b91, 0xbbe0_5633, 0xa0f2_ec76, 0x89e1_8285];

/// Steps of the R2 sequence.
pub(crate) const R2: [u32; 2] = [0xc13f_a9a9, 0x91e1_0da6];

/// A fraction of 2³² as a number from 0 up to 1.
#[inline(always)]
pub fn unit(fraction: u32) -> f32 {
    (fraction >> 8) as i32 as f32 * (1.0 / (1 << 24) as f32)
}

/// A receiver's shifts, as fractions of 2³².
#[derive(Clone, Copy)]
pub(crate) struct PatternShift {
    /// These two change as much as they can from each face to the next.
    pub(crate) spread: [u32; 2],
    /// These are unrelated from face to face.
    noise: [u32; 4],
}

impl PatternShift {
    pub(crate) fn of(receiver: &Receiver) -> Self {
        let [n, u, v] = receiver.facing.axes().map(|axis| receiver.cell[axis] as u32);
        let facing = receiver.facing as u32;
        let hash = [n, u, v].into_iter().fold(facing, |hash, c| mix(hash ^ mix(c)));
        let noise = [1, 2, 3, 4].map(|salt| mix(hash.wrapping_add(salt)));
        // These leave out the face's layer, because smoothing also joins the treads of a stair.
        let spread = spread([u, v], facing);
        Self { spread: if receiver.is_probe { [noise[0], noise[1]] } else { spread }, noise }
    }

    /// One coordinate of the `nth` of a run of evenly spread points in four dimensions.
    #[inline(always)]
    pub(crate) fn point(&self, nth: u32, dimension: usize) -> f32 {
        unit(self.noise[dimension].wrapping_add(nth.wrapping_mul(R4[dimension])))
    }
}

/// Two shifts that change as much as they can from each cell of a grid to the next.
#[inline]
pub(crate) fn spread([u, v]: [u32; 2], seed: u32) -> [u32; 2] {
    [[R2[0], R2[1]], [0x6a09_e667, R4[1]]].map(|[along_u, along_v]| {
        let sum = u.wrapping_mul(along_u).wrapping_add(v.wrapping_mul(along_v));
        sum.wrapping_add(mix(seed ^ along_u))
    })
}

/// A hash of 32 bits, with the constants of Wellons' `lowbias32`.
#[inline]
pub fn mix(mut x: u32) -> u32 {
    x = (x ^ x >> 16).wrapping_mul(0x7feb_352d);
    x = (x ^ x >> 15).wrapping_mul(0x846c_a68b);
    (x ^ x >> 16).wrapping_add(0x9e37_79b9)
}

/// Systematic sampling: with `weights` laid end to end, one of `count` picks falls at every `stride`.
/// `offset` is from 0 to 1. `picks` gets the index of each one's weight.
#[inline(always)]
pub(crate) fn systematic(
    weights: &[f32],
    stride: f32,
    offset: f32,
    count: usize,
    picks: &mut Vec<u32>,
) {
    // Each weight marks the first pick after its start, and a running maximum then gives every pick
    // its weight with no search and no branch.
    picks.clear();
    picks.resize(count + 1, 0);
    let (mut passed, inverse) = (offset * stride, 1.0 / stride);
    for (index, &weight) in weights.iter().enumerate() {
        picks[((passed * inverse) as i32 as usize).min(count)] = index as u32;
        passed += weight;
    }
    picks.truncate(count);
    let mut latest = 0;
    for pick in picks {
        latest = latest.max(*pick);
        *pick = latest;
    }
}

/// Cosine-weighted directions. A rank-1 lattice over the squared radius and the angle covers a disc
/// evenly, and is lifted onto the hemisphere (Malley's method).
pub(crate) struct Hemisphere {
    radius_squared: Vec<u32>,
    cos: Vec<f32>,
    sin: Vec<f32>,
    /// The two shortest vectors of the lattice. A shift by either maps the lattice onto itself, so
    /// shifts are taken from the cell that they span.
    basis: [[f32; 2]; 2],
}

impl Hemisphere {
    pub(crate) fn new(count: usize) -> Self {
        let count = count as i64;
        // The most even lattice is the one whose closest two points are furthest apart.
        let best = (1..count).max_by_key(|&step| length(reduce([1, step], [0, count])[0]));
        let step = best.unwrap_or(1);
        let turns = (0..count).map(|i| cos_sin((i * step % count) as f32 / count as f32));
        let (cos, sin) = turns.map(|[cos, sin]| (cos, sin)).unzip();
        Self {
            radius_squared: (0..count).map(|i| ((i << 32) / count) as u32).collect(),
            cos,
            sin,
            basis: reduce([1, step], [0, count]).map(|v| v.map(|c| c as f32 / count as f32)),
        }
    }

    /// The basis, and then the three numbers of each point, for the shaders.
    #[cfg(all(feature = "gpu", not(target_family = "wasm")))]
    pub(crate) fn words(&self) -> Vec<u32> {
        let basis = self.basis.as_flattened().iter().map(|c| c.to_bits());
        let point =
            |i: usize| [self.radius_squared[i], self.cos[i].to_bits(), self.sin[i].to_bits()];
        basis.chain((0..self.cos.len()).flat_map(point)).collect()
    }

    /// Adds a receiver's rays, and leaves their lengths to the caller.
    #[inline(always)]
    pub(crate) fn aim(&self, receiver: &Receiver, cell: u32, rays: &mut Rays) {
        let pattern_shift = PatternShift::of(receiver);
        let first = rays.len();
        rays.add(self.cos.len(), cell);
        receiver.scatter_origins(pattern_shift, rays, first);
        let axes = receiver.facing.axes();
        let sign = receiver.facing.normal()[axes[0]] as f32;
        let [n, u, v] = rays.direction.get_disjoint_mut(axes).expect("the axes differ");
        self.lift(pattern_shift.spread, sign, [&mut n[first..], &mut u[first..], &mut v[first..]]);
    }

    /// Writes the directions for a receiver's `spread`: along its normal times `sign`, and across it.
    #[inline(always)]
    pub(crate) fn lift(&self, spread: [u32; 2], sign: f32, [n, u, v]: [&mut [f32]; 3]) {
        // Shift the lattice outwards, and turn it, by the amounts of this receiver.
        let (a, b) = (unit(spread[0]), unit(spread[1]));
        let shift = |i: usize| a * self.basis[0][i] + b * self.basis[1][i];
        let outward = (shift(0) * (1u64 << 32) as f32) as i64 as u32;
        let [turn_cos, turn_sin] = cos_sin(shift(1));

        let len = self.cos.len();
        let [n, u, v] = [&mut n[..len], &mut u[..len], &mut v[..len]];
        let (squares, cos, sin) = (&self.radius_squared[..len], &self.cos[..], &self.sin[..len]);
        // Lift each point of the disc onto the hemisphere.
        for i in 0..len {
            let squared = unit(squares[i].wrapping_add(outward));
            n[i] = sign * (1.0 - squared).sqrt();
            u[i] = squared.sqrt() * (cos[i] * turn_cos - sin[i] * turn_sin);
            v[i] = squared.sqrt() * (sin[i] * turn_cos + cos[i] * turn_sin);
        }
    }
}

/// The dot product of two lattice vectors. Angles count three times as much as radii, because a
/// turn around the disc is a few times as long as its radius.
fn dot(a: [i64; 2], b: [i64; 2]) -> i64 {
    a[0] * b[0] + 9 * a[1] * b[1]
}

fn length(a: [i64; 2]) -> i64 {
    dot(a, a)
}

/// Lagrange's reduction: the shortest basis of a plane lattice, the shorter vector first.
fn reduce(mut a: [i64; 2], mut b: [i64; 2]) -> [[i64; 2]; 2] {
    loop {
        let times = (2 * dot(a, b) + length(a)).div_euclid(2 * length(a));
        b = [b[0] - times * a[0], b[1] - times * a[1]];
        if length(b) >= length(a) {
            return [a, b];
        }
        (a, b) = (b, a);
    }
}

/// The cosine and sine of a number of turns. The C library's results differ between systems, so
/// this takes the Taylor series of an eighth of the angle, and doubles that three times.
fn cos_sin(turns: f32) -> [f32; 2] {
    let x = f64::from(turns - turns.round()) * std::f64::consts::TAU / 8.0;
    let x2 = x * x;
    let mut cos = 1.0 - x2 / 2.0 * (1.0 - x2 / 12.0 * (1.0 - x2 / 30.0 * (1.0 - x2 / 56.0)));
    let mut sin = x * (1.0 - x2 / 6.0 * (1.0 - x2 / 20.0 * (1.0 - x2 / 42.0)));
    for _ in 0..3 {
        (cos, sin) = (cos * cos - sin * sin, 2.0 * cos * sin);
    }
    [cos as f32, sin as f32]
}
