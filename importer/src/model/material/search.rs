//! Finds the texture that a model means, when its path is only right on the author's machine.
//!
//! Every look-up goes through the context, so a file that appears later is noticed.

use std::cmp::Reverse;

use unicode_normalization::UnicodeNormalization;

use crate::{
    Context, Located, Result,
    model::names::{file_name, stem},
    texture::is_image_name,
};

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
        let files = cx.find_stem(stem(&path)).into_iter();
        let images = files.filter(|file| is_image_name(file));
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
                "the texture \"{wanted}\" was not found, so a neutral one stands in; put an image \
                 called \"{}\" beside the model",
                stem(wanted)
            ),
        ),
    }
    Ok(found)
}

/// Whether an existing file is an image that can be decoded, rather than, say, a `.psd`.
fn is_image(cx: &Context<'_>, name: &str) -> Result<bool> {
    let is_layered = [".psd", ".psb", ".xcf", ".kra"].map(|end| name.to_lowercase().ends_with(end));
    if is_image_name(name) || is_layered.contains(&true) {
        return Ok(is_image_name(name));
    }
    Ok(image::guess_format(&cx.read(name)?).is_ok_and(|format| format.reading_enabled()))
}

/// Lower is better: in the model's own pack, then with the whole name rather than the stem, then
/// nearest to the model, then with the most of the author's folders.
fn rank(base: &str, wanted: &str, file: &str) -> impl Ord + use<> {
    let folders = |name: &'_ str| -> Vec<String> {
        let mut parts: Vec<String> = name.split(['/', '\\']).map(str::to_lowercase).collect();
        parts.pop();
        parts
    };
    let (home, asked, place) = (folders(base), folders(wanted), folders(file));
    let shared = home.iter().zip(&place).take_while(|(a, b)| a == b).count();
    let ups = home.len() - shared;
    let same_tail = asked.iter().rev().zip(place.iter().rev());
    let is_in_pack = ups == 0 || (ups == 1 && shared > 0);
    (
        !is_in_pack,
        file_name(wanted).to_lowercase() != file_name(file).to_lowercase(),
        ups,
        Reverse(same_tail.take_while(|(a, b)| a == b).count()),
        place.len(),
    )
}
