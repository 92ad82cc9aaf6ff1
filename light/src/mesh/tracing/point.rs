//! The place where a receiver's light is measured.

use bytemuck::{Pod, Zeroable};
use glam::{Vec2, Vec3};

use crate::{
    mesh::sources::{ORIGINS, Viewpoint},
    rays::mix,
};

/// Where rays start around a point, counted in texels, unless a wall is in the way. They come in
/// opposite pairs, and the first four point along the links.
pub(crate) const ARMS: [Vec2; ORIGINS] = [
    Vec2::new(-0.4, 0.0),
    Vec2::new(0.4, 0.0),
    Vec2::new(0.0, -0.4),
    Vec2::new(0.0, 0.4),
    Vec2::new(-0.27, -0.27),
    Vec2::new(0.27, 0.27),
    Vec2::new(0.14, -0.14),
    Vec2::new(-0.14, 0.14),
];

/// A point with a normal: a texel, the part of a texel that lies beyond a wall, or a side of a cube.
#[derive(Clone, Copy, Debug, Pod, Zeroable)]
#[repr(C)]
pub(crate) struct Point {
    /// A little above the surface.
    pub(crate) position: Vec3,
    /// The receiver of the block that it belongs to. A point past the receivers is a *far side*.
    pub(crate) owner: u32,
    pub(crate) normal: Vec3,
    pub(crate) flags: u32,
    /// The normal of its triangle, or zero for a cube.
    pub(crate) face: Vec3,
    /// The greatest weight that bilinear filtering gives its texel on its side of any wall. It is 1 on the
    /// side of the texel's centre.
    pub(crate) weight: f32,
    /// The steps to the next texels.
    pub(crate) steps: [Vec3; 2],
    /// Fractions of 2³² that shift its pattern of rays.
    pub(crate) shift: [u32; 2],
    /// How much of each of the [`ARMS`] is clear of walls, out of 255.
    pub(crate) arms: [u8; ORIGINS],
}

impl Point {
    /// It lies inside a solid, and sends no rays.
    pub(crate) const BURIED: u32 = 1;
    /// It is shut in where nobody fits, and sends only a quarter of the rays.
    pub(crate) const SHUT_IN: u32 = 2;
    /// It sees only the backs of surfaces, but there is room: it is in a house or in a large solid.
    pub(crate) const HOLLOW: u32 = 4;

    /// The side of an ambient cube.
    pub(crate) fn of_cube(position: Vec3, normal: Vec3, owner: u32) -> Self {
        let seed =
            position.to_array().into_iter().fold(owner % 6, |seed, c| mix(seed ^ c.to_bits()));
        Self { position, owner, normal, shift: [seed, mix(seed)], ..Self::zeroed() }
    }

    #[inline]
    pub(crate) fn has(&self, flags: u32) -> bool {
        self.flags & flags != 0
    }

    /// The place that is `offset` texels away along its surface.
    #[inline]
    pub(crate) fn at(&self, offset: Vec2) -> Vec3 {
        self.position + self.steps[0] * offset.x + self.steps[1] * offset.y
    }

    /// Where its rays start. Each is joined to it by a line that no wall crosses.
    #[inline]
    pub(crate) fn origins(&self) -> [Vec3; ORIGINS] {
        std::array::from_fn(|arm| self.at(ARMS[arm] * (f32::from(self.arms[arm]) * (1.0 / 255.0))))
    }

    /// No origin is further from it than this.
    pub(crate) fn radius(&self) -> f32 {
        0.5 * (self.steps[0].length() + self.steps[1].length())
    }

    pub(crate) fn viewpoint(&self) -> Viewpoint {
        let Self { position, normal, face, shift, .. } = *self;
        Viewpoint { position, normal, face, origins: self.origins(), shift }
    }
}
