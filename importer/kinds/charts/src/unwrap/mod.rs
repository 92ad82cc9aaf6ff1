//! Cuts a surface into charts.
//!
//! | Module | Holds |
//! |---|---|
//! | `pieces` | faces that lie flat together |
//! | `authored` | taking the islands of the author's second UV set |
//! | `grow` | projecting the other faces onto planes |
//! | `outline` | the rectangle around a piece |
//! | `tangles` | finding where a piece lies on itself, or would leak light into itself |
//! | `split` | cutting pieces until each is a good chart |
//! | `specks` | letting crowds of tiny pieces share charts |

mod authored;
mod grow;
mod outline;
mod pieces;
mod specks;
mod split;
mod tangles;

use glam::{DVec2, DVec3, UVec2};
use lodestone_engine::{Error, Result};
use rayon::prelude::*;

use self::{outline::Outline, pieces::Pieces};
use crate::{
    BLOCK, NONE,
    geometry::{Geometry, Triangle},
    raster::Raster,
    surface::{FaceRole, Surface, ends},
};

/// A chart's outermost edges lie this many texels inside the centres of its outermost texels, so that
/// rounded UVs never reach the next chart.
const INSET: f64 = 1.0 / 16.0;
/// The most pixels in the rectangles of a mesh's charts. Thin faces take far more than their area.
const MAX_PIXELS: u64 = 1 << 26;

/// Triangles that lie in charts.
pub struct Unwrapped {
    pub surface: Surface,
    /// There is at least one.
    pub charts: Vec<Raster>,
    /// Each face's chart.
    pub chart_of: Vec<u32>,
    /// Each face's corners, in its chart's pixels.
    pub uvs: Vec<[DVec2; 3]>,
}

impl Unwrapped {
    /// `surface` is that of `triangles`. If none of its edges is longer than `widest` texels, no chart is.
    pub fn new(
        surface: Surface,
        geometry: &Geometry,
        triangles: &[Triangle],
        widest: f64,
    ) -> Result<Self> {
        let mut pieces = Pieces::new(&surface);
        let mut rough = authored::islands(&mut pieces, geometry, triangles);
        rough.extend(grow::grow(&mut pieces));
        let good = split::split(&mut pieces, rough, widest);
        let mut members = specks::gather(&mut pieces, good);
        if members.is_empty() {
            members.push(Vec::new());
        }

        let (mut uvs, mut chart_of) = (pieces.flat, vec![NONE; triangles.len()]);
        let mut sizes = Vec::new();
        for (chart, members) in (0..).zip(&members) {
            members.iter().for_each(|&face| chart_of[face as usize] = chart);
            sizes.push(align(members, &mut uvs, widest));
        }
        if sizes.iter().map(|size| size.as_u64vec2().element_product()).sum::<u64>() > MAX_PIXELS {
            let message =
                format!("a mesh's lightmap would have over {MAX_PIXELS} texels with its padding");
            let help = "raise `bake.texel`, or give the mesh's object `static = false`";
            return Err(Error::new("lightmap-too-large", message).help(help));
        }
        let rasterize =
            |(members, size): (&Vec<u32>, UVec2)| Raster::new(size, members, &surface.faces, &uvs);
        let charts = members.par_iter().zip(sizes).map(rasterize).collect();

        // A face with no area takes a point of the one before it, which the vertex cache's order puts nearby.
        let mut last = surface.lit_faces().next().map_or((0, DVec2::splat(2.0)), |face| {
            (chart_of[face as usize], uvs[face as usize][0])
        });
        for (face, role) in surface.roles.iter().enumerate() {
            match *role {
                FaceRole::Lit => last = (chart_of[face], uvs[face][0]),
                FaceRole::Degenerate => (chart_of[face], uvs[face]) = (last.0, [last.1; 3]),
                FaceRole::Duplicate { of, turn } => {
                    (chart_of[face], uvs[face]) = (chart_of[of as usize], uvs[of as usize]);
                    uvs[face].rotate_left(turn.into());
                }
            }
        }
        Ok(Self { surface, charts, chart_of, uvs })
    }

    /// Whether the face across `edge` does not lie beside it in the same chart.
    pub fn is_border(&self, edge: u32) -> bool {
        let across = self.surface.edges[edge as usize].across;
        let (own, other) = (edge as usize / 3, across as usize / 3);
        across == NONE || self.chart_of[own] != self.chart_of[other] || {
            let [start, end] = ends(&self.uvs[own], edge);
            ends(&self.uvs[other], across) != [end, start]
        }
    }

    /// Whether a chart lies under a wall.
    pub fn is_strip(&self, chart: u32) -> bool {
        let first = self.charts[chart as usize].spots.first();
        first.is_some_and(|spot| self.surface.faces[spot.face as usize].is_under_wall)
    }

    /// The point of a face with these weights, in its chart's pixels.
    pub fn uv(&self, face: u32, weights: DVec3) -> DVec2 {
        let [a, b, c] = self.uvs[face as usize];
        a * weights.x + b * weights.y + c * weights.z
    }
}

/// Stretches a piece to a whole number of texels, and puts it in the middle of whole blocks. Returns
/// the size of those.
fn align(members: &[u32], uvs: &mut [[DVec2; 3]], widest: f64) -> UVec2 {
    let outline = Outline::of(members, uvs);
    let steps = outline.size.round().clamp(DVec2::ONE, DVec2::splat(widest));
    let texels = steps.as_uvec2() + 1;
    let size = texels.map(|count| count.next_multiple_of(BLOCK));
    let start = ((size - texels) / 2).as_dvec2() + 0.5 + INSET;
    let stretch = (steps - 2.0 * INSET) / outline.size.max(DVec2::splat(1e-12));
    for &face in members {
        uvs[face as usize] = uvs[face as usize].map(|point| start + outline.place(point) * stretch);
    }
    size
}
