//! Accessors, topologies, generated attributes and the bounds on quantization.

use glam::{Vec2, Vec3, Vec4};
use serde_json::json;

use crate::{
    COMPRESSED, PIPELINE, assert_near,
    author::{Gltf, Shape, png},
    codes, cooked,
    exported::{Exported, hausdorff},
    project, round_trip, with_rule,
};

fn points(shape: &Shape) -> Vec<Vec3> {
    shape.positions.iter().map(|&point| point.into()).collect()
}

#[test]
fn strips_and_fans_keep_their_winding() {
    for (mode, indices) in [(5, [0, 2, 1, 3]), (6, [0, 2, 3, 1])] {
        let shape = Shape { indices: indices.into(), ..Shape::quad() };
        let mut gltf = Gltf::of(&shape);
        gltf.first()["mode"] = mode.into();
        let soup = round_trip(&gltf).rest();
        assert_eq!((soup.0.len(), soup.area()), (2, 1.0));
        assert!(soup.is_right_side_out());
    }
}

#[test]
fn points_and_lines_are_skipped_with_a_warning() {
    let mut gltf = Gltf::of(&Shape::quad());
    gltf.show("wire", &Shape::quad(), None);
    gltf.json["meshes"][1]["primitives"][0]["mode"] = 1.into();
    let project = cooked(&gltf, PIPELINE);
    assert_eq!(codes(&project.cook()), ["points-or-lines-skipped"]);
    assert_eq!(project.inspect("a.glb")["triangles"], 2);
}

#[test]
fn interleaved_quantized_and_sparse_accessors_are_read() {
    let mut gltf = Gltf::of(&Shape::quad());
    // A position as three shorts, padding, and a UV as two normalized signed shorts.
    let vertices: [[i16; 6]; 4] = [
        [0, 2, 0, 0, -32768, 0],
        [2, 2, 0, 0, 32767, 0],
        [0, 0, 0, 0, 0, 32767],
        [9, 9, 9, 0, 32767, 32767],
    ];
    let view = gltf.view(bytemuck::cast_slice(&vertices));
    gltf.json["bufferViews"][view]["byteStride"] = 12.into();
    let sparse = json!({
        "count": 1,
        "indices": {"bufferView": gltf.view(&[3]), "componentType": 5121},
        "values": {"bufferView": gltf.view(bytemuck::cast_slice(&[2i16, 0, 0]))},
    });
    let position = json!({"bufferView": view, "componentType": 5122, "count": 4, "type": "VEC3", "sparse": sparse});
    let uv = json!({"bufferView": view, "byteOffset": 8, "componentType": 5122, "normalized": true, "count": 4, "type": "VEC2"});
    gltf.attribute("POSITION", |gltf| gltf.push("accessors", position));
    gltf.attribute("TEXCOORD_0", |gltf| gltf.push("accessors", uv));

    let soup = round_trip(&gltf).rest();
    assert_eq!(soup.area(), 4.0);
    let top_left = soup.corners().find(|corner| corner.position == Vec3::new(0.0, 2.0, 0.0));
    assert_eq!(top_left.unwrap().uvs[0], Vec2::new(-1.0, 0.0));
}

#[test]
fn a_second_uv_set_and_vertex_colours_survive() {
    let mut gltf = Gltf::of(&Shape::quad());
    gltf.attribute("TEXCOORD_1", |gltf| gltf.floats(&[[0.25, 3.0]; 4]));
    gltf.attribute("COLOR_0", |gltf| gltf.floats(&[[0.002, 0.5, 1.0]; 4]));
    for corner in round_trip(&gltf).rest().corners() {
        assert_eq!(corner.uvs[1], Vec2::new(0.25, 3.0));
        assert!(corner.color.abs_diff_eq(Vec4::new(0.002, 0.5, 1.0, 1.0), 1e-5));
    }
}

#[test]
fn a_texture_can_read_a_uv_set_beyond_the_second() {
    let mut gltf = Gltf::with_material(json!({"emissiveTexture": {"index": 0, "texCoord": 3}}));
    gltf.embedded_texture(&png([255; 4]));
    for set in 1..4 {
        gltf.attribute(&format!("TEXCOORD_{set}"), |gltf| gltf.floats(&[[set as f32; 2]; 4]));
    }
    let exported = round_trip(&gltf);
    let set = exported.json["materials"][0]["emissiveTexture"]["texCoord"].as_u64().unwrap();
    assert_eq!(exported.rest().0[0][0].uvs[set as usize], Vec2::splat(3.0));
}

#[test]
fn missing_normals_are_flat() {
    let shape = Shape { normals: Vec::new(), ..Shape::sphere(4) };
    for triangle in &round_trip(&Gltf::of(&shape)).rest().0 {
        for corner in triangle {
            assert_near(corner.normal, crate::exported::area_vector(triangle).normalize(), 0.01);
        }
    }
}

fn normal_mapped(shape: &Shape) -> Gltf {
    let mut gltf = Gltf::new();
    gltf.embedded_texture(&png([128, 128, 255, 255]));
    gltf.push("materials", json!({"normalTexture": {"index": 0}}));
    gltf.show("shape", shape, Some(0));
    gltf
}

#[test]
fn generated_tangents_point_along_u_with_the_bitangent_up_the_picture() {
    // The right half mirrors the left, so the vertices between them must be split.
    let mut shape = Shape::surface([2, 1], |u, v| (Vec3::new(u * 2.0 - 1.0, -v, 0.0), Vec3::Z));
    shape.uvs.iter_mut().for_each(|uv| uv[0] = 0.5 - (uv[0] - 0.5).abs());
    for triangle in &round_trip(&normal_mapped(&shape)).rest().0 {
        let is_left = triangle.iter().any(|corner| corner.position.x < 0.0);
        for corner in triangle {
            let tangent = corner.tangent.truncate();
            assert_near(tangent, if is_left { Vec3::X } else { -Vec3::X }, 0.01);
            assert_near(corner.normal.cross(tangent) * corner.tangent.w, Vec3::Y, 0.01);
        }
    }
}

#[test]
fn the_files_own_tangents_are_kept() {
    let mut gltf = normal_mapped(&Shape::quad());
    gltf.attribute("TANGENT", |gltf| gltf.floats(&[[0.6, 0.8, 0.0, -1.0]; 4]));
    let tangent = round_trip(&gltf).rest().0[0][0].tangent;
    assert!(tangent.abs_diff_eq(Vec4::new(0.6, 0.8, 0.0, -1.0), 0.01));
}

#[test]
fn equal_vertices_are_welded_and_indices_are_as_narrow_as_fits() {
    let quad = Shape::quad();
    let mut doubled = quad.clone();
    doubled.append(&quad);
    let grid = |side: u32| Shape::surface([side, side], |u, v| (Vec3::new(u, -v, 0.0), Vec3::Z));
    for (shape, vertices, index_bytes) in
        [(doubled, 4, 2), (grid(254), 65025, 2), (grid(255), 65536, 4)]
    {
        let mesh = cooked(&Gltf::of(&shape), &with_rule("mesh = { lods = [] }"))
            .inspect("a.glb#mesh/shape");
        assert_eq!(
            (&mesh["vertices"], &mesh["index_bytes"]),
            (&json!(vertices), &json!(index_bytes))
        );
        assert_eq!(mesh["vertex_bytes"], 16);
    }
}

#[test]
fn heavily_tiled_uvs_stay_within_an_eighth_of_a_thousandth_of_a_tile() {
    for (pipeline, tiles) in
        [(PIPELINE, 1.0), (PIPELINE, 700.3), (COMPRESSED, 15.7), (COMPRESSED, 700.3)]
    {
        let mut shape = Shape::surface([8, 8], |u, v| (Vec3::new(u, -v, 0.0), Vec3::Z));
        shape.uvs.iter_mut().for_each(|uv| *uv = uv.map(|value| value * tiles));
        for corner in Exported::of(&cooked(&Gltf::of(&shape), pipeline), "a.glb").rest().corners() {
            let expected = Vec2::new(corner.position.x, -corner.position.y) * tiles;
            assert!(
                corner.uvs[0].abs_diff_eq(expected, 1.0 / 8192.0),
                "{} for {expected}",
                corner.uvs[0]
            );
        }
    }
}

#[test]
fn a_texture_transform_tightens_the_uv_bound() {
    let transform = json!({"KHR_texture_transform": {"scale": [500, 500]}});
    let mut gltf =
        Gltf::with_material(json!({"emissiveTexture": {"index": 0, "extensions": transform}}));
    gltf.embedded_texture(&png([255; 4]));
    gltf.attribute("TEXCOORD_0", |gltf| {
        gltf.floats(&[[0.0, 0.0], [0.123_456, 0.0], [0.0, 1.0], [0.123_456, 1.0]])
    });
    let soup = Exported::of(&cooked(&gltf, COMPRESSED), "a.glb").rest();
    let u = soup.corners().map(|corner| corner.uvs[0].x).fold(0.0, f32::max);
    assert!((u - 0.123_456).abs() * 500.0 <= 1.0 / 8192.0);
}

#[test]
fn positions_stay_within_a_quarter_millimetre_at_any_size_and_scale() {
    for pipeline in [PIPELINE, COMPRESSED] {
        for (radius, scale) in [(0.3, 1.0), (14.0, 1.0), (300.0, 1.0), (1.0, 200.0)] {
            let mut shape = Shape::sphere(6);
            shape.positions.iter_mut().for_each(|point| *point = point.map(|value| value * radius));
            let mut gltf = Gltf::of(&shape);
            gltf.json["nodes"][0]["scale"] = json!([scale, scale, scale]);
            let expected: Vec<Vec3> =
                points(&shape).into_iter().map(|point| point * scale).collect();
            let found = Exported::of(&cooked(&gltf, pipeline), "a.glb").rest().points();
            assert!(hausdorff(&found, &expected) <= 0.00025 * 3f32.sqrt(), "radius {radius}");
        }
    }
}

/// Two sheets of very different sizes that share a wavy edge at x = 0.
fn adjoining() -> [Shape; 2] {
    [-20.3, 0.7].map(|width: f32| {
        Shape::surface([1, 9], |u, v| {
            (Vec3::new(u * width, v * 0.777, (v * 5.0).sin() * 0.1), Vec3::Z)
        })
    })
}

fn shared_edge(soup: &crate::exported::Soup, node: usize) -> Vec<Vec3> {
    let on_edge =
        soup.corners().filter(|corner| corner.node == node && corner.position.x.abs() < 0.01);
    on_edge.map(|corner| corner.position).collect()
}

#[test]
fn adjoining_meshes_of_one_file_meet_exactly() {
    let [large, small] = adjoining();
    let mut gltf = Gltf::of(&large);
    gltf.show("small", &small, None);
    for pipeline in [PIPELINE, COMPRESSED] {
        let soup = Exported::of(&cooked(&gltf, pipeline), "a.glb").rest();
        assert_eq!(hausdorff(&shared_edge(&soup, 0), &shared_edge(&soup, 1)), 0.0);
    }
}

#[test]
fn adjoining_files_meet_exactly_on_a_shared_grid() {
    let project = project(&with_rule("mesh = { shared_grid = true }"));
    let [large, small] = adjoining();
    project.write("large.glb", Gltf::of(&large).glb());
    project.write("small.glb", Gltf::of(&small).glb());
    project.cook();
    let [large, small] =
        ["large.glb", "small.glb"].map(|name| shared_edge(&Exported::of(&project, name).rest(), 0));
    assert_eq!(hausdorff(&large, &small), 0.0);
}

#[test]
fn an_error_of_zero_keeps_the_floats() {
    let shape = Shape::sphere(5);
    let project =
        cooked(&Gltf::of(&shape), &with_rule("mesh = { position_error = 0, uv_error = 0 }"));
    assert_eq!(hausdorff(&Exported::of(&project, "a.glb").rest().points(), &points(&shape)), 0.0);
}

#[test]
fn a_vertex_keeps_its_four_heaviest_joints_and_says_so() {
    let mut gltf = Gltf::of(&Shape::quad());
    let joints: Vec<usize> =
        (0..5).map(|joint| gltf.root(json!({"translation": [0, 0, joint]}))).collect();
    gltf.json["skins"] = json!([{"joints": joints}]);
    gltf.json["nodes"][0]["skin"] = 0.into();
    gltf.attribute("JOINTS_0", |gltf| gltf.accessor(&[[0u8, 1, 2, 3]; 4], 5121));
    gltf.attribute("WEIGHTS_0", |gltf| gltf.floats(&[[0.1, 0.2, 0.2, 0.2]; 4]));
    gltf.attribute("JOINTS_1", |gltf| gltf.accessor(&[[4u8, 0, 0, 0]; 4], 5121));
    gltf.attribute("WEIGHTS_1", |gltf| gltf.floats(&[[0.3, 0.0, 0.0, 0.0]; 4]));
    let project = cooked(&gltf, PIPELINE);
    assert_eq!(codes(&project.cook()), ["skin-weights-dropped"]);
    let depth = Exported::of(&project, "a.glb").rest().0[0][0].position.z;
    assert!((depth - (0.2 * 6.0 + 0.3 * 4.0) / 0.9).abs() < 1e-3);
}

#[test]
fn a_morph_target_without_normals_gets_them_when_the_mesh_has_none_either() {
    let shape = Shape { normals: Vec::new(), ..Shape::quad() };
    let mut gltf = Gltf::of(&shape);
    // Lifting the right edge by the quad's width tilts it by 45°.
    let lift = gltf.floats(&[[0.0; 3], [0.0, 0.0, 1.0], [0.0; 3], [0.0, 0.0, 1.0]]);
    gltf.first()["targets"] = json!([{"POSITION": lift}]);
    gltf.json["meshes"][0]["weights"] = json!([1.0]);
    let soup = round_trip(&gltf).rest();
    assert_near(soup.bounds().1, Vec3::ONE, 1e-4);
    assert_near(soup.0[0][0].normal, Vec3::new(-1.0, 0.0, 1.0).normalize(), 0.01);
}
