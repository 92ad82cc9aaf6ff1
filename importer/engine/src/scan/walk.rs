//! Lists the source folder, one rayon task a folder.

use std::{
    collections::{HashMap, HashSet},
    fs,
    io::{self, Write},
    path::PathBuf,
    sync::OnceLock,
};

use parking_lot::Mutex;

use super::{
    Folder, Tree,
    ignored::IgnoredFolders,
    list::{Lister, Subfolder, unicode_twins},
};
use crate::{
    Error, Result,
    config::{Config, IgnoreMatches},
    files::{Stat, disk, names::is_outside},
    messages::{Diagnostic, IoContext},
};

/// Folders of an earlier scan that a later one need not list, by prefix.
#[derive(Default)]
pub(crate) struct KnownFolders(HashMap<String, Folder>);

impl KnownFolders {
    /// The folders of `tree` in which every file that was read is still told by its stat.
    pub fn of(tree: Tree, scanned_at: i64) -> Self {
        let folders = tree.folders.into_iter();
        let settled = folders.filter(|folder| folder.unsettled(scanned_at).next().is_none());
        let unread = settled.map(|folder| Folder { was_read: false.into(), ..folder });
        Self(unread.map(|folder| (folder.prefix.clone(), folder)).collect())
    }

    /// Forgets the folders at these real paths.
    pub fn forget(&mut self, paths: &HashSet<PathBuf>) {
        self.0.retain(|_, folder| !paths.contains(&folder.path));
    }
}

/// Lists the source folder, less its ignored folders, and the allowed folders. Call it on the
/// cook's pool.
pub(crate) fn scan(config: &Config) -> Result<Tree> {
    rescan(config, KnownFolders::default(), &|| false)
}

/// [`scan`] that takes a `known` folder as it was, unless the folder's own stat is new. Once
/// `gives_up`, it lists no more, and the tree is of no use.
pub(crate) fn rescan(
    config: &Config,
    known: KnownFolders,
    gives_up: &(dyn Fn() -> bool + Sync),
) -> Result<Tree> {
    let walk = Walk {
        config,
        lister: Lister::new(config)?,
        ignore_matches: config.ignore.no_matches(),
        known: Mutex::new(known),
        gives_up,
        found: Mutex::default(),
    };
    rayon::scope(|scope| {
        for root in &walk.lister.roots {
            walk.spawn(scope, root.clone());
        }
    });

    let Found { mut folders, ignored, mut diagnostics } = std::mem::take(&mut *walk.found.lock());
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
        ignored: IgnoredFolders::new(walk.lister, ignored),
        ignore_matches: walk.ignore_matches,
        diagnostics,
        by_lower_prefix: OnceLock::new(),
        stems: OnceLock::new(),
        stem_groups: Mutex::default(),
        names: OnceLock::new(),
    })
}

struct Walk<'a> {
    config: &'a Config,
    lister: Lister,
    ignore_matches: IgnoreMatches,
    known: Mutex<KnownFolders>,
    gives_up: &'a (dyn Fn() -> bool + Sync),
    found: Mutex<Found>,
}

#[derive(Default)]
struct Found {
    folders: Vec<Folder>,
    ignored: Vec<Subfolder>,
    diagnostics: Vec<Diagnostic>,
}

impl Walk<'_> {
    fn spawn<'s>(&'s self, scope: &rayon::Scope<'s>, at: Subfolder) {
        scope.spawn(move |scope| {
            if !(self.gives_up)() {
                self.visit(scope, &at);
            }
        });
    }

    fn visit<'s>(&'s self, scope: &rayon::Scope<'s>, at: &Subfolder) {
        let known = self.known.lock().0.remove(&at.prefix);
        let known = known.filter(|folder| {
            let stat = folder.listing.stat;
            folder.path == at.path() && stat.is_some() && stat == Stat::of_path(at.path())
        });
        match known.map_or_else(|| self.lister.list(at), Ok) {
            Ok(folder) => {
                for subfolder in &folder.listing.subfolders {
                    self.enter(scope, subfolder.clone());
                }
                for diagnostic in &folder.listing.diagnostics {
                    // What was skipped may have been a link to a folder.
                    if !self.is_ignored(diagnostic.source(), true) {
                        self.report(diagnostic.clone());
                    }
                }
                self.found.lock().folders.push(folder);
            }
            Err(error) if error.kind() == io::ErrorKind::NotFound => {}
            Err(error) => {
                let error = Error::io("list", at.path(), &error);
                self.report(Diagnostic::error(&at.prefix, error));
            }
        }
    }

    fn enter<'s>(&'s self, scope: &rayon::Scope<'s>, folder: Subfolder) {
        if self.is_ignored(folder.name(), true) {
            return self.found.lock().ignored.push(folder);
        }
        match self.lister.may_enter(&folder) {
            Ok(true) => self.spawn(scope, folder),
            Ok(false) => {}
            Err(diagnostic) => self.report(diagnostic),
        }
    }

    fn is_ignored(&self, name: &str, is_folder: bool) -> bool {
        let ignore = &self.config.ignore;
        !is_outside(name) && ignore.excludes(name, is_folder, &self.ignore_matches)
    }

    fn report(&self, diagnostic: Diagnostic) {
        if !is_outside(diagnostic.source()) {
            self.found.lock().diagnostics.push(diagnostic);
        }
    }
}

/// The time that a file written now would get, which may lag the system's clock.
///
/// Take it between the scan and the first read. A file that is older cannot then be written again
/// without a new stat, and a save just before the cook has had the whole scan to become older.
pub(crate) fn file_system_time(cache_folder: &std::path::Path) -> Result<i64> {
    let path = cache_folder.join("clock");
    let clock = disk::open_with(fs::File::options().write(true).create(true).truncate(true), &path);
    let mut clock = clock.or_cannot("write", &path)?;
    // Windows need not change the time of an empty file that is emptied. If this fails, the time is
    // too early, which only costs hashing.
    if cfg!(windows) {
        let _ = clock.write_all(b"LODE-CLK");
    }
    drop(clock);
    Ok(Stat::of_path(&path).map_or(0, |stat| stat.modified))
}
