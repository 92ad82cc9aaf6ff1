//! Finds the colliders of each model that is placed, and follows their hot reloads.
//!
//! Those of a model that collides as it is drawn are made of its meshes, on the assets' workers.

use std::{
    collections::{HashMap, HashSet},
    sync::{Arc, OnceLock, Weak},
};

use lodestone_formats::{
    Aabb,
    collision::{Colliders, DrawnMesh},
};

use crate::{Assets, Error, ErrorKind, Handle, Mesh, Model, Priority, Result, WeakId};

type MeshResult = OnceLock<Result<DrawnMesh>>;

/// What is known of how a model collides.
#[derive(Clone, Default)]
pub(super) enum ModelState {
    /// It has no shapes, or has not loaded and so is not drawn either.
    #[default]
    Nothing,
    /// It has shapes within this box that are not ready, or have failed.
    Unknown(Aabb),
    Ready(Arc<Colliders>),
}

impl ModelState {
    fn is_same(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Nothing, Self::Nothing) => true,
            (Self::Unknown(a), Self::Unknown(b)) => a == b,
            (Self::Ready(a), Self::Ready(b)) => Arc::ptr_eq(a, b),
            _ => false,
        }
    }
}

struct ModelEntry {
    model: Handle<Model>,
    users: usize,
    state: ModelState,
    error: Option<Error>,
    /// If it collides as it is drawn, the model that `state` was made of, and its meshes.
    drawn: Option<Weak<Model>>,
    meshes: Vec<Arc<MeshResult>>,
}

#[derive(Default)]
pub(super) struct ModelShapes {
    entries: HashMap<WeakId, ModelEntry>,
    /// The models to look at in the next update.
    waiting: Vec<WeakId>,
    /// By a mesh and its version.
    meshes: HashMap<(WeakId, u32), Weak<MeshResult>>,
    has_unused: bool,
}

impl ModelShapes {
    /// Counts one more body of this model.
    pub fn acquire(&mut self, model: &Handle<Model>) {
        let entry = self.entries.entry(model.weak()).or_insert_with(|| {
            self.waiting.push(model.weak());
            let (model, state) = (model.clone(), ModelState::Nothing);
            ModelEntry { model, users: 0, state, error: None, drawn: None, meshes: Vec::new() }
        });
        entry.users += 1;
    }

    /// An entry outlasts its last body until the update, since a batch's models may come back in another.
    pub fn release(&mut self, model: WeakId) {
        if let Some(entry) = self.entries.get_mut(&model) {
            entry.users -= 1;
            self.has_unused |= entry.users == 0;
        }
    }

    pub fn state(&self, model: WeakId) -> ModelState {
        self.entries.get(&model).map(|entry| entry.state.clone()).unwrap_or_default()
    }

    pub fn is_settled(&self) -> bool {
        self.waiting.iter().all(|model| self.entries[model].model.error().is_some())
    }

    pub fn errors(&self) -> impl Iterator<Item = Error> {
        self.entries.values().filter_map(|entry| entry.error.clone())
    }

    /// Returns the models whose state has changed.
    pub fn update(&mut self, assets: &Assets, has_reloads: bool) -> HashSet<WeakId> {
        if std::mem::take(&mut self.has_unused) | has_reloads {
            self.entries.retain(|_, entry| entry.users > 0);
            self.waiting.retain(|model| self.entries.contains_key(model));
            self.meshes.retain(|_, mesh| mesh.strong_count() > 0);
        }
        if has_reloads {
            self.waiting = self.entries.keys().copied().collect();
        }
        let mut changed = HashSet::new();
        self.waiting.retain(|model| {
            let entry = self.entries.get_mut(model).expect("only known models wait");
            let before = entry.state.clone();
            let is_done = entry.resolve(assets, &mut self.meshes);
            changed.extend((!before.is_same(&entry.state)).then_some(*model));
            !is_done
        });
        changed
    }
}

impl ModelEntry {
    /// Returns whether there is no more to wait for. Old shapes stay until the new ones are ready.
    fn resolve(
        &mut self,
        assets: &Assets,
        known: &mut HashMap<(WeakId, u32), Weak<MeshResult>>,
    ) -> bool {
        let Some(model) = self.model.get() else { return false };
        let descriptor = model.descriptor();
        let own = model.colliders().map(ModelState::Ready);
        if let Some(state) = own.or(descriptor.never_collides.then_some(ModelState::Nothing)) {
            (self.state, self.error, self.drawn, self.meshes) = (state, None, None, Vec::new());
            return true;
        }

        // A skinned mesh is read too, for the boxes of its joints.
        let mut shown: Vec<&Handle<Mesh>> = model.parts().map(|part| part.mesh).collect();
        shown.sort_unstable_by_key(|mesh| mesh.id());
        shown.dedup_by_key(|mesh| mesh.id());
        let meshes: Vec<_> = shown.iter().map(|mesh| request(assets, mesh, known)).collect();
        if !meshes.iter().map(Arc::as_ptr).eq(self.meshes.iter().map(Arc::as_ptr)) {
            (self.meshes, self.drawn) = (meshes, None);
        }
        if self.drawn.as_ref().is_some_and(|made_of| made_of.as_ptr() == Arc::as_ptr(&model)) {
            return true;
        }
        if self.meshes.iter().any(|mesh| mesh.get().is_none()) {
            if !matches!(self.state, ModelState::Ready(_)) {
                self.state = ModelState::Unknown(descriptor.bounds);
            }
            return false;
        }
        let colliders = Colliders::of_drawn(descriptor, |id| {
            let found = shown.binary_search_by_key(&id, |mesh| mesh.id()).ok();
            let result = found.and_then(|index| self.meshes[index].get().cloned());
            result.unwrap_or_else(|| Err(Error::invalid("it lacks one of its meshes")))
        });
        self.error =
            colliders.as_ref().err().map(|error| error.clone().of_asset(self.model.name()));
        let unknown = ModelState::Unknown(descriptor.bounds);
        self.state = colliders.map_or(unknown, |colliders| ModelState::Ready(colliders.into()));
        self.drawn = Some(Arc::downgrade(&model));
        true
    }
}

/// The mesh as a collider, which is being made if no other model has asked for it.
fn request(
    assets: &Assets,
    mesh: &Handle<Mesh>,
    known: &mut HashMap<(WeakId, u32), Weak<MeshResult>>,
) -> Arc<MeshResult> {
    let entry = known.entry((mesh.weak(), mesh.version())).or_default();
    entry.upgrade().unwrap_or_else(|| {
        let result = Arc::default();
        *entry = Arc::downgrade(&result);
        let (mesh, for_task) = (mesh.clone(), entry.clone());
        assets.spawn(Priority::default(), move || read(mesh, for_task));
        result
    })
}

fn read(mesh: Handle<Mesh>, result: Weak<MeshResult>) {
    let Some(wanted) = result.upgrade() else { return };
    match mesh.try_get().and_then(|loaded| loaded.read_as_collider()) {
        // A download has begun.
        Err(error) if error.kind() == ErrorKind::NotYet => {
            let core = mesh.slot.core.clone();
            core.lock().park_task(Priority::default(), Box::new(move || read(mesh, result)));
        }
        made => _ = wanted.set(made),
    }
}
