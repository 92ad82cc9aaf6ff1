//! The coarsen pass: makes a chunk of a coarser level from the eight finer chunks that it covers.
//!
//! A coarse cell is solid if any of its eight finer cells is, so each level encloses the finer
//! ones. On the chunk's sides a cell keeps its face, unless everything behind that face was hidden
//! at the finer level. Together these two rules leave no crack between neighbours, whatever their
//! levels.

use lodestone_formats::{
    chunk::{CHUNK_VOLUME, Chunk, Face, Facing, NewChunk, SunShare, voxel_index},
    world::MaterialId,
};
use lodestone_light::{GroupLight, rgb};

use crate::{
    Bounds,
    bake::scene::{block, materials::Materials},
    mesh::Padded,
};

const FINE: Bounds = Bounds::new([0; 3], [64; 3]);
const NONE: u32 = u32::MAX;

/// The eight finer chunks as one grid of 64³ cells. The child at x, y, z has the number `x + 2y +
/// 4z`.
struct FineGrid<'a> {
    materials: &'a Materials,
    cells: Vec<MaterialId>,
    /// A bit for each facing in which a cell has a face, opaque or glass.
    exposed: Vec<u8>,
    /// For a cell with opaque faces, its row of `faces`.
    rows: Vec<u32>,
    /// By facing: the child, shifted left by 24, and the face's number in it.
    faces: Vec<[u32; 6]>,
}

/// The blob of the chunk that covers `children`.
pub(crate) fn coarsen(children: &[Option<Chunk>; 8], materials: &Materials) -> Vec<u8> {
    // Choose a material for each coarse cell.
    let finer = FineGrid::new(children, materials);
    let cells: Vec<_> =
        Bounds::new([0; 3], [32; 3]).cells().map(|cell| finer.material(cell)).collect();
    // Mesh them. The neighbours are not known, so a side's cell gets a face by pretending that air
    // lies beyond it.
    let beyond = |cell: [u32; 3], facing| {
        let own = cells[voxel_index(cell)];
        if own != MaterialId::AIR && finer.shows(cell.map(|c| c as i32), facing, own) {
            MaterialId::AIR
        } else {
            own
        }
    };
    let padded = Padded::new(&cells, beyond, |id| materials.is_glass(id));
    let opaque = padded.opaque_quads();

    // Give each face the mean light of the finer faces that it replaces.
    let faces: Vec<_> = opaque.iter().flat_map(|quad| quad.faces()).collect();
    let (mut light, mut sun) = (GroupLight::new(faces.len()), Vec::new());
    let arrays = children.each_ref().map(|child| {
        let groups = child.iter().flat_map(|child| child.groups().map(|g| (g, child.light(g))));
        let groups: Vec<_> = groups.filter(|(_, light)| !light.is_empty()).collect();
        (groups, child.as_ref().map_or(&[][..], Chunk::sun))
    });
    let mut sources = Vec::new();
    for (number, &face) in faces.iter().enumerate() {
        finer.sources(face, &mut sources);
        let (mut share, weight) = (rgb::BLACK, 1.0 / sources.len() as f32);
        for &source in &sources {
            let ((groups, shares), index) = (&arrays[source as usize >> 24], source & 0xff_ffff);
            for &(group, values) in groups {
                let sum = &mut light.group_mut(group)[number];
                rgb::add_scaled(sum, values[index as usize].rgb(), weight);
            }
            if let Some(stored) = shares.get(index as usize) {
                rgb::add_scaled(&mut share, stored.rgb(), weight);
            }
        }
        sun.push(SunShare::new(share));
    }
    block::write(&NewChunk {
        glass: padded.glass_quads(),
        voxels: cells,
        opaque,
        sun,
        light: light.encode(),
        ..NewChunk::default()
    })
}

fn index(cell: [i32; 3]) -> usize {
    (cell[0] | cell[1] << 6 | cell[2] << 12) as usize
}

/// The eight finer cells of a coarse one.
fn eight(cell: [i32; 3]) -> [usize; 8] {
    let first = index(cell.map(|c| 2 * c));
    [0, 1, 64, 65, 4096, 4097, 4160, 4161].map(|offset| first + offset)
}

/// The four pairs of finer cells that lie behind a coarse face, the outer one first.
fn columns(cell: [i32; 3], facing: Facing) -> [[usize; 2]; 4] {
    let [n, u, v] = facing.axes().map(|axis| 1 << (6 * axis));
    let depths = if facing.is_positive() { [n, 0] } else { [0, n] };
    [0, u, v, u + v].map(|across| depths.map(|depth| eight(cell)[0] + across + depth))
}

impl<'a> FineGrid<'a> {
    fn new(children: &[Option<Chunk>; 8], materials: &'a Materials) -> Self {
        let volume = 8 * CHUNK_VOLUME;
        let mut finer = Self {
            materials,
            cells: vec![MaterialId::AIR; volume],
            exposed: vec![0; volume],
            rows: vec![NONE; volume],
            faces: Vec::new(),
        };
        for (number, (child, place)) in children.iter().zip(FINE.blocks(32).cells()).enumerate() {
            let Some(child) = child else { continue };
            let first = index(place.map(|c| 32 * c));
            for (row, cells) in child.voxels().chunks_exact(32).enumerate() {
                let start = first + index([0, row as i32 % 32, row as i32 / 32]);
                finer.cells[start..][..32].copy_from_slice(cells);
            }
            let faces = child.quads().iter().flat_map(|quad| quad.faces());
            for (nth, face) in faces.enumerate() {
                let (cell, facing) = (first + index(face.cell()), face.facing() as usize);
                finer.exposed[cell] |= 1 << facing;
                if nth < child.face_count() {
                    if finer.rows[cell] == NONE {
                        finer.rows[cell] = finer.faces.len() as u32;
                        finer.faces.push([NONE; 6]);
                    }
                    finer.faces[finer.rows[cell] as usize][facing] = (number << 24 | nth) as u32;
                }
            }
        }
        finer
    }

    fn is_opaque(&self, cell: usize) -> bool {
        self.cells[cell] != MaterialId::AIR && !self.materials.is_glass(self.cells[cell])
    }

    /// The material of a coarse cell: the one with the most exposed faces among its finer cells,
    /// where top faces count most. Any opaque material beats glass.
    fn material(&self, cell: [i32; 3]) -> MaterialId {
        let cells = eight(cell);
        let ids = cells.map(|cell| self.cells[cell]);
        if ids.iter().all(|&id| id == ids[0]) {
            return ids[0];
        }
        let votes = cells.map(|cell| {
            let top = self.exposed[cell] >> Facing::PosY as u8 & 1;
            1 + 8 * self.exposed[cell].count_ones() + 16 * u32::from(top)
        });
        let rank = |&nth: &usize| {
            let same = (0..8).filter(|&other| ids[other] == ids[nth]);
            let votes: u32 = same.map(|other| votes[other]).sum();
            (self.is_opaque(cells[nth]), ids[nth] != MaterialId::AIR, votes)
        };
        ids[(0..8).max_by_key(rank).unwrap_or(0)]
    }

    /// Whether a face on the chunk's side can be seen past a finer neighbour.
    fn shows(&self, cell: [i32; 3], facing: Facing, material: MaterialId) -> bool {
        let exposed = |cell: usize| self.exposed[cell] >> facing as u8 & 1 != 0;
        let columns = columns(cell, facing);
        if self.materials.is_glass(material) {
            // A wall across a lake would filter the view a second time.
            columns.as_flattened().iter().any(|&cell| exposed(cell))
        } else {
            columns.iter().any(|&[outer, _]| !self.is_opaque(outer) || exposed(outer))
        }
    }

    /// Lists the finer faces whose light a coarse face takes: those directly behind it, or if there
    /// are none, any in its cell.
    fn sources(&self, face: Face, sources: &mut Vec<u32>) {
        let faces_of = |cell: usize| self.faces.get(self.rows[cell] as usize);
        sources.clear();
        for column in columns(face.cell(), face.facing()) {
            let first = column.into_iter().find(|&cell| self.is_opaque(cell));
            sources.extend(first.and_then(faces_of).map(|f| f[face.facing() as usize]));
        }
        sources.retain(|&source| source != NONE);
        if sources.is_empty() {
            let all = eight(face.cell()).into_iter().filter_map(faces_of).flatten();
            sources.extend(all.filter(|&&source| source != NONE));
        }
    }
}
