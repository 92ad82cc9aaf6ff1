//! Fills a material's five texture slots, packing and converting the maps that do not fit one.

use glam::Affine2;
use lodestone_engine::{Content, Context, Result};
use lodestone_formats::{
    AssetId,
    material::{Alpha, Material, Slot, TextureRef},
    texture::{Role, Wrap},
};
use lodestone_texture::{TextureUse, ruled_sampler};

use super::{
    convert::{self, MapConversion},
    images::{ImageResolver, ResolvedImage},
    specular,
};
use crate::source::material::{Map, Origin, SourceMaterial};

/// The descriptor, and the names of its textures. `part` names the textures that are made for it.
pub(super) fn cook(
    cx: &mut Context<'_>,
    resolver: &mut ImageResolver,
    source: &SourceMaterial,
    part: &str,
) -> Result<(Material, Vec<String>)> {
    if let Some(kept) = source.moved_uv_sets()
        && source.all_maps().any(|map| !kept.contains(&map.uv_set))
    {
        let message = format!(
            "material {part:?} reads more than two UV sets; the further ones are replaced by set {}",
            kept[0]
        );
        cx.warn("too-many-uv-sets", message);
    }
    let mut packer = SlotPacker {
        cx,
        resolver,
        source,
        factors: source.factors.clone(),
        slots: Default::default(),
    };
    for (slot, map) in packer.slots.iter_mut().zip(&source.maps) {
        *slot = packer.resolver.find_map(cx, map)?;
    }
    packer.convert_specular()?;
    let [metallic, roughness] = source.chosen_metal_rough;
    packer.factors.metallic = metallic.unwrap_or(packer.factors.metallic);
    packer.factors.roughness = roughness.unwrap_or(packer.factors.roughness);
    packer.pack_metal_rough()?;
    packer.pack_opacity()?;
    packer.convert_heights()?;

    let (mut material, slots, mut names) = (packer.factors, packer.slots, Vec::new());
    for (slot, found) in Slot::ALL.into_iter().zip(slots) {
        let Some((map, resolved)) = found else {
            continue;
        };
        let usage = resolver.used_by(&map, usage(&material, slot));
        let name = resolved.emit(cx, slot, usage, part)?;
        material.textures[slot as usize] =
            Some(reference(cx, &name, &map, source.cooked_uv_set(&map))?);
        names.push(name);
    }
    Ok((material, names))
}

pub(super) fn reference(
    cx: &Context<'_>,
    texture: &str,
    map: &Map,
    uv_set: usize,
) -> Result<TextureRef> {
    let mut reference = TextureRef::new(AssetId::of(texture));
    reference.uv_set = uv_set as u8;
    reference.transform = map.transform;
    reference.sampler = ruled_sampler(cx, texture, map.sampler)?;
    Ok(reference)
}

fn usage(material: &Material, slot: Slot) -> TextureUse {
    let color = TextureUse::new(Role::Color);
    match (slot, material.alpha) {
        (Slot::BaseColor, Alpha::Blend) => color,
        (Slot::BaseColor, Alpha::Mask(cutoff)) => match cutoff / material.base_color[3] {
            cutoff if cutoff > 0.0 && cutoff < 1.0 => color.cutoff(cutoff),
            _ => color,
        },
        (Slot::BaseColor | Slot::Emissive, _) => color.coverage(false),
        (Slot::Normal, _) => TextureUse::new(Role::Normal),
        _ => TextureUse::new(Role::Data),
    }
}

/// A map with its image's bytes.
type LoadedMap = (Map, Content);

/// Converts one material's maps, step by step, until each fits a slot.
struct SlotPacker<'a> {
    cx: &'a Context<'a>,
    resolver: &'a mut ImageResolver,
    source: &'a SourceMaterial,
    factors: Material,
    slots: [Option<(Map, ResolvedImage)>; 5],
}

impl SlotPacker<'_> {
    fn convert_specular(&mut self) -> Result<()> {
        let Some(specular) = &self.source.specular else {
            return Ok(());
        };
        let factors = [self.factors.base_color, specular.factor];
        let Some(specular) = self.resolver.read_map(self.cx, &specular.map)? else {
            (self.factors.base_color, self.factors.metallic) = specular::metal_rough(factors);
            self.factors.roughness = 1.0 - factors[1][3];
            return Ok(());
        };
        let diffuse = self.read_color()?;
        let (map, diffuse, specular) = self.align(diffuse, specular, "diffuse and specular")?;
        for slot in [Slot::BaseColor, Slot::MetallicRoughness] {
            let recipe = MapConversion::FromSpecular {
                diffuse: diffuse.clone(),
                specular: specular.clone(),
                factors,
                wants_color: slot == Slot::BaseColor,
            };
            self.set(slot, map, recipe)?;
        }
        self.factors.base_color = [1.0; 4];
        (self.factors.metallic, self.factors.roughness) = (1.0, 1.0);
        Ok(())
    }

    fn pack_metal_rough(&mut self) -> Result<()> {
        let metallic = self.resolver.read_map(self.cx, &self.source.metallic)?;
        let roughness = self.resolver.read_map(self.cx, &self.source.roughness)?;
        if self.source.metallic.is_some() && metallic.is_none() {
            // The factor was meant to scale a map that is mostly black.
            self.factors.metallic = 0.0;
        }
        // One image in both places is already packed, and Blender reads any image as glTF does.
        let hash = |read: &Option<LoadedMap>| read.as_ref().map(|(_, image)| image.hash());
        let has_gltf_channels =
            hash(&metallic) == hash(&roughness) || self.source.origin == Origin::BlenderFbxOrObj;
        let (map, roughness, metallic) = match (roughness, metallic) {
            (None, None) => return Ok(()),
            (Some((map, roughness)), None) => (map, Some(roughness), None),
            (roughness, Some(metallic)) => {
                let (map, roughness, metallic) =
                    self.align(roughness, metallic, "roughness and metalness")?;
                (map, roughness, Some(metallic))
            }
        };
        let recipe = MapConversion::MetalRough {
            metallic,
            roughness,
            is_gloss: self.source.roughness_is_gloss,
            has_gltf_channels,
        };
        self.set(Slot::MetallicRoughness, map, recipe)
    }

    fn pack_opacity(&mut self) -> Result<()> {
        let Some(opacity) = self.resolver.read_map(self.cx, &self.source.opacity)? else {
            return Ok(());
        };
        let color = self.read_color()?;
        let is_own_alpha = |(_, color): &LoadedMap| color.hash() == opacity.1.hash();
        if color.as_ref().is_some_and(is_own_alpha) {
            return Ok(());
        }
        let (map, color, opacity) = self.align(color, opacity, "colour and opacity")?;
        self.set(Slot::BaseColor, map, MapConversion::WithOpacity { color, opacity })
    }

    fn convert_heights(&mut self) -> Result<()> {
        if self.source.normal_may_be_height
            && let Some((_, resolved)) = &mut self.slots[Slot::Normal as usize]
            && let Some(image) = resolved.content(self.cx)?
            && let normals = convert::make(self.cx, MapConversion::NormalsIfGrey(image))?
            && !normals.is_empty()
        {
            *resolved = ResolvedImage::Made(normals);
        }
        Ok(())
    }

    fn read_color(&mut self) -> Result<Option<LoadedMap>> {
        let map = &self.source.maps[Slot::BaseColor as usize];
        self.resolver.read_map(self.cx, map)
    }

    /// Brings two maps that will share a texture to one placement, which is returned with them.
    fn align(
        &self,
        first: Option<LoadedMap>,
        (second_map, second): LoadedMap,
        both: &str,
    ) -> Result<(Map, Option<Content>, Content)> {
        let Some((first_map, first)) = first else {
            return Ok((second_map, None, second));
        };
        let retiled = |image: Content, placement: Affine2| {
            let placement = placement.to_cols_array();
            convert::make(self.cx, MapConversion::Retiled { image, placement })
        };
        let is_aligned = first_map.uv_set == second_map.uv_set
            && first_map.placement().abs_diff_eq(second_map.placement(), 1e-4);
        if is_aligned {
            Ok((first_map, Some(first), second))
        } else if let Some(placement) = tiling(&second_map, &first_map) {
            Ok((first_map, Some(first), retiled(second, placement)?))
        } else if let Some(placement) = tiling(&first_map, &second_map) {
            Ok((second_map, Some(retiled(first, placement)?), second))
        } else {
            let message = format!(
                "its {both} maps share a texture but not a placement, so both take the first's; \
                 give them one UV set, and scales that are whole multiples"
            );
            let message = match self.source.name.as_str() {
                "" => message,
                name => format!("material {name:?}: {message}"),
            };
            self.cx.warn("maps-misaligned", message);
            Ok((first_map, Some(first), second))
        }
    }

    fn set(&mut self, slot: Slot, map: Map, recipe: MapConversion) -> Result<()> {
        self.slots[slot as usize] =
            Some((map, ResolvedImage::Made(convert::make(self.cx, recipe)?)));
        Ok(())
    }
}

/// From `host`'s image to `guest`'s, if `guest` repeats a whole number of times in each of its tiles.
fn tiling(guest: &Map, host: &Map) -> Option<Affine2> {
    let repeats = |map: &Map| map.sampler.wrap == [Wrap::Repeat; 2];
    let placement = guest.placement() * host.placement().inverse();
    let is_whole = |value: &f32| (value - value.round()).abs() < 1e-3;
    (guest.uv_set == host.uv_set
        && repeats(guest)
        && repeats(host)
        && placement.is_finite()
        && placement.matrix2.to_cols_array().iter().all(is_whole))
    .then_some(placement)
}
