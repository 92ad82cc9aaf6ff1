//! OpenEXR files of one channel, as height maps are, which the `image` crate has no type for.

use std::io::Cursor;

use exr::prelude::{MetaData, ReadChannels, ReadLayers};
use image::DynamicImage;
use lodestone_formats::texture::Role;

use super::{Header, damaged};
use crate::{Result, texture::picture::Picture};

/// The header of such a file, or `None` for any other.
pub(super) fn header(file: &[u8]) -> Option<Header> {
    let meta = MetaData::read_from_buffered(file, false).ok()?;
    let [layer] = &meta.headers[..] else {
        return None;
    };
    let size = [layer.layer_size.0, layer.layer_size.1];
    (layer.channels.list.len() == 1 && !layer.deep).then(|| Header {
        texel_len: 32,
        grey: true,
        role: Some(Role::Hdr),
        ..Header::plain(size.map(|side| side as u32))
    })
}

/// Decodes a file that [`header`] has accepted.
pub(super) fn decode(file: &[u8], header: &Header) -> Result<DynamicImage> {
    let reader = exr::prelude::read()
        .no_deep_data()
        .largest_resolution_level();
    let reader = reader.all_channels().first_valid_layer().all_attributes();
    let image = reader.non_parallel().from_buffered(Cursor::new(file));
    let image = image.map_err(|error| damaged("OpenEXR file", error))?;
    let channels = image.layer_data.channel_data.list.iter();
    let greys = channels.flat_map(|channel| channel.sample_data.values_as_f32());
    let texels: Vec<_> = greys.map(|grey| [grey, grey, grey, 1.0]).collect();
    if texels.len() as u64 != header.texels {
        return Err(damaged("OpenEXR file", "its channel is subsampled"));
    }
    let size = header.size;
    Ok(Picture { size, texels }.into())
}
