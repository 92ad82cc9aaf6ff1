//! `importer list`, `inspect` and `report`.

use std::{fmt::Write as _, path::Path};

use indicatif::HumanBytes;
use lodestone_engine::{Build, Plain, Registry, Result};
use lodestone_formats::{EdgeKind, FormatError, index::Entry};
use serde_json::{Map, Value, json};

use super::{
    Failure, Project,
    args::OnePlatform,
    counted, note,
    output::{keep_project, save},
    print,
};

pub(super) fn list(build: &Build, as_json: bool) -> Result<(), Failure> {
    let mut text = String::new();
    for entry in build.index().entries() {
        let entry = entry?;
        if as_json {
            text.push_str(if text.is_empty() { "\n" } else { ",\n" });
            text.push_str(&Value::Object(row(build, &entry)?).to_string());
        } else {
            let size = HumanBytes(entry.len).to_string();
            let _ = writeln!(text, "{:<10} {size:>11}  {}", entry.kind, Plain(entry.name));
        }
    }
    if as_json {
        return print(format_args!("[{text}\n]"));
    }
    if !text.is_empty() {
        print(text.trim_end_matches('\n'))?;
    }
    note(counted(build.index().len() as usize, "asset"));
    Ok(())
}

pub(super) fn inspect(
    build: &Build,
    registry: &Registry,
    name: &str,
    as_json: bool,
) -> Result<(), Failure> {
    let entry = build.find(name)?;
    let mut fields = row(build, &entry)?;
    fields.insert("id".into(), json!(entry.id.to_string()));
    fields.insert("stored_bytes".into(), json!(entry.location.stored_len));
    let streamed = entry.edges().filter(|edge| edge.kind == EdgeKind::Streamed);
    fields.insert("streamed_dependencies".into(), json!(streamed.count()));
    if let Value::Object(more) = registry.describe(build, &entry)? {
        for (key, value) in more {
            fields.entry(key).or_insert(value);
        }
    }
    if as_json {
        return print(format_args!("{:#}", Value::Object(fields)));
    }
    let width = fields.keys().map(String::len).max().unwrap_or(0);
    let lines = fields.iter().flat_map(|(key, value)| {
        let keys = [key.as_str()].into_iter().chain(std::iter::repeat(""));
        keys.zip(lines_of(value)).map(|(key, line)| format!("{key:width$}  {}", Plain(&line)))
    });
    print(lines.collect::<Vec<_>>().join("\n"))
}

pub(super) fn report(
    project: &Project<'_>,
    platform: &OnePlatform,
    output: &Path,
) -> Result<(), Failure> {
    let pipeline = project.open()?;
    keep_project(&pipeline, output)?;
    let platform = pipeline.platform(platform.name.as_deref());
    let waiting = || note("waiting for a cook to finish");
    let page = crate::report::html(
        &pipeline,
        project.registry,
        platform.map_err(Failure::usage)?,
        waiting,
    )?;
    save(output, page.as_bytes())
}

/// The fields that every asset has.
fn row(build: &Build, entry: &Entry<'_>) -> Result<Map<String, Value>> {
    let names = entry.edges().map(|edge| Ok(build.index().get(edge.target)?.name));
    let dependencies = names.collect::<Result<Vec<_>, FormatError>>()?;
    let fields = [
        ("name", json!(entry.name)),
        ("kind", json!(entry.kind.name())),
        ("hash", json!(entry.hash.to_string())),
        ("bytes", json!(entry.len)),
        ("dependencies", json!(dependencies)),
    ];
    Ok(fields.into_iter().map(|(key, value)| (key.into(), value)).collect())
}

/// A value for people to read: a list gets a line for each item, unless the items are numbers.
fn lines_of(value: &Value) -> Vec<String> {
    let plain = |value: &Value| value.as_str().map_or_else(|| value.to_string(), Into::into);
    match value {
        Value::Array(items) if items.is_empty() => vec!["none".into()],
        Value::Array(items) if !items[0].is_number() => items.iter().map(plain).collect(),
        _ => vec![plain(value)],
    }
}
