//! OBJ and its material libraries.

use image::{Rgba, RgbaImage};
use serde_json::json;

use crate::{
    PIPELINE,
    author::{encode, png},
    codes,
    exported::Exported,
    project,
};

const OBJ: &str = "mtllib looks/a.mtl\nv 0 0 0\nv 1 0 0\nv 1 1 0\nv 0 1 0\nvt 0 0\nvt 1 0\nvt 1 1\nvt 0 1\nusemtl paint\nf 1/1 2/2 3/3 4/4\n";

#[test]
fn an_obj_finds_its_textures_beside_its_library() {
    let project = project(PIPELINE);
    project.write("a.obj", format!("\u{feff}{}l 1 2\n", OBJ.replace('\n', "\r\n")));
    project.write("looks/a.mtl", "newmtl paint\nKd 0.2 0.2 0.2\nd 0.5\nmap_Kd old wood.png\n");
    project.write("looks/old wood.png", png([1, 2, 3, 255]));
    assert_eq!(codes(&project.cook()), ["points-or-lines-skipped"]);
    let exported = Exported::of(&project, "a.obj");
    assert_eq!((exported.rest().area(), exported.base_texel()), (1.0, [1, 2, 3, 255]));
    assert_eq!(project.inspect("a.obj#material/paint")["color"], json!([1.0, 1.0, 1.0, 0.5]));
}

#[test]
fn an_obj_may_be_utf_16_and_its_material_may_have_no_name() {
    let project = project(PIPELINE);
    let text = format!("\u{feff}{}", OBJ.replace("usemtl paint", "usemtl "));
    let units = text.encode_utf16().flat_map(u16::to_be_bytes);
    project.write("a.obj", units.collect::<Vec<_>>());
    project.write("looks/a.mtl", "newmtl \r\nKd 0.25 0.5 1\r\n");
    project.cook();
    assert_eq!(project.inspect("a.obj")["triangles"], 2);
    assert_eq!(project.inspect("a.obj#material/unnamed")["color"], json!([0.25, 0.5, 1.0, 1.0]));
}

#[test]
fn a_bump_map_is_used_as_normals_or_as_heights_by_what_it_holds() {
    let rising_right =
        RgbaImage::from_fn(16, 16, |x, _| Rgba([x as u8 * 16, x as u8 * 16, x as u8 * 16, 255]));
    for (image, leans_left) in [
        (encode(&rising_right), true),
        (encode(&RgbaImage::from_pixel(16, 16, Rgba([200, 128, 233, 255]))), false),
    ] {
        let project = project(PIPELINE);
        project.write("a.obj", OBJ);
        project.write("looks/a.mtl", "newmtl paint\nmap_Bump -bm 1.0 bump.png\n");
        project.write("looks/bump.png", image);
        project.cook();
        let exported = Exported::of(&project, "a.obj");
        let [x, y, ..] = exported.image(&exported.json["materials"][0]["normalTexture"])[(8, 8)].0;
        assert!(
            y.abs_diff(128) <= 1 && if leans_left { x < 128 } else { x.abs_diff(200) <= 1 },
            "{x}, {y}"
        );
    }
}

#[test]
fn an_obj_may_mix_faces_with_and_without_uvs_and_normals() {
    let project = project(PIPELINE);
    project.write("a.obj", "v 0 0 0\nv 1 0 0\nv 1 1 0\nv 0 1 0\nvt 0.5 0.5\nvn 0 0 1\nf 1/1/1 2/1/1 3/1/1\nf -4 -2 -1\n");
    project.cook();
    let soup = Exported::of(&project, "a.obj").rest();
    assert!(soup.area() == 1.0 && soup.is_right_side_out());
}
