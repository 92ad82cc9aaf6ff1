//! Convex hulls, after Barber, Dobkin and Huhdanpaa, "The Quickhull Algorithm for Convex Hulls" (1996).
//!
//! Which side of a face a point lies on is decided in integers, on a grid as fine as a float. So no
//! input, however flat or repeated, can tear the surface or make the algorithm loop.

use glam::{DVec3, I64Vec3, Vec3A};

use crate::{mesh::distance::nearest_point, source::geometry::compact};

/// The most points in a hull. PhysX and Jolt take no more.
pub(super) const MAX_POINTS: usize = 255;
/// The steps of the grid along the longest side.
const GRID: f64 = (1 << 24) as f64;

#[derive(Clone, Copy)]
pub(super) struct HullLimits {
    /// A point that lies within this of the hull is left out.
    pub tolerance: f64,
    /// What is flatter than a tenth of this is made so thick.
    pub thickness: f64,
    pub max_points: usize,
}

#[derive(Clone)]
pub(super) struct Hull {
    pub points: Vec<DVec3>,
    pub triangles: Vec<[u32; 3]>,
    /// How far a point that was left out lies outside it, at most.
    pub error: f64,
    pub was_flat: bool,
}

impl Hull {
    /// `None` if the points lie on a line. Flat ones are thickened away from `front`, so that the side
    /// that was drawn stays where it is.
    pub fn around(points: &[DVec3], front: DVec3, limits: HullLimits) -> Option<Self> {
        let (corners, normal, height) = first_corners(points)?;
        if height >= limits.thickness / 10.0 {
            return Self::grow(points, corners, limits);
        }
        let back = normal * limits.thickness * if normal.dot(front) < 0.0 { 1.0 } else { -1.0 };
        let both: Vec<DVec3> = points.iter().flat_map(|&point| [point, point + back]).collect();
        let [a, b, c, _] = corners.map(|corner| corner * 2);
        let limits =
            HullLimits { tolerance: limits.tolerance.min(limits.thickness / 4.0), ..limits };
        Some(Self { was_flat: true, ..Self::grow(&both, [a, b, c, a + 1], limits)? })
    }

    fn grow(points: &[DVec3], [a, b, c, d]: [u32; 4], limits: HullLimits) -> Option<Self> {
        let (min, max) = extent(points);
        let scale = GRID / (max - min).max_element();
        let cells = points.iter().map(|&point| ((point - min) * scale).round().as_i64vec3());
        // The grid's own rounding must not count as a bump in a flat face.
        let tolerance = (limits.tolerance * scale).max(64.0);
        let mut builder =
            Builder { cells: cells.collect(), faces: Vec::new(), tolerance, error: 0.0 };

        let side = builder.face([a, b, c]).height(builder.cells[d as usize]);
        if side == 0.0 {
            return None;
        }
        let (b, c) = if side > 0.0 { (c, b) } else { (b, c) };
        builder.faces =
            [[a, b, c], [b, a, d], [c, b, d], [a, c, d]].map(|at| builder.face(at)).into();
        builder.share_out(0..points.len() as u32, 0);
        // The furthest point comes first, so a hull that is cut short is as good as it can be.
        for _ in 4..limits.max_points {
            let furthest = builder.faces.iter().filter_map(|face| face.furthest);
            let Some((_, point)) = furthest.max_by(|a, b| a.0.total_cmp(&b.0)) else { break };
            builder.add(point);
        }

        let left =
            builder.faces.iter().flat_map(|face| face.outside.iter().map(move |&at| (face, at)));
        let error =
            left.map(|(face, point)| builder.distance(face, point)).fold(builder.error, f64::max);
        let mut triangles: Vec<[u32; 3]> = builder.faces.iter().map(|face| face.corners).collect();
        let used = compact(triangles.as_flattened_mut(), points.len());
        let points = used.iter().map(|&index| points[index as usize]).collect();
        let error = if error > 64.0 { error / scale } else { 0.0 };
        Some(Self { points, triangles, error, was_flat: false })
    }

    pub fn faces(&self) -> impl Iterator<Item = [DVec3; 3]> + Clone {
        self.triangles.iter().map(|corners| corners.map(|at| self.points[at as usize]))
    }

    pub fn area(&self) -> f64 {
        self.faces().map(|face| area_vector(face).length()).sum()
    }

    pub fn volume(&self) -> f64 {
        let apex = self.points[0];
        self.faces().map(|face| area_vector(face).dot(face[0] - apex) / 3.0).sum()
    }
}

/// A triangle's normal times its area.
pub(super) fn area_vector([a, b, c]: [DVec3; 3]) -> DVec3 {
    (b - a).cross(c - a) / 2.0
}

/// The least and the greatest corner of the box around `points`.
pub(super) fn extent(points: &[DVec3]) -> (DVec3, DVec3) {
    points.iter().fold((DVec3::MAX, DVec3::MIN), |(min, max), &at| (min.min(at), max.max(at)))
}

/// A large tetrahedron, the normal of its base, and its height.
fn first_corners(points: &[DVec3]) -> Option<([u32; 4], DVec3, f64)> {
    let furthest = |distance: &dyn Fn(DVec3) -> f64| {
        // Of points that tie, the last along the axes is a corner and not the middle of an edge.
        let key = |&(point, _): &(&DVec3, u32)| (distance(*point), point.to_array());
        let keyed = points.iter().zip(0..).map(|pair| (key(&pair), pair));
        let (_, (&point, index)) =
            keyed.reduce(|best, next| if next.0 > best.0 { next } else { best })?;
        Some((index, point))
    };
    let first = *points.first()?;
    let a = furthest(&|point| point.distance_squared(first))?;
    let b = furthest(&|point| point.distance_squared(a.1))?;
    let along = b.1 - a.1;
    let c = furthest(&|point| along.cross(point - a.1).length_squared())?;
    let normal = along.cross(c.1 - a.1);
    if normal.length() <= along.length_squared() * 1e-6 {
        return None;
    }
    let normal = normal.try_normalize()?;
    let d = furthest(&|point| normal.dot(point - a.1).abs())?;
    Some(([a.0, b.0, c.0, d.0], normal, normal.dot(d.1 - a.1).abs()))
}

struct Face {
    corners: [u32; 3],
    origin: I64Vec3,
    normal: I64Vec3,
    inverse_length: f64,
    /// The points that are above it and are no other face's, and the furthest of them.
    outside: Vec<u32>,
    furthest: Option<(f64, u32)>,
}

impl Face {
    /// How far a point is above the plane. The sign is exact.
    fn height(&self, cell: I64Vec3) -> f64 {
        let (from, normal) = (cell - self.origin, self.normal);
        let term = |a: i64, b: i64| i128::from(a) * i128::from(b);
        let sum = term(from.x, normal.x) + term(from.y, normal.y) + term(from.z, normal.z);
        // Converting 128 bits is slow, and most sums are negative or large.
        match sum.signum() {
            1 => ((sum >> 16) as i64).max(1) as f64 * 65536.0 * self.inverse_length,
            sign => sign as i32 as f64,
        }
    }
}

struct Builder {
    cells: Vec<I64Vec3>,
    faces: Vec<Face>,
    /// These two are in steps of the grid.
    tolerance: f64,
    error: f64,
}

impl Builder {
    fn face(&self, corners: [u32; 3]) -> Face {
        let [origin, b, c] = corners.map(|corner| self.cells[corner as usize]);
        let normal = (b - origin).cross(c - origin);
        let inverse_length = 1.0 / normal.as_dvec3().length().max(1.0);
        Face { corners, origin, normal, inverse_length, outside: Vec::new(), furthest: None }
    }

    fn distance(&self, face: &Face, point: u32) -> f64 {
        let from_point = |corner: u32| {
            Vec3A::from((self.cells[corner as usize] - self.cells[point as usize]).as_vec3())
                / GRID as f32
        };
        f64::from(nearest_point(Vec3A::ZERO, &face.corners.map(from_point)).0.sqrt()) * GRID
    }

    /// Gives each point to the face from `first` on that it is highest above, unless the hull is near.
    fn share_out(&mut self, points: impl Iterator<Item = u32>, first: usize) {
        'points: for point in points {
            let cell = self.cells[point as usize];
            let (mut highest, mut owner) = (0.0, None);
            for (index, face) in self.faces.iter().enumerate().skip(first) {
                let height = face.height(cell);
                if height > highest {
                    (highest, owner) = (height, Some(index));
                }
            }
            let Some(owner) = owner else { continue };
            // Beyond a sharp edge a point is close to every plane, and yet far from the hull.
            if highest <= self.tolerance {
                for face in self.faces[first..].iter().filter(|face| face.height(cell) > 0.0) {
                    let distance = self.distance(face, point);
                    if distance <= self.tolerance {
                        self.error = self.error.max(distance);
                        continue 'points;
                    }
                }
            }
            let face = &mut self.faces[owner];
            face.outside.push(point);
            let rank = |(height, at): (f64, u32)| (height, self.cells[at as usize].to_array());
            if face.furthest.is_none_or(|known| rank((highest, point)) > rank(known)) {
                face.furthest = Some((highest, point));
            }
        }
    }

    /// Replaces the faces that a point sees with a cone from it to their rim.
    fn add(&mut self, point: u32) {
        let cell = self.cells[point as usize];
        let seen: Vec<Face> = self.faces.extract_if(.., |face| face.height(cell) > 0.0).collect();
        let edges =
            seen.iter().flat_map(|&Face { corners: [a, b, c], .. }| [(a, b), (b, c), (c, a)]);
        let mut edges: Vec<(u32, u32)> = edges.collect();
        edges.sort_unstable();
        let first = self.faces.len();
        for &(from, to) in
            edges.iter().filter(|&&(from, to)| edges.binary_search(&(to, from)).is_err())
        {
            self.faces.push(self.face([from, to, point]));
        }
        self.share_out(seen.into_iter().flat_map(|face| face.outside), first);
    }
}
