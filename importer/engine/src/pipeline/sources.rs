//! Questions about a project's sources that a command asks between cooks.

use std::{
    collections::HashSet,
    path::{Path, PathBuf},
};

use super::Pipeline;
use crate::{
    files::{Stat, names},
    scan::{self, KnownFolders, Snapshot, Tree},
};

/// What a cook saw of the sources, so that a watcher can tell when to cook again, and can spare the
/// next cook most of its scan.
#[derive(Default)]
pub struct SeenSources {
    /// `None` if the project could not be scanned.
    snapshot: Option<Snapshot>,
    folders: KnownFolders,
    /// Whether a watcher has said which of `folders` have changed since.
    is_informed: bool,
}

impl SeenSources {
    /// Tells the next cook the `paths` of all files and folders that have changed since the last, or
    /// with `None` that anything may have.
    ///
    /// That cook lists only the folders that hold one of them, or that have a new stat. If a path is
    /// missing it may miss the change, so follow it with [`SeenSources::notice_change`].
    pub fn expect_changes(&mut self, paths: Option<&HashSet<PathBuf>>) {
        self.is_informed = paths.is_some();
        let paths = paths.into_iter().flatten();
        let places: HashSet<_> = paths.flat_map(|path| path.ancestors().take(2)).collect();
        // A folder that is gone is gone from its parent too, which gives that a new stat.
        self.folders.forget(&places.iter().filter_map(|path| path.canonicalize().ok()).collect());
    }

    /// Scans the project, if it opens, and says whether it differs from what was seen. Each change is
    /// told once, so that a cook which fails before its own scan is not tried for ever.
    ///
    /// Once `gives_up` returns `true`, as it then must go on doing, the scan ends with no answer.
    pub fn notice_change(
        &mut self,
        pipeline: Option<&Pipeline<'_>>,
        gives_up: &(dyn Fn() -> bool + Sync),
    ) -> Option<bool> {
        let scan = |pipeline: &Pipeline<'_>| {
            scan::rescan(&pipeline.config, KnownFolders::default(), gives_up).ok()
        };
        let tree = pipeline.and_then(scan);
        if gives_up() {
            return None;
        }
        let is_same = match (&self.snapshot, &tree) {
            (Some(seen), Some(tree)) => seen.matches(tree),
            (seen, tree) => seen.is_none() && tree.is_none(),
        };
        if !is_same {
            self.snapshot = tree.map(|tree| Snapshot::of(&tree, i64::MAX));
            self.folders = KnownFolders::default();
        }
        Some(!is_same)
    }

    /// The folders that a cook need not list.
    pub(super) fn take_unchanged(&mut self) -> KnownFolders {
        let folders = std::mem::take(&mut self.folders);
        if std::mem::take(&mut self.is_informed) { folders } else { KnownFolders::default() }
    }

    /// `scanned_at` is the file system's time before any file of `tree` was read.
    pub(super) fn remember(&mut self, tree: Tree, scanned_at: i64) {
        self.snapshot = Some(Snapshot::of(&tree, scanned_at));
        self.folders = KnownFolders::of(tree, scanned_at);
    }
}

impl Pipeline<'_> {
    /// Whether the file at `path` is the project's settings under any path, as through a link.
    pub fn is_settings(&self, path: &Path) -> bool {
        let stat = Stat::of_path(path);
        stat.is_some() && stat == Stat::of_path(&self.config.folders.settings)
    }

    /// Whether the file at `path` is a source under any path. Outside the source folder, the files that
    /// the last cook read count as sources.
    pub fn is_source(&self, path: &Path) -> bool {
        let was_read = |name: &str| {
            let platforms = self.platforms();
            let mut cooks = platforms.filter_map(|platform| self.history(Some(platform)).ok()?);
            cooks.any(|cook| {
                cook.imports().any(|import| import.files_read().any(|read| read == name))
            })
        };
        let stat = Stat::of_path(path);
        scan::scan(&self.config).is_ok_and(|tree| {
            let mut same = tree.files().filter(|file| Some(file.stat) == stat);
            same.any(|file| !names::is_outside(&file.name) || was_read(&file.name))
        })
    }
}
