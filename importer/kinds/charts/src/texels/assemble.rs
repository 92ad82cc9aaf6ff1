//! Numbers the texels of all charts, links them, and works out which pixels their pictures join.

use glam::{DVec2, UVec2, Vec3};
use lodestone_engine::Result;
use rayon::prelude::*;

use super::{Blend, ChartedMesh, PixelCopy, Sheet, Stitch, Texel, strips};
use crate::{
    NONE,
    geometry::Geometry,
    lods::{CopiedChart, MappedLevel},
    pack::Layout,
    raster::neighbours,
    surface::{Bounds, Seam, ends},
    unwrap::Unwrapped,
    write,
};

/// The points along one texel of a seam at which its sides are compared.
const STITCHES_PER_TEXEL: f64 = 3.0;

/// All that the earlier stages have made.
pub struct Assembly<'a> {
    pub geometry: &'a Geometry,
    pub full: &'a Unwrapped,
    pub levels: &'a [MappedLevel],
    pub copied: &'a [CopiedChart],
    pub layout: &'a Layout,
    /// A texel's side in metres.
    pub texel: f32,
}

impl Assembly<'_> {
    pub fn finish(&self) -> Result<ChartedMesh> {
        let (order, numbers) = self.number();
        let triangles = self.triangles_in_sheets();
        let normals: Vec<Vec3> =
            self.geometry.vertices.iter().map(|at| at.normal().into()).collect();
        let texel =
            |&(chart, spot): &(u32, u32)| self.texel(chart, spot, &numbers, &triangles, &normals);
        let texels = order.par_iter().map(texel).collect();

        let sheets = self.layout.sizes.par_iter().enumerate().map(|(sheet, &size)| {
            let mesh = write::sheet(self.geometry, self.levels, self.layout, sheet)?;
            let numbers = vec![NONE; size.element_product() as usize];
            Ok(Sheet { mesh: mesh.into(), size: size.into(), numbers })
        });
        let sheets = sheets.collect::<Result<_>>()?;
        let mut charted = ChartedMesh {
            sheets,
            texels,
            rims: Vec::new(),
            stitches: Vec::new(),
            strips: Vec::new(),
            copies: Vec::new(),
        };
        let pixels = PixelNumbers::new(self.layout);
        self.dilate(&mut charted, &pixels, &numbers);
        let surface = &self.full.surface;
        for seam in
            surface.seams(|edge| self.full.is_border(edge) && !surface.face(edge).is_under_wall)
        {
            self.sew(&mut charted, &pixels, &numbers, &seam);
        }
        strips::surroundings(self.full, |(chart, pixel), (source, point)| {
            let (to, from) = (pixels.number(chart, pixel), pixels.bilinear(source, point));
            charted.strips.push(PixelCopy { to, from });
        });
        for (chart, copied) in (self.full.charts.len() as u32..).zip(self.copied) {
            charted.copies.extend(copied.raster.pixels().map(|(pixel, spot)| {
                let (source, point) = copied.sources[spot as usize];
                PixelCopy { to: pixels.number(chart, pixel), from: pixels.bilinear(source, point) }
            }));
        }
        Ok(charted)
    }

    /// Each texel's chart and spot along a Morton curve through space, and each spot's texel by chart.
    fn number(&self) -> (Vec<(u32, u32)>, Vec<Vec<u32>>) {
        let faces = &self.full.surface.faces;
        let origin = Bounds::around(faces.iter().flat_map(|face| face.corners)).min;
        let charts = self.full.charts.par_iter().enumerate();
        let charts = charts.filter(|&(chart, _)| !self.full.is_strip(chart as u32));
        let keyed = charts.flat_map_iter(|(chart, raster)| {
            raster.spots.iter().zip(0u32..).map(move |(spot, number)| {
                let point = faces[spot.face as usize].point(Vec3::from(spot.weights).as_dvec3());
                let [x, y, z] = ((point - origin) / 4.0).as_u64vec3().to_array().map(spread_bits);
                (x | y << 1 | z << 2, chart as u32, number)
            })
        });
        let mut keyed: Vec<(u64, u32, u32)> = keyed.collect();
        keyed.par_sort_unstable();
        let mut numbers: Vec<Vec<u32>> =
            self.full.charts.iter().map(|chart| vec![NONE; chart.spots.len()]).collect();
        for (number, &(_, chart, spot)) in (0..).zip(&keyed) {
            numbers[chart as usize][spot as usize] = number;
        }
        (keyed.into_iter().map(|(_, chart, spot)| (chart, spot)).collect(), numbers)
    }

    /// Each face's place among the triangles of its sheet.
    fn triangles_in_sheets(&self) -> Vec<u32> {
        let mut counts = vec![0; self.layout.sizes.len()];
        let places = self.full.chart_of.iter().map(|&chart| {
            let count = &mut counts[self.layout.places[chart as usize].sheet as usize];
            std::mem::replace(count, *count + 1)
        });
        places.collect()
    }

    fn texel(
        &self,
        chart: u32,
        spot: u32,
        numbers: &[Vec<u32>],
        triangles: &[u32],
        normals: &[Vec3],
    ) -> Texel {
        let (raster, place) =
            (&self.full.charts[chart as usize], self.layout.places[chart as usize]);
        let spot = raster.spots[spot as usize];
        let corners = self.geometry.levels[0][spot.face as usize].corners;
        let vertices = corners.map(|corner| &self.geometry.vertices[corner as usize]);
        let [a, b, c] = vertices.map(|vertex| Vec3::from(vertex.position).as_dvec3());
        let face_normal = (b - a).cross(c - a).normalize_or_zero().as_vec3();
        let shares = corners.iter().zip(spot.weights);
        let normal: Vec3 = shares.map(|(&corner, weight)| normals[corner as usize] * weight).sum();
        let [_, second, third] = spot.weights;

        let mut links = [NONE; 4];
        for (link, next) in links.iter_mut().zip(neighbours(spot.pixel, raster.size)) {
            if let Some(spot) = next.and_then(|pixel| raster.spot_at(pixel)) {
                *link = numbers[chart as usize][spot as usize];
            }
        }
        Texel {
            position: (a + (b - a) * f64::from(second) + (c - a) * f64::from(third))
                .as_vec3()
                .into(),
            normal: normal.normalize_or(face_normal).into(),
            face_normal: face_normal.into(),
            area: spot.area * self.texel * self.texel,
            sheet: place.sheet,
            pixel: place.pixel(spot.pixel).as_u16vec2().into(),
            chart,
            triangle: triangles[spot.face as usize],
            barycentrics: [second, third],
            links,
        }
    }

    /// Gives every pixel of a chart its nearest texel, and those with several beside them their mean.
    fn dilate(&self, charted: &mut ChartedMesh, pixels: &PixelNumbers<'_>, numbers: &[Vec<u32>]) {
        for ((chart, raster), place) in (0..).zip(&self.full.charts).zip(&self.layout.places) {
            let sheet = &mut charted.sheets[place.sheet as usize];
            for (pixel, spot) in raster.pixels() {
                let UVec2 { x, y } = place.pixel(pixel);
                sheet.numbers[(y * sheet.size[0] + x) as usize] =
                    numbers[chart as usize][spot as usize];
                if raster.spot_at(pixel).is_some() {
                    continue;
                }
                let to = pixels.number(chart, pixel);
                let mut from = Blend { pixels: [to; 4], weights: [0.0; 4] };
                for (side, next) in neighbours(pixel, raster.size).take(4).enumerate() {
                    if let Some(next) = next.filter(|&next| raster.spot_at(next).is_some()) {
                        (from.pixels[side], from.weights[side]) = (pixels.number(chart, next), 1.0);
                    }
                }
                let count: f32 = from.weights.iter().sum();
                if count > 1.0 {
                    from.weights = from.weights.map(|weight| weight / count);
                    charted.rims.push(PixelCopy { to, from });
                }
            }
        }
    }

    /// Adds the stitches along a seam, and links the texels on its two sides.
    fn sew(
        &self,
        charted: &mut ChartedMesh,
        pixels: &PixelNumbers<'_>,
        numbers: &[Vec<u32>],
        seam: &Seam,
    ) {
        let sides = [0, 1].map(|side| {
            let (edge, face) = (seam.edges[side], seam.edges[side] as usize / 3);
            let [start, end] = ends(&self.full.uvs[face], edge);
            (self.full.chart_of[face], seam.stretches[side].map(|along| start.lerp(end, along)))
        });
        let length =
            sides.iter().map(|(_, [start, end])| start.distance(*end)).fold(1e-6, f64::max);
        let count = (length * STITCHES_PER_TEXEL).ceil();
        for step in 0..count as u32 {
            let along = (f64::from(step) + 0.5) / count;
            let points = sides.map(|(chart, [start, end])| (chart, start.lerp(end, along)));
            let sides = points.map(|(chart, point)| pixels.bilinear(chart, point));
            charted.stitches.push(Stitch { sides, length: (length / count) as f32 });

            let [a, b] = points.map(|(chart, point)| {
                let spot = self.full.charts[chart as usize].nearest_at(point.as_uvec2());
                numbers[chart as usize].get(spot as usize).copied().unwrap_or(NONE)
            });
            // Links go both ways, so both texels must have room for one.
            let room = |from: u32, to: u32| {
                let links = charted.texels.get(from as usize)?.links;
                links.iter().position(|&link| link == NONE).filter(|_| !links.contains(&to))
            };
            if let (Some(in_a), Some(in_b), true) = (room(a, b), room(b, a), a != b) {
                charted.texels[a as usize].links[in_a] = b;
                charted.texels[b as usize].links[in_b] = a;
            }
        }
    }
}

/// Numbers the pixels of all sheets, row by row.
struct PixelNumbers<'a> {
    layout: &'a Layout,
    firsts: Vec<u32>,
}

impl<'a> PixelNumbers<'a> {
    fn new(layout: &'a Layout) -> Self {
        let counts = layout.sizes.iter().map(|size| size.element_product());
        let firsts = counts.scan(0, |next, count| Some(std::mem::replace(next, *next + count)));
        Self { layout, firsts: firsts.collect() }
    }

    fn number(&self, chart: u32, pixel: UVec2) -> u32 {
        let place = self.layout.places[chart as usize];
        let (pixel, sheet) = (place.pixel(pixel), place.sheet as usize);
        self.firsts[sheet] + pixel.y * self.layout.sizes[sheet].x + pixel.x
    }

    /// What a bilinear filter reads at a point of a chart.
    fn bilinear(&self, chart: u32, point: DVec2) -> Blend {
        let corner = (point - 0.5).floor();
        let [x, y] = (point - 0.5 - corner).as_vec2().to_array();
        let steps = [UVec2::ZERO, UVec2::X, UVec2::Y, UVec2::ONE];
        Blend {
            pixels: steps.map(|step| self.number(chart, corner.as_uvec2() + step)),
            weights: [(1.0 - x) * (1.0 - y), x * (1.0 - y), (1.0 - x) * y, x * y],
        }
    }
}

/// Moves each of the low 21 bits to three times its place.
fn spread_bits(value: u64) -> u64 {
    (0..21).fold(0, |spread, bit| spread | (value >> bit & 1) << (3 * bit))
}
