//! Errors and warnings, as the user sees them.

use std::fmt::{self, Write as _};

use serde::{Deserialize, Serialize, ser::SerializeMap};

use super::Error;

/// Whether a diagnostic fails the cook.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Level {
    /// The asset was cooked, perhaps not as meant.
    Warning,
    /// The cook fails.
    Error,
}

/// A warning, in the form that the cache keeps.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(crate) struct Warning {
    pub code: String,
    pub message: String,
}

/// An error or a warning about one file.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Diagnostic {
    level: Level,
    source: String,
    detail: Error,
}

impl Diagnostic {
    /// `source` is empty if no one file is at fault.
    pub fn new(level: Level, source: impl Into<String>, detail: Error) -> Self {
        Self { level, source: source.into(), detail }
    }

    /// [`Diagnostic::new`] at [`Level::Error`].
    pub fn error(source: impl Into<String>, detail: Error) -> Self {
        Self::new(Level::Error, source, detail)
    }

    pub(crate) fn warning(source: impl Into<String>, warning: &Warning) -> Self {
        let detail = Error::new(warning.code.clone(), warning.message.clone());
        Self::new(Level::Warning, source, detail)
    }

    /// Whether it fails the cook.
    pub fn level(&self) -> Level {
        self.level
    }

    /// The stable code, which a rule's `allow` can name.
    pub fn code(&self) -> &str {
        self.detail.code()
    }

    /// The name of the source, or the path of another file. Empty if no one file is at fault.
    pub fn source(&self) -> &str {
        &self.source
    }

    /// The line, the cause and the remedy.
    pub fn message(&self) -> String {
        self.detail.to_string()
    }

    /// What is wrong, without the line and the remedy.
    pub fn cause(&self) -> &str {
        self.detail.message()
    }

    /// The remedy, if one is known.
    pub fn help(&self) -> Option<&str> {
        self.detail.remedy()
    }

    /// The text file and its line, from 1. The file is the source, or one that the source includes.
    pub fn line(&self) -> Option<(&str, usize)> {
        let place = self.detail.place()?;
        Some((place.file.as_deref().unwrap_or(&self.source), place.line))
    }

    /// Whether its level is [`Level::Error`].
    pub fn is_error(&self) -> bool {
        self.level == Level::Error
    }

    /// Diagnostics with one code and one key have one cause.
    pub fn cause_key(&self) -> [Option<&str>; 4] {
        if let Some(root_cause) = self.detail.root_cause() {
            return [Some(root_cause), None, None, None];
        }
        // The same words about another line of text are about another mistake.
        let file = self.detail.place().and_then(|place| place.file.as_deref());
        let text = self.detail.place().map(|place| place.text.trim());
        [Some(self.cause()), self.help(), file, text]
    }

    /// What is shown after the level and the code.
    pub fn body(&self) -> impl fmt::Display {
        fmt::from_fn(|f| {
            let place = self.detail.place();
            let source = Plain(&self.source);
            match place.map(|place| (&place.file, place.line)) {
                Some((Some(file), line)) => write!(f, "{source}: {}:{line}: ", Plain(file))?,
                Some((None, line)) => write!(f, "{source}:{line}: ")?,
                None if self.source.is_empty() => {}
                None => write!(f, "{source}: ")?,
            }
            write!(f, "{}", Plain(self.detail.message()))?;
            if let Some(place) = place {
                write!(f, "\n  line {} | {}", place.line, Plain(&place.text))?;
            }
            if let Some(help) = self.detail.remedy() {
                write!(f, "\n  help: {}", Plain(help))?;
            }
            Ok(())
        })
    }
}

impl fmt::Display for Diagnostic {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let level = match self.level {
            Level::Warning => "warning",
            Level::Error => "error",
        };
        write!(f, "{level}[{}]: {}", self.code(), self.body())
    }
}

impl Serialize for Diagnostic {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let mut map = serializer.serialize_map(None)?;
        map.serialize_entry("level", &self.level)?;
        map.serialize_entry("code", self.code())?;
        map.serialize_entry("source", &self.source)?;
        map.serialize_entry("message", &self.message())?;
        map.serialize_entry("cause", self.cause())?;
        if let Some(help) = self.help() {
            map.serialize_entry("help", help)?;
        }
        if let Some((file, line)) = self.line() {
            map.serialize_entry("file", file)?;
            map.serialize_entry("line", &line)?;
        }
        map.end()
    }
}

/// Shows text from a user's file so that it cannot start a line or steer the terminal.
pub struct Plain<'a>(pub &'a str);

impl fmt::Display for Plain<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.chars().try_for_each(|letter| match letter {
            '\t' => f.write_char(' '),
            _ if letter.is_control() => write!(f, "{}", letter.escape_default()),
            _ => f.write_char(letter),
        })
    }
}
