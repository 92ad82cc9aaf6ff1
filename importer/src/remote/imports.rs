//! The records of imports in the shared cache.
//!
//! A blob that equals its source, as a raw file's does, is never transferred: whoever asks has it.

use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use super::Remote;
use crate::{
    cache::Cache,
    plan::{
        Input, View,
        record::{MOST_INPUT_LISTS, Origin, Record, Stored},
    },
};

/// What is kept under an origin's own key.
#[derive(Serialize, Deserialize)]
enum Head {
    /// An import that reads nothing but its source has one result, found in one request.
    Only(Record),
    /// The lists of inputs that imports have had, newest first.
    Lists(Vec<Vec<Input>>),
}

impl Remote {
    /// The record that importing `origin` now would give. Its blobs are not fetched.
    pub fn find_import(&self, view: &View<'_>, origin: Origin<'_>) -> Option<Record> {
        match self.get_record(origin.lists_key())? {
            Head::Only(record) => Some(record),
            Head::Lists(lists) => lists.iter().find_map(|list| {
                self.get_record(origin.record_key(&view.observe_all(origin.name, list)))
            }),
        }
    }

    /// Whether all blobs of a record that was found could be brought into the local cache.
    pub fn fetch_blobs(&self, origin: Origin<'_>, record: &Record, cache: &Cache) -> bool {
        let is_whole = self.all(&blobs(origin, record), |blob| {
            self.fetch_blob(blob, cache).is_some()
        });
        self.learn(origin.record_key(&record.inputs), is_whole);
        is_whole
    }

    /// Makes the next offer of this import replace what the store has.
    pub fn distrust_import(&self, origin: Origin<'_>, record: &Record) {
        self.learn(origin.record_key(&record.inputs), false);
    }

    /// Stores an import's jobs, blobs and record, unless the store has them. Call it
    /// [in parallel](Self::in_parallel).
    pub fn offer_import(&self, origin: Origin<'_>, record: &Record, cache: &Cache) {
        let key = origin.record_key(&record.inputs);
        let known = self.knows(key);
        if known == Some(true) || !self.can_write() {
            return;
        }
        let list = record.input_list();
        let head = self.get_record::<Head>(origin.lists_key());
        let is_there = || match &head {
            Some(Head::Only(_)) => true,
            Some(Head::Lists(lists)) => {
                lists.contains(&list) && self.get_record::<Record>(key).is_some()
            }
            None => false,
        };
        if known.is_none() && is_there() {
            return;
        }

        let jobs = record.jobs.par_iter().filter(|job| job.is_shared());
        jobs.for_each(|job| self.offer_job(job.key, cache));
        if !self.all(&blobs(origin, record), |blob| self.store_blob(blob, cache)) {
            return;
        }
        if list.is_empty() {
            self.put_record(origin.lists_key(), &Head::Only(record.clone()));
            return;
        }
        let mut lists = match head {
            Some(Head::Lists(lists)) => lists,
            _ => Vec::new(),
        };
        if self.put_record(key, record) && !lists.contains(&list) {
            lists.insert(0, list);
            lists.truncate(MOST_INPUT_LISTS);
            self.put_record(origin.lists_key(), &Head::Lists(lists));
        }
    }

    /// Tries every blob, also after a failure, so that all that are damaged become known.
    fn all(&self, blobs: &[Stored], transfer: impl Fn(Stored) -> bool + Sync) -> bool {
        match blobs {
            [] => true,
            &[only] => transfer(only),
            _ => self.in_parallel(|| {
                let each = blobs.par_iter().with_max_len(1).map(|&it| transfer(it));
                each.reduce(|| true, |a, b| a && b)
            }),
        }
    }
}

/// The distinct blobs of a record that are not its source.
fn blobs(origin: Origin<'_>, record: &Record) -> Vec<Stored> {
    let blobs = record.assets.iter().map(|asset| asset.blob);
    let mut blobs: Vec<_> = blobs.filter(|blob| blob.hash != origin.content).collect();
    blobs.sort_by_key(|blob| blob.hash);
    blobs.dedup();
    blobs
}
