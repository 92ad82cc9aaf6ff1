//! A shard's pass over the sources, which lists their jobs and keeps nothing else.

use super::job_list::{JobList, Requester};
use crate::{
    Result,
    import::{Draft, Importer, View},
    jobs::{Runner, Task, Workers},
    plan::{Imported, Pass, PlanEntry, Source, read_source},
    store::{
        Input, Tier,
        record::{Origin, Share},
    },
};

pub(super) struct Listing<'a> {
    pub workers: Workers,
    pub jobs: &'a JobList,
    /// The position of the platform among those that are cooked.
    pub platform: usize,
}

impl Runner for Listing<'_> {
    fn workers(&self) -> &Workers {
        &self.workers
    }

    fn run(&self, source: &str, task: Task) {
        // Any shard that needs the result of another kind of job runs that job itself.
        let Share::Split(cost) = task.pending.job.share else {
            return self.workers.run(source, task);
        };
        let requester = Requester { platform: self.platform, source: source.into() };
        if let Some(task) = self.jobs.add(requester, cost, task.defer()) {
            self.start(source, task);
        }
    }

    fn keeps_assets(&self) -> bool {
        false
    }
}

impl Pass for Listing<'_> {
    /// An importer that always reads assets may read any number, so it is left to the cook that links.
    fn wants(&self, importer: &dyn Importer) -> bool {
        importer.has_jobs() && !importer.reads_assets()
    }

    fn still_holds(&self, _: &View<'_>, _: Origin<'_>, _: &PlanEntry) -> bool {
        false
    }

    fn import(
        &self,
        view: &View<'_>,
        source: Source<'_>,
        _: Option<&PlanEntry>,
    ) -> Result<Imported> {
        if !self.can_store() {
            return Ok(Imported::Blocked(Vec::new()));
        }
        // A source is not even read if its hash is known and its import is in a store.
        let known = source.known_origin();
        if let Some(imported) = known.and_then(|origin| self.list_stored(view, origin)) {
            return Ok(imported);
        }
        let (content, origin, admission) = read_source(&self.workers, source)?;
        if known.is_none_or(|known| known.content != origin.content)
            && let Some(imported) = self.list_stored(view, origin)
        {
            return Ok(imported);
        }
        let _permits = admission.wait_to_import();
        let draft = Draft::import(&*source.importer.importer, origin.name, content, view, self)?;
        if draft.awaits_asset() {
            return Ok(Imported::Blocked(draft.demands()));
        }
        let entry = PlanEntry::new(view, origin, draft.into_requests()?, None, None);
        Ok(Imported::New(entry.into()))
    }
}

impl Listing<'_> {
    /// A shard has no use for results that it cannot store.
    pub fn can_store(&self) -> bool {
        let shared = self.workers.stores.shared.as_ref();
        shared.is_some_and(|shared| shared.can_write())
    }

    /// Runs a job that has fallen to this shard.
    pub fn start(&self, source: &str, task: Task) {
        self.jobs.note_start(source, task.pending.clone());
        self.workers.run(source, task);
    }

    /// Lists the jobs of an import that another machine has done. Its blobs stay where they are.
    fn list_stored(&self, view: &View<'_>, origin: Origin<'_>) -> Option<Imported> {
        let observe = |input: &Input| view.observe(origin.name, input);
        let (stores, tiers) = (&self.workers.stores, [Tier::Shipped, Tier::Shared]);
        let (tier, record) = stores.find_imports(&tiers, origin, &observe).next()?;
        self.jobs.add_done(&record);
        let entry = PlanEntry::new(view, origin, record, Some(tier), None);
        Some(Imported::New(entry.into()))
    }
}
