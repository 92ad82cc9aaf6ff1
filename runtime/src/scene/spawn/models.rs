//! Spawns a model's nodes as objects, and keeps them those of the model that is shown.

use std::{mem::take, sync::Arc};

use super::tree::Tree;
use crate::{
    Handle, Model, Result,
    scene::{ModelInstance, ModelNode, ObjectId, Objects, Transform, hierarchy::NodeRole},
};

/// On an object whose model's nodes were spawned.
pub(in crate::scene) struct SpawnedModel {
    /// The version that they stem from.
    pub model: Arc<Model>,
    /// The object of each node.
    pub nodes: Vec<Option<ObjectId>>,
}

impl SpawnedModel {
    fn is_older_than(&self, shown: &ModelInstance) -> bool {
        shown.source().get().is_some_and(|newest| !Arc::ptr_eq(&newest, &self.model))
    }
}

/// Models.
impl Objects {
    /// Spawns a ready model: an object named after it, with one below for each node of its default
    /// scene. A node has the [`Light`](crate::scene::Light), the [`Camera`](crate::scene::Camera) and the
    /// components that it holds, and is switched off if it is hidden.
    ///
    /// If the data of a component does not fit its type, this fails and leaves nothing behind. For one
    /// node of a model, pass [`Handle::node`].
    pub fn spawn_model(&mut self, model: &Handle<Model>, transform: Transform) -> Result<ObjectId> {
        model.try_get()?;
        let root = self.spawn(model.name(), transform, ());
        self.show_model(root, Some(model));
        self.finish_spawn(root)
    }

    /// Makes an object show a model, another one or none. Nodes that both have stay the same objects.
    pub(super) fn show_model(&mut self, id: ObjectId, handle: Option<&Handle<Model>>) {
        let shown = handle.and_then(|handle| Some((handle, handle.get()?)));
        let old = self.remove::<SpawnedModel>(id);
        let old_nodes = old.as_ref().map_or(&[][..], |old| &old.nodes);
        let old_tree = old.as_ref().map_or(Tree::EMPTY, |old| Tree::of_model("", &old.model));
        let tree = shown.as_ref().map(|(handle, model)| Tree::of_model(handle.name(), model));

        // What the author does to a node must not count as posing it.
        for &node in old_nodes.iter().flatten() {
            if let Some(node) = self.node_mut(node) {
                node.role = NodeRole::Plain;
            }
        }
        let mut nodes = self.spawning.spare_tables.pop().unwrap_or_default();
        self.revise_tree(id, (old_tree, old_nodes), tree.unwrap_or(Tree::EMPTY), &mut nodes);
        let Some((handle, model)) = shown else {
            return self.hide_model(id);
        };

        // The pose is made anew, of the nodes that the game has moved or switched.
        for (index, (node, rest)) in nodes.iter().zip(&model.descriptor().nodes).enumerate() {
            let Some(node) = node.filter(|&node| self.contains(node)) else { continue };
            if let Some(marker) = self.get_mut::<ModelNode>(node) {
                marker.index = index;
            }
            self.nodes[node.id() as usize].role = NodeRole::ModelNode;
            if self.transform(node) != Some(&rest.transform.into())
                || self.is_switched_on(node) == rest.hidden
            {
                self.mark_model_node_changed(node);
            }
        }
        self.set_model_instance(id, handle);
        for (index, node) in nodes.iter().enumerate() {
            if node.is_some_and(|node| !self.contains(node)) {
                self.hide_destroyed_node(id, index);
            }
        }
        self.insert(id, SpawnedModel { model, nodes });
        self.watch_reloads(handle);
    }

    /// Whether the object's nodes are not those of the model that it shows.
    pub(in crate::scene) fn shows_another_model(&self, id: ObjectId) -> bool {
        let both = self.get::<SpawnedModel>(id).zip(self.get::<ModelInstance>(id));
        both.is_some_and(|(spawned, shown)| spawned.is_older_than(&shown))
    }

    pub(super) fn revise_models(&mut self) {
        let mut stale = Vec::new();
        for (id, spawned, shown) in self.query_mut::<(ObjectId, &SpawnedModel, &ModelInstance)>() {
            if spawned.is_older_than(shown) {
                stale.push((id, shown.source().clone()));
            }
        }
        stale.sort_by_key(|(id, _)| id.id());
        for (id, handle) in stale {
            if !self.is_gone(id) {
                self.show_model(id, Some(&handle));
                self.finish_revision(&handle);
            }
        }
    }

    /// Keeps the table of a model that is being freed, so that the next one allocates none.
    pub(in crate::scene) fn recycle_node_table(&mut self, id: ObjectId) {
        if let Ok(spawned) = self.ecs.query_one_mut::<&mut SpawnedModel>(id) {
            self.spawning.spare_tables.push(take(&mut spawned.nodes));
        }
    }
}
