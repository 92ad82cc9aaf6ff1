//! Makes objects of models and scenes, and revises them when those are reloaded.
//!
//! A revision is a merge of three things: what the author had written, what the author has written now,
//! and the live object. Only what differs between the first two is applied, so all else stays as the game
//! has made it. Spawning is the revision of a blank object, which is why the two cannot disagree.
//!
//! | Module | Does |
//! |---|---|
//! | `authored` | Spawns or revises one object, be it a scene's, a model's node or a mesh world's |
//! | `components`, `lenient` | Turn component data into registered types |
//! | `tree` | Spawns, revises and removes the objects of one file |
//! | `matching` | Finds which object of a new version is which of the old |
//! | `models`, `scenes` | Remember what was spawned from which version |
//! | `baked_light` | Keeps the gains of baked scenes, and says where their light is |

mod authored;
mod baked_light;
mod components;
mod lenient;
mod matching;
mod models;
mod scenes;
mod tree;

use std::sync::{Arc, Weak, atomic::Ordering::Acquire};

#[cfg(feature = "mesh-world")]
pub(super) use self::authored::Authored;
pub(super) use self::{components::ComponentType, models::SpawnedModel};
pub use self::{components::UnregisteredComponents, scenes::SceneInstance};
use super::{ObjectId, Objects};
use crate::{Error, Result, UntypedHandle, assets::Core};

/// What the objects keep in order to spawn and revise.
#[derive(Default)]
pub(super) struct Spawning {
    /// The assets that anything was spawned from, each with its count of reloads at the last update.
    watched: Vec<(Weak<Core>, u64)>,
    /// The tables of nodes that destroyed models have left for new ones.
    spare_tables: Vec<Vec<Option<ObjectId>>>,
    /// What has failed in the spawn or the revision that is under way.
    pub failures: Vec<Error>,
    /// Objects whose [`ModelInstance`](super::ModelInstance) the game may have replaced since the last update.
    pub touched_instances: Vec<ObjectId>,
    /// How many scenes have been spawned.
    scenes: u64,
    /// The objects that hold a baked scene.
    pub baked: Vec<ObjectId>,
}

impl Objects {
    /// Whether an asset has been reloaded, or an object has been given another model, since the last call.
    pub(super) fn take_reloads(&mut self) -> bool {
        let mut touched = std::mem::take(&mut self.spawning.touched_instances);
        let mut has_reloads = touched.drain(..).any(|id| self.shows_another_model(id));
        self.spawning.touched_instances = touched;
        self.spawning.watched.retain_mut(|(core, seen)| {
            let now = core.upgrade().map(|core| core.reloads.load(Acquire));
            has_reloads |= now.is_some_and(|now| std::mem::replace(seen, now) != now);
            now.is_some()
        });
        has_reloads
    }

    /// Revises all that was spawned from an older version. What is removed is passed to `destroy`.
    pub(super) fn follow_reloads(&mut self) {
        // Scenes go first, since they may remove a model or put another in its place.
        self.revise_scenes();
        self.revise_models();
    }

    fn watch_reloads(&mut self, asset: &UntypedHandle) {
        let (core, watched) = (&asset.slot.core, &mut self.spawning.watched);
        if watched.iter().all(|(known, _)| known.as_ptr() != Arc::as_ptr(core)) {
            watched.push((Arc::downgrade(core), 0));
        }
    }

    /// Ends a spawn, leaving nothing behind if any of it has failed.
    fn finish_spawn(&mut self, root: ObjectId) -> Result<ObjectId> {
        let failure = self.spawning.failures.drain(..).next();
        let Some(error) = failure else {
            return Ok(root);
        };
        self.discard(root);
        Err(error)
    }

    /// Ends a revision, whose failures are events of the asset that was reloaded.
    fn finish_revision(&mut self, asset: &UntypedHandle) {
        for error in self.spawning.failures.drain(..) {
            asset.slot.core.lock().report_failed_reload(asset.weak(), error);
        }
    }
}
