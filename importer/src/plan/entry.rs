//! What the last cook knew of one source, and why it was cooked.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use super::{
    Input, Observed, View,
    record::{AssetRecord, Origin, Record},
};
use crate::content::Digest;

/// One source's place in the plan.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Entry {
    stamp: u64,
    content: Digest,
    pub record: Record,
    cause: Cause,
    /// Parts that the last import left as they were, with the cause of the import that made them.
    earlier: Vec<(Cause, Vec<String>)>,
}

/// Why a source was imported.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Cause {
    /// Empty if the source was new.
    pub changes: Vec<String>,
    /// Whether the result was in the cache, as after a revert.
    pub from_cache: bool,
}

impl Entry {
    /// The entry that follows `last`, with the reason worked out while both are at hand.
    pub fn new(
        view: &View<'_>,
        origin: Origin<'_>,
        record: Record,
        from_cache: bool,
        last: Option<&Self>,
    ) -> Self {
        let changes = last.map(|last| last.changes(view, origin));
        let mut earlier: Vec<(Cause, Vec<String>)> = Vec::new();
        if let Some(last) = last {
            // The source's own asset stands for the whole import, so it always has the new cause.
            let parts = record.assets.iter().filter(|asset| !asset.part.is_empty());
            let is_same = |new: &&AssetRecord| {
                last.record.asset(&new.part).is_some_and(|old| {
                    (old.kind, old.blob, &old.references) == (new.kind, new.blob, &new.references)
                })
            };
            for asset in parts.filter(is_same) {
                let cause = last.cause_of(&asset.part);
                match earlier.iter_mut().find(|(known, _)| known == cause) {
                    Some((_, parts)) => parts.push(asset.part.clone()),
                    None => earlier.push((cause.clone(), vec![asset.part.clone()])),
                }
            }
        }
        Self {
            stamp: origin.stamp,
            content: origin.content,
            record,
            cause: Cause {
                changes: changes.unwrap_or_default(),
                from_cache,
            },
            earlier,
        }
    }

    pub fn origin<'a>(&self, name: &'a str) -> Origin<'a> {
        Origin {
            stamp: self.stamp,
            name,
            content: self.content,
        }
    }

    /// Whether importing `origin` now would give this entry's record.
    pub fn is_fresh(&self, view: &View<'_>, origin: Origin<'_>) -> bool {
        self.stamp == origin.stamp
            && self.content == origin.content
            && view.still_has(origin.name, &self.record.inputs)
    }

    pub fn cause_of(&self, part: &str) -> &Cause {
        let holds = |parts: &[String]| parts.binary_search_by(|it| it.as_str().cmp(part)).is_ok();
        let earlier = self.earlier.iter().find(|(_, parts)| holds(parts));
        earlier.map_or(&self.cause, |(cause, _)| cause)
    }

    fn changes(&self, view: &View<'_>, origin: Origin<'_>) -> Vec<String> {
        let mut changes = Vec::new();
        if self.stamp != origin.stamp {
            changes.push("the `importer` that takes it, or an importer's version, changed".into());
        }
        if self.content != origin.content {
            changes.push(format!("{} changed", origin.name));
        }
        for (input, then) in &self.record.inputs {
            let now = view.observe(origin.name, input);
            if now != *then {
                describe(input, then, &now, &mut changes);
            }
        }
        if changes.is_empty() {
            changes.push(
                "its result was missing from the cache, damaged, or not that of `--base`".into(),
            );
        }
        changes
    }
}

fn describe(input: &Input, then: &Observed, now: &Observed, changes: &mut Vec<String>) {
    if let (Observed::Settings(then), Observed::Settings(now)) = (then, now) {
        let section = input.section_prefix();
        let keys: BTreeSet<_> = then.iter().chain(now).map(|(key, _)| key).collect();
        for key in keys {
            let [from, to] = [then, now].map(|settings| {
                let setting = settings.iter().find(|(name, _)| name == key);
                setting.map_or("its default", |(_, value)| value)
            });
            if from != to {
                changes.push(format!(
                    "the setting {section}{key} changed from {from} to {to}"
                ));
            }
        }
        return;
    }
    changes.push(match (input, then, now) {
        (Input::File(name) | Input::Exists(name), Observed::Absent, _) => {
            format!("{name} appeared")
        }
        (Input::File(name) | Input::Exists(name), _, Observed::Absent) => {
            format!("{name} went away")
        }
        (Input::File(name), ..) => format!("{name} changed"),
        (Input::Exists(name), ..) => format!("the case of {name} changed"),
        (Input::Folder(folder), ..) => format!("the list of files in /{folder} changed"),
        (Input::Stem(stem), ..) => format!("the list of files called {stem}.* changed"),
        (Input::Served(name), ..) => format!("{name} became, or ceased to be, an asset"),
        (Input::Uses, ..) => "the ways in which other assets use it changed".into(),
        (Input::AllowedFolders, ..) => "the setting allow_folders changed".into(),
        _ => "a setting changed".into(),
    });
}
