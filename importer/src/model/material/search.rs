//! Finds the texture that a model means, when its path is only right on the author's machine.
//!
//! Every look-up goes through the context, so a file that appears later is noticed.

use unicode_normalization::UnicodeNormalization;

use super::namesakes::{Namesakes, rank};
use crate::{Context, Located, Result, model::names::stem, texture::is_image_name};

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

    let mut candidates = Vec::new();
    for path in paths {
        let path: String = path.nfc().collect();
        let namesakes = cx.index_of_stem(stem(&path), Namesakes::new);
        let images = namesakes.contenders(base, &path).into_iter();
        candidates.extend(images.map(|file| (rank(base, &path, &file), file)));
    }
    let found = candidates.into_iter().min().map(|(_, file)| file);
    match &found {
        Some(file) => cx.warn(
            "texture-relocated",
            format!(
                "the texture \"{wanted}\" is not an image in the source folder, so \"{file}\" is \
                 used; correct the path, or allow this warning"
            ),
        ),
        None => cx.warn(
            "texture-not-found",
            format!(
                "the texture \"{wanted}\" was not found, so a neutral one stands in; {}",
                remedy(wanted)
            ),
        ),
    }
    Ok(found)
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

/// Whether an existing file is an image that can be decoded, rather than, say, a `.psd`.
fn is_image(cx: &Context<'_>, name: &str) -> Result<bool> {
    let is_layered = [".psd", ".psb", ".xcf", ".kra"].map(|end| name.to_lowercase().ends_with(end));
    if is_image_name(name) || is_layered.contains(&true) {
        return Ok(is_image_name(name));
    }
    Ok(image::guess_format(&cx.read(name)?).is_ok_and(|format| format.reading_enabled()))
}
