//! The light on an object that stands in a world, from the ambient cubes that it can see.

use std::{cell::Cell, f32::consts::PI};

use lodestone_formats::{
    chunk::{Chunk, Probe},
    world::{ChunkKey, LightGroup, MAX_COORDINATE, MaterialId, World},
};
use lodestone_light::{rgb, three};

use crate::{Bounds, Gains};

/// A probe counts up to this many times its spacing away.
const SUPPORT: f32 = 1.75;

/// How far to look, in voxels, when no probe's support covers the point.
const SEARCH: f32 = 28.0;

/// The light around a point.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct Ambient {
    /// Irradiance on surfaces that face +X, -X, +Y, -Y, +Z and -Z, without direct sunlight. For a
    /// unit normal, weigh the three that it leans towards by its squared components.
    pub cube: [[f32; 3]; 6],
    /// The share of direct sunlight that arrives.
    pub sun: [f32; 3],
}

/// The light at `position`, in metres. `chunk` gives the loaded full-detail chunks.
///
/// Only cubes with a clear line to the point count, so light does not come through walls. A point
/// inside a voxel moves to the nearest open one. Away from the world's chunks there is open sky.
/// Returns `None` while the chunk that holds the point is not loaded.
pub fn ambient_at<'a>(
    world: &World,
    gains: &Gains,
    position: [f32; 3],
    chunk: impl Fn(ChunkKey) -> Option<&'a Chunk>,
) -> Option<Ambient> {
    let open_sky = Ambient {
        cube: [rgb::scale(world.sky, PI * gains.get(LightGroup::SKY)); 6],
        sun: rgb::WHITE,
    };
    let point = position.map(|c| c / world.voxel_size);
    if !point.iter().all(|c| c.abs() < MAX_COORDINATE as f32) {
        return Some(open_sky);
    }
    let home = ChunkKey::containing(cell_of(point)).0;
    let outside = chunk(home).is_none();
    if outside && world.chunk(home).is_some() {
        return None;
    }
    // Rays seldom leave a chunk, and finding one costs more than reading it.
    let last = Cell::new((home, chunk(home)));
    let is_opaque = |cell: [i32; 3]| {
        let (key, cell) = ChunkKey::containing(cell);
        if last.get().0 != key {
            last.set((key, chunk(key)));
        }
        match last.get().1.map(|chunk| chunk.voxel(cell)) {
            Some(MaterialId::AIR) => false,
            Some(id) => world.material(id).is_some_and(|m| !m.glass),
            // What has not loaded yet may be a wall.
            None => world.chunk(key).is_some_and(|entry| entry.voxels > 0),
        }
    };
    let Some(point) = nearest_open(point, is_opaque) else {
        return Some(Ambient::default());
    };

    // Blend the nearby probes that the point can see, by distance.
    let mut blend = Blend::default();
    for probe in &probes_near(point, SUPPORT, &chunk) {
        let fade = 1.0 - probe.distance / (SUPPORT * f32::from(probe.probe.spacing));
        if fade > 0.0 && is_clear(point, probe.centre, is_opaque) {
            let weight = fade * fade / (1.0 + probe.distance * probe.distance);
            blend.add(probe, gains, weight);
        }
    }
    // In a pocket that has no probe nearby, take the nearest one in sight.
    if blend.weight == 0.0 && !outside {
        let mut near = probes_near(point, SEARCH, &chunk);
        near.sort_by(|a, b| a.distance.total_cmp(&b.distance));
        if let Some(probe) = near.iter().find(|p| is_clear(point, p.centre, is_opaque)) {
            blend.add(probe, gains, 1.0);
        }
    }
    Some(if blend.weight > 0.0 {
        Ambient {
            cube: blend.sum.cube.map(|side| rgb::scale(side, 1.0 / blend.weight)),
            sun: rgb::scale(blend.sum.sun, 1.0 / blend.weight),
        }
    } else if outside {
        open_sky
    } else {
        Ambient::default()
    })
}

struct NearProbe<'a> {
    chunk: &'a Chunk,
    index: usize,
    probe: Probe,
    centre: [f32; 3],
    distance: f32,
}

#[derive(Default)]
struct Blend {
    sum: Ambient,
    weight: f32,
}

impl Blend {
    fn add(&mut self, near: &NearProbe<'_>, gains: &Gains, weight: f32) {
        for group in near.chunk.groups() {
            let Some(cube) = near.chunk.cubes(group).get(near.index) else {
                continue;
            };
            for (sum, side) in self.sum.cube.iter_mut().zip(cube) {
                rgb::add_scaled(sum, side.rgb(), weight * gains.get(group));
            }
        }
        rgb::add_scaled(&mut self.sum.sun, near.probe.sun.rgb(), weight);
        self.weight += weight;
    }
}

fn cell_of(point: [f32; 3]) -> [i32; 3] {
    point.map(|c| c.floor() as i32)
}

fn distance(a: [f32; 3], b: [f32; 3]) -> f32 {
    (0..3).map(|i| (a[i] - b[i]).powi(2)).sum::<f32>().sqrt()
}

/// The probes within `spacings` times their own spacing, and within [`SEARCH`].
fn probes_near<'a>(
    point: [f32; 3],
    spacings: f32,
    chunk: impl Fn(ChunkKey) -> Option<&'a Chunk>,
) -> Vec<NearProbe<'a>> {
    let [low, high] = [-SEARCH, SEARCH]
        .map(|offset| ChunkKey::containing(cell_of(point.map(|c| c + offset))).0)
        .map(|key| key.position);
    let mut near = Vec::new();
    for position in Bounds::new(low, high.map(|c| c + 1)).cells() {
        let key = ChunkKey::fine(position);
        if let Some(chunk) = chunk(key) {
            add_near(chunk, key.origin(), point, spacings, &mut near);
        }
    }
    near
}

fn add_near<'a>(
    chunk: &'a Chunk,
    origin: [i32; 3],
    point: [f32; 3],
    spacings: f32,
    near: &mut Vec<NearProbe<'a>>,
) {
    for (index, &probe) in chunk.probes().iter().enumerate() {
        let reach = (spacings * f32::from(probe.spacing)).min(SEARCH);
        let centre = three(|a| (origin[a] + i32::from(probe.cell[a])) as f32 + 0.5);
        let [x, y, z] = three(|a| centre[a] - point[a]);
        let squared = x * x + y * y + z * z;
        if squared < reach * reach {
            near.push(NearProbe { chunk, index, probe, centre, distance: squared.sqrt() });
        }
    }
}

/// `point`, or if that is inside a voxel, the centre of the nearest open cell within two.
fn nearest_open(point: [f32; 3], is_opaque: impl Fn([i32; 3]) -> bool) -> Option<[f32; 3]> {
    let cell = cell_of(point);
    if !is_opaque(cell) {
        return Some(point);
    }
    let around = Bounds::of_cell(cell).grow(2).cells();
    around
        .filter(|&cell| !is_opaque(cell))
        .map(|cell| cell.map(|c| c as f32 + 0.5))
        .min_by(|&a, &b| distance(point, a).total_cmp(&distance(point, b)))
}

/// Walks from cell to cell through shared faces, so that it cannot slip through a diagonal wall.
fn is_clear(from: [f32; 3], to: [f32; 3], is_opaque: impl Fn([i32; 3]) -> bool) -> bool {
    let (mut cell, end) = (cell_of(from), cell_of(to));
    loop {
        let exit = |axis: usize| {
            let wall = cell[axis] + i32::from(end[axis] > cell[axis]);
            (wall as f32 - from[axis]) / (to[axis] - from[axis])
        };
        let unfinished = (0..3).filter(|&axis| cell[axis] != end[axis]);
        let Some(axis) = unfinished.min_by(|&a, &b| exit(a).total_cmp(&exit(b))) else {
            return true;
        };
        cell[axis] += (end[axis] - cell[axis]).signum();
        if is_opaque(cell) {
            return false;
        }
    }
}
