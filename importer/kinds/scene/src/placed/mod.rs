//! Every object of a scene and of the scenes that it nests, with its model and its place in the world.
//!
//! Each step that needs a scene's geometry starts here, whether or not the scene is streamed.
//!
//! | Module | Holds |
//! |---|---|
//! | `models` | the cooked models, and what placing one needs to know of it |
//! | `ids` | the lasting ids of one file's objects |
//! | `prefabs` | the scene and all that it nests, each file once |

mod ids;
mod models;
mod prefabs;

use std::collections::VecDeque;

use glam::Affine3A;
use lodestone_engine::Result;
use lodestone_formats::scene::{LastingId, Object};

pub(crate) use self::{
    models::{ModelFacts, Models, affine, transformed},
    prefabs::{PlacedModels, Prefab},
};

/// One use of an object. A nested scene's have one for each time that it is placed.
#[derive(Clone, Copy)]
pub(crate) struct Placement<'a> {
    pub prefab: &'a Prefab,
    /// Its index in that.
    pub index: usize,
    pub id: LastingId,
    /// An index into [`Models::all`].
    pub model: Option<u32>,
    pub world: Affine3A,
    /// From its prefab's space to the world's.
    pub prefab_to_world: Affine3A,
    /// Whether it or an object above it is switched off, or has `static = false`.
    pub is_dynamic: bool,
    /// Whether it has a model that never moves, and so counts in proxies, navmeshes and bakes.
    pub is_static: bool,
}

/// What a visit hands down: to an object's children, and to the objects of the scene that it nests.
pub(crate) struct HandedDown<T> {
    pub to_children: T,
    pub to_nested: T,
}

/// An object as those below it see it.
#[derive(Clone, Copy)]
struct Parent<T> {
    id: LastingId,
    world: Affine3A,
    is_dynamic: bool,
    state: T,
}

impl<'a> Placement<'a> {
    pub fn object(&self) -> &'a Object {
        &self.prefab.objects[self.index]
    }
}

impl PlacedModels {
    /// Visits every placement, parents first, with what the visit of its parent has handed down.
    pub fn walk<'a, T: Copy>(
        &'a self,
        top: T,
        mut visit: impl FnMut(Placement<'a>, T) -> Result<HandedDown<T>>,
    ) -> Result<()> {
        let (id, world) = (LastingId::SCENE, Affine3A::IDENTITY);
        let scene = Parent { id, world, is_dynamic: false, state: top };
        let mut queue = VecDeque::from([(self.outermost(), scene)]);
        let mut parents = Vec::new();
        while let Some((prefab, top)) = queue.pop_front() {
            parents.clear();
            for (index, object) in prefab.objects.iter().enumerate() {
                let parent = object.parent.map_or(top, |parent| parents[parent as usize]);
                let id =
                    if object.id.is_some() { top.id } else { parent.id }.join(prefab.keys[index]);
                let world = parent.world * affine(object.transform);
                let is_dynamic =
                    parent.is_dynamic || object.inactive || object.is_static == Some(false);
                let model = object.model.map(|id| self.models.number(id));
                let is_still = |model| object.is_static.unwrap_or(!self.models.get(model).moves);
                let placement = Placement {
                    prefab,
                    index,
                    id,
                    model,
                    world,
                    prefab_to_world: top.world,
                    is_dynamic,
                    is_static: !is_dynamic && object.clip.is_none() && model.is_some_and(is_still),
                };
                let HandedDown { to_children, to_nested } = visit(placement, parent.state)?;
                let own = Parent { id, world, is_dynamic, state: to_children };
                parents.push(own);
                let nested = self.nested_in(object);
                queue.extend(nested.map(|nested| (nested, Parent { state: to_nested, ..own })));
            }
        }
        Ok(())
    }

    /// Calls `visit` for each placement that has a model, with that model.
    pub fn for_each_model<'a>(
        &'a self,
        mut visit: impl FnMut(Placement<'a>, &'a ModelFacts) -> Result<()>,
    ) -> Result<()> {
        self.walk((), |placement, ()| {
            if let Some(model) = placement.model {
                visit(placement, self.models.get(model))?;
            }
            Ok(HandedDown { to_children: (), to_nested: () })
        })
    }
}
