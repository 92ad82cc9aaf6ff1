//! The hierarchies of a level, in records of 64 bytes.
//!
//! The CPU tests eight boxes or triangles at once. A GPU's thread pays for each, so it gets binary
//! trees with two triangles in a leaf. Both kinds of tree find the same hits.
//!
//! | Record | Its four vectors |
//! |---|---|
//! | instance | the rows of its inverse, each with a part of its translation; its mesh's root, and whether it is opaque |
//! | node | the corners of its two children's boxes, with each child after its lower corner |
//! | triangle | its corner, normal and gradients, with its three margins and its number |
//! | cluster | a [`Cluster`] of emitters |

use std::{collections::HashMap, sync::Arc};

use glam::Vec3;

use crate::mesh::{
    Aabb, Level, Mesh,
    bvh::{Item, split, triangles::Triangle},
    sources::emitters::Cluster,
};

type Record = [[u32; 4]; 4];

// As in `walk.wgsl`.
const LEAF: u32 = 1 << 31;
const DONE: u32 = u32::MAX;

/// The most nodes above a leaf, in each tree. The shader's stack holds both.
const MAX_DEPTH: u32 = 31;

/// The records of a level. Those of its instances come first, in their order.
pub(super) struct Trees {
    pub records: Vec<Record>,
    pub root: u32,
    /// The record of the first cluster.
    pub clusters: u32,
}

impl Trees {
    pub fn new(level: &Level) -> Self {
        let mut records = vec![Record::default(); level.instances.len()];
        let (mut roots, mut casters) = (HashMap::new(), Vec::new());
        for (number, placed) in (0..).zip(&level.instances) {
            if !placed.instance.casts_shadow || placed.bounds.is_empty() {
                continue;
            }
            let mesh = &placed.instance.mesh;
            let root =
                *roots.entry(Arc::as_ptr(mesh)).or_insert_with(|| add_mesh(&mut records, mesh));
            let [x, y, z] = [0, 1, 2]
                .map(|axis| words(placed.inverse.row(axis), placed.translation[axis].to_bits()));
            records[number as usize] = [x, y, z, [root, placed.is_opaque.into(), 0, 0]];
            casters.push(Item { bounds: placed.bounds, number });
        }
        let root = add_tree(&mut records, &mut casters, (1, 0), &|_, items| items[0].number << 1).1;
        let clusters = records.len() as u32;
        records.extend(level.emitters.clusters.iter().map(cluster_record));
        // A binding is at least one record long.
        records.resize(records.len().max(1), Record::default());
        Self { records, root, clusters }
    }
}

fn words(vector: Vec3, last: u32) -> [u32; 4] {
    [vector.x.to_bits(), vector.y.to_bits(), vector.z.to_bits(), last]
}

fn cluster_record(cluster: &Cluster) -> Record {
    [
        words(cluster.centre, cluster.power.to_bits()),
        words(cluster.half_size, cluster.thickness.to_bits()),
        words(cluster.normal, cluster.spread.to_bits()),
        [cluster.second, cluster.piece, 0, 0],
    ]
}

/// Adds the tree and the triangles of a mesh, and returns its root.
fn add_mesh(records: &mut Vec<Record>, mesh: &Mesh) -> u32 {
    let (geometry, overlap) = (&mesh.geometry, mesh.tree.overlap);
    let triangle = |number| Triangle::new(geometry.corners(&geometry.positions, number)?, overlap);
    let item = |number| Some(Item { bounds: triangle(number)?.bounds().grow(overlap), number });
    let mut items: Vec<_> = (0..geometry.triangles.len() as u32).filter_map(item).collect();
    let leaf = |records: &mut Vec<Record>, items: &[Item]| {
        let first = records.len() as u32;
        records.extend(items.iter().map(|item| {
            let Triangle { corners, normal, gradients, margins } =
                triangle(item.number).expect("an item has an area");
            let [u, v, w] = margins.map(f32::to_bits);
            [
                words(corners[0], u),
                words(normal, v),
                words(gradients[0], w),
                words(gradients[1], item.number),
            ]
        }));
        first << 1 | (items.len() as u32 - 1)
    };
    add_tree(records, &mut items, (2, 0), &leaf).1
}

/// Adds the nodes over `items`, and returns the box around them and their root. `leaf` gets up to
/// `leaf_size` items, and names them.
fn add_tree(
    records: &mut Vec<Record>,
    items: &mut [Item],
    (leaf_size, depth): (usize, u32),
    leaf: &dyn Fn(&mut Vec<Record>, &[Item]) -> u32,
) -> (Aabb, u32) {
    if items.len() <= leaf_size {
        let bounds = items.iter().fold(Aabb::EMPTY, |all, item| all.union(item.bounds));
        return (bounds, if items.is_empty() { DONE } else { LEAF | leaf(records, items) });
    }
    // Where the tree could become too deep, sets are halved whatever that costs.
    let is_greedy = depth + items.len().next_power_of_two().ilog2() < MAX_DEPTH;
    let (node, middle) = (records.len(), split(items, leaf_size, is_greedy));
    records.push(Record::default());
    let [(a, first), (b, second)] = <[_; 2]>::from(items.split_at_mut(middle))
        .map(|half| add_tree(records, half, (leaf_size, depth + 1), leaf));
    records[node] = [words(a.min, first), words(a.max, 0), words(b.min, second), words(b.max, 0)];
    (a.union(b), node as u32)
}
