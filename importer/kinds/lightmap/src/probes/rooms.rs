//! Finds the rooms of a level, and puts a probe in the middle of each.
//!
//! The ambient cubes say where there is room to move. The one with the most space around it measures the box
//! of its room, which then serves all the cubes that it can see, and so on with those that are left.

use glam::Vec3;
use lodestone_light::mesh::{Aabb, Caster, Line};

use crate::cubes::{hit, is_in_solid};

/// A room ends after this many spacings of cubes where it has no wall.
pub(super) const FURTHEST_WALL: f32 = 16.0;

/// A probe stands at most this many spacings above the floor, near the height of an eye.
const HIGHEST: f32 = 1.0;

/// A nook within another probe's reach gets its own only if it has this many cubes.
const LEAST_CUBES: usize = 3;

/// Past the first few, there is a probe for at most this many cubes.
const CUBES_A_PROBE: usize = 48;

/// A place, and the box on which all that it sees is taken to lie.
#[derive(Clone, Copy)]
pub(super) struct Room {
    pub position: Vec3,
    pub walls: Aabb,
    /// That box, with the recesses in its walls.
    pub reach: Aabb,
    /// For the low sides and the high ones, the metres over which the probe gives way to the sky.
    pub fade: [Vec3; 2],
}

impl Room {
    /// The room that an author has drawn.
    pub fn of_size(position: Vec3, size: Vec3) -> Self {
        let walls = Aabb { min: position - size / 2.0, max: position + size / 2.0 };
        Self { position, walls, reach: walls, fade: [Vec3::ZERO; 2] }
    }

    /// The room around `position`.
    pub fn measure(position: Vec3, spacing: f32, caster: &mut Caster<'_>) -> Self {
        let (mut room, furthest) = (Self::of_size(position, Vec3::ZERO), FURTHEST_WALL * spacing);
        for axis in 0..3 {
            for (side, sign) in [-1.0, 1.0].into_iter().enumerate() {
                let depths = depths(position, axis, sign, furthest, caster);
                // The median is not misled by furniture or by a door.
                let (wall, recess) = (depths[depths.len() / 2], depths[depths.len() * 7 / 8]);
                [&mut room.walls.min, &mut room.walls.max][side][axis] += sign * wall;
                [&mut room.reach.min, &mut room.reach.max][side][axis] +=
                    sign * recess.min(wall + spacing / 4.0);
                room.fade[side][axis] = if wall < furthest { 0.0 } else { furthest / 4.0 };
            }
        }
        room
    }

    fn holds(&self, point: Vec3) -> bool {
        point.cmpge(self.reach.min + self.fade[0]).all()
            && point.cmple(self.reach.max - self.fade[1]).all()
    }

    fn serves(&self, point: Vec3, caster: &mut Caster<'_>) -> bool {
        self.holds(point) && !caster.is_blocked(Line::between(self.position, point))
    }

    fn volume(&self) -> f32 {
        (self.walls.max - self.walls.min).element_product()
    }

    /// The same room as seen from its middle, if that is free.
    fn centred(self, spacing: f32, caster: &mut Caster<'_>) -> Self {
        let is_closed = (self.fade[0] + self.fade[1]).cmpeq(Vec3::ZERO);
        let mut middle =
            Vec3::select(is_closed, self.walls.min.midpoint(self.walls.max), self.position);
        middle.y =
            self.walls.min.y.midpoint(self.walls.max.y).min(self.walls.min.y + HIGHEST * spacing);
        let is_free = !caster.is_blocked(Line::between(self.position, middle))
            && clearance(middle, spacing, caster) > spacing / 8.0
            && !is_in_solid(middle, 4.0 * spacing, caster);
        if is_free { Self::measure(middle, spacing, caster) } else { self }
    }
}

/// The sorted depths, along one axis, of the walls that a fan of rays finds there. It is never empty.
fn depths(
    position: Vec3,
    axis: usize,
    sign: f32,
    furthest: f32,
    caster: &mut Caster<'_>,
) -> Vec<f32> {
    let ahead = Vec3::AXES[axis] * sign;
    // Towards a wall the fan is flat, or most of it would meet the floor and the ceiling.
    let [across, up] =
        if axis == 1 { [Vec3::X, Vec3::Z * 0.5] } else { [ahead.cross(Vec3::Y), Vec3::Y * 0.12] };
    let mut depths = Vec::new();
    for nth in 0..21 {
        let towards = ahead + across * ((nth % 7 - 3) as f32 * 0.2) + up * (nth / 7 - 1) as f32;
        let length = towards.length();
        match hit(caster, position, towards / length, furthest * length) {
            Some(wall) if wall.normal.dot(ahead) < -0.5 || nth == 10 => {
                depths.push(wall.distance / length)
            }
            Some(_) => {}
            None => depths.push(furthest),
        }
    }
    depths.sort_by(f32::total_cmp);
    depths
}

/// The distance to the nearest wall along X or Z, up to `limit`.
fn clearance(point: Vec3, limit: f32, caster: &mut Caster<'_>) -> f32 {
    let walls =
        [Vec3::X, Vec3::NEG_X, Vec3::Z, Vec3::NEG_Z].map(|way| hit(caster, point, way, limit));
    walls.into_iter().flatten().map(|wall| wall.distance).fold(limit, f32::min)
}

/// The rooms of some cubes, each with the number of those that it serves. None lies in one of `authored`.
pub(super) fn find(
    cubes: &[Vec3],
    authored: &[Room],
    spacing: f32,
    caster: &mut Caster<'_>,
) -> Vec<(Room, usize)> {
    let furthest = FURTHEST_WALL * spacing;
    let mut waiting = Vec::new();
    for &cube in cubes.iter().filter(|&&cube| !authored.iter().any(|room| room.holds(cube))) {
        if hit(caster, cube, Vec3::NEG_Y, furthest).is_some() {
            waiting.push((clearance(cube, furthest, caster), cube));
        }
    }
    waiting.sort_by(|a, b| a.0.total_cmp(&b.0));

    let mut rooms: Vec<(Room, usize)> = Vec::new();
    while let Some((_, cube)) = waiting.pop() {
        let own = Room::measure(cube, spacing, caster);
        // A cube behind a pillar finds a room that has a probe already.
        let around = rooms.iter().filter(|(room, _)| room.holds(cube));
        let smallest = around.map(|(room, _)| room.volume()).reduce(f32::min);
        if smallest.is_some_and(|volume| own.volume() > volume / 4.0) {
            continue;
        }
        let centred = own.centred(spacing, caster);
        let (room, before) = (if centred.holds(cube) { centred } else { own }, waiting.len());
        waiting.retain(|&(_, other)| !room.serves(other, caster));
        let served = 1 + before - waiting.len();
        if smallest.is_none() || served >= LEAST_CUBES {
            rooms.push((room, served));
        }
    }
    rooms.sort_by_key(|&(_, served)| std::cmp::Reverse(served));
    rooms.truncate(4 + cubes.len() / CUBES_A_PROBE);
    rooms
}
