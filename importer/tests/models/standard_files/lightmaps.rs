//! The lightmaps of baked scenes in their files.

use serde_json::{Value, json};

use super::{file, item, json_of, pipeline};
use crate::{
    author::{Gltf, Shape, png},
    exported::{Exported, hausdorff},
    project,
};

const SCENE: &str = "bake = { texel = 0.5 }\nsky.color = [1, 1, 1]\nobjects = [
    { model = 'a.glb' },
    { model = 'a.glb', position = [0, 5, 0] },
    { model = 'a.glb', position = [0, 10, 0], static = false },
    { name = 'lamp', light = { intensity = 2 }, position = [0, 0, 2] },
    { name = 'torch', light = { intensity = 2 }, position = [0, 0, 3], static = false },
]";

/// The file of that scene, and its nodes that have lightmaps.
fn baked(gltf: &Gltf, lines: &str) -> (Value, Vec<Value>) {
    let project = project(&pipeline(lines));
    project.write("a.glb", gltf.glb());
    project.write("a.scene.toml", SCENE);
    project.write("plain.scene.toml", SCENE.split_once('\n').unwrap().1);
    project.run(&["cook", "--quality", "draft"]).success();
    let (glb, plain) = (file(&project, "a.scene.toml"), file(&project, "plain.scene.toml"));
    let [points, plain] = [&glb, &plain].map(|glb| Exported::parse(glb).rest().points());
    assert!(points.len() == plain.len() && hausdorff(&points, &plain) < 1e-3);

    let json = json_of(&glb);
    for page in json["scenes"][0]["extras"]["lightmaps"].as_array().unwrap() {
        let bytes =
            std::fs::read(project.built("web").join(page["uri"].as_str().unwrap())).unwrap();
        assert_eq!(&bytes[1..7], b"KTX 20");
    }
    let nodes = json["nodes"].as_array().unwrap().iter();
    let lit = nodes.filter(|node| node["extras"]["lightmap"].is_object()).cloned().collect();
    (json, lit)
}

#[test]
fn static_instances_share_a_mesh_and_have_a_rectangle_each_and_baked_lamps_say_so() {
    let mut gltf = Gltf::of(&Shape::quad());
    let attributes = json!({"TRANSLATION": gltf.floats(&[[0.0; 3], [3.0, 0.0, 0.0]])});
    gltf.json["nodes"][0]["extensions"] =
        json!({"EXT_mesh_gpu_instancing": {"attributes": attributes}});
    let (json, lit) = baked(&gltf, "gltf = { prune = true }");
    assert_eq!(lit.len(), 4);
    for (number, node) in lit.iter().enumerate() {
        let lightmap = &node["extras"]["lightmap"];
        assert_eq!((&node["mesh"], &lightmap["texCoord"]), (&lit[0]["mesh"], &json!(1)));
        assert!(lit[..number].iter().all(|other| other["extras"]["lightmap"] != *lightmap));
    }
    let nodes = json["nodes"].as_array().unwrap().iter();
    let lamps: Vec<_> = nodes.filter(|node| node["extras"]["baked"] == true).collect();
    assert!(matches!(lamps[..], [lamp] if lamp["name"] == "lamp"), "{lamps:?}");
}

#[test]
fn every_level_has_its_lightmap_in_a_set_that_the_material_does_not_read() {
    let (mut gltf, ball) = (Gltf::new(), Shape::sphere(10));
    let texture = gltf.embedded_texture(&png([128; 4]));
    let material =
        gltf.push("materials", json!({"occlusionTexture": {"index": texture, "texCoord": 1}}));
    gltf.show("ball", &ball, Some(material));
    let first = gltf.first()["attributes"]["TEXCOORD_0"].clone();
    gltf.first()["attributes"]["TEXCOORD_1"] = first;
    let (json, lit) = baked(&gltf, "");
    assert!(lit.len() > 2);
    for node in &lit {
        let attributes = &item(&json, "meshes", &node["mesh"])["primitives"][0]["attributes"];
        assert!(attributes["TEXCOORD_1"].is_u64() && node["extras"]["lightmap"]["texCoord"] == 2);
        assert_eq!(item(&json, "accessors", &attributes["TEXCOORD_2"])["normalized"], true);
    }
}
