//! Materials, textures, samplers and images.

use gltf::json::{
    self, Index,
    extensions::texture::TextureTransform,
    material::AlphaMode,
    texture::{Info, MagFilter, MinFilter, WrappingMode},
    validation::Checked,
};
use lodestone_engine::{Context, Result};
use lodestone_formats::material::{
    Alpha, Filter, LayerFactor, LayerMap, Layers, Material, Sampler, Slot, UvTransform, Wrap,
};
use serde::Deserialize;
use serde_json::Value;

use super::{
    accessors::GltfData,
    allowed, blender_version,
    buffers::{data_uri, spellings},
    extension, extras, follow, get, name,
};
use crate::source::{
    SourceModel,
    errors::{damaged, within},
    material::{ImageData, Map, Origin, SourceImage, SourceMaterial, Specular},
};

const TRANSFORM: &str = "KHR_texture_transform";

pub(super) fn read(cx: &Context<'_>, data: &GltfData<'_>, model: &mut SourceModel) -> Result<()> {
    for (index, image) in data.root.images.iter().enumerate() {
        let name = name(&image.name);
        model.images.push(SourceImage {
            name: name.into(),
            data: read_image(cx.name(), data, image)
                .map_err(|error| within(error, "image", index, name))?,
        });
    }
    for (index, material) in data.root.materials.iter().enumerate() {
        let read = read_material(data.root, material).and_then(|mut source| {
            read_layers(data.root, material, &mut source)?;
            Ok(source)
        });
        model
            .materials
            .push(read.map_err(|error| within(error, "material", index, name(&material.name)))?);
    }
    Ok(())
}

fn read_image(base: &str, data: &GltfData<'_>, image: &json::Image) -> Result<ImageData> {
    match (image.buffer_view, &image.uri) {
        (Some(view), _) => Ok(ImageData::Embedded(data.view(view.value())?.clone())),
        (None, Some(uri)) => Ok(match data_uri(uri)? {
            Some(content) => ImageData::Embedded(content),
            None => ImageData::Linked { base: base.into(), paths: spellings(uri) },
        }),
        (None, None) => Err(damaged("it has neither a URI nor a buffer view")),
    }
}

fn read_material(root: &json::Root, material: &json::Material) -> Result<SourceMaterial> {
    let (pbr, extensions) = (&material.pbr_metallic_roughness, material.extensions.as_ref());
    let strength = extensions.and_then(|all| all.emissive_strength.as_ref());
    let strength = strength.map_or(1.0, |extension| extension.emissive_strength.0);
    let mut factors = Material::default();
    factors.base_color = pbr.base_color_factor.0;
    factors.metallic = pbr.metallic_factor.0;
    factors.roughness = pbr.roughness_factor.0;
    factors.emissive = material.emissive_factor.0.map(|value| value * strength);
    factors.alpha = match allowed(&material.alpha_mode, "alpha mode")? {
        AlphaMode::Opaque => Alpha::Opaque,
        AlphaMode::Mask => Alpha::Mask(material.alpha_cutoff.map_or(0.5, |cutoff| cutoff.0)),
        AlphaMode::Blend => Alpha::Blend,
    };
    factors.double_sided = material.double_sided;
    factors.unlit = extensions.is_some_and(|all| all.unlit.is_some());
    factors.extras = extras(&material.extras);
    let mut source = SourceMaterial {
        name: name(&material.name).into(),
        origin: match blender_version(root) {
            Some(version) if version >= [4, 2] => Origin::GltfWithoutCutOuts,
            _ => Origin::Gltf,
        },
        factors,
        ..SourceMaterial::default()
    };
    let maps = &mut source.maps;
    maps[Slot::BaseColor as usize] = read_info(root, &pbr.base_color_texture)?;
    maps[Slot::MetallicRoughness as usize] = read_info(root, &pbr.metallic_roughness_texture)?;
    maps[Slot::Emissive as usize] = read_info(root, &material.emissive_texture)?;
    if let Some(normal) = &material.normal_texture {
        let transform = extension(normal.extensions.as_ref().map(|all| &all.others), TRANSFORM)?;
        maps[Slot::Normal as usize] = read_map(root, normal.index, normal.tex_coord, transform)?;
        source.factors.normal_scale = normal.scale;
    }
    if let Some(occlusion) = &material.occlusion_texture {
        let transform = extension(occlusion.extensions.as_ref().map(|all| &all.others), TRANSFORM)?;
        maps[Slot::Occlusion as usize] =
            read_map(root, occlusion.index, occlusion.tex_coord, transform)?;
        source.factors.occlusion_strength = occlusion.strength.0;
    }
    if let Some(glossy) = extensions.and_then(|all| all.pbr_specular_glossiness.as_ref()) {
        let [r, g, b] = glossy.specular_factor.0;
        maps[Slot::BaseColor as usize] = read_info(root, &glossy.diffuse_texture)?;
        maps[Slot::MetallicRoughness as usize] = None;
        source.factors.base_color = glossy.diffuse_factor.0;
        source.specular = Some(Specular {
            factor: [r, g, b, glossy.glossiness_factor.0],
            map: read_info(root, &glossy.specular_glossiness_texture)?,
        });
    }
    Ok(source)
}

/// Whether the extension called `name` is cooked into a material's layers.
pub(super) fn is_layer(name: &str) -> bool {
    Layers::default().factors().iter().any(|factor| factor.extension == name)
}

fn read_layers(
    root: &json::Root,
    material: &json::Material,
    source: &mut SourceMaterial,
) -> Result<()> {
    let Some(all) = &material.extensions else { return Ok(()) };
    let fields_of = |name: &str| all.others.get(name).and_then(Value::as_object);
    for LayerFactor { extension, key, values, range: [least, most], .. } in source.layers.factors()
    {
        // JavaScript writes an infinite distance as null.
        let given = fields_of(extension).and_then(|fields| fields.get(key));
        let Some(given) = given.filter(|given| !given.is_null()) else { continue };
        let items = given.as_array().map_or(std::slice::from_ref(given), Vec::as_slice);
        let numbers: Option<Vec<f64>> = items.iter().map(Value::as_f64).collect();
        let Some(numbers) = numbers.filter(|numbers| numbers.len() >= values.len()) else {
            let wanted = if values.len() == 1 { "a number" } else { "three numbers" };
            return Err(damaged(format!("the {key} of its {extension} must be {wanted}")));
        };
        for (value, number) in values.iter_mut().zip(numbers) {
            *value = (number as f32).clamp(least, most);
        }
    }
    let layers = &mut source.layers;
    // Some exporters write a distance of 0 for a volume that absorbs nothing.
    if layers.attenuation_distance == f32::MIN_POSITIVE {
        layers.attenuation_distance = f32::INFINITY;
    }
    if layers.ior > 0.0 {
        layers.ior = layers.ior.max(1.0);
    }

    for purpose in LayerMap::ALL {
        let (name, key) = purpose.gltf_name();
        let info = extension::<Option<Info>>(fields_of(name), key)?.flatten();
        let Some(map) = read_info(root, &info)? else { continue };
        if purpose == LayerMap::ClearcoatNormal {
            let scale = all.others[name][key]["scale"].as_f64();
            layers.clearcoat_normal_scale = scale.map_or(1.0, |scale| scale as f32);
        }
        source.layer_maps.push((purpose, map));
    }
    Ok(())
}

fn read_info(root: &json::Root, info: &Option<Info>) -> Result<Option<Map>> {
    let Some(info) = info else {
        return Ok(None);
    };
    let transform = info.extensions.as_ref().and_then(|all| all.texture_transform.clone());
    read_map(root, info.index, info.tex_coord, transform)
}

/// `None` if the texture has no image.
fn read_map(
    root: &json::Root,
    texture: Index<json::Texture>,
    uv_set: u32,
    transform: Option<TextureTransform>,
) -> Result<Option<Map>> {
    #[derive(Deserialize)]
    struct Alternative {
        source: usize,
    }
    let texture = follow(&root.textures, texture, "texture")?;
    // The core image comes first: an alternative is usually a lossy copy of it.
    let mut image = Some(texture.source.value()).filter(|&image| image != u32::MAX as usize);
    for name in ["EXT_texture_webp", "KHR_texture_basisu", "MSFT_texture_dds"] {
        let alternative =
            extension::<Alternative>(texture.extensions.as_ref().map(|all| &all.others), name)?;
        image = image.or(alternative.map(|alternative| alternative.source));
    }
    let Some(image) = image else {
        return Ok(None);
    };
    get(&root.images, image, "image")?;
    let transform = transform.unwrap_or_default();
    Ok(Some(Map {
        image,
        uv_set: transform.tex_coord.unwrap_or(uv_set) as usize,
        transform: UvTransform {
            offset: transform.offset.0,
            rotation: transform.rotation.0,
            scale: transform.scale.0,
        },
        sampler: match texture.sampler {
            Some(sampler) => read_sampler(follow(&root.samplers, sampler, "sampler")?),
            None => Sampler::default(),
        },
        levels: None,
    }))
}

/// A value that glTF does not define is taken as the default.
fn read_sampler(sampler: &json::texture::Sampler) -> Sampler {
    use Filter::{Linear, Nearest};
    let (minify, mip) = match sampler.min_filter {
        Some(Checked::Valid(MinFilter::Nearest)) => (Nearest, None),
        Some(Checked::Valid(MinFilter::Linear)) => (Linear, None),
        Some(Checked::Valid(MinFilter::NearestMipmapNearest)) => (Nearest, Some(Nearest)),
        Some(Checked::Valid(MinFilter::LinearMipmapNearest)) => (Linear, Some(Nearest)),
        Some(Checked::Valid(MinFilter::NearestMipmapLinear)) => (Nearest, Some(Linear)),
        _ => (Linear, Some(Linear)),
    };
    let mut read = Sampler::new([sampler.wrap_s, sampler.wrap_t].map(|wrap| match wrap {
        Checked::Valid(WrappingMode::ClampToEdge) => Wrap::Clamp,
        Checked::Valid(WrappingMode::MirroredRepeat) => Wrap::Mirror,
        _ => Wrap::Repeat,
    }));
    read.magnify = match sampler.mag_filter {
        Some(Checked::Valid(MagFilter::Nearest)) => Nearest,
        _ => Linear,
    };
    read.minify = minify;
    read.mip = mip;
    read
}
