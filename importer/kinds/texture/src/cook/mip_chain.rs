//! From prepared pictures to a texture's mips: fit, filter, encode, measure.

use glam::Vec4;
use lodestone_engine::Result;
use lodestone_formats::texture::{Channels, Environment, Shape, Texture, TextureFormat, Wrap};
use rayon::prelude::*;

use super::texel::EncodableTexel;
use crate::{
    compose::{Cell, Layers, Prepared, in_order},
    encode::{self, Encoder, HeadStart},
    fidelity::{Loss, Probes},
    mips::{
        self,
        coverage::Coverage,
        environment::{self, Sky},
    },
    picture::{
        Picture, Space, Texel,
        frame::Frame,
        resample::{Kernel, Resampler},
    },
    settings::{recipe::Recipe, rule::Alpha},
};

/// A cooked texture before it is a blob.
pub(super) struct CookedTexture {
    pub texture: Texture,
    /// Finest first.
    pub mips: Vec<Vec<u8>>,
    /// What encoding alone did to the top mip.
    pub encoding_loss: Loss,
    /// Whether it has fewer texels than its source, by a size cap.
    pub is_shrunk: bool,
}

pub(super) fn cook<T: EncodableTexel>(
    prepared: Prepared<T>,
    recipe: &Recipe,
) -> Result<CookedTexture> {
    let is_from_panorama = recipe.cube && !prepared.is_cube();
    let head_start = prepared.head_start.clone();
    let Layers { pictures, shape, mut sprites, cells, most_mips, source_size, shrunk } =
        prepared.compose(recipe)?;

    // Describe the texture first, so that one that is too large is refused before any work.
    // An atlas has seen to the cap itself.
    let size = if cells.is_empty() { recipe.capped(pictures[0].size) } else { pictures[0].size };
    let mut texture = Texture::new(recipe.format, size);
    texture.resized_from = source_size.filter(|&size| size != texture.size);
    let is_shrunk = shrunk.is_some() || texture.size != pictures[0].size;
    texture.sampling = recipe.sampling;
    if shape == Shape::Cube || !cells.is_empty() {
        texture.sampling.wrap = [Wrap::Clamp; 2];
    }
    let frame = recipe.frame(texture.size, recipe.format, shape, texture.sampling.wrap);
    texture.stored_size = frame.stored;
    texture.uv_scale = frame.uv_scale();
    texture.srgb = recipe.srgb();
    texture.role = recipe.role;
    texture.channels = recipe.channels();
    texture.shape = shape;
    texture.layers = pictures.len() as u32;
    texture.own_sprite = sprites.extract_if(.., |sprite| sprite.name.is_empty()).next();
    texture.sprites = sprites;
    texture.opaque = !recipe.holds_alpha() || pictures.iter().all(T::is_opaque);
    // BC1's clear texels are black, which is what premultiplied means for one bit of alpha.
    texture.premultiplied =
        !texture.opaque && (recipe.premultiply || recipe.format == TextureFormat::Bc1);
    let count = if recipe.environment {
        environment::mip_count(frame.stored[0])
    } else if recipe.mips {
        Texture::full_mip_count(frame.stored).min(most_mips)
    } else {
        1
    };
    encode::check_len(&texture, count)?;

    let plan = MipPlan { texture: &texture, recipe, frame, cells: &cells, head_start: &head_start };
    // Take from the source what the result is later compared with, since fitting consumes it.
    let coverages: Vec<_> = pictures.iter().map(|picture| T::coverage(picture, &plan)).collect();
    let resampled = pictures[0].size != frame.content;
    let all_texels = pictures.len() * pictures[0].texels.len();
    let probes: Vec<Probes> = match shrunk {
        Some(probes) => vec![probes],
        None if resampled && !is_from_panorama => {
            let probes = pictures.iter().map(|layer| T::probes(layer, all_texels));
            probes.filter(|probes| !probes.is_empty()).collect()
        }
        None => Vec::new(),
    };

    // Bring each layer to the stored size, and filter its mips from that.
    let tops = pictures.into_iter().map(|picture| plan.fit(picture));
    let (chains, environment) = if recipe.environment {
        let (chains, environment) = plan.prefilter(tops.collect(), count);
        (chains, Some(environment))
    } else {
        let filter = plan.resampler(Kernel::CatmullRom);
        (tops.map(|top| mips::chain(top, count, filter)).collect(), None)
    };

    // Encode all mips of all layers at once. Sampled blocks are copied first, to measure the loss.
    let samples: Vec<_> =
        chains.iter().filter_map(|chain: &Vec<Picture<T>>| T::sample(&chain[0], &plan)).collect();
    let encode_layer = |(chain, coverage): (Vec<Picture<T>>, Option<Coverage>)| {
        in_order(chain.into_par_iter().enumerate().map(|(mip, picture)| {
            let is_source = mip == 0 && !resampled;
            T::encode(picture, &plan, is_source, coverage.as_ref().filter(|_| !is_source))
        }))
    };
    let layers = in_order(chains.into_par_iter().zip(coverages).map(encode_layer))?;

    // Warnings go by what encoding lost. The recorded PSNR also counts resampling, if there was any.
    let mut encoding_loss = Loss::default();
    for (sample, mips) in samples.iter().zip(&layers) {
        encoding_loss = encoding_loss.plus(sample.loss(&texture, &mips[0], plan.covers())?);
    }
    let mut whole_loss = if probes.is_empty() { encoding_loss } else { Loss::default() };
    for (probes, mips) in probes.into_iter().zip(&layers) {
        whole_loss = whole_loss.plus(plan.loss(probes, &mips[0])?);
    }
    texture.squared_error = (!samples.is_empty()).then(|| whole_loss.squared_error());

    // A stored mip holds that mip of every layer, one after another.
    let mut layers = layers.into_iter();
    let mut mips = layers.next().unwrap_or_default();
    for layer in layers {
        mips.iter_mut().zip(layer).for_each(|(mip, bytes)| mip.extend(bytes));
    }
    texture.environment = environment;
    Ok(CookedTexture { texture, mips, encoding_loss, is_shrunk })
}

/// What every layer and mip of one texture shares.
pub(super) struct MipPlan<'a> {
    pub texture: &'a Texture,
    pub recipe: &'a Recipe,
    pub frame: Frame,
    /// Those of an atlas.
    pub cells: &'a [Cell],
    pub head_start: &'a HeadStart,
}

impl MipPlan<'_> {
    pub fn covers(&self) -> bool {
        self.recipe.alpha == Alpha::Coverage && !self.texture.opaque
    }

    /// What resampling and encoding together did to one layer of the top mip.
    pub fn loss(&self, mut probes: Probes, encoded: &[u8]) -> Result<Loss> {
        if self.covers() && self.recipe.premultiply {
            let size = [probes.texels.len() as u32, 1];
            let mut row = Picture { size, texels: probes.texels };
            row.premultiply(self.texture.srgb);
            probes.texels = row.texels;
        }
        probes.loss(self.texture, encoded, self.covers(), self.recipe.nearest)
    }

    /// Uses `sharp` where ringing and reach do no harm.
    fn resampler(&self, sharp: Kernel) -> Resampler {
        let texture = self.texture;
        let kernel = if self.recipe.has_hard_edges || !self.cells.is_empty() {
            Kernel::Box
        } else if self.covers() || texture.format.is_hdr() {
            Kernel::Tent
        } else {
            sharp
        };
        let space = Space { weighted: self.covers(), ..self.recipe.space() };
        Resampler { kernel, wrap: texture.sampling.wrap, space }
    }

    /// A layer at the stored size.
    fn fit<T: Texel>(&self, mut picture: Picture<T>) -> Picture<T> {
        if picture.size != self.frame.content {
            picture = self.resampler(Kernel::Lanczos).resample(&picture, self.frame.content);
        }
        picture.reframed(self.frame.stored)
    }

    /// Each face's mips, from a mirror's view of the sky to a wholly rough surface's.
    fn prefilter<T: Texel>(
        &self,
        faces: Vec<Picture<T>>,
        count: u32,
    ) -> (Vec<Vec<Picture<T>>>, Environment) {
        let space = self.resampler(Kernel::Tent).space;
        let sky = Sky::new(faces.iter().map(|face| face.convert::<Vec4>(space)).collect());
        let chain = |(face, top): (usize, Picture<T>)| {
            let blurred = (1..count).map(|mip| {
                let roughness = mip as f32 / (count - 1) as f32;
                sky.blurred(face, mip, roughness, self.recipe.quality).convert(space)
            });
            std::iter::once(top).chain(blurred).collect()
        };
        (faces.into_par_iter().enumerate().map(chain).collect(), sky.irradiance)
    }

    pub fn encoder(&self) -> Encoder {
        encoder(self.recipe, self.texture.opaque)
    }
}

/// How the mips of a texture are encoded.
pub(super) fn encoder(recipe: &Recipe, opaque: bool) -> Encoder {
    Encoder {
        format: recipe.format,
        srgb: recipe.srgb(),
        quality: recipe.quality,
        normal: recipe.channels() == Channels::NormalRa,
        opaque,
        exact_alpha: recipe.exact_alpha.unwrap_or(recipe.alpha == Alpha::Coverage && !opaque),
        cutoff: recipe.cutoff.unwrap_or(0.5),
        rdo: recipe.rdo,
    }
}
