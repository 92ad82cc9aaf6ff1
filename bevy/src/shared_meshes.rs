//! The meshes that models show, each made once however many models have it.
//!
//! The pieces of a kit are models of their own with the kit's meshes. As labeled assets those would be
//! copied for each, so they have no path and are found by their content.

use std::sync::{Arc, Mutex, Weak};

use bevy::{
    asset::{AssetHandleProvider, StrongHandle},
    platform::collections::HashMap,
    prelude::*,
};
use lodestone_runtime::{Result, formats::BlobHash};

use crate::builds::lock;

/// All that decides what a mesh holds.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) struct MeshKey {
    pub blob: BlobHash,
    pub submesh: usize,
    pub lod: usize,
    /// A hash of what the model changes in it.
    pub variant: u64,
}

#[derive(Resource, Clone)]
pub(crate) struct SharedMeshes {
    handles: AssetHandleProvider,
    table: Arc<Mutex<MeshTable>>,
}

#[derive(Default)]
struct MeshTable {
    known: HashMap<MeshKey, Weak<StrongHandle>>,
    /// The size of `known` at which the meshes that have gone are next swept out.
    sweep_at: usize,
    /// Those that are not among Bevy's assets yet.
    arrivals: Vec<(Handle<Mesh>, Mesh)>,
}

impl MeshTable {
    fn get(&self, key: &MeshKey) -> Option<Handle<Mesh>> {
        self.known.get(key)?.upgrade().map(Handle::Strong)
    }
}

impl SharedMeshes {
    pub fn new(meshes: &Assets<Mesh>) -> Self {
        Self { handles: meshes.get_handle_provider(), table: default() }
    }

    pub fn get_or_make(
        &self,
        key: MeshKey,
        make: impl FnOnce() -> Result<Mesh>,
    ) -> Result<Handle<Mesh>> {
        if let Some(handle) = lock(&self.table).get(&key) {
            return Ok(handle);
        }
        let (mesh, mut table) = (make()?, lock(&self.table));
        // Another loader may have made it meanwhile.
        if let Some(handle) = table.get(&key) {
            return Ok(handle);
        }
        if table.known.len() >= table.sweep_at {
            table.known.retain(|_, handle| handle.strong_count() > 0);
            table.sweep_at = 2 * table.known.len();
        }
        let handle = self.handles.reserve_handle().typed::<Mesh>();
        if let Handle::Strong(strong) = &handle {
            table.known.insert(key, Arc::downgrade(strong));
        }
        table.arrivals.push((handle.clone(), mesh));
        Ok(handle)
    }
}

/// This runs after Bevy has taken in the finished loads, so no model is there before its meshes.
pub(crate) fn add_arrivals(
    shared: Res<SharedMeshes>,
    mut meshes: ResMut<Assets<Mesh>>,
) -> Result<(), BevyError> {
    let arrivals = std::mem::take(&mut lock(&shared.table).arrivals);
    for (handle, mesh) in arrivals {
        meshes.insert(&handle, mesh)?;
    }
    Ok(())
}
