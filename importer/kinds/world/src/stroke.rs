//! What one layer does to one chunk, and the job that turns a chunk's strokes into voxels.

use lodestone_engine::{Job, Notes, Result, Sharing};
use lodestone_formats::{
    chunk::{CHUNK_VOLUME, voxel_index},
    world::MaterialId,
};
use lodestone_voxel::{Bounds, bake::Block};
use serde::Serialize;

use super::noise::{self, Noise};

/// A material's id, as jobs hold it.
pub(super) type RawMaterialId = u16;

const AIR: RawMaterialId = MaterialId::AIR.0;

/// Caves close up within this many voxels of their box's sides.
const CAVE_MARGIN: f32 = 6.0;

/// A box as jobs hold it: its `min` and `max`.
pub(super) type Corners = [[i32; 3]; 2];

#[derive(Clone, Serialize)]
pub(super) struct Stroke {
    /// The part of the layer's box that is in the chunk. So moving one side of a large box leaves
    /// the jobs of the other chunks as they were.
    pub within: Corners,
    pub over: Overwrite,
    pub shape: Shape,
}

/// Which voxels a stroke may overwrite.
#[derive(Clone, Serialize)]
pub(super) enum Overwrite {
    Anything,
    Solid,
    Only(Vec<RawMaterialId>),
}

#[derive(Clone, Serialize)]
pub(super) enum Shape {
    Box(RawMaterialId),
    Ellipsoid {
        material: RawMaterialId,
        fits: Corners,
        roughness: f32,
        noise: Noise,
    },
    /// Each cell's index in the chunk, and its material.
    Cells(Vec<(u16, RawMaterialId)>),
    /// The top of each column of `within`, x fastest.
    Columns {
        strata: Strata,
        tops: Vec<i32>,
    },
    Terrain {
        strata: Strata,
        highest: i32,
        relief: f32,
        noise: Noise,
    },
    Caves(Caves),
    Scatter {
        material: RawMaterialId,
        seed: u32,
        spacing: i32,
        radius: f32,
    },
}

/// What ground is made of: covers of a given depth from the top down, and then the rest.
#[derive(Clone, Serialize)]
pub(super) struct Strata {
    pub covers: Vec<(RawMaterialId, u32)>,
    pub rest: RawMaterialId,
}

#[derive(Clone, Serialize)]
pub(super) struct Caves {
    pub material: RawMaterialId,
    pub fits: Corners,
    /// Caverns open where their noise is below this.
    pub threshold: f32,
    /// Tunnels run where both of their noises are near 0: within this distance.
    pub width: f32,
    pub noises: [Noise; 3],
}

/// Applies a chunk's strokes in order, and gives a packed [`Block`].
#[derive(Serialize)]
pub(super) struct VoxelizeJob(pub Vec<Stroke>);

impl Job for VoxelizeJob {
    const NAME: &'static str = "voxelize";
    const VERSION: u32 = super::cook::VERSION;
    const SHARING: Sharing = Sharing::Local;

    fn memory(&self) -> u64 {
        1 << 20
    }

    fn run(self, _: &mut Notes) -> Result<Vec<u8>> {
        let mut cells = vec![MaterialId::AIR; CHUNK_VOLUME];
        for stroke in &self.0 {
            let brush = Brush {
                cells: bytemuck::cast_slice_mut(&mut cells),
                bounds: Bounds::new(stroke.within[0], stroke.within[1]),
                over: &stroke.over,
            };
            brush.paint(&stroke.shape);
        }
        Ok(Block::pack(cells))
    }
}

struct Brush<'a> {
    cells: &'a mut [RawMaterialId],
    bounds: Bounds,
    over: &'a Overwrite,
}

impl Brush<'_> {
    fn paint(mut self, shape: &Shape) {
        if matches!(self.over, Overwrite::Solid) && self.cells.iter().all(|&cell| cell == AIR) {
            return;
        }
        match *shape {
            Shape::Box(material) => self.bounds.cells().for_each(|cell| self.set(cell, material)),
            Shape::Ellipsoid { material, fits, roughness, noise } => {
                self.ellipsoid(material, fits, roughness, noise)
            }
            Shape::Cells(ref cells) => {
                for &(index, material) in cells {
                    self.set_index(index.into(), material);
                }
            }
            Shape::Columns { ref strata, ref tops } => self.ground(strata, tops.iter().copied()),
            Shape::Terrain { ref strata, highest, relief, noise } => {
                let tops = floor_of(self.bounds).cells().map(|cell| {
                    let dip = (0.5 - 0.6 * noise.at(cell, 4)).clamp(0.0, 1.0);
                    highest - (relief * dip + 0.5) as i32
                });
                self.ground(strata, tops);
            }
            Shape::Caves(ref caves) => self.caves(caves),
            Shape::Scatter { material, seed, spacing, radius } => {
                self.scatter(material, seed, spacing, radius)
            }
        }
    }

    #[inline]
    fn set(&mut self, [x, y, z]: [i32; 3], material: RawMaterialId) {
        self.set_index(voxel_index([x as u32, y as u32, z as u32]), material);
    }

    #[inline]
    fn set_index(&mut self, index: usize, material: RawMaterialId) {
        let cell = &mut self.cells[index];
        let allowed = match self.over {
            Overwrite::Anything => true,
            Overwrite::Solid => *cell != AIR,
            Overwrite::Only(materials) => materials.contains(cell),
        };
        if allowed {
            *cell = material;
        }
    }

    fn ellipsoid(
        &mut self,
        material: RawMaterialId,
        [min, max]: Corners,
        roughness: f32,
        noise: Noise,
    ) {
        let radii = [0, 1, 2].map(|axis| (max[axis] - min[axis]) as f32 / 2.0);
        let bumps = if roughness > 0.0 {
            noise.fill(self.bounds, 3)
        } else {
            vec![0.0; self.bounds.volume() as usize]
        };
        for (cell, bump) in self.bounds.cells().zip(bumps) {
            let (mut radial, mut slope) = (0.0, 0.0);
            for axis in 0..3 {
                let along = ((cell[axis] - min[axis]) as f32 + 0.5) / radii[axis] - 1.0;
                radial += along * along;
                slope += along * along / (radii[axis] * radii[axis]);
            }
            // The implicit function over its gradient is close to the distance to the surface.
            let outside = (radial - radial.sqrt()) / slope.sqrt();
            if radial == 0.0 || outside <= roughness * bump.clamp(-1.0, 1.0) {
                self.set(cell, material);
            }
        }
    }

    fn ground(&mut self, strata: &Strata, tops: impl Iterator<Item = i32>) {
        let (lowest, highest) = (self.bounds.min[1], self.bounds.max[1]);
        for ([x, _, z], mut top) in floor_of(self.bounds).cells().zip(tops) {
            for &(material, depth) in strata.covers.iter().chain([&(strata.rest, u32::MAX)]) {
                let bottom = top.saturating_sub_unsigned(depth).max(lowest);
                (bottom..top.min(highest)).for_each(|y| self.set([x, y, z], material));
                top = top.min(bottom);
            }
        }
    }

    fn caves(&mut self, caves: &Caves) {
        let [min, max] = caves.fits;
        let [cavern, across, along] = [(0, 3), (1, 2), (2, 2)]
            .map(|(noise, octaves)| caves.noises[noise].fill(self.bounds, octaves));
        for (index, cell) in self.bounds.cells().enumerate() {
            let inside = |a: usize| (cell[a] - min[a]).min(max[a] - 1 - cell[a]);
            let open = (inside(0).min(inside(1)).min(inside(2)) as f32 / CAVE_MARGIN).min(1.0);
            let in_cavern = cavern[index] + (1.0 - open) * (1.0 - open) < caves.threshold;
            let off_centre = across[index] * across[index] + along[index] * along[index];
            if open > 0.0 && (in_cavern || off_centre < caves.width * caves.width * open) {
                self.set(cell, caves.material);
            }
        }
    }

    /// One ball in each cube of `spacing` voxels, at a random place and of a random size.
    fn scatter(&mut self, material: RawMaterialId, seed: u32, spacing: i32, radius: f32) {
        let reach = radius.ceil() as i32;
        for cube in self.bounds.grow(reach).blocks(spacing).cells() {
            let random = |salt: u32| noise::hash(seed.wrapping_add(salt), cube);
            let offset = |axis: usize| (random(axis as u32) % spacing as u32) as i32;
            let centre = [0, 1, 2].map(|axis| cube[axis] * spacing + offset(axis));
            let radius = radius * (0.5 + (random(3) % 1024) as f32 / 2046.0);
            let around = Bounds::of_cell(centre).grow(reach).intersect(self.bounds);
            for cell in around.cells() {
                let apart: i32 = (0..3).map(|axis| (cell[axis] - centre[axis]).pow(2)).sum();
                if apart as f32 <= radius * radius {
                    self.set(cell, material);
                }
            }
        }
    }
}

/// One cell for each column of `bounds`, at a height of 0.
pub(super) fn floor_of(Bounds { min, max }: Bounds) -> Bounds {
    Bounds::new([min[0], 0, min[2]], [max[0], 1, max[2]])
}
