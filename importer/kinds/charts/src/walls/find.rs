//! Finds where thin walls stand on the meshes of a level.

use glam::{DAffine3, DVec3, Mat4};
use rayon::prelude::*;

use super::WallFoot;
use crate::{
    geometry::Geometry,
    surface::{Bounds, BoxTree, nearest_weights},
};

/// A mesh whose diagonal is shorter, in metres, is a prop. Moving one must not change the floor's charts.
const MIN_WALL_SIZE: f64 = 3.0;
/// The same for a panel, which is under a quarter as thick as it is wide.
const MIN_PANEL_SIZE: f64 = 1.3;
/// Smaller triangles are passed over: in square texels, and for a wall in square metres too.
const MIN_AREA: f64 = 2.0;
const MIN_WALL_AREA: f64 = 0.35;
/// A wall rises at least this many metres from a floor, and that runs twice as far to one side of it.
const MIN_RISE: f64 = 0.6;
/// A wall touches what it is within this many texels of.
const TOUCH: f64 = 0.05;
/// A wall of this many texels has a texel of its own for each side under it, and needs no cut.
const THICK: f64 = 1.9;
/// What is thicker than this many metres may be a room that is seen from inside.
const MAX_SOLID: f64 = 2.0;
/// The most walls on one mesh. Cutting takes about the square of their number.
const MAX_WALLS: usize = 1024;

/// A large triangle in the level's space, measured in texels.
struct Slab {
    corners: [DVec3; 3],
    normal: DVec3,
    placement: usize,
    may_be_wall: bool,
}

struct Slabs {
    all: Vec<Slab>,
    tree: BoxTree,
    /// The texels in a metre.
    metre: f64,
}

/// For each of some meshes with their places in a level, the walls that stand on it, its own among them.
///
/// They are rounded and sorted, so that placements with the same walls can share a layout.
pub fn find_walls(placements: &[(&Geometry, Mat4)], texel: f32) -> Vec<Vec<WallFoot>> {
    let texel = f64::from(texel);
    let to_level = |place: &Mat4| {
        DAffine3::from_scale(DVec3::splat(texel.recip())) * DAffine3::from_mat4(place.as_dmat4())
    };
    let slabs =
        placements.par_iter().enumerate().flat_map_iter(|(placement, (geometry, place))| {
            let to_level = to_level(place);
            let is_large = is_building_part(geometry, place);
            let side = to_level.matrix3.determinant().signum();
            geometry.levels[0].iter().filter_map(move |triangle| {
                let corners =
                    geometry.corners(triangle, DVec3::ONE).map(|at| to_level.transform_point3(at));
                let across = (corners[1] - corners[0]).cross(corners[2] - corners[0]);
                let area = across.length() / 2.0;
                let may_be_wall = is_large && area * texel * texel >= MIN_WALL_AREA;
                (area >= MIN_AREA).then(|| Slab {
                    corners,
                    normal: across.normalize() * side,
                    placement,
                    may_be_wall,
                })
            })
        });
    let all: Vec<Slab> = slabs.collect();
    let tree = BoxTree::new(all.iter().map(|slab| Bounds::around(slab.corners)).zip(0..).collect());
    let slabs = Slabs { all, tree, metre: texel.recip() };

    let walls = slabs.all.par_iter().filter(|slab| slab.may_be_wall);
    let feet: Vec<_> = walls.flat_map_iter(|wall| slabs.feet(wall)).collect();
    let mut found = vec![Vec::new(); placements.len()];
    feet.into_iter().for_each(|(floor, ends)| found[floor.placement].push((ends, floor.normal)));
    let finish = |(mut feet, (_, place)): (Vec<([DVec3; 2], DVec3)>, &(_, Mat4))| {
        feet.sort_by(|(a, _), (b, _)| b[0].distance(b[1]).total_cmp(&a[0].distance(a[1])));
        let feet = joined(feet).into_iter();
        let mut own: Vec<_> = feet.filter_map(|foot| in_mesh(foot, to_level(place))).collect();
        own.sort_by_key(|foot| foot.ends.map(|end| end.map(f32::to_bits)));
        own.dedup();
        own
    };
    found.into_iter().zip(placements).map(finish).collect()
}

fn is_building_part(geometry: &Geometry, place: &Mat4) -> bool {
    let size = geometry.mesh.bounds.size();
    let mut sides = [0, 1, 2]
        .map(|axis| place.col(axis).truncate().as_dvec3().length() * f64::from(size[axis]));
    sides.sort_by(f64::total_cmp);
    DVec3::from(sides).length()
        >= if sides[0] < sides[1] / 4.0 { MIN_PANEL_SIZE } else { MIN_WALL_SIZE }
}

/// Joins the lines that continue each other, each with its floor's normal, up to [`MAX_WALLS`] of them.
fn joined(feet: Vec<([DVec3; 2], DVec3)>) -> Vec<([DVec3; 2], DVec3)> {
    let mut joined: Vec<([DVec3; 2], DVec3)> = Vec::new();
    for (mut ends, normal) in feet {
        joined.retain(|&([start, end], other_normal)| {
            let (direction, length) = (end - start).normalize_and_length();
            let [near, far] = ends.map(|point| (point - start).dot(direction));
            let (low, high) = (near.min(far), near.max(far));
            let continues = normal.dot(other_normal) > 0.9999
                && low < length + TOUCH
                && high > -TOUCH
                && ends.iter().all(|point| (point - start).cross(direction).length() < 0.1 * TOUCH);
            if continues {
                ends = [low.min(0.0), high.max(length)].map(|along| start + direction * along);
            }
            !continues
        });
        if joined.len() < MAX_WALLS {
            joined.push((ends, normal));
        }
    }
    joined
}

/// `None` for a mesh that is scaled flat, whose space cannot be found again.
fn in_mesh((ends, normal): ([DVec3; 2], DVec3), to_level: DAffine3) -> Option<WallFoot> {
    let (to_mesh, axes) = (to_level.inverse(), to_level.matrix3);
    let texels = [axes.x_axis, axes.y_axis, axes.z_axis].map(DVec3::length);
    let steps = DVec3::from(
        texels.map(|texels| libm::scalbn(1.0, -libm::ilogb(texels * 256.0).clamp(-99, 99))),
    );
    let rounded = |value: DVec3, step: DVec3| ((value / step).round() * step + 0.0).as_vec3();
    let ends = ends.map(|end| rounded(to_mesh.transform_point3(end), steps));
    let normal =
        rounded((axes.transpose() * normal).normalize_or_zero(), DVec3::splat(1.0 / 4096.0));
    let is_sound = ends.iter().all(|end| end.is_finite()) && ends[0] != ends[1];
    is_sound.then(|| WallFoot { ends: ends.map(Into::into), normal: normal.into() })
}

impl Slabs {
    fn near(&self, points: impl IntoIterator<Item = DVec3>, mut visit: impl FnMut(usize)) {
        self.tree.search(Bounds::around(points), TOUCH * TOUCH, |number| {
            visit(number as usize);
            TOUCH * TOUCH
        });
    }

    /// The slabs that `wall` stands on the middle of, each with the line where it does.
    fn feet(&self, wall: &Slab) -> Vec<(&Slab, [DVec3; 2])> {
        let mut feet = Vec::new();
        self.near(wall.corners, |number| {
            let floor = &self.all[number];
            let Some(ends) = meeting(wall, floor) else { return };
            let (middle, across) =
                (ends[0].midpoint(ends[1]), floor.normal.cross(ends[1] - ends[0]));
            let runs_on = |way: f64| self.lies_on(floor, middle + across.normalize() * way);
            let rises =
                |corner: &DVec3| (corner - middle).dot(floor.normal).abs() >= MIN_RISE * self.metre;
            if wall.corners.iter().any(rises)
                && [-1.0, 1.0].into_iter().all(|side| runs_on(side * 3.0 * TOUCH))
                && [-2.0, 2.0].into_iter().any(|side| runs_on(side * MIN_RISE * self.metre))
                && !self.is_thick(wall, middle)
            {
                feet.push((floor, ends));
            }
        });
        feet
    }

    /// Whether the surface that `floor` is a part of has this point.
    fn lies_on(&self, floor: &Slab, point: DVec3) -> bool {
        let mut is_on = false;
        self.near([point], |number| {
            let slab = &self.all[number];
            is_on |= slab.placement == floor.placement
                && slab.normal.dot(floor.normal) > 0.7
                && slab.has(point);
        });
        is_on
    }

    /// Whether the wall's other side is far enough behind it, just above its foot.
    fn is_thick(&self, wall: &Slab, foot: DVec3) -> bool {
        let max_solid = MAX_SOLID * self.metre;
        let centre = wall.corners.iter().sum::<DVec3>() / 3.0;
        let (start, mut first) = (foot.move_towards(centre, 1.0), (max_solid, false));
        self.near([start, start - wall.normal * max_solid], |number| {
            let slab = &self.all[number];
            let facing = slab.normal.dot(wall.normal);
            let depth = (start - slab.corners[0]).dot(slab.normal) / facing;
            let is_before = slab.placement == wall.placement && facing < -0.5 && depth < first.0;
            if is_before && depth > -TOUCH && slab.has(start - wall.normal * depth) {
                first = (depth, depth >= THICK);
            }
        });
        first.1
    }
}

impl Slab {
    fn has(&self, point: DVec3) -> bool {
        let ([a, b, c], weights) = (self.corners, nearest_weights(self.corners, point));
        (a * weights.x + b * weights.y + c * weights.z).distance(point) < TOUCH
    }
}

/// The line along which a wall touches or passes through a floor.
fn meeting(wall: &Slab, floor: &Slab) -> Option<[DVec3; 2]> {
    if wall.normal.dot(floor.normal).abs() > 0.9 {
        return None;
    }
    let height = |corner: DVec3| (corner - floor.corners[0]).dot(floor.normal);
    let mut points = (0..3).filter_map(|side| {
        let [from, to] = [wall.corners[side], wall.corners[(side + 1) % 3]];
        let [low, high] = [from, to].map(height);
        if low.abs() < TOUCH {
            return Some(from - floor.normal * low);
        }
        (high.abs() >= TOUCH && low * high < 0.0).then(|| from.lerp(to, low / (low - high)))
    });
    let (start, end) = (points.next()?, points.next()?);

    // Keep the part that lies within the floor's edges, or on one.
    let (mut first, mut last) = (0.0f64, 1.0f64);
    for side in 0..3 {
        let [from, to] = [floor.corners[side], floor.corners[(side + 1) % 3]];
        let third = floor.corners[(side + 2) % 3];
        let inward = (third - from).reject_from(to - from).normalize();
        let [near, far] = [start, end].map(|point| (point - from).dot(inward) + 1e-3);
        match (near < 0.0, far < 0.0) {
            (true, true) => return None,
            (true, false) => first = first.max(near / (near - far)),
            (false, true) => last = last.min(near / (near - far)),
            (false, false) => {}
        }
    }
    let is_long = (last - first) * start.distance(end) > 2.0 * TOUCH;
    is_long.then(|| [first, last].map(|along| start.lerp(end, along)))
}
