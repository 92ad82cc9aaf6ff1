use std::f32::consts::PI;

use lodestone_formats::{chunk::Facing, world::ChunkKey};
use lodestone_voxel::{
    Bounds, Gains, Grid,
    bake::{Baked, Settings},
};

use crate::scenes::*;

fn hills() -> Baked {
    let mut grid = Grid::new();
    for [x, _, z] in Bounds::new([-70, 0, -70], [70, 1, 70]).cells() {
        let height = 30.0 + 9.0 * (x as f32 / 11.0).sin() * (z as f32 / 7.0 + 1.0).cos();
        grid.fill(Bounds::new([x, 0, z], [x + 1, height as i32, z + 1]), ROCK);
    }
    bake(&day().settings(Settings::draft()), &grid)
}

fn is_solid(baked: &Baked, level: u8, voxel: [i32; 3]) -> bool {
    let (ChunkKey { position, .. }, cell) = ChunkKey::containing(voxel.map(|c| c >> level));
    baked.chunk(ChunkKey { level, position }).is_some_and(|chunk| chunk.voxel(cell) != AIR)
}

#[test]
fn coarse_levels_enclose_the_fine_one_and_leave_no_crack_beside_any_other() {
    let baked = hills();
    let top = baked.world.chunks.last().unwrap().key.level;
    assert_eq!(top, 2);
    let mut checked = 0;
    for level in 1..=top {
        let lit = Lit::with(&baked, &Gains::default(), level);
        for voxel in Bounds::new([-72, 15, -72], [72, 44, 72]).cells() {
            let solid = is_solid(&baked, level, voxel);
            assert!(solid || !is_solid(&baked, level - 1, voxel));
            for facing in Facing::ALL.into_iter().filter(|_| solid) {
                let next = Bounds::of_cell(voxel).shift(facing.normal()).min;
                let in_other_chunk = (0..3).any(|a| (next[a] ^ voxel[a]) >> (5 + level) != 0);
                // The finest neighbour hides the least.
                if in_other_chunk && !is_solid(&baked, 0, next) {
                    let face = (voxel.map(|c| c >> level), facing);
                    assert!(lit.0.contains_key(&face), "level {level}: {face:?}");
                    checked += 1;
                }
            }
        }
    }
    assert!(checked > 500);
}

#[test]
fn coarse_levels_keep_the_light_and_have_no_black_face() {
    let baked = hills();
    for level in 1..=2 {
        let lit = Lit::with(&baked, &Gains::default(), level);
        for &(cell, facing) in lit.0.keys() {
            let blue = lit.irradiance(cell, facing)[2];
            assert!(blue > 0.4 * PI && blue < 1.1 * PI, "{cell:?} {facing:?}: {blue}");
        }
    }
}
