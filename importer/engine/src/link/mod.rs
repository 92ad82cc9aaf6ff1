//! Joins the imports into one manifest, checks what no single import can see, and chooses what ships:
//! only what a platform's roots reach, and no more than its budgets allow.
//!
//! After a small change, [`amend()`] does the same for only the assets that differ from the live build.

mod amend;
mod budgets;
mod complete;
mod nesting;
mod roots;

use std::{borrow::Cow, cell::LazyCell, collections::HashSet, hash::BuildHasher};

use lodestone_formats::{AssetId, EdgeKind, Kind};
use rayon::prelude::*;

pub(crate) use self::{
    amend::{Amendment, amend},
    budgets::{files_over_budget, headroom_after, over_budget},
    complete::keep_complete,
    nesting::check_nesting,
    roots::keep_reached,
};
use crate::{
    Error, Result,
    files::names::possible_sources,
    messages::{
        Diagnostic,
        suggest::{self, NameIndex},
    },
    plan::Plan,
    scan::Tree,
    store::record::{AssetRecord, Reference},
};

/// One asset of the manifest.
#[derive(Clone)]
pub(crate) struct Linked<'a> {
    pub name: Cow<'a, str>,
    pub source: &'a str,
    pub record: &'a AssetRecord,
}

impl<'a> Linked<'a> {
    fn new(source: &'a str, record: &'a AssetRecord) -> Self {
        let name = match record.part.as_str() {
            "" => Cow::Borrowed(source),
            part => Cow::Owned(format!("{source}{part}")),
        };
        Self { name, source, record }
    }

    /// One edge for each target, in the order of names. A need wins over streaming.
    pub fn edges(&self) -> Vec<(AssetId, EdgeKind)> {
        let targets = self.record.references.chunk_by(|a, b| a.target == b.target);
        let edges = targets.map(|references| {
            let kind = if references[0].streamed { EdgeKind::Streamed } else { EdgeKind::Needed };
            (AssetId::of(&references[0].target), kind)
        });
        edges.collect()
    }
}

/// Every asset, sorted by name. Call it on the cook's pool.
pub(crate) fn manifest<'a>(plan: &'a Plan<'_>) -> Result<Vec<Linked<'a>>> {
    plan.load_all()?;
    let mut assets =
        Vec::with_capacity(plan.done().map(|(_, entry)| entry.record.assets.len()).sum());
    for (source, entry) in plan.done() {
        assets.extend(entry.record.assets.iter().map(|record| Linked::new(source, record)));
    }
    assets.sort_by(|a, b| a.name.cmp(&b.name));
    Ok(assets)
}

/// What is wrong between the assets of a plan's [`manifest`]. Call it on the cook's pool.
pub(crate) fn check(assets: &[Linked<'_>], plan: &Plan<'_>, tree: &Tree) -> Vec<Diagnostic> {
    let (mut errors, more) = rayon::join(
        || collisions(assets),
        || {
            let failed = plan.failures().map(|(source, _)| source).collect();
            let mut errors = Vec::new();
            let needs = resolve(assets, tree, &failed, &mut errors);
            errors.extend(cycles(assets, &needs));
            errors
        },
    );
    errors.extend(more);
    errors
}

/// The place of the asset called `name` in a manifest.
fn position(manifest: &[Linked<'_>], name: &str) -> Option<usize> {
    let found = manifest.binary_search_by(|asset| (*asset.name).cmp(name));
    found.ok()
}

/// The same for all names that Windows and macOS would take for one.
fn fold_case(name: &str) -> Cow<'_, str> {
    let is_folded = |byte: u8| byte.is_ascii() && !byte.is_ascii_uppercase();
    if name.bytes().all(is_folded) { name.into() } else { name.to_lowercase().into() }
}

fn collisions(assets: &[Linked<'_>]) -> Vec<Diagnostic> {
    let hasher = foldhash::fast::FixedState::default();
    let folded = assets.par_iter().map(|asset| hasher.hash_one(fold_case(&asset.name)));
    let mut folded: Vec<(u64, usize)> = folded.zip(0..assets.len()).collect();
    folded.par_sort_unstable();
    let mut pairs: Vec<_> = folded
        .windows(2)
        .filter(|pair| pair[0].0 == pair[1].0)
        .map(|pair| (&assets[pair[0].1], &assets[pair[1].1]))
        .filter(|(a, b)| fold_case(&a.name) == fold_case(&b.name))
        .collect();
    // Two sources that collide do so in every part; the first pair says enough.
    pairs.sort_by_key(|&(a, b)| (a.source, b.source, &a.name));
    pairs.dedup_by_key(|(a, b)| (a.source, b.source));
    let errors = pairs.into_iter().map(|(a, b)| {
        let message = if a.name == b.name {
            format!("it and {} both make an asset called `{}`", a.source, a.name)
        } else {
            format!("the names `{}` and `{}` differ only by case", a.name, b.name)
        };
        Diagnostic::error(b.source, Error::new("name-collision", message).help("rename one"))
    });
    errors.collect()
}

/// The needed edges, as sorted pairs of positions.
fn resolve(
    assets: &[Linked<'_>],
    tree: &Tree,
    failed: &HashSet<&str>,
    errors: &mut Vec<Diagnostic>,
) -> Vec<(usize, usize)> {
    // A source that failed has its own error, which its missing assets would only bury.
    let is_excused = |target| possible_sources(target).any(|source| failed.contains(source));
    let names = LazyCell::new(|| NameIndex::new(assets.iter().map(|asset| &*asset.name)));
    let mut needs = Vec::new();
    for (position, asset) in assets.iter().enumerate() {
        for reference in &asset.record.references {
            let error = match self::position(assets, &reference.target) {
                Some(target) => {
                    if !reference.streamed {
                        needs.push((position, target));
                    }
                    wrong_kind(asset, reference, assets[target].record.kind.into())
                }
                None if is_excused(&reference.target) => None,
                None => Some(dangling(asset, &reference.target, &names, tree)),
            };
            errors.extend(error.map(|error| Diagnostic::error(asset.source, error)));
        }
    }
    needs
}

fn wrong_kind(asset: &Linked<'_>, reference: &Reference, found: Kind) -> Option<Error> {
    let wanted = Kind::from(reference.kind?);
    (wanted != found).then(|| {
        let (name, target) = (&asset.name, &reference.target);
        let message = format!("`{name}` needs `{target}` to be a {wanted}, but it is a {found}");
        let help = "correct the reference, or choose that file's `importer` in a rule";
        Error::new("wrong-kind", message).help(help).caused_by(format!("{target} as {wanted}"))
    })
}

fn dangling(asset: &Linked<'_>, target: &str, names: &NameIndex, tree: &Tree) -> Error {
    let help = if tree.file(target).is_some() {
        "that file is not cooked: it is ignored, outside the source folder or of no known kind"
            .into()
    } else {
        suggest::did_you_mean(target, names.around(target), "add it, or correct the reference")
    };
    let message = format!("`{}` refers to `{target}`, which is not an asset", asset.name);
    Error::new("dangling-reference", message).help(help).caused_by(target)
}

fn cycles(assets: &[Linked<'_>], needs: &[(usize, usize)]) -> Vec<Diagnostic> {
    let errors = find_cycles(assets.len(), needs).into_iter().map(|cycle| {
        let names: Vec<&str> = cycle.iter().map(|&asset| &*assets[asset].name).collect();
        let message = format!("these assets need each other: {}", names.join(" -> "));
        let error = Error::new("dependency-cycle", message).help("remove one of the references");
        Diagnostic::error(assets[cycle[0]].source, error)
    });
    errors.collect()
}

/// Cycles in a graph whose `edges` are sorted by their start. Each ends with its first node, and no
/// two share a node. The search keeps its own stack, so depth is no limit.
pub(crate) fn find_cycles(nodes: usize, edges: &[(usize, usize)]) -> Vec<Vec<usize>> {
    #[derive(Clone, Copy, PartialEq)]
    enum Mark {
        New,
        OnPath,
        Done,
    }
    let first_edge = |node| edges.partition_point(|&(from, _)| from < node);
    let mut marks = vec![Mark::New; nodes];
    let mut cycles = Vec::new();
    for &(root, _) in edges {
        if marks[root] != Mark::New {
            continue;
        }
        marks[root] = Mark::OnPath;
        let mut path = vec![(root, first_edge(root))];
        while let Some((node, edge)) = path.last_mut() {
            let Some(&(_, target)) = edges.get(*edge).filter(|(from, _)| from == node) else {
                marks[*node] = Mark::Done;
                path.pop();
                continue;
            };
            *edge += 1;
            match marks[target] {
                Mark::New => {
                    marks[target] = Mark::OnPath;
                    path.push((target, first_edge(target)));
                }
                Mark::OnPath => {
                    let start = path.iter().rposition(|&(node, _)| node == target);
                    let cycle = path.drain(start.unwrap_or(0)..).map(|(node, _)| node);
                    let cycle: Vec<_> = cycle.chain([target]).collect();
                    cycle.iter().for_each(|&node| marks[node] = Mark::Done);
                    cycles.push(cycle);
                }
                Mark::Done => {}
            }
        }
    }
    cycles
}

#[cfg(test)]
mod tests {
    use super::find_cycles;

    #[test]
    fn a_diamond_is_no_cycle() {
        assert!(find_cycles(4, &[(0, 1), (0, 2), (1, 3), (2, 3)]).is_empty());
    }

    #[test]
    fn a_cycle_is_given_without_the_way_into_it() {
        let edges = [(0, 1), (1, 2), (2, 3), (3, 1), (4, 4)];
        assert_eq!(find_cycles(5, &edges), [vec![1, 2, 3, 1], vec![4, 4]]);
    }

    #[test]
    fn a_chain_of_a_million_needs_no_stack() {
        let edges: Vec<_> = (0..1_000_000).map(|node| (node, node + 1)).collect();
        assert!(find_cycles(1_000_001, &edges).is_empty());
    }
}
