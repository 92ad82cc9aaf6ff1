//! A scene's sky, sun, fog, exposure and baked light, with what its nested scenes add.

use std::{
    collections::HashMap,
    sync::{Arc, atomic::Ordering::Acquire},
};

use glam::Mat4;
use lodestone_formats::{AssetId, bake::Gains, scene};

use super::{Bake, BakedLight, Scene};
use crate::{Handle, LoadContext, Result, Texture, kinds::LocalTransform, sync::Mutex};

/// What surrounds a scene's objects; see [`Scene::look`]. It keeps its sky and its baked light loaded.
#[derive(Clone, Debug, Default)]
pub struct Look {
    descriptor: scene::Look,
    environment: Option<Handle<Texture>>,
    baked: Vec<BakedLight>,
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

    /// The scene's baked light. If it has no `bake`, that of each scene that it nests and that has one.
    pub fn baked_light(&self) -> &[BakedLight] {
        &self.baked
    }

    /// The same, to move it, to set its gains or to add another scene's.
    pub fn baked_light_mut(&mut self) -> &mut Vec<BakedLight> {
        &mut self.baked
    }

    /// Takes the parts of `other` that it lacks, and all its baked light.
    pub fn fill_in(&mut self, other: &Self) {
        self.fill_in_surroundings(other);
        let known = self.baked.len();
        for light in &other.baked {
            // A game may give a list both a scene's plain look and what it has spawned or streamed of that scene.
            match self.baked[..known].iter_mut().find(|own| own.coincides_with(light)) {
                Some(own) if own.streamed.is_empty() && *own.gains() == Gains::default() => {
                    own.clone_from(light)
                }
                Some(_) => {}
                None => self.baked.push(light.clone()),
            }
        }
    }

    fn fill_in_surroundings(&mut self, other: &Self) {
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
        let mut own = Look { descriptor: scene.look, environment, baked: Vec::new() };
        if let Some(bake) = &scene.bake {
            own.baked.push(BakedLight::new(bake.clone(), scene.world, Bake::all_of(cx)?));
        }
        Ok(Self { own, nested, found: Mutex::default() })
    }

    fn with_nested(&self, scene: &Scene) -> Look {
        // The walk gives only ids, so the look and its picture are gathered on the way. It cannot fail,
        // since a scene is ready only when all that it nests is.
        let (mut handles, mut look) = (self.nested.clone(), self.own.clone());
        let mut nests_a_bake = false;
        let _ = scene.descriptor.look_with_nested(|id| {
            let nested = handles.get(&id).and_then(Handle::get).ok_or(())?;
            handles.extend(nested.look.nested.clone());
            look.fill_in_surroundings(&nested.look.own);
            nests_a_bake |= nested.descriptor.bake.is_some();
            Ok::<_, ()>(NestedScene(nested))
        });
        if nests_a_bake && look.baked.is_empty() {
            look.baked = scene.nested_baked_light();
        }
        look
    }
}

impl Scene {
    /// Its own baked light, if it has `bake`.
    pub(crate) fn baked_light(&self) -> Option<&BakedLight> {
        self.look.own.baked.first()
    }

    /// That of the outermost baked scenes among those that its active objects nest, each in its place.
    fn nested_baked_light(&self) -> Vec<BakedLight> {
        let (mut found, mut waiting, mut visited) = (Vec::new(), Vec::new(), 0);
        let (mut scene, mut root) = (None::<Arc<Self>>, Mat4::IDENTITY);
        // A mod can reload a nested scene into a circle.
        while visited < scene::MAX_OBJECTS {
            let current = scene.as_deref().unwrap_or(self);
            let mut placed: Vec<Option<Mat4>> = Vec::new();
            for (object, inner) in current.descriptor.objects.iter().zip(&current.nested) {
                let parent = object.parent.map_or(Some(root), |parent| placed[parent as usize]);
                let local = LocalTransform::from(object.transform).matrix();
                let place = *placed
                    .push_mut(parent.filter(|_| !object.inactive).map(|parent| parent * local));
                let Some((inner, place)) = inner.as_ref().and_then(Handle::get).zip(place) else {
                    continue;
                };
                match inner.baked_light() {
                    Some(light) => found.push_mut(light.clone()).set_transform(place),
                    None => waiting.push((Some(inner), place)),
                }
            }
            visited += placed.len();
            let Some(next) = waiting.pop() else { break };
            (scene, root) = next;
        }
        found
    }

    /// Its sky, sun, fog, exposure and baked light. A part that it lacks comes from the first of its nested scenes that
    /// has it. Ask in each frame, so that hot reloads show.
    pub fn look(&self) -> Look {
        let source = &self.look;
        let Some(nested) = source.nested.values().next() else {
            return source.own.clone();
        };
        let (reloads, mut found) = (nested.slot.core.reloads.load(Acquire), source.found.lock());
        found.take_if(|(found_at, _)| *found_at != reloads);
        found.get_or_insert_with(|| (reloads, source.with_nested(self))).1.clone()
    }
}
