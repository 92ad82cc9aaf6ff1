//! Meshes and voxels light and shadow each other, in a cook and after an edit.

use std::{convert::Infallible, f32::consts::PI, sync::Arc};

use glam::Vec3;
use lodestone_formats::{chunk::Facing, world::LightGroup};
use lodestone_light::mesh::{Effort, Lamp, Level, Lights, Sky, Solution, in_turn};
use lodestone_voxel::{
    Bounds, Grid,
    bake::{
        Bake, Baked, WorldInScene,
        relight::{Relighter, WorldScenery},
    },
};

use super::sets::*;
use crate::{
    edited::Edited,
    scenes::{self, AIR, LAMP, LAMP_RADIANCE, ROCK, SOOT, bake, boxes, day, night},
};

const VOXEL: f32 = 0.5;

struct Together {
    baked: Baked,
    /// The chunks of every level that the scene has changed.
    changed: usize,
    scenery: WorldScenery,
    meshes: Solved,
}

impl Together {
    fn new(world: Bake, grid: &Grid, set: Set, lamps: Vec<Lamp>) -> Self {
        let mut baked = bake(&world.voxel_size(VOXEL), grid);
        let chunks = baked.chunks.iter().map(|baked| baked.chunk.clone()).collect();
        let world = WorldInScene::new(baked.world.clone(), chunks);
        let lights = Lights { sky: Sky::uniform(baked.world.sky), sun: baked.world.sun, lamps };
        let level = Level::new(
            [world.instances(&set.instances, 2), set.instances.clone()].concat(),
            lights,
        );
        let effort = Effort::normal();
        let traced = trace(&level, &effort);
        let solved = world.solve(&level, 2, |given| {
            Ok::<_, Infallible>(Solution::new(&level, &traced, given, &effort, &in_turn))
        });
        let Ok((solution, furnished)) = solved;
        for (entry, baked) in baked.world.chunks.iter().zip(&mut baked.chunks) {
            baked.chunk = furnished.chunks.get(&entry.key).unwrap_or(&baked.chunk).clone();
        }
        let scenery = WorldScenery::parse(&baked.world, furnished.scenery).unwrap();
        Self {
            baked,
            changed: furnished.chunks.len(),
            scenery,
            meshes: Solved { set, level, solution },
        }
    }

    /// Gives the voxels in `place` those of `grid`, as a game would.
    fn edit(&mut self, grid: &Grid, place: Bounds) {
        let edit = Edited::of(&self.baked).edit(grid, place);
        let relighter = Relighter::new(&self.baked.world).with_scenery(&self.scenery);
        for (position, chunk) in
            relighter.refine(Arc::clone(&edit) as _, edit.positions()).finish(2).chunks
        {
            let is_there = |key: lodestone_formats::world::ChunkKey| {
                key.level == 0 && key.position == position
            };
            let nth = self.baked.world.chunks.iter().position(|entry| is_there(entry.key)).unwrap();
            self.baked.chunks[nth].chunk = chunk;
        }
    }

    /// The green irradiance and the share of the sun on top of the voxel under the ground's level.
    fn floor(&self, x: i32, z: i32) -> (f32, f32) {
        let lit = scenes::Lit::of(&self.baked);
        (lit.irradiance([x, -1, z], Facing::PosY)[1], lit.sun([x, -1, z], Facing::PosY)[1])
    }
}

#[test]
fn a_roof_shades_the_ground_even_after_a_dig_and_far_chunks_stay() {
    let mut grid = boxes(&[([-16, -3, -16], [150, 0, 16], ROCK)]);
    let set = Set::default().with(&solid(at(-2.0, 1.0, -2.0), at(2.0, 1.2, 2.0)), grey(0.0));
    let mut scene = Together::new(day(), &grid, set, Vec::new());
    // The roof hides 83 % of the sky from the ground under its middle.
    let (sky, sun) = scene.floor(-1, -1);
    assert!((0.14..0.3).contains(&(sky / (0.6 * PI))) && sun == 0.0, "{sky} {sun}");
    assert_eq!(scene.floor(12, 12).1, 1.0);
    assert!(scene.changed > 0 && 2 * scene.changed < scene.baked.chunks.len(), "{}", scene.changed);
    // The roof's underside sees the shaded ground, and not what the world had without it.
    let underside = scene.meshes.light((0, 3), at(0.0, 1.0, 0.0));
    assert!((0.3..1.2).contains(&underside), "{underside}");

    let hole = Bounds::new([1, -1, 1], [2, 0, 2]);
    grid.fill(hole, AIR);
    scene.edit(&grid, hole);
    assert_near(scene.floor(-1, -1).0, sky, 0.05);
    assert_eq!(scene.floor(-1, -1).1, 0.0);
}

#[test]
fn lamps_and_emissive_meshes_light_voxels_but_not_through_them() {
    let cave = [
        ([-12, -2, -8], [24, 10, 8], SOOT),
        ([-10, 0, -6], [10, 8, 6], AIR),
        ([11, 0, -6], [22, 8, 6], AIR),
    ];
    let (mut grid, above) = (boxes(&cave), at(0.25, 3.0, 0.25));
    let panel = [above - at(0.1, 0.0, 0.1), Vec3::X * 0.2, Vec3::Z * 0.2];
    let set = Set::default().with(&[panel], glowing(0.0, 100.0));
    let lamps = vec![Lamp::point(above - Vec3::Y * 0.01, [4.0; 3], LightGroup::of_emitter(3))];
    // The panel is no shadow for the lamp below it, and each gives 4 candela straight down.
    let mut scene = Together::new(night(), &grid, set, lamps);
    assert_near(scene.floor(0, 0).0, 8.0 / 9.0, 0.05);
    assert_eq!(scene.floor(12, 0).0, 0.0);

    let hole = Bounds::new([2, -1, 2], [3, 0, 3]);
    grid.fill(hole, AIR);
    scene.edit(&grid, hole);
    assert_near(scene.floor(0, 0).0, 8.0 / 9.0, 0.05);
    assert_eq!(scene.floor(12, 0).0, 0.0);

    // Through a new door the light falls far into the next room.
    let door = Bounds::new([10, 0, -1], [11, 4, 2]);
    grid.fill(door, AIR);
    scene.edit(&grid, door);
    let distance = above.distance(at(9.25, 0.0, 0.25));
    assert_near(scene.floor(18, 0).0, 4.0 * 3.0 / distance.powi(3) * (1.0 + 3.0 / distance), 0.15);
}

#[test]
fn emissive_voxels_light_meshes() {
    let grid = boxes(&[([-8, -2, -8], [8, 0, 8], SOOT), ([0, 8, 0], [1, 9, 1], LAMP)]);
    let set = Set::default().with(&[ground(1.0, 0.5)], grey(0.5));
    let scene = Together::new(night(), &grid, set, Vec::new());
    let expected = LAMP_RADIANCE[1] * VOXEL * VOXEL / (3.5 * 3.5);
    assert_near(scene.meshes.light((0, 0), at(0.25, 0.5, 0.25)), expected, 0.03);
}

#[test]
fn a_sealed_hut_on_voxels_stays_black_when_a_lamp_is_placed_outside() {
    let mut grid = boxes(&[([-16, -3, -16], [16, 0, 16], ROCK)]);
    // Its walls cut through the faces that they stand on.
    let mut walls = room(at(-2.2, 0.0, -2.1), at(2.3, 2.0, 2.0));
    walls.remove(3);
    let mut scene = Together::new(day(), &grid, Set::default().with(&walls, grey(0.8)), Vec::new());
    let groups = &scene.meshes.lit(0).light.groups;
    assert!(groups.iter().all(|(_, light)| light.iter().all(|one| one.rgb() == [0.0; 3])));
    let assert_black = |scene: &Together| {
        for (x, z) in [(0, 0), (-4, -4), (3, 2), (-4, 2)] {
            assert_eq!(scene.floor(x, z), (0.0, 0.0), "{x} {z}");
        }
    };
    assert_black(&scene);

    let (lamp, before) = (Bounds::new([6, 0, 0], [7, 1, 1]), scene.floor(8, 0).0);
    grid.fill(lamp, LAMP);
    scene.edit(&grid, lamp);
    assert_black(&scene);
    assert!(scene.floor(8, 0).0 > before + 0.2);
}
