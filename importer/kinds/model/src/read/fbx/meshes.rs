//! Polygons as triangles, with their skin weights and blend shapes.

use glam::DVec3;
use lodestone_engine::{Context, Result};
use lodestone_formats::material::Slot;
use ufbx::{BlendChannel, Mesh, Scene};

use super::{
    animations::shape_weights, extras, origin::Origins, polygon, textures::UvSets, vector,
};
use crate::{
    read::losses::MeshLosses,
    source::{
        SourceMesh, SourceModel,
        errors::{check_numbers, check_size, damaged, describe, too_large},
        geometry::{Delta, Influences, Primitive, Vertices, compact, gather},
    },
};

/// What nodes need to know about a converted mesh.
pub(super) struct ConvertedMesh {
    /// For each primitive, its place in a node's list of materials.
    pub material_slots: Vec<usize>,
    /// Whether some vertex has no weight, and so is bound to one more joint: the node itself.
    pub has_unweighted: bool,
    /// What was taken from every position.
    pub origin: DVec3,
}

pub(super) fn read(
    cx: &Context<'_>,
    scene: &Scene,
    model: &mut SourceModel,
) -> Result<Vec<ConvertedMesh>> {
    let (mut all, mut origins) = (Vec::new(), Origins::default());
    let uv_sets = UvSets::of(scene);
    for (index, mesh) in scene.meshes.iter().enumerate() {
        let name = name_of(mesh);
        let label = describe("mesh", index, name);
        let mut losses = MeshLosses::default();
        losses.points_or_lines = mesh.num_point_faces + mesh.num_line_faces > 0;
        let origin = origins.choose(mesh);
        let (primitives, converted) = convert(mesh, origin, model, &uv_sets, &mut losses)
            .map_err(|error| error.within(&label))?;
        losses.report(cx, &label);
        model.meshes.push(SourceMesh {
            name: name.into(),
            extras: extras(&mesh.element),
            primitives,
            weights: channels(mesh)
                .flat_map(|channel| shape_weights(channel, channel.weight as f32))
                .collect(),
            target_names: target_names(mesh),
        });
        all.push(converted);
    }
    Ok(all)
}

/// Maya and 3ds Max name the node alone.
pub(super) fn name_of(mesh: &Mesh) -> &str {
    let nodes = (&mesh.element.instances).into_iter();
    let mut names = [&mesh.element.name].into_iter().chain(nodes.map(|node| &node.element.name));
    names.find(|name| !name.is_empty()).map_or("", |name| name)
}

/// About the bytes that the nodes and meshes of a file take once they are converted.
pub(super) fn converted_size(scene: &Scene) -> u64 {
    let of_mesh = |mesh: &Mesh| {
        let shapes = channels(mesh).flat_map(|channel| &channel.keyframes);
        let offsets: usize = shapes.map(|key| key.shape.num_offsets).sum();
        let corner = 32 + 8 * mesh.uv_sets.len() + 16 * mesh.color_sets.len().min(1);
        mesh.num_indices * corner + mesh.num_triangles * 12 + 2 * offsets * size_of::<Delta>()
    };
    ((&scene.meshes).into_iter().map(of_mesh).sum::<usize>() + scene.nodes.len() * 512) as u64
}

fn target_names(mesh: &Mesh) -> Vec<String> {
    let mut all = Vec::new();
    for channel in channels(mesh) {
        for key in &channel.keyframes {
            // Maya prefixes a channel with its deformer, so the shape has the better name.
            let names = [&key.shape.element.name, &channel.element.name];
            all.push(names[usize::from(names[0].is_empty())].to_string());
        }
    }
    all
}

/// A mesh's blend channels. Each of a channel's shapes, in-betweens included, is one morph target.
pub(super) fn channels(mesh: &Mesh) -> impl Iterator<Item = &BlendChannel> {
    (&mesh.blend_deformers).into_iter().flat_map(|deformer| &deformer.channels)
}

/// The skin that deforms a mesh, if it has one with any bone.
pub(super) fn skin(mesh: &Mesh) -> Option<&ufbx::SkinDeformer> {
    (&mesh.skin_deformers).into_iter().find(|skin| !skin.clusters.is_empty())
}

fn convert(
    mesh: &Mesh,
    origin: DVec3,
    model: &SourceModel,
    uv_sets: &UvSets<'_>,
    losses: &mut MeshLosses,
) -> Result<(Vec<Primitive>, ConvertedMesh)> {
    check_size(mesh.num_indices, mesh.num_triangles * 3)?;
    if mesh.vertex_indices.iter().any(|&index| index as usize >= mesh.num_vertices) {
        let count = mesh.num_vertices;
        return Err(damaged(format!("a face's index is out of range: there are {count} vertices")));
    }
    let (influences, has_unweighted) = influences(mesh, losses)?;
    let morphs = morphs(mesh);
    let (mut primitives, mut material_slots) = (Vec::new(), Vec::new());
    let mut face_corners = vec![0; mesh.max_face_triangles * 3];
    for part in mesh.material_parts.iter().filter(|part| part.num_triangles > 0) {
        let mut indices = Vec::with_capacity(part.num_triangles * 3);
        for face in part.face_indices.iter().map(|&face| mesh.faces[face as usize]) {
            if face.num_indices > polygon::MANY_CORNERS {
                let corners = face.index_begin..face.index_begin + face.num_indices;
                let points = corners.map(|corner| mesh.vertex_position[corner as usize]);
                let points: Vec<DVec3> = points.map(|at| DVec3::new(at.x, at.y, at.z)).collect();
                let triangles = polygon::triangulate(&points).into_iter().flatten();
                indices.extend(triangles.map(|corner| face.index_begin + corner));
            } else if face.num_indices >= 3 {
                let triangles = mesh.triangulate_face(&mut face_corners, face) as usize;
                indices.extend(&face_corners[..triangles * 3]);
            }
        }
        let corners = compact(&mut indices, mesh.num_indices);
        let mut points = gather(&mesh.vertex_indices, &corners);
        let material = mesh.materials.get(part.index as usize);
        let uv_order = uv_sets.order(mesh, material.map(|material| &**material));
        let material =
            material.map(|material| &model.materials[material.element.typed_id as usize]);
        let tangent_set =
            material.and_then(|material| material.map(Slot::Normal)).map(|map| map.uv_set);
        let mut primitive = Primitive {
            indices,
            vertices: vertices(mesh, origin, &corners, &uv_order, tangent_set),
            derive_morph_normals: true,
            ..Primitive::default()
        };
        primitive.vertices.influences = gather(&influences, &points);
        if !morphs.is_empty() {
            let used = compact(&mut points, morphs.len());
            primitive.morphs = used.iter().map(|&point| morphs[point as usize].clone()).collect();
            primitive.vertices.morph_rows = points;
        }
        primitives.push(primitive);
        material_slots.push(part.index as usize);
    }
    let converted = ConvertedMesh { material_slots, has_unweighted, origin };
    Ok((primitives, converted))
}

/// The attributes at polygon corners. The file's tangents are kept if a normal map reads their set.
fn vertices(
    mesh: &Mesh,
    origin: DVec3,
    corners: &[u32],
    uv_order: &[usize],
    tangent_set: Option<usize>,
) -> Vertices {
    let at = |attribute: &ufbx::VertexVec3| -> Vec<[f32; 3]> {
        lookup(&attribute.values, &attribute.indices, corners)
            .map(|value| vector(value).into())
            .collect()
    };
    let positions = lookup(&mesh.vertex_position.values, &mesh.vertex_position.indices, corners);
    let positions = positions.map(|point| DVec3::new(point.x, point.y, point.z) - origin);
    let mut vertices = Vertices {
        positions: positions.map(|point| point.as_vec3().into()).collect(),
        normals: at(&mesh.vertex_normal),
        ..Vertices::default()
    };
    for set in uv_order.iter().map(|&set| &mesh.uv_sets[set].vertex_uv) {
        let uvs = lookup(&set.values, &set.indices, corners);
        vertices.uvs.push(uvs.map(|uv| [uv.x as f32, (1.0 - uv.y) as f32]).collect());
    }
    let colors = lookup(&mesh.vertex_color.values, &mesh.vertex_color.indices, corners);
    vertices.colors = colors
        .map(|color| [color.x, color.y, color.z, color.w].map(|value| value as f32))
        .collect();
    if vertices.colors.iter().all(|&color| color == [1.0; 4]) {
        vertices.colors.clear();
    }
    if let Some(set) = tangent_set.and_then(|set| mesh.uv_sets.get(*uv_order.get(set)?)) {
        let frames =
            vertices.normals.iter().zip(at(&set.vertex_tangent)).zip(at(&set.vertex_bitangent));
        let tangents = frames.map(|((&normal, tangent), bitangent)| {
            let [normal, tangent, bitangent] = [normal, tangent, bitangent].map(glam::Vec3::from);
            tangent.extend(normal.cross(tangent).dot(bitangent).signum()).into()
        });
        vertices.tangents = tangents.collect();
    }
    vertices
}

/// An indexed attribute at `corners`; nothing if the mesh lacks it. A corner without a value gets zero.
fn lookup<'a, T: Copy + Default>(
    values: &'a [T],
    indices: &'a [u32],
    corners: &'a [u32],
) -> impl Iterator<Item = T> + 'a {
    let corners = if values.is_empty() { &[] } else { corners };
    corners.iter().map(|&corner| {
        let index = indices.get(corner as usize);
        index.and_then(|&index| values.get(index as usize)).copied().unwrap_or_default()
    })
}

/// The influences of each control point, and whether any has no weight.
fn influences(mesh: &Mesh, losses: &mut MeshLosses) -> Result<(Vec<Influences>, bool)> {
    let Some(skin) = skin(mesh) else {
        return Ok((Vec::new(), false));
    };
    let own_node = u16::try_from(skin.clusters.len())
        .map_err(|_| too_large("its skin has over 65,535 joints"))?;
    let (mut influences, mut has_unweighted, mut all) = (Vec::new(), false, Vec::new());
    for point in 0..mesh.num_vertices {
        all.clear();
        let range = skin
            .vertices
            .get(point)
            .map(|vertex| (vertex.weight_begin as usize, vertex.num_weights as usize));
        let (first, count) = range.unwrap_or_default();
        for weight in skin.weights.iter().skip(first).take(count) {
            check_numbers(&[weight.weight as f32], "a skin weight")?;
            all.push((weight.cluster_index as u16, weight.weight as f32));
        }
        let heaviest = losses.influences(&mut all);
        has_unweighted |= heaviest.is_none();
        influences.push(heaviest.unwrap_or(Influences::rigid(own_node)));
    }
    Ok((influences, has_unweighted))
}

/// The offsets of each control point; nothing if the mesh has no blend shape.
fn morphs(mesh: &Mesh) -> Vec<Vec<Delta>> {
    let mut rows = Vec::new();
    for (target, key) in (0..).zip(channels(mesh).flat_map(|channel| &channel.keyframes)) {
        rows.resize(mesh.num_vertices, Vec::new());
        let shape = &key.shape;
        for (at, (&point, &offset)) in
            shape.offset_vertices.iter().zip(&shape.position_offsets).enumerate()
        {
            let strength = shape.offset_weights.get(at).map_or(1.0, |&weight| weight as f32);
            let position = (vector(offset) * strength).to_array();
            // The file's normal offsets belong to control points, not corners, and are mostly zeros.
            if let Some(row) = rows.get_mut(point as usize).filter(|_| position != [0.0; 3]) {
                row.push(Delta { target, position, normal: [0.0; 3] });
            }
        }
    }
    rows
}
