//! Gathers the warnings of a platform, less those that a rule allows.

mod tally;
pub(super) mod unused;

use std::collections::BTreeSet;

use lodestone_formats::file;

pub(super) use self::tally::Tally;
use crate::{
    Error,
    config::{self, Config, Platform},
    files::disk,
    messages::{Diagnostic, Level, Warning},
    scan::Tree,
};

const RULE_UNMATCHED: &str = "rule-unmatched";
const IGNORE_UNMATCHED: &str = "ignore-unmatched";
const PLATFORM_REMOVED: &str = "platform-removed";

/// The warnings about `pipeline.toml` itself. Whether they arise can differ between checkouts, so
/// allowing one in advance is no mistake.
pub(super) const OF_SETTINGS: [&str; 4] =
    [RULE_UNMATCHED, IGNORE_UNMATCHED, PLATFORM_REMOVED, unused::CODE];

/// The entries of `allow` that have hidden a warning: the position of a rule, and a code.
type Allowed = BTreeSet<(usize, String)>;

/// What the scan has to say, and the builds that belong to no platform.
pub(super) fn of_folders(config: &Config, platform: &Platform, tree: &Tree) -> Vec<Diagnostic> {
    let found = tree.diagnostics.iter();
    let found = found
        .filter(|one| one.is_error() || !config.rules.allows(one.source(), platform, one.code()));
    let mut diagnostics: Vec<_> = found.cloned().collect();
    if is_allowed_anywhere(config, PLATFORM_REMOVED) {
        return diagnostics;
    }

    // Real paths are compared, because some file systems ignore case.
    let platforms = config.platforms.iter();
    let own = platforms.filter_map(|platform| config.output_of(platform).canonicalize().ok());
    let own: Vec<_> = own.collect();
    for folder in disk::list(&config.folders.output).unwrap_or_default() {
        let has_packs = folder.join(file::CURRENT).is_file() && folder.join(file::PACKS).is_dir();
        let is_build = has_packs || disk::has_manifest(&folder);
        if is_build && folder.canonicalize().is_ok_and(|real| !own.contains(&real)) {
            let message = format!(
                "{} holds a build of no platform in this file, so no cook keeps it up to date",
                folder.display()
            );
            let warning = Error::new(PLATFORM_REMOVED, message)
                .help("delete the folder, or move it out of `output`");
            diagnostics.push(Diagnostic::new(Level::Warning, config::FILE_NAME, warning));
        }
    }
    diagnostics
}

/// The warnings of a plan with their sources, and the settings that have no effect on its platform.
pub(super) fn of_plan(
    config: &Config,
    platform: &Platform,
    tree: &Tree,
    mut tally: Tally,
    has_failures: bool,
) -> (Vec<(String, Warning)>, Vec<unused::UnusedSetting>) {
    for diagnostic in &tree.diagnostics {
        tally.note_if_allowed(config, platform, diagnostic.source(), diagnostic.code());
    }
    let mut warnings = unmatched_patterns(config, platform, tree, &tally, has_failures);
    warnings.append(&mut tally.warnings);
    // Nobody knows what a source that failed would have used.
    if has_failures {
        return (warnings, Vec::new());
    }
    let (certain, unused) = unused::find(config, platform, &tally, &warnings);
    warnings.extend(certain);
    (warnings, unused)
}

/// Under `--recheck`, the sources whose bytes are not those that their stats stood for.
pub(super) fn of_unseen_changes(sources: Vec<&str>) -> Vec<Diagnostic> {
    let warnings = sources.into_iter().map(|name| {
        let message = "the file has changed with no new stat; it has been cooked again";
        let warning = Error::new("cache-mismatch", message)
            .help("unless you changed it, check the disk and restore the file");
        Diagnostic::new(Level::Warning, name, warning)
    });
    warnings.collect()
}

fn unmatched_patterns(
    config: &Config,
    platform: &Platform,
    tree: &Tree,
    tally: &Tally,
    has_failures: bool,
) -> Vec<(String, Warning)> {
    let mut warnings = Vec::new();
    // Like any setting with no effect, it can wait until the errors are mended.
    if !has_failures && !is_allowed_anywhere(config, IGNORE_UNMATCHED) {
        tally.matched_ignores.iter().for_each(|&pattern| tree.ignore_matches.add(pattern));
        for (pattern, place) in config.ignore.unmatched(&tree.ignore_matches) {
            let message = format!(
                "`{pattern}` in `ignore` matches nothing outside the folders that are ignored \
                 already; patterns are those of a .gitignore in the source folder"
            );
            warnings.push(config::warning(IGNORE_UNMATCHED, place.line, &message));
        }
    }
    for (position, rule) in config.rules.all().iter().enumerate() {
        let is_matched = tally.matched_rules.contains(&position);
        if !is_matched && rule.is_for(platform) && !rule.allows(RULE_UNMATCHED) {
            let message = format!(
                "the rule `{}` matches no source; patterns start at the source folder, and `*` \
                 does not cross a `/` as `**` does",
                rule.pattern
            );
            warnings.push(config::warning(RULE_UNMATCHED, rule.line, &message));
        }
    }
    warnings
}

/// A warning that concerns no source and no rule can be allowed in any rule.
pub(super) fn is_allowed_anywhere(config: &Config, code: &str) -> bool {
    config.rules.all().iter().any(|rule| rule.allows(code))
}
