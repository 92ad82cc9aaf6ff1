//! Everything that an import can depend on, and its present value.

use std::collections::HashMap;

use lodestone_formats::codec::Codec;
use serde::{Deserialize, Serialize};

use super::record::Request;
use crate::{
    Quality, Registry,
    config::{Config, Platform},
    content::Digest,
    plugin::Registered,
    scan::Tree,
};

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
}

impl Input {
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
}

impl Observed {
    pub fn of_file(hash: Option<Digest>) -> Self {
        hash.map_or(Self::Absent, Self::Hash)
    }

    fn of_value(value: &impl Serialize) -> Self {
        Self::Hash(Digest::of_value(value))
    }

    fn of_table(table: &toml::Table) -> Self {
        let pairs = table
            .iter()
            .map(|(key, value)| (key.clone(), value.to_string()));
        let mut pairs: Vec<_> = pairs.collect();
        pairs.sort();
        Self::Settings(pairs)
    }

    fn of_setting(key: &str, value: &str) -> Self {
        Self::Settings(vec![(key.into(), format!("\"{value}\""))])
    }
}

/// The project as one platform's cook sees it.
pub(crate) struct View<'a> {
    pub config: &'a Config,
    pub registry: &'a Registry,
    pub tree: &'a Tree,
    pub platform: &'a Platform,
    pub quality: Quality,
    /// Sorted requests by the source that serves them. Empty until the other sources are cooked.
    pub uses: HashMap<&'a str, Vec<&'a Request>>,
}

impl<'a> View<'a> {
    /// The present answer to a question of the source called `source`.
    pub fn observe(&self, source: &str, input: &Input) -> Observed {
        match input {
            Input::File(name) => {
                let file = self.tree.file(name);
                Observed::of_file(file.and_then(|(folder, file)| folder.hash(file)))
            }
            Input::Exists(name) => match self.tree.locate(name) {
                crate::Located::Missing => Observed::Absent,
                located => Observed::of_value(&located),
            },
            Input::Folder(folder) => Observed::of_value(&self.tree.list(folder)),
            Input::Stem(stem) => Observed::Hash(self.tree.with_stem(stem).digest),
            Input::Rule(section) => Observed::of_table(&self.rule_table(source, section)),
            Input::RuleOf {
                source,
                section,
                keys,
            } => Observed::of_table(&self.rule_keys(source, section, keys)),
            Input::Platform(keys) => Observed::of_table(&self.platform.table(keys)),
            Input::Quality => {
                Observed::of_setting("quality", &format!("{:?}", self.quality).to_lowercase())
            }
            Input::Compression => match self.platform.codec {
                Codec::None => Observed::of_setting("compression", "none"),
                _ => Observed::of_setting("compression", "zstd"),
            },
            Input::AllowedFolders => {
                let folders = self.config.allowed_folders.iter();
                Observed::of_value(&folders.map(|folder| &folder.prefix).collect::<Vec<_>>())
            }
            Input::Served(name) => Observed::of_value(&self.is_served(name)),
            Input::Uses => {
                let uses = self.uses_of(source).iter();
                Observed::of_value(&uses.map(|it| (&it.part, &it.params)).collect::<Vec<_>>())
            }
        }
    }

    /// Each of `inputs` with its present answer.
    pub fn observe_all(&self, source: &str, inputs: &[Input]) -> Vec<(Input, Observed)> {
        let observe = |input: &Input| (input.clone(), self.observe(source, input));
        inputs.iter().map(observe).collect()
    }

    /// Whether each of `inputs` has the answer that it had.
    pub fn still_has(&self, source: &str, inputs: &[(Input, Observed)]) -> bool {
        let mut inputs = inputs.iter();
        inputs.all(|(input, then)| self.observe(source, input) == *then)
    }

    pub fn rule_keys(&self, source: &str, section: &str, keys: &[String]) -> toml::Table {
        let mut table = self.rule_table(source, section);
        table.retain(|key, _| keys.iter().any(|wanted| wanted == key));
        table
    }

    pub fn rule_table(&self, source: &str, section: &str) -> toml::Table {
        self.config.rules.section(source, self.platform, section)
    }

    pub fn uses_of(&self, source: &str) -> &[&'a Request] {
        self.uses.get(source).map_or(&[], Vec::as_slice)
    }

    pub fn is_served(&self, name: &str) -> bool {
        let importer = || self.importer(name, &self.config.rules.matching(name));
        let file = self.tree.walked_file(name);
        file.is_some_and(|(_, file)| self.tree.is_source(self.config, file))
            && importer().is_some_and(|known| known.importer.serves_uses())
    }

    /// The importer of a source that the rules at `matching` match.
    pub fn importer(&self, name: &str, matching: &[usize]) -> Option<&'a Registered> {
        match self.config.rules.importer(matching, self.platform) {
            Some(importer) => self.registry.named(importer),
            None => self.registry.for_suffix(name),
        }
    }
}
