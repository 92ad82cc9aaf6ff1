//! What the viewer says: to the terminal, and to the console panel.

use std::{
    collections::VecDeque,
    fmt::Display,
    io::{self, Write},
};

/// Older lines are forgotten. The terminal gets them all.
const MAX_LINES: usize = 10_000;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Level {
    /// A command as it was typed.
    Typed,
    /// A command's result. Only this goes to standard output.
    Answer,
    Note,
    Warning,
    Error,
}

#[derive(Debug, Default)]
pub struct Log {
    lines: VecDeque<(Level, String)>,
    messages: u64,
    /// The first line of the newest message, unless that is a table.
    latest: Option<(Level, String)>,
}

impl Log {
    pub fn add(&mut self, level: Level, message: impl Display) {
        self.add_lines(level, &escape_controls(message));
    }

    /// Adds an answer of several lines, in which no name holds a control character.
    pub fn add_table(&mut self, table: impl Display) {
        self.add_lines(Level::Answer, &table.to_string());
    }

    fn add_lines(&mut self, level: Level, message: &str) {
        let text = match level {
            Level::Typed => format!("> {message}"),
            Level::Answer | Level::Note => message.to_string(),
            Level::Warning => format!("warning: {message}"),
            Level::Error => format!("error: {message}"),
        };
        // A closed pipe is no reason to stop drawing.
        let _ = match level {
            Level::Typed => Ok(()),
            Level::Answer => writeln!(io::stdout(), "{text}"),
            _ => writeln!(io::stderr(), "{text}"),
        };
        self.lines.extend(text.lines().map(|line| (level, line.into())));
        self.lines.drain(..self.lines.len().saturating_sub(MAX_LINES));
        let is_table = level == Level::Answer && text.contains('\n');
        let first = text.lines().next().filter(|_| !is_table);
        self.latest = first.map(|line| (level, line.into()));
        self.messages += 1;
    }

    pub fn lines(&self) -> &VecDeque<(Level, String)> {
        &self.lines
    }

    pub fn latest(&self) -> Option<&(Level, String)> {
        self.latest.as_ref()
    }

    /// How many messages there have been.
    pub fn count(&self) -> u64 {
        self.messages
    }
}

/// Spells control characters out, so that a name can neither start a line nor steer the terminal.
pub fn escape_controls(text: impl Display) -> String {
    let mut escaped = String::new();
    for letter in text.to_string().chars() {
        if letter.is_control() {
            escaped.extend(letter.escape_default());
        } else {
            escaped.push(letter);
        }
    }
    escaped
}
