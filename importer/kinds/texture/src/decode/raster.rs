//! The kinds of file that the `image` crate decodes, with what it leaves out or gets wrong.

use std::io::Cursor;

use image::{
    ColorType, DynamicImage, ImageDecoder, ImageError, ImageFormat, ImageReader, Limits,
    codecs::hdr::HdrDecoder, metadata::Orientation,
};
use lodestone_engine::{Error, Result};
use lodestone_formats::texture::{Role, Texture};

use super::{
    ImageHeader,
    errors::{damaged, too_large, unsupported},
    jpeg,
    tags::{self, Colors, Tags},
    tga,
};

pub(super) fn header(file: &[u8], format: ImageFormat) -> Result<(ImageHeader, Tags)> {
    let mut decoder = open(file, format)?;
    let (tags, is_animated) = if format == ImageFormat::Png {
        tags::of_png(file)
    } else {
        // A picture is still good if its tags cannot be read.
        let tags = Tags {
            orientation: decoder.orientation().unwrap_or(Orientation::NoTransforms),
            colors: Colors::from_icc(decoder.icc_profile().ok().flatten().as_deref()),
        };
        // The header of an extended WebP file has a flag for animation.
        let is_animated = format == ImageFormat::WebP
            && matches!(file.get(12..21), Some([b'V', b'P', b'8', b'X', .., flags]) if flags & 2 != 0);
        (tags, is_animated)
    };
    let color = decoder.color_type();
    let header = ImageHeader {
        texel_len: color.bytes_per_pixel().into(),
        grey: color.channel_count() == 1,
        may_have_alpha: color.has_alpha(),
        role: matches!(color, ColorType::Rgb32F | ColorType::Rgba32F).then_some(Role::Hdr),
        is_lossy: format == ImageFormat::Jpeg,
        is_premultiplied: format == ImageFormat::Tga && tga::is_premultiplied(file),
        has_more_frames: is_animated,
        ..ImageHeader::plain(decoder.dimensions().into())
    };
    Ok((header, tags))
}

/// Decodes a file whose [`header`] is within the limits.
pub(super) fn decode(file: &[u8], format: ImageFormat) -> Result<DynamicImage> {
    if format == ImageFormat::Jpeg {
        jpeg::check_end(file)?;
    }
    let image = DynamicImage::from_decoder(open(file, format)?);
    let image = image.map_err(|error| explain(format, error))?;
    Ok(match format {
        ImageFormat::Tga => tga::without_false_alpha(file, image),
        _ => image,
    })
}

fn open(file: &[u8], format: ImageFormat) -> Result<Box<dyn ImageDecoder + '_>> {
    match format {
        ImageFormat::Jpeg => jpeg::check_coding(file)?,
        ImageFormat::Png if file.get(12..16) == Some(b"CgBI") => {
            return Err(unsupported("a PNG file that Xcode has optimized"));
        }
        ImageFormat::Bmp if file.get(28..30) == Some(&[64, 0]) => {
            return Err(unsupported("a BMP file of 64 bits a pixel"));
        }
        // The first line names the program that wrote it, and the strict decoder knows only one.
        ImageFormat::Hdr => {
            let decoder = HdrDecoder::new_nonstrict(file);
            return Ok(Box::new(decoder.map_err(|error| explain(format, error))?));
        }
        _ => {}
    }
    let mut reader = ImageReader::with_format(Cursor::new(file), format);
    let mut limits = Limits::no_limits();
    // Room for the largest picture in floats, and a decoder's own buffers.
    limits.max_alloc = Some(9 << 30);
    reader.limits(limits);
    let decoder = reader.into_decoder();
    Ok(Box::new(decoder.map_err(|error| explain(format, error))?))
}

pub(super) fn name_of(format: ImageFormat) -> String {
    format!("{format:?}").to_uppercase()
}

fn explain(format: ImageFormat, error: ImageError) -> Error {
    let kind = format!("{} file", name_of(format));
    match error {
        ImageError::Unsupported(cause) => unsupported(format!("this kind of {kind} ({cause})")),
        ImageError::Limits(_) => {
            let limit = Texture::MAX_SIZE;
            too_large(format!("it is over the limit of {limit}×{limit}"))
        }
        ImageError::IoError(_) => damaged(&kind, "it is cut short"),
        error => match std::error::Error::source(&error) {
            Some(cause) => damaged(&kind, cause),
            None => damaged(&kind, error),
        },
    }
}
