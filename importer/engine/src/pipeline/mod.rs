//! What a program can do with a project: cook it, ask about the last cook, check it and clean up.

mod cook;
mod gc;
mod history;
mod options;
mod rename;
mod report;
mod shard;
mod skipped;
mod sources;
mod state;
mod steps;
mod verify;
mod warnings;

use std::{
    path::{Path, PathBuf},
    sync::Arc,
};

pub use self::{
    gc::Freed,
    history::{History, JobTime, PastImport},
    options::{CookOptions, Shard},
    rename::Move,
    report::{Encoded, PlatformReport, Report, Reused, ShardReport},
    skipped::SkippedFile,
    sources::SeenSources,
    verify::verify,
};
use crate::{
    Error, Result,
    config::{Config, FILE_NAME, Folders, Layout, Platform},
    files::Build,
    import::{Registry, View},
    messages::{Diagnostic, IoContext, Level},
    publish::standard_files,
    resources::Progress,
    scan::Tree,
    store::Stores,
};

/// A project, ready to be cooked.
pub struct Pipeline<'r> {
    config: Config,
    registry: &'r Registry,
}

impl<'r> Pipeline<'r> {
    /// The nearest `pipeline.toml`, from the current folder upward.
    pub fn find() -> Result<PathBuf> {
        let here = std::env::current_dir().or_cannot("read", Path::new("."))?;
        let mut candidates = here.ancestors().map(|folder| folder.join(FILE_NAME));
        candidates.find(|path| path.is_file()).ok_or_else(|| {
            let message = format!("there is no {FILE_NAME} in {} or above it", here.display());
            Error::new("no-project", message).help("run `importer init`, or pass `--config FILE`")
        })
    }

    /// Reads and checks a `pipeline.toml`.
    pub fn open(config: impl AsRef<Path>, registry: &'r Registry) -> Result<Self> {
        let config = Config::load(config.as_ref(), &registry.schema)?;
        Ok(Self { config, registry })
    }

    /// Where its files are.
    pub fn folders(&self) -> &Folders {
        &self.config.folders
    }

    /// The names of its platforms, in the order of the file.
    pub fn platforms(&self) -> impl Iterator<Item = &str> {
        self.config.platforms.iter().map(|platform| &*platform.name)
    }

    /// `name` if that is a platform's, or the first platform's name if it is `None`.
    pub fn platform(&self, name: Option<&str>) -> Result<&str> {
        Ok(&self.config.platform(name)?.name)
    }

    /// The folder of a platform's build; the first platform's if `platform` is `None`.
    pub fn output(&self, platform: Option<&str>) -> Result<PathBuf> {
        Ok(self.config.output_of(self.config.platform(platform)?))
    }

    /// What a platform's folder holds; the first platform's if `platform` is `None`.
    pub fn layout(&self, platform: Option<&str>) -> Result<Layout> {
        Ok(self.config.platform(platform)?.layout)
    }

    /// The cooked assets of a platform's live build. Those behind standard files are read from the
    /// cache, for which it waits until a running cook is done, after calling `on_wait`.
    pub fn build(&self, platform: Option<&str>, on_wait: impl FnOnce()) -> Result<Build> {
        let platform = self.config.platform(platform)?;
        match platform.layout {
            Layout::Packs => Build::open(self.config.output_of(platform)),
            Layout::Files => standard_files::cooked_build(&self.config, platform, on_wait),
        }
    }

    /// Brings the builds up to date. Whatever goes wrong is in the report.
    pub fn cook(&self, options: &CookOptions) -> Report {
        self.cook_with(options, &Arc::default(), None)
    }

    /// [`Pipeline::cook`] that counts into a new `progress`, and leaves in `seen` what it saw of the
    /// sources.
    pub fn cook_with(
        &self,
        options: &CookOptions,
        progress: &Arc<Progress>,
        seen: Option<&mut SeenSources>,
    ) -> Report {
        let (mut report, shared) = (Report::default(), options.shared_cache());
        let result = match options.shard {
            None => cook::cook(self, options, progress, shared.as_ref(), seen, &mut report),
            Some(shard) => shard.cook(self, options, progress, shared.as_ref(), &mut report),
        };
        if let Err(error) = result {
            report.diagnostics.push(Diagnostic::error("", error));
        }
        if let Some(shared) = shared {
            shared.finish();
            report.remote = Some(shared.transferred());
            // The cache changes no build, so it is added where `deny_warnings` does not see it. But
            // a shard that had to stop has failed.
            let level = match options.shard {
                Some(_) if report.shard.is_none() || !shared.can_write() => Level::Error,
                _ => Level::Warning,
            };
            if let Some(problem) = shared.problem() {
                report.diagnostics.push(Diagnostic::new(level, "", problem));
            }
        }
        report.finish(progress);
        report
    }

    /// The platforms with these names; all if there is none.
    fn selected(&self, names: &[String]) -> Result<Vec<&Platform>> {
        for name in names {
            self.config.platform(Some(name))?;
        }
        let is_selected = |platform: &&Platform| names.is_empty() || names.contains(&platform.name);
        Ok(self.config.platforms.iter().filter(is_selected).collect())
    }

    fn view<'a>(
        &'a self,
        platform: &'a Platform,
        tree: &'a Tree,
        options: &'a CookOptions,
        stores: &Stores,
    ) -> View<'a> {
        // A base's blobs answer only the keys of its own quality, so that wins.
        let shipped = stores.shipped.as_ref().map(|shipped| shipped.quality);
        View {
            config: &self.config,
            registry: self.registry,
            tree,
            platform,
            quality: shipped.or(options.quality).unwrap_or(self.config.quality),
            gpu: options.gpu.as_deref(),
            uses: None,
            assets: None,
        }
    }
}
