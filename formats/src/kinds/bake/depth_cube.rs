//! The walls around a point, as a small cube map of inverse depths.
//!
//! One over the depth of a plane is linear across a face of a cube map. So a flat wall is exact at any
//! resolution, however thin it is, and only corners and outlines are rounded.

use glam::Vec3;

/// For the faces +X, −X, +Y, −Y, +Z and −Z, rows of `SIDE` points that reach from edge to edge. The next axis
/// after a face's own grows along a row, and the one after that from row to row. Each point has the top
/// half of a float: one over the depth along the face's axis.
pub type DepthCube<const SIDE: usize> = [[[u16; SIDE]; SIDE]; 6];

/// The walls around an ambient cube; see [`Cube::measure_walls`](super::Cube::measure_walls).
pub type CubeWalls = DepthCube<5>;

/// The walls around a lamp; see [`Lamp::measure_walls`](super::Lamp::measure_walls).
pub type LampWalls = DepthCube<17>;

impl super::Lamp {
    /// The walls within `range` metres of a lamp. `cast` gives the distance along a unit vector to the
    /// nearest opaque surface, of either side.
    pub fn measure_walls(range: f32, cast: impl FnMut([f32; 3]) -> Option<f32>) -> LampWalls {
        measure(range, 1, cast)
    }
}

/// With `rays_per_step` above 1, the walls are pulled in until none of the further rays hits before them.
pub(super) fn measure<const SIDE: usize>(
    reach: f32,
    rays_per_step: usize,
    mut cast: impl FnMut([f32; 3]) -> Option<f32>,
) -> DepthCube<SIDE> {
    let steps = (SIDE - 1) * rays_per_step;
    let mut inverse_depth = |face: usize, u: usize, v: usize| {
        let towards = on_face(face, u, v, steps).map(|at| at as f32 * 2.0 / steps as f32 - 1.0);
        let length = Vec3::from(towards).length();
        let hit = cast(towards.map(|part| part / length));
        hit.map_or(0.0, |distance| length / distance.max(1e-4)).max(1.0 / reach)
    };
    let grid = |side: usize| {
        (0..6 * side * side).map(move |at| (at / side / side, at % side, at / side % side))
    };

    let ray = |face: usize, u: usize, v: usize| u + (steps + 1) * (v + (steps + 1) * face);
    let mut rays = Vec::from_iter(grid(steps + 1).map(|(face, u, v)| inverse_depth(face, u, v)));

    // An outline lies somewhere between two rays, so each wall goes on to the first ray that misses it. Within a
    // flat wall or a room's corner, that ray has hit at least as near anyway.
    if rays_per_step > 1 {
        let hits = rays.clone();
        for (face, u, v) in grid(steps + 1) {
            for (across, down) in (0..9).map(|way| (way % 3 - 1, way / 3 - 1)) {
                let beside = |by: isize| {
                    let (u, v) =
                        (u.checked_add_signed(across * by)?, v.checked_add_signed(down * by)?);
                    (u.max(v) <= steps).then(|| hits[ray(face, u, v)])
                };
                let Some(next) = beside(1) else { continue };
                let continued = beside(2).map_or(0.0, |further| next.min(2.0 * next - further));
                rays[ray(face, u, v)] = rays[ray(face, u, v)].max(continued);
            }
        }
    }

    // The points are kept in a solid block, so that faces share those on their edges.
    let mut block = vec![0f32; SIDE * SIDE * SIDE];
    let place = |face, u, v| {
        let [x, y, z] = on_face(face, u, v, SIDE - 1);
        x + SIDE * (y + SIDE * z)
    };
    for (face, u, v) in grid(SIDE) {
        let own = rays[ray(face, u * rays_per_step, v * rays_per_step)];
        block[place(face, u, v)] = block[place(face, u, v)].max(own);
    }

    // Where a ray between the points hits too soon, the four around it share the difference by their weights.
    for (face, u, v) in grid(steps + 1) {
        let corners = corners([u, v].map(|at| at as f32 / rays_per_step as f32), SIDE);
        let corners = corners.map(|(u, v, weight)| (place(face, u, v), weight));
        let blended: f32 = corners.iter().map(|&(at, weight)| block[at] * weight).sum();
        let squares: f32 = corners.iter().map(|(_, weight)| weight * weight).sum();
        let lack = (rays[ray(face, u, v)] - blended).max(0.0);
        corners.iter().for_each(|&(at, weight)| block[at] += lack * weight / squares);
    }

    let mut walls = [[[0; SIDE]; SIDE]; 6];
    for (face, u, v) in grid(SIDE) {
        // Rounded up, which brings the wall nearer.
        walls[face][v][u] = block[place(face, u, v)].to_bits().div_ceil(1 << 16) as u16;
    }
    walls
}

/// How far a point at `offset` has come on the way to the walls: 0 at the centre, and over 1 behind them.
pub(super) fn share_of_way<const SIDE: usize>(walls: &DepthCube<SIDE>, offset: Vec3) -> f32 {
    let axis = offset.abs().max_position();
    let depth = offset[axis].abs().max(1e-9);
    let face = &walls[axis * 2 + usize::from(offset[axis] < 0.0)];
    let at = [1, 2].map(|next| (offset[(axis + next) % 3] / depth + 1.0) * (SIDE - 1) as f32 / 2.0);
    let part =
        |(u, v, weight): (usize, usize, f32)| f32::from_bits(u32::from(face[v][u]) << 16) * weight;
    depth * corners(at, SIDE).into_iter().map(part).sum::<f32>()
}

/// The place in a block whose coordinates end at `last`.
fn on_face(face: usize, u: usize, v: usize, last: usize) -> [usize; 3] {
    let mut place = [if face.is_multiple_of(2) { last } else { 0 }, u, v];
    place.rotate_right(face / 2);
    place
}

/// The four points around a place on a face, with their bilinear weights.
fn corners(at: [f32; 2], side: usize) -> [(usize, usize, f32); 4] {
    let [u, v] = at.map(|at| (at as usize).min(side - 2));
    let (across, down) = (at[0] - u as f32, at[1] - v as f32);
    [
        (u, v, (1.0 - across) * (1.0 - down)),
        (u + 1, v, across * (1.0 - down)),
        (u, v + 1, (1.0 - across) * down),
        (u + 1, v + 1, across * down),
    ]
}
