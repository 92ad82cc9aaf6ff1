//! The two ends of a move: what the arguments mean, and whether the move is allowed.

use std::{
    fs,
    path::{Component, Path, PathBuf},
};

use crate::{
    Error, Result,
    config::Config,
    files::names,
    import::Renaming,
    messages::{IoContext, plain_path},
    scan::Tree,
};

pub(super) struct Ends {
    pub renaming: Renaming,
    pub from: PathBuf,
    pub to: PathBuf,
}

impl Ends {
    pub fn find(config: &Config, tree: &Tree, from: &Path, to: &Path) -> Result<Self> {
        let source = &config.folders.source;
        let exists = |name: &String| tree.file(name).is_some() || is_folder(tree, name);
        let here = name_from_here(source, from)?;
        // In a folder below the source folder, a name is still understood.
        let are_names = here.as_ref().is_some_and(|name| !exists(name))
            && as_name(from).is_ok_and(|name| exists(&name));
        let read = |argument: &Path| match name_from_here(source, argument)? {
            Some(name) if !are_names || argument.is_absolute() => Ok(name),
            _ => as_name(argument),
        };
        let (from_name, mut to_name) = (read(from)?, read(to)?);
        if from_name.is_empty() || !exists(&from_name) {
            let help = tree.nearest(&from_name).map(|near| format!("did you mean `{near}`?"));
            let message = format!("`{from_name}` is no file or folder in the source folder");
            let error = Error::new("file-not-found", message);
            return Err(error.help(help.unwrap_or("give its name in exact case".into())));
        }
        if is_folder(tree, &to_name) || to.to_string_lossy().ends_with(['/', '\\']) {
            let is_own_new_name = is_folder(tree, &from_name) && !is_folder(tree, &to_name);
            if !is_own_new_name {
                to_name = names::join("", &format!("{to_name}/{}", names::file_name(&from_name)));
            }
        }

        let renaming = Renaming { from: from_name, to: to_name };
        let (from, to) = (path_of(source, &renaming.from), path_of(source, &renaming.to));
        let ends = Self { renaming, from, to };
        ends.check_name(tree)?;
        ends.check_place(config)?;
        ends.check_free()?;
        Ok(ends)
    }

    /// Refuses to replace anything, also a file that a cook would not list.
    pub fn check_free(&self) -> Result<()> {
        // Where case does not count, the new name of a change of case opens the old file.
        if !self.is_case_still_to_change() && fs::symlink_metadata(&self.to).is_ok() {
            return Err(occupied(format!("`{}` exists, and would be lost", self.renaming.to)));
        }
        Ok(())
    }

    /// Whether the two names differ only in case, and their folder does not list the new one.
    pub fn is_case_still_to_change(&self) -> bool {
        let is_listed = || {
            let entries = self.to.parent().into_iter().flat_map(fs::read_dir).flatten().flatten();
            entries.map(|entry| entry.file_name()).any(|own| Some(&*own) == self.to.file_name())
        };
        self.renaming.from.to_lowercase() == self.renaming.to.to_lowercase() && !is_listed()
    }

    fn check_name(&self, tree: &Tree) -> Result<()> {
        let Renaming { from, to } = &self.renaming;
        if self.renaming.apply(to).is_some() {
            let where_to = if from == to { "to where it is" } else { "into itself" };
            return Err(invalid(format!("`{from}` cannot be moved {where_to}")));
        }
        for own_name in
            to.split('/').filter(|own_name| !from.split('/').any(|old| old == *own_name))
        {
            if names::is_junk(own_name) {
                return Err(invalid(format!("a cook passes over anything called `{own_name}`")));
            }
            let is_odd = |letter: char| letter.is_control() || "<>:\"|?*".contains(letter);
            if names::is_reserved_on_windows(own_name) || own_name.contains(is_odd) {
                return Err(invalid(format!(
                    "Windows could not check out a file called `{own_name}`"
                )));
            }
        }

        // The new name and each folder on its way must be free, or be that very folder.
        let folders = tree.folders.iter().map(|folder| (folder.prefix.trim_end_matches('/'), true));
        let all = folders.chain(tree.files().map(|file| (file.name.as_str(), false)));
        let lower = format!("{}/", to.to_lowercase());
        for (name, is_folder) in all.filter(|(name, _)| !name.is_empty()) {
            let is_same = name.to_lowercase() == to.to_lowercase();
            let is_on_way = lower.starts_with(&format!("{}/", name.to_lowercase()));
            let is_parent = is_folder && to.starts_with(&format!("{name}/"));
            if is_on_way && !is_parent && !(is_same && name == from) {
                return Err(occupied(format!("`{name}` is in the way of `{to}`")));
            }
        }
        Ok(())
    }

    fn check_place(&self, config: &Config) -> Result<()> {
        let (folders, from) = (&config.folders, &self.renaming.from);
        let own = [&folders.output, &folders.cache, &folders.settings];
        if own.iter().any(|own| own.starts_with(&self.from) || self.to.starts_with(own)) {
            let message =
                "it would move the project's settings, output or cache, or move into those";
            return Err(invalid(message.into()));
        }
        let is_relative_link = fs::read_link(&self.from).is_ok_and(|target| target.is_relative());
        if is_relative_link && self.from.parent() != self.to.parent() {
            return Err(invalid(format!("`{from}` is a link that would break in another folder")));
        }
        Ok(())
    }
}

fn invalid(message: String) -> Error {
    Error::new("move-invalid", message).help("choose another place in the source folder")
}

fn occupied(message: String) -> Error {
    Error::new("overwrites-source", message).help("choose a name that differs by more than case")
}

fn is_folder(tree: &Tree, name: &str) -> bool {
    name.is_empty() || tree.folder_position(&format!("{name}/")).is_some()
}

/// The name of a path that starts at the current folder, if it leads into the source folder.
fn name_from_here(source: &Path, argument: &Path) -> Result<Option<String>> {
    let mut path = PathBuf::new();
    for component in std::path::absolute(argument).or_cannot("find", argument)?.components() {
        match component {
            Component::ParentDir => drop(path.pop()),
            other => path.push(other),
        }
    }
    // Either may be reached through a link, but links below the source folder are names in it.
    let source = source.canonicalize().or_cannot("find", source)?;
    let is_source = |folder: &&Path| folder.canonicalize().is_ok_and(|real| real == source);
    let rest =
        path.ancestors().filter(is_source).last().and_then(|folder| path.strip_prefix(folder).ok());
    Ok(rest.map(|rest| names::join("", &rest.to_string_lossy())))
}

fn as_name(argument: &Path) -> Result<String> {
    let name = names::join("", &argument.to_string_lossy());
    if argument.has_root() || names::is_outside(&name) {
        let message = format!("{} lies outside the source folder", plain_path(argument).display());
        return Err(Error::new("outside-source", message).help("give a path or a name within it"));
    }
    Ok(name)
}

/// Where a name is on disk, which may spell it in another form of Unicode.
fn path_of(source: &Path, name: &str) -> PathBuf {
    name.split('/').fold(source.to_owned(), |folder, own_name| {
        let entries = fs::read_dir(&folder).into_iter().flatten().flatten();
        let mut own_names = entries.map(|entry| entry.file_name());
        let found = own_names.find(|own| names::normalize(&own.to_string_lossy()) == own_name);
        folder.join(found.unwrap_or_else(|| own_name.into()))
    })
}
