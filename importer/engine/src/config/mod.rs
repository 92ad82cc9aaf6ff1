//! `pipeline.toml`.

mod folders;
mod ignore;
mod parse;
mod pattern_index;
mod patterns;
mod rules;
mod schema;

use std::{
    fs,
    path::{Path, PathBuf},
};

use lodestone_formats::codec::Codec;
use serde::{Deserialize, Serialize};

pub use folders::Folders;
pub(crate) use ignore::{Ignore, IgnoreMatches};
pub(crate) use patterns::{NamePattern, Patterns};
pub(crate) use rules::{Rule, Rules};
pub(crate) use schema::Schema;
pub use schema::{PlatformSettings, RuleSettings};

use crate::{
    Error, Result,
    files::{Digest, disk, text},
    messages::{IoContext, Place, Warning, plain_path, suggest},
};

/// The name of the file that holds a project's settings.
pub const FILE_NAME: &str = "pipeline.toml";

/// How much time to spend for a better result.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Quality {
    /// Quick, for iterating.
    Draft,
    /// Good enough to ship.
    #[default]
    Normal,
    /// The best that the encoders can do.
    Best,
}

impl Quality {
    /// The one of three values that suits it.
    pub fn pick<T>(self, draft: T, normal: T, best: T) -> T {
        match self {
            Self::Draft => draft,
            Self::Normal => normal,
            Self::Best => best,
        }
    }
}

/// What a platform's folder holds.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Layout {
    /// An index and packs, for Lodestone's runtime.
    #[default]
    Packs,
    /// Standard files and a manifest, for other engines.
    Files,
}

/// A project's settings, checked, with absolute paths.
pub(crate) struct Config {
    pub folders: Folders,
    /// The most bytes that the cache should take; `None` leaves that to its use.
    pub cache_limit: Option<u64>,
    pub quality: Quality,
    pub memory_budget: u64,
    pub ignore: Ignore,
    /// For each of the allowed folders, what the names of its files start with, such as `../library/`.
    pub allowed_prefixes: Vec<String>,
    pub platforms: Vec<Platform>,
    pub rules: Rules,
    /// The hash of the file's text.
    pub digest: Digest,
}

pub(crate) struct Platform {
    pub name: String,
    pub layout: Layout,
    pub codec: Codec,
    pub budget: Option<Size>,
    /// `None` ships everything.
    pub roots: Option<Roots>,
    /// The keys that importers read.
    keys: toml::Table,
}

/// A number of bytes, such as a budget.
pub(crate) struct Size {
    pub bytes: u64,
    /// As it was written.
    pub text: String,
    pub place: Place,
}

/// The patterns of the assets from which a platform's build is reached.
pub(crate) struct Roots {
    pub patterns: Patterns,
    /// Each as it was written, and where. There is at least one.
    pub written: Vec<(String, Place)>,
}

impl Platform {
    pub fn table(&self, keys: &[impl AsRef<str>]) -> toml::Table {
        let keys = keys.iter().map(AsRef::as_ref);
        keys.filter_map(|key| Some((key.into(), self.keys.get(key)?.clone()))).collect()
    }
}

impl Config {
    pub fn load(path: &Path, schema: &Schema) -> Result<Self> {
        let bytes = disk::read(path).or_cannot("read", path)?;
        Self::of_text(&text::decode(&bytes)?, path, schema)
    }

    /// The settings that the file at `path` would give if it held `text`.
    pub fn of_text(text: &str, path: &Path, schema: &Schema) -> Result<Self> {
        let text = text.replace("\r\n", "\n");
        let path = std::path::absolute(path).or_cannot("find", path)?;
        let root = path.parent().unwrap_or(&path);
        let root = fs::canonicalize(root).or_cannot("find", root)?;
        let config = parse::config(&text, &path, &plain_path(&root), schema)?;
        folders::check(&config, schema)?;
        Ok(config)
    }

    /// The platform called `name`, or the first.
    pub fn platform(&self, name: Option<&str>) -> Result<&Platform> {
        let mut platforms = self.platforms.iter();
        let found = platforms.find(|platform| name.is_none_or(|name| platform.name == name));
        found.ok_or_else(|| unknown_platform(name.unwrap_or_default(), &self.platforms))
    }

    /// Whether `name`, which is outside the source folder, may be read.
    pub fn allows(&self, name: &str) -> bool {
        let name = format!("{name}/");
        self.allowed_prefixes.iter().any(|prefix| {
            let rest = name.strip_prefix(prefix);
            rest.is_some_and(|rest| !rest.starts_with("../"))
        })
    }

    pub fn output_of(&self, platform: &Platform) -> PathBuf {
        self.folders.output.join(&platform.name)
    }
}

/// A warning about a line of `pipeline.toml`, with that file as its source.
pub(crate) fn warning(code: &str, line: usize, message: &str) -> (String, Warning) {
    let warning = Warning { code: code.into(), message: format!("line {line}: {message}") };
    (FILE_NAME.into(), warning)
}

fn unknown_platform(name: &str, platforms: &[Platform]) -> Error {
    let known: Vec<_> = platforms.iter().map(|known| known.name.as_str()).collect();
    Error::new("unknown-platform", format!("there is no platform `{name}`"))
        .help(suggest::one_of(name, &known))
}
