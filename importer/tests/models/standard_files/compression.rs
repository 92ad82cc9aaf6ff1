//! Quantized and compressed files, read back by the importer's own glTF reader, which shares no code
//! with the writer.

use glam::{Mat4, Quat};
use serde_json::json;

use super::{file_of, json_of};
use crate::{
    PIPELINE,
    author::{Gltf, Shape},
    exported::{Exported, hausdorff},
    project,
};

const QUANTIZED: &str = "gltf = { quantize = true, lods = false }";
const COMPRESSED: &str = "gltf = { meshopt = true, lods = false }";

fn read_back(glb: &[u8]) -> Exported {
    let project = project(PIPELINE);
    project.write("a.glb", glb);
    project.cook();
    Exported::of(&project, "a.glb")
}

/// Checks that the middle of the first clip looks as in the source.
#[track_caller]
fn assert_survives(gltf: &Gltf) {
    let expected = Exported::parse(&gltf.glb()).at(0, 0.5);
    for (lines, extension) in
        [(QUANTIZED, "KHR_mesh_quantization"), (COMPRESSED, "EXT_meshopt_compression")]
    {
        let file = file_of(gltf, lines);
        assert!(
            json_of(&file)["extensionsRequired"].as_array().unwrap().contains(&extension.into())
        );
        let found = read_back(&file).at(0, 0.5);
        let distance = hausdorff(&found.points(), &expected.points());
        assert!(distance < 0.003, "{lines}: {distance}");
        assert!(found.is_right_side_out(), "{lines}");
    }
}

#[test]
fn a_moving_mesh_with_a_morph_target_keeps_its_shape() {
    let sphere = Shape::sphere(6);
    let mut gltf = Gltf::of(&sphere);
    let deltas: Vec<_> = sphere.positions.iter().map(|&[_, y, _]| [0.0, y.max(0.0), 0.0]).collect();
    let deltas = gltf.floats(&deltas);
    gltf.first()["targets"] = json!([{"POSITION": deltas}]);
    gltf.json["nodes"][0]["weights"] = json!([0]);
    gltf.animate("a", 0, "weights", &[0.0, 1.0], &[[0.0], [1.0]]);
    gltf.animate("a", 0, "translation", &[0.0, 1.0], &[[900.0, 0.0, 0.0], [902.0, 1.0, 0.0]]);
    assert_survives(&gltf);
}

#[test]
fn skinned_meshes_of_two_sizes_keep_their_pose_and_share_their_skin() {
    let (mut gltf, large) = (Gltf::new(), Shape::sphere(6));
    let mut small = large.clone();
    small.positions.iter_mut().for_each(|at| *at = at.map(|value| value / 4.0 + 1.0));
    let joint = gltf.root(json!({"name": "joint", "translation": [0, 1, 0]}));
    let bind = gltf.floats(&[Mat4::from_translation([0.0, -1.0, 0.0].into()).to_cols_array()]);
    gltf.push("skins", json!({"joints": [joint], "inverseBindMatrices": bind}));
    for (mesh, shape) in [large, small].iter().enumerate() {
        let (node, count) = (gltf.show("part", shape, None), shape.positions.len());
        let joints = gltf.accessor(&vec![[0u16; 4]; count], 5123);
        let weights = gltf.floats(&vec![[1.0, 0.0, 0.0, 0.0]; count]);
        let attributes = &mut gltf.json["meshes"][mesh]["primitives"][0]["attributes"];
        (attributes["JOINTS_0"], attributes["WEIGHTS_0"]) = (joints.into(), weights.into());
        gltf.json["nodes"][node]["skin"] = 0.into();
    }
    let turns = [0.0, 2.0].map(|angle| Quat::from_rotation_z(angle).to_array());
    gltf.animate("a", joint, "rotation", &[0.0, 1.0], &turns);
    assert_survives(&gltf);
    assert_eq!(json_of(&file_of(&gltf, COMPRESSED))["skins"].as_array().unwrap().len(), 1);
}

#[test]
fn tiled_and_negative_uvs_keep_twelve_bits_of_each_tile() {
    let mut quad = Shape::quad();
    quad.uvs.iter_mut().for_each(|uv| *uv = uv.map(|value| value * 70.3 - 20.1));
    let file = file_of(&Gltf::of(&quad), "gltf = { meshopt = true, prune = false }");
    for corner in read_back(&file).rest().corners() {
        let expected = glam::vec2(corner.position.x, 1.0 - corner.position.y) * 70.3 - 20.1;
        assert!(corner.uvs[0].abs_diff_eq(expected, 1.0 / 4096.0), "{corner:?}");
    }
}

#[test]
fn pruning_drops_only_what_does_not_show() {
    let attributes = |shape: &Shape, lines: &str| -> Vec<String> {
        let json = json_of(&file_of(&Gltf::of(shape), lines));
        json["meshes"][0]["primitives"][0]["attributes"]
            .as_object()
            .unwrap()
            .keys()
            .cloned()
            .collect()
    };
    let mut leaning = Shape::quad();
    leaning.normals.fill([0.6, 0.0, 0.8]);
    assert_eq!(attributes(&Shape::quad(), ""), ["POSITION", "NORMAL", "TEXCOORD_0"]);
    assert_eq!(attributes(&Shape::quad(), COMPRESSED), ["POSITION"]);
    for shape in [leaning, Shape::sphere(6)] {
        assert_eq!(attributes(&shape, COMPRESSED), ["POSITION", "NORMAL"]);
    }
}
