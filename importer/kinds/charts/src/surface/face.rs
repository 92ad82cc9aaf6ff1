//! One triangle, measured in texels.

use glam::{DVec3, Vec3};

use crate::geometry::{Geometry, Triangle};

/// A face that is thinner than this many texels shows no light of its own, and its normal may be mostly
/// the rounding of its corners.
const SLIVER_HEIGHT: f64 = 0.01;

pub struct Face {
    pub corners: [DVec3; 3],
    /// The shading normal at each corner.
    pub normals: [Vec3; 3],
    /// Zero if it has no area.
    pub normal: DVec3,
    pub area: f64,
    pub is_sliver: bool,
    /// Whether it is in the strip under a wall, whose light belongs to neither side.
    pub is_under_wall: bool,
}

impl Face {
    /// `scale` gives the texels in one unit along each of the mesh's axes.
    pub fn new(geometry: &Geometry, triangle: &Triangle, scale: DVec3) -> Self {
        let corners @ [a, b, c] = geometry.corners(triangle, scale);
        let cofactors = DVec3::new(scale.y * scale.z, scale.z * scale.x, scale.x * scale.y);
        let normals = triangle.corners.map(|corner| {
            let normal = Vec3::from(geometry.vertices[corner as usize].normal()).as_dvec3();
            (normal * cofactors).normalize_or_zero().as_vec3()
        });
        let cross = (b - a).cross(c - a);
        let longest = a.distance(b).max(b.distance(c)).max(c.distance(a));
        let has_area = cross.length() > 1e-7 * longest * longest;
        let (normal, area) =
            if has_area { (cross.normalize(), cross.length() / 2.0) } else { (DVec3::ZERO, 0.0) };
        // The small faces of a dense mesh are thin too, but their normals are sound.
        let is_sliver = 2.0 * area < longest * SLIVER_HEIGHT.min(longest / 20.0);
        Self { corners, normals, normal, area, is_sliver, is_under_wall: false }
    }

    pub fn centre(&self) -> DVec3 {
        self.point(DVec3::splat(1.0 / 3.0))
    }

    pub fn point(&self, weights: DVec3) -> DVec3 {
        self.corners[0] * weights.x + self.corners[1] * weights.y + self.corners[2] * weights.z
    }

    pub fn nearest(&self, point: DVec3) -> DVec3 {
        nearest_weights(self.corners, point)
    }
}

/// How much each corner counts in the point of a triangle that is nearest to `point`.
pub fn nearest_weights(corners @ [a, b, c]: [DVec3; 3], point: DVec3) -> DVec3 {
    let normal = (b - a).cross(c - a);
    let opposite = |from: DVec3, to: DVec3| (from - point).cross(to - point).dot(normal);
    let weights = DVec3::new(opposite(b, c), opposite(c, a), opposite(a, b));
    if weights.min_element() >= 0.0 && weights.element_sum() > 0.0 {
        return weights / weights.element_sum();
    }
    let mut best = (f64::INFINITY, DVec3::X);
    for side in 0..3 {
        let ends = [corners[side], corners[(side + 1) % 3]];
        let along = nearest_along(ends, point);
        let distance = ends[0].lerp(ends[1], along).distance_squared(point);
        if distance < best.0 {
            best = (distance, DVec3::AXES[side].lerp(DVec3::AXES[(side + 1) % 3], along));
        }
    }
    best.1
}

/// The share of the way along a segment at which it is nearest to `point`.
pub fn nearest_along([start, end]: [DVec3; 2], point: DVec3) -> f64 {
    let length_squared = start.distance_squared(end).max(f64::MIN_POSITIVE);
    ((point - start).dot(end - start) / length_squared).clamp(0.0, 1.0)
}
