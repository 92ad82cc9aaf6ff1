//! Rays, and their test against a triangle, after Woop, Benthin and Wald, "Watertight Ray/Triangle
//! Intersection" (2013).

use glam::{Vec2, Vec3, Vec3A};

/// A ray that is prepared for many tests. Distances count in lengths of its direction.
#[derive(Clone, Copy, Debug)]
pub struct Ray {
    pub(super) origin: Vec3A,
    /// One over the direction. It is finite, so that no product with it is NaN.
    pub(super) inverse: Vec3A,
    pub(super) slack: f32,
    direction: Vec3A,
    /// The axis along which it runs most is last.
    axes: [usize; 3],
    /// What takes the direction to (0, 0, 1).
    shear: [f32; 3],
}

/// Where a [`Ray`] meets a triangle.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct TriangleHit {
    /// In lengths of the ray's direction.
    pub distance: f32,
    /// The share of each corner in the point.
    pub weights: [f32; 3],
}

impl Ray {
    /// The ray from `origin` along `direction`, which need not have unit length.
    #[inline]
    pub fn new(origin: [f32; 3], direction: [f32; 3]) -> Self {
        let along = Vec3A::from(direction);
        let axes = [[1, 2, 0], [2, 0, 1], [0, 1, 2]][along.abs().max_position()];
        let [x, y, z] = axes.map(|axis| direction[axis]);
        Self {
            origin: origin.into(),
            inverse: along.recip().min(Vec3A::splat(1e30)).max(Vec3A::splat(-1e30)),
            slack: 0.0,
            direction: along,
            axes,
            shear: [x / z, y / z, 1.0 / z],
        }
    }

    /// The same ray, which also hits what it passes within about `slack`.
    ///
    /// No ray slips between triangles that share their corners. This closes the cracks that rounding
    /// leaves between meshes that only abut.
    #[inline]
    pub fn with_slack(self, slack: f32) -> Self {
        Self { slack, ..self }
    }

    /// Where it starts.
    #[inline]
    pub fn origin(&self) -> [f32; 3] {
        self.origin.into()
    }

    /// Its direction, as it was given.
    #[inline]
    pub fn direction(&self) -> [f32; 3] {
        self.direction.into()
    }

    /// See [`Ray::with_slack`].
    #[inline]
    pub fn slack(&self) -> f32 {
        self.slack
    }

    /// Where it meets either side of a triangle, if that is from 0 to `limit` away.
    #[inline]
    pub fn hit_triangle(&self, [a, b, c]: [[f32; 3]; 3], limit: f32) -> Option<TriangleHit> {
        // Each corner goes to where the ray is the Z axis, with the same rounding in every triangle.
        let project = |corner: [f32; 3]| {
            let from = (Vec3A::from(corner) - self.origin).to_array();
            let (x, y, z) = (from[self.axes[0]], from[self.axes[1]], from[self.axes[2]]);
            Vec3::new(x - self.shear[0] * z, y - self.shear[1] * z, self.shear[2] * z)
        };
        let (a, b, c) = (project(a), project(b), project(c));

        // These products are exact, so two triangles agree on which side of their edge the ray is.
        let side =
            |p: Vec3, q: Vec3| f64::from(p.x) * f64::from(q.y) - f64::from(p.y) * f64::from(q.x);
        let (u, v, w) = (side(b, c), side(c, a), side(a, b));
        let area = u + v + w;
        if area == 0.0 {
            return None;
        }
        let weights = if (u < 0.0) | (v < 0.0) | (w < 0.0) && (u > 0.0) | (v > 0.0) | (w > 0.0) {
            self.graze([a.truncate(), b.truncate(), c.truncate()])?
        } else {
            [(u / area) as f32, (v / area) as f32, (w / area) as f32]
        };
        // Measured from one corner, a triangle that faces the ray squarely gives its depth exactly.
        let distance = a.z + weights[1] * (b.z - a.z) + weights[2] * (c.z - a.z);
        (distance >= 0.0 && distance <= limit).then_some(TriangleHit { distance, weights })
    }

    /// The weights of a point of a projected triangle's edges that is within the slack of the ray.
    #[inline]
    fn graze(&self, corners: [Vec2; 3]) -> Option<[f32; 3]> {
        if self.slack == 0.0 {
            return None;
        }
        (0..3).find_map(|from| {
            let to = (from + 1) % 3;
            let (start, edge) = (corners[from], corners[to] - corners[from]);
            if start.perp_dot(edge).abs() > self.slack * (edge.x.abs() + edge.y.abs()) {
                return None;
            }
            let share = (-start.dot(edge) / edge.length_squared()).clamp(0.0, 1.0);
            let mut weights = [0.0; 3];
            (weights[from], weights[to]) = (1.0 - share, share);
            ((start + edge * share).length_squared() <= self.slack * self.slack).then_some(weights)
        })
    }
}
