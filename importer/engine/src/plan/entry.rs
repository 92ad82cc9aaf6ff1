//! What the last cook knew of one source, and why it was cooked.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use crate::{
    files::Digest,
    import::View,
    store::{
        Input, Observed, Tier,
        record::{AssetRecord, Origin, Record},
    },
};

/// One source's place in the plan.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct PlanEntry {
    stamp: u64,
    content: Digest,
    pub record: Record,
    cause: Cause,
    /// Parts with a cause of their own: those that the last import left as they were, and those
    /// whose job was answered by a cache.
    other_causes: Vec<(Cause, Vec<String>)>,
}

/// Why a source was imported.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Cause {
    /// Empty if the source was new.
    pub changes: Vec<String>,
    /// The cache that had the result, as after a revert; `None` if it was cooked here.
    pub found_in: Option<Tier>,
}

impl PlanEntry {
    /// The entry that follows `last`, with the reason worked out while both are at hand.
    pub fn new(
        view: &View<'_>,
        origin: Origin<'_>,
        record: Record,
        found_in: Option<Tier>,
        last: Option<&Self>,
    ) -> Self {
        let changes = last.map(|last| last.changes(view, origin));
        let mut other_causes = Vec::new();
        if let Some(last) = last {
            // The source's own asset stands for the whole import, so it always has the new cause.
            let parts = record.assets.iter().filter(|asset| !asset.part.is_empty());
            let is_same = |new: &&AssetRecord| {
                let old = last.record.asset(&new.part);
                old.is_some_and(|old| old.is_same(new))
            };
            for asset in parts.filter(is_same) {
                add_part(&mut other_causes, last.cause_of(&asset.part), &asset.part);
            }
        }
        Self {
            stamp: origin.stamp,
            content: origin.content,
            record,
            cause: Cause { changes: changes.unwrap_or_default(), found_in },
            other_causes,
        }
    }

    /// Notes the new assets that an import got from a cache, by `tier_of` their job's key.
    pub fn note_cached_jobs(&mut self, tier_of: impl Fn(Digest) -> Option<Tier>) {
        let mut cached = Vec::new();
        for asset in &self.record.assets {
            let found_in = asset.job.as_ref().and_then(|job| tier_of(job.key));
            if found_in.is_some() && self.other_cause(&asset.part).is_none() {
                let changes = self.cause.changes.clone();
                add_part(&mut cached, &Cause { changes, found_in }, &asset.part);
            }
        }
        self.other_causes.append(&mut cached);
    }

    /// Notes that every part has just been cooked, whether or not an input had changed.
    pub fn note_recheck(&mut self) {
        self.cause.changes = vec!["`cook --recheck` was run".into()];
        self.other_causes.clear();
    }

    pub fn origin<'a>(&self, name: &'a str) -> Origin<'a> {
        Origin { stamp: self.stamp, name, content: self.content }
    }

    /// What a store needs of it.
    pub fn as_import<'a>(&'a self, name: &'a str) -> (Origin<'a>, &'a Record) {
        (self.origin(name), &self.record)
    }

    /// Whether importing `origin` now would give this entry's record.
    pub fn is_fresh(&self, view: &View<'_>, origin: Origin<'_>) -> bool {
        self.is_of(origin) && self.record.holds(&|input| view.observe(origin.name, input))
    }

    /// Whether it is fresh but for assets that are not cooked yet, so that an import would stop at one.
    pub fn is_blocked(&self, view: &View<'_>, origin: Origin<'_>) -> bool {
        let inputs = self.record.inputs.iter();
        let answers = inputs.map(|(input, then)| (then, view.observe(origin.name, input)));
        let mut changed = answers.filter(|(then, now)| *then != now).peekable();
        self.is_of(origin)
            && changed.peek().is_some()
            && changed.all(|(_, now)| now == Observed::NotYet)
    }

    fn is_of(&self, origin: Origin<'_>) -> bool {
        self.stamp == origin.stamp && self.content == origin.content
    }

    pub fn cause_of(&self, part: &str) -> &Cause {
        self.other_cause(part).unwrap_or(&self.cause)
    }

    fn other_cause(&self, part: &str) -> Option<&Cause> {
        let holds =
            |parts: &[String]| parts.binary_search_by(|known| known.as_str().cmp(part)).is_ok();
        let other = self.other_causes.iter().find(|(_, parts)| holds(parts));
        other.map(|(cause, _)| cause)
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

/// Parts are added in order, so each list stays sorted.
fn add_part(causes: &mut Vec<(Cause, Vec<String>)>, cause: &Cause, part: &str) {
    match causes.iter_mut().find(|(known, _)| known == cause) {
        Some((_, parts)) => parts.push(part.into()),
        None => causes.push((cause.clone(), vec![part.into()])),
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
                changes.push(format!("the setting {section}{key} changed from {from} to {to}"));
            }
        }
        return;
    }
    changes.push(match (input, then, now) {
        (Input::File(name) | Input::Text(name) | Input::Exists(name), Observed::Absent, _) => {
            format!("{name} appeared")
        }
        (Input::File(name) | Input::Text(name) | Input::Exists(name), _, Observed::Absent) => {
            format!("{name} went away")
        }
        (Input::File(name) | Input::Text(name), ..) => format!("{name} changed"),
        (Input::Asset(name), ..) => format!("the cooked asset {name} changed"),
        (Input::Exists(name), ..) => format!("the case of {name} changed"),
        (Input::Folder(folder), ..) => format!("the list of files in /{folder} changed"),
        (Input::Glob(pattern), ..) => format!("the list of files that match {pattern} changed"),
        (Input::Stem(stem), ..) => format!("the list of files called {stem}.* changed"),
        (Input::Served(name) | Input::IsSource(name), ..) => {
            format!("{name} became, or ceased to be, an asset")
        }
        (Input::Uses, ..) => "the ways in which other assets use it changed".into(),
        (Input::AllowedFolders, ..) => "the setting allow_folders changed".into(),
        _ => "a setting changed".into(),
    });
}
