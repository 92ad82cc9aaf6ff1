//! Where a build's files come from.
//!
//! Every file is read through one trait, [`Source`], so a build can be a [`Folder`], lie
//! [`Embedded`] in another file such as an APK, exist only in memory ([`MemorySource`]), or be
//! any of those with a patch laid over it ([`Patched`]).

mod embedded;
mod memory;
mod patched;

pub use lodestone_formats::{
    file::FileKind,
    read::{Access, Folder, Source, SourceFile},
};

pub use self::{embedded::Embedded, memory::MemorySource, patched::Patched};
