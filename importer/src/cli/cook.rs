//! `importer cook`.

use std::{sync::Arc, time::Instant};

use indicatif::HumanBytes;
use lodestone_engine::{
    CookOptions, Level, Outcome, Pipeline, Plain, PlatformReport, Progress, RemoteCache, Report,
    SeenSources, Transferred,
};

use super::{Failure, Project, args, counted, diagnose_all, meter, note, print};

/// Under `--watch`, `seen` gets what the cook saw of the sources, if it came that far.
pub(super) fn cook(
    project: &Project<'_>,
    args: &args::Cook,
    seen: Option<&mut SeenSources>,
) -> Result<(), Failure> {
    match prepare(project, args) {
        Ok((pipeline, options)) => cook_pipeline(&pipeline, &options, args, seen),
        Err(failure) => {
            if args.json {
                let report = Report::of_failure(failure.diagnostic.clone());
                print(serde_json::json!(report))?;
            }
            Err(failure)
        }
    }
}

/// Opens the project, and checks the command line against it.
pub(super) fn prepare<'r>(
    project: &Project<'r>,
    args: &args::Cook,
) -> Result<(Pipeline<'r>, CookOptions), Failure> {
    let pipeline = project.open()?;
    for name in &args.platform {
        pipeline.platform(Some(name)).map_err(Failure::usage)?;
    }
    let mut options = CookOptions::default();
    options.platforms.clone_from(&args.platform);
    options.quality = args.quality;
    options.jobs = args.jobs;
    options.deny_warnings = args.deny_warnings;
    options.keep_going = args.keep_going;
    options.recheck = args.recheck;
    options.gpu = match args.gpu.then(lodestone_world::open_gpu) {
        // A shard leaves light to the cook that links, so its machine needs no GPU.
        Some(Err(_)) if args.shard.is_some() => Some("absent".into()),
        opened => opened.transpose()?,
    };
    options.compact = args.compact;
    options.shard = args.shard;
    options.base.clone_from(&args.base);
    if let Some(address) = &args.remote_cache {
        let cache: RemoteCache = address.parse().map_err(Failure::usage)?;
        let cache = cache.read_only(args.remote_read_only);
        options.remote_cache = Some(cache.instance_credentials(args.remote_instance_credentials));
    }
    Ok((pipeline, options))
}

fn cook_pipeline(
    pipeline: &Pipeline<'_>,
    options: &CookOptions,
    args: &args::Cook,
    seen: Option<&mut SeenSources>,
) -> Result<(), Failure> {
    let start = Instant::now();
    let progress = Arc::new(Progress::default());
    let report = meter::show(&progress, || pipeline.cook_with(options, &progress, seen));

    diagnose_all(&report.diagnostics, Some(pipeline.folders()));
    if !report.skipped.is_empty() {
        let kinds = report.skipped.iter().map(|(kind, count)| format!("{count} {}", Plain(kind)));
        note(format_args!(
            "skipped {} of no known kind ({}); `importer list --skipped` names them, and a rule with \
             `importer = \"raw\"` ships such files",
            counted(report.skipped.values().sum(), "file"),
            kinds.collect::<Vec<_>>().join(", ")
        ));
    }
    if args.deny_warnings
        && !report.is_success()
        && report
            .diagnostics
            .iter()
            .any(|one| one.level() == Level::Warning && one.code() != RemoteCache::DIAGNOSTIC_CODE)
    {
        note(
            "error: there are warnings, and --deny-warnings is set; fix them, or list their codes under `allow` in a rule",
        );
    }
    for platform in &report.platforms {
        note_platform(platform);
    }
    if let Some((shard, share)) = args.shard.zip(report.shard) {
        let all = counted(share.of_jobs, "job");
        note(format_args!("shard {shard}: {} of {all}", share.jobs));
    }
    if let Some(moved) = report.remote.filter(|&moved| moved != Transferred::default()) {
        let [fetched, stored] = [moved.fetched_bytes, moved.stored_bytes].map(HumanBytes);
        note(format_args!("shared cache: {fetched} fetched, {stored} stored"));
    }
    if args.json {
        print(serde_json::json!(report))?;
    } else {
        let Report { cooked, cached, failed, .. } = report;
        let seconds = start.elapsed().as_secs_f64();
        print(format_args!("{cooked} cooked, {cached} cached, {failed} failed in {seconds:.2} s"))?;
    }
    report.is_success().then_some(()).ok_or(Failure::REPORTED)
}

fn note_platform(platform: &PlatformReport) {
    let (name, assets) = (&platform.name, counted(platform.assets, "asset"));
    let mut size = format!("{assets}, {}", HumanBytes(platform.bytes));
    if platform.left_out > 0 {
        let more = counted(platform.left_out, "asset");
        size += &format!("; left out: {more} that cannot do without what failed");
    }
    note(match platform.outcome {
        Outcome::Published => format!("{name}: published, {size}"),
        Outcome::UpToDate => format!("{name}: up to date, {size}"),
        _ => format!("{name}: failed; nothing was published"),
    });
    if let Some(base) = platform.base {
        let [kept, all] = [base.bytes, base.of_bytes].map(HumanBytes);
        note(format_args!(
            "{name}: reused {} of {assets} from the base, {kept} of {all}; cooked at its quality, {}",
            base.assets,
            serde_json::json!(base.quality)
        ));
    }
}
