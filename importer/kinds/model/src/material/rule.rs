//! Applies a rule's `model.materials`, which replaces a model's materials or changes some of their properties.

use std::collections::BTreeMap;

use lodestone_engine::{Context, Result};
use lodestone_formats::material::{Alpha, Slot};

use super::file::existing;
use crate::{
    rules::{
        ModelRule,
        materials::{AlphaKey, MapChange, MapKey, MaterialChanges, MaterialRule, PathOr},
    },
    source::{
        SourceModel,
        material::{Channel, ImageData, Map, SourceImage, SourceMaterial},
    },
};

/// Makes the rule's changes. Returns, for each material, the file that replaces it.
pub(super) fn apply(
    cx: &Context<'_>,
    model: &mut SourceModel,
    rule: &BTreeMap<String, MaterialRule>,
) -> Result<Vec<Option<String>>> {
    report_names(cx, &model.materials, rule);
    let mut replacements = Vec::new();
    for material in &mut model.materials {
        replacements.push(match rule.get(&material.name).or(rule.get("*")) {
            None => None,
            Some(PathOr::Path(file)) => Some(cx.resolve_from("", file)?),
            Some(PathOr::Table(changes)) => {
                changes.set_maps(cx, material, &mut model.images)?;
                changes.set_factors(material);
                None
            }
        });
    }
    Ok(replacements)
}

/// One table can serve a whole pack, so a name that this model lacks is a mistake only if no model
/// has it, or if it is nearly the name of a material that the table leaves alone.
fn report_names(
    cx: &Context<'_>,
    materials: &[SourceMaterial],
    rule: &BTreeMap<String, MaterialRule>,
) {
    let mut names: Vec<&str> = materials.iter().map(|one| one.name.as_str()).collect();
    let left_alone: Vec<&str> =
        names.iter().copied().filter(|&name| !rule.contains_key(name)).collect();
    let letters = |name: &str| name.replace(|c: char| !c.is_alphanumeric(), "").to_lowercase();
    let digits = |name: &str| name.replace(|c: char| !c.is_ascii_digit(), "");
    for key in rule.keys() {
        if key == "*" || names.contains(&key.as_str()) {
            continue;
        }
        let is_near = |name: &&&str| {
            digits(key) == digits(name)
                && strsim::normalized_damerau_levenshtein(&letters(key), &letters(name)) >= 0.75
        };
        if let Some(near) = left_alone.iter().find(is_near) {
            let message =
                format!("`model.materials` names {key:?}, which it lacks; did you mean {near:?}?");
            cx.warn("material-not-found", message);
            // One warning is enough.
            names.push(key);
        }
    }
    names.extend(left_alone.first().map(|_| "*"));
    cx.rule_names::<ModelRule>("materials", names);
}

impl MaterialChanges {
    fn set_maps(
        &self,
        cx: &Context<'_>,
        material: &mut SourceMaterial,
        images: &mut Vec<SourceImage>,
    ) -> Result<()> {
        // A new map lies on the mesh as the material's others do.
        let placed = material.all_maps().next().copied().unwrap_or_default();
        for (&key, change) in &self.textures {
            let image = match change {
                MapChange::Kept(true) => continue,
                MapChange::Kept(false) => None,
                MapChange::File(path) => {
                    let name = existing(cx, cx.resolve_from("", path)?)
                        .map_err(|error| error.within("`model.materials`"))?;
                    images.push(SourceImage { name: String::new(), data: ImageData::Source(name) });
                    Some(images.len() - 1)
                }
            };
            prepare_for_map(material, key, image.is_some());
            let slot = match key {
                MapKey::Color => &mut material.maps[Slot::BaseColor as usize],
                MapKey::MetallicRoughness => &mut material.maps[Slot::MetallicRoughness as usize],
                MapKey::Normal => &mut material.maps[Slot::Normal as usize],
                MapKey::Occlusion => &mut material.maps[Slot::Occlusion as usize],
                MapKey::Emissive => &mut material.maps[Slot::Emissive as usize],
                MapKey::Metallic => &mut material.metallic,
                MapKey::Roughness | MapKey::Glossiness => &mut material.roughness,
                MapKey::Opacity => &mut material.opacity,
            };
            *slot = image.map(|image| Map { image, levels: None, ..slot.unwrap_or(placed) });
        }
        Ok(())
    }

    fn set_factors(&self, material: &mut SourceMaterial) {
        let factors = &mut material.factors;
        if let Some(color) = &self.color {
            factors.base_color[..color.len()].copy_from_slice(color);
            material.color_is_default = false;
            if let Some(&opacity) = color.get(3) {
                material.opacity_is_doubtful = false;
                if opacity < 1.0 && factors.alpha == Alpha::Opaque {
                    factors.alpha = Alpha::Blend;
                } else if opacity == 1.0 && material.origin.is_fbx_or_obj() {
                    factors.alpha = Alpha::Opaque;
                }
            }
        }
        factors.metallic = self.metallic.unwrap_or(factors.metallic);
        factors.roughness = self.roughness.unwrap_or(factors.roughness);
        factors.emissive = self.emissive.unwrap_or(factors.emissive);
        factors.normal_scale = self.normal_scale.unwrap_or(factors.normal_scale);
        factors.occlusion_strength = self.occlusion_strength.unwrap_or(factors.occlusion_strength);
        factors.double_sided = self.double_sided.unwrap_or(factors.double_sided);
        factors.unlit = self.unlit.unwrap_or(factors.unlit);
        factors.alpha = match (self.alpha, self.alpha_cutoff, factors.alpha) {
            (Some(AlphaKey::Opaque), ..) => Alpha::Opaque,
            (Some(AlphaKey::Blend), ..) => Alpha::Blend,
            (_, Some(cutoff), _) | (_, _, Alpha::Mask(cutoff)) => Alpha::Mask(cutoff),
            (Some(AlphaKey::Mask), ..) => Alpha::Mask(0.5),
            (None, None, alpha) => alpha,
        };
        material.alpha_is_chosen |= self.alpha.is_some() || self.alpha_cutoff.is_some();
        material.sides_are_chosen |= self.double_sided.is_some();
        // Converting a specular-glossiness material would overwrite these two.
        material.chosen_metal_rough = [self.metallic, self.roughness];
    }
}

/// Prepares a material for a new map under `key`, or for its removal. The factor is reset so that it
/// does not dim the new map, and a packed map is split so that only one of its properties is replaced.
fn prepare_for_map(material: &mut SourceMaterial, key: MapKey, is_added: bool) {
    let factors = &mut material.factors;
    if matches!(key, MapKey::Metallic | MapKey::Roughness | MapKey::Glossiness)
        && let Some(packed) = material.maps[Slot::MetallicRoughness as usize].take()
    {
        material.metallic = Some(packed.channel(Channel::Blue));
        material.roughness = Some(packed.channel(Channel::Green));
    }
    match key {
        MapKey::Color if is_added => {
            factors.base_color[..3].fill(1.0);
            material.color_is_default = false;
        }
        MapKey::MetallicRoughness => {
            (material.metallic, material.roughness) = (None, None);
            (factors.metallic, factors.roughness) = (f32::from(is_added), 1.0);
        }
        MapKey::Metallic => factors.metallic = f32::from(is_added),
        MapKey::Roughness | MapKey::Glossiness => {
            factors.roughness = 1.0;
            material.roughness_is_gloss = key == MapKey::Glossiness;
        }
        MapKey::Emissive if !is_added || factors.emissive == [0.0; 3] => {
            factors.emissive = [f32::from(is_added); 3];
        }
        _ => {}
    }
}
