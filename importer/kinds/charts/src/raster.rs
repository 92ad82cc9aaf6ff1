//! Finds the texels that a chart covers, and the point of the surface that each stands for.

use std::collections::VecDeque;

use glam::{DVec2, DVec3, UVec2};

use crate::{
    BLOCK, NONE,
    surface::{Face, nearest_weights},
};

/// How far from its centre a texel shows under bilinear filtering, with room for the rounding of UVs.
pub const FILTER_REACH: f64 = 1.0 + 1.0 / 32.0;
/// A texel's point moves this share of the way to the middle of what it covers. On a border it so stays
/// near the edge, where an abutting piece is lit too, but off the wall that may stand there.
const NUDGE: f64 = 0.25;

/// The eight neighbours of a pixel, with those that share a side first.
pub const NEIGHBOURS: [[i32; 2]; 8] =
    [[-1, 0], [1, 0], [0, -1], [0, 1], [-1, -1], [1, -1], [-1, 1], [1, 1]];

/// The picture of one chart.
pub struct Raster {
    /// In pixels; multiples of [`BLOCK`].
    pub size: UVec2,
    /// One for each pixel that a face touches.
    pub spots: Vec<Spot>,
    /// For each pixel, its own spot or the nearest. [`NONE`] in blocks that are left to other charts.
    pub nearest: Vec<u32>,
}

#[derive(Clone, Copy)]
pub struct Spot {
    pub pixel: UVec2,
    pub face: u32,
    /// How much each of the face's corners counts.
    pub weights: [f32; 3],
    /// The surface in the pixel, in square texels.
    pub area: f32,
}

impl Raster {
    /// `members` are the chart's faces, and `uvs` has the corners of every face in pixels.
    pub fn new(size: UVec2, members: &[u32], faces: &[Face], uvs: &[[DVec2; 3]]) -> Self {
        let nearest = vec![NONE; size.element_product() as usize];
        let mut raster = Self { size, spots: Vec::new(), nearest };
        let block_of =
            |pixel: UVec2| (pixel.y / BLOCK * (size.x / BLOCK) + pixel.x / BLOCK) as usize;
        let mut is_owned = vec![false; (size / BLOCK).element_product() as usize];
        is_owned[0] = members.is_empty();

        // Of the faces in a pixel, one that comes near its centre and fills much of it gives the point. So a
        // narrow bevel does not light the flat side next to it.
        let mut misses = Vec::new();
        for &number in members {
            let (face, corners) = (&faces[number as usize], uvs[number as usize]);
            pixels_near(corners, FILTER_REACH, size).for_each(|at| is_owned[block_of(at)] = true);
            for pixel in pixels_near(corners, 0.5, size) {
                let Some(cover) = Cover::of(corners, pixel.as_dvec2() + 0.5) else { continue };
                let weights = cover.weights.as_vec3().into();
                let spot = Spot { pixel, face: number, weights, area: 0.0 };
                let area = cover.share * face.area;
                let miss = cover.miss - area.min(1.0).sqrt() + f64::from(face.is_sliver);
                let place = &mut raster.nearest[(pixel.y * size.x + pixel.x) as usize];
                if *place == NONE {
                    *place = misses.len() as u32;
                    misses.push(miss);
                    raster.spots.push(spot);
                }
                let (kept, least) =
                    (&mut raster.spots[*place as usize], &mut misses[*place as usize]);
                if miss < *least {
                    (*kept, *least) = (Spot { area: kept.area, ..spot }, miss);
                }
                kept.area += area as f32;
            }
        }

        // Dilate to the ends of the blocks, so that a compressor sees nothing but this chart's light.
        let mut front: VecDeque<UVec2> = raster.spots.iter().map(|spot| spot.pixel).collect();
        while let Some(pixel) = front.pop_front() {
            let spot = raster.nearest_at(pixel);
            for next in neighbours(pixel, size).take(4).flatten() {
                let place = &mut raster.nearest[(next.y * size.x + next.x) as usize];
                if *place == NONE && is_owned[block_of(next)] {
                    *place = spot;
                    front.push_back(next);
                }
            }
        }
        raster
    }

    pub fn nearest_at(&self, pixel: UVec2) -> u32 {
        self.nearest[(pixel.y * self.size.x + pixel.x) as usize]
    }

    /// The spot of a pixel that a face touches.
    pub fn spot_at(&self, pixel: UVec2) -> Option<u32> {
        let spot = self.nearest_at(pixel);
        (self.spots.get(spot as usize)?.pixel == pixel).then_some(spot)
    }

    /// The pixels that it owns, each with its nearest spot.
    pub fn pixels(&self) -> impl Iterator<Item = (UVec2, u32)> {
        let owned = (0..).zip(&self.nearest).filter(|&(_, &spot)| spot != NONE);
        owned.map(|(place, &spot)| (UVec2::new(place % self.size.x, place / self.size.x), spot))
    }
}

/// The pixel in each direction of [`NEIGHBOURS`], if a picture of `size` has it.
pub fn neighbours(pixel: UVec2, size: UVec2) -> impl Iterator<Item = Option<UVec2>> {
    let step = move |step: [i32; 2]| pixel.wrapping_add_signed(step.into());
    NEIGHBOURS.into_iter().map(move |to| Some(step(to)).filter(|next| next.cmplt(size).all()))
}

/// The pixels whose centres are within `reach` of a triangle along both axes.
pub fn pixels_near(corners: [DVec2; 3], reach: f64, size: UVec2) -> impl Iterator<Item = UVec2> {
    let span = move |low: f64, high: f64, end: u32| {
        (low - reach + 0.5).floor() as u32..((high + reach - 0.5).ceil() as u32).min(end)
    };
    let [a, b, c] = corners;
    span(a.y.min(b.y).min(c.y), a.y.max(b.y).max(c.y), size.y).flat_map(move |y| {
        // The triangle's width within the row is that of the parts of its edges there.
        let (top, bottom) = (f64::from(y) + 0.5 - reach, f64::from(y) + 0.5 + reach);
        let (mut left, mut right) = (f64::INFINITY, f64::NEG_INFINITY);
        for [from, to] in [[a, b], [b, c], [c, a]] {
            if from.y.max(to.y) >= top && from.y.min(to.y) <= bottom {
                for end in [from, to] {
                    let cut = end.y.clamp(top, bottom) - end.y;
                    let slide =
                        if cut == 0.0 { 0.0 } else { cut * (to.x - from.x) / (to.y - from.y) };
                    (left, right) = (left.min(end.x + slide), right.max(end.x + slide));
                }
            }
        }
        span(left, right, size.x).map(move |x| UVec2::new(x, y))
    })
}

/// The part of a triangle that lies in a pixel.
struct Cover {
    /// Of the triangle's area.
    share: f64,
    /// The weights of a point inside that part.
    weights: DVec3,
    /// How far the triangle is from the pixel's centre.
    miss: f64,
}

impl Cover {
    fn of(corners: [DVec2; 3], centre: DVec2) -> Option<Self> {
        let corners @ [a, b, c] = corners.map(|corner| corner - centre);
        let whole = (b - a).perp_dot(c - a);
        let weights_at = |point: DVec2| {
            let [a, b, c] = corners.map(|corner| corner - point);
            DVec3::new(b.perp_dot(c), c.perp_dot(a), a.perp_dot(b)) / whole
        };
        if whole.abs() < 1e-14 {
            return None;
        }
        let slopes = [b - c, c - a, a - b].map(|edge| edge.abs().element_sum() / whole.abs());
        let weights = weights_at(DVec2::ZERO);
        if weights.cmpge(DVec3::from(slopes) / 2.0).all() {
            return Some(Self { share: 2.0 / whole.abs(), weights, miss: 0.0 });
        }

        // Clip the triangle to the four sides of the pixel, as Sutherland and Hodgman do.
        let (mut polygon, mut count) = ([a, b, c, a, a, a, a, a, a, a], 3);
        for outward in [DVec2::X, DVec2::Y, DVec2::NEG_X, DVec2::NEG_Y] {
            let (before, before_count) = (polygon, std::mem::take(&mut count));
            for (place, &from) in before[..before_count].iter().enumerate() {
                let to = before[(place + 1) % before_count];
                let [near, far] = [from, to].map(|point| point.dot(outward) - 0.5);
                let cut = (near * far < 0.0).then(|| from.lerp(to, near / (near - far)));
                for point in (near <= 0.0).then_some(from).into_iter().chain(cut) {
                    *polygon.get_mut(count)? = point;
                    count += 1;
                }
            }
        }
        let (mut area, mut middle) = (0.0, DVec2::ZERO);
        for pair in polygon.get(1..count)?.windows(2) {
            let part = (pair[0] - polygon[0]).perp_dot(pair[1] - polygon[0]).abs();
            (area, middle) = (area + part, middle + (polygon[0] + pair[0] + pair[1]) * part / 3.0);
        }
        if area < 1e-9 * whole.abs().min(1.0) {
            return None;
        }
        let nearest = nearest_weights(corners.map(|corner| corner.extend(0.0)), DVec3::ZERO);
        let miss = (a * nearest.x + b * nearest.y + c * nearest.z).length();
        let weights = nearest.lerp(weights_at(middle / area), NUDGE);
        Some(Self { share: area / whole.abs(), weights, miss })
    }
}
