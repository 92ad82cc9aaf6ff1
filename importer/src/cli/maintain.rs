//! `importer verify` and `gc`.

use std::path::Path;

use indicatif::HumanBytes;
use lodestone_engine::{
    Build, Diagnostic, Layout, Pipeline, Plain, Registry, Result, StandardFiles,
};

use super::{Failure, Project, counted, diagnose_all, note, print};

pub(super) fn verify(project: &Project<'_>, only: Option<&str>) -> Result<(), Failure> {
    let pipeline = project.open()?;
    let required = pipeline.platform(only).map_err(Failure::usage)?;
    let mut result = Ok(());
    for platform in pipeline.platforms() {
        let is_required = platform == required;
        if only.is_some() && !is_required {
            continue;
        }
        let folder = pipeline.output(Some(platform))?;
        let findings = if pipeline.layout(Some(platform))? == Layout::Files {
            of_files(&folder)
        } else {
            Build::open(folder).map(|build| {
                let (assets, mut errors) = of_packs(&build, project.registry);
                let lost = pipeline.verify_provenance(platform).err();
                errors.extend(lost.map(|error| Diagnostic::error("", error)));
                (assets, errors)
            })
        };
        match findings {
            Err(error) if error.code() == "no-build" && !is_required => {}
            findings => result = show(platform, findings).and(result),
        }
    }
    result
}

/// A player's copy need not have the provenance, so that is not checked.
pub(super) fn verify_folder(folder: &Path, registry: &Registry) -> Result<(), Failure> {
    let name = folder.to_string_lossy();
    if StandardFiles::are_in(folder) {
        return show(&name, of_files(folder));
    }
    show(&name, Build::open_named(folder).map(|build| of_packs(&build, registry)))
}

/// The number of assets, and what is wrong with them.
type Findings = (usize, Vec<Diagnostic>);

fn of_packs(build: &Build, registry: &Registry) -> Findings {
    (build.index().len() as usize, lodestone_engine::verify(build, registry))
}

fn of_files(folder: &Path) -> Result<Findings> {
    let files = StandardFiles::open(folder)?;
    Ok((files.assets().len(), files.verify()))
}

fn show(name: &str, findings: Result<Findings>) -> Result<(), Failure> {
    let (assets, errors) = findings.unwrap_or_else(|error| (0, vec![Diagnostic::error("", error)]));
    diagnose_all(&errors, None);
    let name = Plain(name);
    if errors.is_empty() {
        let assets = counted(assets, "asset");
        return print(format_args!("{name}: {assets} verified"));
    }
    print(format_args!("{name}: {}", counted(errors.len(), "error")))?;
    Err(Failure::REPORTED)
}

pub(super) fn gc(pipeline: &Pipeline<'_>) -> Result<(), Failure> {
    let freed = pipeline.gc(|| note("waiting for a cook to finish"))?;
    let (builds, cache) = (HumanBytes(freed.builds), HumanBytes(freed.cache));
    print(format_args!("freed {builds} of old builds and {cache} of the cache"))
}
