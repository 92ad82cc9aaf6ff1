//! `importer mv`: gives a source or a folder another name, and takes its references along.
//!
//! All is worked out before anything is written. Ignored files are read too, since a source may
//! include one.

mod commit;
mod ends;
mod settings;

use std::{
    collections::BTreeSet,
    path::{Path, PathBuf},
};

use rayon::prelude::*;

use self::ends::Ends;
use super::{Pipeline, state::State};
use crate::{
    Result,
    config::{Config, Ignore},
    files::{Content, LineEnds, lock, names},
    import::{BeforeMove, Referrer, Rewrite},
    scan::{self, File, Folder},
    store::{Input, Observed},
};

/// A move that has been worked out, from [`Pipeline::plan_move`].
pub struct Move {
    ends: Ends,
    changes: Vec<FileChange>,
    notes: Vec<(String, String)>,
    cache_folder: PathBuf,
}

struct FileChange {
    /// After the move.
    name: String,
    /// Before it.
    path: PathBuf,
    rewrites: Vec<Rewrite>,
    old: Content,
    new: Vec<u8>,
}

/// What a move means for one file: its new text, and its name with each thing that is left to the user.
type Findings = (Option<FileChange>, Vec<(String, String)>);

impl Pipeline<'_> {
    /// Works out what it takes to move a file or a folder within the source folder. Nothing is written.
    ///
    /// Each of the two is a path from the current folder if that leads into the source folder, and
    /// otherwise a name. If `to` is a folder or ends in a slash, `from` goes into it.
    pub fn plan_move(&self, from: &Path, to: &Path) -> Result<Move> {
        let mut config = Config::load(&self.config.folders.settings, &self.registry.schema)?;
        config.ignore = Ignore::new(Vec::new())?;
        let tree = scan::scan(&config)?;
        let ends = Ends::find(&config, &tree, from, to)?;
        let renaming = &ends.renaming;
        let mut moved: Vec<&str> = tree.files().map(|file| file.name.as_str()).collect();
        moved.retain(|name| renaming.apply(name).is_some());
        moved.sort_unstable();
        let project = BeforeMove { config: &config, tree: &tree, renaming, moved: &moved };

        let folders = tree.folders.par_iter().filter(|folder| !names::is_outside(&folder.prefix));
        let files =
            folders.flat_map(|folder| folder.files.par_iter().map(move |file| (folder, file)));
        let mut found: Vec<Findings> =
            files.filter_map(|(folder, file)| self.examine(project, folder, file)).collect();
        found.push(settings::examine(self, project)?);

        let (changes, notes): (Vec<_>, Vec<_>) = found.into_iter().unzip();
        let mut notes: BTreeSet<_> = notes.into_iter().flatten().collect();
        notes.extend(self.unknown_referrers(project));
        notes.extend(self.change_of_kind(project));
        let unlisted = tree.diagnostics.iter().filter(|found| found.is_error());
        notes.extend(
            unlisted.map(|found| (found.source().into(), "it could not be looked at".into())),
        );
        Ok(Move {
            changes: changes.into_iter().flatten().collect(),
            notes: notes.into_iter().collect(),
            cache_folder: config.folders.cache.clone(),
            ends,
        })
    }

    fn examine(&self, project: BeforeMove<'_>, folder: &Folder, file: &File) -> Option<Findings> {
        let finder = self.registry.reference_finder(&file.name)?;
        let name = project.renaming.name_after(&file.name);
        let examined = folder.read(file, LineEnds::AsStored).and_then(|old| {
            let mut referrer = Referrer::new(&file.name, &old, project)?;
            if let Err(error) = finder(&mut referrer) {
                // A broken file that has nothing to do with the move is not this command's business.
                referrer.look_for_name_in(&referrer.content());
                if name != file.name || !referrer.notes.is_empty() {
                    return Err(error);
                }
            }
            Ok(findings(referrer, &name, folder.path_of(file), old))
        });
        let unread = |error| (None, vec![(name.clone(), format!("it could not be read: {error}"))]);
        Some(examined.unwrap_or_else(unread))
    }

    /// The sources whose kinds find no references, and that the last cooks saw use what moves.
    fn unknown_referrers(&self, project: BeforeMove<'_>) -> Vec<(String, String)> {
        let (state, renaming) = (State::load(&self.config.folders.cache), project.renaming);
        let mut notes = Vec::new();
        for (source, entry) in self.platforms().flat_map(|platform| state.all_entries(platform)) {
            if self.registry.reference_finder(&source).is_some()
                || project.tree.file(&source).is_none()
            {
                continue;
            }
            let references = entry.record.assets.iter().flat_map(|asset| &asset.references);
            let read = entry.record.inputs.iter().filter_map(|input| match input {
                (_, Observed::Absent) => None,
                (
                    Input::File(name)
                    | Input::Text(name)
                    | Input::Exists(name)
                    | Input::Asset(name),
                    _,
                ) => Some(name),
                _ => None,
            });
            let targets = references.map(|reference| &reference.target).chain(read);
            let files = targets.flat_map(|target| names::possible_sources(target));
            // Two files that move together still find each other.
            let moves = |name: &str| renaming.apply(name).is_some();
            let mut parted = files
                .filter(|&name| project.tree.file(name).is_some() && moves(name) != moves(&source));
            if let Some(target) = parted.next() {
                let message =
                    format!("it refers to \"{target}\", and its importer cannot rewrite that");
                notes.push((renaming.name_after(&source), message));
            }
        }
        notes
    }

    fn change_of_kind(&self, project: BeforeMove<'_>) -> Option<(String, String)> {
        let (from, to) = (&project.renaming.from, &project.renaming.to);
        let [old, new] = [from, to].map(|name| self.registry.schema.importer_for(name));
        let message = "its new ending is that of another kind of file";
        (project.moved == [from.as_str()] && old != new).then(|| (to.clone(), message.into()))
    }
}

fn findings(mut referrer: Referrer<'_>, name: &str, path: PathBuf, old: Content) -> Findings {
    let rewritten = referrer.rewritten();
    let change =
        rewritten.map(|(rewrites, new)| FileChange { name: name.into(), path, rewrites, old, new });
    (change, referrer.notes.into_iter().map(|note| (name.into(), note)).collect())
}

impl Move {
    /// The old name of the file or the folder.
    pub fn from(&self) -> &str {
        &self.ends.renaming.from
    }

    /// Its new name.
    pub fn to(&self) -> &str {
        &self.ends.renaming.to
    }

    /// The references that change, each with the name that its file has afterwards.
    pub fn rewrites(&self) -> impl Iterator<Item = (&str, &Rewrite)> {
        let files = self.changes.iter();
        files.flat_map(|file| file.rewrites.iter().map(|rewrite| (file.name.as_str(), rewrite)))
    }

    /// What is left to the user: the name of a file, or `pipeline.toml`, and a message.
    pub fn notes(&self) -> impl Iterator<Item = (&str, &str)> {
        self.notes.iter().map(|(name, message)| (name.as_str(), message.as_str()))
    }

    /// Rewrites the files and makes the move, or on an error leaves all as it was.
    ///
    /// It waits for a running cook, after calling `on_wait`, and no cook sees the project in between.
    pub fn apply(&self, on_wait: impl FnOnce()) -> Result<()> {
        let _lock = lock::folder(&self.cache_folder, on_wait)?;
        commit::commit(&self.changes, &self.ends)
    }
}
