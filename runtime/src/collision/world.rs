//! The bodies of a level, and one update of them.

use std::{collections::HashMap, fmt, mem::take, sync::atomic::Ordering::Acquire};

use glam::{Affine3A, Mat4};
use lodestone_formats::Aabb;

use super::{
    Body, BodySource, PlacedShape,
    body::{NodeMatrices, PlacedBody},
    forest::Forest,
    model_shapes::ModelShapes,
    sources::Followed,
};
use crate::{Assets, Error, Handle, Model, animation::Pose};

/// The shapes of a level, where they are now. It keeps their models loaded.
pub struct CollisionWorld {
    assets: Assets,
    /// The assets' count of reloads at the last update.
    reloads: u64,
    pub(super) followed: Followed,
    models: ModelShapes,
    /// The forest's items are indices into these.
    pub(super) slots: Vec<Option<PlacedBody>>,
    free_slots: Vec<u32>,
    slot_of: HashMap<Body, u32>,
    pub(super) forest: Forest,
    /// The bodies that were put or taken since the last update, and those of that update.
    touched: Vec<Body>,
    changed: Vec<Body>,
}

impl CollisionWorld {
    /// A level with nothing in it.
    pub fn new(assets: &Assets) -> Self {
        Self {
            assets: assets.clone(),
            reloads: assets.core.reloads.load(Acquire),
            followed: Followed::default(),
            models: ModelShapes::default(),
            slots: Vec::new(),
            free_slots: Vec::new(),
            slot_of: HashMap::new(),
            forest: Forest::default(),
            touched: Vec::new(),
            changed: Vec::new(),
        }
    }

    /// Makes the level what `source` holds now, with what was [placed](Self::place). Call it once a frame,
    /// after the objects are updated: `level.update(&objects)`, or `level.update((&objects, &town))` for a
    /// streamed scene.
    pub fn update(&mut self, source: impl BodySource) {
        self.changed.clear();
        self.step(&source);
    }

    /// [`update`](Self::update), which blocks until every shape is ready or has failed.
    #[cfg(not(target_family = "wasm"))]
    pub fn settle(&mut self, source: impl BodySource) {
        self.changed.clear();
        self.step(&source);
        while !self.is_settled() {
            self.assets.settle();
            self.step(&source);
        }
    }

    /// Whether no body is waiting for its model or its shapes.
    pub fn is_settled(&self) -> bool {
        self.touched.is_empty() && self.models.is_settled()
    }

    /// Why models that collide as they are drawn could not be read.
    pub fn errors(&self) -> impl Iterator<Item = Error> {
        self.models.errors()
    }

    /// Adds or moves [`Body::Own`]`(key)`, for a game with objects of its own. Rays meet it from the next
    /// update on.
    pub fn place(&mut self, key: u64, model: &Handle<Model>, transform: Mat4, pose: Option<&Pose>) {
        self.put(Body::Own(key), model, Affine3A::from_mat4(transform), pose);
    }

    /// Takes [`Body::Own`]`(key)` away.
    pub fn remove(&mut self, key: u64) {
        self.take(Body::Own(key));
    }

    /// The shapes of all bodies.
    pub fn shapes(&self) -> impl Iterator<Item = PlacedShape<'_>> {
        self.slots.iter().flatten().flat_map(PlacedBody::placed_shapes)
    }

    /// The shapes of one body; none if it has gone.
    pub fn shapes_of(&self, body: Body) -> impl Iterator<Item = PlacedShape<'_>> {
        let placed = self.slot_of.get(&body).and_then(|&slot| self.slots[slot as usize].as_ref());
        placed.into_iter().flat_map(PlacedBody::placed_shapes)
    }

    /// The bodies that came, went, moved, were posed or got other shapes in the last update, each once.
    /// A physics engine stays in step if it replaces the colliders of each with [`Self::shapes_of`] it.
    pub fn changed(&self) -> &[Body] {
        &self.changed
    }

    pub(super) fn put(
        &mut self,
        id: Body,
        model: &Handle<Model>,
        transform: Affine3A,
        pose: Option<&Pose>,
    ) {
        let matrices = |pose: &Pose| {
            let nodes = pose.matrices().iter().enumerate();
            nodes.map(|(node, &matrix)| (!pose.is_hidden(node)).then_some(matrix)).collect()
        };
        let pose: NodeMatrices = pose.map(matrices).unwrap_or_default();
        let slot = *self.slot_of.entry(id).or_insert_with(|| {
            self.free_slots.pop().unwrap_or_else(|| {
                self.slots.push(None);
                self.slots.len() as u32 - 1
            })
        });
        let place = &mut self.slots[slot as usize];
        let is_same = |old: &PlacedBody| {
            old.model == model.weak() && old.transform == transform && old.pose == pose
        };
        if place.as_ref().is_some_and(is_same) {
            return;
        }
        self.models.acquire(model);
        let mut body = PlacedBody::new(id, model.weak(), transform, pose);
        self.forest.set(slot, body.refresh(self.models.state(body.model)));
        if let Some(old) = place.replace(body) {
            self.models.release(old.model);
        }
        self.touched.push(id);
    }

    pub(super) fn take(&mut self, id: Body) {
        if let Some(slot) = self.slot_of.remove(&id)
            && let Some(old) = self.slots[slot as usize].take()
        {
            self.models.release(old.model);
            self.forest.set(slot, Aabb::EMPTY);
            self.free_slots.push(slot);
            self.touched.push(id);
        }
    }

    #[cfg(feature = "scene")]
    pub(super) fn bodies(&self) -> impl Iterator<Item = Body> {
        self.slots.iter().flatten().map(|body| body.id)
    }

    fn step(&mut self, source: &impl BodySource) {
        let reloads = self.assets.core.reloads.load(Acquire);
        let has_reloads = std::mem::replace(&mut self.reloads, reloads) != reloads;
        let mut followed = take(&mut self.followed);
        followed.follow(source, self, has_reloads);
        self.followed = followed;

        // Models change seldom, so their bodies are found by looking at all.
        let models = self.models.update(&self.assets, has_reloads);
        for (slot, body) in (0..).zip(&mut self.slots).take_while(|_| !models.is_empty()) {
            if let Some(body) = body.as_mut().filter(|body| models.contains(&body.model)) {
                self.forest.set(slot, body.refresh(self.models.state(body.model)));
                self.touched.push(body.id);
            }
        }
        self.forest.update();
        self.changed.append(&mut self.touched);
        self.changed.sort_unstable();
        self.changed.dedup();
    }
}

impl fmt::Debug for CollisionWorld {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("CollisionWorld")
            .field("bodies", &self.slot_of.len())
            .finish_non_exhaustive()
    }
}
