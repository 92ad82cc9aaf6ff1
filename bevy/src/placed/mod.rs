//! The components that spawned models and scenes have beside Bevy's own, and their systems.

mod clips;
mod lod;
mod winding;

use bevy::{camera::visibility::VisibilitySystems, prelude::*};

pub use self::{
    clips::{Clip, Clips},
    lod::LodError,
};
pub(crate) use self::{
    lod::{Lod, Threshold},
    winding::Winding,
};

/// The custom data that a node of a model has in its source, as JSON.
#[derive(Component, Reflect, Clone, Debug, PartialEq, Eq)]
#[reflect(Component, Clone, Debug)]
pub struct Extras(pub String);

/// The names and the JSON of a scene object's components for which no type is registered.
#[derive(Component, Reflect, Clone, Debug, PartialEq, Eq)]
#[reflect(Component, Clone, Debug)]
pub struct UnregisteredComponents(pub Vec<(String, String)>);

pub(crate) fn register(app: &mut App) {
    let systems = (lod::fit_ranges, winding::reverse_mirrored);
    let systems =
        systems.after(TransformSystems::Propagate).before(VisibilitySystems::CheckVisibility);
    app.init_resource::<LodError>().add_systems(PostUpdate, systems);
}
