//! Lambert, Phong and PBR materials, through ufbx's common view of them.
//!
//! In FBX a texture replaces the value that it is linked to, rather than multiplying it.

use glam::Vec3;
use lodestone_formats::material::Slot;
use ufbx::{MaterialMap, Scene, ShaderType};

use super::{extras, textures::TextureReader, vector};
use crate::source::{
    SourceModel,
    material::{Origin, SourceMaterial, roughness_of_phong},
};

/// `base` is the source that texture paths are relative to.
pub(super) fn read(scene: &Scene, base: &str, model: &mut SourceModel) {
    let mut textures = TextureReader::new(scene, base, &mut model.images);
    model.materials =
        (&scene.materials).into_iter().map(|material| convert(material, &mut textures)).collect();
}

/// The material of faces that have none. It is added on first use.
pub(super) fn default_index(scene: &Scene, model: &mut SourceModel) -> u32 {
    if model.materials.len() == scene.materials.len() {
        model.materials.push(SourceMaterial::plain("default"));
    }
    scene.materials.len() as u32
}

fn convert<'a>(material: &'a ufbx::Material, textures: &mut TextureReader<'a>) -> SourceMaterial {
    let pbr = &material.pbr;
    let is_blender = material.shader_type == ShaderType::BlenderPhong;
    let mut source = SourceMaterial::plain(&material.element.name);
    if is_blender {
        source.origin = Origin::BlenderFbxOrObj;
    }
    read_maps(material, textures, &mut source);

    let grey = Vec3::from_slice(&SourceMaterial::GREY);
    let albedo = match source.map(Slot::BaseColor) {
        Some(_) => Vec3::ONE,
        None => rgb(&pbr.base_color).unwrap_or(grey),
    } * scalar(&pbr.base_factor).unwrap_or(1.0);
    let strength = scalar(&pbr.emission_factor).unwrap_or(1.0);
    let emissive = match source.map(Slot::Emissive) {
        // The map is of the strength, so the colour tints it.
        Some(_) if is_blender && pbr.emission_color.texture.is_none() => {
            rgb(&pbr.emission_color).unwrap_or_default()
        }
        Some(_) => Vec3::splat(strength),
        None => rgb(&pbr.emission_color).unwrap_or_default() * strength,
    };
    let roughness = match scalar(&material.fbx.specular_exponent) {
        Some(exponent) if material.shader_type == ShaderType::FbxPhong && exponent > 36.0 => {
            Some(roughness_of_phong(exponent))
        }
        _ => scalar(&pbr.roughness),
    };
    source.set_metal_rough(scalar(&pbr.metalness), roughness);
    let factors = &mut source.factors;
    factors.base_color = albedo.clamp(Vec3::ZERO, Vec3::ONE).extend(1.0).into();
    factors.emissive = emissive.max(Vec3::ZERO).into();
    factors.double_sided = material.features.double_sided.enabled;
    factors.unlit = material.features.unlit.enabled;
    factors.extras = extras(&material.element);
    // An input that vertex colours feed is written with the value that it had before.
    source.color_is_default = is_blender && albedo.abs_diff_eq(grey, 1e-3);
    if is_blender && source.map(Slot::Normal).is_some() {
        source.factors.normal_scale = scalar(&material.fbx.bump_factor).unwrap_or(1.0);
    }
    if source.opacity.is_none() {
        source.set_opacity(opacity(material));
    }
    if material.shader_type == ShaderType::FbxPhong {
        read_specular(&material.fbx, &mut source);
    }
    note_losses(material, &mut source);
    source
}

fn read_specular(fbx: &ufbx::MaterialFbxMaps, source: &mut SourceMaterial) {
    let product = |color: &MaterialMap, factor: &MaterialMap| {
        rgb(color).unwrap_or_default() * scalar(factor).unwrap_or(1.0)
    };
    let reflection = product(&fbx.reflection_color, &fbx.reflection_factor);
    if reflection.max_element() > SourceMaterial::FAINT_REFLECTION {
        source.set_phong_specular(reflection, true);
    } else {
        source.set_phong_specular(product(&fbx.specular_color, &fbx.specular_factor), false);
    }
}

fn read_maps<'a>(
    material: &'a ufbx::Material,
    textures: &mut TextureReader<'a>,
    source: &mut SourceMaterial,
) {
    let (pbr, fbx) = (&material.pbr, &material.fbx);
    let is_blender = source.origin == Origin::BlenderFbxOrObj;
    let mut lost = Vec::new();
    let mut map = |choices: &[&'a MaterialMap]| {
        choices.iter().find_map(|&choice| textures.map(material, choice, &mut lost))
    };
    source.metallic = map(&[&pbr.metalness]);
    source.roughness = map(&[&pbr.roughness, &pbr.glossiness]);
    source.opacity = map(&[&pbr.opacity, &fbx.transparency_color, &fbx.transparency_factor]);
    source.maps[Slot::BaseColor as usize] = map(&[&pbr.base_color, &fbx.diffuse_color]);
    source.maps[Slot::Normal as usize] = map(&[&pbr.normal_map, &fbx.normal_map, &fbx.bump]);
    source.maps[Slot::Occlusion as usize] = map(&[&pbr.ambient_occlusion]);
    let mut emissive = map(&[&pbr.emission_color, &fbx.emission_color]);
    let has_two_emissive_maps = emissive.is_some() && pbr.emission_factor.texture.is_some();
    if is_blender && emissive.is_none() {
        emissive = map(&[&pbr.emission_factor]);
    }
    source.maps[Slot::Emissive as usize] = emissive;
    // Artists link either kind of map to the bump.
    source.normal_may_be_height =
        pbr.normal_map.texture.is_none() && fbx.normal_map.texture.is_none();
    // In Phong's terms a map is of shininess.
    source.roughness_is_gloss =
        material.shader_type == ShaderType::FbxPhong || pbr.roughness.texture.is_none();
    source.loses("emission strength map", has_two_emissive_maps);
    for feature in lost {
        source.loses(feature, true);
    }
}

fn note_losses(material: &ufbx::Material, source: &mut SourceMaterial) {
    let (pbr, fbx) = (&material.pbr, &material.fbx);
    let has_map = |map: &MaterialMap| map.texture.is_some() && map.texture_enabled;
    let is_used = |map: &MaterialMap| has_map(map) || scalar(map).is_some_and(|value| value > 0.01);
    let specular =
        [&fbx.specular_color, &fbx.specular_factor, &pbr.specular_color, &pbr.specular_factor];
    source.loses("specular map", specular.into_iter().any(has_map));
    let displacement = [&fbx.displacement, &fbx.vector_displacement, &pbr.displacement_map];
    source.loses("displacement map", displacement.into_iter().any(has_map));
    source.loses("clear coat", is_used(&pbr.coat_factor));
    source.loses("sheen", is_used(&pbr.sheen_factor));
    source.loses("subsurface scattering", is_used(&pbr.subsurface_factor));
    // For Lambert and Phong, ufbx calls plain transparency transmission.
    source
        .loses("transmission", !is_lambert_or_phong(material) && is_used(&pbr.transmission_factor));
}

fn is_lambert_or_phong(material: &ufbx::Material) -> bool {
    matches!(
        material.shader_type,
        ShaderType::FbxLambert | ShaderType::FbxPhong | ShaderType::Unknown
    )
}

fn scalar(map: &MaterialMap) -> Option<f32> {
    map.has_value.then_some(map.value_vec4.x as f32)
}

fn rgb(map: &MaterialMap) -> Option<Vec3> {
    let ufbx::Vec4 { x, y, z, .. } = map.value_vec4;
    map.has_value.then(|| match map.value_components {
        1 => Vec3::splat(x as f32),
        _ => vector(ufbx::Vec3 { x, y, z }),
    })
}

fn opacity(material: &ufbx::Material) -> f32 {
    let mean = |map: &MaterialMap| rgb(map).map(|color| color.element_sum() / 3.0);
    let (pbr, fbx) = (&material.pbr, &material.fbx);
    if material.shader_type == ShaderType::GltfMaterial {
        return pbr.base_color.value_vec4.w as f32;
    }
    if !is_lambert_or_phong(material) {
        return mean(&pbr.opacity).unwrap_or(1.0);
    }
    // Exporters disagree on which of the two carries the value, and set the other to 1.
    let from_transparency = 1.0
        - scalar(&fbx.transparency_factor).unwrap_or(0.0)
            * mean(&fbx.transparency_color).unwrap_or(1.0);
    // Most also write the result. Some write only that, and some only that correctly.
    let stated = material.element.props.find_prop("Opacity");
    match stated.map(|prop| prop.value_vec4.x as f32) {
        Some(stated) if !(0.001..0.999).contains(&from_transparency) && stated > 0.001 => stated,
        _ => from_transparency,
    }
}
