//! Cooks a material file's `[shader]` table, and checks it against what the shader declares.

use std::collections::BTreeMap;

use lodestone_engine::{Context, Result, suggest};
use lodestone_formats::{
    AssetId,
    material::{CustomShader, Filter},
};
use lodestone_shader::{ScalarKind, material_inputs};
use lodestone_texture::{TextureUse, from_file};
use toml::{Spanned, Value};

use super::{
    file::{ShaderTable, invalid, read_entry},
    slots,
};

/// `name` is the shader's source. The textures that the table names are added to `textures`.
pub(super) fn cook(
    cx: &mut Context<'_>,
    table: &ShaderTable,
    name: &str,
    textures: &mut Vec<String>,
) -> Result<CustomShader> {
    let mut shader = CustomShader::new(AssetId::of(name));
    for (key, value) in &table.defines {
        let literal = match value.get_ref() {
            Value::Boolean(value) => value.to_string(),
            Value::Integer(value) => value.to_string(),
            Value::Float(value) if value.is_finite() => format!("{value:?}"),
            _ => return Err(invalid(cx, value, "a define is true, false or a number")),
        };
        shader.defines.push((identifier(cx, key, value)?, literal));
    }
    for (key, value) in &table.parameters {
        let numbers = match value.get_ref() {
            Value::Array(_) => value.get_ref().clone().try_into::<Vec<f32>>(),
            single => single.clone().try_into::<f32>().map(|number| vec![number]),
        };
        let numbers = numbers
            .ok()
            .filter(|numbers| {
                (1..=4).contains(&numbers.len()) && numbers.iter().all(|number| number.is_finite())
            })
            .ok_or_else(|| {
                invalid(cx, value, "a parameter is a number, or a list of up to four")
            })?;
        shader.parameters.push((identifier(cx, key, value)?, numbers));
    }
    for (key, entry) in &table.textures {
        let (file, map) = read_entry(cx, entry, 0)?;
        let usage = TextureUse::new(entry.get_ref().role()).wrap(map.sampler.wrap);
        let usage = usage.nearest(map.sampler.magnify == Filter::Nearest);
        let texture = from_file(cx, &file, usage)?;
        shader
            .textures
            .push((identifier(cx, key, entry)?, slots::reference(cx, &texture, &map, map.uv_set)?));
        textures.push(texture);
    }
    check(cx, table, name)?;
    Ok(shader)
}

/// `key`, if it can stand in a shader's source.
fn identifier<T>(cx: &Context<'_>, key: &str, at: &Spanned<T>) -> Result<String> {
    let starts_well = key.starts_with(|c: char| c.is_ascii_alphabetic());
    if starts_well && key.chars().all(|c| c.is_ascii_alphanumeric() || c == '_') {
        return Ok(key.into());
    }
    let message =
        format!("{key:?} is not a WGSL name: use letters, digits and `_`, a letter first");
    Err(invalid(cx, at, &message))
}

/// Compares the table's names and values with the shader's declarations.
fn check(cx: &Context<'_>, table: &ShaderTable, name: &str) -> Result<()> {
    // A shader that is broken is reported by its own import.
    let Ok(inputs) = material_inputs(cx, name) else {
        return Ok(());
    };
    let Some(inputs) = inputs else {
        let message = format!("{name} is not a shader for materials");
        return Err(invalid(cx, &table.file, &message).help(
            "start it with `#include <material>`, and write a `vertex` or a `surface` function",
        ));
    };
    let names = NameCheck { cx, table, name };
    let defines = inputs.defines.iter().map(|define| (&define.name, !define.has_default));
    names.compare("defines", &table.defines, defines)?;
    let parameters = inputs.parameters.iter().map(|(name, _)| (name, true));
    names.compare("parameters", &table.parameters, parameters)?;
    let textures = inputs.textures.iter().map(|name| (name, true));
    names.compare("textures", &table.textures, textures)?;

    for define in &inputs.defines {
        let Some(value) = table.defines.get(&define.name) else {
            continue;
        };
        let (given, whole) = (value.get_ref(), value.get_ref().as_integer());
        let (fits, wanted) = match define.kind {
            ScalarKind::Bool => (given.is_bool(), "true or false"),
            ScalarKind::Sint => {
                (whole.is_some_and(|whole| i32::try_from(whole).is_ok()), "an `i32`")
            }
            ScalarKind::Uint => {
                (whole.is_some_and(|whole| u32::try_from(whole).is_ok()), "a `u32`")
            }
            _ => (!given.is_bool(), "a number"),
        };
        if !fits {
            let message = format!("in {name}, `{}` is {wanted}", define.name);
            return Err(invalid(cx, value, &message));
        }
    }
    for (key, count) in &inputs.parameters {
        let value = &table.parameters[key];
        if Value::as_array(value.get_ref()).map_or(1, Vec::len) != *count {
            let wanted = match count {
                1 => "one number".into(),
                _ => format!("a list of {count} numbers"),
            };
            let message = format!("in {name}, `{key}` is {wanted}");
            return Err(invalid(cx, value, &message));
        }
    }
    Ok(())
}

struct NameCheck<'a> {
    cx: &'a Context<'a>,
    table: &'a ShaderTable,
    name: &'a str,
}

impl NameCheck<'_> {
    /// `declared` has each name that the shader knows, and whether it must be given.
    fn compare<'a, T>(
        &self,
        section: &str,
        given: &BTreeMap<String, Spanned<T>>,
        mut declared: impl Iterator<Item = (&'a String, bool)> + Clone,
    ) -> Result<()> {
        let known: Vec<_> = declared.clone().map(|(key, _)| key.as_str()).collect();
        if let Some((key, at)) = given.iter().find(|(key, _)| !known.contains(&key.as_str())) {
            let message = format!("`{key}` is not among the {section} of {}", self.name);
            let help = suggest::did_you_mean(key, known, "declare it there, or remove it here");
            return Err(invalid(self.cx, at, &message).help(help));
        }
        let Some((key, _)) = declared.find(|(key, needed)| *needed && !given.contains_key(*key))
        else {
            return Ok(());
        };
        let message = format!("{} needs `{key}`", self.name);
        Err(invalid(self.cx, &self.table.file, &message).help(format!("add it to `{section}`")))
    }
}
