//! Checks assets that hold others of their own kind, once all are cooked.

use lodestone_formats::{AssetId, Kind};

use super::Registry;
use crate::{Content, Diagnostic, Error, cache::Cache, link::Linked};

/// Takes assets with their blobs, and returns those that are at fault.
pub type NestingCheck = fn(&[(AssetId, Content)]) -> Vec<(AssetId, Error)>;

impl Registry {
    /// Has every cook run `check` on the assets of `kind` that need, or are needed by, another of that
    /// kind. An error fails the asset's source.
    pub fn nesting(&mut self, kind: Kind, check: NestingCheck) -> &mut Self {
        self.nesting_checks.push((kind, check));
        self
    }

    /// `assets` are sorted by name.
    pub(crate) fn check_nesting(&self, assets: &[Linked<'_>], cache: &Cache) -> Vec<Diagnostic> {
        let mut errors = Vec::new();
        for &(kind, check) in &self.nesting_checks {
            let is_of_kind = |&place: &usize| Kind::from(assets[place].record.kind) == kind;
            let mut nested = std::collections::BTreeMap::new();
            for outer in (0..assets.len()).filter(is_of_kind) {
                let references = assets[outer].record.references.iter();
                let inner = references
                    .filter(|it| !it.streamed)
                    .filter_map(|reference| {
                        (assets.binary_search_by(|asset| (*asset.name).cmp(&reference.target))).ok()
                    });
                for place in inner.filter(is_of_kind).flat_map(|inner| [outer, inner]) {
                    nested.insert(AssetId::of(&assets[place].name), &assets[place]);
                }
            }
            let blobs = (nested.iter())
                .filter_map(|(&id, asset)| Some((id, cache.get(asset.record.blob.hash)?)));
            for (id, error) in check(&blobs.collect::<Vec<_>>()) {
                errors.extend(
                    nested
                        .get(&id)
                        .map(|it| Diagnostic::error(it.source, error)),
                );
            }
        }
        errors
    }
}
