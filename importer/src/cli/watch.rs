//! `importer cook --watch`.
//!
//! An event only says that it is time to look. What changed is found by the ordinary scan, so a
//! lost, merged or oddly ordered event cannot make a build stale. Events may also never come, as from
//! a network file system or after a parent folder was replaced, so the sources are scanned from time
//! to time as well.

use std::{
    fs,
    path::{Path, PathBuf},
    sync::mpsc::{self, Receiver, Sender},
    time::{Duration, Instant},
};

use lodestone_engine::{IoContext, SeenSources, names};
use notify::{
    Event, EventKind, RecursiveMode, Watcher,
    event::{AccessKind, AccessMode},
};

use super::{Failure, Project, args, cook, note};

/// A save is often several events: write a new file, move the old one away, rename.
const QUIET: Duration = Duration::from_millis(60);
/// A program that never stops writing must not hold the cook off for ever.
const MOST_DELAY: Duration = Duration::from_secs(2);

/// The pause between scans is this many times as long as one takes, within the bounds below.
const PAUSE_PER_SCAN: u32 = 30;
const SHORTEST_PAUSE: Duration = Duration::from_secs(1);
const LONGEST_PAUSE: Duration = Duration::from_secs(30);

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
    cook::prepare(project, args)?;
    // The current folder follows a rename, and the path of the project must not.
    let path = project.config_path()?;
    let path = std::path::absolute(&path).or_cannot("find", &path)?;
    let project = &Project { config: Some(path.clone()), registry: project.registry };
    let (sender, events) = mpsc::channel();
    let mut scope = Scope::of(project)?;
    let mut watcher = scope.watch(&sender);
    if let Err(error) = &watcher {
        note(format_args!(
            "note: changes are found by scanning, which takes longer: {error}; on Linux, raising \
             fs.inotify.max_user_watches may help"
        ));
    }
    let mut seen = SeenSources::default();
    loop {
        // The watch is in place first, so a save during the cook starts another.
        let settings = fs::read(&path).ok();
        if let Err(Failure { diagnostic: Some(diagnostic), .. }) =
            cook::cook(project, args, Some(&mut seen))
        {
            note(diagnostic);
        }
        note("watching for changes; Ctrl-C stops");
        let was_replaced = scope.wait(&events, || {
            seen.notice_change(project.open().ok().as_ref()) || fs::read(&path).ok() != settings
        });
        // A broken pipeline.toml keeps the old scope, and the next cook reports it.
        if let Ok(now) = Scope::of(project)
            && (now != scope || was_replaced)
        {
            drop(watcher);
            watcher = now.watch(&sender);
            scope = now;
        }
    }
}

impl Scope {
    fn of(project: &Project<'_>) -> Result<Self, Failure> {
        let real = |path: &PathBuf| path.canonicalize().unwrap_or_else(|_| path.clone());
        let all = project.open()?.folders().clone();
        let folders = [&all.source].into_iter().chain(&all.allowed);
        let path = project.config_path()?;
        Ok(Self {
            config: path.canonicalize().or_cannot("find", &path)?,
            folders: folders.map(|path| (real(path), path.is_dir())).collect(),
            own: vec![real(&all.output), real(&all.cache)],
        })
    }

    fn watch(
        &self,
        events: &Sender<notify::Result<Event>>,
    ) -> notify::Result<impl Watcher + use<>> {
        let mut watcher = notify::recommended_watcher(events.clone())?;
        // Editors and version control replace files and folders, which only their parent sees.
        let folders = self.folders.iter().map(|(folder, _)| folder);
        let parents = folders.chain([&self.config]).filter_map(|path| path.parent());
        for parent in parents.filter(|parent| parent.is_dir()) {
            watcher.watch(parent, RecursiveMode::NonRecursive)?;
        }
        for (folder, _) in self.folders.iter().filter(|(_, exists)| *exists) {
            watcher.watch(folder, RecursiveMode::Recursive)?;
        }
        Ok(watcher)
    }

    /// Blocks until an event or `has_changed` tells of a change, and all is quiet again. Returns
    /// whether a watched folder may itself have been replaced.
    fn wait(&self, events: &Events, mut has_changed: impl FnMut() -> bool) -> bool {
        let mut next_scan = Instant::now() + SHORTEST_PAUSE;
        let mut was_replaced = loop {
            if let Some(was_replaced) = self.next_change(events, next_scan) {
                break was_replaced;
            }
            let start = Instant::now();
            if has_changed() {
                break true;
            }
            let pause = start.elapsed() * PAUSE_PER_SCAN;
            next_scan = Instant::now() + pause.clamp(SHORTEST_PAUSE, LONGEST_PAUSE);
        };
        let latest = Instant::now() + MOST_DELAY;
        while let Some(more) = self.next_change(events, latest.min(Instant::now() + QUIET)) {
            was_replaced |= more;
        }
        was_replaced
    }

    /// Waits for an event that matters, and says whether it may have replaced a watched folder.
    fn next_change(&self, events: &Events, deadline: Instant) -> Option<bool> {
        loop {
            let left = deadline.checked_duration_since(Instant::now())?;
            match events.recv_timeout(left).ok()? {
                Ok(event) if !event.need_rescan() && !self.matters(&event) => {}
                Ok(event) if !event.need_rescan() => {
                    let mut folders = self.folders.iter();
                    return Some(folders.any(|(folder, _)| event.paths.contains(folder)));
                }
                // After an error or an overflow, anything may have happened.
                _ => return Some(true),
            }
        }
    }

    fn matters(&self, event: &Event) -> bool {
        // The cook's own reads are events too.
        let is_write = match event.kind {
            EventKind::Access(access) => access == AccessKind::Close(AccessMode::Write),
            _ => true,
        };
        is_write && event.paths.iter().any(|path| *path == self.config || self.holds(path))
    }

    fn holds(&self, path: &Path) -> bool {
        let mut within =
            self.folders.iter().filter_map(|(folder, _)| path.strip_prefix(folder).ok());
        !self.own.iter().any(|own| path.starts_with(own))
            && within.any(|rest| !rest.iter().any(|name| name.to_str().is_some_and(names::is_junk)))
    }
}
