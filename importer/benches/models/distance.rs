//! The distance between two surfaces, as Metro measures it (Cignoni et al., 1998). It shares no code with
//! the importer.

use glam::{DVec3, Vec3};
use rayon::prelude::*;

/// The points that are spread over each surface.
const POINTS: usize = 40_000;
const LEAF_TRIANGLES: usize = 4;

/// Each corner's position and normal.
pub type Triangle = [(Vec3, Vec3); 3];

/// How far two surfaces are apart, over both directions.
#[derive(Clone, Copy, Default)]
pub struct Distance {
    pub mean: f64,
    /// The corners of the triangles count too.
    pub largest: f64,
    /// The mean angle between the normals of nearest points, in degrees.
    pub normals: f64,
}

/// Triangles under a tree of boxes, each of which halves its run of them.
pub struct Surface {
    triangles: Vec<Triangle>,
    /// Box `n` holds boxes `2n` and `2n + 1`.
    boxes: Vec<[Vec3; 2]>,
}

/// The squared distance to a point of a surface, its triangle, and the weights of the corners there.
type Nearest = (f64, usize, DVec3);

impl Surface {
    pub fn new(mut triangles: Vec<Triangle>) -> Self {
        let mut boxes = vec![[Vec3::ZERO; 2]; 4 * triangles.len().div_ceil(LEAF_TRIANGLES) + 2];
        split(&mut triangles, &mut boxes, 1);
        Self { triangles, boxes }
    }

    pub fn len(&self) -> usize {
        self.triangles.len()
    }

    /// The longest side of its box.
    pub fn size(&self) -> f64 {
        (self.boxes[1][1] - self.boxes[1][0]).max_element().into()
    }

    pub fn distance(&self, other: &Self) -> Distance {
        let (there, back) = (self.one_way(other), other.one_way(self));
        Distance {
            mean: there.mean.midpoint(back.mean),
            largest: there.largest.max(back.largest),
            normals: there.normals.midpoint(back.normals),
        }
    }

    fn one_way(&self, to: &Self) -> Distance {
        let area = |[a, b, c]: &Triangle| f64::from((b.0 - a.0).cross(c.0 - a.0).length());
        let spacing = self.triangles.iter().map(area).sum::<f64>() / POINTS as f64;
        let (mut random, mut points, mut covered) = (fastrand::Rng::with_seed(1), Vec::new(), 0.0);
        for triangle in &self.triangles {
            covered += area(triangle);
            while (points.len() as f64 + 0.5) * spacing < covered {
                let (u, v) = (random.f64().sqrt(), random.f64());
                points.push(at(triangle, DVec3::new(1.0 - u, u * v, u * (1.0 - v))));
            }
        }
        let measure = |last: &mut usize, &(point, normal): &(DVec3, DVec3)| {
            let (squared, triangle, weights) = to.nearest(point, 0.0, last);
            (squared.sqrt(), normal.angle_between(at(&to.triangles[triangle], weights).1))
        };
        let found: Vec<_> = points.par_iter().map_init(|| 0, measure).collect();
        let largest = found.iter().map(|found| found.0).fold(0.0, f64::max);
        let corners = self.triangles.par_iter().flatten_iter().map_init(
            || 0,
            |last, corner| to.nearest(corner.0.as_dvec3(), largest * largest, last).0.sqrt(),
        );
        let angles =
            found.iter().map(|found| found.1.to_degrees()).filter(|angle| angle.is_finite());
        Distance {
            mean: found.iter().map(|found| found.0).sum::<f64>() / found.len() as f64,
            largest: corners.reduce(|| largest, f64::max),
            normals: angles.sum::<f64>() / found.len() as f64,
        }
    }

    /// The nearest point, or any whose squared distance is within `enough`. Triangle `last` is tried first.
    fn nearest(&self, point: DVec3, enough: f64, last: &mut usize) -> Nearest {
        let mut best = self.on_triangle(point, *last);
        self.search(point, enough, 1, [0, self.len()], &mut best);
        *last = best.1;
        best
    }

    fn search(
        &self,
        point: DVec3,
        enough: f64,
        node: usize,
        [start, end]: [usize; 2],
        best: &mut Nearest,
    ) {
        if end - start <= LEAF_TRIANGLES {
            for found in (start..end).map(|number| self.on_triangle(point, number)) {
                *best = if found.0 < best.0 { found } else { *best };
            }
            return;
        }
        let middle = start.midpoint(end);
        let half = |node: usize, run| {
            let [min, max] = self.boxes[node].map(|corner| corner.as_dvec3());
            (point.distance_squared(point.clamp(min, max)), node, run)
        };
        let (left, right) = (half(2 * node, [start, middle]), half(2 * node + 1, [middle, end]));
        for (gap, node, run) in if left.0 <= right.0 { [left, right] } else { [right, left] } {
            if gap < best.0 && best.0 > enough {
                self.search(point, enough, node, run, best);
            }
        }
    }

    fn on_triangle(&self, point: DVec3, number: usize) -> Nearest {
        let corners = self.triangles[number].map(|corner| corner.0.as_dvec3());
        let (u, v, offset) = (corners[1] - corners[0], corners[2] - corners[0], point - corners[0]);
        let (uu, uv, vv, ou, ov) = (u.dot(u), u.dot(v), v.dot(v), offset.dot(u), offset.dot(v));
        let [s, t] = [ou * vv - ov * uv, ov * uu - ou * uv].map(|x| x / (uu * vv - uv * uv));
        if s >= 0.0 && t >= 0.0 && s + t <= 1.0 {
            return (offset.distance_squared(u * s + v * t), number, DVec3::new(1.0 - s - t, s, t));
        }
        let on_edge = |(from, to): (usize, usize)| {
            let edge = corners[to] - corners[from];
            let share = (point - corners[from]).dot(edge) / edge.length_squared().max(1e-300);
            let share = share.clamp(0.0, 1.0);
            let weights = DVec3::AXES[from].lerp(DVec3::AXES[to], share);
            (point.distance_squared(corners[from] + edge * share), number, weights)
        };
        let found = [(0, 1), (1, 2), (2, 0)].map(on_edge);
        found.into_iter().min_by(|a, b| a.0.total_cmp(&b.0)).unwrap()
    }
}

/// Halves the triangles along the longest side of their box, again and again.
fn split(triangles: &mut [Triangle], boxes: &mut [[Vec3; 2]], node: usize) {
    let points = triangles.iter().flatten().map(|corner| corner.0);
    let [min, max] =
        points.fold([Vec3::MAX, Vec3::MIN], |[min, max], at| [min.min(at), max.max(at)]);
    boxes[node] = [min, max];
    if triangles.len() > LEAF_TRIANGLES {
        let (axis, middle) = ((max - min).max_position(), triangles.len() / 2);
        let key = |[a, b, c]: &Triangle| a.0[axis] + b.0[axis] + c.0[axis];
        triangles.select_nth_unstable_by(middle, |a, b| key(a).total_cmp(&key(b)));
        let (left, right) = triangles.split_at_mut(middle);
        split(left, boxes, 2 * node);
        split(right, boxes, 2 * node + 1);
    }
}

/// The position and the normal at `weights`.
fn at(triangle: &Triangle, weights: DVec3) -> (DVec3, DVec3) {
    let corners = triangle.iter().zip(weights.to_array());
    corners.fold(Default::default(), |(position, normal), (corner, weight)| {
        (position + corner.0.as_dvec3() * weight, normal + corner.1.as_dvec3() * weight)
    })
}
