//! `pipeline.toml`.

mod folders;
mod ignore;
mod parse;
mod pattern_index;
mod patterns;
mod rules;
mod size;

use std::{
    fs,
    path::{Path, PathBuf},
};

use lodestone_formats::codec::Codec;
use serde::{Deserialize, Serialize};

pub(crate) use ignore::{Ignore, IgnoreMatches};
pub(crate) use patterns::Patterns;
pub(crate) use rules::{Rule, Rules};

use crate::{
    Error, Registry, Result,
    content::Digest,
    error::{IoContext, Place},
    suggest, toml_file,
};

pub(crate) const FILE_NAME: &str = "pipeline.toml";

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

/// A project's settings, checked, with absolute paths.
pub(crate) struct Config {
    /// The file itself.
    pub path: PathBuf,
    pub source: PathBuf,
    pub output: PathBuf,
    pub cache: PathBuf,
    /// The most bytes that the cache should take; `None` leaves that to its use.
    pub cache_limit: Option<u64>,
    pub quality: Quality,
    pub memory_budget: u64,
    pub ignore: Ignore,
    pub allowed_folders: Vec<AllowedFolder>,
    pub platforms: Vec<Platform>,
    pub rules: Rules,
    /// The hash of the file's text.
    pub digest: Digest,
}

/// A folder outside the source folder that sources may read.
pub(crate) struct AllowedFolder {
    pub path: PathBuf,
    /// What the names of its files start with, such as `../library/`.
    pub prefix: String,
}

pub(crate) struct Platform {
    pub name: String,
    pub codec: Codec,
    pub budget: Option<Budget>,
    /// `None` ships everything.
    pub roots: Option<Roots>,
    /// The keys that importers read.
    keys: toml::Table,
}

/// A limit on stored bytes.
pub(crate) struct Budget {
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
        keys.filter_map(|key| Some((key.into(), self.keys.get(key)?.clone())))
            .collect()
    }
}

impl Config {
    /// The nearest `pipeline.toml`, from the current folder upward.
    pub fn find() -> Result<PathBuf> {
        let here = std::env::current_dir().or_cannot("read", Path::new("."))?;
        let mut candidates = here.ancestors().map(|folder| folder.join(FILE_NAME));
        candidates.find(|path| path.is_file()).ok_or_else(|| {
            let message = format!("there is no {FILE_NAME} in {} or above it", here.display());
            Error::new("no-project", message).help("run `importer init`, or pass `--config FILE`")
        })
    }

    pub fn load(path: &Path, registry: &Registry) -> Result<Self> {
        let text = toml_file::decode_text(&fs::read(path).or_cannot("read", path)?)?;
        let path = std::path::absolute(path).or_cannot("find", path)?;
        let root = path.parent().unwrap_or(&path);
        let root = fs::canonicalize(root).or_cannot("find", root)?;
        let config = parse::config(&text, &path, &root, registry)?;
        folders::check(&config, registry)?;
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
        self.allowed_folders.iter().any(|folder| {
            let rest = name.strip_prefix(&folder.prefix);
            rest.is_some_and(|rest| !rest.starts_with("../"))
        })
    }

    pub fn output_of(&self, platform: &Platform) -> PathBuf {
        self.output.join(&platform.name)
    }
}

fn unknown_platform(name: &str, platforms: &[Platform]) -> Error {
    let known: Vec<_> = platforms.iter().map(|known| known.name.as_str()).collect();
    Error::new("unknown-platform", format!("there is no platform `{name}`"))
        .help(suggest::one_of(name, &known))
}
