//! Finds the rooms of a level, and puts a probe in the middle of each.
//!
//! The ambient cubes say where there is room to move. The one with the most space around it measures the box
//! of its room, which then serves all the cubes that it can see, and so on with those that are left.

use std::sync::LazyLock;

use glam::Vec3;
use lodestone_light::mesh::{Aabb, Caster, Line};

use crate::cubes::{hit, is_in_solid};

/// A room ends after this many spacings of cubes where it has no wall.
pub(super) const FURTHEST_WALL: f32 = 16.0;

/// A probe stands at most this many spacings above the floor, near the height of an eye.
const HIGHEST: f32 = 1.25;

/// A probe reaches this many metres into its walls. That is less than a surface counts as lying in front of itself,
/// so the far side of a thin wall stays out of it.
const INTO_WALLS: f32 = 0.04;

/// A side is open if fewer than this share of its rays find a wall.
const LEAST_WALL: f32 = 0.25;

/// Past the first few, there is a probe for at most this many cubes.
const CUBES_A_PROBE: usize = 32;

/// Even directions on a Fibonacci spiral.
static SPHERE: LazyLock<[Vec3; 256]> = LazyLock::new(|| {
    std::array::from_fn(|nth| {
        let (y, (sin, cos)) =
            ((nth as f32 + 0.5) / 128.0 - 1.0, libm::sincosf(nth as f32 * 2.399_963));
        Vec3::new(cos, 0.0, sin) * (1.0 - y * y).sqrt() + Vec3::Y * y
    })
});

/// A place, and the box on which all that it sees is taken to lie.
#[derive(Clone, Copy)]
pub(super) struct Room {
    pub position: Vec3,
    pub walls: Aabb,
    /// The box in which it is mirrored.
    pub reach: Aabb,
    /// For the low sides of that and the high ones, the metres over which it fades out.
    pub fade: [Vec3; 2],
}

/// What the rays from a point have found on one side of it.
#[derive(Default)]
struct Side {
    /// The depths of the surfaces that face back along its axis.
    depths: Vec<f32>,
    /// How many rays go mostly that way and meet nothing.
    misses: usize,
}

impl Side {
    /// The median depth, in which far surfaces count for more since they are larger. So neither furniture nor
    /// a door misleads it. `None` if the side is open.
    fn wall(&mut self) -> Option<f32> {
        self.depths.sort_by(f32::total_cmp);
        let (mut rest, rays) =
            (self.depths.iter().sum::<f32>() / 2.0, self.depths.len() + self.misses);
        let wall = self.depths.iter().copied().find(|depth| {
            rest -= depth;
            rest <= 0.0
        });
        wall.filter(|_| self.depths.len() as f32 >= LEAST_WALL * rays as f32)
    }
}

impl Room {
    /// The room that an author has drawn.
    pub fn of_size(position: Vec3, size: Vec3) -> Self {
        let walls = Aabb { min: position - size / 2.0, max: position + size / 2.0 };
        Self { position, walls, reach: walls.grow(INTO_WALLS), fade: [Vec3::ZERO; 2] }
    }

    /// The room around `position`.
    pub fn measure(position: Vec3, spacing: f32, caster: &mut Caster<'_>) -> Self {
        let (furthest, mut sides) = (FURTHEST_WALL * spacing, <[[Side; 3]; 2]>::default());
        let mut seen = Aabb::around([position]);
        for &direction in &*SPHERE {
            let surface = hit(caster, position, direction, furthest);
            let outwards = surface.map_or(direction, |surface| -surface.normal);
            let axis = outwards.abs().max_position();
            let side = &mut sides[usize::from(outwards[axis] > 0.0)][axis];
            let offset = direction * surface.map_or(furthest, |surface| surface.distance);
            match surface {
                Some(_) => side.depths.push((offset[axis] * outwards[axis].signum()).max(0.0)),
                None => side.misses += 1,
            }
            seen = seen.union(Aabb::around([position + offset]));
        }

        let mut room = Self::of_size(position, Vec3::ZERO);
        for (high, axis) in (0..6).map(|nth| (nth / 3, nth % 3)) {
            let (sign, wall) = ([-1.0, 1.0][high], sides[high][axis].wall());
            let depth = wall.unwrap_or(furthest);
            // A sharp end shows unless a wall hides it, so the probe fades out wherever rays get further.
            let beyond = sign * ([seen.min, seen.max][high][axis] - position[axis]) - depth;
            let fade = if beyond > INTO_WALLS { spacing } else { 0.0 };
            room.fade[high][axis] = wall.map_or(furthest / 2.0, |_| fade);
            [&mut room.walls.min, &mut room.walls.max][high][axis] += sign * depth;
            [&mut room.reach.min, &mut room.reach.max][high][axis] += sign * (depth + fade);
        }
        room
    }

    /// Whether a point is where the probe has at least half of its weight.
    fn holds(&self, point: Vec3) -> bool {
        let [low, high] = self.fade.map(|fade| fade / 2.0);
        point.cmpge(self.reach.min + low).all() && point.cmple(self.reach.max - high).all()
    }

    fn volume(&self) -> f32 {
        (self.walls.max - self.walls.min).element_product()
    }

    /// The same room as seen from its middle, or from as near to that as is free.
    fn centred(self, spacing: f32, caster: &mut Caster<'_>) -> Self {
        let is_closed = self.fade[0].max(self.fade[1]).cmple(Vec3::splat(spacing));
        let mut middle =
            Vec3::select(is_closed, self.walls.min.midpoint(self.walls.max), self.position);
        middle.y =
            self.walls.min.y.midpoint(self.walls.max.y).min(self.walls.min.y + HIGHEST * spacing);
        let wanted = clearance(self.position, spacing / 2.0, caster);
        let step = ((self.walls.max - self.walls.min) / 4.0).min(Vec3::splat(spacing / 2.0));
        let around =
            [Vec3::ZERO, Vec3::X, Vec3::NEG_X, Vec3::Z, Vec3::NEG_Z].map(|way| middle + way * step);
        let free = around.into_iter().chain([middle.midpoint(self.position)]).find(|&place| {
            !caster.is_blocked(Line::between(self.position, place))
                && clearance(place, spacing, caster) >= wanted
                && !is_in_solid(place, 4.0 * spacing, caster)
        });
        free.map_or(self, |place| Self::measure(place, spacing, caster))
    }
}

/// The distance to the nearest surface along any axis, up to `limit`.
fn clearance(point: Vec3, limit: f32, caster: &mut Caster<'_>) -> f32 {
    let ways = Vec3::AXES.into_iter().flat_map(|axis| [axis, -axis]);
    ways.filter_map(|way| Some(hit(caster, point, way, limit)?.distance)).fold(limit, f32::min)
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
            let walls = [Vec3::X, Vec3::NEG_X, Vec3::Z, Vec3::NEG_Z]
                .map(|way| hit(caster, cube, way, furthest));
            let nearest = walls.iter().flatten().map(|wall| wall.distance).fold(furthest, f32::min);
            // Back faces close by on all sides are the inside of a double-sided prop.
            if !walls
                .iter()
                .all(|wall| wall.is_some_and(|wall| wall.is_back && wall.distance < spacing))
            {
                waiting.push((nearest, cube));
            }
        }
    }
    waiting.sort_by(|a, b| a.0.total_cmp(&b.0));

    let mut rooms: Vec<(Room, usize)> = Vec::new();
    while let Some((_, cube)) = waiting.pop() {
        let (own, before) = (Room::measure(cube, spacing, caster), waiting.len());
        // Within another probe's reach, a cube may be in a house that stands there, or only behind a pillar.
        let around = rooms.iter().filter(|(room, _)| room.holds(cube));
        let is_new = around.map(|(room, _)| room.volume()).reduce(f32::min).is_none_or(|volume| {
            own.volume() < volume / 8.0 && own.fade[0].max(own.fade[1]).max_element() <= spacing
        });
        let centred = is_new.then(|| own.centred(spacing, caster)).filter(|room| room.holds(cube));
        let room = centred.unwrap_or(own);
        waiting.retain(|&(_, other)| {
            let is_served = room.holds(other) && (is_new || other.distance(cube) < 2.0 * spacing);
            !is_served || caster.is_blocked(Line::between(room.position, other))
        });
        if is_new {
            rooms.push((room, 1 + before - waiting.len()));
        }
    }
    rooms.sort_by_key(|&(_, served)| std::cmp::Reverse(served));
    rooms.truncate(4 + cubes.len() / CUBES_A_PROBE);
    rooms
}
