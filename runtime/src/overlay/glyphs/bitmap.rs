//! Glyphs that a font holds as pictures: emoji as PNG files, and pixel fonts as masks.

use std::io::Cursor;

use glam::{UVec2, Vec2, Vec4};
use read_fonts::{
    model::glyph::{
        GlyphSourceOrder,
        bitmap::{BitmapGlyph, Origin, Pixels},
    },
    types::GlyphId,
};

use super::{GlyphPicture, MAX_SIDE, PictureFrame, picture::premultiplied};
use crate::overlay::text::Face;

pub(super) fn draw(face: &Face, glyph: GlyphId) -> Option<GlyphPicture> {
    let bitmap = bitmap_of(face, glyph)?;
    let (size, colors) = decode(&bitmap)?;
    let zoom = face.size / f32::from(bitmap.ppem());
    let mut inner = Vec2::new(bitmap.inner_x_bearing() as f32, -(bitmap.inner_y_bearing() as f32));
    if bitmap.origin() == Origin::BottomLeft {
        inner.y -= size.y as f32;
    }
    let outer = Vec2::new(bitmap.x_bearing() as f32, -(bitmap.y_bearing() as f32)) * face.scale();
    let corner = outer + inner * zoom;

    // The GPU enlarges a picture more smoothly than a box filter does.
    let is_mask = matches!(bitmap.pixels(), Pixels::Mask(_));
    if zoom > 1.0 && !is_mask {
        return Some(GlyphPicture::colored(
            PictureFrame { corner, size, zoom },
            colors.into_iter(),
        ));
    }
    let frame = PictureFrame::around([corner, corner + size.as_vec2() * zoom].into_iter())?;
    let averages = (0..frame.size.y).flat_map(|y| (0..frame.size.x).map(move |x| UVec2::new(x, y)));
    let averages = averages.map(|texel| {
        let low = (frame.corner + texel.as_vec2() * frame.zoom - corner) / zoom;
        average(&colors, size, low, low + frame.zoom / zoom)
    });
    Some(GlyphPicture { is_colored: !is_mask, ..GlyphPicture::colored(frame, averages) })
}

fn bitmap_of(face: &Face, glyph: GlyphId) -> Option<BitmapGlyph<'_>> {
    let nearest =
        |order| face.font.bitmap_strikes_with(order).select_bitmap(glyph, Some(face.size));
    let mask = || match face.pixel_strike() {
        Some(strike) => strike.get(glyph),
        None if face.has_only_bitmaps() => nearest(GlyphSourceOrder::MONO_BITMAPS),
        None => None,
    };
    nearest(GlyphSourceOrder::COLOR_BITMAPS).or_else(mask).filter(|bitmap| bitmap.ppem() > 0)
}

/// Its size, and its linear colours multiplied by their alpha.
fn decode(bitmap: &BitmapGlyph<'_>) -> Option<(UVec2, Vec<Vec4>)> {
    let size = UVec2::new(bitmap.width(), bitmap.height());
    let (size, colors): (_, Vec<_>) = match bitmap.pixels() {
        Pixels::Png(file) => decode_png(file)?,
        Pixels::Mask(mask) => {
            (size, mask.pixels().map(|level| Vec4::splat(f32::from(level) / 255.0)).collect())
        }
        Pixels::Bgra(picture) => {
            let colors = picture.data().as_chunks().0.iter().map(|&[blue, green, red, alpha]| {
                let plain = |level: u8| (f32::from(level) * 255.0 / f32::from(alpha.max(1))) as u8;
                premultiplied([plain(red), plain(green), plain(blue), alpha])
            });
            (size, colors.take(size.element_product() as usize).collect())
        }
    };
    (!colors.is_empty() && colors.len() == size.element_product() as usize)
        .then_some((size, colors))
}

fn decode_png(file: &[u8]) -> Option<(UVec2, Vec<Vec4>)> {
    let mut decoder = png::Decoder::new(Cursor::new(file));
    decoder.set_transformations(png::Transformations::normalize_to_color8());
    let mut reader = decoder.read_info().ok()?;
    let size =
        Some(UVec2::from(reader.info().size())).filter(|size| size.max_element() <= MAX_SIDE)?;
    let mut bytes = vec![0; reader.output_buffer_size()?];
    let channels = reader.next_frame(&mut bytes).ok()?.color_type.samples();
    let colors = bytes.chunks(channels).map(|texel| match *texel {
        [grey, alpha] => [grey, grey, grey, alpha],
        [red, green, blue] => [red, green, blue, 255],
        [red, green, blue, alpha] => [red, green, blue, alpha],
        _ => [texel[0], texel[0], texel[0], 255],
    });
    Some((size, colors.map(premultiplied).collect()))
}

/// The mean colour of a rectangle, which may reach beyond the picture.
fn average(colors: &[Vec4], size: UVec2, low: Vec2, high: Vec2) -> Vec4 {
    let (first, end) = (low.as_uvec2(), high.ceil().as_uvec2().min(size));
    let mut sum = Vec4::ZERO;
    for y in first.y..end.y {
        for x in first.x..end.x {
            let texel = UVec2::new(x, y).as_vec2();
            let overlap = (high.min(texel + 1.0) - low.max(texel)).element_product();
            sum += colors[(y * size.x + x) as usize] * overlap;
        }
    }
    sum / (high - low).element_product()
}
