//! Streams a voxel world's chunks around a camera, answers questions about them and edits them.
//!
//! Principles:
//!
//! - The camera's position alone decides which chunks are wanted. Its direction only orders the
//!   requests, so a turn reveals nothing unfinished.
//! - What is on screen stays until its replacement is there, after a move, a new gain, an edit
//!   or a recook.
//! - Queries see an edit at once. Its meshes and its light follow from workers, and from the
//!   attached device if there is one.
//! - Nothing here draws. A renderer mirrors [`VoxelWorld::resident`], and chunks join
//!   that set no faster than the frame's upload budget allows.
//!
//! ```
//! # std::env::set_current_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/../tests/format-1")).unwrap();
//! use lodestone_runtime::{Assets, glam::Vec3, voxel::{Viewpoint, VoxelWorld}};
//!
//! let assets = Assets::open("assets-built/desktop")?;
//! let mut room = VoxelWorld::new(&assets, assets.load("room.world.toml"));
//! let eye = Vec3::new(16.0, 6.0, 2.5);
//! loop {
//!     assets.update();
//!     room.update(Viewpoint::new(eye, Vec3::NEG_Z));
//!     if let Ok(Some(floor)) = room.cast_ray(eye, Vec3::NEG_Y, 10.0) {
//!         println!("the floor is {} m below", floor.distance);
//!         break;
//!     }
//! }
//! # Ok::<(), lodestone_runtime::Error>(())
//! ```

mod asset;
mod edit;
mod priority;
mod query;
mod resident;
mod select;
mod settings;
mod slot;
mod stream;
mod tree;

pub use lodestone_formats::{
    chunk::Chunk,
    edits::Edits,
    world::{ChunkKey, LightGroup, MaterialId},
};
pub use lodestone_voxel::{Ambient, Gains};

pub(crate) use self::asset::register;
pub use self::{
    asset::World,
    query::{NotLoaded, RayHit, Voxel},
    resident::{ChunkState, ResidentChunk},
    settings::{RelightOn, StreamSettings, Viewpoint},
    stream::{EditError, StreamStats, VoxelWorld},
};
