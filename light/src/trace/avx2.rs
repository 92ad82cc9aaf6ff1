//! Eight rays at a time, in the rounds that `avx512.rs` describes. Masks are whole lanes, and a
//! table stands in for the instruction that packs lanes.

#![allow(unsafe_code)]

use std::arch::x86_64::*;

use super::{
    BitGrid, Hit, Rays,
    walks::{CELL, DELTA, FIELDS, LIMIT, NEXT, RAY, STEP, Walks},
};

const LANES: usize = 8;
const STEPS_A_ROUND: usize = 8;

/// For each set of lanes, their numbers in order.
static PACKINGS: [[i32; LANES]; 1 << LANES] = {
    let mut table = [[0; LANES]; 1 << LANES];
    let mut entry = 0;
    while entry < table.len() * LANES {
        let (set, lane) = (entry / LANES, entry % LANES);
        if set >> lane & 1 != 0 {
            table[set][(set & ((1 << lane) - 1)).count_ones() as usize] = lane as i32;
        }
        entry += 1;
    }
    table
};

#[target_feature(enable = "avx2,popcnt")]
pub(super) fn run<T>(work: impl FnOnce() -> T) -> T {
    work()
}

#[target_feature(enable = "avx2,popcnt")]
pub(super) fn trace(grid: &BitGrid, rays: &Rays, walks: &mut Walks, hits: &mut [Hit]) {
    walks.start(grid, rays);
    let (zero, lanes) = (_mm256_setzero_si256(), load(&PACKINGS[255]));
    let (mut live, mut found) = (rays.len(), 0);
    while live > 0 {
        let mut kept = 0;
        for first in (0..live).step_by(LANES) {
            let mut state = [zero; FIELDS];
            for (vector, array) in state.iter_mut().zip(&walks.state) {
                *vector = load(&array[first..]);
            }
            let mut going = _mm256_cmpgt_epi32(_mm256_set1_epi32((live - first) as i32), lanes);
            let (mut hit_cell, mut hit_step) = (zero, zero);
            for _ in 0..STEPS_A_ROUND {
                let (distance, step) = advance(&mut state);
                going = _mm256_and_si256(going, _mm256_cmpgt_epi32(state[LIMIT], distance));
                let stopped = _mm256_and_si256(going, is_set(grid, state[CELL]));
                hit_cell = _mm256_or_si256(hit_cell, _mm256_and_si256(stopped, state[CELL]));
                hit_step = _mm256_or_si256(hit_step, _mm256_and_si256(stopped, step));
                going = _mm256_xor_si256(going, stopped);
            }
            let hit = _mm256_cmpgt_epi32(_mm256_abs_epi32(hit_step), zero);
            found += pack(&mut walks.found, found, hit, [state[RAY], hit_cell, hit_step]);
            kept += pack(&mut walks.state, kept, going, state);
        }
        live = kept;
    }
    walks.deliver(found, hits);
}

/// Crosses the nearest wall. Returns the distance to it and the step.
#[inline]
#[target_feature(enable = "avx2")]
fn advance(state: &mut [__m256i; FIELDS]) -> (__m256i, __m256i) {
    let [x, y, z] = [state[NEXT], state[NEXT + 1], state[NEXT + 2]];
    let distance = _mm256_min_epi32(x, _mm256_min_epi32(y, z));
    let on_x = _mm256_cmpeq_epi32(x, distance);
    let on_y = _mm256_andnot_si256(on_x, _mm256_cmpeq_epi32(y, distance));
    let not_on_z = _mm256_or_si256(on_x, on_y);
    state[NEXT] = _mm256_add_epi32(x, _mm256_and_si256(on_x, state[DELTA]));
    state[NEXT + 1] = _mm256_add_epi32(y, _mm256_and_si256(on_y, state[DELTA + 1]));
    state[NEXT + 2] = _mm256_add_epi32(z, _mm256_andnot_si256(not_on_z, state[DELTA + 2]));
    let step = _mm256_blendv_epi8(state[STEP + 2], state[STEP + 1], on_y);
    let step = _mm256_blendv_epi8(step, state[STEP], on_x);
    state[CELL] = _mm256_add_epi32(state[CELL], step);
    (distance, step)
}

#[inline]
#[target_feature(enable = "avx2")]
fn is_set(grid: &BitGrid, cells: __m256i) -> __m256i {
    let words = grid.words();
    let last = _mm256_set1_epi32(words.len() as i32 - 1);
    let indices = _mm256_min_epu32(_mm256_srli_epi32::<5>(cells), last);
    // SAFETY: `words` is not empty and is shorter than 2³¹, and each index is at most its last.
    let words = unsafe { _mm256_i32gather_epi32::<4>(words.as_ptr().cast(), indices) };
    let to_sign = _mm256_andnot_si256(cells, _mm256_set1_epi32(31));
    _mm256_srai_epi32::<31>(_mm256_sllv_epi32(words, to_sign))
}

#[inline]
#[target_feature(enable = "avx2")]
fn load(array: &[i32]) -> __m256i {
    // SAFETY: the slice is a whole vector long.
    unsafe { _mm256_loadu_si256(array[..LANES].as_ptr().cast()) }
}

/// Stores the chosen lanes of each vector from `at` in its array, and overwrites the rest of a
/// vector's length. Returns how many were chosen.
#[inline]
#[target_feature(enable = "avx2,popcnt")]
fn pack<const N: usize>(
    arrays: &mut [Vec<i32>; N],
    at: usize,
    chosen: __m256i,
    vectors: [__m256i; N],
) -> usize {
    let chosen = _mm256_movemask_ps(_mm256_castsi256_ps(chosen)) as u8;
    let order = load(&PACKINGS[usize::from(chosen)]);
    for (array, vector) in arrays.iter_mut().zip(vectors) {
        let packed = _mm256_permutevar8x32_epi32(vector, order);
        // SAFETY: the slice is a whole vector long.
        unsafe { _mm256_storeu_si256(array[at..][..LANES].as_mut_ptr().cast(), packed) }
    }
    chosen.count_ones() as usize
}
