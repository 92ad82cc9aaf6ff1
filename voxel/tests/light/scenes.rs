//! Small worlds, and reading their light back as a renderer would.

use std::collections::HashMap;

use lodestone_formats::{
    chunk::{Corner, Facing},
    world::{LightGroup, MaterialId, VoxelMaterial},
};
use lodestone_voxel::{
    Bounds, Gains, Grid,
    bake::{Bake, Baked, Threads},
    corner_light,
};

pub const AIR: MaterialId = MaterialId::AIR;
/// Albedo 0.5.
pub const ROCK: MaterialId = MaterialId(10);
/// Reflects nothing.
pub const SOOT: MaterialId = MaterialId(20);
/// Reflects nothing and emits [`LAMP_RADIANCE`].
pub const LAMP: MaterialId = MaterialId(30);
/// Albedo 0.5, and a radiance of 1.
pub const GLOW: MaterialId = MaterialId(40);
/// Passes [`PANE_COLOR`].
pub const PANE: MaterialId = MaterialId(50_000);

pub const LAMP_RADIANCE: [f32; 3] = [20.0, 14.0, 8.0];
pub const PANE_COLOR: [f32; 3] = [1.0, 0.2, 0.6];

pub fn materials() -> Vec<VoxelMaterial> {
    let emitting =
        |nth, emit, matte: VoxelMaterial| matte.emitting(emit, LightGroup::of_emitter(nth));
    let mut pane = VoxelMaterial::matte(PANE, "pane", PANE_COLOR);
    pane.glass = true;
    vec![
        VoxelMaterial::matte(ROCK, "rock", [0.5; 3]),
        VoxelMaterial::matte(SOOT, "soot", [0.0; 3]),
        emitting(0, LAMP_RADIANCE, VoxelMaterial::matte(LAMP, "lamp", [0.0; 3])),
        emitting(1, [1.0; 3], VoxelMaterial::matte(GLOW, "glow", [0.5; 3])),
        pane,
    ]
}

/// A bake with no sky and no sun.
pub fn night() -> Bake {
    Bake::new("test", materials())
}

pub fn day() -> Bake {
    night().sky([0.4, 0.6, 1.0]).sun([-0.4, -1.0, -0.3], [3.0, 2.8, 2.5])
}

pub fn bake(bake: &Bake, grid: &Grid) -> Baked {
    bake.run_grid(grid, &mut Threads::default()).unwrap()
}

/// Boxes from `min` to `max`, in order.
pub fn boxes(boxes: &[([i32; 3], [i32; 3], MaterialId)]) -> Grid {
    let mut grid = Grid::new();
    for &(min, max, material) in boxes {
        grid.fill(Bounds::new(min, max), material);
    }
    grid
}

/// Rough ground with pillars, lamps and glass, over several chunks on both sides of the origin.
pub fn ruins(offset: [i32; 3]) -> Grid {
    let mut random = fastrand::Rng::with_seed(7);
    let mut grid = Grid::new();
    grid.fill(Bounds::new([-20, -3, -20], [24, 0, 24]).shift(offset), ROCK);
    for nth in 0..60 {
        let min = [random.i32(-20..18), random.i32(-2..5), random.i32(-20..18)];
        let material = [ROCK, ROCK, ROCK, AIR, PANE, LAMP][nth % 6];
        let longest = if material == LAMP { 1 } else { 6 };
        let max = min.map(|c| c + random.i32(1..=longest));
        grid.fill(Bounds::new(min, max).shift(offset), material);
    }
    grid
}

/// The four corners of every opaque face of one level, by its cell and facing.
/// Corner `s + 2t` is at `s` along `u` and `t` along `v`.
pub struct Lit(pub HashMap<([i32; 3], Facing), [Corner; 4]>);

impl Lit {
    pub fn of(baked: &Baked) -> Self {
        Self::with(baked, &Gains::default(), 0)
    }

    pub fn with(baked: &Baked, gains: &Gains, level: u8) -> Self {
        let mut faces = HashMap::new();
        for (entry, baked) in baked.world.chunks.iter().zip(&baked.chunks) {
            if entry.key.level != level {
                continue;
            }
            let corners = corner_light(&baked.chunk, gains);
            assert_eq!(corners.len(), baked.chunk.corner_count());
            for quad in baked.chunk.opaque_quads() {
                let width = quad.size()[0] as usize;
                for (nth, face) in quad.faces().enumerate() {
                    let first = quad.first_corner() as usize + nth + nth / width;
                    let cell = [0, 1, 2].map(|a| entry.key.position[a] * 32 + face.cell()[a]);
                    let four = [0, 1, width + 1, width + 2].map(|offset| corners[first + offset]);
                    faces.insert((cell, face.facing()), four);
                }
            }
        }
        Self(faces)
    }

    /// At the middle of a face.
    pub fn irradiance(&self, cell: [i32; 3], facing: Facing) -> [f32; 3] {
        mean(self.0[&(cell, facing)].map(|corner| corner.irradiance.rgb()))
    }

    pub fn sun(&self, cell: [i32; 3], facing: Facing) -> [f32; 3] {
        mean(self.0[&(cell, facing)].map(|corner| corner.sun.rgb()))
    }
}

fn mean(four: [[f32; 3]; 4]) -> [f32; 3] {
    [0, 1, 2].map(|channel| four.iter().map(|rgb| rgb[channel]).sum::<f32>() / 4.0)
}

#[track_caller]
pub fn assert_near(found: [f32; 3], expected: [f32; 3], share: f32) {
    let near = (0..3).all(|c| (found[c] - expected[c]).abs() <= share * expected[c]);
    assert!(near, "{found:?} is not within {share} of {expected:?}");
}
