//! Finds the lines across which light must not change.

use rayon::prelude::*;

use super::{Bounds, BoxTree, SMOOTH, Surface, edges_of, nearest_along};

/// Edges that are within this many texels of each other touch.
const TOUCH: f64 = 0.03;

/// Two stretches of edges that lie on each other, with the same shading on both sides.
pub struct Seam {
    pub edges: [u32; 2],
    /// For each edge, the shares of its length at which the seam starts and ends.
    pub stretches: [[f64; 2]; 2],
}

impl Surface {
    /// The seams along the edges for which `is_border` holds.
    pub fn seams(&self, is_border: impl Fn(u32) -> bool) -> Vec<Seam> {
        let (mut seams, mut loose) = (Vec::new(), Vec::new());
        for number in self.lit_faces().flat_map(edges_of).filter(|&edge| is_border(edge)) {
            let edge = self.edges[number as usize];
            if edge.is_smooth && number < edge.across {
                let stretches = [[0.0, 1.0], [1.0, 0.0]];
                seams.push(Seam { edges: [number, edge.across], stretches });
            } else if !edge.is_smooth && !edge.is_walled {
                loose.push((Bounds::around(self.ends(number)), number));
            }
        }

        // At a T-junction, or where two boxes stand side by side, edges touch without sharing their ends.
        let tree = BoxTree::new(loose.clone());
        seams.par_extend(loose.par_iter().flat_map_iter(|&(bounds, edge)| {
            // A heap of long edges would otherwise take the square of their number.
            let mut tries = 256 + 8 * bounds.min.distance(bounds.max) as usize;
            let mut found = Vec::new();
            tree.search(bounds, TOUCH * TOUCH, |other| {
                found.extend((edge < other).then(|| self.contact([edge, other])).flatten());
                tries -= 1;
                if tries == 0 { -1.0 } else { TOUCH * TOUCH }
            });
            found
        }));
        seams
    }

    fn contact(&self, edges: [u32; 2]) -> Option<Seam> {
        let [own, other] = edges.map(|edge| self.ends(edge));
        let stretch = [other[1], other[0]].map(|end| nearest_along(own, end));
        if (stretch[1] - stretch[0]) * own[0].distance(own[1]) < 2.0 * TOUCH {
            return None;
        }
        let points = stretch.map(|along| own[0].lerp(own[1], along));
        let other_stretch = points.map(|point| nearest_along(other, point));
        let meets = |end: usize| {
            let normal = self.shading(edges[0], stretch[end]);
            other[0].lerp(other[1], other_stretch[end]).distance(points[end]) < TOUCH
                && normal.dot(self.shading(edges[1], other_stretch[end])) > SMOOTH
        };
        (meets(0) && meets(1)).then_some(Seam { edges, stretches: [stretch, other_stretch] })
    }
}
