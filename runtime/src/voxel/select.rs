//! Which chunks a camera wants. Positions are in voxels.

use std::{cmp::Reverse, collections::BinaryHeap};

use glam::{IVec3, Vec3};
use lodestone_formats::{chunk::CHUNK_SIZE, world::ChunkKey};

use super::{StreamSettings, tree::ChunkTree};

/// A chunk's centre and half of its width.
pub(super) fn extent(key: ChunkKey) -> (Vec3, f32) {
    let half = (CHUNK_SIZE as i32 / 2 * key.cell_size()) as f32;
    (IVec3::from_array(key.origin()).as_vec3() + half, half)
}

/// How far `eye` is from the nearest point of a chunk.
pub(super) fn distance(key: ChunkKey, eye: Vec3) -> f32 {
    let (centre, half) = extent(key);
    ((eye - centre).abs() - half).max(Vec3::ZERO).length()
}

/// One way to spend memory.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Selection {
    AddRoot(usize),
    AddChildrenOf(usize),
}

/// The nodes that should be loaded, sorted.
///
/// The coarsest level comes first, since a hole is worse than any lack of detail. Other steps are
/// taken in order of their distance counted in their own cells, which is the order of size on
/// screen, until memory runs out. A parent stays loaded with its children, to stand in for them at
/// once when the camera leaves.
pub(super) fn wanted(
    tree: &ChunkTree,
    voxel_size: f32,
    settings: &StreamSettings,
    eye: Vec3,
    is_held: impl Fn(usize) -> bool,
) -> Vec<usize> {
    let chunks = &tree.nodes;
    let view_distance = settings.view_distance / voxel_size;
    // How many cells of `member`, which is `finer` levels below `chunk`, lie between that and the eye.
    let cells_away = |chunk: usize, member: usize, finer: u8| {
        let key = chunks[chunk].key;
        let cells = distance(key, eye) / (key.cell_size() >> finer) as f32;
        cells - settings.hysteresis * f32::from(is_held(member))
    };
    let ranked = |cells: f32, step| {
        let is_stand_in = matches!(step, Selection::AddRoot(root) if chunks[root].key.level > 0);
        Reverse((!is_stand_in, (cells * 16.0) as i64, step))
    };

    let mut steps: BinaryHeap<_> = tree
        .roots
        .iter()
        .map(|&root| (root, cells_away(root, root, 0)))
        .filter(|&(root, cells)| cells * chunks[root].key.cell_size() as f32 <= view_distance)
        .map(|(root, cells)| ranked(cells, Selection::AddRoot(root)))
        .collect();
    let mut wanted = Vec::new();
    let mut memory = 0;
    while let Some(Reverse((_, _, step))) = steps.pop() {
        let first = wanted.len();
        match step {
            Selection::AddRoot(root) => wanted.push(root),
            Selection::AddChildrenOf(parent) => wanted.extend(tree.children(parent)),
        }
        memory += wanted[first..].iter().map(|&c| tree.memory_cost(c)).sum::<u64>();
        if memory > settings.memory_budget {
            wanted.truncate(first);
            break;
        }
        for &chunk in &wanted[first..] {
            let Some(child) = tree.children(chunk).next() else {
                continue;
            };
            let cells = cells_away(chunk, child, 1);
            if cells <= settings.detail_distance {
                steps.push(ranked(cells, Selection::AddChildrenOf(chunk)));
            }
        }
    }
    // They are a large share of the nodes, so marking them beats sorting.
    let mut marks = vec![0u64; chunks.len().div_ceil(64)];
    for node in wanted.drain(..) {
        marks[node / 64] |= 1 << (node % 64);
    }
    for (word, mut bits) in marks.into_iter().enumerate() {
        while bits != 0 {
            wanted.push(word * 64 + bits.trailing_zeros() as usize);
            bits &= bits - 1;
        }
    }
    wanted
}
