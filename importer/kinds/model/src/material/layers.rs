//! A material's glass, coats and other layers, with their textures.

use lodestone_engine::{Context, Layout, Result};
use lodestone_formats::{
    material::{LayerMap, Layers, Slot},
    texture::Role,
};
use lodestone_texture::TextureUse;

use super::{
    images::{ImageResolver, ResolvedImage},
    slots,
};
use crate::source::material::SourceMaterial;

/// The section, and the names of its textures.
#[derive(Default)]
pub(super) struct CookedLayers {
    pub section: Layers,
    pub textures: Vec<String>,
}

pub(super) fn cook(
    cx: &mut Context<'_>,
    resolver: &mut ImageResolver,
    source: &SourceMaterial,
    part: &str,
) -> Result<CookedLayers> {
    if source.factors.unlit {
        return Ok(CookedLayers::default());
    }
    let mut cooked = CookedLayers { section: source.layers.clone(), textures: Vec::new() };
    for &(purpose, map) in &source.layer_maps {
        let found = resolver.find_map(cx, &Some(map))?;
        // Without its texture, the factor alone applies.
        let Some((map, image)) =
            found.filter(|(_, image)| !matches!(image, ResolvedImage::Missing))
        else {
            continue;
        };
        let (slot, usage) = match purpose {
            LayerMap::SpecularColor | LayerMap::DiffuseTransmissionColor | LayerMap::SheenColor => {
                (Slot::BaseColor, TextureUse::new(Role::Color).coverage(false))
            }
            // three.js works out Z for a material's base normals only, so these keep all three axes.
            LayerMap::ClearcoatNormal if cx.layout() == Layout::Files => {
                (Slot::Normal, TextureUse::new(Role::Data))
            }
            LayerMap::ClearcoatNormal => (Slot::Normal, TextureUse::new(Role::Normal)),
            _ => (Slot::Occlusion, TextureUse::new(Role::Data)),
        };
        let name = image.emit(cx, slot, resolver.used_by(&map, usage), part)?;
        let reference = slots::reference(cx, &name, &map, source.cooked_uv_set(&map))?;
        cooked.section.maps.push((purpose, reference));
        cooked.textures.push(name);
    }
    Ok(cooked)
}
