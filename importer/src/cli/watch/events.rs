//! The file system's events: which matter, and when a save is over.

use std::{
    collections::HashSet,
    path::{Path, PathBuf},
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering::Relaxed},
        mpsc::{self, Receiver, Sender},
    },
    time::{Duration, Instant},
};

use lodestone_engine::{Folders, names};
use notify::{
    Config, Event, EventKind, EventKindMask, RecommendedWatcher, RecursiveMode, Watcher,
    event::{AccessKind, AccessMode, ModifyKind, RenameMode},
};

/// A save is often several events: write a new file, move the old one away, rename.
const QUIET: Duration = Duration::from_millis(60);
/// Enough if the events show one file that has been closed or renamed into place.
const QUIET_AFTER_A_SAVE: Duration = Duration::from_millis(3);
/// A program that never stops writing must not hold the cook off for ever.
const MOST_DELAY: Duration = Duration::from_secs(2);

/// A scan of everything is quicker than looking up more paths than this.
const MOST_PATHS: usize = 1000;

/// What is watched, by real path.
#[derive(Clone, PartialEq)]
pub(super) struct Scope {
    config: PathBuf,
    /// The source folder and the allowed folders, with whether they exist.
    folders: Vec<(PathBuf, bool)>,
    /// The importer's own folders.
    own: Vec<PathBuf>,
}

/// The events that matter. `None` stands for an error or an overflow, after which anything may have
/// happened.
pub(super) struct Events {
    sender: Sender<Option<Event>>,
    receiver: Receiver<Option<Event>>,
    has_arrived: Arc<AtomicBool>,
}

/// What the events since a cook add up to.
pub(super) struct Changes {
    /// All that has changed, if that is known.
    pub paths: Option<HashSet<PathBuf>>,
    pub may_have_replaced_a_root: bool,
    /// Those of the paths that are being written, or that have gone and may come back.
    unfinished: HashSet<PathBuf>,
}

impl Scope {
    pub fn new(config: PathBuf, all: &Folders) -> Self {
        let real = |path: &PathBuf| path.canonicalize().unwrap_or_else(|_| path.clone());
        let folders = [&all.source].into_iter().chain(&all.allowed);
        Self {
            config,
            folders: folders.map(|path| (real(path), path.is_dir())).collect(),
            own: vec![real(&all.output), real(&all.cache)],
        }
    }

    fn holds(&self, path: &Path) -> bool {
        let mut within =
            self.folders.iter().filter_map(|(folder, _)| path.strip_prefix(folder).ok());
        let is_junk =
            |rest: &Path| rest.iter().any(|name| name.to_str().is_some_and(names::is_junk));
        path == self.config
            || (!self.own.iter().any(|own| path.starts_with(own))
                && within.any(|rest| !is_junk(rest)))
    }
}

impl Events {
    pub fn new() -> Self {
        let (sender, receiver) = mpsc::channel();
        Self { sender, receiver, has_arrived: Arc::default() }
    }

    /// The events of `scope` come for as long as the result lives.
    pub fn watch(&self, scope: &Scope) -> notify::Result<RecommendedWatcher> {
        let (sender, has_arrived, filter) =
            (self.sender.clone(), self.has_arrived.clone(), scope.clone());
        let handler = move |event: notify::Result<Event>| {
            let event = event.ok().filter(|event| !event.need_rescan());
            if event.as_ref().is_none_or(|event| event.paths.iter().any(|path| filter.holds(path)))
            {
                // The receiver outlives every watcher.
                let _ = sender.send(event);
                has_arrived.store(true, Relaxed);
            }
        };
        // The cook's own reads would be events too.
        let writes =
            Config::default().with_event_kinds(EventKindMask::CORE | EventKindMask::ACCESS_CLOSE);
        let mut watcher = RecommendedWatcher::new(handler, writes)?;

        // Editors and version control replace files and folders, which only their parent sees.
        let folders = scope.folders.iter().map(|(folder, _)| folder);
        let parents = folders.chain([&scope.config]).filter_map(|path| path.parent());
        for parent in parents.filter(|parent| parent.is_dir()) {
            watcher.watch(parent, RecursiveMode::NonRecursive)?;
        }
        for (folder, _) in scope.folders.iter().filter(|(_, exists)| *exists) {
            watcher.watch(folder, RecursiveMode::Recursive)?;
        }
        Ok(watcher)
    }

    /// Waits for one event.
    pub fn first(&self, scope: &Scope, deadline: Instant) -> Option<Changes> {
        self.has_arrived.store(false, Relaxed);
        let left = deadline.saturating_duration_since(Instant::now());
        let event = self.receiver.recv_timeout(left).ok()?;
        let mut changes = Changes::none();
        changes.add(scope, event);
        Some(changes)
    }

    /// Says whether an event has come since [`Events::first`] found none.
    pub fn arrival(&self) -> impl Fn() -> bool + Sync {
        let has_arrived = &*self.has_arrived;
        || has_arrived.load(Relaxed)
    }

    /// Adds events to `changes` until all is quiet.
    pub fn gather(&self, scope: &Scope, changes: &mut Changes) {
        let latest = Instant::now() + MOST_DELAY;
        while let Some(left) = latest.checked_duration_since(Instant::now())
            && let Ok(event) = self.receiver.recv_timeout(changes.quiet().min(left))
        {
            changes.add(scope, event);
        }
    }
}

impl Changes {
    pub fn unknown() -> Self {
        Self { paths: None, may_have_replaced_a_root: true, unfinished: HashSet::new() }
    }

    fn none() -> Self {
        Self { paths: Some(HashSet::new()), may_have_replaced_a_root: false, ..Self::unknown() }
    }

    fn add(&mut self, scope: &Scope, event: Option<Event>) {
        let Some(Event { kind, paths, .. }) = event else {
            return *self = Self::unknown();
        };
        let mut roots = scope.folders.iter();
        self.may_have_replaced_a_root |= roots.any(|(folder, _)| paths.contains(folder));
        self.paths.take_if(|known| known.len() >= MOST_PATHS || paths.contains(&scope.config));
        let Some(known) = &mut self.paths else {
            return;
        };
        match kind {
            EventKind::Modify(ModifyKind::Metadata(_)) => {}
            // An editor that moves a file to its backup is about to write a new one.
            EventKind::Modify(ModifyKind::Name(RenameMode::Both))
                if !paths.last().is_some_and(|to| scope.holds(to)) => {}
            EventKind::Modify(ModifyKind::Name(RenameMode::To | RenameMode::Both))
            | EventKind::Access(AccessKind::Close(AccessMode::Write)) => {
                self.unfinished.retain(|path| !paths.contains(path));
            }
            _ => self.unfinished.extend(paths.iter().cloned()),
        }
        known.extend(paths);
    }

    /// How long no event must come for the changes to count as complete.
    fn quiet(&self) -> Duration {
        // One file may have had two names. More are likely to be a checkout or an export.
        let is_one_file = self.paths.as_ref().is_some_and(|paths| paths.len() <= 2);
        if is_one_file && self.unfinished.is_empty() { QUIET_AFTER_A_SAVE } else { QUIET }
    }
}

#[cfg(test)]
mod tests {
    use notify::event::{CreateKind, DataChange};

    use super::*;

    const CLOSE: EventKind = EventKind::Access(AccessKind::Close(AccessMode::Write));
    const WRITE: EventKind = EventKind::Modify(ModifyKind::Data(DataChange::Any));

    fn rename(mode: RenameMode) -> EventKind {
        EventKind::Modify(ModifyKind::Name(mode))
    }

    fn after(events: &[(EventKind, &[&str])]) -> Changes {
        let folders = vec![("src".into(), true)];
        let scope = Scope { config: "pipeline.toml".into(), folders, own: Vec::new() };
        let mut changes = Changes::none();
        for (kind, paths) in events {
            let event =
                paths.iter().fold(Event::new(*kind), |event, path| event.add_path(path.into()));
            changes.add(&scope, Some(event));
        }
        changes
    }

    #[test]
    fn only_a_finished_save_of_one_file_is_cooked_at_once() {
        let is_quick = |events: &[_]| after(events).quiet() == QUIET_AFTER_A_SAVE;
        let (a, b, c): (&[_], &[_], &[_]) = (&["src/a"], &["src/b"], &["src/c"]);
        assert!(is_quick(&[(WRITE, a), (CLOSE, a)]));
        assert!(!is_quick(&[(WRITE, a)]));
        assert!(!is_quick(&[(CLOSE, a), (CLOSE, b), (CLOSE, c)]));

        let (from, both) = (rename(RenameMode::From), rename(RenameMode::Both));
        assert!(is_quick(&[(from, b), (rename(RenameMode::To), a), (both, &["src/b", "src/a"])]));
        let backup = [(from, a), (both, &["src/a", "src/a~"])];
        assert!(!is_quick(&backup));
        assert!(is_quick(
            &[&backup[..], &[(EventKind::Create(CreateKind::File), a), (CLOSE, a)]].concat()
        ));
    }

    #[test]
    fn new_settings_leave_no_folder_unscanned() {
        assert!(after(&[(CLOSE, &["src/a"])]).paths.is_some());
        assert!(after(&[(CLOSE, &["pipeline.toml"]), (CLOSE, &["src/a"])]).paths.is_none());
    }
}
