//! Estimates a texture job's time, so that shards get even shares.

use std::time::Duration;

use lodestone_formats::texture::TextureFormat;

use super::{compose::Source, decode::Header, recipe::Recipe};
use crate::Quality;

/// Nanoseconds for each texel of the source: decoding and filtering.
const PREPARING: u64 = 15;
/// Nanoseconds for each texel of a prefiltered environment.
const PREFILTERING: u64 = 1000;

/// A photograph takes at least this many bits a texel as a PNG.
const DETAILED_BITS: u64 = 4;

pub(super) fn estimate(source: &Source, recipe: &Recipe, header: &Header) -> Duration {
    let area = |size: [u32; 2]| u64::from(size[0]) * u64::from(size[1]);
    let capped = area(recipe.capped(header.size)) * u64::from(header.layers);
    let top = header.texels.min(capped);
    let texels = if recipe.mips { top * 4 / 3 } else { top };

    // Nanoseconds a texel on one core, roughly. Only their ratios matter.
    let [draft, normal, best] = match recipe.format {
        TextureFormat::Rgba8 | TextureFormat::Rgba16Float => [1; 3],
        TextureFormat::Bc7 if recipe.rdo > 0.0 => [400, 450, 1200],
        TextureFormat::Bc7 => [50, 90, 800],
        TextureFormat::Bc6h => [30, 150, 700],
        TextureFormat::Astc(_) | TextureFormat::AstcHdr(_) => [150, 450, 2500],
        _ => [5; 3],
    };
    let mut encoding = match recipe.quality {
        Quality::Draft => texels * draft,
        Quality::Normal => texels * normal,
        Quality::Best => texels * best,
    };
    // Equal blocks are encoded once, and a small lossless file has many of them.
    if let Source::File(file) = source
        && file.starts_with(b"\x89PNG")
    {
        let percent = file.len() as u64 * 8 * 100 / (header.texels * DETAILED_BITS).max(1);
        encoding = encoding * percent.clamp(5, 100) / 100;
    }
    let prefiltering = u64::from(recipe.environment) * top * PREFILTERING;
    Duration::from_nanos(header.texels * PREPARING + prefiltering + encoding)
}
