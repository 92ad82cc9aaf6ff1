//! What the command prints: its result, diagnostics and progress.

mod causes;
mod github;
pub(super) mod meter;

use std::{
    fmt::Display,
    io::{self, Write},
    path::Path,
};

use lodestone_engine::{Diagnostic, Error, Folders};

use super::Failure;

/// Prints a result. A reader that stops early, as `head` does, is no failure.
pub(super) fn print(text: impl Display) -> Result<(), Failure> {
    let mut out = io::BufWriter::new(io::stdout().lock());
    match writeln!(out, "{}", as_text(text)).and_then(|()| out.flush()) {
        Err(error) if error.kind() != io::ErrorKind::BrokenPipe => {
            Err(Error::io("write", Path::new("standard output"), &error).into())
        }
        _ => Ok(()),
    }
}

/// Prints to standard error. If that is closed, there is nobody to tell.
pub(super) fn note(text: impl Display) {
    note_as_is(&as_text(text));
}

fn note_as_is(line: &str) {
    let _ = io::stderr().write_all(format!("{line}\n").as_bytes());
}

/// Prints one message for each cause among `diagnostics`.
pub(super) fn diagnose_all(diagnostics: &[Diagnostic], folders: Option<&Folders>) {
    for message in causes::messages(diagnostics) {
        // An annotation marks one file, so a few files each get their own.
        if github::is_running() && message.is_short() {
            message.all().for_each(|one| diagnose(one, "", folders));
        } else {
            diagnose(message.first(), &message.others(), folders);
        }
    }
}

/// Prints a diagnostic, as an annotation where those are shown. `others` are the lines about those that
/// it stands for.
pub(super) fn diagnose(diagnostic: &Diagnostic, others: &str, folders: Option<&Folders>) {
    if github::is_running() {
        note_as_is(&github::annotation(diagnostic, others, folders));
    } else {
        note(format_args!("{diagnostic}{others}"));
    }
}

/// `text` such that whatever reads the log takes none of it for a command.
fn as_text(text: impl Display) -> String {
    let text = text.to_string();
    if github::is_running() { github::defuse(&text).into() } else { text }
}

/// `path` as short as it can be from the current folder.
pub(super) fn shown(path: &Path) -> String {
    let here = std::env::current_dir().unwrap_or_default();
    path.strip_prefix(here).unwrap_or(path).display().to_string()
}

/// "1 asset", "2 assets".
pub(super) fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}
