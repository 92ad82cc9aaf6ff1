//! One platform's plan as the state keeps it: for each folder an outline, a tally and the place of its
//! rows.

use std::collections::BTreeMap;

use lodestone_formats::Bytes;
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use super::{
    State,
    file::{Encoded, Section, StateFile},
};
use crate::{
    Result,
    files::Digest,
    import::View,
    pipeline::warnings::Tally,
    plan::{LastPlan, Outline, Plan},
    scan::{Consulted, Folder, Tree},
};

#[derive(Default, Serialize, Deserialize)]
pub(super) struct StoredPlan {
    /// Hashes all that every source may depend on, such as the settings. `None` if the plan can never
    /// be carried over.
    basis: Option<Digest>,
    ignored_folders: Consulted,
    pub folders: BTreeMap<String, StoredFolder>,
}

#[derive(Serialize, Deserialize)]
pub(super) struct StoredFolder {
    pub rows: Section,
    outline: Outline,
    tally: Tally,
}

/// How much of the last cook's knowledge is used unchecked.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Recall {
    /// Its hashes and its whole plan, if the basis is the same.
    Plan,
    Hashes,
    Nothing,
}

/// The last plan of a platform, for a new one to start from.
pub(crate) struct Recalled<'s> {
    state: &'s State,
    stored: StoredPlan,
    basis: Digest,
    recall: Recall,
}

/// The tallies of the folders in which a plan differs from the last, by their positions in the tree.
pub(crate) struct NewTallies(Vec<(usize, Tally)>);

/// Those folders, ready to be stored.
pub(crate) struct NewFolders {
    folders: Vec<(usize, Encoded, Outline, Tally)>,
    /// Whether the rows say all that the next cook needs to carry the plan over.
    are_complete: bool,
}

/// A plan that is ready to be stored.
pub(crate) struct NewPlan {
    last: StoredPlan,
    folders: NewFolders,
}

impl State {
    pub fn recall_plan(&self, view: &View<'_>, recall: Recall) -> Recalled<'_> {
        let (config, ignored) = (view.config, &view.tree.ignored);
        let settings = (config.digest, &config.allowed_prefixes, view.quality, view.gpu);
        let basis =
            Digest::of_value(&(settings, view.registry.fingerprint(), ignored.top_prefixes()));
        let stored = self.plan(&view.platform.name).unwrap_or_default();
        let holds =
            || stored.basis == Some(basis) && ignored.are_unchanged(&stored.ignored_folders);
        let recall = match recall {
            Recall::Plan if holds() => {
                // The sources that are carried over do not look into them again.
                ignored.consult_again(&stored.ignored_folders);
                Recall::Plan
            }
            Recall::Plan => Recall::Hashes,
            less => less,
        };
        Recalled { state: self, stored, basis, recall }
    }
}

impl LastPlan for Recalled<'_> {
    fn outlines(&self) -> Option<Vec<(&str, &Outline)>> {
        let folders = self.stored.folders.iter();
        let outlines = folders.map(|(prefix, folder)| (prefix.as_str(), &folder.outline));
        (self.recall == Recall::Plan).then(|| outlines.collect())
    }

    fn rows(&self, prefix: &str) -> Option<Bytes> {
        self.state.file.read(self.stored.folders.get(prefix)?.rows)
    }

    fn recall_hashes(&self, folder: &Folder) {
        if self.recall != Recall::Nothing {
            self.state.recall_hashes(folder);
        }
    }
}

impl Recalled<'_> {
    /// The tally of a whole `plan` that started from this one, and the parts of it that are new. Call it
    /// on the cook's pool.
    pub fn tally(&self, view: &View<'_>, plan: &Plan<'_>) -> Result<(Tally, NewTallies)> {
        let changed =
            (0..view.tree.folders.len()).into_par_iter().filter(|&at| plan.has_changed(at));
        let new = changed.map(|position| Ok((position, Tally::of(view, plan.folder(position)?))));
        let new: Vec<_> = new.collect::<Result<_>>()?;
        let (mut whole, mut rest) = (Tally::default(), new.iter().peekable());
        for (position, folder) in view.tree.folders.iter().enumerate() {
            whole.add(match rest.next_if(|(changed, _)| *changed == position) {
                Some((_, tally)) => tally,
                None => &self.stored.folders[&folder.prefix].tally,
            });
        }
        Ok((whole, NewTallies(new)))
    }

    /// The plan that differs from this one in `folders`. `scanned_at` is the file system's time before
    /// any file of `tree` was read.
    pub fn followed_by(mut self, folders: NewFolders, tree: &Tree, scanned_at: i64) -> NewPlan {
        let may_be_carried = folders.are_complete && tree.do_stats_tell(scanned_at);
        self.stored.basis = may_be_carried.then_some(self.basis);
        self.stored.ignored_folders = tree.ignored.consulted();
        self.stored.folders.retain(|prefix, _| tree.folder_position(prefix).is_some());
        NewPlan { last: self.stored, folders }
    }
}

impl NewTallies {
    /// Adds their folders' rows and outlines. Call it on the cook's pool.
    pub fn with_rows(self, tree: &Tree, plan: &Plan<'_>, scanned_at: i64) -> Result<NewFolders> {
        let folders = self.0.into_par_iter().map(|(position, tally)| {
            let (folder, plan) = (&tree.folders[position], plan.folder(position)?);
            let rows = Encoded::new(plan.to_rows(folder, scanned_at));
            Ok((position, rows, plan.outline(folder, scanned_at), tally))
        });
        let folders = folders.collect::<Result<_>>()?;
        Ok(NewFolders { folders, are_complete: !plan.has_unrecorded_demand() })
    }
}

impl NewPlan {
    /// Adds its new rows to `file`.
    pub(super) fn store(self, tree: &Tree, file: &mut StateFile) -> StoredPlan {
        let Self { last: mut plan, folders } = self;
        for (position, rows, outline, tally) in folders.folders {
            let folder = StoredFolder { rows: file.add(rows), outline, tally };
            plan.folders.insert(tree.folders[position].prefix.clone(), folder);
        }
        plan
    }
}
