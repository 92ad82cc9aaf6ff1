//! Materials, with their samplers and images.

use std::collections::BTreeMap;

use foldhash::HashMap;
use lodestone_engine::{FileContext, Result};
use lodestone_formats::{
    AssetId, Kind,
    material::{Filter, LayerMap, Layers, Material, Sampler, Slot, TextureRef, UvTransform, Wrap},
};
use lodestone_texture::to_png;
use serde_json::{Value, json};

use crate::document::{
    Document,
    json::{add_extra, extras, number, numbers, present},
};

/// The tint that changes nothing.
pub(crate) const UNTINTED: [f32; 4] = [1.0; 4];

/// A material in the file.
#[derive(Clone, Copy)]
pub(crate) struct WrittenMaterial {
    pub index: usize,
    pub reads: MaterialReads,
    /// Whether it has a thickness, which is measured in its mesh's units.
    pub has_volume: bool,
}

/// What a material reads of the vertices that it is drawn on.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) struct MaterialReads {
    pub uv_sets: u8,
    /// The power of two by which its texture transforms magnify UVs.
    pub tiling_bits: u32,
    pub normals: bool,
    pub tangents: bool,
    /// A game may give it a shader of its own, which reads anything.
    pub anything: bool,
}

/// Writes each material and each image of a file once.
pub(crate) struct MaterialWriter<'a> {
    cx: &'a FileContext<'a>,
    materials: HashMap<(AssetId, String, [u32; 4]), WrittenMaterial>,
    images: HashMap<AssetId, Image>,
}

#[derive(Clone, Copy)]
struct Image {
    index: usize,
    is_basis: bool,
}

impl<'a> MaterialWriter<'a> {
    pub fn new(cx: &'a FileContext<'a>) -> Self {
        Self { cx, materials: HashMap::default(), images: HashMap::default() }
    }

    pub fn write(
        &mut self,
        document: &mut Document,
        id: AssetId,
        name: &str,
        tint: [f32; 4],
    ) -> Result<WrittenMaterial> {
        let key = (id, name.into(), tint.map(f32::to_bits));
        if let Some(&written) = self.materials.get(&key) {
            return Ok(written);
        }
        let blob = self.cx.blob(id)?;
        let mut material = Material::from_blob(&blob)?;
        material.base_color =
            std::array::from_fn(|channel| material.base_color[channel] * tint[channel]);
        let layers = Layers::from_blob(&blob)?;
        let mut object = self.core(document, &material)?;
        object["name"] = name.into();
        self.add_layers(document, &mut object, &layers)?;
        if let Some(shader) = &material.shader {
            let shader = self.cx.name(shader.shader)?;
            add_extra(&mut object["extras"], "shader", shader.into());
            // Whatever uses a material file would say the same again.
            if self.cx.kind(self.cx.id())? == Kind::MATERIAL {
                let message = format!(
                    "glTF has no shaders, so other engines draw it without {shader}; give it factors \
                     and textures that stand in for that, or allow this warning"
                );
                self.cx.warn("shader-dropped", message);
            }
        }

        let layered = layers.maps.iter().map(|(_, texture)| texture);
        let textures = material.textures.iter().flatten().chain(layered);
        let scales = textures.clone().flat_map(|texture| texture.transform.scale);
        let tiling = scales.map(f32::abs).fold(1.0, f32::max).min(4096.0).ceil() as u32;
        let reads = MaterialReads {
            uv_sets: textures.map(|texture| texture.uv_set.min(1) + 1).max().unwrap_or(0),
            tiling_bits: tiling.next_power_of_two().ilog2(),
            normals: !material.unlit,
            tangents: material.texture(Slot::Normal).is_some()
                || layers.anisotropy > 0.0
                || layers.map(LayerMap::ClearcoatNormal).is_some(),
            anything: material.shader.is_some(),
        };
        let has_volume = layers.thickness > 0.0;
        let written =
            WrittenMaterial { index: document.push("materials", object), reads, has_volume };
        self.materials.insert(key, written);
        Ok(written)
    }

    fn core(&mut self, document: &mut Document, material: &Material) -> Result<Value> {
        let mut info = |slot: Slot| {
            material.texture(slot).map(|texture| self.texture_info(document, texture)).transpose()
        };
        let with = |info: Option<Value>, key: &str, value: f32| {
            info.map(|mut info| {
                info[key] = number(value);
                info
            })
        };
        let share = |value: f32| value.clamp(0.0, 1.0);
        let strength = material.emissive.into_iter().fold(1.0, f32::max);
        let emissive = material.emissive.map(|value| share(value / strength));
        let mut object = json!({
            "name": null,
            "pbrMetallicRoughness": present(json!({
                "baseColorFactor": numbers(&material.base_color.map(share)),
                "baseColorTexture": info(Slot::BaseColor)?,
                "metallicFactor": number(share(material.metallic)),
                "roughnessFactor": number(share(material.roughness)),
                "metallicRoughnessTexture": info(Slot::MetallicRoughness)?,
            })),
            "normalTexture": with(info(Slot::Normal)?, "scale", material.normal_scale),
            "occlusionTexture": with(info(Slot::Occlusion)?, "strength", share(material.occlusion_strength)),
            "emissiveTexture": info(Slot::Emissive)?,
            "emissiveFactor": numbers(&emissive),
            "alphaMode": material.alpha.name().to_uppercase(),
            "alphaCutoff": material.alpha.cutoff().map(|cutoff| number(cutoff.max(0.0))),
            "doubleSided": material.double_sided,
            "extras": extras(&material.extras),
        });
        if material.unlit {
            document.extend(&mut object, "KHR_materials_unlit", json!({}));
        } else if strength > 1.0 {
            let strength = json!({"emissiveStrength": number(strength)});
            document.extend(&mut object, "KHR_materials_emissive_strength", strength);
        }
        Ok(object)
    }

    /// Clear coat, transmission and the like. An extension that would hold only defaults is left out.
    fn add_layers(
        &mut self,
        document: &mut Document,
        object: &mut Value,
        layers: &Layers,
    ) -> Result<()> {
        let mut extensions = BTreeMap::<_, Value>::new();
        for (name, key, values) in layers.changed_factors() {
            let value = if let [one] = values[..] { number(one) } else { numbers(&values) };
            extensions.entry(name).or_default()[key] = value;
        }
        for (purpose, texture) in &layers.maps {
            let mut info = self.texture_info(document, texture)?;
            if *purpose == LayerMap::ClearcoatNormal {
                info["scale"] = number(layers.clearcoat_normal_scale);
            }
            let (name, key) = purpose.gltf_name();
            extensions.entry(name).or_default()[key] = info;
        }
        for (name, fields) in extensions {
            document.extend(object, name, fields);
        }
        Ok(())
    }

    fn texture_info(&mut self, document: &mut Document, texture: &TextureRef) -> Result<Value> {
        const BASIS: &str = "KHR_texture_basisu";
        let image = self.image(document, texture.texture)?;
        let mut object = json!({"sampler": document.share("samplers", sampler(texture.sampler))});
        if image.is_basis {
            document.require(BASIS);
            document.extend(&mut object, BASIS, json!({"source": image.index}));
        } else {
            object["source"] = image.index.into();
        }
        let index = document.share("textures", object);
        let mut info = json!({"index": index, "texCoord": texture.uv_set});
        if texture.transform != UvTransform::default() {
            let UvTransform { offset, rotation, scale } = texture.transform;
            let (offset, rotation, scale) = (numbers(&offset), number(rotation), numbers(&scale));
            let transform = json!({"offset": offset, "rotation": rotation, "scale": scale});
            document.extend(&mut info, "KHR_texture_transform", transform);
        }
        Ok(info)
    }

    /// A texture that has no file of its own is embedded as a PNG.
    fn image(&mut self, document: &mut Document, id: AssetId) -> Result<Image> {
        if let Some(&image) = self.images.get(&id) {
            return Ok(image);
        }
        let (name, uri) = (self.cx.name(id)?, self.cx.uri(id));
        let is_ktx = uri.as_ref().is_some_and(|uri| uri.ends_with(".ktx2"));
        let is_basis = is_ktx && document.settings.has_basis;
        let object = match uri {
            // glTF has no media type for other KTX2 files, so loaders go by the extension.
            Some(uri) => {
                json!({"name": name, "uri": uri, "mimeType": is_basis.then_some("image/ktx2")})
            }
            None => {
                let view = document.embed(to_png(&self.cx.blob(id)?, 0)?);
                json!({"name": name, "bufferView": view, "mimeType": "image/png"})
            }
        };
        let image = Image { index: document.push("images", object), is_basis };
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
