//! All the points of view of one frame, and sets of them.

use std::ops::{BitAnd, BitOr, Deref};

use glam::Vec3;

use super::{Bounds, View, shadows::UNFADED};

/// The camera's place among a frame's views.
pub(crate) const CAMERA: usize = 0;
pub(crate) const MAX_VIEWS: usize = u32::BITS as usize;

/// The camera's view, then the sun's cascades from the smallest, then any other shadow maps.
pub(crate) struct Views {
    all: Vec<View>,
    cascades: usize,
    /// From the camera.
    pub cascade_centre: Vec3,
}

impl Views {
    pub fn new(camera: View) -> Self {
        Self { all: vec![camera], cascades: 0, cascade_centre: Vec3::ZERO }
    }

    /// Adds a cascade, which must contain the one before it.
    pub fn push_cascade(&mut self, mut view: View) {
        // light/shadows.wesl reads it only from where the one before begins to fade.
        if self.cascades > 0 {
            view.shell[0] = self.all[self.cascades].shell[1] * UNFADED;
        }
        self.cascades += 1;
        assert_eq!(self.all.len(), self.cascades, "cascades come first");
        self.push(view);
    }

    pub fn push(&mut self, view: View) {
        assert!(self.all.len() < MAX_VIEWS, "a `ViewSet` has no more bits");
        self.all.push(view);
    }

    /// The views of the shadow maps, in the order of their layers, each with its place.
    pub fn shadows(&self) -> impl Iterator<Item = (usize, &View)> {
        self.all.iter().enumerate().skip(CAMERA + 1)
    }

    /// The views that see `bounds`.
    pub fn seeing(&self, bounds: &Bounds) -> ViewSet {
        let sees = |view: &usize| self.all[*view].sees(bounds);
        let mut bits = u32::from(sees(&CAMERA));
        // What one cascade misses, the smaller ones inside it miss too.
        for view in (1..self.cascades + 1).rev().take_while(sees) {
            bits |= 1 << view;
        }
        for view in (self.cascades + 1..self.all.len()).filter(sees) {
            bits |= 1 << view;
        }
        ViewSet(bits)
    }
}

impl Deref for Views {
    type Target = [View];

    fn deref(&self) -> &[View] {
        &self.all
    }
}

/// Some of a frame's [`Views`], as one bit for each.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct ViewSet(u32);

impl ViewSet {
    pub const NONE: Self = Self(0);
    pub const CAMERA_ONLY: Self = Self(1 << CAMERA);
    pub const ALL: Self = Self(u32::MAX);

    pub fn bits(self) -> u32 {
        self.0
    }

    pub fn contains(self, view: usize) -> bool {
        self.0 >> view & 1 == 1
    }
}

impl BitOr for ViewSet {
    type Output = Self;

    fn bitor(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }
}

impl BitAnd for ViewSet {
    type Output = Self;

    fn bitand(self, other: Self) -> Self {
        Self(self.0 & other.0)
    }
}

#[cfg(test)]
mod tests {
    use glam::{Quat, Vec2};

    use super::*;

    #[test]
    fn each_of_32_views_sees_only_what_is_in_front_of_it() {
        let eye = |view: usize| Vec3::X * 10.0 * view as f32;
        let view = |view| View::perspective(eye(view), Quat::IDENTITY, Vec2::ONE, 0.1);
        let mut views = Views::new(view(CAMERA));
        (1..32).for_each(|index| views.push(view(index)));
        for index in 0..32 {
            let ahead = eye(index) - Vec3::Z * 2.0;
            let seeing = views.seeing(&Bounds::new(ahead - 0.5, ahead + 0.5));
            assert!((0..32).all(|view| seeing.contains(view) == (view == index)));
        }
    }
}
