//! Stages the files of a build that differ from the folder's, and finds all that forbids publishing it.

use std::collections::{HashMap, HashSet};

use lodestone_formats::BlobHash;
use rayon::prelude::*;

use super::{
    FilesFolder,
    ledger::{Ledger, LedgerRow, MadeFile},
    ownership::{OwnFiles, Removals},
    paths::{folded, folders_of},
    staging::Staging,
    writers::{Closure, Writers},
};
use crate::{
    Error, Result,
    files::Stat,
    link::Linked,
    messages::{Diagnostic, Warning},
    store::local::{BLOB_LOST, Cache},
};

pub(super) struct Drafter<'a> {
    pub to: FilesFolder<'a>,
    pub cache: &'a Cache,
    /// The last cook's ledger, if that had the same writers and settings.
    pub last: Option<&'a Ledger>,
    pub own: &'a OwnFiles<'a>,
    pub staging: &'a Staging<'a>,
}

/// A build whose new files are staged.
pub(super) struct Draft {
    /// In step with the assets.
    pub rows: Vec<LedgerRow>,
    /// The number of each staged file, and its path.
    pub moves: Vec<(usize, String)>,
    pub removals: Removals,
    pub errors: Vec<Diagnostic>,
    pub warnings: Vec<(String, Warning)>,
}

impl Drafter<'_> {
    pub fn draft(&self, assets: &[Linked<'_>]) -> Result<Draft> {
        // Every path is chosen first, because files hold each other's.
        let mut writers = Writers::new(self.to, self.cache, assets);
        let mut failures = writers.choose_destinations(self.last);
        failures.extend(collisions(&writers));
        let paths: Vec<_> = (0..assets.len()).filter_map(|asset| writers.path(asset)).collect();
        let removals = self.own.removals(&paths);
        let leaving = removals.in_the_way.iter().map(|(path, stat)| (folded(path), *stat));
        let leaving: HashMap<_, _> = leaving.collect();

        // Keep each file that has the same inputs and is still in its place.
        let closures = (0..assets.len()).into_par_iter().filter_map(|own| writers.closure(own));
        let closures: Vec<_> = closures.collect();
        let kept = closures.par_iter().map(|closure| self.kept(&writers, closure, &leaving));
        let mut files = vec![None; assets.len()];
        let mut stale = Vec::new();
        for (closure, kept) in closures.iter().zip(kept.collect::<Vec<_>>()) {
            stale.extend(kept.is_none().then_some(closure));
            files[closure.own] = kept;
        }

        // Make the others, as many at once as fit in memory.
        let (mut moves, mut rest) = (Vec::new(), &stale[..]);
        while !rest.is_empty() {
            let mut total = 0;
            let fitting = rest.iter().take_while(|closure| {
                total += writers.memory(closure);
                total <= self.to.config.memory_budget
            });
            let batch;
            (batch, rest) = rest.split_at(fitting.count().max(1));
            let made = batch.par_iter().map(|closure| self.stage(&writers, closure, &leaving));
            for (closure, made) in batch.iter().zip(made.collect::<Result<Vec<_>>>()?) {
                match made {
                    Ok(file) => {
                        moves.extend(file.stat.is_none().then(|| (closure.own, file.path.clone())));
                        files[closure.own] = Some(file);
                    }
                    Err(error) => failures.push((closure.own, error)),
                }
            }
        }

        if let Some((_, lost)) = failures.iter().find(|(_, error)| error.code() == BLOB_LOST) {
            return Err(lost.clone());
        }
        let errors = failures.into_iter().map(|(asset, error)| {
            let asset = &assets[asset];
            Diagnostic::error(asset.source, error.within(asset.record.part.trim_start_matches('#')))
        });
        let warnings = self.warnings(&writers, &closures, &files);
        let rows = assets.iter().zip(writers.edges).zip(files).map(|((asset, edges), file)| {
            let (kind, blob) = (asset.record.kind, asset.record.blob);
            LedgerRow { name: asset.name.to_string(), kind, blob, edges, file }
        });
        Ok(Draft { rows: rows.collect(), moves, removals, errors: errors.collect(), warnings })
    }

    fn kept(
        &self,
        writers: &Writers<'_>,
        closure: &Closure,
        leaving: &HashMap<String, Stat>,
    ) -> Option<MadeFile> {
        let last = self.last?.row(&writers.assets[closure.own].name)?.file.as_ref();
        let last = last.filter(|last| last.key == writers.key(closure))?;
        Some(MadeFile { stat: Some(self.in_place(last, leaving)?), ..last.clone() })
    }

    /// The stat of `file`, if the folder has it already.
    fn in_place(&self, file: &MadeFile, leaving: &HashMap<String, Stat>) -> Option<Stat> {
        let hash = BlobHash::from(file.content.hash).to_string();
        let stat = self.own.holding(&file.path, &hash)?;
        // Where case is ignored, this may be the same file under its old name.
        (leaving.is_empty() || !leaving.contains_key(&folded(&file.path))).then_some(stat)
    }

    /// Makes a file, and stages it unless the folder has it. The outer error is the disk's, and the
    /// inner one the asset's.
    fn stage(
        &self,
        writers: &Writers<'_>,
        closure: &Closure,
        leaving: &HashMap<String, Stat>,
    ) -> Result<Result<MadeFile>> {
        let (mut file, bytes) = match writers.make(closure) {
            Ok(made) => made,
            Err(error) => return Ok(Err(error)),
        };
        file.stat = self.in_place(&file, leaving);
        if file.stat.is_none() {
            if let Err(error) = self.own.check_free(&file.path, leaving) {
                return Ok(Err(error));
            }
            self.staging.add(closure.own, &file.path, &bytes)?;
        }
        Ok(Ok(file))
    }

    /// The writers' warnings, and one for each source with an asset that no file holds.
    fn warnings(
        &self,
        writers: &Writers<'_>,
        closures: &[Closure],
        files: &[Option<MadeFile>],
    ) -> Vec<(String, Warning)> {
        let mut is_held = vec![false; files.len()];
        for &asset in closures.iter().flat_map(|closure| &closure.taken_in) {
            is_held[asset] = true;
        }
        // The parts of a source whose own asset `--keep-going` has left out are no news.
        let whole = writers.assets.iter().filter(|asset| asset.record.part.is_empty());
        let mut unwarned: HashSet<_> = whole.map(|asset| asset.source).collect();
        let mut warnings = Vec::new();
        for (position, (asset, file)) in writers.assets.iter().zip(files).enumerate() {
            let of_writer = file.iter().flat_map(|file| &file.warnings);
            warnings.extend(of_writer.map(|warning| (asset.source.to_owned(), warning.clone())));
            let is_lost = !is_held[position] && writers.writer(position).is_none();
            if is_lost && unwarned.remove(asset.source) {
                let message = format!(
                    "other engines have no file for its {}, so `{}` leaves that out; cook it for \
                     a platform with packs, or allow this warning in a rule",
                    writers.kind(position),
                    self.to.platform.name
                );
                let warning = Warning { code: "no-standard-file".into(), message };
                warnings.push((asset.source.to_owned(), warning));
            }
        }
        let FilesFolder { config, platform, .. } = self.to;
        warnings.retain(|(source, warning)| !config.rules.allows(source, platform, &warning.code));
        warnings
    }
}

/// The files that Windows or macOS would take for another file or for a folder. Only sources that
/// those systems cannot hold side by side have such.
fn collisions(writers: &Writers<'_>) -> Vec<(usize, Error)> {
    let assets = (0..writers.assets.len()).into_par_iter();
    let paths = assets.filter_map(|asset| Some((asset, folded(writers.path(asset)?))));
    let paths: Vec<_> = paths.collect();
    let mut taken = foldhash::HashMap::default();
    for (asset, path) in &paths {
        taken.extend(folders_of(path).map(|folder| (folder, *asset)));
    }
    let errors = paths.iter().filter_map(|(asset, path)| {
        let other = writers.path(taken.insert(path, *asset)?)?;
        let own = writers.path(*asset)?;
        let message = format!("where case is ignored, `{own}` would be in the way of `{other}`");
        Some((*asset, Error::new("name-collision", message).help("rename one")))
    });
    errors.collect()
}
