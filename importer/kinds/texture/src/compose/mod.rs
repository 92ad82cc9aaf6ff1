//! What a texture is made from, and putting it together as layers of pixels.

mod atlas;
pub(crate) mod cut;
mod prepare;
pub(crate) mod sheet;

use std::sync::Arc;

use glam::Vec4;
use image::DynamicImage;
use lodestone_engine::{Content, Error, Result};
use lodestone_formats::texture::{Role, Shape, Sprite};
use rayon::prelude::*;
use serde::Serialize;

use self::sheet::{CutSheet, Sheet};
pub(crate) use self::{atlas::Cell, prepare::SourceTexel};
use crate::{
    decode::{self, DecodedImage, ImageHeader},
    encode::HeadStart,
    fidelity::Probes,
    picture::{
        Bytes4, Picture, Space, cube, from_image,
        resample::{Kernel, Resampler},
    },
    settings::recipe::Recipe,
};

/// The files behind one texture.
#[derive(Clone, Serialize)]
pub(crate) enum Source {
    File(Content),
    Pixels { size: [u32; 2], rgba: Content },
    Cube(Vec<Content>),
    Array(Vec<Content>),
    Channels(Box<[Channel; 4]>),
    Sheet(Sheet),
}

/// What fills one channel of a packed texture.
#[derive(Clone, Serialize)]
pub(crate) enum Channel {
    Constant(f32),
    File { file: Content, channel: usize, invert: bool },
}

/// How a source's pictures make one texture.
#[derive(Clone)]
pub(crate) enum Arrangement {
    Layers(Shape),
    Atlas(Arc<CutSheet>),
}

/// A source's pictures as its files hold them.
pub(crate) struct Decoded {
    pub images: Vec<DecodedImage>,
    arrangement: Arrangement,
    head_start: Arc<HeadStart>,
}

/// A source's pictures with their channels arranged for a role.
#[derive(Clone)]
pub(crate) struct Prepared<T> {
    pub pictures: Vec<Picture<T>>,
    pub arrangement: Arrangement,
    pub head_start: Arc<HeadStart>,
}

/// A texture's layers, at the source's own size.
pub(crate) struct Layers<T> {
    pub pictures: Vec<Picture<T>>,
    pub shape: Shape,
    /// Sorted by name. One with no name is the source's own.
    pub sprites: Vec<Sprite>,
    /// The parts of an atlas that must stay apart.
    pub cells: Vec<Cell>,
    pub most_mips: u32,
    /// The size of the source, if it is one picture or a stack of them.
    pub source_size: Option<[u32; 2]>,
    /// Texels of an atlas's sprites, if those had to be shrunk.
    pub shrunk: Option<Probes>,
}

impl Source {
    /// What the files' headers say, taken together. Nothing is decoded.
    ///
    /// Several files count as tagged, since any of them may be.
    pub fn header(&self) -> Result<ImageHeader> {
        let header = match self {
            Self::File(file) => return decode::header(file),
            Self::Pixels { size, .. } => ImageHeader::plain(*size),
            Self::Cube(files) | Self::Array(files) => ImageHeader {
                layers: files.len() as u32,
                is_tagged: true,
                ..decode::header(&files[0])?
            },
            Self::Channels(channels) => {
                let mut header = ImageHeader::plain([1, 1]);
                for channel in channels.iter() {
                    if let Channel::File { file, .. } = channel {
                        let size = decode::header(file)?.size;
                        header.size = [0, 1].map(|axis| header.size[axis].max(size[axis]));
                    }
                }
                ImageHeader { role: Some(Role::Data), texel_len: 32, is_tagged: true, ..header }
            }
            Self::Sheet(sheet) => return sheet.header(),
        };
        header.counted().checked()
    }

    pub fn decode(&self, recipe: &Recipe) -> Result<Decoded> {
        let image = |file: &Content| decode::first_layer(file, recipe.tagging);
        let layers = |images, shape| (images, Arrangement::Layers(shape));
        let flat = |pixels: DynamicImage| layers(vec![pixels.into()], Shape::Flat);
        let (images, arrangement) = match self {
            Self::File(file) => {
                let (images, shape) = decode::layers(file, recipe.tagging)?;
                layers(images, shape)
            }
            Self::Pixels { size, rgba } => {
                let texels = bytemuck::cast_slice::<u8, Bytes4>(rgba).to_vec();
                let size = *size;
                flat(Picture { size, texels }.into())
            }
            Self::Cube(files) => layers(in_order(files.par_iter().map(image))?, Shape::Cube),
            Self::Array(files) => layers(in_order(files.par_iter().map(image))?, Shape::Array),
            Self::Channels(channels) => flat(pack_channels(channels, self.header()?.size, recipe)?),
            Self::Sheet(sheet) => {
                let (images, sheet) = sheet.decode(recipe.tagging)?;
                (images, Arrangement::Atlas(Arc::new(sheet)))
            }
        };
        Ok(Decoded { images, arrangement, head_start: Arc::default() })
    }
}

impl Decoded {
    /// One picture with no tags, and the blocks that were encoded while it was decoded.
    pub fn flat(pixels: DynamicImage, head_start: Arc<HeadStart>) -> Self {
        let arrangement = Arrangement::Layers(Shape::Flat);
        Self { images: vec![pixels.into()], arrangement, head_start }
    }

    pub fn prepare<T: SourceTexel>(self, recipe: &Recipe) -> Result<Prepared<T>> {
        let prepare = |image: DecodedImage| {
            let pixels = if recipe.is_light() { image.into_light()? } else { image.pixels };
            Ok(T::prepare(pixels, recipe))
        };
        Ok(Prepared {
            pictures: in_order(self.images.into_par_iter().map(prepare))?,
            arrangement: self.arrangement,
            head_start: self.head_start,
        })
    }
}

impl<T: SourceTexel> Prepared<T> {
    pub fn is_opaque(&self) -> bool {
        self.pictures.iter().all(T::is_opaque)
    }

    pub fn is_cube(&self) -> bool {
        matches!(self.arrangement, Arrangement::Layers(Shape::Cube))
    }

    pub fn compose(self, recipe: &Recipe) -> Result<Layers<T>> {
        let space = recipe.space();
        let mut layers = match self.arrangement {
            Arrangement::Layers(shape) => Layers {
                source_size: Some(self.pictures[0].size),
                pictures: self.pictures,
                shape,
                sprites: Vec::new(),
                cells: Vec::new(),
                most_mips: u32::MAX,
                shrunk: None,
            },
            Arrangement::Atlas(sheet) => atlas::pack(self.pictures, &sheet, recipe)?,
        };
        // The headers agreed, but they gave each size the right way up.
        let size = layers.pictures[0].size;
        if layers.pictures.iter().any(|picture| picture.size != size) {
            let message = "its layers differ in size once their orientation tags are ignored";
            return Err(Error::new("texture-manifest", message).help("remove `ignore_tags`"));
        }
        if recipe.cube && layers.shape != Shape::Cube {
            if layers.shape == Shape::Array || !layers.sprites.is_empty() {
                return Err(Error::new(
                    "texture-not-a-panorama",
                    "an array, an atlas or an animation cannot become a cube",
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
pub(crate) fn in_order<T: Send>(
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
            Channel::File { file, channel, invert } => {
                let space = Space::default();
                let image = decode::first_layer(file, recipe.tagging)?;
                let mut values: Picture<Vec4> = from_image(&image.pixels, false, space);
                drop(image);
                if values.size != size {
                    let (kernel, wrap) = (Kernel::Tent, recipe.sampling.wrap);
                    values = Resampler { kernel, wrap, space }.resample(&values, size);
                }
                for (texel, value) in packed.texels.iter_mut().zip(&values.texels) {
                    let word = to_word(value[*channel]);
                    texel[target] = if *invert { !word } else { word };
                }
            }
        }
    }
    let image = image::ImageBuffer::from_raw(size[0], size[1], packed.texels.into_flattened());
    Ok(DynamicImage::ImageRgba16(image.expect("a picture has a texel for each place")))
}
