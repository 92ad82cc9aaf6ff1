//! Finds the texture that a model means, when its path is only right on the author's machine.
//!
//! Every look-up goes through the context, so a file that appears later is noticed.

use lodestone_engine::{Context, Located, Result};
use lodestone_texture::{FEATURE_MISSING, check_readable, is_drawing_name, is_image_name};
use unicode_normalization::UnicodeNormalization;

use super::search_index::{StemIndex, is_photoshop, rank};
use crate::source::names::stem;

/// The source file for an image that the file `base` calls by any of `paths`. Warns unless one of
/// them is exactly right.
pub(super) fn find(cx: &Context<'_>, base: &str, paths: &[String]) -> Result<Option<String>> {
    let mut wrong_case = None;
    for path in paths {
        let Ok(name) = cx.resolve_from(base, path) else {
            continue;
        };
        match cx.locate(&name) {
            Located::Found if is_image(cx, &name)? => return Ok(Some(name)),
            Located::WrongCase(real) if is_image(cx, &real)? => {
                wrong_case = wrong_case.or(Some(real))
            }
            _ => {}
        }
    }
    let wanted = &paths[0];
    if let Some(real) = wrong_case {
        let message = format!(
            "it asks for the texture \"{wanted}\", and \"{real}\" is used, which differs in case; \
             rename one to match the other"
        );
        cx.warn("texture-wrong-case", message);
        return Ok(Some(real));
    }

    let mut remedy = remedy(wanted);
    for file in same_stem_files(cx, base, paths) {
        if is_photoshop(&file) {
            if let Err(error) = check_readable(&cx.read(&file)?) {
                remedy = format!("\"{file}\" cannot be read ({error}), so export it as a PNG");
                continue;
            }
            let is_named = |path: &String| cx.resolve_from(base, path).is_ok_and(|to| to == file);
            if paths.iter().any(is_named) {
                return Ok(Some(file));
            }
        }
        let message = format!(
            "the texture \"{wanted}\" is not an image in the source folder, so \"{file}\" is \
             used; correct the path, or allow this warning"
        );
        cx.warn("texture-relocated", message);
        return Ok(Some(file));
    }
    let message =
        format!("the texture \"{wanted}\" was not found, so a neutral one stands in; {remedy}");
    cx.warn("texture-not-found", message);
    Ok(None)
}

/// The likeliest files that have the stem of any of `paths`, the best first.
fn same_stem_files(cx: &Context<'_>, base: &str, paths: &[String]) -> Vec<String> {
    let mut ranked = Vec::new();
    for path in paths {
        let path: String = path.nfc().collect();
        for kind in &*cx.index_of_stem(stem(&path), StemIndex::by_kind) {
            let files = kind.candidates(base, &path).into_iter();
            ranked.extend(files.map(|file| (rank(base, &path, &file), file)));
        }
    }
    ranked.sort();
    ranked.into_iter().map(|(_, file)| file).collect()
}

/// What to do about a texture that is nowhere.
fn remedy(wanted: &str) -> String {
    const TILE_MARKS: [&str; 4] = ["<udim>", "<uvtile>", "%(udim)d", "u<u>_v<v>"];
    let lower = wanted.to_lowercase();
    if TILE_MARKS.iter().any(|mark| lower.contains(mark)) {
        "UDIM tiles are not supported, so bake them into one image".into()
    } else if wanted.contains(char::REPLACEMENT_CHARACTER) {
        "the file that names it is not UTF-8, but probably Latin-1 or another legacy code page; \
         save it as UTF-8, or give the image an ASCII name"
            .into()
    } else {
        format!("put an image called \"{}\" beside the model", stem(wanted))
    }
}

/// Whether an existing file is an exported image, rather than a working file such as a `.psd`.
fn is_image(cx: &Context<'_>, name: &str) -> Result<bool> {
    let is_layered = [".psd", ".psb", ".xcf", ".kra"].map(|end| name.to_lowercase().ends_with(end));
    if is_image_name(name) || is_drawing_name(name) || is_layered.contains(&true) {
        return Ok(!is_layered.contains(&true));
    }
    // The answer must not depend on which decoders the importer was built with.
    let error = check_readable(&cx.read(name)?).err();
    Ok(error.is_none_or(|error| error.code() == FEATURE_MISSING))
}
