//! Draws glass and blended models over the opaque scene, furthest first.

use super::Recorder;
use crate::render::geometry::Geometry;

#[cfg_attr(not(feature = "voxel"), expect(unused_variables))]
pub(crate) fn draw(
    Recorder { cx, frame, .. }: &mut Recorder<'_>,
    pass: &mut wgpu::RenderPass<'_>,
    geometry: &mut Geometry,
) {
    // Glass and models are each sorted already, so the two lists only need merging.
    #[cfg(feature = "voxel")]
    while let Some(distance) = geometry.chunks.furthest_glass() {
        geometry.models.draw_blended_beyond(cx, pass, distance);
        geometry.chunks.draw_furthest_glass(cx, pass, frame.fog);
    }
    geometry.models.draw_blended_beyond(cx, pass, f32::NEG_INFINITY);
}
