//! Finds the parts into which other surfaces cut the footprint of a texel.
//!
//! Bilinear filtering shows a texel up to one texel away on every side. Eight lines span that
//! square. Each stretch of them between two surfaces gives a spot, and spots that see each other
//! form a region.

use bytemuck::Zeroable;
use glam::{Vec2, Vec3};

use super::{
    enclosure::{Enclosure, EnclosureTest},
    point::Point,
};
use crate::mesh::{bvh::Line, level::Caster};

/// Half the width of the square, in texels. Walls often stand exactly on the centres of texels, and
/// no line may lie in one.
const HALF: f32 = 1.03;

/// Moves a texel off the lines of the grid that levels are built on, counted in texels.
pub(super) const NUDGE: Vec2 = Vec2::new(0.0157, 0.0061);

/// The ends of the lines: four through the centre, and then the sides of the square.
const LINES: [[[f32; 2]; 2]; 8] = [
    [[-1.0, 0.0], [1.0, 0.0]],
    [[0.0, -1.0], [0.0, 1.0]],
    [[-1.0, -1.0], [1.0, 1.0]],
    [[-1.0, 1.0], [1.0, -1.0]],
    [[-1.0, -1.0], [1.0, -1.0]],
    [[1.0, -1.0], [1.0, 1.0]],
    [[1.0, 1.0], [-1.0, 1.0]],
    [[-1.0, 1.0], [-1.0, -1.0]],
];

/// A spot keeps this share of its line from a surface, if there is room.
const INSET: f32 = 0.025;

/// A stretch that is shorter than this share of its line has no spot.
const SHORTEST: f32 = 0.008;

/// In foliage, only the spots and the regions nearest to the centre count.
const MAX_SPOTS: usize = 32;
const MAX_REGIONS: usize = 6;

/// A surface that is within this many texels above a spot hides it.
pub(super) const COVER: f32 = 0.25;

/// The footprint of a texel.
pub(super) struct Footprint {
    /// Its centre.
    pub(super) point: Point,
    /// The index of its instance, unless it is the face of a voxel.
    pub(super) instance: Option<u32>,
    pub(super) is_back: bool,
    /// The centre of its pixel in the lightmap, and where `point` lies from there.
    pub(super) pixel: Vec2,
    pub(super) offset: Vec2,
    pub(super) texel_width: f32,
    /// How far `point` is above the surface.
    pub(super) lift: f32,
}

#[derive(Clone, Copy)]
pub(super) struct Spot {
    /// From the centre, in texels.
    pub(super) offset: Vec2,
    /// The greatest weight that bilinear filtering gives the texel on its stretch.
    pub(super) weight: f32,
}

pub(super) struct Region {
    /// The nearest to the centre comes first.
    pub(super) spots: Vec<Spot>,
    pub(super) enclosure: Enclosure,
}

/// If meshes cut a square into parts, a point in each part that is not inside a solid, as long as
/// there is such a part.
pub(crate) fn parts_of_square(
    caster: &mut Caster<'_>,
    centre: Vec3,
    face: Vec3,
    half_edges: [Vec3; 2],
) -> Option<Vec<Vec3>> {
    let steps = half_edges.map(|half| half * (1.0 / (HALF + NUDGE.x)));
    let mut point = Point { position: centre, face, steps, ..Point::zeroed() };
    point.position = point.at(NUDGE);
    let texel_width = 2.0 * steps[0].length();
    let (pixel, offset) = (Vec2::ZERO, Vec2::ZERO);
    let square =
        Footprint { point, instance: None, is_back: false, pixel, offset, texel_width, lift: 0.0 };
    if !square.is_cut(caster) {
        return None;
    }
    let regions = square.regions(caster, &mut EnclosureTest::new(texel_width));
    let open = regions.iter().filter(|region| region.enclosure <= Enclosure::Backstage);
    let open: Vec<_> = open.map(|region| point.at(region.spots[0].offset)).collect();
    (regions.len() > 1 && !open.is_empty()).then_some(open)
}

impl Footprint {
    fn line(&self, ends: [[f32; 2]; 2]) -> Line {
        let [from, to] = ends.map(|end| self.point.at(Vec2::from(end) * HALF));
        Line::between(from, to)
    }

    /// Whether any surface cuts it.
    pub(super) fn is_cut(&self, caster: &mut Caster<'_>) -> bool {
        LINES.iter().any(|&ends| caster.is_blocked(self.line(ends)))
    }

    /// The line from a place in its plane down to the surface, which may curve away.
    pub(super) fn down_from(&self, point: &Point, offset: Vec2) -> Line {
        let length = self.lift + 0.5 * self.texel_width;
        Line { origin: point.at(offset), direction: -point.face, length }
    }

    /// Whether something lies just above a spot.
    pub(super) fn is_covered(&self, caster: &mut Caster<'_>, spot: Spot) -> bool {
        let (origin, direction) = (self.point.at(spot.offset), self.point.face);
        caster.is_blocked(Line { origin, direction, length: COVER * self.texel_width })
    }

    /// Whether the surface under a spot shows this texel, and not another chart or nothing.
    fn shows_at(&self, caster: &mut Caster<'_>, spot: Spot) -> bool {
        let Some(instance) = self.instance else { return true };
        let below = caster.nearest_of(instance, self.down_from(&self.point, spot.offset));
        below.is_some_and(|below| {
            let apart = caster.placed(&below).pixel(below.place()) - self.pixel;
            below.hit.is_back == self.is_back && apart.abs().max_element() < HALF + 0.1
        })
    }

    fn spots(&self, caster: &mut Caster<'_>) -> Vec<Spot> {
        let (mut spots, mut cuts, mut is_centre_clear) = (Vec::new(), Vec::new(), true);
        for (nth, ends) in LINES.into_iter().enumerate() {
            let (line, is_through_centre) = (self.line(ends), nth < 4);
            cuts.clear();
            cuts.extend([0.0, 1.0]);
            caster.stops(line, |crossing, limit| {
                cuts.push(crossing.hit.distance / line.length);
                limit
            });
            cuts.sort_by(f32::total_cmp);
            let at = |share: f32| Vec2::from(ends[0]).lerp(ends[1].into(), share) * HALF;
            for &[from, to] in cuts.array_windows() {
                let holds_centre = is_through_centre && from <= 0.5 && 0.5 <= to;
                if holds_centre && (0.5 - from).min(to - 0.5) >= 0.25 * SHORTEST {
                    continue;
                }
                is_centre_clear &= !holds_centre;
                if to - from >= SHORTEST {
                    let inset = INSET.min(0.49 * (to - from));
                    let nearest = at(0.5f32.clamp(from, to)) + self.offset;
                    let weight = (1.0 - nearest.abs()).max(Vec2::ZERO).element_product();
                    // The corner of a room can poke in between two lines through the centre.
                    let is_corner = !is_through_centre && from > 0.0 && to < 1.0;
                    spots.push(Spot {
                        offset: at(0.5f32.clamp(from + inset, to - inset)),
                        weight: if is_corner { weight.max(0.1) } else { weight },
                    });
                }
            }
        }
        spots.extend(is_centre_clear.then_some(Spot { offset: Vec2::ZERO, weight: 1.0 }));
        spots.sort_by(|a, b| a.offset.length_squared().total_cmp(&b.offset.length_squared()));
        spots.truncate(MAX_SPOTS);
        spots
    }

    fn sees(&self, caster: &mut Caster<'_>, a: Spot, b: Spot) -> bool {
        !caster.is_blocked(Line::between(self.point.at(a.offset), self.point.at(b.offset)))
    }

    /// Whether a way leads from one region to the other, around a post or over a sill.
    fn joins(&self, caster: &mut Caster<'_>, a: &Region, b: &Region) -> bool {
        let [from, to] = [a, b].map(|region| self.point.at(region.spots[0].offset));
        let up = self.point.face * 0.5 * self.texel_width;
        let over = [[from + up, to + up], [from, from + up], [to, to + up]];
        over.iter().all(|&[from, to]| !caster.is_blocked(Line::between(from, to)))
            || a.spots.iter().any(|&a| b.spots.iter().any(|&b| self.sees(caster, a, b)))
    }

    /// The regions in which the texel shows, the nearest first. The enclosure of a single one is left
    /// to the caller.
    pub(super) fn regions(&self, caster: &mut Caster<'_>, test: &mut EnclosureTest) -> Vec<Region> {
        let mut regions = Vec::<Region>::new();
        for spot in self.spots(caster) {
            if !self.shows_at(caster, spot) {
                continue;
            }
            let seen = regions.iter().position(|region| self.sees(caster, spot, region.spots[0]));
            match seen {
                Some(nth) => regions[nth].spots.push(spot),
                None if regions.len() == MAX_REGIONS => {}
                None => regions.push(Region { spots: vec![spot], enclosure: Enclosure::Open }),
            }
        }
        if regions.len() == 1 {
            return regions;
        }
        let mut joined = Vec::<Region>::new();
        for mut region in regions {
            let origin = self.point.at(region.spots[0].offset);
            region.enclosure = test.at(caster, origin, self.point.face);
            let is_same = |other: &Region| {
                region.enclosure <= Enclosure::Hollow
                    && other.enclosure == region.enclosure
                    && self.joins(caster, other, &region)
            };
            match joined.iter().position(is_same) {
                Some(nth) => joined[nth].spots.extend(region.spots),
                None => joined.push(region),
            }
        }
        joined
    }
}
