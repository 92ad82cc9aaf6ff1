//! Approximate convex decomposition by cutting planes, in the manner of Wei, Liu, Ling and Su,
//! "Approximate Convex Decomposition for 3D Meshes with Collision-Aware Concavity and Tree Search" (2022).
//!
//! The triangles themselves are cut, not voxels, so every face stays covered and flat faces stay exact.
//! A part is cut for as long as its hull reaches too far into free space, so a doorway stays open
//! however little of the volume it is.

mod cut;
mod solid;

use glam::{DVec3, DVec4};
use lodestone_engine::Result;

use self::{
    cut::{Plane, Triangle},
    solid::{FreePoint, Solid},
};
use super::hull::{Hull, HullLimits, area_vector, extent};

/// The least and the most points at which a hull is probed.
const PROBES: (f64, f64) = (64.0, 4096.0);
/// A cut is judged by at most so many of a part's triangles and free points.
const JUDGED_TRIANGLES: usize = 512;
const JUDGED_POINTS: usize = 128;
/// What a cut costs for doubling the area of a part's hull, beside 1 for letting go of no free space.
const AREA_COST: f64 = 0.5;
/// How many planes that touch the surface are tried for each cut.
const TANGENT_PLANES: usize = 6;

pub(super) struct Decomposition {
    /// The error of each is the most that it may reach into free space.
    pub hulls: Vec<Hull>,
    /// The triangles that were still too concave when the limits were reached.
    pub rest: Vec<Triangle>,
}

pub(super) fn decompose(
    triangles: Vec<Triangle>,
    tolerance: f64,
    limits: HullLimits,
    max_hulls: usize,
) -> Result<Decomposition> {
    let (mut hulls, mut rest) = (Vec::new(), Vec::new());
    if triangles.is_empty() {
        return Ok(Decomposition { hulls, rest });
    }
    let (min, max) = extent(triangles.as_flattened());
    let margin = ((max - min).max_element() * 1e-4).min(tolerance / 16.0);
    let cutter = Cutter { solid: Solid::new(&triangles)?, tolerance, margin, limits };

    // The deepest hollow is cut first. Cuts can be lopsided, so their work is limited as well as their number.
    let (mut work, mut cuts) = (triangles.len() * 64 + (1 << 20), 1);
    let mut parts = Vec::from_iter(cutter.part(triangles));
    let deepest = |parts: &[Part]| {
        (0..parts.len()).max_by(|&a, &b| parts[a].depth().total_cmp(&parts[b].depth()))
    };
    while let Some(part) = deepest(&parts).map(|index| parts.swap_remove(index)) {
        if part.free.is_empty() {
            hulls.push(part.hull);
        } else if cuts < max_hulls
            && work >= part.triangles.len()
            && let Some(halves) = cutter.cut(&part)
        {
            (work, cuts) = (work - part.triangles.len(), cuts + 1);
            parts.extend(halves.into_iter().filter_map(|half| cutter.part(half)));
        } else {
            rest.extend(part.triangles);
        }
    }
    cutter.merge(&mut hulls);
    hulls.iter_mut().for_each(|hull| hull.error = tolerance);
    Ok(Decomposition { hulls, rest })
}

struct Part {
    triangles: Vec<Triangle>,
    hull: Hull,
    /// Points of the hull that lie too far in free space, the furthest first.
    free: Vec<FreePoint>,
}

impl Part {
    fn depth(&self) -> f64 {
        self.free.first().map_or(0.0, |free| free.depth)
    }
}

struct Cutter {
    solid: Solid,
    tolerance: f64,
    /// What lies within this of a plane is in it.
    margin: f64,
    limits: HullLimits,
}

impl Cutter {
    fn hull(&self, triangles: &[Triangle]) -> Option<Hull> {
        let front = triangles.iter().map(|&triangle| area_vector(triangle)).sum();
        let mut seen = foldhash::HashSet::default();
        let corners = triangles.as_flattened().iter().copied();
        let points: Vec<DVec3> =
            corners.filter(|at| seen.insert(at.to_array().map(f64::to_bits))).collect();
        Hull::around(&points, front, self.limits)
    }

    fn part(&self, triangles: Vec<Triangle>) -> Option<Part> {
        let hull = self.hull(&triangles)?;
        let mut free: Vec<FreePoint> = self.free_points(&hull).take(JUDGED_POINTS).collect();
        free.sort_by(|a, b| b.depth.total_cmp(&a.depth));
        Some(Part { triangles, hull, free })
    }

    /// Probes a hull, on its surface for dents and within it for rooms, at evenly spread points.
    fn free_points<'a>(&'a self, hull: &'a Hull) -> impl Iterator<Item = FreePoint> + 'a {
        // These steps are the inverse powers of a root of x⁵ = x + 1. Their multiples never bunch up, so
        // the first few probes are spread over all of the hull too.
        const STEPS: DVec4 =
            DVec4::new(0.856_674_883_9, 0.733_891_856_6, 0.628_706_721, 0.538_597_257_2);
        let centre = hull.points.iter().sum::<DVec3>() / hull.points.len() as f64;
        let faces: Vec<Triangle> = hull.faces().collect();
        let sums = faces.iter().scan(0.0, |sum, &face| {
            *sum += area_vector(face).length();
            Some(*sum)
        });
        let (sums, area): (Vec<f64>, _) = (sums.collect(), hull.area());
        let count = (area / (self.tolerance * self.tolerance * 2.0)).clamp(PROBES.0, PROBES.1);
        let mut hint = 0;
        (1..=count as u32).filter_map(move |number| {
            let [along, u, v, w] = (STEPS * f64::from(number)).fract().to_array();
            let [a, b, c] =
                faces[sums.partition_point(|&sum| sum < along * area).min(faces.len() - 1)];
            let (u, v) = if u + v > 1.0 { (1.0 - u, 1.0 - v) } else { (u, v) };
            let outwards = if number % 2 == 0 { 0.999 } else { w.sqrt() };
            let point = centre.lerp(a + (b - a) * u + (c - a) * v, outwards);
            // The deepest point of a hollow lies between the probes.
            self.solid.free_point(point, self.tolerance * 0.8, &mut hint)
        })
    }

    /// The two halves whose hulls hold the least free space.
    fn cut(&self, part: &Part) -> Option<[Vec<Triangle>; 2]> {
        let every = |len: usize, most: usize| len.div_ceil(most).max(1);
        let tangent = |free: &FreePoint| Plane::through(free.nearest, free.point - free.nearest);
        let (deepest, (min, max)) = (&part.free[0], extent(&part.hull.points));
        let tangents =
            part.free.iter().step_by(every(part.free.len(), TANGENT_PLANES)).map(tangent);
        let upright = [deepest.nearest, min.midpoint(max)]
            .into_iter()
            .flat_map(|point| DVec3::AXES.map(|axis| Plane::through(point, axis)));
        // What is bent, such as an arch, is best cut across, where it is furthest from its hull.
        let depth = (deepest.point - deepest.nearest).normalize_or_zero();
        let furthest = |from: DVec3| {
            let flat = part.hull.points.iter().map(|&point| point.reject_from_normalized(depth));
            flat.max_by(|a, b| a.distance_squared(from).total_cmp(&b.distance_squared(from)))
                .unwrap_or(from)
        };
        let end = furthest(deepest.nearest.reject_from_normalized(depth));
        let length = furthest(end) - end;
        let across =
            [length, length.cross(depth)].map(|normal| Plane::through(deepest.nearest, normal));
        let mut planes: Vec<Plane> = Vec::new();
        for plane in tangents.chain(upright).chain(across) {
            let is_same = |known: &Plane| {
                known.normal.dot(plane.normal) > 0.9999
                    && (known.offset - plane.offset).abs() < self.margin
            };
            if !planes.iter().any(is_same) {
                planes.push(plane);
            }
        }

        let weight = |free: &FreePoint| free.depth * free.depth;
        let (before, area): (f64, _) = (part.free.iter().map(weight).sum(), part.hull.area());
        let cost = |plane: &Plane| {
            let some = part.triangles.iter().step_by(every(part.triangles.len(), JUDGED_TRIANGLES));
            let halves = plane.cut(some.copied(), self.margin)?.map(|half| self.hull(&half));
            let sides = halves.iter().flatten().map(|hull| {
                Vec::from_iter(hull.faces().map(|face| Plane::through(face[0], area_vector(face))))
            });
            let sides: Vec<Vec<Plane>> = sides.collect();
            // A point that a hull has only just let go of is still in the way.
            let holds = |point: DVec3, faces: &Vec<Plane>| {
                faces.iter().all(|face| face.height(point) <= self.tolerance / 4.0)
            };
            let is_held = |free: &&FreePoint| sides.iter().any(|side| holds(free.point, side));
            let held: f64 = part.free.iter().filter(is_held).map(weight).sum();
            // Shaving off layers also lets go of free space, but leaves the hollow in every layer.
            let areas: f64 = halves.iter().flatten().map(Hull::area).sum();
            Some(held / before + AREA_COST * areas / area)
        };
        // No one cut opens a window or a closed room. Cutting along the nearest wall is a start, so the
        // earlier planes win unless a later one does clearly better.
        let mut best: Option<(f64, &Plane)> = None;
        for plane in &planes {
            if let Some(cost) = cost(plane)
                && best.is_none_or(|(least, _)| cost < least - 0.05)
            {
                best = Some((cost, plane));
            }
        }
        best?.1.cut(part.triangles.iter().copied(), self.margin)
    }

    /// Joins neighbours whose common hull holds no free space, since a cut goes through all of a part.
    fn merge(&self, hulls: &mut Vec<Hull>) {
        hulls.sort_by(|a, b| b.volume().total_cmp(&a.volume()));
        let mut boxes: Vec<_> = hulls.iter().map(|hull| extent(&hull.points)).collect();
        let mut attempts = hulls.len() * 32;
        // Each hull, the smallest first, tries to join a larger one.
        for small in (1..hulls.len()).rev() {
            for large in 0..small {
                let gap = (boxes[small].0 - boxes[large].1).max(boxes[large].0 - boxes[small].1);
                if gap.max_element() > self.tolerance || attempts == 0 {
                    continue;
                }
                attempts -= 1;
                let points = [&hulls[large].points[..], &hulls[small].points].concat();
                // No point may be dropped, or the errors of many merges would add up.
                let limits = HullLimits { tolerance: 0.0, ..self.limits };
                if let Some(both) = Hull::around(&points, DVec3::ZERO, limits)
                    && both.error <= self.margin
                    && self.free_points(&both).next().is_none()
                {
                    boxes[large] = extent(&both.points);
                    hulls[large] = both;
                    hulls.remove(small);
                    boxes.remove(small);
                    break;
                }
            }
        }
    }
}
