//! Fits a box, a sphere or a capsule to points.

use glam::{DMat3, DMat4, DVec3};
use lodestone_formats::collision::Geometry;

use super::hull::{Hull, area_vector};

/// How many of a hull's largest faces are tried as a side of its box.
const FACES_TRIED: usize = 24;
/// A shape keeps its mesh's axes unless turning it saves this share of its volume. Otherwise a bump on
/// a wall would tilt the wall's box.
const WORTH_TURNING: f64 = 0.15;

/// A geometry, and the matrix from its space to that of the points.
pub(super) type Fitted = (Geometry, DMat4);

/// The box around some points along three axes.
#[derive(Clone, Copy)]
struct OrientedBox {
    axes: DMat3,
    centre: DVec3,
    half_size: DVec3,
}

impl OrientedBox {
    fn along(axes: DMat3, points: &[DVec3]) -> Self {
        let into_box = axes.transpose();
        let turned = points.iter().map(|&point| into_box * point);
        let (min, max) =
            turned.fold((DVec3::MAX, DVec3::MIN), |(min, max), at| (min.min(at), max.max(at)));
        Self { axes, centre: axes * min.midpoint(max), half_size: (max - min) / 2.0 }
    }

    fn volume(&self) -> f64 {
        self.half_size.element_product() * 8.0
    }

    fn matrix(&self) -> DMat4 {
        DMat4::from_mat3_translation(self.axes, self.centre)
    }
}

/// The axes of a tight box. The best box nearly always lies flat on a face of the hull, along an edge.
fn best_axes(hull: &Hull) -> DMat3 {
    let mut normals: Vec<DVec3> = hull.faces().map(area_vector).collect();
    normals.sort_by(|a, b| b.length_squared().total_cmp(&a.length_squared()));
    let edges = hull.triangles.iter().flat_map(|&[a, b, c]| [(a, b), (b, c), (c, a)]);
    let edges = edges.filter(|(from, to)| from < to);
    let edges = edges.map(|(from, to)| hull.points[to as usize] - hull.points[from as usize]);
    let boxes = normals.iter().take(FACES_TRIED).flat_map(|normal| {
        edges.clone().filter_map(|edge| {
            let y = normal.try_normalize()?;
            let z = edge.try_normalize()?.cross(y);
            let z = (z.length() > 1e-3).then(|| z.normalize())?;
            Some(OrientedBox::along(DMat3::from_cols(y.cross(z), y, z), &hull.points))
        })
    });
    let upright = OrientedBox::along(DMat3::IDENTITY, &hull.points);
    let best = boxes.min_by(|a, b| a.volume().total_cmp(&b.volume())).unwrap_or(upright);
    // What is a box gets its own axes, however slightly it is turned.
    let is_box = best.volume() <= hull.volume() * 1.001;
    let needed = if is_box { 1e-5 } else { WORTH_TURNING };
    if best.volume() < upright.volume() * (1.0 - needed) { best.axes } else { DMat3::IDENTITY }
}

/// `hull` may be a coarse one of `points`.
pub(super) fn fit_box(points: &[DVec3], hull: &Hull) -> Fitted {
    let found = OrientedBox::along(best_axes(hull), &[points, &hull.points].concat());
    (Geometry::Box { half_size: found.half_size.as_vec3().into() }, found.matrix())
}

pub(super) fn fit_sphere(points: &[DVec3], hull: &Hull) -> Fitted {
    let [upright, turned] = [DMat3::IDENTITY, best_axes(hull)].map(|axes| {
        let centre = OrientedBox::along(axes, points).centre;
        (points.iter().map(|point| point.distance(centre)).fold(0.0, f64::max), centre)
    });
    let (radius, centre) = if turned.0 < upright.0 * 0.999 { turned } else { upright };
    (Geometry::Sphere { radius: radius as f32 }, DMat4::from_translation(centre))
}

/// The capsule is as long and as wide as the points, so that a character stands on its end.
pub(super) fn fit_capsule(points: &[DVec3], hull: &Hull) -> Fitted {
    let around = |y: DVec3| {
        let z = y.any_orthonormal_vector();
        let mut found = OrientedBox::along(DMat3::from_cols(y.cross(z), y, z), points);
        let off_axis = points.iter().map(|&point| (point - found.centre).cross(y).length());
        let radius = off_axis.fold(0.0, f64::max);
        found.half_size = DVec3::new(radius, found.half_size.y.max(radius), radius);
        found
    };
    let least = |axes: &[DVec3]| {
        let capsules = axes.iter().map(|&axis| around(axis));
        capsules
            .reduce(|best, next| if next.volume() < best.volume() * 0.999 { next } else { best })
    };
    // A modelled capsule is longest from pole to pole.
    let pairs = hull.points.iter().flat_map(|&a| hull.points.iter().map(move |&b| b - a));
    let longest = pairs.max_by(|a, b| a.length_squared().total_cmp(&b.length_squared()));
    let (longest, axes) = (longest.unwrap_or(DVec3::Y).normalize_or(DVec3::Y), best_axes(hull));
    let upright = least(&[DVec3::Y, DVec3::X, DVec3::Z]).expect("there are axes");
    let turned = least(&[longest, axes.x_axis, axes.y_axis, axes.z_axis]).expect("there are axes");
    let is_better = turned.volume() < upright.volume() * (1.0 - WORTH_TURNING);
    let found = if is_better { turned } else { upright };
    let (radius, half_height) = (found.half_size.x, found.half_size.y - found.half_size.x);
    (Geometry::Capsule { radius: radius as f32, half_height: half_height as f32 }, found.matrix())
}
