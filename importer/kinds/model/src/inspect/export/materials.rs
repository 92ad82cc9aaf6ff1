//! Materials, with their textures decoded to PNG.

use std::collections::HashMap;

use lodestone_engine::{Build, Result};
use lodestone_formats::{
    AssetId,
    material::{Filter, Material, Sampler, Slot, TextureRef, UvTransform, Wrap},
    model::Model,
};
use lodestone_texture::to_png;
use serde_json::{Value, json};

use super::document::{Document, extras, present};

/// Writes the model's materials under the same indices, and returns them.
pub(super) fn write(
    document: &mut Document,
    build: &Build,
    model: &Model,
) -> Result<Vec<Material>> {
    let mut textures = TextureWriter { build, images: HashMap::new(), textures: HashMap::new() };
    let mut materials = Vec::new();
    for part in &model.materials {
        let material = Material::from_blob(&build.blob(part.asset)?)?;
        let mut info = |slot: Slot| {
            material.texture(slot).map(|texture| textures.info(document, texture)).transpose()
        };
        let with = |info: Option<Value>, key: &str, value: f32| {
            info.map(|mut info| {
                info[key] = value.into();
                info
            })
        };
        let share = |value: f32| value.clamp(0.0, 1.0);
        let strength = material.emissive.into_iter().fold(1.0, f32::max);
        let mode = material.alpha.name().to_uppercase();
        let cutoff = material.alpha.cutoff().map(|cutoff| cutoff.max(0.0));
        let mut object = json!({
            "name": part.name,
            "pbrMetallicRoughness": present(json!({
                "baseColorFactor": material.base_color.map(share),
                "baseColorTexture": info(Slot::BaseColor)?,
                "metallicFactor": share(material.metallic),
                "roughnessFactor": share(material.roughness),
                "metallicRoughnessTexture": info(Slot::MetallicRoughness)?,
            })),
            "normalTexture": with(info(Slot::Normal)?, "scale", material.normal_scale),
            "occlusionTexture": with(info(Slot::Occlusion)?, "strength", share(material.occlusion_strength)),
            "emissiveTexture": info(Slot::Emissive)?,
            "emissiveFactor": material.emissive.map(|value| share(value / strength)),
            "alphaMode": mode,
            "alphaCutoff": cutoff,
            "doubleSided": material.double_sided,
            "extras": extras(&material.extras),
        });
        if material.unlit {
            document.extend(&mut object, "KHR_materials_unlit", json!({}));
        } else if strength > 1.0 {
            document.extend(
                &mut object,
                "KHR_materials_emissive_strength",
                json!({"emissiveStrength": strength}),
            );
        }
        document.push("materials", object);
        materials.push(material);
    }
    Ok(materials)
}

struct TextureWriter<'a> {
    build: &'a Build,
    images: HashMap<AssetId, usize>,
    textures: HashMap<(usize, Sampler), usize>,
}

impl TextureWriter<'_> {
    fn info(&mut self, document: &mut Document, texture: &TextureRef) -> Result<Value> {
        let image = self.image(document, texture.texture)?;
        let index = *self.textures.entry((image, texture.sampler)).or_insert_with(|| {
            let sampler = document.push("samplers", sampler(texture.sampler));
            document.push("textures", json!({"source": image, "sampler": sampler}))
        });
        let mut info = json!({"index": index, "texCoord": texture.uv_set});
        if texture.transform != UvTransform::default() {
            let UvTransform { offset, rotation, scale } = texture.transform;
            let transform = json!({"offset": offset, "rotation": rotation, "scale": scale});
            document.extend(&mut info, "KHR_texture_transform", transform);
        }
        Ok(info)
    }

    fn image(&mut self, document: &mut Document, id: AssetId) -> Result<usize> {
        if let Some(&image) = self.images.get(&id) {
            return Ok(image);
        }
        let view = document.view(&to_png(&self.build.blob(id)?, 0)?, None);
        let name = self.build.entry(id)?.name;
        let image = document
            .push("images", json!({"name": name, "bufferView": view, "mimeType": "image/png"}));
        self.images.insert(id, image);
        Ok(image)
    }
}

/// In OpenGL's numbers.
fn sampler(sampler: Sampler) -> Value {
    let linear = |filter: Filter| u32::from(filter == Filter::Linear);
    let [wrap_s, wrap_t] = sampler.wrap.map(|wrap| match wrap {
        Wrap::Repeat => 10497,
        Wrap::Clamp => 33071,
        Wrap::Mirror => 33648,
    });
    let minify = sampler.mip.map_or(9728, |mip| 9984 + 2 * linear(mip)) + linear(sampler.minify);
    json!({"magFilter": 9728 + linear(sampler.magnify), "minFilter": minify, "wrapS": wrap_s, "wrapT": wrap_t})
}
