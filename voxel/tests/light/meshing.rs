use std::collections::BTreeSet;

use lodestone_formats::chunk::{Face, Facing, Quad};
use lodestone_voxel::{Bounds, Grid, mesh::Padded};

use crate::scenes::*;

const CHUNK: Bounds = Bounds::new([0; 3], [32; 3]);

fn padded(grid: &Grid) -> Padded {
    let cells: Vec<_> = CHUNK.cells().map(|cell| grid.get(cell)).collect();
    let beyond = |cell: [u32; 3], facing: Facing| {
        grid.get([0, 1, 2].map(|axis| cell[axis] as i32 + facing.normal()[axis]))
    };
    Padded::new(&cells, beyond, |id| id == PANE || id == GLOW)
}

#[test]
fn quads_cover_each_exposed_face_once_with_its_material() {
    let mut random = fastrand::Rng::with_seed(3);
    for longest in [1, 4, 20] {
        let mut grid = Grid::new();
        for _ in 0..20_000 / longest / longest {
            let min = [(); 3].map(|()| random.i32(-3..34));
            let max = min.map(|c| c + random.i32(1..=longest));
            let material = [AIR, ROCK, SOOT, PANE, GLOW][random.usize(..5)];
            grid.fill(Bounds::new(min, max), material);
        }
        let (mut opaque, mut glass) = (BTreeSet::new(), BTreeSet::new());
        for (cell, facing) in CHUNK.cells().flat_map(|c| Facing::ALL.map(|f| (c, f))) {
            let next = grid.get(Bounds::of_cell(cell).shift(facing.normal()).min);
            let own = grid.get(cell);
            if own != AIR && own != next && ![ROCK, SOOT].contains(&next) {
                let set = if [ROCK, SOOT].contains(&own) { &mut opaque } else { &mut glass };
                set.insert((Face::new(cell, facing), own));
            }
        }
        let covered = |quads: Vec<Quad>| {
            let faces = quads.iter().flat_map(|q| q.faces().map(|face| (face, q.material())));
            let mut faces: Vec<_> = faces.collect();
            faces.sort();
            faces
        };
        let padded = padded(&grid);
        assert!(padded.faces().iter().eq(opaque.iter().map(|(face, _)| face)));
        assert!(covered(padded.opaque_quads()).iter().eq(&opaque));
        assert!(covered(padded.glass_quads()).iter().eq(&glass));
    }
}

#[test]
fn a_full_chunk_is_six_quads() {
    let quads = padded(&boxes(&[(CHUNK.min, CHUNK.max, ROCK)])).opaque_quads();
    assert_eq!(quads.iter().map(|q| q.size()).collect::<Vec<_>>(), [[32; 2]; 6]);
}

#[test]
fn a_checkerboard_needs_more_than_sixteen_bits_of_corners() {
    let mut grid = Grid::new();
    for cell in CHUNK.cells().filter(|c| (c[0] + c[1] + c[2]) % 2 == 0) {
        grid.set(cell, ROCK);
    }
    let quads = padded(&grid).opaque_quads();
    assert_eq!(quads.len(), 6 * 32 * 32 * 32 / 2);
    assert_eq!(quads.last().unwrap().first_corner() as usize, 4 * (quads.len() - 1));
}
