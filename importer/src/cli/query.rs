//! `importer list`, `inspect` and `report`.

use std::{
    fmt::{Display, Write as _},
    path::Path,
};

use indicatif::HumanBytes;
use lodestone_engine::{Build, ListedFile, Pipeline, Plain, Registry, Result};
use lodestone_formats::{EdgeKind, FormatError, index::Entry};
use serde_json::{Map, Value, json};

use super::{
    Failure, Project,
    args::{OneAsset, OnePlatform},
    build_of, counted, files_of, note,
    output::{keep_project, save},
    print,
};

type Fields = Map<String, Value>;

pub(super) fn list(
    pipeline: &Pipeline<'_>,
    platform: &OnePlatform,
    as_json: bool,
) -> Result<(), Failure> {
    let (mut text, mut count) = (String::new(), 0);
    let mut add = |name: &str, kind: &dyn Display, len, row: &dyn Fn() -> Result<Fields>| {
        count += 1;
        if as_json {
            text.push_str(if text.is_empty() { "\n" } else { ",\n" });
            text.push_str(&Value::Object(row()?).to_string());
        } else {
            let size = HumanBytes(len).to_string();
            let _ = writeln!(text, "{kind:<10} {size:>11}  {}", Plain(name));
        }
        Ok::<_, Failure>(())
    };
    if let Some(files) = files_of(pipeline, platform)? {
        for (name, listed) in files.assets() {
            add(name, &listed.kind, listed.bytes, &|| Ok(row_of_file(name, listed)))?;
        }
    } else {
        let build = build_of(pipeline, platform)?;
        for entry in build.index().entries() {
            let entry = entry?;
            add(entry.name, &entry.kind, entry.len, &|| row(&build, &entry))?;
        }
    }
    if as_json {
        return print(format_args!("[{text}\n]"));
    }
    if !text.is_empty() {
        print(text.trim_end_matches('\n'))?;
    }
    note(counted(count, "asset"));
    Ok(())
}

pub(super) fn list_skipped(
    pipeline: &Pipeline<'_>,
    platform: &OnePlatform,
    as_json: bool,
) -> Result<(), Failure> {
    let platform = pipeline.platform(platform.name.as_deref()).map_err(Failure::usage)?;
    let skipped = pipeline.skipped(Some(platform))?;
    if as_json {
        return print(format_args!("{:#}", json!(skipped)));
    }
    for file in &skipped {
        print(format_args!("{}: {}", Plain(&file.name), Plain(&file.reason)))?;
    }
    note(format_args!("{} skipped", skipped.len()));
    Ok(())
}

pub(super) fn inspect(
    pipeline: &Pipeline<'_>,
    registry: &Registry,
    asset: &OneAsset,
    as_json: bool,
) -> Result<(), Failure> {
    // What the manifest says of a file stands before what is known of the asset behind it.
    let files = files_of(pipeline, &asset.platform)?;
    let listed = files.as_ref().map(|files| files.find(&asset.name));
    let of_file = listed.iter().flatten().flat_map(|&(name, listed)| row_of_file(name, listed));
    let mut fields: Fields = of_file.collect();
    let cooked = build_of(pipeline, &asset.platform)
        .and_then(|build| Ok(cooked_fields(&build, registry, &asset.name)?));
    match cooked {
        Ok(more) => add_missing(&mut fields, more),
        Err(Failure { diagnostic: Some(why), .. })
            if why.code() == "not-cached" && !fields.is_empty() =>
        {
            note(format_args!("note: only the manifest is shown: {}", why.message()));
        }
        Err(failure) => return Err(failure),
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

fn cooked_fields(build: &Build, registry: &Registry, name: &str) -> Result<Fields> {
    let entry = build.find(name)?;
    let mut fields = row(build, &entry)?;
    fields.insert("id".into(), json!(entry.id.to_string()));
    fields.insert("stored_bytes".into(), json!(entry.location.stored_len));
    let streamed = entry.edges().filter(|edge| edge.kind == EdgeKind::Streamed);
    fields.insert("streamed_dependencies".into(), json!(streamed.count()));
    if let Value::Object(more) = registry.describe(build, &entry)? {
        add_missing(&mut fields, more);
    }
    Ok(fields)
}

fn add_missing(fields: &mut Fields, more: Fields) {
    for (key, value) in more {
        fields.entry(key).or_insert(value);
    }
}

fn row_of_file(name: &str, listed: &ListedFile) -> Fields {
    let fields = [
        ("name", json!(name)),
        ("kind", json!(listed.kind)),
        ("file", json!(listed.file)),
        ("hash", json!(listed.hash)),
        ("bytes", json!(listed.bytes)),
        ("dependencies", json!(listed.dependencies)),
    ];
    fields.into_iter().map(|(key, value)| (key.into(), value)).collect()
}

/// The fields that every asset has.
fn row(build: &Build, entry: &Entry<'_>) -> Result<Fields> {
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
