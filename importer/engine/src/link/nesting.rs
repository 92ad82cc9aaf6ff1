//! Checks assets that hold others of their own kind, once all are cooked.

use std::collections::BTreeMap;

use lodestone_formats::{AssetId, Kind};

use super::{Linked, position};
use crate::{import::Registry, messages::Diagnostic, store::local::Cache};

/// Runs the registry's nesting checks on a manifest.
pub(crate) fn check_nesting(
    registry: &Registry,
    assets: &[Linked<'_>],
    cache: &Cache,
) -> Vec<Diagnostic> {
    let mut errors = Vec::new();
    for &(kind, check) in &registry.nesting_checks {
        let is_of_kind = |&place: &usize| Kind::from(assets[place].record.kind) == kind;
        let mut nested = BTreeMap::new();
        for outer in (0..assets.len()).filter(is_of_kind) {
            let references = assets[outer].record.references.iter();
            let needed = references.filter(|reference| !reference.streamed);
            let inner = needed.filter_map(|reference| position(assets, &reference.target));
            for place in inner.filter(is_of_kind).flat_map(|inner| [outer, inner]) {
                nested.insert(AssetId::of(&assets[place].name), &assets[place]);
            }
        }
        let blobs = nested.iter();
        let blobs = blobs.filter_map(|(&id, asset)| Some((id, cache.get(asset.record.blob.hash)?)));
        for (id, error) in check(&blobs.collect::<Vec<_>>()) {
            let asset = nested.get(&id);
            errors.extend(asset.map(|asset| Diagnostic::error(asset.source, error)));
        }
    }
    errors
}
