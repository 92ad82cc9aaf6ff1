//! Files to pixels. A file's kind is told from its bytes, never from its name.

pub(crate) mod container;
pub(crate) mod drawing;
pub(crate) mod errors;
mod header;
mod jpeg;
#[cfg(feature = "extra-image-formats")]
mod openexr;
mod png_bands;
mod raster;
mod tags;
mod tga;
#[cfg(feature = "extra-image-formats")]
mod tiff;

use image::{DynamicImage, ImageBuffer, ImageFormat, Luma, RgbaImage};
use lodestone_engine::{Error, Result};
use lodestone_formats::texture::{Role, Shape, Texture};
use rayon::prelude::*;

pub use self::errors::FEATURE_MISSING;
use self::{
    container::{Container, Encoding, blocks},
    drawing::{aseprite, gif, psd},
    errors::{damaged, unsupported},
    tags::Tags,
};
pub(crate) use self::{
    drawing::Timeline,
    header::{ImageHeader, area},
    png_bands::decode_png_in_bands,
    tags::Colors,
};
use crate::picture::{Bytes4, Picture, is_float, to_bytes};

/// One decoded picture. Its pixels are the file's numbers, which is what data needs.
pub(crate) struct DecodedImage {
    pub pixels: DynamicImage,
    pub colors: Colors,
    is_premultiplied: bool,
}

impl From<DynamicImage> for DecodedImage {
    fn from(pixels: DynamicImage) -> Self {
        Self { pixels, colors: Colors::Srgb, is_premultiplied: false }
    }
}

impl DecodedImage {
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
pub(crate) enum Tagging {
    Followed,
    Ignored,
}

/// The format of a file that holds one plain picture, or the frames of one.
#[derive(Clone, Copy)]
enum FileFormat {
    Raster(ImageFormat),
    Photoshop,
    Gif,
    Aseprite,
    #[cfg(feature = "extra-image-formats")]
    Tiff,
    #[cfg(feature = "extra-image-formats")]
    OpenExr,
}

impl FileFormat {
    /// This does not ask which codecs the `image` crate has, since a game's own crates can add to those.
    fn of(file: &[u8]) -> Result<Self> {
        use ImageFormat::{Bmp, Hdr, Jpeg, OpenExr, Png, Tga, Tiff, WebP};
        // These are the signatures that the `image` crate lacks. TGA has none.
        let format = match file {
            [b'8', b'B', b'P', b'S', ..] => return Ok(Self::Photoshop),
            [b'G', b'I', b'F', b'8', ..] => return Ok(Self::Gif),
            _ if aseprite::is_aseprite(file) => return Ok(Self::Aseprite),
            [b'I', b'I', 43, 0, ..] | [b'M', b'M', 0, 43, ..] => Tiff,
            [b'#', b'?', ..] => Hdr,
            _ if tga::is_likely(file) => Tga,
            _ => image::guess_format(file).map_err(|_| unrecognized(file))?,
        };
        match format {
            Png | Jpeg | Tga | Bmp | Hdr => Ok(Self::Raster(format)),
            #[cfg(feature = "extra-image-formats")]
            WebP => Ok(Self::Raster(format)),
            #[cfg(feature = "extra-image-formats")]
            Tiff => Ok(Self::Tiff),
            #[cfg(feature = "extra-image-formats")]
            OpenExr => Ok(Self::OpenExr),
            #[cfg(not(feature = "extra-image-formats"))]
            WebP | Tiff | OpenExr => Err(errors::feature_missing(&raster::name_of(format))),
            _ => Err(unsupported(format!("{} data", raster::name_of(format)))),
        }
    }

    fn header(self, file: &[u8]) -> Result<(ImageHeader, Tags)> {
        let (mut header, tags) = match self {
            Self::Raster(format) => raster::header(file, format)?,
            Self::Photoshop => psd::header(file)?,
            Self::Gif => (gif::header(file)?, Tags::default()),
            Self::Aseprite => aseprite::header(file)?,
            #[cfg(feature = "extra-image-formats")]
            Self::Tiff => tiff::header(file)?,
            #[cfg(feature = "extra-image-formats")]
            Self::OpenExr => openexr::header(file)?,
        };
        header.is_tagged = tags.have_effect();
        if tags.swap_axes() {
            header.size.reverse();
        }
        Ok((header.checked()?, tags))
    }

    /// Its first `count` frames, or as many as it has.
    fn decode(self, file: &[u8], count: usize) -> Result<Vec<DynamicImage>> {
        let only = match self {
            Self::Gif => return gif::frames(file, count),
            Self::Aseprite => return aseprite::frames(file, count),
            Self::Raster(format) => raster::decode(file, format),
            Self::Photoshop => psd::decode(file),
            #[cfg(feature = "extra-image-formats")]
            Self::Tiff => tiff::decode(file),
            #[cfg(feature = "extra-image-formats")]
            Self::OpenExr => openexr::decode(file),
        };
        Ok(vec![only?])
    }
}

/// The error for a file with no known signature, which is more often of another kind than damaged.
fn unrecognized(file: &[u8]) -> Error {
    if file.get(1..4) == Some(b"PNG") {
        return damaged("PNG file", "its signature is wrong")
            .help("restore the file, or export it again; a transfer in text mode does this");
    }
    if file.iter().take(64).all(|&byte| byte == 0) {
        return damaged("image", "it starts with nothing but zeros");
    }
    let message = format!(
        "it is no PNG, JPEG, TGA, BMP, TIFF, WebP, HDR, EXR, PSD, GIF, Aseprite, DDS or KTX2 file: it starts with `{}`",
        file[..file.len().min(12)].escape_ascii()
    );
    Error::new("texture-unsupported", message).help("export it as PNG, or as OpenEXR if it is HDR")
}

pub(crate) fn header(file: &[u8]) -> Result<ImageHeader> {
    match Container::open(file)? {
        Some(container) => Ok(container.header()),
        None => Ok(FileFormat::of(file)?.header(file)?.0),
    }
}

/// Whether a file starts as XML does, or is zipped, and so can only be an SVG.
pub(crate) fn is_markup(file: &[u8]) -> bool {
    let text = file.strip_prefix(b"\xEF\xBB\xBF").unwrap_or(file).trim_ascii_start();
    matches!(text, [b'<', ..] | [0x1F, 0x8B, ..] | [0xFF, 0xFE, ..] | [0xFE, 0xFF, ..])
}

pub(crate) fn timeline(file: &[u8]) -> Result<Timeline> {
    match FileFormat::of(file) {
        Ok(FileFormat::Gif) => gif::timeline(file),
        Ok(FileFormat::Aseprite) => aseprite::timeline(file),
        _ => Ok(Timeline::still()),
    }
}

/// The first `count` frames of a file, or the first of its layers.
pub(crate) fn frames(file: &[u8], tagging: Tagging, count: usize) -> Result<Vec<DecodedImage>> {
    let mut pictures = pictures(file, tagging, count)?.0;
    pictures.truncate(count);
    Ok(pictures)
}

/// The top mip of each of a file's layers. An animation gives its first frame.
pub(crate) fn layers(file: &[u8], tagging: Tagging) -> Result<(Vec<DecodedImage>, Shape)> {
    pictures(file, tagging, 1)
}

fn pictures(file: &[u8], tagging: Tagging, frames: usize) -> Result<(Vec<DecodedImage>, Shape)> {
    let (pictures, shape, header, mut tags) = if let Some(container) = Container::open(file)? {
        let (header, tags) = (container.header(), container.tags());
        (container.pictures()?, container.shape, header, tags)
    } else {
        let format = FileFormat::of(file)?;
        let (header, tags) = format.header(file)?;
        (format.decode(file, frames)?, Shape::Flat, header, tags)
    };
    if tagging == Tagging::Ignored {
        tags = Tags::default();
    }
    let image = |mut pixels: DynamicImage| {
        pixels.apply_orientation(tags.orientation);
        DecodedImage {
            pixels,
            colors: tags.colors.clone(),
            is_premultiplied: header.is_premultiplied,
        }
    };
    Ok((pictures.into_iter().map(image).collect(), shape))
}

pub(crate) fn first_layer(file: &[u8], tagging: Tagging) -> Result<DecodedImage> {
    Ok(layers(file, tagging)?.0.swap_remove(0))
}

/// One layer of one mip of a cooked texture, as a sampler would give it. HDR is clamped.
pub(crate) fn cooked(texture: &Texture, size: [u32; 2], bytes: &[u8]) -> Result<Picture<Bytes4>> {
    let image = blocks::decode(Encoding::Gpu(texture.format), texture.srgb, size, bytes)?;
    Ok(to_bytes(image, matches!(texture.role, Role::Color | Role::Hdr)))
}

/// Like [`cooked`], as linear light with no upper bound.
pub(crate) fn cooked_light(
    texture: &Texture,
    size: [u32; 2],
    bytes: &[u8],
) -> Result<Picture<glam::Vec4>> {
    let image = blocks::decode(Encoding::Gpu(texture.format), texture.srgb, size, bytes)?;
    Ok(crate::picture::from_image(&image, texture.srgb, Default::default()))
}

/// Decodes an image file of any supported kind as sRGB colours. Floats are clamped and encoded.
pub fn decode_rgba8(file: &[u8]) -> Result<RgbaImage> {
    let light = first_layer(file, Tagging::Followed)?.into_light()?;
    Ok(DynamicImage::from(to_bytes(light, true)).into_rgba8())
}

/// Like [`decode_rgba8`], for a glTF's image, whose orientation and colour space must be ignored.
pub fn decode_untagged(file: &[u8]) -> Result<RgbaImage> {
    let light = first_layer(file, Tagging::Ignored)?.into_light()?;
    Ok(DynamicImage::from(to_bytes(light, true)).into_rgba8())
}

/// Like [`decode_rgba8`], for a map of numbers, which are only rounded: a float of 0.2 gives 51.
pub fn decode_data(file: &[u8]) -> Result<RgbaImage> {
    let numbers = first_layer(file, Tagging::Followed)?.pixels;
    Ok(DynamicImage::from(to_bytes(numbers, false)).into_rgba8())
}

/// Decodes every frame of a small file, for the fuzzers, and counts them.
#[doc(hidden)]
pub fn count_frames(file: &[u8]) -> Result<usize> {
    let count = timeline(file)?.milliseconds.len().min((1 << 20) / header(file)?.texels as usize);
    Ok(if count == 0 { 0 } else { frames(file, Tagging::Followed, count)?.len() })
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
