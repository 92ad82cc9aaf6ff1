//! Lets crowds of tiny pieces share charts.
//!
//! Each leaf of a tree would otherwise take a whole block. Leaves that are side by side and face the same
//! way get one chart, in which they may overlap, so the texels follow the crowd's volume and not its number.

use std::collections::BTreeMap;

use glam::DVec3;

use super::pieces::Pieces;
use crate::surface::Bounds;

/// A speck is a piece that is less than this many texels across.
const SPECK: f64 = 1.5;
/// A mesh with fewer specks has room for them all.
const MIN_SPECKS: usize = 2048;
/// A crowd is at least this many specks in one cube of `CELL` texels.
const MIN_CROWD: usize = 3;
const CELL: f64 = 2.0;

pub fn gather(pieces: &mut Pieces<'_>, all: Vec<Vec<u32>>) -> Vec<Vec<u32>> {
    let faces = &pieces.surface.faces;
    let bounds = |members: &[u32]| {
        Bounds::around(members.iter().flat_map(|&face| faces[face as usize].corners))
    };
    let (specks, mut charts): (Vec<_>, Vec<_>) = all.into_iter().partition(|members| {
        let Bounds { min, max } = bounds(members);
        min.distance(max) < SPECK && !faces[members[0] as usize].is_under_wall
    });
    if specks.len() < MIN_SPECKS {
        charts.extend(specks);
        return charts;
    }

    let mut crowds = BTreeMap::<_, Vec<Vec<u32>>>::new();
    for members in specks {
        let own = members.iter().map(|&face| &faces[face as usize]);
        let normal: DVec3 = own.map(|face| face.normal * face.area).sum();
        let axis = normal.abs().max_position();
        let cell = (bounds(&members).centre() / CELL).floor().as_i64vec3().to_array();
        crowds.entry((cell, axis, normal[axis] < 0.0)).or_default().push(members);
    }
    for ((_, axis, is_negative), crowd) in crowds {
        if crowd.len() < MIN_CROWD {
            charts.extend(crowd);
        } else {
            let members = crowd.concat();
            pieces.project(&members, DVec3::AXES[axis] * if is_negative { -1.0 } else { 1.0 });
            charts.push(members);
        }
    }
    charts
}
