//! A way across a navmesh.

use glam::{DVec3, Vec3};

use super::{mesh::Mesh, search::shortest_way};

/// The units by which a path may stray when a point is left out of it: about 2 mm.
const STRAIGHT: f64 = 2.5;

/// How far beside the mesh a goal may lie and count as reached, in radii. The corner of a room is √2 away.
const GOAL_RADII: f64 = 1.5;

/// The shortest way between two places, from [`Navigation::path`](super::Navigation::path).
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Path {
    /// The start, each point where it turns or where the floor's slope changes, and the end. There are
    /// at least two.
    pub points: Vec<Vec3>,
    /// Whether it ends short of the goal, as near to it as the agent can get on the loaded tiles.
    pub is_partial: bool,
}

impl Path {
    /// Its length in metres.
    pub fn length(&self) -> f32 {
        self.points.windows(2).map(|leg| leg[0].distance(leg[1])).sum()
    }

    /// Where an agent is who has walked `metres` along it. Beyond its length that is its end.
    pub fn point_at(&self, metres: f32) -> Vec3 {
        let mut left = metres.max(0.0);
        for leg in self.points.windows(2) {
            let length = leg[0].distance(leg[1]);
            if left < length {
                return leg[0].lerp(leg[1], left / length);
            }
            left -= length;
        }
        self.points.last().copied().unwrap_or_default()
    }

    /// `radius` and `height` are the agent's.
    pub(super) fn find(
        mesh: &Mesh,
        [from, to]: [Vec3; 2],
        radius: f32,
        height: f32,
    ) -> Option<Self> {
        let [radius, height] = [radius, height].map(|metres| f64::from(metres) / mesh.unit);
        let (within, to) = (height + 2.0 * radius, mesh.to_plan(to));
        let start = mesh.nearest(mesh.to_plan(from), within)?;
        let goal = mesh.nearest(to, within);
        let end = mesh.nearest_reachable(start, to, goal);
        let has_arrived = goal.is_some_and(|goal| goal.triangle == end.triangle)
            && end.point.truncate().distance(to.truncate()) <= GOAL_RADII * radius;
        let points =
            bends(&shortest_way(mesh, start, end)?).map(|point| mesh.to_scene(point)).collect();
        Some(Self { points, is_partial: !has_arrived })
    }
}

/// The points that do not lie in line with others, by Douglas and Peucker's method.
fn bends(points: &[DVec3]) -> impl Iterator<Item = DVec3> {
    let (mut first, mut ends) = (0, vec![points.len() - 1]);
    let rest = std::iter::from_fn(move || {
        loop {
            let last = *ends.last()?;
            let (mut worst, mut most) = (None, STRAIGHT);
            let leg = points[last] - points[first];
            for (index, &point) in points.iter().enumerate().take(last).skip(first + 1) {
                let offset = point - points[first];
                let share = offset.dot(leg) / leg.length_squared().max(f64::MIN_POSITIVE);
                let error = offset.distance(leg * share.clamp(0.0, 1.0));
                if error > most {
                    (worst, most) = (Some(index), error);
                }
            }
            let Some(worst) = worst else {
                first = ends.pop()?;
                return Some(points[first]);
            };
            ends.push(worst);
        }
    });
    [points[0]].into_iter().chain(rest)
}
