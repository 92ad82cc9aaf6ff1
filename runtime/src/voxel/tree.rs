//! A world's chunks, each under the next coarser one that covers it.
//!
//! Nodes are numbered, and keep their numbers when edits add more. The cooked ones come first, in
//! the order of their keys.

use std::sync::Arc;

use lodestone_formats::{
    chunk::Chunk,
    world::{ChunkEntry, ChunkKey},
};
use rustc_hash::FxHashMap;

use super::ChunkState;

/// A place for a chunk. One that has none is air, and is there to hold children.
#[derive(Clone, Debug)]
pub(super) struct Node {
    pub key: ChunkKey,
    pub cooked: Option<ChunkEntry>,
    /// What edits have made of it, which is shown in place of the cooked chunk.
    pub edited: Option<(Arc<Chunk>, ChunkState)>,
    children: [u32; 8],
    child_count: u8,
}

impl Node {
    pub fn is_air(&self) -> bool {
        self.cooked.is_none() && self.edited.is_none()
    }

    pub fn children(&self) -> impl Iterator<Item = usize> + use<> {
        let children = self.children.into_iter().take(self.child_count.into());
        children.map(|child| child as usize)
    }

    /// The bytes that it takes when loaded: its blob, its mixed light, and the renderer's copy.
    pub fn memory_cost(&self) -> u64 {
        let cooked = self.cooked.map(|it| [it.blob_bytes, it.gpu_bytes]);
        let [blob, gpu] = cooked.unwrap_or_default().map(u64::from);
        blob + 2 * (self.edited.as_ref()).map_or(gpu, |(chunk, _)| chunk.gpu_bytes() as u64)
    }
}

/// What a node has to show.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Shows {
    /// Neither it nor anything under it is wanted.
    Unwanted,
    /// It is yet to arrive.
    Nothing,
    Air,
    Chunk,
}

#[derive(Clone, Debug, Default)]
pub(super) struct Tree {
    pub nodes: Vec<Node>,
    pub roots: Vec<usize>,
    /// The level of the roots.
    pub coarsest: u8,
    by_key: FxHashMap<ChunkKey, usize>,
}

impl Tree {
    /// `chunks` is sorted by key.
    pub fn new(chunks: &[ChunkEntry]) -> Self {
        let mut tree = Self {
            coarsest: chunks.last().map_or(0, |chunk| chunk.key.level),
            ..Self::default()
        };
        for chunk in chunks {
            tree.push(chunk.key, Some(*chunk));
        }
        (0..chunks.len()).for_each(|node| tree.hang(node));
        tree
    }

    pub fn find(&self, key: ChunkKey) -> Option<usize> {
        self.by_key.get(&key).copied()
    }

    /// The node at `key`, which is added with its ancestors if it is not there.
    pub fn ensure(&mut self, key: ChunkKey) -> usize {
        self.find(key).unwrap_or_else(|| {
            let node = self.push(key, None);
            self.hang(node);
            node
        })
    }

    fn push(&mut self, key: ChunkKey, cooked: Option<ChunkEntry>) -> usize {
        self.by_key.insert(key, self.nodes.len());
        self.nodes.push(Node {
            key,
            cooked,
            edited: None,
            children: [0; 8],
            child_count: 0,
        });
        self.nodes.len() - 1
    }

    fn hang(&mut self, node: usize) {
        let key = self.nodes[node].key;
        if key.level >= self.coarsest {
            return self.roots.push(node);
        }
        let parent = self.ensure(key.parent());
        let parent = &mut self.nodes[parent];
        parent.children[usize::from(parent.child_count)] = node as u32;
        parent.child_count += 1;
    }

    /// The chunks that show each place once, as finely as can be done without a hole.
    pub fn drawn(&self, shows: impl Fn(usize) -> Shows) -> Vec<usize> {
        let mut drawn = Vec::new();
        for &root in &self.roots {
            self.cover(root, &shows, &mut drawn);
        }
        drawn
    }

    /// Adds what there is to draw of `node`'s space, and says whether that is all of it.
    fn cover(&self, node: usize, shows: &impl Fn(usize) -> Shows, drawn: &mut Vec<usize>) -> bool {
        let (own, start) = (shows(node), drawn.len());
        if own == Shows::Unwanted {
            return false;
        }
        let mut whole = self.nodes[node].child_count > 0;
        for child in self.nodes[node].children() {
            whole &= self.cover(child, shows, drawn);
        }
        if !whole && own == Shows::Chunk {
            drawn.truncate(start);
            drawn.push(node);
        }
        whole || own != Shows::Nothing
    }
}
