//! Cuts pieces until each fits a page, fills its rectangle and has no tangle.

use std::{cmp::Reverse, collections::BinaryHeap};

use glam::DVec2;

use super::{
    outline::Outline,
    pieces::{Pieces, signed_area},
    tangles,
};
use crate::surface::edges_of;

/// A piece that fills less of its rectangle, as a frame or a ring does, packs better in parts.
const MIN_FILL: f64 = 0.4;

pub fn split(pieces: &mut Pieces<'_>, mut waiting: Vec<Vec<u32>>, widest: f64) -> Vec<Vec<u32>> {
    let mut good = Vec::new();
    while let Some(all) = waiting.pop() {
        // A cut may leave a side in several parts.
        let label = pieces.label(&all);
        for seed in all {
            if pieces.labels[seed as usize] != label {
                continue;
            }
            let members = pieces.flood(seed, |pieces, edge, face| {
                pieces.labels[face as usize] == label && pieces.is_uncut(edge)
            });
            if let Some(halves) = cut_to_shape(pieces, &members, widest) {
                waiting.extend(halves);
            } else if let Some(faces) = tangles::find(pieces, &members) {
                waiting.extend(cut_between(pieces, &members, faces));
            } else if is_edge_on(pieces, &members) {
                // Slivers join a piece whichever way they face. Cut off from it, each needs its own view.
                for face in members {
                    pieces.project(&[face], pieces.surface.faces[face as usize].normal);
                    good.push(vec![face]);
                }
            } else {
                good.push(members);
            }
        }
    }
    good
}

fn flat_area(pieces: &Pieces<'_>, members: &[u32]) -> f64 {
    members.iter().map(|&face| signed_area(pieces.flat[face as usize])).sum()
}

fn is_edge_on(pieces: &Pieces<'_>, members: &[u32]) -> bool {
    flat_area(pieces, members) < 0.05 * pieces.area(members)
}

/// Cuts across a piece that is too long or too sparse.
fn cut_to_shape(pieces: &Pieces<'_>, members: &[u32], widest: f64) -> Option<[Vec<u32>; 2]> {
    let outline = Outline::of(members, &pieces.flat);
    let size = outline.size;
    let places = |face: u32| pieces.flat[face as usize].map(|point| outline.place(point).x);
    let padded = flat_area(pieces, members) + 4.0 * size.element_sum();
    let (first, second): (Vec<u32>, Vec<u32>) = if size.x > widest {
        members.iter().partition(|&&face| places(face).iter().all(|&x| x <= widest))
    } else if padded < MIN_FILL * size.element_product() {
        members.iter().partition(|&&face| places(face).iter().sum::<f64>() / 3.0 < size.x / 2.0)
    } else {
        return None;
    };
    (!first.is_empty() && !second.is_empty()).then_some([first, second])
}

/// Gives each face of a piece to the one of `seeds` that is nearer along the surface.
fn cut_between(pieces: &mut Pieces<'_>, members: &[u32], seeds: [u32; 2]) -> [Vec<u32>; 2] {
    let label = pieces.labels[members[0] as usize];
    let mut sides = [Vec::new(), Vec::new()];
    let taken = pieces.label(&[]);
    // The bits of distances sort as the distances do.
    let mut front = BinaryHeap::from([0, 1].map(|side| Reverse((0u64, seeds[side], side))));
    while let Some(Reverse((distance, face, side))) = front.pop() {
        if pieces.labels[face as usize] != label {
            continue;
        }
        let centre = |face: u32| pieces.flat[face as usize].iter().sum::<DVec2>() / 3.0;
        for across in edges_of(face).filter_map(|edge| pieces.inside(edge)) {
            let further = f64::from_bits(distance) + centre(face).distance(centre(across / 3));
            front.push(Reverse((further.next_up().to_bits(), across / 3, side)));
        }
        pieces.labels[face as usize] = taken;
        sides[side].push(face);
    }
    sides
}
