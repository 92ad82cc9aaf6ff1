//! Plays the clip that a scene gives an object.

use super::{AnimationClip, Animator};
use crate::{Error, ErrorKind, PlacedClip, Result};

impl Animator {
    /// Starts the `clip` of a scene's object, with its looping and its speed. Spawned objects do this by
    /// themselves; it is for the placements and the events that a game's own ECS takes.
    pub fn play_placed(&mut self, clip: &PlacedClip) -> Result<()> {
        if let Some(asset) = &clip.asset {
            let no_clip = || {
                Error::new(ErrorKind::WrongType, "it is not one clip; name one of its clips")
                    .of_asset(asset.name())
            };
            self.add_clip(&clip.name, &asset.typed::<AnimationClip>().ok_or_else(no_clip)?)?;
        }
        self.loop_as_placed(clip)?;
        self.player_mut().set_speed(clip.speed);
        self.play(&clip.name, 0.0)
    }

    /// An object with no `loop` of its own leaves that to a clip that is declared to play once.
    pub(crate) fn loop_as_placed(&mut self, clip: &PlacedClip) -> Result<()> {
        let plays_once = clip.follows_clip && self.plays_once(&clip.name)?;
        self.set_looping(&clip.name, clip.looping && !plays_once)
    }
}
