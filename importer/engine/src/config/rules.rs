//! The `[[rules]]` of a project: which apply to a source, and what they add up to.

use super::{Patterns, Platform, Size};

pub(crate) struct Rule {
    pub line: usize,
    pub pattern: String,
    pub platforms: Option<Vec<String>>,
    pub importer: Option<String>,
    /// Codes of warnings that are not shown.
    pub allow: Vec<String>,
    /// For all that it matches, together.
    pub budget: Option<Size>,
    /// For each source that it matches, with its parts.
    pub budget_each: Option<Size>,
    pub sections: toml::Table,
}

impl Rule {
    pub fn is_for(&self, platform: &Platform) -> bool {
        self.platforms.as_ref().is_none_or(|names| names.contains(&platform.name))
    }

    pub fn allows(&self, code: &str) -> bool {
        self.allow.iter().any(|allowed| allowed == code)
    }
}

pub(crate) struct Rules {
    rules: Vec<Rule>,
    patterns: Patterns,
}

impl Rules {
    pub(super) fn new(rules: Vec<Rule>, patterns: Patterns) -> Self {
        Self { rules, patterns }
    }

    pub fn all(&self) -> &[Rule] {
        &self.rules
    }

    /// The positions of the rules whose pattern matches `name`, in order, on any platform.
    pub fn matching(&self, name: &str) -> Vec<usize> {
        self.patterns.matching(name)
    }

    /// Those of them that are for `platform`.
    pub fn matching_on(&self, name: &str, platform: &Platform) -> Vec<usize> {
        let mut matching = self.matching(name);
        matching.retain(|&rule| self.rules[rule].is_for(platform));
        matching
    }

    /// The importer that the last of the `matching` rules names.
    pub fn importer(&self, matching: &[usize], platform: &Platform) -> Option<&str> {
        let rules = matching.iter().rev().map(|&rule| &self.rules[rule]);
        rules.filter(|rule| rule.is_for(platform)).find_map(|rule| rule.importer.as_deref())
    }

    /// One section of every rule for `name`, merged so that a later rule wins, key by key.
    pub fn section(&self, name: &str, platform: &Platform, section: &str) -> toml::Table {
        let mut merged = toml::Table::new();
        for rule in self.applying(name, platform) {
            if let Some(toml::Value::Table(table)) = rule.sections.get(section) {
                merge(&mut merged, table);
            }
        }
        merged
    }

    pub fn allows(&self, name: &str, platform: &Platform, code: &str) -> bool {
        self.applying(name, platform).any(|rule| rule.allows(code))
    }

    fn applying(&self, name: &str, platform: &Platform) -> impl Iterator<Item = &Rule> {
        self.matching_on(name, platform).into_iter().map(|rule| &self.rules[rule])
    }
}

fn merge(into: &mut toml::Table, later: &toml::Table) {
    for (key, value) in later {
        match (into.get_mut(key), value) {
            (Some(toml::Value::Table(earlier)), toml::Value::Table(table)) => merge(earlier, table),
            _ => drop(into.insert(key.clone(), value.clone())),
        }
    }
}
