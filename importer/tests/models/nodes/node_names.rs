//! Names that mark a node as a level of detail or as a collision shape.

use std::fmt::Write;

use lodestone_testkit::Project;
use serde_json::json;

use crate::{
    PIPELINE, assert_near,
    author::{Gltf, Shape},
    cases::{case, model},
    codes, cooked,
    exported::Exported,
    project, with_rule,
};

/// One mesh of two triangles for each name. It is folded, since a flat collision shape gets a warning.
fn quads(names: &[&str]) -> Gltf {
    let mut gltf = Gltf::new();
    let mut folded = Shape::quad();
    folded.positions[0][2] = 0.5;
    let primitive = gltf.primitive(&folded, None);
    for name in names {
        let mesh = gltf.push("meshes", json!({"primitives": [primitive]}));
        gltf.root(json!({"name": name, "mesh": mesh}));
    }
    gltf
}

/// The same as an OBJ, each 100 m from the origin and after a line that starts with `keyword`.
fn obj(keyword: &str, names: &[&str]) -> String {
    let mut text = String::new();
    for name in names {
        let corners = "v 100 0 0.5\nv 101 0 0\nv 101 1 0\nv 100 1 0";
        writeln!(text, "{keyword} {name}\n{corners}\nf -4 -3 -2 -1").unwrap();
    }
    text
}

fn adopt(gltf: &mut Gltf, parent: usize, children: &[usize]) {
    gltf.json["nodes"][parent]["children"] = json!(children);
}

/// The names of the nodes that are drawn at a level of detail.
fn drawn(project: &Project, file: &str, lod: usize) -> Vec<String> {
    let exported = Exported::at_lod(project, file, lod);
    let nodes = exported.gltf.nodes().filter(|node| node.mesh().is_some());
    nodes.map(|node| node.name().unwrap_or_default().into()).collect()
}

fn collision_triangles(project: &Project, file: &str) -> u64 {
    let collision = project.inspect(&format!("{file}#collision"));
    collision["triangles"].as_u64().unwrap()
}

#[test]
fn a_rock_from_blender_has_three_levels_and_a_box_to_collide_with() {
    let project = case("lod-and-ucx-names", PIPELINE);
    assert_eq!(codes(&project.cook()), [""; 0]);
    assert_eq!(project.inspect("rock.fbx")["triangles"], 1280);
    let counts = [0, 1, 2].map(|lod| Exported::at_lod(&project, "rock.fbx", lod).rest().0.len());
    assert_eq!(counts, [1280, 320, 80]);
    assert_eq!(collision_triangles(&project, "rock.fbx"), 12);
    assert_eq!(
        project.inspect("rock.fbx#collision")["shapes"],
        json!([{"type": "hull", "node": "Rock_LOD0"}])
    );

    let nodes = model(&project, "rock.fbx").nodes;
    let levels: Vec<_> = nodes.iter().filter_map(|node| node.lod).collect();
    assert_eq!((levels[0].near, levels[2].far), (0.0, f32::INFINITY));
    assert!(levels.windows(2).all(|pair| pair[0].far == pair[1].near && pair[0].far > 5.0));
}

#[test]
fn a_level_from_blender_collides_with_its_two_shapes_and_draws_neither() {
    let project = case("blender-default-lamp", PIPELINE);
    project.cook();
    assert_eq!(drawn(&project, "level.glb", 0), ["Cube", "Plane"]);
    let collision = project.inspect("level.glb#collision");
    assert_eq!(collision["triangles"], 24);
    assert_eq!(collision["bounds"], json!({"min": [-0.5, -1.0, -3.0], "max": [0.5, 0.0, 3.0]}));
}

#[test]
fn collision_names_hold_as_tools_write_them_and_ordinary_names_stay_ordinary() {
    let shapes = [
        "UCX_Rock",
        "UBX_Rock_01",
        "USP_Rock.001",
        "UCP_Rock",
        "ucx_rock",
        "props:UCX_Rock",
        "Wall-colonly",
        "Wall-colonly.001",
        "Wall-ColOnly",
        "Wall_colonly",
        "Wall$colonly",
        "Ramp-convcolonly",
        "Wall-colonly_Cube.003",
    ];
    let ordinary = ["Cusp_1", "UCXRock", "Protocolonly", "Wall_col", "Clod1", "Floor-col"];
    let names = [&shapes[..], &ordinary].concat();
    let project = project(PIPELINE);
    project.write("a.glb", quads(&names).glb());
    project.write("objects.obj", obj("o", &names));
    project.write("groups.obj", obj("g", &names));
    project.write("both.obj", format!("o all\n{}", obj("g", &names)));
    assert_eq!(codes(&project.cook()), [""; 0]);
    for file in ["a.glb", "objects.obj", "groups.obj", "both.obj"] {
        assert_eq!(drawn(&project, file, 0), ordinary, "{file}");
        let listed = project.inspect(&format!("{file}#collision"))["shapes"].clone();
        assert_eq!(listed.as_array().unwrap().len(), shapes.len() + 2, "{file}");
    }
}

#[test]
fn a_collision_name_may_be_on_the_mesh_or_on_a_group() {
    let mut gltf = quads(&["by mesh", "in group", "UCX_a", "", "torch"]);
    gltf.json["meshes"][0]["name"] = "UCX_b".into();
    let group = gltf.root(json!({"name": "Walls-colonly"}));
    adopt(&mut gltf, group, &[1]);
    adopt(&mut gltf, 2, &[3, 4]);
    for node in 0..5 {
        gltf.json["nodes"][node]["translation"] = json!([0, 0, node]);
    }
    let project = cooked(&gltf, PIPELINE);
    assert_eq!(drawn(&project, "a.glb", 0), ["torch"]);
    assert_eq!(collision_triangles(&project, "a.glb"), 3 * 4 + 2);
}

#[test]
fn rules_turn_the_collision_mesh_or_the_names_off() {
    let gltf = quads(&["Rock_LOD0", "Rock_LOD1", "UCX_Rock"]);
    for (rule, triangles) in
        [("mesh = { collision = false }", 2), ("model = { node_names = false }", 6)]
    {
        let project = cooked(&gltf, &with_rule(rule));
        assert_eq!(project.inspect("a.glb")["triangles"], triangles);
        assert_eq!(model(&project, "a.glb").collision, None);
    }
}

#[test]
fn names_that_may_not_be_meant_are_reported() {
    let pistol = cooked(&quads(&["USP_Pistol"]), PIPELINE);
    assert_eq!(codes(&pistol.cook()), ["collision-only"]);
    let parts = quads(&["USP_Slide", "USP_Frame", "Magazine"]);
    assert_eq!(codes(&cooked(&parts, PIPELINE).cook()), ["collision-ambiguous"]);
    let settled = cooked(&parts, &with_rule("model = { node_names = true }"));
    assert_eq!(codes(&settled.cook()), [""; 0]);
    for shape in ["USP_Ball_01", "UBX_02", "UCX_Hull", "UCP_a"] {
        let project = cooked(&quads(&[shape, "props:Ball_LOD0"]), PIPELINE);
        assert_eq!(codes(&project.cook()), [""; 0], "{shape}");
    }
    let mut town = quads(&["Ground", "UCX_Crate"]);
    town.json["nodes"][0]["scale"] = json!([100, 100, 100]);
    let town = cooked(&town, &with_rule("mesh = { collision = true }"));
    assert_eq!(codes(&town.cook()), ["collision-incomplete"]);
}

#[test]
fn level_names_hold_as_tools_write_them() {
    for (fine, coarse) in [
        (&["Rock_LOD0"][..], &["Rock_LOD1"][..]),
        (&["rock_lod0"], &["Rock_Lod1"]),
        (&["LOD_0"], &["LOD_1"]),
        (&["RockLOD0"], &["RockLOD1"]),
        (&["Rock_LOD2"], &["Rock_LOD04"]),
        (&["Rock_LOD0_Icosphere"], &["Rock_LOD1_Icosphere.001"]),
        (&["Rock_LOD0", "Rock_LOD0.001"], &["Rock_LOD1", "Rock_LOD1.001"]),
        (&["Body_LOD0", "Wheels_LOD0"], &["Car_LOD1"]),
        (&["Rock"], &["Rock_LOD1"]),
        (&["rock"], &["RockLOD1"]),
        (&["Rock_Cube"], &["Rock_LOD1_Cube.001"]),
        (&["Rock", "Rock.001"], &["Rock_LOD1", "Rock_LOD1.001"]),
    ] {
        let names = [fine, coarse].concat();
        let project = project(PIPELINE);
        project.write("a.glb", quads(&names).glb());
        project.write("a.obj", obj("o", &names));
        project.cook();
        for file in ["a.glb", "a.obj"] {
            assert_eq!(drawn(&project, file, 0), fine);
            assert_eq!(drawn(&project, file, 1), coarse);
        }
    }
}

#[test]
fn a_level_without_others_is_drawn_at_any_distance() {
    let project = cooked(&quads(&["Rock_LOD3"]), PIPELINE);
    assert_eq!(model(&project, "a.glb").nodes[0].lod, None);
    assert_eq!(drawn(&project, "a.glb", 0), ["Rock_LOD3"]);
}

#[test]
fn levels_may_be_groups_children_of_each_other_or_named_by_their_meshes() {
    let mut groups = quads(&["fine", "coarse"]);
    for (level, name) in ["LOD0", "LOD1"].into_iter().enumerate() {
        groups.root(json!({"name": name, "children": [level]}));
    }
    let mut chain = quads(&["fine_LOD0", "coarse_LOD1"]);
    adopt(&mut chain, 0, &[1]);
    let mut meshes = quads(&["fine", "coarse"]);
    for level in 0..2 {
        meshes.json["meshes"][level]["name"] = format!("Rock_LOD{level}").into();
    }
    for gltf in [groups, chain, meshes] {
        let project = cooked(&gltf, PIPELINE);
        let [fine, coarse] = [0, 1].map(|lod| drawn(&project, "a.glb", lod));
        assert!(fine.len() == 1 && fine[0].starts_with("fine"), "{fine:?}");
        assert!(coarse.len() == 1 && coarse[0].starts_with("coarse"), "{coarse:?}");
    }
}

#[test]
fn each_copy_measures_its_distance_from_where_it_stands_and_hidden_levels_show() {
    let mut gltf = quads(&["Rock_LOD0", "Rock_LOD1", "Rock_LOD0.001", "Rock_LOD1.001"]);
    for node in [2, 3] {
        gltf.json["nodes"][node]["translation"] = json!([500, 0, 0]);
    }
    gltf.json["nodes"][1]["extensions"] = json!({"KHR_node_visibility": {"visible": false}});
    let project = project(PIPELINE);
    project.write("a.glb", gltf.glb());
    project.write("a.obj", obj("o", &["Rock_LOD0", "Rock_LOD1"]));
    project.cook();
    for (file, node, place) in
        [("a.glb", 1, [0.0; 3]), ("a.glb", 3, [500.0, 0.0, 0.0]), ("a.obj", 1, [100.5, 0.5, 0.25])]
    {
        let nodes = model(&project, file).nodes;
        let origin = &nodes[nodes[node].lod.unwrap().group as usize];
        assert_near(origin.transform.translation, place, 1e-4);
        assert!(!nodes[node].hidden);
    }
}

#[test]
fn a_sibling_or_a_parent_with_no_suffix_is_full_detail() {
    let siblings = quads(&["Rock", "Rock_LOD1", "Rock_LOD2", "Rock_Moss"]);
    let mut children = siblings.clone();
    adopt(&mut children, 0, &[1, 2]);
    let mut bare = quads(&["Rock", "LOD1", "LOD2", "Rock_Moss"]);
    adopt(&mut bare, 0, &[1, 2]);
    let mut meshes = quads(&["fine", "middle", "coarse", "Rock_Moss"]);
    for (mesh, name) in ["Rock", "Rock_LOD1", "Rock_LOD2"].into_iter().enumerate() {
        meshes.json["meshes"][mesh]["name"] = name.into();
    }
    for gltf in [siblings, children, bare, meshes] {
        let project = cooked(&gltf, PIPELINE);
        for lod in 0..3 {
            let level = gltf.json["nodes"][lod]["name"].as_str().unwrap();
            assert_eq!(drawn(&project, "a.glb", lod), [level, "Rock_Moss"]);
        }
    }

    // A parent that holds nothing but the levels is only their group.
    let mut group = quads(&["Rock_LOD1", "Rock_LOD2"]);
    group.root(json!({"name": "Rock", "children": [0, 1]}));
    assert_eq!(drawn(&cooked(&group, PIPELINE), "a.glb", 0), ["Rock_LOD1"]);
}
