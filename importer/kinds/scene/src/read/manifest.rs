//! The keys of a `*.scene.toml`.

use std::{collections::BTreeMap, fmt};

use serde::{
    Deserialize, Deserializer,
    de::{MapAccess, Visitor, value::MapAccessDeserializer},
};
use toml::Spanned;

use super::look::{FogKeys, SkyKeys, SunKeys, Table};

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(super) struct SceneManifest {
    pub world: Option<Spanned<String>>,
    pub stream: Option<StreamKeys>,
    pub navmesh: Option<lodestone_navmesh::Settings>,
    pub bake: Option<lodestone_lightmap::Settings>,
    pub sky: Option<Spanned<Table<SkyKeys>>>,
    pub sun: Option<Table<SunKeys>>,
    pub fog: Option<Table<FogKeys>>,
    pub exposure: Option<Spanned<f32>>,
    pub objects: Vec<ObjectKeys>,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields, expecting = "a table such as { cell = 64, distance = 256 }")]
pub(super) struct StreamKeys {
    pub cell: Option<Spanned<f32>>,
    pub distance: Option<Spanned<f32>>,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(super) struct ObjectKeys {
    pub name: String,
    pub id: Option<Spanned<String>>,
    pub parent: Option<Spanned<String>>,
    pub active: Option<bool>,
    #[serde(rename = "static")]
    pub is_static: Option<bool>,
    pub position: Option<Spanned<Vec<f32>>>,
    pub rotation: Option<Spanned<Vec<f32>>>,
    pub look_at: Option<Spanned<Vec<f32>>>,
    pub scale: Option<Spanned<Scale>>,
    pub model: Option<Spanned<String>>,
    pub node: Option<Spanned<String>>,
    pub material: Option<Spanned<String>>,
    pub shadows: Option<Spanned<bool>>,
    pub tint: Option<Spanned<Vec<f32>>>,
    pub clip: Option<Spanned<ClipKey>>,
    pub scene: Option<Spanned<String>>,
    pub light: Option<Spanned<LightKeys>>,
    pub camera: Option<Spanned<CameraKeys>>,
    pub reflection_probe: Option<lodestone_lightmap::ProbeSettings>,
    pub components: BTreeMap<Spanned<String>, toml::Value>,
}

/// A table, or only its `name`. An untagged enum would hide which key of the table is wrong.
pub(super) struct ClipKey(pub ClipKeys);

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct ClipKeys {
    pub name: String,
    #[serde(rename = "loop")]
    pub looping: Option<bool>,
    pub speed: Option<f32>,
}

impl<'de> Deserialize<'de> for ClipKey {
    fn deserialize<D: Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
        struct NameOrTable;

        impl<'de> Visitor<'de> for NameOrTable {
            type Value = ClipKeys;

            fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.write_str(
                    "a clip's name or path, or a table such as { name = \"Open\", loop = false }",
                )
            }

            fn visit_str<E>(self, name: &str) -> Result<ClipKeys, E> {
                Ok(ClipKeys { name: name.into(), looping: None, speed: None })
            }

            fn visit_map<A: MapAccess<'de>>(self, table: A) -> Result<ClipKeys, A::Error> {
                ClipKeys::deserialize(MapAccessDeserializer::new(table))
            }
        }
        from.deserialize_any(NameOrTable).map(Self)
    }
}

#[derive(Deserialize)]
#[serde(untagged, expecting = "expected one number, or three as [x, y, z]")]
pub(super) enum Scale {
    Uniform(f32),
    Axes(Vec<f32>),
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(super) struct LightKeys {
    #[serde(rename = "type")]
    pub shape: Shape,
    pub color: Option<Vec<f32>>,
    pub intensity: Option<f32>,
    pub range: Option<f32>,
    pub inner_angle: Option<f32>,
    pub outer_angle: Option<f32>,
    pub shadows: Option<bool>,
}

#[derive(Clone, Copy, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(super) enum Shape {
    #[default]
    Point,
    Spot,
    Directional,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(super) struct CameraKeys {
    pub fov: Option<f32>,
    pub view_height: Option<f32>,
    pub near: Option<f32>,
    pub far: Option<f32>,
}
