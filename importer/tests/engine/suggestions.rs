//! What is suggested when many references break at once.

use lodestone_testkit::DESKTOP;

use crate::fixtures::*;

const COUNT: usize = 150;

/// The help of each diagnostic, which must be one for each of the sources `0` to [`COUNT`].
fn assert_suggests(report: &serde_json::Value, meant: impl Fn(&str) -> String) {
    let diagnostics = report["diagnostics"].as_array().unwrap();
    assert_eq!(diagnostics.len(), COUNT);
    for diagnostic in diagnostics {
        let source = diagnostic["source"].as_str().unwrap();
        let meant = meant(source.split('.').next().unwrap());
        assert!(diagnostic["help"].as_str().unwrap().contains(&meant), "{diagnostic}");
    }
}

#[test]
fn after_a_folder_is_renamed_every_missing_file_is_pointed_to_its_new_place() {
    let project = project(DESKTOP);
    for number in 0..COUNT {
        project.write(&format!("{number}.gltf"), gltf(&format!("old/{number}/scene.bin"), &[]));
        project.write(&format!("meshes/{number}/scene.bin"), triangle_bin(1.0));
    }
    let report = project.run(&["cook", "--json"]).exits_with(1).json();
    assert_suggests(&report, |number| format!("`/meshes/{number}/scene.bin`"));
}

#[test]
fn every_dangling_reference_is_pointed_to_the_asset_that_was_meant() {
    let project = project(DESKTOP);
    for number in 0..COUNT {
        let scene = format!("[[objects]]\nmodel = \"old/cart{number}.gltf\"\n");
        project.write(&format!("{number}.scene.toml"), scene);
        project.write(&format!("props/cart{number}.gltf"), embedded_gltf([]));
    }
    let report = project.run(&["cook", "--json"]).exits_with(1).json();
    assert_suggests(&report, |number| format!("props/cart{number}.gltf`"));
}
