//! TIFF files. The `image` crate's wrapper of the same decoder lacks grey floats, grey with alpha and
//! signed samples, which height maps and masks often have.

use std::io::Cursor;

use image::{DynamicImage, ImageBuffer, metadata::Orientation};
use lodestone_engine::{Error, Result};
use lodestone_formats::texture::Role;
use rayon::prelude::*;
use tiff::{
    ColorType, TiffError,
    decoder::{ChunkType, DecodingResult, Limits},
    tags::Tag,
};

use super::{
    ImageHeader,
    errors::{damaged, too_large, unsupported},
    tags::{Colors, Tags},
};

const KIND: &str = "TIFF file";

type Decoder<'a> = tiff::decoder::Decoder<Cursor<&'a [u8]>>;

/// What the first page's tags say of its samples.
struct Layout {
    size: [u32; 2],
    color: ColorType,
    /// The stored sample that each channel of the picture is taken from.
    channels: &'static [usize],
    is_float: bool,
    is_planar: bool,
    is_premultiplied: bool,
}

/// Refuses by name what the decoder lacks or would misread.
fn open(file: &[u8]) -> Result<(Decoder<'_>, Layout)> {
    let mut decoder = Decoder::new(Cursor::new(file)).map_err(explain)?;
    let mut says = |tag: Tag, value: u16| {
        let values = decoder.find_tag_unsigned_vec(tag).ok().flatten();
        values.is_some_and(|values| values.first() == Some(&value))
    };
    let is_float = says(Tag::SampleFormat, 3);
    let is_premultiplied = says(Tag::ExtraSamples, 1);
    let has_planes = says(Tag::PlanarConfiguration, 2);
    if says(Tag::PhotometricInterpretation, 3) {
        return Err(unsupported("a TIFF file with a palette"));
    }
    if says(Tag::FillOrder, 2) {
        return Err(unsupported("a TIFF file with its bits in reverse order"));
    }
    let color = decoder.colortype().map_err(explain)?;
    let is_planar = has_planes && color.num_samples() > 1;
    if is_planar && decoder.get_chunk_type() == ChunkType::Tile {
        return Err(unsupported("a TIFF file with separate tiles for each channel"));
    }
    // The `image` crate has no grey floats, so those are spread over red, green and blue.
    let channels: &[usize] = match color {
        ColorType::Gray(_) if is_float => &[0, 0, 0],
        ColorType::Gray(_) => &[0],
        ColorType::Multiband { .. } if is_float => &[0, 0, 0, 1],
        ColorType::Multiband { .. } => &[0, 1],
        ColorType::RGB(_) | ColorType::YCbCr(_) => &[0, 1, 2],
        ColorType::RGBA(_) | ColorType::CMYK(_) => &[0, 1, 2, 3],
        color => return Err(unsupported(format!("a TIFF file in {color:?}"))),
    };
    let size = decoder.dimensions().map_err(explain)?.into();
    let layout = Layout { size, color, channels, is_float, is_planar, is_premultiplied };
    Ok((decoder, layout))
}

pub(super) fn header(file: &[u8]) -> Result<(ImageHeader, Tags)> {
    let (mut decoder, layout) = open(file)?;
    let orientation = decoder.get_tag_unsigned(Tag::Orientation).ok();
    let orientation = orientation.and_then(Orientation::from_exif);
    let tags = Tags {
        orientation: orientation.unwrap_or(Orientation::NoTransforms),
        colors: Colors::from_icc(decoder.get_tag_u8_vec(Tag::IccProfile).ok().as_deref()),
    };
    let stored_len =
        u32::from(layout.color.num_samples()) * u32::from(layout.color.bit_depth().div_ceil(8));
    let is_ycbcr = matches!(layout.color, ColorType::YCbCr(_));
    let takes_floats = layout.is_float || layout.is_premultiplied || is_ycbcr;
    let header = ImageHeader {
        texel_len: stored_len + if takes_floats { 16 } else { 0 },
        grey: matches!(layout.color, ColorType::Gray(_)),
        may_have_alpha: matches!(layout.color, ColorType::RGBA(_) | ColorType::Multiband { .. }),
        role: layout.is_float.then_some(Role::Hdr),
        has_more_frames: has_more_pages(decoder),
        ..ImageHeader::plain(layout.size)
    };
    Ok((header, tags))
}

/// Thumbnails, mips and masks do not count as pages.
fn has_more_pages(mut decoder: Decoder<'_>) -> bool {
    const REDUCED_OR_MASK: u32 = 0b101;
    while decoder.more_images() && decoder.next_image().is_ok() {
        let subfile_type = decoder.get_tag_u32(Tag::NewSubfileType).unwrap_or(0);
        if subfile_type & REDUCED_OR_MASK == 0 {
            return true;
        }
    }
    false
}

/// Decodes a file whose [`header`] is within the limits.
pub(super) fn decode(file: &[u8]) -> Result<DynamicImage> {
    let (decoder, layout) = open(file)?;
    // Room for the largest picture in floats.
    let mut limits = Limits::default();
    limits.decoding_buffer_size = 4 << 30;
    limits.intermediate_buffer_size = 4 << 30;
    let mut samples = DecodingResult::U8(Vec::new());
    let read = decoder.with_limits(limits).read_image_to_buffer(&mut samples);
    // Past that limit the decoder reads only the first plane, and does not say so.
    if read.map_err(explain)?.complete_len > samples.as_buffer(0).byte_len() {
        return Err(explain(TiffError::LimitsExceeded));
    }
    Ok(layout.to_straight_rgb(layout.image(samples)?))
}

impl Layout {
    /// Integers span the range of a byte or a word from their least to their greatest.
    fn image(&self, samples: DecodingResult) -> Result<DynamicImage> {
        use DecodingResult::{F16, F32, F64, I8, I16, I32, U8, U16, U32};
        fn each<S, T>(samples: Vec<S>, convert: impl Fn(S) -> T) -> Vec<T> {
            samples.into_iter().map(convert).collect()
        }
        let to_word = |value: u32| (f64::from(value) / 65_537.0).round() as u16;
        let image = match (samples, self.color.bit_depth()) {
            (U8(packed), bits @ (1 | 2 | 4)) => self.of_bytes(self.unpacked(&packed, bits.into())),
            (U8(all), 8) => self.of_bytes(all),
            (I8(all), 8) => self.of_bytes(each(all, |value| value.abs_diff(i8::MIN))),
            (U16(all), 16) => self.of_words(all),
            (I16(all), 16) => self.of_words(each(all, |value| value.abs_diff(i16::MIN))),
            (U32(all), 32) => self.of_words(each(all, to_word)),
            (I32(all), 32) => self.of_words(each(all, |value| to_word(value.abs_diff(i32::MIN)))),
            (F16(all), _) => self.of_floats(each(all, f32::from)),
            (F32(all), _) => self.of_floats(all),
            (F64(all), _) => self.of_floats(each(all, |value| value as f32)),
            (_, bits) => return Err(unsupported(format!("a TIFF file of {bits}-bit integers"))),
        };
        image.ok_or_else(|| damaged(KIND, "its samples do not fit its size"))
    }

    /// A byte for each sample of fewer bits. Each row starts on a whole byte.
    fn unpacked(&self, packed: &[u8], bits: usize) -> Vec<u8> {
        let per_texel = if self.is_planar { 1 } else { self.color.num_samples() };
        let row_bits = self.size[0] as usize * usize::from(per_texel) * bits;
        let most = (1 << bits) - 1;
        let rows = packed.chunks_exact(row_bits.div_ceil(8));
        let samples = rows.flat_map(|row| {
            let places = (0..row_bits).step_by(bits);
            places.map(move |at| (row[at / 8] >> (8 - bits - at % 8) & most) * (255 / most))
        });
        samples.collect()
    }

    /// The samples of `channels`, texel after texel.
    fn interleaved<S: Copy>(&self, samples: Vec<S>) -> Vec<S> {
        let stored = usize::from(self.color.num_samples());
        if !self.is_planar && self.channels.iter().copied().eq(0..stored) {
            return samples;
        }
        let texels = samples.len() / stored;
        let (texel_step, channel_step) = if self.is_planar { (1, texels) } else { (stored, 1) };
        let places = (0..texels).flat_map(|texel| {
            self.channels.iter().map(move |channel| texel * texel_step + channel * channel_step)
        });
        places.map(|place| samples[place]).collect()
    }

    fn of_bytes(&self, samples: Vec<u8>) -> Option<DynamicImage> {
        let ([width, height], samples) = (self.size, self.interleaved(samples));
        match self.channels.len() {
            1 => ImageBuffer::from_raw(width, height, samples).map(DynamicImage::ImageLuma8),
            2 => ImageBuffer::from_raw(width, height, samples).map(DynamicImage::ImageLumaA8),
            3 => ImageBuffer::from_raw(width, height, samples).map(DynamicImage::ImageRgb8),
            _ => ImageBuffer::from_raw(width, height, samples).map(DynamicImage::ImageRgba8),
        }
    }

    fn of_words(&self, samples: Vec<u16>) -> Option<DynamicImage> {
        let ([width, height], samples) = (self.size, self.interleaved(samples));
        match self.channels.len() {
            1 => ImageBuffer::from_raw(width, height, samples).map(DynamicImage::ImageLuma16),
            2 => ImageBuffer::from_raw(width, height, samples).map(DynamicImage::ImageLumaA16),
            3 => ImageBuffer::from_raw(width, height, samples).map(DynamicImage::ImageRgb16),
            _ => ImageBuffer::from_raw(width, height, samples).map(DynamicImage::ImageRgba16),
        }
    }

    fn of_floats(&self, samples: Vec<f32>) -> Option<DynamicImage> {
        let ([width, height], samples) = (self.size, self.interleaved(samples));
        match self.channels.len() {
            3 => ImageBuffer::from_raw(width, height, samples).map(DynamicImage::ImageRgb32F),
            _ => ImageBuffer::from_raw(width, height, samples).map(DynamicImage::ImageRgba32F),
        }
    }

    /// Converts inks and YCbCr to RGB, and divides premultiplied colours by their alpha.
    fn to_straight_rgb(&self, image: DynamicImage) -> DynamicImage {
        let convert: fn([f32; 4]) -> [f32; 4] = match self.color {
            ColorType::CMYK(_) => return without_inks(image),
            ColorType::YCbCr(_) => |[y, cb, cr, _]| {
                let [cb, cr] = [cb, cr].map(|chroma| chroma - 128.0 / 255.0);
                let green = y - 0.344_136 * cb - 0.714_136 * cr;
                [y + 1.402 * cr, green, y + 1.772 * cb, 1.0]
            },
            _ if self.is_premultiplied => |[r, g, b, alpha]| {
                let divisor = if alpha > 0.0 { alpha } else { 1.0 };
                [r / divisor, g / divisor, b / divisor, alpha]
            },
            _ => return image,
        };
        let mut floats = image.into_rgba32f();
        let texels = floats.as_chunks_mut().0.par_iter_mut();
        texels.for_each(|texel| *texel = convert(*texel));
        let image = DynamicImage::from(floats);
        if self.is_float { image } else { image.into_rgba16().into() }
    }
}

fn without_inks(image: DynamicImage) -> DynamicImage {
    let mut image = image.into_rgba8();
    for texel in image.pixels_mut() {
        let [c, m, y, black] = texel.0.map(f32::from);
        let [r, g, b] = [c, m, y].map(|ink| ((255.0 - ink) * (1.0 - black / 255.0)) as u8);
        texel.0 = [r, g, b, 255];
    }
    image.into()
}

fn explain(error: TiffError) -> Error {
    match error {
        TiffError::UnsupportedError(cause) => unsupported(format!("this kind of {KIND} ({cause})")),
        TiffError::LimitsExceeded => too_large("it would take over 4 GiB to decode"),
        TiffError::IoError(_) => damaged(KIND, "it is cut short"),
        error => damaged(KIND, error),
    }
}
