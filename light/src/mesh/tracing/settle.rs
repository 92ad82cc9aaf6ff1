//! Finds where to measure each texel, and which texels to smooth it with.
//!
//! A texel whose centre lies under a prop or in a wall is measured at the nearest open place where
//! it shows, so that no dark rim appears. One that shows on both sides of a wall is measured on
//! each, and later takes the darker light, so that none leaks.

use std::ops::Range;

use glam::Vec2;

use super::{
    enclosure::{Enclosure, EnclosureTest},
    point::{ARMS, Point},
    regions::{COVER, Footprint, NUDGE, Region, Spot},
};
use crate::{
    mesh::{
        bvh::Line,
        input::{Place, Placed},
        level::{Caster, NO_TARGET},
    },
    rays::{mix, sampling::spread},
};

/// Texels are linked if the cosine between their normals is greater than this.
const LINKED_COSINE: f32 = 0.85;

/// The points of a run of receivers.
pub(crate) struct Settled {
    /// One for each receiver, and then the far sides.
    pub(crate) points: Vec<Point>,
    /// Four targets for each point: its neighbours in its row, and then in its column.
    pub(crate) links: Vec<u64>,
    /// Nothing that is further than this from every point has had any effect.
    pub(crate) reach: f32,
}

pub(super) fn settle(caster: &mut Caster<'_>, instance: u32, receivers: Range<u32>) -> Settled {
    let placed = &caster.level.instances[instance as usize];
    let mut test = EnclosureTest::new(placed.texel_width);
    let (mut own, mut far_sides, mut nearby) = (Vec::new(), Vec::new(), 0.0f32);
    for (owner, receiver) in (0..).zip(receivers) {
        let footprint = footprint(placed, instance, receiver, owner);
        // A point lies within a step of its texel's centre, and a footprint or a link goes as far again.
        nearby = nearby.max(7.0 * footprint.point.radius() + footprint.lift);
        own.push(settle_texel(caster, &mut test, &footprint, &mut far_sides));
    }
    let (points, links): (_, Vec<_>) = own.into_iter().chain(far_sides).unzip();
    Settled {
        points,
        links: links.into_iter().flatten().map(u64::from).collect(),
        reach: test.reach + test.room_size() + nearby + placed.texel_width,
    }
}

fn footprint(placed: &Placed, instance: u32, receiver: u32, owner: u32) -> Footprint {
    let (frame, id) = (placed.frame(receiver), placed.instance.id);
    let (texel, lift) = (frame.texel, (0.01 * placed.texel_width).max(2.0 * placed.gap));
    let [x, y] = texel.pixel.map(u32::from);
    let is_lit = !frame.is_back || placed.lights_back(texel.triangle);
    let is_sound = frame.face.length_squared() > 0.0 && !placed.bounds.is_empty();
    let mut point = Point {
        position: frame.position + frame.face * lift,
        owner,
        normal: frame.normal,
        flags: if is_lit && is_sound { 0 } else { Point::BURIED },
        face: frame.face,
        weight: 0.0,
        steps: frame.steps,
        shift: spread([x, y], mix(id as u32 ^ mix((id >> 32) as u32))),
        arms: [0; _],
    };
    point.position = point.at(NUDGE);
    let pixel = Vec2::new(x as f32, y as f32) + 0.5;
    let place = Place { triangle: texel.triangle, weights: texel.weights };
    let (offset, is_back) = (placed.pixel(place) + NUDGE - pixel, frame.is_back);
    Footprint {
        point,
        instance: Some(instance),
        is_back,
        pixel,
        offset,
        texel_width: placed.texel_width,
        lift,
    }
}

/// The point of a texel and its links. Those of its far sides are added to `far_sides`.
fn settle_texel(
    caster: &mut Caster<'_>,
    test: &mut EnclosureTest,
    footprint: &Footprint,
    far_sides: &mut Vec<(Point, [u32; 4])>,
) -> (Point, [u32; 4]) {
    let centre = footprint.point;
    if centre.has(Point::BURIED) {
        return (centre, [NO_TARGET; 4]);
    }
    let room = test.room_size();
    let above = |caster: &mut Caster<'_>, origin| {
        caster.nearest(Line { origin, direction: centre.face, length: room }).map(|end| end.hit)
    };
    let ceiling = above(caster, centre.position);
    let is_covered = ceiling.is_some_and(|hit| hit.distance <= COVER * footprint.texel_width);
    let is_clear = !is_covered && !footprint.is_cut(caster);
    let regions = if is_clear { Vec::new() } else { footprint.regions(caster, test) };

    let mut choices: Vec<_> =
        regions.iter().map(|one| Choice::new(caster, footprint, one)).collect();
    choices.sort_by_key(|choice| (choice.enclosure, choice.is_covered));
    let mut own = choices.first().copied().unwrap_or(Choice {
        spot: Spot { offset: if is_clear { Vec2::ZERO } else { -NUDGE }, weight: 1.0 },
        enclosure: Enclosure::Open,
        is_covered,
    });
    // With no choice to make, it matters only whether the point is shut in. Then a back lies close
    // above it, and that takes one ray to find out.
    if regions.len() <= 1 {
        let origin = centre.at(own.spot.offset);
        let ceiling = if own.spot.offset == Vec2::ZERO { ceiling } else { above(caster, origin) };
        if ceiling.is_some_and(|hit| hit.is_back) {
            own.enclosure = test.at(caster, origin, centre.face);
        }
    }
    for other in choices.iter().skip(1) {
        if other.enclosure <= Enclosure::Hollow && !other.is_covered && other.spot.weight > 1e-3 {
            far_sides.push(link(caster, footprint, other.point(centre), false));
        }
    }
    link(caster, footprint, own.point(centre), is_clear)
}

/// The spot at which a region would be measured.
#[derive(Clone, Copy)]
struct Choice {
    spot: Spot,
    enclosure: Enclosure,
    is_covered: bool,
}

impl Choice {
    fn new(caster: &mut Caster<'_>, footprint: &Footprint, region: &Region) -> Self {
        let candidates =
            if region.enclosure <= Enclosure::Cramped { &region.spots[..] } else { &[] };
        let open = candidates.iter().find(|&&spot| !footprint.is_covered(caster, spot));
        let offset = open.unwrap_or(&region.spots[0]).offset;
        let weight = region.spots.iter().map(|spot| spot.weight).fold(0.0, f32::max);
        Self {
            spot: Spot { offset, weight },
            enclosure: region.enclosure,
            is_covered: open.is_none(),
        }
    }

    fn point(self, centre: Point) -> Point {
        let flags = match self.enclosure {
            Enclosure::Open | Enclosure::Backstage | Enclosure::Cramped => 0,
            Enclosure::Hollow => Point::HOLLOW,
            Enclosure::ShutIn => Point::SHUT_IN,
            Enclosure::Solid => Point::BURIED,
        };
        Point { position: centre.at(self.spot.offset), weight: self.spot.weight, flags, ..centre }
    }
}

/// Gives a point its arms, and finds its links. They follow the surface in space, so they cross
/// from chart to chart and from one instance to the next, but never a wall.
fn link(
    caster: &mut Caster<'_>,
    footprint: &Footprint,
    mut point: Point,
    is_clear: bool,
) -> (Point, [u32; 4]) {
    let mut links = [NO_TARGET; 4];
    if point.has(Point::BURIED) {
        return (point, links);
    }
    let instances = &caster.level.instances;
    let unseen = footprint.instance.filter(|&own| !instances[own as usize].instance.casts_shadow);
    for (nth, arm) in ARMS.into_iter().enumerate() {
        let end = if nth < links.len() { arm.normalize() } else { 2.0 * arm };
        let line = Line::between(point.position, point.at(end));
        let wall = if is_clear { None } else { caster.nearest(line) };
        // Rays start at most half-way to a wall.
        let clear = wall.map_or(1.0, |wall| wall.hit.distance / line.length) * end.length();
        point.arms[nth] = (255.0 * 0.5 * clear / arm.length()) as u8;
        if nth >= links.len() {
            continue;
        }
        // On a surface that curves up, the wall is the neighbour.
        let down = footprint.down_from(&point, end);
        let next = wall.or_else(|| match unseen {
            Some(own) => caster.nearest_of(own, down),
            None => caster.nearest(down),
        });
        let is_alike = |next: &_| caster.normal(next).dot(point.normal) > LINKED_COSINE;
        links[nth] = next.filter(is_alike).map_or(NO_TARGET, |next| caster.target(&next));
    }
    (point, links)
}
