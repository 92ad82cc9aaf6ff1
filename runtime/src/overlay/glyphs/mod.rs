//! Pictures of glyphs: from outlines, and with the feature `color-fonts` from layers of paint and from
//! bitmaps.

#[cfg(feature = "color-fonts")]
mod bitmap;
mod outline;
#[cfg(feature = "color-fonts")]
mod paint;
mod picture;

use glam::{Affine2, Vec2, Vec3};
use read_fonts::types::GlyphId;

use self::outline::Outline;
pub(crate) use self::picture::{GlyphPicture, MAX_SIDE, PictureFrame, linear_from_srgb};
use super::text::Face;

/// The picture of a glyph whose origin lies `shift` to the right of a pixel's corner, unless it is blank.
/// A glyph with colours of its own may have parts in `text_color`.
#[cfg_attr(not(feature = "color-fonts"), expect(unused_variables))]
pub(crate) fn draw(
    face: &Face,
    glyph: GlyphId,
    shift: f32,
    text_color: Vec3,
) -> Option<GlyphPicture> {
    let scale = Vec2::new(1.0, -1.0) * face.scale();
    let pixels_from_units = Affine2::from_scale_angle_translation(scale, 0.0, Vec2::X * shift);
    #[cfg(feature = "color-fonts")]
    if let Some(picture) = paint::draw(face, glyph, pixels_from_units, text_color)
        .or_else(|| bitmap::draw(face, glyph))
    {
        return Some(picture);
    }
    let outline = Outline::of_glyph(&face.font, glyph, pixels_from_units)?;
    let frame = PictureFrame::around(outline.corners())?;
    let coverage = outline.coverage(&frame);
    let texels = coverage.into_iter().map(|share| [0, 0, 0, (share * 255.0).round() as u8]);
    Some(GlyphPicture { frame, texels: texels.collect(), is_colored: false })
}
