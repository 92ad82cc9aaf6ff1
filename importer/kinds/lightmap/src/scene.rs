//! What a scene hands to its bake.

use std::{collections::BTreeSet, sync::Arc};

use glam::{Mat4, Vec3};
use lodestone_engine::{Content, Context, CookedAsset, Result};
use lodestone_formats::{
    AssetId,
    model::{Light, Part},
    scene::{LastingId, Look},
};

use crate::settings::ProbeSettings;

/// The name of the asset that will need some of a bake: the scene, a cell, or a proxy's model.
pub type Owner = Arc<str>;

/// All of a scene that never moves, in the scene's space.
#[derive(Default)]
pub struct StaticScene {
    /// Its meshes.
    pub meshes: Vec<PlacedMesh>,
    /// Its lights.
    pub lamps: Vec<PlacedLamp>,
    /// The reflection probes that its author has placed.
    pub probes: Vec<PlacedProbe>,
    /// The materials of the models that do move.
    pub moving_materials: BTreeSet<AssetId>,
    /// Its look, with that of its nested scenes.
    pub look: Look,
    /// The voxel world that it stands in.
    pub world: Option<AssetId>,
}

/// One mesh in one place.
pub struct PlacedMesh {
    /// What needs its lightmap.
    pub owner: Owner,
    /// The object that shows its model.
    pub object: LastingId,
    /// The model's node, and which of that node's instances it is.
    pub node: [u32; 2],
    /// The mesh.
    pub mesh: AssetId,
    /// One for each submesh.
    pub materials: Arc<[Part]>,
    /// Multiplies their base colours.
    pub tint: [f32; 4],
    /// Where it stands.
    pub transform: Mat4,
    /// Whether it stops light.
    pub casts_shadows: bool,
    /// Whether it is a coarser level of an artist's LOD group. It then takes the light of the finest.
    pub is_coarse: bool,
}

/// One light in one place.
pub struct PlacedLamp {
    /// What needs its record.
    pub owner: Owner,
    /// What the author called it.
    pub name: String,
    /// The light.
    pub light: Light,
    /// Where it stands.
    pub position: Vec3,
    /// The way that it shines; of unit length.
    pub direction: Vec3,
}

/// A reflection probe from an object's key.
pub struct PlacedProbe {
    /// What needs its picture.
    pub owner: Owner,
    /// Where it stands.
    pub position: Vec3,
    /// What its key says.
    pub settings: ProbeSettings,
}

/// A proxy, which takes the light of what it stands for.
pub struct ProxyMesh {
    /// The name of its model.
    pub owner: Owner,
    /// The name of its mesh.
    pub name: String,
    /// That mesh's blob.
    pub mesh: Content,
    /// Where the mesh's origin lies.
    pub origin: Vec3,
    /// About how far it strays from what it stands for, in metres.
    pub error: f32,
}

/// Reads the cooked assets that a scene's models lead to.
pub trait Assets {
    /// An asset's name, and the asset. Whatever that depends on can be fetched afterwards.
    fn fetch(&mut self, cx: &Context<'_>, id: AssetId) -> Result<(String, CookedAsset)>;
}

impl PlacedMesh {
    /// Tells it from all others, and lasts while they come and go.
    pub(crate) fn id(&self) -> u64 {
        let node = LastingId::described(self.node.map(u32::to_le_bytes).as_flattened());
        self.object.join(node).to_bits()
    }
}
