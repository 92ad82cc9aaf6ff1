//! The texture job: decode, fit, filter, encode.

use std::time::Duration;

use glam::Vec4;
use lodestone_formats::texture::{Channels, Filter, Shape, Texture, TextureFormat, Wrap};
use rayon::prelude::*;
use serde::Serialize;

use super::{
    compose::{Layers, Source, in_order},
    cooked::Cooked,
    cost,
    decode::Header,
    encode::{self, Encoder},
    mips::{
        self, Frame,
        coverage::Coverage,
        environment::{self, Sky},
        resample::{Kernel, Resampler},
    },
    picture::{Bytes4, Halves4, Picture, Space, Texel},
    recipe::Recipe,
    reuse,
    settings::Alpha,
};
use crate::{Job, Notes, Result};

#[derive(Serialize)]
pub(super) struct TextureJob {
    source: Source,
    recipe: Recipe,
    #[serde(skip)]
    memory: u64,
    #[serde(skip)]
    cost: Duration,
}

impl TextureJob {
    pub fn new(source: Source, recipe: Recipe, header: &Header) -> Self {
        // Beside the decoded file: the top mip, a quarter of it in floats, the other mips, the output.
        let working = match recipe.format {
            _ if recipe.cube || recipe.height.is_some() => 48,
            TextureFormat::Rgba16Float => 40,
            format if format.is_hdr() => 20,
            TextureFormat::Rgba8 => 20,
            _ => 12,
        };
        Self {
            cost: cost::estimate(&source, &recipe, header),
            source,
            recipe,
            memory: header.texels * (u64::from(header.texel_len) + working),
        }
    }
}

impl Job for TextureJob {
    const NAME: &'static str = "texture";
    const VERSION: u32 = 2;

    fn memory(&self) -> u64 {
        self.memory
    }

    fn cost(&self) -> Duration {
        self.cost
    }

    fn run(self, notes: &mut Notes) -> Result<Vec<u8>> {
        let kept = match &self.source {
            Source::File(file) => reuse::keep_blocks(file, &self.recipe)?,
            _ => None,
        };
        let (texture, mips) = match kept {
            Some(kept) => kept,
            None => cook(&self.source, &self.recipe)?,
        };
        let asked_for_bc1 = self.recipe.format == TextureFormat::Bc1;
        if asked_for_bc1 && !texture.opaque && self.recipe.cutoff.is_none() {
            notes.warn(
                "texture-alpha-reduced",
                "BC1 keeps one bit of alpha and no colour under it; set `alpha_cutoff` if that is \
                 meant, `alpha = \"none\"` to drop alpha, or use BC7",
            );
        }
        Ok(texture.to_blob(&mips)?)
    }
}

/// A descriptor and its mips, finest first.
pub(super) type Parts = (Texture, Vec<Vec<u8>>);

pub(super) fn cook(source: &Source, recipe: &Recipe) -> Result<Parts> {
    if recipe.format.is_hdr() {
        cook_layers::<Halves4>(source.layers(recipe)?, recipe)
    } else {
        cook_layers::<Bytes4>(source.layers(recipe)?, recipe)
    }
}

fn cook_layers<T: Cooked>(layers: Layers<T>, recipe: &Recipe) -> Result<Parts> {
    let Layers {
        pictures,
        shape,
        sprites,
        most_mips,
    } = layers;
    let mut texture = Texture::new(recipe.format, recipe.capped(pictures[0].size));
    texture.sampling = recipe.sampling;
    if shape == Shape::Cube || !sprites.is_empty() {
        texture.sampling.wrap = [Wrap::Clamp; 2];
    }
    let frame = Frame::new(texture.size, recipe.format, shape, texture.sampling.wrap);
    texture.stored_size = frame.stored;
    texture.uv_scale = frame.uv_scale();
    texture.srgb = recipe.srgb();
    texture.role = recipe.role;
    texture.channels = recipe.channels();
    texture.shape = shape;
    texture.layers = pictures.len() as u32;
    texture.sprites = sprites;
    let has_alpha = !matches!(
        recipe.format,
        TextureFormat::Bc4 | TextureFormat::Bc5 | TextureFormat::Bc6h
    );
    texture.opaque = !has_alpha || pictures.iter().all(T::is_opaque);
    // BC1's clear texels are black, which is what premultiplied means for one bit of alpha.
    texture.premultiplied =
        !texture.opaque && (recipe.premultiply || recipe.format == TextureFormat::Bc1);
    let count = match recipe.mips {
        true if recipe.environment => environment::mip_count(frame.stored[0]),
        true => Texture::full_mip_count(frame.stored).min(most_mips),
        false => 1,
    };
    encode::check_len(&texture, count)?;

    let plan = Plan {
        texture: &texture,
        recipe,
        frame,
    };
    let coverages: Vec<_> = pictures
        .iter()
        .map(|picture| T::coverage(picture, &plan))
        .collect();
    let resampled = pictures[0].size != frame.content;
    let tops = pictures.into_iter().map(|picture| plan.fit(picture));
    let (chains, environment) = if recipe.environment {
        let (chains, environment) = plan.prefilter(tops.collect(), count);
        (chains, Some(environment))
    } else {
        let filter = plan.resampler(Kernel::CatmullRom);
        (
            tops.map(|top| mips::chain(top, count, filter)).collect(),
            None,
        )
    };

    let samples: Vec<_> = (chains.iter())
        .filter_map(|chain: &Vec<Picture<T>>| T::sample(&chain[0], &plan))
        .collect();
    let encode_layer = |(chain, coverage): (Vec<Picture<T>>, Option<Coverage>)| {
        in_order(chain.into_par_iter().enumerate().map(|(mip, picture)| {
            let is_source = mip == 0 && !resampled;
            T::encode(picture, &plan, is_source, coverage.filter(|_| !is_source))
        }))
    };
    let layers = in_order(chains.into_par_iter().zip(coverages).map(encode_layer))?;
    let errors = (samples.iter().zip(&layers))
        .map(|(sample, mips)| sample.squared_error(&texture, &mips[0], plan.covers()));
    let errors = errors.sum::<Result<f32>>()?;
    texture.squared_error = (!samples.is_empty()).then(|| errors / samples.len() as f32);

    let mut layers = layers.into_iter();
    let mut mips = layers.next().unwrap_or_default();
    for layer in layers {
        mips.iter_mut()
            .zip(layer)
            .for_each(|(mip, bytes)| mip.extend(bytes));
    }
    texture.environment = environment;
    Ok((texture, mips))
}

/// What every layer and mip of one texture shares.
pub(super) struct Plan<'a> {
    pub texture: &'a Texture,
    pub recipe: &'a Recipe,
    pub frame: Frame,
}

impl Plan<'_> {
    pub fn covers(&self) -> bool {
        self.recipe.alpha == Alpha::Coverage && !self.texture.opaque
    }

    /// Uses `sharp` where ringing and reach do no harm.
    fn resampler(&self, sharp: Kernel) -> Resampler {
        let texture = self.texture;
        let kernel = if texture.sampling.filter == Filter::Nearest || !texture.sprites.is_empty() {
            Kernel::Box
        } else if self.covers() || texture.format.is_hdr() {
            Kernel::Tent
        } else {
            sharp
        };
        let space = Space {
            weighted: self.covers(),
            ..self.recipe.space()
        };
        let wrap = texture.sampling.wrap;
        Resampler {
            kernel,
            wrap,
            space,
        }
    }

    /// A layer at the stored size.
    fn fit<T: Texel>(&self, mut picture: Picture<T>) -> Picture<T> {
        if picture.size != self.frame.content {
            picture = self
                .resampler(Kernel::Lanczos)
                .resample(&picture, self.frame.content);
        }
        picture.reframed(self.frame.stored)
    }

    /// Each face's mips, from a mirror's view of the sky to a wholly rough surface's.
    fn prefilter<T: Texel>(
        &self,
        faces: Vec<Picture<T>>,
        count: u32,
    ) -> (
        Vec<Vec<Picture<T>>>,
        lodestone_formats::texture::Environment,
    ) {
        let space = self.resampler(Kernel::Tent).space;
        let sky = Sky::new(
            faces
                .iter()
                .map(|face| face.convert::<Vec4>(space))
                .collect(),
        );
        let chain = |(face, top): (usize, Picture<T>)| {
            let blurred = (1..count).map(|mip| {
                let roughness = mip as f32 / (count - 1) as f32;
                sky.blurred(face, mip, roughness, self.recipe.quality)
                    .convert(space)
            });
            std::iter::once(top).chain(blurred).collect()
        };
        (
            faces.into_par_iter().enumerate().map(chain).collect(),
            sky.environment(),
        )
    }

    pub fn encoder(&self) -> Encoder {
        Encoder {
            format: self.texture.format,
            srgb: self.texture.srgb,
            quality: self.recipe.quality,
            normal: self.texture.channels == Channels::NormalRa,
            opaque: self.texture.opaque,
            exact_alpha: self.recipe.exact_alpha.unwrap_or(self.covers()),
            cutoff: self.recipe.cutoff.unwrap_or(0.5),
            rdo: self.recipe.rdo,
        }
    }
}
