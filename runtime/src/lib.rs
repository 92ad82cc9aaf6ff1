//! Lodestone's runtime: opens cooked builds, streams their assets and draws them.
//!
//! ```
//! # std::env::set_current_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/../tests/format-1")).unwrap();
//! use lodestone_runtime::{Assets, Model};
//!
//! let assets = Assets::open("assets-built/desktop")?;
//! let flag = assets.load::<Model>("flag.gltf");
//! loop {
//!     assets.update();
//!     if let Some(flag) = flag.get() {
//!         println!("{} nodes", flag.descriptor().nodes.len());
//!         break;
//!     }
//! }
//! # Ok::<(), lodestone_runtime::Error>(())
//! ```
//!
//! Start at [`Assets`]. The crate is layered, and a game can stop at any layer:
//!
//! | Feature | Adds |
//! |---|---|
//! | none | builds, handles, dependency loading, hot reload, [levels by need](residency) |
//! | `gpu` | budgeted upload to the game's own `wgpu` device |
//! | `render` | a forward renderer |
//! | `overlay` | sprites, text and debug lines over the picture |
//! | `shaping` | ligatures, accents and all scripts in that text |
//! | `color-fonts` | glyphs with colours of their own, and bitmaps |
//! | `voxel` | streaming of voxel worlds |
//! | `mesh-world` | streaming of scenes, cell by cell |
//! | `collision` | rays against a level, and its shapes for a physics engine |
//! | `navigation` | nearest points and paths on navmeshes |
//! | `scene` | objects, a hierarchy and spawning |
//! | `editing` | textures and meshes that the game makes, alters and saves |
//! | `sound` | sounds and streamed music, for an audio crate; `vorbis`, `mp3` and `opus` add the decoders |
//!
//! It owns no window, main loop or async executor, and cooked bytes are never trusted.

// A browser's thread must not block, so `settle` and `wait` do not exist there, and what serves them
// is unused.
#![cfg_attr(target_family = "wasm", allow(dead_code))]

mod archive;
mod assets;
mod builder;
mod error;
mod kinds;
mod sync;

pub mod animation;
#[cfg(feature = "collision")]
pub mod collision;
#[cfg(feature = "editing")]
pub mod editing;
#[cfg(feature = "gpu")]
pub mod gpu;
#[cfg(feature = "mesh-world")]
pub mod mesh_world;
#[cfg(feature = "navigation")]
pub mod navigation;
#[cfg(feature = "overlay")]
pub mod overlay;
#[cfg(feature = "render")]
pub mod render;
pub mod residency;
#[cfg(feature = "scene")]
pub mod scene;
#[cfg(feature = "sound")]
pub mod sound;
pub mod source;
pub mod statics;
#[cfg(feature = "voxel")]
pub mod voxel;

pub use glam;
pub use lodestone_formats as formats;
pub use lodestone_formats::{AssetId, Bytes, Kind};
#[cfg(feature = "gpu")]
pub use wgpu;

pub use self::{
    archive::{Archive, AssetInfo, BlobReader, Key, MountId},
    assets::{
        Asset, Assets, Change, Event, Handle, KindStats, Levels, LiveAsset, LoadContext, Priority,
        Progress, Requester, Snapshot, State, Stats, UntypedHandle, WeakId,
    },
    builder::AssetsBuilder,
    error::{Error, ErrorKind, Result},
    kinds::{
        Bake, BakedLight, CollisionMesh, Eye, Font, Look, Material, Mesh, MeshData, MeshLevel,
        Model, ModelPart, PlacedClip, Placement, Raw, Scene, Shader, Texture, TextureLevel,
    },
};
