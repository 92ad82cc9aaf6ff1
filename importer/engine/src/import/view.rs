//! The present answer to everything that an import can ask.

use std::collections::HashMap;

use lodestone_formats::codec::Codec;

use super::{CookedAssets, Registered, Registry};
use crate::{
    config::{Config, NamePattern, Platform, Quality},
    files::LineEnds,
    scan::{Located, Tree},
    store::{Input, Observed, record::Request},
};

/// The project as one platform's cook sees it.
#[derive(Clone, Copy)]
pub(crate) struct View<'a> {
    pub config: &'a Config,
    pub registry: &'a Registry,
    pub tree: &'a Tree,
    pub platform: &'a Platform,
    pub quality: Quality,
    pub gpu: Option<&'a str>,
    /// Sorted requests by the source that serves them, once all are known.
    pub uses: Option<&'a HashMap<&'a str, &'a [Request]>>,
    /// What has been cooked, for the importers that read that.
    pub assets: Option<&'a CookedAssets>,
}

impl<'a> View<'a> {
    /// The present answer to a question of the source called `source`.
    pub fn observe(&self, source: &str, input: &Input) -> Observed {
        match input {
            Input::File(name) => self.observe_file(name, LineEnds::AsStored),
            Input::Text(name) => self.observe_file(name, LineEnds::Lf),
            Input::Exists(name) => match self.tree.locate(name) {
                Located::Missing => Observed::Absent,
                located => Observed::of_value(&located),
            },
            Input::Folder(folder) => Observed::of_value(&self.tree.list(folder)),
            Input::Glob(pattern) => NamePattern::new(pattern)
                .map_or(Observed::Absent, |pattern| Observed::of_value(&self.tree.glob(&pattern))),
            Input::Stem(stem) => Observed::Hash(self.tree.with_stem(self.config, stem).digest),
            Input::Rule(section) => Observed::of_table(&self.rule_table(source, section)),
            Input::RuleOf { source, section, keys } => {
                Observed::of_table(&self.rule_keys(source, section, keys))
            }
            Input::Platform(keys) => Observed::of_table(&self.platform.table(keys)),
            Input::Quality => {
                Observed::of_setting("quality", &format!("{:?}", self.quality).to_lowercase())
            }
            Input::Gpu => Observed::of_setting("gpu", self.gpu.unwrap_or("none")),
            Input::Compression => match self.platform.codec {
                Codec::None => Observed::of_setting("compression", "none"),
                _ => Observed::of_setting("compression", "zstd"),
            },
            Input::AllowedFolders => Observed::of_value(&self.config.allowed_prefixes),
            Input::Asset(name) => {
                self.assets.map_or(Observed::NotYet, |assets| assets.observe(name))
            }
            Input::Served(name) => Observed::of_value(&self.is_served(name)),
            Input::IsSource(name) => Observed::of_value(&self.importer_of_file(name).is_some()),
            Input::Uses => {
                let uses = self.uses_of(source).iter();
                Observed::of_value(&uses.map(|one| (&one.part, &one.params)).collect::<Vec<_>>())
            }
        }
    }

    fn observe_file(&self, name: &str, line_ends: LineEnds) -> Observed {
        let hashes = self.tree.file(name).and_then(|(folder, file)| folder.hash(file));
        Observed::of_file(hashes.map(|hashes| hashes.get(line_ends)))
    }

    pub fn rule_keys(&self, source: &str, section: &str, keys: &[String]) -> toml::Table {
        let mut table = self.rule_table(source, section);
        table.retain(|key, _| keys.iter().any(|wanted| wanted == key));
        table
    }

    pub fn rule_table(&self, source: &str, section: &str) -> toml::Table {
        self.config.rules.section(source, self.platform, section)
    }

    pub fn uses_of(&self, source: &str) -> &'a [Request] {
        self.uses.and_then(|uses| uses.get(source).copied()).unwrap_or_default()
    }

    pub fn is_served(&self, name: &str) -> bool {
        // Requests are served before any asset can be read.
        if self.assets.is_some() {
            return false;
        }
        self.importer_of_file(name).is_some_and(|known| known.importer.serves_uses())
    }

    /// The importer that takes a file, unless that is missing, ignored or outside the source folder.
    pub fn importer_of_file(&self, name: &str) -> Option<&'a Registered> {
        self.tree.walked_file(name).filter(|(_, file)| self.tree.is_source(self.config, file))?;
        self.importer(name, &self.config.rules.matching(name))
    }

    /// The importer of a source that the rules at `matching` match.
    pub fn importer(&self, name: &str, matching: &[usize]) -> Option<&'a Registered> {
        let named = self.config.rules.importer(matching, self.platform);
        self.registry.importer_of(name, named)
    }
}
