//! Texture paths as exporters really write them.

use lodestone_testkit::Project;
use serde_json::json;

use crate::{
    PIPELINE,
    author::{Gltf, png},
    codes,
    exported::Exported,
    project,
};

const MODEL: &str = "pack/models/cart.glb";
const RIGHT: [u8; 4] = [0, 200, 0, 255];
const WRONG: [u8; 4] = [200, 0, 0, 255];

/// A project in which a model asks for `uri`, the first of `files` is right and the rest are decoys.
fn asking_for(uri: &str, files: &[&str]) -> Project {
    let mut gltf =
        Gltf::with_material(json!({"pbrMetallicRoughness": {"baseColorTexture": {"index": 0}}}));
    gltf.linked_texture(uri);
    let project = project(PIPELINE);
    project.write(MODEL, gltf.glb());
    for (index, file) in files.iter().enumerate() {
        project.write(file, png(if index == 0 { RIGHT } else { WRONG }));
    }
    project
}

#[track_caller]
fn finds(uri: &str, files: &[&str], warnings: &[&str]) {
    let project = asking_for(uri, files);
    assert_eq!(codes(&project.cook()), warnings, "{uri}");
    assert_eq!(Exported::of(&project, MODEL).base_texel(), RIGHT, "{uri}");
}

#[test]
fn escaped_spaces_raw_spaces_and_backslashes_need_no_warning() {
    finds("old%20wood.png", &["pack/models/old wood.png"], &[]);
    finds("old wood.png", &["pack/models/old wood.png"], &[]);
    finds("100%25.png", &["pack/models/100%.png"], &[]);
    finds("a%20b.png", &["pack/models/a%20b.png"], &[]);
    finds("..\\textures\\wood.png", &["pack/textures/wood.png", "pack/models/wood.png"], &[]);
}

#[test]
fn a_path_into_the_authors_disk_finds_the_nearest_file_of_that_name() {
    for uri in [
        "D:\\art\\wood.png",
        "file:///home/artist/wood.png",
        "../../../../Desktop/wood.png",
        "/Users/a/WOOD.PNG",
    ] {
        finds(
            uri,
            &["pack/textures/wood.png", "other/wood.png", "wood.png"],
            &["texture-relocated"],
        );
    }
    finds(
        "D:/art/oak/wood.png",
        &["pack/oak/wood.png", "pack/elm/wood.png"],
        &["texture-relocated"],
    );
}

#[test]
fn the_name_is_tried_before_the_stem() {
    finds(
        "D:/wood.tga",
        &["pack/textures/wood.tga", "pack/models/wood.png"],
        &["texture-relocated"],
    );
}

#[test]
fn a_psd_gives_way_to_the_png_beside_the_model() {
    finds("source/wood.psd", &["pack/models/wood.png"], &["texture-relocated"]);
    finds("wood.psd", &["pack/models/wood.png", "pack/models/wood.psd"], &["texture-relocated"]);
}

#[test]
fn a_psd_in_the_models_pack_comes_before_a_png_of_another_pack() {
    let project = asking_for("only.psd", &["other/models/only.png"]);
    let psd = std::fs::read(crate::cases::path("mtl-texture-names/only.psd")).unwrap();
    project.write("pack/models/only.psd", &psd);
    assert_eq!(codes(&project.cook()), [""; 0]);
    assert_ne!(Exported::of(&project, MODEL).base_texel(), RIGHT);

    // In CMYK, it cannot be read.
    project.write("pack/models/only.psd", [&psd[..25], &[4], &psd[26..]].concat());
    assert_eq!(codes(&project.cook()), ["drawing-skipped", "texture-relocated"]);
    assert_eq!(Exported::of(&project, MODEL).base_texel(), RIGHT);
}

#[test]
fn the_wrong_case_is_used_with_a_warning() {
    finds("Wood.PNG", &["pack/models/wood.png"], &["texture-wrong-case"]);
}

#[test]
fn a_missing_texture_gets_a_stand_in_until_it_appears() {
    let project = asking_for("C:\\art\\wood.psd", &[]);
    assert_eq!(codes(&project.cook()), ["texture-not-found"]);
    assert_eq!(Exported::of(&project, MODEL).base_texel(), [255; 4]);

    for (file, color) in [("far/wood.png", WRONG), ("pack/models/wood.png", RIGHT)] {
        project.write(file, png(color));
        assert_eq!(codes(&project.cook()), ["texture-relocated"]);
        assert_eq!(Exported::of(&project, MODEL).base_texel(), color);
    }
}

#[test]
fn stand_ins_neither_glow_nor_bend_normals_nor_make_metal() {
    let info = json!({"index": 0});
    let mut gltf = Gltf::with_material(
        json!({"pbrMetallicRoughness": {"metallicRoughnessTexture": info}, "normalTexture": info, "emissiveTexture": info}),
    );
    gltf.linked_texture("lost.png");
    let exported = crate::round_trip(&gltf);
    let texel =
        |path: &str| exported.image(exported.json["materials"][0].pointer(path).unwrap())[(0, 0)].0;
    assert_eq!(texel("/emissiveTexture"), [0, 0, 0, 255]);
    assert_eq!(texel("/normalTexture"), [128, 128, 255, 255]);
    assert_eq!(texel("/pbrMetallicRoughness/metallicRoughnessTexture")[1..3], [255, 0]);
}

#[test]
fn a_texture_outside_the_source_folder_is_not_read() {
    let project = asking_for("../../../secret.png", &[]);
    std::fs::write(project.path("secret.png"), png(WRONG)).unwrap();
    assert_eq!(codes(&project.cook()), ["texture-not-found"]);
}
