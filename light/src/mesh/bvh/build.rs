//! Builds a hierarchy from the top down, by the binned surface area heuristic of Wald, "On fast
//! Construction of SAH-based Bounding Volume Hierarchies" (2007).

use std::ops::Range;

use super::{Aabb, LANES, Node, walk::LEAF};

const BINS: usize = 16;

/// Below this depth, sets are halved whatever that costs. So no tree is deeper than [`MAX_DEPTH`].
const GREEDY_DEPTH: usize = 12;

/// The most nodes above a leaf.
pub(crate) const MAX_DEPTH: usize = GREEDY_DEPTH + 10;

/// Something to be sorted into a tree.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Item {
    pub(crate) bounds: Aabb,
    pub(crate) number: u32,
}

/// The nodes over `items`, the root first. `leaf` gets up to `leaf_size` items, and names them.
pub(crate) fn build(
    items: &mut [Item],
    leaf_size: usize,
    mut leaf: impl FnMut(&[Item]) -> u32,
) -> Vec<Node> {
    let mut nodes = vec![Node::EMPTY];
    let mut pending = vec![(0, 0..items.len(), 0)];
    while let Some((node, range, depth)) = pending.pop() {
        // Split the largest child, until there are eight or all are leaves.
        let is_greedy = depth < GREEDY_DEPTH;
        let mut children = vec![(bounds_of(&items[range.clone()]), range)];
        while children.len() < LANES {
            let size = |(bounds, range): &(Aabb, Range<usize>)| {
                if is_greedy { bounds.half_area() } else { range.len() as f32 }
            };
            let inner = (0..children.len()).filter(|&nth| children[nth].1.len() > leaf_size);
            let Some(largest) =
                inner.max_by(|&a, &b| size(&children[a]).total_cmp(&size(&children[b])))
            else {
                break;
            };
            let (_, range) = children.swap_remove(largest);
            let middle = range.start + split(&mut items[range.clone()], leaf_size, is_greedy);
            let halves = [range.start..middle, middle..range.end];
            children.extend(halves.map(|half| (bounds_of(&items[half.clone()]), half)));
        }
        children.retain(|(_, range)| !range.is_empty());
        for (lane, (bounds, range)) in children.into_iter().enumerate() {
            let child = if range.len() <= leaf_size {
                LEAF | leaf(&items[range])
            } else {
                pending.push((nodes.len(), range, depth + 1));
                nodes.push(Node::EMPTY);
                nodes.len() as u32 - 1
            };
            nodes[node].set(lane, bounds, child);
        }
    }
    nodes
}

fn bounds_of(items: &[Item]) -> Aabb {
    items.iter().fold(Aabb::EMPTY, |all, item| all.union(item.bounds))
}

/// Sorts two or more `items` into two sets, and returns the size of the first. Unless the split
/// `is_greedy`, they are halves.
pub(crate) fn split(items: &mut [Item], leaf_size: usize, is_greedy: bool) -> usize {
    let centres = Aabb::around(items.iter().map(|item| item.bounds.centre()));
    let size = centres.max - centres.min;
    let scale = (BINS as f32 - 0.01) / size.max(glam::Vec3::splat(1e-30));
    let bins_of = |item: &Item| {
        ((item.bounds.centre() - centres.min) * scale).to_array().map(|at| at as usize % BINS)
    };
    let mut bins = [[(Aabb::EMPTY, 0usize); BINS]; 3];
    for item in items.iter().filter(|_| is_greedy) {
        for (bins, bin) in bins.iter_mut().zip(bins_of(item)) {
            bins[bin] = (bins[bin].0.union(item.bounds), bins[bin].1 + 1);
        }
    }

    // A set costs its area times its leaves, since a leaf takes as long however full it is.
    let cost =
        |(bounds, count): (Aabb, usize)| bounds.half_area() * count.div_ceil(leaf_size) as f32;
    let mut best = (f32::INFINITY, 0, 0);
    for (axis, bins) in bins.iter().enumerate() {
        let mut after = *bins;
        for bin in (0..BINS - 1).rev() {
            after[bin] = (after[bin].0.union(after[bin + 1].0), after[bin].1 + after[bin + 1].1);
        }
        let mut before = (Aabb::EMPTY, 0);
        for bin in (1..BINS).filter(|&bin| bins[bin - 1].1 > 0 && after[bin].1 > 0) {
            before = (before.0.union(bins[bin - 1].0), before.1 + bins[bin - 1].1);
            let total = cost(before) + cost(after[bin]);
            if total < best.0 {
                best = (total, axis, bin);
            }
        }
    }

    let (total, axis, bin) = best;
    if total == f32::INFINITY {
        let along = |item: &Item| item.bounds.centre()[size.max_position()];
        items.sort_by(|a, b| along(a).total_cmp(&along(b)));
        return items.len() / 2;
    }
    let mut first = 0;
    for nth in 0..items.len() {
        if bins_of(&items[nth])[axis] < bin {
            items.swap(first, nth);
            first += 1;
        }
    }
    first
}
