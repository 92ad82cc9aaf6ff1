//! Trees over items that come, go and move, after Bentley and Saxe, "Decomposable Searching Problems I"
//! (1980).
//!
//! A tree never changes. What has moved since the last update gets a new tree, which takes in any that
//! are no larger. So there are few trees, and a door that swings rebuilds only its own.

use lodestone_formats::{
    Aabb,
    bvh::{Bvh, Ray},
};

/// A tree with this many items is not taken into another, which bounds the cost of one update.
const LARGE: usize = 8192;

/// Items are small numbers that the caller hands out.
#[derive(Default)]
pub(super) struct Forest {
    /// In the order of their serials.
    trees: Vec<Tree>,
    /// For each item, its box and the serial of the tree that has it there, which is 0 for none.
    items: Vec<(Aabb, u64)>,
    /// The items of the next tree, whose serial is one more than `last_serial`.
    moved: Vec<u32>,
    last_serial: u64,
}

struct Tree {
    serial: u64,
    bvh: Bvh,
    /// In the order of the leaves. Those that have moved since are still here.
    items: Vec<u32>,
    live: usize,
}

impl Forest {
    /// Puts an item somewhere from the next update on. An empty box takes it out.
    pub fn set(&mut self, item: u32, bounds: Aabb) {
        if self.items.len() <= item as usize {
            self.items.resize(item as usize + 1, (Aabb::EMPTY, 0));
        }
        let (next, before) = (self.last_serial + 1, self.items[item as usize].1);
        self.items[item as usize] = (bounds, next);
        if let Ok(tree) = self.trees.binary_search_by_key(&before, |tree| tree.serial) {
            self.trees[tree].live -= 1;
        }
        self.moved.extend((before != next).then_some(item));
    }

    pub fn update(&mut self) {
        if self.moved.is_empty() {
            return;
        }
        self.last_serial += 1;
        let (serial, mut members) = (self.last_serial, std::mem::take(&mut self.moved));
        for &item in &members {
            let (bounds, tree) = &mut self.items[item as usize];
            *tree = if bounds.is_empty() { 0 } else { serial };
        }
        members.retain(|&item| self.items[item as usize].1 == serial);

        // A tree of which half has gone is taken in too, or rays would search it in vain.
        let is_taken = |tree: &Tree, count: usize| {
            tree.live * 2 <= tree.items.len() || (tree.live <= count && tree.live < LARGE)
        };
        while let Some(index) = self.trees.iter().rposition(|tree| is_taken(tree, members.len())) {
            let tree = self.trees.remove(index);
            for item in tree.items {
                if self.items[item as usize].1 == tree.serial {
                    self.items[item as usize].1 = serial;
                    members.push(item);
                }
            }
        }
        if !members.is_empty() {
            let boxes: Vec<Aabb> =
                members.iter().map(|&item| self.items[item as usize].0).collect();
            let (bvh, order) = Bvh::with_leaf_size(&boxes, 1);
            let items = order.iter().map(|&at| members[at as usize]).collect();
            self.trees.push(Tree { serial, bvh, items, live: members.len() });
        }
    }

    /// [`Bvh::cast`] over all items.
    #[inline]
    pub fn cast(&self, ray: &Ray, mut limit: f32, mut test: impl FnMut(u32, f32) -> f32) -> f32 {
        for tree in &self.trees {
            limit = tree.bvh.cast(ray, limit, |place, limit| {
                let item = tree.items[place];
                let is_here =
                    tree.live == tree.items.len() || self.items[item as usize].1 == tree.serial;
                if is_here { test(item, limit) } else { limit }
            });
        }
        limit
    }
}
