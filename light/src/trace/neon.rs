//! Four rays at a time, in the rounds that `avx512.rs` describes. Masks are whole lanes, a lookup of
//! bytes packs lanes, and the grid is read lane by lane, since NEON has no gather.

#![allow(unsafe_code)]

use std::arch::aarch64::*;

use super::{
    BitGrid, Hit, Rays,
    walks::{CELL, DELTA, FIELDS, LIMIT, NEXT, RAY, STEP, Walks},
};

const LANES: usize = 4;
const STEPS_A_ROUND: usize = 8;

/// For each set of lanes, the numbers of their bytes in order, four to a word.
static PACKINGS: [[i32; LANES]; 1 << LANES] = {
    let mut table = [[0; LANES]; 1 << LANES];
    let mut entry = 0;
    while entry < table.len() * LANES {
        let (set, lane) = (entry / LANES, entry % LANES);
        if set >> lane & 1 != 0 {
            let first = 4 * lane as u8;
            table[set][(set & ((1 << lane) - 1)).count_ones() as usize] =
                i32::from_le_bytes([first, first + 1, first + 2, first + 3]);
        }
        entry += 1;
    }
    table
};

#[target_feature(enable = "neon")]
pub(super) fn trace(grid: &BitGrid, rays: &Rays, walks: &mut Walks, hits: &mut [Hit]) {
    walks.start(grid, rays);
    let (zero, lanes) = (vdupq_n_s32(0), load(&[0, 1, 2, 3]));
    let (mut live, mut found) = (rays.len(), 0);
    while live > 0 {
        let mut kept = 0;
        for first in (0..live).step_by(LANES) {
            let mut state = [zero; FIELDS];
            for (vector, array) in state.iter_mut().zip(&walks.state) {
                *vector = load(&array[first..]);
            }
            let mut going = vcltq_s32(lanes, vdupq_n_s32((live - first) as i32));
            let (mut hit_cell, mut hit_step) = (zero, zero);
            for _ in 0..STEPS_A_ROUND {
                let (distance, step) = advance(&mut state);
                going = vandq_u32(going, vcltq_s32(distance, state[LIMIT]));
                let stopped = vandq_u32(going, is_set(grid, state[CELL]));
                hit_cell = vbslq_s32(stopped, state[CELL], hit_cell);
                hit_step = vbslq_s32(stopped, step, hit_step);
                going = veorq_u32(going, stopped);
            }
            let hit = vtstq_s32(hit_step, hit_step);
            found += pack(&mut walks.found, found, hit, [state[RAY], hit_cell, hit_step]);
            kept += pack(&mut walks.state, kept, going, state);
        }
        live = kept;
    }
    walks.deliver(found, hits);
}

/// Crosses the nearest wall. Returns the distance to it and the step.
#[inline]
#[target_feature(enable = "neon")]
fn advance(state: &mut [int32x4_t; FIELDS]) -> (int32x4_t, int32x4_t) {
    let [x, y, z] = [state[NEXT], state[NEXT + 1], state[NEXT + 2]];
    let distance = vminq_s32(x, vminq_s32(y, z));
    let on_x = vceqq_s32(x, distance);
    let on_y = vbicq_u32(vceqq_s32(y, distance), on_x);
    state[NEXT] = vbslq_s32(on_x, vaddq_s32(x, state[DELTA]), x);
    state[NEXT + 1] = vbslq_s32(on_y, vaddq_s32(y, state[DELTA + 1]), y);
    state[NEXT + 2] = vbslq_s32(vorrq_u32(on_x, on_y), z, vaddq_s32(z, state[DELTA + 2]));
    let step = vbslq_s32(on_x, state[STEP], vbslq_s32(on_y, state[STEP + 1], state[STEP + 2]));
    state[CELL] = vaddq_s32(state[CELL], step);
    (distance, step)
}

#[inline]
#[target_feature(enable = "neon")]
fn is_set(grid: &BitGrid, cells: int32x4_t) -> uint32x4_t {
    let words = grid.words();
    let last = vdupq_n_u32(words.len() as u32 - 1);
    let indices = vminq_u32(vshrq_n_u32::<5>(vreinterpretq_u32_s32(cells)), last);
    let place = |index: u32| words.as_ptr().wrapping_add(index as usize);
    // SAFETY: `words` is not empty and is shorter than 2³¹, and each index is at most its last.
    let words = unsafe {
        let words = vld1q_dup_u32(place(vgetq_lane_u32::<0>(indices)));
        let words = vld1q_lane_u32::<1>(place(vgetq_lane_u32::<1>(indices)), words);
        let words = vld1q_lane_u32::<2>(place(vgetq_lane_u32::<2>(indices)), words);
        vld1q_lane_u32::<3>(place(vgetq_lane_u32::<3>(indices)), words)
    };
    vtstq_u32(words, vshlq_u32(vdupq_n_u32(1), vandq_s32(cells, vdupq_n_s32(31))))
}

#[inline]
#[target_feature(enable = "neon")]
fn load(array: &[i32]) -> int32x4_t {
    // SAFETY: the slice is a whole vector long.
    unsafe { vld1q_s32(array[..LANES].as_ptr()) }
}

/// Stores the chosen lanes of each vector from `at` in its array, and overwrites the rest of a
/// vector's length. Returns how many were chosen.
#[inline]
#[target_feature(enable = "neon")]
fn pack<const N: usize>(
    arrays: &mut [Vec<i32>; N],
    at: usize,
    chosen: uint32x4_t,
    vectors: [int32x4_t; N],
) -> usize {
    // One sum gives the set of lanes in its low digit, and their count in its high one.
    let sum = vaddvq_s32(vandq_s32(vreinterpretq_s32_u32(chosen), load(&[0x11, 0x12, 0x14, 0x18])));
    let order = vreinterpretq_u8_s32(load(&PACKINGS[sum as usize & 15]));
    for (array, vector) in arrays.iter_mut().zip(vectors) {
        let packed = vreinterpretq_s32_u8(vqtbl1q_u8(vreinterpretq_u8_s32(vector), order));
        // SAFETY: the slice is a whole vector long.
        unsafe { vst1q_s32(array[at..][..LANES].as_mut_ptr(), packed) }
    }
    sum as usize >> 4
}
