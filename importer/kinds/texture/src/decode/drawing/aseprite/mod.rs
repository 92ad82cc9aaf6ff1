//! Aseprite's `.ase` and `.aseprite` files, after its `docs/ase-file-specs.md`.

mod blend;
mod compose;
mod document;

use std::collections::BTreeSet;

use image::DynamicImage;
use lodestone_engine::{Error, Result};
use rayon::prelude::*;

use self::{compose::Compositor, document::Document};
use super::Timeline;
use crate::decode::{
    ImageHeader,
    tags::{Colors, Tags},
};

pub(crate) fn is_aseprite(file: &[u8]) -> bool {
    matches!(file, [_, _, _, _, 0xE0, 0xA5, _, _, _, _, _, _, 8 | 16 | 32, 0, ..])
}

pub(in crate::decode) fn header(file: &[u8]) -> Result<(ImageHeader, Tags)> {
    let document = Document::open(file)?;
    let header = ImageHeader { is_pixel_art: true, ..ImageHeader::plain(document.size) };
    Ok((header, Tags { colors: Colors::from_icc(document.icc), ..Tags::default() }))
}

pub(in crate::decode) fn timeline(file: &[u8]) -> Result<Timeline> {
    let Document { frames, tags, slices, .. } = Document::open(file)?;
    let milliseconds = frames.iter().map(|frame| frame.milliseconds).collect();
    Ok(Timeline { tags, slices, ..Timeline::of(milliseconds) })
}

/// The visible layers of each of the first `count` frames.
pub(in crate::decode) fn frames(file: &[u8], count: usize) -> Result<Vec<DynamicImage>> {
    let document = Document::open(file)?;
    let frames = &document.frames[..count.min(document.frames.len())];
    let compositor = Compositor::new(&document, frames)?;
    let drawn: Vec<_> = frames.par_iter().map(|frame| compositor.draw(frame)).collect();
    drawn.into_iter().map(|picture| Ok(picture?.into())).collect()
}

/// The file with other layers visible: only `shown` if that is given, and none of `hidden`. Each is a
/// layer's or a group's name, or its path. Also gives those that name nothing.
pub(crate) fn with_layers<'a>(
    file: &[u8],
    shown: Option<&'a [String]>,
    hidden: &'a [String],
) -> Result<(Vec<u8>, BTreeSet<&'a str>)> {
    let document = Document::open(file)?;
    let layers = &document.layers;
    let mut unknown = BTreeSet::new();
    let mut named = |names: &'a [String]| {
        let mut found = BTreeSet::new();
        for name in names {
            let has_path = |layer: usize| {
                let path = document.lineage(layer).map(|layer| &*layers[layer].name);
                path.eq(name.rsplit('/'))
            };
            let matching =
                (0..layers.len()).filter(|&layer| layers[layer].name == *name || has_path(layer));
            let matching: Vec<_> = matching.collect();
            unknown.extend(matching.is_empty().then_some(name.as_str()));
            found.extend(matching);
        }
        found
    };
    let (shown, hidden) = (shown.map(&mut named), named(hidden));
    if shown.as_ref().is_some_and(BTreeSet::is_empty) {
        let names: Vec<_> =
            layers.iter().take(30).map(|layer| format!("`{}`", layer.name)).collect();
        let error =
            Error::new("drawing-layer-missing", "it has none of the layers that `layers` names");
        return Err(error.help(format!("its layers are {}", names.join(", "))));
    }

    // A layer that is asked for shows through its groups. A group's members stay as the artist left them.
    let opened = shown.iter().flatten().flat_map(|&layer| document.lineage(layer));
    let opened: BTreeSet<_> = opened.collect();
    let mut file = file.to_vec();
    for (index, layer) in layers.iter().enumerate() {
        let is_wanted = shown
            .as_ref()
            .is_none_or(|shown| document.lineage(index).any(|layer| shown.contains(&layer)));
        let is_visible = opened.contains(&index) || (is_wanted && layer.is_visible);
        let flags = &mut file[layer.flags_at];
        *flags = *flags & !1 | u8::from(is_visible && !hidden.contains(&index));
    }
    Ok((file, unknown))
}
