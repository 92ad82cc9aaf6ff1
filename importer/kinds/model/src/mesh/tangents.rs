//! MikkTSpace tangents, in parallel for large meshes.
//!
//! A corner's tangent depends only on the triangles around its position. So a slab of space can be done
//! by itself, given every triangle that touches it, and the result is that of one pass over the whole.

use glam::Vec3;
use lodestone_formats::Aabb;
use meshopt::TangentOptions;
use rayon::prelude::*;

use crate::source::geometry::{Vertices, compact, gather};

/// The indices that one slab should have.
const SLAB_INDICES: usize = 3 << 14;
const MAX_SLABS: usize = 48;

/// A place in the indices, and the tangent there.
pub(super) type Corner = (usize, [f32; 4]);

/// Tangents with glTF's handedness: for the first corner of each vertex, and for each later corner
/// that differs from it.
pub(super) fn generate(indices: &[u32], vertices: &Vertices, uv_set: usize) -> Vec<Vec<Corner>> {
    in_slabs(indices, vertices, uv_set, (indices.len() / SLAB_INDICES).clamp(1, MAX_SLABS))
}

fn in_slabs(indices: &[u32], vertices: &Vertices, uv_set: usize, count: usize) -> Vec<Vec<Corner>> {
    // A triangle belongs to the slab of each of its corners, so every vertex sees all that touch it.
    let slabs = slab_numbers(&vertices.positions, count);
    let (triangles, _) = indices.as_chunks::<3>();
    let mut members = vec![Vec::new(); count];
    for (number, triangle) in (0..).zip(triangles) {
        for &vertex in triangle {
            let members: &mut Vec<u32> = &mut members[usize::from(slabs[vertex as usize])];
            if members.last() != Some(&number) {
                members.push(number);
            }
        }
    }
    let one_slab = |(slab, members): (usize, &Vec<u32>)| {
        let mut local = gather(triangles, members).into_flattened();
        let order = compact(&mut local, vertices.len());
        let tangents = in_one_pass(&local, &order, vertices, uv_set);
        let (mut firsts, mut corners) =
            (Vec::with_capacity(order.len()), Vec::with_capacity(order.len()));
        for (at, (&vertex, &tangent)) in local.iter().zip(&tangents).enumerate() {
            // `compact` numbers vertices in order of first use.
            match firsts.get(vertex as usize) {
                Some(&first) if first == tangent => continue,
                Some(_) => {}
                None => firsts.push(tangent),
            }
            if usize::from(slabs[order[vertex as usize] as usize]) == slab {
                corners.push((members[at / 3] as usize * 3 + at % 3, tangent));
            }
        }
        corners
    };
    members.par_iter().enumerate().map(one_slab).collect()
}

/// A tangent for each of `indices`, which number the vertices in `order`.
fn in_one_pass(
    indices: &[u32],
    order: &[u32],
    vertices: &Vertices,
    uv_set: usize,
) -> Vec<[f32; 4]> {
    if indices.is_empty() {
        return Vec::new();
    }
    let mut corners = meshopt::generate_tangents(
        Some(indices),
        &gather(&vertices.positions, order),
        &gather(&vertices.normals, order),
        &gather(&vertices.uvs[uv_set], order),
        TangentOptions::Compatible,
    );
    // MikkTSpace has V pointing up, and glTF down.
    corners.iter_mut().for_each(|corner| corner[3] = -corner[3]);
    corners
}

/// For each position, which of `count` equal slabs along the longest axis it lies in.
fn slab_numbers(positions: &[[f32; 3]], count: usize) -> Vec<u8> {
    let bounds = Aabb::around(positions.iter().copied());
    let axis = Vec3::from(bounds.size()).max_position();
    let scale = count as f32 / bounds.size()[axis];
    let number = |position: &[f32; 3]| {
        (((position[axis] - bounds.min[axis]) * scale) as u8).min(count as u8 - 1)
    };
    positions.iter().map(number).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn slabs_give_the_tangents_of_one_pass() {
        const SIDE: u32 = 20;
        let mut random = fastrand::Rng::with_seed(5);
        let (mut vertices, mut indices, mut uvs) = (Vertices::default(), Vec::new(), Vec::new());
        for vertex in 0..SIDE * SIDE {
            let (x, y) = ((vertex % SIDE) as f32, (vertex / SIDE) as f32);
            vertices.positions.push([x, y, random.f32()]);
            vertices.normals.push([0.0, 0.0, 1.0]);
            uvs.push([x + random.f32() * 2.0, y + random.f32()]);
            if vertex % SIDE + 1 < SIDE && vertex / SIDE + 1 < SIDE {
                indices.extend([0, 1, SIDE, SIDE, 1, SIDE + 1].map(|offset| vertex + offset));
            }
        }
        vertices.uvs.push(uvs);
        let mut corners = in_slabs(&indices, &vertices, 0, 7).concat();
        corners.sort_by_key(|&(place, _)| place);
        assert_eq!([corners], in_slabs(&indices, &vertices, 0, 1)[..]);
    }
}
