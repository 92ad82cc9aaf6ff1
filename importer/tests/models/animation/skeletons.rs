//! Skeletons across formats, and under a mirror.

use std::fs;

use glam::{Mat4, Vec3};
use serde_json::{Value, json};

use crate::{
    PIPELINE,
    animation::clips::arm,
    assert_near,
    author::Gltf,
    cases::{case, path},
    exported::{Exported, Soup, area_vector, hausdorff},
    round_trip,
};

/// `model` with the local transforms that `clip` has at `time`, matched by name as a game binds them.
fn posed_by(model: &Exported, clip: &Exported, time: f32) -> Soup {
    let world = clip.pose(Some((0, time))).world;
    let mut json = model.json.clone();
    for channel in clip.gltf.animations().next().unwrap().channels() {
        let node = channel.target().node();
        let is_parent =
            |other: &gltf::Node<'_>| other.children().any(|child| child.index() == node.index());
        let parent = clip.gltf.nodes().find(is_parent);
        let local = parent.map_or(Mat4::IDENTITY, |parent| world[parent.index()]).inverse()
            * world[node.index()];
        let (scale, rotation, translation) = local.to_scale_rotation_translation();
        let (key, value) = match channel.target().property() {
            gltf::animation::Property::Translation => {
                ("translation", json!(translation.to_array()))
            }
            gltf::animation::Property::Rotation => ("rotation", json!(rotation.to_array())),
            _ => ("scale", json!(scale.to_array())),
        };
        let nodes = json["nodes"].as_array_mut().unwrap().iter_mut();
        let is_named = |other: &&mut Value| other["name"].as_str() == node.name();
        nodes.filter(is_named).for_each(|other| other[key] = value.clone());
    }
    let buffer = model.gltf.blob.clone().unwrap();
    Exported::parse(&Gltf { json, buffer }.glb()).rest()
}

#[test]
fn a_clip_poses_a_model_of_another_format_as_the_models_own_clip_does() {
    for (folder, model, clip, lead_in) in [
        ("clip-across-formats", "hero.glb", "bend.fbx", 0.0),
        ("mixamo-through-blender", "rig_mixamo.glb", "clip_mixamo.fbx", 1.0 / 24.0),
        ("mixamo-through-blender", "rig_mixamo.glb", "clip_mixamo.glb", 0.0),
    ] {
        let project = case(folder, PIPELINE);
        project.cook();
        let source = Exported::parse(&fs::read(path(folder).join(model)).unwrap());
        let [cooked, clip] = [model, clip].map(|name| Exported::of(&project, name));
        for time in [0.0, 0.5, 1.0] {
            let expected = source.at(0, time + lead_in).points();
            assert!(hausdorff(&cooked.at(0, time + lead_in).points(), &expected) < 0.002);
            let off = hausdorff(&posed_by(&cooked, &clip, time).points(), &expected);
            assert!(off < 0.002, "{folder} at {time} s: off by {off} m");
        }
        // Bones are in metres under an upright armature, as in a file that never met Blender.
        let world = cooked.pose(None).world;
        assert!(world[cooked.node("Armature")].abs_diff_eq(Mat4::IDENTITY, 1e-5));
        assert_near(world[cooked.node("Spine")].y_axis.truncate(), Vec3::Y, 1e-4);
    }
}

#[test]
fn a_giant_keeps_the_scale_of_its_armature() {
    let mut gltf = arm();
    gltf.root(json!({"name": "Armature", "scale": [3, 3, 3], "children": [1]}));
    let exported = round_trip(&gltf);
    assert_eq!(exported.json["nodes"][exported.node("Armature")]["scale"], json!([3.0, 3.0, 3.0]));
}

#[test]
fn a_mirrored_armature_shows_its_outside_from_either_format() {
    let project = case("mirrored-skin-inside-out", PIPELINE);
    project.cook();
    // The export goes round once more, so that it is read by glTF's rule too.
    project.write("again.glb", project.export("a.glb", "glb", &[]));
    project.cook();
    for file in ["a.glb", "a.fbx", "again.glb"] {
        let exported = Exported::of(&project, file);
        let (world, soup) = (exported.pose(None).world, exported.rest());
        let is_mirrored = world[soup.0[0][0].node].determinant() < 0.0;
        for triangle in &soup.0 {
            let front = area_vector(triangle) * if is_mirrored { -1.0 } else { 1.0 };
            let outward = triangle[0].position - Vec3::Y;
            assert!(front.dot(outward) > 0.0 && front.dot(triangle[0].normal) > 0.0, "{file}");
        }
        assert_eq!(is_mirrored, file == "a.fbx", "only there do the joints mirror");
    }
}
