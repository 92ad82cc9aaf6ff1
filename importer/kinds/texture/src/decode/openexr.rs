//! OpenEXR files, whose channels may have any names: colour, grey, or a renderer's many passes.

use std::io::Cursor;

use exr::{
    meta::header::Header as Part,
    prelude::{MetaData, ReadChannels, ReadLayers, ReadSpecificChannel, Text, Vec2},
};
use image::DynamicImage;
use lodestone_engine::{Error, Result};
use lodestone_formats::texture::Role;

use super::{
    ImageHeader,
    errors::{damaged, unsupported},
    tags::{Colors, Tags},
};
use crate::picture::Picture;

/// What renderers call the pass that holds the finished picture.
const MAIN_PASSES: [&str; 4] = ["combined.", "rgba.", "beauty.", "image."];

/// The channels of one part that make the picture.
struct PictureChannels {
    part: Part,
    /// Red, green and blue. Grey has only the first.
    color: [Option<String>; 3],
    alpha: Option<String>,
}

impl PictureChannels {
    fn of(file: &[u8]) -> Result<Self> {
        let meta = MetaData::read_from_buffered(file, false).map_err(explain)?;
        let flat_parts = meta.headers.iter().filter(|part| !part.deep);
        let mut candidates = Vec::new();
        for part in flat_parts {
            let names = part.channels.list.iter();
            let names: Vec<String> = names.map(|channel| channel.name.to_string()).collect();
            for layer in names.chunk_by(|a, b| layer_of(a) == layer_of(b)) {
                candidates.push((part, layer_of(&layer[0]).to_owned()));
            }
        }
        let candidates = candidates.into_iter().filter_map(|(part, layer)| {
            let (color, alpha) = channels(part, &layer)?;
            let lower = layer.to_lowercase();
            let is_main = MAIN_PASSES.iter().any(|pass| lower.ends_with(pass));
            // Colour goes before grey, then the unnamed layer before a renderer's passes.
            let rank = (color[2].is_none(), !layer.is_empty(), !is_main);
            Some((rank, part, color, alpha))
        });
        let best = candidates.min_by_key(|&(rank, ..)| rank);
        let (_, part, color, alpha) =
            best.ok_or_else(|| unsupported("an OpenEXR file of only deep or unnamed data"))?;
        Ok(Self { part: part.clone(), color, alpha })
    }

    /// The picture is the display window. The stored pixels may cover less of it, or more.
    fn size(&self) -> [u32; 2] {
        let Vec2(width, height) = self.part.shared_attributes.display_window.size;
        [width, height].map(|side| u32::try_from(side).unwrap_or(u32::MAX))
    }
}

/// All of a channel's name up to its last dot, as `ViewLayer.Combined.` is of `ViewLayer.Combined.R`.
fn layer_of(channel: &str) -> &str {
    &channel[..channel.rfind('.').map_or(0, |dot| dot + 1)]
}

/// A layer's colour channels and its alpha, if it has anything to show.
fn channels(part: &Part, layer: &str) -> Option<([Option<String>; 3], Option<String>)> {
    let names = part.channels.list.iter().map(|channel| channel.name.to_string());
    let names: Vec<String> = names.filter(|name| layer_of(name) == layer).collect();
    let find = |spellings: &[&str]| {
        let is_spelt = |name: &&String| spellings.contains(&&*name[layer.len()..].to_lowercase());
        names.iter().find(is_spelt).cloned()
    };
    let alpha = find(&["a", "alpha"]);
    let rgb = [["r", "red"], ["g", "green"], ["b", "blue"]].map(|spellings| find(&spellings));
    let xyz = ["x", "y", "z"].map(|axis| find(&[axis]));
    let mut others = names.iter().filter(|&name| Some(name) != alpha.as_ref());
    match (others.next(), others.next()) {
        _ if rgb[..2].iter().all(Option::is_some) => Some((rgb, alpha)),
        _ if xyz.iter().all(Option::is_some) => Some((xyz, alpha)),
        (None, _) => Some(([alpha, None, None], None)),
        (Some(only), None) => Some(([Some(only.clone()), None, None], alpha)),
        // Luminance with chroma is not grey.
        _ if find(&["ry"]).is_some() => None,
        _ => Some(([Some(find(&["y"])?), None, None], alpha)),
    }
}

pub(super) fn header(file: &[u8]) -> Result<(ImageHeader, Tags)> {
    let chosen = PictureChannels::of(file)?;
    let header = ImageHeader {
        texel_len: 16,
        grey: chosen.color[1].is_none() && chosen.alpha.is_none(),
        may_have_alpha: chosen.alpha.is_some(),
        role: Some(Role::Hdr),
        is_premultiplied: chosen.alpha.is_some(),
        ..ImageHeader::plain(chosen.size())
    };
    let xy = chosen.part.shared_attributes.chromaticities;
    let xy = xy.map(|xy| [xy.red, xy.green, xy.blue, xy.white].map(|Vec2(x, y)| [x, y]));
    let tags = Tags { colors: Colors::from_parts(xy, None), ..Tags::default() };
    Ok((header, tags))
}

/// Decodes a file whose [`header`] is within the limits.
pub(super) fn decode(file: &[u8]) -> Result<DynamicImage> {
    let chosen = PictureChannels::of(file)?;
    let size = chosen.size();
    let origin = chosen.part.shared_attributes.display_window.position;
    let offset = chosen.part.own_attributes.layer_position;
    let offset = [(offset.0, origin.0), (offset.1, origin.1)]
        .map(|(data, display)| i64::from(data) - i64::from(display));
    let is_grey = chosen.color[1].is_none();
    let outside = [0.0, 0.0, 0.0, f32::from(chosen.alpha.is_none())];

    // The reader wants four different names, and no channel's has a zero byte.
    let name = |channel: &Option<String>, absent: &str| {
        let name = channel.as_deref().and_then(Text::new_or_none);
        name.unwrap_or_else(|| Text::from(absent))
    };
    let [red, green, blue] = &chosen.color;
    let reader = exr::prelude::read()
        .no_deep_data()
        .largest_resolution_level()
        .specific_channels()
        .required(name(red, "\0r"))
        .optional(name(green, "\0g"), 0.0f32)
        .optional(name(blue, "\0b"), 0.0f32)
        .optional(name(&chosen.alpha, "\0a"), 1.0f32)
        .collect_pixels(
            move |_, _| vec![outside; size[0] as usize * size[1] as usize],
            move |texels, Vec2(x, y), (r, g, b, a): (f32, f32, f32, f32)| {
                let [x, y] = [x as i64 + offset[0], y as i64 + offset[1]];
                let [width, height] = size.map(i64::from);
                if (0..width).contains(&x) && (0..height).contains(&y) {
                    let texel = if is_grey { [r, r, r, a] } else { [r, g, b, a] };
                    texels[(y * width + x) as usize] = texel;
                }
            },
        );
    let reader = reader.first_valid_layer().all_attributes().non_parallel();
    let image = reader.from_buffered(Cursor::new(file)).map_err(explain)?;
    Ok(Picture { size, texels: image.layer_data.channel_data.pixels }.into())
}

fn explain(error: exr::error::Error) -> Error {
    match error {
        exr::error::Error::NotSupported(what) => {
            unsupported(format!("this kind of OpenEXR file ({what})"))
        }
        exr::error::Error::Io(_) => damaged("OpenEXR file", "it is cut short"),
        error => damaged("OpenEXR file", error),
    }
}
