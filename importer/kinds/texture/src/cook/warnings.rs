//! What a texture has lost that its author may not expect.

use image::DynamicImage;
use lodestone_engine::Notes;
use lodestone_formats::texture::{Role, TextureFormat};
use rayon::prelude::*;

use super::mip_chain::CookedTexture;
use crate::{
    decode::{Colors, DecodedImage, ImageHeader},
    settings::{recipe::Recipe, rule::Alpha},
};

/// The decibels below which damage shows in flat colours.
const POOR_FOR_ART: f32 = 30.0;
/// The same for a photograph, whose grain hides much more.
const POOR_FOR_PHOTOGRAPHS: f32 = 24.0;

/// A name that suggests a normal map, on texels that could be one or not.
pub(super) fn of_ambiguous_role(role: Role, notes: &mut Notes) {
    let message = format!(
        "its name suggests a normal map, but it is a plain blue that could be a colour too, and is \
         cooked as `{}`; decide with `texture = {{ role = … }}`",
        role.name()
    );
    notes.warn("texture-role-ambiguous", message);
}

/// What a file holds that no texture of this recipe can.
pub(super) fn of_source(
    header: &ImageHeader,
    images: &[DecodedImage],
    recipe: &Recipe,
    notes: &mut Notes,
) {
    if header.has_more_frames {
        notes.warn(
            "texture-frames-dropped",
            "it has several frames or pages, and only the first is cooked; export each by itself, or all as a sprite sheet",
        );
    }
    let [width, height] = header.size;
    // The faces of a cube as a cross or as a strip. Any other shape may be a stretched panorama.
    let is_laid_out = |[across, down]: [u32; 2]| width * down == height * across;
    if recipe.cube
        && images.len() == 1
        && [[4, 3], [3, 4], [6, 1], [1, 6]].into_iter().any(is_laid_out)
    {
        let message = format!(
            "it is {width}×{height}, as the faces of a cube in a cross or a strip are, and is read as \
             a panorama; save the six faces as files, and list them in a `*.texture.toml`"
        );
        notes.warn("texture-not-a-panorama", message);
    }
    let unusable = images.iter().find_map(|image| match image.colors {
        Colors::Unusable(cause) if recipe.is_light() => Some(cause),
        _ => None,
    });
    if let Some(cause) = unusable {
        let message = format!("{cause}, so its colours may be off; convert it to sRGB");
        notes.warn("texture-profile-ignored", message);
    }
    if recipe.height.is_none() && images.iter().any(|image| is_clipped(&image.pixels, recipe)) {
        let message = if recipe.format.is_hdr() {
            "it is brighter than 65,504 in places, and is clipped there; lower its exposure"
        } else {
            "it has values outside 0 to 1, which are clipped; scale them, or keep them with \
             `texture = { format = \"rgba16f\" }`"
        };
        notes.warn("texture-clipped", message);
    }
}

fn is_clipped(image: &DynamicImage, recipe: &Recipe) -> bool {
    let samples: &[f32] = match image {
        DynamicImage::ImageRgb32F(image) => image,
        DynamicImage::ImageRgba32F(image) => image,
        _ => return false,
    };
    let count = |test: fn(f32) -> bool| {
        let in_chunk = |chunk: &[f32]| chunk.iter().filter(|&&value| test(value)).count();
        samples.par_chunks(1 << 16).map(in_chunk).sum::<usize>()
    };
    if recipe.format.is_hdr() {
        // A sun is a few texels, and most of a sky's light.
        count(|value| value > 65_504.0) > 0
    } else {
        // Filters overshoot here and there.
        count(|value| (value - 0.5).abs() > 0.55) * 100 > samples.len()
    }
}

/// Alpha that a rule's format cannot hold.
pub(super) fn of_alpha(is_opaque: bool, recipe: &Recipe, notes: &mut Notes) {
    let message = match recipe.format {
        _ if is_opaque => return,
        TextureFormat::Bc1 if recipe.cutoff.is_none() => {
            "BC1 keeps one bit of alpha and no colour under it; set `alpha_cutoff` if that is \
             meant, `alpha = \"none\"` to drop alpha, or use BC7"
        }
        _ if !recipe.holds_alpha() && recipe.alpha == Alpha::Coverage => {
            "its format has no alpha; set `alpha = \"none\"` if that is meant, or remove `format`"
        }
        _ => return,
    };
    notes.warn("texture-alpha-reduced", message);
}

/// A platform's cap on a picture that should be exact.
pub(super) fn of_shrinking(cooked: &CookedTexture, recipe: &Recipe, notes: &mut Notes) {
    let texture = &cooked.texture;
    if cooked.is_shrunk && !recipe.cap_is_ruled {
        let message = format!(
            "it should stay exact, but is shrunk to {}×{} for the platform; split it, or give it a \
             `max_size` in a rule",
            texture.size[0], texture.size[1]
        );
        notes.warn("texture-shrunk", message);
    }
}

/// Damage that can be seen.
pub(super) fn of_loss(cooked: &CookedTexture, is_grainy: bool, recipe: &Recipe, notes: &mut Notes) {
    let texture = &cooked.texture;
    // A size cap is meant to lose detail, and grain hides the slight stretch to whole blocks.
    let psnr = match texture.psnr() {
        Some(psnr) if !is_grainy && !cooked.is_shrunk => psnr,
        _ => cooked.encoding_loss.psnr(),
    };
    let poor = if is_grainy { POOR_FOR_PHOTOGRAPHS } else { POOR_FOR_ART };
    // A rule with `exact = false` accepts the loss.
    if psnr >= poor || recipe.exact == Some(false) {
        return;
    }
    let remedy = match texture.format {
        _ if recipe.format_is_forced && !is_grainy => {
            "remove `format` and `astc_block` from its rule, or give it `texture = { format = \"rgba\" }`"
        }
        TextureFormat::Astc(block) if block.size() != [4, 4] => {
            "give it `texture = { astc_block = \"4x4\" }`, or `{ format = \"rgba\" }` to lose nothing"
        }
        _ => "give it `texture = { format = \"rgba\" }` to lose nothing",
    };
    let format = texture.format;
    let message = format!("as {format} it is visibly degraded, at {psnr:.1} dB; {remedy}");
    notes.warn("texture-degraded", message);
}
