//! What Lodestone keeps on disk.
//!
//! A platform's build is a folder: `current` names an [`Index`], and the index locates each asset's
//! blob in an immutable [`pack`]. A [`Blob`] is a small rkyv descriptor followed by bytes in the
//! layout that the GPU takes.
//!
//! Principles:
//!
//! - Only [`read`] touches files. The rest turns values into bytes, and bytes into checked views.
//! - Bytes are untrusted. Damage gives a [`FormatError`], never a panic.
//! - Nothing needs more than 4-byte alignment, which is all that an Android APK gives.
//! - rkyv cannot tell that a struct has changed, so any change to a stored type needs a new version.
//! - New data is stored in a [`Section`], which older readers skip. Descriptors are `#[non_exhaustive]`, so
//!   that it can appear as a new field: start from `default()` or `new`, and set the fields that you need.
//! - What these pages leave out, such as the writers of indexes and patches, is for the importer and
//!   the runtime alone, and may change in any release.

#[cfg(target_endian = "big")]
compile_error!("cooked builds are little-endian and are read in place");

pub mod alterations;
mod blob;
pub mod changes;
mod container;
mod cursor;
pub mod edits;
mod error;
mod id;
mod kinds;
#[doc(hidden)]
pub mod messages;
pub mod read;
mod saved;

pub use bytemuck;
pub use bytes::Bytes;
pub use rkyv;

#[doc(hidden)]
pub use self::container::patch;
#[cfg(feature = "mesh")]
pub use self::kinds::mesh;
pub use self::{
    blob::{Blob, BlobHead, BlobWriter, Descriptor, Section, Span, aligned},
    container::{
        codec, file,
        index::{self, EdgeKind, Index},
        memory_build::MemoryBuild,
        pack,
    },
    error::FormatError,
    id::{AssetId, BlobHash, FileHash, Kind},
    kinds::{
        animation, bake, chunk,
        collision::{self, bvh},
        font, material, model, navmesh, scene, shader, sound,
        space::{Aabb, Trs},
        texture, world,
    },
};
