//! One folder's part of a plan, and the two forms in which it is kept: rows, and an outline.

use std::{borrow::Cow, collections::BTreeSet};

use serde::{Deserialize, Serialize};

use super::{
    Change, PlanEntry,
    topic::{Topic, Topics},
};
use crate::{
    Error, Result,
    files::{Digest, Stat, names},
    import::{Registered, View},
    scan::{File, Folder},
    store::local::BLOB_LOST,
};

pub(crate) struct FolderPlan<'a> {
    pub(super) files: &'a [File],
    /// In step with `files`.
    pub(super) slots: Vec<Slot<'a>>,
    /// The positions of the rules that match any of its sources.
    pub matched_rules: BTreeSet<usize>,
    /// The positions of the patterns of `ignore` that match any of its files.
    pub matched_ignores: Vec<usize>,
    /// The sources of a carried plan that have gone away.
    gone: Vec<(String, PlanEntry)>,
    /// How its files differ from those of a carried plan.
    pub(super) news: Vec<Topic>,
}

pub(super) struct Slot<'a> {
    /// `None` if the file is not cooked.
    pub importer: Option<&'a Registered>,
    pub status: Status,
    /// Whether it is cooked only while another source wants it.
    pub is_on_demand: bool,
    /// How often this cook has woken it for that.
    pub wakings: u8,
    /// The sources that it wants, if its import in this cook was blocked or has failed.
    pub unfinished_demands: Option<Vec<String>>,
    /// Whether its result may depend on which other sources are cooked.
    pub is_late: bool,
    /// The last good import, also if the source is not done.
    pub entry: Option<PlanEntry>,
    /// Whether `entry` is of this cook, and not of the last.
    pub is_new: bool,
    /// Whether the source is done in the plan that is carried over.
    was_done: bool,
    /// Its entry there, once it has a new one.
    replaced: Option<Box<PlanEntry>>,
}

pub(super) enum Status {
    /// Ignored, or outside the source folder.
    NotASource,
    /// No importer takes it.
    Unknown,
    /// It is cooked on demand, and nothing wants it.
    Dormant,
    /// Done in the last plan, and reached by no change since.
    Carried,
    Waiting,
    Done,
    Failed(Error),
}

/// What the last plan says of a folder.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Past {
    /// Its entries, if any, may be of other settings.
    Unchecked,
    /// Its entries hold until they are woken.
    Carried,
    /// The plan is carried over, and the folder is new.
    Absent,
}

/// What is kept of one file.
#[derive(Serialize, Deserialize)]
struct Row<'a> {
    own_name: &'a str,
    /// `None` if the file could be written again and keep its stat.
    stat: Option<Stat>,
    is_done: bool,
    entry: Option<Cow<'a, PlanEntry>>,
}

/// All that a cook needs of a folder's plan to know that it can leave the rows alone.
#[derive(Serialize, Deserialize)]
pub(crate) struct Outline {
    /// The folder's digest, unless a source has failed or a stat cannot be trusted.
    listing: Option<Digest>,
    topics: Topics,
}

impl Outline {
    pub(super) fn is_of(&self, folder: &Folder) -> bool {
        self.listing == Some(folder.digest)
    }

    pub(super) fn listens_to(&self, topics: &Topics) -> bool {
        self.topics.overlap(topics)
    }
}

impl<'a> FolderPlan<'a> {
    /// Picks each file's importer, and pairs it with its row from the last plan.
    pub(super) fn new(
        view: &View<'a>,
        prefix: &str,
        files: &'a [File],
        rows: Option<&[u8]>,
        past: Past,
    ) -> Result<Self> {
        let rows: Option<Vec<Row<'_>>> = rows.and_then(|bytes| postcard::from_bytes(bytes).ok());
        if rows.is_none() && past == Past::Carried {
            let error = Error::new(BLOB_LOST, "the last cook's plan cannot be read back");
            return Err(error.help("check the disk, and cook again"));
        }
        let mut plan = Self {
            files,
            slots: Vec::with_capacity(files.len()),
            matched_rules: BTreeSet::new(),
            matched_ignores: Vec::new(),
            gone: Vec::new(),
            news: Vec::new(),
        };
        let (config, is_carried) = (view.config, past != Past::Unchecked);
        let ignore_matches = config.ignore.no_matches();
        let (mut rows, mut gone) = (rows.unwrap_or_default().into_iter().peekable(), Vec::new());
        for file in files {
            let (name, own_name) = (&*file.name, &file.name[prefix.len()..]);
            gone.extend(std::iter::from_fn(|| rows.next_if(|row| row.own_name < own_name)));
            let row = rows.next_if(|row| row.own_name == own_name);
            let is_same = row.as_ref().is_some_and(|row| row.stat == Some(file.stat));
            if is_carried && row.is_none() {
                plan.news.extend(Topic::of_presence(name));
            } else if is_carried && !is_same {
                plan.news.push(Topic::bytes(name));
            }

            let is_source =
                !names::is_outside(name) && !config.ignore.excludes(name, false, &ignore_matches);
            let matching = is_source.then(|| config.rules.matching(name));
            plan.matched_rules.extend(matching.iter().flatten());
            let importer = matching.as_ref().and_then(|matching| view.importer(name, matching));
            let is_named = |rules: &Vec<_>| config.rules.importer(rules, view.platform).is_some();
            let is_on_demand = importer.is_some_and(|known| known.importer.is_on_demand())
                && !matching.as_ref().is_some_and(is_named);
            let row = row.filter(|_| importer.is_some());
            let was_done = is_carried && row.as_ref().is_some_and(|row| row.is_done);
            let status = match importer {
                Some(_) if was_done && is_same => Status::Carried,
                Some(_) if is_on_demand => Status::Dormant,
                Some(_) => Status::Waiting,
                None if is_source => Status::Unknown,
                None => Status::NotASource,
            };
            let entry = row.and_then(|row| row.entry).map(Cow::into_owned);
            plan.slots.push(Slot {
                importer,
                status,
                is_on_demand,
                wakings: 0,
                unfinished_demands: None,
                is_late: false,
                entry,
                is_new: false,
                was_done,
                replaced: None,
            });
        }
        for row in gone.into_iter().chain(rows).filter(|_| is_carried) {
            let name = format!("{prefix}{}", row.own_name);
            plan.news.extend(Topic::of_presence(&name));
            let entry = row.entry.filter(|_| row.is_done);
            plan.gone.extend(entry.map(|entry| (name, entry.into_owned())));
        }
        plan.matched_ignores = ignore_matches.positions();
        Ok(plan)
    }

    /// The sources that were cooked, found to be fresh or carried over.
    pub fn done(&self) -> impl Iterator<Item = (&str, &PlanEntry)> {
        let slots = self.files.iter().zip(&self.slots);
        slots.filter_map(|(file, slot)| Some((file.name.as_str(), slot.done()?)))
    }

    /// The files that no importer takes.
    pub fn unknown(&self) -> impl Iterator<Item = &str> {
        let slots = self.files.iter().zip(&self.slots);
        let unknown = slots.filter(|(_, slot)| matches!(slot.status, Status::Unknown));
        unknown.map(|(file, _)| file.name.as_str())
    }

    /// The files that would be cooked if anything wanted them.
    pub fn dormant(&self) -> impl Iterator<Item = &str> {
        let slots = self.files.iter().zip(&self.slots);
        slots.filter(|(_, slot)| slot.is_dormant()).map(|(file, _)| file.name.as_str())
    }

    /// `scanned_at` is the file system's time before any file was read.
    pub fn to_rows(&self, folder: &Folder, scanned_at: i64) -> Vec<u8> {
        let rows = self.files.iter().zip(&self.slots).map(|(file, slot)| Row {
            own_name: &file.name[folder.prefix.len()..],
            stat: file.stat.is_settled_at(scanned_at).then_some(file.stat),
            is_done: slot.done().is_some(),
            entry: slot.entry.as_ref().filter(|_| slot.is_source()).map(Cow::Borrowed),
        });
        let rows: Vec<_> = rows.collect();
        let bytes = postcard::to_extend(&rows, Vec::with_capacity(rows.len() * 144));
        bytes.expect("the engine's types serialize")
    }

    pub fn outline(&self, folder: &Folder, scanned_at: i64) -> Outline {
        let is_settled = self.files.iter().all(|file| file.stat.is_settled_at(scanned_at));
        let mut sources = self.slots.iter().filter(|slot| slot.is_source());
        let is_done = sources.all(|slot| slot.done().is_some());
        Outline {
            listing: (is_settled && is_done).then_some(folder.digest),
            topics: self.done().flat_map(|(_, entry)| Topic::of_record(&entry.record)).collect(),
        }
    }

    pub(super) fn changes(&self) -> impl Iterator<Item = Change<'_>> {
        let present = self.files.iter().zip(&self.slots).filter_map(|(file, slot)| {
            let last = if slot.is_new { slot.replaced.as_deref() } else { slot.entry.as_ref() };
            let sides = [last.filter(|_| slot.was_done), slot.done()];
            let [before, after] = sides.map(|entry| entry.map(|entry| &entry.record));
            let is_change = slot.is_new || before.is_some() != after.is_some();
            is_change.then_some(Change { source: &file.name, before, after })
        });
        let gone = self.gone.iter();
        present.chain(gone.map(|(source, last)| Change {
            source,
            before: Some(&last.record),
            after: None,
        }))
    }
}

impl Slot<'_> {
    pub fn done(&self) -> Option<&PlanEntry> {
        let is_done = matches!(self.status, Status::Done | Status::Carried);
        self.entry.as_ref().filter(|_| is_done)
    }

    /// Whether this plan is to cook it.
    pub fn is_source(&self) -> bool {
        self.importer.is_some() && !self.is_dormant()
    }

    pub fn is_dormant(&self) -> bool {
        matches!(self.status, Status::Dormant)
    }

    pub fn is_carried(&self) -> bool {
        matches!(self.status, Status::Carried)
    }

    pub fn is_waiting(&self) -> bool {
        matches!(self.status, Status::Waiting)
    }

    pub fn wake(&mut self) {
        if self.is_carried() {
            self.status = Status::Waiting;
        }
    }

    pub fn set_new(&mut self, entry: PlanEntry) {
        let last = self.entry.replace(entry);
        if !self.is_new {
            self.replaced = last.filter(|_| self.was_done).map(Box::new);
        }
        (self.status, self.is_new) = (Status::Done, true);
    }
}

/// The sources in a folder's rows, with their last good imports.
pub(crate) fn entries_of(prefix: &str, rows: &[u8]) -> Vec<(String, PlanEntry)> {
    let rows: Vec<Row<'_>> = postcard::from_bytes(rows).unwrap_or_default();
    let named = |row: Row<'_>| Some((format!("{prefix}{}", row.own_name), row.entry?.into_owned()));
    rows.into_iter().filter_map(named).collect()
}
