//! Ray tracing through a flat grid of bits.
//!
//! The walk is that of Amanatides and Woo, "A Fast Voxel Traversal Algorithm for Ray Tracing", in
//! 16.16 fixed point. Every [`Instructions`] set takes the same steps and so finds the same hits.

#[cfg(target_arch = "x86_64")]
mod avx2;
#[cfg(target_arch = "x86_64")]
mod avx512;
mod bit_grid;
pub(crate) mod lanes;
#[cfg(target_arch = "aarch64")]
mod neon;
mod walks;

pub use self::bit_grid::BitGrid;
use self::walks::Walks;
use crate::bounds::three;

/// The longest ray, in voxels. Longer ones are cut to this.
pub const MAX_RAY_LENGTH: f32 = 16000.0;

/// The instructions that rays are traced with. A value proves that this CPU has them.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Instructions(Set);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Set {
    Scalar,
    #[cfg(target_arch = "x86_64")]
    Avx2,
    #[cfg(target_arch = "x86_64")]
    Avx512,
    #[cfg(target_arch = "aarch64")]
    Neon,
}

impl Instructions {
    /// One ray at a time.
    pub const SCALAR: Self = Self(Set::Scalar);

    /// The sets that this CPU has, slowest first.
    pub fn available() -> Vec<Self> {
        #[allow(unused_mut)]
        let mut sets = vec![Self::SCALAR];
        #[cfg(target_arch = "x86_64")]
        if is_x86_feature_detected!("avx2") && is_x86_feature_detected!("popcnt") {
            sets.push(Self(Set::Avx2));
            if is_x86_feature_detected!("avx512f") {
                sets.push(Self(Set::Avx512));
            }
        }
        #[cfg(target_arch = "aarch64")]
        if std::arch::is_aarch64_feature_detected!("neon") {
            sets.push(Self(Set::Neon));
        }
        sets
    }

    /// Runs `work` with what is inlined into it compiled for this set. No operation is fused or
    /// reordered, so the results are the same.
    #[allow(unsafe_code)]
    #[inline(always)]
    pub fn run<T>(self, work: impl FnOnce() -> T) -> T {
        match self.0 {
            Set::Scalar => work(),
            // SAFETY: only `available` makes this value, having found the features.
            #[cfg(target_arch = "x86_64")]
            Set::Avx2 => unsafe { avx2::run(work) },
            // SAFETY: as above.
            #[cfg(target_arch = "x86_64")]
            Set::Avx512 => unsafe { avx512::run(work) },
            // All code for this architecture may use NEON already.
            #[cfg(target_arch = "aarch64")]
            Set::Neon => work(),
        }
    }

    /// The set's usual name.
    pub fn name(self) -> &'static str {
        match self.0 {
            Set::Scalar => "scalar",
            #[cfg(target_arch = "x86_64")]
            Set::Avx2 => "AVX2",
            #[cfg(target_arch = "x86_64")]
            Set::Avx512 => "AVX-512",
            #[cfg(target_arch = "aarch64")]
            Set::Neon => "NEON",
        }
    }
}

impl Default for Instructions {
    /// The fastest set that this CPU has.
    fn default() -> Self {
        Self::available().pop().unwrap_or(Self::SCALAR)
    }
}

/// One ray.
#[derive(Clone, Copy, Debug)]
pub struct Ray {
    /// The [`BitGrid::index`] of the cell where it starts. That cell does not stop it.
    pub cell: u32,
    /// Where it starts in that cell, from 0 to 1.
    pub origin: [f32; 3],
    /// Of unit length.
    pub direction: [f32; 3],
    /// How far it goes. A ray that leaves the grid gives a meaningless hit.
    pub length: f32,
}

/// Many rays, one array for each number.
#[derive(Clone, Debug, Default)]
pub struct Rays {
    pub(crate) cell: Vec<u32>,
    pub(crate) origin: [Vec<f32>; 3],
    pub(crate) direction: [Vec<f32>; 3],
    pub(crate) length: Vec<f32>,
}

impl Rays {
    /// Adds a ray.
    #[inline]
    pub fn push(&mut self, ray: Ray) {
        self.cell.push(ray.cell);
        for axis in 0..3 {
            self.origin[axis].push(ray.origin[axis]);
            self.direction[axis].push(ray.direction[axis]);
        }
        self.length.push(ray.length);
    }

    /// Adds `count` rays that start in `cell`, for the caller to fill in.
    #[inline(always)]
    pub(crate) fn add(&mut self, count: usize, cell: u32) {
        let len = self.len() + count;
        self.cell.resize(len, cell);
        self.length.resize(len, 0.0);
        for axis in 0..3 {
            self.origin[axis].resize(len, 0.0);
            self.direction[axis].resize(len, 0.0);
        }
    }

    /// The ray at `index`.
    #[inline(always)]
    pub fn get(&self, index: usize) -> Ray {
        Ray {
            cell: self.cell[index],
            origin: three(|axis| self.origin[axis][index]),
            direction: three(|axis| self.direction[axis][index]),
            length: self.length[index],
        }
    }

    /// How many rays there are.
    pub fn len(&self) -> usize {
        self.cell.len()
    }

    /// Whether there are none.
    pub fn is_empty(&self) -> bool {
        self.cell.is_empty()
    }

    /// Removes every ray.
    pub fn clear(&mut self) {
        self.cell.clear();
        self.length.clear();
        self.origin.iter_mut().chain(&mut self.direction).for_each(Vec::clear);
    }
}

/// Where a ray ended.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Hit {
    pub(crate) cell: u32,
    /// What the last step added to the cell's index; 0 for a miss.
    pub(crate) step: i32,
}

impl Hit {
    /// The [`BitGrid::index`] of the first set cell on the ray, if there is one.
    pub fn cell(self) -> Option<u32> {
        (self.step != 0).then_some(self.cell)
    }
}

/// Traces batches of rays, and keeps its buffers between them. A few thousand rays a batch is best.
#[derive(Debug, Default)]
pub struct Tracer {
    instructions: Instructions,
    walks: Walks,
}

impl Tracer {
    /// A tracer that uses `instructions`.
    pub fn new(instructions: Instructions) -> Self {
        Self { instructions, walks: Walks::default() }
    }

    /// Replaces `hits` with the end of each ray.
    #[allow(unsafe_code)]
    pub fn trace(&mut self, grid: &BitGrid, rays: &Rays, hits: &mut Vec<Hit>) {
        hits.clear();
        hits.resize(rays.len(), Hit::default());
        match self.instructions.0 {
            Set::Scalar => {
                self.walks.start(grid, rays);
                for (index, hit) in hits.iter_mut().enumerate() {
                    *hit = self.walks.get(index).until(|cell| grid.get(cell));
                }
            }
            // SAFETY: only `Instructions::available` makes this value, having found the features.
            #[cfg(target_arch = "x86_64")]
            Set::Avx2 => unsafe { avx2::trace(grid, rays, &mut self.walks, hits) },
            // SAFETY: as above.
            #[cfg(target_arch = "x86_64")]
            Set::Avx512 => unsafe { avx512::trace(grid, rays, &mut self.walks, hits) },
            // SAFETY: as above.
            #[cfg(target_arch = "aarch64")]
            Set::Neon => unsafe { neon::trace(grid, rays, &mut self.walks, hits) },
        }
    }
}

/// Walks one ray until `stops` says so of a cell's index.
pub(crate) fn walk(grid: &BitGrid, ray: Ray, stops: impl FnMut(u32) -> bool) -> Hit {
    walks::Walk::new(grid, ray).until(stops)
}
