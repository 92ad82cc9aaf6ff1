//! Removes whole pieces, such as bricks and bolts, once they barely stand out of a larger one.

use glam::Vec3A;

use super::{
    original::search,
    pieces::Pieces,
    surface::{Face, NEVER, Region},
};
use crate::mesh::distance::{BoxTree, nearest_point};

/// The pieces that are removed from another have at most this share of its area in all. So tiles leave
/// no holes, and a barrel keeps the staves that cover its lining.
const MAX_GUEST_AREA: f32 = 0.25;

/// Removes the pieces that are narrow and lie close to a much larger one, until `spare_faces` have gone.
/// `whole` is the whole surface.
pub(super) fn remove_pieces(whole: &mut Region<'_>, pieces: &mut Pieces, spare_faces: usize) {
    let sweep = whole.sweep;
    if pieces.all.iter().all(|piece| piece.wait > sweep.error) {
        return;
    }
    let numbers: Vec<usize> =
        (0..whole.faces.len()).filter(|&at| !whole.faces[at].is_gone()).collect();
    let tree =
        BoxTree::new(numbers.iter().map(|&at| sweep.original.shape(&whole.faces[at].corners)));
    for piece in 0..pieces.all.len() {
        if pieces.all[piece].wait > sweep.error || whole.changes.removed_faces >= spare_faces {
            continue;
        }
        let homes = match find_homes(whole, pieces, piece, &tree, &numbers) {
            Ok(homes) => homes,
            Err(needed) => {
                pieces.all[piece].wait = needed;
                continue;
            }
        };
        let mut hosts: Vec<u32> = homes.iter().map(|&(_, face)| pieces.of_triangle[face]).collect();
        hosts.sort_unstable();
        hosts.dedup();
        for host in hosts {
            pieces.all[host as usize].guest_area += pieces.all[piece].area;
        }
        for face in std::mem::take(&mut pieces.all[piece].triangles) {
            whole.remove_face(face);
        }
        for (sample, face) in homes {
            sweep.samples.link(sample, &mut whole.faces[face].first_sample);
        }
        (pieces.all[piece].wait, whole.changes.error) = (NEVER, sweep.error);
    }
}

/// A face of another piece for each sample of `piece`, or the error at which to try again. `numbers`
/// gives the faces in `tree`.
fn find_homes(
    whole: &Region<'_>,
    pieces: &Pieces,
    piece: usize,
    tree: &BoxTree,
    numbers: &[usize],
) -> Result<Vec<(u32, usize)>, f32> {
    let (sweep, piece) = (whole.sweep, &pieces.all[piece]);
    let pose = |face: &Face| sweep.original.paint(face.corners[0]).pose;
    let shape = |at: usize| sweep.original.shape(&whole.faces[numbers[at]].corners);
    let (mut homes, limit) = (Vec::new(), 2.0 * sweep.error);
    let mut hint =
        numbers.partition_point(|&at| at < piece.triangles[0] as usize).saturating_sub(1);
    for face in piece.triangles.iter().map(|&face| &whole.faces[face as usize]) {
        for (number, sample) in sweep.samples.list(face.first_sample) {
            let point = Vec3A::from(sample.point);
            let squared =
                tree.least(point, search([sweep.error, limit]), &mut hint, shape, |at, shape| {
                    let host = &pieces.all[pieces.of_triangle[numbers[at]] as usize];
                    let other = &whole.faces[numbers[at]];
                    let can_host = host.guest_area + piece.area < host.area * MAX_GUEST_AREA
                        && piece.contacts & !host.contacts == 0;
                    if !can_host || other.is_gone() {
                        return f32::MAX;
                    }
                    let (squared, _) = nearest_point(point, shape);
                    squared + pose(face).distance_squared(pose(other))
                });
            let needed = squared.map_or(limit, |squared| sample.error(squared.sqrt()));
            if needed > sweep.error {
                return Err(needed);
            }
            homes.push((number, numbers[hint]));
        }
    }
    Ok(homes)
}
