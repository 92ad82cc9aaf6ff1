//! A scene's sky, sun, fog and exposure, with what its nested scenes add.

use std::{
    collections::HashMap,
    sync::{Arc, atomic::Ordering::Acquire},
};

use lodestone_formats::{AssetId, scene};

use super::Scene;
use crate::{Handle, LoadContext, Result, Texture, sync::Mutex};

/// What surrounds a scene's objects; see [`Scene::look`]. It keeps the picture of its sky loaded.
#[derive(Clone, Debug, Default)]
pub struct Look {
    descriptor: scene::Look,
    environment: Option<Handle<Texture>>,
}

impl Look {
    /// The sky, the sun, the fog and the exposure, each if the scene has it.
    pub fn descriptor(&self) -> &scene::Look {
        &self.descriptor
    }

    /// The sky's environment map, if it has one.
    pub fn environment(&self) -> Option<&Handle<Texture>> {
        self.environment.as_ref()
    }

    /// Takes the parts of `other` that it lacks.
    pub fn fill_in(&mut self, other: &Self) {
        if self.descriptor.sky.is_none() {
            self.environment.clone_from(&other.environment);
        }
        self.descriptor = self.descriptor.or(other.descriptor);
    }
}

/// What a scene keeps to find its look.
#[derive(Debug)]
pub(super) struct LookSource {
    own: Look,
    nested: HashMap<AssetId, Handle<Scene>>,
    /// With the assets' count of reloads when it was found, since a nested scene reloads by itself.
    found: Mutex<Option<(u64, Look)>>,
}

/// Lends a loaded scene's descriptor.
struct NestedScene(Arc<Scene>);

impl AsRef<scene::Scene> for NestedScene {
    fn as_ref(&self) -> &scene::Scene {
        self.0.descriptor()
    }
}

impl LookSource {
    pub fn load(scene: &scene::Scene, cx: &mut LoadContext<'_>) -> Result<Self> {
        let environment = scene.look.environment().map(|id| cx.dependency(id)).transpose()?;
        let mut nested = HashMap::new();
        for id in scene.objects.iter().filter_map(|object| object.scene) {
            nested.insert(id, cx.dependency(id)?);
        }
        let own = Look { descriptor: scene.look, environment };
        Ok(Self { own, nested, found: Mutex::default() })
    }

    fn with_nested(&self, scene: &scene::Scene) -> Look {
        // The walk gives only ids, so the look and its picture are gathered on the way. It cannot fail,
        // since a scene is ready only when all that it nests is.
        let (mut handles, mut look) = (self.nested.clone(), self.own.clone());
        let _ = scene.look_with_nested(|id| {
            let nested = handles.get(&id).and_then(Handle::get).ok_or(())?;
            handles.extend(nested.look.nested.clone());
            look.fill_in(&nested.look.own);
            Ok::<_, ()>(NestedScene(nested))
        });
        look
    }
}

impl Scene {
    /// Its sky, sun, fog and exposure. A part that it lacks comes from the first of its nested scenes that
    /// has it. Ask in each frame, so that hot reloads show.
    pub fn look(&self) -> Look {
        let source = &self.look;
        let Some(nested) = source.nested.values().next() else {
            return source.own.clone();
        };
        let (reloads, mut found) = (nested.slot.core.reloads.load(Acquire), source.found.lock());
        found.take_if(|(found_at, _)| *found_at != reloads);
        found.get_or_insert_with(|| (reloads, source.with_nested(self.descriptor()))).1.clone()
    }
}
