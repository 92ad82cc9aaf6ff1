//! The local cache, as a store of imports and jobs.

mod cache;
mod compact;
mod segment;

use std::sync::Arc;

pub(crate) use self::{cache::Cache, compact::Inventory};
use super::{
    Input, JobQuery, Observe, Store,
    record::{JobRecord, JobUse, MOST_INPUT_LISTS, Origin, Record},
};
use crate::{Result, files::Content};

/// The code of the error for a blob or a plan that the cache should have and cannot give. The cook then
/// starts again with [`Trust::Nothing`].
pub(crate) const BLOB_LOST: &str = "cache-damaged";

/// How far the cache is believed to hold the blobs that its records name.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Trust {
    /// Blobs are not read until they are needed.
    Records,
    /// Something turned out to be lost, so every source is checked, and every blob is read first.
    Nothing,
}

#[derive(Clone)]
pub(crate) struct Local {
    pub cache: Arc<Cache>,
    pub trust: Trust,
}

impl Local {
    pub fn has_blobs(&self, record: &Record) -> bool {
        record.assets.iter().all(|asset| match self.trust {
            Trust::Records => self.cache.contains(asset.blob.hash),
            Trust::Nothing => self.cache.get(asset.blob.hash).is_some(),
        })
    }

    /// Stores the record of an import, whose blobs are here already.
    pub fn remember(&self, origin: Origin<'_>, record: &Record) -> Result<()> {
        // The key comes from what the import saw, not from what is on disk now.
        let key = origin.record_key(&record.inputs);
        self.cache.put_record(key, record)?;
        if record.inputs.is_empty() {
            return Ok(());
        }
        let (list, mut lists) = (record.input_list(), self.input_lists(origin));
        if !lists.contains(&list) {
            lists.insert(0, list);
            lists.truncate(MOST_INPUT_LISTS);
            self.cache.put_record(origin.lists_key(), &lists)?;
        }
        Ok(())
    }

    /// Stores a record from another store, with its jobs and any blob that is a copy of `source`.
    pub(super) fn adopt(
        &self,
        origin: Origin<'_>,
        record: &mut Record,
        source: &Content,
    ) -> Result<()> {
        let mut blobs = record.assets.iter().map(|asset| asset.blob);
        if blobs.any(|blob| blob.hash == origin.content) {
            self.cache.put_blob(source)?;
        }
        for (key, job) in record.job_results() {
            self.cache.note_job(key, &job)?;
        }
        // A shipped record lacks the jobs that stay on one machine, and `gc` keeps only those listed.
        if let Some(own) = self.cache.get_record::<Record>(origin.record_key(&record.inputs)) {
            record.jobs.retain(JobUse::is_shared);
            record.jobs.extend(own.jobs.into_iter().filter(|job| !job.is_shared()));
            record.put_in_order();
        }
        self.remember(origin, record)
    }

    fn input_lists(&self, origin: Origin<'_>) -> Vec<Vec<Input>> {
        let lists = self.cache.get_record(origin.lists_key());
        lists.unwrap_or_default()
    }
}

impl Store for Local {
    fn find_import(&self, origin: Origin<'_>, observe: Observe<'_>) -> Option<Record> {
        let lists = self.input_lists(origin);
        // The empty list is never stored, which halves the records of raw files.
        let mut lists = lists.iter().map(Vec::as_slice).chain([&[][..]]);
        lists.find_map(|list| self.cache.get_record(origin.present_key(list, observe)))
    }

    fn fetch_blobs(&self, _: Origin<'_>, record: &Record, _: &Cache) -> bool {
        self.has_blobs(record)
    }

    fn fetch_job(&self, job: &JobQuery<'_>, cache: &Cache) -> Option<JobRecord> {
        let record: JobRecord = cache.get_record(job.key)?;
        // Reading the blob proves it whole while the job can still be run instead.
        (job.accepts)(&cache.get(record.blob.hash)?).then_some(record)
    }
}
