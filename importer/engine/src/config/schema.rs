//! What the registered kinds add to `pipeline.toml`, against which the file is checked.

use serde::de::DeserializeOwned;
use toml::{Spanned, de::DeValue};

use crate::{
    Result,
    files::{names::has_ending, text},
};

/// A table in the `[[rules]]` of `pipeline.toml`, such as `texture = { mips = false }`.
///
/// Each rule's table must be valid alone, and so must an empty one: use
/// `#[serde(default, deny_unknown_fields)]`.
pub trait RuleSettings: DeserializeOwned {
    /// The table's key in a rule.
    const SECTION: &'static str;

    /// The keys of the table that hold paths from the source folder, for `importer mv`. They are
    /// written as for [`Referrer::toml_paths`](crate::Referrer::toml_paths).
    const PATH_KEYS: &'static [&'static str] = &[];

    /// The same for keys that may also hold a folder, or a pattern for [`Context::glob`](crate::Context::glob).
    const PATTERN_KEYS: &'static [&'static str] = &[];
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

/// Checks that a table in the file with this text has the shape of a settings type.
pub(super) type Check = fn(&str, &Spanned<DeValue<'_>>) -> Result<()>;

#[derive(Default)]
pub(crate) struct Schema {
    /// Each importer's name and suffixes. Of two with an equal suffix, the later wins.
    pub importers: Vec<(&'static str, &'static [&'static str])>,
    pub(super) rules: Vec<(&'static str, Check)>,
    pub platform_keys: Vec<PlatformKeys>,
    /// The [`RuleSettings::PATH_KEYS`] of all rules, from the top of the file.
    pub path_keys: Vec<String>,
    pub pattern_keys: Vec<String>,
}

/// A [`PlatformSettings`] type.
pub(crate) struct PlatformKeys {
    pub keys: &'static [&'static str],
    pub(super) check: Check,
    pub unused: fn(toml::Table) -> Vec<(&'static str, &'static str)>,
}

impl Schema {
    pub fn add_rule<T: RuleSettings>(&mut self) {
        self.rules.push((T::SECTION, check::<T>));
        let from_top = |key: &&str| format!("rules.*.{}.{key}", T::SECTION);
        self.path_keys.extend(T::PATH_KEYS.iter().map(from_top));
        self.pattern_keys.extend(T::PATTERN_KEYS.iter().map(from_top));
    }

    pub fn add_platform<T: PlatformSettings>(&mut self) {
        self.platform_keys.push(PlatformKeys {
            keys: T::KEYS,
            check: check::<T>,
            unused: |table| table.try_into().map_or(Vec::new(), |all| T::unused_keys(&all)),
        });
    }

    /// The position of the importer called `name`.
    pub fn importer_named(&self, name: &str) -> Option<usize> {
        self.importers.iter().position(|&(known, _)| known == name)
    }

    /// The position of the importer with the longest suffix that `file` ends in.
    pub fn importer_for(&self, file: &str) -> Option<usize> {
        let importers = self.importers.iter().enumerate();
        let matches = importers.filter_map(|(position, (_, suffixes))| {
            let lens = suffixes
                .iter()
                .filter(|suffix| has_ending(file, suffix))
                .map(|suffix| suffix.len());
            Some((lens.max()?, position))
        });
        matches.max().map(|(_, position)| position)
    }
}

fn check<T: DeserializeOwned>(text: &str, value: &Spanned<DeValue<'_>>) -> Result<()> {
    text::read_value::<T>(text, 0, || Ok(value.clone())).map(drop)
}
