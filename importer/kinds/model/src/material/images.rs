//! Finds a model's images, once each, and turns them into texture assets.

use lodestone_engine::{Content, Context, Result};
use lodestone_formats::material::{Filter, Slot};
use lodestone_texture as texture;
use lodestone_texture::TextureUse;

use super::{
    convert::{self, MapConversion},
    search,
};
use crate::source::{
    material::{ImageData, Map, SourceImage, SourceMaterial},
    names::part_names,
};

/// An image once it has been looked for.
#[derive(Clone)]
pub(super) enum ResolvedImage {
    Source(String),
    Embedded {
        part: String,
        content: Content,
    },
    /// Made from other images, for one slot of one material.
    Made(Content),
    Missing,
}

/// A model's images. Each is looked for when it is first used, so that it warns once or not at all.
pub(super) struct ImageResolver {
    images: Vec<SourceImage>,
    names: Vec<String>,
    found: Vec<Option<ResolvedImage>>,
    /// For each image, whether any map samples it with the nearest filter. An image is cooked once
    /// for all maps that use it alike, so they must agree.
    is_nearest: Vec<bool>,
    is_gltf: bool,
}

impl ImageResolver {
    pub fn new(images: Vec<SourceImage>, materials: &[SourceMaterial]) -> Self {
        let mut is_nearest = vec![false; images.len()];
        for map in materials.iter().flat_map(SourceMaterial::all_maps) {
            is_nearest[map.image] |= map.sampler.magnify == Filter::Nearest;
        }
        Self {
            is_nearest,
            is_gltf: materials.iter().any(|material| material.origin.is_gltf()),
            names: part_names(images.iter().map(|image| image.name.as_str())),
            found: vec![None; images.len()],
            images,
        }
    }

    /// Adds to `usage` how `map` samples its image.
    pub(super) fn used_by(&self, map: &Map, usage: TextureUse) -> TextureUse {
        let is_from_rule = matches!(self.images[map.image].data, ImageData::Source(_));
        usage
            .wrap(map.sampler.wrap)
            .nearest(self.is_nearest[map.image])
            .in_gltf(self.is_gltf && !is_from_rule)
    }

    pub(super) fn find_map(
        &mut self,
        cx: &Context<'_>,
        map: &Option<Map>,
    ) -> Result<Option<(Map, ResolvedImage)>> {
        let Some(map) = *map else {
            return Ok(None);
        };
        if self.found[map.image].is_none() {
            self.found[map.image] = Some(match &self.images[map.image].data {
                ImageData::Embedded(content) => ResolvedImage::Embedded {
                    part: format!("texture/{}", self.names[map.image]),
                    content: content.clone(),
                },
                ImageData::Linked { base, paths } => search::find(cx, base, paths)?
                    .map_or(ResolvedImage::Missing, ResolvedImage::Source),
                ImageData::Source(name) => ResolvedImage::Source(name.clone()),
            });
        }
        let mut resolved = self.found[map.image].clone().unwrap_or(ResolvedImage::Missing);
        if let Some(levels) = map.levels
            && let Some(image) = resolved.content(cx)?
        {
            resolved =
                ResolvedImage::Made(convert::make(cx, MapConversion::Levelled(image, levels))?);
        }
        Ok(Some((map, resolved)))
    }

    /// The bytes of a map's image, unless it is missing.
    pub(super) fn read_map(
        &mut self,
        cx: &Context<'_>,
        map: &Option<Map>,
    ) -> Result<Option<(Map, Content)>> {
        match self.find_map(cx, map)? {
            Some((map, resolved)) => Ok(Some(map).zip(resolved.content(cx)?)),
            None => Ok(None),
        }
    }
}

impl ResolvedImage {
    pub fn content(&self, cx: &Context<'_>) -> Result<Option<Content>> {
        Ok(match self {
            Self::Source(name) => Some(texture::read_plain(cx, name)?),
            Self::Embedded { content, .. } | Self::Made(content) => Some(content.clone()),
            Self::Missing => None,
        })
    }

    /// The name of the texture that serves `slot` of the material whose part is called `material`.
    pub fn emit(
        self,
        cx: &mut Context<'_>,
        slot: Slot,
        usage: TextureUse,
        material: &str,
    ) -> Result<String> {
        // A stand-in lets the material's factors through, except that it never glows and is never metal.
        let (purpose, neutral) = match slot {
            Slot::BaseColor => ("base-color", [255; 4]),
            Slot::MetallicRoughness => ("metal-rough", [255, 255, 0, 255]),
            Slot::Normal => ("normal", [128, 128, 255, 255]),
            Slot::Occlusion => ("occlusion", [255; 4]),
            Slot::Emissive => ("emissive", [0, 0, 0, 255]),
            _ => ("map", [255; 4]),
        };
        let usage = usage.flat(true);
        match self {
            Self::Source(name) => texture::from_file(cx, &name, usage),
            Self::Embedded { part, content } => texture::from_bytes(cx, &part, content, usage),
            Self::Made(content) => {
                texture::from_bytes(cx, &format!("packed/{material}/{purpose}"), content, usage)
            }
            Self::Missing => {
                let part = format!("stand-in/{purpose}");
                texture::from_pixels(cx, &part, [4, 4], neutral.repeat(16), usage)
            }
        }
    }
}
