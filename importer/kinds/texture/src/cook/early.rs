//! Encodes the top mip of a large PNG while the file still decodes, which only one thread can do.
//!
//! How a texture is encoded depends on all of its texels. So each band is encoded as the texels so far
//! suggest, and the cook takes from the [`HeadStart`] what turns out to be right.

use std::sync::{
    Arc,
    atomic::{AtomicBool, Ordering::Relaxed},
};

use lodestone_formats::texture::Shape;

use super::mip_chain;
use crate::{
    compose::{Decoded, SourceTexel},
    decode::{ImageHeader, decode_png_in_bands},
    encode::HeadStart,
    picture::Bytes4,
    settings::{recipe::Recipe, rule::Alpha},
};

/// Decodes `file` with a head start on `recipe`. Gives `None` if that is of no use.
pub(super) fn decode(file: &[u8], header: &ImageHeader, recipe: &Recipe) -> Option<Decoded> {
    let band_height = mip_chain::encoder(recipe, true).band_height(header.size[0])?;
    let frame = recipe.frame(header.size, recipe.format, Shape::Flat, recipe.sampling.wrap);
    let is_resized = recipe.capped(header.size) != header.size || frame.content != header.size;
    let is_remade = header.is_tagged || recipe.cube || recipe.height.is_some() || recipe.is_strip;
    if is_resized || is_remade || header.size[1] <= band_height || rayon::current_num_threads() == 1
    {
        return None;
    }
    let (head_start, has_alpha) = (HeadStart::default(), AtomicBool::new(false));
    let image = decode_png_in_bands(file, band_height, |band| {
        let band = Bytes4::prepare(band, recipe);
        has_alpha.fetch_or(recipe.holds_alpha() && !band.is_opaque(), Relaxed);
        let opaque = !has_alpha.load(Relaxed);
        // Clear texels will take their colour from rows that may not be there yet.
        let will_change = || recipe.premultiply || band.texels.iter().any(|texel| texel[3] == 0);
        if opaque || recipe.alpha != Alpha::Coverage || !will_change() {
            // The cook meets any error again, and reports it.
            head_start.add(mip_chain::encoder(recipe, opaque), band).ok();
        }
    })?;
    Some(Decoded::flat(image, Arc::new(head_start)))
}

#[cfg(test)]
mod tests {
    use std::io::Cursor;

    use image::{ImageFormat, RgbaImage};
    use lodestone_engine::Quality;
    use lodestone_formats::texture::{Role, Wrap};

    use super::*;
    use crate::{
        TextureUse,
        settings::{
            recipe::SourceClues,
            rule::{TexturePlatform, TextureRule},
        },
    };

    #[test]
    fn the_cook_takes_the_bands_that_were_encoded_early() {
        let pool = rayon::ThreadPoolBuilder::new().num_threads(2).build().unwrap();
        for alpha in [255, 100] {
            // The width needs padding.
            let image = RgbaImage::from_fn(1023, 1030, |x, y| [x as u8, y as u8, 9, alpha].into());
            let mut file = Vec::new();
            image.write_to(&mut Cursor::new(&mut file), ImageFormat::Png).unwrap();
            let header = crate::decode::header(&file).unwrap();
            let recipe = Recipe::new(
                &TexturePlatform::default(),
                Quality::Draft,
                &TextureRule { mips: Some(false), ..TextureRule::default() },
                TextureUse::new(Role::Color).wrap([Wrap::Clamp; 2]),
                &header,
                SourceClues { is_unused: true, ..SourceClues::default() },
            );
            let decoded = pool.install(|| decode(&file, &header, &recipe)).unwrap();
            let prepared = decoded.prepare::<Bytes4>(&recipe).unwrap();
            let head_start = prepared.head_start.clone();
            assert!(!head_start.is_empty());
            mip_chain::cook(prepared, &recipe).unwrap();
            assert!(head_start.is_empty());
        }
    }
}
