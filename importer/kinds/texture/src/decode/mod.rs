//! Files to pixels. A file's kind is told from its bytes, never from its name.

mod blocks;
pub(super) mod container;
pub(super) mod dds;
mod jpeg;
pub(super) mod ktx;
mod odd_tiff;
mod openexr;
mod psd;
mod raster;
mod tags;
mod tga;

use std::fmt;

use image::{DynamicImage, ImageBuffer, ImageFormat, Luma, RgbaImage};
use lodestone_engine::{Error, Result};
use lodestone_formats::texture::{Role, Shape, Texture};
use rayon::prelude::*;

pub(super) use self::tags::Colors;
use self::{
    container::{Container, Encoding},
    tags::Tags,
};
use super::picture::{Bytes4, Picture, is_float, to_bytes};

/// The most texels in all the layers of one texture.
const MAX_TEXELS: u64 = 1 << 29;

/// What is known of a file before it is decoded.
#[derive(Clone, Copy, Debug)]
pub(super) struct Header {
    /// The right way up.
    pub size: [u32; 2],
    pub layers: u32,
    /// In all layers.
    pub texels: u64,
    /// The bytes in a decoded texel.
    pub texel_len: u32,
    pub grey: bool,
    pub may_have_alpha: bool,
    /// The role that the file's own format implies.
    pub role: Option<Role>,
    /// Whether it has an orientation or a colour space that changes its pixels.
    pub is_tagged: bool,
    pub is_lossy: bool,
    pub is_premultiplied: bool,
    /// Whether frames or pages follow the one that is read.
    pub has_more_frames: bool,
}

impl Header {
    pub fn plain(size: [u32; 2]) -> Self {
        let header = Self {
            size,
            layers: 1,
            texels: 0,
            texel_len: 4,
            grey: false,
            may_have_alpha: true,
            role: None,
            is_tagged: false,
            is_lossy: false,
            is_premultiplied: false,
            has_more_frames: false,
        };
        header.counted()
    }

    /// With `texels` set from the size and the layers.
    pub fn counted(self) -> Self {
        let area = u64::from(self.size[0]) * u64::from(self.size[1]);
        let texels = area.saturating_mul(u64::from(self.layers));
        Self { texels, ..self }
    }

    /// Refuses what is past the limits, while nothing is allocated yet.
    pub fn checked(self) -> Result<Self> {
        let ([width, height], limit) = (self.size, Texture::MAX_SIZE);
        if self.texels == 0 {
            return Err(damaged("image", "it has no pixels"));
        }
        let message = if width > limit || height > limit {
            format!("it is {width}×{height}, and the limit is {limit}×{limit}")
        } else if self.layers > Texture::MAX_LAYERS {
            format!(
                "it has {} layers, and the limit is {}",
                self.layers,
                Texture::MAX_LAYERS
            )
        } else if self.texels > MAX_TEXELS {
            format!(
                "it has {} texels in all, and the limit is {MAX_TEXELS}",
                self.texels
            )
        } else {
            return Ok(self);
        };
        Err(Error::new("texture-too-large", message).help("scale it down or split it"))
    }
}

pub(super) fn damaged(kind: &str, cause: impl fmt::Display) -> Error {
    Error::new("texture-damaged", format!("the {kind} is damaged: {cause}"))
        .help("restore the file, or export it again")
}

pub(super) fn unsupported(what: impl fmt::Display) -> Error {
    Error::new("texture-unsupported", format!("{what} is not supported"))
        .help("export it as PNG, or as OpenEXR if it is HDR")
}

/// One decoded picture. Its pixels are the file's numbers, which is what data needs.
pub(super) struct Image {
    pub pixels: DynamicImage,
    pub colors: Colors,
    is_premultiplied: bool,
}

impl From<DynamicImage> for Image {
    fn from(pixels: DynamicImage) -> Self {
        Self {
            pixels,
            colors: Colors::Srgb,
            is_premultiplied: false,
        }
    }
}

impl Image {
    /// The pixels as colours: in sRGB, or linear if they are floats, and with straight alpha.
    pub fn into_light(self) -> Result<DynamicImage> {
        let mut pixels = self.pixels;
        if self.is_premultiplied {
            let was_float = is_float(&pixels);
            let mut floats = pixels.into_rgba32f();
            floats.par_chunks_mut(4).for_each(|texel| {
                // Light with no coverage is a glow, and is kept as it is.
                let alpha = if texel[3] > 0.0 { texel[3] } else { 1.0 };
                texel[..3].iter_mut().for_each(|value| *value /= alpha);
            });
            pixels = floats.into();
            if !was_float {
                pixels = pixels.into_rgba8().into();
            }
        }
        self.colors.to_srgb(pixels)
    }
}

/// Whether a file's orientation and colour space are followed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize)]
pub(super) enum Tagging {
    Followed,
    Ignored,
}

/// Who decodes a file that is no container.
#[derive(Clone, Copy)]
enum Decoder {
    Raster(ImageFormat),
    OddTiff,
    OpenExr,
    Photoshop,
}

impl Decoder {
    fn of(file: &[u8]) -> Result<Self> {
        let format = match image::guess_format(file) {
            Ok(format) if format.reading_enabled() => format,
            _ if file.starts_with(psd::MAGIC) => return Ok(Self::Photoshop),
            _ if tga::is_likely(file) => ImageFormat::Tga,
            _ if file.starts_with(b"#?") => ImageFormat::Hdr,
            _ if file.starts_with(b"II+\0") || file.starts_with(b"MM\0+") => ImageFormat::Tiff,
            Ok(format) => return Err(unsupported(format!("{} data", raster::name_of(format)))),
            Err(_) => return Err(unrecognized(file)),
        };
        Ok(match format {
            ImageFormat::OpenExr => Self::OpenExr,
            ImageFormat::Tiff if odd_tiff::header(file).is_some() => Self::OddTiff,
            format => Self::Raster(format),
        })
    }

    fn header(self, file: &[u8]) -> Result<(Header, Tags)> {
        let (mut header, tags) = match self {
            Self::Raster(format) => raster::header(file, format)?,
            Self::OddTiff => odd_tiff::header(file).expect("`Decoder::of` has read it"),
            Self::OpenExr => openexr::header(file)?,
            Self::Photoshop => psd::header(file)?,
        };
        header.has_more_frames |= odd_tiff::has_more_pages(file);
        header.is_tagged = tags.have_effect();
        if tags.swap_axes() {
            header.size.reverse();
        }
        Ok((header.checked()?, tags))
    }

    fn decode(self, file: &[u8]) -> Result<DynamicImage> {
        match self {
            Self::Raster(format) => raster::decode(file, format),
            Self::OddTiff => odd_tiff::decode(file),
            Self::OpenExr => openexr::decode(file),
            Self::Photoshop => psd::decode(file),
        }
    }
}

/// The error for a file with no known signature, which is more often of another kind than damaged.
fn unrecognized(file: &[u8]) -> Error {
    let letters = file.iter().take(4).zip(b"\x89PNG");
    if letters
        .filter(|(found, expected)| found == expected)
        .count()
        >= 3
    {
        return damaged("PNG file", "its signature is wrong")
            .help("restore the file, or export it again; a transfer in text mode does this");
    }
    if file.iter().take(64).all(|&byte| byte == 0) {
        return damaged("image", "it starts with nothing but zeros");
    }
    let message = format!(
        "it is no PNG, JPEG, TGA, BMP, TIFF, WebP, HDR, EXR, PSD, DDS or KTX2 file: it starts with `{}`",
        file[..file.len().min(12)].escape_ascii()
    );
    Error::new("texture-unsupported", message).help("export it as PNG, or as OpenEXR if it is HDR")
}

pub(super) fn header(file: &[u8]) -> Result<Header> {
    match Container::open(file)? {
        Some(container) => Ok(container.header()),
        None => Ok(Decoder::of(file)?.header(file)?.0),
    }
}

/// The top mip of each of a file's layers.
pub(super) fn layers(file: &[u8], tagging: Tagging) -> Result<(Vec<Image>, Shape)> {
    let (pictures, shape, header, mut tags) = if let Some(container) = Container::open(file)? {
        let (header, tags) = (container.header(), container.tags());
        (container.pictures()?, container.shape, header, tags)
    } else {
        let decoder = Decoder::of(file)?;
        let (header, tags) = decoder.header(file)?;
        (vec![decoder.decode(file)?], Shape::Flat, header, tags)
    };
    if tagging == Tagging::Ignored {
        tags = Tags::default();
    }
    let image = |mut pixels: DynamicImage| {
        pixels.apply_orientation(tags.orientation);
        Image {
            pixels,
            colors: tags.colors.clone(),
            is_premultiplied: header.is_premultiplied,
        }
    };
    Ok((pictures.into_iter().map(image).collect(), shape))
}

pub(super) fn first_layer(file: &[u8], tagging: Tagging) -> Result<Image> {
    Ok(layers(file, tagging)?.0.swap_remove(0))
}

/// One layer of one mip of a cooked texture, as a sampler would give it. HDR is clamped.
pub(super) fn cooked(texture: &Texture, size: [u32; 2], bytes: &[u8]) -> Result<Picture<Bytes4>> {
    let image = blocks::decode(Encoding::Gpu(texture.format), texture.srgb, size, bytes)?;
    Ok(to_bytes(
        image,
        matches!(texture.role, Role::Color | Role::Hdr),
    ))
}

/// Decodes an image file of any supported kind as sRGB colours. Floats are clamped and encoded.
pub fn decode_rgba8(file: &[u8]) -> Result<RgbaImage> {
    let light = first_layer(file, Tagging::Followed)?.into_light()?;
    Ok(DynamicImage::from(to_bytes(light, true)).into_rgba8())
}

/// [`decode_rgba8`] for a glTF's image, whose orientation and colour space must be ignored.
pub fn decode_untagged(file: &[u8]) -> Result<RgbaImage> {
    let light = first_layer(file, Tagging::Ignored)?.into_light()?;
    Ok(DynamicImage::from(to_bytes(light, true)).into_rgba8())
}

/// [`decode_rgba8`] for a map of numbers, which are only rounded: a float of 0.2 gives 51.
pub fn decode_data(file: &[u8]) -> Result<RgbaImage> {
    let numbers = first_layer(file, Tagging::Followed)?.pixels;
    Ok(DynamicImage::from(to_bytes(numbers, false)).into_rgba8())
}

/// Says why a file cannot be decoded, as far as its header tells.
pub fn check_readable(file: &[u8]) -> Result<()> {
    header(file).map(drop)
}

/// Whether any texel can be other than opaque, as far as the header tells.
pub fn may_have_alpha(file: &[u8]) -> bool {
    header(file).map_or(true, |header| header.may_have_alpha)
}

/// The bytes that [`decode_rgba8`] would give; 0 for a file that it would refuse.
pub fn rgba8_len(file: &[u8]) -> u64 {
    header(file).map_or(0, |header| 4 * header.texels)
}

/// Decodes an image file of any supported kind as 16-bit grey, as a height map needs.
pub fn decode_grey16(file: &[u8]) -> Result<ImageBuffer<Luma<u16>, Vec<u16>>> {
    Ok(first_layer(file, Tagging::Followed)?.pixels.into_luma16())
}
