//! Publishes a build as standard files and a manifest, for a platform with `layout = "files"`.
//!
//! Files are made from the cache's blobs, as packs are, so imports and jobs are cached, shared and
//! sharded as ever. Only a file whose inputs have changed is made again, and only one whose bytes have
//! changed is written.
//!
//! | Module | Holds |
//! |---|---|
//! | `paths` | the path of each asset |
//! | `manifest`, `ledger` | what the folder and the cache folder say of the files |
//! | `writers` | what each file is made from, and making it |
//! | `ownership`, `staging` | which files may be touched, and changing them all together |
//! | `draft` | a whole build, staged and checked |
//! | `read` | reading a published folder back |

mod draft;
mod ledger;
mod manifest;
mod ownership;
mod paths;
mod read;
mod staging;
mod writers;

use std::{
    fs,
    path::{Path, PathBuf},
};

use lodestone_formats::{FileHash, file};
use rayon::prelude::*;

pub(crate) use self::read::cooked_build;
use self::{
    draft::{Draft, Drafter},
    ledger::{Ledger, LedgerRow},
    manifest::{Found, Listing},
    ownership::OwnFiles,
    staging::Staging,
};
pub use self::{manifest::ListedFile, read::StandardFiles};
use super::{Outcome, sweep};
use crate::{
    Result,
    config::{Config, Platform},
    files::{Digest, Stat, disk},
    import::Registry,
    link::{self, Linked},
    messages::{Diagnostic, IoContext, Warning},
    store::local::Cache,
};

/// The files of a build of packs that are not named by a hash.
const PACK_FILES: [&str; 2] = [disk::PROVENANCE, file::CURRENT];

/// The folder of one platform. Change it on the cook's pool, with its lock held.
#[derive(Clone, Copy)]
pub(crate) struct FilesFolder<'a> {
    pub config: &'a Config,
    pub registry: &'a Registry,
    pub platform: &'a Platform,
}

/// The options of a cook that bear on its files.
#[derive(Clone, Copy)]
pub(crate) struct FilesOptions {
    pub keep_going: bool,
    pub deny_warnings: bool,
    pub recheck: bool,
}

/// What became of an attempt to publish.
pub(crate) struct FilesReport {
    pub outcome: Outcome,
    pub assets: usize,
    pub bytes: u64,
    /// The assets that `--keep-going` has left out, because a file could not be made.
    pub left_out: usize,
    pub errors: Vec<Diagnostic>,
    /// With their sources.
    pub warnings: Vec<(String, Warning)>,
}

impl FilesFolder<'_> {
    /// Whether it holds just what the last cook left, and the same writers would write it again.
    pub fn is_untouched(&self) -> bool {
        let folder = self.config.output_of(self.platform);
        let has_stat = |path: &str, stat| Stat::of_path(&folder.join(path)) == stat;
        Ledger::load(self.config, self.platform).is_some_and(|ledger| {
            let mut files = ledger.files();
            ledger.stamp == writers::stamp(self.registry, self.platform)
                && has_stat(disk::MANIFEST, ledger.manifest.1)
                && [disk::STAGING, file::CURRENT].iter().all(|name| has_stat(name, None))
                && files.all(|file| has_stat(&file.path, file.stat))
        })
    }

    /// Whether it holds a build of standard files that has any.
    pub fn has_assets(&self) -> bool {
        let found = manifest::read(&self.config.output_of(self.platform));
        matches!(found, Ok((Found::Manifest(listing), _)) if !listing.is_empty())
    }

    /// Makes the folder hold the files of `assets`, unless an error or a budget forbids that.
    pub fn publish(
        &self,
        assets: &[Linked<'_>],
        cache: &Cache,
        options: FilesOptions,
    ) -> Result<FilesReport> {
        let (config, platform) = (self.config, self.platform);
        let folder = &config.output_of(platform);
        staging::recover(folder)?;
        let ledger = Ledger::load(config, platform);
        let of_folder = ledger.as_ref().filter(|ledger| is_of_folder(ledger, folder));
        let (listing, old_manifest) = own_manifest(folder, of_folder)?;
        let own = OwnFiles::new(folder, &listing, of_folder, !options.recheck);
        let stamp = writers::stamp(self.registry, platform);
        let last = ledger.as_ref().filter(|ledger| ledger.stamp == stamp && !options.recheck);

        // Stage what has changed. A file that cannot be made fails its source, as an import would.
        let staging = Staging::new(folder);
        let drafter = Drafter { to: *self, cache, last, own: &own, staging: &staging };
        let mut report = FilesReport::of_failure();
        let mut kept = Vec::new();
        let mut draft = drafter.draft(assets)?;
        while !draft.errors.is_empty() && options.keep_going {
            report.errors.append(&mut draft.errors);
            kept = assets.to_vec();
            report.left_out = link::keep_complete(&mut kept, &report.errors);
            draft = drafter.draft(&kept)?;
        }
        let assets = if report.errors.is_empty() { assets } else { &kept };
        let Draft { mut rows, moves, removals, mut errors, warnings } = draft;
        let manifest = manifest::write(rows.iter().filter_map(LedgerRow::listed));
        if errors.is_empty() {
            let lens = rows.iter().map(|row| row.file.as_ref().map(|file| file.content.len));
            let own = manifest.len() as u64;
            errors = link::files_over_budget(config, platform, assets, lens, own);
        }
        let is_refused = !errors.is_empty()
            || (options.deny_warnings && !warnings.is_empty())
            || (assets.is_empty() && !report.errors.is_empty());
        report.errors.append(&mut errors);
        report.warnings = warnings;
        if is_refused {
            return Ok(report);
        }

        // Go live, and only then take away a build of packs.
        let new_manifest = Some(&manifest[..]).filter(|&bytes| bytes != old_manifest);
        let has_removals = !removals.in_the_way.is_empty() || !removals.others.is_empty();
        report.outcome = Outcome::UpToDate;
        if new_manifest.is_some() || !moves.is_empty() || has_removals {
            staging.commit(moves, removals, new_manifest)?;
            report.outcome = Outcome::Published;
        }
        remove_packs(folder)?;

        let files = rows.par_iter_mut().filter_map(|row| row.file.as_mut());
        let moved = files.filter(|file| file.stat.is_none());
        moved.for_each(|file| file.stat = Stat::of_path(&folder.join(&file.path)));
        let stat = Stat::of_path(&folder.join(disk::MANIFEST));
        let ledger = Ledger { stamp, manifest: (Digest::of(&manifest), stat), rows };
        ledger.save(config, platform)?;
        report.assets = ledger.files().count();
        let lens = ledger.files().map(|file| file.content.len);
        report.bytes = manifest.len() as u64 + lens.sum::<u64>();
        Ok(report)
    }

    /// Refuses to let a build of packs replace a file of the user's that lies among standard files.
    pub fn check_free_for_packs(&self) -> Result<()> {
        let folder = self.config.output_of(self.platform);
        if !disk::has_manifest(&folder) {
            return Ok(());
        }
        let is_foreign =
            |path: &PathBuf| disk::read(path).is_ok_and(|bytes| !is_lodestones(&bytes));
        let foreign = PACK_FILES.map(|name| folder.join(name)).into_iter().find(is_foreign);
        foreign.map_or(Ok(()), |path| Err(ownership::in_the_way(&path)))
    }

    /// Takes away the standard files, if there are any, once a build of packs has replaced them.
    pub fn remove(&self) -> Result<()> {
        let folder = &self.config.output_of(self.platform);
        let ledger = Ledger::load(self.config, self.platform);
        let ledger = ledger.filter(|ledger| is_of_folder(ledger, folder));
        staging::recover(folder)?;
        let listing = match manifest::read(folder) {
            Ok((Found::Manifest(listing), _)) => Some(listing),
            _ => None,
        };
        let nothing = Listing::new();
        let own =
            OwnFiles::new(folder, listing.as_ref().unwrap_or(&nothing), ledger.as_ref(), true);
        staging::remove(folder, &own.removals(&[]).others)?;
        if listing.is_some() {
            let path = folder.join(disk::MANIFEST);
            disk::remove_file(&path).or_cannot("delete", &path)?;
        }
        Ledger::remove(self.config, self.platform);
        Ok(())
    }
}

/// The blobs in the cache that the live files of `platform` were made from.
pub(crate) fn live_blobs(config: &Config, platform: &Platform) -> impl Iterator<Item = Digest> {
    let rows = Ledger::load(config, platform).into_iter().flat_map(|ledger| ledger.rows);
    rows.map(|row| row.blob.hash)
}

/// Whether `ledger` tells of this folder. It tells of another if `output` has changed.
fn is_of_folder(ledger: &Ledger, folder: &Path) -> bool {
    let is_here = |path: &str, stat: Option<Stat>| {
        stat.is_some() && Stat::of_path(&folder.join(path)) == stat
    };
    disk::has_manifest(folder) || ledger.files().any(|file| is_here(&file.path, file.stat))
}

fn is_lodestones(bytes: &[u8]) -> bool {
    bytes.starts_with(b"LODE-")
}

impl FilesReport {
    fn of_failure() -> Self {
        let (errors, warnings) = (Vec::new(), Vec::new());
        Self { outcome: Outcome::Failed, assets: 0, bytes: 0, left_out: 0, errors, warnings }
    }
}

/// What the folder's manifest lists, and its bytes. Another program's is refused.
fn own_manifest(folder: &Path, ledger: Option<&Ledger>) -> Result<(Listing, Vec<u8>)> {
    let (found, bytes) = manifest::read(folder)?;
    let was_own = || ledger.is_some() || bytes.is_empty() || disk::has_manifest(folder);
    match found {
        Found::Manifest(listing) => Ok((listing, bytes)),
        Found::Nothing => Ok((Listing::new(), bytes)),
        Found::Damaged(_) if was_own() => Ok((Listing::new(), bytes)),
        Found::Damaged(_) | Found::Foreign => {
            Err(ownership::in_the_way(&folder.join(disk::MANIFEST)))
        }
    }
}

/// Deletes a build of packs. What a running game has open stays until a later cook.
fn remove_packs(folder: &Path) -> Result<()> {
    let mut had_packs = false;
    for path in PACK_FILES.map(|name| folder.join(name)) {
        if disk::read(&path).is_ok_and(|bytes| is_lodestones(&bytes)) {
            disk::remove_file(&path).or_cannot("delete", &path)?;
            had_packs = true;
        }
    }
    // No index has this name, so none is live.
    let packs = folder.join(file::PACKS);
    if packs.is_dir() && (sweep(folder, FileHash::of(&[]))? > 0 || had_packs) {
        let _ = fs::remove_dir(packs);
    }
    Ok(())
}
