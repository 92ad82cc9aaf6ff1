//! Finds the files that a `.blend` and its libraries name, and makes the copies that Blender gets.
//!
//! File N lies in the folder `input-N`, and the source is file 0. The path of each library, image, font
//! and cache in a copy is replaced by such a place, also that of a file which was not found.

use std::{cmp::Reverse, collections::HashMap};

use lodestone_engine::{Content, Context, Error, Located, Result, names};
use serde::Serialize;

use crate::{
    file::{BlendFile, PathKind, StoredPath},
    settings::Version,
};

/// What the paths of the libraries that come with Blender have in them.
const BUNDLED: &str = "/datafiles/assets/";

pub(crate) struct Inputs {
    pub saved_by: Version,
    pub files: Vec<InputFile>,
}

pub(crate) struct InputFile {
    kind: PathKind,
    /// `None` if it was not found.
    pub name: Option<String>,
    /// The first path that meant it and was not exactly right, and the file that holds that path.
    wrong_path: Option<(String, String)>,
}

/// A file in Blender's scratch folder.
#[derive(Serialize)]
pub(crate) struct ScratchFile {
    pub place: String,
    pub source: ScratchSource,
}

#[derive(Serialize)]
pub(crate) enum ScratchSource {
    Bytes(Content),
    /// A path among Blender's own assets.
    Bundled(String),
    Missing,
}

impl Inputs {
    pub fn gather(cx: &Context<'_>) -> Result<(Self, Vec<ScratchFile>)> {
        let source = BlendFile::read(&cx.content(), |bytes| cx.reserve(bytes))?;
        let mut gatherer =
            Gatherer { cx, files: Vec::new(), copies: Vec::new(), numbers: HashMap::new() };
        let saved_by = source.saved_by;
        gatherer.add(PathKind::Library, Some(cx.name().into()), cx.name());

        // Libraries add to the list as it is worked through.
        let (mut source, mut number) = (Some(source), 0);
        while let Some(InputFile { kind, name, .. }) = gatherer.files.get(number) {
            if let (kind, Some(name)) = (*kind, name.clone()) {
                let content = if let Some(source) = source.take() {
                    gatherer.redirect(source, &name)?
                } else if kind == PathKind::Library {
                    let library = BlendFile::read(&cx.read(&name)?, |bytes| cx.reserve(bytes));
                    let within = |error: Error| error.within(&format!("its library `{name}`"));
                    gatherer.redirect(library.map_err(within)?, &name)?
                } else {
                    cx.read(&name)?
                };
                gatherer.copies[number].source = ScratchSource::Bytes(content);
            }
            number += 1;
        }
        Ok((Self { saved_by, files: gatherer.files }, gatherer.copies))
    }
}

impl InputFile {
    /// Says what is wrong with the path of a file that the export has used.
    pub fn report(&self, cx: &Context<'_>) {
        let Some((path, holder)) = &self.wrong_path else {
            return;
        };
        let (family, what) = match self.kind {
            PathKind::Image => ("texture", "texture"),
            PathKind::Library => ("blend-file", "library"),
            PathKind::Font => ("blend-file", "font"),
            PathKind::Cache => ("blend-file", "cache file"),
        };
        let of = if holder == cx.name() { String::new() } else { format!(" of \"{holder}\"") };
        match &self.name {
            Some(name) => cx.warn(
                &format!("{family}-relocated"),
                format!(
                    "the {what} \"{path}\"{of} is not at that place in the source folder, so \
                     \"{name}\" is used; in Blender, use File > External Data > Find Missing Files \
                     and Make Paths Relative"
                ),
            ),
            // What is missing of a library is an error.
            None if self.kind == PathKind::Library => {}
            None => cx.warn(
                &format!("{family}-not-found"),
                format!(
                    "the {what} \"{path}\"{of} was not found, and is left out; {}",
                    self.remedy()
                ),
            ),
        }
    }

    /// The error for `linked` data, such as an object, that is not in this library.
    pub fn lacks(&self, linked: &str) -> Error {
        if let Some(name) = &self.name {
            let message = format!("it links the {linked}, which `{name}` does not have");
            let help = "open it in Blender, and link that again or delete it";
            return Error::new("blend-link-missing", message).help(help);
        }
        let path = self.wrong_path.as_ref().map_or("", |(path, _)| path);
        let message = format!("it links the {linked} from \"{path}\", which was not found");
        Error::new("file-not-found", message).help(self.remedy()).caused_by(names::file_name(path))
    }

    fn remedy(&self) -> &'static str {
        if self.wrong_path.as_ref().is_some_and(|(path, _)| path.contains("<UDIM>")) {
            return "UDIM tiles are not supported, so bake them into one image";
        }
        "put it into the source folder, or list its folder under `allow_folders` in pipeline.toml"
    }
}

/// Whether `path` stays within any folder that it is joined to, on any system.
fn leads_down(path: &str) -> bool {
    !path.starts_with('/') && !path.contains(':') && !path.contains("..")
}

struct Gatherer<'a> {
    cx: &'a Context<'a>,
    files: Vec<InputFile>,
    /// In step with `files`.
    copies: Vec<ScratchFile>,
    /// By name, or by path for a file that was not found.
    numbers: HashMap<(bool, String), usize>,
}

impl Gatherer<'_> {
    /// The bytes of the `.blend` called `holder`, with the places of copies for its paths.
    fn redirect(&mut self, mut file: BlendFile, holder: &str) -> Result<Content> {
        for path in &file.paths {
            let exact = path.relative().and_then(|path| self.cx.resolve_from(holder, path).ok());
            let (name, is_exact) = match exact.map(|name| (self.cx.locate(&name), name)) {
                Some((Located::Found, name)) => (Some(name), true),
                Some((Located::WrongCase(real), _)) => (Some(real), false),
                _ => (self.search(holder, path), false),
            };
            let bundled = path.text.split_once(BUNDLED).filter(|_| name.is_none());
            let number = self.add(path.kind, name, &path.text);
            if let Some((_, own)) = bundled.filter(|(_, own)| leads_down(own)) {
                self.copies[number].source = ScratchSource::Bundled(own.into());
            }
            if !is_exact {
                self.files[number].wrong_path.get_or_insert((path.text.clone(), holder.into()));
            }

            let place = format!("//../{}", self.copies[number].place);
            let field = &mut file.bytes[path.field.clone()];
            if place.len() >= field.len() {
                let message = format!("the name of \"{}\" is too long", path.text);
                return Err(Error::new("blend-invalid", message).help("rename that file"));
            }
            field.fill(0);
            field[..place.len()].copy_from_slice(place.as_bytes());
        }
        Ok(file.bytes.into())
    }

    /// The file's number.
    fn add(&mut self, kind: PathKind, name: Option<String>, path: &str) -> usize {
        let key = (name.is_some(), name.clone().unwrap_or_else(|| path.into()));
        *self.numbers.entry(key).or_insert_with(|| {
            // Blender names an exported image after its file. Other names stay out of the job's key.
            let own_name = match (&name, kind) {
                (_, PathKind::Library) => "file.blend",
                (Some(name), _) => names::file_name(name),
                (None, _) => "missing",
            };
            let place = format!("input-{}/{own_name}", self.files.len());
            self.copies.push(ScratchFile { place, source: ScratchSource::Missing });
            self.files.push(InputFile { kind, name, wrong_path: None });
            self.files.len() - 1
        })
    }

    /// Among the files with the path's last name, that whose folders end most like the path's, and
    /// then the nearest. A path from another machine so finds its file in any checkout.
    fn search(&self, holder: &str, path: &StoredPath) -> Option<String> {
        let wanted = names::normalize(&path.text).to_lowercase();
        let likeness = |name: &String| {
            let lower = name.to_lowercase();
            let tail =
                lower.rsplit('/').zip(wanted.rsplit('/')).take_while(|(a, b)| a == b).count();
            let near = name.split('/').zip(holder.split('/')).take_while(|(a, b)| a == b).count();
            (tail, near, Reverse(name.clone()))
        };
        let others = self.cx.find_stem(names::stem(&wanted)).into_iter();
        let best = others.filter(|name| name != holder).map(|name| likeness(&name)).max();
        best.filter(|&(tail, ..)| tail > 0).map(|(.., Reverse(name))| name)
    }
}
