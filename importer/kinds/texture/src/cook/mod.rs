//! The texture job: it settles what only the texels can tell, and then has them cooked.

mod cost;
mod early;
mod exact;
mod mip_chain;
mod reuse;
mod texel;
mod warnings;

use std::time::Duration;

use half::f16;
use lodestone_engine::{Job, Notes, Result};
use lodestone_formats::{
    BlobWriter,
    texture::{Role, Shape, TextureFormat},
};
use serde::Serialize;

use self::mip_chain::{CookedTexture, cook};
use crate::{
    compose::{Decoded, Prepared, Source, cut},
    decode::{self, ImageHeader},
    guess::{Guess, Guesses, art::Sensitivity, name::Hint, role},
    picture::{Bytes4, Halves4},
    settings::{recipe::Recipe, rule::Alpha, sprite::SpriteRule},
};

/// Where the role of a job's recipe comes from.
#[derive(Serialize)]
pub(crate) enum RoleFrom {
    /// A rule, a material, or the default.
    Use,
    Format,
    /// The file's name suggests another. These are the recipes for the roles that it may stand for,
    /// and the job's own is used if the texels agree with none.
    Name(Hint, Vec<Recipe>),
}

#[derive(Serialize)]
pub(crate) struct TextureJob {
    source: Source,
    recipe: Recipe,
    role_from: RoleFrom,
    /// How a file that stays one still picture is cut into sprites, if it is.
    sprites: Option<SpriteRule>,
    #[serde(skip)]
    header: ImageHeader,
}

impl TextureJob {
    pub fn new(
        source: Source,
        header: ImageHeader,
        recipe: Recipe,
        role_from: RoleFrom,
        sprites: Option<SpriteRule>,
    ) -> Self {
        Self { source, recipe, role_from, sprites, header }
    }

    fn likeliest_recipe(&self) -> &Recipe {
        match &self.role_from {
            RoleFrom::Name(Hint::Quantity, recipes) if self.header.grey => &recipes[1],
            RoleFrom::Name(Hint::QuantityIfGrey, _) if !self.header.grey => &self.recipe,
            RoleFrom::Name(_, recipes) => &recipes[0],
            _ => &self.recipe,
        }
    }

    fn decode(&self, recipe: &Recipe) -> Result<Decoded> {
        if let Source::File(file) = &self.source
            && let Some(decoded) = early::decode(file, &self.header, self.likeliest_recipe())
        {
            return Ok(decoded);
        }
        self.source.decode(recipe)
    }

    /// The recipe to follow, and the pictures if choosing it took decoding them.
    fn settle_role(
        &self,
        guesses: &mut Guesses,
        notes: &mut Notes,
    ) -> Result<(Recipe, Option<Decoded>)> {
        let (hint, recipes) = match &self.role_from {
            RoleFrom::Use => return Ok((self.recipe, None)),
            RoleFrom::Format => {
                guesses.add(Guess::RoleByFormat);
                return Ok((self.recipe, None));
            }
            RoleFrom::Name(hint, recipes) => (*hint, recipes),
        };
        let decoded = self.decode(&self.recipe)?;
        let says_directx = recipes.iter().any(|recipe| recipe.flip_is_guessed);
        let pixels = &decoded.images[0].pixels;
        let role::Verdict { role, is_ambiguous } =
            role::confirm(hint, pixels, self.header.grey, says_directx);
        if is_ambiguous {
            warnings::of_ambiguous_role(role.unwrap_or(self.recipe.role), notes);
        }
        let recipe = recipes.iter().find(|recipe| Some(recipe.role) == role);
        guesses.add(match role {
            Some(Role::Normal) => Guess::NormalByName,
            Some(Role::Mask) => Guess::MaskByName,
            Some(_) => Guess::DataByName,
            None if self.header.role.is_some() => Guess::RoleByFormat,
            None => Guess::NameOverruled,
        });
        Ok((*recipe.unwrap_or(&self.recipe), Some(decoded)))
    }

    fn cook(&self, guesses: &mut Guesses, notes: &mut Notes) -> Result<CookedTexture> {
        let (mut recipe, decoded) = self.settle_role(guesses, notes)?;
        if recipe.flip_is_guessed {
            guesses.add(Guess::DirectX);
        }
        // Blocks that the platform reads need no encoding at all.
        if let Source::File(file) = &self.source
            && let Some(kept) = reuse::keep_blocks(file, &exact::if_demanded(&recipe))?
        {
            warnings::of_alpha(kept.texture.opaque, &recipe, notes);
            return Ok(kept);
        }
        let decoded = match decoded {
            Some(decoded) => decoded,
            None => self.decode(&recipe)?,
        };
        warnings::of_source(&self.header, &decoded.images, &recipe, notes);
        if recipe.format.is_hdr() {
            return cook_hdr(decoded.prepare(&recipe)?, recipe, guesses, notes);
        }
        let prepared = decoded.prepare::<Bytes4>(&recipe)?;
        warnings::of_alpha(prepared.is_opaque(), &recipe, notes);
        // Art that would show the errors of block compression is kept exact.
        let sensitivity = exact::sensitivity(&prepared, &recipe, &self.header);
        let mut is_exact = exact::is_demanded(&recipe);
        if let Sensitivity::Exact(reason) = sensitivity {
            guesses.add(reason);
            is_exact = true;
            recipe.has_hard_edges |= matches!(reason, Guess::PixelArt | Guess::Table);
        }
        let cooked = if is_exact {
            let cooked = exact::cook(prepared, &recipe, guesses)?;
            warnings::of_shrinking(&cooked, &recipe, notes);
            cooked
        } else {
            cook(prepared, &recipe)?
        };
        let is_grainy = sensitivity == Sensitivity::Grainy && !is_exact;
        warnings::of_loss(&cooked, is_grainy, &recipe, notes);
        Ok(cooked)
    }
}

fn cook_hdr(
    prepared: Prepared<Halves4>,
    mut recipe: Recipe,
    guesses: &mut Guesses,
    notes: &mut Notes,
) -> Result<CookedTexture> {
    if recipe.is_strip {
        guesses.add(Guess::Table);
        recipe = exact::if_demanded(&recipe);
        if !recipe.format_is_forced {
            recipe.format = TextureFormat::Rgba16Float;
        }
    }
    // Skies often come with an alpha that is nearly 1, or 0, all over.
    let alphas = || prepared.pictures.iter().flat_map(|layer| &layer.texels).map(|texel| texel[3]);
    let has_shape = alphas().any(|alpha| alpha < f16::from_f32(0.99))
        && alphas().any(|alpha| alpha > f16::ZERO);
    let is_sky = recipe.cube || prepared.is_cube();
    if has_shape && !is_sky {
        if !recipe.holds_alpha() && !recipe.format_is_forced {
            recipe.format = TextureFormat::Rgba16Float;
        }
        warnings::of_alpha(false, &recipe, notes);
    } else if recipe.alpha == Alpha::Coverage && !recipe.premultiply {
        recipe.alpha = Alpha::Data;
    }
    let cooked = cook(prepared, &recipe)?;
    if recipe.is_strip {
        warnings::of_shrinking(&cooked, &recipe, notes);
    }
    Ok(cooked)
}

impl Job for TextureJob {
    const NAME: &'static str = "texture";
    const VERSION: u32 = 9;

    fn memory(&self) -> u64 {
        let recipe = self.likeliest_recipe();
        // Beside the decoded file: the top mip, a quarter of it in floats, the other mips, the output.
        let working = match recipe.format {
            _ if recipe.cube || recipe.height.is_some() => 48,
            _ if recipe.dither => 28,
            TextureFormat::Rgba16Float => 40,
            TextureFormat::Bc6h | TextureFormat::Rgb9e5 if self.header.is_premultiplied => 40,
            TextureFormat::Rgb9e5 => 28,
            format if format.is_hdr() => 20,
            TextureFormat::Rgba8 => 20,
            _ if exact::is_demanded(recipe) => 24,
            _ => 12,
        };
        self.header.texels * (u64::from(self.header.texel_len) + working)
    }

    fn cost(&self) -> Duration {
        cost::estimate(&self.source, self.likeliest_recipe(), &self.header)
    }

    fn run(self, notes: &mut Notes) -> Result<Vec<u8>> {
        let mut guesses = Guesses::default();
        let mut cooked = self.cook(&mut guesses, notes)?;
        if let (Source::File(file), Some(rule)) = (&self.source, &self.sprites)
            && cooked.texture.shape == Shape::Flat
        {
            let cuts =
                cut::sprites_of(cooked.texture.source_size(), decode::timeline(file)?, rule)?;
            cut::place_in_picture(cuts, &mut cooked.texture);
        }
        let mut writer = BlobWriter::new();
        if !guesses.is_empty() {
            writer.add_section(&guesses)?;
        }
        Ok(cooked.texture.write(writer, &cooked.mips)?)
    }
}
