//! A `*.texture.toml` that is being read, and the pictures that it names.

use std::ops::Range;

use lodestone_engine::{Content, Context, Error, Result};
use toml::Spanned;

use crate::{decode, import::drawing::Upcoming, settings::drawing::DrawingRule};

pub(super) type Reference = Spanned<String>;

/// Starts on the picture in the file of this name, as a manifest with these settings wants it.
pub(super) type PictureLoader<'a> = &'a dyn Fn(&str, &DrawingRule) -> Result<Upcoming>;

/// It need not be the current source.
pub(super) struct ManifestFile<'a> {
    pub cx: &'a Context<'a>,
    pub name: &'a str,
    pub text: &'a str,
    pub drawing: DrawingRule,
    pub load: PictureLoader<'a>,
}

pub(super) fn invalid(message: impl Into<String>) -> Error {
    Error::new("texture-manifest", message.into())
}

impl ManifestFile<'_> {
    pub fn resolve(&self, reference: &Reference) -> Result<String> {
        let name = self.cx.resolve_from(self.name, reference.get_ref());
        name.map_err(|error| self.error_at(reference.span(), error))
    }

    pub fn error_at(&self, span: Range<usize>, error: Error) -> Error {
        self.blame(error.at(self.text, span.start))
    }

    pub fn blame(&self, error: Error) -> Error {
        if self.name == self.cx.name() { error } else { error.in_file(self.name) }
    }

    pub fn picture(&self, reference: &Reference) -> Result<(Content, [u32; 2])> {
        Ok(self.pictures(std::slice::from_ref(reference))?.remove(0))
    }

    /// Each file and its size, with errors placed at the reference.
    pub fn pictures(&self, references: &[Reference]) -> Result<Vec<(Content, [u32; 2])>> {
        // All are started before any is waited for, so that drawings are made side by side.
        let mut started = Vec::new();
        for reference in references {
            let name = self.resolve(reference)?;
            let upcoming = (self.load)(&name, &self.drawing);
            started.push((upcoming.map_err(|error| self.error_at(reference.span(), error))?, name));
        }
        let finish = |((upcoming, name), reference): ((Upcoming, String), &Reference)| {
            let file = upcoming.wait()?;
            let header = decode::header(&file);
            let header =
                header.map_err(|error| self.error_at(reference.span(), error.within(&name)))?;
            Ok((file, header.size))
        };
        started.into_iter().zip(references).map(finish).collect()
    }
}
