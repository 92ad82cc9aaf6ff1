//! Links the changes of a plan against the live index, which stands for all the other assets.
//!
//! That index has passed every check, so only what the changes touch can be wrong. Nothing here words
//! an error: at the first doubt the whole manifest is linked instead, and that tells the user.

use std::collections::BTreeMap;

use foldhash::{HashMap, HashSet};
use lodestone_formats::{AssetId, EdgeKind, Index, Kind, index::Entry};
use rayon::prelude::*;

use super::{Linked, collisions, find_cycles, fold_case, wrong_kind};
use crate::{
    config::Platform,
    files::Digest,
    import::Registry,
    plan::{Change, Plan},
    store::{local::Cache, record::AssetRecord},
};

/// How a manifest differs from the live index.
pub(crate) struct Amendment<'a> {
    /// All that ship of the assets of the sources that have changed, sorted by name.
    pub assets: Vec<Linked<'a>>,
    /// The positions in the index of the assets that those sources had, sorted.
    pub dropped: Vec<u32>,
}

/// The changes of a carried plan, if they are sure to link. `live` must be the index that the last plan
/// gave with no error. Call it on the cook's pool.
pub(crate) fn amend<'a>(
    plan: &'a Plan<'_>,
    live: &Index,
    platform: &Platform,
    registry: &Registry,
    cache: &Cache,
) -> Option<Amendment<'a>> {
    let (mut before, mut assets, mut is_reshaped) = (Vec::new(), Vec::new(), false);
    for Change { source, before: old, after: new } in plan.changes() {
        let [old, new] = [old, new].map(|side| side.map_or(&[][..], |record| &record.assets));
        let has_same_shape = old.iter().map(shape).eq(new.iter().map(shape));
        if has_same_shape && old.iter().zip(new).all(|(old, new)| old.blob == new.blob) {
            continue;
        }
        is_reshaped |= !has_same_shape;
        before.extend(old.iter().map(|record| Linked::new(source, record)));
        assets.extend(new.iter().map(|record| Linked::new(source, record)));
    }
    assets.sort_by(|a, b| a.name.cmp(&b.name));
    let nesting_checks = registry.nesting_checks.iter().filter(|&&(kind, _)| {
        before.iter().chain(&assets).any(|asset| Kind::from(asset.record.kind) == kind)
    });
    let nesting_checks: Vec<_> = nesting_checks.collect();

    // The index lacks what no root reaches. So it can only show that nothing is to be checked, and
    // then the same assets ship as before.
    let position = |asset: &Linked<'_>| live.position(AssetId::of(&asset.name));
    if platform.roots.is_some() {
        (!is_reshaped && nesting_checks.is_empty()).then_some(())?;
        assets.retain(|asset| position(asset).is_some());
    }
    let mut dropped: Vec<_> = before.iter().filter_map(position).collect();
    dropped.sort_unstable();

    let graph = Graph {
        live,
        dropped: &dropped,
        new: assets.iter().map(|asset| (AssetId::of(&asset.name), asset)).collect(),
    };
    let is_empty = assets.is_empty() && dropped.len() == live.len() as usize;
    let is_sound = !is_empty
        && (!is_reshaped
            || (collisions(&assets).is_empty()
                && graph.do_new_references_resolve()
                && graph.are_kept_assets_unharmed()
                && !graph.has_cycle()))
        && nesting_checks.into_iter().all(|&(kind, check)| {
            let nested = graph.nested(kind).into_iter();
            let blobs = nested.filter_map(|(id, blob)| Some((id, cache.get(blob)?)));
            check(&blobs.collect::<Vec<_>>()).is_empty()
        });
    is_sound.then_some(Amendment { assets, dropped })
}

/// All that the checks between assets see of one, unless its kind nests.
fn shape(asset: &AssetRecord) -> impl PartialEq {
    (&asset.part, asset.kind, &asset.references)
}

/// The assets of the amended build.
struct Graph<'a> {
    live: &'a Index,
    dropped: &'a [u32],
    new: HashMap<AssetId, &'a Linked<'a>>,
}

/// One asset of a [`Graph`].
struct Node {
    kind: Kind,
    blob: Digest,
    needs: Vec<AssetId>,
}

impl Graph<'_> {
    fn node(&self, id: AssetId) -> Option<Node> {
        if let Some(asset) = self.new.get(&id) {
            let needs = asset.edges().into_iter().filter(|&(_, kind)| kind == EdgeKind::Needed);
            let needs = needs.map(|(target, _)| target).collect();
            return Some(Node {
                kind: asset.record.kind.into(),
                blob: asset.record.blob.hash,
                needs,
            });
        }
        let entry = self.kept(self.live.position(id)?)?;
        let needs = entry.edges().filter(|edge| edge.kind == EdgeKind::Needed);
        let needs = needs.filter_map(|edge| Some(self.live.get(edge.target).ok()?.id)).collect();
        Some(Node { kind: entry.kind, blob: entry.hash.into(), needs })
    }

    fn kept(&self, position: u32) -> Option<Entry<'_>> {
        self.live.get(position).ok().filter(|_| self.dropped.binary_search(&position).is_err())
    }

    fn all_kept(&self) -> impl ParallelIterator<Item = Entry<'_>> {
        (0..self.live.len()).into_par_iter().filter_map(|position| self.kept(position))
    }

    fn kind(&self, id: AssetId) -> Option<Kind> {
        let new = self.new.get(&id).map(|asset| asset.record.kind.into());
        new.or_else(|| Some(self.kept(self.live.position(id)?)?.kind))
    }

    fn do_new_references_resolve(&self) -> bool {
        self.new.values().all(|asset| {
            asset.record.references.iter().all(|reference| {
                let found = self.kind(AssetId::of(&reference.target));
                found.is_some_and(|found| wrong_kind(asset, reference, found).is_none())
            })
        })
    }

    /// Whether no asset that stays collides with a new one, or refers to one that has gone or has
    /// another kind.
    fn are_kept_assets_unharmed(&self) -> bool {
        let is_lost = |&position: &u32| {
            !self.live.get(position).is_ok_and(|old| self.kind(old.id) == Some(old.kind))
        };
        let lost: HashSet<u32> = self.dropped.iter().copied().filter(is_lost).collect();
        let is_successor = |id| {
            let twin = self.live.position(id);
            twin.is_some_and(|position| self.dropped.binary_search(&position).is_ok())
        };
        let added = self.new.iter().filter(|&(&id, _)| !is_successor(id));
        let added: HashSet<_> = added.map(|(_, asset)| fold_case(&asset.name)).collect();
        (lost.is_empty() && added.is_empty())
            || self.all_kept().all(|entry| {
                (added.is_empty() || !added.contains(&*fold_case(entry.name)))
                    && entry.edges().all(|edge| !lost.contains(&edge.target))
            })
    }

    /// A new cycle passes through a new asset, so it lies among what those need.
    fn has_cycle(&self) -> bool {
        let mut reached: Vec<AssetId> = self.new.keys().copied().collect();
        let mut numbers: HashMap<_, _> = reached.iter().copied().zip(0..).collect();
        let (mut edges, mut next) = (Vec::new(), 0);
        while let Some(&id) = reached.get(next) {
            for target in self.node(id).into_iter().flat_map(|node| node.needs) {
                let number = *numbers.entry(target).or_insert_with(|| {
                    reached.push(target);
                    reached.len() - 1
                });
                edges.push((next, number));
            }
            next += 1;
        }
        !find_cycles(reached.len(), &edges).is_empty()
    }

    /// The blobs of the assets of `kind` that need, or are needed by, another of that kind.
    fn nested(&self, kind: Kind) -> BTreeMap<AssetId, Digest> {
        let kept = self.all_kept().filter(|entry| entry.kind == kind).map(|entry| entry.id);
        let ids = kept.collect::<Vec<_>>().into_iter().chain(self.new.keys().copied());
        let nodes =
            ids.filter_map(|id| Some((id, self.node(id).filter(|node| node.kind == kind)?)));
        let nodes: HashMap<_, _> = nodes.collect();
        let mut nested = BTreeMap::new();
        for (&outer, node) in &nodes {
            for (&id, inner) in node.needs.iter().filter_map(|id| nodes.get_key_value(id)) {
                nested.extend([(outer, node.blob), (id, inner.blob)]);
            }
        }
        nested
    }
}
