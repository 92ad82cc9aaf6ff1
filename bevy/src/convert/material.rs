//! Materials as Bevy's `StandardMaterial`.

use bevy::{math::Affine2, mesh::UvChannel, prelude::*, render::render_resource::Face};
use lodestone_runtime::{
    AssetId, AssetInfo, Result,
    formats::{
        material::{Alpha, Layers, Material, Slot, TextureRef},
        texture::{Channels, Filter, Shape, Texture},
    },
};

use super::{
    image::{self, Needs},
    load::{Load, path_of, refusal},
    uvs::UvChannels,
};

/// Bevy's reflectance for the 4 % that glTF's dielectrics have at a specular factor of 1.
const PLAIN_REFLECTANCE: f32 = 0.5;

/// One of a material's textures.
struct Map {
    slot: Slot,
    reference: TextureRef,
    info: AssetInfo,
    texture: Texture,
}

/// The material with this id, as a dependency of what is being loaded.
pub(super) fn handle(load: &mut Load<'_, '_>, id: AssetId) -> Result<Handle<StandardMaterial>> {
    let name = load.environment.builds.runtime.info(id)?.name;
    match load.own_label(&name) {
        Some(label) => load.need(label, |load| convert(load, &load.info(id)?)),
        None if name.contains("#material/") => load.apart(id),
        None => Ok(load.cx.load(path_of(&name))),
    }
}

pub(super) fn convert(load: &mut Load<'_, '_>, info: &AssetInfo) -> Result<StandardMaterial> {
    let (cooked, layers) =
        load.read(info, |blob| Ok((Material::from_blob(blob)?, Layers::from_blob(blob)?)))?;
    if let Some(custom) = &cooked.shader {
        let shader = load.info(custom.shader)?.name;
        let why =
            format!("Bevy cannot draw the material shader {shader}; use a material without one");
        return Err(refusal(&info.name, why));
    }
    let maps = read_maps(load, &cooked)?;

    // Bevy has one UV transform for all maps. It can skip their padding if they have the same.
    let padding = maps.first().map_or([1.0; 2], |map| map.texture.uv_scale);
    let crop = maps.iter().any(|map| map.texture.uv_scale != padding);
    let channels = UvChannels::of(&cooked);
    let uv_transform =
        Affine2::from_scale(if crop { Vec2::ONE } else { padding.into() }) * channels.transform();

    let mut base_color = LinearRgba::from_f32_array(cooked.base_color);
    let is_premultiplied = |map: &Map| map.slot == Slot::BaseColor && map.texture.premultiplied;
    let alpha_mode = match cooked.alpha {
        Alpha::Mask(cutoff) => AlphaMode::Mask(cutoff),
        Alpha::Blend if maps.iter().any(is_premultiplied) => {
            base_color = LinearRgba { alpha: base_color.alpha, ..base_color * base_color.alpha };
            AlphaMode::Premultiplied
        }
        Alpha::Blend => AlphaMode::Blend,
        _ => AlphaMode::Opaque,
    };
    let mut material = StandardMaterial {
        base_color: base_color.into(),
        metallic: cooked.metallic,
        perceptual_roughness: cooked.roughness,
        emissive: LinearRgba::from_f32_array_no_alpha(cooked.emissive),
        alpha_mode,
        double_sided: cooked.double_sided,
        cull_mode: (!cooked.double_sided).then_some(Face::Back),
        unlit: cooked.unlit,
        uv_transform,
        ..layered(&layers)
    };
    for map in maps {
        let Some((texture, channel)) = fields(&mut material, map.slot) else { continue };
        let Some(own) = channels.channel(&map.reference) else {
            warn!(
                "{}: Bevy can place maps in only two ways, so {} is left out",
                info.name, map.info.name
            );
            continue;
        };
        *channel = own;
        *texture = Some(share(load, map, crop));
    }
    Ok(material)
}

/// The factors that Bevy has for glass and coats. It draws their maps only with further features.
fn layered(layers: &Layers) -> StandardMaterial {
    let color = |rgb| LinearRgba::from_f32_array_no_alpha(rgb).into();
    StandardMaterial {
        // Bevy divides by it, and 0 stands for an infinite one.
        ior: if layers.ior > 0.0 { layers.ior } else { 1e3 },
        reflectance: layers.specular * PLAIN_REFLECTANCE,
        specular_tint: color(layers.specular_color),
        specular_transmission: layers.transmission,
        diffuse_transmission: layers.diffuse_transmission,
        thickness: layers.thickness,
        attenuation_distance: layers.attenuation_distance,
        attenuation_color: color(layers.attenuation_color),
        clearcoat: layers.clearcoat,
        clearcoat_perceptual_roughness: layers.clearcoat_roughness,
        anisotropy_strength: layers.anisotropy,
        anisotropy_rotation: layers.anisotropy_rotation,
        ..default()
    }
}

fn read_maps(load: &Load<'_, '_>, cooked: &Material) -> Result<Vec<Map>> {
    let used = Slot::ALL.into_iter().filter_map(|slot| Some((slot, *cooked.texture(slot)?)));
    let maps = used.map(|(slot, reference)| {
        let info = load.info(reference.texture)?;
        let texture = image::descriptor(load, &info)?;
        if texture.shape != Shape::Flat {
            return Err(refusal(&info.name, "a standard material takes no cube or array"));
        }
        Ok(Map { slot, reference, info, texture })
    });
    maps.collect()
}

fn needs_grey(map: &Map) -> bool {
    map.texture.channels == Channels::R && map.slot != Slot::Occlusion
}

fn share(load: &mut Load<'_, '_>, map: Map, crop: bool) -> Handle<Image> {
    let mut sampler = map.reference.sampler;
    if map.texture.sampling.filter == Filter::Nearest {
        sampler.magnify = Filter::Nearest;
    }
    let (crop, grey) = (crop && map.texture.uv_scale != [1.0; 2], needs_grey(&map));
    image::share(load, map.info, sampler, Needs { crop, grey, mirror: false })
}

fn fields(
    of: &mut StandardMaterial,
    slot: Slot,
) -> Option<(&mut Option<Handle<Image>>, &mut UvChannel)> {
    Some(match slot {
        Slot::BaseColor => (&mut of.base_color_texture, &mut of.base_color_channel),
        Slot::MetallicRoughness => {
            (&mut of.metallic_roughness_texture, &mut of.metallic_roughness_channel)
        }
        Slot::Normal => (&mut of.normal_map_texture, &mut of.normal_map_channel),
        Slot::Occlusion => (&mut of.occlusion_texture, &mut of.occlusion_channel),
        Slot::Emissive => (&mut of.emissive_texture, &mut of.emissive_channel),
        _ => return None,
    })
}
