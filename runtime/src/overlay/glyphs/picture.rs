//! A glyph's texels, and where they lie.

use glam::{UVec2, Vec2};

/// A larger glyph is drawn with this many texels along its longer side, and enlarged.
pub(crate) const MAX_SIDE: u32 = 1024;

pub(crate) struct GlyphPicture {
    pub frame: PictureFrame,
    /// sRGB, multiplied by alpha in linear light.
    pub texels: Vec<[u8; 4]>,
    /// Otherwise only alpha counts.
    pub is_colored: bool,
}

/// The rectangle that a picture covers, in pixels from the glyph's origin.
#[derive(Clone, Copy)]
pub(crate) struct PictureFrame {
    pub corner: Vec2,
    /// In texels.
    pub size: UVec2,
    /// The pixels along a texel.
    pub zoom: f32,
}

impl PictureFrame {
    /// The whole pixels that hold all of `points`, unless there are none.
    pub fn around(points: impl Iterator<Item = Vec2>) -> Option<Self> {
        let none = [Vec2::INFINITY, Vec2::NEG_INFINITY];
        let [low, high] = points.fold(none, |[low, high], at| [low.min(at), high.max(at)]);
        // A pixel font's corners miss whole pixels by a rounding.
        let corner = (low + 1e-3).floor();
        let pixels = (high - 1e-3).ceil() - corner;
        let zoom = (pixels.max_element() / MAX_SIDE as f32).max(1.0);
        let size = (pixels / zoom).ceil().as_uvec2().min(UVec2::splat(MAX_SIDE));
        (pixels.is_finite() && size.min_element() > 0).then_some(Self { corner, size, zoom })
    }

    #[cfg(feature = "color-fonts")]
    pub fn texel_count(&self) -> usize {
        self.size.element_product() as usize
    }
}

pub(crate) fn linear_from_srgb(level: u8) -> f32 {
    let encoded = f32::from(level) / 255.0;
    if encoded <= 0.04045 { encoded / 12.92 } else { ((encoded + 0.055) / 1.055).powf(2.4) }
}

#[cfg(feature = "color-fonts")]
impl GlyphPicture {
    /// From linear colours that are multiplied by their alpha.
    pub(super) fn colored(frame: PictureFrame, colors: impl Iterator<Item = glam::Vec4>) -> Self {
        let encode = |linear: f32| {
            if linear <= 0.003_130_8 {
                12.92 * linear
            } else {
                1.055 * linear.powf(1.0 / 2.4) - 0.055
            }
        };
        let texels = colors.map(|color| color.truncate().map(encode).extend(color.w) * 255.0);
        let texels = texels.map(|levels| levels.to_array().map(|level| level.round() as u8));
        Self { frame, texels: texels.collect(), is_colored: true }
    }
}

/// The linear colour, multiplied by its alpha, of sRGB levels that are not.
#[cfg(feature = "color-fonts")]
pub(super) fn premultiplied([red, green, blue, alpha]: [u8; 4]) -> glam::Vec4 {
    glam::Vec3::from([red, green, blue].map(linear_from_srgb)).extend(1.0)
        * (f32::from(alpha) / 255.0)
}
