//! The game's own types, by the names that scenes and custom properties give them.

use lodestone_formats::scene::Component as ComponentData;
use serde::{Serialize, de::DeserializeOwned};
use serde_json::Value;

use super::lenient::Lenient;
use crate::{
    Error, Result,
    scene::{Behavior, ObjectId, Objects, problems::Subject},
};

/// On an object whose file gives it components that have no registered type.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct UnregisteredComponents(pub Vec<ComponentData>);

/// What can be done with a registered type, without naming it.
#[derive(Clone, Copy)]
pub(in crate::scene) struct ComponentType {
    /// Gives an object a value, or takes its value away. Data that does not fit changes nothing.
    set: fn(&mut Objects, ObjectId, Option<&str>) -> serde_json::Result<()>,
    pub saving: Option<Saving>,
}

/// How a type is written. To see whether a component has changed, what an object has now is compared
/// with what the scene's text would give, since that text may leave defaults out.
#[derive(Clone, Copy)]
pub(in crate::scene) struct Saving {
    pub of_object: fn(&Objects, ObjectId) -> Option<serde_json::Result<Value>>,
    pub of_text: fn(&str) -> serde_json::Result<Value>,
}

fn written<T: Serialize + DeserializeOwned>(json: &str) -> serde_json::Result<Value> {
    serde_json::to_value(parse_component::<T>(json)?)
}

/// A component's value. Its error has no line and column, which would be those of the cooked text.
fn parse_component<T: DeserializeOwned>(json: &str) -> serde_json::Result<T> {
    // The second reading allocates, so it is only for what the first refuses.
    serde_json::from_str(json)
        .or_else(|_| T::deserialize(Lenient::new(serde_json::from_str(json)?)))
}

/// Gives `now` the fields that differ between `before` and `after`.
fn merge(now: &mut Value, before: &Value, after: &Value) {
    match (now, before, after) {
        _ if before == after => {}
        (Value::Object(now), Value::Object(before), Value::Object(after)) => {
            now.retain(|key, _| after.contains_key(key) || !before.contains_key(key));
            for (key, new) in after.iter().filter(|&(key, new)| before.get(key) != Some(new)) {
                let old = before.get(key).unwrap_or(&Value::Null);
                merge(now.entry(key).or_insert(Value::Null), old, new);
            }
        }
        (now, ..) => now.clone_from(after),
    }
}

/// Registered types.
impl Objects {
    /// Makes `components.NAME` in a scene file, or a node's custom property, a component of type `T`.
    ///
    /// In a mesh world it starts as authored each time that its object is spawned, and a hot reload that
    /// changes its data replaces it whole. For one that keeps its value, see
    /// [`Objects::register_saved_component`].
    pub fn register_component<T: hecs::Component + DeserializeOwned>(&mut self, name: &str) {
        self.register_component_type::<T>(name, None);
    }

    /// [`Objects::register_component`] for a type whose value is one of a mesh world's changes. That
    /// also holds where the game adds it to an object of the world, or takes it away.
    ///
    /// On other objects, a hot reload sets only those of its fields that the author has changed.
    pub fn register_saved_component<T>(&mut self, name: &str)
    where
        T: hecs::Component + Serialize + DeserializeOwned,
    {
        let saving = Saving {
            of_object: |objects, id| Some(serde_json::to_value(&*objects.get::<T>(id)?)),
            of_text: written::<T>,
        };
        self.register_component_type::<T>(name, Some(saving));
    }

    /// Makes `components.NAME` in a scene file, or a node's custom property, a behaviour of type `T`.
    pub fn register_behavior<T: Behavior + DeserializeOwned>(&mut self, name: &str) {
        self.register_behavior_type::<T>(name, None);
    }

    /// [`Objects::register_behavior`] for a type that is kept as by [`Objects::register_saved_component`].
    pub fn register_saved_behavior<T>(&mut self, name: &str)
    where
        T: Behavior + Serialize + DeserializeOwned,
    {
        let saving = Saving {
            of_object: |objects, id| {
                objects.with_newest_behavior(id, |own: &T| serde_json::to_value(own))
            },
            of_text: written::<T>,
        };
        self.register_behavior_type::<T>(name, Some(saving));
    }

    fn register_component_type<T>(&mut self, name: &str, saving: Option<Saving>)
    where
        T: hecs::Component + DeserializeOwned,
    {
        let registered = ComponentType {
            set: |objects, id, json| {
                match json {
                    Some(json) => objects.insert(id, parse_component::<T>(json)?),
                    None => drop(objects.remove::<T>(id)),
                }
                Ok(())
            },
            saving,
        };
        self.component_types.insert(name.into(), registered);
    }

    fn register_behavior_type<T>(&mut self, name: &str, saving: Option<Saving>)
    where
        T: Behavior + DeserializeOwned,
    {
        let registered = ComponentType {
            set: |objects, id, json| {
                objects.replace_behavior(id, json.map(parse_component::<T>).transpose()?);
                Ok(())
            },
            saving,
        };
        self.component_types.insert(name.into(), registered);
    }

    /// Adds, replaces and removes the components whose data differs.
    pub(super) fn revise_components(
        &mut self,
        id: ObjectId,
        before: &[ComponentData],
        after: &[ComponentData],
        file: Option<&str>,
    ) {
        if before == after {
            return;
        }
        // Removals go first, since a component may have been renamed to another name of its type.
        for old in before.iter().filter(|old| after.iter().all(|new| new.name != old.name)) {
            self.revise_component(id, &old.name, [Some(&old.json), None], file);
        }
        for new in after {
            let old = before.iter().find(|old| old.name == new.name).map(|old| old.json.as_str());
            if old != Some(&new.json) {
                self.revise_component(id, &new.name, [old, Some(&new.json)], file);
            }
        }
    }

    /// Takes a component from the data `before` to the data `after`.
    pub(in crate::scene) fn revise_component(
        &mut self,
        id: ObjectId,
        name: &str,
        [before, after]: [Option<&str>; 2],
        file: Option<&str>,
    ) {
        // Data that did not fit was never applied, so undoing such an edit changes nothing.
        let kept = self.kept_data(id, name);
        let before = kept.as_ref().map_or(before, Option::as_deref);
        if kept.is_some() {
            self.take_problem(id, &Subject::Component(name.into()));
        }
        if before == after {
            return;
        }
        let merged = before.zip(after).and_then(|texts| self.merged_data(id, name, texts));
        if merged.is_none_or(|merged| self.set_component_data(id, name, Some(&merged)).is_err())
            && let Err(error) = self.set_component_data(id, name, after)
        {
            self.fail(id, Subject::Component(name.into()), (error, file), before.map(Into::into));
        }
    }

    /// A component's value with the author's change, if its type can be written.
    fn merged_data(
        &self,
        id: ObjectId,
        name: &str,
        (before, after): (&str, &str),
    ) -> Option<String> {
        let saving = self.component_types.get(name)?.saving?;
        let mut now = (saving.of_object)(self, id)?.ok()?;
        merge(&mut now, &(saving.of_text)(before).ok()?, &(saving.of_text)(after).ok()?);
        Some(now.to_string())
    }

    /// Sets or removes a component of its registered type, or among the object's unregistered ones.
    pub(in crate::scene) fn set_component_data(
        &mut self,
        id: ObjectId,
        name: &str,
        json: Option<&str>,
    ) -> Result<()> {
        let registered = self.component_types.get(name).copied();
        if let Some(registered) = registered {
            let result = (registered.set)(self, id, json);
            result.map_err(|error| self.component_error(id, name, &error))?;
        }
        let new = json.filter(|_| registered.is_none());
        let new = new.map(|json| ComponentData { name: name.into(), json: json.into() });
        match (self.get_mut::<UnregisteredComponents>(id), new) {
            (Some(UnregisteredComponents(all)), new) => {
                all.retain(|data| data.name != name);
                let place = all.partition_point(|data| data.name.as_str() < name);
                all.splice(place..place, new);
                if all.is_empty() {
                    self.remove::<UnregisteredComponents>(id);
                }
            }
            (None, Some(new)) => self.insert(id, UnregisteredComponents(vec![new])),
            (None, None) => {}
        }
        Ok(())
    }

    pub(in crate::scene) fn component_error(
        &self,
        id: ObjectId,
        component: &str,
        error: &serde_json::Error,
    ) -> Error {
        Error::invalid(format!("component `{component}` of {}: {error}", self.describe(id)))
    }

    /// What a message calls an object.
    pub(in crate::scene) fn describe(&self, id: ObjectId) -> String {
        let position = self.transform(id).map(|local| local.translation.to_array());
        match self.name(id).unwrap_or_default() {
            "" => format!("the object at {:?}", position.unwrap_or_default()),
            name => format!("object `{name}`"),
        }
    }
}
