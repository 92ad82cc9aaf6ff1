//! Custom properties as components and keys.

use lodestone_formats::{
    AssetId, EdgeKind,
    scene::{Component, LastingId},
};
use lodestone_testkit::Project;
use serde_json::{Value, json};

use super::{Cooked, SCENE, add_child, kit, with_level};

const MODEL: &str = "levels/keep.glb";

fn with_extras(extras: Value) -> Project {
    let mut level = kit();
    level.root(json!({"name": "Door", "mesh": 0, "extras": extras}));
    let project = with_level(&level);
    for sound in ["sounds/door.ogg", "sounds/key.ogg", "levels/near.ogg"] {
        project.write(sound, "OggS");
    }
    project
}

fn as_json(components: &[Component]) -> Value {
    let parsed =
        |one: &Component| (one.name.clone(), serde_json::from_str::<Value>(&one.json).unwrap());
    components.iter().map(parsed).collect()
}

#[test]
fn each_way_of_writing_properties_gives_components_and_noise_gives_none() {
    let project = with_extras(json!({
        "health": 40, "door.locked": "true", "door.lock.key": "red", "door": {"speed": 0.5},
        "loot": "[{\"gold\": 3}]", "note": "[not json", "code": "007", "hp": 1, "hp.max": 2,
        "components.static": 3, "material": "wood", "id": 7,
        "UDP3DSMAX": "mass = 2.5\r\nteam = red\r\nbreakable\r\n",
        "fromFBX": {"userProperties": {"tier": {"type": "eFbxInt", "value": 2}}},
        "cycles": {"is_shadow_catcher": 0}, "_RNA_UI": {}, "cycles_visibility": {},
        "group": "<bpy id prop: owner=\"OBDoor\">",
    }));
    let expected = json!({
        "health": 40, "door": {"speed": 0.5, "locked": true, "lock": {"key": "red"}},
        "loot": [{"gold": 3}], "note": "[not json", "code": "007", "hp": 1, "hp.max": 2,
        "static": 3, "material": "wood", "id": 7, "mass": 2.5, "team": "red", "breakable": true, "tier": 2,
    });
    let cooked = Cooked::new(&project);
    let door = cooked.named("Door");
    assert_eq!(as_json(&door.components), expected);
    assert_eq!(as_json(&cooked.model(AssetId::of(MODEL)).nodes[0].components), expected);
    assert!(!cooked.model(door.model.unwrap()).has_components());
}

#[test]
fn paths_reach_the_game_as_names_and_ship_with_the_level() {
    let project = with_extras(json!({
        "a": "sounds/door.ogg", "b": ["//../sounds/door.ogg", "..\\sounds\\door.ogg", "near.ogg"],
        "c.asset": "/sounds/key.ogg", "again": "keep.glb",
    }));
    let cooked = Cooked::new(&project);
    let door = "sounds/door.ogg";
    let expected = json!({"a": door, "b": [door, door, "levels/near.ogg"], "c": "sounds/key.ogg", "again": MODEL});
    assert_eq!(as_json(&cooked.named("Door").components), expected);
    for owner in [AssetId::of(MODEL), cooked.level_id()] {
        assert_eq!(cooked.edge(owner, door), Some(EdgeKind::Streamed));
        assert_eq!(cooked.edge(owner, "sounds/key.ogg"), Some(EdgeKind::Needed));
    }
}

#[test]
fn text_that_only_looks_like_a_path_is_left_alone() {
    let extras = json!({
        "version": "1.2.beta", "home": "https://example.org/a.png", "from": "C:\\art\\door.fbx",
        "made": "//keep.blend", "copy": "Door.001", "link": {"asset": "Chair_01"}, "page": "a/b.html",
        "node": "keep.glb#Door", "cue": "near.ogg#t=2",
    });
    let project = with_extras(extras.clone());
    project.write("levels/keep.blend", "BLENDER");
    assert_eq!(project.cook()["diagnostics"], json!([]));
    assert_eq!(as_json(&Cooked::new(&project).named("Door").components), extras);
}

#[test]
fn a_bad_path_fails_a_level_and_not_a_model() {
    let cases = [
        ("sounds/dor.ogg", "did you mean"),
        ("//../Sounds/door.ogg", "exact case"),
        ("data/door.csv", "not cooked"),
    ];
    for (path, remedy) in cases {
        let project = with_extras(json!({"sound": path}));
        project.write("data/door.csv", "1");
        project.run(&["cook"]).exits_with(1).says(&[SCENE, "`sound`", "Door", remedy]);
        project.write(SCENE, format!("[[objects]]\nmodel = '{MODEL}'\n"));
        project.run(&["cook"]).success().says(&["property-path", "`sound`"]);
    }
}

#[test]
fn some_properties_are_the_keys_of_an_object() {
    let mut level = kit();
    let keys = json!({"static": 0, "tint": [1, 0, 0], "shadows": "false", "material": "/moss.material.toml"});
    let group = level.root(json!({"name": "Group", "extras": keys}));
    add_child(
        &mut level,
        group,
        json!({"name": "Wall", "mesh": 0, "extras": {"id": "well", "active": false}}),
    );
    level.root(json!({"name": "Wall.001", "mesh": 0, "extras": {"id": "well"}}));
    level.root(json!({"name": "Guard", "mesh": 1, "extras": {"prefab": "/guard.scene.toml"}}));
    let project = with_level(&level);
    project.write("moss.material.toml", "roughness = 1\n");
    project.write("guard.scene.toml", "[[objects]]\nname = 'hat'\n");
    project.run(&["cook"]).success().says(&["scene-id", "Wall.001"]);
    let cooked = Cooked::new(&project);
    let [group, wall, copy, guard] = &cooked.level()[..] else { panic!() };
    assert_eq!((group.is_static, &group.components), (Some(false), &Vec::new()));
    assert_eq!((wall.id, copy.id), (Some(LastingId::named("well")), None));
    assert_eq!((wall.inactive, wall.tint), (true, Some([1.0, 0.0, 0.0, 1.0])));
    let piece = cooked.model(wall.model.unwrap());
    assert_eq!(piece.materials[0].asset, AssetId::of("moss.material.toml"));
    assert!(piece.nodes[0].mesh.as_ref().unwrap().no_shadows);
    assert_eq!((guard.model, guard.scene), (None, Some(AssetId::of("guard.scene.toml"))));
}
