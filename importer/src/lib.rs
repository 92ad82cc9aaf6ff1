//! Lodestone's offline asset pipeline.
//!
//! A cook runs in stages, each a module: `scan` lists the source folder, `plan` runs the importers
//! whose inputs changed, `cache` keeps every result, `link` checks the references between assets and
//! `publish` replaces the build in one step.
//!
//! Principles:
//!
//! - The engine knows nothing of textures or meshes. Each kind of source is an [`Importer`], and a
//!   game adds its own to a [`Registry`] and passes that to [`cli::run`].
//! - An importer reads only through its [`Context`], which records what it hands over. That record
//!   is the only thing that decides whether a result is still good.
//! - Output depends on sources and settings alone: not on threads, folders, clocks or the cache.

mod base;
mod built;
mod builtin;
mod cache;
mod config;
mod content;
mod cook;
mod diagnostic;
mod disk;
mod error;
mod gc;
mod link;
mod patch;
mod plan;
mod plugin;
mod progress;
mod publish;
mod remote;
mod report;
mod scan;
mod shard;
mod ship;
mod state;
mod suggest;
mod toml_file;
mod verify;

pub mod cli;
#[doc(hidden)]
pub mod fuzzing;

// One module for each kind of source.
mod model;
mod raw;
mod scene;
mod shader;
pub mod texture;
mod world;

pub use built::Build;
pub use config::Quality;
pub use content::Content;
pub use cook::{
    CookOptions, Encoded, Outcome, Pipeline, PlatformReport, Report, Reused, ShardReport,
    Transferred,
};
pub use diagnostic::{Diagnostic, Level};
pub use error::{Error, Result};
pub use lodestone_formats as formats;
pub use plan::Pending;
pub use plugin::{
    Body, Context, Emitted, Export, Importer, Inspector, Job, NestingCheck, Notes,
    PlatformSettings, Registry, RuleSettings, Sharing,
};
pub use remote::RemoteCache;
pub use scan::Located;
pub use serde_json;
pub use shard::Shard;
pub use toml;
