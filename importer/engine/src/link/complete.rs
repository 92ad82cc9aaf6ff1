//! `cook --keep-going`: leaves out what has failed, and all that cannot do without it.

use std::collections::HashSet;

use crate::{link::Linked, messages::Diagnostic};

/// Keeps the assets that have no error, and of which everything that they need or stream is kept.
/// Returns how many it has dropped.
pub(crate) fn keep_complete(manifest: &mut Vec<Linked<'_>>, diagnostics: &[Diagnostic]) -> usize {
    let errors = diagnostics.iter().filter(|one| one.is_error());
    let faulty: HashSet<&str> = errors.map(Diagnostic::source).collect();
    let before = manifest.len();
    manifest.retain(|asset| !faulty.contains(asset.source));

    let mut users = vec![Vec::new(); manifest.len()];
    let mut open = Vec::new();
    for (position, asset) in manifest.iter().enumerate() {
        for reference in &asset.record.references {
            match super::position(manifest, &reference.target) {
                Some(target) => users[target].push(position),
                None => open.push(position),
            }
        }
    }
    let mut is_complete = vec![true; manifest.len()];
    while let Some(asset) = open.pop() {
        is_complete[asset] = false;
        open.append(&mut users[asset]);
    }
    let mut is_complete = is_complete.into_iter();
    manifest.retain(|_| is_complete.next() == Some(true));
    before - manifest.len()
}
