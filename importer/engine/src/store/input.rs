//! Everything that an import can depend on.

use serde::{Deserialize, Serialize};

use crate::files::{Digest, LineEnds};

/// Gives the present answer to a question of one source.
pub(crate) type Observe<'a> = &'a dyn Fn(&Input) -> Observed;

/// A question that an importer asked of its context.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(crate) enum Input {
    File(String),
    Exists(String),
    Folder(String),
    Stem(String),
    Rule(String),
    Platform(Vec<String>),
    Quality,
    Compression,
    AllowedFolders,
    /// Whether an importer serves requests for parts of this file.
    Served(String),
    /// The requests for parts of the source itself.
    Uses,
    /// Some keys of a section of the rules for another source.
    RuleOf {
        source: String,
        section: String,
        keys: Vec<String>,
    },
    /// A cooked asset of another source.
    Asset(String),
    /// A file with LF for each CRLF.
    Text(String),
    /// Whether an importer takes this file.
    IsSource(String),
    /// The GPU that the cook may use.
    Gpu,
    /// The files that match a pattern.
    Glob(String),
}

impl Input {
    pub fn of_file(name: &str, line_ends: LineEnds) -> Self {
        match line_ends {
            LineEnds::AsStored => Self::File(name.into()),
            LineEnds::Lf => Self::Text(name.into()),
        }
    }

    /// What goes before the name of one of this input's settings, as in `texture.mips`.
    pub fn section_prefix(&self) -> String {
        match self {
            Self::Rule(section) | Self::RuleOf { section, .. } => format!("{section}."),
            _ => String::new(),
        }
    }
}

/// The answer to an [`Input`].
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) enum Observed {
    Absent,
    Hash(Digest),
    /// Keys and values as text, so that `explain` can name the one that changed.
    Settings(Vec<(String, String)>),
    /// The asset's source has not been imported yet. No record holds this answer.
    NotYet,
}

impl Observed {
    pub fn of_file(hash: Option<Digest>) -> Self {
        hash.map_or(Self::Absent, Self::Hash)
    }

    pub fn of_value(value: &impl Serialize) -> Self {
        Self::Hash(Digest::of_value(value))
    }

    pub fn of_table(table: &toml::Table) -> Self {
        let pairs = table.iter().map(|(key, value)| (key.clone(), value.to_string()));
        let mut pairs: Vec<_> = pairs.collect();
        pairs.sort();
        Self::Settings(pairs)
    }

    pub fn of_setting(key: &str, value: &str) -> Self {
        Self::Settings(vec![(key.into(), format!("\"{value}\""))])
    }
}
