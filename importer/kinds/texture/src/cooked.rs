//! The steps of a cook that differ between bytes and half floats.

use glam::Vec4;
use half::f16;
use image::DynamicImage;
use lodestone_engine::Result;
use lodestone_formats::texture::{Role, TextureFormat};
use rayon::prelude::*;

use super::{
    cook::Plan,
    decode,
    fidelity::{Probes, Sample},
    mips::{bleed::bleed, coverage::Coverage, normal},
    picture::{self, Bytes4, Halves4, Picture, Space, Texel},
    recipe::Recipe,
    settings::Alpha,
};

/// A texel that an encoder takes.
pub(super) trait Cooked: Texel {
    /// A decoded image, with its channels arranged for the role.
    fn prepare(image: DynamicImage, recipe: &Recipe) -> Picture<Self>;

    fn is_opaque(picture: &Picture<Self>) -> bool;

    /// What an alpha test leaves of a source.
    fn coverage(source: &Picture<Self>, plan: &Plan<'_>) -> Option<Coverage>;

    /// What the top mip's encoding is measured against.
    fn sample(top: &Picture<Self>, plan: &Plan<'_>) -> Option<Sample>;

    /// What resampling is measured against, for one picture of a source that has `all_texels`.
    fn probes(source: &Picture<Self>, all_texels: usize) -> Probes;

    /// One mip's bytes. `is_source` says that it was never filtered.
    fn encode(
        mip: Picture<Self>,
        plan: &Plan<'_>,
        is_source: bool,
        coverage: Option<Coverage>,
    ) -> Result<Vec<u8>>;
}

/// The steps of [`Cooked::prepare`] that are the same for any type of sample.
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

impl Cooked for Bytes4 {
    fn prepare(image: DynamicImage, recipe: &Recipe) -> Picture<Self> {
        let mut picture = match recipe.height {
            Some(height) => normal::from_heights(&image, height, recipe.sampling.wrap),
            // BC4 and BC5 have no sRGB variant, so a colour's light is stored as it is.
            None if recipe.is_light() && !recipe.srgb() => {
                picture::from_image(&image, true, Space::default())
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
        let words = |row: &[Self]| {
            row.iter()
                .fold(!0, |all, &texel| all & u32::from_le_bytes(texel))
        };
        picture
            .texels
            .par_chunks(1 << 16)
            .all(|row| words(row) >> 24 == 255)
    }

    fn coverage(source: &Picture<Self>, plan: &Plan<'_>) -> Option<Coverage> {
        let cutoff = plan.recipe.cutoff.filter(|_| plan.covers())?;
        Some(Coverage::of(source, cutoff))
    }

    fn sample(top: &Picture<Self>, plan: &Plan<'_>) -> Option<Sample> {
        // Plain texels lose nothing, so a sample of them says as much as all would.
        let is_whole =
            plan.recipe.exact == Some(true) && plan.texture.format != TextureFormat::Rgba8;
        let mut sample = Sample::of(top, plan.texture, is_whole);
        if plan.covers() && plan.recipe.premultiply {
            premultiply(&mut sample.strip, plan.texture.srgb);
        }
        Some(sample)
    }

    fn probes(source: &Picture<Self>, all_texels: usize) -> Probes {
        Probes::of(source, all_texels)
    }

    fn encode(
        mip: Picture<Self>,
        plan: &Plan<'_>,
        is_source: bool,
        coverage: Option<Coverage>,
    ) -> Result<Vec<u8>> {
        let Some(coverage) = coverage else {
            return encode_bytes(mip, plan, is_source);
        };
        // Compression moves alpha too. So check what a GPU would see, and if that is off, try again
        // with alpha further from the threshold and the aim corrected by the miss.
        let content = plan.frame.content_of(mip.size);
        let tolerance = (0.5 / f64::from(content[0] * content[1])).max(0.005);
        let mut aim = coverage;
        let mut best = (f64::INFINITY, Vec::new());
        for margin in [2, 8, 24, 24, 64, 64, 127, 127] {
            let mut attempt = mip.clone();
            aim.restore(&mut attempt, content, margin);
            let bytes = encode_bytes(attempt, plan, is_source)?;
            let seen = decode::cooked(plan.texture, mip.size, &bytes)?;
            let miss = coverage.measure(&seen, content) - coverage.share;
            if miss.abs() < best.0 {
                best = (miss.abs(), bytes);
            }
            if best.0 <= tolerance {
                break;
            }
            aim.share -= miss / 2.0;
        }
        Ok(best.1)
    }
}

impl Cooked for Halves4 {
    fn prepare(image: DynamicImage, recipe: &Recipe) -> Picture<Self> {
        let space = Space {
            weighted: false,
            ..recipe.space()
        };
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

    fn coverage(_: &Picture<Self>, _: &Plan<'_>) -> Option<Coverage> {
        None
    }

    fn sample(_: &Picture<Self>, _: &Plan<'_>) -> Option<Sample> {
        None
    }

    fn probes(_: &Picture<Self>, _: usize) -> Probes {
        Probes::default()
    }

    fn encode(
        mut mip: Picture<Self>,
        plan: &Plan<'_>,
        _: bool,
        _: Option<Coverage>,
    ) -> Result<Vec<u8>> {
        if plan.texture.premultiplied {
            premultiply(&mut mip, false);
        }
        plan.encoder().halves(mip)
    }
}

/// Settles what lies under a mip's alpha, then encodes it.
fn encode_bytes(mut mip: Picture<Bytes4>, plan: &Plan<'_>, is_source: bool) -> Result<Vec<u8>> {
    let lossless = is_source && plan.recipe.keeps_hidden_colors;
    if plan.covers() && plan.recipe.premultiply {
        premultiply(&mut mip, plan.texture.srgb);
    } else if plan.covers() && plan.recipe.bleed.unwrap_or(!lossless) {
        // A fill would only make a sprite's plain texels compress worse.
        let is_plain =
            plan.recipe.exact == Some(true) && plan.texture.format == TextureFormat::Rgba8;
        let fills_far = !is_plain || plan.recipe.bleed == Some(true);
        bleed(&mut mip, plan.texture.sampling.wrap, fills_far);
    }
    plan.encoder().bytes(mip)
}

pub(super) fn premultiply<T: Texel>(picture: &mut Picture<T>, srgb: bool) {
    let straight = Space {
        srgb,
        ..Space::default()
    };
    let weighted = Space {
        weighted: true,
        ..straight
    };
    let width = picture.width();
    picture.par_rows_mut().for_each_init(
        || vec![Vec4::ZERO; width],
        |values, row| {
            T::load(row, weighted, values);
            T::store(values, straight, row);
        },
    );
}
