//! A project's folders, and the refusal of those that would hide the user's files or write over them.

use std::path::{Path, PathBuf};

use lodestone_formats::file;

use super::{Config, Schema};
use crate::{
    Error, Result,
    files::{disk, lock, names},
    messages::plain_path,
};

/// Where a project's files are, as absolute paths.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Folders {
    /// Its `pipeline.toml`.
    pub settings: PathBuf,
    /// The sources.
    pub source: PathBuf,
    /// The folders outside `source` that sources may read.
    pub allowed: Vec<PathBuf>,
    /// The folder that holds one for each platform.
    pub output: PathBuf,
    /// The local cache.
    pub cache: PathBuf,
}

/// What the importer keeps at the top of the cache folder.
const CACHE_FILES: [&str; 4] = ["state", "clock", lock::LOCK, lock::LEASE];
const CACHE_FOLDERS: [&str; 3] = ["segments", "shards", disk::LEDGERS];

/// What it keeps at the top of a platform's folder, besides indexes.
const BUILD_FILES: [&str; 4] = [file::CURRENT, disk::PROVENANCE, lock::LOCK, lock::LEASE];
const BUILD_FOLDERS: [&str; 1] = [file::PACKS];

pub(super) fn check(config: &Config, schema: &Schema) -> Result<()> {
    let (source, output, cache) =
        (real(&config.folders.source), real(&config.folders.output), real(&config.folders.cache));
    let allowed: Vec<_> = config.folders.allowed.iter().map(|folder| real(folder)).collect();
    let project = real(&config.folders.settings);

    for (key, folder) in [("output", &output), ("cache", &cache)] {
        if source.starts_with(folder) {
            let message = if source == *folder {
                format!("`{key}` may not be the source folder")
            } else {
                format!("`{key}` would hold the source folder")
            };
            return Err(invalid(message, key));
        }
    }
    let mut kept = allowed.iter().chain([&project]);
    if let Some(path) = kept.find(|path| path.starts_with(&cache)) {
        let message = format!("`cache` would hold {}", path.display());
        return Err(invalid(message, "cache"));
    }
    check_not_foreign("cache", &cache, &CACHE_FILES)?;
    for platform in &config.platforms {
        let built = real(&config.output_of(platform));
        let mut kept = allowed.iter().chain([&source, &cache, &project]);
        if let Some(path) = kept.find(|path| path.starts_with(&built)) {
            let (name, path) = (&platform.name, path.display());
            let message = format!("the build of `{name}` would hold {path}");
            return Err(invalid(message, "output"));
        }
        check_not_foreign("output", &built, &BUILD_FILES)?;
    }

    // The scan passes over these two folders, so a source in one would be dropped in silence.
    let is_own = |path: &Path| {
        let is_named = |names: &[&str]| names.iter().any(|name| path.ends_with(name));
        let parent = path.parent().unwrap_or(path);
        if parent == cache && (is_named(&CACHE_FILES) || is_named(&CACHE_FOLDERS)) {
            return true;
        }
        let is_in_build = parent.parent() == Some(&output);
        // Standard files have the extensions of sources.
        let has_standard_files = || disk::has_manifest(path) || path.join(disk::STAGING).exists();
        disk::has_extension(path, disk::UNFINISHED)
            || parent == output && has_standard_files()
            || is_in_build && (is_named(&BUILD_FILES) || is_named(&BUILD_FOLDERS))
            || is_in_build && disk::has_extension(path, "index")
    };
    for (key, folder) in [("output", &output), ("cache", &cache)] {
        if let Some(name) = hidden_source(config, schema, &source, folder, &is_own) {
            let message = format!(
                "`{key}` lies inside the source folder and holds `{name}`, which would not be cooked"
            );
            return Err(invalid(message, key));
        }
    }
    Ok(())
}

/// Refuses a folder that the importer has never used, and that has a file with a name it writes.
fn check_not_foreign(key: &str, folder: &Path, files: &[&str]) -> Result<()> {
    if folder.join(lock::LOCK).exists() {
        return Ok(());
    }
    let is_foreign = |path: &PathBuf| {
        std::fs::read(path).is_ok_and(|bytes| !bytes.is_empty() && !bytes.starts_with(b"LODE-"))
    };
    let mut paths = files.iter().map(|name| folder.join(name));
    paths.find(is_foreign).map_or(Ok(()), |path| {
        let message = format!("a cook would replace {}", path.display());
        Err(invalid(message, key))
    })
}

/// The name of a file under `folder` that would be cooked if that were an ordinary folder.
fn hidden_source(
    config: &Config,
    schema: &Schema,
    source: &Path,
    folder: &Path,
    is_own: &dyn Fn(&Path) -> bool,
) -> Option<String> {
    let name_of = |path: &Path| {
        let name = path.strip_prefix(source).ok()?.to_str()?.replace('\\', "/");
        Some(names::normalize(&name).into_owned())
    };
    let matches = config.ignore.no_matches();
    let is_passed_over = |name: &str, is_folder| {
        names::is_junk(names::file_name(name)) || config.ignore.excludes(name, is_folder, &matches)
    };
    let mut above = folder.ancestors().map_while(name_of);
    if !folder.starts_with(source) || above.any(|name| is_passed_over(&name, true)) {
        return None;
    }
    let mut open = vec![folder.to_owned()];
    while let Some(folder) = open.pop() {
        for path in disk::list(&folder).unwrap_or_default() {
            let is_folder = path.is_dir() && !path.is_symlink();
            let name = name_of(&path).filter(|name| !is_passed_over(name, is_folder));
            let Some(name) = name.filter(|_| !is_own(&path)) else {
                continue;
            };
            let mut rules = config.rules.matching(&name).into_iter();
            if is_folder {
                open.push(path);
            } else if schema.importer_for(&name).is_some()
                || rules.any(|rule| config.rules.all()[rule].importer.is_some())
            {
                return Some(name);
            }
        }
    }
    None
}

/// `path` with the links resolved in as much of it as exists.
fn real(path: &Path) -> PathBuf {
    let resolved = path.ancestors().find_map(|start| {
        let rest = path.strip_prefix(start).ok()?;
        Some(plain_path(&start.canonicalize().ok()?).iter().chain(rest).collect())
    });
    resolved.unwrap_or_else(|| path.into())
}

fn invalid(message: String, key: &str) -> Error {
    Error::new("config-invalid", message).help(format!("give `{key}` a folder of its own"))
}
