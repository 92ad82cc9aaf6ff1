//! Holds a build to the sizes that `pipeline.toml` allows.
//!
//! Sizes are stored bytes, after compression, with equal blobs counted once. Standard files count
//! as they lie in the folder.

use std::collections::{BTreeMap, HashMap, HashSet};

use bytesize::ByteSize;
use lodestone_formats::{AssetId, BlobHash, Bytes, Index};

use crate::{
    Error, Result,
    config::{self, Config, Platform, Size},
    link::Linked,
    messages::Diagnostic,
};

/// How many of the largest sources an error names.
const NAMED: usize = 5;

/// The blobs of each source, with their stored sizes.
type Sources<'a> = BTreeMap<&'a str, HashMap<BlobHash, u64>>;

/// An error for each budget that the build with this `index` file passes, and its *headroom*: by how
/// many bytes it can grow before it passes one that sources share.
pub(crate) fn over_budget(
    config: &Config,
    platform: &Platform,
    manifest: &[Linked<'_>],
    index: &Bytes,
) -> Result<(Vec<Diagnostic>, u64)> {
    if !has_budgets(config, platform) {
        return Ok((Vec::new(), u64::MAX));
    }
    let (mut sources, mut checksums) = (Sources::new(), HashMap::new());
    // Both are in the order of names.
    for (asset, entry) in manifest.iter().zip(Index::parse(index.clone())?.entries()) {
        let entry = entry?;
        let blobs = sources.entry(asset.source).or_default();
        blobs.insert(entry.hash, entry.location.stored_len);
        checksums.insert(entry.hash, entry.blob().checksums_len());
    }
    let own = index.len() as u64 + checksums.values().sum::<u64>();
    Ok(check_all(config, platform, &sources, own))
}

/// The same for standard files, whose `lens` are in step with `manifest`, and `own` bytes beside them.
pub(crate) fn files_over_budget(
    config: &Config,
    platform: &Platform,
    manifest: &[Linked<'_>],
    lens: impl Iterator<Item = Option<u64>>,
    own: u64,
) -> Vec<Diagnostic> {
    if !has_budgets(config, platform) {
        return Vec::new();
    }
    let mut sources = Sources::new();
    for (asset, len) in manifest.iter().zip(lens) {
        // Equal files take room twice, so each is known by its asset's name.
        let file = len.map(|len| (BlobHash::of(asset.name.as_bytes()), len));
        sources.entry(asset.source).or_default().extend(file);
    }
    check_all(config, platform, &sources, own).0
}

fn has_budgets(config: &Config, platform: &Platform) -> bool {
    let has_budget = |rule: &config::Rule| {
        rule.is_for(platform) && (rule.budget.is_some() || rule.budget_each.is_some())
    };
    platform.budget.is_some() || config.rules.all().iter().any(has_budget)
}

fn check_all(
    config: &Config,
    platform: &Platform,
    sources: &Sources<'_>,
    own: u64,
) -> (Vec<Diagnostic>, u64) {
    let rules = config.rules.all();
    let mut errors = Vec::new();
    let mut matched = vec![Vec::new(); rules.len()];
    for (&source, blobs) in sources {
        let matching = config.rules.matching_on(source, platform);
        matching.iter().for_each(|&rule| matched[rule].push(source));
        let size = blobs.values().sum();
        if let Some(budget) = budget_each(config, &matching)
            && size > budget.bytes
        {
            let (line, file) = (budget.place.line, config::FILE_NAME);
            let help = format!("make it smaller, or raise `budget_each` in {file}, line {line}");
            let error = excess("it takes", platform, size, budget, "").help(help);
            errors.push(Diagnostic::error(source, error));
        }
    }
    let mut headroom = u64::MAX;
    let mut note = |checked| match checked {
        Ok(left) => headroom = headroom.min(left),
        Err(error) => errors.push(error),
    };
    for (rule, matched) in rules.iter().zip(&matched) {
        if let Some(budget) = &rule.budget {
            let subject = format!("what matches `{}` takes", rule.pattern);
            note(check(&subject, platform, budget, sources, matched, 0));
        }
    }
    if let Some(budget) = &platform.budget {
        let all: Vec<_> = sources.keys().copied().collect();
        note(check("the build takes", platform, budget, sources, &all, own));
    }
    (errors, headroom)
}

/// The headroom that is sure to be left once an index of `old_len` bytes has been amended with
/// `assets`, to give `index`. `None` if only [`over_budget`] can tell whether the budgets hold.
pub(crate) fn headroom_after(
    config: &Config,
    platform: &Platform,
    assets: &[Linked<'_>],
    (old_len, index): (usize, &Bytes),
    headroom: u64,
) -> Option<u64> {
    if !has_budgets(config, platform) {
        return Some(headroom);
    }
    // Nothing is credited for what was dropped, because other assets may have the same blobs.
    let mut growth = index.len().saturating_sub(old_len) as u64;
    let (index, mut sources) = (Index::parse(index.clone()).ok()?, Sources::new());
    for asset in assets {
        let blob = index.find(AssetId::of(&asset.name)).ok()??.blob();
        sources.entry(asset.source).or_default().insert(blob.hash, blob.location.stored_len);
        growth += blob.checksums_len() + blob.location.stored_len;
    }
    let do_all_fit = sources.iter().all(|(source, blobs)| {
        let budget = budget_each(config, &config.rules.matching_on(source, platform));
        budget.is_none_or(|budget| blobs.values().sum::<u64>() <= budget.bytes)
    });
    headroom.checked_sub(growth).filter(|_| do_all_fit)
}

/// The budget of a source that the rules at `matching` apply to.
fn budget_each<'c>(config: &'c Config, matching: &[usize]) -> Option<&'c Size> {
    matching.iter().rev().find_map(|&rule| config.rules.all()[rule].budget_each.as_ref())
}

/// Holds `members`, and `more` bytes beside them, to one budget. Returns what is left of it.
fn check(
    subject: &str,
    platform: &Platform,
    budget: &Size,
    sources: &Sources<'_>,
    members: &[&str],
    more: u64,
) -> Result<u64, Diagnostic> {
    let mut seen = HashSet::new();
    let blobs = members.iter().flat_map(|member| &sources[member]);
    let distinct = blobs.filter(|&(hash, _)| seen.insert(hash));
    let size = more + distinct.map(|(_, len)| len).sum::<u64>();
    if size <= budget.bytes {
        return Ok(budget.bytes - size);
    }
    let sizes = members.iter().map(|name| (sources[name].values().sum(), name));
    let mut sizes: Vec<(u64, _)> = sizes.collect();
    sizes.sort_by_key(|&(size, _)| std::cmp::Reverse(size));
    let largest = sizes.iter().take(NAMED);
    let largest = largest.map(|(size, name)| format!("{name} ({})", in_units(*size)));
    let largest = format!("; largest: {}", largest.collect::<Vec<_>>().join(", "));
    let error = excess(subject, platform, size, budget, &largest)
        .help("make those smaller, leave some out, or raise the budget")
        .placed(&budget.place);
    Err(Diagnostic::error(config::FILE_NAME, error))
}

fn excess(subject: &str, platform: &Platform, size: u64, budget: &Size, more: &str) -> Error {
    let message = format!(
        "{subject} {} on `{}`, {} over its budget of {}{more}",
        in_units(size),
        platform.name,
        in_units(size - budget.bytes),
        budget.text,
    );
    Error::new("over-budget", message)
}

fn in_units(bytes: u64) -> String {
    format!("{:.2}", ByteSize(bytes))
}
