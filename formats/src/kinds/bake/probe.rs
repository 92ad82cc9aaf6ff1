//! Reflection probes: what a point sees, blurred for each roughness, and the box that it is projected onto.

use glam::Vec3;
use rkyv::{Archive, Deserialize, Serialize};

use super::Page;
use crate::{Aabb, kinds::space::finite};

/// A picture of the surroundings, as a rectangle of a [`Page`] that is `size` high and one and a half times as wide.
///
/// It has [`ReflectionProbe::LEVELS`] octahedral maps. Level `n` is half as wide as the one before, and is
/// blurred by the GGX lobe of the roughness `n / 4`. The page's light is the radiance of surfaces, direct
/// sunlight on them included. It leaves out the sky, which a renderer adds by the share that the page's shading
/// has in place of the sun's, and the lamps and the sun themselves, whose highlights are live.
#[derive(Clone, Copy, Debug, PartialEq, Archive, Serialize, Deserialize)]
pub struct ReflectionProbe {
    /// Where it was taken.
    pub position: [f32; 3],
    /// The box on which all that it saw is taken to lie.
    pub room: Aabb,
    /// The box in which surfaces mirror it. A surface counts as lying 5 cm in front of where it is, so this
    /// may end at the room's walls. Where probes overlap, the smaller counts for more.
    pub reach: Aabb,
    /// The metres within `reach` over which it fades out, at the low sides and at the high ones. Where no other
    /// probe takes over, the sky does, so a side at a wall should have 0.
    pub fade: [[f32; 3]; 2],
    /// An index into [`Bake::pages`](super::Bake::pages).
    pub page: u32,
    /// The top left corner of its rectangle, in texels.
    pub origin: [u32; 2],
    /// The side of level 0: a power of two, from 32 on.
    pub size: u32,
}

impl ReflectionProbe {
    /// How many levels it has.
    pub const LEVELS: u32 = 5;

    /// A level's top left corner in the page, and its side. Those after the first lie in a column to its right.
    pub fn level(&self, level: u32) -> ([u32; 2], u32) {
        let ([x, y], side) = (self.origin, self.size >> level);
        (if level == 0 { [x, y] } else { [x + self.size, y + self.size - 2 * side] }, side)
    }

    /// The unit vector in which a texel of a level looks. +Y is in the middle and −Y in the corners. The outer
    /// texels lie on the map's edge, so it needs no border.
    pub fn direction(texel: [u32; 2], side: u32) -> [f32; 3] {
        let [u, v] = texel.map(|at| at as f32 * 2.0 / (side - 1) as f32 - 1.0);
        let y = 1.0 - u.abs() - v.abs();
        let folded = |at: f32| at - (-y).max(0.0).copysign(at);
        Vec3::new(folded(u), y, folded(v)).normalize().into()
    }

    pub(super) fn is_valid(&self, pages: &[Page]) -> bool {
        let fits = |page: &Page| {
            let ends = [self.size / 2 * 3, self.size];
            (0..2).all(|axis| self.origin[axis].saturating_add(ends[axis]) <= page.size[axis])
        };
        finite(&self.position)
            && self.room.is_finite()
            && self.reach.is_finite()
            && self.fade.as_flattened().iter().all(|fade| (0.0..=f32::MAX).contains(fade))
            && self.size.is_power_of_two()
            && (32..=Page::MAX_SIZE).contains(&self.size)
            && pages.get(self.page as usize).is_some_and(fits)
    }
}
