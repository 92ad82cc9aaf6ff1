//! TIFF files that the `image` crate refuses or misreads: palettes, planes, YCbCr, premultiplied alpha,
//! grey with alpha, and samples that are packed, signed, grey floats, half floats or 32-bit integers.

use std::{borrow::Cow, io::Cursor};

use image::{DynamicImage, metadata::Orientation};
use lodestone_engine::{Error, Result};
use lodestone_formats::texture::Role;
use tiff::{
    ColorType,
    decoder::{Decoder, DecodingResult, Limits},
    tags::Tag,
};

use super::{
    Header, damaged,
    tags::{Colors, Tags},
    unsupported,
};
use crate::picture::Picture;

const GREY: u16 = 1;
const RGB: u16 = 2;
const PALETTE: u16 = 3;
const YCBCR: u16 = 6;

/// What the first picture's tags say.
struct Layout {
    size: [u32; 2],
    photometric: u16,
    samples: u16,
    bits: u16,
    is_float: bool,
    is_signed: bool,
    is_planar: bool,
    is_premultiplied: bool,
    /// Each byte has its lowest bit first, as from a fax. The decoder would not notice.
    is_reversed: bool,
}

impl Layout {
    fn read(file: &[u8]) -> Option<Self> {
        let mut decoder = Decoder::new(Cursor::new(file)).ok()?;
        let size = decoder.dimensions().ok()?.into();
        let mut first = |tag, default: u16| {
            let values = decoder.find_tag_unsigned_vec::<u16>(tag).ok()?;
            Some(values.and_then(|it| it.first().copied()).unwrap_or(default))
        };
        let samples = first(Tag::SamplesPerPixel, 1)?;
        Some(Self {
            size,
            photometric: first(Tag::PhotometricInterpretation, GREY)?,
            samples,
            bits: first(Tag::BitsPerSample, 1)?,
            is_float: first(Tag::SampleFormat, 1)? == 3,
            is_signed: first(Tag::SampleFormat, 1)? == 2,
            is_planar: first(Tag::PlanarConfiguration, 1)? == 2 && samples > 1,
            is_reversed: first(Tag::FillOrder, 1)? == 2,
            is_premultiplied: first(Tag::ExtraSamples, 0)? == 1,
        })
    }

    fn is_odd(&self) -> bool {
        match self.photometric {
            _ if self.is_reversed => true,
            ..=GREY => {
                self.samples > 1
                    || self.is_signed
                    || !matches!(self.bits, 1 | 8 | 16)
                    || self.is_float
            }
            // The `image` crate takes any 32 bits for a float, and no other number of them.
            RGB => self.is_planar || self.is_premultiplied || self.is_float != (self.bits == 32),
            PALETTE | YCBCR => true,
            _ => false,
        }
    }
}

/// The header of such a file, or `None` for any other.
pub(super) fn header(file: &[u8]) -> Option<(Header, Tags)> {
    let layout = Layout::read(file).filter(Layout::is_odd)?;
    let mut decoder = Decoder::new(Cursor::new(file)).ok()?;
    let orientation = decoder.get_tag_unsigned(Tag::Orientation).ok();
    let orientation = orientation.and_then(Orientation::from_exif);
    let tags = Tags {
        orientation: orientation.unwrap_or(Orientation::NoTransforms),
        colors: Colors::from_icc(decoder.get_tag_u8_vec(Tag::IccProfile).ok().as_deref()),
    };
    let header = Header {
        texel_len: 32,
        grey: layout.photometric <= GREY && layout.samples == 1,
        role: layout.is_float.then_some(Role::Hdr),
        ..Header::plain(layout.size)
    };
    Some((header, tags))
}

/// Whether a file is a TIFF with a second page. Thumbnails, mips and masks are no pages.
pub(super) fn has_more_pages(file: &[u8]) -> bool {
    const REDUCED_OR_MASK: u32 = 0b101;
    let Ok(mut decoder) = Decoder::new(Cursor::new(file)) else {
        return false;
    };
    while decoder.more_images() && decoder.next_image().is_ok() {
        let subfile_type = decoder.get_tag_u32(Tag::NewSubfileType).unwrap_or(0);
        if subfile_type & REDUCED_OR_MASK == 0 {
            return true;
        }
    }
    false
}

/// Decodes a file that [`header`] has accepted.
pub(super) fn decode(file: &[u8]) -> Result<DynamicImage> {
    let layout = Layout::read(file).ok_or_else(|| broken("its tags cannot be read"))?;
    if layout.is_reversed {
        return Err(unsupported("a TIFF file with its bits in reverse order"));
    }
    let file = match layout.photometric {
        PALETTE => Cow::Owned(as_grey(file).ok_or_else(|| unsupported("a BigTIFF palette"))?),
        _ => Cow::Borrowed(file),
    };
    let decoder = Decoder::new(Cursor::new(&*file)).map_err(explain)?;
    let mut decoder = decoder.with_limits(limits());
    let mut picture = samples(&mut decoder, &layout)?;

    match layout.photometric {
        PALETTE => {
            let map = decoder.get_tag_u16_vec(Tag::ColorMap).map_err(explain)?;
            let len = 1_usize << layout.bits.min(16);
            if map.len() != 3 * len {
                return Err(broken("its palette has the wrong length"));
            }
            picture.update(|texel| {
                let index = (texel[0].clamp(0.0, 1.0) * (len - 1) as f32).round() as usize;
                let color = |plane| f32::from(map[plane * len + index]) / 65_535.0;
                *texel = [color(0), color(1), color(2), texel[1]];
            });
        }
        ..=GREY => picture.update(|texel| *texel = [texel[0], texel[0], texel[0], texel[1]]),
        YCBCR => picture.update(|texel| {
            let [y, cb, cr] = [texel[0], texel[1] - 128.0 / 255.0, texel[2] - 128.0 / 255.0];
            let green = y - 0.344_136 * cb - 0.714_136 * cr;
            *texel = [y + 1.402 * cr, green, y + 1.772 * cb, 1.0];
        }),
        _ => {}
    }
    if layout.is_premultiplied {
        picture.update(|[r, g, b, alpha]: &mut [f32; 4]| {
            if *alpha > 0.0 {
                [r, g, b].into_iter().for_each(|value| *value /= *alpha);
            }
        });
    }
    let image = DynamicImage::from(picture);
    Ok(match layout.is_float {
        true => image,
        false => image.into_rgba16().into(),
    })
}

/// Room for one strip that holds the largest picture, and no more.
fn limits() -> Limits {
    let mut limits = Limits::default();
    limits.decoding_buffer_size = u32::MAX as usize;
    limits.intermediate_buffer_size = u32::MAX as usize;
    limits
}

/// The first four samples of each pixel; those that it lacks are 1.
///
/// It goes chunk by chunk, because the decoder's own way panics on planar tiles.
fn samples(decoder: &mut Decoder<Cursor<&[u8]>>, layout: &Layout) -> Result<Picture<[f32; 4]>> {
    let (planes, stride) = match decoder.colortype().map_err(explain)? {
        _ if layout.is_planar => (u32::from(layout.samples.min(4)), 1),
        ColorType::Multiband { num_samples, .. } => (1, usize::from(num_samples)),
        ColorType::Gray(_) => (1, 1),
        ColorType::RGBA(_) => (1, 4),
        _ => (1, 3),
    };
    let [width, height] = layout.size;
    let (chunk_width, chunk_height) = decoder.chunk_dimensions();
    let across = width.div_ceil(chunk_width.max(1));
    let per_plane = across * height.div_ceil(chunk_height.max(1));
    let texels = vec![[1.0; 4]; width as usize * height as usize];
    let mut picture = Picture {
        size: layout.size,
        texels,
    };
    for chunk in 0..planes * per_plane {
        let (plane, place) = ((chunk / per_plane) as usize, chunk % per_plane);
        let (left, top) = (place % across * chunk_width, place / across * chunk_height);
        let data = decoder.read_chunk(chunk).map_err(explain)?;
        let columns = decoder.chunk_data_dimensions(chunk).0 as usize;
        let values = unit_values(data, layout.bits, columns * stride)?;
        let rows = picture.texels.chunks_mut(width as usize).skip(top as usize);
        for (row, values) in rows.zip(values.chunks(columns * stride)) {
            for (texel, values) in row[left as usize..].iter_mut().zip(values.chunks(stride)) {
                texel[plane..]
                    .iter_mut()
                    .zip(values)
                    .for_each(|(to, from)| *to = *from);
            }
        }
    }
    Ok(picture)
}

/// Integers from their least to their greatest as 0 to 1, and floats as they are.
fn unit_values(data: DecodingResult, bits: u16, row_len: usize) -> Result<Vec<f32>> {
    fn scaled<T: Into<f64>>(all: Vec<T>, least: T, most: T) -> Vec<f32> {
        let (least, most) = (least.into(), most.into());
        let unit = |value: T| ((value.into() - least) / (most - least)) as f32;
        all.into_iter().map(unit).collect()
    }
    Ok(match (data, bits) {
        (DecodingResult::U8(all), 1 | 2 | 4) => {
            let (bits, most) = (usize::from(bits), (1 << bits) - 1);
            let rows = all.chunks_exact((row_len * bits).div_ceil(8));
            let values = rows.flat_map(|row| {
                let places = (0..row_len * bits).step_by(bits);
                places.map(move |at| row[at / 8] >> (8 - bits - at % 8) & most)
            });
            scaled(values.collect(), 0, most)
        }
        (DecodingResult::U8(all), 8) => scaled(all, 0, u8::MAX),
        (DecodingResult::U16(all), 16) => scaled(all, 0, u16::MAX),
        (DecodingResult::U32(all), 32) => scaled(all, 0, u32::MAX),
        (DecodingResult::I8(all), 8) => scaled(all, i8::MIN, i8::MAX),
        (DecodingResult::I16(all), 16) => scaled(all, i16::MIN, i16::MAX),
        (DecodingResult::I32(all), 32) => scaled(all, i32::MIN, i32::MAX),
        (DecodingResult::F16(all), _) => all.into_iter().map(f32::from).collect(),
        (DecodingResult::F32(all), _) => all,
        (DecodingResult::F64(all), _) => all.into_iter().map(|value| value as f32).collect(),
        _ => return Err(unsupported(format!("a TIFF file of {bits}-bit integers"))),
    })
}

/// A copy that calls its palette indices grey, which is the only way to get them from the decoder.
fn as_grey(file: &[u8]) -> Option<Vec<u8>> {
    let is_little = match file.get(..4)? {
        b"II*\0" => true,
        b"MM\0*" => false,
        _ => return None,
    };
    let number = |at: usize, len: usize| {
        let bytes = file.get(at..)?.get(..len)?.iter();
        let add = |sum: usize, &byte: &u8| sum << 8 | usize::from(byte);
        Some(match is_little {
            true => bytes.rfold(0, add),
            false => bytes.fold(0, add),
        })
    };
    let directory = number(4, 4)?;
    let mut entries = (0..number(directory, 2)?).map(|entry| directory + 2 + 12 * entry);
    let tag = Tag::PhotometricInterpretation.to_u16().into();
    let entry = entries.find(|&at| number(at, 2) == Some(tag))?;
    let mut copy = file.to_vec();
    let mut value = copy.get_mut(entry + 8..entry + 12)?.iter_mut();
    *value.find(|byte| u16::from(**byte) == PALETTE)? = GREY as u8;
    Some(copy)
}

fn broken(cause: impl std::fmt::Display) -> Error {
    damaged("TIFF file", cause)
}

fn explain(error: tiff::TiffError) -> Error {
    match error {
        tiff::TiffError::UnsupportedError(cause) => {
            unsupported(format!("this kind of TIFF file ({cause})"))
        }
        tiff::TiffError::IoError(_) => broken("it is cut short"),
        error => broken(error),
    }
}
