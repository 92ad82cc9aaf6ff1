//! Lambert, Phong and PBR materials, through ufbx's common view of them.
//!
//! In these formats a texture replaces the value that it is linked to, rather than multiplying it.

use std::collections::HashMap;

use glam::{Quat, Vec2, Vec3};
use lodestone_formats::material::{Alpha, Material, Sampler, Slot, UvTransform, Wrap};
use ufbx::{MaterialMap, Scene, ShaderType};

use super::{extras, quaternion, vector};
use crate::model::{
    material::{ImageData, Map, SourceImage, SourceMaterial},
    names::{file_name, stem},
    source::SourceModel,
};

const DEFAULT_GREY: [f32; 4] = [0.8, 0.8, 0.8, 1.0];

pub(super) fn read(scene: &Scene, base: &str, model: &mut SourceModel) {
    let mut reader = Reader {
        scene,
        base,
        images: &mut model.images,
        numbers: HashMap::new(),
        uv_sets: HashMap::new(),
    };
    for mesh in &scene.meshes {
        let of_nodes = mesh
            .element
            .instances
            .iter()
            .flat_map(|node| node.materials.iter());
        for material in mesh.materials.iter().chain(of_nodes) {
            for (index, set) in mesh.uv_sets.iter().enumerate() {
                reader
                    .uv_sets
                    .entry((material.element.typed_id, &set.name))
                    .or_insert(index);
            }
        }
    }
    model.materials = (&scene.materials)
        .into_iter()
        .map(|material| reader.material(material))
        .collect();
}

/// The material of faces that have none. It is added on first use.
pub(super) fn default_index(scene: &Scene, model: &mut SourceModel) -> u32 {
    if model.materials.len() == scene.materials.len() {
        let mut material = SourceMaterial {
            name: "default".into(),
            ..SourceMaterial::default()
        };
        material.factors.base_color = DEFAULT_GREY;
        model.materials.push(material);
    }
    scene.materials.len() as u32
}

struct Reader<'a> {
    scene: &'a Scene,
    base: &'a str,
    images: &'a mut Vec<SourceImage>,
    /// The image for each path.
    numbers: HashMap<(&'a str, &'a str), usize>,
    /// A UV set's index by material and name, in the first mesh that has both.
    uv_sets: HashMap<(u32, &'a str), usize>,
}

impl<'a> Reader<'a> {
    fn material(&mut self, material: &'a ufbx::Material) -> SourceMaterial {
        let (pbr, fbx) = (&material.pbr, &material.fbx);
        let mut map = |choices: &[&'a MaterialMap]| {
            choices
                .iter()
                .find_map(|&choice| self.map(material, choice))
        };
        let mut source = SourceMaterial {
            name: material.element.name.to_string(),
            metallic: map(&[&pbr.metalness]),
            roughness: map(&[&pbr.roughness, &pbr.glossiness]),
            opacity: map(&[
                &pbr.opacity,
                &fbx.transparency_color,
                &fbx.transparency_factor,
            ]),
            infer_alpha: true,
            // OBJ has one key for both kinds of map, and artists link either to FBX's bump.
            normal_may_be_height: material.shader_type == ShaderType::WavefrontMtl
                || pbr.normal_map.texture.is_none() && fbx.normal_map.texture.is_none(),
            ..SourceMaterial::default()
        };
        // In Phong's terms a map is of shininess, but Blender links its roughness map there.
        let is_shininess = material.shader_type == ShaderType::FbxPhong
            || (material.shader_type == ShaderType::WavefrontMtl && !material.features.pbr.enabled);
        source.roughness_is_gloss = is_shininess || pbr.roughness.texture.is_none();
        source.maps[Slot::BaseColor as usize] = map(&[&pbr.base_color, &fbx.diffuse_color]);
        source.maps[Slot::Normal as usize] = map(&[&pbr.normal_map, &fbx.normal_map, &fbx.bump]);
        source.maps[Slot::Occlusion as usize] = map(&[&pbr.ambient_occlusion]);
        source.maps[Slot::Emissive as usize] = map(&[&pbr.emission_color, &fbx.emission_color]);

        let tint = |slot: Slot, color: &MaterialMap, default: Vec3| match source.map(slot) {
            Some(_) => Vec3::ONE,
            None => rgb(color).unwrap_or(default),
        };
        let albedo = tint(
            Slot::BaseColor,
            &pbr.base_color,
            Vec3::from_slice(&DEFAULT_GREY),
        ) * scalar(&pbr.base_factor).unwrap_or(1.0);
        let emissive = tint(Slot::Emissive, &pbr.emission_color, Vec3::ZERO)
            * scalar(&pbr.emission_factor).unwrap_or(1.0);
        let opacity = if source.opacity.is_some() {
            1.0
        } else {
            opacity(material)
        };
        let share = |map: &Option<Map>, value: &MaterialMap, default: f32| match map {
            Some(_) => 1.0,
            None => scalar(value).unwrap_or(default).clamp(0.0, 1.0),
        };
        source.factors = Material {
            base_color: albedo.clamp(Vec3::ZERO, Vec3::ONE).extend(opacity).into(),
            metallic: share(&source.metallic, &pbr.metalness, 0.0),
            roughness: share(&source.roughness, &pbr.roughness, 1.0),
            emissive: emissive.max(Vec3::ZERO).into(),
            alpha: if opacity < 1.0 {
                Alpha::Blend
            } else {
                Alpha::Opaque
            },
            double_sided: material.features.double_sided.enabled,
            unlit: material.features.unlit.enabled,
            extras: extras(&material.element),
            ..Material::default()
        };
        source
    }

    fn map(&mut self, material: &ufbx::Material, map: &'a MaterialMap) -> Option<Map> {
        // Of a layered or procedural texture, the first file stands for the whole.
        let texture = map.texture.as_deref().filter(|_| map.texture_enabled)?;
        let texture = (&texture.file_textures).into_iter().next()?;
        let uv_set = self
            .uv_sets
            .get(&(material.element.typed_id, &*texture.uv_set));
        Some(Map {
            uv_set: uv_set.copied().unwrap_or(0),
            image: self.image(texture)?,
            transform: uv_transform(&texture.uv_transform),
            sampler: Sampler {
                wrap: [texture.wrap_u, texture.wrap_v].map(|wrap| match wrap {
                    ufbx::WrapMode::Repeat => Wrap::Repeat,
                    ufbx::WrapMode::Clamp => Wrap::Clamp,
                }),
                ..Sampler::default()
            },
        })
    }

    fn image(&mut self, texture: &'a ufbx::Texture) -> Option<usize> {
        let key = (&*texture.relative_filename, &*texture.absolute_filename);
        let mut paths: Vec<String> = [key.0, key.1]
            .into_iter()
            .filter(|path| !path.is_empty())
            .map(Into::into)
            .collect();
        if let Some(&number) = self.numbers.get(&key).filter(|_| !paths.is_empty()) {
            return Some(number);
        }
        // Only the first texture that uses an embedded file carries its bytes.
        let shared = self
            .scene
            .texture_files
            .get(texture.file_index as usize)
            .filter(|_| texture.has_file);
        let content = [&texture.content]
            .into_iter()
            .chain(shared.map(|file| &file.content))
            .find(|bytes| !bytes.is_empty());
        let name = stem(paths.first().map_or(&*texture.element.name, String::as_str)).to_owned();
        let data = match content {
            // A layered file cannot be decoded, and there may be a flat one beside the model.
            Some(bytes) if !bytes.starts_with(b"8BPS") || paths.is_empty() => {
                ImageData::Embedded(bytes.to_vec().into())
            }
            _ => {
                paths.retain(|path| !file_name(path).is_empty());
                paths.dedup();
                paths.first()?;
                ImageData::Linked {
                    base: self.base.into(),
                    paths,
                }
            }
        };
        self.numbers.insert(key, self.images.len());
        self.images.push(SourceImage { name, data });
        Some(self.images.len() - 1)
    }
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
    let opacity = match material.shader_type {
        // Exporters disagree on which of the two carries the value, and set the other to 1.
        ShaderType::FbxLambert | ShaderType::FbxPhong | ShaderType::Unknown => {
            1.0 - scalar(&fbx.transparency_factor).unwrap_or(0.0)
                * mean(&fbx.transparency_color).unwrap_or(1.0)
        }
        ShaderType::GltfMaterial => pbr.base_color.value_vec4.w as f32,
        _ => mean(&pbr.opacity).unwrap_or(1.0),
    };
    // A wholly invisible material is, in practice, an exporter that means the opposite.
    if opacity > 0.001 && opacity < 0.999 {
        opacity
    } else {
        1.0
    }
}

/// The same mapping for UVs whose V points down.
fn uv_transform(transform: &ufbx::Transform) -> UvTransform {
    let scale = vector(transform.scale).truncate();
    let turned = (Quat::from_array(quaternion(transform.rotation)) * Vec3::X)
        .truncate()
        .normalize_or(Vec2::X);
    let top_left =
        vector(transform.translation).truncate() + turned.rotate(Vec2::new(0.0, scale.y));
    UvTransform {
        offset: [top_left.x + 0.0, 1.0 - top_left.y],
        rotation: turned.to_angle(),
        scale: scale.into(),
    }
}
