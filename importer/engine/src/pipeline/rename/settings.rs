//! What a move changes in `pipeline.toml`: paths, and the patterns that spell out the old name.

use std::collections::BTreeMap;

use super::{Findings, Pipeline, findings};
use crate::{
    Result,
    config::{Config, FILE_NAME, NamePattern},
    files::{Content, disk, names, text},
    import::{BeforeMove, Referrer},
    messages::IoContext,
};

pub(super) fn examine(pipeline: &Pipeline<'_>, project: BeforeMove<'_>) -> Result<Findings> {
    let (path, schema) = (&pipeline.config.folders.settings, &pipeline.registry.schema);
    let old = Content::from(disk::read(path).or_cannot("read", path)?);
    let mut file = Referrer::new("", &old, project)?;
    file.toml_paths(&schema.path_keys.iter().map(String::as_str).collect::<Vec<_>>())?;
    file.toml_strings(&["rules.*.match", "platforms.*.roots.*"], |_, old| {
        new_pattern(old, project)
    })?;
    let pattern_keys: Vec<_> = schema.pattern_keys.iter().map(String::as_str).collect();
    file.toml_strings(&pattern_keys, |file, old| {
        file.new_path(old).or_else(|| new_input_pattern(file, old, project))
    })?;
    file.toml_strings(&["ignore.*"], |_, old| new_ignore_pattern(old, project))?;
    let (change, mut notes) = findings(file, FILE_NAME, path.clone(), old.clone());

    // Any other pattern stays, and may now take other files than it did.
    let new = change.as_ref().map_or(&*old, |change| &change.new);
    let after = Config::of_text(&text::decode(new)?, path, schema)?;
    let differences = differences(&pipeline.config, &after, project);
    notes.extend(differences.into_iter().map(|message| (FILE_NAME.into(), message)));
    Ok((change, notes))
}

/// A pattern that starts at the source folder with the old name gets the new one there.
fn new_pattern(pattern: &str, project: BeforeMove<'_>) -> Option<String> {
    let normalized = names::normalize(pattern).replace('\\', "/");
    let body = normalized.trim_start_matches("./").trim_start_matches('/');
    let (from, to) = (&project.renaming.from, &project.renaming.to);
    let rest = body.strip_prefix(&literal(from)).filter(|rest| {
        let is_file = project.moved == [from.as_str()];
        rest.is_empty() || rest.starts_with(if is_file { '#' } else { '/' })
    })?;
    Some([&normalized[..normalized.len() - body.len()], &literal(to), rest].concat())
}

/// The same for a folder or a pattern of files that an importer reads, with a note if one moves out of it.
fn new_input_pattern(
    file: &mut Referrer<'_>,
    old: &str,
    project: BeforeMove<'_>,
) -> Option<String> {
    let new = new_pattern(old, project);
    let taking = |pattern: &str| {
        let both = [pattern.into(), format!("{pattern}/")].map(|text| NamePattern::new(&text).ok());
        move |name: &str| both.iter().flatten().any(|pattern| pattern.matches(name))
    };
    let (took, takes) = (taking(old), taking(new.as_deref().unwrap_or(old)));
    let taken = project.moved.iter().filter(|name| took(name));
    if let Some(lost) = taken.map(|name| project.renaming.name_after(name)).find(|to| !takes(to)) {
        file.note(format!("\"{old}\" no longer matches \"{lost}\""));
    }
    new
}

/// As in a `.gitignore`, only a pattern with a slash before its end starts at the source folder.
fn new_ignore_pattern(pattern: &str, project: BeforeMove<'_>) -> Option<String> {
    let (negation, body) = pattern.split_at(usize::from(pattern.starts_with('!')));
    let is_anchored = |pattern: &str| pattern.trim_end_matches(['/', '\\']).contains(['/', '\\']);
    let new = if is_anchored(body) {
        new_pattern(body, project)?
    } else {
        // It stands for the one that moves only if nothing else has that name.
        let (from, to) = (&project.renaming.from, &project.renaming.to);
        let (own_name, tree) = (names::file_name(from), project.tree);
        let folders = tree.folders.iter().map(|folder| folder.prefix.trim_end_matches('/'));
        let all = folders.chain(tree.files().map(|file| file.name.as_str()));
        let is_unique = all.filter(|name| names::file_name(name) == own_name).count() == 1;
        let rest =
            body.strip_prefix(&literal(own_name)).filter(|rest| matches!(*rest, "" | "/"))?;
        (is_unique && own_name != names::file_name(to)).then(|| literal(to) + rest)?
    };
    Some(format!("{negation}{}{new}", if is_anchored(&new) { "" } else { "/" }))
}

/// The pattern that matches just `name`.
fn literal(name: &str) -> String {
    globset::escape(name)
}

/// A message for each pattern that treats a moved file otherwise than before.
fn differences(before: &Config, after: &Config, project: BeforeMove<'_>) -> Vec<String> {
    let mut files_by_change = BTreeMap::<String, Vec<String>>::new();
    for old in project.moved {
        let new = project.renaming.name_after(old);
        let mut compare = |what: String, [was, is]: [bool; 2]| {
            if was != is {
                let verb = if is { "now matches" } else { "no longer matches" };
                files_by_change.entry(format!("{what} {verb}")).or_default().push(new.clone());
            }
        };
        compare("`ignore`".into(), [is_ignored(before, old), is_ignored(after, &new)]);
        let rules = [before.rules.matching(old), after.rules.matching(&new)];
        for position in rules.iter().flatten() {
            let rule = &after.rules.all()[*position];
            let what = format!("the rule `{}` in line {}", rule.pattern, rule.line);
            compare(what, [0, 1].map(|side| rules[side].contains(position)));
        }
        for (was, is) in before.platforms.iter().zip(&after.platforms) {
            if let Some((old_roots, new_roots)) = was.roots.as_ref().zip(is.roots.as_ref()) {
                let matches = [old_roots.patterns.matching(old), new_roots.patterns.matching(&new)];
                compare(
                    format!("`roots` of `{}`", is.name),
                    matches.map(|found| !found.is_empty()),
                );
            }
        }
    }
    let messages = files_by_change.into_iter().map(|(change, files)| match files.len() {
        1 => format!("{change} \"{}\"", files[0]),
        count => format!("{change} \"{}\" and {} more", files[0], count - 1),
    });
    messages.collect()
}

fn is_ignored(config: &Config, name: &str) -> bool {
    let (ignore, matches) = (&config.ignore, config.ignore.no_matches());
    let mut folders = name.match_indices('/').map(|(end, _)| &name[..end]);
    folders.any(|folder| ignore.excludes(folder, true, &matches))
        || ignore.excludes(name, false, &matches)
}
