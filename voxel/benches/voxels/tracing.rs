//! Cosine-weighted rays from the cave's inner faces, with each instruction set, on all cores.

use lodestone_formats::{chunk::Facing, world::MaterialId};
use lodestone_voxel::{
    Bounds, Grid,
    bake::Threads,
    trace::{BitGrid, Hit, Instructions, Ray, Rays, Tracer},
};

use crate::{beside_scalar, cave::BOUNDS, fastest};

pub fn run(grid: &Grid) {
    let mut bits = BitGrid::new(BOUNDS.grow(2));
    for cell in BOUNDS.cells().filter(|&c| grid.get(c) != MaterialId::AIR) {
        bits.set_row(cell, 1);
    }
    let batches = batches(&bits);
    let (rays, threads) = (batches.len() * batches[0].len(), Threads::default().0);
    println!("tracing {rays} rays on {threads} threads");
    let (mut scalar, mut times) = (None, Vec::new());
    for instructions in Instructions::available() {
        let mut hits = vec![Vec::<Hit>::new(); batches.len()];
        let share = batches.len().div_ceil(threads);
        let (seconds, ()) = fastest(5, || {
            std::thread::scope(|scope| {
                for (batches, hits) in batches.chunks(share).zip(hits.chunks_mut(share)) {
                    let (mut tracer, bits) = (Tracer::new(instructions), &bits);
                    let work = batches.iter().zip(hits);
                    scope.spawn(move || work.for_each(|(r, hits)| tracer.trace(bits, r, hits)));
                }
            });
        });
        let scalar_hits = scalar.get_or_insert_with(|| hits.clone());
        times.push((instructions.name(), seconds));
        assert!(hits == *scalar_hits, "the hits differ from the scalar ones");
        println!(
            "  {:8} {:6.1} million rays a second",
            instructions.name(),
            rays as f64 / seconds / 1e6,
        );
    }
    beside_scalar(&format!("Tracing {rays} rays"), &times, 2.2);
}

/// 64 rays from every eighth face that looks into the world, in batches as a bake makes them.
fn batches(bits: &BitGrid) -> Vec<Rays> {
    let mut random = fastrand::Rng::with_seed(2);
    let chunks = BOUNDS.blocks(32).cells();
    let cells = chunks.flat_map(|chunk| Bounds::of_cell(chunk).scale(32).cells());
    let open = cells.filter(|&cell| !bits.get(bits.index(cell)));
    let faces = open.flat_map(|cell| Facing::ALL.map(|facing| (cell, facing)));
    let faces = faces.filter(|(cell, facing)| {
        bits.get(bits.index([0, 1, 2].map(|axis| cell[axis] - facing.normal()[axis])))
    });
    let faces: Vec<_> = faces.step_by(8).collect();
    let batches = faces.chunks_exact(16).map(|faces| {
        let mut rays = Rays::default();
        for &(cell, facing) in faces.iter().flat_map(|face| [face; 64]) {
            let [n, u, v] = facing.axes();
            let (radius, angle) = (random.f32().sqrt(), std::f32::consts::TAU * random.f32());
            let (mut origin, mut direction) = ([random.f32(); 3], [0.0; 3]);
            (origin[n], origin[u]) = (f32::from(!facing.is_positive()), random.f32());
            direction[n] = facing.normal()[n] as f32 * (1.0 - radius * radius).sqrt();
            (direction[u], direction[v]) = (radius * angle.cos(), radius * angle.sin());
            let exits = [0, 1, 2].map(|a| {
                let side = if direction[a] < 0.0 { BOUNDS.min } else { BOUNDS.max };
                (((side[a] - cell[a]) as f32 - origin[a]) / direction[a]).abs()
            });
            rays.push(Ray {
                cell: bits.index(cell),
                origin,
                direction,
                length: exits.into_iter().fold(f32::MAX, f32::min),
            });
        }
        rays
    });
    batches.collect()
}
