//! The report's view of textures: format, fidelity and a small picture.

use image::{DynamicImage, Rgb, RgbImage, codecs::jpeg::JpegEncoder};
use lodestone_engine::{Build, Fact, ReportView, Result};
use lodestone_formats::{index::Entry, texture::Texture};

use super::{refusal, shown};

/// Below this many decibels, compression is usually visible.
const POOR_PSNR: f32 = 35.0;

pub(super) fn view() -> ReportView {
    ReportView::new("Textures", facts)
        .note("PSNR compares the top mip with its source.")
        .search_in("Format")
        .pictures(thumbnail)
}

fn facts(build: &Build, entry: &Entry<'_>) -> Result<Vec<Fact>> {
    let texture = Texture::read(&build.head(entry)?)?;
    let fidelity = match texture.psnr() {
        None => Fact::text("PSNR", "HDR"),
        Some(psnr) if psnr.is_infinite() => Fact::text("PSNR", "lossless"),
        Some(psnr) => Fact::measure("PSNR", psnr, format!("{psnr:.1} dB"), psnr < POOR_PSNR),
    };
    let [width, height] = texture.size;
    let sprites = texture.sprites.iter().chain(&texture.own_sprite);
    let frame_count = sprites.map(|sprite| sprite.frames.len()).sum::<usize>().max(1);
    Ok(vec![
        Fact::text("Size", format!("{width}×{height}")),
        Fact::text("Format", texture.format.to_string()),
        Fact::count("Mips", texture.mip_count().into()),
        Fact::count("Frames", frame_count as u64),
        fidelity,
    ])
}

/// A JPEG of the first layer that fits in a square of `side` pixels, over a checkerboard.
fn thumbnail(build: &Build, entry: &Entry<'_>, side: u32) -> Result<Vec<u8>> {
    let head = build.head(entry)?;
    let texture = Texture::read(&head)?;
    // Only the smallest mip that is large enough is read and decoded.
    let is_enough = |&mip: &u32| texture.mip_size(mip).iter().any(|&len| len >= side);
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
        Rgb([r, g, b].map(|level| ((level * weight + behind * (255 - a)) / 255).min(255) as u8))
    });
    let mut jpeg = Vec::new();
    let encoded = JpegEncoder::new_with_quality(&mut jpeg, 80).encode_image(&flat);
    encoded.map_err(|error| refusal(format!("no thumbnail could be made: {error}")))?;
    Ok(jpeg)
}
