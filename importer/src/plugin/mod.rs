//! What a kind of source implements, and what the engine gives it in return.

mod context;
mod emit;
mod memory;
mod nesting;
mod registry;

use std::time::Duration;

use lodestone_formats::{AssetId, Kind};
use serde::{Serialize, de::DeserializeOwned};

pub use context::Context;
pub use emit::{Body, Emitted};
pub use nesting::NestingCheck;
pub use registry::Registry;
pub(crate) use registry::{Check, Registered};

use crate::{Build, Error, Result, diagnostic::Warning};

/// Turns one kind of source file into assets.
///
/// It runs once for each source and platform, and again only when something that it read through
/// its [`Context`] has changed. So it must read nothing in any other way: no files, clock or
/// environment.
pub trait Importer: Send + Sync + 'static {
    /// What a rule's `importer` key calls it.
    fn name(&self) -> &'static str;

    /// Raise this whenever the output of the importer, or of a [`Job`] of its own, changes.
    fn version(&self) -> u32;

    /// The file name endings that it takes, in lower case, such as `.png`. The longest match wins.
    fn suffixes(&self) -> &'static [&'static str];

    /// Whether it runs after all other importers, to see what they [requested](Context::request).
    fn serves_uses(&self) -> bool {
        false
    }

    /// Whether a file of zero bytes is valid. If not, the engine refuses it.
    fn accepts_empty(&self) -> bool {
        false
    }

    /// Whether it may spawn jobs or make requests. If not, shards need not read its sources.
    fn has_jobs(&self) -> bool {
        true
    }

    /// Reads the source and emits its assets.
    fn import(&self, cx: &mut Context<'_>) -> Result<()>;
}

/// A costly step of an import, cached by itself: a pure function from its own fields to bytes.
///
/// The key is the job's serialization. Leave names out of it, and the result survives a rename and
/// is shared by every source that asks for the same work.
pub trait Job: Serialize + Send + 'static {
    /// Tells kinds of job apart in keys and counts.
    const NAME: &'static str;

    /// Raise this whenever the output changes.
    const VERSION: u32;

    /// How it is shared between machines.
    const SHARING: Sharing = Sharing::Split;

    /// About the most memory that `run` needs, in bytes.
    fn memory(&self) -> u64;

    /// About how long `run` takes on one core, for sharing jobs out evenly among shards. Like the
    /// key it must follow from the job alone. By default it grows with [`Job::memory`].
    fn cost(&self) -> Duration {
        Duration::from_nanos(self.memory().saturating_mul(10))
    }

    /// Whether a result that the cache holds under this job's key is the one that `run` would give.
    ///
    /// Override it for a job that leaves a large input out of its key, because only running shows
    /// how much of that input matters. Such a job writes into its result what it used.
    fn accepts(&self, _cached: &[u8]) -> bool {
        true
    }

    /// Does the work, on the cook's rayon pool.
    fn run(self, notes: &mut Notes) -> Result<Vec<u8>>;
}

/// How a kind of [`Job`] is shared between machines.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Sharing {
    /// One shard runs it, and the shared cache keeps its result. In a shard, an import ends where it
    /// [waits](crate::Pending::wait) for such a job, so spawn them all before that.
    Split,
    /// The shared cache keeps its result, and any shard that needs it and finds none runs it. For a
    /// job whose result decides what else the import spawns or requests.
    Cached,
    /// Like `Cached`, but quicker to run than to fetch: it stays out of the shared cache.
    Local,
}

/// Collects a [`Job`]'s warnings, which are cached with its result.
#[derive(Debug, Default)]
pub struct Notes {
    pub(crate) warnings: Vec<Warning>,
}

impl Notes {
    /// Warns the user. `code` is stable and kebab-case, so that a rule can allow it.
    pub fn warn(&mut self, code: &str, message: impl Into<String>) {
        self.warnings.push(Warning {
            code: code.into(),
            message: message.into(),
        });
    }
}

/// A table in the `[[rules]]` of `pipeline.toml`, such as `texture = { mips = false }`.
///
/// Each rule's table must be valid alone, and so must an empty one: use
/// `#[serde(default, deny_unknown_fields)]`.
pub trait RuleSettings: DeserializeOwned {
    /// The table's key in a rule.
    const SECTION: &'static str;
}

/// Keys of a `[platforms.*]` table in `pipeline.toml`. Use `#[serde(default)]`.
pub trait PlatformSettings: DeserializeOwned {
    /// The keys that the type reads.
    const KEYS: &'static [&'static str];

    /// The keys that can have no effect beside the others' values, each with the reason. The user is
    /// warned of those that the platform sets.
    fn unused_keys(&self) -> Vec<(&'static str, &'static str)> {
        Vec::new()
    }
}

/// Reads one kind of asset back, for `importer inspect` and `importer export`.
pub trait Inspector: Send + Sync + 'static {
    /// The kind that it reads.
    fn kind(&self) -> Kind;

    /// A JSON object with the fields that `inspect` adds. Those that every asset has are kept.
    fn describe(&self, build: &Build, id: AssetId) -> Result<serde_json::Value>;

    /// The file that `export` writes.
    fn export(&self, _build: &Build, _id: AssetId, export: &Export) -> Result<Vec<u8>> {
        Err(export.unsupported(self.kind()))
    }
}

/// What `importer export` was asked for.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Export {
    /// The output file's extension, in lower case and without the dot.
    pub extension: String,
    /// The mip level; 0 is the largest.
    pub mip: u32,
    /// The level of detail; 0 is the fullest.
    pub lod: u32,
}

impl Export {
    /// The error for an extension that assets of `kind` cannot be written as.
    pub fn unsupported(&self, kind: Kind) -> Error {
        let message = format!("a {kind} cannot be exported as `.{}`", self.extension);
        Error::new("export-format", message)
            .help("textures export as .png, .ktx2 or .dds, and models as .glb")
    }
}
