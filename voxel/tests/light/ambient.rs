use std::f32::consts::PI;

use lodestone_formats::chunk::Facing;
use lodestone_voxel::{Ambient, Bounds, Gains, ambient_at, bake::Baked};

use crate::scenes::*;

fn at(baked: &Baked, position: [f32; 3]) -> Ambient {
    ambient_at(&baked.world, &Gains::default(), position, |key| baked.chunk(key)).unwrap()
}

#[test]
fn an_object_on_open_ground_gets_sky_from_above_and_the_ground_from_below() {
    let grid = boxes(&[([-60, 28, -60], [60, 32, 60], ROCK)]);
    let sun = night().sun([0.0, -1.0, 0.0], [4.0; 3]);
    let baked = bake(&sun.sky([1.0; 3]).voxel_size(0.5), &grid);
    // The second point is a little inside the ground.
    for position in [[0.3, 16.6, 0.2], [4.0, 15.9, -3.0]] {
        let Ambient { cube, sun, .. } = at(&baked, position);
        assert_near(cube[Facing::PosY as usize], [PI; 3], 0.01);
        assert_near(cube[Facing::NegY as usize], [0.5 * (PI + 4.0); 3], 0.02);
        assert_near(sun, [1.0; 3], 0.001);
    }
    assert_near(at(&baked, [0.0, 500.0, 0.0]).cube[0], [PI; 3], 0.001);
}

#[test]
fn an_object_is_lit_on_the_side_of_a_lamp_and_never_through_a_wall() {
    let room = Bounds::new([20; 3], [44, 28, 44]);
    let mut grid = boxes(&[([19; 3], [45, 29, 45], ROCK)]);
    for cell in room.cells().filter(|cell| cell[0] != cell[2]) {
        grid.set(cell, AIR);
    }
    grid.set([40, 24, 26], LAMP);
    let baked = bake(&day(), &grid);
    for cell in room.cells().filter(|cell| cell[1] % 3 == 0) {
        let light = at(&baked, cell.map(|c| c as f32 + 0.5));
        if cell[0] < cell[2] {
            assert_eq!(light, Ambient::default(), "{cell:?}");
        } else if cell[0] > cell[2] {
            assert!(light.cube.iter().any(|side| side[0] > 0.0), "{cell:?}");
        }
    }
    let cube = at(&baked, [34.5, 24.5, 26.5]).cube;
    assert!(cube[Facing::PosX as usize][0] > 3.0 * cube[Facing::NegX as usize][0]);
}

#[test]
fn the_middle_of_a_vast_sealed_hall_is_dark() {
    let grid = boxes(&[([31; 3], [129; 3], ROCK), ([32; 3], [128; 3], AIR)]);
    let baked = bake(&day().settings(lodestone_voxel::bake::Settings::draft()), &grid);
    assert_eq!(at(&baked, [80.0; 3]), Ambient::default());
    assert_eq!(ambient_at(&baked.world, &Gains::default(), [80.0; 3], |_| None), None);
}
