//! The keys of a rule's `model.materials`, and the values that it shares with material files.

use std::{collections::BTreeMap, fmt, marker::PhantomData};

use serde::{
    Deserialize, Deserializer,
    de::{self, MapAccess, value::MapAccessDeserializer},
};

use super::checked;

/// The `*.material.toml` that replaces a material, or the changes to make to it.
pub(crate) type MaterialRule = PathOr<MaterialChanges>;

/// The keys of a material file, each of which replaces what the model says.
#[derive(Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct MaterialChanges {
    #[serde(deserialize_with = "color")]
    pub color: Option<Vec<f32>>,
    #[serde(deserialize_with = "share")]
    pub metallic: Option<f32>,
    #[serde(deserialize_with = "share")]
    pub roughness: Option<f32>,
    #[serde(deserialize_with = "light")]
    pub emissive: Option<[f32; 3]>,
    pub normal_scale: Option<f32>,
    #[serde(deserialize_with = "share")]
    pub occlusion_strength: Option<f32>,
    pub alpha: Option<AlphaKey>,
    #[serde(deserialize_with = "share")]
    pub alpha_cutoff: Option<f32>,
    pub double_sided: Option<bool>,
    pub unlit: Option<bool>,
    pub textures: BTreeMap<MapKey, MapChange>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum MapKey {
    Color,
    MetallicRoughness,
    Normal,
    Occlusion,
    Emissive,
    Metallic,
    Roughness,
    Glossiness,
    Opacity,
}

#[derive(Debug, Deserialize)]
#[serde(untagged, expecting = "a texture is a path, or false for none")]
pub(crate) enum MapChange {
    File(String),
    Kept(bool),
}

#[derive(Clone, Copy, Debug, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum AlphaKey {
    Opaque,
    Mask,
    Blend,
}

/// A value that is either a string or a table.
#[derive(Debug)]
pub(crate) enum PathOr<T> {
    Path(String),
    Table(T),
}

// An untagged enum would hide which key of the table is wrong.
impl<'de, T: Deserialize<'de>> Deserialize<'de> for PathOr<T> {
    fn deserialize<D: Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
        struct Visitor<T>(PhantomData<T>);
        impl<'de, T: Deserialize<'de>> de::Visitor<'de> for Visitor<T> {
            type Value = PathOr<T>;

            fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.write_str("a path, or a table")
            }

            fn visit_str<E: de::Error>(self, path: &str) -> Result<PathOr<T>, E> {
                Ok(PathOr::Path(path.into()))
            }

            fn visit_map<A: MapAccess<'de>>(self, map: A) -> Result<PathOr<T>, A::Error> {
                T::deserialize(MapAccessDeserializer::new(map)).map(PathOr::Table)
            }
        }
        from.deserialize_any(Visitor(PhantomData))
    }
}

pub(crate) const COLOR: &str = "linear [r, g, b] or [r, g, b, a], each from 0 to 1";
pub(crate) const LIGHT: &str = "linear [r, g, b], none negative";

pub(crate) fn is_color(values: &[f32]) -> bool {
    (3..=4).contains(&values.len()) && values.iter().all(|value| (0.0..=1.0).contains(value))
}

pub(crate) fn is_light(values: &[f32; 3]) -> bool {
    values.iter().all(|value| (0.0..1e9).contains(value))
}

fn share<'de, D: Deserializer<'de>>(from: D) -> Result<Option<f32>, D::Error> {
    let is_valid = |value: &f32| (0.0..=1.0).contains(value);
    checked(from, is_valid, "a number from 0 to 1").map(Some)
}

fn color<'de, D: Deserializer<'de>>(from: D) -> Result<Option<Vec<f32>>, D::Error> {
    checked(from, |values: &Vec<f32>| is_color(values), COLOR).map(Some)
}

fn light<'de, D: Deserializer<'de>>(from: D) -> Result<Option<[f32; 3]>, D::Error> {
    checked(from, is_light, LIGHT).map(Some)
}
