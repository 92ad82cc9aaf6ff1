//! From a decoded image to texels whose channels suit the role.

use half::f16;
use image::DynamicImage;
use lodestone_formats::texture::Role;

use crate::{
    fidelity::Probes,
    picture::{self, Bytes4, Halves4, Picture, Space, Texel, dither::dithered, normal},
    settings::{recipe::Recipe, rule::Alpha},
};

/// A texel that sources are converted to: bytes, or half floats for an HDR format.
pub(crate) trait SourceTexel: Texel {
    /// A decoded image, with its channels arranged for the role.
    fn prepare(image: DynamicImage, recipe: &Recipe) -> Picture<Self>;

    fn is_opaque(picture: &Picture<Self>) -> bool;

    /// Whether its alpha is above zero.
    fn is_visible(&self) -> bool;

    /// What resampling is measured against, for one picture of a source that has `all_texels`.
    fn probes(_source: &Picture<Self>, _all_texels: usize) -> Probes {
        Probes::default()
    }
}

/// The steps of [`SourceTexel::prepare`] that are the same for any type of sample.
fn arrange<S>(picture: &mut Picture<[S; 4]>, recipe: &Recipe, one: S)
where
    S: Copy + Sync + std::ops::Sub<Output = S>,
    [S; 4]: Texel,
{
    if recipe.role == Role::Mask {
        picture.update(|texel| *texel = [texel[0], texel[0], texel[0], one]);
    } else if recipe.alpha == Alpha::None {
        picture.update(|texel| texel[3] = one);
    }
    if recipe.flip_green {
        picture.update(|texel| texel[1] = one - texel[1]);
    }
}

impl SourceTexel for Bytes4 {
    fn prepare(image: DynamicImage, recipe: &Recipe) -> Picture<Self> {
        let has_words = !picture::is_float(&image)
            && image.color().bytes_per_pixel() > image.color().channel_count();
        let mut picture = match recipe.height {
            Some(height) if recipe.dither => {
                dithered(&normal::from_heights(&image, height, recipe.sampling.wrap))
            }
            Some(height) => normal::from_heights(&image, height, recipe.sampling.wrap),
            // BC4 and BC5 have no sRGB variant, so a colour's light is stored as it is.
            None if recipe.is_light() && !recipe.srgb() => {
                picture::from_image(&image, true, Space::default())
            }
            None if recipe.dither && has_words => {
                dithered(&picture::from_image(&image, false, Space::default()))
            }
            None => picture::to_bytes(image, recipe.srgb()),
        };
        if recipe.role == Role::Normal {
            normal::tidy(&mut picture);
        }
        arrange(&mut picture, recipe, 255);
        picture
    }

    fn is_opaque(picture: &Picture<Self>) -> bool {
        picture.is_opaque()
    }

    fn is_visible(&self) -> bool {
        self[3] > 0
    }

    fn probes(source: &Picture<Self>, all_texels: usize) -> Probes {
        Probes::of(source, all_texels)
    }
}

impl SourceTexel for Halves4 {
    fn prepare(image: DynamicImage, recipe: &Recipe) -> Picture<Self> {
        let space = Space { weighted: false, ..recipe.space() };
        let mut picture = match recipe.height {
            Some(height) => normal::from_heights(&image, height, recipe.sampling.wrap),
            None => picture::from_image(&image, recipe.is_light(), space),
        };
        arrange(&mut picture, recipe, f16::ONE);
        picture
    }

    fn is_opaque(picture: &Picture<Self>) -> bool {
        picture.texels.iter().all(|texel| texel[3] == f16::ONE)
    }

    fn is_visible(&self) -> bool {
        self[3] > f16::ZERO
    }
}
