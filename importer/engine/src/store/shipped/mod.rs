//! `cook --base`: a shipped build as a store that wins over all others.
//!
//! Encoders choose their instructions by CPU, so one key can have several valid results. A patch is
//! small only if the shipped one is kept. A result is taken under the same key as from any cache, so
//! it cannot be stale.

pub(crate) mod provenance;

use std::{
    collections::{HashMap, HashSet},
    path::PathBuf,
    sync::Arc,
};

use lodestone_formats::file;

use self::provenance::Row;
use super::{
    JobQuery, Observe, Store,
    local::Cache,
    record::{JobRecord, Origin, Record, Stored},
};
use crate::{
    Error, Result,
    config::Quality,
    files::{Build, Content, Digest, disk},
    messages::{Diagnostic, Level},
};

/// One platform's shipped build.
pub(crate) struct Shipped {
    pub quality: Quality,
    build: Build,
    imports: HashMap<String, Row<'static>>,
    jobs: HashMap<Digest, JobRecord>,
    /// For each blob, the position of an asset that has it.
    blobs: HashMap<Digest, u32>,
}

impl Shipped {
    /// Opens `folder`, if one is given. It is a platform's folder or holds one called `platform`.
    ///
    /// A base that cannot be used is an error: without it the patch would quietly be large. One
    /// whose keys are of another version has nothing to give, which is only worth a warning.
    pub fn open(
        folder: Option<&PathBuf>,
        platform: &str,
        diagnostics: &mut Vec<Diagnostic>,
    ) -> Result<Option<Arc<Self>>> {
        let Some(folder) = folder else {
            return Ok(None);
        };
        let inner = folder.join(platform);
        let is_outer = !folder.join(file::CURRENT).exists() && inner.is_dir();
        let folder = if is_outer { &inner } else { folder };
        if disk::has_manifest(folder) {
            let message = format!(
                "--base: {} holds standard files, from which nothing can be reused",
                folder.display()
            );
            let warning = Error::new("base-unusable", message)
                .help("leave that platform out with `--platform`, and cook it by itself");
            diagnostics.push(Diagnostic::new(Level::Warning, "", warning));
            return Ok(None);
        }
        let unusable = |error: Error| {
            Error::new("base-unusable", format!("--base: {}", error.message())).help(
                "give the platform's folder as the cook of the release left it, `provenance` \
                 included; `--platform` leaves out a platform that has not shipped",
            )
        };
        let build = Build::open(folder).map_err(unusable)?;
        let Some(made) = provenance::read(folder).map_err(unusable)? else {
            let message = format!(
                "--base: {} is from an importer with other keys, so none of it is reused",
                folder.display()
            );
            let warning = Error::new("base-outdated", message)
                .help("for a small patch, cook with the importer that cooked the release");
            diagnostics.push(Diagnostic::new(Level::Warning, "", warning));
            return Ok(None);
        };
        let entries = build.index().entries().flatten();
        let blobs: HashMap<_, _> =
            entries.map(|entry| (entry.hash.into(), entry.position)).collect();
        let rows = made.imports;
        let jobs = rows.iter().flat_map(|row| row.record.job_results()).chain(made.other_jobs);
        Ok(Some(Arc::new(Self {
            jobs: jobs.filter(|(_, job)| blobs.contains_key(&job.blob.hash)).collect(),
            imports: rows.into_iter().map(|row| (row.name.to_string(), row)).collect(),
            quality: made.quality,
            blobs,
            build,
        })))
    }

    pub fn blob_hashes(&self) -> HashSet<Digest> {
        self.blobs.keys().copied().collect()
    }

    /// Whether a valid `record` has other bytes than were shipped for the same work.
    pub fn contradicts(&self, origin: Origin<'_>, record: &Record) -> bool {
        match self.import_of(origin) {
            Some(shipped) if shipped.inputs == record.inputs => {
                let mut pairs = shipped.assets.iter().zip(&record.assets);
                pairs.any(|(a, b)| a.blob != b.blob && self.blobs.contains_key(&a.blob.hash))
            }
            _ => record.assets.iter().any(|asset| {
                let shipped = asset.job.as_ref().and_then(|job| self.jobs.get(&job.key));
                shipped.is_some_and(|shipped| shipped.blob != asset.blob)
            }),
        }
    }

    /// A blob from the local cache, or else from the build into it.
    fn fetch_blob(&self, wanted: Stored, cache: &Cache) -> Option<Content> {
        cache.get(wanted.hash).or_else(|| {
            let entry = self.build.index().get(*self.blobs.get(&wanted.hash)?).ok()?;
            let blob = Content::from(self.build.read(&entry).ok()?);
            (Digest::from(blob.hash()) == wanted.hash && cache.put_blob(&blob).is_ok())
                .then_some(blob)
        })
    }

    fn import_of(&self, origin: Origin<'_>) -> Option<&Record> {
        let row = self.imports.get(origin.name)?;
        (row.stamp == origin.stamp && row.content == origin.content).then_some(&*row.record)
    }
}

impl Store for Shipped {
    fn find_import(&self, origin: Origin<'_>, observe: Observe<'_>) -> Option<Record> {
        let record = self.import_of(origin)?;
        record.holds(observe).then(|| record.clone())
    }

    fn fetch_blobs(&self, _: Origin<'_>, record: &Record, cache: &Cache) -> bool {
        record.assets.iter().all(|asset| self.fetch_blob(asset.blob, cache).is_some())
    }

    fn fetch_job(&self, job: &JobQuery<'_>, cache: &Cache) -> Option<JobRecord> {
        let record = self.jobs.get(&job.key)?;
        let blob = self.fetch_blob(record.blob, cache)?;
        ((job.accepts)(&blob) && cache.note_job(job.key, record).is_ok()).then(|| record.clone())
    }
}
