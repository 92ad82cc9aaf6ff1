//! `importer verify` and `gc`.

use std::path::Path;

use indicatif::HumanBytes;
use lodestone_engine::{Build, Diagnostic, Error, Pipeline, Plain, Registry, Result};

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
        match Build::open(pipeline.output(Some(platform))?) {
            Err(error) if error.code() == "no-build" && !is_required => {}
            build => {
                let lost = pipeline.verify_provenance(platform).err().filter(|_| build.is_ok());
                result = check(platform, build, lost, project.registry).and(result);
            }
        }
    }
    result
}

/// A player's copy need not have the provenance, so that is not checked.
pub(super) fn verify_folder(folder: &Path, registry: &Registry) -> Result<(), Failure> {
    let name = folder.to_string_lossy();
    check(&name, Build::open_named(folder), None, registry)
}

fn check(
    name: &str,
    build: Result<Build>,
    lost: Option<Error>,
    registry: &Registry,
) -> Result<(), Failure> {
    let (assets, mut errors) = match build {
        Ok(build) => (build.index().len(), lodestone_engine::verify(&build, registry)),
        Err(error) => (0, vec![Diagnostic::error("", error)]),
    };
    errors.extend(lost.map(|error| Diagnostic::error("", error)));
    diagnose_all(&errors, None);
    let name = Plain(name);
    if errors.is_empty() {
        let assets = counted(assets as usize, "asset");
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
