//! What Lodestone keeps on disk.
//!
//! A platform's build is a folder: `current` names an [`Index`], and the index locates each asset's
//! blob in an immutable [`pack`]. A [`Blob`] is a small rkyv descriptor followed by bytes in the
//! layout that the GPU takes.
//!
//! Principles:
//!
//! - This crate does no I/O. It turns values into bytes and bytes into checked views.
//! - Bytes are untrusted. Damage gives a [`FormatError`], never a panic.
//! - Nothing needs more than 4-byte alignment, which is all that an Android APK gives.
//! - rkyv cannot tell that a struct has changed, so any change to a stored type needs a new version.
//! - New data is stored in a [`Section`], which older readers skip. Descriptors are `#[non_exhaustive]`, so
//!   that it can appear as a new field: start from `default()` or `new`, and set the fields that you need.
//! - What these pages leave out, such as the writers of indexes and patches, is for the importer and
//!   the runtime alone, and may change in any release.

#[cfg(target_endian = "big")]
compile_error!("cooked builds are little-endian and are read in place");

mod blob;
mod cursor;
mod error;
mod id;
mod memory_build;
mod section;
mod space;

pub mod codec;
pub mod edits;
pub mod file;
pub mod index;
pub mod pack;
#[doc(hidden)]
pub mod patch;

// One module for each asset kind.
pub mod animation;
pub mod chunk;
pub mod collision;
pub mod material;
pub mod mesh;
pub mod model;
pub mod scene;
pub mod shader;
pub mod texture;
pub mod world;

pub use blob::{Blob, BlobHead, BlobWriter, Descriptor, Span, aligned};
pub use bytemuck;
pub use bytes::Bytes;
pub use error::FormatError;
pub use id::{AssetId, BlobHash, FileHash, Kind};
pub use index::{EdgeKind, Index};
pub use memory_build::MemoryBuild;
pub use rkyv;
pub use section::Section;
pub use space::{Aabb, Trs};
