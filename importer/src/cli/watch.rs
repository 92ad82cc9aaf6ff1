//! `importer cook --watch`.
//!
//! An event only says that it is time to look. What changed is found by the ordinary scan, so a
//! lost, merged or oddly ordered event cannot make a build stale.

use std::{
    path::{Path, PathBuf},
    sync::mpsc::{self, Receiver},
    time::{Duration, Instant},
};

use notify::{
    Event, EventKind, RecursiveMode, Watcher,
    event::{AccessKind, AccessMode},
};

use super::{Failure, Project, args, cook, note};
use crate::{Error, error::IoContext, scan};

/// A save is often several events: write a new file, move the old one away, rename.
const QUIET: Duration = Duration::from_millis(60);
/// A program that never stops writing must not hold the cook off for ever.
const MOST_DELAY: Duration = Duration::from_secs(2);

/// What is watched, by real path.
#[derive(PartialEq)]
struct Scope {
    config: PathBuf,
    /// The source folder and the allowed folders, with whether they exist.
    folders: Vec<(PathBuf, bool)>,
    /// The importer's own folders.
    own: Vec<PathBuf>,
}

type Events = Receiver<notify::Result<Event>>;

pub(super) fn watch(project: &Project<'_>, args: &args::Cook) -> Result<(), Failure> {
    project
        .open()?
        .selected(&args.platform)
        .map_err(Failure::usage)?;
    cook::options(args)?;
    let mut scope = Scope::of(project)?;
    let mut watching = scope.watch()?;
    loop {
        // The watch is in place first, so a save during the cook starts another.
        if let Err(Failure {
            diagnostic: Some(diagnostic),
            ..
        }) = cook::cook(project, args)
        {
            note(diagnostic);
        }
        note("watching for changes; Ctrl-C stops");
        let was_replaced = scope.wait(&watching.1)?;
        // A broken pipeline.toml keeps the old scope, and the next cook reports it.
        if let Ok(now) = Scope::of(project)
            && (now != scope || was_replaced)
        {
            watching = now.watch()?;
            scope = now;
        }
    }
}

impl Scope {
    fn of(project: &Project<'_>) -> Result<Self, Failure> {
        let real = |path: &PathBuf| path.canonicalize().unwrap_or_else(|_| path.clone());
        let config = project.open()?.config;
        let allowed = config.allowed_folders.iter().map(|folder| &folder.path);
        let folders = [&config.source].into_iter().chain(allowed);
        let path = project.config_path()?;
        Ok(Self {
            config: path.canonicalize().or_cannot("find", &path)?,
            folders: folders.map(|path| (real(path), path.is_dir())).collect(),
            own: vec![real(&config.output), real(&config.cache)],
        })
    }

    fn watch(&self) -> Result<(impl Watcher + use<>, Events), Error> {
        let (sender, events) = mpsc::channel();
        let mut watcher = notify::recommended_watcher(sender).map_err(cannot_watch)?;
        // Editors and version control replace files and folders, which only their parent sees.
        let folders = self.folders.iter().map(|(folder, _)| folder);
        for parent in folders
            .chain([&self.config])
            .filter_map(|path| path.parent())
        {
            if parent.is_dir() {
                watcher
                    .watch(parent, RecursiveMode::NonRecursive)
                    .map_err(cannot_watch)?;
            }
        }
        for (folder, _) in self.folders.iter().filter(|(_, exists)| *exists) {
            watcher
                .watch(folder, RecursiveMode::Recursive)
                .map_err(cannot_watch)?;
        }
        Ok((watcher, events))
    }

    /// Blocks until something has changed and all is quiet again. Returns whether a watched folder
    /// may itself have been replaced.
    fn wait(&self, events: &Events) -> Result<bool, Error> {
        let mut first: Option<Instant> = None;
        let mut deadline = Instant::now();
        let mut was_replaced = false;
        loop {
            let event = match first {
                None => events.recv().map_err(cannot_watch)?,
                Some(_) => {
                    match events.recv_timeout(deadline.saturating_duration_since(Instant::now())) {
                        Ok(event) => event,
                        Err(_) => return Ok(was_replaced),
                    }
                }
            };
            // After an error or an overflow, anything may have happened.
            let event = event.ok().filter(|event| !event.need_rescan());
            if event.as_ref().is_none_or(|event| self.matters(event)) {
                let is_root =
                    |path: &PathBuf| self.folders.iter().any(|(folder, _)| folder == path);
                was_replaced |= event.is_none_or(|event| event.paths.iter().any(is_root));
                let now = Instant::now();
                deadline = (now + QUIET).min(*first.get_or_insert(now) + MOST_DELAY);
            }
            if first.is_some() && Instant::now() >= deadline {
                return Ok(was_replaced);
            }
        }
    }

    fn matters(&self, event: &Event) -> bool {
        // The cook's own reads are events too.
        let is_write = match event.kind {
            EventKind::Access(access) => access == AccessKind::Close(AccessMode::Write),
            _ => true,
        };
        is_write
            && event
                .paths
                .iter()
                .any(|path| *path == self.config || self.holds(path))
    }

    fn holds(&self, path: &Path) -> bool {
        let mut within = self
            .folders
            .iter()
            .filter_map(|(folder, _)| path.strip_prefix(folder).ok());
        !self.own.iter().any(|own| path.starts_with(own))
            && within.any(|rest| {
                !rest
                    .iter()
                    .any(|name| name.to_str().is_some_and(scan::is_junk))
            })
    }
}

fn cannot_watch(error: impl std::fmt::Display) -> Error {
    Error::new("io", format!("cannot watch for changes: {error}"))
        .help("on Linux, raising fs.inotify.max_user_watches may help")
}
