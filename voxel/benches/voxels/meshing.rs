//! Greedy meshing beside the `binary-greedy-meshing` crate, on the same chunks, on one core.

use std::collections::BTreeSet;

use binary_greedy_meshing as peer;
use lodestone_formats::chunk::Facing;
use lodestone_testkit::bench::Figure;
use lodestone_voxel::{Bounds, Grid, mesh::Padded};

use crate::fastest;

const AROUND: Bounds = Bounds::new([-1; 3], [33; 3]);

pub fn run(grid: &Grid) {
    let chunks = grid.chunks().map(|(position, cells)| {
        let voxel = |cell: [i32; 3]| grid.get([0, 1, 2].map(|a| 32 * position[a] + cell[a]));
        let beyond = |cell: [u32; 3], facing: Facing| {
            voxel([0, 1, 2].map(|axis| cell[axis] as i32 + facing.normal()[axis]))
        };
        // The peer's cells run along z, then x, then y.
        let voxels: Vec<_> = AROUND.cells().map(|[z, x, y]| voxel([x, y, z]).0).collect();
        let opaque = peer::compute_opaque_mask::<32>(&voxels, &BTreeSet::new());
        (Padded::new(cells, beyond, |_| false), voxels, opaque)
    });
    let chunks: Vec<_> = chunks.collect();

    let (ours, quads) = fastest(20, || {
        let quads = chunks.iter().map(|(c, ..)| c.opaque_quads().len() + c.glass_quads().len());
        quads.sum::<usize>()
    });
    let (mut mesher, clear) = (peer::Mesher::<32>::new(), vec![0; 34 * 34]);
    let (theirs, their_quads) = fastest(20, || {
        let quads = chunks.iter().map(|(_, voxels, opaque)| {
            mesher.clear();
            mesher.fast_mesh(voxels, opaque, &clear);
            mesher.quads.iter().map(Vec::len).sum::<usize>()
        });
        quads.sum::<usize>()
    });
    let each = 1e6 / chunks.len() as f64;
    println!("meshing from padded cells and their bit masks: {quads} quads against {their_quads}");
    Figure::new("Meshing a chunk", ours * each, "µs")
        .over("`binary-greedy-meshing`", theirs * each)
        .at_most(1.5);
}
