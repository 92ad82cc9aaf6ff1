//! A model's own clips by name, and their events.

use bevy::{animation::ActiveAnimation, prelude::*};

/// The clips of a model. Its root entity has this, an `AnimationPlayer`, and a graph of the clips.
#[derive(Component, Reflect, Clone, Debug)]
#[reflect(Component, Clone, Debug)]
pub struct Clips(pub(crate) Vec<Clip>);

/// One of a model's [`Clips`].
#[derive(Reflect, Clone, Debug)]
#[reflect(Clone, Debug)]
#[non_exhaustive]
pub struct Clip {
    /// What follows `#animation/` in the clip's name.
    pub name: String,
    /// Its name in its source, which an asset's name cannot always hold.
    pub(crate) authored: String,
    /// Its node in the model's `AnimationGraph`.
    pub node: AnimationNodeIndex,
    /// Whether a rule made it a loop.
    pub looping: bool,
    /// The travel that a `root_motion` rule took out of it: metres a second, in the model's space.
    pub velocity: Vec3,
}

/// Triggered when a playing clip passes one of its named events.
#[derive(EntityEvent, Clone, Debug)]
#[non_exhaustive]
pub struct ClipEvent {
    /// The entity with the `AnimationPlayer`: the root of the model.
    pub entity: Entity,
    /// The event's name.
    pub name: String,
    /// The weight that the clip plays with, which is low while it fades.
    pub weight: f32,
}

impl Clips {
    /// The clip with this name. `Walk` also finds `Armature|Walk`, as Blender names it in an FBX.
    pub fn get(&self, name: &str) -> Option<&Clip> {
        let exact = self.iter().find(|clip| clip.name == name || clip.authored == name);
        exact.or_else(|| self.iter().find(|clip| clip.authored.rsplit('|').next() == Some(name)))
    }

    /// Every clip.
    pub fn iter(&self) -> impl Iterator<Item = &Clip> {
        self.0.iter()
    }

    /// Plays a clip unless it is playing, and repeats it if it is a loop.
    ///
    /// The error lists the clips that the model has.
    pub fn play<'a>(
        &self,
        player: &'a mut AnimationPlayer,
        name: &str,
    ) -> Result<&'a mut ActiveAnimation> {
        let clip = self.get(name).ok_or_else(|| {
            let names: Vec<_> = self.iter().map(|clip| clip.name.as_str()).collect();
            format!("the model has no clip `{name}`; it has {}", names.join(", "))
        })?;
        let active = player.play(clip.node);
        Ok(if clip.looping { active.repeat() } else { active })
    }
}
