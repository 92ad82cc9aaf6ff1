//! Questions about a project's sources that a command asks between cooks.

use std::path::Path;

use super::Pipeline;
use crate::{
    files::{Stat, names},
    scan::{self, Snapshot},
};

/// What a cook saw of the sources, so that a watcher can tell when to cook again.
#[derive(Default)]
pub struct SeenSources {
    /// `None` if the project could not be scanned.
    pub(super) snapshot: Option<Snapshot>,
}

impl SeenSources {
    /// Scans the project, if it opens, and says whether it differs from what was seen. Each change is
    /// told once, so that a cook which fails before its own scan is not tried for ever.
    pub fn notice_change(&mut self, pipeline: Option<&Pipeline<'_>>) -> bool {
        let tree = pipeline.and_then(|pipeline| scan::scan(&pipeline.config).ok());
        let is_same = match (&self.snapshot, &tree) {
            (Some(seen), Some(tree)) => seen.matches(tree),
            (seen, tree) => seen.is_none() && tree.is_none(),
        };
        if !is_same {
            self.snapshot = tree.map(|tree| Snapshot::of(&tree, i64::MAX));
        }
        !is_same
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
