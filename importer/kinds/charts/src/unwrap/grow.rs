//! Gathers faces into pieces that can each be seen from one direction, and projects them along it.
//!
//! A projection cannot fail or fold a face over, takes linear time, and leaves flat surfaces exact. Curved
//! ones get more seams than unfolding would give them, and those are stitched.

use glam::DVec3;

use super::pieces::Pieces;
use crate::{NONE, surface::edges_of};

/// The cosine of 42°: a piece grows over faces that lean no further from its first.
const GROWN: f64 = 0.74;
/// The cosine of 60°: a smaller piece joins it if no face leans further. Texels are then at most twice as long.
const JOINED: f64 = 0.5;
/// The same for a piece of less than a texel, whose stretch cannot show.
const JOINED_SPECK: f64 = 0.15;

/// Makes pieces of the faces that are in none yet.
pub fn grow(pieces: &mut Pieces<'_>) -> Vec<Vec<u32>> {
    let surface = pieces.surface;
    let leans_less = |face: u32, axis: DVec3, least: f64| {
        let face = &surface.faces[face as usize];
        face.is_sliver || face.normal.dot(axis) >= least
    };

    // Large faces go first, so that the flat sides of a shape take its bevels and not the other way round.
    let is_free = |&face: &u32| pieces.labels[face as usize] == NONE;
    let mut seeds: Vec<u32> = surface.lit_faces().filter(is_free).collect();
    seeds.sort_by(|&a, &b| {
        surface.faces[b as usize].area.total_cmp(&surface.faces[a as usize].area)
    });
    let (mut grown, mut axes) = (Vec::new(), Vec::new());
    let mut piece_of = vec![NONE; surface.faces.len()];
    for seed in seeds {
        if pieces.labels[seed as usize] == NONE {
            let axis = surface.faces[seed as usize].normal;
            let members = pieces.flood(seed, |pieces, edge, face| {
                surface.edges[edge as usize].is_smooth
                    && pieces.labels[face as usize] == NONE
                    && leans_less(face, axis, GROWN)
            });
            members.iter().for_each(|&face| piece_of[face as usize] = grown.len() as u32);
            axes.push(steadiest_axis(pieces, &members, axis));
            grown.push(members);
        }
    }

    // Scraps are left between the pieces of a curved surface. Each joins the neighbour that suits it best.
    let areas: Vec<f64> = grown.iter().map(|members| pieces.area(members)).collect();
    let mut order: Vec<usize> = (0..grown.len()).collect();
    order.sort_by(|&a, &b| areas[a].total_cmp(&areas[b]));
    for piece in order {
        let edges = grown[piece].iter().flat_map(|&face| edges_of(face));
        let smooth = edges.map(|edge| surface.edges[edge as usize]).filter(|edge| edge.is_smooth);
        let others = smooth.map(|edge| piece_of[edge.across as usize / 3] as usize);
        let larger =
            others.filter(|&other| areas.get(other).is_some_and(|&area| area > areas[piece]));
        let alignment = |other: usize| axes[other].dot(axes[piece]);
        let Some(host) = larger.max_by(|&a, &b| alignment(a).total_cmp(&alignment(b))) else {
            continue;
        };
        let least = if areas[piece] < 1.0 { JOINED_SPECK } else { JOINED };
        if grown[piece].iter().all(|&face| leans_less(face, axes[host], least)) {
            let members = std::mem::take(&mut grown[piece]);
            members.iter().for_each(|&face| piece_of[face as usize] = host as u32);
            grown[host].extend(members);
        }
    }

    for (members, &axis) in grown.iter().zip(&axes) {
        pieces.project(members, axis);
    }
    grown.retain(|members| !members.is_empty());
    grown
}

/// The mean normal of `members`, which stretches them least, unless some face leans too far from it.
fn steadiest_axis(pieces: &Pieces<'_>, members: &[u32], seed: DVec3) -> DVec3 {
    let faces = members.iter().map(|&face| &pieces.surface.faces[face as usize]);
    let mean = faces.clone().map(|face| face.normal * face.area).sum::<DVec3>().normalize_or(seed);
    let suits = faces.filter(|face| !face.is_sliver).all(|face| face.normal.dot(mean) >= JOINED);
    if suits { mean } else { seed }
}
