//! What an object of a scene or of a cell shows, as handles.

use std::collections::HashMap;

use glam::Vec4;
use lodestone_formats::{AssetId, scene::Object};

use crate::{Handle, LoadContext, Model, Result, UntypedHandle};

/// The clip that a scene gives an object; see
/// [`Animator::play_placed`](crate::animation::Animator::play_placed).
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct PlacedClip {
    /// The name that it is played under.
    pub name: String,
    /// The clip, unless it is one of the model's own.
    pub asset: Option<UntypedHandle>,
    /// Whether it starts again at its end.
    pub looping: bool,
    /// Whether the clip still has to decide that, as in a model that is loaded as a scene.
    pub(crate) follows_clip: bool,
    /// Multiplies time.
    pub speed: f32,
}

#[derive(Debug)]
pub(crate) struct Contents {
    pub model: Option<Handle<Model>>,
    pub clip: Option<Box<PlacedClip>>,
}

/// Models that are parts of a scene's value, and so are not among its dependencies.
pub(super) type OwnModels = HashMap<AssetId, Handle<Model>>;

impl Contents {
    pub(super) fn load(object: &Object, own: &OwnModels, cx: &LoadContext<'_>) -> Result<Self> {
        let model = |id| own.get(&id).cloned().map_or_else(|| cx.dependency(id), Ok);
        let mut contents = Self { model: object.model.map(model).transpose()?, clip: None };
        if let Some(clip) = &object.clip {
            contents.clip = Some(Box::new(PlacedClip {
                name: clip.name.clone(),
                asset: clip.asset.map(|id| cx.dependency_untyped(id)).transpose()?,
                looping: clip.looping,
                follows_clip: clip.follows_clip,
                speed: clip.speed,
            }));
        }
        Ok(contents)
    }
}

/// What the author has multiplied the base colours of an object's model by.
pub(crate) fn authored_tint(object: &Object) -> Vec4 {
    object.tint.map_or(Vec4::ONE, Vec4::from)
}
