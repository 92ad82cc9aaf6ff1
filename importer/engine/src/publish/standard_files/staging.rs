//! Changes a folder's files all together, or not at all.
//!
//! New files are written to a hidden folder and synced. Writing the journal there is the step that
//! decides: before it the old build is untouched, and after it whoever next holds the lock finishes the
//! renames. The manifest moves after the files that it lists and before any that it drops are deleted.

use std::{
    collections::BTreeSet,
    fs, io,
    path::{Path, PathBuf},
};

use serde::{Deserialize, Serialize};

use super::{
    ownership::{Removal, Removals},
    paths::{self, folders_of},
};
use crate::{
    Result,
    files::{
        Stat,
        disk::{self, Durability},
    },
    messages::IoContext,
};

const JOURNAL: &str = "journal";
const STAGED_MANIFEST: &str = "manifest";

#[derive(Serialize, Deserialize)]
struct Journal {
    in_the_way: Vec<Removal>,
    /// The number of each staged file, and its path.
    moves: Vec<(usize, String)>,
    removals: Vec<Removal>,
}

/// The files of a build that is not live yet. Dropping it deletes them.
pub(super) struct Staging<'a> {
    folder: &'a Path,
}

impl<'a> Staging<'a> {
    /// The caller holds the folder's lock, and has [recovered](recover) it.
    pub fn new(folder: &'a Path) -> Self {
        Self { folder }
    }

    /// Keeps `bytes` for the file at `path`.
    pub fn add(&self, number: usize, path: &str, bytes: &[u8]) -> Result<()> {
        self.write(&number.to_string(), bytes).or_cannot("write", &self.folder.join(path))
    }

    fn write(&self, name: &str, bytes: &[u8]) -> io::Result<()> {
        fs::create_dir_all(hidden(self.folder))?;
        fs::write(hidden(self.folder).join(name), bytes)
    }

    /// Makes the staged files live, with `manifest` if that is new.
    pub fn commit(
        self,
        moves: Vec<(usize, String)>,
        removals: Removals,
        manifest: Option<&[u8]>,
    ) -> Result<()> {
        let hidden = hidden(self.folder);
        fs::create_dir_all(&hidden).or_cannot("create", &hidden)?;
        let mut staged: Vec<_> =
            moves.iter().map(|(one, _)| hidden.join(one.to_string())).collect();
        if let Some(bytes) = manifest {
            let written = self.write(STAGED_MANIFEST, bytes);
            written.or_cannot("write", &self.folder.join(disk::MANIFEST))?;
            staged.push(hidden.join(STAGED_MANIFEST));
        }
        disk::sync_many(&[staged, vec![hidden.clone()]].concat())?;

        let journal = Journal { in_the_way: removals.in_the_way, moves, removals: removals.others };
        let bytes = postcard::to_stdvec(&journal).expect("the engine's types serialize");
        disk::replace(&hidden.join(JOURNAL), &[&bytes], Durability::Synced)?;
        disk::sync_folder(&hidden)?;
        disk::sync_folder(self.folder)?;
        journal.apply(self.folder)
    }
}

impl Drop for Staging<'_> {
    fn drop(&mut self) {
        if !is_interrupted(self.folder) {
            // What stays is deleted by the next cook.
            let _ = fs::remove_dir_all(hidden(self.folder));
        }
    }
}

impl Journal {
    /// Each step can be taken again after a crash.
    fn apply(&self, folder: &Path) -> Result<()> {
        let hidden = hidden(folder);
        remove(folder, &self.in_the_way)?;
        for (number, path) in &self.moves {
            move_if_staged(&hidden.join(number.to_string()), &folder.join(path))?;
        }
        // After a power cut too, the manifest must list no file that is not there.
        let changed: BTreeSet<_> =
            self.moves.iter().flat_map(|(_, path)| folders_of(path)).collect();
        let changed = changed.into_iter().map(|inner| folder.join(inner));
        disk::sync_many(&changed.chain([folder.to_owned()]).collect::<Vec<_>>())?;
        move_if_staged(&hidden.join(STAGED_MANIFEST), &folder.join(disk::MANIFEST))?;
        disk::sync_folder(folder)?;
        remove(folder, &self.removals)?;
        let journal = hidden.join(JOURNAL);
        disk::remove_file(&journal).or_cannot("delete", &journal)
    }

    fn stays_inside(&self) -> bool {
        let removed = self.in_the_way.iter().chain(&self.removals).map(|(path, _)| path);
        removed.chain(self.moves.iter().map(|(_, path)| path)).all(|path| paths::is_inside(path))
    }
}

fn hidden(folder: &Path) -> PathBuf {
    folder.join(disk::STAGING)
}

/// Whether a cook has stopped, or is still busy, between the journal and the last rename.
pub(super) fn is_interrupted(folder: &Path) -> bool {
    hidden(folder).join(JOURNAL).exists()
}

/// Finishes the changes that a killed cook had decided on, and deletes those that it had not.
/// The caller holds the folder's lock.
pub(super) fn recover(folder: &Path) -> Result<()> {
    let hidden = hidden(folder);
    if is_interrupted(folder) {
        let path = hidden.join(JOURNAL);
        let journal = postcard::from_bytes(&disk::read(&path).or_cannot("read", &path)?);
        if let Some(journal) = journal.ok().filter(Journal::stays_inside) {
            journal.apply(folder)?;
        }
    }
    match fs::remove_dir_all(&hidden) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(()),
        removed => removed.or_cannot("delete", &hidden),
    }
}

fn move_if_staged(staged: &Path, path: &Path) -> Result<()> {
    if !staged.exists() {
        return Ok(());
    }
    let parent = path.parent().unwrap_or(path);
    fs::create_dir_all(parent).or_cannot("create", parent)?;
    disk::rename(staged, path).or_cannot("replace", path)
}

/// Deletes the files that are as they were, and the folders that this leaves empty.
pub(super) fn remove(folder: &Path, removals: &[Removal]) -> Result<()> {
    for (path, stat) in removals {
        let whole = folder.join(path);
        // Deleting one hard link changes the stat of the others, but not their data's time.
        let is_same = |now: Stat| Stat { changed: stat.changed, ..now } == *stat;
        if Stat::of_path(&whole).is_some_and(is_same) {
            disk::remove_file(&whole).or_cannot("delete", &whole)?;
        }
    }
    let folders: BTreeSet<_> = removals.iter().flat_map(|(path, _)| folders_of(path)).collect();
    for inner in folders.into_iter().rev() {
        // This fails, as it should, on a folder that holds anything.
        let _ = fs::remove_dir(folder.join(inner));
    }
    Ok(())
}
