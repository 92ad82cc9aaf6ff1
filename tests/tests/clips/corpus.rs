//! Every animated file of the corpus.

use std::fs;

use lodestone_testkit::corpus;

use crate::{cooked, within_error};

#[test]
#[ignore = "needs LODESTONE_CORPUS"]
fn the_knights_clips_take_a_quarter_of_their_floats() {
    let knight = within_error(&fs::read(corpus("game/characters/Knight.glb")).unwrap(), "", 40);
    assert!(knight.bytes() <= 1_643_100 / 4, "{}", knight.bytes());
}

#[test]
#[ignore = "needs LODESTONE_CORPUS"]
fn plain_gltf_plays_within_the_error() {
    for name in ["BoxAnimated", "Fox", "InterpolationTest", "MorphStressTest", "RiggedFigure"] {
        within_error(&fs::read(corpus(&format!("gltf/{name}.glb"))).unwrap(), "", 600);
    }
}

/// The reference reads only plain GLB, so these become that first, with every key as it was read.
#[test]
#[ignore = "needs LODESTONE_CORPUS"]
fn fbx_and_encoded_gltf_play_within_the_error() {
    let project = cooked::project("error = 0");
    let files = [
        "fbx/blender_279_sausage_7400_binary.fbx",
        "fbx/max_transformed_skin_7500_binary.fbx",
        "fbx/maya_blend_shape_cube_7700_binary.fbx",
        "fbx/maya_kenney_character_7700_binary.fbx",
        "fbx/maya_transform_animation_7500_binary.fbx",
        "gltf/AnimatedMorphCube-Quantized/AnimatedMorphCube.gltf",
        "gltf/Fox-MeshoptKHR.glb",
        "gltf/RiggedFigure-Draco/RiggedFigure.gltf",
        "gltf/SimpleMorph.gltf",
        "gltf/SimpleSkin.gltf",
        "gltf/Triangle-AnimationPointer.gltf",
    ];
    for file in files {
        // A file in a folder of its own has its buffers there.
        let folder =
            file.rsplit_once('/').map(|(folder, _)| folder).filter(|folder| folder.contains('/'));
        project.copy(&corpus(folder.unwrap_or(file)), folder.unwrap_or(file));
    }
    project.cook();
    for file in files {
        within_error(&project.export(file, "glb", &[]), "", 300);
    }
}
