//! Turns a drawing into a file that the decoders take as it is, by following its `drawing` settings.

use lodestone_engine::{Content, Context, Error, Pending, Result, names};

use super::names::is_drawing_name;
use crate::{
    decode::{self, drawing::aseprite},
    settings::drawing::DrawingRule,
};

/// A picture's file, which a job may still be making.
pub(super) enum Upcoming {
    File(Content),
    Job(Pending),
}

impl Upcoming {
    pub fn wait(self) -> Result<Content> {
        match self {
            Self::File(file) => Ok(file),
            Self::Job(job) => job.wait(),
        }
    }
}

fn is_svg(name: &str, file: &[u8]) -> bool {
    (names::has_ending(name, ".svg") || names::has_ending(name, ".svgz")) && decode::is_markup(file)
}

/// The picture in the file called `name`. `settings` win over that file's own rules.
pub(super) fn picture(
    cx: &Context<'_>,
    name: &str,
    file: Content,
    settings: &DrawingRule,
) -> Result<Upcoming> {
    let rule = |keys| Ok::<_, Error>(settings.clone().or(cx.rule_of(name, keys)?));
    if is_svg(name, &file) {
        #[cfg(not(feature = "extra-image-formats"))]
        return Err(decode::errors::feature_missing("SVG"));
        #[cfg(feature = "extra-image-formats")]
        {
            let job = super::svg::job(cx, name, file, rule(DrawingRule::SVG_KEYS)?)?;
            return Ok(Upcoming::Job(cx.spawn(if name == cx.name() { "" } else { name }, job)));
        }
    }
    if !aseprite::is_aseprite(&file) {
        return Ok(Upcoming::File(file));
    }
    let DrawingRule { layers, hidden_layers, .. } = rule(DrawingRule::ASEPRITE_KEYS)?;
    if layers.is_none() && hidden_layers.is_none() {
        return Ok(Upcoming::File(file));
    }
    let hidden = hidden_layers.unwrap_or_default();
    let (file, unknown) = aseprite::with_layers(&file, layers.as_deref(), &hidden)?;
    for layer in unknown {
        let message =
            format!("`{name}` has no layer called `{layer}`; correct the name in `drawing`");
        cx.warn("drawing-layer-missing", message);
    }
    Ok(Upcoming::File(file.into()))
}

/// Tells the engine which keys of the current source's `drawing` table are for another kind of file.
pub(super) fn note_unused_keys(cx: &Context<'_>, file: &[u8]) {
    if !aseprite::is_aseprite(file) {
        for key in DrawingRule::ASEPRITE_KEYS {
            cx.no_effect::<DrawingRule>(key, "it is not an Aseprite file");
        }
    }
    if !is_svg(cx.name(), file) {
        for key in DrawingRule::SVG_KEYS {
            cx.no_effect::<DrawingRule>(key, "it is not an SVG");
        }
    }
}

/// Why a sound file with a drawing's suffix has no picture to cook, if it has none. Such files lie in
/// many folders of art, so they fail a cook only when something asks for them.
pub(super) fn why_no_picture(name: &str, file: &[u8]) -> Option<String> {
    let is_ase = names::has_ending(name, ".ase");
    let holds = |word: &[u8]| file.windows(word.len()).any(|window| window == word);
    let other = if is_ase && file.starts_with(b"ASEF") {
        "a file of Adobe swatches"
    } else if is_ase && file.trim_ascii_start().starts_with(b"*3DSMAX") {
        "a 3ds Max scene"
    } else if is_svg(name, file) && holds(b"<glyph ") && !holds(b"<text") && !holds(b"<path") {
        "an SVG font"
    } else if is_drawing_name(name) && file.starts_with(b"8BPS") {
        let error =
            decode::header(file).err().filter(|error| error.code() == "texture-unsupported")?;
        return Some(format!("{}; {}", error.message(), error.remedy().unwrap_or_default()));
    } else {
        return None;
    };
    Some(format!("it is {other}, and not a picture; add it to `ignore`"))
}
