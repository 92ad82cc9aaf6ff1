//! Cooks a sprite, a palette or pixel art so that every visible texel stays as it is.
//!
//! Such a picture is never resampled. A large one keeps a block format only if decoding all of its
//! blocks shows that they hold it, and anything else is stored as plain texels. A glTF cannot refer
//! to those in KTX2, so there each texel of a small picture becomes a whole block.

use lodestone_engine::Result;
use lodestone_formats::texture::{AstcBlock, Shape, TextureFormat};
use rayon::prelude::*;

use super::mip_chain::{self, CookedTexture};
use crate::{
    compose::{Arrangement, Prepared},
    decode::ImageHeader,
    guess::{
        Guess, Guesses,
        art::{self, ArtContext, Sensitivity},
    },
    picture::{Bytes4, Picture},
    settings::{recipe::Recipe, rule::Alpha},
};

/// The most levels by which a visible texel may differ from its source.
const TOLERANCE: f32 = 4.0;
/// Up to this many texels, blocks would save too little to be worth any error.
const ALWAYS_PLAIN: usize = 128 * 128;
/// Up to this many texels, each may become a block, which takes four times the memory.
const MOST_ENLARGED: usize = 512 * 512;

/// Whether a rule, a sampler or its shape asks for it, whatever the texels are.
pub(super) fn is_demanded(recipe: &Recipe) -> bool {
    let is_asked = recipe.exact.unwrap_or(recipe.nearest) && !recipe.format.is_hdr();
    (is_asked && !recipe.cube) || recipe.is_strip
}

/// `recipe`, with the size cap of an exact picture if [`is_demanded`].
pub(super) fn if_demanded(recipe: &Recipe) -> Recipe {
    let max_size = if is_demanded(recipe) { recipe.exact_max_size } else { recipe.max_size };
    Recipe { max_size, ..*recipe }
}

/// How much error a texture shows, by its sampler and its texels.
pub(super) fn sensitivity(
    prepared: &Prepared<Bytes4>,
    recipe: &Recipe,
    header: &ImageHeader,
) -> Sensitivity {
    let is_exact_anyway =
        recipe.format == TextureFormat::Rgba8 && recipe.max_size == recipe.exact_max_size;
    // A panorama's or a height map's texels are not those of the texture.
    if is_exact_anyway || recipe.exact.is_some() || recipe.cube || recipe.height.is_some() {
        return Sensitivity::Grainy;
    }
    if recipe.nearest {
        return Sensitivity::Exact(Guess::NearestSampler);
    }
    if header.is_pixel_art {
        return Sensitivity::Exact(Guess::PixelArt);
    }
    let is_atlas = matches!(prepared.arrangement, Arrangement::Atlas(_));
    let context = ArtContext {
        is_sprite: recipe.is_sprite || (is_atlas && recipe.is_light()),
        covers: recipe.alpha == Alpha::Coverage,
        is_lossy: header.is_lossy,
    };
    let pictures = prepared.pictures.par_iter();
    let mut all: Vec<_> = pictures.map(|picture| art::classify(picture, context)).collect();
    all.sort();
    // Any sprite speaks for its atlas, but one plain layer among photographs does not make them all
    // four times as large.
    let deciding = if is_atlas { all.len() - 1 } else { all.len() / 2 };
    match all[deciding] {
        Sensitivity::Grainy | Sensitivity::Clean if recipe.is_strip => {
            Sensitivity::Exact(Guess::Table)
        }
        sensitivity => sensitivity,
    }
}

pub(super) fn cook(
    prepared: Prepared<Bytes4>,
    recipe: &Recipe,
    guesses: &mut Guesses,
) -> Result<CookedTexture> {
    // Even a few levels of error in a look-up table would band every picture that is graded by it.
    let is_plain = guesses.has(Guess::Table) && !recipe.format_is_forced && !recipe.is_gltf_image;
    let exact = Recipe {
        format: if is_plain { TextureFormat::Rgba8 } else { recipe.format },
        exact: Some(true),
        max_size: recipe.exact_max_size,
        ..*recipe
    };
    let cooked = if exact.format_is_forced || exact.format == TextureFormat::Rgba8 {
        mip_chain::cook(prepared, &exact)?
    } else {
        smallest_that_holds(prepared, &exact)?
    };
    if recipe.capped(cooked.texture.size) != cooked.texture.size {
        guesses.add(Guess::AboveCap);
    }
    Ok(cooked)
}

fn smallest_that_holds(prepared: Prepared<Bytes4>, recipe: &Recipe) -> Result<CookedTexture> {
    for format in block_formats(&prepared, recipe) {
        let recipe = Recipe { format, rdo: 0.0, ..*recipe };
        let cooked = mip_chain::cook(prepared.clone(), &recipe)?;
        // Only BC7 decodes to the same bits on every GPU. The others may round either way.
        let rounding = f32::from(format != TextureFormat::Bc7);
        if cooked.encoding_loss.worst + rounding <= TOLERANCE {
            return Ok(cooked);
        }
    }
    if let Some(enlarged) = enlarged(&prepared, recipe) {
        let mut cooked = mip_chain::cook(enlarged, recipe)?;
        cooked.texture.resized_from = Some(prepared.pictures[0].size);
        return Ok(cooked);
    }
    let plain = Recipe { format: TextureFormat::Rgba8, ..*recipe };
    mip_chain::cook(prepared, &plain)
}

/// A glTF's image with a block of UASTC for each texel, which holds it exactly.
fn enlarged(prepared: &Prepared<Bytes4>, recipe: &Recipe) -> Option<Prepared<Bytes4>> {
    let is_flat = matches!(prepared.arrangement, Arrangement::Layers(Shape::Flat));
    let picture = &prepared.pictures[0];
    let size = picture.size.map(|side| 4 * side);
    // The recipe has no cap that the source is under, and many GPUs take no more than this.
    let fits =
        picture.texels.len() <= MOST_ENLARGED && size[0].max(size[1]) <= recipe.max_size.min(4096);
    (recipe.is_gltf_image && is_flat && fits).then(|| {
        let mut enlarged = prepared.clone();
        enlarged.pictures = vec![Picture::from_fn(size, |x, y| picture.at(x / 4, y / 4))];
        enlarged
    })
}

/// The block formats that are worth a try and need no stretching, the smallest first.
fn block_formats(prepared: &Prepared<Bytes4>, recipe: &Recipe) -> Vec<TextureFormat> {
    // An atlas's layout depends on the block, and its sprites seldom line up with any.
    let Arrangement::Layers(shape) = prepared.arrangement else {
        return Vec::new();
    };
    let size = recipe.capped(prepared.pictures[0].size);
    // Loaders of Basis Universal need not know plain texels, so there blocks are always tried.
    let is_basis = recipe.format == TextureFormat::Uastc;
    if !is_basis && size[0] as usize * size[1] as usize * prepared.pictures.len() <= ALWAYS_PLAIN {
        return Vec::new();
    }
    let mut formats = vec![recipe.format];
    if matches!(recipe.format, TextureFormat::Astc(block) if block != AstcBlock::B4x4) {
        formats.push(TextureFormat::Astc(AstcBlock::B4x4));
    }
    let is_solid = |layer: &Picture<Bytes4>| layer.texels.iter().all(|&one| one == layer.texels[0]);
    if !(is_basis && prepared.pictures.iter().all(is_solid)) {
        let frame = |format| recipe.frame(size, format, shape, recipe.sampling.wrap);
        formats.retain(|&format| frame(format).content == size);
    }
    formats
}
