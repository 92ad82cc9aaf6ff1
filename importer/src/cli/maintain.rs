//! `importer verify` and `gc`.

use indicatif::HumanBytes;

use super::{Failure, counted, note, print};
use crate::{Build, Diagnostic, Pipeline, base::provenance};

pub(super) fn verify(pipeline: &Pipeline<'_>, only: Option<&str>) -> Result<(), Failure> {
    let config = &pipeline.config;
    let required = config.platform(only).map_err(Failure::usage)?;
    let mut result = Ok(());
    for platform in &config.platforms {
        let is_required = platform.name == required.name;
        if only.is_some() && !is_required {
            continue;
        }
        let (assets, errors) = match Build::open(config.output_of(platform)) {
            Ok(build) => {
                let mut errors = crate::verify::verify(&build, pipeline.registry);
                let lost = provenance::verify(&config.output_of(platform)).err();
                errors.extend(lost.map(|error| Diagnostic::error("", error)));
                (build.index().len(), errors)
            }
            Err(error) if error.code() == "no-build" && !is_required => continue,
            Err(error) => (0, vec![Diagnostic::error("", error)]),
        };
        errors.iter().for_each(note);
        if errors.is_empty() {
            print(format_args!(
                "{}: {} verified",
                platform.name,
                counted(assets as usize, "asset")
            ))?;
        } else {
            print(format_args!(
                "{}: {}",
                platform.name,
                counted(errors.len(), "error")
            ))?;
            result = Err(Failure::REPORTED);
        }
    }
    result
}

pub(super) fn gc(pipeline: &Pipeline<'_>) -> Result<(), Failure> {
    let freed = crate::gc::collect(pipeline, || note("waiting for a cook to finish"))?;
    let (builds, cache) = (HumanBytes(freed.builds), HumanBytes(freed.cache));
    print(format_args!(
        "freed {builds} of old builds and {cache} of the cache"
    ))
}
