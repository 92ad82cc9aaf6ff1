//! A ray against one geometry, in the geometry's space.

use glam::{DVec3, Vec3};
use lodestone_formats::{bvh::Ray, collision::Geometry};

/// The distance to the first surface within `limit`, from either side, and a vector along its normal.
#[inline]
pub(super) fn cast(geometry: &Geometry, ray: &Ray, limit: f32) -> Option<(f32, Vec3)> {
    let hit = match *geometry {
        Geometry::Box { half_size } => cast_box(half_size.into(), ray),
        Geometry::Sphere { radius } => cast_capsule(radius.into(), 0.0, ray),
        Geometry::Capsule { radius, half_height } => {
            cast_capsule(radius.into(), half_height.into(), ray)
        }
        Geometry::Hull(ref mesh) | Geometry::Mesh(ref mesh) => {
            let (triangle, hit) = mesh.cast(ray, limit)?;
            let [a, b, c] = mesh.corners(triangle).map(Vec3::from);
            Some((hit.distance, (b - a).cross(c - a)))
        }
    };
    hit.filter(|&(distance, _)| distance <= limit)
}

#[inline]
fn cast_box(half_size: Vec3, ray: &Ray) -> Option<(f32, Vec3)> {
    let (origin, direction) = (Vec3::from(ray.origin()), Vec3::from(ray.direction()));
    let inverse = direction.recip().clamp(Vec3::splat(-1e30), Vec3::splat(1e30));
    let along = |planes: Vec3| (planes * inverse.signum() - origin) * inverse;
    // The slack decides whether it is hit, and the box itself where.
    let (enter, leave) = (along(-half_size - ray.slack()), along(half_size + ray.slack()));
    if enter.max_element().max(0.0) > leave.min_element() {
        return None;
    }
    let (near, far) = (along(-half_size), along(half_size));
    let (distances, axis) = if near[enter.max_position()] >= 0.0 {
        (near, enter.max_position())
    } else {
        (far, leave.min_position())
    };
    (distances[axis] >= 0.0).then(|| (distances[axis], Vec3::AXES[axis]))
}

fn cast_capsule(radius: f64, half_height: f64, ray: &Ray) -> Option<(f32, Vec3)> {
    let [origin, direction] = [ray.origin(), ray.direction()].map(|at| Vec3::from(at).as_dvec3());
    // Going by the ray's nearest point keeps the roots exact for a small ball far away. A miss is NaN.
    let roots = |from: DVec3, along: DVec3| {
        let middle = -from.dot(along) / along.length_squared();
        let gap = (from + along * middle).length_squared();
        let half = ((radius * radius - gap) / along.length_squared()).sqrt();
        [middle - half, middle + half]
    };
    let (height, overlap) = (|distance: f64| origin.y + direction.y * distance, radius * 1e-6);
    let shaft = roots(origin.with_y(0.0), direction.with_y(0.0)).into_iter();
    let shaft = shaft.filter(|&distance| height(distance).abs() <= half_height);
    let ends = [-1.0, 1.0].into_iter().flat_map(|side: f64| {
        let ball = roots(origin - DVec3::Y * side * half_height, direction).into_iter();
        ball.filter(move |&distance| height(distance) * side >= half_height - overlap)
    });
    let distance = shaft.chain(ends).filter(|&distance| distance >= 0.0).reduce(f64::min)?;
    let point = origin + direction * distance;
    let normal = point - DVec3::Y * point.y.clamp(-half_height, half_height);
    Some((distance as f32, normal.as_vec3()))
}
