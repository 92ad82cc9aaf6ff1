//! Rules that reshape a whole model: scale, up axis, merging and collision.

use glam::{Quat, Vec3};
use lodestone_formats::{AssetId, collision::Colliders};
use lodestone_importer::Build;
use serde_json::json;

use crate::{
    animation::clips::arm,
    assert_near,
    author::{Gltf, Shape},
    cooked,
    exported::{Exported, hausdorff},
    round_trip, with_rule,
};

#[test]
fn scale_and_up_axis_move_a_skinned_animated_model_and_leave_no_scaled_node() {
    let gltf = arm();
    let project = cooked(&gltf, &with_rule("model = { scale = 0.01, up = \"z\" }"));
    let (plain, fixed) = (round_trip(&gltf), Exported::of(&project, "a.glb"));
    let stand_up = |point: Vec3| Vec3::new(point.x, point.z, -point.y) * 0.01;
    let expected: Vec<Vec3> = plain.at(0, 0.7).points().into_iter().map(stand_up).collect();
    assert!(hausdorff(&fixed.at(0, 0.7).points(), &expected) < 5e-5);
    assert_eq!(fixed.gltf.nodes().len(), plain.gltf.nodes().len());
    for node in fixed.gltf.nodes() {
        assert_near(node.transform().decomposed().2, Vec3::ONE, 1e-6);
    }
}

#[test]
fn vertex_colours_can_be_dropped() {
    let mut gltf = Gltf::of(&Shape::quad());
    gltf.attribute("COLOR_0", |gltf| gltf.floats(&[[0.0, 0.0, 1.0]; 4]));
    for is_kept in [true, false] {
        let rule = with_rule(&format!("mesh = {{ colors = {is_kept} }}"));
        let project = cooked(&gltf, &rule);
        let mut rows = project.list().into_iter();
        let mesh = rows.find(|row| row["kind"] == "mesh").unwrap();
        let mesh = project.inspect(mesh["name"].as_str().unwrap());
        assert_eq!(mesh["colors"], is_kept);
    }
}

#[test]
fn each_up_axis_ends_up_along_y() {
    for (name, axis) in
        [("x", Vec3::X), ("-x", -Vec3::X), ("-y", -Vec3::Y), ("z", Vec3::Z), ("-z", -Vec3::Z)]
    {
        let mut gltf = Gltf::new();
        gltf.root(json!({"translation": axis.to_array()}));
        let project = cooked(&gltf, &with_rule(&format!("model = {{ up = \"{name}\" }}")));
        assert_near(
            Exported::of(&project, "a.glb").pose(None).world[0].w_axis.truncate(),
            Vec3::Y,
            0.0,
        );
    }
}

#[test]
fn merging_joins_static_parts_by_material_and_leaves_moving_ones() {
    let mut gltf = Gltf::new();
    gltf.json["materials"] = json!([{"name": "wood"}, {"name": "iron"}]);
    for part in 0..6 {
        let node = gltf.show(&format!("part{part}"), &Shape::sphere(4), Some(part % 2));
        gltf.json["nodes"][node]["translation"] = json!([part * 3, 0, 0]);
        gltf.json["nodes"][node]["scale"] = json!([1, 2, 1]);
    }
    gltf.animate(
        "spin",
        5,
        "rotation",
        &[0.0, 1.0],
        &[Quat::IDENTITY.into(), Quat::from_rotation_z(1.0).into()],
    );
    let project = cooked(&gltf, &with_rule("mesh = { merge = true }"));

    let rows = project.list();
    let meshes: Vec<_> =
        rows.iter().filter(|row| row["kind"] == "mesh").map(|row| &row["name"]).collect();
    assert_eq!(meshes, ["a.glb#mesh/merged", "a.glb#mesh/part5"]);
    assert_eq!(project.inspect("a.glb#mesh/merged")["submeshes"], 2);
    let (merged, plain) =
        (Exported::of(&project, "a.glb").at(0, 1.0), round_trip(&gltf).at(0, 1.0));
    assert_eq!(merged.0.len(), plain.0.len());
    for corner in merged.corners() {
        let mut twins =
            plain.corners().filter(|other| other.position.distance(corner.position) < 0.002);
        assert!(
            twins.any(|twin| twin.material == corner.material
                && twin.normal.distance(corner.normal) < 0.02)
        );
    }
}

#[test]
fn a_collision_mesh_is_welded_simplified_and_in_the_models_space() {
    let mut gltf = Gltf::of(&Shape::sphere(40));
    gltf.json["nodes"][0]["translation"] = json!([10, 0, 0]);
    gltf.json["nodes"][0]["scale"] = json!([-2, 2, 2]);
    let project = cooked(&gltf, &with_rule("mesh = { collision = true, collision_error = 0.05 }"));
    assert!(project.inspect("a.glb")["dependencies"].to_string().contains("a.glb#collision"));

    let blob = Build::open(project.built("desktop"))
        .unwrap()
        .blob(AssetId::of("a.glb#collision"))
        .unwrap();
    let collision = Colliders::from_blob(&blob).unwrap();
    let (points, triangles) = collision.surface().unwrap();
    assert!(
        (50..1200).contains(&triangles.len()) && collision.error() <= 0.05,
        "{}",
        triangles.len()
    );
    assert!(points.len() <= triangles.len() / 2 + 10, "the UV seam is welded");
    for triangle in triangles.iter() {
        let [a, b, c] = triangle.map(|index| Vec3::from(points[index as usize]) - Vec3::X * 10.0);
        assert!((b - a).cross(c - a).dot(a) > 0.0, "a triangle faces inward");
        assert!(2.0 - ((a + b + c) / 3.0).length() < 0.06);
    }
}
