//! Brings one source up to date: from the last plan, from a cache, or by running its importer.

use std::time::{Duration, Instant};

use super::{
    Class, Entry, Input, Planner, Tier, View,
    record::{MOST_INPUT_LISTS, Origin, Record},
    workers::catch_panic,
};
use crate::{
    Content, Context, Error, Result,
    base::Base,
    plugin::Registered,
    remote::Remote,
    scan::{File, Folder},
};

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
        !self.workers.audit.is_recheck
            && last.is_fresh(view, origin)
            && self.agrees_with_base(origin, &last.record)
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
        let workers = self.workers;
        let origin_of = |content| Origin {
            stamp: importer.stamp,
            name: &file.name,
            content,
        };
        // A shard does not read a source whose hash is known and whose import is cached.
        let known = file.hash.get().copied();
        if let Some(entry) = known.and_then(|hash| self.count_cached(view, origin_of(hash))) {
            return Ok(Some(entry));
        }
        // With a shared cache more sources are looked up at once than may be imported.
        let is_ahead = workers.remote.is_some();
        let permit = match is_ahead {
            true => workers.admit_to_look_up(file.stat.len),
            false => workers.admit(Class::Source, file.stat.len),
        };
        let content = folder.read(file)?;
        let origin = origin_of(content.hash().into());
        if let Some(last) = last.filter(|last| self.still_holds(view, origin, last)) {
            workers.progress.add_cached(1 + last.record.jobs.len());
            return Ok(None);
        }
        let cached = match workers.census {
            Some(_) if known == Some(origin.content) => None,
            Some(_) => self.count_cached(view, origin),
            None if workers.audit.is_recheck => None,
            None => (self.look_up(view, origin, &content)?)
                .map(|(record, tier)| Entry::new(view, origin, record, Some(tier), last)),
        };
        if cached.is_some() {
            return Ok(cached);
        }

        let _permits = is_ahead.then(|| {
            let turn = workers.admit(Class::Importer, 0);
            (turn, workers.admit(Class::Source, file.stat.len))
        });
        let _permit = Some(permit).filter(|_| !is_ahead);
        let start = Instant::now();
        let record = self.run(view, &file.name, content, importer)?;
        if workers.audit.is_recheck {
            self.compare_with_caches(view, origin, &record, last);
        }
        if workers.census.is_none() {
            self.remember(origin, &record)?;
            if start.elapsed() > WORTH_A_FLUSH {
                workers.cache.flush()?;
            }
            workers.progress.add_import();
        }
        let mut entry = Entry::new(view, origin, record, None, last);
        if workers.audit.is_recheck {
            entry.note_recheck();
        } else {
            entry.note_cached_jobs(|key| workers.audit.tier_of_job(key));
        }
        Ok(Some(entry))
    }

    /// Reports where a record that has just been cooked differs from those that a cook would take.
    fn compare_with_caches(
        &self,
        view: &View<'_>,
        origin: Origin<'_>,
        record: &Record,
        last: Option<&Entry>,
    ) {
        let audit = &self.workers.audit;
        audit.compare_jobs(origin.name, record);
        if let Some(last) = last.filter(|last| last.is_fresh(view, origin)) {
            audit.compare_imports(origin.name, record, &last.record, Tier::Local);
        }
        if let Some(local) = self.look_up_locally(view, origin) {
            audit.compare_imports(origin.name, record, &local, Tier::Local);
        }
        if let Some((remote, shared)) = self.find_shared(view, origin)
            && !audit.compare_imports(origin.name, record, &shared, Tier::Shared)
        {
            remote.distrust_import(origin, record);
        }
    }

    /// The import's record from the nearest place that has it, with its blobs in the local cache.
    fn look_up(
        &self,
        view: &View<'_>,
        origin: Origin<'_>,
        content: &Content,
    ) -> Result<Option<(Record, Tier)>> {
        let (workers, cache) = (self.workers, &self.workers.cache);
        let local = self.look_up_locally(view, origin);
        let mut found = local.map(|record| {
            let key = origin.record_key(&record.inputs);
            (record, workers.audit.tier_of_local_import(key))
        });
        if found.is_none() {
            let shipped = self.find_shipped(view, origin).filter(|(base, record)| {
                let mut assets = record.assets.iter();
                assets.all(|asset| base.fetch_blob(asset.blob, cache).is_some())
            });
            let shipped = shipped.map(|(_, record)| (record.clone(), Tier::Base));
            found = shipped.or_else(|| {
                let (remote, record) = self.find_shared(view, origin)?;
                (remote.fetch_blobs(origin, &record, cache)).then_some((record, Tier::Shared))
            });
            if let Some((record, tier)) = &found {
                let key = origin.record_key(&record.inputs);
                workers.audit.note_adopted(key, *tier);
                self.adopt(origin, record, content)?;
            }
        }
        Ok(found.inspect(|(record, _)| workers.progress.add_cached(1 + record.jobs.len())))
    }

    /// In a shard, counts the jobs of an import that is cached. Its blobs stay where they are.
    fn count_cached(&self, view: &View<'_>, origin: Origin<'_>) -> Option<Entry> {
        let census = self.workers.census.as_ref()?;
        let (record, tier) = match self.find_shipped(view, origin) {
            Some((_, record)) => (record.clone(), Tier::Base),
            None => (self.find_shared(view, origin)?.1, Tier::Shared),
        };
        census.count_done(&record);
        Some(Entry::new(view, origin, record, Some(tier), None))
    }

    fn find_shipped(&self, view: &View<'_>, origin: Origin<'_>) -> Option<(&Base, &Record)> {
        let base = self.workers.base.as_deref()?;
        Some((base, base.find_import(view, origin)?))
    }

    fn find_shared(&self, view: &View<'_>, origin: Origin<'_>) -> Option<(&Remote, Record)> {
        let remote = self.workers.remote()?;
        let record = remote.find_import(view, origin)?;
        self.agrees_with_base(origin, &record)
            .then_some((&**remote, record))
    }

    fn look_up_locally(&self, view: &View<'_>, origin: Origin<'_>) -> Option<Record> {
        let lists = self.input_lists(origin);
        // The empty list is never stored, which halves the records of raw files.
        let mut lists = lists.iter().map(Vec::as_slice).chain([&[][..]]);
        lists.find_map(|list| {
            let key = origin.record_key(&view.observe_all(origin.name, list));
            let record = self.workers.cache.get_record(key);
            record.filter(|it| self.has_blobs(it) && self.agrees_with_base(origin, it))
        })
    }

    /// Leaves the local cache as if a record from elsewhere had been cooked here.
    fn adopt(&self, origin: Origin<'_>, record: &Record, content: &Content) -> Result<()> {
        let cache = &self.workers.cache;
        if (record.assets.iter()).any(|asset| asset.blob.hash == origin.content) {
            cache.put_blob(content)?;
        }
        for (key, job) in record.job_results() {
            job.note_in(cache, key)?;
        }
        self.remember(origin, record)
    }

    fn remember(&self, origin: Origin<'_>, record: &Record) -> Result<()> {
        let cache = &self.workers.cache;
        // The key comes from what the import saw, not from what is on disk now.
        cache.put_record(origin.record_key(&record.inputs), record)?;
        if record.inputs.is_empty() {
            return Ok(());
        }
        let (list, mut lists) = (record.input_list(), self.input_lists(origin));
        if !lists.contains(&list) {
            lists.insert(0, list);
            lists.truncate(MOST_INPUT_LISTS);
            cache.put_record(origin.lists_key(), &lists)?;
        }
        Ok(())
    }

    fn input_lists(&self, origin: Origin<'_>) -> Vec<Vec<Input>> {
        let lists = self.workers.cache.get_record(origin.lists_key());
        lists.unwrap_or_default()
    }

    fn agrees_with_base(&self, origin: Origin<'_>, record: &Record) -> bool {
        let base = self.workers.base.as_ref();
        base.is_none_or(|base| !base.contradicts(origin, record))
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
        match cx.is_only_counting() {
            true => cx.finish_counting(outcome),
            false => cx.finish(outcome),
        }
    }
}
