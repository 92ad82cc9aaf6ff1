//! Which of a project's files are in no build, and why, for `importer list --skipped`.

use std::collections::HashSet;

use serde::Serialize;

use super::Pipeline;
use crate::{
    Error, Result,
    config::{Config, Platform},
    files::{disk, names},
    scan::{self, Tree},
};

/// A file that a platform's build has nothing of, or a whole folder of such files.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[non_exhaustive]
pub struct SkippedFile {
    /// Its name in the source folder. A folder's ends in a slash.
    pub name: String,
    /// Stable and kebab-case, such as `unknown-kind`.
    pub code: String,
    /// Why it is skipped, and how to change that.
    pub reason: String,
}

impl SkippedFile {
    fn new(name: impl Into<String>, code: &str, reason: impl Into<String>) -> Self {
        Self { name: name.into(), code: code.into(), reason: reason.into() }
    }
}

impl Pipeline<'_> {
    /// The files that are skipped on a platform, or on the first, in the order of their names.
    ///
    /// A file that another source reads, as a `.gltf` does its `.bin`, is not skipped. Only a cook finds
    /// that out, so this fails unless the cache knows of one.
    pub fn skipped(&self, platform: Option<&str>) -> Result<Vec<SkippedFile>> {
        let history = self.history(platform)?.ok_or_else(|| {
            Error::new("not-cached", "the cache knows of no cook of this platform")
                .help("run `importer cook`")
        })?;
        let (config, platform) = (&self.config, self.config.platform(platform)?);
        let (mut used, mut cooked) = (self.shipped_sources(platform)?, HashSet::new());
        for import in history.imports() {
            used.extend(import.files_read().map(String::from));
            // A source with no asset of its own, such as a module of a shader, has none to miss.
            let set = if import.assets().next().is_some() { &mut cooked } else { &mut used };
            set.insert(import.source().to_owned());
        }

        let tree = scan::scan(config)?;
        let mut skipped = passed_over(config, &tree);
        let files = tree.files().map(|file| file.name.as_str());
        for name in files.filter(|&name| !names::is_outside(name) && !used.contains(name)) {
            let is_unreached = platform.roots.is_some() && cooked.contains(name);
            let file = ignored(config, name).unwrap_or_else(|| {
                let (code, reason) = self.why_left_out(platform, name, is_unreached);
                SkippedFile::new(name, code, reason)
            });
            skipped.push(file);
        }
        skipped.sort();
        Ok(skipped)
    }

    /// The sources that have an asset in the live build, if there is one.
    fn shipped_sources(&self, platform: &Platform) -> Result<HashSet<String>> {
        let build = match self.build(Some(&platform.name), || {}) {
            Err(error) if error.code() == "no-build" => return Ok(HashSet::new()),
            build => build?,
        };
        let source = |name: &str| name.split('#').next().unwrap_or(name).to_owned();
        build.index().entries().map(|entry| Ok(source(entry?.name))).collect()
    }

    fn why_left_out(
        &self,
        platform: &Platform,
        name: &str,
        is_unreached: bool,
    ) -> (&'static str, &'static str) {
        let rules = &self.config.rules;
        let named = rules.importer(&rules.matching(name), platform);
        match self.registry.importer_of(name, named) {
            None => (
                "unknown-kind",
                "no importer takes it; a rule with `importer = \"raw\"` ships it as it is",
            ),
            Some(_) if is_unreached => ("unreached", "none of the platform's `roots` leads to it"),
            Some(known) if named.is_none() && known.importer.is_on_demand() => (
                "not-wanted",
                "it is cooked only if another source refers to it, or a rule names its importer",
            ),
            Some(_) => ("not-cooked", "it is new, or a cook has failed; run `importer cook`"),
        }
    }
}

/// What the scan leaves out of its listing: ignored folders, bad links and names, and leftovers.
fn passed_over(config: &Config, tree: &Tree) -> Vec<SkippedFile> {
    let folders = tree.ignored.top_prefixes().into_iter();
    let mut skipped: Vec<_> = folders.filter_map(|prefix| ignored(config, prefix)).collect();
    for found in &tree.diagnostics {
        let reason = found.cause().trim_start_matches("skipped: ");
        skipped.push(SkippedFile::new(found.source(), found.code(), reason));
    }
    for folder in tree.folders.iter().filter(|folder| !names::is_outside(&folder.prefix)) {
        for path in disk::list(&folder.path).unwrap_or_default() {
            let own_name = path.file_name().unwrap_or_default().to_string_lossy();
            if names::is_junk(&own_name) {
                let slash = if path.is_dir() { "/" } else { "" };
                let name = format!("{}{}{slash}", folder.prefix, names::normalize(&own_name));
                let reason = "its name is that of a hidden file, or of an editor's leftover";
                skipped.push(SkippedFile::new(name, "hidden", reason));
            }
        }
    }
    skipped
}

fn ignored(config: &Config, name: &str) -> Option<SkippedFile> {
    let pattern = config.ignore.pattern_against(name.trim_end_matches('/'), name.ends_with('/'))?;
    Some(SkippedFile::new(name, "ignored", format!("it matches `{pattern}` in `ignore`")))
}
