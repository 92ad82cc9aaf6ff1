//! Estimates a texture job's time, so that shards get even shares.

use std::time::Duration;

use lodestone_formats::texture::TextureFormat;

use crate::{
    compose::Source,
    decode::{ImageHeader, area},
    settings::recipe::Recipe,
};

/// Nanoseconds for each texel of the source: decoding and filtering.
const PREPARING: u64 = 25;
/// Nanoseconds for each texel of a prefiltered environment.
const PREFILTERING: u64 = 1000;

/// A PNG of fine detail takes this many bits a texel.
const DETAILED_BITS: u64 = 12;

pub(super) fn estimate(source: &Source, recipe: &Recipe, header: &ImageHeader) -> Duration {
    let capped = area(recipe.capped(header.size)) * u64::from(header.layers);
    let top = header.texels.min(capped);
    let texels = if recipe.mips { top * 4 / 3 } else { top };

    // Nanoseconds a texel on one core, roughly. Only their ratios matter.
    let [draft, normal, best] = match recipe.format {
        TextureFormat::Rgba8 | TextureFormat::Rgba16Float | TextureFormat::Rgb9e5 => [1; 3],
        TextureFormat::Bc7 if recipe.rdo > 0.0 => [400, 700, 2500],
        TextureFormat::Bc7 => [150, 280, 2000],
        TextureFormat::Bc4 | TextureFormat::Bc5 if recipe.rdo > 0.0 => [100; 3],
        TextureFormat::Uastc => [350, 800, 1800],
        TextureFormat::Bc6h => [80, 400, 2000],
        TextureFormat::Astc(_) if recipe.rdo > 0.0 => [200, 400, 8000],
        TextureFormat::Astc(_) => [40, 130, 8000],
        TextureFormat::AstcHdr(_) => [500, 1600, 8000],
        _ => [15; 3],
    };
    let mut encoding = recipe.quality.pick(texels * draft, texels * normal, texels * best);
    // Encoders stop early on plain blocks, and a small lossless file has many of them.
    if let Source::File(file) = source
        && file.starts_with(b"\x89PNG")
    {
        let percent = file.len() as u64 * 8 * 100 / (header.texels * DETAILED_BITS).max(1);
        encoding = encoding * percent.clamp(3, 100) / 100;
    }
    let prefiltering = u64::from(recipe.environment) * top * PREFILTERING;
    Duration::from_nanos(header.texels * PREPARING + prefiltering + encoding)
}
