//! Light for the coarser levels of detail.
//!
//! Only full detail is baked, and the levels keep their triangles. One that lies on a single chart of
//! full detail reads that chart. The others get charts of their own, into which the light of the nearest
//! surface is copied.

use foldhash::HashMap;
use glam::{DVec2, DVec3, Vec3};
use lodestone_engine::Result;
use meshopt::{SimplifyOptions, VertexDataAdapter};
use rayon::prelude::*;

use crate::{
    NONE,
    geometry::{Geometry, Triangle},
    raster::{FILTER_REACH, Raster, pixels_near},
    surface::{Bounds, BoxTree, Face, Surface},
    unwrap::Unwrapped,
};

/// A level is shown once its error is under a pixel, so it needs no texels smaller than this many errors.
const ERRORS_PER_TEXEL: f64 = 6.0;
/// In texels. One texel covers at most four pixels where a level with this error is shown.
const MIN_UNCUT_ERROR: f64 = 0.25;
/// A level that is made anew is kept if it has at most this share of the triangles before it.
const MIN_SHRINK: f32 = 0.85;

/// A level of detail whose triangles lie in charts.
pub struct MappedLevel {
    /// As in the mesh's [`Lod`](lodestone_formats::mesh::Lod).
    pub error: f32,
    pub triangles: Vec<MappedTriangle>,
}

#[derive(Clone, Copy)]
pub struct MappedTriangle {
    pub triangle: Triangle,
    /// The charts of full detail have the first numbers, and the [`CopiedChart`]s the next.
    pub chart: u32,
    /// In the chart's pixels.
    pub uvs: [DVec2; 3],
}

/// A chart that is not baked.
pub struct CopiedChart {
    pub raster: Raster,
    /// For each spot, the chart of full detail and the point in it that has its light.
    pub sources: Vec<(u32, DVec2)>,
}

impl MappedLevel {
    pub fn full(geometry: &Geometry, full: &Unwrapped) -> Self {
        let all = geometry.levels[0].iter().zip(&full.chart_of).zip(&full.uvs);
        let triangles =
            all.map(|((&triangle, &chart), &uvs)| MappedTriangle { triangle, chart, uvs });
        Self { error: 0.0, triangles: triangles.collect() }
    }
}

/// A mesh's own levels pass under the walls at which full detail is cut. This drops those that would be
/// shown from so near that their leak is more than a few pixels wide, unless none would be left. Returns
/// whether the mesh's levels may then be kept.
pub fn drop_near_levels(geometry: &mut Geometry, scale: DVec3) -> bool {
    let lods = &mut geometry.mesh.lods;
    let is_near = |error: f32| f64::from(error) * scale.max_element() < MIN_UNCUT_ERROR;
    let end = lods.partition_point(|lod| is_near(lod.error)).max(1);
    let has_far = end < lods.len();
    if has_far {
        lods.drain(1..end);
        geometry.levels.drain(1..end);
    }
    has_far
}

/// Maps the mesh's own levels. `scale` and `widest` are those that `full` was made with.
pub fn keep(
    geometry: &Geometry,
    full: &Unwrapped,
    scale: DVec3,
    widest: f64,
) -> Result<(Vec<MappedLevel>, Vec<CopiedChart>)> {
    let (mut levels, mut copied) = (Vec::new(), Vec::new());
    if geometry.levels.len() == 1 || full.surface.lit_faces().next().is_none() {
        return Ok((levels, copied));
    }
    let locator = Locator::new(geometry, full);
    for (triangles, lod) in geometry.levels.iter().zip(&geometry.mesh.lods).skip(1) {
        let error = f64::from(lod.error) * scale.max_element();
        let borrow =
            |triangle| locator.borrow(triangle, &Face::new(geometry, triangle, scale), error);
        let mut mapped: Vec<Option<MappedTriangle>> = triangles.par_iter().map(borrow).collect();

        let left = triangles.iter().zip(&mapped).filter(|(_, mapped)| mapped.is_none());
        let left: Vec<Triangle> = left.map(|(&triangle, _)| triangle).collect();
        if !left.is_empty() {
            let longest = geometry.longest_edge(&left, scale);
            let coarseness = (ERRORS_PER_TEXEL * error).max(longest / widest).max(1.0);
            let surface = Surface::new(geometry, &left, scale / coarseness);
            let own = Unwrapped::new(surface, geometry, &left, widest)?;
            let first = (full.charts.len() + copied.len()) as u32;
            for (face, place) in mapped.iter_mut().filter(|mapped| mapped.is_none()).enumerate() {
                let (chart, uvs) = (first + own.chart_of[face], own.uvs[face]);
                *place = Some(MappedTriangle { triangle: left[face], chart, uvs });
            }
            copied.par_extend(own.charts.into_par_iter().map(|raster| {
                let sources = raster.spots.iter().map(|spot| {
                    let face = &own.surface.faces[spot.face as usize];
                    let point = face.point(Vec3::from(spot.weights).as_dvec3()) * coarseness;
                    locator.facing(point, face.normal, error)
                });
                CopiedChart { sources: sources.collect(), raster }
            }));
        }
        levels.push(MappedLevel {
            error: lod.error,
            triangles: mapped.into_iter().flatten().collect(),
        });
    }
    Ok((levels, copied))
}

/// Makes levels with the errors of the mesh's own by simplifying within each chart. They keep all the
/// borders, so no crack opens between sheets that are drawn at different levels, and no triangle
/// passes under a wall.
pub fn remake(geometry: &Geometry, full: &Unwrapped, whole: &MappedLevel) -> Vec<MappedLevel> {
    let mut sorted = whole.triangles.clone();
    let part_of = |mapped: &MappedTriangle| (mapped.triangle.submesh, mapped.chart);
    sorted.sort_by_key(part_of);
    let (mut levels, mut last_count) = (Vec::new(), sorted.len());
    for lod in &geometry.mesh.lods[1..] {
        let parts = sorted.par_chunk_by(|a, b| part_of(a) == part_of(b));
        let simplified = parts.flat_map_iter(|part| {
            let raster = &full.charts[part[0].chart as usize];
            let stays = |all: &Vec<MappedTriangle>| {
                !all.is_empty() && all.iter().all(|mapped| stays_within(raster, mapped.uvs))
            };
            simplify(geometry, part, lod.error).filter(stays).unwrap_or_else(|| part.to_vec())
        });
        let triangles: Vec<MappedTriangle> = simplified.collect();
        if triangles.len() as f32 <= last_count as f32 * MIN_SHRINK {
            last_count = triangles.len();
            levels.push(MappedLevel { error: lod.error, triangles });
        }
    }
    levels
}

fn simplify(
    geometry: &Geometry,
    part: &[MappedTriangle],
    error: f32,
) -> Option<Vec<MappedTriangle>> {
    let (mut numbers, mut corners, mut indices) = (HashMap::default(), Vec::new(), Vec::new());
    for (vertex, uv) in part.iter().flat_map(|one| one.triangle.corners.into_iter().zip(one.uvs)) {
        indices.push(*numbers.entry((vertex, uv.to_array().map(f64::to_bits))).or_insert_with(
            || {
                corners.push((vertex, uv));
                corners.len() as u32 - 1
            },
        ));
    }
    let positions = corners.iter().map(|&(vertex, _)| geometry.vertices[vertex as usize].position);
    let positions: Vec<[f32; 3]> = positions.collect();
    let adapter = VertexDataAdapter::new(bytemuck::cast_slice(&positions), 12, 0).ok()?;
    let options = SimplifyOptions::LockBorder | SimplifyOptions::ErrorAbsolute;
    let kept = meshopt::simplify(&indices, &adapter, 0, error, options, None);
    let triangles = kept.as_chunks::<3>().0.iter().map(|indices| MappedTriangle {
        triangle: Triangle {
            corners: indices.map(|at| corners[at as usize].0),
            ..part[0].triangle
        },
        chart: part[0].chart,
        uvs: indices.map(|at| corners[at as usize].1),
    });
    Some(triangles.collect())
}

/// Whether a triangle reads no pixel that the chart leaves to others.
fn stays_within(raster: &Raster, uvs: [DVec2; 3]) -> bool {
    pixels_near(uvs, FILTER_REACH, raster.size).all(|pixel| raster.nearest_at(pixel) != NONE)
}

/// Finds the points of full detail that lie under a coarser level.
struct Locator<'a> {
    full: &'a Unwrapped,
    tree: BoxTree,
    /// Where each vertex lies in each chart that has it.
    vertex_uvs: HashMap<(u32, u32), DVec2>,
}

impl<'a> Locator<'a> {
    fn new(geometry: &Geometry, full: &'a Unwrapped) -> Self {
        let (mut boxes, mut vertex_uvs) = (Vec::new(), HashMap::default());
        let is_open = |&face: &u32| !full.surface.faces[face as usize].is_under_wall;
        for number in full.surface.lit_faces().filter(is_open) {
            let face = number as usize;
            boxes.push((Bounds::around(full.surface.faces[face].corners), number));
            let keys = geometry.levels[0][face].corners.map(|vertex| (vertex, full.chart_of[face]));
            vertex_uvs.extend(keys.into_iter().zip(full.uvs[face]));
        }
        Self { full, tree: BoxTree::new(boxes), vertex_uvs }
    }

    /// The chart and the place in it of the point with the least sum of squared distance and `penalty`,
    /// if that is below `limit`. The first that is well within the level's `error` will do.
    fn cheapest(
        &self,
        point: DVec3,
        [error, mut limit]: [f64; 2],
        penalty: impl Fn(usize) -> f64,
    ) -> Option<(u32, DVec2)> {
        let mut best = None;
        self.tree.search(Bounds::around([point]), limit, |number| {
            let (face, penalty) =
                (&self.full.surface.faces[number as usize], penalty(number as usize));
            if penalty < limit {
                let weights = face.nearest(point);
                let cost = face.point(weights).distance_squared(point) + penalty;
                if cost < limit {
                    (limit, best) = (cost, Some((number, weights)));
                }
            }
            if best.is_some() && limit < error * error / 16.0 + 1e-4 { -1.0 } else { limit }
        });
        best.map(|(face, weights)| (self.full.chart_of[face as usize], self.full.uv(face, weights)))
    }

    /// The nearest point that faces the same way. The other side of a thin wall may be nearer by `error`.
    fn facing(&self, point: DVec3, normal: DVec3, error: f64) -> (u32, DVec2) {
        let weight = (2.0 * error + 0.02) * (2.0 * error + 0.02);
        let penalty =
            |face: usize| weight * (1.0 - self.full.surface.faces[face].normal.dot(normal));
        self.cheapest(point, [error, f64::INFINITY], penalty).unwrap_or((0, DVec2::ONE))
    }

    /// Maps a triangle into the chart under its middle, if all of it lies on that chart.
    fn borrow(&self, triangle: &Triangle, face: &Face, error: f64) -> Option<MappedTriangle> {
        let tolerance = 0.75 + 2.0 * error;
        let (chart, _) = self.facing(face.centre(), face.normal, error);
        let uv = |corner: usize| {
            let own = self.vertex_uvs.get(&(triangle.corners[corner], chart)).copied();
            let in_chart =
                |face: usize| if self.full.chart_of[face] == chart { 0.0 } else { f64::MAX };
            let nearest =
                || self.cheapest(face.corners[corner], [error, tolerance * tolerance], in_chart);
            own.or_else(|| nearest().map(|(_, uv)| uv))
        };
        let uvs = [uv(0)?, uv(1)?, uv(2)?];

        // Between its corners it may cross a hole in the chart, or a part that lies deeper.
        let raster = &self.full.charts[chart as usize];
        let lies_under = |pixel| {
            let spot = raster.spots[raster.nearest_at(pixel) as usize];
            let weights = Vec3::from(spot.weights).as_dvec3();
            let point = self.full.surface.faces[spot.face as usize].point(weights);
            face.point(face.nearest(point)).distance(point) < tolerance + 1.0
        };
        let fits = stays_within(raster, uvs) && pixels_near(uvs, 0.5, raster.size).all(lies_under);
        fits.then_some(MappedTriangle { triangle: *triangle, chart, uvs })
    }
}
