//! Writes the mesh of one sheet.

use foldhash::HashMap;
use lodestone_engine::Result;
use lodestone_formats::{
    Aabb,
    mesh::{Grid, IndexRange, IndexWidth, Lod, Mesh, Stream, Submesh},
};

use crate::{
    geometry::Geometry,
    lods::{MappedLevel, MappedTriangle},
    pack::Layout,
};

/// The blob of a sheet's mesh. It has all the source's submeshes, even those that lie in other sheets.
pub fn sheet(
    geometry: &Geometry,
    levels: &[MappedLevel],
    layout: &Layout,
    sheet: usize,
) -> Result<Vec<u8>> {
    let (source, size) = (&geometry.mesh, layout.sizes[sheet]);
    let is_here =
        |mapped: &&MappedTriangle| layout.places[mapped.chart as usize].sheet == sheet as u32;
    let own: Vec<Vec<&MappedTriangle>> =
        levels.iter().map(|level| level.triangles.iter().filter(is_here).collect()).collect();

    // Vertices are numbered from the coarsest level on, which is what gives the mesh its tiers.
    let mut mesh = Mesh::default();
    mesh.lods = vec![Lod::default(); levels.len()];
    let (mut vertices, mut indices) = (Vec::new(), vec![Vec::new(); levels.len()]);
    for submesh in 0..source.submeshes.len() as u32 {
        let (base, mut numbers) = (vertices.len() as u32, HashMap::default());
        for ((triangles, lod), indices) in own.iter().zip(&mut mesh.lods).zip(&mut indices).rev() {
            let first = indices.len() as u32;
            let start = triangles.partition_point(|one| one.triangle.submesh < submesh);
            for mapped in
                triangles[start..].iter().take_while(|one| one.triangle.submesh == submesh)
            {
                for (corner, uv) in mapped.triangle.corners.into_iter().zip(mapped.uvs) {
                    let uv = layout.places[mapped.chart as usize].point(uv) / size.as_dvec2();
                    let [u, v] = (uv * 65535.0).round().as_uvec2().to_array();
                    indices.push(*numbers.entry((corner, u | v << 16)).or_insert_with_key(|key| {
                        vertices.push((&geometry.vertices[corner as usize], key.1));
                        vertices.len() as u32 - 1 - base
                    }));
                }
            }
            lod.index_count = indices.len() as u32;
            lod.ranges.push(IndexRange { first, count: lod.index_count - first });
        }
        mesh.submeshes.push(Submesh::new(base, vertices.len() as u32 - base));
    }
    mesh.lods.iter_mut().zip(levels).for_each(|(lod, level)| lod.error = level.error);

    mesh.vertex_count = vertices.len() as u32;
    mesh.bounds = Aabb::around(vertices.iter().map(|(vertex, _)| vertex.position));
    (mesh.unit, mesh.attributes, mesh.encoding) = (source.unit, source.attributes, source.encoding);
    (mesh.position_grid, mesh.uv_grids) = (source.position_grid, source.uv_grids);
    let is_narrow = mesh.submeshes.iter().all(|submesh| submesh.vertex_count <= 65535);
    mesh.index_width = if is_narrow { IndexWidth::U16 } else { IndexWidth::U32 };
    mesh.uv_densities.clone_from(&source.uv_densities);
    mesh.lightmap_size = Some(size.into());

    let mut streams = <[Vec<u32>; 5]>::default();
    let [positions, surface, extra, ..] = &mut streams;
    for (vertex, lightmap_uv) in vertices {
        encode(&mesh.position_grid, vertex.position, positions);
        surface.push(vertex.frame);
        encode(&mesh.uv_grids[0], vertex.uvs[0], surface);
        surface.push(lightmap_uv);
        if mesh.has(Stream::Extra) {
            extra.extend(bytemuck::cast::<_, [u32; 2]>(vertex.color));
            encode(&mesh.uv_grids[1], vertex.uvs[1], extra);
        }
    }
    Ok(mesh.write(streams, indices)?)
}

/// Undoes [`Grid::decode`].
fn encode<const N: usize>(grid: &Grid<N>, value: [f32; N], words: &mut Vec<u32>) {
    let stored =
        |axis: usize| value.get(axis).map_or(0.0, |value| (value - grid.offset[axis]) / grid.step);
    if grid.wide {
        words.extend((0..N).map(|axis| stored(axis).to_bits()));
    } else {
        let rounded = |axis: usize| u32::from(stored(axis).round() as u16);
        words.extend((0..N).step_by(2).map(|axis| rounded(axis) | rounded(axis + 1) << 16));
    }
}
