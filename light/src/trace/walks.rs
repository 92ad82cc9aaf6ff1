//! The integer state of rays under way, and the scalar walk.

use std::hint::select_unpredictable as select;

use super::{BitGrid, Hit, MAX_RAY_LENGTH, Ray, Rays};
use crate::bounds::three;

/// One voxel of distance.
const ONE: f32 = 65536.0;

/// Further than any ray goes, yet small enough that the sum of two fits.
const FAR: f32 = 1.06e9;

/// Room after the last ray for a whole vector.
const PADDING: usize = 16;

// The arrays of `Walks::state`. `NEXT`, `DELTA` and `STEP` have one for each axis.
pub(super) const RAY: usize = 0;
pub(super) const CELL: usize = 1;
pub(super) const LIMIT: usize = 2;
pub(super) const NEXT: usize = 3;
pub(super) const DELTA: usize = 6;
pub(super) const STEP: usize = 9;
pub(super) const FIELDS: usize = 12;

/// One ray under way.
#[derive(Clone, Copy)]
pub(super) struct Walk {
    cell: u32,
    /// The distance at which it ends.
    limit: i32,
    /// The distance to the next wall along each axis.
    next: [i32; 3],
    /// The distance between walls.
    delta: [i32; 3],
    /// What crossing a wall adds to `cell`.
    step: [i32; 3],
}

impl Walk {
    pub(super) fn new(grid: &BitGrid, ray: Ray) -> Self {
        let axes = three(|a| along(ray.origin[a], ray.direction[a], grid.strides()[a]));
        Self {
            cell: ray.cell,
            limit: limit(ray.length),
            next: axes.map(|axis| axis[0]),
            delta: axes.map(|axis| axis[1]),
            step: axes.map(|axis| axis[2]),
        }
    }

    /// Which axis comes next is a coin toss to the CPU, so the only branches are the exits.
    #[inline(always)]
    pub(super) fn until(self, mut stops: impl FnMut(u32) -> bool) -> Hit {
        let (mut cell, [mut x, mut y, mut z]) = (self.cell, self.next);
        loop {
            let (x_first, y_before_z) = ((x <= y) & (x <= z), y <= z);
            if x.min(y).min(z) >= self.limit {
                return Hit::default();
            }
            let step = select(y_before_z, self.step[1], self.step[2]);
            let step = select(x_first, self.step[0], step);
            x = select(x_first, x.wrapping_add(self.delta[0]), x);
            y = select(!x_first & y_before_z, y.wrapping_add(self.delta[1]), y);
            z = select(x_first | y_before_z, z, z.wrapping_add(self.delta[2]));
            cell = cell.wrapping_add_signed(step);
            if stops(cell) {
                return Hit { cell, step };
            }
        }
    }
}

/// Many rays under way, one array for each number.
#[derive(Debug, Default)]
pub(super) struct Walks {
    pub(super) state: [Vec<i32>; FIELDS],
    /// The ray, cell and step of each hit, in the order that they were found.
    #[cfg(any(target_arch = "x86_64", target_arch = "aarch64"))]
    pub(super) found: [Vec<i32>; 3],
}

impl Walks {
    /// Always inlined, so that it is vectorised for its caller's instructions.
    #[inline(always)]
    pub(super) fn start(&mut self, grid: &BitGrid, rays: &Rays) {
        let len = rays.len();
        let arrays = self.state.iter_mut();
        #[cfg(any(target_arch = "x86_64", target_arch = "aarch64"))]
        let arrays = arrays.chain(&mut self.found);
        for array in arrays.filter(|array| array.len() < len + PADDING) {
            array.resize(len + PADDING, 0);
        }
        self.state[CELL][..len].copy_from_slice(bytemuck::cast_slice(&rays.cell));
        for (index, ray) in self.state[RAY][..len].iter_mut().enumerate() {
            *ray = index as i32;
        }
        for (end, &length) in self.state[LIMIT].iter_mut().zip(&rays.length) {
            *end = limit(length);
        }
        for (axis, stride) in grid.strides().into_iter().enumerate() {
            let [next, delta, step] = self
                .state
                .get_disjoint_mut([NEXT + axis, DELTA + axis, STEP + axis])
                .expect("the arrays are distinct");
            let outputs = next.iter_mut().zip(delta).zip(step);
            let inputs = rays.origin[axis].iter().zip(&rays.direction[axis]);
            for (((next, delta), step), (&origin, &direction)) in outputs.zip(inputs) {
                [*next, *delta, *step] = along(origin, direction, stride);
            }
        }
    }

    #[inline(always)]
    pub(super) fn get(&self, index: usize) -> Walk {
        let axes = |first: usize| three(|axis| self.state[first + axis][index]);
        Walk {
            cell: self.state[CELL][index] as u32,
            limit: self.state[LIMIT][index],
            next: axes(NEXT),
            delta: axes(DELTA),
            step: axes(STEP),
        }
    }

    /// Puts the first `count` hits that were found into the order of their rays.
    #[cfg(any(target_arch = "x86_64", target_arch = "aarch64"))]
    pub(super) fn deliver(&self, count: usize, hits: &mut [Hit]) {
        let [rays, cells, steps] = self.found.each_ref().map(|array| &array[..count]);
        for ((&ray, &cell), &step) in rays.iter().zip(cells).zip(steps) {
            let cell = cell as u32;
            hits[ray as usize] = Hit { cell, step };
        }
    }
}

#[inline(always)]
fn limit(length: f32) -> i32 {
    truncate(length * ONE, 0.0, MAX_RAY_LENGTH * ONE)
}

/// The distance to the first wall, the distance between walls, and the step.
#[inline(always)]
fn along(origin: f32, direction: f32, stride: i32) -> [i32; 3] {
    let delta = ONE / direction.abs();
    let (gap, step) = if direction < 0.0 { (origin, -stride) } else { (1.0 - origin, stride) };
    [truncate(gap * delta, 0.0, FAR), truncate(delta, ONE, FAR), step]
}

/// Clamps and truncates. NaN becomes `most`. An `as` cast would not be vectorised.
#[inline(always)]
#[allow(unsafe_code)]
fn truncate(value: f32, least: f32, most: f32) -> i32 {
    // The bounds are loop constants, so this check costs nothing.
    assert!(least.abs() < 2e9 && most.abs() < 2e9);
    let value = if value < most { value } else { most };
    let value = if value > least { value } else { least };
    // SAFETY: the value is `least`, `most` or between them, and both are within `i32`.
    unsafe { value.to_int_unchecked() }
}
