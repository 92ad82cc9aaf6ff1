//! Skeletal and morph animation: clips in, a [`Pose`] out.
//!
//! Most games need only an [`Animator`], which plays a model's clips by name and reports their events.
//!
//! Beneath it, an [`AnimationClip`] names bones and knows no model. Binding it to one gives a
//! [`BoundClip`], which writes into a [`Pose`], and a [`Player`] fades from one of those to the next.
//! None of this needs a GPU, and nothing allocates from frame to frame.

mod animator;
mod bind;
mod clip;
mod events;
mod placed;
mod player;
mod pose;
mod rig;

pub use animator::Animator;
pub use bind::{BindError, BoundClip};
pub use clip::AnimationClip;
pub use events::AnimationEvent;
pub use player::Player;
pub use pose::Pose;

pub use crate::kinds::LocalTransform;
