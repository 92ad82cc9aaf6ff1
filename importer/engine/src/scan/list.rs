//! Lists one folder.

use std::{
    borrow::Cow,
    fs, io,
    path::{Path, PathBuf},
    sync::OnceLock,
};

use walkdir::cursor::{Dir, ReadDirBuffer};

use super::{File, Folder};
use crate::{
    Error, Result,
    config::Config,
    files::{
        Digest, Stat,
        names::{is_junk, is_outside, normalize},
    },
    messages::{Diagnostic, IoContext, Level},
};

/// How many folders deep a source may lie.
const MAX_DEPTH: usize = 128;

/// Knows where a listing may lead.
pub(super) struct Lister {
    /// The source folder, and then the allowed folders.
    pub roots: Vec<Subfolder>,
    /// The importer's own folders, which may lie inside the source folder.
    own: [PathBuf; 2],
}

/// A folder that has been found and not listed.
#[derive(Clone)]
pub(super) struct Subfolder {
    pub prefix: String,
    /// The real path of every folder on the way here, this one last.
    trail: Vec<PathBuf>,
}

/// What a folder holds besides its files.
pub(super) struct Listing {
    /// The folder's own stat, unless it holds links, whose targets can change without it.
    pub stat: Option<Stat>,
    pub subfolders: Vec<Subfolder>,
    pub diagnostics: Vec<Diagnostic>,
}

impl Subfolder {
    pub fn path(&self) -> &Path {
        &self.trail[self.trail.len() - 1]
    }

    /// The folder's name, which unlike its prefix has no last slash.
    pub fn name(&self) -> &str {
        self.prefix.trim_end_matches('/')
    }
}

impl Lister {
    pub fn new(config: &Config) -> Result<Self> {
        let source = fs::canonicalize(&config.folders.source).map_err(|error| {
            Error::io("open the source folder", &config.folders.source, &error)
                .help("create it, or correct `source` in pipeline.toml")
        })?;
        let root = |prefix: &str, path| Subfolder { prefix: prefix.into(), trail: vec![path] };
        let mut roots = vec![root("", source)];
        for (folder, prefix) in config.folders.allowed.iter().zip(&config.allowed_prefixes) {
            if is_outside(prefix) {
                let path = fs::canonicalize(folder).or_cannot("open", folder)?;
                roots.push(root(prefix, path));
            }
        }
        let own = [&config.folders.output, &config.folders.cache];
        let own = own.map(|path| fs::canonicalize(path).unwrap_or(path.clone()));
        Ok(Self { roots, own })
    }

    /// Whether a subfolder is to be listed. The error says why not, where the user should know.
    pub fn may_enter(&self, folder: &Subfolder) -> Result<bool, Diagnostic> {
        let (name, path) = (folder.name(), folder.path());
        let above = &folder.trail[..folder.trail.len() - 1];
        // The source folder is listed under its own names, also if an allowed folder holds it.
        let is_source_folder = is_outside(name) && path == self.roots[0].path();
        if is_source_folder || self.own.iter().any(|own| own == path) {
            Ok(false)
        } else if above.iter().any(|holder| holder == path) {
            let message = "skipped: it links to a folder that holds it";
            let error = Error::new("symlink-loop", message).help("delete the link");
            Err(Diagnostic::new(Level::Warning, name, error))
        } else if above.len() > MAX_DEPTH {
            let message = format!("it lies over {MAX_DEPTH} folders deep");
            let error = Error::new("too-large", message).help("move it up, or add it to `ignore`");
            Err(Diagnostic::error(name, error))
        } else {
            Ok(true)
        }
    }

    pub fn list(&self, at: &Subfolder) -> io::Result<Folder> {
        let (prefix, path) = (at.prefix.as_str(), at.path());
        let (mut files, mut subfolders, mut diagnostics) = (Vec::new(), Vec::new(), Vec::new());
        let opened = Dir::open(path)?;
        let mut stat = opened.self_metadata().ok().as_ref().map(Stat::of);
        let mut entries = opened.read_dir(ReadDirBuffer::new())?;
        while let Some(entry) = entries.next() {
            let entry = entry?;
            let Some(own_name) = entry.file_name().to_str() else {
                let name = format!("{prefix}{}", entry.file_name().display());
                let error = Error::new("name-not-unicode", "skipped: its name is not Unicode");
                let error = error.help("rename it");
                diagnostics.push(Diagnostic::new(Level::Warning, name, error));
                continue;
            };
            if is_junk(own_name) {
                continue;
            }
            let normal = normalize(own_name);
            let name = [prefix, &normal].concat();
            let is_link = entry.file_type().is_symlink();
            stat = stat.filter(|_| !is_link);
            let target = match is_link.then(|| self.follow(&path.join(own_name))) {
                Some(Ok(target)) => Some(target),
                Some(Err(error)) => {
                    diagnostics.push(Diagnostic::new(Level::Warning, name, error));
                    continue;
                }
                None => None,
            };
            let metadata = match entry.parent().metadata(own_name) {
                Ok(metadata) => metadata,
                // It was deleted since it was listed.
                Err(error) if error.kind() == io::ErrorKind::NotFound => continue,
                Err(error) => return Err(error),
            };
            if metadata.is_dir() {
                let path = target.unwrap_or_else(|| path.join(own_name));
                subfolders.push(Subfolder {
                    prefix: name + "/",
                    trail: [&at.trail[..], &[path]].concat(),
                });
            } else if metadata.is_file() {
                let disk_name = matches!(normal, Cow::Owned(_)).then(|| own_name.into());
                files.push(File::new(name, disk_name, Stat::of(&metadata)));
            }
        }
        Ok(sorted_folder(at, files, Listing { stat, subfolders, diagnostics }))
    }

    /// The real path of a symlink's target, if that may be read.
    fn follow(&self, link: &Path) -> Result<PathBuf> {
        let target = fs::canonicalize(link).map_err(|error| {
            Error::new("symlink-broken", format!("skipped: a broken link: {error}"))
                .help("correct or delete it")
        })?;
        if self.roots.iter().any(|root| target.starts_with(root.path())) {
            return Ok(target);
        }
        let message = "skipped: it links out of the source folder";
        Err(Error::new("symlink-outside", message)
            .help("list the folder that it links to under `allow_folders` in pipeline.toml"))
    }
}

fn sorted_folder(at: &Subfolder, mut files: Vec<File>, mut listing: Listing) -> Folder {
    files.sort_unstable_by(|a, b| a.name.cmp(&b.name));
    let mut hashed = Vec::with_capacity(files.len() * 64);
    for (position, file) in files.iter().enumerate() {
        if position > 0 && files[position - 1].name == file.name {
            listing.diagnostics.push(unicode_twins(&file.name));
        }
        hashed.extend_from_slice(file.name.as_bytes());
        hashed.push(0);
        hashed.extend_from_slice(bytemuck::bytes_of(&file.stat));
    }
    files.dedup_by(|a, b| a.name == b.name);
    Folder {
        prefix: at.prefix.clone(),
        path: at.path().into(),
        files,
        digest: Digest::of(&hashed),
        listing,
        was_read: false.into(),
        stems: OnceLock::new(),
    }
}

pub(super) fn unicode_twins(name: &str) -> Diagnostic {
    let message = "two files or folders have this name, in composed and in decomposed Unicode";
    let error = Error::new("name-collision", message).help("rename or delete one");
    Diagnostic::error(name, error)
}
