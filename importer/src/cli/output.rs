//! Writes the file that `-o` names, and refuses to replace one that the user would miss.

use std::{
    fs::{self, File},
    io::{Read, Write},
    path::{Path, PathBuf},
};

use lodestone_engine::{
    Error, IoContext, Pipeline, SETTINGS_FILE, StandardFiles, write_atomically,
};

use super::Failure;

/// Refuses to replace a project's settings, its sources, or a file of its builds or its cache.
pub(super) fn keep_project(pipeline: &Pipeline<'_>, output: &Path) -> Result<(), Failure> {
    if !output.is_file() {
        return Ok(());
    }
    let (folders, is_in) = (pipeline.folders(), |folder: &Path| lies_in(output, folder));
    // An allowed folder that holds the whole project also holds the reports that were written there.
    let mut libraries = folders.allowed.iter().filter(|folder| !lies_in(&folders.settings, folder));
    let is_in_output = is_in(&folders.output);

    let what = if output.ends_with(SETTINGS_FILE) || pipeline.is_settings(output) {
        "a project's settings"
    } else if is_in(&folders.cache)
        || (is_in_output && is_of_a_build(output))
        || is_standard_file(pipeline, output)
    {
        "a file of a build or of the cache"
    } else if !is_in_output
        && (is_in(&folders.source)
            || libraries.any(|folder| is_in(folder))
            || pipeline.is_source(output))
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
    if is_windows_device(output) {
        let device = File::options().write(true).open(output);
        return Ok(device
            .and_then(|mut device| device.write_all(bytes))
            .or_cannot("write", output)?);
    }
    // A link, a pipe or a device is written through. A file is replaced in one step, which spares
    // the old one if the disk is full, and any hard link to it.
    if fs::symlink_metadata(output).is_ok_and(|found| !found.is_file()) {
        return Ok(fs::write(output, bytes).or_cannot("write", output)?);
    }
    Ok(write_atomically(output, bytes)?)
}

/// Whether `path` is `NUL` or the like, which has no metadata and cannot be emptied.
fn is_windows_device(path: &Path) -> bool {
    std::path::absolute(path).is_ok_and(|path| path.to_string_lossy().starts_with(r"\\.\"))
}

pub(super) fn make_folder_of(output: &Path) -> Result<(), Failure> {
    let folder = output.parent().unwrap_or(Path::new(""));
    Ok(fs::create_dir_all(folder).or_cannot("create", folder)?)
}

/// Whether `file` is in `folder`, or is reached through it.
fn lies_in(file: &Path, folder: &Path) -> bool {
    let (Ok(file), Ok(folder)) = (std::path::absolute(file), folder.canonicalize()) else {
        return false;
    };
    // What comes before a `..` may have been left again.
    let mut way = file.ancestors().take_while(|path| !path.ends_with(".."));
    way.any(|path| path.canonicalize().is_ok_and(|real| real.starts_with(&folder)))
}

fn is_of_a_build(path: &Path) -> bool {
    start_of(path).starts_with(b"LODE-")
}

/// Whether `path` is the manifest of one of the project's platforms, or a file that it lists.
fn is_standard_file(pipeline: &Pipeline<'_>, path: &Path) -> bool {
    let is_in_build = |folder: PathBuf| {
        let inner = path.canonicalize().ok()?;
        let inner = inner.strip_prefix(folder.canonicalize().ok()?).ok()?;
        Some(StandardFiles::open(folder).ok()?.has_file(inner))
    };
    let mut folders = pipeline.platforms().flat_map(|platform| pipeline.output(Some(platform)));
    folders.any(|folder| is_in_build(folder) == Some(true))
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
