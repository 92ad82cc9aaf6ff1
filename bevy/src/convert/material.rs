//! Materials as Bevy's `StandardMaterial`.

use std::path::PathBuf;

use bevy::{math::Affine2, mesh::UvChannel, prelude::*, render::render_resource::Face};
use lodestone_runtime::{
    AssetId, AssetInfo, Error, Result,
    formats::{
        material::{Alpha, Material, Sampler, Slot, TextureRef},
        texture::{Channels, Filter, Shape, Texture},
    },
};
use serde::{Deserialize, Serialize};

use super::{
    image::{self, Needs},
    load::{Environment, Load, named, path_of, refusal},
    uvs::UvChannels,
};
use crate::version;

/// The folder of the paths of materials' textures. No source's name starts with a dot.
pub(crate) const SHARED_TEXTURES: &str = ".lodestone/";

/// A texture as a material reads it: the settings of the loader of [`SHARED_TEXTURES`].
///
/// Its path is made of its hash and of how it is read. So equal textures are one image whatever their
/// names, and an edited one is a new image, which Bevy binds and uploads afresh.
#[derive(Clone, Default, Serialize, Deserialize)]
pub(crate) struct SharedTexture {
    #[serde(skip)]
    request: Option<(AssetInfo, Sampler, Needs)>,
}

impl SharedTexture {
    pub fn load(&self, environment: &Environment) -> Result<Image> {
        let unasked = || Error::invalid("only a material can load this; use the texture's name");
        let (info, sampler, needs) = self.request.as_ref().ok_or_else(unasked)?;
        let (mut image, _) = image::read(environment, info, *needs)?;
        if environment.builds.runtime.info(info.id)?.hash != info.hash {
            return Err(named(&info.name, &Error::invalid("it was cooked again while it loaded")));
        }
        image.sampler = image::sampler(*sampler, environment);
        Ok(image)
    }
}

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
        None => Ok(load.cx.load(path_of(&name))),
    }
}

pub(super) fn convert(load: &mut Load<'_, '_>, info: &AssetInfo) -> Result<StandardMaterial> {
    let cooked = load.read(info, Material::from_blob)?;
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
        ..default()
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

fn read_maps(load: &Load<'_, '_>, cooked: &Material) -> Result<Vec<Map>> {
    let used = Slot::ALL.into_iter().filter_map(|slot| Some((slot, *cooked.texture(slot)?)));
    let maps = used.map(|(slot, reference)| {
        let info = load.info(reference.texture)?;
        let head = load.environment.builds.runtime.reader(info.id)?.head();
        let texture = head.and_then(|head| Ok(Texture::read(&head)?));
        let texture = texture.map_err(|error| named(&info.name, &error))?;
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
    let needs = Needs { crop: crop && map.texture.uv_scale != [1.0; 2], grey: needs_grey(&map) };
    let reading = [
        sampler.wrap[0] as u8,
        sampler.wrap[1] as u8,
        sampler.magnify as u8,
        sampler.minify as u8,
        sampler.mip.map_or(2, |filter| filter as u8),
        needs.crop.into(),
        needs.grey.into(),
    ];
    let reading: String = reading.iter().map(|digit| char::from(b'0' + digit)).collect();
    let path = PathBuf::from(format!("{SHARED_TEXTURES}{}-{reading}", map.info.hash));
    let settings = SharedTexture { request: Some((map.info, sampler, needs)) };
    version::load_with_settings(load.cx, path.into(), settings)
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
