//! What every culling shader knows about the frame.

use bytemuck::{Pod, Zeroable};
use glam::{Mat4, Vec3, Vec4};

use super::{CAMERA, Eye, Frame, ShadowMaps, View, views::MAX_VIEWS};
use crate::render::inputs::Settings;

/// A share of a depth that exceeds any rounding, so that nothing flat hides behind its own depth.
const ROUNDING: f32 = 1e-3;
/// The pixels' widths by which a surface recedes across one pixel, at a degree from edge-on.
const MAX_SLANT: f32 = 64.0;

/// The two times in a frame at which geometry is culled on the GPU. Each has a depth pass.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum CullStage {
    /// Lists the occluders that are likely to be visible.
    Early,
    /// Tests everything against their depth, and lists what is shaded, what casts shadows, and the
    /// occluders that the early stage missed.
    Late,
}

/// `CullingUniform` in culling.wesl, up to its views.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub(crate) struct CullingUniform {
    clip_from_world: Mat4,
    size: [f32; 2],
    shading_slack: f32,
    shadow_texel: f32,
    view_count: u32,
    has_pyramid: u32,
    has_prepass: u32,
    hiding_slack: f32,
    cascade_centre: Vec3,
    pub is_cut: u32,
}

/// `CullingView` in culling.wesl.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct CullingView {
    planes: [Mat4; 3],
    eye: Vec4,
    shell: [f32; 2],
    texel: f32,
    padding: u32,
}

impl CullingUniform {
    /// With as many views as a frame may have.
    pub const SIZE: u64 = (size_of::<Self>() + MAX_VIEWS * size_of::<CullingView>()) as u64;

    pub fn new(frame: &Frame, settings: &Settings, maps: &ShadowMaps, has_pyramid: bool) -> Self {
        // Under MSAA a slanting surface may be shaded half a pixel from the sample that shows it,
        // and so well behind what covers the rest of that pixel.
        let slant = if settings.msaa { MAX_SLANT } else { 0.0 };
        // An orthographic depth is linear, so there a slack is added to it and is no share.
        let (viewport, camera) = (&frame.viewport, &frame.viewport.camera);
        let unit = viewport.orthographic_distance.map_or(1.0, |at| at / (camera.far - camera.near));
        let shading_slack = (ROUNDING + slant * viewport.pixel_angle()) * unit;
        Self {
            clip_from_world: frame.views[CAMERA].clip_from_world,
            size: frame.viewport.size.map(|side| side as f32),
            shading_slack,
            shadow_texel: 1.0 / maps.size as f32,
            view_count: frame.views.len() as u32,
            has_pyramid: has_pyramid.into(),
            has_prepass: settings.has_prepass().into(),
            // A driver may place a centroid by the samples that pass the depth test. Without a
            // prepass, a hidden thing that lies within a pixel's depths can then move it.
            hiding_slack: if settings.has_prepass() { ROUNDING * unit } else { shading_slack },
            cascade_centre: frame.views.cascade_centre,
            ..Self::zeroed()
        }
    }

    pub fn to_bytes(self, views: &[View]) -> Vec<u8> {
        let mut bytes = bytemuck::bytes_of(&self).to_vec();
        for view in views {
            bytes.extend_from_slice(bytemuck::bytes_of(&CullingView {
                // Nothing is behind a plane of zeros.
                planes: [0, 1, 2].map(|at| view.planes.get(at).copied().unwrap_or(Mat4::ZERO)),
                eye: match view.eye {
                    Eye::At(position) => position.extend(1.0),
                    Eye::Towards(direction) => direction.extend(0.0),
                },
                shell: view.shell,
                texel: view.texel.unwrap_or(0.0),
                padding: 0,
            }));
        }
        bytes
    }
}
