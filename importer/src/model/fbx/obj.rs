//! Wavefront OBJ: finds the material libraries, and tidies what ufbx would refuse.

use std::borrow::Cow;

use super::{convert, load, options};
use crate::{
    Context, Error, Located, Result,
    model::{
        names::{file_name, stem},
        source::SourceModel,
    },
    toml_file,
};

pub(in crate::model) fn read_obj(cx: &Context<'_>) -> Result<SourceModel> {
    let content = cx.content();
    let text = &*tidied(&content)?;
    // ufbx would open the library itself, unseen by the cache.
    let libraries = libraries(cx, text);
    let mut library = Vec::new();
    for name in &libraries {
        library.extend(&*tidied(&cx.read(name)?).map_err(|error| error.within(name))?);
        library.push(b'\n');
    }
    let mut options = options(ufbx::FileFormat::Obj);
    options.obj_unit_meters = 1.0;
    options.obj_axes = ufbx::CoordinateAxes::right_handed_y_up();
    if !library.is_empty() {
        options.obj_mtl_data = library.into();
    }
    let scene = load(text, options)?;
    if scene.meshes.is_empty() {
        let error = Error::new("model-invalid", "it holds no Wavefront geometry");
        return Err(error.help("if it is not a model, add it to `ignore` in pipeline.toml"));
    }
    convert(
        cx,
        &scene,
        libraries.first().map_or(cx.name(), String::as_str),
    )
}

/// The material libraries that an OBJ names and that exist.
fn libraries(cx: &Context<'_>, text: &[u8]) -> Vec<String> {
    let locate = |path: &str| {
        let name = cx.resolve(path).ok()?;
        match cx.locate(&name) {
            Located::Found => Some(name),
            Located::WrongCase(real) => Some(real),
            _ => None,
        }
    };
    let mut names = Vec::new();
    for line in text.split(|&byte| byte == b'\n') {
        let Some(rest) = line.trim_ascii().strip_prefix(b"mtllib") else {
            continue;
        };
        let rest = String::from_utf8_lossy(rest);
        let paths = rest.trim().trim_matches('"');
        // A line holds one name that may have spaces, or several names.
        let mut found: Vec<String> = match locate(paths).or_else(|| locate(file_name(paths))) {
            Some(name) => vec![name],
            None => paths.split_whitespace().filter_map(locate).collect(),
        };
        if found.is_empty() {
            found.extend(locate(&format!("{}.mtl", stem(cx.name()))));
            let outcome = found
                .first()
                .map_or("its materials are plain grey".into(), |name| {
                    format!("\"{name}\" is used")
                });
            let message = format!(
                "the material library \"{paths}\" was not found, so {outcome}; correct its `mtllib` line"
            );
            cx.warn("mtl-not-found", message);
        }
        found.retain(|name| !names.contains(name));
        names.append(&mut found);
    }
    names
}

/// An OBJ or MTL file in an 8-bit encoding with no byte order mark, and a name for every material.
fn tidied(file: &[u8]) -> Result<Cow<'_, [u8]>> {
    let text = match file {
        [0xff, 0xfe, ..] | [0xfe, 0xff, ..] => toml_file::decode_text(file)?.into_bytes().into(),
        [0xef, 0xbb, 0xbf, rest @ ..] | rest => Cow::Borrowed(rest),
    };
    // Blender once wrote its default material with no name.
    let is_unnamed = |line: &[u8]| matches!(line.trim_ascii(), b"newmtl" | b"usemtl");
    let lines = || text.split(|&byte| byte == b'\n');
    if !lines().any(is_unnamed) {
        return Ok(text);
    }
    let named = lines().flat_map(|line| match is_unnamed(line) {
        true => [line.trim_ascii(), &b" unnamed\n"[..]],
        false => [line, &b"\n"[..]],
    });
    Ok(named.flatten().copied().collect::<Vec<_>>().into())
}
