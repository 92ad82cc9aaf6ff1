//! Seeded gradient noise (Perlin, "Improving Noise"). It uses only integers and `+ − × ÷`, so a
//! seed gives the same world on every machine.

use lodestone_voxel::Bounds;
use serde::Serialize;

/// A field of hills and hollows, mostly between -1 and 1.
#[derive(Clone, Copy, Serialize)]
pub(super) struct Noise {
    seed: u32,
    /// The width of the largest features, in voxels.
    scale: f32,
}

/// Mixes a seed and a cell into 32 unrelated bits.
pub(super) fn hash(seed: u32, [x, y, z]: [i32; 3]) -> u32 {
    let mut hash = seed
        ^ (x as u32).wrapping_mul(0x9e37_79b1)
        ^ (y as u32).wrapping_mul(0x85eb_ca77).rotate_left(11)
        ^ (z as u32).wrapping_mul(0xc2b2_ae3d).rotate_left(22);
    hash = (hash ^ hash >> 16).wrapping_mul(0x7feb_352d);
    hash = (hash ^ hash >> 15).wrapping_mul(0x846c_a68b);
    hash ^ hash >> 16
}

/// An author's seed as 32 bits, different for each `purpose`.
pub(super) fn seed(seed: i64, purpose: u32) -> u32 {
    hash(purpose, [seed as i32, (seed >> 32) as i32, 1])
}

impl Noise {
    pub fn new(seed: u32, scale: f32) -> Self {
        Self { seed, scale }
    }

    /// The sum of `octaves` layers, each half as wide and half as strong as the last.
    pub fn at(self, cell: [i32; 3], octaves: i32) -> f32 {
        let (mut sum, mut strength) = (0.0, 1.6);
        let mut frequency = 1.0 / f64::from(self.scale);
        for octave in 0..octaves {
            // The offset keeps the zeros at each layer's lattice points apart.
            let offset = 0.37 * f64::from(octave + 1);
            let point = cell.map(|c| f64::from(c) * frequency + offset);
            sum += strength * gradient_noise(hash(self.seed, [octave; 3]), point);
            (strength, frequency) = (strength * 0.5, frequency * 2.0);
        }
        sum
    }

    /// The field at each cell of `bounds`, in order. Wide features are measured every few cells and
    /// interpolated, on a lattice that does not depend on `bounds`.
    pub fn fill(self, bounds: Bounds, octaves: i32) -> Vec<f32> {
        let finest = self.scale / (1 << (octaves - 1)) as f32;
        let step = [4, 2].into_iter().find(|&step| finest >= 2.0 * step as f32).unwrap_or(1);
        let mut lattice = bounds.blocks(step);
        lattice.max = lattice.max.map(|c| c + 1);
        let nodes = lattice.cells().map(|node| self.at(node.map(|c| c * step), octaves));
        let mut values: Vec<_> = nodes.collect();

        // Each axis in turn is stretched from nodes to cells.
        let mut run = 1;
        for axis in 0..3 {
            let (nodes, cells) = (lattice.size()[axis] as usize, bounds.size()[axis] as usize);
            let mut stretched = Vec::with_capacity(values.len() / nodes * cells);
            for line in values.chunks_exact(run * nodes) {
                for cell in bounds.min[axis]..bounds.max[axis] {
                    let node = (cell.div_euclid(step) - lattice.min[axis]) as usize;
                    let share = cell.rem_euclid(step) as f32 / step as f32;
                    let (before, after) = line[node * run..][..2 * run].split_at(run);
                    stretched.extend(before.iter().zip(after).map(|(&a, &b)| lerp(a, b, share)));
                }
            }
            (values, run) = (stretched, run * cells);
        }
        values
    }
}

fn lerp(a: f32, b: f32, share: f32) -> f32 {
    a + (b - a) * share
}

fn gradient_noise(seed: u32, point: [f64; 3]) -> f32 {
    let floor = point.map(f64::floor);
    let [x, y, z] = [0, 1, 2].map(|axis| (point[axis] - floor[axis]) as f32);
    let corner = |i: i32, j: i32, k: i32| {
        let cell = [floor[0] as i32 + i, floor[1] as i32 + j, floor[2] as i32 + k];
        let [a, b, c, _] = hash(seed, cell).to_le_bytes();
        let slope = |byte: u8| f32::from(byte) / 127.5 - 1.0;
        slope(a) * (x - i as f32) + slope(b) * (y - j as f32) + slope(c) * (z - k as f32)
    };
    let [u, v, w] = [x, y, z].map(|t| t * t * t * (t * (t * 6.0 - 15.0) + 10.0));
    let edge = |j, k| lerp(corner(0, j, k), corner(1, j, k), u);
    let side = |k| lerp(edge(0, k), edge(1, k), v);
    lerp(side(0), side(1), w)
}
