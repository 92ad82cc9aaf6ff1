//! TIFF and OpenEXR files whose channels the `image` crate has no type for: grey floats, as height
//! maps are, half floats, and grey with alpha.

use std::io::Cursor;

use exr::prelude::{MetaData, ReadChannels, ReadLayers};
use image::{DynamicImage, ImageFormat};
use lodestone_formats::texture::Role;
use tiff::{
    ColorType,
    decoder::{Decoder, DecodingResult, Limits},
    tags::Tag,
};

use super::{Header, damaged, unsupported};
use crate::{Result, texture::picture::Picture};

/// The header of such a file, or `None` for any other.
pub(super) fn header(file: &[u8], format: ImageFormat) -> Option<Header> {
    let (size, channels, is_float) = match format {
        ImageFormat::Tiff => tiff_layout(&mut Decoder::new(Cursor::new(file)).ok()?)?,
        ImageFormat::OpenExr => {
            let meta = MetaData::read_from_buffered(file, false).ok()?;
            let [layer] = &meta.headers[..] else {
                return None;
            };
            let size = [layer.layer_size.0, layer.layer_size.1];
            let is_grey = layer.channels.list.len() == 1 && !layer.deep;
            is_grey.then_some((size.map(|side| side as u32), 1, true))?
        }
        _ => return None,
    };
    Some(Header {
        texel_len: 32,
        grey: channels == 1,
        role: is_float.then_some(Role::Hdr),
        ..Header::plain(size)
    })
}

/// The size, the number of channels, and whether they are floats.
fn tiff_layout(decoder: &mut Decoder<Cursor<&[u8]>>) -> Option<([u32; 2], usize, bool)> {
    let formats = decoder.find_tag_unsigned_vec::<u16>(Tag::SampleFormat);
    let is_float = formats.ok()?.is_some_and(|all| all.first() == Some(&3));
    let channels = match (decoder.colortype().ok()?, is_float) {
        (ColorType::Gray(_), true) => 1,
        (
            ColorType::Multiband {
                num_samples: 2,
                bit_depth: 8 | 16 | 32,
            },
            _,
        ) => 2,
        (ColorType::RGB(16), true) => 3,
        (ColorType::RGBA(16), true) => 4,
        _ => return None,
    };
    Some((decoder.dimensions().ok()?.into(), channels, is_float))
}

/// Decodes a file that [`header`] has accepted.
pub(super) fn decode(file: &[u8], format: ImageFormat, header: &Header) -> Result<DynamicImage> {
    let samples = match format {
        ImageFormat::Tiff => tiff_samples(file)?,
        _ => exr_samples(file).map_err(|error| damaged("OpenEXR file", error))?,
    };
    let channels = samples.len() / header.texels as usize;
    if channels == 0 || (channels == 1) != header.grey {
        return Err(unsupported("a file with its channels in separate planes"));
    }
    let texel = |samples: &[f32]| match *samples {
        [r, g, b, a, ..] => [r, g, b, a],
        [r, g, b] => [r, g, b, 1.0],
        [grey, alpha] => [grey, grey, grey, alpha],
        _ => [samples[0], samples[0], samples[0], 1.0],
    };
    let texels = samples.chunks_exact(channels).map(texel).collect();
    let size = header.size;
    let image = DynamicImage::from(Picture::<[f32; 4]> { size, texels });
    Ok(match header.role {
        Some(Role::Hdr) => image,
        _ => image.into_rgba16().into(),
    })
}

fn tiff_samples(file: &[u8]) -> Result<Vec<f32>> {
    let decoder = Decoder::new(Cursor::new(file));
    let samples = decoder.and_then(|decoder| decoder.with_limits(Limits::unlimited()).read_image());
    Ok(
        match samples.map_err(|error| damaged("TIFF file", error))? {
            DecodingResult::U8(all) => all.into_iter().map(|v| f32::from(v) / 255.0).collect(),
            DecodingResult::U16(all) => all.into_iter().map(|v| f32::from(v) / 65_535.0).collect(),
            DecodingResult::F16(all) => all.into_iter().map(f32::from).collect(),
            DecodingResult::F32(all) => all,
            DecodingResult::F64(all) => all.into_iter().map(|v| v as f32).collect(),
            _ => return Err(unsupported("a TIFF file of signed or 32-bit integers")),
        },
    )
}

fn exr_samples(file: &[u8]) -> exr::error::Result<Vec<f32>> {
    let reader = exr::prelude::read()
        .no_deep_data()
        .largest_resolution_level();
    let reader = reader.all_channels().first_valid_layer().all_attributes();
    let image = reader.non_parallel().from_buffered(Cursor::new(file))?;
    let channels = image.layer_data.channel_data.list.iter();
    Ok(channels
        .flat_map(|channel| channel.sample_data.values_as_f32())
        .collect())
}
