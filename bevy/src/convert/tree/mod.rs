//! Models and scenes as trees of entities.

mod components;
mod lights;
mod look;
pub(super) mod model;
pub(super) mod scene;

use std::hash::{DefaultHasher, Hasher};

use bevy::prelude::*;

use crate::{placed::Fingerprint, version::SceneAsset};

/// What Bevy works out anew for a spawned entity, and adds by itself.
type Derived = (GlobalTransform, TransformTreeChanged, InheritedVisibility, ViewVisibility);

/// `fingerprint` has hashed all that the tree was made of.
fn finish(mut world: World, root: Entity, fingerprint: &DefaultHasher) -> SceneAsset {
    world.entity_mut(root).insert(Fingerprint(Some(fingerprint.finish())));
    // Each component that is left costs the game's thread a copy by reflection for each instance.
    let entities: Vec<_> = world.query_filtered::<Entity, With<Transform>>().iter(&world).collect();
    for entity in entities {
        world.entity_mut(entity).remove::<Derived>();
    }
    SceneAsset::new(world)
}
