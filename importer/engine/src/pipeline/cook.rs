//! A whole cook, from top to bottom. The steps themselves are in `steps`.

use std::sync::Arc;

use rayon::prelude::*;

use super::{
    CookOptions, Pipeline, Report, SeenSources, gc,
    state::State,
    steps::{Cook, Cooked},
    warnings::{self, unused::UnusedSoFar},
};
use crate::{
    Result,
    files::lock,
    link,
    messages::{Diagnostic, Level},
    plan::Plan,
    resources::Progress,
    scan::{self, Snapshot},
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
    seen: Option<&mut SeenSources>,
    report: &mut Report,
) -> Result<()> {
    let (config, platforms) = (&pipeline.config, pipeline.selected(&options.platforms)?);
    let _lock = lock::folder(&config.folders.cache, || progress.begin_waiting())?;
    let pool = options.thread_pool()?;

    // Scan the sources, and recall what the last cook knew of them.
    progress.begin("scanning".into());
    let scanned_at = scan::file_system_time(&config.folders.cache)?;
    let (tree, mut state) = pool.join(|| scan::scan(config), || State::load(&config.folders.cache));
    let tree = tree?;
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

            // Plan: import each source that has changed, unless a store has its result.
            progress.begin(format!("cooking {}", platform.name));
            let workers = cook.workers(platform, &state, trust, &mut cooked.diagnostics)?;
            let view = pipeline.view(platform, &tree, options, &workers.stores);
            let last_entries = |folder: &_| state.entries(folder, &platform.name);
            let mut plan = pool.install(|| Plan::new(&view, last_entries));
            plan.run(&view, &workers)?;
            let planned = cook.close_stores(workers, &view, &plan)?;

            // Share what is new with the team.
            let shared_with = cook.share(&planned, &last);
            cooked.diagnostics.extend(cook.findings_of_recheck(&state));

            let result = pool.scope(|scope| {
                // Much of what follows is the work of one thread, so the plan is noted down beside it.
                scope.spawn(|_| state.set_plan(&platform.name, &tree, &plan, scanned_at));

                // Link the imports into one manifest, and choose what ships.
                let summarize = || cook.summarize(&planned, &last, shared_with);
                let (linked, summary) = rayon::join(|| link::link(&plan, &tree), summarize);
                cooked.summary = summary;
                let manifest = cook.choose(&planned, linked, &unused, &mut cooked);

                // Publish it, unless an error or a budget forbids that.
                cook.publish(&planned, &manifest, &mut cooked)
            });
            drop(planned);
            // Freeing a large plan takes long enough to be worth sharing out.
            pool.install(|| plan.folders.into_par_iter().for_each(drop));
            result
        };
        // Blobs are not read until they are needed. If one proves to be lost, all are checked.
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
    if let Some(seen) = seen {
        seen.snapshot = Some(Snapshot::of(&tree, scanned_at));
    }
    let saved = cook.save(state);
    if let Err(error) = gc::trim(config) {
        let warning = Diagnostic::new(Level::Warning, "", error);
        report.diagnostics.push(warning);
    }
    saved
}
