//! Files to pixels. A file's kind is told from its bytes, never from its name.

mod blocks;
pub(super) mod container;
pub(super) mod dds;
mod grey_exr;
pub(super) mod ktx;
mod odd_tiff;
mod tga;

use std::{fmt, io::Cursor};

use image::{
    ColorType, DynamicImage, ImageBuffer, ImageDecoder, ImageError, ImageFormat, ImageReader,
    Limits, Luma, RgbaImage,
};
use lodestone_formats::texture::{Role, Shape, Texture};

use self::container::{Container, Encoding};
use super::picture::{Bytes4, Picture, to_bytes};
use crate::{Error, Result};

/// The most texels in all the layers of one texture.
const MAX_TEXELS: u64 = 1 << 29;

/// What is known of a file before it is decoded.
#[derive(Clone, Copy, Debug)]
pub(super) struct Header {
    pub size: [u32; 2],
    pub layers: u32,
    /// In all layers.
    pub texels: u64,
    /// The bytes in a decoded texel.
    pub texel_len: u32,
    pub grey: bool,
    /// The role that the file's own format implies.
    pub role: Option<Role>,
}

impl Header {
    pub fn plain(size: [u32; 2]) -> Self {
        let header = Self {
            size,
            layers: 1,
            texels: 0,
            texel_len: 4,
            grey: false,
            role: None,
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

pub(super) fn header(file: &[u8]) -> Result<Header> {
    if let Some(container) = Container::open(file)? {
        return Ok(container.header());
    }
    let format = format_of(file)?;
    match own_header(file, format) {
        Some(header) => header.checked(),
        None => Ok(open(file, format)?.1),
    }
}

/// The top mip of each of a file's layers.
pub(super) fn layers(file: &[u8]) -> Result<(Vec<DynamicImage>, Shape)> {
    if let Some(container) = Container::open(file)? {
        return Ok((container.pictures()?, container.shape));
    }
    let format = format_of(file)?;
    if let Some(header) = own_header(file, format) {
        let header = header.checked()?;
        let image = match format {
            ImageFormat::Tiff => odd_tiff::decode(file)?,
            _ => grey_exr::decode(file, &header)?,
        };
        return Ok((vec![image], Shape::Flat));
    }
    let (decoder, _) = open(file, format)?;
    if format == ImageFormat::Jpeg && !reaches_end_marker(file) {
        return Err(damaged("JPEG file", "it is cut short"));
    }
    let mut image = DynamicImage::from_decoder(decoder).map_err(|error| explain(format, error))?;
    if format == ImageFormat::Tga {
        image = tga::without_false_alpha(file, image);
    }
    Ok((vec![image], Shape::Flat))
}

/// The header of a file that is not left to the `image` crate.
fn own_header(file: &[u8], format: ImageFormat) -> Option<Header> {
    match format {
        ImageFormat::Tiff => odd_tiff::header(file),
        ImageFormat::OpenExr => grey_exr::header(file),
        _ => None,
    }
}

pub(super) fn first_layer(file: &[u8]) -> Result<DynamicImage> {
    Ok(layers(file)?.0.swap_remove(0))
}

/// One layer of one mip of a cooked texture, as a sampler would give it. HDR is clamped.
pub(super) fn cooked(texture: &Texture, size: [u32; 2], bytes: &[u8]) -> Result<Picture<Bytes4>> {
    let image = blocks::decode(Encoding::Gpu(texture.format), texture.srgb, size, bytes)?;
    Ok(to_bytes(
        image,
        matches!(texture.role, Role::Color | Role::Hdr),
    ))
}

/// Decodes an image file of any supported kind. Floats are clamped and sRGB-encoded.
pub fn decode_rgba8(file: &[u8]) -> Result<RgbaImage> {
    Ok(DynamicImage::from(to_bytes(first_layer(file)?, true)).into_rgba8())
}

/// The bytes that [`decode_rgba8`] would give; 0 for a file that it would refuse.
pub fn rgba8_len(file: &[u8]) -> u64 {
    header(file).map_or(0, |header| 4 * header.texels)
}

/// Decodes an image file of any supported kind as 16-bit grey, as a height map needs.
pub fn decode_grey16(file: &[u8]) -> Result<ImageBuffer<Luma<u16>, Vec<u16>>> {
    Ok(first_layer(file)?.into_luma16())
}

fn open(file: &[u8], format: ImageFormat) -> Result<(impl ImageDecoder, Header)> {
    let mut reader = ImageReader::with_format(Cursor::new(file), format);
    let mut limits = Limits::no_limits();
    // Room for the largest picture in floats, and a decoder's own buffers.
    limits.max_alloc = Some(9 << 30);
    reader.limits(limits);
    let decoder = reader
        .into_decoder()
        .map_err(|error| explain(format, error))?;
    let color = decoder.color_type();
    let header = Header {
        texel_len: color.bytes_per_pixel().into(),
        grey: color.channel_count() == 1,
        role: matches!(color, ColorType::Rgb32F | ColorType::Rgba32F).then_some(Role::Hdr),
        ..Header::plain(decoder.dimensions().into())
    };
    Ok((decoder, header.checked()?))
}

/// Walks a JPEG's segments. Its decoder would fill in the rest of a truncated file with grey.
fn reaches_end_marker(mut jpeg: &[u8]) -> bool {
    while let Some(marker) = jpeg.iter().position(|&byte| byte == 0xFF) {
        let skip = match jpeg[marker + 1..] {
            [0xD9, ..] => return true,
            // An escaped byte of coded data, padding, or a marker with no segment.
            [0 | 1 | 0xD0..=0xD8 | 0xFF, ..] => 1,
            [_, high, low, ..] => 2 + usize::from(u16::from_be_bytes([high, low])),
            _ => return false,
        };
        jpeg = jpeg.get(marker + skip..).unwrap_or_default();
    }
    false
}

fn format_of(file: &[u8]) -> Result<ImageFormat> {
    match image::guess_format(file) {
        Ok(format) if format.reading_enabled() => Ok(format),
        _ if tga::is_likely(file) => Ok(ImageFormat::Tga),
        _ if file.starts_with(b"#?") => Ok(ImageFormat::Hdr),
        _ if file.starts_with(b"II+\0") || file.starts_with(b"MM\0+") => Ok(ImageFormat::Tiff),
        Ok(format) => Err(unsupported(format!("{} data", name_of(format)))),
        Err(_) if file.starts_with(b"8BPS") => Err(unsupported("Photoshop data")),
        Err(_) => Err(Error::new(
            "texture-damaged",
            "it does not start as any PNG, JPEG, TGA, BMP, TIFF, WebP, HDR, EXR, DDS or KTX2 file does",
        )
        .help("restore the file, or export it again; a transfer in text mode does this")),
    }
}

fn name_of(format: ImageFormat) -> String {
    format!("{format:?}").to_uppercase()
}

fn explain(format: ImageFormat, error: ImageError) -> Error {
    let kind = format!("{} file", name_of(format));
    match error {
        ImageError::Unsupported(cause) => unsupported(format!("this kind of {kind} ({cause})")),
        ImageError::Limits(_) => {
            let limit = Texture::MAX_SIZE;
            Error::new(
                "texture-too-large",
                format!("it is over the limit of {limit}×{limit}"),
            )
            .help("scale it down or split it")
        }
        ImageError::IoError(_) => damaged(&kind, "it is cut short"),
        error => match std::error::Error::source(&error) {
            Some(cause) => damaged(&kind, cause),
            None => damaged(&kind, error),
        },
    }
}
