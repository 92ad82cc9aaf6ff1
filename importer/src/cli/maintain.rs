//! `importer verify` and `gc`.

use std::path::Path;

use indicatif::HumanBytes;

use super::{Failure, counted, diagnose, note, print};
use crate::{Build, Diagnostic, Pipeline, Registry, Result, base::provenance, diagnostic::Plain};

pub(super) fn verify(pipeline: &Pipeline<'_>, only: Option<&str>) -> Result<(), Failure> {
    let config = &pipeline.config;
    let required = config.platform(only).map_err(Failure::usage)?;
    let mut result = Ok(());
    for platform in &config.platforms {
        let is_required = platform.name == required.name;
        if only.is_some() && !is_required {
            continue;
        }
        let folder = config.output_of(platform);
        match Build::open(&folder) {
            Err(error) if error.code() == "no-build" && !is_required => {}
            build => result = check(&platform.name, &folder, build, pipeline.registry).and(result),
        }
    }
    result
}

pub(super) fn verify_folder(folder: &Path, registry: &Registry) -> Result<(), Failure> {
    let name = folder.to_string_lossy();
    check(&name, folder, Build::open_named(folder), registry)
}

fn check(
    name: &str,
    folder: &Path,
    build: Result<Build>,
    registry: &Registry,
) -> Result<(), Failure> {
    let (assets, mut errors) = match build {
        Ok(build) => (build.index().len(), crate::verify::verify(&build, registry)),
        Err(error) => (0, vec![Diagnostic::error("", error)]),
    };
    let lost = provenance::verify(folder).err();
    errors.extend(lost.map(|error| Diagnostic::error("", error)));
    errors.iter().for_each(|error| diagnose(error, None));
    let name = Plain(name);
    if errors.is_empty() {
        let assets = counted(assets as usize, "asset");
        return print(format_args!("{name}: {assets} verified"));
    }
    print(format_args!("{name}: {}", counted(errors.len(), "error")))?;
    Err(Failure::REPORTED)
}

pub(super) fn gc(pipeline: &Pipeline<'_>) -> Result<(), Failure> {
    let freed = crate::gc::collect(pipeline, || note("waiting for a cook to finish"))?;
    let (builds, cache) = (HumanBytes(freed.builds), HumanBytes(freed.cache));
    print(format_args!(
        "freed {builds} of old builds and {cache} of the cache"
    ))
}
