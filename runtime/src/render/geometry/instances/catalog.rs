//! Follows each model's handles once, and again only after a hot reload.

use std::sync::{Arc, Weak, atomic::Ordering::Acquire};

use lodestone_formats::model::NodeMesh;
use rustc_hash::FxHashMap;

use super::{
    model::{KnownModel, ShownNode},
    part::{KnownMaterial, Part},
};
use crate::{Assets, Model, animation::Pose, render::device::Gpu};

/// What has been unloaded is forgotten once in this many frames.
const SWEEP_FRAMES: u32 = 8;

/// The addresses of a mesh and of its materials, and whether it is skinned.
type PartKey = (usize, Vec<usize>, bool);

struct CatalogEntry {
    /// Keeps the address that is this entry's key from being used again.
    asset: Weak<Model>,
    known: Arc<KnownModel>,
    /// The [`Catalog::version`] at which its handles were last followed.
    version: u64,
}

/// Everything is keyed by address, since a reloaded asset is a new value.
pub(crate) struct Catalog {
    models: FxHashMap<usize, CatalogEntry>,
    parts: FxHashMap<PartKey, Arc<Part>>,
    materials: FxHashMap<usize, Arc<KnownMaterial>>,
    /// The epoch of the assets' device, and their count of reloads.
    source: (Option<u64>, u64),
    version: u64,
    frames_since_sweep: u32,
    largest_binding: u64,
}

impl Catalog {
    pub fn new(gpu: &Gpu) -> Self {
        Self {
            models: FxHashMap::default(),
            parts: FxHashMap::default(),
            materials: FxHashMap::default(),
            source: (None, 0),
            version: 0,
            frames_since_sweep: 0,
            largest_binding: gpu.limits.max_storage_buffer_binding_size,
        }
    }

    pub fn begin_frame(&mut self, assets: &Assets) {
        let source = (assets.gpu().map(|gpu| gpu.epoch()), assets.core.reloads.load(Acquire));
        self.version += u64::from(std::mem::replace(&mut self.source, source) != source);

        self.frames_since_sweep = (self.frames_since_sweep + 1) % SWEEP_FRAMES;
        if self.frames_since_sweep == 0 {
            self.models.retain(|_, entry| entry.asset.strong_count() > 0);
            self.parts.retain(|_, part| Arc::strong_count(part) > 1);
            self.materials.retain(|_, material| Arc::strong_count(material) > 1);
        }
    }

    /// While this stays the same, so does the answer of [`Self::model`] for a handle that is ready.
    pub fn version(&self) -> u64 {
        self.version
    }

    /// The same value for as long as the model, its meshes and its materials are the same.
    pub fn model(&mut self, model: &Arc<Model>) -> Option<Arc<KnownModel>> {
        let address = Arc::as_ptr(model).addr();
        let old = match self.models.get(&address) {
            Some(entry) if entry.version == self.version => return Some(entry.known.clone()),
            entry => entry.map(|entry| entry.known.clone()),
        };

        let scene = model.descriptor().scene_nodes(0).filter(|(_, node)| !node.hidden);
        let shown = scene.filter_map(|(index, node)| Some((index, node.mesh.as_ref()?)));
        let parts = shown.map(|(index, shown)| Some((index, self.part(model, shown)?)));
        let parts: Vec<_> = parts.collect::<Option<_>>()?;
        let is_unchanged = |old: &Arc<KnownModel>| {
            old.nodes.iter().zip(&parts).all(|(node, (_, part))| Arc::ptr_eq(&node.part, part))
        };
        let known = old.filter(is_unchanged).unwrap_or_else(|| {
            let (descriptor, rest) = (model.descriptor(), Pose::new(model.descriptor()));
            let node = |(index, part)| ShownNode::new(descriptor, index, part, &rest);
            let nodes = parts.into_iter().map(node).collect();
            Arc::new(KnownModel::new(descriptor, nodes, rest))
        });
        let (asset, version) = (Arc::downgrade(model), self.version);
        self.models.insert(address, CatalogEntry { asset, known: known.clone(), version });
        Some(known)
    }

    fn part(&mut self, model: &Model, shown: &NodeMesh) -> Option<Arc<Part>> {
        let descriptor = model.descriptor();
        let mesh = model.mesh(descriptor.meshes[shown.mesh as usize].asset)?.get()?;
        let material = |&number: &u32| {
            let id = descriptor.materials[number as usize].asset;
            let material = model.material(id)?.get()?;
            let entry = self.materials.entry(Arc::as_ptr(&material).addr());
            Some(entry.or_insert_with(|| KnownMaterial::new(id, &material).into()).clone())
        };
        let materials: Vec<_> = shown.materials.iter().map(material).collect::<Option<_>>()?;
        let has_joints = |skin: u32| !descriptor.skins[skin as usize].joints.is_empty();
        let is_skinned =
            !mesh.descriptor().joint_bounds.is_empty() && shown.skin.is_some_and(has_joints);
        let addresses = materials.iter().map(|material| Arc::as_ptr(material).addr());
        let entry = self.parts.entry((Arc::as_ptr(&mesh).addr(), addresses.collect(), is_skinned));
        let new = || Part::new(&mesh, materials, is_skinned, self.largest_binding).into();
        Some(entry.or_insert_with(new).clone())
    }
}
