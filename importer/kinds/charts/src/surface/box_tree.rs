//! A tree of boxes, for finding what lies near an edge or a point.

use glam::DVec3;

const LEAF_ITEMS: usize = 4;

#[derive(Clone, Copy)]
pub struct Bounds {
    pub min: DVec3,
    pub max: DVec3,
}

impl Bounds {
    pub fn around(points: impl IntoIterator<Item = DVec3>) -> Self {
        let empty = Self { min: DVec3::INFINITY, max: DVec3::NEG_INFINITY };
        let grow =
            |bounds: Self, point| Self { min: bounds.min.min(point), max: bounds.max.max(point) };
        points.into_iter().fold(empty, grow)
    }

    pub fn centre(&self) -> DVec3 {
        self.min.midpoint(self.max)
    }

    fn distance_squared(&self, other: &Self) -> f64 {
        (self.min - other.max).max(other.min - self.max).max(DVec3::ZERO).length_squared()
    }
}

/// Node `n` has the children `2n + 1` and `2n + 2`, which each hold half of its items.
pub struct BoxTree {
    nodes: Vec<Bounds>,
    items: Vec<(Bounds, u32)>,
}

impl BoxTree {
    pub fn new(mut items: Vec<(Bounds, u32)>) -> Self {
        let count = 2 * items.len().div_ceil(LEAF_ITEMS).next_power_of_two();
        let mut nodes = vec![Bounds::around([]); count];
        build(&mut nodes, 0, &mut items);
        Self { nodes, items }
    }

    /// Calls `visit` with the items whose boxes are within the square root of `reach_squared` of `around`,
    /// near ones first. It returns the reach for the rest of the search, and a negative one ends it.
    pub fn search(
        &self,
        around: Bounds,
        mut reach_squared: f64,
        mut visit: impl FnMut(u32) -> f64,
    ) {
        self.descend(0, &self.items, &around, &mut reach_squared, &mut visit);
    }

    fn descend(
        &self,
        node: usize,
        items: &[(Bounds, u32)],
        around: &Bounds,
        reach_squared: &mut f64,
        visit: &mut impl FnMut(u32) -> f64,
    ) {
        if items.len() <= LEAF_ITEMS {
            for (bounds, item) in items {
                if bounds.distance_squared(around) <= *reach_squared {
                    *reach_squared = visit(*item);
                }
            }
            return;
        }
        let (low, high) = items.split_at(items.len() / 2);
        let mut children = [(2 * node + 1, low), (2 * node + 2, high)]
            .map(|(child, items)| (self.nodes[child].distance_squared(around), child, items));
        if children[1].0 < children[0].0 {
            children.swap(0, 1);
        }
        for (distance_squared, child, items) in children {
            if distance_squared <= *reach_squared {
                self.descend(child, items, around, reach_squared, visit);
            }
        }
    }
}

fn build(nodes: &mut [Bounds], node: usize, items: &mut [(Bounds, u32)]) {
    nodes[node] = Bounds::around(items.iter().flat_map(|(bounds, _)| [bounds.min, bounds.max]));
    if items.len() <= LEAF_ITEMS {
        // The order that selection leaves may change with the standard library.
        return items.sort_unstable_by_key(|&(_, item)| item);
    }
    let centres = Bounds::around(items.iter().map(|(bounds, _)| bounds.centre()));
    let (axis, half) = ((centres.max - centres.min).max_position(), items.len() / 2);
    items.select_nth_unstable_by(half, |a, b| {
        a.0.centre()[axis].total_cmp(&b.0.centre()[axis]).then(a.1.cmp(&b.1))
    });
    let (low, high) = items.split_at_mut(half);
    build(nodes, 2 * node + 1, low);
    build(nodes, 2 * node + 2, high);
}
