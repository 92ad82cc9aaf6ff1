//! A whole cook, from top to bottom. The steps themselves are in `steps`.

use std::sync::Arc;

use super::{
    CookOptions, Pipeline, Report, SeenSources, gc,
    state::State,
    steps::{Cook, Cooked},
    warnings::{self, unused::UnusedSoFar},
};
use crate::{
    Result,
    files::lock,
    messages::{Diagnostic, Level},
    plan::Plan,
    resources::Progress,
    scan,
    store::{
        local::{BLOB_LOST, Trust},
        shared::Shared,
    },
};

pub(super) fn cook(
    pipeline: &Pipeline<'_>,
    options: &CookOptions,
    progress: &Arc<Progress>,
    shared: Option<&Arc<Shared>>,
    mut seen: Option<&mut SeenSources>,
    report: &mut Report,
) -> Result<()> {
    let (config, platforms) = (&pipeline.config, pipeline.selected(&options.platforms)?);
    let _lock = lock::folder(&config.folders.cache, || progress.begin_waiting())?;
    let pool = options.thread_pool()?;

    // Scan the sources, and recall what the last cook knew of them.
    progress.begin("scanning".into());
    let known = seen.as_mut().map(|seen| seen.take_unchanged());
    let known = known.filter(|_| !options.recheck).unwrap_or_default();
    let scan = || scan::rescan(config, known, &|| false);
    let (tree, mut state) = pool.join(scan, || State::load(&config.folders.cache));
    let (tree, scanned_at) = (tree?, scan::file_system_time(&config.folders.cache)?);
    let cook = Cook::new(pipeline, options, progress, shared, &pool, &tree, scanned_at);
    let mut unused = UnusedSoFar::default();

    for platform in platforms {
        let of_scan = warnings::of_folders(config, platform, &tree);
        let last = cook.last_summary(&state, platform);
        let cached_before = progress.cached();
        let mut cooked = Cooked::new(Vec::new());
        let mut attempt = |trust| {
            cooked = Cooked::new(of_scan.clone());
            progress.reset_cached(cached_before);

            // If the settings and all stats are as they were, so is the build.
            if cook.is_idle(platform, &last) {
                return cook.keep(platform, &last, &unused, &mut cooked);
            }

            // Plan: import each source that a change has reached, unless a store has its result.
            progress.begin(format!("cooking {}", platform.name));
            let workers = cook.workers(platform, &state, trust, &mut cooked.diagnostics)?;
            let view = pipeline.view(platform, &tree, options, &workers.stores);
            let last_plan = state.recall_plan(&view, cook.recall(trust));
            let mut plan = pool.install(|| Plan::new(&view, Some(&last_plan)))?;
            plan.run(&view, &workers)?;
            let planned = cook.close_stores(workers, &view, plan)?;

            // Share what is new with the team, and add up the report.
            let shared_with = cook.share(&planned, &last)?;
            cooked.diagnostics.extend(cook.findings_of_recheck(&state));
            let (tally, changed) = pool.install(|| last_plan.tally(&view, &planned.plan))?;
            cooked.summary = cook.summarize(&planned, tally, &last, shared_with);

            // Link the imports, and publish them unless an error or a budget forbids that.
            let ship = || {
                let manifest = cook.link(&planned, &last, &mut cooked)?;
                cook.add_warnings(platform, &unused, &mut cooked);
                cook.publish(&planned, manifest, &mut cooked)
            };
            // Much of that is the work of one thread, so the plan is noted down beside it.
            let (shipped, changed) =
                pool.join(ship, || changed.with_rows(&tree, &planned.plan, scanned_at));
            pool.install(|| planned.plan.free());
            let new_plan = last_plan.followed_by(changed?, &tree, scanned_at);
            state.set_plan(&platform.name, &tree, new_plan);
            shipped
        };
        // Blobs and rows are not read until they are needed. If one proves to be lost, all are checked.
        let result = match attempt(Trust::Records) {
            Err(error) if error.code() == BLOB_LOST => attempt(Trust::Nothing),
            result => result,
        };
        if let Err(error) = result {
            cooked.abort(last, error);
        }
        unused.add(platform, &cooked.summary.unused);
        state.set_summary(&platform.name, cooked.into_report(platform, report));
    }

    // Remember all this for the next cook, and make room in the cache once nothing has it open.
    let saved = cook.save(state);
    if let Some(seen) = seen {
        seen.remember(tree, scanned_at);
    }
    if let Err(error) = gc::trim(config) {
        let warning = Diagnostic::new(Level::Warning, "", error);
        report.diagnostics.push(warning);
    }
    saved
}
