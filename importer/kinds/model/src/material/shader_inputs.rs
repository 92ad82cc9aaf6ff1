//! Checks a material file's `[shader]` table against what the shader declares.

use std::collections::BTreeMap;

use lodestone_engine::{Context, Result, suggest};
use lodestone_shader as shader;
use naga::ScalarKind;
use toml::{Spanned, Value};

use super::file::{ShaderTable, invalid};

/// `name` is the shader's source.
pub(super) fn check(cx: &Context<'_>, table: &ShaderTable, name: &str) -> Result<()> {
    // A shader that is broken is reported by its own import.
    let Ok(inputs) = shader::material_inputs(cx, name) else {
        return Ok(());
    };
    let Some(inputs) = inputs else {
        let message = format!("{name} is not a shader for materials");
        return Err(invalid(cx, &table.file, &message).help(
            "start it with `#include <material>`, and write a `vertex` or a `surface` function",
        ));
    };
    let names = Names { cx, table, name };
    let defines = inputs.defines.iter().map(|it| (&it.name, !it.has_default));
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
            ScalarKind::Sint => (
                whole.is_some_and(|it| i32::try_from(it).is_ok()),
                "an `i32`",
            ),
            ScalarKind::Uint => (whole.is_some_and(|it| u32::try_from(it).is_ok()), "a `u32`"),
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

struct Names<'a> {
    cx: &'a Context<'a>,
    table: &'a ShaderTable,
    name: &'a str,
}

impl Names<'_> {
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
