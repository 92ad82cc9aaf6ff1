//! Pastes `#include "file.wgsl"` lines in, and remembers where each line came from.

use lodestone_engine::{Context, Error, Result, text};

use super::{material, skim::Skimmer};

const MAX_DEPTH: usize = 64;
const MAX_LEN: usize = 1 << 20;
/// The one include that is no file.
const MATERIAL: &str = "<material>";

/// A shader with its includes. Each file is pasted once, however many others include it.
#[derive(Default)]
pub(super) struct Joined {
    pub text: String,
    /// Names and texts, the shader's own first.
    files: Vec<(String, String)>,
    /// One for each line of `text`.
    lines: Vec<Line>,
    skimmer: Skimmer,
}

struct Line {
    start: usize,
    file: usize,
    start_in_file: usize,
}

impl Joined {
    pub fn of(cx: &Context<'_>, name: &str, text: String) -> Result<Self> {
        let mut joined = Self::default();
        joined.paste(cx, name.into(), text, &mut Vec::new())?;
        Ok(joined)
    }

    /// Whether it is a shader for materials.
    pub fn is_for_materials(&self) -> bool {
        self.files.iter().any(|(name, _)| name == MATERIAL)
    }

    /// Points `error` at the line of the file that the start of `span` came from.
    pub fn locate_span(&self, span: naga::Span, error: Error) -> Error {
        let start = span.to_range().map(|range| range.start);
        let Some(offset) = start.filter(|&start| start <= self.text.len()) else {
            return error;
        };
        let after = self.lines.partition_point(|line| line.start <= offset);
        match self.lines[..after].last() {
            Some(line) => self.at(line.file, line.start_in_file, error),
            None => error,
        }
    }

    fn at(&self, file: usize, offset: usize, error: Error) -> Error {
        let (name, text) = &self.files[file];
        match file {
            0 => error.at(text, offset),
            _ => error.at(text, offset).in_file(name),
        }
    }

    /// `trail` holds the files that are being pasted, outermost first.
    fn paste(
        &mut self,
        cx: &Context<'_>,
        name: String,
        text: String,
        trail: &mut Vec<String>,
    ) -> Result<()> {
        if self.text.len() + text.len() > MAX_LEN {
            let message = format!("with its includes it is over {} MiB", MAX_LEN >> 20);
            return Err(Error::new("too-large", message).help("move large tables into buffers"));
        }
        let file = self.files.len();
        self.files.push((name.clone(), text.clone()));
        trail.push(name);
        let mut start_in_file = 0;
        for line in text.split_inclusive('\n') {
            match line
                .trim()
                .strip_prefix("#include")
                .filter(|_| !self.skimmer.is_in_comment())
            {
                Some(argument) => {
                    let included = self.read(cx, argument, trail);
                    let included = included.map_err(|error| self.at(file, start_in_file, error))?;
                    if let Some((name, text)) = included {
                        self.paste(cx, name, text, trail)?;
                    }
                }
                None => {
                    let start = self.text.len();
                    self.lines.push(Line {
                        start,
                        file,
                        start_in_file,
                    });
                    // Git on Windows may add carriage returns, which must not change the build.
                    self.text.push_str(line.trim_end_matches(['\r', '\n']));
                    self.text.push('\n');
                    let skimmed = self.skimmer.feed(line);
                    skimmed.map_err(|error| self.at(file, start_in_file, error))?;
                }
            }
            start_in_file += line.len();
        }
        trail.pop();
        Ok(())
    }

    /// The name and text of the file that an include names, unless it is pasted already.
    fn read(
        &self,
        cx: &Context<'_>,
        argument: &str,
        trail: &[String],
    ) -> Result<Option<(String, String)>> {
        if argument.split("//").next().map(str::trim) == Some(MATERIAL) {
            let interface = (MATERIAL.into(), material::INTERFACE.into());
            return Ok((!self.is_for_materials()).then_some(interface));
        }
        let quoted = argument
            .trim_start()
            .strip_prefix('"')
            .and_then(|rest| rest.split_once('"'));
        let quoted =
            quoted.filter(|(_, rest)| rest.is_empty() || rest.trim_start().starts_with("//"));
        let (reference, _) = quoted.ok_or_else(|| {
            Error::new("shader-invalid", "this include is malformed")
                .help("write it as `#include \"file.wgsl\"` or `#include <material>`")
        })?;
        let name = cx.resolve_from(&trail[trail.len() - 1], reference)?;
        if let Some(start) = trail.iter().position(|outer| *outer == name) {
            let message = format!(
                "these files include each other: {} -> {name}",
                trail[start..].join(" -> ")
            );
            return Err(Error::new("dependency-cycle", message).help("remove one of the includes"));
        }
        if trail.len() >= MAX_DEPTH {
            let message = format!("includes nest over {MAX_DEPTH} deep");
            return Err(Error::new("too-large", message).help("include the files from one place"));
        }
        if self.files.iter().any(|(pasted, _)| *pasted == name) {
            return Ok(None);
        }
        let text = text::decode(&cx.read(&name)?)
            .map(String::from)
            .map_err(|error| error.within(&name))?;
        Ok(Some((name, text)))
    }
}
