//! Writes the file that `-o` names, and refuses to replace one that the user would miss.

use std::{
    fs::{self, File},
    io::Read,
    path::Path,
};

use super::Failure;
use crate::{
    Error,
    config::{self, Config},
    disk::{self, Durability},
    error::IoContext,
    plan::Input,
    scan::{self, Stat},
    state::State,
};

/// Refuses to replace a project's settings, its sources, or a file of its builds or its cache.
pub(super) fn keep_project(config: &Config, output: &Path) -> Result<(), Failure> {
    let Some(stat) = Stat::of_path(output).filter(|_| output.is_file()) else {
        return Ok(());
    };
    let is_in = |folder: &Path| lies_in(output, folder);
    // An allowed folder that holds the whole project also holds the reports that were written there.
    let allowed = config.allowed_folders.iter().map(|folder| &folder.path);
    let mut libraries = allowed.filter(|folder| !lies_in(&config.path, folder));
    let is_in_output = is_in(&config.output);

    let what = if output.ends_with(config::FILE_NAME) || Stat::of_path(&config.path) == Some(stat) {
        "a project's settings"
    } else if is_in(&config.cache) || (is_in_output && is_of_a_build(output)) {
        "a file of a build or of the cache"
    } else if !is_in_output
        && (is_in(&config.source)
            || libraries.any(|folder| is_in(folder))
            || is_source_by_stat(config, stat))
    {
        "a source"
    } else {
        return Ok(());
    };
    Err(refusal(output, what))
}

/// Refuses to replace anything but a patch. This needs no project, as `patch` has none.
pub(super) fn keep_all_but_patches(output: &Path) -> Result<(), Failure> {
    let start = start_of(output);
    if start.is_empty() || start == b"LODE-PAT" {
        return Ok(());
    }
    Err(refusal(output, "a source or another file that is no patch"))
}

pub(super) fn save(output: &Path, bytes: &[u8]) -> Result<(), Failure> {
    make_folder_of(output)?;
    // A link, a pipe or a device is written through. A file is replaced in one step, which spares
    // the old one if the disk is full, and any hard link to it.
    if fs::symlink_metadata(output).is_ok_and(|found| !found.is_file()) {
        return Ok(fs::write(output, bytes).or_cannot("write", output)?);
    }
    Ok(disk::replace(output, &[bytes], Durability::Disposable)?)
}

pub(super) fn make_folder_of(output: &Path) -> Result<(), Failure> {
    let folder = output.parent().unwrap_or(Path::new(""));
    Ok(fs::create_dir_all(folder).or_cannot("create", folder)?)
}

/// A file with a source's stat is that source under another path, as through a link. Outside the
/// source folder, the files that the last cook read count as sources.
fn is_source_by_stat(config: &Config, stat: Stat) -> bool {
    let was_read = |name: &str| {
        let (state, read) = (State::load(&config.cache), Input::File(name.into()));
        let platforms = config.platforms.iter();
        let mut entries = platforms.flat_map(|platform| state.all_entries(&platform.name));
        entries.any(|(_, entry)| entry.record.inputs.iter().any(|(input, _)| *input == read))
    };
    scan::scan(config).is_ok_and(|tree| {
        let mut same = tree.files().filter(|file| file.stat == stat);
        same.any(|file| !scan::is_outside(&file.name) || was_read(&file.name))
    })
}

/// Whether `file` is in `folder`, or is reached through it.
fn lies_in(file: &Path, folder: &Path) -> bool {
    let (Ok(file), Ok(folder)) = (std::path::absolute(file), folder.canonicalize()) else {
        return false;
    };
    // What comes before a `..` may have been left again.
    let mut way = file.ancestors().take_while(|path| !path.ends_with(".."));
    way.any(|path| path.canonicalize().is_ok_and(|it| it.starts_with(&folder)))
}

fn is_of_a_build(path: &Path) -> bool {
    start_of(path).starts_with(b"LODE-")
}

/// The first bytes of a file, which hold the magic; none if it is no file that can be read.
fn start_of(path: &Path) -> Vec<u8> {
    let mut start = Vec::new();
    if path.is_file() {
        let _ = File::open(path).and_then(|file| file.take(8).read_to_end(&mut start));
    }
    start
}

fn refusal(output: &Path, what: &str) -> Failure {
    let message = format!("{} is {what}, and would be lost", output.display());
    Failure::usage(Error::new("overwrites-source", message).help("name another file"))
}
