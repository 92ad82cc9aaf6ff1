//! The corpus's textured models that Bevy's glTF loader can read.

use std::path::Path;

use lodestone_testkit::{Project, corpus};

/// Khronos's samples. The others need Draco, meshopt, quantization, WebP, Basis, iridescence or
/// specular-glossiness, and Bevy refuses them.
pub const SAMPLES: [&str; 22] = [
    "gltf/AlphaBlendModeTest/AlphaBlendModeTest.gltf",
    "gltf/Box With Spaces/Box With Spaces.gltf",
    "gltf/EmissiveStrengthTest.glb",
    "gltf/Fox.glb",
    "gltf/GlamVelvetSofa/GlamVelvetSofa.gltf",
    "gltf/InterpolationTest.glb",
    "gltf/MorphStressTest.glb",
    "gltf/MultiUVTest.glb",
    "gltf/NegativeScaleTest.glb",
    "gltf/NormalTangentMirrorTest.glb",
    "gltf/NormalTangentTest.glb",
    "gltf/TextureCoordinateTest.glb",
    "gltf/TextureEncodingTest.glb",
    "gltf/TextureSettingsTest.glb",
    "gltf/TextureTransformMultiTest.glb",
    "gltf/TextureTransformTest/TextureTransformTest.gltf",
    "gltf/Unicode❤♻Test/Unicode❤♻Test.gltf",
    "gltf/VertexColorTest.glb",
    "gltf/WaterBottle/WaterBottle.gltf",
    "game/glass/AttenuationTest.glb",
    "game/glass/ClearCoatTest.glb",
    "game/glass/TransmissionTest.glb",
];

/// A character, and a kit whose pieces each hold a copy of one texture.
pub const GAME: [&str; 11] = [
    "game/characters/Knight.glb",
    "game/kit/barrel_large.glb",
    "game/kit/chest.glb",
    "game/kit/floor_tile_large.glb",
    "game/kit/pillar.glb",
    "game/kit/stairs.glb",
    "game/kit/table_long.glb",
    "game/kit/torch_mounted.glb",
    "game/kit/wall.glb",
    "game/kit/wall_corner.glb",
    "game/kit/wall_doorway.glb",
];

/// Copies them all into a project's sources, under their names in the corpus.
pub fn copy_into(project: &Project) {
    for model in SAMPLES.into_iter().chain(GAME) {
        let folder = Path::new(model).parent().and_then(Path::to_str);
        let name = folder.filter(|_| model.ends_with(".gltf")).unwrap_or(model);
        project.copy(&corpus(name), name);
    }
}
