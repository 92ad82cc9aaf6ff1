//! Packs morph targets, and gives them normals where the file has none.

use glam::Vec3;
use lodestone_engine::Result;
use lodestone_formats::{Aabb, mesh::MorphTarget};

use super::area_vector;
use crate::source::{errors::too_large, geometry::Primitive};

/// The most deltas in one mesh: 1.5 GiB of them.
const MAX_DELTAS: usize = 1 << 27;

/// The targets, and the words of their stream. `order` holds the old index of each final vertex.
pub(super) fn pack(
    mesh: &Primitive,
    order: &[u32],
    target_count: usize,
) -> Result<(Vec<MorphTarget>, Vec<u32>)> {
    let (mut targets, mut words) = (Vec::new(), Vec::new());
    if target_count == 0 {
        return Ok((targets, words));
    }
    let mut moved = vec![Vec::new(); target_count];
    for vertex in 0..mesh.vertices.len() {
        for delta in mesh.deltas(vertex) {
            moved[delta.target as usize].push((vertex, delta));
        }
    }
    let shading = mesh.derive_morph_normals.then(|| Shading::new(mesh));
    for moved in moved {
        let mut offsets = vec![[Vec3::ZERO; 2]; mesh.vertices.len()];
        for &(vertex, delta) in &moved {
            offsets[vertex] = [delta.position.into(), delta.normal.into()];
        }
        if let Some(shading) = &shading
            && moved.iter().all(|(_, delta)| delta.normal == [0.0; 3])
        {
            shading.derive_normals(mesh, &mut offsets);
        }
        let moves = |&vertex: &u32| offsets[vertex as usize] != [Vec3::ZERO; 2];
        let end = order.iter().rposition(moves).map_or(0, |last| last + 1);
        let first = order.iter().position(moves).unwrap_or(0);
        if words.len() / 3 + end - first > MAX_DELTAS {
            return Err(too_large(format!("its morph targets hold over {MAX_DELTAS} offsets")));
        }
        let run = order[first..end].iter().map(|&vertex| offsets[vertex as usize]);
        let reach = Aabb::around(run.clone().map(|[position, _]| position.into())).with([0.0; 3]);
        let position_scale = Vec3::from(reach.max).max(-Vec3::from(reach.min)).max_element();
        targets.push(MorphTarget {
            first_vertex: first as u32,
            vertex_count: (end - first) as u32,
            first_delta: (words.len() / 3) as u32,
            position_scale,
            reach,
        });
        for [position, normal] in run {
            let [x, y, z] = (position / position_scale.max(f32::MIN_POSITIVE)).to_array();
            let [nx, ny, nz] = (normal / MorphTarget::NORMAL_SCALE).to_array();
            let halves =
                [x, y, z, nx, ny, nz].map(|value| meshopt::quantize_snorm(value, 16) as i16);
            words.extend(bytemuck::cast::<_, [u32; 3]>(halves));
        }
    }
    Ok((targets, words))
}

/// Normals as the triangles give them, averaged over the vertices that the author shaded as one.
struct Shading {
    /// For each vertex, a number that those with its position and normal share.
    groups: Vec<u32>,
    at_rest: Vec<Vec3>,
}

impl Shading {
    fn new(mesh: &Primitive) -> Self {
        let vertices = &mesh.vertices;
        let pairs = vertices.positions.iter().zip(&vertices.normals);
        let keys: Vec<[[f32; 3]; 2]> =
            pairs.map(|(&position, &normal)| [position, normal]).collect();
        let (_, groups) = meshopt::generate_vertex_remap(&keys, None);
        let at_rest = group_normals(&mesh.indices, &vertices.positions, &groups);
        Self { groups, at_rest }
    }

    /// Sets each normal offset to the change in those normals, which keeps the author's edits to them.
    fn derive_normals(&self, mesh: &Primitive, offsets: &mut [[Vec3; 2]]) {
        let pairs = mesh.vertices.positions.iter().zip(&*offsets);
        let positions: Vec<[f32; 3]> =
            pairs.map(|(&position, offset)| (Vec3::from(position) + offset[0]).into()).collect();
        let morphed = group_normals(&mesh.indices, &positions, &self.groups);
        for (offset, &group) in offsets.iter_mut().zip(&self.groups) {
            let (before, after) = (self.at_rest[group as usize], morphed[group as usize]);
            if before != Vec3::ZERO && after != Vec3::ZERO {
                offset[1] = after - before;
            }
        }
    }
}

fn group_normals(indices: &[u32], positions: &[[f32; 3]], groups: &[u32]) -> Vec<Vec3> {
    let mut sums = vec![Vec3::ZERO; groups.len()];
    for triangle in indices.as_chunks().0 {
        let area = area_vector(positions, triangle);
        for &index in triangle {
            sums[groups[index as usize] as usize] += area;
        }
    }
    sums.into_iter().map(Vec3::normalize_or_zero).collect()
}
