//! What one cook remembers for the next: file stats and hashes, each platform's plan, and a summary.
//!
//! The file is a magic, the length and hash of a [`Head`], the head, and then sections, two or more
//! for each folder. A cook with nothing to do reads only the head. Like the cache, the state only
//! saves time: whatever is missing or fails its hash is worked out again.

use std::{
    collections::BTreeMap,
    fs::File,
    path::{Path, PathBuf},
};

use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use super::warnings::unused::UnusedSetting;
use crate::{
    Result,
    files::{
        Digest, SourceHashes, Stat,
        disk::{self, Durability},
    },
    messages::Warning,
    plan::{Plan, PlanEntry},
    publish::Published,
    scan::{Consulted, File as SourceFile, Folder, Tree},
    store::record,
};

const MAGIC: [u8; 8] = [b'L', b'O', b'D', b'E', b'-', b'S', 5, record::VERSION as u8];
const PREAMBLE_LEN: usize = 8 + 8 + 32;

#[derive(Default, Serialize, Deserialize)]
struct Head {
    summaries: BTreeMap<String, Summary>,
    folders: BTreeMap<String, Sections<Section>>,
    /// Whole names with stats and hashes, of the files that were read in ignored folders.
    ignored_files: Option<Section>,
}

/// What is kept of one folder.
#[derive(Serialize, Deserialize)]
struct Sections<S> {
    /// Own names with stats and hashes, sorted.
    files: S,
    /// For each platform, own names with entries, sorted.
    plans: BTreeMap<String, S>,
}

#[derive(Clone, Copy, Serialize, Deserialize)]
struct Section {
    /// Counted from the end of the head.
    offset: u64,
    len: u64,
    hash: Digest,
}

/// A section's bytes and their hash.
type Encoded = (Vec<u8>, Digest);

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

pub(crate) struct State {
    path: PathBuf,
    head: Head,
    /// The file, and where its sections start and end.
    body: Option<(File, std::ops::Range<u64>)>,
    /// What this cook found, in step with the tree's folders. Empty until a plan is made.
    new: Vec<Sections<Encoded>>,
}

impl State {
    pub fn load(cache_folder: &Path) -> Self {
        let path = cache_folder.join("state");
        let (head, body) = read_head(&path).unzip();
        Self { path, head: head.unwrap_or_default(), body, new: Vec::new() }
    }

    pub fn exists(&self) -> bool {
        self.body.is_some()
    }

    pub fn summary(&self, platform: &str) -> Option<&Summary> {
        self.head.summaries.get(platform)
    }

    pub fn set_summary(&mut self, platform: &str, summary: Summary) {
        self.head.summaries.insert(platform.into(), summary);
    }

    /// Gives each file whose stat is unchanged the hash that it had.
    pub fn recall_hashes(&self, tree: &Tree) {
        tree.folders.par_iter().for_each(|folder| {
            for (file, hash) in self.known_hashes(folder) {
                file.hash.get_or_init(|| hash);
            }
        });
        let ignored = self.head.ignored_files.and_then(|section| self.read(section));
        let ignored = rows(ignored.as_deref()).into_iter();
        tree.ignored.remember(ignored.map(|(name, known)| (name.into(), known)));
    }

    /// The files that have been hashed again, and have their old stat and another hash.
    pub fn changed_unseen<'t>(&self, tree: &'t Tree) -> Vec<&'t str> {
        let known = tree.folders.iter().flat_map(|folder| self.known_hashes(folder));
        let changed = known.filter(|(file, then)| file.hash.get().is_some_and(|now| now != then));
        changed.map(|(file, _)| file.name.as_str()).collect()
    }

    /// The last entry of each file in `folder`.
    pub fn entries(&self, folder: &Folder, platform: &str) -> Vec<Option<PlanEntry>> {
        by_file(folder, self.read_plan(&folder.prefix, platform).as_deref())
    }

    /// Every source of a platform's last plan, a folder at a time.
    pub fn all_entries(&self, platform: &str) -> impl Iterator<Item = (String, PlanEntry)> {
        self.head.folders.keys().flat_map(move |prefix| {
            let bytes = self.read_plan(prefix, platform);
            let rows = rows::<PlanEntry>(bytes.as_deref()).into_iter();
            let named = rows.map(|(own, entry)| (format!("{prefix}{own}"), entry));
            named.collect::<Vec<_>>()
        })
    }

    /// Takes note of a plan, and of the hashes that making it brought to light. `scanned_at` is the
    /// file system's time before `tree` was listed.
    pub fn set_plan(&mut self, platform: &str, tree: &Tree, plan: &Plan<'_>, scanned_at: i64) {
        self.new.resize_with(tree.folders.len(), || Sections {
            files: (Vec::new(), Digest::of(&[])),
            plans: BTreeMap::new(),
        });
        let folders = (&mut self.new, &tree.folders, &plan.folders).into_par_iter();
        folders.for_each(|(sections, folder, slots)| {
            let files = folder.files.iter().map(|file| {
                let hash = file.lasting_hash(scanned_at)?;
                Some((ByteString(&file.stat), hash))
            });
            sections.files = encode(folder, files);
            let entries = slots.iter().map(|slot| slot.entry.as_ref());
            sections.plans.insert(platform.into(), encode(folder, entries));
        });
    }

    /// Writes the state, if a plan was made. Other `platforms` keep the plans that they had.
    pub fn save(mut self, tree: &Tree, platforms: &[&str], scanned_at: i64) -> Result<()> {
        let mut folders = std::mem::take(&mut self.new);
        if folders.is_empty() {
            return Ok(());
        }
        (&mut folders, &tree.folders).into_par_iter().for_each(|(sections, folder)| {
            let old = self.head.folders.get(&folder.prefix).into_iter();
            for (platform, &section) in old.flat_map(|old| &old.plans) {
                if platforms.contains(&platform.as_str()) && !sections.plans.contains_key(platform)
                {
                    let kept =
                        self.read(section).map(|bytes| (platform.clone(), (bytes, section.hash)));
                    sections.plans.extend(kept);
                }
            }
        });

        let mut head =
            Head { summaries: std::mem::take(&mut self.head.summaries), ..Head::default() };
        head.summaries.retain(|name, _| platforms.contains(&name.as_str()));
        let ignored = tree.ignored.files();
        let ignored = ignored
            .filter_map(|file| Some((&file.name, (file.stat, file.lasting_hash(scanned_at)?))));
        let ignored = postcard::to_stdvec(&ignored.collect::<Vec<_>>());
        let ignored = ignored.expect("the engine's types serialize");
        let (mut body, mut offset) = (vec![ignored.as_slice()], ignored.len() as u64);
        head.ignored_files = Some(Section { offset: 0, len: offset, hash: Digest::of(&ignored) });
        for (folder, sections) in tree.folders.iter().zip(&folders) {
            let encoded = [&sections.files].into_iter().chain(sections.plans.values());
            let mut placed = encoded.map(|(bytes, hash)| {
                let len = bytes.len() as u64;
                body.push(bytes.as_slice());
                offset += len;
                Section { offset: offset - len, len, hash: *hash }
            });
            let files = placed.next().expect("the files come first");
            let plans = sections.plans.keys().cloned().zip(placed).collect();
            head.folders.insert(folder.prefix.clone(), Sections { files, plans });
        }
        let head = postcard::to_stdvec(&head).expect("the engine's types serialize");
        let (len, hash) = ((head.len() as u64).to_le_bytes(), Digest::of(&head));
        // Windows cannot replace a file that is open.
        self.body = None;
        let parts = [&[&MAGIC[..], &len, &hash.0, &head][..], &body].concat();
        disk::replace(&self.path, &parts, Durability::Disposable)
    }

    /// The files of `folder` whose stat is unchanged, with the hashes that they had.
    fn known_hashes<'t>(&self, folder: &'t Folder) -> Vec<(&'t SourceFile, SourceHashes)> {
        let sections = self.head.folders.get(&folder.prefix);
        let bytes = sections.and_then(|sections| self.read(sections.files));
        let known = by_file::<(&[u8], SourceHashes)>(folder, bytes.as_deref());
        let files = folder.files.iter().zip(known).filter_map(|(file, known)| {
            let (stat, hash) = known?;
            (stat == bytemuck::bytes_of(&file.stat)).then_some((file, hash))
        });
        files.collect()
    }

    fn read_plan(&self, prefix: &str, platform: &str) -> Option<Vec<u8>> {
        self.read(*self.head.folders.get(prefix)?.plans.get(platform)?)
    }

    fn read(&self, section: Section) -> Option<Vec<u8>> {
        let (file, body) = self.body.as_ref()?;
        let start = body.start.checked_add(section.offset)?;
        (start.checked_add(section.len)? <= body.end).then_some(())?;
        let bytes = disk::read_at(file, start, section.len as usize).ok()?;
        (Digest::of(&bytes) == section.hash).then_some(bytes)
    }
}

/// Stores a stat as its bytes, which is quicker to write and to compare than four integers.
struct ByteString<'a>(&'a Stat);

impl Serialize for ByteString<'_> {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_bytes(bytemuck::bytes_of(self.0))
    }
}

fn read_head(path: &Path) -> Option<(Head, (File, std::ops::Range<u64>))> {
    let file = disk::open(path).ok()?;
    let file_len = file.metadata().ok()?.len();
    let preamble = disk::read_at(&file, 0, PREAMBLE_LEN).ok()?;
    let (len, hash) = preamble.strip_prefix(&MAGIC)?.split_first_chunk()?;
    let len = Some(u64::from_le_bytes(*len)).filter(|&len| len <= file_len)?;
    let bytes = disk::read_at(&file, PREAMBLE_LEN as u64, len as usize).ok()?;
    (Digest::of(&bytes).0 == hash).then_some(())?;
    let head = postcard::from_bytes(&bytes).ok()?;
    Some((head, (file, PREAMBLE_LEN as u64 + len..file_len)))
}

/// A section with the values that the files of `folder` have, in step with them.
fn encode<T: Serialize>(folder: &Folder, values: impl Iterator<Item = Option<T>>) -> Encoded {
    let own_names = folder.files.iter().map(|file| &file.name[folder.prefix.len()..]);
    let rows: Vec<_> =
        own_names.zip(values).filter_map(|(own, value)| Some((own, value?))).collect();
    let bytes = postcard::to_extend(&rows, Vec::with_capacity(rows.len() * 112));
    let bytes = bytes.expect("the engine's types serialize");
    let hash = Digest::of(&bytes);
    (bytes, hash)
}

fn rows<'b, T: Deserialize<'b>>(section: Option<&'b [u8]>) -> Vec<(&'b str, T)> {
    section.and_then(|bytes| postcard::from_bytes(bytes).ok()).unwrap_or_default()
}

/// The values of a section, in step with the files that `folder` has now.
fn by_file<'b, T: Deserialize<'b>>(folder: &Folder, section: Option<&'b [u8]>) -> Vec<Option<T>> {
    let mut rows = rows(section).into_iter().peekable();
    let values = folder.files.iter().map(|file| {
        let own = &file.name[folder.prefix.len()..];
        while rows.next_if(|&(name, _)| name < own).is_some() {}
        rows.next_if(|&(name, _)| name == own).map(|(_, value)| value)
    });
    values.collect()
}
