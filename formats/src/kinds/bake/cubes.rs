//! Ambient cubes, which light all that has no lightmap.
//!
//! Cubes may stand anywhere. A point blends those that reach it, and a cube's weight falls to zero at the walls
//! around it. So no light comes through a wall, and none jumps as a point passes a door's frame.

use std::collections::BTreeMap;

use bytemuck::{Pod, Zeroable};
use glam::Vec3;

use super::{
    Arrays,
    depth_cube::{self, CubeWalls},
};
use crate::{
    Aabb, BlobWriter, FormatError, Span,
    bvh::{Bvh, Ray},
    chunk::{AmbientCube, ByGroup, Gains, LightGroup},
    error::ensure,
    kinds::space::finite,
};

/// A cube's weight starts to fall this share of the way before its walls.
const WALL_FADE: f32 = 0.5;

/// The cubes give way to the open sky over this last share of their reach.
const EDGE_FADE: f32 = 0.25;

/// In the very corner of a room the walls cannot tell which side a point is on. A black cube then counts as this
/// many metres less hidden, so that a doubt does not light a sealed room.
const SEALED_LEAD: f32 = 0.1;

/// Where an ambient cube was measured.
#[derive(Clone, Copy, Debug, PartialEq, Pod, Zeroable)]
#[repr(C)]
pub struct Cube {
    /// Its place.
    pub position: [f32; 3],
    /// The metres at which its weight has fallen to zero. About twice the distance to its neighbours is
    /// right. A point that is not within three quarters of any cube's reach takes light from the open sky.
    pub reach: f32,
    /// Out of 255: the share of sunlight that glass lets through, by channel, and then the share of the sun
    /// that nothing opaque hides.
    pub sun: [u8; 4],
    /// An index into the walls that go with the cubes.
    pub walls: u32,
}

impl Cube {
    /// The walls within `reach` of a cube, from about a thousand rays. `cast` gives the distance along a unit
    /// vector to the nearest opaque surface, of either side. Leave out small props, and no cube is wasted on them.
    pub fn measure_walls(reach: f32, cast: impl FnMut([f32; 3]) -> Option<f32>) -> CubeWalls {
        depth_cube::measure(reach, 3, cast)
    }

    fn is_valid(&self, walls: usize) -> bool {
        finite(&self.position)
            && (1e-3..=1e6).contains(&self.reach)
            && (self.walls as usize) < walls
    }
}

/// Ambient cubes, with a tree to find them by. [`CubeBlend`] reads them.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct AmbientCubes {
    /// In the order of the tree's leaves.
    cubes: Vec<Cube>,
    /// No two are equal.
    walls: Vec<CubeWalls>,
    light: Vec<(LightGroup, Vec<AmbientCube>)>,
    /// `None` if there are no cubes.
    tree: Option<Bvh>,
}

impl AmbientCubes {
    /// `light` has, for each group that reaches any cube, the irradiance at each from all but direct sunlight.
    ///
    /// Fails if an array has the wrong length, or a cube's place, reach or index is out of range.
    pub fn new(
        cubes: &[Cube],
        walls: &[CubeWalls],
        light: &ByGroup<AmbientCube>,
    ) -> Result<Self, FormatError> {
        let is_valid = cubes.iter().all(|cube| cube.is_valid(walls.len()))
            && light.iter().all(|(_, light)| light.len() == cubes.len());
        ensure(is_valid, "a bake's cubes are invalid")?;
        let around = |cube: &Cube| {
            Aabb::around([-cube.reach, cube.reach].map(|side| cube.position.map(|at| at + side)))
        };
        let (tree, order) = Bvh::with_leaf_size(&Vec::from_iter(cubes.iter().map(around)), 7);
        let mut all = Self { tree: Some(tree).filter(|_| !cubes.is_empty()), ..Self::default() };

        // Cubes in the open, or at one height over level ground, have the same walls.
        let mut numbers = BTreeMap::new();
        for cube in order.iter().map(|&index| cubes[index as usize]) {
            let own = &walls[cube.walls as usize];
            let walls = *numbers.entry(own).or_insert_with(|| {
                all.walls.push(*own);
                all.walls.len() as u32 - 1
            });
            all.cubes.push(Cube { walls, ..cube });
        }
        for (group, light) in light.iter().filter(|(_, light)| !light.iter().all(is_black)) {
            all.light.push((group, order.iter().map(|&index| light[index as usize]).collect()));
        }
        Ok(all)
    }

    /// The cubes, in an order of their own.
    pub fn cubes(&self) -> &[Cube] {
        &self.cubes
    }

    /// Each group that reaches any cube, with its light at all of them.
    pub fn light(&self) -> impl Iterator<Item = (LightGroup, &[AmbientCube])> {
        self.light.iter().map(|(group, light)| (*group, &light[..]))
    }

    /// The box around all that they reach.
    pub fn bounds(&self) -> Aabb {
        self.tree.as_ref().map_or(Aabb::EMPTY, Bvh::bounds)
    }

    pub(super) fn bytes(&self) -> usize {
        let for_each = size_of::<Cube>() + self.light.len() * size_of::<AmbientCube>();
        let tree = self.tree.as_ref().map_or(0, |tree| size_of_val(tree.nodes()));
        self.cubes.len() * for_each + size_of_val(&self.walls[..]) + tree
    }

    /// Adds the cubes, their walls, the tree, and an array for each group up to the last that has light.
    pub(super) fn write(&self, writer: &mut BlobWriter, spans: &mut Vec<Span>) {
        let Some(tree) = &self.tree else { return };
        spans.extend([
            writer.push(&self.cubes),
            writer.push(&self.walls),
            writer.push(tree.nodes()),
        ]);
        let first = spans.len();
        for (group, light) in &self.light {
            spans.resize(first + group.index(), Span::default());
            spans.push(writer.push(light));
        }
    }

    pub(super) fn read(arrays: &mut Arrays<'_>) -> Result<Self, FormatError> {
        let mut all = Self { cubes: arrays.take()?, walls: arrays.take()?, ..Self::default() };
        let nodes = arrays.span();
        if !all.cubes.is_empty() {
            all.tree = Some(Bvh::from_bytes(arrays.blob.share(nodes)?, all.cubes.len())?);
        }
        for group in LightGroup::all() {
            let light = arrays.take()?;
            if !light.is_empty() {
                all.light.push((group, light));
            }
        }
        let is_valid = all.cubes.iter().all(|cube| cube.is_valid(all.walls.len()))
            && all.light.iter().all(|(_, light)| light.len() == all.cubes.len());
        ensure(is_valid, "a bake's cubes are invalid").map(|()| all)
    }
}

fn is_black(cube: &AmbientCube) -> bool {
    *cube == AmbientCube::default()
}

/// The baked light around a point.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct CubeLight {
    /// Irradiance on surfaces that face +X, −X, +Y, −Y, +Z and −Z, without direct sunlight. For a unit normal,
    /// weigh the three that it leans towards by its squared components.
    pub cube: [[f32; 3]; 6],
    /// The share of direct sunlight that arrives.
    pub sun: [f32; 3],
    /// The same for a renderer whose shadow map has what is opaque: the tint of glass, and black only where no
    /// daylight comes at all.
    pub unshadowed_sun: [f32; 3],
    /// How much of all this counts, against the open sky. It is 1 except at the edge of the cubes.
    pub coverage: f32,
}

/// Finds the light at a point, from the cubes of any number of bakes of one scene.
#[derive(Debug)]
pub struct CubeBlend<'a> {
    point: Vec3,
    gains: &'a Gains,
    sum: CubeLight,
    weight: f32,
    /// Of the cubes that have the point behind their walls, the one that has it least far behind them.
    least_hidden: Option<(f32, &'a AmbientCubes, usize)>,
}

impl<'a> CubeBlend<'a> {
    /// Starts at `point`, in the scene's space.
    pub fn new(point: [f32; 3], gains: &'a Gains) -> Self {
        Self {
            point: point.into(),
            gains,
            sum: CubeLight::default(),
            weight: 0.0,
            least_hidden: None,
        }
    }

    /// Adds those of `cubes` that reach the point.
    pub fn add(&mut self, cubes: &'a AmbientCubes) {
        let Some(tree) = &cubes.tree else { return };
        // A ray of no length enters just the boxes that hold its origin.
        tree.cast(&Ray::new(self.point.into(), [1.0; 3]), 0.0, |index, limit| {
            let cube = &cubes.cubes[index];
            let offset = self.point - Vec3::from(cube.position);
            let fade = 1.0 - offset.length() / cube.reach;
            if fade > 0.0 {
                self.sum.coverage = self.sum.coverage.max(fade / EDGE_FADE).min(1.0);
                let way = depth_cube::share_of_way(&cubes.walls[cube.walls as usize], offset);
                if way < 1.0 {
                    let clear = ((1.0 - way) / WALL_FADE).min(1.0);
                    let spread = offset.length_squared() + 0.04 * cube.reach * cube.reach;
                    self.add_one(cubes, index, fade * fade * clear / spread);
                } else if self.weight == 0.0 {
                    let is_sealed = cubes.light.iter().all(|(_, light)| is_black(&light[index]));
                    let lead = if is_sealed { SEALED_LEAD } else { 0.0 };
                    let behind = offset.length() * (1.0 - 1.0 / way) - lead;
                    if self.least_hidden.is_none_or(|(least, ..)| behind < least) {
                        self.least_hidden = Some((behind, cubes, index));
                    }
                }
            }
            limit
        });
    }

    /// The light, with the gains applied. `None` if no cube reaches the point.
    pub fn finish(mut self) -> Option<CubeLight> {
        // The walls cut the corners of a room, and a point may lie inside something solid.
        if self.weight == 0.0 {
            let (_, cubes, index) = self.least_hidden?;
            self.add_one(cubes, index, 1.0);
        }
        let CubeLight { cube, sun, unshadowed_sun, .. } = &mut self.sum;
        let all = cube.as_flattened_mut().iter_mut().chain(sun).chain(unshadowed_sun);
        all.for_each(|value| *value /= self.weight);
        Some(self.sum)
    }

    fn add_one(&mut self, cubes: &AmbientCubes, index: usize, weight: f32) {
        let add = |sum: &mut [f32; 3], rgb: [f32; 3], factor: f32| {
            *sum = (Vec3::from(*sum) + Vec3::from(rgb) * factor).into();
        };
        let [red, green, blue, share] = cubes.cubes[index].sun.map(|byte| f32::from(byte) / 255.0);
        let mut has_daylight = share > 0.0;
        for (group, light) in cubes.light.iter().filter(|(_, light)| !is_black(&light[index])) {
            has_daylight |= *group <= LightGroup::SUN;
            for (sum, side) in self.sum.cube.iter_mut().zip(light[index]) {
                add(sum, side.rgb(), weight * self.gains.get(*group));
            }
        }
        add(&mut self.sum.sun, [red, green, blue], weight * share);
        add(&mut self.sum.unshadowed_sun, [red, green, blue], weight * f32::from(has_daylight));
        self.weight += weight;
    }
}
