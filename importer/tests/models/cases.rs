//! Projects made of the files in `tests/cases`.

use std::path::{Path, PathBuf};

use lodestone_formats::{AssetId, model::Model};
use lodestone_importer::Build;
use lodestone_testkit::Project;

use crate::project;

pub fn path(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/cases").join(name)
}

/// A project whose sources are one folder of cases.
pub fn case(folder: &str, pipeline: &str) -> Project {
    let project = project(pipeline);
    project.copy(&path(folder), "");
    project
}

/// A cooked model's descriptor.
pub fn model(project: &Project, name: &str) -> Model {
    let build = Build::open(project.built("desktop")).unwrap();
    Model::from_blob(&build.blob(AssetId::of(name)).unwrap()).unwrap()
}
