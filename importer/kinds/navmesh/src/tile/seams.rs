//! The vertices on a tile's border. Both tiles there see the same pieces on both sides, and so choose the
//! same vertices to keep: their triangles then share whole edges, and need no stitching.

use glam::IVec2;
use lodestone_formats::navmesh::TILE_UNITS;

use super::surface::{Fan, Surface};

/// What simplifying does to a vertex.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Role {
    /// It goes if the mesh does not need it.
    Free,
    /// It stays, as it does in the next tile.
    Kept,
    /// It goes, as it does in the next tile.
    Dropped,
}

/// Takes the ring of pieces round the tile away, and gives each vertex its role.
pub(super) fn cut(surface: &mut Surface, tolerance: f32) -> Vec<Role> {
    let is_in_tile = |at: IVec2| at.min_element() >= 0 && at.max_element() <= TILE_UNITS;
    let is_outer = |&triangle: &u32| {
        let corners = surface.triangles[triangle as usize];
        !corners.iter().all(|&corner| is_in_tile(surface.vertex(corner).at))
    };
    let outer: Vec<u32> = (0..surface.triangles.len() as u32).filter(is_outer).collect();

    // A seam is a row of surrounded vertices between two that lie at walls or at the tile's corners.
    let (mut roles, mut ring) = (vec![Role::Free; surface.vertices.len()], Vec::new());
    for vertex in outer.iter().flat_map(|&triangle| surface.triangles[triangle as usize]) {
        let at = surface.vertex(vertex).at;
        if is_in_tile(at) && roles[vertex as usize] == Role::Free {
            let is_end =
                at % TILE_UNITS == IVec2::ZERO || surface.ring(vertex, &mut ring) != Fan::Closed;
            roles[vertex as usize] = if is_end { Role::Kept } else { Role::Dropped };
        }
    }
    let ends: Vec<u32> =
        (0..roles.len() as u32).filter(|&end| roles[end as usize] == Role::Kept).collect();
    let seams =
        ends.iter().flat_map(|&end| [0, 1].map(|axis| (axis, follow(surface, &roles, end, axis))));
    for (axis, seam) in seams.collect::<Vec<_>>() {
        keep_bends(surface, &seam, axis, tolerance / 2.0, &mut roles);
    }
    outer.into_iter().for_each(|triangle| surface.detach(triangle));
    roles
}

/// The vertices of the seam that leaves `start` along an axis, with both its ends.
fn follow(surface: &Surface, roles: &[Role], start: u32, axis: usize) -> Vec<u32> {
    let next = |&vertex: &u32| {
        let from = surface.vertex(vertex).at;
        let goes_on = vertex == start || roles[vertex as usize] == Role::Dropped;
        let star = surface.star(vertex).iter().filter(|_| goes_on);
        let mut neighbours = star.flat_map(|&triangle| surface.triangles[triangle as usize]);
        neighbours.find(|&neighbour| {
            let to = surface.vertex(neighbour).at;
            roles[neighbour as usize] != Role::Free
                && to[1 - axis] == from[1 - axis]
                && to[axis] > from[axis]
        })
    };
    std::iter::successors(Some(start), next).collect()
}

/// Keeps the vertices that a seam's heights need, by Douglas and Peucker's method.
fn keep_bends(surface: &Surface, seam: &[u32], axis: usize, tolerance: f32, roles: &mut [Role]) {
    let [first, .., last] = *seam else {
        return;
    };
    let (first, last) = (surface.vertex(first), surface.vertex(last));
    let error = |place: usize| {
        let vertex = surface.vertex(seam[place]);
        let share = (vertex.at - first.at)[axis] as f32 / (last.at - first.at)[axis] as f32;
        (first.y + (last.y - first.y) * share - vertex.y).abs()
    };
    let worst = (1..seam.len() - 1).max_by(|&a, &b| error(a).total_cmp(&error(b)));
    if let Some(worst) = worst.filter(|&worst| error(worst) > tolerance) {
        roles[seam[worst] as usize] = Role::Kept;
        keep_bends(surface, &seam[..=worst], axis, tolerance, roles);
        keep_bends(surface, &seam[worst..], axis, tolerance, roles);
    }
}
