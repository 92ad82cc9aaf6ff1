//! Decodes a PNG from the top down, and hands out each band of rows while the next is decoded.

use std::io::Cursor;

use image::{DynamicImage, ImageBuffer};
use png::{BitDepth, ColorType, Transformations};

/// The pixels of a PNG whose header is within the limits. `on_band` runs on other threads, for each
/// `band_height` rows but the last.
///
/// This gives `None` for a file that is interlaced, animated, of 16 bits, damaged or no PNG, all of
/// which the usual decoder reads or explains.
pub(crate) fn decode_png_in_bands(
    file: &[u8],
    band_height: u32,
    on_band: impl Fn(DynamicImage) + Sync,
) -> Option<DynamicImage> {
    let mut decoder = png::Decoder::new(Cursor::new(file));
    decoder.set_transformations(Transformations::EXPAND);
    decoder.set_ignore_text_chunk(true);
    let mut reader = decoder.read_info().ok()?;
    let ((color, depth), info) = (reader.output_color_type(), reader.info());
    if depth != BitDepth::Eight || info.interlaced || info.animation_control.is_some() {
        return None;
    }
    let (width, height) = info.size();
    let image = |height: u32, bytes: Vec<u8>| match color {
        ColorType::Grayscale => {
            ImageBuffer::from_raw(width, height, bytes).map(DynamicImage::ImageLuma8)
        }
        ColorType::GrayscaleAlpha => {
            ImageBuffer::from_raw(width, height, bytes).map(DynamicImage::ImageLumaA8)
        }
        ColorType::Rgb => ImageBuffer::from_raw(width, height, bytes).map(DynamicImage::ImageRgb8),
        _ => ImageBuffer::from_raw(width, height, bytes).map(DynamicImage::ImageRgba8),
    };
    let row_len = reader.output_line_size(width)?;
    let mut bytes = vec![0; row_len * height as usize];
    rayon::in_place_scope(|scope| {
        let mut bands = bytes.chunks_mut(row_len * band_height as usize).peekable();
        while let Some(band) = bands.next() {
            for row in band.chunks_exact_mut(row_len) {
                reader.read_row(row).ok()??;
            }
            if bands.peek().is_some() {
                scope.spawn(|_| image(band_height, band.to_vec()).into_iter().for_each(&on_band));
            }
        }
        // Reading past the last row checks the end of the compressed data.
        reader.next_row().ok().map(drop)
    })?;
    image(height, bytes)
}
