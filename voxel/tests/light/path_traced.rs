//! The bake beside a plain path tracer that shares no code with it: random rays in floating point,
//! which find emitters only by hitting them.

use std::f64::consts::{PI, TAU};

use lodestone_formats::{
    chunk::Facing,
    world::{VoxelMaterial, World},
};
use lodestone_voxel::{Bounds, Grid, bake::Settings};

use crate::scenes::*;

type Vector = [f64; 3];

fn each(value: impl FnMut(usize) -> f64) -> Vector {
    std::array::from_fn(value)
}

struct PathTracer<'a> {
    world: &'a World,
    bounds: Bounds,
    cells: Vec<Option<&'a VoxelMaterial>>,
    random: fastrand::Rng,
}

impl<'a> PathTracer<'a> {
    fn new(world: &'a World, grid: &Grid) -> Self {
        let bounds = Bounds::new(world.min, world.max);
        Self {
            cells: bounds.cells().map(|cell| world.material(grid.get(cell))).collect(),
            random: fastrand::Rng::with_seed(9),
            world,
            bounds,
        }
    }

    /// The filter on the way, and the first opaque face: its point, facing and material.
    fn cast(
        &self,
        from: Vector,
        way: Vector,
    ) -> (Vector, Option<(Vector, Facing, &'a VoxelMaterial)>) {
        let (mut cell, mut filter) = (from.map(|c| c.floor() as i32), [1.0; 3]);
        let mut in_glass = false;
        loop {
            let exits =
                each(|a| ((f64::from(cell[a] + i32::from(way[a] > 0.0)) - from[a]) / way[a]).abs());
            let axis = (0..3).min_by(|&a, &b| exits[a].total_cmp(&exits[b])).unwrap();
            cell[axis] += way[axis].signum() as i32;
            let Some(index) = self.bounds.index_of(cell) else {
                return (filter, None);
            };
            match self.cells[index] {
                Some(material) if !material.glass => {
                    let point = each(|a| from[a] + way[a] * (exits[axis] - 1e-7));
                    let facing = Facing::ALL[2 * axis + usize::from(way[axis] > 0.0)];
                    return (filter, Some((point, facing, material)));
                }
                Some(glass) if !in_glass => {
                    filter = each(|c| filter[c] * f64::from(glass.color[c]))
                }
                _ => {}
            }
            in_glass = self.cells[index].is_some();
        }
    }

    fn sunlight(&self, point: Vector, facing: Facing) -> Vector {
        let sun = self.world.sun.unwrap();
        let towards = sun.direction.map(|c| -f64::from(c));
        let cosine: f64 = (0..3).map(|a| towards[a] * f64::from(facing.normal()[a])).sum();
        match self.cast(point, towards) {
            (filter, None) => each(|c| filter[c] * f64::from(sun.color[c]) * cosine.max(0.0)),
            _ => [0.0; 3],
        }
    }

    /// One estimate of the irradiance from all but direct sunlight.
    fn irradiance(&mut self, point: Vector, facing: Facing, bounces: u32) -> Vector {
        let (squared, angle) = (self.random.f64(), TAU * self.random.f64());
        let ([n, u, v], mut way) = (facing.axes(), [0.0; 3]);
        way[n] = f64::from(facing.normal()[n]) * (1.0 - squared).sqrt();
        (way[u], way[v]) = (squared.sqrt() * angle.cos(), squared.sqrt() * angle.sin());
        let (filter, hit) = self.cast(point, way);
        let Some((point, facing, material)) = hit else {
            return each(|c| PI * filter[c] * f64::from(self.world.sky[c]));
        };
        let [sun, rest] = match bounces {
            0 => [[0.0; 3]; 2],
            _ => [self.sunlight(point, facing), self.irradiance(point, facing, bounces - 1)],
        };
        let (emit, color) = (material.emit.map(f64::from), material.color.map(f64::from));
        each(|c| filter[c] * (PI * emit[c] + color[c] * (sun[c] + rest[c])))
    }
}

#[test]
fn a_hall_with_a_skylight_a_window_and_lamps_is_lit_as_a_path_tracer_lights_it() {
    let grid = boxes(&[
        ([0, 0, 0], [60, 16, 24], ROCK),
        ([1, 1, 1], [59, 15, 23], AIR),
        ([20, 15, 8], [28, 16, 18], AIR),
        ([0, 4, 6], [1, 12, 18], PANE),
        ([36, 1, 9], [39, 15, 13], ROCK),
        ([50, 5, 14], [53, 8, 17], LAMP),
        ([6, 1, 1], [18, 9, 2], GLOW),
    ]);
    let mut settings = Settings::best();
    settings.reach = 128;
    let baked = bake(&day().settings(settings), &grid);
    let (lit, mut tracer) = (Lit::of(&baked), PathTracer::new(&baked.world, &grid));
    let faces = [
        ([8, 0, 12], Facing::PosY),
        ([30, 0, 5], Facing::PosY),
        ([48, 0, 10], Facing::PosY),
        ([12, 15, 14], Facing::NegY),
        ([44, 15, 6], Facing::NegY),
        ([31, 8, 23], Facing::NegZ),
        ([59, 8, 7], Facing::NegX),
    ];
    for (cell, facing) in faces {
        const PATHS: usize = 200_000;
        let point = each(|a| f64::from(cell[a]) + 0.5 + 0.501 * f64::from(facing.normal()[a]));
        let paths = (0..PATHS).map(|_| tracer.irradiance(point, facing, settings.bounces));
        let sum = paths.fold([0.0; 3], |sum, path| each(|c| sum[c] + path[c]));
        let expected = sum.map(|c| (c / PATHS as f64) as f32);
        assert_near(lit.irradiance(cell, facing), expected, 0.05);
    }
}
