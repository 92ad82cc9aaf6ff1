//! A small picture of a cooked texture, for the report.

use image::{DynamicImage, Rgb, RgbImage, codecs::jpeg::JpegEncoder};
use lodestone_engine::{Build, Result};
use lodestone_formats::{BlobHead, index::Entry, texture::Texture};

use super::{refusal, shown};

/// A JPEG of the first layer that fits in a square of `side` pixels, over a checkerboard.
pub fn thumbnail(
    build: &Build,
    entry: &Entry<'_>,
    head: &BlobHead<Texture>,
    side: u32,
) -> Result<Vec<u8>> {
    let texture = Texture::read(head)?;
    let is_enough = |&mip: &u32| texture.mip_size(mip).iter().any(|&it| it >= side);
    let mip = (0..texture.mip_count()).rfind(is_enough).unwrap_or(0);
    let start = head.range(texture.mips[mip as usize])?.start;
    let layer = build.read_range(entry, start..start + texture.layer_len(mip))?;
    let mut image = DynamicImage::from(shown(&texture, mip, &layer)?);
    if image.width().max(image.height()) > side {
        image = image.thumbnail(side, side);
    }

    let image = image.into_rgba8();
    let square = (image.width().max(image.height()) / 8).max(1);
    let flat = RgbImage::from_fn(image.width(), image.height(), |x, y| {
        let [r, g, b, a] = image.get_pixel(x, y).0.map(u32::from);
        let a = if texture.opaque { 255 } else { a };
        let weight = if texture.premultiplied { 255 } else { a };
        let behind = 150 + 50 * ((x / square + y / square) % 2);
        Rgb([r, g, b].map(|it| ((it * weight + behind * (255 - a)) / 255).min(255) as u8))
    });
    let mut jpeg = Vec::new();
    let encoded = JpegEncoder::new_with_quality(&mut jpeg, 80).encode_image(&flat);
    encoded.map_err(|error| refusal(format!("no thumbnail could be made: {error}")))?;
    Ok(jpeg)
}
