//! Keeps `--screenshot`, `--frames` and `--stats` from replacing what the viewer cannot make again.

use std::{
    collections::{BTreeSet, HashMap},
    env,
    fs::{self, File},
    io::Read,
    path::{Path, PathBuf},
};

use image::ImageFormat;
use serde::Deserialize;
use walkdir::WalkDir;

use super::args::Args;
use crate::error::{Error, Result};

const DEFAULT_SOURCE: &str = "assets-src";

#[derive(Clone, Copy)]
enum Output {
    Picture,
    Statistics,
}

/// What the viewer needs to know of a `pipeline.toml`.
#[derive(Deserialize)]
struct Project {
    source: Option<String>,
    #[serde(default)]
    allow_folders: Vec<String>,
    /// Tells it from other TOML files, since a project file may have any name.
    #[serde(rename = "platforms")]
    _platforms: serde::de::IgnoredAny,
}

/// The file of one frame of `--frames`.
pub fn frame_file(folder: &Path, frame: usize) -> PathBuf {
    folder.join(format!("{frame:04}.png"))
}

/// Makes the folder that `file` is to be written in.
pub fn make_parent(file: &Path) -> Result<()> {
    let made = file.parent().map_or(Ok(()), fs::create_dir_all);
    made.map_err(|error| Error::write(file, error))
}

/// Refuses a run of this many frames that would replace a source, a build or a file of another kind.
pub fn check(args: &Args, frames: usize) -> Result<()> {
    let frames =
        args.frames.iter().flat_map(|folder| (0..frames).map(|frame| frame_file(folder, frame)));
    let pictures = frames.chain(args.screenshot.clone());
    let outputs = pictures
        .map(|file| (file, Output::Picture))
        .chain(args.stats.clone().map(|file| (file, Output::Statistics)));

    // Only an output that exists already can destroy anything. It must be of the kind that replaces
    // it.
    let mut by_len = HashMap::<u64, Vec<PathBuf>>::new();
    let mut near = BTreeSet::from_iter(env::current_dir());
    near.extend(places_of(&args.built));
    for (file, output) in outputs {
        // `/dev/stdout` is a file if the shell made it one.
        let existing = fs::metadata(&file)
            .ok()
            .filter(|metadata| metadata.is_file() && !file.starts_with("/dev/stdout"));
        let Some(existing) = existing else { continue };
        if existing.len() > 0 && !output.could_be(&file) {
            return Err(Error::WouldReplace(file, output.description_of_others()));
        }
        near.extend(places_of(&file).filter_map(|place| Some(place.parent()?.to_owned())));
        by_len.entry(existing.len()).or_default().push(file);
    }
    if by_len.is_empty() {
        return Ok(());
    }

    // A link may lead from an output to a source, or from the sources to anywhere. So files are
    // compared by identity, after their lengths have ruled most out.
    let refuse_if_output = |path: &Path, what| {
        let same_len = fs::metadata(path).ok().and_then(|metadata| by_len.get(&metadata.len()));
        let is_same = |file: &&PathBuf| same_file::is_same_file(file, path).unwrap_or(false);
        let output = same_len.into_iter().flatten().find(is_same);
        output.map_or(Ok(()), |file| Err(Error::WouldReplace(file.clone(), what)))
    };
    // Compare with the settings and the sources of every project above the folders concerned.
    let mut sources = BTreeSet::new();
    for folder in BTreeSet::from_iter(near.iter().flat_map(|folder| folder.ancestors())) {
        sources.insert(folder.join(DEFAULT_SOURCE));
        for (path, project) in projects_in(folder) {
            refuse_if_output(&path, "a project's settings")?;
            let named = project.source.into_iter().chain(project.allow_folders);
            sources.extend(named.map(|name| folder.join(name.replace('\\', "/"))));
        }
    }
    for source in sources.iter().flat_map(|folder| files_under(folder)) {
        refuse_if_output(&source, "a source of a project")?;
    }
    // A build's own files are named like no output, and may share a folder with some.
    files_under(&args.built)
        .filter(|file| !Output::Picture.suits(file) && !Output::Statistics.suits(file))
        .filter(|file| !by_len.values().flatten().any(|output| output == file))
        .try_for_each(|file| refuse_if_output(&file, "a part of the build"))
}

impl Output {
    /// Whether an existing file is named as this output is, or holds what it does.
    fn could_be(self, file: &Path) -> bool {
        let mut start = Vec::new();
        let _ = File::open(file).and_then(|file| file.take(32).read_to_end(&mut start));
        let holds_one = match self {
            Self::Picture => image::guess_format(&start).is_ok(),
            Self::Statistics => start.starts_with(b"{\n  \"adapter\""),
        };
        holds_one || file.canonicalize().is_ok_and(|real| self.suits(&real))
    }

    fn suits(self, file: &Path) -> bool {
        match self {
            Self::Picture => ImageFormat::from_path(file).is_ok(),
            Self::Statistics => {
                file.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("json"))
            }
        }
    }

    fn description_of_others(self) -> &'static str {
        match self {
            Self::Picture => "not a picture",
            Self::Statistics => "not a file of statistics",
        }
    }
}

/// Where `path` seems to be, and where links lead it.
fn places_of(path: &Path) -> impl Iterator<Item = PathBuf> {
    [std::path::absolute(path), path.canonicalize()].into_iter().flatten()
}

fn projects_in(folder: &Path) -> impl Iterator<Item = (PathBuf, Project)> {
    let entries = fs::read_dir(folder).into_iter().flatten().flatten();
    entries.map(|entry| entry.path()).filter_map(|path| {
        (path.extension()? == "toml" && path.is_file()).then_some(())?;
        let bytes = fs::read(&path).ok()?;
        let project = toml::from_str(&encoding_rs::UTF_8.decode(&bytes).0).ok()?;
        Some((path, project))
    })
}

fn files_under(folder: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    let entries = WalkDir::new(folder).follow_links(true).into_iter();
    // The importer passes over hidden files, such as those of version control.
    let is_shown = |entry: &walkdir::DirEntry| {
        entry.depth() == 0 || !entry.file_name().as_encoded_bytes().starts_with(b".")
    };
    let files = entries.filter_entry(is_shown).flatten();
    files.filter(|entry| entry.file_type().is_file()).map(walkdir::DirEntry::into_path)
}
