use lodestone_formats::chunk::Facing;
use lodestone_voxel::{
    Bounds,
    bake::{Settings, Threads},
    trace::Instructions,
};

use crate::scenes::*;

#[test]
fn bytes_are_the_same_for_any_thread_count_and_instruction_set() {
    let grid = ruins([0; 3]);
    let run = |threads, instructions| {
        let mut settings = Settings::normal();
        settings.instructions = instructions;
        let baked = day().settings(settings).run_grid(&grid, &mut Threads(threads));
        let chunks = baked.unwrap().chunks;
        chunks.into_iter().map(|c| c.blob.hash).collect::<Vec<_>>()
    };
    let expected = run(1, Instructions::SCALAR);
    for (instructions, threads) in Instructions::available().into_iter().zip([2, 3, 7]) {
        assert_eq!(run(threads, instructions), expected, "{instructions:?}");
    }
}

#[test]
fn faces_that_share_an_edge_share_its_light_exactly_across_chunks() {
    let lit = Lit::of(&bake(&day(), &ruins([0; 3])));
    let mut across_chunks = 0;
    for (&(cell, facing), own) in &lit.0 {
        for (bit, axis) in [(1, facing.axes()[1]), (2, facing.axes()[2])] {
            let mut next = cell;
            next[axis] += 1;
            if let Some(other) = lit.0.get(&(next, facing)) {
                assert_eq!([own[bit], own[3]], [other[0], other[3 - bit]], "{cell:?}");
                across_chunks += usize::from(next[axis] % 32 == 0);
            }
        }
    }
    assert!(across_chunks > 100);
}

#[test]
fn shifting_a_world_against_the_chunk_grid_changes_only_its_noise() {
    let offset = [13, 7, -5];
    let [still, shifted] = [[0; 3], offset].map(|at| Lit::of(&bake(&day(), &ruins(at))));
    assert_eq!(still.0.len(), shifted.0.len());
    // Sums of differences and of light, for faces at a chunk's edge and for the others.
    let mut sums = [[0.0; 2]; 2];
    for &(cell, facing) in still.0.keys().filter(|face| face.1 != Facing::NegY) {
        let moved = Bounds::of_cell(cell).shift(offset).min;
        let [a, b] = [still.irradiance(cell, facing), shifted.irradiance(moved, facing)];
        let at_edge = facing.axes()[1..].iter().any(|&axis| (cell[axis] + 1) & 31 < 2);
        sums[usize::from(at_edge)][0] += (a[1] - b[1]).abs();
        sums[usize::from(at_edge)][1] += a[1];
    }
    for [difference, light] in sums {
        assert!(difference / light < 0.015, "{sums:?}");
    }
}
