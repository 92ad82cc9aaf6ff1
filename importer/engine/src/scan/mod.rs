//! The source folder as one cook sees it.
//!
//! Every question about which files exist is answered from this listing and never by the operating
//! system, so that case and Unicode are treated alike everywhere.

mod file;
mod ignored;
mod list;
mod snapshot;
mod stems;
mod walk;

use std::{
    collections::HashMap,
    path::PathBuf,
    sync::{Arc, OnceLock, atomic::AtomicBool},
};

use lodestone_formats::messages::nearest_name;
use parking_lot::Mutex;

pub(crate) use file::File;
pub(crate) use ignored::Consulted;
pub(crate) use snapshot::Snapshot;
pub(crate) use stems::key as stem_key;
pub(crate) use walk::{KnownFolders, file_system_time, rescan, scan};

use crate::{
    config::{Config, IgnoreMatches, NamePattern},
    files::{
        Digest,
        names::{self, file_name, is_outside},
    },
    messages::{Diagnostic, suggest::NameIndex},
};
use stems::{StemGroup, Stems};

/// The answer of [`Context::locate`](crate::Context::locate).
#[derive(Clone, Debug, PartialEq, Eq, serde::Serialize)]
#[non_exhaustive]
pub enum Located {
    /// The file exists.
    Found,
    /// It does not, but this name, which differs only by case, does.
    WrongCase(String),
    /// No such file exists.
    Missing,
}

pub(crate) struct Tree {
    /// Those that are not ignored, sorted by prefix.
    pub folders: Vec<Folder>,
    pub ignored: ignored::IgnoredFolders,
    /// The patterns that have matched a folder, or a file that was put to [`Tree::is_source`].
    pub ignore_matches: IgnoreMatches,
    pub diagnostics: Vec<Diagnostic>,
    // Few projects need these.
    by_lower_prefix: OnceLock<HashMap<String, Vec<usize>>>,
    stems: OnceLock<Stems>,
    stem_groups: Mutex<HashMap<String, Arc<StemGroup>>>,
    names: OnceLock<NameIndex>,
}

pub(crate) struct Folder {
    /// What the names of its files start with: `props/`, or nothing for the source folder.
    pub prefix: String,
    pub path: PathBuf,
    /// Sorted by name.
    pub files: Vec<File>,
    /// Hashes the names and stats of the files.
    pub digest: Digest,
    listing: list::Listing,
    was_read: AtomicBool,
    stems: OnceLock<Stems>,
}

impl Tree {
    /// Hashes all that the scan found: the name and stat of every file, and what it passed over.
    pub fn digest(&self) -> Digest {
        let digests: Vec<Digest> = self.folders.iter().map(|folder| folder.digest).collect();
        let diagnostics = self.diagnostics.iter();
        let skipped: Vec<_> = diagnostics.map(|one| (one.source(), one.code())).collect();
        Digest::of_value(&(digests, self.ignored.top_prefixes(), skipped))
    }

    /// The files that are in no ignored folder.
    pub fn files(&self) -> impl Iterator<Item = &File> {
        self.folders.iter().flat_map(|folder| &folder.files)
    }

    /// The files that were read, and that could differ from what was read under the same stat.
    pub fn unsettled(&self, scanned_at: i64) -> impl Iterator<Item = &File> {
        let folders = self.folders.iter().chain(self.ignored.folders());
        folders.flat_map(move |folder| folder.unsettled(scanned_at))
    }

    /// Whether the stats show which of the files that were read may have to be read again. They do not
    /// if one was swapped meanwhile, and the stats of ignored folders are not kept one by one.
    pub fn do_stats_tell(&self, scanned_at: i64) -> bool {
        let mut unsettled = self.unsettled(scanned_at);
        unsettled.all(|file| !file.was_elsewhere() && self.walked_file(&file.name).is_some())
    }

    pub fn file(&self, name: &str) -> Option<(&Folder, &File)> {
        self.walked_file(name).or_else(|| self.ignored.file(name))
    }

    /// [`Tree::file`] for a file that is in no ignored folder.
    pub fn walked_file(&self, name: &str) -> Option<(&Folder, &File)> {
        let folder = self.walked_folder(names::prefix(name))?;
        Some((folder, folder.file(name)?))
    }

    /// The positions of a file's folder among [`Tree::folders`], and of the file in that.
    pub fn position(&self, name: &str) -> Option<(usize, usize)> {
        let folder = self.folder_position(names::prefix(name))?;
        Some((folder, self.folders[folder].position(name)?))
    }

    pub fn folder_position(&self, prefix: &str) -> Option<usize> {
        self.folders.binary_search_by(|folder| folder.prefix.as_str().cmp(prefix)).ok()
    }

    /// Whether one of [`Tree::files`] may be cooked by itself, and not only be read by others.
    pub fn is_source(&self, config: &Config, file: &File) -> bool {
        !is_outside(&file.name) && !self.is_ignored(config, &file.name)
    }

    pub fn locate(&self, name: &str) -> Located {
        if self.file(name).is_some() {
            return Located::Found;
        }
        let lower = name.to_lowercase();
        let other = self.in_any_case(&lower).or_else(|| self.ignored.in_any_case(&lower));
        other.cloned().map_or(Located::Missing, Located::WrongCase)
    }

    pub fn list(&self, folder: &str) -> Vec<String> {
        let prefix = match folder.trim_end_matches('/') {
            "" => String::new(),
            folder => format!("{folder}/"),
        };
        let folder = self.walked_folder(&prefix).or_else(|| self.ignored.folder(&prefix));
        folder.into_iter().flat_map(|folder| &folder.files).map(|file| file.name.clone()).collect()
    }

    /// The files that match, sorted. A pattern reaches an ignored folder, or one outside the source
    /// folder, only by starting in it.
    pub fn glob(&self, pattern: &NamePattern) -> Vec<String> {
        let base = NamePattern::base_of(&pattern.text);
        let first = self.folders.partition_point(|folder| folder.prefix.as_str() < base);
        let walked = self.folders[first..].iter().take_while(|one| one.prefix.starts_with(base));
        let walked = walked.filter(|folder| is_outside(&folder.prefix) == is_outside(base));
        let rest = &pattern.text[base.len()..];
        let ignored = self.ignored.folders_from(base, rest.contains('/') || rest.contains("**"));
        let names = walked.chain(ignored).flat_map(|folder| &folder.files).map(|file| &file.name);
        let mut names: Vec<_> = names.filter(|name| pattern.matches(name)).cloned().collect();
        names.sort();
        names
    }

    /// The files with a stem that are not ignored. A search is a guess, and must ship nothing that the
    /// user has kept out.
    pub fn with_stem(&self, config: &Config, stem: &str) -> Arc<StemGroup> {
        let mut groups = self.stem_groups.lock();
        let group = groups.entry(stems::key(stem)).or_insert_with(|| {
            let names = self.stems().get(stem).iter().filter(|name| !self.is_ignored(config, name));
            Arc::new(StemGroup::new(names.cloned().collect()))
        });
        Arc::clone(group)
    }

    /// The file that was probably meant by a name that none has.
    pub fn nearest(&self, name: &str) -> Option<&str> {
        let index = || NameIndex::new(self.files().map(|file| file.name.as_str()));
        nearest_name(name, self.names.get_or_init(index).around(name))
    }

    /// What has to be mended for a file that is missing: the file, or its folder if that is gone
    /// and the file's own name turns up in another.
    pub fn why_missing<'n>(&self, name: &'n str) -> &'n str {
        let namesakes = self.stems().get(names::stem(name));
        let is_moved = namesakes.iter().any(|other| file_name(other) == file_name(name));
        let mut prefixes = name.match_indices('/').map(|(slash, _)| &name[..=slash]);
        let gone = prefixes.find(|prefix| self.walked_folder(prefix).is_none());
        gone.filter(|_| is_moved).unwrap_or(name)
    }

    /// The first name that is `lower` in lower case. Only the folders that could hold it are searched.
    fn in_any_case(&self, lower: &str) -> Option<&String> {
        let by_lower_prefix = self.by_lower_prefix.get_or_init(|| {
            let mut positions = HashMap::<_, Vec<_>>::new();
            for (position, folder) in self.folders.iter().enumerate() {
                positions.entry(folder.prefix.to_lowercase()).or_default().push(position);
            }
            positions
        });
        let folders = by_lower_prefix.get(names::prefix(lower))?.iter();
        folders.filter_map(|&folder| self.folders[folder].in_any_case(lower)).min()
    }

    fn is_ignored(&self, config: &Config, name: &str) -> bool {
        !is_outside(name) && config.ignore.excludes(name, false, &self.ignore_matches)
    }

    fn stems(&self) -> &Stems {
        self.stems.get_or_init(|| Stems::of(self.files()))
    }

    fn walked_folder(&self, prefix: &str) -> Option<&Folder> {
        Some(&self.folders[self.folder_position(prefix)?])
    }
}

impl Folder {
    fn file(&self, name: &str) -> Option<&File> {
        Some(&self.files[self.position(name)?])
    }

    fn position(&self, name: &str) -> Option<usize> {
        self.files.binary_search_by(|file| file.name.as_str().cmp(name)).ok()
    }

    fn in_any_case(&self, lower: &str) -> Option<&String> {
        self.stems.get_or_init(|| Stems::of(self.files.iter())).in_any_case(lower)
    }
}
