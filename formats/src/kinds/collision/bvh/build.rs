//! Builds a tree from the top down with binned splits, after Wald, "On fast Construction of SAH-based
//! Bounding Volume Hierarchies" (2007).

use std::ops::Range;

use bytemuck::Zeroable;
use glam::Vec3A;

use super::{BvhNode, MAX_DEPTH};
use crate::Aabb;

const BINS: usize = 16;

#[derive(Clone, Copy)]
struct Extent {
    min: Vec3A,
    max: Vec3A,
}

impl Extent {
    const EMPTY: Self = Self { min: Vec3A::MAX, max: Vec3A::MIN };

    #[inline]
    fn union(self, other: Self) -> Self {
        Self { min: self.min.min(other.min), max: self.max.max(other.max) }
    }

    #[inline]
    fn centre(&self) -> Vec3A {
        self.min * 0.5 + self.max * 0.5
    }

    /// Half the area, which is in proportion to the chance that a ray enters.
    #[inline]
    fn area(&self) -> f32 {
        let size = self.max - self.min;
        size.x * size.y + size.y * size.z + size.z * size.x
    }
}

pub(super) fn build(boxes: &[Aabb], leaf_size: usize) -> (Vec<BvhNode>, Vec<u32>) {
    // Clamping takes away infinities and NaN, which a stored tree may not hold.
    let finite = |corner: [f32; 3]| {
        Vec3A::from(corner.map(|x| if x.is_nan() { 0.0 } else { x.clamp(f32::MIN, f32::MAX) }))
    };
    let extents = boxes.iter().map(|aabb| Extent { min: finite(aabb.min), max: finite(aabb.max) });
    let mut builder = Builder { items: extents.zip(0..).collect(), nodes: Vec::new(), leaf_size };
    builder.add_node(builder.run(0..boxes.len()), 1);
    (builder.nodes, builder.items.iter().map(|&(_, index)| index).collect())
}

struct Builder {
    items: Vec<(Extent, u32)>,
    nodes: Vec<BvhNode>,
    leaf_size: usize,
}

/// Neighbouring items, and the box around them.
#[derive(Clone)]
struct Run {
    places: Range<usize>,
    extent: Extent,
}

impl Builder {
    fn run(&self, places: Range<usize>) -> Run {
        let items = self.items[places.clone()].iter();
        Run { extent: items.fold(Extent::EMPTY, |all, item| all.union(item.0)), places }
    }

    fn add_node(&mut self, whole: Run, depth: usize) -> u32 {
        // Splits by area can be lopsided without end. Halving instead, 14 levels hold any count.
        let is_deep = depth > MAX_DEPTH - 15;
        let weight = |run: &Run| if is_deep { run.places.len() as f32 } else { run.extent.area() };

        // The largest run is split until there are four.
        let mut runs: [Run; 4] = [whole, self.run(0..0), self.run(0..0), self.run(0..0)];
        for count in 1..4 {
            let splittable = (0..count).filter(|&at| runs[at].places.len() > self.leaf_size);
            let heavier = |a, b| if weight(&runs[b]) > weight(&runs[a]) { b } else { a };
            let Some(at) = splittable.reduce(heavier) else { break };
            let places = runs[at].places.clone();
            let middle = places.start + split(&mut self.items[places.clone()], is_deep);
            (runs[at], runs[count]) =
                (self.run(places.start..middle), self.run(middle..places.end));
        }

        let index = self.nodes.len();
        self.nodes.push(BvhNode::zeroed());
        for (child, run) in runs.into_iter().enumerate() {
            let bounds = Aabb { min: run.extent.min.into(), max: run.extent.max.into() };
            let link = if run.places.len() > self.leaf_size {
                self.add_node(run, depth + 1)
            } else {
                BvhNode::LEAF | (run.places.start << 3 | run.places.len()) as u32
            };
            self.nodes[index].set(child, bounds, link);
        }
        index as u32
    }
}

/// Sorts two or more items into two groups, and returns the size of the first.
fn split(items: &mut [(Extent, u32)], must_halve: bool) -> usize {
    let centres = items.iter().fold(Extent::EMPTY, |all, (extent, _)| {
        all.union(Extent { min: extent.centre(), max: extent.centre() })
    });
    let bin_count = items.len().clamp(4, BINS);
    let scale = bin_count as f32 / (centres.max - centres.min).max(Vec3A::splat(1e-30));
    let bins_of = |extent: &Extent| {
        let at = (extent.centre() - centres.min) * scale;
        [at.x, at.y, at.z].map(|at| (at as usize).min(bin_count - 1))
    };
    let mut bins = [[(Extent::EMPTY, 0u32); BINS]; 3];
    for (extent, _) in items.iter() {
        for (axis, bin) in bins_of(extent).into_iter().enumerate() {
            let (all, count) = &mut bins[axis][bin];
            (*all, *count) = (all.union(*extent), *count + 1);
        }
    }

    // Each plane between two bins costs the areas on its two sides, times their counts.
    let (mut best, mut least) = (None, f32::INFINITY);
    for (axis, bins) in bins.iter().enumerate() {
        let (mut costs, mut extent, mut count) = ([0.0; BINS], Extent::EMPTY, 0);
        for bin in (1..bin_count).rev() {
            (extent, count) = (extent.union(bins[bin].0), count + bins[bin].1);
            costs[bin] = extent.area() * count as f32;
        }
        (extent, count) = (Extent::EMPTY, 0);
        for bin in 1..bin_count {
            (extent, count) = (extent.union(bins[bin - 1].0), count + bins[bin - 1].1);
            let cost = costs[bin] + extent.area() * count as f32;
            if cost < least && count > 0 && (count as usize) < items.len() {
                (best, least) = (Some((axis, bin)), cost);
            }
        }
    }
    let Some((axis, bin)) = best.filter(|_| !must_halve) else {
        return items.len() / 2;
    };
    let mut first_count = 0;
    for at in 0..items.len() {
        if bins_of(&items[at].0)[axis] < bin {
            items.swap(first_count, at);
            first_count += 1;
        }
    }
    first_count
}
