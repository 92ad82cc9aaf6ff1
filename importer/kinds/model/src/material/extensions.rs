//! The extensions of a glTF material that only other engines draw, with their textures.

use lodestone_engine::{Context, Result};
use lodestone_formats::{
    material::{GltfExtensions, Slot},
    texture::Role,
};
use lodestone_texture::TextureUse;

use super::{
    images::{ImageResolver, ResolvedImage},
    slots,
};
use crate::source::material::SourceMaterial;

/// The section, if the material has such extensions. The names of its textures go into `textures`.
pub(super) fn cook(
    cx: &mut Context<'_>,
    resolver: &mut ImageResolver,
    source: &SourceMaterial,
    part: &str,
    textures: &mut Vec<String>,
) -> Result<Option<GltfExtensions>> {
    if source.extensions.is_null() || source.factors.unlit {
        return Ok(None);
    }
    let (mut json, mut references) = (source.extensions.clone(), Vec::new());
    for (place, map) in &source.extension_maps {
        let found = resolver.find_map(cx, &Some(*map))?;
        let Some((map, image)) =
            found.filter(|(_, image)| !matches!(image, ResolvedImage::Missing))
        else {
            // Without its texture, the factor alone applies.
            let (extension, key) = place.rsplit_once('/').unwrap_or_default();
            let fields = json.pointer_mut(extension).and_then(|fields| fields.as_object_mut());
            fields.map(|fields| fields.shift_remove(key));
            continue;
        };
        let (slot, usage) = if place.ends_with("ColorTexture") {
            (Slot::BaseColor, TextureUse::new(Role::Color).coverage(false))
        } else if place.ends_with("NormalTexture") {
            (Slot::Normal, TextureUse::new(Role::Normal))
        } else {
            (Slot::Occlusion, TextureUse::new(Role::Data))
        };
        let name = image.emit(cx, slot, resolver.used_by(&map, usage), part)?;
        references
            .push((place.clone(), slots::reference(cx, &name, &map, source.cooked_uv_set(&map))?));
        textures.push(name);
    }
    Ok(Some(GltfExtensions { json: json.to_string(), textures: references }))
}
