use lodestone_formats::world::MaterialId;
use lodestone_testkit::corpus;
use serde_json::{Value, json};

use crate::{
    cooked::{Cooked, WORLD, project, world},
    vox_file::{VoxFile, ints, tripod},
};

fn cook(file: VoxFile) -> Cooked {
    Cooked::of(&project(), "a.vox", file.bytes())
}

#[test]
fn z_up_becomes_y_up_without_mirroring() {
    let cooked = cook(tripod());
    let expected = [([0, 0, 1], "1"), ([1, 0, 1], "2"), ([0, 0, 0], "3"), ([0, 1, 1], "4")];
    assert_eq!(cooked.voxels(), expected.into());
    assert_eq!(cooked.world.sky, [0.4, 0.6, 1.0]);
    assert_eq!(cooked.world.sun.unwrap().color, [3.0, 2.8, 2.5]);
}

#[test]
fn transforms_compose_and_may_mirror() {
    // 17 is a quarter turn about Z: (x, y) becomes (-y, x). 68 negates Z.
    let file = tripod()
        .model([1, 1, 1], &[[0, 0, 0, 9]])
        .transform(0, 1, -1, &[], &[])
        .group(1, &[2, 5])
        .transform(2, 3, 0, &[], &[("_r", "17"), ("_t", "10 0 0")])
        .transform(3, 4, 0, &[], &[("_r", "68"), ("_t", "0 3 2")])
        .shape(4, &[(0, "0")])
        .shape(5, &[(1, "0")]);
    // The corner's centre is (-0.5, -0.5, -0.5), then (-0.5, 2.5, 2.5), then (7.5, -0.5, 2.5).
    let expected =
        [([0, 0, 0], "9"), ([7, 2, 1], "1"), ([7, 2, 0], "2"), ([6, 2, 1], "3"), ([7, 1, 1], "4")];
    assert_eq!(cook(file).voxels(), expected.into());
}

#[test]
fn hidden_nodes_hidden_layers_and_later_frames_are_left_out() {
    let file = tripod()
        .model([1, 1, 1], &[[0, 0, 0, 9]])
        .transform(0, 1, -1, &[], &[])
        .group(1, &[2, 3, 6])
        .transform(2, 4, 0, &[("_hidden", "1")], &[])
        .transform(3, 4, 7, &[], &[])
        .group(4, &[5])
        .shape(5, &[(0, "0")])
        .shape(6, &[(0, "12"), (1, "0")])
        .described("LAYR", 7, &[("_hidden", "1")]);
    assert_eq!(cook(file).voxels(), [([0; 3], "9")].into());
}

#[test]
fn palette_entries_become_linear_materials_that_may_glow_or_be_glass() {
    let mut colors = vec![0; 1024];
    colors[..8].copy_from_slice(&[255, 188, 0, 255, 0, 255, 0, 255]);
    let file = tripod()
        .chunk("RGBA", &[colors])
        .described("MATL", 2, &[("_type", "_emit"), ("_emit", "0.5"), ("_flux", "1")])
        .described("MATL", 3, &[("_type", "_glass")])
        .chunk("MATT", &[ints(&[4, 2, 0, 0])]);
    let world = cook(file).world;
    let [first, second, third, fourth] = &world.materials[..] else {
        panic!("{:?}", world.materials);
    };
    assert_eq!(first.color.map(|c| (c * 100.0).round()), [100.0, 50.0, 0.0]);
    assert_eq!((first.id, first.group, first.glass), (MaterialId(1), None, false));
    assert_eq!((second.emit, second.group.is_some()), ([0.0, 4.0, 0.0], true));
    assert!(third.glass && fourth.glass);
}

#[test]
fn a_file_without_a_palette_has_the_default_one() {
    let voxels = [[0, 0, 0, 1], [1, 0, 0, 6], [2, 0, 0, 216], [3, 0, 0, 255]];
    let world = cook(VoxFile::default().model([4, 1, 1], &voxels)).world;
    let colors = world.materials.iter().map(|m| m.color.map(|c| (c * 1000.0).round() as u32));
    // #ffffff, #ffff00, #ee0000 and #111111.
    let expected = [[1000; 3], [1000, 1000, 0], [855, 0, 0], [6; 3]];
    assert_eq!(colors.collect::<Vec<_>>(), expected);
}

#[test]
fn a_damaged_file_is_refused_with_its_name_and_its_fault() {
    let sized = || VoxFile::default().chunk("SIZE", &[ints(&[1, 1, 1])]);
    let placed = |frame| tripod().transform(0, 1, 0, &[], frame).shape(1, &[(0, "0")]);
    let doubling = (0..40).fold(tripod(), |file, id| file.group(id, &[id + 1; 2]));
    let far = tripod().group(0, &[1, 2]).shape(2, &[(0, "0")]).transform(
        1,
        2,
        0,
        &[],
        &[("_t", "9000 0 0")],
    );
    let cases = [
        (sized().chunk("TDCZ", &[vec![0; 20]]), "unknown encoding TDCZ"),
        (sized(), "no voxels after it"),
        (sized().chunk("XYZI", &[ints(&[i32::MAX])]), "XYZI chunk is cut short"),
        (VoxFile::default().model([1; 3], &[[0, 5, 0, 1]]), "outside its model"),
        (placed(&[("_r", "3")]), "3 is not a rotation"),
        (placed(&[("_t", "1 2")]), "not a translation"),
        (tripod().group(0, &[4]), "node 4 is missing"),
        (tripod().shape(0, &[(3, "0")]), "model 3 is missing"),
        (tripod().group(0, &[1]).group(1, &[0]), "cycle"),
        (doubling.shape(40, &[(0, "0")]), "million nodes"),
        (far, "9002×2×2"),
    ];
    let project = project();
    for (file, fault) in cases {
        project.write("bad.vox", file.bytes());
        project.run(&["cook"]).exits_with(1).says(&["bad.vox", fault]);
    }
}

#[test]
fn every_truncation_is_refused_and_no_changed_byte_crashes() {
    let file = tripod().transform(0, 1, 0, &[], &[("_t", "1 2 3")]);
    let bytes = file.shape(1, &[(0, "0")]).bytes();
    let project = project();
    (1..bytes.len()).for_each(|len| project.write(&format!("cut/{len}.vox"), &bytes[..len]));
    for place in 0..bytes.len() {
        let mut bytes = bytes.clone();
        bytes[place] ^= 0x81;
        project.write(&format!("changed/{place}.vox"), bytes);
    }
    let report = project.run(&["cook", "--json"]).exits_with(1).json();
    let diagnostics = report["diagnostics"].as_array().unwrap();
    let starts = |value: &Value, prefix| value.as_str().unwrap().starts_with(prefix);
    assert!(diagnostics.iter().all(|d| starts(&d["code"], "vox-")), "{report}");
    let cut = diagnostics.iter().filter(|d| starts(&d["source"], "cut/"));
    assert_eq!(cut.count(), bytes.len() - 1);
}

#[test]
#[ignore = "needs LODESTONE_CORPUS"]
fn the_corpus_matches_an_independent_reader() {
    let expected = std::fs::read(corpus("vox/expected.json")).unwrap();
    let expected: serde_json::Map<String, Value> = serde_json::from_slice(&expected).unwrap();
    let project = project();
    for name in expected.keys() {
        project.copy(&corpus(&format!("vox/{name}")), name);
    }
    project.cook();
    for (name, expected) in &expected {
        let found = project.inspect(name);
        for key in ["voxels", "size"] {
            assert_eq!(found[key], expected[key], "{name}: {key}");
        }
        assert_eq!(found["min"], json!([0, 0, 0]));
        let cooked = Cooked::read(&project, name);
        let voxels = cooked.chunks.values().flat_map(|chunk| chunk.voxels());
        let materials: Vec<_> = voxels.filter_map(|id| cooked.world.material(id)).collect();
        let emissive = materials.iter().filter(|m| m.group.is_some()).count();
        let glass = materials.iter().filter(|m| m.glass).count();
        for (key, count) in [("emissive", emissive), ("glass", glass)] {
            let [least, most] = [0, 1].map(|end| expected[key][end].as_u64().unwrap() as usize);
            assert!((least..=most).contains(&count), "{name}: {count} {key}");
        }
    }
}

#[test]
fn a_layer_names_a_colour_by_the_number_that_the_editor_shows() {
    // The file's one voxel has the index 1, which its IMAP chunk shows at 255.
    let file = include_bytes!("../cases/vox-palette-numbers/a.vox");
    for (number, expected) in [(255, "rock"), (1, "a.vox#1")] {
        let project = project();
        project.write("a.vox", file);
        let layer = format!("vox = {{ file = \"a.vox\", materials = {{ {number} = \"rock\" }} }}");
        let cooked = Cooked::of(&project, WORLD, world(&[&layer]));
        assert_eq!(cooked.voxels(), [([0; 3], expected)].into());
        let warnings = project.cook()["diagnostics"].to_string();
        assert_eq!(warnings.contains("vox-color-unused"), number == 1);
        // Saved edits find their colours by these names, and a bare file's by this id too.
        assert!(cooked.world.material_named("a.vox#1").is_some());
        let bare = Cooked::read(&project, "a.vox").world;
        assert_eq!(bare.material_named("1").unwrap().id, MaterialId(1));
    }
}

#[test]
fn an_animated_file_says_that_it_loses_its_frames() {
    let two_models = || tripod().model([1, 1, 1], &[[0, 0, 0, 9]]);
    let shape = |frames| two_models().transform(0, 1, -1, &[], &[]).shape(1, frames);
    for (file, is_animated) in
        [(two_models(), true), (shape(&[(0, "0"), (1, "5")]), true), (shape(&[(0, "0")]), false)]
    {
        let project = project();
        project.write("a.vox", file.bytes());
        let warnings = project.cook()["diagnostics"].to_string();
        assert_eq!(warnings.contains("first of its 2 frames"), is_animated, "{warnings}");
    }
}
