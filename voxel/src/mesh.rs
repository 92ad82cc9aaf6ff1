//! Greedy meshing of one chunk, on rows of bits.
//!
//! An opaque voxel has a face towards air and glass. A glass voxel has one towards air and towards
//! glass of another material.

use std::ops::Range;

use lodestone_formats::{
    chunk::{CHUNK_SIZE, CHUNK_VOLUME, Face, Facing, Quad},
    world::MaterialId,
};
use lodestone_light::three;

const SIDE: usize = CHUNK_SIZE + 2;
const STRIDES: [usize; 3] = [1, SIDE, SIDE * SIDE];

/// A chunk's cells, and the layer of its neighbours' cells that touches each of its sides.
#[derive(Clone, Debug)]
pub struct Padded {
    cells: Vec<MaterialId>,
    /// Bit `x + 1` of row `(z + 1) × SIDE + y + 1`.
    opaque: Vec<u64>,
    glass: Vec<u64>,
}

impl Padded {
    /// Pads `cells`, which are in the order of [`voxel_index`]. `beyond` gives the material next to
    /// a cell on the chunk's edge, in the direction of the facing.
    ///
    /// [`voxel_index`]: lodestone_formats::chunk::voxel_index
    ///
    /// # Panics
    ///
    /// If there are not [`CHUNK_VOLUME`] cells.
    pub fn new(
        cells: &[MaterialId],
        mut beyond: impl FnMut([u32; 3], Facing) -> MaterialId,
        is_glass: impl Fn(MaterialId) -> bool,
    ) -> Self {
        assert_eq!(cells.len(), CHUNK_VOLUME);
        let mut padded = vec![MaterialId::AIR; SIDE * SIDE * SIDE];
        for (row, cells) in cells.chunks_exact(CHUNK_SIZE).enumerate() {
            let start = place([0, row as i32 % 32, row as i32 / 32]);
            padded[start..][..CHUNK_SIZE].copy_from_slice(cells);
        }
        for facing in Facing::ALL {
            let [n, u, v] = facing.axes();
            let mut cell = [if facing.is_positive() { 31 } else { 0 }; 3];
            for index in 0..32 * 32 {
                (cell[u], cell[v]) = (index % 32, index / 32);
                let mut outside = cell.map(|c| c as i32);
                outside[n] += facing.normal()[n];
                padded[place(outside)] = beyond(cell, facing);
            }
        }
        let (mut opaque, mut glass) = (Vec::new(), Vec::new());
        for row in padded.chunks_exact(SIDE) {
            let (mut filled, mut clear, mut x) = (0, 0, 0);
            for run in row.chunk_by(|a, b| a == b) {
                if run[0] != MaterialId::AIR {
                    let bits = ((1 << run.len()) - 1) << x;
                    filled |= bits;
                    clear |= if is_glass(run[0]) { bits } else { 0 };
                }
                x += run.len();
            }
            opaque.push(filled & !clear);
            glass.push(clear);
        }
        Self { cells: padded, opaque, glass }
    }

    /// The material of `cell`, whose coordinates are from -1 to 32.
    pub(crate) fn material(&self, cell: [i32; 3]) -> MaterialId {
        self.cells[place(cell)]
    }

    /// Which cells of a row stop light: bit `x + 1`, for `x`, `y` and `z` from -1 to 32.
    pub(crate) fn opaque_row(&self, y: i32, z: i32) -> u64 {
        self.opaque[(z + 1) as usize * SIDE + (y + 1) as usize]
    }

    /// The opaque faces, sorted.
    pub fn faces(&self) -> Vec<Face> {
        let mut faces = Vec::new();
        for facing in Facing::ALL {
            let layers = self.exposed(facing, &self.opaque, &self.opaque);
            for (row, &bits) in layers.as_flattened().iter().enumerate() {
                for u in set_bits(bits) {
                    let cell = cell_at(facing, row / 32, u, row % 32);
                    faces.push(Face::new(cell.map(|c| c as i32), facing));
                }
            }
        }
        faces
    }

    /// The opaque quads, sorted by facing and layer, with their patches of corners end to end.
    pub fn opaque_quads(&self) -> Vec<Quad> {
        let mut quads = Vec::with_capacity(1024);
        let mut corners = 0;
        for facing in Facing::ALL {
            let mut layers = self.exposed(facing, &self.opaque, &self.opaque);
            self.merge(facing, &mut layers, |cell, size, material| {
                quads.push(Quad::new(cell, size, facing, material, corners));
                corners += (size[0] + 1) * (size[1] + 1);
            });
        }
        quads
    }

    /// The quads of glass.
    pub fn glass_quads(&self) -> Vec<Quad> {
        let mut quads = Vec::new();
        if self.glass.iter().all(|&row| row == 0) {
            return quads;
        }
        for facing in Facing::ALL {
            let mut layers = self.exposed(facing, &self.glass, &self.opaque);
            for (row, bits) in layers.as_flattened_mut().iter_mut().enumerate() {
                for u in set_bits(*bits) {
                    let cell = cell_at(facing, row / 32, u, row % 32).map(|c| c as i32);
                    let next = three(|axis| cell[axis] + facing.normal()[axis]);
                    *bits ^= u32::from(self.material(cell) == self.material(next)) << u;
                }
            }
            self.merge(facing, &mut layers, |cell, size, material| {
                quads.push(Quad::new(cell, size, facing, material, 0));
            });
        }
        quads
    }

    /// Bit `u` of row `v` of each layer: the cells of `filled` that `hiding` does not cover.
    fn exposed(&self, facing: Facing, filled: &[u64], hiding: &[u64]) -> [[u32; 32]; 32] {
        let [dx, dy, dz] = facing.normal();
        let mut layers = [[0; 32]; 32];
        for z in 0..32 {
            let start = (z + 1) * SIDE + 1;
            let next = start.wrapping_add_signed(dz as isize * SIDE as isize + dy as isize);
            let (filled, hiding) = (&filled[start..][..32], &hiding[next..][..32]);
            let rows: [u32; 32] =
                std::array::from_fn(|y| (filled[y] >> 1 & !(hiding[y] >> (1 + dx))) as u32);
            match facing.axes()[0] {
                0 => for_each_bit(&rows, |x, y| layers[x][z] |= 1 << y),
                1 => for_each_bit(&rows, |x, y| layers[y][x] |= 1 << z),
                _ => layers[z] = rows,
            }
        }
        layers
    }

    /// Takes rectangles of one material out of `layers`: as wide as they go, then as tall.
    fn merge(
        &self,
        facing: Facing,
        layers: &mut [[u32; 32]; 32],
        mut emit: impl FnMut([u32; 3], [u32; 2], MaterialId),
    ) {
        let [along_n, along_u, along_v] = facing.axes().map(|axis| STRIDES[axis]);
        for (layer, rows) in layers.iter_mut().enumerate() {
            let cells = &self.cells[place([0; 3]) + layer * along_n..];
            let material_at = |u: usize, v: usize| cells[u * along_u + v * along_v];
            let mut pending = (0..32).fold(0, |bits, v| bits | u32::from(rows[v] != 0) << v);
            while pending != 0 {
                let v = pending.trailing_zeros() as usize;
                while rows[v] != 0 {
                    let u = rows[v].trailing_zeros() as usize;
                    let material = material_at(u, v);
                    let matching = |us: Range<usize>, v| {
                        us.take_while(|&u| material_at(u, v) == material).count()
                    };
                    let run = (rows[v] >> u).trailing_ones() as usize;
                    let width = 1 + matching(u + 1..u + run, v);
                    let bits = u32::MAX >> (32 - width) << u;
                    rows[v] ^= bits;
                    let mut end = v + 1;
                    while end < 32
                        && rows[end] & bits == bits
                        && matching(u..u + width, end) == width
                    {
                        rows[end] ^= bits;
                        end += 1;
                    }
                    let size = [width as u32, (end - v) as u32];
                    emit(cell_at(facing, layer, u, v), size, material);
                }
                pending &= pending - 1;
            }
        }
    }
}

fn place(cell: [i32; 3]) -> usize {
    (0..3).map(|a| (cell[a] + 1) as usize * STRIDES[a]).sum()
}

fn cell_at(facing: Facing, layer: usize, u: usize, v: usize) -> [u32; 3] {
    let [n, u, v] = [layer, u, v].map(|c| c as u32);
    match facing.axes()[0] {
        0 => [n, u, v],
        1 => [v, n, u],
        _ => [u, v, n],
    }
}

fn set_bits(mut bits: u32) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        let lowest = (bits != 0).then(|| bits.trailing_zeros() as usize);
        bits &= bits.wrapping_sub(1);
        lowest
    })
}

/// Calls `visit` with the column and the row of each set bit.
fn for_each_bit(rows: &[u32; 32], mut visit: impl FnMut(usize, usize)) {
    for (row, &bits) in rows.iter().enumerate() {
        set_bits(bits).for_each(|column| visit(column, row));
    }
}
