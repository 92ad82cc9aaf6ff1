//! FBX, from small files in its text format.

use glam::{Mat4, Vec2, Vec3};
use image::{Rgba, RgbaImage};
use lodestone_formats::{AssetId, model::Model};
use lodestone_importer::Build;
use lodestone_testkit::Project;
use serde_json::json;

use crate::{
    PIPELINE, assert_near,
    author::{encode, png},
    codes,
    exported::Exported,
    project, with_rule,
};

/// An L of area 3 as one concave polygon, which a fan from its first corner would cover wrongly.
const L_SHAPE: &str = r#"
Geometry: 10, "Geometry::", "Mesh" {
    Vertices: *18 { a: 2,1,0, 1,1,0, 1,2,0, 0,2,0, 0,0,0, 2,0,0 }
    PolygonVertexIndex: *6 { a: 0,1,2,3,4,-6 }
    LayerElementUV: 0 {
        Name: "map1"
        MappingInformationType: "ByPolygonVertex"
        ReferenceInformationType: "Direct"
        UV: *12 { a: 1,0.5, 0.5,0.5, 0.5,1, 0,1, 0,0, 1,0 }
    }
    LayerElementMaterial: 0 {
        MappingInformationType: "AllSame"
        ReferenceInformationType: "IndexToDirect"
        Materials: *1 { a: 0 }
    }
}"#;

/// An ASCII FBX 7.4 at 30 frames a second.
struct Fbx {
    creator: &'static str,
    /// Centimetres in a unit.
    unit: f32,
    objects: String,
    connections: String,
}

impl Fbx {
    fn new(unit: f32) -> Self {
        Self { creator: "a test", unit, objects: String::new(), connections: String::new() }
    }

    /// One node, 1, that shows [`L_SHAPE`].
    fn l_shape(unit: f32) -> Self {
        let mut fbx = Self::new(unit);
        fbx.objects += L_SHAPE;
        fbx.object("Model", 1, "Shape", "Mesh", "").link(1, 0).link(10, 1);
        fbx
    }

    /// `properties` are lines such as `"Lcl Scaling", "Lcl Scaling", "", "A", 2, 2, 2`.
    fn object(
        &mut self,
        class: &str,
        id: u32,
        name: &str,
        kind: &str,
        properties: &str,
    ) -> &mut Self {
        let lines: String = properties.lines().map(|line| format!("P: {line}\n")).collect();
        self.objects += &format!(
            "\n{class}: {id}, \"{class}::{name}\", \"{kind}\" {{\nProperties70: {{\n{lines}}}\n}}\n"
        );
        self
    }

    fn link(&mut self, child: u32, parent: u32) -> &mut Self {
        self.connections += &format!("C: \"OO\", {child}, {parent}\n");
        self
    }

    fn link_to(&mut self, child: u32, parent: u32, property: &str) -> &mut Self {
        self.connections += &format!("C: \"OP\", {child}, {parent}, \"{property}\"\n");
        self
    }

    /// A take in which one channel of a property runs linearly over frames 30 to 60.
    fn take(
        &mut self,
        name: &str,
        object: u32,
        [property, channel]: [&str; 2],
        [from, to]: [f32; 2],
    ) -> &mut Self {
        const SECOND: u64 = 46_186_158_000;
        let range = format!(
            "\"LocalStart\", \"KTime\", \"Time\", \"\", {SECOND}\n\"LocalStop\", \"KTime\", \"Time\", \"\", {}",
            2 * SECOND
        );
        self.objects += &format!(
            "\nAnimationCurve: 93, \"AnimCurve::\", \"\" {{\nKeyTime: *2 {{ a: {SECOND},{} }}\nKeyValueFloat: *2 {{ a: {from},{to} }}\n\
             KeyAttrFlags: *1 {{ a: 4 }}\nKeyAttrDataFloat: *4 {{ a: 0,0,0,0 }}\nKeyAttrRefCount: *1 {{ a: 2 }}\n}}\n",
            2 * SECOND
        );
        self.object("AnimationStack", 90, name, "", &range).object(
            "AnimationLayer",
            91,
            "Layer",
            "",
            "",
        );
        self.object(
            "AnimationCurveNode",
            92,
            "curve",
            "",
            &format!("\"{channel}\", \"Number\", \"\", \"A\", 0"),
        );
        self.link(91, 90).link(92, 91).link_to(92, object, property).link_to(93, 92, channel)
    }

    fn texture(&mut self, id: u32, path: &str, properties: &str, slot: &str) -> &mut Self {
        self.objects += &format!(
            "\nTexture: {id}, \"Texture::{id}\", \"\" {{\nProperties70: {{\n{properties}\n}}\nRelativeFilename: \"{path}\"\n}}\n"
        );
        self.link_to(id, 20, slot)
    }

    fn text(&self) -> String {
        let Self { creator, unit, objects, connections } = self;
        format!(
            "; FBX 7.4.0 project file\nFBXHeaderExtension: {{\nFBXVersion: 7400\nCreator: \"{creator}\"\n}}\n\
             GlobalSettings: {{\nProperties70: {{\n\
             P: \"UpAxis\", \"int\", \"Integer\", \"\", 1\nP: \"UpAxisSign\", \"int\", \"Integer\", \"\", 1\n\
             P: \"FrontAxis\", \"int\", \"Integer\", \"\", 2\nP: \"FrontAxisSign\", \"int\", \"Integer\", \"\", 1\n\
             P: \"CoordAxis\", \"int\", \"Integer\", \"\", 0\nP: \"CoordAxisSign\", \"int\", \"Integer\", \"\", 1\n\
             P: \"UnitScaleFactor\", \"double\", \"Number\", \"\", {unit}\nP: \"TimeMode\", \"enum\", \"\", \"\", 6\n}}\n}}\n\
             Objects: {{\n{objects}\n}}\nConnections: {{\n{connections}}}\n"
        )
    }

    #[track_caller]
    fn cook(&self, pipeline: &str) -> Project {
        let project = project(pipeline);
        project.write("a.fbx", self.text());
        project.cook();
        project
    }

    #[track_caller]
    fn export(&self) -> Exported {
        Exported::of(&self.cook(PIPELINE), "a.fbx")
    }
}

fn vector(property: &str, [x, y, z]: [f32; 3]) -> String {
    format!("\"{property}\", \"Vector3D\", \"\", \"A\", {x}, {y}, {z}\n")
}

fn number(property: &str, value: f32) -> String {
    format!("\"{property}\", \"Number\", \"\", \"A\", {value}\n")
}

#[test]
fn a_concave_polygon_in_inches_has_its_area_in_metres_and_upright_uvs() {
    let soup = Fbx::l_shape(2.54).export().rest();
    assert!((soup.area() / (3.0 * 0.0254 * 0.0254) - 1.0).abs() < 1e-3);
    assert!(soup.0.len() == 4 && soup.is_right_side_out());
    let origin = soup.corners().find(|corner| corner.position == Vec3::ZERO);
    assert_eq!(origin.unwrap().uvs[0], Vec2::new(0.0, 1.0));
}

#[test]
fn blenders_empties_are_neither_scaled_nor_turned() {
    let mut fbx = Fbx::new(1.0);
    fbx.creator = "Blender (stable FBX IO) - 3.4.1 - 4.37.1";
    // An empty at (1, 2, 3) in Blender's Z-up metres, with a child 1 m above it.
    let top = vector("Lcl Translation", [100.0, 300.0, -200.0])
        + &vector("Lcl Rotation", [-90.0, 0.0, 0.0])
        + &vector("Lcl Scaling", [100.0; 3]);
    fbx.object("Model", 1, "Socket", "Null", &top).link(1, 0);
    fbx.object("Model", 2, "Tip", "Mesh", &vector("Lcl Translation", [0.0, 0.0, 1.0]))
        .link(2, 1)
        .link(10, 2);
    fbx.objects += L_SHAPE;
    let exported = fbx.export();
    let world = exported.pose(None).world;
    for (name, place) in [("Socket", [1.0, 3.0, -2.0]), ("Tip", [1.0, 4.0, -2.0])] {
        let found = world[exported.node(name)];
        assert!(found.abs_diff_eq(Mat4::from_translation(place.into()), 1e-5), "{name}: {found}");
    }
    // The L lies in Blender's ground plane.
    let (min, max) = exported.rest().bounds();
    assert_near(min, [1.0, 4.0, -4.0], 1e-4);
    assert_near(max, [3.0, 4.0, -2.0], 1e-4);
}

#[test]
fn an_animation_only_file_gives_a_clip_in_metres_with_the_authors_frame_numbers() {
    let mut fbx = Fbx::new(1.0);
    fbx.object("Model", 1, "mixamorig:Hips", "LimbNode", "").link(1, 0);
    fbx.take("mixamo.com", 1, ["Lcl Translation", "d|X"], [0.0, 300.0]);
    let project = fbx.cook(&with_rule("animation = { frames = [40, 55] }"));
    let duration = project.inspect("a.fbx#animation/a")["duration"].as_f64().unwrap();
    assert!((duration - 0.5).abs() < 1e-6);
    let hips = Exported::of(&project, "a.fbx").pose(Some((0, 0.0))).world[0];
    assert_near(hips.w_axis.truncate(), Vec3::X, 1e-5);
}

#[test]
fn a_blend_channel_passes_through_its_in_between() {
    let mut fbx = Fbx::l_shape(100.0);
    for (id, offset) in [(32, "0,0,4"), (33, "0,0,1")] {
        fbx.objects += &format!(
            "\nGeometry: {id}, \"Geometry::shape{id}\", \"Shape\" {{\nIndexes: *1 {{ a: 4 }}\nVertices: *3 {{ a: {offset} }}\n}}\n"
        );
    }
    fbx.objects += "\nDeformer: 31, \"SubDeformer::smile\", \"BlendShapeChannel\" {\nDeformPercent: 0\nFullWeights: *2 { a: 50,100 }\n}\n";
    fbx.object("Deformer", 30, "shapes", "BlendShape", "")
        .link(30, 10)
        .link(31, 30)
        .link(32, 31)
        .link(33, 31);
    fbx.take("smile", 31, ["DeformPercent", "d|DeformPercent"], [0.0, 100.0]);
    let exported = fbx.export();
    for (time, height) in [(0.25, 2.0), (0.5, 4.0), (0.75, 2.5), (1.0, 1.0)] {
        assert!((exported.at(0, time).bounds().1.z - height).abs() < 0.002, "at {time} s");
    }
}

#[test]
fn vertices_without_weights_stay_with_their_node() {
    let mut fbx = Fbx::l_shape(100.0);
    let identity = "*16 { a: 1,0,0,0, 0,1,0,0, 0,0,1,0, 0,0,0,1 }";
    fbx.objects += &format!(
        "\nDeformer: 41, \"SubDeformer::\", \"Cluster\" {{\nIndexes: *1 {{ a: 0 }}\nWeights: *1 {{ a: 1 }}\nTransform: {identity}\nTransformLink: {identity}\n}}\n"
    );
    fbx.object("Model", 2, "Bone", "LimbNode", &vector("Lcl Translation", [0.0, 0.0, 5.0]))
        .link(2, 0);
    fbx.object("Deformer", 40, "skin", "Skin", "").link(40, 10).link(41, 40).link(2, 41);
    for corner in fbx.export().rest().corners() {
        let is_weighted = corner.position.truncate() == Vec2::new(2.0, 1.0);
        assert_eq!(corner.position.z, if is_weighted { 5.0 } else { 0.0 });
    }
}

#[test]
fn an_lod_group_keeps_its_distances_in_metres() {
    let mut fbx = Fbx::new(1.0);
    fbx.objects += L_SHAPE;
    fbx.object(
        "NodeAttribute",
        50,
        "",
        "LodGroup",
        "\"Thresholds|Level0\", \"Distance\", \"\", \"\", 1200, \"cm\"",
    );
    fbx.object("Model", 1, "Group", "LodGroup", "").link(1, 0).link(50, 1);
    for level in [2, 3] {
        fbx.object("Model", level, &format!("Level{level}"), "Mesh", "")
            .link(level, 1)
            .link(10, level);
    }
    let project = fbx.cook(PIPELINE);
    assert_eq!(project.inspect("a.fbx")["triangles"], 4);
    let blob = Build::open(project.built("desktop")).unwrap().blob(AssetId::of("a.fbx")).unwrap();
    let nodes = Model::from_blob(&blob).unwrap().nodes;
    let ranges: Vec<[f32; 2]> =
        nodes.iter().filter_map(|node| node.lod).map(|lod| [lod.near, lod.far]).collect();
    assert_eq!(ranges, [[0.0, 12.0], [12.0, f32::INFINITY]]);
}

#[test]
fn hidden_nodes_are_kept_and_marked_and_user_properties_become_extras() {
    let mut fbx = Fbx::l_shape(100.0);
    let properties = number("Visibility", 0.0) + "\"health\", \"int\", \"Integer\", \"A+U\", 30";
    fbx.object("Model", 2, "Trigger", "Mesh", &properties).link(2, 0).link(10, 2);
    let exported = fbx.export();
    let node = &exported.json["nodes"][exported.node("Trigger")];
    assert_eq!(exported.rest().0.len(), 8);
    assert_eq!(node["extensions"], json!({"KHR_node_visibility": {"visible": false}}));
    assert_eq!(node["extras"], json!({"health": 30}));
}

fn phong(properties: &str) -> Fbx {
    let mut fbx = Fbx::l_shape(100.0);
    let lines: String = properties.lines().map(|line| format!("P: {line}\n")).collect();
    fbx.objects += &format!(
        "\nMaterial: 20, \"Material::Paint\", \"\" {{\nShadingModel: \"phong\"\nProperties70: {{\n{lines}}}\n}}\n"
    );
    fbx.link(20, 1);
    fbx
}

#[test]
fn a_phong_material_becomes_a_dielectric() {
    let properties = vector("DiffuseColor", [1.0, 0.5, 0.0])
        + &number("DiffuseFactor", 0.5)
        + &number("ShininessExponent", 25.0)
        + &vector("TransparentColor", [0.25; 3])
        + &number("TransparencyFactor", 1.0);
    let found = phong(&properties).cook(PIPELINE).inspect("a.fbx#material/Paint");
    assert_eq!(
        (&found["color"], &found["alpha"]),
        (&json!([0.5, 0.25, 0.0, 0.75]), &json!("blend"))
    );
    assert_eq!((&found["metallic"], &found["roughness"]), (&json!(0.0), &json!(0.5)));
}

#[test]
fn a_textures_placement_maps_each_corner_to_the_same_texel() {
    let mut fbx = phong("");
    let placement = format!(
        "P: {}P: {}P: {}",
        vector("Scaling", [2.0, 3.0, 1.0]),
        vector("Rotation", [0.0, 0.0, 90.0]),
        vector("Translation", [0.25, 0.5, 0.0])
    );
    fbx.texture(21, "wood.png", &placement, "DiffuseColor");
    let exported = fbx.export();
    let transform = &exported.json["materials"][0]["pbrMetallicRoughness"]["baseColorTexture"]["extensions"]
        ["KHR_texture_transform"];
    let pair =
        |key: &str| Vec2::from(serde_json::from_value::<[f32; 2]>(transform[key].clone()).unwrap());
    let turn = Vec2::from_angle(-transform["rotation"].as_f64().unwrap() as f32);
    for corner in exported.rest().corners() {
        let (u, v) = (corner.position.x / 2.0, corner.position.y / 2.0);
        let expected = Vec2::new(0.25 - 3.0 * v, 1.0 - (0.5 + 2.0 * u));
        assert!(
            (turn.rotate(corner.uvs[0] * pair("scale")) + pair("offset"))
                .abs_diff_eq(expected, 1e-3)
        );
    }
}

#[test]
fn an_opacity_map_decides_between_opaque_cut_out_and_blended() {
    let holes =
        encode(&RgbaImage::from_fn(4, 4, |x, _| Rgba([9, 9, 9, if x < 2 { 0 } else { 255 }])));
    for (image, alpha) in
        [(png([9, 9, 9, 255]), "opaque"), (holes, "mask"), (png([9, 9, 9, 128]), "blend")]
    {
        let mut fbx = phong("");
        fbx.texture(21, "art\\leaf.png", "", "DiffuseColor").texture(
            22,
            "art\\leaf.png",
            "",
            "TransparentColor",
        );
        let project = project(PIPELINE);
        project.write("a.fbx", fbx.text());
        project.write("art/leaf.png", image);
        assert_eq!(codes(&project.cook()), [""; 0]);
        assert_eq!(project.inspect("a.fbx#material/Paint")["alpha"], alpha);
    }
}
