//! `importer explain`.

use std::fmt::Write as _;

use lodestone_formats::{EdgeKind, FormatError, index::Edge};

use super::{Failure, args::OneAsset, print};
use crate::{
    Build, Pipeline,
    diagnostic::Plain,
    plan::{Cause, Entry, Input, Observed, Tier},
    state::State,
};

pub(super) fn explain(pipeline: &Pipeline<'_>, asset: &OneAsset) -> Result<(), Failure> {
    let config = &pipeline.config;
    let platform = config
        .platform(asset.platform.name.as_deref())
        .map_err(Failure::usage)?;
    let build = Build::open(config.output_of(platform))?;
    let index = build.index();
    let asset = build.find(&asset.name)?;
    let mut text = format!("{} ({})\n", Plain(asset.name), asset.kind);

    let state = State::load(&config.cache);
    let mut readers = Vec::new();
    let mut is_known = false;
    for (source, entry) in state.all_entries(&platform.name) {
        let part = asset.name.strip_prefix(&source);
        if let Some(part) = part.filter(|part| entry.record.asset(part).is_some()) {
            let cause = entry.cause_of(part);
            section(&mut text, "last cooked because", reasons(&source, cause));
            let place = cause.found_in.map_or("a cook on this machine", Tier::name);
            section(&mut text, "came from", vec![place.into()]);
            section(&mut text, "made from", inputs(&source, &entry));
            is_known = true;
        }
        let mut inputs = entry.record.inputs.iter();
        if inputs.any(|(input, _)| matches!(input, Input::File(name) if name == asset.name)) {
            readers.push(format!("{source} (reads its file)"));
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
    section(
        &mut text,
        "needed by",
        [dependents, indirect, readers].concat(),
    );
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
        for &user in users[via as usize]
            .iter()
            .filter(|&&user| seen.insert(user))
        {
            lines.push(format!(
                "{} (through {})",
                index.get(user)?.name,
                index.get(via)?.name
            ));
            queue.push(user);
        }
    }
    lines.sort();
    Ok(lines)
}

fn reasons(source: &str, cause: &Cause) -> Vec<String> {
    let mut reasons = cause.changes.clone();
    if reasons.is_empty() {
        reasons.push(format!("{source} was new"));
    }
    if cause.found_in == Some(Tier::Local) {
        reasons.push("(the result was already in the cache)".into());
    }
    reasons
}

fn inputs(source: &str, entry: &Entry) -> Vec<String> {
    let mut lines = vec![source.to_owned()];
    for (input, observed) in &entry.record.inputs {
        match (input, observed) {
            (Input::File(name) | Input::Exists(name), Observed::Absent) => {
                lines.push(format!("{name} (looked for, and missing)"));
            }
            (Input::File(name), _) => lines.push(name.clone()),
            (_, Observed::Settings(settings)) => {
                let section = input.section_prefix();
                lines.extend(
                    settings
                        .iter()
                        .map(|(key, value)| format!("{section}{key} = {value}")),
                );
            }
            _ => {}
        }
    }
    lines
}

fn section(text: &mut String, title: &str, lines: Vec<String>) {
    let _ = writeln!(
        text,
        "{title}:{}",
        if lines.is_empty() { " nothing" } else { "" }
    );
    for line in lines {
        let _ = writeln!(text, "  {}", Plain(&line));
    }
}
