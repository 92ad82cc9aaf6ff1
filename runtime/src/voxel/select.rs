//! Which chunks a camera wants, and which of those are drawn.
//!
//! Chunks are numbered by their place in the world's list, and positions are in voxels.

use std::{
    cmp::Reverse,
    collections::{BTreeMap, BinaryHeap},
};

use glam::{IVec3, Vec3};
use lodestone_formats::{
    chunk::CHUNK_SIZE,
    world::{ChunkEntry, ChunkKey, MAX_LEVEL},
};

use super::{StreamSettings, World};

/// Each chunk under the next coarser one that covers it.
#[derive(Debug)]
pub(super) struct Tree {
    roots: Vec<usize>,
    children: BTreeMap<usize, Vec<usize>>,
}

impl Tree {
    /// `chunks` is sorted by key.
    pub fn new(chunks: &[ChunkEntry]) -> Self {
        let mut roots = Vec::new();
        let mut children = BTreeMap::<_, Vec<_>>::new();
        let coarsest = chunks.last().map_or(0, |c| c.key.level.min(MAX_LEVEL));
        let above = |key: &ChunkKey| (key.level < coarsest).then(|| key.parent());
        for (index, chunk) in chunks.iter().enumerate() {
            let parent = std::iter::successors(above(&chunk.key), above)
                .find_map(|key| chunks.binary_search_by_key(&key, |c| c.key).ok());
            match parent {
                Some(parent) => children.entry(parent).or_default().push(index),
                None => roots.push(index),
            }
        }
        Self { roots, children }
    }

    fn children(&self, chunk: usize) -> &[usize] {
        self.children.get(&chunk).map_or(&[], Vec::as_slice)
    }

    /// Whether no coarser chunk can stand in for this one.
    pub fn is_root(&self, chunk: usize) -> bool {
        self.roots.binary_search(&chunk).is_ok()
    }

    /// The resident chunks that show each place once, as finely as can be done without a hole.
    pub fn drawn(&self, is_resident: impl Fn(usize) -> bool) -> Vec<usize> {
        let mut drawn = Vec::new();
        for &root in &self.roots {
            self.cover(root, &is_resident, &mut drawn);
        }
        drawn.sort_unstable();
        drawn
    }

    /// Adds what there is to draw of `chunk`'s space, and says whether that is all of it.
    fn cover(
        &self,
        chunk: usize,
        is_resident: &impl Fn(usize) -> bool,
        drawn: &mut Vec<usize>,
    ) -> bool {
        let start = drawn.len();
        let children = self.children(chunk);
        let mut whole = !children.is_empty();
        for &child in children {
            whole &= self.cover(child, is_resident, drawn);
        }
        if !whole && is_resident(chunk) {
            drawn.truncate(start);
            drawn.push(chunk);
            return true;
        }
        whole
    }
}

/// The bytes that a loaded chunk takes: its blob, its mixed light, and the renderer's copy.
pub(super) fn memory_cost(chunk: &ChunkEntry) -> u64 {
    u64::from(chunk.blob_bytes) + 2 * u64::from(chunk.gpu_bytes)
}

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
enum Step {
    AddRoot(usize),
    AddChildrenOf(usize),
}

/// The chunks that should be loaded, sorted.
///
/// The coarsest level comes first, since a hole is worse than any lack of detail. Other steps are
/// taken in order of their distance counted in their own cells, which is the order of size on
/// screen, until memory runs out. A parent stays loaded with its children, to stand in for them at
/// once when the camera leaves.
pub(super) fn wanted(
    world: &World,
    settings: &StreamSettings,
    eye: Vec3,
    is_held: impl Fn(usize) -> bool,
) -> Vec<usize> {
    let (tree, chunks) = (&world.tree, &world.descriptor().chunks);
    let view_distance = settings.view_distance / world.descriptor().voxel_size;
    // How many of `member`'s cells lie between the eye and `chunk`.
    let cells_away = |chunk: usize, member: usize| {
        let cells = distance(chunks[chunk].key, eye) / chunks[member].key.cell_size() as f32;
        cells - settings.hysteresis * f32::from(is_held(member))
    };
    let ranked = |cells: f32, step| {
        let is_stand_in = matches!(step, Step::AddRoot(root) if chunks[root].key.level > 0);
        Reverse((!is_stand_in, (cells * 16.0) as i64, step))
    };

    let mut steps: BinaryHeap<_> = (tree.roots.iter())
        .map(|&root| (root, cells_away(root, root)))
        .filter(|&(root, cells)| cells * chunks[root].key.cell_size() as f32 <= view_distance)
        .map(|(root, cells)| ranked(cells, Step::AddRoot(root)))
        .collect();
    let mut wanted = Vec::new();
    let mut memory = 0;
    while let Some(Reverse((_, _, step))) = steps.pop() {
        let added = match &step {
            Step::AddRoot(root) => std::slice::from_ref(root),
            Step::AddChildrenOf(parent) => tree.children(*parent),
        };
        memory += added.iter().map(|&c| memory_cost(&chunks[c])).sum::<u64>();
        if memory > settings.memory_budget {
            break;
        }
        wanted.extend(added);
        for &chunk in added {
            let Some(&child) = tree.children(chunk).first() else {
                continue;
            };
            let cells = cells_away(chunk, child);
            if cells <= settings.detail_distance {
                steps.push(ranked(cells, Step::AddChildrenOf(chunk)));
            }
        }
    }
    wanted.sort_unstable();
    wanted
}
