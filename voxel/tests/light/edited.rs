//! A baked world that is edited and relit, and its faces as a renderer would show them.

use std::{
    collections::{BTreeMap, HashMap},
    f32::consts::PI,
    sync::{Arc, OnceLock},
};

use lodestone_formats::{
    chunk::{Chunk, Facing},
    world::{MaterialId, World},
};
use lodestone_voxel::{
    Bounds, Gains, Grid,
    bake::{
        Baked,
        relight::{IndexedChunk, Relighter, Relit, Terrain},
    },
    corner_light,
};

/// The full-detail chunks of a world.
#[derive(Clone)]
pub struct Edited {
    pub world: World,
    pub chunks: BTreeMap<[i32; 3], Chunk>,
}

/// A world with new voxels in some chunks. No chunk has been prepared for tracing.
pub struct Edit {
    pub relighter: Relighter,
    extent: Bounds,
    before: HashMap<[i32; 3], (Chunk, OnceLock<Arc<IndexedChunk>>)>,
    after: BTreeMap<[i32; 3], Vec<MaterialId>>,
}

impl Terrain for Edit {
    fn extent(&self) -> Bounds {
        self.extent
    }

    fn indexed_chunk(&self, position: [i32; 3]) -> Option<Arc<IndexedChunk>> {
        let (chunk, indexed) = self.before.get(&position)?;
        let make = || Arc::new(self.relighter.indexed_chunk(chunk.clone()));
        Some(indexed.get_or_init(make).clone())
    }

    fn edited(&self, position: [i32; 3]) -> Option<Vec<MaterialId>> {
        self.after.get(&position).cloned()
    }
}

impl Edit {
    pub fn positions(&self) -> Vec<[i32; 3]> {
        self.after.keys().copied().collect()
    }
}

/// Each face's colour at its middle, in levels of 255.
pub type Picture = HashMap<([i32; 3], Facing), [f32; 3]>;

impl Edited {
    pub fn of(baked: &Baked) -> Self {
        let chunks = baked.world.chunks.iter().zip(&baked.chunks);
        let fine = chunks.filter(|(entry, _)| entry.key.level == 0);
        Self {
            world: baked.world.clone(),
            chunks: fine.map(|(entry, baked)| (entry.key.position, baked.chunk.clone())).collect(),
        }
    }

    /// The edit that gives the chunks around `place` the voxels of `grid`.
    pub fn edit(&self, grid: &Grid, place: Bounds) -> Arc<Edit> {
        let chunks = grid.chunks();
        let after = chunks.filter(|(position, _)| place.blocks(32).contains(*position));
        let before = self.chunks.iter();
        Arc::new(Edit {
            relighter: Relighter::new(&self.world),
            extent: Bounds::new(self.world.min, self.world.max).union(place),
            before: before.map(|(&at, chunk)| (at, (chunk.clone(), OnceLock::new()))).collect(),
            after: after.map(|(at, cells)| (at, cells.to_vec())).collect(),
        })
    }

    pub fn apply(&mut self, edit: &Edit, relit: Relit) {
        (self.world.min, self.world.max) = (edit.extent.min, edit.extent.max);
        self.chunks.extend(relit.chunks);
    }

    pub fn picture(&self) -> Picture {
        let mut picture = Picture::new();
        for (position, chunk) in &self.chunks {
            let corners = corner_light(chunk, &Gains::default());
            for quad in chunk.opaque_quads() {
                let material = self.world.material(quad.material()).unwrap();
                let (width, normal) = (quad.size()[0] as usize, quad.facing().normal());
                let sunlight = self.world.sun.map_or([0.0; 3], |sun| {
                    let cosine: f32 = (0..3).map(|a| -sun.direction[a] * normal[a] as f32).sum();
                    sun.color.map(|c| c * cosine.max(0.0))
                });
                for (nth, face) in quad.faces().enumerate() {
                    let first = quad.first_corner() as usize + nth + nth / width;
                    let four = [0, 1, width + 1, width + 2].map(|step| corners[first + step]);
                    let color = [0, 1, 2].map(|c| {
                        let light = four.map(|corner| {
                            corner.irradiance.rgb()[c] + corner.sun.rgb()[c] * sunlight[c]
                        });
                        let light = light.iter().sum::<f32>() / 4.0;
                        level(material.emit[c] + material.color[c] * light / PI)
                    });
                    let cell = [0, 1, 2].map(|a| position[a] * 32 + face.cell()[a]);
                    picture.insert((cell, face.facing()), color);
                }
            }
        }
        picture
    }
}

/// The sRGB transfer function.
fn level(linear: f32) -> f32 {
    255.0
        * match linear.min(1.0) {
            linear @ ..0.003_130_8 => 12.92 * linear,
            linear => 1.055 * linear.powf(1.0 / 2.4) - 0.055,
        }
}

/// How far a relit picture is from that of a full bake, in a face's worst channel.
#[derive(Clone, Copy, Debug, Default)]
pub struct Error {
    /// The faces that the edit made, or changed by more than 8 levels.
    pub changed: usize,
    /// The mean error on those.
    pub mean: f32,
    /// The faces of the whole world that are out by more than 8 levels.
    pub wrong: usize,
}

impl Error {
    pub fn of(before: &Picture, relit: &Picture, baked: &Picture) -> Self {
        let apart =
            |a: &[f32; 3], b: &[f32; 3]| (0..3).fold(0.0, |m, c| (a[c] - b[c]).abs().max(m));
        assert_eq!(relit.len(), baked.len(), "the faces differ");
        let mut error = Self::default();
        for (face, wanted) in baked {
            let off = apart(&relit[face], wanted);
            error.wrong += usize::from(off > 8.0);
            if before.get(face).is_none_or(|old| apart(old, wanted) > 8.0) {
                error.changed += 1;
                error.mean += off;
            }
        }
        error.mean /= error.changed as f32;
        error
    }
}

/// Sets the voxels within `radius` of `centre`, and gives the box around them.
pub fn ball(grid: &mut Grid, centre: [i32; 3], radius: i32, material: MaterialId) -> Bounds {
    let bounds = Bounds::of_cell(centre).grow(radius);
    for cell in bounds.cells() {
        if (0..3).map(|a| (cell[a] - centre[a]).pow(2)).sum::<i32>() <= radius * radius {
            grid.set(cell, material);
        }
    }
    bounds
}
