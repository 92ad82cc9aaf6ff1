//! Brings one source up to date: from the last plan, from a store, or by running its importer.

use std::time::{Duration, Instant};

use super::{Imported, Pass, PlanEntry, Source};
use crate::{
    Result,
    files::Content,
    import::{Draft, Importer, View},
    jobs::Workers,
    resources::{Class, Permit},
    store::{
        Input, Stores, Tier,
        local::Trust,
        record::{Origin, Record},
    },
};

/// An import that took this long is written through at once, so that a kill does not lose it.
const WORTH_A_FLUSH: Duration = Duration::from_millis(1);

/// The pass of an ordinary cook.
impl Pass for Workers {
    fn wants(&self, _: &dyn Importer) -> bool {
        true
    }

    fn still_holds(&self, view: &View<'_>, origin: Origin<'_>, last: &PlanEntry) -> bool {
        let stores = &self.stores;
        !stores.audit.is_recheck
            && last.is_fresh(view, origin)
            && stores.agrees_with_shipped(origin, &last.record)
            && (stores.local.trust == Trust::Records || stores.local.has_blobs(&last.record))
    }

    fn import(
        &self,
        view: &View<'_>,
        source: Source<'_>,
        last: Option<&PlanEntry>,
    ) -> Result<Imported> {
        let Workers { stores, progress, .. } = self;
        let (content, origin, admission) = read_source(self, source)?;

        // A new stat may stand for the old bytes.
        if let Some(last) = last.filter(|last| self.still_holds(view, origin, last)) {
            progress.add_cached(last.record.steps());
            return Ok(Imported::Unchanged);
        }
        if last.is_some_and(|last| last.is_blocked(view, origin)) {
            return Ok(Imported::Blocked(Vec::new()));
        }
        let observe = |input: &Input| view.observe(origin.name, input);
        if !stores.audit.is_recheck
            && let Some((tier, record)) = stores.fetch_import(origin, &observe, &content)?
        {
            progress.add_cached(record.steps());
            let entry = PlanEntry::new(view, origin, record, Some(tier), last);
            return Ok(Imported::New(entry.into()));
        }

        let _permits = admission.wait_to_import();
        let start = Instant::now();
        let importer = &*source.importer.importer;
        let draft = Draft::import(importer, origin.name, content, view, self)?;
        let demands = draft.demands();
        if draft.is_blocked {
            return Ok(Imported::Blocked(demands));
        }
        let record = match draft.into_record() {
            Ok(record) => record,
            Err(error) => return Ok(Imported::Failed(error, demands)),
        };
        if stores.audit.is_recheck {
            compare_with_stores(stores, view, origin, &record, last);
        }
        stores.local.remember(origin, &record)?;
        if start.elapsed() > WORTH_A_FLUSH {
            stores.cache().flush()?;
        }
        progress.add_import();

        let mut entry = PlanEntry::new(view, origin, record, None, last);
        if stores.audit.is_recheck {
            entry.note_recheck();
        } else {
            entry.note_cached_jobs(|key| stores.audit.tier_of_job(key));
        }
        Ok(Imported::New(entry.into()))
    }
}

/// Reports where a record that has just been cooked differs from those that a cook would take.
fn compare_with_stores(
    stores: &Stores,
    view: &View<'_>,
    origin: Origin<'_>,
    record: &Record,
    last: Option<&PlanEntry>,
) {
    let audit = &stores.audit;
    audit.compare_jobs(origin.name, record);
    if let Some(last) = last.filter(|last| last.is_fresh(view, origin)) {
        audit.compare_imports(origin.name, record, &last.record, Tier::Local);
    }
    let observe = |input: &Input| view.observe(origin.name, input);
    for (tier, stored) in stores.find_imports(&Tier::ALL, origin, &observe) {
        let is_right = audit.compare_imports(origin.name, record, &stored, tier);
        if let (false, Tier::Shared, Some(shared)) = (is_right, tier, &stores.shared) {
            shared.distrust_import(origin, record);
        }
    }
}

/// The room that a source has in memory while it is looked up.
pub(crate) struct Admission<'a> {
    workers: &'a Workers,
    len: u64,
    permit: Permit,
}

/// Waits for room, and reads a source.
pub(crate) fn read_source<'a>(
    workers: &'a Workers,
    source: Source<'a>,
) -> Result<(Content, Origin<'a>, Admission<'a>)> {
    let len = source.file.stat.len;
    source.importer.importer.check_len(&source.file.name, len)?;
    // With a shared cache more sources are looked up at once than may be imported.
    let budget = match workers.stores.shared {
        Some(_) => &workers.look_ahead,
        None => &workers.budget,
    };
    let permit = budget.admit(Class::Source, len);
    let content = source.folder.read(source.file, source.line_ends())?;
    let origin = Origin {
        stamp: source.importer.stamp,
        name: &source.file.name,
        content: content.hash().into(),
    };
    let admission = Admission { workers, len, permit };
    Ok((content, origin, admission))
}

impl Admission<'_> {
    /// Waits until the source may be imported, which it may while the result lives.
    pub fn wait_to_import(self) -> (Option<Permit>, Permit) {
        if self.workers.stores.shared.is_none() {
            return (None, self.permit);
        }
        let budget = &self.workers.budget;
        let turn = budget.admit(Class::Importer, 0);
        (Some(turn), budget.admit(Class::Source, self.len))
    }
}
