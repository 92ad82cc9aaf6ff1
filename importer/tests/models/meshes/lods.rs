//! Levels of detail: their size, their stated error, and what they keep.

use std::collections::HashMap;

use glam::{Quat, Vec3};
use lodestone_testkit::Project;
use serde_json::json;

use crate::{
    PIPELINE,
    author::{Gltf, Shape},
    codes, cooked,
    exported::{Exported, Soup, area_vector},
    with_rule,
};

fn quarter(gltf: &Gltf) -> (Project, Soup, Soup) {
    let project = cooked(gltf, &with_rule("mesh = { lods = [0.25] }"));
    let [full, coarse] = [0, 1].map(|lod| Exported::at_lod(&project, "a.glb", lod).rest());
    assert!(
        coarse.0.len() as f32 <= full.0.len() as f32 * 0.3,
        "{} of {}",
        coarse.0.len(),
        full.0.len()
    );
    (project, full, coarse)
}

/// The edges that only one triangle has.
fn open_edges(soup: &Soup) -> Vec<[Vec3; 2]> {
    let mut edges = HashMap::new();
    for triangle in &soup.0 {
        for corner in 0..3 {
            let ends = [corner, (corner + 1) % 3].map(|corner| triangle[corner].position);
            let [a, b] = ends.map(|end| end.to_array().map(f32::to_bits));
            if edges.remove(&[b, a]).is_none() {
                edges.insert([a, b], ends);
            }
        }
    }
    edges.into_values().collect()
}

#[test]
fn the_stated_error_is_in_metres_and_bounds_the_real_one() {
    let mut gltf = Gltf::of(&Shape::sphere(40));
    gltf.json["nodes"][0]["scale"] = json!([8, 8, 8]);
    let project = cooked(&gltf, PIPELINE);
    let lods = project.inspect("a.glb#mesh/shape")["lods"].take();
    assert_eq!(lods[0], json!({"triangles": 6400, "error": 0.0}));
    for (lod, share) in [(1, 0.5), (2, 0.25), (3, 0.1)] {
        let soup = Exported::at_lod(&project, "a.glb", lod).rest();
        assert!((soup.0.len() as f32 / 6400.0 - share).abs() < 0.01);
        // A triangle's centre is where it sags furthest below the sphere.
        let sag = |[a, b, c]: &[crate::exported::Corner; 3]| {
            8.0 - ((a.position + b.position + c.position) / 3.0).length()
        };
        let real = soup.0.iter().map(sag).fold(0.0, f32::max);
        let stated = lods[lod]["error"].as_f64().unwrap() as f32;
        assert!(
            real <= stated && stated <= real * 3.0,
            "level {lod}: {real} m, stated as {stated} m"
        );
    }
}

#[test]
fn a_large_mesh_stays_closed_and_within_its_error() {
    let project = cooked(&Gltf::of(&Shape::sphere(220)), PIPELINE);
    let lods = project.inspect("a.glb#mesh/shape")["lods"].take();
    for lod in 1..4 {
        let soup = Exported::at_lod(&project, "a.glb", lod).rest();
        assert!(
            open_edges(&soup).iter().flatten().all(|end| end.y.abs() > 0.99),
            "level {lod} has a crack"
        );
        let stated = lods[lod]["error"].as_f64().unwrap() as f32;
        let sags = soup.0.iter().map(|[a, b, _]| 1.0 - a.position.midpoint(b.position).length());
        assert!(sags.fold(0.0, f32::max) <= stated);
    }
    assert!(lods[3]["triangles"].as_f64().unwrap() <= 0.105 * 193_600.0);
}

#[test]
fn levels_do_not_depend_on_the_number_of_threads() {
    let hashes = ["1", "3"].map(|jobs| {
        let project = crate::project(PIPELINE);
        project.write("a.glb", Gltf::of(&Shape::sphere(64)).glb());
        project.run(&["cook", "--jobs", jobs]).success();
        project.inspect("a.glb#mesh/shape")["hash"].take()
    });
    assert!(hashes[0].is_string() && hashes[0] == hashes[1]);
}

#[test]
fn no_triangle_reaches_from_one_chart_of_an_atlas_into_another() {
    // The sphere is cut into eight bands, and each is mapped to a tile of its own.
    let (sphere, mut bands) = (Shape::sphere(24), Shape::default());
    for (tile, indices) in sphere.indices.chunks(sphere.indices.len() / 8).enumerate() {
        let uvs = sphere.uvs.iter().map(|&[u, v]| [0.1 + 0.8 * u + tile as f32, v]).collect();
        bands.append(&Shape { indices: indices.to_vec(), uvs, ..sphere.clone() });
    }
    let project = cooked(&Gltf::of(&bands), &with_rule("mesh = { lods = [0.25, 0.02] }"));
    for lod in [1, 2] {
        let soup = Exported::at_lod(&project, "a.glb", lod).rest();
        for triangle in &soup.0 {
            let [a, b, c] = triangle.map(|corner| corner.uvs[0].x.floor());
            assert!(a == b && a == c, "level {lod}");
        }
        assert!(open_edges(&soup).iter().flatten().all(|end| end.y.abs() > 0.99), "level {lod}");
    }
}

#[test]
fn triangles_that_only_a_morph_target_opens_are_kept() {
    // The middle row of the sheet has no height until the target lifts the upper half.
    let flat = |u: f32, v: f32| (Vec3::new(u, -(v - v.clamp(0.5, 0.5625)), 0.0), Vec3::Z);
    let shape = Shape::surface([16, 16], flat);
    let lift = |uv: &[f32; 2]| [0.0, f32::from(uv[1] <= 0.5), 0.0];
    let mut gltf = Gltf::of(&shape);
    let offsets = gltf.floats(&shape.uvs.iter().map(lift).collect::<Vec<_>>());
    gltf.first()["targets"] = json!([{"POSITION": offsets}]);
    gltf.json["meshes"][0]["weights"] = json!([1]);
    let (_, _, coarse) = quarter(&gltf);
    assert!((coarse.area() - 1.9375).abs() < 0.001, "{}", coarse.area());
}

#[test]
fn borders_between_materials_stay_closed() {
    let mut gltf = Gltf::new();
    let sphere = Shape::sphere(24);
    let primitives: Vec<_> = (0..3)
        .map(|material| {
            gltf.push("materials", json!({}));
            let indices =
                sphere.indices.chunks(sphere.indices.len() / 3).nth(material).unwrap().to_vec();
            gltf.primitive(&Shape { indices, ..sphere.clone() }, Some(material))
        })
        .collect();
    gltf.push("meshes", json!({"primitives": primitives}));
    gltf.root(json!({"mesh": 0}));
    let (_, _, coarse) = quarter(&gltf);
    assert!(
        open_edges(&coarse).iter().flatten().all(|end| end.y.abs() > 0.99),
        "only the poles are open"
    );
    assert!((0..3).all(|material| coarse.corners().any(|corner| corner.material == material)));
}

#[test]
fn shading_that_lies_only_in_the_normals_is_kept() {
    // A flat sheet, shaded as if it had a groove.
    let groove = |x: f32| Vec3::new(((x - 0.5) * 8.0).clamp(-0.5, 0.5), 0.0, 1.0).normalize();
    let (_, _, coarse) =
        quarter(&Gltf::of(&Shape::surface([32, 32], |u, v| (Vec3::new(u, -v, 0.0), groove(u)))));
    for [a, b, c] in &coarse.0 {
        let (centre, normal) =
            ((a.position + b.position + c.position) / 3.0, a.normal + b.normal + c.normal);
        assert!(normal.angle_between(groove(centre.x)) < 0.03, "the light changes at {centre}");
    }
}

#[test]
fn uneven_uvs_on_a_flat_sheet_are_kept() {
    let warp = |u: f32| {
        if u < 0.25 { u * 3.0 } else { 0.75 + (u - 0.25) / 3.0 }
    };
    let mut shape = Shape::surface([32, 32], |u, v| (Vec3::new(u, -v, 0.0), Vec3::Z));
    shape.uvs.iter_mut().for_each(|uv| uv[0] = warp(uv[0]));
    for [a, b, c] in &quarter(&Gltf::of(&shape)).2.0 {
        let (x, u) = (
            (a.position + b.position + c.position).x / 3.0,
            (a.uvs[0] + b.uvs[0] + c.uvs[0]).x / 3.0,
        );
        assert!((u - warp(x)).abs() < 0.002);
    }
}

#[test]
fn a_joint_in_a_flat_sheet_still_bends_in_the_same_place() {
    let shape = Shape::surface([32, 32], |u, v| (Vec3::new(u, -v, 0.0), Vec3::Z));
    let bend = |x: f32| ((x - 0.5) * 8.0).clamp(0.0, 1.0);
    let mut gltf = Gltf::of(&shape);
    let joints = [gltf.root(json!({})), gltf.root(json!({"translation": [0, 0, 1]}))];
    gltf.json["skins"] = json!([{"joints": joints}]);
    gltf.json["nodes"][0]["skin"] = 0.into();
    let weights: Vec<[f32; 4]> =
        shape.uvs.iter().map(|uv| [1.0 - bend(uv[0]), bend(uv[0]), 0.0, 0.0]).collect();
    gltf.attribute("JOINTS_0", |gltf| gltf.accessor(&vec![[0u8, 1, 0, 0]; weights.len()], 5121));
    gltf.attribute("WEIGHTS_0", |gltf| gltf.floats(&weights));
    for [a, b, c] in &quarter(&gltf).2.0 {
        let centre = (a.position + b.position + c.position) / 3.0;
        assert!((centre.z - bend(centre.x)).abs() < 0.02, "{centre}");
    }
}

#[test]
fn a_flat_shaded_mesh_gets_levels_that_are_flat_shaded_too() {
    let shape = Shape { normals: Vec::new(), ..Shape::sphere(20) };
    for triangle in &quarter(&Gltf::of(&shape)).2.0 {
        assert!(
            triangle.iter().all(|corner| corner.normal.angle_between(area_vector(triangle)) < 0.04)
        );
    }
}

fn bush(material: serde_json::Value) -> Gltf {
    let (mut random, mut cards) = (fastrand::Rng::with_seed(3), Shape::default());
    for _ in 0..400 {
        let [place, turn] =
            [4.0, 6.0].map(|size| Vec3::new(random.f32(), random.f32(), random.f32()) * size);
        let turn = Quat::from_scaled_axis(turn);
        cards.append(&Shape::surface([1, 1], |u, v| {
            (place + turn * Vec3::new(u, -v, 0.0) * 0.3, turn * Vec3::Z)
        }));
    }
    let mut gltf = Gltf::new();
    gltf.push("materials", material);
    gltf.show("shape", &cards, Some(0));
    gltf
}

#[test]
fn foliage_loses_whole_cards_evenly_and_keeps_its_area() {
    let (_, full, coarse) = quarter(&bush(json!({"alphaMode": "MASK", "doubleSided": true})));
    assert_eq!(open_edges(&coarse).len(), coarse.0.len() * 2, "every card is still a quad");
    assert!((coarse.area() / full.area() - 1.0).abs() < 0.02);
    for axis in 0..3 {
        let low = |soup: &Soup| {
            soup.corners().filter(|corner| corner.position[axis] < 2.0).count() as f32
                / soup.0.len() as f32
                / 3.0
        };
        assert!((low(&full) - low(&coarse)).abs() < 0.08);
    }
}

#[test]
fn loose_opaque_pieces_get_levels_too() {
    assert!(!quarter(&bush(json!({}))).2.0.is_empty());
}

#[test]
fn locked_borders_keep_every_open_edge() {
    let terrain =
        Shape::surface([24, 24], |u, v| (Vec3::new(u, (u * 5.0).sin() * v * 0.1, v), Vec3::Y));
    let project =
        cooked(&Gltf::of(&terrain), &with_rule("mesh = { lods = [0.25], lock_borders = true }"));
    assert_eq!(open_edges(&Exported::at_lod(&project, "a.glb", 1).rest()).len(), 96);
}

#[test]
fn a_level_that_fails_to_shrink_is_dropped_and_reported() {
    let strip = Shape::surface([50, 1], |u, v| (Vec3::new(u, -v, 0.0), Vec3::Z));
    let project =
        cooked(&Gltf::of(&strip), &with_rule("mesh = { lods = [0.5], lock_borders = true }"));
    assert_eq!(project.inspect("a.glb#mesh/shape")["lods"].as_array().unwrap().len(), 1);
    assert_eq!(codes(&project.cook()), ["lod-dropped"]);
    project.run(&["cook"]).says(&[
        "mesh \"shape\"",
        "50 %",
        "100 of 100 triangles",
        "lock_borders",
    ]);
    project.run(&["export", "a.glb", "-o", "a.glb", "--lod", "1"]).exits_with(1).says(&["--lod 0"]);
}

#[test]
fn small_meshes_get_no_default_levels_and_no_warning() {
    let project = cooked(&Gltf::of(&Shape::quad()), PIPELINE);
    assert_eq!(project.inspect("a.glb#mesh/shape")["lods"].as_array().unwrap().len(), 1);
    assert_eq!(codes(&project.cook()), [""; 0]);
}

#[test]
fn shuffled_triangles_are_ordered_for_the_vertex_cache_and_vertices_for_fetching() {
    let mut shape = Shape::sphere(40);
    fastrand::Rng::with_seed(1).shuffle(shape.indices.as_chunks_mut::<3>().0);
    let exported = Exported::of(&cooked(&Gltf::of(&shape), PIPELINE), "a.glb");
    let primitive = exported.gltf.meshes().next().unwrap().primitives().next().unwrap();
    let indices =
        primitive.reader(|_| exported.gltf.blob.as_deref()).read_indices().unwrap().into_u32();
    let mut loaded = Vec::new();
    for index in indices {
        if !loaded.iter().rev().take(16).any(|&recent| recent == index) {
            loaded.push(index);
        }
    }
    // A regular grid cannot go below 0.5, and shuffled it is near 3.
    assert!((loaded.len() as f32 / 6400.0) < 0.7, "{} loads", loaded.len());
}
