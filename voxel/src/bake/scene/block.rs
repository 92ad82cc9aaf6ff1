//! One chunk's voxels in packed form, which is the input of a bake.

use lodestone_formats::{
    BlobHash, FormatError,
    chunk::{CHUNK_SIZE, CHUNK_VOLUME, Chunk, NewChunk},
    world::MaterialId,
};

use crate::{
    Bounds,
    bake::{
        arrays::{self, Arrays},
        task::Output,
    },
};

/// The voxels of one chunk. Cloning shares the bytes.
#[derive(Clone, Debug)]
pub struct Block {
    pub(crate) chunk: Chunk,
    pub(crate) hash: BlobHash,
    /// The number of cells that are not air.
    pub(crate) count: u32,
    /// The box around those cells, counted from the corner of the chunk.
    pub(crate) extent: Bounds,
}

impl Block {
    /// Packs cells that are in the order of [`voxel_index`](lodestone_formats::chunk::voxel_index).
    ///
    /// # Panics
    ///
    /// If there are not [`CHUNK_VOLUME`] of them.
    pub fn pack(cells: Vec<MaterialId>) -> Vec<u8> {
        assert_eq!(cells.len(), CHUNK_VOLUME);
        let (mut count, mut extent) = (0, Bounds::default());
        for (row, cells) in cells.chunks_exact(CHUNK_SIZE).enumerate() {
            let bits = row_bits(cells, |cell| cell != MaterialId::AIR);
            let (y, z) = (row as i32 % 32, row as i32 / 32);
            let (first, end) = (bits.trailing_zeros(), 32 - bits.leading_zeros());
            count += bits.count_ones() as i32;
            extent = extent.union(Bounds::new([first as i32, y, z], [end as i32, y + 1, z + 1]));
        }
        let chunk = NewChunk { voxels: cells, ..NewChunk::default() };
        let summary = [[count, 0, 0], extent.min, extent.max];
        arrays::join(&[bytemuck::bytes_of(&summary), &write(&chunk)])
    }

    /// Reads what [`Block::pack`] gave.
    pub fn new(packed: Output) -> Result<Self, FormatError> {
        let arrays = Arrays::from(packed);
        let &[[count, ..], min, max] = arrays.get::<[i32; 3]>(0) else {
            return Err(FormatError::damaged("it is not a block of voxels"));
        };
        Ok(Self {
            chunk: Chunk::parse(arrays.share(1))?,
            hash: arrays.hash,
            count: count as u32,
            extent: Bounds::new(min, max),
        })
    }

    pub(crate) fn of(cells: Vec<MaterialId>) -> Self {
        Self::new(Self::pack(cells).into()).expect("a block reads what it packed")
    }
}

/// One bit for each of a row's cells.
pub(crate) fn row_bits(row: &[MaterialId], is_set: impl Fn(MaterialId) -> bool) -> u32 {
    row.iter().enumerate().fold(0, |bits, (x, &cell)| bits | u32::from(is_set(cell)) << x)
}

/// The blob of `chunk`.
pub(crate) fn write(chunk: &NewChunk) -> Vec<u8> {
    chunk.to_blob().expect("a chunk is far below 4 GiB")
}
