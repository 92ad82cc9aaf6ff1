//! A material as a reader found it, and what it asks of the meshes that it is drawn on.

use std::collections::HashMap;

use glam::{Affine2, Vec2, Vec3};
use lodestone_engine::Content;
use lodestone_formats::material::{Alpha, LayerMap, Layers, Material, Sampler, Slot, UvTransform};
use serde::Serialize;

use super::names::stem;

/// A material as a reader found it.
#[derive(Clone, Default)]
pub(crate) struct SourceMaterial {
    pub name: String,
    pub origin: Origin,
    /// Everything but the textures.
    pub factors: Material,
    /// The textures that are already as their [`Slot`] wants them.
    pub maps: [Option<Map>; 5],
    /// Grey maps, to be packed into the metal-rough texture.
    pub metallic: Option<Map>,
    pub roughness: Option<Map>,
    /// Whether `roughness` is white where the surface is smooth.
    pub roughness_is_gloss: bool,
    /// A grey or alpha map, to be packed into the base colour.
    pub opacity: Option<Map>,
    /// Whether the user has chosen between opaque, cut out and blended, so that the maps do not.
    pub alpha_is_chosen: bool,
    /// Whether the user has chosen if back faces are drawn.
    pub sides_are_chosen: bool,
    /// Whether the base colour is a default that nobody chose, so that vertex colours replace it.
    pub color_is_default: bool,
    /// Whether the normal map may be a height map, as a "bump" map is about half of the time.
    pub normal_may_be_height: bool,
    /// If there is one, the base colour is a diffuse colour to be converted along with it.
    pub specular: Option<Specular>,
    /// A rule's metalness and roughness, which are applied after that conversion.
    pub chosen_metal_rough: [Option<f32>; 2],
    /// Whether the file says that it is wholly invisible, which many exporters write for opaque.
    pub opacity_is_doubtful: bool,
    /// Features that the file has and the cooked material lacks, such as "specular map".
    pub lost: Vec<&'static str>,
    /// Glass, coats and the like, without their maps.
    pub layers: Layers,
    pub layer_maps: Vec<(LayerMap, Map)>,
}

/// The format and program that a material comes from. It decides how to infer what the file leaves out.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) enum Origin {
    /// A `*.material.toml` or a voxel palette.
    #[default]
    Lodestone,
    Gltf,
    /// Blender 4.2 and later write glTF's blend mode for whatever has alpha, cut-outs included.
    GltfWithoutCutOuts,
    /// These formats hold neither an alpha mode nor sides, and their vertex colours are sRGB.
    FbxOrObj,
    /// The same from Blender's Principled shader, where an input that is not linked has no effect.
    BlenderFbxOrObj,
}

impl Origin {
    pub fn is_fbx_or_obj(self) -> bool {
        matches!(self, Self::FbxOrObj | Self::BlenderFbxOrObj)
    }

    /// Whether the format tells readers to ignore an image's colour profile and orientation.
    pub fn is_gltf(self) -> bool {
        matches!(self, Self::Gltf | Self::GltfWithoutCutOuts)
    }
}

/// The specular half of a specular-glossiness material.
#[derive(Clone)]
pub(crate) struct Specular {
    /// Linear colour, and glossiness.
    pub factor: [f32; 4],
    pub map: Option<Map>,
}

/// An image, and how a material reads it.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Map {
    /// An index into the model's images.
    pub image: usize,
    /// One of the source's UV sets, of which there may be any number.
    pub uv_set: usize,
    pub transform: UvTransform,
    pub sampler: Sampler,
    pub levels: Option<ImageLevels>,
}

/// An image as a model refers to it.
pub(crate) struct SourceImage {
    /// What the author called it.
    pub name: String,
    pub data: ImageData,
}

pub(crate) enum ImageData {
    Embedded(Content),
    /// A file that may be anywhere, or nowhere.
    Linked {
        /// The source that the paths are relative to.
        base: String,
        /// The ways in which the model spells its path, best first. There is at least one.
        paths: Vec<String>,
    },
    /// A source file that is known to exist.
    Source(String),
}

/// A change to an image's values, which is baked into a new image.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub(crate) struct ImageLevels {
    /// The one channel that makes the image grey, if any.
    pub channel: Option<Channel>,
    /// A value becomes `base + gain × value`.
    pub base: f32,
    pub gain: f32,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub(crate) enum Channel {
    Red,
    Green,
    Blue,
    Alpha,
    Luminance,
}

impl Map {
    /// The same map, made grey from one of its channels.
    pub fn channel(self, channel: Channel) -> Self {
        let levels = Some(ImageLevels { channel: Some(channel), base: 0.0, gain: 1.0 });
        Self { levels, ..self }
    }

    /// From the mesh's UVs to the image's.
    pub(crate) fn placement(&self) -> Affine2 {
        let [u, v] = self.transform.rows();
        Affine2::from_cols_array(&[u[0], v[0], u[1], v[1], u[2], v[2]])
    }
}

/// A scale, a turn and then an offset of UVs whose V points up, as in FBX and OBJ.
pub(crate) fn transform_with_v_up(scale: Vec2, turn: Vec2, offset: Vec2) -> UvTransform {
    let top_left = offset + turn.rotate(Vec2::new(0.0, scale.y));
    UvTransform {
        offset: [top_left.x + 0.0, 1.0 - top_left.y],
        rotation: turn.to_angle(),
        scale: scale.into(),
    }
}

/// What materials need of the vertices that they are drawn on.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct MaterialDemands {
    /// The source's UV sets that become sets 0 and 1, if not its first two.
    pub uv_sets: Option<[usize; 2]>,
    /// The cooked UV set that a normal map reads.
    pub tangent_set: Option<usize>,
    /// For each cooked UV set, the most that a texture transform magnifies it; 0 if nothing reads it.
    pub tiling: [f32; 2],
    /// Whether it is double-sided or has holes.
    pub is_cut_out: bool,
}

impl MaterialDemands {
    /// Adds the demands of another material that is drawn on the same vertices.
    pub fn add(&mut self, other: &Self) {
        self.uv_sets = self.uv_sets.or(other.uv_sets);
        self.tangent_set = self.tangent_set.or(other.tangent_set);
        self.tiling = [0, 1].map(|set| self.tiling[set].max(other.tiling[set]));
        self.is_cut_out |= other.is_cut_out;
    }
}

impl SourceMaterial {
    /// Sets the two factors for a format in which a map takes the place of its number.
    pub fn set_metal_rough(&mut self, metallic: Option<f32>, roughness: Option<f32>) {
        let share = |map: &Option<Map>, value: Option<f32>, default: f32| match map {
            Some(_) => 1.0,
            None => value.unwrap_or(default).clamp(0.0, 1.0),
        };
        self.factors.metallic = share(&self.metallic, metallic, 0.0);
        self.factors.roughness = share(&self.roughness, roughness, 1.0);
    }

    /// The colour of a material that names none.
    pub const GREY: [f32; 4] = [0.8, 0.8, 0.8, 1.0];

    /// A Phong material that mirrors no more than this is polished, and not metal.
    pub const FAINT_REFLECTION: f32 = 0.3;

    /// A matte grey material, for faces of an FBX or OBJ that have none.
    pub fn plain(name: &str) -> Self {
        let mut material = Self {
            name: name.into(),
            origin: Origin::FbxOrObj,
            color_is_default: true,
            ..Self::default()
        };
        material.factors.base_color = Self::GREY;
        material
    }

    pub fn map(&self, slot: Slot) -> Option<&Map> {
        self.maps[slot as usize].as_ref()
    }

    /// Sets the opacity that an FBX or OBJ gives as a number.
    pub fn set_opacity(&mut self, opacity: f32) {
        if opacity <= 0.001 && self.origin != Origin::BlenderFbxOrObj {
            self.opacity_is_doubtful = self.opacity.is_none();
        } else if opacity < 0.999 {
            self.factors.base_color[3] = opacity.max(0.0);
            self.factors.alpha = Alpha::Blend;
        }
    }

    /// Takes account of a Phong material's specular colour, once its colour and opacity are set.
    ///
    /// Those models have no metalness: a metal is drawn as black that mirrors its surroundings, or
    /// that tints its highlight. Black with a white highlight is plastic.
    pub fn set_phong_specular(&mut self, specular: Vec3, mirrors: bool) {
        let is_tinted = specular.max_element() - specular.min_element() > 0.2;
        let is_mirror = mirrors && specular.max_element() > Self::FAINT_REFLECTION;
        let is_black = self.map(Slot::BaseColor).is_none()
            && self.factors.alpha == Alpha::Opaque
            && Vec3::from_slice(&self.factors.base_color).max_element() <= 0.05;
        if is_black && (is_tinted || is_mirror) {
            self.factors.base_color = specular.clamp(Vec3::ZERO, Vec3::ONE).extend(1.0).into();
            self.factors.metallic = 1.0;
        } else {
            self.loses("specular colour", is_tinted);
            self.loses("mirror reflection", is_mirror);
        }
    }

    /// Notes that `feature` is lost, if the material `has` it.
    pub fn loses(&mut self, feature: &'static str, has: bool) {
        if has && !self.lost.contains(&feature) {
            self.lost.push(feature);
        }
    }

    /// What it needs of a mesh. If a rule replaces it, the mesh is made ready for any material, so that
    /// editing the replacement never cooks the mesh again.
    pub fn demands(&self, is_replaced: bool) -> MaterialDemands {
        let mut demands = MaterialDemands {
            is_cut_out: self.factors.double_sided
                || self.factors.alpha != Alpha::Opaque
                || self.opacity.is_some(),
            ..MaterialDemands::default()
        };
        if is_replaced {
            demands.tangent_set = Some(0);
            return demands;
        }
        demands.uv_sets = self.moved_uv_sets();
        // A coat's normal map and anisotropy are in tangent space too.
        let is_directed =
            |purpose| matches!(purpose, LayerMap::ClearcoatNormal | LayerMap::Anisotropy);
        let layered = self.layer_maps.iter().find(|(purpose, _)| is_directed(*purpose));
        let directed = self.map(Slot::Normal).or(layered.map(|(_, map)| map));
        let plain_anisotropy = (self.layers.anisotropy > 0.0).then_some(0);
        demands.tangent_set = directed.map(|map| self.cooked_uv_set(map)).or(plain_anisotropy);
        for map in self.all_maps() {
            let tiling = &mut demands.tiling[self.cooked_uv_set(map)];
            *tiling = map.transform.scale.into_iter().map(f32::abs).fold(*tiling, f32::max);
        }
        demands
    }

    pub fn all_maps(&self) -> impl Iterator<Item = &Map> {
        let specular = self.specular.iter().map(|specular| &specular.map);
        let separate = [&self.metallic, &self.roughness, &self.opacity];
        let layered = self.layer_maps.iter().map(|(_, map)| map);
        self.maps.iter().chain(separate).chain(specular).flatten().chain(layered)
    }

    /// The first two UV sets that it reads, if it reads any beyond the second.
    pub(crate) fn moved_uv_sets(&self) -> Option<[usize; 2]> {
        let sets = || self.all_maps().map(|map| map.uv_set);
        let first = sets().next()?;
        let second = sets().find(|&set| set != first);
        let sets_kept = [first, second.unwrap_or(usize::from(first == 0))];
        sets().any(|set| set > 1).then_some(sets_kept)
    }

    pub(crate) fn cooked_uv_set(&self, map: &Map) -> usize {
        usize::from(map.uv_set == self.moved_uv_sets().map_or(1, |sets| sets[1]))
    }
}

/// The roughness that looks like a Phong exponent.
///
/// FBX programs spread their sliders as 100 (1 − r)², which would make any exponent from 100 a
/// mirror. So past 36 the curve goes on as Blinn-Phong's lobe narrows, with the fourth root.
pub(crate) fn roughness_of_phong(exponent: f32) -> f32 {
    if exponent <= 36.0 {
        1.0 - exponent.max(0.0).sqrt() / 10.0
    } else {
        0.4 * (36.0 / exponent).sqrt().sqrt()
    }
}

/// A model's images, with each path once.
pub(crate) struct ImageTable<'a> {
    all: &'a mut Vec<SourceImage>,
    numbers: HashMap<(String, String), usize>,
}

impl<'a> ImageTable<'a> {
    pub fn new(all: &'a mut Vec<SourceImage>) -> Self {
        Self { all, numbers: HashMap::new() }
    }

    pub fn number(&mut self, base: &str, path: &str) -> usize {
        let entry = self.numbers.entry((base.into(), path.into()));
        *entry.or_insert_with(|| {
            self.all.push(SourceImage {
                name: stem(path).into(),
                data: ImageData::Linked { base: base.into(), paths: vec![path.into()] },
            });
            self.all.len() - 1
        })
    }
}
