use lodestone_formats::chunk::Corner;
use lodestone_voxel::{Bounds, Grid};

use crate::scenes::*;

/// A room with one-voxel walls across a corner of the chunk grid, split by `side`: lamps stand
/// where it is negative, the wall is where it is 0, and the rest must be black.
fn assert_dark_behind(side: impl Fn([i32; 3]) -> i32) {
    let room = Bounds::new([22; 3], [42; 3]);
    let mut grid = Grid::new();
    grid.fill(room.grow(1), ROCK);
    for cell in room.cells() {
        let is_lamp = cell.iter().all(|c| c % 4 == 0);
        let material = match side(cell) {
            0 => ROCK,
            ..0 if is_lamp => LAMP,
            _ => AIR,
        };
        grid.set(cell, material);
    }
    let lit = Lit::of(&bake(&day(), &grid));
    let (mut dark, mut bright) = (0, 0);
    for (&(cell, facing), corners) in &lit.0 {
        let before = Bounds::of_cell(cell).shift(facing.normal()).min;
        if room.contains(before) && side(before) > 0 {
            assert_eq!(*corners, [Corner::default(); 4], "{cell:?} {facing:?}");
            dark += 1;
        } else if room.contains(before) {
            assert!(lit.irradiance(cell, facing)[0] > 0.5, "{cell:?} {facing:?}");
            bright += 1;
        }
    }
    assert!(dark > 500 && bright > 500);
}

#[test]
fn no_light_crosses_a_straight_wall() {
    assert_dark_behind(|[x, _, _]| x - 31);
}

#[test]
fn no_light_crosses_a_wall_whose_voxels_meet_only_at_edges() {
    assert_dark_behind(|[x, _, z]| x - z);
    assert_dark_behind(|[x, y, _]| x + y - 63);
}

#[test]
fn no_light_crosses_a_wall_that_slopes_along_every_axis() {
    assert_dark_behind(|[x, y, z]| x + y + z - 95);
}

#[test]
fn a_long_sealed_hall_gets_no_sky() {
    let grid = boxes(&[([0; 3], [600, 6, 6], ROCK), ([1; 3], [599, 5, 5], AIR)]);
    let lit = Lit::of(&bake(&day(), &grid));
    let end = lit.0[&([0, 2, 2], lodestone_formats::chunk::Facing::PosX)];
    assert_eq!(end, [Corner::default(); 4]);
}
