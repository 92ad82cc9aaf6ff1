//! Where a role comes from: a rule, a material, or the file's name.

use image::{DynamicImage, ImageFormat};
use lodestone_testkit::Project;
use serde_json::{Value, json};

use crate::studio::*;

#[test]
fn a_files_name_gives_its_role() {
    let colored = [
        ("a_n.png", "normal"),
        ("b_NRM.png", "normal"),
        ("c_Normal.PNG", "normal"),
        ("rock_nor_gl_4k.png", "normal"),
        ("d_ORM.png", "data"),
        ("e_rough.png", "data"),
        ("rock_arm_2k.png", "data"),
        ("robot_arm.png", "color"),
        ("ninja_mask.png", "color"),
        ("abnormal.png", "color"),
        ("n.png", "color"),
        ("x_normal/wall.png", "color"),
        ("x_normal_wall.png", "color"),
        ("ruled_n.png", "data"),
    ];
    let grey = [
        ("f_Rough.png", "mask"),
        ("g_height.png", "mask"),
        ("h.png", "color"),
    ];
    let project = project(BC, &[("ruled*", "role = \"data\"")]);
    for (name, _) in colored {
        project.write(name, png(&waves(4, 4)));
    }
    for (name, _) in grey {
        project.write(
            name,
            file(
                DynamicImage::from(waves(4, 4)).into_luma8(),
                ImageFormat::Png,
            ),
        );
    }
    project.write("sky_diffuse.exr", exr(4, 4, |_, _| [9.0; 3]));
    project.cook();
    for (name, role) in colored
        .into_iter()
        .chain(grey)
        .chain([("sky_diffuse.exr", "hdr")])
    {
        assert_eq!(project.inspect(name)["role"], role, "{name}");
    }
}

/// Writes a glTF file of one triangle, whose material finds `wood.png` as texture 0.
fn write_model(project: &Project, name: &str, material: Value) {
    let corners: [f32; 9] = [0.0, 0.0, 0.0, 1.0, 0.0, 0.0, 0.0, 1.0, 0.0];
    project.write("triangle.bin", bytemuck::bytes_of(&corners));
    let gltf = json!({
        "asset": {"version": "2.0"},
        "scenes": [{"nodes": [0]}],
        "nodes": [{"mesh": 0}],
        "meshes": [{"primitives": [{"attributes": {"POSITION": 0, "TEXCOORD_0": 1}, "material": 0}]}],
        "accessors": [
            {"bufferView": 0, "componentType": 5126, "count": 3, "type": "VEC3", "min": [0, 0, 0], "max": [1, 1, 0]},
            {"bufferView": 0, "componentType": 5126, "count": 3, "type": "VEC2"},
        ],
        "bufferViews": [{"buffer": 0, "byteLength": 36, "byteStride": 12}],
        "buffers": [{"uri": "triangle.bin", "byteLength": 36}],
        "materials": [material],
        "textures": [{"source": 0}],
        "images": [{"uri": "wood.png"}],
    });
    project.write(name, gltf.to_string());
}

#[test]
fn the_bare_name_shares_a_blob_only_while_all_uses_agree() {
    let project = project(BC, &[]);
    project.write("wood.png", png(&waves(10, 10)));
    write_model(&project, "a.gltf", json!({"normalTexture": {"index": 0}}));
    assert_eq!(project.cook()["encoded"]["texture"], 1);
    let normal = project.inspect("wood.png#normal");
    assert_eq!(
        json!([normal["format"], normal["uv_scale"]]),
        json!(["bc5", [1.0, 1.0]])
    );
    assert_eq!(project.inspect("wood.png")["hash"], normal["hash"]);

    write_model(
        &project,
        "b.gltf",
        json!({"occlusionTexture": {"index": 0}}),
    );
    project.cook();
    assert_eq!(project.inspect("wood.png#normal")["hash"], normal["hash"]);
    assert_eq!(project.inspect("wood.png#data")["srgb"], false);
    assert_eq!(project.inspect("wood.png")["role"], "color");
}

#[test]
fn a_materials_alpha_mode_decides_what_alpha_means() {
    let project = project(RGBA, &[]);
    let mesh = paint(64, 64, |x, y| {
        if x % 2 + y % 2 == 0 {
            [0, 0, 0, 255]
        } else {
            [255, 255, 255, 0]
        }
    });
    project.write("wood.png", png(&mesh));
    for mode in ["OPAQUE", "BLEND", "MASK"] {
        let material =
            json!({"alphaMode": mode, "pbrMetallicRoughness": {"baseColorTexture": {"index": 0}}});
        write_model(&project, &format!("{mode}.gltf"), material);
    }
    project.cook();
    assert_eq!(
        mip(&project, "wood.png#color", 2).get_pixel(3, 3).0,
        [225, 225, 225, 64]
    );
    assert_eq!(
        mip(&project, "wood.png#color-blend", 2).get_pixel(3, 3).0,
        [0, 0, 0, 64]
    );
    let cut = mip(&project, "wood.png#color-cutoff0.5", 2);
    assert_eq!(cut.pixels().filter(|texel| texel[3] >= 128).count(), 64);
}
