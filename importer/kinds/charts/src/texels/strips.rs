//! Finds the light for the strips under walls, which have no texels.

use std::collections::BTreeMap;

use glam::{DVec2, UVec2, Vec3};

use crate::{
    surface::{Bounds, BoxTree},
    unwrap::Unwrapped,
};

/// A pixel of a strip shows up to a texel from its point, so all within this many texels must have its light.
const REACH: f64 = 1.5;

/// Calls `visit` with each pixel of a strip's chart, and the nearest point of each other chart around it.
pub fn surroundings(full: &Unwrapped, mut visit: impl FnMut((u32, UVec2), (u32, DVec2))) {
    let faces = &full.surface.faces;
    let mut strips = (0..full.charts.len() as u32).filter(|&chart| full.is_strip(chart)).peekable();
    if strips.peek().is_none() {
        return;
    }
    let open = full.surface.lit_faces().filter(|&face| !faces[face as usize].is_under_wall);
    let tree = BoxTree::new(
        open.map(|face| (Bounds::around(faces[face as usize].corners), face)).collect(),
    );
    for chart in strips {
        let raster = &full.charts[chart as usize];
        let around = raster.spots.iter().map(|spot| {
            let own = &faces[spot.face as usize];
            let (point, mut nearest) =
                (own.point(Vec3::from(spot.weights).as_dvec3()), BTreeMap::new());
            tree.search(Bounds::around([point]), REACH * REACH, |number| {
                let (face, chart) = (&faces[number as usize], full.chart_of[number as usize]);
                let weights = face.nearest(point);
                let distance = face.point(weights).distance(point);
                let least = nearest.get(&chart).map_or(REACH, |&(least, _)| least);
                if distance < least && face.normal.dot(own.normal) > 0.7 {
                    nearest.insert(chart, (distance, full.uv(number, weights)));
                }
                REACH * REACH
            });
            nearest
        });
        let around: Vec<BTreeMap<u32, (f64, DVec2)>> = around.collect();
        for (pixel, spot) in raster.pixels() {
            around[spot as usize]
                .iter()
                .for_each(|(&other, &(_, uv))| visit((chart, pixel), (other, uv)));
        }
    }
}
