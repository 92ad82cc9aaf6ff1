//! Lodestone's build engine: it cooks a folder of sources into builds, and knows no kind of asset.
//!
//! Games use it through `lodestone-importer`, which adds the built-in kinds and the command line.
//! Each of those kinds is a crate on this public API, so a game's own kind can do whatever they do.
//!
//! The modules are layers, and each imports only from those before it:
//!
//! | Module | Holds |
//! |---|---|
//! | `messages` | errors, warnings and suggestions |
//! | `files` | hashed bytes, names, text, safe writes and locks, and reading a build |
//! | `resources` | threads, the memory budget and the counts of progress |
//! | `config` | `pipeline.toml` |
//! | `scan` | the listing of the source folder |
//! | `store` | the places that keep results: a shipped build, the local cache and the shared one |
//! | `jobs` | costly steps, each run once and cached by itself |
//! | `import` | what a kind implements, and the context through which it reads and emits |
//! | `plan` | which sources are out of date, and running their importers |
//! | `link` | the references between assets, and the choice of what ships |
//! | `publish` | writing a build as packs or as standard files, or patching one, in one step |
//! | `pipeline` | a whole cook, a shard, and what else can be done with a project |
//!
//! Principles:
//!
//! - An importer reads only through its [`Context`], which records what it hands over. That record
//!   is the only thing that decides whether a result is still good.
//! - Output depends on sources and settings alone: not on threads, folders, clocks or the cache.

mod config;
mod files;
mod import;
mod jobs;
mod link;
mod messages;
mod pipeline;
mod plan;
mod publish;
mod resources;
mod scan;
mod store;

pub use config::{
    FILE_NAME as SETTINGS_FILE, Folders, Layout, PlatformSettings, Quality, RuleSettings,
};
pub use files::{Build, Content, disk::write_atomically, names, text};
pub use import::{
    Body, Context, CookedAsset, Emitted, Export, Fact, FileContext, FileWriter, Importer,
    Inspector, NestingCheck, ReferenceFinder, Referrer, Registry, ReportView, Rewrite,
};
pub use jobs::{Job, Notes, Pending, Sharing};
pub use lodestone_formats as formats;
pub use messages::{Diagnostic, Error, IoContext, Level, Plain, Result, suggest};
pub use pipeline::{
    CookOptions, Encoded, Freed, History, JobTime, Move, PastImport, Pipeline, PlatformReport,
    Report, Reused, SeenSources, Shard, ShardReport, SkippedFile, verify,
};
pub use publish::{
    Outcome, patch,
    standard_files::{ListedFile, StandardFiles},
};
pub use resources::{Activity, Progress};
pub use scan::Located;
pub use serde_json;
pub use store::{RemoteCache, Transferred};
pub use toml;
