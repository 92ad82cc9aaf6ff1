//! Diagnostics as GitHub Actions annotations, and text that its runner cannot take for a command.

use std::{
    borrow::Cow,
    env,
    fmt::Write as _,
    path::{Path, PathBuf},
};

use lodestone_engine::{Diagnostic, Folders, Level, Plain, SETTINGS_FILE};

pub(super) fn is_running() -> bool {
    env::var_os("GITHUB_ACTIONS").is_some_and(|value| value == "true")
}

/// The workflow command for `diagnostic`. `others` are the lines about those that it stands for.
pub(super) fn annotation(
    diagnostic: &Diagnostic,
    others: &str,
    folders: Option<&Folders>,
) -> String {
    let mut command = String::from(match diagnostic.level() {
        Level::Warning => "::warning ",
        _ => "::error ",
    });
    if let Some(file) = file_of(diagnostic, folders).and_then(|path| in_workspace(&path)) {
        let _ = write!(command, "file={},", property(&file));
        if let Some((_, line)) = diagnostic.line() {
            let _ = write!(command, "line={line},");
        }
    }
    // The log shows the message alone, so it names the file too.
    let (title, message) = (property(diagnostic.code()), format!("{}{others}", diagnostic.body()));
    format!("{command}title={title}::{}", data(&defuse(&message)))
}

/// `text` with no line that starts with `::` and no `##[`, the two marks of a command.
///
/// Both are spelt as JSON would escape them, so JSON keeps its meaning.
pub(super) fn defuse(text: &str) -> Cow<'_, str> {
    let is_command = |line: &str| line.trim_start().starts_with("::");
    if !text.contains("##[") && !text.lines().any(is_command) {
        return text.into();
    }
    let lines = text.split_inclusive('\n').map(|line| {
        let marks = usize::from(is_command(line));
        line.replacen(':', "\\u003a", marks).replace("##[", "##\\u005b")
    });
    lines.collect::<String>().into()
}

fn file_of(diagnostic: &Diagnostic, folders: Option<&Folders>) -> Option<PathBuf> {
    let name = diagnostic.line().map_or(diagnostic.source(), |(file, _)| file);
    if name.is_empty() {
        return None;
    }
    let Some(folders) = folders else {
        // With no project, the only file that can be at fault is the one that was to open it.
        return Some(PathBuf::from(name)).filter(|path| path.is_file());
    };
    let source = folders.source.join(name);
    if name == SETTINGS_FILE && !source.exists() {
        Some(folders.settings.clone())
    } else {
        Some(source)
    }
}

/// GitHub wants a path from the repository's root, with forward slashes.
fn in_workspace(path: &Path) -> Option<String> {
    let root = env::var_os("GITHUB_WORKSPACE").map_or_else(|| ".".into(), PathBuf::from);
    // The file itself may be a link, and git knows it by its own name.
    let folder = std::path::absolute(path).ok()?;
    let real = folder.parent()?.canonicalize().ok()?.join(path.file_name()?);
    let relative = real.strip_prefix(root.canonicalize().ok()?).ok()?;
    let parts: Vec<_> = relative.iter().map(|part| part.to_string_lossy()).collect();
    Some(parts.join("/"))
}

fn data(text: &str) -> String {
    text.replace('%', "%25").replace('\r', "%0D").replace('\n', "%0A")
}

/// The runner has no escape for other control characters, so they are spelt out as in a message.
fn property(text: &str) -> String {
    Plain(&data(text)).to_string().replace(':', "%3A").replace(',', "%2C")
}
