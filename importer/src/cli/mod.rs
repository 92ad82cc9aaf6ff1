//! The `importer` command, for a game that adds importers of its own to build it again.
//!
//! Standard output carries only the result; progress and diagnostics go to standard error.

mod args;
mod console;
mod cook;
mod explain;
mod init;
mod maintain;
mod output;
mod patch;
mod query;
mod rename;
mod watch;

use std::{path::PathBuf, process::ExitCode};

use clap::{CommandFactory, Parser};
use lodestone_engine::{
    Build, Diagnostic, Error, Export, Layout, Pipeline, Registry, StandardFiles,
};

use self::{
    args::{Cli, Command, OnePlatform},
    console::{counted, diagnose, diagnose_all, meter, note, print, shown},
};

/// Runs the command line with the importers that come with Lodestone.
pub fn main() -> ExitCode {
    run(&crate::Registry::builtin())
}

/// Runs the command line with the importers in `registry`.
pub fn run(registry: &Registry) -> ExitCode {
    let cli = Cli::parse();
    let project = Project { config: cli.config, registry };
    match dispatch(&project, cli.command) {
        Ok(()) => ExitCode::SUCCESS,
        Err(failure) => {
            if let Some(diagnostic) = &failure.diagnostic {
                diagnose(diagnostic, "", None);
            }
            ExitCode::from(failure.status)
        }
    }
}

fn dispatch(project: &Project<'_>, command: Command) -> Result<(), Failure> {
    match command {
        Command::Init { dir } => init::init(dir.as_deref(), project.config.as_deref()),
        Command::Cook(args) if args.watch => watch::watch(project, &args),
        Command::Cook(args) => cook::cook(project, &args, None),
        Command::List { platform, skipped: true, json } => {
            query::list_skipped(&project.open()?, &platform, json)
        }
        Command::List { platform, json, .. } => query::list(&project.open()?, &platform, json),
        Command::Inspect { asset, json } => {
            query::inspect(&project.open()?, project.registry, &asset, json)
        }
        Command::Export { asset, output, mip, lod } => {
            let extension = output.extension().unwrap_or_default();
            let mut export = Export::to(&extension.to_string_lossy());
            (export.mip, export.lod) = (mip, lod);
            let pipeline = project.open()?;
            output::keep_project(&pipeline, &output)?;
            let build = build_of(&pipeline, &asset.platform)?;
            let entry = build.find(&asset.name)?;
            output::save(&output, &project.registry.export(&build, &entry, &export)?)
        }
        Command::Explain { asset } => explain::explain(&project.open()?, &asset),
        Command::Verify { dir: Some(dir), .. } => maintain::verify_folder(&dir, project.registry),
        Command::Verify { platform, .. } => maintain::verify(project, platform.as_deref()),
        Command::Report { platform, output } => query::report(project, &platform, &output),
        Command::Diff { builds, json } => patch::diff(&builds, json),
        Command::Patch { builds, output } => patch::make(&builds, &output),
        Command::Apply { file, dir } => patch::apply(&file, &dir),
        Command::Mv { from, to, dry_run } => rename::rename(&project.open()?, &from, &to, dry_run),
        Command::Gc => maintain::gc(&project.open()?),
        Command::Completions { shell } => {
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut Cli::command(), "importer", &mut script);
            print(String::from_utf8_lossy(&script).trim_end())
        }
    }
}

/// How to find and open the project. `--watch` does so again for every cook.
struct Project<'r> {
    config: Option<PathBuf>,
    registry: &'r Registry,
}

impl<'r> Project<'r> {
    fn config_path(&self) -> Result<PathBuf, Failure> {
        self.config.clone().map_or_else(Pipeline::find, Ok).map_err(Failure::usage)
    }

    fn open(&self) -> Result<Pipeline<'r>, Failure> {
        let path = self.config_path()?;
        Pipeline::open(&path, self.registry).map_err(|error| Failure {
            status: Failure::USAGE,
            diagnostic: Some(Diagnostic::error(shown(&path), error)),
        })
    }
}

fn build_of(pipeline: &Pipeline<'_>, platform: &OnePlatform) -> Result<Build, Failure> {
    let name = pipeline.platform(platform.name.as_deref()).map_err(Failure::usage)?;
    Ok(pipeline.build(Some(name), || note("waiting for a cook to finish"))?)
}

/// The manifest of a platform, if it has `layout = "files"`.
fn files_of(
    pipeline: &Pipeline<'_>,
    platform: &OnePlatform,
) -> Result<Option<StandardFiles>, Failure> {
    let name = platform.name.as_deref();
    if pipeline.layout(name).map_err(Failure::usage)? != Layout::Files {
        return Ok(None);
    }
    Ok(Some(StandardFiles::open(pipeline.output(name)?)?))
}

/// An exit status, and what is left to say about it.
struct Failure {
    status: u8,
    diagnostic: Option<Diagnostic>,
}

impl Failure {
    const USAGE: u8 = 2;

    /// An asset or a check failed, and the reasons have been printed.
    const REPORTED: Self = Self { status: 1, diagnostic: None };

    fn usage(error: Error) -> Self {
        Self { status: Self::USAGE, ..error.into() }
    }
}

impl<E: Into<Error>> From<E> for Failure {
    fn from(error: E) -> Self {
        Self { diagnostic: Some(Diagnostic::error("", error.into())), ..Self::REPORTED }
    }
}
