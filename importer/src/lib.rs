//! Lodestone's offline asset pipeline: the engine, the built-in kinds of source and the command line.
//!
//! Each kind of source is an [`Importer`]. A game adds its own to a [`Registry`], and passes that to
//! [`cli::run`]. To cook from a program, open a [`Pipeline`]:
//!
//! ```
//! # let project = lodestone_testkit::Project::new("importer", lodestone_testkit::DESKTOP);
//! # std::env::set_current_dir(project.path("")).unwrap();
//! use lodestone_importer::{CookOptions, Pipeline, Registry};
//!
//! let registry = Registry::builtin();
//! let report = Pipeline::open("pipeline.toml", &registry)?.cook(&CookOptions::default());
//! assert!(report.is_success());
//! # Ok::<(), lodestone_importer::Error>(())
//! ```

pub mod cli;
#[doc(hidden)]
pub mod fuzzing;
mod raw;
mod registry;
mod report;

pub use lodestone_engine::*;
pub use lodestone_model as model;
pub use lodestone_texture as texture;
pub use lodestone_world::open_gpu;

// This takes the place of the engine's own.
pub use self::registry::Registry;
