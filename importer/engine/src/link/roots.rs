//! Leaves out the assets that no root reaches.

use rayon::prelude::*;

use crate::{
    Error,
    config::{self, Platform},
    link::Linked,
    messages::{Diagnostic, Warning},
};

const UNMATCHED: &str = "root-unmatched";

/// Keeps the assets that match the platform's roots, and all that those need or stream.
///
/// Returns a warning for each pattern that matches nothing, or an error if all of them do.
pub(crate) fn keep_reached(
    platform: &Platform,
    manifest: &mut Vec<Linked<'_>>,
) -> Result<Vec<(String, Warning)>, Diagnostic> {
    let Some(roots) = &platform.roots else {
        return Ok(Vec::new());
    };
    let matches = manifest.par_iter().map(|asset| roots.patterns.matching(&asset.name));
    let matches: Vec<_> = matches.collect();
    let mut is_reached: Vec<_> = matches.iter().map(|found| !found.is_empty()).collect();
    let mut open: Vec<_> = (0..manifest.len()).filter(|&asset| is_reached[asset]).collect();
    if open.is_empty() {
        manifest.clear();
        let message = format!("no root of `{}` matches an asset", platform.name);
        let error = Error::new(UNMATCHED, message)
            .help("patterns start at the source folder, and `*` does not cross a `/` as `**` does")
            .placed(&roots.written[0].1);
        return Err(Diagnostic::error(config::FILE_NAME, error));
    }
    while let Some(asset) = open.pop() {
        for reference in &manifest[asset].record.references {
            if let Some(target) = super::position(manifest, &reference.target)
                && !std::mem::replace(&mut is_reached[target], true)
            {
                open.push(target);
            }
        }
    }
    let mut is_reached = is_reached.into_iter();
    manifest.retain(|_| is_reached.next() == Some(true));

    let mut unmatched: Vec<_> = roots.written.iter().map(Some).collect();
    for &pattern in matches.iter().flatten() {
        unmatched[pattern] = None;
    }
    let warnings = unmatched.into_iter().flatten().map(|(pattern, place)| {
        let message = format!("the root `{pattern}` matches no asset");
        config::warning(UNMATCHED, place.line, &message)
    });
    Ok(warnings.collect())
}
