//! The textures of FBX materials: their images, their placement and their UV sets.

use std::collections::HashMap;

use glam::{Quat, Vec2, Vec3};
use lodestone_formats::material::{Sampler, UvTransform, Wrap};
use lodestone_texture::check_readable;
use ufbx::{MaterialMap, Scene, ShaderType};

use super::{quaternion, vector};
use crate::source::{
    material::{ImageData, Map, SourceImage, transform_with_v_up},
    names::{file_name, stem},
};

pub(super) struct TextureReader<'a> {
    scene: &'a Scene,
    base: &'a str,
    images: &'a mut Vec<SourceImage>,
    /// The image for each path.
    numbers: HashMap<(&'a str, &'a str), usize>,
    uv_sets: UvSets<'a>,
}

impl<'a> TextureReader<'a> {
    pub fn new(scene: &'a Scene, base: &'a str, images: &'a mut Vec<SourceImage>) -> Self {
        Self { scene, base, images, numbers: HashMap::new(), uv_sets: UvSets::of(scene) }
    }

    /// The texture that is linked to `input`. What cannot be kept of it is added to `lost`.
    pub fn map(
        &mut self,
        material: &ufbx::Material,
        input: &'a MaterialMap,
        lost: &mut Vec<&'static str>,
    ) -> Option<Map> {
        let linked = input.texture.as_deref().filter(|_| input.texture_enabled)?;
        match linked.file_textures.len() {
            0 => lost.push("procedural texture"),
            1 => {}
            _ => lost.push("all but the first image of a layered texture"),
        }
        let texture = (&linked.file_textures).into_iter().next()?;
        // 0 is unset and 6 is UVs. The others project the image from a plane, a box or a sphere.
        let mapping = texture.element.props.find_prop("CurrentMappingType");
        if mapping.is_some_and(|mapping| ![0, 6].contains(&mapping.value_int)) {
            lost.push("projected texture mapping");
        }
        Some(Map {
            uv_set: self.uv_sets.index(material, &texture.uv_set).unwrap_or(0),
            image: self.image(texture)?,
            transform: uv_transform(texture, material.shader_type == ShaderType::BlenderPhong),
            sampler: Sampler::new([texture.wrap_u, texture.wrap_v].map(|wrap| match wrap {
                ufbx::WrapMode::Repeat => Wrap::Repeat,
                ufbx::WrapMode::Clamp => Wrap::Clamp,
            })),
            levels: None,
        })
    }

    fn image(&mut self, texture: &'a ufbx::Texture) -> Option<usize> {
        let key = (&*texture.relative_filename, &*texture.absolute_filename);
        let mut paths: Vec<String> =
            [key.0, key.1].into_iter().filter(|path| !path.is_empty()).map(Into::into).collect();
        if let Some(&number) = self.numbers.get(&key).filter(|_| !paths.is_empty()) {
            return Some(number);
        }
        // Only the first texture that uses an embedded file carries its bytes.
        let shared =
            self.scene.texture_files.get(texture.file_index as usize).filter(|_| texture.has_file);
        let content = [&texture.content]
            .into_iter()
            .chain(shared.map(|file| &file.content))
            .find(|bytes| !bytes.is_empty());
        let name = stem(paths.first().map_or(&*texture.element.name, String::as_str)).to_owned();
        let data = match content {
            // Some layered files cannot be decoded, and there may be a flat one beside the model.
            Some(bytes)
                if !bytes.starts_with(b"8BPS")
                    || check_readable(bytes).is_ok()
                    || paths.is_empty() =>
            {
                ImageData::Embedded(bytes.to_vec().into())
            }
            _ => {
                paths.retain(|path| !file_name(path).is_empty());
                paths.dedup();
                paths.first()?;
                ImageData::Linked { base: self.base.into(), paths }
            }
        };
        self.numbers.insert(key, self.images.len());
        self.images.push(SourceImage { name, data });
        Some(self.images.len() - 1)
    }
}

fn uv_transform(texture: &ufbx::Texture, is_blender: bool) -> UvTransform {
    let written = |name: &str, default: f32| {
        let value = texture.element.props.find_prop(name);
        value.map_or(Vec3::splat(default), |prop| {
            let ufbx::Vec4 { x, y, z, .. } = prop.value_vec4;
            vector(ufbx::Vec3 { x, y, z })
        })
    };
    let (scale, angle) = (written("Scaling", 1.0).truncate(), written("Rotation", 0.0).z);
    let offset = written("Translation", 0.0).truncate();
    if is_blender {
        // It writes the inverse of the scale, and the turn backwards and in radians.
        let scale = scale.map(|side| if side == 0.0 { 1.0 } else { side.recip() });
        return transform_with_v_up(scale, Vec2::from_angle(0.0 - angle), offset);
    }
    let swap = texture.element.props.find_prop("UVSwap");
    if swap.is_some_and(|swap| swap.value_int != 0) {
        // ufbx flattens such a mapping to a line. To swap the axes is to flip one and turn.
        let turn = Vec2::from_angle((90.0 - angle).to_radians());
        let swapped = Vec2::new(offset.y, offset.x);
        return transform_with_v_up(scale * Vec2::new(1.0, -1.0), turn, swapped);
    }
    // ufbx has applied the pivots.
    let transform = &texture.uv_transform;
    let turn = Quat::from_array(quaternion(transform.rotation)) * Vec3::X;
    transform_with_v_up(
        vector(transform.scale).truncate(),
        turn.truncate().normalize_or(Vec2::X),
        vector(transform.translation).truncate(),
    )
}

/// A texture names its UV set, and a cooked material numbers it. This holds each set's number for a
/// material: its place in the first mesh that has both.
pub(super) struct UvSets<'a>(HashMap<(u32, &'a str), usize>);

impl<'a> UvSets<'a> {
    pub fn of(scene: &'a Scene) -> Self {
        let mut indices = HashMap::new();
        for mesh in &scene.meshes {
            let of_nodes = mesh.element.instances.iter().flat_map(|node| node.materials.iter());
            for material in mesh.materials.iter().chain(of_nodes) {
                for (index, set) in mesh.uv_sets.iter().enumerate() {
                    let key = (material.element.typed_id, &*set.name);
                    indices.entry(key).or_insert(index);
                }
            }
        }
        Self(indices)
    }

    fn index(&self, material: &ufbx::Material, name: &str) -> Option<usize> {
        self.0.get(&(material.element.typed_id, name)).copied()
    }

    /// The places in `mesh` of the UV sets that `material` will read as sets 0, 1 and so on.
    pub fn order(&self, mesh: &ufbx::Mesh, material: Option<&ufbx::Material>) -> Vec<usize> {
        let mut order: Vec<usize> = (0..mesh.uv_sets.len()).collect();
        let Some(material) = material else {
            return order;
        };
        let linked = material.textures.iter();
        for texture in linked.flat_map(|linked| &linked.texture.file_textures) {
            let name = &*texture.uv_set;
            let place = mesh.uv_sets.iter().position(|set| *set.name == *name);
            if let Some((place, index)) = place.zip(self.index(material, name)) {
                order.resize(order.len().max(index + 1), place);
                order[index] = place;
            }
        }
        order
    }
}
