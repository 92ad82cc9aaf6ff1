//! The smallest rectangle around a piece.

use glam::DVec2;

/// How many of the hull's longest edges are tried as the rectangle's side.
const DIRECTIONS: usize = 32;

#[derive(Default)]
pub struct Outline {
    /// Undoes the direction of its long side.
    turn: DVec2,
    corner: DVec2,
    /// It is at least as wide as it is high.
    pub size: DVec2,
}

impl Outline {
    /// The smallest rectangle has a side along an edge of the convex hull (Freeman and Shapira, 1975).
    pub fn of(members: &[u32], flat: &[[DVec2; 3]]) -> Self {
        let hull = convex_hull(members.iter().flat_map(|&face| flat[face as usize]).collect());
        let following = hull.iter().cycle().skip(1);
        let mut sides: Vec<DVec2> =
            hull.iter().zip(following).map(|(from, to)| to - from).collect();
        sides.sort_by(|a, b| b.length_squared().total_cmp(&a.length_squared()));
        let around = |turn: DVec2| {
            let points = hull.iter().map(|&point| turn.rotate(point));
            let corner = points.clone().fold(DVec2::INFINITY, DVec2::min);
            Self { turn, corner, size: points.fold(DVec2::NEG_INFINITY, DVec2::max) - corner }
        };
        let turn = |side: &DVec2| DVec2::new(side.x, -side.y).normalize_or(DVec2::X);
        let cost = |outline: &Self| (outline.size + 1.0).element_product();
        let outlines = sides.iter().take(DIRECTIONS).map(|side| around(turn(side)));
        let best = outlines.min_by(|a, b| cost(a).total_cmp(&cost(b))).unwrap_or_default();
        if best.size.x < best.size.y { around(best.turn.perp()) } else { best }
    }

    /// Where a point lies, from zero to the rectangle's size.
    pub fn place(&self, point: DVec2) -> DVec2 {
        self.turn.rotate(point) - self.corner
    }
}

/// Andrew's monotone chain.
fn convex_hull(mut points: Vec<DVec2>) -> Vec<DVec2> {
    points.sort_unstable_by(|a, b| a.x.total_cmp(&b.x).then(a.y.total_cmp(&b.y)));
    let mut hull: Vec<DVec2> = Vec::new();
    for _ in 0..2 {
        let start = hull.len();
        for &point in &points {
            while let [.., a, b] = hull[start..]
                && (b - a).perp_dot(point - b) <= 0.0
            {
                hull.pop();
            }
            hull.push(point);
        }
        hull.pop();
        points.reverse();
    }
    hull
}
