use std::f32::consts::PI;

use lodestone_formats::{AssetId, world::LightGroup};

use crate::cooked::{Cooked, WORLD, project, world};

#[test]
fn the_sky_and_the_sun_light_open_ground() {
    let text = world(&[r#"box = { min = [0, 0, 0], max = [8, 1, 8], material = "rock" }"#]);
    let lights = "voxel_size = 0.5\nsky = { color = [0.5, 1, 2] }\nsun = { direction = [0, -2, 0], color = [3, 2.8, 2.5] }\n";
    let cooked = Cooked::of(&project(), WORLD, format!("{lights}{text}"));
    assert_eq!(cooked.world.sun.unwrap().direction, [0.0, -1.0, 0.0]);
    assert_eq!(cooked.world.voxel_size, 0.5);
    for light in cooked.chunks[&[0; 3]].light(LightGroup::SKY) {
        assert!((light.rgb()[2] - 2.0 * PI).abs() < 0.02, "{:?}", light.rgb());
    }
    let dark = Cooked::of(&project(), WORLD, text);
    assert!(LightGroup::all().all(|group| dark.chunks[&[0; 3]].light(group).is_empty()));
}

#[test]
fn ids_stay_when_materials_are_added_and_groups_follow_the_order_of_writing() {
    let cook = |names: &[&str]| {
        let lines = names.iter().map(|name| format!("{name} = {{ emit = [1, 1, 1] }}\n"));
        let text = format!("[materials]\npinned = {{ id = 7 }}\n{}", lines.collect::<String>());
        Cooked::of(&project(), WORLD, text).world
    };
    let names = ["h", "g", "f", "e", "d", "c", "b", "a"];
    let (few, many) = (cook(&["a", "h"]), cook(&names));
    for material in &few.materials {
        assert_eq!(many.material_named(&material.name).unwrap().id, material.id);
    }
    assert_eq!(many.material_named("pinned").unwrap().id.0, 7);
    let groups = names.map(|name| many.material_named(name).unwrap().group.unwrap().index());
    assert_eq!(groups, [2, 3, 4, 5, 6, 7, 8, 9]);
    // The first 32 have a group each, and the rest share one.
    let names: Vec<_> = (0..34).map(|nth| format!("m{nth}")).collect();
    let most = cook(&names.iter().map(String::as_str).collect::<Vec<_>>());
    let groups = names.iter().map(|name| most.material_named(name).unwrap().group.unwrap().index());
    assert!(groups.eq((2..=34).chain([34])));
}

#[test]
fn a_mistake_is_reported_with_its_line_and_its_remedy() {
    let layer = |keys: &str| format!("materials.rock = {{}}\n[[layers]]\n{keys}");
    let cuboid = |max: &str, material: &str| {
        layer(&format!("box = {{ min = [0, 0, 0], max = {max}, material = \"{material}\" }}"))
    };
    let cases: [(String, u32, &[&str]); _] = [
        (cuboid("[1, 1, 1]", "rokc"), 3, &["no material `rokc`", "`rock`?"]),
        (cuboid("[1, 0, 1]", "rock"), 2, &["exclusive"]),
        (cuboid("[1, 1, 1, 1]", "rock"), 3, &["three whole numbers"]),
        (cuboid("[8000, 8000, 8000]", "rock"), 2, &["8000×8000×8000"]),
        (cuboid("[1, 1, 2000000000]", "rock"), 3, &["1048576"]),
        (layer("boxes = {}"), 3, &["`box`"]),
        (layer(""), 2, &["exactly one shape"]),
        (layer("vox = { file = \"gone.vox\" }"), 3, &["gone.vox"]),
        (layer("vox = { file = \"notes.txt\" }"), 3, &["notes.txt", "not a MagicaVoxel"]),
        (layer("vox = { file = \"a.vox\", turn = 45 }"), 3, &["90 degrees"]),
        (
            layer("heightmap = { file = \"notes.txt\", height = 9, material = \"rock\" }"),
            3,
            &["notes.txt"],
        ),
        ("\nvoxel_size = 0".into(), 2, &["voxel size"]),
        ("sun = { direction = [0, 0, 0], color = [1, 1, 1] }".into(), 1, &["not all 0"]),
        ("sky = { color = [nan, 0, 0] }".into(), 1, &["from 0 to 10000"]),
        ("[materials]\nred = { color = [255, 0, 0] }".into(), 2, &["from 0 to 1"]),
        ("[materials]\nair = {}".into(), 2, &["built in"]),
        ("[materials]\na = { id = 3 }\nb = { id = 3 }".into(), 3, &["id 3"]),
        ("[materials]\na = { glass = true, emit = [1, 1, 1] }".into(), 2, &["glass and emits"]),
        ("[light]\nrays = 1".into(), 2, &["from 32 to 1024"]),
    ];
    let project = project();
    project.write("notes.txt", "not a picture");
    for (text, line, words) in cases {
        project.write(WORLD, text);
        let run = project.run(&["cook"]).exits_with(1);
        run.says(&[WORLD, &format!("line {line}")]).says(words);
    }
}

#[test]
fn textures_are_needed_by_the_world_and_tint_its_bounced_light() {
    let project = project();
    for (name, color) in [("red.png", [255, 0, 0]), ("grey.png", [99; 3])] {
        let image = image::RgbImage::from_pixel(4, 4, image::Rgb(color));
        image.save(project.source(name)).unwrap();
    }
    let text = r#"
        sun = { direction = [-1, -1, 0], color = [3, 3, 3] }
        materials.brick = { texture = "red.png", bottom = "grey.png" }
        [[layers]]
        box = { min = [0, 0, 0], max = [8, 1, 8], material = "brick" }
        [[layers]]
        box = { min = [0, 1, 0], max = [1, 8, 8], material = "brick" }"#;
    let cooked = Cooked::of(&project, WORLD, text);
    let names = ["red.png#color", "red.png#color", "grey.png#color"];
    let brick = &cooked.world.materials[0];
    assert_eq!(brick.textures, names.map(|name| Some(AssetId::of(name))));
    assert_eq!(brick.color, [1.0; 3]);
    let needed = project.inspect(WORLD)["dependencies"].clone();
    assert!(needed.as_array().unwrap().contains(&names[2].into()));
    let bounced = cooked.chunks[&[0; 3]].light(LightGroup::SUN);
    assert!(bounced.iter().any(|light| light.rgb()[0] > 0.3));
    assert!(bounced.iter().all(|light| light.rgb()[1] == 0.0));
}
