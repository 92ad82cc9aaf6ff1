//! What a texture is made from, and putting it together as layers of pixels.

mod atlas;
pub(super) mod cube;
pub(super) mod manifest;

use glam::Vec4;
use image::DynamicImage;
use lodestone_formats::texture::{Role, Shape, Sprite, Texture};
use rayon::prelude::*;
use serde::Serialize;

use super::{
    cooked::Cooked,
    decode::{self, Header},
    mips::resample::{Kernel, Resampler},
    picture::{Bytes4, Picture, Space, from_image},
    recipe::Recipe,
};
use crate::{Content, Error, Result};

/// The files behind one texture.
#[derive(Clone, Serialize)]
pub(super) enum Source {
    File(Content),
    Pixels {
        size: [u32; 2],
        rgba: Content,
    },
    Cube(Vec<Content>),
    Array(Vec<Content>),
    Channels(Box<[Channel; 4]>),
    Atlas {
        sprites: Vec<(String, Content)>,
        padding: u32,
    },
}

/// What fills one channel of a packed texture.
#[derive(Clone, Serialize)]
pub(super) enum Channel {
    Constant(f32),
    File {
        file: Content,
        channel: usize,
        invert: bool,
    },
}

/// A source's pixels, at its own size.
pub(super) struct Layers<T> {
    pub pictures: Vec<Picture<T>>,
    pub shape: Shape,
    pub sprites: Vec<Sprite>,
    pub most_mips: u32,
}

impl Source {
    /// What the files' headers say, taken together. Nothing is decoded.
    pub fn header(&self) -> Result<Header> {
        let header = match self {
            Self::File(file) => return decode::header(file),
            Self::Pixels { size, .. } => Header::plain(*size),
            Self::Cube(files) | Self::Array(files) => Header {
                layers: files.len() as u32,
                ..decode::header(&files[0])?
            },
            Self::Channels(channels) => {
                let mut header = Header::plain([1, 1]);
                for channel in channels.iter() {
                    if let Channel::File { file, .. } = channel {
                        let size = decode::header(file)?.size;
                        header.size = [0, 1].map(|axis| header.size[axis].max(size[axis]));
                    }
                }
                Header {
                    role: Some(Role::Data),
                    texel_len: 32,
                    ..header
                }
            }
            Self::Atlas { sprites, padding } => {
                let mut texels = 0;
                for (_, file) in sprites {
                    let size = decode::header(file)?.size;
                    texels += u64::from(size[0] + 2 * padding) * u64::from(size[1] + 2 * padding);
                }
                // The atlas's own size is known only once it is packed.
                return Header {
                    size: [Texture::MAX_SIZE; 2],
                    texels,
                    ..Header::plain([1, 1])
                }
                .checked();
            }
        };
        header.counted().checked()
    }

    pub fn layers<T: Cooked>(&self, recipe: &Recipe) -> Result<Layers<T>> {
        let space = recipe.space();
        let prepare = |image| T::prepare(image, recipe);
        let picture = |file: &Content| decode::first_layer(file).map(prepare);
        let mut layers = Layers {
            pictures: Vec::new(),
            shape: Shape::Flat,
            sprites: Vec::new(),
            most_mips: u32::MAX,
        };
        match self {
            Self::File(file) => {
                let (images, shape) = decode::layers(file)?;
                layers.pictures = images.into_iter().map(prepare).collect();
                layers.shape = shape;
            }
            Self::Pixels { size, rgba } => {
                let texels = bytemuck::cast_slice::<u8, Bytes4>(rgba).to_vec();
                let size = *size;
                layers.pictures = vec![prepare(Picture { size, texels }.into())];
            }
            Self::Cube(files) | Self::Array(files) => {
                layers.pictures = in_order(files.par_iter().map(picture))?;
                let is_cube = matches!(self, Self::Cube(_));
                layers.shape = if is_cube { Shape::Cube } else { Shape::Array };
            }
            Self::Channels(channels) => {
                let image = pack_channels(channels, self.header()?.size, recipe)?;
                layers.pictures = vec![prepare(image)];
            }
            Self::Atlas { sprites, padding } => {
                let named = |(name, file): &(String, Content)| Ok((name.clone(), picture(file)?));
                let sprites = in_order(sprites.par_iter().map(named))?;
                let (atlas, sprites) = atlas::pack(sprites, *padding, recipe, space)?;
                layers.pictures = vec![atlas];
                layers.sprites = sprites;
                layers.most_mips = atlas::mip_count(*padding);
            }
        }
        if recipe.cube && layers.shape != Shape::Cube {
            if layers.shape == Shape::Array || !layers.sprites.is_empty() {
                return Err(Error::new(
                    "texture-not-a-panorama",
                    "an array or an atlas cannot become a cube",
                )
                .help("remove `panorama` and `environment` from its settings"));
            }
            let panorama = &layers.pictures[0];
            let side = (panorama.size[0] / 4).clamp(1, recipe.max_size);
            layers.pictures = cube::from_panorama(panorama, side, space);
            layers.shape = Shape::Cube;
        }
        Ok(layers)
    }
}

/// Collects results so that the error is the first one's, whichever thread met one first.
pub(super) fn in_order<T: Send>(
    results: impl IndexedParallelIterator<Item = Result<T>>,
) -> Result<Vec<T>> {
    results.collect::<Vec<_>>().into_iter().collect()
}

/// Copies numbers as they are stored, with no change of colour space. Smaller files are stretched.
fn pack_channels(channels: &[Channel; 4], size: [u32; 2], recipe: &Recipe) -> Result<DynamicImage> {
    let mut packed = Picture::<[u16; 4]>::zeroed(size);
    let to_word = |value: f32| (value * 65_535.0 + 0.5) as u16;
    for (target, source) in channels.iter().enumerate() {
        match source {
            Channel::Constant(value) => packed.update(|texel| texel[target] = to_word(*value)),
            Channel::File {
                file,
                channel,
                invert,
            } => {
                let space = Space::default();
                let mut values: Picture<Vec4> =
                    from_image(&decode::first_layer(file)?, false, space);
                if values.size != size {
                    let (kernel, wrap) = (Kernel::Tent, recipe.sampling.wrap);
                    values = Resampler {
                        kernel,
                        wrap,
                        space,
                    }
                    .resample(&values, size);
                }
                for (texel, value) in packed.texels.iter_mut().zip(&values.texels) {
                    let word = to_word(value[*channel]);
                    texel[target] = if *invert { !word } else { word };
                }
            }
        }
    }
    let image = image::ImageBuffer::from_raw(size[0], size[1], packed.texels.into_flattened());
    Ok(DynamicImage::ImageRgba16(
        image.expect("a picture has a texel for each place"),
    ))
}
