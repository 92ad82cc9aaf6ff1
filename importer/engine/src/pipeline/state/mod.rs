//! What one cook remembers for the next: file stats and hashes, each platform's plan, and a summary.
//!
//! Hashes and plans are kept by folder, and a cook reads and writes only the folders that it needs. One
//! with nothing to do reads only the [`Head`]. Like the cache, the state only saves time: whatever is
//! missing or fails its hash is worked out again.

mod file;
mod plans;

use std::{collections::BTreeMap, path::Path};

use rayon::prelude::*;
use serde::{Deserialize, Serialize};

pub(crate) use self::plans::Recall;
use self::{
    file::{Encoded, Section, StateFile},
    plans::{NewPlan, StoredPlan},
};
use super::warnings::unused::UnusedSetting;
use crate::{
    Result,
    files::{Digest, SourceHashes, Stat},
    messages::Warning,
    plan::{self, PlanEntry},
    publish::{Extents, Published},
    scan::{Consulted, File, Folder, Tree},
};

/// The file is written anew once it is this many times as long as what is in use of it.
const MOST_GROWTH: f64 = 1.5;

#[derive(Default, Serialize, Deserialize)]
struct Head {
    summaries: BTreeMap<String, Summary>,
    /// For each platform its [`StoredPlan`], and the length of all its rows.
    plans: BTreeMap<String, (Section, u64)>,
    /// For each folder, [`Hashes`] by own name.
    hashes: BTreeMap<String, Section>,
    /// [`Hashes`] by whole name, of the files that were read in ignored folders.
    ignored_hashes: Option<Section>,
}

/// Files with their stats and hashes, sorted.
type Hashes<'a> = Vec<(&'a str, (Stat, SourceHashes))>;

/// The outcome of a platform's last successful cook.
#[derive(Clone, Default, Serialize, Deserialize)]
pub(crate) struct Summary {
    /// Hashes the settings and all stats. While it matches, there is nothing to do.
    pub key: Option<Digest>,
    /// The ignored folders that imports looked into, which `key` does not cover.
    pub ignored_folders: Consulted,
    pub published: Published,
    /// The stat of the build's provenance.
    pub provenance: Option<Stat>,
    /// The stat of the manifest of standard files. Their ledger may be that of a later, killed cook.
    pub manifest: Option<Stat>,
    /// `None` unless the live build is packs of all that the last plan gave, with no error.
    pub amendable: Option<Amendable>,
    /// The shared cache that was given every result of the plan.
    pub shared_with: Option<Digest>,
    /// Imports and their jobs.
    pub jobs: usize,
    /// Sources with their warnings.
    pub warnings: Vec<(String, Warning)>,
    /// The settings that have no effect on this platform.
    pub unused: Vec<UnusedSetting>,
    /// How many files of each extension no importer took.
    pub skipped: BTreeMap<String, usize>,
}

/// What the next cook needs to amend the live build, and could only learn from the whole plan.
#[derive(Clone, Default, Serialize, Deserialize)]
pub(crate) struct Amendable {
    /// Those of the summary's warnings that are about the roots.
    pub root_warnings: Vec<(String, Warning)>,
    /// The build can grow by this many bytes and pass no budget that sources share.
    pub headroom: u64,
    pub provenance: Extents,
}

pub(crate) struct State {
    file: StateFile,
    head: Head,
    has_new_plan: bool,
}

impl State {
    pub fn load(cache_folder: &Path) -> Self {
        let (file, head) = StateFile::open(&cache_folder.join("state"));
        Self { file, head: head.unwrap_or_default(), has_new_plan: false }
    }

    pub fn exists(&self) -> bool {
        self.file.exists()
    }

    pub fn summary(&self, platform: &str) -> Option<&Summary> {
        self.head.summaries.get(platform)
    }

    pub fn set_summary(&mut self, platform: &str, summary: Summary) {
        self.head.summaries.insert(platform.into(), summary);
    }

    /// Gives each file of `folder` whose stat is unchanged the hash that it had.
    pub fn recall_hashes(&self, folder: &Folder) {
        for (file, hash) in self.known_hashes(folder) {
            file.hash.get_or_init(|| hash);
        }
    }

    /// The same for the ignored folders, as they come to be listed.
    pub fn recall_ignored_hashes(&self, tree: &Tree) {
        let bytes = self.head.ignored_hashes.and_then(|section| self.file.read(section));
        let hashes = decode_hashes(bytes.as_deref()).into_iter();
        tree.ignored.remember(hashes.map(|(name, known)| (name.into(), known)));
    }

    /// The files that have been hashed again, and have their old stat and another hash.
    pub fn changed_unseen<'t>(&self, tree: &'t Tree) -> Vec<&'t str> {
        let known = tree.folders.iter().flat_map(|folder| self.known_hashes(folder));
        let changed = known.filter(|(file, then)| file.hash.get().is_some_and(|now| now != then));
        changed.map(|(file, _)| file.name.as_str()).collect()
    }

    /// Every source of a platform's last plan, a folder at a time.
    pub fn all_entries(&self, platform: &str) -> impl Iterator<Item = (String, PlanEntry)> {
        let folders = self.plan(platform).into_iter().flat_map(|plan| plan.folders);
        folders.flat_map(|(prefix, folder)| self.entries(&prefix, folder.rows))
    }

    /// Up to `count` of those, at random. Only enough folders for that are read.
    pub fn some_entries(&self, platform: &str, count: usize) -> Vec<(String, PlanEntry)> {
        let mut folders =
            Vec::from_iter(self.plan(platform).into_iter().flat_map(|plan| plan.folders));
        fastrand::shuffle(&mut folders);
        let entries = folders.iter().map(|(prefix, folder)| self.entries(prefix, folder.rows));
        let entries = entries.filter(|entries| !entries.is_empty()).take(count);
        fastrand::choose_multiple(entries.flatten(), count)
    }

    pub fn set_plan(&mut self, platform: &str, tree: &Tree, plan: NewPlan) {
        let plan = plan.store(tree, &mut self.file);
        self.head.plans.insert(platform.into(), add_plan(&mut self.file, &plan));
        self.has_new_plan = true;
    }

    /// Writes the state, if a plan was made. Other `platforms` keep the plans that they had. Call it on
    /// the cook's pool.
    pub fn save(
        mut self,
        tree: &Tree,
        platforms: &[&str],
        recall: Recall,
        scanned_at: i64,
    ) -> Result<()> {
        if !self.has_new_plan {
            return Ok(());
        }
        self.head.summaries.retain(|name, _| platforms.contains(&name.as_str()));
        self.head.plans.retain(|name, _| platforms.contains(&name.as_str()));

        // Reading is what brings hashes to light.
        let read = tree.folders.par_iter().filter(|folder| folder.was_read());
        let hashes = read.map(|folder| {
            if recall != Recall::Nothing {
                self.recall_hashes(folder);
            }
            (&folder.prefix, encode_hashes(folder.files.iter(), folder.prefix.len(), scanned_at))
        });
        for (prefix, hashes) in hashes.collect::<Vec<_>>() {
            self.head.hashes.insert(prefix.clone(), self.file.add(hashes));
        }
        self.head.hashes.retain(|prefix, _| tree.folder_position(prefix).is_some());
        let ignored = encode_hashes(tree.ignored.files(), 0, scanned_at);
        self.head.ignored_hashes = Some(self.file.add(ignored));

        let hashes = self.head.hashes.values().chain(&self.head.ignored_hashes);
        let plans = self.head.plans.values().map(|(plan, rows_len)| plan.len + rows_len);
        let in_use: u64 = hashes.map(|section| section.len).chain(plans).sum();
        if self.file.len() as f64 > in_use as f64 * MOST_GROWTH {
            self.compact();
        }
        self.file.save(&self.head)
    }

    /// Moves the sections that are in use to a new file. That closes the old one, which Windows could
    /// not replace otherwise.
    fn compact(&mut self) {
        let mut new = self.file.successor();
        for section in self.head.hashes.values_mut().chain(&mut self.head.ignored_hashes) {
            new.copy(&self.file, section);
        }
        for stored in self.head.plans.values_mut() {
            let mut plan: StoredPlan = self.file.decode(stored.0).unwrap_or_default();
            plan.folders.values_mut().for_each(|folder| new.copy(&self.file, &mut folder.rows));
            *stored = add_plan(&mut new, &plan);
        }
        self.file = new;
    }

    fn plan(&self, platform: &str) -> Option<StoredPlan> {
        self.file.decode(self.head.plans.get(platform)?.0)
    }

    fn entries(&self, prefix: &str, rows: Section) -> Vec<(String, PlanEntry)> {
        plan::entries_of(prefix, &self.file.read(rows).unwrap_or_default())
    }

    /// The files of `folder` whose stat is unchanged, with the hashes that they had.
    fn known_hashes<'t>(&self, folder: &'t Folder) -> Vec<(&'t File, SourceHashes)> {
        let bytes =
            self.head.hashes.get(&folder.prefix).and_then(|&section| self.file.read(section));
        let mut rows = decode_hashes(bytes.as_deref()).into_iter().peekable();
        let known = folder.files.iter().filter_map(|file| {
            let own_name = &file.name[folder.prefix.len()..];
            while rows.next_if(|&(name, _)| name < own_name).is_some() {}
            let (_, (stat, hash)) = rows.next_if(|&(name, _)| name == own_name)?;
            (stat == file.stat).then_some((file, hash))
        });
        known.collect()
    }
}

fn add_plan(file: &mut StateFile, plan: &StoredPlan) -> (Section, u64) {
    (file.add(Encoded::of(plan)), plan.folders.values().map(|folder| folder.rows.len).sum())
}

/// The hashes that a later cook may rely on. The first `prefix_len` bytes of each name are left out.
fn encode_hashes<'f>(
    files: impl Iterator<Item = &'f File>,
    prefix_len: usize,
    scanned_at: i64,
) -> Encoded {
    let hashes = files.filter_map(|file| {
        Some((&file.name[prefix_len..], (file.stat, file.lasting_hash(scanned_at)?)))
    });
    Encoded::of(&hashes.collect::<Hashes<'_>>())
}

fn decode_hashes(section: Option<&[u8]>) -> Hashes<'_> {
    section.and_then(|bytes| postcard::from_bytes(bytes).ok()).unwrap_or_default()
}
