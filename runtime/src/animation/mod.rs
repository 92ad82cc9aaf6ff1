//! Skeletal and morph animation: clips in, a [`Pose`] out.
//!
//! An [`AnimationClip`] names bones and knows no model. Binding it to one gives a [`BoundClip`], which
//! writes into a [`Pose`]. A [`Player`] does the usual thing with those: it plays one clip after another
//! and fades between them. None of this needs a GPU, and nothing allocates from frame to frame.
//!
//! ```no_run
//! use lodestone_runtime::{
//!     Assets, Model,
//!     animation::{AnimationClip, Player},
//! };
//!
//! # fn main() -> Result<(), Box<dyn std::error::Error>> {
//! let assets = Assets::open("assets-built/desktop")?;
//! let hero = assets.load::<Model>("hero.fbx").wait()?;
//! let walk = assets.load::<AnimationClip>("walk.fbx#animation/walk").wait()?;
//!
//! let mut player = Player::new(hero.descriptor());
//! player.play(&walk.bind(hero.descriptor())?, 0.2);
//! let travelled = player.advance(1.0 / 60.0);
//! let hand = player.pose().bone("RightHand");
//! # Ok(())
//! # }
//! ```

mod bind;
mod clip;
mod player;
mod pose;
mod rig;

pub use bind::{BindError, BoundClip};
pub use clip::AnimationClip;
pub use player::Player;
pub use pose::{LocalTransform, Pose};
