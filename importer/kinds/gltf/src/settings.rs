//! A platform's `gltf` table, and what follows from it.

use lodestone_engine::PlatformSettings;
use serde::Deserialize;

/// The keys of a platform that its GLB files depend on.
#[derive(Default, Deserialize)]
#[serde(default)]
pub(crate) struct GltfPlatform {
    gltf: GltfTable,
    textures: Option<String>,
    layout: Option<String>,
}

impl PlatformSettings for GltfPlatform {
    const KEYS: &'static [&'static str] = &["gltf", "textures", "layout"];

    fn unused_keys(&self) -> Vec<(&'static str, &'static str)> {
        if self.layout.as_deref() == Some("files") {
            return Vec::new();
        }
        vec![("gltf", "it has no GLB files; set `layout = \"files\"`")]
    }
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct GltfTable {
    lods: Option<bool>,
    meshopt: bool,
    quantize: Option<bool>,
    prune: Option<bool>,
    position_bits: Option<Bits>,
    uv_bits: Option<Bits>,
    instancing: bool,
    hidden_meshes: bool,
    colliders: Option<bool>,
}

#[derive(Deserialize)]
#[serde(try_from = "i64")]
struct Bits(u32);

impl TryFrom<i64> for Bits {
    type Error = String;

    fn try_from(bits: i64) -> Result<Self, String> {
        match bits {
            8..=16 => Ok(Self(bits as u32)),
            _ => Err(format!("{bits} is not a number of bits from 8 to 16")),
        }
    }
}

/// The levels of detail that a file holds.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) enum Levels {
    All,
    /// A mesh or a group with fewer levels gives its coarsest.
    Only(u32),
}

/// How one file is written.
#[derive(Clone, Copy)]
pub(crate) struct Settings {
    pub levels: Levels,
    /// Whether buffers go through `EXT_meshopt_compression`.
    pub compresses: bool,
    /// Whether attributes and keys are rounded to integers.
    pub quantizes: bool,
    /// Whether attributes and tracks that do not change the picture are left out.
    pub prunes: bool,
    pub position_bits: u32,
    pub uv_bits: u32,
    /// Whether a node's instances use `EXT_mesh_gpu_instancing`, rather than a node each.
    pub uses_instancing: bool,
    /// Whether hidden nodes keep their meshes and lights, which most loaders would draw.
    pub keeps_hidden: bool,
    pub has_colliders: bool,
    /// Whether KTX2 files hold Basis Universal, as `KHR_texture_basisu` requires.
    pub has_basis: bool,
}

impl From<GltfPlatform> for Settings {
    fn from(GltfPlatform { gltf, textures, .. }: GltfPlatform) -> Self {
        let bits = |set: Option<Bits>, default: u32| set.map_or(default, |Bits(bits)| bits);
        Self {
            levels: if gltf.lods.unwrap_or(true) { Levels::All } else { Levels::Only(0) },
            compresses: gltf.meshopt,
            quantizes: gltf.quantize.unwrap_or(gltf.meshopt),
            prunes: gltf.prune.unwrap_or(gltf.meshopt),
            // Without compression, fewer bits would save nothing.
            position_bits: bits(gltf.position_bits, if gltf.meshopt { 14 } else { 16 }),
            uv_bits: bits(gltf.uv_bits, 12),
            uses_instancing: gltf.instancing,
            keeps_hidden: gltf.hidden_meshes,
            has_colliders: gltf.colliders.unwrap_or(true),
            has_basis: textures.is_none_or(|family| family == "basis"),
        }
    }
}
