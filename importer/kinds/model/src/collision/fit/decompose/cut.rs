//! Cuts triangles with a plane.

use glam::DVec3;

use crate::collision::fit::hull::area_vector;

pub(super) type Triangle = [DVec3; 3];

#[derive(Clone, Copy)]
pub(super) struct Plane {
    pub normal: DVec3,
    pub offset: f64,
}

impl Plane {
    pub fn through(point: DVec3, normal: DVec3) -> Self {
        let normal = normal.normalize_or_zero();
        Self { normal, offset: normal.dot(point) }
    }

    pub fn height(&self, point: DVec3) -> f64 {
        self.normal.dot(point) - self.offset
    }

    /// What lies behind the plane and what lies before it, unless one of them is nothing. A corner within
    /// `margin` counts as in the plane.
    pub fn cut(
        &self,
        triangles: impl Iterator<Item = Triangle>,
        margin: f64,
    ) -> Option<[Vec<Triangle>; 2]> {
        let (mut sides, mut within) = ([Vec::new(), Vec::new()], Vec::new());
        for triangle in triangles {
            let heights = triangle.map(|corner| self.height(corner));
            let heights = heights.map(|height| if height.abs() <= margin { 0.0 } else { height });
            match (heights.iter().any(|&h| h < 0.0), heights.iter().any(|&h| h > 0.0)) {
                (false, false) => within.push(triangle),
                (true, false) => sides[0].push(triangle),
                (false, true) => sides[1].push(triangle),
                (true, true) => {
                    clip(triangle, heights, &mut sides[0]);
                    clip(triangle, heights.map(|height| -height), &mut sides[1]);
                }
            }
        }
        // A face in the plane goes with the solid behind it, or a doorway's jamb would go with the
        // opening. If there is nothing on one side, the face is a wall without thickness, and is that side.
        let empty = sides.iter().position(Vec::is_empty);
        for triangle in within {
            let behind = usize::from(area_vector(triangle).dot(self.normal) < 0.0);
            sides[empty.unwrap_or(behind)].push(triangle);
        }
        sides.iter().all(|side| !side.is_empty()).then_some(sides)
    }
}

/// Adds the part of a triangle where the heights are not above zero.
fn clip(triangle: Triangle, heights: [f64; 3], kept: &mut Vec<Triangle>) {
    let mut corners = Vec::with_capacity(4);
    for (from, to) in [(0, 1), (1, 2), (2, 0)] {
        corners.extend((heights[from] <= 0.0).then_some(triangle[from]));
        if heights[from] * heights[to] < 0.0 {
            let share = heights[from] / (heights[from] - heights[to]);
            corners.push(triangle[from].lerp(triangle[to], share));
        }
    }
    kept.extend((2..corners.len()).map(|at| [corners[0], corners[at - 1], corners[at]]));
}
