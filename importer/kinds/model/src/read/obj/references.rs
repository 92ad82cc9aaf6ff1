//! The paths in OBJ and MTL files, for `importer mv`.

use lodestone_engine::{Referrer, Result};

use super::{mtl_map::MapStatement, text};
use crate::source::names::{file_name, stem};

/// The statements that name an image without starting with `map_`.
const OTHER_MAPS: [&str; 5] = ["bump", "norm", "disp", "decal", "refl"];

pub(crate) fn in_obj(file: &mut Referrer<'_>) -> Result<()> {
    let content = file.content();
    let (mut has_library, mut has_materials) = (false, false);
    for line in text::statements(&content) {
        has_materials |= line.is("usemtl");
        let paths = line.is("mtllib").then(|| str::from_utf8(text::name(line.rest)).ok());
        let Some(paths) = paths.flatten() else {
            continue;
        };
        // A line holds one name that may have spaces, or several names.
        let words = paths.split_whitespace();
        let several: Vec<_> = words.filter(|path| file.resolve(path).is_some()).collect();
        let own_name = file_name(paths);
        let found = [paths, own_name].into_iter().find(|path| file.resolve(path).is_some());
        has_library |= found.is_some() || !several.is_empty();
        if let Some(path) = found {
            file.new_path(path).into_iter().for_each(|new| replace(file, &content, paths, new));
            continue;
        }
        for path in several {
            file.new_path(path).into_iter().for_each(|new| replace(file, &content, path, new));
        }
    }

    // With no library of its own it has the one with its name, and that link is nowhere written.
    let namesake = format!("{}.mtl", stem(file.name()));
    if let Some(library) = file.resolve(&namesake).filter(|_| has_materials && !has_library) {
        let [model, library] =
            [file.name(), &library].map(|name| file.new_name(name).unwrap_or(name.into()));
        let less_extension =
            |name: &str| name.rsplit_once('.').map(|(start, _)| start.to_lowercase());
        if less_extension(&model) != less_extension(&library) {
            file.note(format!(
                "it found \"{namesake}\" by its own name; add a `mtllib` line for \"{library}\""
            ));
        }
    }
    Ok(())
}

pub(crate) fn in_mtl(file: &mut Referrer<'_>) -> Result<()> {
    let content = file.content();
    for line in text::statements(&content) {
        let is_map = line.keyword.get(..4).is_some_and(|start| start.eq_ignore_ascii_case(b"map_"))
            || OTHER_MAPS.iter().any(|keyword| line.is(keyword));
        let Some(arguments) = str::from_utf8(line.rest).ok().filter(|_| is_map) else {
            continue;
        };
        let path = MapStatement::parse(arguments).path;
        if let Some(start) = arguments.rfind(&path).filter(|_| !path.is_empty())
            && let Some(new) = file.new_search_path(&path)
        {
            replace(file, &content, &arguments[start..start + path.len()], new);
        }
    }
    Ok(())
}

/// `old` is a slice of `content`.
fn replace(file: &mut Referrer<'_>, content: &[u8], old: &str, new: String) {
    let start = old.as_ptr().addr() - content.as_ptr().addr();
    file.replace(start..start + old.len(), new);
}
