//! Sixteen rays at a time.
//!
//! Each round takes every live ray a few steps and packs those that go on to the front of the
//! arrays, so vectors stay full however much the rays' lengths differ. Within a round, lanes keep
//! stepping after they end: then no step waits for a read of the grid.

#![allow(unsafe_code)]

use std::arch::x86_64::*;

use super::{
    BitGrid, Hit, Rays,
    walks::{CELL, DELTA, FIELDS, LIMIT, NEXT, RAY, STEP, Walks},
};

const LANES: usize = 16;
const STEPS_A_ROUND: usize = 8;

#[target_feature(enable = "avx512f,popcnt")]
pub(super) fn run<T>(work: impl FnOnce() -> T) -> T {
    work()
}

#[target_feature(enable = "avx512f,popcnt")]
pub(super) fn trace(grid: &BitGrid, rays: &Rays, walks: &mut Walks, hits: &mut [Hit]) {
    walks.start(grid, rays);
    let (mut live, mut found) = (rays.len(), 0);
    while live > 0 {
        let mut kept = 0;
        for first in (0..live).step_by(LANES) {
            let mut state = [_mm512_setzero_si512(); FIELDS];
            for (vector, array) in state.iter_mut().zip(&walks.state) {
                *vector = load(&array[first..]);
            }
            let mut going = (u32::MAX >> (32 - LANES.min(live - first))) as __mmask16;
            let (mut hit, mut hit_cell, mut hit_step) = (0, state[CELL], state[CELL]);
            for _ in 0..STEPS_A_ROUND {
                let (distance, step) = advance(&mut state);
                going = _mm512_mask_cmplt_epi32_mask(going, distance, state[LIMIT]);
                let stopped = going & is_set(grid, state[CELL]);
                hit_cell = _mm512_mask_mov_epi32(hit_cell, stopped, state[CELL]);
                hit_step = _mm512_mask_mov_epi32(hit_step, stopped, step);
                hit |= stopped;
                going ^= stopped;
            }
            for (array, vector) in walks.found.iter_mut().zip([state[RAY], hit_cell, hit_step]) {
                pack(&mut array[found..], hit, vector);
            }
            found += hit.count_ones() as usize;
            for (array, vector) in walks.state.iter_mut().zip(state) {
                pack(&mut array[kept..], going, vector);
            }
            kept += going.count_ones() as usize;
        }
        live = kept;
    }
    walks.deliver(found, hits);
}

/// Crosses the nearest wall. Returns the distance to it and the step.
#[inline]
#[target_feature(enable = "avx512f")]
fn advance(state: &mut [__m512i; FIELDS]) -> (__m512i, __m512i) {
    let [x, y, z] = [state[NEXT], state[NEXT + 1], state[NEXT + 2]];
    let distance = _mm512_min_epi32(x, _mm512_min_epi32(y, z));
    let on_x = _mm512_cmpeq_epi32_mask(x, distance);
    let on_y = _mm512_mask_cmpeq_epi32_mask(!on_x, y, distance);
    state[NEXT] = _mm512_mask_add_epi32(x, on_x, x, state[DELTA]);
    state[NEXT + 1] = _mm512_mask_add_epi32(y, on_y, y, state[DELTA + 1]);
    state[NEXT + 2] = _mm512_mask_add_epi32(z, !(on_x | on_y), z, state[DELTA + 2]);
    let step = _mm512_mask_mov_epi32(state[STEP + 2], on_y, state[STEP + 1]);
    let step = _mm512_mask_mov_epi32(step, on_x, state[STEP]);
    state[CELL] = _mm512_add_epi32(state[CELL], step);
    (distance, step)
}

#[inline]
#[target_feature(enable = "avx512f")]
fn is_set(grid: &BitGrid, cells: __m512i) -> __mmask16 {
    let words = grid.words();
    let last = _mm512_set1_epi32(words.len() as i32 - 1);
    let indices = _mm512_min_epu32(_mm512_srli_epi32::<5>(cells), last);
    // SAFETY: `words` is not empty and is shorter than 2³¹, and each index is at most its last.
    let words = unsafe { _mm512_i32gather_epi32::<4>(indices, words.as_ptr().cast()) };
    _mm512_test_epi32_mask(_mm512_rorv_epi32(words, cells), _mm512_set1_epi32(1))
}

#[inline]
#[target_feature(enable = "avx512f")]
fn load(array: &[i32]) -> __m512i {
    // SAFETY: the slice is a whole vector long.
    unsafe { _mm512_loadu_epi32(array[..LANES].as_ptr()) }
}

/// Stores the chosen lanes first, and overwrites the rest of a vector's length.
#[inline]
#[target_feature(enable = "avx512f")]
fn pack(array: &mut [i32], chosen: __mmask16, vector: __m512i) {
    let packed = _mm512_mask_compress_epi32(vector, chosen, vector);
    // SAFETY: the slice is a whole vector long.
    unsafe { _mm512_storeu_epi32(array[..LANES].as_mut_ptr(), packed) }
}
