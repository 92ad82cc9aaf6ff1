//! `importer cook --watch`.
//!
//! Events say when to look, and in which folders. They can be lost or never come, as from a network file
//! system or after a parent folder was replaced. So a cook that has relied on them is followed by a scan
//! of all sources, and so is every pause. No event decides what has changed: stats and hashes do.

mod events;

use std::{
    fs,
    time::{Duration, Instant},
};

use lodestone_engine::{IoContext, SeenSources};

use self::events::{Changes, Events, Scope};
use super::{Failure, Project, args, cook, note};

/// The pause between scans is this many times as long as one takes, within the bounds below.
const PAUSE_PER_SCAN: u32 = 30;
const SHORTEST_PAUSE: Duration = Duration::from_secs(1);
const LONGEST_PAUSE: Duration = Duration::from_secs(30);

/// When all sources were last scanned, and how long it is until they are again.
struct Scans {
    last: Instant,
    pause: Duration,
    /// Whether a cook has relied on events since.
    is_owed: bool,
}

pub(super) fn watch(project: &Project<'_>, args: &args::Cook) -> Result<(), Failure> {
    cook::prepare(project, args)?;
    // The current folder follows a rename, and the path of the project must not.
    let path = project.config_path()?;
    let path = std::path::absolute(&path).or_cannot("find", &path)?;
    let project = &Project { config: Some(path.clone()), registry: project.registry };
    let events = Events::new();
    let mut scope = scope_of(project)?;
    let mut watcher = events.watch(&scope);
    if let Err(error) = &watcher {
        note(format_args!(
            "note: changes are found by scanning, which takes longer: {error}; on Linux, raising \
             fs.inotify.max_user_watches may help"
        ));
    }
    let mut seen = SeenSources::default();
    let mut scans = Scans { last: Instant::now(), pause: SHORTEST_PAUSE, is_owed: false };
    loop {
        // The watch is in place first, so a save during the cook starts another.
        let settings = fs::read(&path).ok();
        if let Err(Failure { diagnostic: Some(diagnostic), .. }) =
            cook::cook(project, args, Some(&mut seen))
        {
            note(diagnostic);
        }
        if !scans.is_owed {
            scans.last = Instant::now();
        }
        note("watching for changes; Ctrl-C stops");
        let mut changes = scans.wait(&events, &scope, || {
            let has_changed =
                seen.notice_change(project.open().ok().as_ref(), &events.arrival())?;
            Some(has_changed || fs::read(&path).ok() != settings)
        });
        events.gather(&scope, &mut changes);

        // A broken pipeline.toml keeps the old scope, and the next cook reports it.
        if let Ok(now) = scope_of(project)
            && (now != scope || changes.may_have_replaced_a_root)
        {
            drop(watcher);
            (watcher, changes.paths) = (events.watch(&now), None);
            scope = now;
        }
        // A scan gives way to saves, so those that follow each other closely could put it off for ever.
        let paths = changes.paths.filter(|_| scans.last.elapsed() < 2 * scans.pause);
        seen.expect_changes(paths.as_ref());
        scans.is_owed = paths.is_some();
    }
}

impl Scans {
    /// Blocks until an event or a scan tells of a change. `scan` gives `None` if an event cut it short.
    fn wait(
        &mut self,
        events: &Events,
        scope: &Scope,
        mut scan: impl FnMut() -> Option<bool>,
    ) -> Changes {
        loop {
            let due = if self.is_owed { self.last } else { self.last + self.pause };
            if let Some(changes) = events.first(scope, due) {
                return changes;
            }
            let start = Instant::now();
            let Some(has_changed) = scan() else {
                continue;
            };
            let pause = (start.elapsed() * PAUSE_PER_SCAN).clamp(SHORTEST_PAUSE, LONGEST_PAUSE);
            *self = Self { last: Instant::now(), pause, is_owed: false };
            if has_changed {
                return Changes::unknown();
            }
        }
    }
}

fn scope_of(project: &Project<'_>) -> Result<Scope, Failure> {
    let (pipeline, config) = (project.open()?, project.config_path()?);
    Ok(Scope::new(config.canonicalize().or_cannot("find", &config)?, pipeline.folders()))
}
