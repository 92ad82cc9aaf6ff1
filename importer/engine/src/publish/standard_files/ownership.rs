//! Tells the importer's files from the user's, in a folder that may hold both.
//!
//! The importer may replace what its manifest lists. It deletes a file only if that still has the
//! bytes that it wrote, and it never goes through a link.

use std::{
    collections::{HashMap, HashSet},
    fs::{self, FileType},
    io::Read,
    path::Path,
};

use lodestone_formats::BlobHash;
use rayon::prelude::*;

use super::{
    ledger::Ledger,
    manifest::Listing,
    paths::{folded, folders_of},
};
use crate::{
    Error, Result,
    files::{Stat, disk},
    messages::IoContext,
};

/// The files that earlier cooks have left in a folder.
pub(super) struct OwnFiles<'a> {
    folder: &'a Path,
    by_path: HashMap<&'a str, OwnFile>,
}

struct OwnFile {
    hash: String,
    /// The stat that it had when it had that hash.
    stat: Option<Stat>,
    is_in_manifest: bool,
}

/// A file to delete, if it still has this stat.
pub(super) type Removal = (String, Stat);

/// The files that a new build lacks.
#[derive(Default)]
pub(super) struct Removals {
    /// Those that stand where a new file or folder goes, at least where case is ignored.
    pub in_the_way: Vec<Removal>,
    pub others: Vec<Removal>,
}

impl<'a> OwnFiles<'a> {
    /// With `trusts_stats`, a file whose stat is the ledger's is not hashed.
    pub fn new(
        folder: &'a Path,
        listing: &'a Listing,
        ledger: Option<&'a Ledger>,
        trusts_stats: bool,
    ) -> Self {
        let mut by_path = HashMap::new();
        for file in ledger.into_iter().flat_map(Ledger::files) {
            let hash = BlobHash::from(file.content.hash).to_string();
            let stat = file.stat.filter(|_| trusts_stats);
            by_path.insert(file.path.as_str(), OwnFile { hash, stat, is_in_manifest: false });
        }
        for listed in listing.values() {
            let known = by_path.get(listed.file.as_str()).filter(|own| own.hash == listed.hash);
            let (hash, stat) = (listed.hash.clone(), known.and_then(|own| own.stat));
            by_path.insert(&listed.file, OwnFile { hash, stat, is_in_manifest: true });
        }
        Self { folder, by_path }
    }

    /// The stat of the plain file at `path`, if an earlier cook has left one there and it has `hash`.
    /// A user's file with the same bytes does not count, or it would later be deleted.
    pub fn holding(&self, path: &str, hash: &str) -> Option<Stat> {
        let own = self.by_path.get(path)?;
        let whole = self.folder.join(path);
        let stat = Stat::of_path(&whole)?;
        if own.stat == Some(stat) {
            return (own.hash == hash).then_some(stat);
        }
        (self.is_plain_file(path) && hash_of(&whole).is_ok_and(|found| found == hash))
            .then_some(stat)
    }

    /// The stat of a file that may be deleted. One that has been moved behind a link may not.
    fn as_written(&self, path: &str) -> Option<Stat> {
        self.holding(path, &self.by_path.get(path)?.hash).filter(|_| self.is_plain_file(path))
    }

    fn is_plain_file(&self, path: &str) -> bool {
        self.type_of(path).is_some_and(|found| found.is_file())
            && self.obstacle_above(path).is_none()
    }

    /// What has to go, so that only the files at `wanted` are left.
    pub fn removals(&self, wanted: &[&str]) -> Removals {
        let is_wanted: HashSet<&str> = wanted.iter().copied().collect();
        let gone = self.by_path.par_iter().filter(|(path, _)| !is_wanted.contains(*path));
        let gone = gone.filter_map(|(&path, _)| Some((path.to_owned(), self.as_written(path)?)));
        let gone: Vec<Removal> = gone.collect();
        if gone.is_empty() {
            return Removals::default();
        }
        let files: HashSet<_> = wanted.iter().map(|path| folded(path)).collect();
        let folders: HashSet<_> = wanted.iter().flat_map(|path| folders_of(path)).collect();
        let folded_folders: HashSet<_> = folders.iter().map(|folder| folded(folder)).collect();
        let is_taken = |path: &str| {
            let path = folded(path);
            files.contains(&path) || folded_folders.contains(&path)
        };
        let (in_the_way, others) = gone.into_iter().partition(|(path, _)| {
            let mut leaving = folders_of(path).filter(|folder| !folders.contains(folder));
            is_taken(path) || leaving.any(is_taken)
        });
        Removals { in_the_way, others }
    }

    /// Refuses to put a file at `path` if anything of the user's is there, or in the way.
    /// `leaving` has the stats of the files that go first, by their folded paths.
    pub fn check_free(&self, path: &str, leaving: &HashMap<String, Stat>) -> Result<()> {
        let is_leaving = |path: &str| {
            let stat = Stat::of_path(&self.folder.join(path));
            leaving.get(&folded(path)).is_some_and(|&known| Some(known) == stat)
        };
        let obstacle = match (self.obstacle_above(path), self.type_of(path)) {
            (Some(above), _) => Some(above).filter(|above| !is_leaving(above)),
            (None, None) => None,
            (None, Some(found)) => {
                let is_own = self.by_path.get(path).is_some_and(|own| own.is_in_manifest)
                    || self.as_written(path).is_some();
                let is_free = if found.is_dir() {
                    self.empties(path, &is_leaving)
                } else {
                    found.is_file() && (is_own || is_leaving(path))
                };
                Some(path).filter(|_| !is_free)
            }
        };
        obstacle.map_or(Ok(()), |obstacle| Err(in_the_way(&self.folder.join(obstacle))))
    }

    /// Whether the folder at `path` holds files, and only ones that are leaving.
    fn empties(&self, path: &str, is_leaving: &dyn Fn(&str) -> bool) -> bool {
        let entries = disk::list(&self.folder.join(path)).unwrap_or_default();
        let mut names = entries.iter().map(|entry| entry.file_name().unwrap_or_default());
        !entries.is_empty()
            && names.all(|name| {
                let inner = format!("{path}/{}", name.display());
                let is_folder = self.type_of(&inner).is_some_and(|found| found.is_dir());
                if is_folder { self.empties(&inner, is_leaving) } else { is_leaving(&inner) }
            })
    }

    /// The outermost of the folders of `path` that is a file or a link instead.
    fn obstacle_above<'p>(&self, path: &'p str) -> Option<&'p str> {
        folders_of(path).find(|folder| self.type_of(folder).is_some_and(|found| !found.is_dir()))
    }

    fn type_of(&self, path: &str) -> Option<FileType> {
        Some(fs::symlink_metadata(self.folder.join(path)).ok()?.file_type())
    }
}

pub(super) fn in_the_way(path: &Path) -> Error {
    let message = format!("{} is in the way, and the importer did not write it", path.display());
    Error::new("output-occupied", message)
        .help("move or delete it, or give `output` a folder of its own")
        .caused_by(path.display().to_string())
}

/// The hash of a file, as a manifest gives it.
pub(super) fn hash_of(path: &Path) -> Result<String> {
    let mut hasher = blake3::Hasher::new();
    let hashed =
        disk::open(path).and_then(|mut file| hasher.update_reader(file.by_ref()).map(drop));
    hashed.or_cannot("read", path)?;
    Ok(hasher.finalize().to_string())
}
