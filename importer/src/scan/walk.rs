//! Lists the source folder, one rayon task a folder.

use std::{
    borrow::Cow,
    fs, io,
    path::{Path, PathBuf},
    sync::{Mutex, OnceLock},
};

use walkdir::cursor::{Dir, ReadDirBuffer};

use super::{File, Folder, Stat, Tree, is_junk, is_outside, normalize};
use crate::{Diagnostic, Error, Level, Result, config::Config, content::Digest, error::IoContext};

/// How many folders deep a source may lie.
const MAX_DEPTH: usize = 128;

/// Lists the source folder and the allowed folders. Call it on the cook's pool.
pub(crate) fn scan(config: &Config) -> Result<Tree> {
    let source = fs::canonicalize(&config.source).map_err(|error| {
        Error::io("open the source folder", &config.source, &error)
            .help("create it, or correct `source` in pipeline.toml")
    })?;
    let mut roots = vec![(source, String::new())];
    for folder in &config.allowed_folders {
        if is_outside(&folder.prefix) {
            let path = fs::canonicalize(&folder.path).or_cannot("open", &folder.path)?;
            roots.push((path, folder.prefix.clone()));
        }
    }
    let own =
        [&config.output, &config.cache].map(|path| fs::canonicalize(path).unwrap_or(path.clone()));
    let walk = Walk {
        config,
        roots: &roots,
        own,
        folders: Mutex::default(),
        diagnostics: Mutex::default(),
    };
    rayon::scope(|scope| {
        for (path, prefix) in &roots {
            walk.spawn(scope, prefix.clone(), vec![path.clone()]);
        }
    });

    let mut folders = walk.folders.into_inner().expect("no task panicked");
    let mut diagnostics = walk.diagnostics.into_inner().expect("no task panicked");
    folders.sort_unstable_by(|a, b| (&a.prefix, &a.path).cmp(&(&b.prefix, &b.path)));
    folders.dedup_by(|later, earlier| {
        // One allowed folder may hold another, which is then listed twice under one path.
        if later.prefix == earlier.prefix && later.path != earlier.path {
            diagnostics.push(unicode_twins(&later.prefix));
        }
        later.prefix == earlier.prefix
    });
    diagnostics.sort_by(|a, b| a.source().cmp(b.source()));
    Ok(Tree {
        folders,
        diagnostics,
        stems: OnceLock::new(),
    })
}

struct Walk<'a> {
    config: &'a Config,
    /// The real paths that may be read, with their prefixes.
    roots: &'a [(PathBuf, String)],
    /// The importer's own folders, which may lie inside the source folder.
    own: [PathBuf; 2],
    folders: Mutex<Vec<Folder>>,
    diagnostics: Mutex<Vec<Diagnostic>>,
}

impl Walk<'_> {
    /// `trail` holds the real path of every folder on the way here, this one last.
    fn spawn<'s>(&'s self, scope: &rayon::Scope<'s>, prefix: String, trail: Vec<PathBuf>) {
        scope.spawn(move |scope| {
            let path = &trail[trail.len() - 1];
            match self.list(scope, &prefix, &trail) {
                Ok(files) => self.add(prefix, path.clone(), files),
                Err(error) if error.kind() == io::ErrorKind::NotFound => {}
                Err(error) => self.report(Level::Error, &prefix, Error::io("list", path, &error)),
            }
        });
    }

    fn list<'s>(
        &'s self,
        scope: &rayon::Scope<'s>,
        prefix: &str,
        trail: &[PathBuf],
    ) -> io::Result<Vec<File>> {
        let path = &trail[trail.len() - 1];
        let mut files = Vec::new();
        let mut entries = Dir::open(path)?.read_dir(ReadDirBuffer::new())?;
        while let Some(entry) = entries.next() {
            let entry = entry?;
            let Some(own_name) = entry.file_name().to_str() else {
                let name = format!("{prefix}{}", entry.file_name().display());
                let error = Error::new("name-not-unicode", "skipped: its name is not Unicode");
                self.report(Level::Warning, &name, error.help("rename it"));
                continue;
            };
            if is_junk(own_name) {
                continue;
            }
            let normal = normalize(own_name);
            let name = [prefix, &normal].concat();
            let target = match entry.file_type().is_symlink() {
                true => match self.follow(&name, &path.join(own_name)) {
                    Some(target) => Some(target),
                    None => continue,
                },
                false => None,
            };
            let metadata = match entry.parent().metadata(own_name) {
                Ok(metadata) => metadata,
                // It was deleted since it was listed.
                Err(error) if error.kind() == io::ErrorKind::NotFound => continue,
                Err(error) => return Err(error),
            };
            if metadata.is_dir() {
                self.enter(
                    scope,
                    name,
                    target.unwrap_or_else(|| path.join(own_name)),
                    trail,
                );
            } else if metadata.is_file() {
                files.push(File {
                    name,
                    disk_name: matches!(normal, Cow::Owned(_)).then(|| own_name.into()),
                    stat: Stat::of(&metadata),
                    hash: OnceLock::new(),
                });
            }
        }
        Ok(files)
    }

    /// The real path of a symlink's target, if that may be read.
    fn follow(&self, name: &str, link: &Path) -> Option<PathBuf> {
        let warning = match fs::canonicalize(link) {
            Ok(target) if self.roots.iter().any(|(root, _)| target.starts_with(root)) => {
                return Some(target);
            }
            Ok(_) => Error::new(
                "symlink-outside",
                "skipped: it links out of the source folder",
            )
            .help("list the folder that it links to under `allow_folders` in pipeline.toml"),
            Err(error) => Error::new("symlink-broken", format!("skipped: a broken link: {error}"))
                .help("correct or delete it"),
        };
        self.report(Level::Warning, name, warning);
        None
    }

    fn enter<'s>(
        &'s self,
        scope: &rayon::Scope<'s>,
        name: String,
        path: PathBuf,
        trail: &[PathBuf],
    ) {
        // The source folder is listed under its own names, also if an allowed folder holds it.
        if self.own.contains(&path) || (is_outside(&name) && path == self.roots[0].0) {
            return;
        }
        if trail.contains(&path) {
            let error = Error::new(
                "symlink-loop",
                "skipped: it links to a folder that holds it",
            );
            self.report(Level::Warning, &name, error.help("delete the link"));
        } else if trail.len() > MAX_DEPTH {
            let error = Error::new(
                "too-large",
                format!("it lies over {MAX_DEPTH} folders deep"),
            );
            self.report(
                Level::Error,
                &name,
                error.help("move it up, or add it to `ignore`"),
            );
        } else {
            self.spawn(scope, name + "/", [trail, &[path]].concat());
        }
    }

    fn add(&self, prefix: String, path: PathBuf, mut files: Vec<File>) {
        files.sort_unstable_by(|a, b| a.name.cmp(&b.name));
        let mut listing = Vec::with_capacity(files.len() * 64);
        for (position, file) in files.iter().enumerate() {
            if position > 0 && files[position - 1].name == file.name {
                self.keep(unicode_twins(&file.name));
            }
            listing.extend_from_slice(file.name.as_bytes());
            listing.push(0);
            listing.extend_from_slice(bytemuck::bytes_of(&file.stat));
        }
        files.dedup_by(|a, b| a.name == b.name);
        let folder = Folder {
            prefix,
            path,
            files,
            digest: Digest::of(&listing),
        };
        self.folders.lock().expect("no task panicked").push(folder);
    }

    fn report(&self, level: Level, name: &str, detail: Error) {
        self.keep(Diagnostic::new(level, name, detail));
    }

    fn keep(&self, diagnostic: Diagnostic) {
        let name = diagnostic.source();
        let as_folder = format!("{}/", name.trim_end_matches('/'));
        let ignore = &self.config.ignore;
        if !(is_outside(name) || ignore.is_match(name) || ignore.is_match(&as_folder)) {
            self.diagnostics
                .lock()
                .expect("no task panicked")
                .push(diagnostic);
        }
    }
}

fn unicode_twins(name: &str) -> Diagnostic {
    let message = "two files or folders have this name, in composed and in decomposed Unicode";
    Diagnostic::error(
        name,
        Error::new("name-collision", message).help("rename or delete one"),
    )
}
