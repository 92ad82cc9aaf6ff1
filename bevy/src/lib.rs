//! Loads Lodestone's cooked builds as Bevy's own assets.
//!
//! ```no_run
//! use bevy::prelude::*;
//! use lodestone_bevy::LodestonePlugin;
//!
//! fn main() -> Result {
//!     App::new()
//!         .add_plugins((LodestonePlugin::open("assets-built/desktop")?, DefaultPlugins))
//!         .add_systems(Startup, |mut commands: Commands, assets: Res<AssetServer>| {
//!             commands.spawn(WorldAssetRoot(assets.load("props/cart.fbx")));
//!         })
//!         .run();
//!     Ok(())
//! }
//! ```
//!
//! Principles:
//!
//! - Bevy owns the assets. Lodestone's runtime only finds and checks their bytes.
//! - An asset has the name of its source, and a name that no build has is left to Bevy.
//! - What Bevy cannot draw is a load error that names it.

mod builds;
mod convert;
mod loaders;
#[cfg(feature = "audio")]
mod music;
mod navmesh;
mod placed;
mod plugin;
mod reader;
mod shared_meshes;
mod sprites;
mod upload;
mod version;

pub use lodestone_runtime::{
    Error, ErrorKind, MountId,
    formats::{
        collision::Geometry,
        texture::{Playback, SliceKey, Sprite as SheetSprite, SpriteFrame},
    },
    source,
};

#[cfg(feature = "audio")]
pub use self::music::{Music, MusicSamples};
pub use self::{
    builds::Builds,
    navmesh::Navmesh,
    placed::{
        Clip, ClipEvent, Clips, CollisionShape, Extras, LodError, PlayClip, Tint,
        UnregisteredComponents,
    },
    plugin::LodestonePlugin,
    sprites::{BevyFrame, SpriteSheet},
};
