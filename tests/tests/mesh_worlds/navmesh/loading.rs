//! What a game has of a navmesh: its tiles as they stream, reload or fail, and its picture in the viewer.

use lodestone_runtime::{
    Assets, Kind,
    formats::{
        BlobWriter, MemoryBuild,
        navmesh::{NavmeshTile, TileVertex},
    },
    glam::{Vec3, vec3},
    navigation::Navigation,
    source::MemorySource,
};

use super::yard::{AGENT, NAVMESH, SCENE, Yard, assert_near, is_walkable, open};

/// A road from x = 0 to 500, within one row of tiles.
fn road(keys: &str) -> Yard {
    let mut yard = Yard::new(&format!("{AGENT}{keys}\n"));
    for start in (0..500).step_by(20) {
        yard.add("cube", [start as f32, -0.5, 4.0], [start as f32 + 20.0, 0.0, 8.0]);
    }
    yard
}

fn live_tiles(assets: &Assets) -> usize {
    assets.unload_unused();
    assets.snapshot().assets().iter().filter(|asset| asset.kind == Kind::NAVMESH_TILE).count()
}

const WEST: Vec3 = vec3(2.0, 0.0, 6.0);
const EAST: Vec3 = vec3(498.0, 0.0, 6.0);

#[test]
fn a_streamed_scene_loads_only_the_tiles_near_its_viewpoints() {
    let studio = road("stream = { cell = 16, distance = 32 }").write();
    studio.cook();
    let (assets, mut navigation) = open(&studio);
    // The viewpoint's own tile of 12.8 m, and the three that begin within 32 m of it.
    assert_eq!((live_tiles(&assets), navigation.descriptor().unwrap().tiles.len()), (4, 40));
    let path = navigation.path(WEST, EAST).unwrap();
    assert!(path.is_partial && navigation.path(EAST, WEST).is_none());
    assert_near(path.length(), 4.0 * 12.8 - 2.0, 1e-3);

    navigation.settle(&[EAST]).unwrap();
    assert!(is_walkable(&navigation, EAST) && !is_walkable(&navigation, WEST));
    assert_eq!(live_tiles(&assets), 5);
    let revision = navigation.revision();
    navigation.update(&[EAST - Vec3::X]).unwrap();
    assert!(navigation.revision() == revision && navigation.is_settled());

    navigation.set_distance(250.0);
    navigation.settle(&[WEST, EAST]).unwrap();
    assert!(!navigation.path(WEST, EAST).unwrap().is_partial);
}

#[test]
fn a_recook_changes_the_paths_of_a_running_game() {
    let mut yard = road("");
    let studio = yard.write();
    studio.cook();
    let (assets, mut navigation) = open(&studio);
    let open_road = navigation.path(WEST, EAST).unwrap();
    assert_eq!((open_road.is_partial, open_road.points.len()), (false, 2));

    studio.write(SCENE, &yard.add("cube", [100.0, 0.0, 0.0], [100.2, 2.0, 9.0]).text);
    studio.cook();
    assets.refresh().unwrap();
    assets.settle();
    navigation.update(&[]).unwrap();
    let blocked = navigation.path(WEST, EAST).unwrap();
    assert!(blocked.is_partial);
    assert_near(blocked.length(), 100.0 - 0.4 - 2.0, 2e-3);
}

#[test]
fn a_damaged_tile_and_a_missing_navmesh_are_errors_that_name_them() {
    let studio = road("stream = { cell = 16, distance = 32 }").write();
    studio.cook();
    let assets = Assets::open(studio.built("desktop")).unwrap();
    let vertices = [(0, 0), (0, 9), (9, 0)].map(|(x, z)| TileVertex { x, z, y: 0.0 });
    let twice =
        BlobWriter::new().finish(&NavmeshTile::new(vertices.into(), vec![[0, 1, 2]; 2])).unwrap();
    let mut patch = MemoryBuild::new();
    patch.add(&format!("{NAVMESH}/1_0"), Kind::NAVMESH_TILE, twice, &[]);
    let source = MemorySource::new();
    source.publish(&patch).unwrap();
    assets.mount(source).unwrap();

    let mut navigation = Navigation::new(&assets, NAVMESH);
    let message = navigation.settle(&[WEST]).unwrap_err().to_string();
    assert!(message.contains("#navmesh/1_0") && message.contains("overlap"), "{message}");
    assert_near(navigation.path(WEST, EAST).unwrap().length(), 12.8 - 2.0, 1e-3);
    assert!(
        navigation.path(Vec3::NAN, WEST).is_none()
            && navigation.path(WEST, Vec3::NAN).unwrap().is_partial
    );

    let message = Navigation::new(&assets, "cube.obj").settle(&[]).unwrap_err().to_string();
    assert!(message.contains("cube.obj#navmesh"), "{message}");
}

#[test]
fn the_viewer_draws_a_navmesh_over_its_scene() {
    let studio = Yard::new(AGENT).floor(2.0).write();
    studio.cook();
    // From 4.4 m above, the middle of the picture shows the navmesh and its top the bare rim of the floor.
    let picture = studio.screenshot(NAVMESH, &["--camera", "0.4,4.4,0.1,0,-89.9"]);
    let plain = studio.screenshot(SCENE, &["--camera", "0.4,4.4,0.1,0,-89.9"]);
    let [red, _, blue] = picture.pixel(90, 66);
    assert!(f32::from(blue) > 1.2 * f32::from(red), "{red} {blue}");
    assert_eq!(picture.pixel(80, 15), plain.pixel(80, 15));
}
