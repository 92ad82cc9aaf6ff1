//! Boxes and lines.

use bytemuck::{Pod, Zeroable};
use glam::{Mat3, Vec3};

/// A ray, or a part of one.
#[derive(Clone, Copy, Debug)]
pub struct Line {
    /// Where it starts.
    pub origin: Vec3,
    /// Of unit length.
    pub direction: Vec3,
    /// How far it goes.
    pub length: f32,
}

impl Line {
    /// A line with no end.
    pub fn ray(origin: Vec3, direction: Vec3) -> Self {
        Self { origin, direction, length: f32::MAX }
    }

    /// The line from one point to another.
    pub fn between(origin: Vec3, end: Vec3) -> Self {
        let length = origin.distance(end);
        let direction = if length > 0.0 { (end - origin) / length } else { Vec3::Y };
        Self { origin, direction, length }
    }

    /// Its point at a distance.
    pub fn at(&self, distance: f32) -> Vec3 {
        self.origin + self.direction * distance
    }
}

/// A box along the axes.
#[derive(Clone, Copy, Debug, PartialEq, Pod, Zeroable)]
#[repr(C)]
pub struct Aabb {
    /// Its lowest corner.
    pub min: Vec3,
    /// Its highest corner.
    pub max: Vec3,
}

impl Aabb {
    /// The box of nothing.
    pub const EMPTY: Self = Self { min: Vec3::INFINITY, max: Vec3::NEG_INFINITY };

    /// The least box that holds `points`.
    pub fn around(points: impl IntoIterator<Item = Vec3>) -> Self {
        points.into_iter().fold(Self::EMPTY, |all, at| all.union(Self { min: at, max: at }))
    }

    /// The least box that holds both.
    #[inline]
    pub fn union(self, other: Self) -> Self {
        Self { min: self.min.min(other.min), max: self.max.max(other.max) }
    }

    /// The box with a margin on every side.
    pub fn grow(self, margin: f32) -> Self {
        Self { min: self.min - margin, max: self.max + margin }
    }

    /// Whether it holds no point.
    pub fn is_empty(self) -> bool {
        !self.min.cmple(self.max).all()
    }

    /// Whether the two share a point.
    pub fn meets(self, other: Self) -> bool {
        self.min.cmple(other.max).all() && other.min.cmple(self.max).all()
    }

    #[inline]
    pub(crate) fn centre(self) -> Vec3 {
        (self.min + self.max) * 0.5
    }

    /// Its greatest coordinate, which tells how coarsely its points are rounded.
    pub(crate) fn magnitude(self) -> f32 {
        self.min.abs().max(self.max.abs()).max_element()
    }

    #[inline]
    pub(crate) fn half_area(self) -> f32 {
        let size = self.max - self.min;
        size.x * size.y + size.y * size.z + size.z * size.x
    }

    pub(crate) fn transformed(self, linear: Mat3, translation: Vec3) -> Self {
        let centre = linear * self.centre() + translation;
        let half = linear.abs() * (self.max - self.min) * 0.5;
        Self { min: centre - half, max: centre + half }
    }
}
