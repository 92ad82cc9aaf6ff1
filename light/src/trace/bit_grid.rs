//! One bit for each cell of a box.

use lodestone_formats::chunk::{CHUNK_SIZE, Facing, Rows};

use super::Hit;
use crate::{Bounds, bounds::three};

/// Which cells of a box stop rays.
#[derive(Clone, Debug)]
pub struct BitGrid {
    bounds: Bounds,
    strides: [i32; 3],
    /// Never empty.
    words: Vec<u32>,
}

impl BitGrid {
    /// The most cells that a grid can have.
    pub const MAX_CELLS: u64 = u32::MAX as u64;

    /// A grid with no cell set.
    ///
    /// # Panics
    ///
    /// If `bounds` is under two cells along an axis, or has more than [`BitGrid::MAX_CELLS`].
    pub fn new(bounds: Bounds) -> Self {
        let size = bounds.size();
        assert!(size.iter().all(|&len| len >= 2) && bounds.volume() <= Self::MAX_CELLS);
        Self {
            bounds,
            strides: [1, size[0] as i32, (size[0] * size[1]) as i32],
            words: vec![0; bounds.volume() as usize / 32 + 2],
        }
    }

    /// The number of `cell`, which must be inside.
    #[inline]
    pub fn index(&self, cell: [i32; 3]) -> u32 {
        debug_assert!(self.bounds.contains(cell));
        let offset = |axis: usize| (cell[axis] - self.bounds.min[axis]) as u32;
        offset(0) + offset(1) * self.strides[1] as u32 + offset(2) * self.strides[2] as u32
    }

    /// The cell with this number.
    #[inline]
    pub fn cell(&self, index: u32) -> [i32; 3] {
        let [_, row, slab] = self.strides.map(|stride| stride as u32);
        let offset = [index % slab % row, index % slab / row, index / slab];
        three(|axis| self.bounds.min[axis] + offset[axis] as i32)
    }

    /// Sets the cells from `first` along +X whose bits are set in `row`.
    pub fn set_row(&mut self, first: [i32; 3], row: u32) {
        self.set_from(self.index(first) as usize, row);
    }

    /// Sets the cells of a chunk whose lowest voxel is `origin`.
    pub(crate) fn set_chunk(&mut self, origin: [i32; 3], rows: &Rows) {
        let first = self.index(origin) as usize;
        let [_, along_y, along_z] = self.strides.map(|stride| stride as usize);
        for (z, rows) in rows.chunks_exact(CHUNK_SIZE).enumerate() {
            for (y, &row) in rows.iter().enumerate() {
                self.set_from(first + y * along_y + z * along_z, row);
            }
        }
    }

    #[inline]
    fn set_from(&mut self, index: usize, row: u32) {
        let bits = u64::from(row) << (index % 32);
        self.words[index / 32] |= bits as u32;
        self.words[index / 32 + 1] |= (bits >> 32) as u32;
    }

    /// Whether the cell with this number is set. Those past the end are not.
    #[inline]
    pub fn get(&self, index: u32) -> bool {
        let word = self.words.get(index as usize / 32);
        word.is_some_and(|word| word >> (index % 32) & 1 != 0)
    }

    /// The face through which a ray entered the cell that it hit.
    #[inline]
    pub(crate) fn facing(&self, hit: Hit) -> Facing {
        let stride = hit.step.abs();
        let axis = usize::from(stride > 1) + usize::from(stride > self.strides[1]);
        Facing::ALL[2 * axis + usize::from(hit.step > 0)]
    }

    pub(crate) fn strides(&self) -> [i32; 3] {
        self.strides
    }

    /// The last word is always zero, so a read that is clamped to it finds nothing.
    pub fn words(&self) -> &[u32] {
        &self.words
    }
}
