//! The source folder as one cook sees it.
//!
//! Every question about which files exist is answered from this snapshot and never by the operating
//! system, so that case and Unicode are treated alike everywhere.

mod file;
mod name;
mod stat;
mod walk;

use std::{collections::HashMap, path::PathBuf, sync::OnceLock};

pub(crate) use file::File;
pub(crate) use name::{file_name, is_junk, is_outside, join, normalize, prefix, stem};
pub(crate) use stat::Stat;
pub(crate) use walk::scan;

use crate::{Diagnostic, content::Digest};

/// The answer of [`Context::locate`](crate::Context::locate).
#[derive(Clone, Debug, PartialEq, Eq, serde::Serialize)]
#[non_exhaustive]
pub enum Located {
    /// The file exists.
    Found,
    /// It does not, but this name, which differs only by case, does.
    WrongCase(String),
    /// No such file exists.
    Missing,
}

pub(crate) struct Tree {
    /// Sorted by prefix.
    pub folders: Vec<Folder>,
    pub diagnostics: Vec<Diagnostic>,
    /// Names by their stem in lower case; few projects need it.
    stems: OnceLock<HashMap<String, Vec<String>>>,
}

pub(crate) struct Folder {
    /// What the names of its files start with: `props/`, or nothing for the source folder.
    pub prefix: String,
    pub path: PathBuf,
    /// Sorted by name.
    pub files: Vec<File>,
    /// Hashes the names and stats of the files.
    pub digest: Digest,
}

impl Tree {
    /// Hashes the name and stat of every file.
    pub fn digest(&self) -> Digest {
        let digests: Vec<Digest> = self.folders.iter().map(|folder| folder.digest).collect();
        Digest::of(bytemuck::cast_slice(&digests))
    }

    pub fn files(&self) -> impl Iterator<Item = &File> {
        self.folders.iter().flat_map(|folder| &folder.files)
    }

    pub fn file(&self, name: &str) -> Option<(&Folder, &File)> {
        let folder = self.folder(name::prefix(name))?;
        let position = folder
            .files
            .binary_search_by(|file| file.name.as_str().cmp(name));
        Some((folder, &folder.files[position.ok()?]))
    }

    pub fn locate(&self, name: &str) -> Located {
        if self.file(name).is_some() {
            return Located::Found;
        }
        let lower = name.to_lowercase();
        let mut candidates = self.with_stem(name::stem(name)).into_iter();
        let other = candidates.find(|candidate| candidate.to_lowercase() == lower);
        other.map_or(Located::Missing, Located::WrongCase)
    }

    pub fn list(&self, folder: &str) -> Vec<String> {
        let prefix = match folder.trim_end_matches('/') {
            "" => String::new(),
            folder => format!("{folder}/"),
        };
        let files = self
            .folder(&prefix)
            .into_iter()
            .flat_map(|folder| &folder.files);
        files.map(|file| file.name.clone()).collect()
    }

    pub fn with_stem(&self, stem: &str) -> Vec<String> {
        let stems = self.stems.get_or_init(|| {
            let mut stems = HashMap::<_, Vec<_>>::new();
            for file in self.files() {
                let stem = name::stem(&file.name).to_lowercase();
                stems.entry(stem).or_default().push(file.name.clone());
            }
            stems.values_mut().for_each(|names| names.sort());
            stems
        });
        let names = stems.get(&normalize(stem).to_lowercase());
        names.cloned().unwrap_or_default()
    }

    fn folder(&self, prefix: &str) -> Option<&Folder> {
        let position = self
            .folders
            .binary_search_by(|folder| folder.prefix.as_str().cmp(prefix));
        Some(&self.folders[position.ok()?])
    }
}
