//! Keeps Bevy from spawning a model or a scene afresh when its entities would be the same.
//!
//! Bevy loads a whole file again for any label that is not alive, such as `hero.fbx#collision`, and
//! after an edit to one of its materials. Every instance would then lose its state.

use std::collections::{HashMap, HashSet};

use bevy::{ecs::message::MessageMutator, prelude::*};

use crate::version::SceneAsset;

/// A hash of all that a freshly loaded tree was made of. Its root has this, which is never spawned.
#[derive(Component)]
#[component(clone_behavior = Ignore)]
pub(crate) struct Fingerprint(pub Option<u64>);

/// Turns the event of such a reload into one that the spawner passes over.
pub(super) fn spare_unchanged(
    mut events: MessageMutator<AssetEvent<SceneAsset>>,
    mut scenes: ResMut<Assets<SceneAsset>>,
    mut known: Local<HashMap<AssetId<SceneAsset>, u64>>,
) {
    let mut spared = HashSet::new();
    for event in events.read() {
        match *event {
            AssetEvent::Added { id } | AssetEvent::Modified { id } => {
                // It is taken, so that a later edit by the game is not mistaken for a reload.
                let fresh = scenes.get_mut_untracked(id).and_then(take_fingerprint);
                if fresh.is_some_and(|fresh| known.insert(id, fresh) == Some(fresh)) {
                    spared.insert(id);
                }
                if event.is_modified(id) && spared.contains(&id) {
                    *event = AssetEvent::LoadedWithDependencies { id };
                }
            }
            AssetEvent::Removed { id } => drop(known.remove(&id)),
            _ => {}
        }
    }
}

fn take_fingerprint(SceneAsset { world }: &mut SceneAsset) -> Option<u64> {
    world.query::<&mut Fingerprint>().single_mut(world).ok()?.0.take()
}
