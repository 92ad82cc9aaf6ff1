//! Shows Lodestone's cooked scenes, worlds, models and textures, in a window or as PNG files.
//!
//! The viewer uses only the runtime's public API, so it doubles as the example of a game's frame:
//! start at `stage.rs`.

mod actor;
mod args;
mod capture;
mod cast;
mod catalog;
mod console;
mod edit;
mod error;
mod graphics;
mod ledger;
mod log;
mod options;
mod outputs;
mod panels;
mod path;
mod stage;
mod stats;
mod subject;
mod window;
mod workbench;

use std::{io::Write, process::ExitCode};

use clap::{CommandFactory, Parser};

use crate::{args::Args, log::escape_controls};
#[doc(hidden)]
pub use {crate::workbench::Headless, egui};

/// Runs the viewer with this process's command line.
///
/// The status is 0 on success, 2 for a bad command line or path file, and 1 for any other failure.
pub fn main() -> ExitCode {
    let args = Args::parse();
    if let Some(shell) = args.completions {
        let mut script = Vec::new();
        clap_complete::generate(shell, &mut Args::command(), "viewer", &mut script);
        // A closed pipe is no failure.
        let _ = std::io::stdout().write_all(&script);
        return ExitCode::SUCCESS;
    }
    let result = match args.screenshot.is_some() || args.path.is_some() {
        true => capture::run(&args),
        false => window::run(&args),
    };
    result.map_or_else(
        |error| {
            eprintln!("error: {}", escape_controls(&error));
            if let Some(help) = error.help() {
                eprintln!("{help}");
            }
            error.exit_code()
        },
        |()| ExitCode::SUCCESS,
    )
}
