//! Decides on the CPU which views see an instance, and at which level of detail.
//!
//! model/culling.wesl follows the same rules, so that both give the same picture.

use glam::Vec3;

use super::{Cullable, Group, Groups};
use crate::render::{
    device::Gpu,
    frame::{Frame, View, ViewSet},
    inputs::Settings,
};

/// A mesh goes to a coarser level only once that level's error is this share of the allowed one.
const HYSTERESIS: f32 = 0.8;
/// A shadow may stray by this many texels for each pixel that a LOD may. The filter is wider.
const SHADOW_ERROR: f32 = 2.0;
/// With fewer pixels for each triangle, a mesh takes longer to draw twice than to shade where it is
/// hidden. It then stays out of the depth passes.
const FEW_PIXELS: f32 = 4.0;
/// Within a call, instances are drawn in this many bands of distance, each twice as far as the last.
pub(crate) const BANDS: u32 = 8;

pub(crate) struct Sight<'a> {
    pub frame: &'a Frame,
    pub eye: Vec3,
    pub lod_error: f32,
    /// The error that a mesh may have for each metre of its distance.
    pub tolerance: f32,
    /// Ambient occlusion reads the prepass, which may then leave nothing opaque out.
    pub needs_all_depth: bool,
}

/// An instance that some view sees.
#[derive(Clone, Copy, Debug)]
pub(crate) struct VisibleInstance {
    pub group: u32,
    /// Its number in the heap.
    pub number: u32,
    /// Its place among all that the frame names, which decides between equally distant ones.
    pub sequence: u32,
    pub views: ViewSet,
    pub lod: u8,
    pub band: u8,
    pub is_occluder: bool,
    /// From the camera to the middle of the mesh.
    pub distance: f32,
    /// From the mesh's units to metres.
    scale: f32,
}

impl VisibleInstance {
    pub fn numbered(self, number: u32, sequence: u32) -> Self {
        Self { number, sequence, ..self }
    }
}

impl<'a> Sight<'a> {
    pub fn new(frame: &'a Frame, settings: &Settings) -> Self {
        Self {
            frame,
            eye: frame.viewport.camera.position,
            lod_error: settings.lod_error,
            tolerance: settings.lod_error * frame.viewport.pixel_angle(),
            needs_all_depth: settings.has_ambient_occlusion(),
        }
    }

    /// The texels by which a shadow may stray.
    pub fn shadow_error(&self) -> f32 {
        SHADOW_ERROR * self.lod_error
    }

    /// Moves an instance's level on by one frame, and returns its distance. Unseen instances get a
    /// level too, so that a turn changes none.
    #[inline]
    pub fn pick_lod(&self, group: &Group, cullable: &mut Cullable) -> f32 {
        let distance = self.frame.viewport.detail_distance(&cullable.bounds(self.eye));
        let allowed = self.tolerance * distance / cullable.scale;
        let (at_least, at_most) =
            (group.coarsest_lod(allowed * HYSTERESIS), group.coarsest_lod(allowed));
        cullable.set_lod(cullable.lod().max(at_least).min(at_most));
        distance
    }

    /// How the frame's views see an instance, if any does. It has yet to be numbered.
    #[inline]
    pub fn look(
        &self,
        gpu: &Gpu,
        groups: &mut Groups,
        group: u32,
        cullable: &Cullable,
    ) -> Option<VisibleInstance> {
        let mut bounds = cullable.bounds(self.eye);
        if groups[group].moves_vertices {
            // A material's shader may move vertices out of the box.
            bounds.half += bounds.half.max_element();
        }
        let may_see = if cullable.casts_shadow() { ViewSet::ALL } else { ViewSet::CAMERA_ONLY };
        let views = self.frame.views.seeing(&bounds) & may_see;
        let is_shown = || cullable.is_shown(self.eye, self.frame.viewport.orthographic_distance);
        if views == ViewSet::NONE || !is_shown() || !groups.show(gpu, group, views) {
            return None;
        }
        let lod = cullable.lod().max(groups[group].finest_lod());
        let triangles = groups.levels(&groups[group])[usize::from(lod)].triangles;
        let is_large = self.frame.viewport.pixels_of(&bounds) >= triangles as f32 * FEW_PIXELS;
        // A float's exponent is 129 from 4 to 8, and the first band ends at 8 m.
        let band = (bounds.distance().to_bits() >> 23).clamp(129, 128 + BANDS) - 129;
        Some(VisibleInstance {
            group,
            number: 0,
            sequence: 0,
            views,
            lod,
            band: band as u8,
            is_occluder: is_large || self.needs_all_depth,
            distance: self.frame.viewport.ray_length(bounds.centre),
            scale: cullable.scale,
        })
    }

    /// The level at which a view draws an instance. A cascade may take a coarser one than the camera.
    pub fn lod_in(&self, view: &View, group: &Group, visible: &VisibleInstance) -> u8 {
        let allowed = |texel| texel * self.shadow_error() / visible.scale;
        visible.lod.max(view.texel.map_or(0, |texel| group.coarsest_lod(allowed(texel))))
    }
}
