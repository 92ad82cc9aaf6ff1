//! Ignored folders, each of which is listed only when an import first looks into it.
//!
//! They may be huge, and hold no sources. But other sources may read their files, so a cook notes
//! which ones it has consulted, and the next cook lists those again before it calls a build fresh.

use std::{
    collections::HashMap,
    sync::{
        OnceLock,
        atomic::{AtomicBool, Ordering::Relaxed},
    },
};

use super::{
    File, Folder,
    list::{Lister, Subfolder},
};
use crate::files::{Digest, SourceHashes, Stat, names};

pub(crate) struct IgnoredFolders {
    lister: Lister,
    /// Those that lie in a folder which is not ignored, sorted by prefix.
    tops: Vec<IgnoredFolder>,
    /// The hashes that the last cook knew, by name.
    remembered: OnceLock<HashMap<String, (Stat, SourceHashes)>>,
}

struct IgnoredFolder {
    at: Subfolder,
    lower_prefix: String,
    /// `None` inside if it cannot be listed.
    listed: OnceLock<Option<(Folder, Vec<IgnoredFolder>)>>,
    is_consulted: AtomicBool,
}

/// The prefixes of the ignored folders that a cook has consulted, each with a hash of its listing.
pub(crate) type Consulted = Vec<(String, Digest)>;

impl IgnoredFolders {
    pub(super) fn new(lister: Lister, tops: Vec<Subfolder>) -> Self {
        Self { tops: unlisted(&lister, tops), lister, remembered: OnceLock::new() }
    }

    /// Offers hashes for the files whose stats turn out to be unchanged.
    pub fn remember(&self, hashes: impl Iterator<Item = (String, (Stat, SourceHashes))>) {
        self.remembered.get_or_init(|| hashes.collect());
    }

    pub fn consulted(&self) -> Consulted {
        let folders = self.all_consulted().into_iter();
        let digests = folders.map(|folder| (folder.at.prefix.clone(), self.digest(folder)));
        digests.collect()
    }

    /// Whether the folders that an earlier cook consulted are as it found them.
    pub fn are_unchanged(&self, consulted: &Consulted) -> bool {
        consulted.iter().all(|(prefix, digest)| {
            let folder = self.find(prefix, |folder| self.list(folder));
            folder.is_some_and(|folder| self.digest(folder) == *digest)
        })
    }

    /// Counts the folders that an earlier cook consulted as consulted by this one too.
    pub fn consult_again(&self, consulted: &Consulted) {
        for (prefix, _) in consulted {
            self.folder(prefix);
        }
    }

    /// The files of the folders that have been consulted.
    pub fn files(&self) -> impl Iterator<Item = &File> {
        self.folders().flat_map(|folder| &folder.files).inspect(|file| self.recall_hash(file))
    }

    pub(super) fn folders(&self) -> impl Iterator<Item = &Folder> {
        let listed = self.all_consulted().into_iter().filter_map(|folder| self.list(folder));
        listed.map(|(folder, _)| folder)
    }

    pub fn top_prefixes(&self) -> Vec<&str> {
        prefixes(&self.tops)
    }

    pub(super) fn folder(&self, prefix: &str) -> Option<&Folder> {
        let folder = self.find(prefix, |folder| self.consult(folder))?;
        Some(&self.consult(folder)?.0)
    }

    /// The folder with this prefix, and with `is_deep` all that are in it.
    pub(super) fn folders_from(&self, prefix: &str, is_deep: bool) -> Vec<&Folder> {
        let mut open = Vec::from_iter(self.find(prefix, |folder| self.consult(folder)));
        let mut found = Vec::new();
        while let Some(next) = open.pop() {
            if let Some((folder, children)) = self.consult(next) {
                found.push(folder);
                open.extend(children.iter().filter(|_| is_deep));
            }
        }
        found
    }

    pub(super) fn file(&self, name: &str) -> Option<(&Folder, &File)> {
        let folder = self.folder(names::prefix(name))?;
        let file = folder.file(name)?;
        self.recall_hash(file);
        Some((folder, file))
    }

    fn recall_hash(&self, file: &File) {
        let remembered = self.remembered.get().and_then(|hashes| hashes.get(&file.name));
        if let Some(&(_, hash)) = remembered.filter(|(stat, _)| *stat == file.stat) {
            file.hash.get_or_init(|| hash);
        }
    }

    /// The first name that is `lower` in lower case. Only the folders on the way are listed.
    pub(super) fn in_any_case(&self, lower: &str) -> Option<&String> {
        let folders = self.descend(|folder| lower.starts_with(&folder.lower_prefix));
        folders.into_iter().filter_map(|folder| self.consult(folder)?.0.in_any_case(lower)).min()
    }

    /// Goes down to the folder with this prefix, opening those above it with `open`.
    fn find<'s>(
        &'s self,
        prefix: &str,
        open: impl Fn(&'s IgnoredFolder) -> Option<&'s (Folder, Vec<IgnoredFolder>)>,
    ) -> Option<&'s IgnoredFolder> {
        let mut siblings = &self.tops;
        loop {
            // No sibling holds another, so only the last that sorts before `prefix` can hold that.
            let after = siblings.partition_point(|folder| folder.at.prefix.as_str() <= prefix);
            let folder = &siblings[after.checked_sub(1)?];
            if prefix.strip_prefix(&folder.at.prefix)?.is_empty() {
                return Some(folder);
            }
            siblings = &open(folder)?.1;
        }
    }

    fn all_consulted(&self) -> Vec<&IgnoredFolder> {
        self.descend(|folder| folder.is_consulted.load(Relaxed))
    }

    /// The folders that are wanted, and lie only in others that are.
    fn descend(&self, is_wanted: impl Fn(&IgnoredFolder) -> bool) -> Vec<&IgnoredFolder> {
        let (mut found, mut open) = (Vec::new(), vec![&self.tops]);
        while let Some(siblings) = open.pop() {
            for folder in siblings.iter().filter(|folder| is_wanted(folder)) {
                found.push(folder);
                open.extend(self.list(folder).map(|(_, children)| children));
            }
        }
        found
    }

    fn consult<'f>(&self, folder: &'f IgnoredFolder) -> Option<&'f (Folder, Vec<IgnoredFolder>)> {
        folder.is_consulted.store(true, Relaxed);
        self.list(folder)
    }

    fn list<'f>(&self, folder: &'f IgnoredFolder) -> Option<&'f (Folder, Vec<IgnoredFolder>)> {
        let listed = folder.listed.get_or_init(|| {
            let listed = self.lister.list(&folder.at).ok()?;
            let subfolders = unlisted(&self.lister, listed.listing.subfolders.clone());
            Some((listed, subfolders))
        });
        listed.as_ref()
    }

    fn digest(&self, folder: &IgnoredFolder) -> Digest {
        let listed = self.list(folder);
        Digest::of_value(&listed.map(|(folder, children)| (folder.digest, prefixes(children))))
    }
}

fn unlisted(lister: &Lister, mut folders: Vec<Subfolder>) -> Vec<IgnoredFolder> {
    folders.retain(|folder| lister.may_enter(folder) == Ok(true));
    folders.sort_by(|a, b| (&a.prefix, a.path()).cmp(&(&b.prefix, b.path())));
    folders.dedup_by(|a, b| a.prefix == b.prefix);
    let folders = folders.into_iter().map(|at| IgnoredFolder {
        lower_prefix: at.prefix.to_lowercase(),
        at,
        listed: OnceLock::new(),
        is_consulted: false.into(),
    });
    folders.collect()
}

fn prefixes(folders: &[IgnoredFolder]) -> Vec<&str> {
    folders.iter().map(|folder| &*folder.at.prefix).collect()
}
