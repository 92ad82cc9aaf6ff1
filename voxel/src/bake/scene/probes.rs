//! Places a chunk's ambient cubes: four voxels apart near surfaces, and further apart in the open.
//!
//! Ambient cubes are those of Mitchell, McTaggart and Green, "Shading in Valve's Source Engine"
//! (2006).

use lodestone_formats::chunk::{Probe, SunShare};
use lodestone_light::three;

use crate::{Bounds, mesh::Padded};

// A brick of 4³ cells is a `u64` with bit `x + 4y + 16z`.
const X_IS_0: u64 = 0x1111_1111_1111_1111;
const Y_IS_0: u64 = 0x000f_000f_000f_000f;

/// The most separate pockets of one brick that get a probe.
const POCKETS: usize = 4;

pub(crate) fn place(padded: &Padded) -> Vec<Probe> {
    let probe = |cell: [i32; 3], spacing| Probe {
        cell: cell.map(|c| c as u8),
        spacing,
        sun: SunShare::NONE,
    };
    let lattice = |spacing: i32| {
        let cells = Bounds::new([0; 3], [32 / spacing; 3]).cells();
        cells.map(move |cell| cell.map(|c| c * spacing))
    };
    // Light changes slowly in a chunk of open air, so eight probes are enough.
    if !touches_solid(padded, [0; 3], 32) {
        return lattice(16).map(|at| probe(at.map(|c| c + 8), 16)).collect();
    }
    let mut probes = Vec::new();
    for corner in lattice(4) {
        // Away from surfaces, one brick in eight gets a probe.
        if !touches_solid(padded, corner, 4) {
            if corner.iter().all(|c| c % 8 == 4) {
                probes.push(probe(corner, 8));
            }
            continue;
        }
        // Each side of a wall needs a probe of its own, so each separate pocket of air gets one.
        let mut open = open_cells(padded, corner);
        for _ in 0..POCKETS {
            let Some(cell) = most_central(open) else {
                break;
            };
            open &= !pocket(open, cell);
            let offset = [cell % 4, cell / 4 % 4, cell / 16];
            probes.push(probe(three(|a| corner[a] + offset[a]), 4));
        }
    }
    probes
}

/// Whether a cube, or the cells around it, hold anything opaque.
fn touches_solid(padded: &Padded, [x, y, z]: [i32; 3], size: i32) -> bool {
    let columns = ((1 << (size + 2)) - 1) << x;
    (z - 1..=z + size).any(|z| (y - 1..=y + size).any(|y| padded.opaque_row(y, z) & columns != 0))
}

/// The bits of the cells that are not opaque, in the brick with this lowest corner.
fn open_cells(padded: &Padded, [x, y, z]: [i32; 3]) -> u64 {
    (0..16).fold(0, |open, row| {
        let cells = !padded.opaque_row(y + row % 4, z + row / 4) >> (x + 1) & 15;
        open | cells << (4 * row)
    })
}

/// The one of `cells` that is nearest to the brick's centre.
fn most_central(cells: u64) -> Option<i32> {
    let off_centre = |&cell: &i32| {
        let offsets = [cell % 4, cell / 4 % 4, cell / 16].map(|c| (4 * c - 5).pow(2));
        offsets.iter().sum::<i32>()
    };
    let cells = (0..64).filter(|cell| cells >> cell & 1 != 0);
    cells.min_by_key(off_centre)
}

/// The open cells that are joined to `seed` through faces, by a flood fill on all 64 bits at once.
fn pocket(open: u64, seed: i32) -> u64 {
    let mut reached = 1 << seed;
    loop {
        let along_x = (reached << 1 & !X_IS_0) | (reached & !X_IS_0) >> 1;
        let along_y = (reached << 4 & !Y_IS_0) | (reached & !Y_IS_0) >> 4;
        let grown = (reached | along_x | along_y | reached << 16 | reached >> 16) & open;
        if grown == reached {
            return reached;
        }
        reached = grown;
    }
}
