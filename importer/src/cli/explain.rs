//! `importer explain`.

use std::fmt::Write as _;

use lodestone_engine::{Build, History, Pipeline, Plain};
use lodestone_formats::{EdgeKind, FormatError, index::Edge};

use super::{Failure, args::OneAsset, build_of, print};

pub(super) fn explain(pipeline: &Pipeline<'_>, asset: &OneAsset) -> Result<(), Failure> {
    let build = build_of(pipeline, &asset.platform)?;
    let history = pipeline.history(asset.platform.name.as_deref())?;
    let index = build.index();
    let asset = build.find(&asset.name)?;
    let mut text = format!("{} ({})\n", Plain(asset.name), asset.kind);

    let mut readers = Vec::new();
    let mut is_known = false;
    for import in history.iter().flat_map(History::imports) {
        if let Some((reasons, place)) = import.cause_of(asset.name) {
            section(&mut text, "last cooked because", reasons);
            section(&mut text, "came from", vec![place.into()]);
            section(&mut text, "made from", import.inputs());
            is_known = true;
        }
        if import.files_read().any(|name| name == asset.name) {
            readers.push(format!("{} (reads its file)", import.source()));
        }
    }
    if !is_known {
        let reason = "unknown: this build was not cooked with this cache".into();
        section(&mut text, "last cooked because", vec![reason]);
    }

    let named = |position, edge: Edge| -> Result<String, FormatError> {
        let name = index.get(position)?.name;
        Ok(match edge.kind {
            EdgeKind::Needed => name.into(),
            EdgeKind::Streamed => format!("{name} (streamed)"),
        })
    };
    let needs = asset.edges().map(|edge| named(edge.target, edge));
    section(&mut text, "needs", needs.collect::<Result<_, _>>()?);
    let mut dependents = Vec::new();
    for other in index.entries() {
        let other = other?;
        if let Some(edge) = other.edges().find(|edge| edge.target == asset.position) {
            dependents.push(named(other.position, edge)?);
        }
    }
    let indirect = indirect_dependents(&build, asset.position)?;
    section(&mut text, "needed by", [dependents, indirect, readers].concat());
    print(text.trim_end())
}

/// Assets that reach `target` only through others, such as the model behind a material.
fn indirect_dependents(build: &Build, target: u32) -> Result<Vec<String>, FormatError> {
    let index = build.index();
    let mut users = vec![Vec::new(); index.len() as usize];
    for entry in index.entries() {
        let entry = entry?;
        for edge in entry.edges() {
            index.get(edge.target)?;
            users[edge.target as usize].push(entry.position);
        }
    }
    let mut queue = std::mem::take(&mut users[target as usize]);
    let mut seen: std::collections::HashSet<u32> = queue.iter().copied().chain([target]).collect();
    let mut lines = Vec::new();
    while let Some(via) = queue.pop() {
        for &user in users[via as usize].iter().filter(|&&user| seen.insert(user)) {
            lines.push(format!("{} (through {})", index.get(user)?.name, index.get(via)?.name));
            queue.push(user);
        }
    }
    lines.sort();
    Ok(lines)
}

fn section(text: &mut String, title: &str, lines: Vec<String>) {
    let _ = writeln!(text, "{title}:{}", if lines.is_empty() { " nothing" } else { "" });
    for line in lines {
        let _ = writeln!(text, "  {}", Plain(&line));
    }
}
