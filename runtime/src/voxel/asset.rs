//! The loaders of worlds and chunks.

use std::collections::HashMap;

use glam::{IVec3, Vec3};
use lodestone_formats::{
    AssetId, Kind,
    chunk::Chunk,
    world::{self, LightGroup},
};
use lodestone_voxel::bake::relight::Relighter;
#[cfg(feature = "scenery")]
use lodestone_voxel::bake::relight::WorldScenery;

use super::tree::ChunkTree;
use crate::{Assets, Handle, LoadContext, Result, Texture};

pub(crate) fn register(assets: &Assets) {
    assets.register(Kind::WORLD, World::load);
    assets.register(Kind::CHUNK, |cx: &mut LoadContext<'_>| Ok(Chunk::from_blob(cx.blob()?)?));
}

/// A world's materials, sky and list of chunks. A [`VoxelWorld`](super::VoxelWorld) streams the
/// chunks themselves.
#[derive(Debug)]
pub struct World {
    descriptor: world::World,
    textures: HashMap<AssetId, Handle<Texture>>,
    pub(super) tree: ChunkTree,
    #[cfg(feature = "scenery")]
    scenery: Option<WorldScenery>,
}

impl World {
    fn load(cx: &mut LoadContext<'_>) -> Result<Self> {
        let descriptor = world::World::from_blob(&cx.blob()?)?;
        let textures = descriptor
            .materials
            .iter()
            .flat_map(|material| material.textures)
            .flatten()
            .map(|id| Ok((id, cx.dependency(id)?)))
            .collect::<Result<_>>()?;
        Ok(Self {
            #[cfg(feature = "scenery")]
            scenery: Self::load_scenery(cx, &descriptor)?,
            tree: ChunkTree::new(&descriptor.chunks),
            descriptor,
            textures,
        })
    }

    /// Only the world of a baked scene has any.
    #[cfg(feature = "scenery")]
    fn load_scenery(
        cx: &mut LoadContext<'_>,
        world: &world::World,
    ) -> Result<Option<WorldScenery>> {
        let id = AssetId::of(&WorldScenery::name(cx.name()));
        if cx.dependencies().all(|needed| needed.id() != id) {
            return Ok(None);
        }
        let raw = cx.dependency_value::<crate::Raw>(id)?;
        Ok(Some(WorldScenery::parse(world, raw.bytes().clone())?))
    }

    pub(super) fn relighter(&self) -> Relighter {
        let relighter = Relighter::new(&self.descriptor);
        #[cfg(feature = "scenery")]
        if let Some(scenery) = &self.scenery {
            return relighter.with_scenery(scenery);
        }
        relighter
    }

    /// What was cooked.
    pub fn descriptor(&self) -> &world::World {
        &self.descriptor
    }

    /// A texture that one of the materials names.
    pub fn texture(&self, id: AssetId) -> Option<&Handle<Texture>> {
        self.textures.get(&id)
    }

    /// The lowest and highest corner of the solid extent, in metres.
    pub fn bounds(&self) -> (Vec3, Vec3) {
        let metres = |corner| IVec3::from_array(corner).as_vec3() * self.descriptor.voxel_size;
        (metres(self.descriptor.min), metres(self.descriptor.max))
    }

    /// The light group called `name`: `sky`, `sun`, an emissive material, or a light of its baked scene.
    pub fn light_group(&self, name: &str) -> Option<LightGroup> {
        let mut groups = self.light_groups();
        groups.find_map(|(known, group)| (known == name).then_some(group))
    }

    /// Every light that has a gain, by name. Emissive materials after the 32nd share a group.
    pub fn light_groups(&self) -> impl Iterator<Item = (&str, LightGroup)> {
        let emitters = self
            .descriptor
            .materials
            .iter()
            .filter_map(|material| Some((material.name.as_str(), material.group?)));
        let of_scene = self.descriptor.scene_lights.iter();
        let of_scene = of_scene.map(|(name, group)| (name.as_str(), *group));
        let daylight = [("sky", LightGroup::SKY), ("sun", LightGroup::SUN)];
        daylight.into_iter().chain(emitters).chain(of_scene)
    }
}
