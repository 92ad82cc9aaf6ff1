//! Finds the number of the face that a ray has hit.

use lodestone_formats::chunk::{Face, Facing};

/// The layers of faces in a chunk: 32 for each facing.
const LAYERS: usize = 6 * 32;

/// The low bits of an entry, which hold the face's number.
const NUMBER_BITS: u32 = 22;

/// The faces of one chunk, layer by layer.
#[derive(Debug)]
pub struct FaceIndex {
    /// Where each layer's entries start.
    pub(crate) starts: [u32; LAYERS + 1],
    /// A face's place in its layer, above its number. Sorted within each layer.
    pub(crate) entries: Vec<u32>,
}

impl FaceIndex {
    /// Numbers `faces` in the order in which they are given.
    pub fn new(faces: &[Face]) -> Self {
        let keyed = faces.iter().zip(0..).map(|(face, number)| {
            let [layer, place] = key(face.cell(), face.facing());
            u64::from(layer) << 32 | u64::from(place << NUMBER_BITS | number)
        });
        let mut keyed: Vec<_> = keyed.collect();
        keyed.sort_unstable();
        let start = |layer| keyed.partition_point(|key| key >> 32 < layer as u64) as u32;
        Self {
            starts: std::array::from_fn(start),
            entries: keyed.iter().map(|&key| key as u32).collect(),
        }
    }

    /// The number of a voxel's face. The coordinates of `cell` are taken modulo 32.
    #[inline]
    pub fn find(&self, cell: [i32; 3], facing: Facing) -> Option<u32> {
        let [layer, place] = key(cell, facing);
        let [start, end] = [layer, layer + 1].map(|layer| self.starts[layer as usize] as usize);
        let entries = &self.entries[start..end];
        let found = entries.binary_search_by_key(&place, |entry| entry >> NUMBER_BITS).ok()?;
        Some(entries[found] & ((1 << NUMBER_BITS) - 1))
    }
}

/// A face's layer, and its place in that.
#[inline]
fn key(cell: [i32; 3], facing: Facing) -> [u32; 2] {
    let [n, u, v] = facing.axes().map(|axis| cell[axis] as u32 & 31);
    [(facing as u32) << 5 | n, v << 5 | u]
}
