//! The components that spawned models and scenes have beside Bevy's own, and their systems.

mod baked;
mod clips;
mod lod;
mod playing;
mod respawn;
mod surroundings;
mod tint;
mod winding;

use std::sync::Arc;

use bevy::{
    app::AnimationSystems, asset::AssetEventSystems, camera::visibility::VisibilitySystems,
    ecs::component::Mutable, prelude::*,
};
use lodestone_runtime::formats::collision::Geometry;

pub(crate) use self::{
    baked::{Bakeable, BakedLight, BakedPart, LightmappedMesh, SceneProbe},
    lod::{Lod, Threshold},
    respawn::Fingerprint,
    surroundings::{Sun, Surroundings},
    winding::Winding,
};
pub use self::{
    clips::{Clip, ClipEvent, Clips},
    lod::LodError,
    playing::PlayClip,
    tint::Tint,
};
use crate::version::SceneReady;

/// The custom data that a node of a model has in its source, as JSON.
#[derive(Component, Reflect, Clone, Debug, PartialEq, Eq)]
#[reflect(Component, Clone, Debug)]
pub struct Extras(pub String);

/// The names and the JSON of the components of an object or a node for which no type is registered.
#[derive(Component, Reflect, Clone, Debug, PartialEq, Eq)]
#[reflect(Component, Clone, Debug)]
pub struct UnregisteredComponents(pub Vec<(String, String)>);

/// One shape of a model's colliders, for a physics crate. Its entity is a child of the node that it
/// moves with, and has no scale of its own.
#[derive(Component, Reflect, Clone, Debug)]
#[reflect(opaque, Component, Clone, Debug)]
#[non_exhaustive]
pub struct CollisionShape {
    /// A box, a sphere, a capsule, a hull or a mesh, in the entity's space.
    pub geometry: Arc<Geometry>,
    /// A trigger is a volume that the game watches. It is not solid.
    pub is_trigger: bool,
}

pub(crate) fn register(app: &mut App) {
    let systems = (lod::fit_ranges, winding::reverse_mirrored);
    let systems =
        systems.after(TransformSystems::Propagate).before(VisibilitySystems::CheckVisibility);
    app.init_resource::<LodError>().add_systems(PostUpdate, systems);

    // What these spawn gets its range, its winding and its visibility in the same frame.
    let lightmaps = (baked::swap_meshes, baked::follow_materials).chain();
    let bakes = (lightmaps, baked::dim_lamps, baked::drop_nested_probes)
        .after(TransformSystems::Propagate)
        .after(tint::swap_materials)
        .before(lod::fit_ranges)
        .before(winding::reverse_mirrored)
        .before(VisibilitySystems::VisibilityPropagate);
    app.init_resource::<baked::LitCopies>().add_systems(PostUpdate, bakes);

    let tints = (tint::follow_materials, tint::swap_materials).chain();
    app.init_resource::<tint::TintedCopies>()
        .add_systems(
            PostUpdate,
            playing::start_clips.before(AnimationSystems).before(AssetEventSystems),
        )
        .add_systems(PostUpdate, tints.before(AssetEventSystems))
        .add_systems(PostUpdate, respawn::spare_unchanged.after(AssetEventSystems))
        .add_observer(apply_again::<Tint>)
        .add_observer(apply_again::<PlayClip>);

    let users = (surroundings::lend_to_cameras, surroundings::light_sun);
    let looks = (surroundings::choose_scene, users).chain();
    app.init_resource::<surroundings::CurrentScene>().add_systems(
        PostUpdate,
        looks.before(TransformSystems::Propagate).before(VisibilitySystems::VisibilityPropagate),
    );
}

/// A model arrives after its object's components, and again when it is reloaded.
fn apply_again<C: Component<Mutability = Mutable>>(
    ready: On<SceneReady>,
    mut objects: Query<&mut C>,
) {
    if let Ok(mut component) = objects.get_mut(ready.entity) {
        component.set_changed();
    }
}
