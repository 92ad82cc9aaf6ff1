//! Converts between an editable mesh's attributes and the streams that the GPU reads.

use bytemuck::{cast, pod_read_unaligned};
use glam::{Vec2, Vec3, Vec4};
use lodestone_formats::{
    Bytes,
    mesh::{Frame, Grid, Mesh, Stream},
};

use super::EditableMesh;

/// One as a `Unorm16`.
const ONE: f32 = u16::MAX as f32;

pub(super) fn unpack(cooked: &Mesh, streams: &[Bytes], mesh: &mut EditableMesh) {
    let items = |stream: Stream| streams[stream as usize].chunks_exact(cooked.stride(stream));
    let four = |bytes: &[u8]| pod_read_unaligned::<[u16; 4]>(&bytes[..8]);
    let attributes = cooked.attributes;
    let positions = items(Stream::Positions).map(|item| cooked.position_grid.decode(item));
    mesh.positions = positions.map(Vec3::from).collect();
    for item in items(Stream::Surface) {
        let frame = Frame::unpack(pod_read_unaligned(&item[..4]));
        mesh.normals.push(frame.normal.into());
        mesh.tangents.extend(attributes.tangents.then_some(Vec4::from(frame.tangent)));
        let uv = Vec2::from(cooked.uv_grids[0].decode(&item[4..]));
        mesh.uvs[0].extend((attributes.uv_sets > 0).then_some(uv));
    }
    mesh.lightmap = cooked.lightmap_size.map(|size| {
        let last_word = |item: &[u8]| pod_read_unaligned(&item[item.len() - 4..]);
        (size, items(Stream::Surface).map(last_word).collect())
    });
    for item in items(Stream::Extra) {
        let color = Vec4::from(four(item).map(f32::from)) / ONE;
        mesh.colors.extend(attributes.colors.then_some(color));
        let uv = Vec2::from(cooked.uv_grids[1].decode(&item[8..]));
        mesh.uvs[1].extend((attributes.uv_sets > 1).then_some(uv));
    }
    for item in items(Stream::Skin) {
        let (joints, weights) = (four(item), four(&item[8..]));
        mesh.skin.push(std::array::from_fn(|nth| (joints[nth], f32::from(weights[nth]) / ONE)));
    }
}

/// The words of each stream but the morph targets', and in `cooked` how they are laid out.
/// Positions and UVs stay floats, so that editing a mesh again and again never moves them.
pub(super) fn pack(mesh: &EditableMesh, normals: &[Vec3], cooked: &mut Mesh) -> [Vec<u32>; 5] {
    (cooked.position_grid, cooked.uv_grids) = (Grid::WIDE, [Grid::WIDE; 2]);
    let last_set = mesh.uvs.iter().rposition(|set| !set.is_empty());
    cooked.attributes.uv_sets = last_set.map_or(0, |set| set as u8 + 1);
    cooked.attributes.tangents = !mesh.tangents.is_empty();
    cooked.attributes.colors = !mesh.colors.is_empty();

    let lightmap = mesh.lightmap.as_ref().filter(|(_, uvs)| uvs.len() == mesh.positions.len());
    cooked.lightmap_size = lightmap.map(|(size, _)| *size);

    let has_extra = cooked.has(Stream::Extra);
    let mut streams = <[Vec<u32>; 5]>::default();
    for (vertex, (position, normal)) in mesh.positions.iter().zip(normals).enumerate() {
        let mut push = |stream: Stream, words: &[u32]| streams[stream as usize].extend(words);
        let uv =
            |set: usize| cast::<_, [u32; 2]>(*mesh.uvs[set].get(vertex).unwrap_or(&Vec2::ZERO));
        push(Stream::Positions, &cast::<_, [u32; 3]>(*position));
        let tangent = mesh.tangents.get(vertex).unwrap_or(&Vec4::ZERO).to_array();
        push(
            Stream::Surface,
            &[Frame { normal: normal.normalize_or(Vec3::Y).into(), tangent }.pack()],
        );
        push(Stream::Surface, &uv(0));
        push(Stream::Surface, lightmap.map_or(&[], |(_, uvs)| &uvs[vertex..=vertex]));
        if has_extra {
            let color = (*mesh.colors.get(vertex).unwrap_or(&Vec4::ONE) * ONE).round();
            push(Stream::Extra, &cast::<_, [u32; 2]>(color.to_array().map(|value| value as u16)));
            push(Stream::Extra, &uv(1));
        }
        if let Some(&influences) = mesh.skin.get(vertex) {
            let influences = normalized(influences);
            let [joints, weights] = [influences.map(|one| one.0), influences.map(|one| one.1)];
            push(Stream::Skin, &cast::<_, [u32; 4]>([joints, weights]));
        }
    }
    streams
}

/// Joints with `Unorm16` weights that sum to exactly one. With no weight, the first joint has it all.
pub(super) fn normalized(influences: [(u16, f32); 4]) -> [(u16, u16); 4] {
    let total: f32 = influences.iter().map(|(_, weight)| weight.max(0.0)).sum();
    let mut rounded =
        influences.map(|(joint, weight)| (joint, (weight / total * ONE).round() as u16));
    let heaviest = (0..4).rev().max_by_key(|&nth| rounded[nth].1).unwrap_or(0);
    rounded[heaviest].1 = 0;
    let others = rounded.iter().fold(0, |sum: u16, (_, weight)| sum.saturating_add(*weight));
    rounded[heaviest].1 = u16::MAX - others;
    rounded
}
