//! Hills over caves with glowing ore, made from sums of waves.

use lodestone_formats::world::{LightGroup, MaterialId, VoxelMaterial};
use lodestone_voxel::{Bounds, Grid, bake::Bake};

pub const BOUNDS: Bounds = Bounds::new([0; 3], [256, 128, 256]);

const ROCK: MaterialId = MaterialId(1);
const GRASS: MaterialId = MaterialId(2);
const ORES: [MaterialId; 3] = [MaterialId(3), MaterialId(4), MaterialId(5)];

pub fn bake() -> Bake {
    Bake::new("cave", materials()).sky([0.4, 0.6, 1.0]).sun([-0.4, -1.0, -0.3], [3.0, 2.8, 2.5])
}

pub fn materials() -> Vec<VoxelMaterial> {
    let glows = [[20.0, 12.0, 5.0], [5.0, 12.0, 20.0], [12.0, 12.0, 12.0]];
    let ores = (0..3).map(|nth| {
        VoxelMaterial::matte(ORES[nth], format!("ore {nth}"), [0.8; 3])
            .emitting(glows[nth], LightGroup::of_emitter(nth))
    });
    let ground = [
        VoxelMaterial::matte(ROCK, "rock", [0.5, 0.45, 0.4]),
        VoxelMaterial::matte(GRASS, "grass", [0.2, 0.4, 0.1]),
    ];
    ground.into_iter().chain(ores).collect()
}

pub fn grid() -> Grid {
    let mut random = fastrand::Rng::with_seed(11);
    let waves = [(); 8].map(|()| [0.26, 0.3, 0.26, 6.0].map(|most| most * (random.f32() - 0.5)));
    let field = |cell: [i32; 3]| -> f32 {
        let [x, y, z] = cell.map(|c| c as f32);
        waves.iter().map(|[a, b, c, phase]| (a * x + b * y + c * z + phase).sin()).sum()
    };
    let mut grid = Grid::new();
    for [x, _, z] in Bounds::new([0; 3], [256, 1, 256]).cells() {
        let top = (116.0 + 2.0 * field([x / 2, 0, z / 2])).min(128.0) as i32;
        for y in 0..top {
            let is_inside = BOUNDS.grow(-2).contains([x, y, z]);
            if !is_inside || field([x, y, z]) < 2.1 {
                grid.set([x, y, z], if y + 2 >= top { GRASS } else { ROCK });
            }
        }
    }
    for nth in 0..3000 {
        let min = [random.i32(3..250), random.i32(3..100), random.i32(3..250)];
        for cell in Bounds::new(min, min.map(|c| c + 3)).cells() {
            if grid.get(cell) == ROCK {
                grid.set(cell, ORES[nth % 3]);
            }
        }
    }
    grid
}
