//! What the miner walks on.

use lodestone_runtime::{Assets, Handle, Scene, navigation::Navigation, voxel::VoxelWorld};

use crate::Result;

pub enum Ground {
    /// He can jump on it and dig in it.
    Voxels(Box<VoxelWorld>),
    /// That of a level of meshes. Keeping him on it takes no physics engine.
    Navmesh(Box<Navigation>),
}

impl Ground {
    pub(crate) fn of_scene(assets: &Assets, scene: &Handle<Scene>) -> Result<Self> {
        if scene.try_get()?.world().is_none() {
            return Ok(Self::Navmesh(Navigation::new(assets, scene.name()).into()));
        }
        let mut world = VoxelWorld::of_scene(assets, scene)?;
        // Over a network, play begins as soon as the coarse world and the nearest chunks are there.
        if cfg!(target_family = "wasm") {
            world.settings_mut().detail_distance = 0.0;
        }
        Ok(Self::Voxels(world.into()))
    }

    pub fn world(&self) -> Option<&VoxelWorld> {
        match self {
            Self::Voxels(world) => Some(world),
            Self::Navmesh(_) => None,
        }
    }

    pub(crate) fn is_settled(&self) -> bool {
        match self {
            Self::Voxels(world) => world.is_settled(),
            Self::Navmesh(navigation) => navigation.is_settled(),
        }
    }
}
