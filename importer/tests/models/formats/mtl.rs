//! The statements of a material library, and OBJ and MTL files as people and programs save them.

use glam::{Vec2, Vec4};
use lodestone_testkit::Project;
use serde_json::{Value, json};

use crate::{
    PIPELINE, assert_near,
    author::png,
    codes,
    exported::Exported,
    materials::looks::{assert_number, material, messages, placed},
    project,
};

const QUAD: &str = "v 0 0 0\nv 1.5 0 0\nv 1.5 1 0\nv 0 1 0\nvt 0 0\nvt 1 0\nvt 1 1\nvt 0 1\n";
const FACE: &str = "f 1/1 2/2 3/3 4/4\n";

fn cook(obj: impl AsRef<[u8]>, mtl: impl AsRef<[u8]>) -> (Project, Value) {
    let project = project(PIPELINE);
    project.write("a.obj", obj);
    project.write("a.mtl", mtl);
    project.write("c.png", png([200, 100, 50, 255]));
    project.write("grey.png", png([60, 60, 60, 255]));
    let report = project.cook();
    (project, report)
}

fn obj() -> String {
    format!("mtllib a.mtl\n{QUAD}usemtl m\n{FACE}")
}

/// A quad with a material of these statements, which must draw no warning.
#[track_caller]
fn with(statements: &str) -> Project {
    let (project, report) = cook(obj(), format!("newmtl m\n{statements}\n"));
    assert_eq!(codes(&report), [""; 0], "{statements}");
    project
}

#[test]
fn numbers_mean_what_wavefront_and_its_pbr_extension_say() {
    for (statements, key, expected) in [
        ("Kd 0.25", "/color/2", 0.25),
        // The white point, D65.
        ("Kd xyz 0.4752 0.5 0.5445", "/color/0", 0.5),
        ("KD 0.1 0.2 0.3 # red, green, blue", "/color/1", 0.2),
        ("ke 0 2 0", "/emissive/1", 2.0),
        ("d -halo 0.5", "/color/3", 0.5),
        ("d 0.25\nTr 0.25", "/color/3", 0.25),
        ("d 1\nTr 1", "/color/3", 1.0),
        ("illum 4\nTf 0.5 0.5 0.5", "/color/3", 0.5),
        ("illum 4\nTf 1 1 1", "/color/3", 1.0),
        ("Ns 25", "/roughness", 0.5),
        ("Ns 576", "/roughness", 0.2),
        ("Ns 576\nKs 0 0 0", "/roughness", 1.0),
        ("Ns 576\nPr 0.7", "/roughness", 0.7),
        ("Ka 0.5 0.5 0.5\nillum 3", "/metallic", 0.0),
        ("PM 0.6", "/metallic", 0.6),
        ("Kd 0 0 0\nKs 1 0.8 0.3\nillum 3", "/color/1", 0.8),
        ("Kd 0 0 0\nKs 1 0.8 0.3\nillum 2", "/metallic", 1.0),
        ("Kd 0.01\nKs 0.95\nillum 5", "/metallic", 1.0),
        ("Kd 0 0 0\nKs 0.5 0.5 0.5\nillum 2", "/metallic", 0.0),
        ("Tf 1 1 1\nNi 1.5\nsharpness 60\nillum 2", "/color/3", 1.0),
        ("Kd 0 0 0\nMAP_kd -MM 0 0.5 c.png", "/color/0", 0.5),
    ] {
        let found = material(&with(statements), "a.obj");
        assert_number(found.pointer(key).unwrap(), expected);
    }
    assert_eq!(material(&with("illum 0"), "a.obj")["unlit"], true);
}

#[test]
fn a_number_out_of_range_is_read_by_its_likely_scale_with_a_warning() {
    for (statement, key, expected) in [
        ("Kd 255 51 0", "/color/1", 0.2),
        ("Kd 1.5 0.5 0", "/color/0", 1.0),
        ("Kd -1 0.5 0", "/color/0", 0.0),
        ("d 50", "/color/3", 0.5),
        ("Tr 204", "/color/3", 0.2),
        ("Pr 30", "/roughness", 0.3),
    ] {
        let (project, report) = cook(obj(), format!("newmtl m\n{statement}\n"));
        assert_eq!(codes(&report), ["mtl-invalid"], "{statement}");
        assert_number(material(&project, "a.obj").pointer(key).unwrap(), expected);
    }
}

#[test]
fn a_blended_opacity_map_leaves_a_material_one_sided() {
    let found = material(&with("map_d grey.png"), "a.obj");
    assert!(found["alpha"] == "blend" && found["double_sided"] == false);
}

#[test]
fn a_comment_that_names_a_unit_gives_the_scale_to_set() {
    for (comment, scale) in [
        ("# Alias OBJ Model File\n\n# File units = inches", "0.0254"),
        ("# Units: Millimeters", "0.001"),
        ("#unit=cm", "0.01"),
        ("# Units: in", "0.0254"),
        ("# The units are in meters", ""),
        ("# Exported for Unity from feet.blend", ""),
    ] {
        let (_, report) = cook(format!("{comment}\n{}", obj()), "newmtl m\n");
        if scale.is_empty() {
            assert_eq!(codes(&report), [""; 0], "{comment}");
        } else {
            assert_eq!(codes(&report), ["obj-unit"], "{comment}");
            assert!(messages(&report, "a.obj").contains(&format!(" to {scale},")));
        }
    }
}

#[test]
fn each_version_of_blender_has_its_own_scale_of_shininess() {
    for (obj_heading, mtl_heading, ns, roughness) in [
        ("# Blender v2.79 (sub 0) OBJ File: ''", "# Blender MTL File: 'None'", 25.0, 0.5),
        ("# Blender v2.93.1 OBJ File: ''", "# Blender MTL File: 'None'", 324.0, 0.4),
        ("# Blender v3.1.2 OBJ File: ''", "# Blender MTL File: 'None'", 360.0, 0.4),
        ("", "# Blender 4.3.0 MTL File: 'None'", 360.0, 0.4),
        ("# Blender 4.3.0", "# 3ds Max Wavefront OBJ Exporter", 25.0, 0.5),
    ] {
        let mtl = format!("{mtl_heading}\nnewmtl m\nNs {ns}\n");
        let (project, _) = cook(format!("{obj_heading}\n{}", obj()), mtl);
        assert_number(&material(&project, "a.obj")["roughness"], roughness);
    }
}

#[test]
fn a_maps_options_place_it_before_or_after_its_name() {
    let others = "-blendu on -blendv off -boost 2 -cc off -texres 512 -t 0 0 0";
    for statement in [
        format!("map_Kd {others} -s 2 3 1 -o 0.25 0.5 -clamp on c.png"),
        "map_kd c.png -S 2,0 3,0 -O 0,25 0,5 0 -Clamp ON".into(),
    ] {
        let json = Exported::of(&with(&statement), "a.obj").json;
        let info = &json["materials"][0]["pbrMetallicRoughness"]["baseColorTexture"];
        // The OBJ's (1, 1) goes to (2.25, 3.5).
        assert!(placed(info, Vec2::new(1.0, 0.0)).abs_diff_eq(Vec2::new(2.25, -2.5), 1e-5));
        assert_eq!(json["samplers"][0]["wrapS"], 33071);
    }
    let json = Exported::of(&with("bump grey.png -bm 0.25"), "a.obj").json;
    assert_number(&json["materials"][0]["normalTexture"]["scale"], 0.25);
}

#[test]
fn a_grey_map_takes_the_channel_and_the_range_that_it_names() {
    for (statements, roughness, metalness) in [
        ("map_Pr -imfchan b c.png\nmap_Pm -imfchan g c.png", 50, 100),
        ("map_Pr -imfchan l c.png\nmap_Pm -imfchan m c.png", 118, 255),
        ("map_Pr -mm 0.2 0.5 grey.png\nmap_Pm grey.png", 81, 60),
        ("map_Ns grey.png", 195, 255),
        ("map_ORM c.png", 100, 50),
        ("map_RMA c.png", 200, 100),
    ] {
        let exported = Exported::of(&with(statements), "a.obj");
        let info =
            &exported.json["materials"][0]["pbrMetallicRoughness"]["metallicRoughnessTexture"];
        assert_eq!(exported.image(info)[(0, 0)].0[1..3], [roughness, metalness], "{statements}");
    }
    for (statement, alpha) in [("map_d grey.png", 60), ("map_Tr grey.png", 195)] {
        let project = with(&format!("map_Kd c.png\n{statement}"));
        assert_eq!(Exported::of(&project, "a.obj").base_texel(), [200, 100, 50, alpha]);
    }
}

#[test]
fn what_is_lost_or_unreadable_is_named() {
    for (statements, code, words) in [
        (
            "map_Ks grey.png\ndisp grey.png",
            "material-feature-ignored",
            "specular map, displacement map",
        ),
        ("Pc 1", "material-feature-ignored", "clear coat"),
        ("map_Kd -t 1 1 1 c.png", "material-feature-ignored", "turbulence"),
        ("\nKd spectral gold.rfl", "mtl-invalid", "line 3 of \"a.mtl\""),
        ("map_Diffuse c.png", "mtl-invalid", "\"map_Diffuse\""),
        ("map_Kdd c.png", "mtl-invalid", "did you mean `map_Kd`"),
        ("Tf 0.3\nillum 7", "material-feature-ignored", "transmission"),
        ("Tf 0.3\nillum 2", "material-feature-ignored", "transmission"),
        ("Ks 1 0.8 0.3", "material-feature-ignored", "specular colour"),
        ("Ks 1\nillum 3", "material-feature-ignored", "mirror"),
        ("Tr 1", "opacity-ambiguous", "opacity of 0"),
    ] {
        let (_, report) = cook(obj(), format!("newmtl m\n{statements}\n"));
        assert_eq!(codes(&report), [code]);
        assert!(messages(&report, "a.obj").contains(words), "{report}");
    }
}

#[test]
fn files_as_people_save_them_cook_to_the_same_bytes() {
    let mtl = "newmtl m\nKd 0.5 0.25 0.125\nd 0.5\n";
    let hashes = |obj: &str, mtl: &str| {
        let (project, report) = cook(obj, mtl);
        assert_eq!(codes(&report), [""; 0], "{obj}{mtl}");
        let rows = project.list().into_iter();
        let parts = rows.filter(|row| row["kind"] == "mesh" || row["kind"] == "material");
        parts.map(|row| row["hash"].clone()).collect::<Vec<_>>()
    };
    let clean = hashes(&obj(), mtl);
    let changes: [&dyn Fn(&str) -> String; 8] = [
        &|text| text.replace('\n', "\r"),
        &|text| text.replace("0.", "0,").replace("1.", "1,"),
        &|text| text.to_uppercase(),
        &|text| text.replace(' ', "\u{a0}").replace('\n', "\u{a0}\n\u{a0}"),
        &|text| text.replace(' ', " \t").replace('\n', " \n\t"),
        &|text| text.replace("usemtl m", "usemtl \"M\" # paint"),
        &|text| text.replace("usemtl m\n", ""),
        &|text| text.replace("mtllib a.mtl\n", ""),
    ];
    for change in changes {
        assert_eq!(hashes(&change(&obj()), &change(mtl)), clean);
    }
}

#[test]
fn names_with_a_hash_or_in_a_legacy_code_page_stay_apart() {
    for names in [[&b"Material #25"[..], b"Material #26"], [b"\xba\xec", b"\xc0\xb6"]] {
        let mut obj = format!("mtllib a.mtl\n{QUAD}").into_bytes();
        let mut mtl = Vec::new();
        for (name, (face, color)) in names.iter().zip([("1 2 3", "1 0 0"), ("1 3 4", "0 0 1")]) {
            obj.extend([b"usemtl ", *name, format!("\nf {face}\n").as_bytes()].concat());
            mtl.extend([b"newmtl ", *name, format!("\nKd {color}\n").as_bytes()].concat());
        }
        let json = Exported::of(&cook(obj, mtl).0, "a.obj").json;
        let color =
            |index: usize| &json["materials"][index]["pbrMetallicRoughness"]["baseColorFactor"];
        assert_eq!(
            [color(0), color(1)],
            [&json!([1.0, 0.0, 0.0, 1.0]), &json!([0.0, 0.0, 1.0, 1.0])]
        );
    }
}

#[test]
fn a_material_that_no_library_defines_names_the_cause() {
    let named = obj().replace("usemtl m", "usemtl walnut");
    let unchosen = obj().replace("usemtl m\n", "");
    for (obj, mtl, words) in [
        (&named, &b""[..], "\"a.mtl\" is empty"),
        (&named, b"# Exported with no materials\n", "\"a.mtl\" is empty"),
        (&named, b"<html>Not found</html>", "not a Wavefront material library"),
        (&named, b"\x00\x01\xfe\x80", "not a Wavefront material library"),
        (&named, b"Kd 1 0 0\n", "no `newmtl` line"),
        (&named, b"newmtl steel\nKd 1 0 0\n", "belongs to this model"),
        (&named, b"newmtl wallnut\nKd 1 0 0\n", "did you mean `wallnut`"),
        (&unchosen, b"newmtl a\nnewmtl b\n", "no `usemtl` line"),
    ] {
        let (_, report) = cook(obj, mtl);
        assert_eq!(codes(&report), ["material-undefined"], "{words}");
        assert!(messages(&report, "a.obj").contains(words), "{report}");
    }
}

#[test]
fn commas_that_are_not_decimal_name_their_line() {
    let project = project(PIPELINE);
    project.write("a.obj", "v 0 0 0\r\nv 1.234,5 0 0\r\nv 0 1 0\r\nf 1 2 3\r\n");
    project.run(&["cook"]).exits_with(1).says(&["line 2", "commas"]);
}

#[test]
fn a_scans_vertex_colours_may_be_bytes_and_are_not_dimmed_by_a_default_grey() {
    let obj = "v 0 0 0 255 188 0\nv 1 0 0 255 188 0\nv 0 1 0 255 188 0\nf 1 2 3\n";
    let (project, _) = cook(obj, "");
    for corner in Exported::of(&project, "a.obj").rest().corners() {
        assert_near(corner.color.truncate(), [1.0, 0.503, 0.0], 0.002);
        assert_eq!(corner.color.w, 1.0);
    }
    assert_eq!(material(&project, "a.obj")["color"], json!([1.0, 1.0, 1.0, 1.0]));
}

#[test]
fn painted_vertex_colours_warn_where_their_purpose_is_in_doubt() {
    let obj = obj().replace("v 0 0 0\n", "v 0 0 0 1 0.5 0\n");
    for (mtl, is_kept) in [
        ("newmtl m\nmap_Kd c.png\n", false),
        ("# Blender 4.2.0 MTL File\nnewmtl m\nKd 0 0 1\n", true),
    ] {
        let (project, report) = cook(&obj, mtl);
        assert_eq!(codes(&report), ["vertex-colors-ambiguous"]);
        let soup = Exported::of(&project, "a.obj").rest();
        let is_orange = |color: Vec4| color.x == 1.0 && color.z == 0.0;
        assert_eq!(soup.corners().any(|corner| is_orange(corner.color)), is_kept);
    }
}
