//! One submesh as a glTF primitive at each of its levels of detail, all on the same vertices.

use std::ops::Range;

use glam::Vec3;
use lodestone_engine::Result;
use lodestone_formats::{Aabb, mesh::Stream};
use serde_json::{Value, json};

use super::{attributes, decoded::DecodedSubmesh, grid::PositionGrid, morphs, order};
use crate::{
    document::{Column, Document, Target, json::present},
    materials::MaterialReads,
    settings::Settings,
};

/// The sine of the angle by which a cooked normal may miss its face's.
const NORMAL_ERROR: f32 = 0.027;

/// How a submesh is to be written.
pub(super) struct PrimitiveForm {
    pub levels: Range<usize>,
    pub reads: MaterialReads,
    pub grid: Option<PositionGrid>,
    pub is_skinned: bool,
}

/// For each level, the primitive without its material; `None` where the submesh has vanished.
pub(super) fn write(
    document: &mut Document,
    submesh: &DecodedSubmesh<'_>,
    form: &PrimitiveForm,
) -> Result<Vec<Option<Value>>> {
    let settings = document.settings;
    let levels = form.levels.clone().map(|level| submesh.indices(level));
    let mut levels: Vec<Vec<u32>> = levels.collect::<Result<_, _>>()?;
    if levels.iter().all(Vec::is_empty) {
        return Ok(vec![None; levels.len()]);
    }
    let mut positions = submesh.positions();
    let mut columns = surface_columns(submesh, form, &positions, &levels[0], &settings);
    if let Some(grid) = form.grid {
        positions.iter_mut().for_each(|position| *position = grid.quantize(*position));
    }
    columns.insert(0, attributes::positions(&positions, form.grid.is_some()));
    if settings.quantizes {
        document.require("KHR_mesh_quantization");
    }

    // The cook has welded and ordered the mesh for the GPU, which holds until something is lost.
    let is_morphed = !submesh.mesh.morph_targets.is_empty();
    if (settings.quantizes || settings.prunes) && !is_morphed {
        order::weld(&mut levels, &columns);
    }
    // Many loaders copy the vertices of each primitive, so a coarse level gets a prefix of them. But
    // that scatters the finest level's, which costs too much in a compressed file.
    let has_prefixes = !settings.compresses && !is_morphed;
    let order = if has_prefixes {
        order::vertices(levels.iter_mut().rev(), submesh.len())
    } else {
        for indices in levels.iter_mut().filter(|_| settings.compresses) {
            order::triangles_for_compression(indices, submesh.len());
        }
        order::vertices(levels.iter_mut(), submesh.len())
    };

    let stored: Vec<_> =
        columns.iter().map(|column| document.store(&column.gather(&order))).collect();
    let has_normals = stored.iter().any(|column| column.format.content == "NORMAL");
    let targets = morphs::targets(document, submesh, &order, form.grid, has_normals);
    let primitive = |(level, indices): (usize, &Vec<u32>)| {
        let last = *indices.iter().max()? as usize;
        let used = if has_prefixes { &order[..=last] } else { &order };
        let Aabb { min, max } = Aabb::around(used.iter().map(|&vertex| positions[vertex as usize]));
        let mut attributes = json!({});
        for &column in &stored {
            let name = column.format.content;
            let bounds = (name == "POSITION").then_some([&min[..], &max[..]]);
            attributes[name] = document.accessor(column, used.len(), bounds).into();
        }
        let content = if level == 0 { "triangles" } else { "coarse triangles" };
        // Index 65,535 restarts a strip, and glTF forbids it.
        let indices = document.column(&if last < 65535 {
            Column::new(content, Target::Indices, indices.iter().map(|&index| [index as u16]))
        } else {
            Column::new(content, Target::Indices, indices.iter().map(|&index| [index]))
        });
        Some(present(json!({"attributes": attributes, "indices": indices, "targets": targets})))
    };
    Ok(levels.iter().enumerate().map(primitive).collect())
}

/// Every attribute but the positions.
fn surface_columns(
    submesh: &DecodedSubmesh<'_>,
    PrimitiveForm { reads, is_skinned, .. }: &PrimitiveForm,
    positions: &[[f32; 3]],
    finest: &[u32],
    settings: &Settings,
) -> Vec<Column> {
    let (mesh, mut columns) = (submesh.mesh, Vec::new());
    let keeps_all = !settings.prunes || reads.anything;
    let normals = submesh.normals();
    // A loader gives a primitive without normals those of its faces.
    let follows_from_faces = || {
        let step = if mesh.position_grid.wide { 0.0 } else { mesh.position_grid.step };
        !reads.tangents
            && mesh.morph_targets.is_empty()
            && is_flat(finest, positions, &normals, step)
    };
    if keeps_all || reads.normals && !follows_from_faces() {
        columns.push(attributes::normals(&normals, settings));
        if mesh.attributes.tangents && (keeps_all || reads.tangents) {
            columns.push(attributes::tangents(&submesh.tangents(), settings));
        }
    }
    let is_lightmapped = mesh.lightmap_size.is_some();
    let uv_sets =
        reads.uv_sets.max(if keeps_all && !is_lightmapped { mesh.attributes.uv_sets } else { 0 });
    for set in 0..uv_sets.into() {
        columns.push(attributes::uvs(set, &submesh.uvs(set), reads.tiling_bits, settings));
    }
    if is_lightmapped {
        columns.push(attributes::lightmap_uvs(uv_sets.into(), submesh.lightmap_uvs()));
    }
    if mesh.attributes.colors {
        columns.push(attributes::colors(&submesh.colors(), settings));
    }
    if *is_skinned && mesh.has(Stream::Skin) {
        columns.extend(attributes::influences(submesh.influences(), settings));
    }
    columns
}

/// Whether each triangle's corners have its own normal, as far as positions rounded to `step` tell.
fn is_flat(indices: &[u32], positions: &[[f32; 3]], normals: &[[f32; 3]], step: f32) -> bool {
    indices.as_chunks::<3>().0.iter().all(|corners| {
        let [a, b, c] = corners.map(|corner| Vec3::from(positions[corner as usize]));
        let [normal, second, third] = corners.map(|corner| Vec3::from(normals[corner as usize]));
        let edges = [b - a, c - b, a - c];
        let is_level =
            |edge: &Vec3| edge.dot(normal).abs() <= NORMAL_ERROR * edge.length() + 2.0 * step;
        let longest = edges.iter().map(|edge| edge.length()).fold(0.0, f32::max);
        let faces_forward = edges[0].cross(edges[1]).dot(normal) >= -2.0 * step * longest;
        normal == second && normal == third && faces_forward && edges.iter().all(is_level)
    })
}
