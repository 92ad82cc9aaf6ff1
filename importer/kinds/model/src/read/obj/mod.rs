//! Wavefront OBJ. ufbx reads the geometry from a normalized copy, and the materials are read here.

mod definition;
mod library;
mod material;
mod mtl_map;
pub(super) mod references;
mod text;
mod unit;

use std::{collections::HashMap, io::Write};

use lodestone_engine::{Context, Error, Result};

use self::text::Statement;
use super::fbx::{convert, load, options};
use crate::{normalize::markers, source::SourceModel};

/// The statements that hold nothing but numbers.
const NUMERIC: [&str; 6] = ["v", "vt", "vn", "f", "l", "s"];

pub(crate) fn read(cx: &Context<'_>) -> Result<SourceModel> {
    let content = cx.content();
    let text = &*text::decode(&content);
    let mut obj = NormalizedObj::of(text)?;
    let mut options = options(ufbx::FileFormat::Obj);
    options.obj_unit_meters = 1.0;
    options.obj_axes = ufbx::CoordinateAxes::right_handed_y_up();
    options.obj_split_groups = markers::is_in_obj_group(&obj.geometry);
    let libraries = library::Libraries::open(cx, &obj.libraries, !obj.materials.is_empty())?;
    if obj.materials.is_empty()
        && let Some(only) = libraries.default_material(cx)
    {
        obj.geometry.splice(..0, *b"usemtl 0\n");
        obj.materials.push(only);
    }
    let scene = load(cx, &std::mem::take(&mut obj.geometry), options)?;
    if scene.meshes.is_empty() {
        let error = Error::new("model-invalid", "it holds no Wavefront geometry");
        return Err(error.help("if it is not a model, add it to `ignore` in pipeline.toml"));
    }
    unit::report(cx, text)?;
    if obj.has_free_form {
        cx.warn(
            "nurbs-skipped",
            "its free-form curves and surfaces are skipped; convert them to polygons before exporting",
        );
    }

    // Each material is named by its place in `obj.materials`.
    let names = scene.materials.iter().map(|material| {
        let place = material.element.name.parse::<usize>().ok();
        place.and_then(|place| obj.materials.get(place).copied())
    });
    let names: Vec<&[u8]> = names.map(Option::unwrap_or_default).collect();
    let mut model = SourceModel::default();
    model.materials = libraries.materials(cx, &names, &text::heading(text), &mut model.images)?;
    let mut model = convert(cx, &scene, model)?;
    scale_byte_colors(&mut model);
    Ok(model)
}

/// An OBJ in the one spelling that ufbx reads, and what it says about materials.
#[derive(Default)]
struct NormalizedObj<'a> {
    geometry: Vec<u8>,
    /// What follows each `mtllib`.
    libraries: Vec<&'a [u8]>,
    /// The names after `usemtl`, each once.
    materials: Vec<&'a [u8]>,
    has_free_form: bool,
}

impl<'a> NormalizedObj<'a> {
    fn of(text: &'a [u8]) -> Result<Self> {
        let mut obj = Self::default();
        obj.geometry.reserve(text.len() + 16);
        let mut places = HashMap::new();
        for line in text::statements(text) {
            let out = &mut obj.geometry;
            if line.is("mtllib") {
                obj.libraries.push(line.rest);
                continue;
            }
            if line.is("usemtl") {
                // ufbx would cut a name at a `#`, and make names in a legacy code page equal.
                let name = text::name(line.rest);
                let place = *places.entry(name).or_insert(obj.materials.len());
                obj.materials.extend((place == obj.materials.len()).then_some(name));
                writeln!(out, "usemtl {place}").expect("a Vec takes any write");
                continue;
            }
            obj.has_free_form |= line.is("surf") || line.is("curv");
            let start = out.len();
            out.extend_from_slice(line.keyword);
            if line.keyword[0].is_ascii_alphabetic() {
                out[start..].make_ascii_lowercase();
            }
            if line.rest.contains(&b',') && ["v", "vt", "vn"].iter().any(|word| line.is(word)) {
                write_numbers(out, line).ok_or_else(|| {
                    let message = format!(
                        "line {} has commas that are not decimal commas",
                        line.line_in(text)
                    );
                    Error::new("model-invalid", message)
                        .help("write numbers as 1234.5, with spaces between them")
                })?;
            } else if !line.rest.is_ascii() && NUMERIC.iter().any(|word| line.is(word)) {
                for word in text::words(&String::from_utf8_lossy(line.rest)) {
                    write!(out, " {word}").expect("a Vec takes any write");
                }
            } else if !line.rest.is_empty() {
                out.push(b' ');
                out.extend_from_slice(line.rest);
            }
            out.push(b'\n');
        }
        Ok(obj)
    }
}

/// Writes the numbers of a line with decimal points.
fn write_numbers(out: &mut Vec<u8>, line: Statement<'_>) -> Option<()> {
    for word in text::words(&String::from_utf8_lossy(line.rest)) {
        write!(out, " {:e}", text::number(word)?).ok()?;
    }
    Some(())
}

/// Scanners write vertex colours from 0 to 255, and other programs from 0 to 1.
fn scale_byte_colors(model: &mut SourceModel) {
    let primitives = model.meshes.iter_mut().flat_map(|mesh| &mut mesh.primitives);
    let mut lists: Vec<_> = primitives.map(|one| &mut one.vertices.colors).collect();
    let values = || lists.iter().flat_map(|list| list.as_flattened());
    if values().any(|&value| value > 1.0) && values().all(|value| value.fract() == 0.0) {
        for color in lists.iter_mut().flat_map(|list| list.iter_mut()) {
            color[..3].iter_mut().for_each(|value| *value /= 255.0);
            // An alpha that is not written is 1.
            if color[3] > 1.0 {
                color[3] /= 255.0;
            }
        }
    }
}
