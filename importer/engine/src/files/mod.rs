//! Files: their names, their bytes and their text, and how they are read, locked and replaced.

pub(crate) mod build;
mod content;
pub(crate) mod disk;
mod line_ends;
pub(crate) mod lock;
pub mod names;
mod stat;
pub mod text;
mod unknown_word;

pub use self::{build::Build, content::Content};
pub(crate) use self::{
    content::{Digest, hash_file, hash_parts},
    line_ends::{LineEnds, SourceHasher, SourceHashes},
    stat::Stat,
};
