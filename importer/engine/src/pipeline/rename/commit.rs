//! Writes a move, all or nothing.
//!
//! Each file's new text and a link to its old text are first put beside it, under hidden names. After
//! that there are only renames, which need no room on the disk and can be taken back. The source itself
//! moves last, so after a kill the same command finishes the job.

use std::{
    collections::HashSet,
    fs, io,
    path::{Path, PathBuf},
};

use super::{FileChange, ends::Ends};
use crate::{
    Error, Result,
    files::disk::{self, Durability},
    messages::IoContext,
};

/// A file that is ready to be replaced.
struct Staged {
    path: PathBuf,
    new: PathBuf,
    old: PathBuf,
}

pub(super) fn commit(changes: &[FileChange], ends: &Ends) -> Result<()> {
    let (mut staged, mut replaced) = (Vec::new(), 0);
    let missing_folders: Vec<_> =
        ends.to.ancestors().skip(1).take_while(|path| !path.exists()).collect();
    let real_from =
        ends.from.canonicalize().ok().filter(|_| ends.from.is_dir() && !ends.from.is_symlink());
    let mut attempt = || {
        let mut seen = HashSet::new();
        for (number, change) in changes.iter().enumerate() {
            // A link is written through, and only once.
            let path = change.path.canonicalize().or_cannot("find", &change.path)?;
            if seen.insert(path.clone()) {
                staged.push_mut(Staged::beside(path, number)).write(change)?;
            }
        }
        for file in &staged {
            disk::rename(&file.new, &file.path).or_cannot("write", &file.path)?;
            replaced += 1;
        }
        let folder = ends.to.parent().unwrap_or(&ends.to);
        fs::create_dir_all(folder).or_cannot("create", folder)?;
        ends.check_free()?;
        move_source(ends).or_cannot("move", &ends.from)
    };
    let mut result = attempt();

    if result.is_err() {
        missing_folders.iter().for_each(|folder| drop(fs::remove_dir(folder)));
    }
    for (number, file) in staged.iter().enumerate() {
        let _ = disk::remove_file(&file.new);
        match &result {
            Err(error) if number < replaced => {
                if disk::rename(&file.old, &file.path).is_err() {
                    let (path, old) = (file.path.display(), file.old.display());
                    let message = format!("{error}; the old text of {path} is left in {old}");
                    result = Err(Error::new("io", message));
                }
            }
            Err(_) => drop(disk::remove_file(&file.old)),
            Ok(()) => {
                // Those in a folder that has moved went with it.
                let inner = real_from.as_ref().and_then(|from| file.old.strip_prefix(from).ok());
                let _ =
                    disk::remove_file(&inner.map_or(file.old.clone(), |inner| ends.to.join(inner)));
            }
        }
    }
    result
}

/// Wine, and FAT under Linux, do nothing for a rename to the same name in another case. It then takes
/// two steps.
fn move_source(ends: &Ends) -> io::Result<()> {
    disk::rename(&ends.from, &ends.to)?;
    if !ends.is_case_still_to_change() {
        return Ok(());
    }
    let between = ends.to.with_added_extension(format!("lodestone-mv-{}", std::process::id()));
    disk::rename(&ends.from, &between)?;
    disk::rename(&between, &ends.to).inspect_err(|_| drop(disk::rename(&between, &ends.from)))
}

impl Staged {
    fn beside(path: PathBuf, number: usize) -> Self {
        let process = std::process::id();
        let hidden =
            |ending| path.with_file_name(format!(".lodestone-mv-{process}-{number}.{ending}"));
        Self { new: hidden("new"), old: hidden("old"), path }
    }

    fn write(&self, change: &FileChange) -> Result<()> {
        let path: &Path = &self.path;
        let permissions = fs::metadata(path).or_cannot("read", path)?.permissions();
        if permissions.readonly() {
            let message = format!("`{}` has a reference to change, and is read-only", change.name);
            return Err(Error::new("io", message).help("check it out, or make it writable"));
        }
        if disk::read(path).or_cannot("read", path)? != *change.old {
            let message = format!("`{}` has changed since it was read", change.name);
            return Err(Error::new("io", message).help("try again"));
        }
        disk::replace(&self.new, &[&change.new], Durability::Synced)?;
        fs::set_permissions(&self.new, permissions).or_cannot("write", path)?;
        let kept = fs::hard_link(path, &self.old).or_else(|_| fs::copy(path, &self.old).map(drop));
        kept.or_cannot("write", &self.old)
    }
}
