//! Finds the settings that have no effect anywhere.
//!
//! It works from the records of imports, so the answer is the same whether they ran or were cached.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};

use serde::{Deserialize, Serialize};

use super::{OF_SETTINGS, Tally, is_allowed_anywhere};
use crate::{
    config::{self, Config, Layout, Platform, Rule, Schema},
    messages::{Warning, suggest},
    store::{
        Input,
        record::{Effect, Record},
    },
};

pub(super) const CODE: &str = "setting-unused";

/// A setting that has no effect on one platform, and may have one on another.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct UnusedSetting {
    /// The position of its rule.
    rule: usize,
    /// As a message shows it.
    setting: String,
    reason: String,
}

impl UnusedSetting {
    fn warning(&self, config: &Config) -> (String, Warning) {
        let rule = &config.rules.all()[self.rule];
        let message = format!(
            "{} in the rule `{}` has no effect: {}",
            self.setting, rule.pattern, self.reason
        );
        config::warning(CODE, rule.line, &message)
    }
}

/// For each platform that a cook has been through, its unused settings with their rules.
#[derive(Default)]
pub(crate) struct UnusedSoFar(HashMap<String, HashSet<(usize, String)>>);

impl UnusedSoFar {
    pub fn add(&mut self, platform: &Platform, unused: &[UnusedSetting]) {
        let settings = unused.iter().map(|one| (one.rule, one.setting.clone()));
        self.0.insert(platform.name.clone(), settings.collect());
    }

    /// Warnings for those of a platform's `unused` that all other platforms of their rule have too.
    pub fn everywhere(
        &self,
        config: &Config,
        platform: &Platform,
        unused: &[UnusedSetting],
    ) -> Vec<(String, Warning)> {
        let everywhere = unused.iter().filter(|unused| {
            let rule = &config.rules.all()[unused.rule];
            let id = (unused.rule, unused.setting.clone());
            let others = config.platforms.iter();
            let mut others =
                others.filter(|other| other.name != platform.name && rule.is_for(other));
            others.all(|other| self.0.get(&other.name).is_some_and(|all| all.contains(&id)))
        });
        everywhere.map(|unused| unused.warning(config)).collect()
    }
}

/// Warnings for the settings that can have no effect on any platform, and the settings that have
/// none on this one. `shown` holds the warnings that no rule has allowed.
pub(super) fn find(
    config: &Config,
    platform: &Platform,
    tally: &Tally,
    shown: &[(String, Warning)],
) -> (Vec<(String, Warning)>, Vec<UnusedSetting>) {
    let rules = config.rules.all();
    let codes: BTreeSet<_> = shown.iter().map(|(_, warning)| warning.code.as_str()).collect();

    let (mut certain, mut here) = (Vec::new(), Vec::new());
    let is_same_everywhere = |rule: &Rule| rule.importer.is_none() || rule.platforms.is_none();
    let have_same_importers = rules.iter().all(is_same_everywhere);
    for (position, rule) in rules.iter().enumerate() {
        let unused = |(setting, reason)| UnusedSetting { rule: position, setting, reason };
        if rule.allows(CODE) {
            continue;
        }
        if rule.platforms.as_ref().is_some_and(Vec::is_empty) {
            let reason = "`platforms` is empty; remove that key to mean all".into();
            certain.push(unused(("everything".into(), reason)));
        }
        // A rule that matches nothing has a warning of its own.
        if !rule.is_for(platform) || !tally.matched_rules.contains(&position) {
            continue;
        }
        let mut found = Findings::default();
        for (number, section) in sections(rule).enumerate() {
            found.judge_section(section, tally.usage.0.get(&(position, number)));
        }
        for code in &rule.allow {
            // Standard files have warnings of their own, which are not known yet.
            let is_used = tally.allowed.contains(&(position, code.clone()))
                || platform.layout == Layout::Files;
            if !is_used && !OF_SETTINGS.contains(&code.as_str()) {
                let others = codes.iter().copied().filter(|other| other != code);
                let help = suggest::did_you_mean(code, others, "correct or remove it");
                let reason = format!("nothing that it matches gives that warning; {help}");
                found.here.push((format!("allowing `{code}`"), reason));
            }
        }
        if !have_same_importers {
            found.here.append(&mut found.of_sources);
        }
        certain.extend(found.of_sources.into_iter().map(unused));
        here.extend(found.here.into_iter().map(unused));
    }
    (certain.iter().map(|unused| unused.warning(config)).collect(), here)
}

/// Warnings for the keys of a platform that its other keys make pointless.
pub(crate) fn of_platform(
    config: &Config,
    schema: &Schema,
    platform: &Platform,
) -> Vec<(String, Warning)> {
    let mut warnings = Vec::new();
    if is_allowed_anywhere(config, CODE) {
        return warnings;
    }
    for group in &schema.platform_keys {
        let table = platform.table(group.keys);
        for (key, reason) in (group.unused)(table.clone()) {
            if table.contains_key(key) {
                let name = &platform.name;
                let message = format!("`{key}` of the platform `{name}` has no effect: {reason}");
                warnings.push((config::FILE_NAME.into(), Warning { code: CODE.into(), message }));
            }
        }
    }
    warnings
}

/// What some sources make of the sections that they read, by the positions of a rule and of a section
/// in it. Each value is in step with that section's keys.
#[derive(Default, Serialize, Deserialize)]
pub(super) struct Usage(BTreeMap<(usize, usize), Vec<KeyUsage>>);

#[derive(Clone, Serialize, Deserialize)]
struct KeyUsage {
    /// If it does nothing to any of the sources: why it does nothing to the first.
    ignored_because: Option<String>,
    /// If it is a table, and any source has said which names have an effect in it: all those.
    names: Option<BTreeSet<String>>,
}

impl Usage {
    pub fn add_source(
        &mut self,
        config: &Config,
        platform: &Platform,
        name: &str,
        record: &Record,
    ) {
        if !record.inputs.iter().any(|(input, _)| matches!(input, Input::Rule(_))) {
            return;
        }
        let rules = config.rules.all();
        let reader = Reader { name, record, rules: config.rules.matching_on(name, platform) };
        for &position in &reader.rules {
            let sections = sections(&rules[position]).enumerate();
            for (number, (section, keys)) in sections.filter(|(_, (name, _))| reader.reads(name)) {
                let keys = keys.iter().map(|(key, value)| KeyUsage {
                    ignored_because: reader.ignores(rules, position, section, key),
                    names: value.as_table().and_then(|_| reader.names(section, key)),
                });
                self.add_section((position, number), &keys.collect::<Vec<_>>());
            }
        }
    }

    /// Adds that of sources which come later.
    pub fn add(&mut self, later: &Self) {
        later.0.iter().for_each(|(&section, keys)| self.add_section(section, keys));
    }

    fn add_section(&mut self, section: (usize, usize), later: &[KeyUsage]) {
        // Adding the first to a copy of itself changes nothing.
        let known = self.0.entry(section).or_insert_with(|| later.to_vec());
        for (known, later) in known.iter_mut().zip(later) {
            known.ignored_because.take_if(|_| later.ignored_because.is_none());
            if let Some(names) = &later.names {
                known.names.get_or_insert_default().extend(names.iter().cloned());
            }
        }
    }
}

/// A source whose import read a section of the rules.
struct Reader<'a> {
    name: &'a str,
    record: &'a Record,
    /// The positions of the rules that apply to it, in order.
    rules: Vec<usize>,
}

impl Reader<'_> {
    fn reads(&self, section: &str) -> bool {
        let mut inputs = self.record.inputs.iter();
        inputs.any(|(input, _)| matches!(input, Input::Rule(read) if read == section))
    }

    fn effects(&self, section: &str, key: &str) -> impl Iterator<Item = &Effect> {
        let notes = self.record.key_notes.iter();
        let notes = notes.filter(move |note| note.section == section && note.key == key);
        notes.map(|note| &note.effect)
    }

    /// The names that have an effect in a table, if its importer has given any list of them.
    fn names(&self, section: &str, key: &str) -> Option<BTreeSet<String>> {
        let lists = self.effects(section, key).filter_map(|effect| match effect {
            Effect::OfNames(names) => Some(names),
            Effect::None(_) => None,
        });
        let mut lists = lists.peekable();
        lists.peek()?;
        Some(lists.flatten().cloned().collect())
    }

    /// Why a key of the rule at `position` does nothing to this source, if that is so.
    fn ignores(&self, rules: &[Rule], position: usize, section: &str, key: &str) -> Option<String> {
        let later = self.rules.iter().rev().take_while(|&&rule| rule > position);
        // Tables are merged, and any other value is replaced.
        let winner = later.map(|&rule| &rules[rule]).find(|rule| {
            let value = rule.sections.get(section).and_then(|table| table.get(key));
            value.is_some_and(|value| !value.is_table())
        });
        if let Some(winner) = winner {
            let line = winner.line;
            return Some(format!("a later rule wins, such as that in line {line}"));
        }
        self.effects(section, key).find_map(|effect| match effect {
            Effect::None(reason) => Some(format!("in {}, for one, {reason}", self.name)),
            Effect::OfNames(_) => None,
        })
    }
}

/// The unused settings of one rule, each with the reason.
#[derive(Default)]
struct Findings {
    /// Those that follow from what the sources are, whatever they are cooked for.
    of_sources: Vec<(String, String)>,
    here: Vec<(String, String)>,
}

impl Findings {
    fn judge_section(
        &mut self,
        (section, keys): (&str, &toml::Table),
        usage: Option<&Vec<KeyUsage>>,
    ) {
        let Some(usage) = usage else {
            let reason = format!(
                "no source that it matches has anything that `{section}` sets; a file that a \
                 source refers to follows the rules for its own name"
            );
            return self.of_sources.push((format!("`{section}`"), reason));
        };
        for ((key, value), usage) in keys.iter().zip(usage) {
            if let Some(reason) = &usage.ignored_because {
                self.here.push((format!("`{section}.{key}`"), reason.clone()));
            // A table that no importer has given names for is an ordinary group of keys.
            } else if let Some((entries, names)) = value.as_table().zip(usage.names.as_ref()) {
                self.judge_entries(&format!("{section}.{key}"), entries, names);
            }
        }
    }

    fn judge_entries(&mut self, table: &str, entries: &toml::Table, names: &BTreeSet<String>) {
        /// A search reads every name, so a flood of warnings gets none.
        const MOST_SUGGESTIONS: usize = 20;
        const OTHERWISE: &str = "`importer inspect` shows the names in a source";
        let unknown = entries.keys().filter(|entry| !names.contains(entry.as_str()));
        for (number, entry) in unknown.enumerate() {
            let free = names.iter().map(String::as_str).filter(|&name| !entries.contains_key(name));
            let help = if number < MOST_SUGGESTIONS {
                suggest::did_you_mean(entry, free, OTHERWISE)
            } else {
                OTHERWISE.into()
            };
            let reason = format!("no source that it matches has that name; {help}");
            self.of_sources.push((format!("\"{entry}\" of `{table}`"), reason));
        }
    }
}

fn sections(rule: &Rule) -> impl Iterator<Item = (&str, &toml::Table)> {
    rule.sections.iter().filter_map(|(section, value)| Some((section.as_str(), value.as_table()?)))
}
