//! What a report needs of a folder's sources. Tallies add up, so a cook that has loaded only a few
//! folders still reports on all.

use std::{
    collections::{BTreeMap, BTreeSet},
    path::Path,
};

use serde::{Deserialize, Serialize};

use super::{Allowed, unused::Usage};
use crate::{
    config::{Config, Platform},
    import::View,
    messages::Warning,
    plan::FolderPlan,
};

#[derive(Default, Serialize, Deserialize)]
pub(crate) struct Tally {
    /// Imports and their jobs.
    pub steps: usize,
    pub(super) matched_rules: BTreeSet<usize>,
    pub(super) matched_ignores: BTreeSet<usize>,
    /// Those that no rule allows, with their sources.
    pub(super) warnings: Vec<(String, Warning)>,
    pub(super) allowed: Allowed,
    pub(super) usage: Usage,
    /// How many files of each extension no importer takes.
    unknown: BTreeMap<String, usize>,
    /// The files that would be cooked if anything wanted them.
    dormant: Vec<String>,
    /// The files that these sources read, in whichever folder, and that may be dormant.
    on_demand_read: Vec<String>,
    /// Those that they read and that no importer takes.
    unknown_read: Vec<String>,
}

impl Tally {
    pub fn of(view: &View<'_>, folder: &FolderPlan<'_>) -> Self {
        let View { config, platform, tree, .. } = *view;
        let mut tally = Self {
            matched_rules: folder.matched_rules.clone(),
            matched_ignores: folder.matched_ignores.iter().copied().collect(),
            ..Self::default()
        };
        for (source, entry) in folder.done() {
            tally.steps += entry.record.steps();
            tally.usage.add_source(config, platform, source, &entry.record);
            for warning in &entry.record.warnings {
                if !tally.note_if_allowed(config, platform, source, &warning.code) {
                    tally.warnings.push((source.into(), warning.clone()));
                }
            }
        }
        for name in folder.unknown() {
            *tally.unknown.entry(extension(name)).or_default() += 1;
        }
        tally.dormant = folder.dormant().map(String::from).collect();
        let read = folder.done().flat_map(|(_, entry)| entry.record.files_read());
        let read = BTreeSet::from_iter(read);
        let on_demand = read.iter().copied().filter(|name| view.registry.may_be_on_demand(name));
        tally.on_demand_read = on_demand.map(String::from).collect();
        let unknown = read.into_iter().filter(|name| {
            tree.walked_file(name).is_some_and(|(_, file)| tree.is_source(config, file))
                && view.importer(name, &config.rules.matching(name)).is_none()
        });
        tally.unknown_read = unknown.map(String::from).collect();
        tally
    }

    /// Adds the tally of the next folder.
    pub fn add(&mut self, later: &Self) {
        self.steps += later.steps;
        self.matched_rules.extend(&later.matched_rules);
        self.matched_ignores.extend(&later.matched_ignores);
        self.warnings.extend_from_slice(&later.warnings);
        self.allowed.extend(later.allowed.iter().cloned());
        self.usage.add(&later.usage);
        for (extension, count) in &later.unknown {
            *self.unknown.entry(extension.clone()).or_default() += count;
        }
        self.dormant.extend_from_slice(&later.dormant);
        self.on_demand_read.extend_from_slice(&later.on_demand_read);
        self.unknown_read.extend_from_slice(&later.unknown_read);
    }

    /// Counts by extension the files that no importer took and no source read.
    pub fn skipped(&self) -> BTreeMap<String, usize> {
        let mut counts = self.unknown.clone();
        for name in foldhash::HashSet::from_iter(&self.unknown_read) {
            counts.entry(extension(name)).and_modify(|count| *count -= 1);
        }
        let read = foldhash::HashSet::from_iter(&self.on_demand_read);
        for name in self.dormant.iter().filter(|name| !read.contains(name)) {
            *counts.entry(extension(name)).or_default() += 1;
        }
        counts.retain(|_, count| *count > 0);
        counts
    }

    /// Whether any rule allows this warning of a source. Each that does has then been of use.
    pub(super) fn note_if_allowed(
        &mut self,
        config: &Config,
        platform: &Platform,
        source: &str,
        code: &str,
    ) -> bool {
        let mut rules = config.rules.matching_on(source, platform);
        rules.retain(|&position| config.rules.all()[position].allows(code));
        self.allowed.extend(rules.iter().map(|&position| (position, code.into())));
        !rules.is_empty()
    }
}

fn extension(name: &str) -> String {
    let extension = Path::new(name).extension();
    let extension = extension.map(|text| format!(".{}", text.to_string_lossy().to_lowercase()));
    extension.unwrap_or_else(|| "no extension".into())
}
