//! Brings one source up to date: from the last plan, from the cache, or by running its importer.

use std::time::{Duration, Instant};

use super::{
    Entry, Input, Planner, View,
    record::{Origin, Record},
    workers::catch_panic,
};
use crate::{
    Content, Context, Error, Result,
    plugin::Registered,
    scan::{File, Folder},
};

/// How many different lists of inputs are remembered for one version of a source.
const MOST_INPUT_LISTS: usize = 32;

/// An import that took this long is written through at once, so that a kill does not lose it.
const WORTH_A_FLUSH: Duration = Duration::from_millis(1);

/// How far the cache is believed to hold the blobs that its records name.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Trust {
    /// Blobs are not read until they are published.
    Records,
    /// A blob turned out to be lost, so every one is read first.
    Nothing,
}

impl Planner<'_> {
    /// Whether `last` still holds, as far as can be told without reading the source.
    pub(super) fn still_holds(&self, view: &View<'_>, origin: Origin<'_>, last: &Entry) -> bool {
        last.is_fresh(view, origin)
            && (self.trust == Trust::Records || self.has_blobs(&last.record))
    }

    /// The source's new entry, or `None` if `last` still holds.
    pub(super) fn import(
        &self,
        view: &View<'_>,
        (folder, file): (&Folder, &File),
        importer: &Registered,
        last: Option<&Entry>,
    ) -> Result<Option<Entry>> {
        let progress = &self.workers.progress;
        let _permit = self.workers.admit_source(file.stat.len);
        let content = folder.read(file)?;
        let origin = Origin {
            stamp: importer.stamp,
            name: &file.name,
            content: content.hash().into(),
        };
        if let Some(last) = last.filter(|last| self.still_holds(view, origin, last)) {
            progress.add_cached(1 + last.record.jobs.len());
            return Ok(None);
        }

        let cache = &self.workers.cache;
        let lists_key = origin.lists_key();
        let mut lists: Vec<Vec<Input>> = cache.get_record(lists_key).unwrap_or_default();
        if let Some(record) = self.look_up(view, origin, &lists) {
            progress.add_cached(1 + record.jobs.len());
            return Ok(Some(Entry::new(view, origin, record, true, last)));
        }

        let start = Instant::now();
        let record = self.run(view, &file.name, content, importer)?;
        // The key comes from what the import saw, not from what is on disk now.
        cache.put_record(origin.record_key(&record.inputs), &record)?;
        let list: Vec<Input> = record
            .inputs
            .iter()
            .map(|(input, _)| input.clone())
            .collect();
        if !list.is_empty() && !lists.contains(&list) {
            lists.insert(0, list);
            lists.truncate(MOST_INPUT_LISTS);
            cache.put_record(lists_key, &lists)?;
        }
        if start.elapsed() > WORTH_A_FLUSH {
            cache.flush()?;
        }
        progress.add_import();
        Ok(Some(Entry::new(view, origin, record, false, last)))
    }

    fn look_up(&self, view: &View<'_>, origin: Origin<'_>, lists: &[Vec<Input>]) -> Option<Record> {
        // The empty list is never stored, which halves the records of raw files.
        let mut lists = lists.iter().map(Vec::as_slice).chain([&[][..]]);
        lists.find_map(|list| {
            let observe = |input: &Input| (input.clone(), view.observe(origin.name, input));
            let inputs: Vec<_> = list.iter().map(observe).collect();
            let record = self.workers.cache.get_record(origin.record_key(&inputs));
            record.filter(|record| self.has_blobs(record))
        })
    }

    fn has_blobs(&self, record: &Record) -> bool {
        let cache = &self.workers.cache;
        record.assets.iter().all(|asset| match self.trust {
            Trust::Records => cache.contains(asset.blob.hash),
            Trust::Nothing => cache.get(asset.blob.hash).is_some(),
        })
    }

    fn run(
        &self,
        view: &View<'_>,
        name: &str,
        content: Content,
        known: &Registered,
    ) -> Result<Record> {
        if content.is_empty() && !known.importer.accepts_empty() {
            let help = "export it again, delete it, or add it to `ignore` in pipeline.toml";
            return Err(Error::new("file-empty", "the file is empty").help(help));
        }
        let mut cx = Context::new(name, content, view, self.workers);
        let outcome = catch_panic(|| known.importer.import(&mut cx));
        cx.finish(outcome)
    }
}
