//! What a program calls to cook a project.

use std::{
    num::NonZeroUsize,
    path::{Path, PathBuf},
    sync::Arc,
};

use super::Report;
use crate::{
    Diagnostic, Error, Level, Quality, Registry, RemoteCache, Result, Shard,
    config::{Config, Platform},
    progress::Progress,
    remote::{self, Remote},
    shard::ShardCook,
};

/// A project, ready to be cooked.
///
/// ```
/// # let project = lodestone_testkit::Project::new("importer", lodestone_testkit::DESKTOP);
/// # std::env::set_current_dir(project.path("")).unwrap();
/// use lodestone_importer::{CookOptions, Pipeline, Registry};
///
/// let registry = Registry::builtin();
/// let report = Pipeline::open("pipeline.toml", &registry)?.cook(&CookOptions::default());
/// assert!(report.is_success());
/// # Ok::<(), lodestone_importer::Error>(())
/// ```
pub struct Pipeline<'r> {
    pub(crate) config: Config,
    pub(crate) registry: &'r Registry,
}

/// The flags of `importer cook`.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct CookOptions {
    /// The platforms to cook; all if empty.
    pub platforms: Vec<String>,
    /// Overrides the project's quality.
    pub quality: Option<Quality>,
    /// How many threads work; one for each core if `None`.
    pub jobs: Option<NonZeroUsize>,
    /// Fail, and publish nothing, if there is a warning.
    pub deny_warnings: bool,
    /// Publish whatever cooked and needs nothing that failed. The report is still no success.
    pub keep_going: bool,
    /// Trust no stat, no cache and no base: cook everything, and report and replace each cached
    /// result that differs.
    pub recheck: bool,
    /// Lay the packs out as a clean cook would.
    pub compact: bool,
    /// A cache to share with other machines.
    pub remote_cache: Option<RemoteCache>,
    /// Only cook this share of the jobs into `remote_cache`, and publish nothing.
    pub shard: Option<Shard>,
    /// A shipped build whose blobs are kept wherever their inputs have not changed: a platform's
    /// folder, or a folder of those. The platform is cooked at its quality.
    pub base: Option<PathBuf>,
    pub(crate) is_watching: bool,
}

impl<'r> Pipeline<'r> {
    /// Reads and checks a `pipeline.toml`.
    pub fn open(config: impl AsRef<Path>, registry: &'r Registry) -> Result<Self> {
        let config = Config::load(config.as_ref(), registry)?;
        Ok(Self { config, registry })
    }

    /// The folder of a platform's build; the first platform's if `platform` is `None`.
    pub fn output(&self, platform: Option<&str>) -> Result<PathBuf> {
        Ok(self.config.output_of(self.config.platform(platform)?))
    }

    /// Brings the builds up to date. Whatever goes wrong is in the report.
    pub fn cook(&self, options: &CookOptions) -> Report {
        self.cook_with(options, &Arc::default())
    }

    pub(crate) fn cook_with(&self, options: &CookOptions, progress: &Arc<Progress>) -> Report {
        let mut report = Report::default();
        let remote = Remote::new(options);
        let result = match (options.shard, &remote) {
            (None, _) => super::run(self, options, progress, remote.as_ref(), &mut report),
            (Some(shard), Some(remote)) if remote.can_write() => {
                let cook = ShardCook {
                    pipeline: self,
                    options,
                    progress,
                    remote,
                    shard,
                };
                cook.run(&mut report)
            }
            (Some(_), _) => Err(Error::new(
                remote::CODE,
                "a shard needs a shared cache that it may write to",
            )),
        };
        if let Err(error) = result {
            report.diagnostics.push(Diagnostic::error("", error));
        }
        if let Some(remote) = remote {
            remote.finish();
            report.remote = Some(remote.transferred());
            // The cache changes no build, so it is added where `deny_warnings` does not see it. But
            // a shard that had to stop has failed.
            let level = match options.shard {
                Some(_) if report.shard.is_none() || !remote.can_write() => Level::Error,
                _ => Level::Warning,
            };
            let problem = remote.problem().map(|it| Diagnostic::new(level, "", it));
            report.diagnostics.extend(problem);
        }
        report.cooked = progress.cooked();
        report.cached = progress.cached();
        report.encoded = progress.encoded();
        report.finish();
        report
    }

    pub(crate) fn selected(&self, names: &[String]) -> Result<Vec<&Platform>> {
        for name in names {
            self.config.platform(Some(name))?;
        }
        let all = self.config.platforms.iter();
        Ok(all
            .filter(|it| names.is_empty() || names.contains(&it.name))
            .collect())
    }
}
