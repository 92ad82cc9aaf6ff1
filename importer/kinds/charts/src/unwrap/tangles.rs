//! Finds where a piece lies on itself, or would leak light into itself.
//!
//! No face is folded over, so a piece can overlap only if its border crosses itself, as that of a spiral
//! ramp does. It leaks where two stretches of the border face each other over a gap that the filter spans,
//! as the floors of two rooms do on the two sides of a thin wall.

use glam::DVec3;

use super::pieces::Pieces;
use crate::surface::{Bounds, BoxTree, edges_of, nearest_along, next_edge};

/// Over a gap of fewer texels, both sides may read one texel.
const MIN_GAP: f64 = 2.0;
/// A gap is harmless if the way around it is no longer than this many texels.
const MAX_DETOUR: f64 = 4.0;
/// Points that are this many texels apart in the plane are one point there.
const TOUCH: f64 = 0.02;
/// Points that are this many texels apart on the mesh may have different light.
const APART: f64 = 0.2;

struct BorderEdge {
    edge: u32,
    /// Its ends in the plane.
    ends: [DVec3; 2],
    /// Which closed line it is on, and how far along that it starts.
    line: usize,
    start: f64,
}

/// Two faces that must not be in one chart. Of all such pairs it is the nearest to the piece's middle, so
/// that parting them halves the piece.
pub fn find(pieces: &Pieces<'_>, members: &[u32]) -> Option<[u32; 2]> {
    if members.len() < 3 {
        return None;
    }
    let (border, lengths) = border(pieces, members);
    let middle = Bounds::around(border.iter().map(|edge| edge.ends[0])).centre();
    let mut order: Vec<&BorderEdge> = border.iter().collect();
    order.sort_by_cached_key(|edge| edge.ends[0].midpoint(edge.ends[1]).distance(middle).to_bits());

    let tree = BoxTree::new(border.iter().map(|edge| Bounds::around(edge.ends)).zip(0..).collect());
    order.into_iter().find_map(|own| {
        // Nothing can stand in a gap where the surface goes on smoothly.
        let is_smooth = |edge: &BorderEdge| pieces.surface.edges[edge.edge as usize].is_smooth;
        let reach = if is_smooth(own) { TOUCH } else { MIN_GAP };
        let mut found = None;
        tree.search(Bounds::around(own.ends), reach * reach, |other| {
            let other = &border[other as usize];
            let may_leak = !is_smooth(own) && !is_smooth(other) && own.line == other.line;
            if own.edge / 3 != other.edge / 3
                && (overlap(pieces, own, other) || may_leak && leak(pieces, own, other, &lengths))
            {
                found = Some([own.edge / 3, other.edge / 3]);
            }
            if found.is_some() { -1.0 } else { reach * reach }
        });
        found
    })
}

/// The edges around a piece and its holes, and the length of each closed line of them.
fn border(pieces: &Pieces<'_>, members: &[u32]) -> (Vec<BorderEdge>, Vec<f64>) {
    let edges = members.iter().flat_map(|&face| edges_of(face));
    let outer: Vec<u32> = edges.filter(|&edge| pieces.inside(edge).is_none()).collect();
    let (mut border, mut lengths, mut seen) =
        (Vec::new(), Vec::new(), foldhash::HashSet::default());
    for mut edge in outer {
        let mut start = 0.0;
        while seen.insert(edge) {
            let ends = pieces.flat_ends(edge).map(|end| end.extend(0.0));
            border.push(BorderEdge { edge, ends, line: lengths.len(), start });
            start += ends[0].distance(ends[1]);
            // Turn about the edge's end until the border goes on.
            edge = next_edge(edge);
            while let Some(across) = pieces.inside(edge) {
                edge = next_edge(across);
            }
        }
        lengths.push(start);
    }
    (border, lengths)
}

/// Whether two edges meet in the plane at points that are apart on the mesh.
fn overlap(pieces: &Pieces<'_>, own: &BorderEdge, other: &BorderEdge) -> bool {
    let ([a, b], [c, d]) = (own.ends, other.ends);
    let crossing = (c - a).cross(d - c).z / (b - a).cross(d - c).z;
    // Edges that lie on each other have no crossing, so the middle is tried too.
    [crossing, 0.5].into_iter().filter(|along| (0.0..=1.0).contains(along)).any(|along| {
        let point = a.lerp(b, along);
        let other_along = nearest_along(other.ends, point);
        let on_mesh = |edge: &BorderEdge, along: f64| {
            let [start, end] = pieces.surface.ends(edge.edge);
            start.lerp(end, along)
        };
        c.lerp(d, other_along).distance(point) < TOUCH
            && on_mesh(own, along).distance(on_mesh(other, other_along)) > APART
    })
}

/// Whether two edges of one line face each other over a narrow gap, far from its end.
fn leak(pieces: &Pieces<'_>, own: &BorderEdge, other: &BorderEdge, lengths: &[f64]) -> bool {
    let ([a, b], [c, d]) = (own.ends, other.ends);
    let (middle, direction) = (a.midpoint(b), (b - a).normalize_or_zero());
    let along = nearest_along(other.ends, middle);
    let gap = c.lerp(d, along) - middle;
    let outward = gap.cross(direction).z;
    let is_walled = |edge: &BorderEdge| pieces.surface.edges[edge.edge as usize].is_walled;
    // A gap of no width and with no wall on it is a T-junction.
    let least = if is_walled(own) || is_walled(other) { -TOUCH } else { TOUCH };
    let way = (own.start + a.distance(b) / 2.0 - other.start - c.distance(d) * along).abs();
    direction.dot((d - c).normalize_or_zero()) < -0.7
        && outward > least
        && gap.length() < MIN_GAP.min(2.0 * outward.abs() + TOUCH)
        && way.min(lengths[own.line] - way) > MAX_DETOUR
}
