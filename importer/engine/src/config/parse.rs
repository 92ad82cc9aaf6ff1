//! Checks `pipeline.toml` key by key, so that every error has a line.

use std::{
    num::NonZeroU32,
    path::{Component, Path, PathBuf},
};

use bytesize::ByteSize;
use globset::Glob;
use lodestone_formats::codec::Codec;
use serde::{Deserialize, de::DeserializeOwned};
use toml::{
    Spanned,
    de::{DeTable, DeValue},
};

use super::{
    Config, Folders, Ignore, Patterns, Platform, Roots, Schema, Size,
    rules::{Rule, Rules},
    schema::PlatformKeys,
    unknown_platform,
};
use crate::{
    Error, Result,
    files::{Digest, names, text},
    messages::{Place, suggest},
};

const DEFAULT_MEMORY_MB: u32 = 4096;
const TOP_KEYS: [&str; 11] = [
    "source",
    "output",
    "cache",
    "cache_limit",
    "quality",
    "ignore",
    "allow_folders",
    "memory_mb",
    "importer_version",
    "platforms",
    "rules",
];
const PLATFORM_KEYS: [&str; 4] = ["layout", "compression", "budget", "roots"];
const RULE_KEYS: [&str; 6] = ["match", "platforms", "importer", "allow", "budget", "budget_each"];

type Value<'a> = Spanned<DeValue<'a>>;

#[derive(Deserialize)]
#[serde(rename_all = "lowercase")]
enum Compression {
    None,
    Zstd,
}

pub(super) fn config(text: &str, path: &Path, root: &Path, schema: &Schema) -> Result<Config> {
    let parser =
        Parser { text, newlines: text.match_indices('\n').map(|(at, _)| at).collect(), schema };
    let document = text::parse_table(text, text, 0)?;
    let document = document.get_ref();
    // First, because keys from a newer importer would otherwise be reported as misspelt.
    if let Some(pin) = document.get("importer_version") {
        parser.check_version(pin)?;
    }
    parser.only_keys(document, &TOP_KEYS)?;

    let folder = |key: &str, default: &str| {
        let written: Option<String> = parser.optional(document, key)?;
        Ok::<_, Error>(absolute(root, written.as_deref().unwrap_or(default)))
    };
    let strings = |key| parser.optional::<Vec<Spanned<String>>>(document, key);
    let allowed = strings("allow_folders")?.into_iter().flatten().map(|entry| {
        let path = absolute(root, entry.get_ref());
        if path.is_dir() {
            return Ok(path);
        }
        let message = format!("the folder {} does not exist", path.display());
        let error = Error::new("config-invalid", message).help("paths are relative to this file");
        Err(parser.at(&entry, error))
    });
    let folders = Folders {
        settings: path.into(),
        source: folder("source", "assets-src")?,
        allowed: allowed.collect::<Result<_>>()?,
        output: folder("output", "assets-built")?,
        cache: folder("cache", ".lodestone")?,
    };
    let prefixes = folders.allowed.iter().map(|folder| prefix_of(&folders.source, folder));
    let platforms = parser.platforms(document.get("platforms"))?;
    let memory_mb = parser.optional(document, "memory_mb")?;
    Ok(Config {
        cache_limit: parser.size(document, "cache_limit")?.map(|size| size.bytes),
        quality: parser.optional(document, "quality")?.unwrap_or_default(),
        memory_budget: u64::from(memory_mb.map_or(DEFAULT_MEMORY_MB, NonZeroU32::get)) << 20,
        ignore: Ignore::new(parser.with_places(&strings("ignore")?.unwrap_or_default()))?,
        rules: parser.rules(document.get("rules"), &platforms)?,
        digest: Digest::of(text.as_bytes()),
        allowed_prefixes: prefixes.collect(),
        folders,
        platforms,
    })
}

struct Parser<'a> {
    text: &'a str,
    /// Counting them for each of thousands of rules would take longer than the cook.
    newlines: Vec<usize>,
    schema: &'a Schema,
}

impl Parser<'_> {
    fn check_version(&self, pin: &Value<'_>) -> Result<()> {
        let wanted: String = self.read(pin)?;
        let requirement = semver::VersionReq::parse(&wanted).map_err(|error| {
            let error = Error::new("config-invalid", format!("`{wanted}` is no version: {error}"));
            self.at(
                pin,
                error.help("write it as Cargo does: \"0.1\", or \"=0.1.0\" for just that one"),
            )
        })?;
        let version = env!("CARGO_PKG_VERSION");
        if version.parse().is_ok_and(|version| requirement.matches(&version)) {
            return Ok(());
        }
        let message = format!("the project wants importer {wanted}, and this is {version}");
        let error = Error::new("importer-version", message);
        Err(self.at(pin, error.help("install that version, or change `importer_version`")))
    }

    fn platforms(&self, value: Option<&Value<'_>>) -> Result<Vec<Platform>> {
        let mut entries = match value {
            Some(value) => self.table(value, "[platforms.desktop]")?.iter().collect(),
            None => Vec::new(),
        };
        entries.sort_by_key(|(name, _)| name.span().start);
        let mut platforms: Vec<Platform> = Vec::new();
        for (key, value) in entries {
            let name: &str = key.get_ref();
            let is_plain = |letter: char| letter.is_alphanumeric() || "-_.".contains(letter);
            let taken = platforms.iter().any(|other| other.name.eq_ignore_ascii_case(name));
            if name.is_empty() || name.starts_with('.') || !name.chars().all(is_plain) || taken {
                let error =
                    Error::new("config-invalid", format!("`{name}` cannot name a platform"));
                let help = "it names a folder: use letters, digits, `-` and `_`, and more than case to differ";
                return Err(self.at(key, error.help(help)));
            }
            if cfg!(windows) && names::is_reserved_on_windows(name) {
                let message =
                    format!("`{name}` cannot name a platform, since Windows has no such folder");
                let error = Error::new("config-invalid", message).help("choose another name");
                return Err(self.at(key, error));
            }
            platforms.push(self.platform(name, value)?);
        }
        if platforms.is_empty() {
            let error = Error::new("config-invalid", "there is no platform to cook for");
            return Err(error.help("add a line `[platforms.desktop]`"));
        }
        Ok(platforms)
    }

    fn platform(&self, name: &str, value: &Value<'_>) -> Result<Platform> {
        let table = self.table(value, "[platforms.desktop]")?;
        let groups = &self.schema.platform_keys;
        let known = groups.iter().flat_map(|group| group.keys.iter().copied());
        self.only_keys(table, &known.chain(PLATFORM_KEYS).collect::<Vec<_>>())?;
        for &PlatformKeys { keys, check, .. } in groups {
            let entries = table.iter().filter(|(key, _)| keys.contains(&key.get_ref().as_ref()));
            let group = entries.map(|(key, value)| (key.clone(), value.clone())).collect();
            check(self.text, &Spanned::new(value.span(), DeValue::Table(group)))?;
        }
        Ok(Platform {
            name: name.into(),
            layout: self.optional(table, "layout")?.unwrap_or_default(),
            codec: match self.optional(table, "compression")? {
                None | Some(Compression::None) => Codec::None,
                Some(Compression::Zstd) => Codec::Zstd,
            },
            budget: self.size(table, "budget")?,
            roots: table.get("roots").map(|value| self.roots(value)).transpose()?,
            keys: self.read(value)?,
        })
    }

    /// A bare number is refused, since its unit would be a guess.
    fn size(&self, table: &DeTable<'_>, key: &str) -> Result<Option<Size>> {
        let size = table.get(key).map(|value| {
            let text = value.get_ref().as_str().unwrap_or_default().trim();
            let bytes = text.parse::<ByteSize>().ok();
            let Some(ByteSize(bytes)) = bytes.filter(|_| text.ends_with(['B', 'b'])) else {
                let message = "expected a size with its unit, such as \"500 MB\" or \"1.5 GiB\"";
                return Err(self.at(value, Error::new("toml-invalid", message)));
            };
            Ok(Size { bytes, text: text.into(), place: self.place(value) })
        });
        size.transpose()
    }

    fn roots(&self, value: &Value<'_>) -> Result<Roots> {
        let patterns: Vec<Spanned<String>> = self.read(value)?;
        if patterns.is_empty() {
            let error = Error::new("config-invalid", "with no roots, nothing would be shipped");
            return Err(self.at(value, error.help("list some, or remove the key to ship all")));
        }
        let globs = patterns.iter().map(|pattern| self.glob(pattern));
        Ok(Roots {
            patterns: Patterns::new(globs.collect::<Result<_>>()?)?,
            written: self.with_places(&patterns),
        })
    }

    fn with_places(&self, patterns: &[Spanned<String>]) -> Vec<(String, Place)> {
        patterns.iter().map(|pattern| (pattern.get_ref().clone(), self.place(pattern))).collect()
    }

    fn rules(&self, value: Option<&Value<'_>>, platforms: &[Platform]) -> Result<Rules> {
        let (mut rules, mut globs) = (Vec::new(), Vec::new());
        if let Some(value) = value {
            let list = value.get_ref().as_array();
            for rule in list.ok_or_else(|| self.wrong_shape(value, "[[rules]]"))? {
                let (rule, glob) = self.rule(rule, platforms)?;
                rules.push(rule);
                globs.push(glob);
            }
        }
        Ok(Rules::new(rules, Patterns::new(globs)?))
    }

    fn rule(&self, value: &Value<'_>, platforms: &[Platform]) -> Result<(Rule, Glob)> {
        let table = self.table(value, "[[rules]]")?;
        let sections = self.schema.rules.iter().map(|&(section, _)| section);
        self.only_keys(table, &sections.chain(RULE_KEYS).collect::<Vec<_>>())?;
        for &(section, check) in &self.schema.rules {
            if let Some(settings) = table.get(section) {
                self.table(settings, &format!("{section} = {{ key = value }}"))?;
                check(self.text, settings)?;
            }
        }

        let pattern: Spanned<String> = self.optional(table, "match")?.ok_or_else(|| {
            let error = Error::new("config-invalid", "a rule has no `match`");
            self.at(value, error.help("add one, such as `match = \"props/**\"`"))
        })?;
        let only: Option<Vec<Spanned<String>>> = self.optional(table, "platforms")?;
        for name in only.iter().flatten() {
            if !platforms.iter().any(|known| known.name == *name.get_ref()) {
                return Err(self.at(name, unknown_platform(name.get_ref(), platforms)));
            }
        }
        let importer: Option<Spanned<String>> = self.optional(table, "importer")?;
        if let Some(name) = &importer
            && self.schema.importer_named(name.get_ref()).is_none()
        {
            let error = Error::new("config-invalid", format!("there is no importer `{name}`"));
            let known: Vec<_> = self.schema.importers.iter().map(|&(known, _)| known).collect();
            let help = suggest::one_of(name.get_ref(), &known);
            return Err(self.at(name, error.help(help)));
        }
        let glob = self.glob(&pattern)?;
        let rule = Rule {
            line: self.place(&pattern).line,
            pattern: pattern.into_inner(),
            platforms: only.map(|names| names.into_iter().map(Spanned::into_inner).collect()),
            importer: importer.map(Spanned::into_inner),
            allow: self.optional(table, "allow")?.unwrap_or_default(),
            budget: self.size(table, "budget")?,
            budget_each: self.size(table, "budget_each")?,
            sections: self.read(value)?,
        };
        Ok((rule, glob))
    }

    fn glob(&self, pattern: &Spanned<String>) -> Result<Glob> {
        Patterns::glob(pattern.get_ref()).map_err(|error| self.at(pattern, error))
    }

    fn only_keys(&self, table: &DeTable<'_>, known: &[&str]) -> Result<()> {
        match table.keys().find(|key| !known.contains(&key.get_ref().as_ref())) {
            Some(key) => Err(self.at(key, text::unknown_key(key.get_ref(), known))),
            None => Ok(()),
        }
    }

    fn table<'v, 'i>(&self, value: &'v Value<'i>, example: &str) -> Result<&'v DeTable<'i>> {
        let table = value.get_ref().as_table();
        table.ok_or_else(|| self.wrong_shape(value, example))
    }

    fn wrong_shape(&self, value: &Value<'_>, example: &str) -> Error {
        let message = format!("this may not be of type {}", value.get_ref().type_str());
        let error = Error::new("config-invalid", message).help(format!("write it as `{example}`"));
        self.at(value, error)
    }

    fn optional<T: DeserializeOwned>(&self, table: &DeTable<'_>, key: &str) -> Result<Option<T>> {
        table.get(key).map(|value| self.read(value)).transpose()
    }

    fn read<T: DeserializeOwned>(&self, value: &Value<'_>) -> Result<T> {
        text::read_value(self.text, 0, || Ok(value.clone()))
    }

    fn place<T>(&self, value: &Spanned<T>) -> Place {
        let offset = value.span().start;
        let lines_before = self.newlines.partition_point(|&at| at < offset);
        let start = self.newlines[..lines_before].last().map_or(0, |at| at + 1);
        Place { line: lines_before + 1, ..Place::of(&self.text[start..], 0) }
    }

    fn at<T>(&self, place: &Spanned<T>, error: Error) -> Error {
        error.at(self.text, place.span().start)
    }
}

/// `path` under `root`, without `.` and `..`. Backslashes work on every system.
fn absolute(root: &Path, path: &str) -> PathBuf {
    let mut result = PathBuf::new();
    for component in root.join(path.replace('\\', "/")).components() {
        match component {
            Component::CurDir => {}
            Component::ParentDir => drop(result.pop()),
            other => result.push(other),
        }
    }
    result
}

/// The way from the source folder to `folder`, as the start of a name.
fn prefix_of(source: &Path, folder: &Path) -> String {
    let pairs = source.components().zip(folder.components());
    let shared = pairs.take_while(|(a, b)| a == b).count();
    let mut prefix = "../".repeat(source.components().count() - shared);
    for component in folder.components().skip(shared) {
        prefix.push_str(&names::normalize(&component.as_os_str().to_string_lossy()));
        prefix.push('/');
    }
    prefix
}
