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
    looks::{assert_number, material, messages, placed},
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
