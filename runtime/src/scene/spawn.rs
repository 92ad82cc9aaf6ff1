//! Makes objects of models and scenes.

use lodestone_formats::scene::{Component as ComponentData, Object};
use serde::de::DeserializeOwned;

use super::{
    Behavior, ModelInstance, ModelNode, ObjectId, Objects, Transform, hierarchy::NodeRole,
};
use crate::{Error, Handle, Model, Result, Scene};

/// On the root of a spawned scene. It keeps the scene loaded, with its world.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct SceneInstance {
    /// The scene.
    pub scene: Handle<Scene>,
}

/// On an object of a scene whose file gives it components that have no registered type.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct UnregisteredComponents(pub Vec<ComponentData>);

pub(super) type ReadComponent = fn(&mut Objects, ObjectId, &str) -> serde_json::Result<()>;

/// A component's value. Its error has no line and column, which would be those of the cooked text.
fn parse_component<T: DeserializeOwned>(json: &str) -> serde_json::Result<T> {
    // Only errors from a `Value` have no position, but making one allocates.
    serde_json::from_str(json).or_else(|_| serde_json::from_value(serde_json::from_str(json)?))
}

/// Models and scenes.
impl Objects {
    /// Makes `components.NAME` in a scene file a component of type `T`.
    pub fn register_component<T: hecs::Component + DeserializeOwned>(&mut self, name: &str) {
        self.readers.insert(name.into(), |objects, id, json| {
            objects.insert(id, parse_component::<T>(json)?);
            Ok(())
        });
    }

    /// Makes `components.NAME` in a scene file a behaviour of type `T`.
    pub fn register_behavior<T: Behavior + DeserializeOwned>(&mut self, name: &str) {
        self.readers.insert(name.into(), |objects, id, json| {
            objects.add_behavior(id, parse_component::<T>(json)?);
            Ok(())
        });
    }

    /// Spawns a ready model: an object named after it, with one below for each node of its default
    /// scene. A node has the [`Light`](super::Light) or [`Camera`](super::Camera) that it holds, and
    /// is switched off if it is hidden.
    pub fn spawn_model(&mut self, model: &Handle<Model>, transform: Transform) -> Result<ObjectId> {
        let value = model.try_get()?;
        let root = self.spawn(model.name(), transform, ());
        self.spawn_nodes(root, model, &value);
        Ok(root)
    }

    /// Spawns a ready scene below one new object, with its models and nested scenes.
    ///
    /// If the data of a component does not fit its type, this fails and leaves nothing behind.
    pub fn spawn_scene(&mut self, scene: &Handle<Scene>) -> Result<ObjectId> {
        let value = scene.try_get()?;
        let instance = SceneInstance { scene: scene.clone() };
        let root = self.spawn(scene.name(), Transform::IDENTITY, (instance,));
        let mut result = Ok(root);
        value.walk(root, |object, model, parent| {
            let id = self.spawn_child(parent, &object.name, object.transform.into(), ());
            if result.is_ok() {
                result = self.add_scene_components(id, object, model).map(|()| root);
            }
            id
        });
        result.map_err(|error| {
            self.discard(root);
            error.of_asset(scene.name())
        })
    }

    fn spawn_child(
        &mut self,
        parent: ObjectId,
        name: &str,
        transform: Transform,
        components: impl hecs::DynamicBundle,
    ) -> ObjectId {
        let id = self.spawn(name, transform, components);
        self.link(id.id(), Some(parent.id()));
        id
    }

    fn add_scene_components(
        &mut self,
        id: ObjectId,
        object: &Object,
        model: Option<&Handle<Model>>,
    ) -> Result<()> {
        self.set_active(id, !object.inactive);
        self.insert_some(id, object.light);
        self.insert_some(id, object.camera);
        if let Some(model) = model {
            self.spawn_nodes(id, model, &*model.try_get()?);
        }
        let mut unregistered = Vec::new();
        for data in &object.components {
            let Some(read) = self.readers.get(&data.name).copied() else {
                unregistered.push(data.clone());
                continue;
            };
            read(self, id, &data.json).map_err(|error| {
                let component = &data.name;
                let object = match object.name.as_str() {
                    "" => format!("the object at {:?}", object.transform.translation),
                    name => format!("object `{name}`"),
                };
                Error::invalid(format!("component `{component}` of {object}: {error}"))
            })?;
        }
        let has_unregistered = !unregistered.is_empty();
        self.insert_some(id, has_unregistered.then_some(UnregisteredComponents(unregistered)));
        Ok(())
    }

    fn spawn_nodes(&mut self, instance: ObjectId, handle: &Handle<Model>, model: &Model) {
        let descriptor = model.descriptor();
        let mut spawned = std::mem::take(&mut self.model_nodes);
        spawned.clear();
        spawned.resize(descriptor.nodes.len(), None);
        // A root's entry holds its parent, the instance, until the root itself is spawned.
        for &root in &descriptor.scenes[0].roots {
            spawned[root as usize] = Some(instance);
        }
        for (index, node) in descriptor.nodes.iter().enumerate() {
            let Some(parent) = spawned[node.parent.map_or(index, |parent| parent as usize)] else {
                continue;
            };
            let marker = ModelNode { instance, index };
            let id = self.spawn_child(parent, &node.name, node.transform.into(), (marker,));
            self.set_active(id, !node.hidden);
            self.insert_some(id, node.light);
            self.insert_some(id, node.camera);
            self.nodes[id.id() as usize].role = NodeRole::ModelNode;
            spawned[index] = Some(id);
        }
        self.model_nodes = spawned;
        self.insert(instance, ModelInstance::new(handle.clone()));
    }

    fn insert_some(&mut self, id: ObjectId, component: Option<impl hecs::Component>) {
        if let Some(component) = component {
            self.insert(id, component);
        }
    }
}
