//! A model's own clips, by name.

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
    /// Its node in the model's `AnimationGraph`.
    pub node: AnimationNodeIndex,
    /// Whether a rule made it a loop.
    pub looping: bool,
    /// The travel that a `root_motion` rule took out of it: metres a second, in the model's space.
    pub velocity: Vec3,
}

impl Clips {
    /// The clip with this name.
    pub fn get(&self, name: &str) -> Option<&Clip> {
        self.0.iter().find(|clip| clip.name == name)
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
