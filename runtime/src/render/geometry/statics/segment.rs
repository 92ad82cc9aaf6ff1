//! A batch's instances of one group: all that a frame usually has to know of the batch.

use std::sync::Arc;

use glam::{Vec3, Vec3A};

use crate::render::{
    frame::{Bounds, Viewport},
    geometry::instances::{Cullable, InstanceRun, Part},
};

/// How many boxes a segment keeps, to find its nearest instance.
const SPOTS: usize = 32;

/// A box in the world round some instances, and the largest scale among them.
#[derive(Clone, Copy)]
pub(super) struct Spot {
    pub bounds: Bounds,
    scale: f32,
}

#[derive(Clone)]
pub(super) struct Segment {
    pub part: Arc<Part>,
    pub mirrored: bool,
    pub run: InstanceRun,
    pub whole: Spot,
    /// Its instances if there are several, or if there are many, rows of them.
    spots: Option<Arc<[Spot]>>,
}

impl Spot {
    pub fn new(cullable: &Cullable, part: &Part) -> Self {
        let mut bounds = cullable.bounds(Vec3::ZERO);
        if part.has_shader {
            // The shader may move vertices, by as much as `Sight::look` allows.
            bounds.half += bounds.half.max_element();
        }
        // Unlike an instance's own box, this one is rounded to the precision of its place.
        bounds.half += (bounds.centre.abs() + bounds.half) * Vec3A::splat(1e-6);
        Self { bounds, scale: cullable.scale }
    }

    fn around(spots: &[Self]) -> Self {
        spots.iter().fold(spots[0], |all, next| Self {
            bounds: all.bounds.union(&next.bounds),
            scale: all.scale.max(next.scale),
        })
    }

    /// The most that one of a mesh's units can span here.
    fn angle(&self, viewport: &Viewport) -> f32 {
        self.scale / viewport.detail_distance(&self.bounds.relative_to(viewport.camera.position))
    }
}

impl Segment {
    /// `instances` has a spot for each of `run`.
    pub fn new(part: Arc<Part>, mirrored: bool, run: InstanceRun, instances: &[Spot]) -> Self {
        let rows = instances.chunks(instances.len().div_ceil(SPOTS));
        let spots = (instances.len() > 1).then(|| rows.map(Spot::around).collect());
        Self { part, mirrored, run, whole: Spot::around(instances), spots }
    }

    /// Raises `largest` to the angle that one of the mesh's units spans at the nearest instance.
    #[inline]
    pub fn raise(&self, largest: &mut f32, viewport: &Viewport) {
        // Most segments cannot beat a nearer one, so their spots are never looked at.
        let at_most = self.whole.angle(viewport);
        *largest = match &self.spots {
            Some(spots) if at_most > *largest => {
                spots.iter().map(|spot| spot.angle(viewport)).fold(*largest, f32::max)
            }
            _ => largest.max(at_most),
        };
    }
}
