//! Materials and textures of FBX files from the Autodesk SDK, made by editing one small file.

use std::fs;

use glam::Vec2;
use lodestone_testkit::Project;
use serde_json::Value;

use crate::{
    PIPELINE, assert_near,
    cases::path,
    codes,
    exported::Exported,
    materials::looks::{assert_number, material, messages, placed},
    project,
};

const MATERIAL: &str = "ShadingModel: \"phong\"\n Properties70: {\n";
const TEXTURE: &str = "Type: \"TextureVideoClip\"\n";

/// Cooks a textured quad, with each text put in after its anchor.
fn quad_with(insertions: &[(&str, &str)]) -> (Project, Value) {
    let mut text = fs::read_to_string(path("alpha-conventions/holes.fbx")).unwrap();
    for (anchor, more) in insertions {
        assert!(text.contains(anchor), "{anchor}");
        text = text.replacen(anchor, &format!("{anchor}{more}\n"), 1);
    }
    let project = project(PIPELINE);
    project.write("a.fbx", text);
    project.copy(&path("alpha-conventions/leaf.png"), "leaf.png");
    let report = project.cook();
    (project, report)
}

/// For each corner, its place on the quad from 0 to 1, and where it reads the colour map with V up.
fn lookups(project: &Project) -> Vec<(Vec2, Vec2)> {
    let exported = Exported::of(project, "a.fbx");
    let info = &exported.json["materials"][0]["pbrMetallicRoughness"]["baseColorTexture"];
    let set = info["texCoord"].as_u64().unwrap_or(0) as usize;
    let soup = exported.rest();
    let corners = soup.corners().map(|corner| {
        let read = placed(info, corner.uvs[set]);
        let place = (corner.position.truncate() + 1.0) / 2.0;
        (place, Vec2::new(read.x, 1.0 - read.y))
    });
    corners.collect()
}

#[test]
fn a_texture_with_swapped_axes_is_mirrored_about_the_diagonal() {
    let swap = "Properties70: {\nP: \"UVSwap\", \"bool\", \"\", \"\",1\n}";
    for (place, read) in lookups(&quad_with(&[(TEXTURE, swap)]).0) {
        assert_near(read.extend(0.0), [place.y, place.x, 0.0], 1e-3);
    }
}

#[test]
fn a_texture_reads_the_uv_set_that_it_names() {
    let second = "}\nLayerElementUV: 1 {\nVersion: 101\nName: \"detail\"\n\
        MappingInformationType: \"ByPolygonVertex\"\nReferenceInformationType: \"Direct\"\n\
        UV: *8 {\na: 0,0,3,0,3,3,0,3\n}\n}\n\
        Layer: 1 {\nLayerElement: {\nType: \"LayerElementUV\"\nTypedIndex: 1\n}";
    let named = "Properties70: {\nP: \"UVSet\", \"KString\", \"\", \"\", \"detail\"\n}";
    let end_of_first = "a: 0.0,0.0,1.0,0.0,1.0,1.0,0.0,1.0\n }\n";
    let (project, report) = quad_with(&[(end_of_first, second), (TEXTURE, named)]);
    assert_eq!(codes(&report), [""; 0]);
    for (place, read) in lookups(&project) {
        assert_near(read.extend(0.0), (place * 3.0).extend(0.0), 1e-3);
    }
}

#[test]
fn a_high_phong_exponent_is_glossy_and_no_mirror() {
    // 1 − √n / 10 up to 36, and 0.4 (36 / n)^¼ above.
    for (exponent, roughness) in [(16, 0.6), (36, 0.4), (576, 0.2)] {
        let shininess = format!("P: \"ShininessExponent\", \"Number\", \"\", \"A\",{exponent}");
        let (project, _) = quad_with(&[(MATERIAL, &shininess)]);
        assert_number(&material(&project, "a.fbx")["roughness"], roughness);
    }
}

#[test]
fn a_map_or_a_mapping_that_is_lost_is_named() {
    let projected = "Properties70: {\nP: \"CurrentMappingType\", \"enum\", \"\", \"\",2\n}";
    let specular = "C: \"OP\",20,12, \"SpecularColor\"";
    let (_, report) = quad_with(&[(TEXTURE, projected), ("C: \"OO\",12,11\n", specular)]);
    assert_eq!(codes(&report), ["material-feature-ignored"]);
    for feature in ["projected texture mapping", "specular map"] {
        assert!(messages(&report, "a.fbx").contains(feature), "{feature}");
    }
}

#[test]
fn black_that_mirrors_or_tints_its_highlight_is_metal() {
    let text = fs::read_to_string(path("alpha-conventions/opacity.fbx")).unwrap();
    let (before, after) = text.split_once(MATERIAL).unwrap();
    let after = &after[after.find('}').unwrap()..];
    for (property, color, metallic, green) in [
        ("SpecularColor", "1,0.8,0.3", 1.0, 0.8),
        ("ReflectionColor", "0.9,0.9,0.9", 1.0, 0.9),
        ("SpecularColor", "0.5,0.5,0.5", 0.0, 0.0),
    ] {
        let properties = [("DiffuseColor", "0,0,0"), (property, color)]
            .map(|(name, value)| format!("P: \"{name}\", \"Color\", \"\", \"A\",{value}\n"));
        let project = project(PIPELINE);
        project.write("a.fbx", [before, MATERIAL, &properties.concat(), after].concat());
        assert_eq!(codes(&project.cook()), [""; 0]);
        let found = material(&project, "a.fbx");
        assert_number(&found["metallic"], metallic);
        assert_number(&found["color"][1], green);
    }
}

#[test]
fn a_text_file_may_have_any_line_ends_and_says_when_it_is_cut_or_empty() {
    let text = fs::read_to_string(path("alpha-conventions/opacity.fbx")).unwrap();
    let project = project(PIPELINE);
    let hashes = ["\n", "\r\n", "\r"].map(|end| {
        project.write("a.fbx", text.replace('\n', end));
        assert_eq!(codes(&project.cook()), [""; 0]);
        assert_eq!(project.inspect("a.fbx")["triangles"], 2);
        let rows = project.list().into_iter();
        rows.map(|row| row["hash"].clone()).collect::<Vec<_>>()
    });
    assert!(hashes[0] == hashes[1] && hashes[0] == hashes[2]);

    let before = |section: &str| &text[..text.find(section).unwrap()];
    for section in ["Objects:", "Connections:"] {
        project.write("a.fbx", before(section));
        project.run(&["cook"]).exits_with(1).says(&["cut short"]);
    }
    let empty = format!("{}Objects: {{\n}}\nConnections: {{\n}}\n", before("Objects:"));
    project.write("a.fbx", empty);
    assert_eq!(codes(&project.cook()), ["model-empty"]);
}
