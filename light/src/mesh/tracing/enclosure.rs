//! Tells from what a point sees whether anybody can see the point.

use glam::Vec3;

use super::point::ARMS;
use crate::{
    mesh::{
        bvh::Line,
        level::{Caster, Crossing},
    },
    rays::sampling::Hemisphere,
};

const RAYS: usize = 32;

/// A ray that goes this many metres is taken to have left the level, as long as that is between these
/// counts of texels. After an edit, all blocks that are this near are settled again.
const FARTHEST: f32 = 16.0;
const FARTHEST_TEXELS: [f32; 2] = [64.0, 256.0];

/// Three directions lie in one plane unless their triple product is greater than this.
const LEAST_SPAN: f32 = 0.15;

/// What surrounds a point. A texel is measured in the first of these that it touches.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Enclosure {
    /// A room, or the open air.
    Open,
    /// The backs of double-sided surfaces, with the size of a room.
    Hollow,
    /// Backs and the sky, as under the ground or behind the walls of a set.
    Backstage,
    /// A crevice, or other backs with some way out or much room.
    Cramped,
    /// Only backs, with little room. Some are double-sided, so a lamp inside would light them.
    ShutIn,
    /// Only the backs of single-sided surfaces, with little room.
    Solid,
}

/// Finds the enclosures of the points of one instance.
pub(super) struct EnclosureTest {
    directions: [[f32; RAYS]; 3],
    texel_width: f32,
    /// The furthest that any ray has gone.
    pub(super) reach: f32,
}

impl EnclosureTest {
    pub(super) fn new(texel_width: f32) -> Self {
        let mut directions = [[0.0; RAYS]; 3];
        let [u, v, n] = &mut directions;
        Hemisphere::new(RAYS).lift([1 << 31; 2], 1.0, [n, u, v]);
        Self { directions, texel_width, reach: 0.0 }
    }

    /// The least width and height of a room, and half its least diagonal: a metre and a half, unless the level is a miniature.
    pub(super) fn room_size(&self) -> f32 {
        (6.0 * self.texel_width).min(1.5)
    }

    /// The end of a ray. A front counts as a back if it lies inside the solid that the ray starts in, as
    /// where stones touch or overlap. The ray then goes on to leave more solids than it enters.
    fn cast(&mut self, caster: &mut Caster<'_>, origin: Vec3, direction: Vec3) -> Option<Crossing> {
        let [least, most] = FARTHEST_TEXELS.map(|texels| texels * self.texel_width);
        let length = FARTHEST.max(least).min(most);
        let mut end = caster.nearest(Line { origin, direction, length });
        let length = end.map_or(length, |end| end.hit.distance + self.room_size());
        self.reach = self.reach.max(length);
        if let Some(end) = end.as_mut().filter(|end| !end.hit.is_back) {
            let mut entered = 0;
            caster.stops(Line { origin, direction, length }, |crossing, limit| {
                entered += if crossing.hit.is_back { -1 } else { 1 };
                limit
            });
            end.hit.is_back = entered < 0;
        }
        end
    }

    /// What surrounds `origin`, which lies on a surface with the normal `face`.
    pub(super) fn at(&mut self, caster: &mut Caster<'_>, origin: Vec3, face: Vec3) -> Enclosure {
        let (u, v) = face.any_orthonormal_pair();
        // A front that is close by may be that of a floor which runs through the same solid.
        let near = self.room_size() / 3.0;
        let (mut backs, mut near_fronts, mut far_fronts, mut misses) = (0, 0, 0, 0);
        let (mut is_double_sided, mut long_rays, mut is_wide) = (false, Vec::new(), false);
        for ray in 0..RAYS {
            let [x, y, z] = self.directions.each_ref().map(|along| along[ray * 13 % RAYS]);
            let direction = u * x + v * y + face * z;
            let end = self.cast(caster, origin, direction);
            // The long rays of a crevice all lie in one plane.
            if !is_wide && end.is_none_or(|end| end.hit.distance >= near) {
                let spans =
                    |a: &Vec3| long_rays.iter().any(|b| a.cross(*b).dot(direction) > LEAST_SPAN);
                is_wide = long_rays.iter().any(spans);
                long_rays.push(direction);
            }
            match end {
                Some(end) if end.hit.is_back => {
                    is_double_sided |=
                        caster.placed(&end).material(end.hit.triangle).is_double_sided;
                    backs += 1;
                }
                Some(end) if end.hit.distance < near => near_fronts += 1,
                Some(_) => far_fronts += 1,
                None => misses += 1,
            }
            if is_wide
                && (far_fronts > RAYS / 5 || near_fronts + far_fronts + misses > RAYS * 3 / 4)
            {
                return Enclosure::Open;
            }
        }

        let (ways_out, above) = (far_fronts + misses, self.cast(caster, origin, face));
        let is_under_a_back = above.is_some_and(|above| above.hit.is_back);
        if 5 * backs < 4 * RAYS && !(is_under_a_back && backs >= 4 * ways_out) {
            let is_backstage = misses > 0 && near_fronts + far_fronts <= RAYS / 8;
            return match (is_wide, is_backstage) {
                (false, _) => Enclosure::Cramped,
                (true, true) => Enclosure::Backstage,
                (true, false) => Enclosure::Open,
            };
        }

        // Even in the corner of a room, two of the four lines across are long.
        let room = self.room_size();
        let distance = |end: Option<Crossing>| end.map_or(2.0 * room, |end| end.hit.distance);
        let lengths = ARMS.map(|arm| {
            let level = (u * arm.x + v * arm.y).normalize();
            distance(self.cast(caster, origin, (level + face * 0.1).normalize()))
        });
        let longer_than =
            |least| lengths.chunks(2).filter(|pair| pair[0] + pair[1] >= least).count();
        let is_roomy =
            longer_than(room) >= 2 && longer_than(2.0 * room) >= 1 && distance(above) >= room;
        if is_roomy && is_double_sided {
            Enclosure::Hollow
        } else if is_roomy || ways_out > 0 {
            Enclosure::Cramped
        } else if is_double_sided {
            Enclosure::ShutIn
        } else {
            Enclosure::Solid
        }
    }
}
