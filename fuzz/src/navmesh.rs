//! Navmeshes, which format 1 lacks, and paths on whatever is accepted as one.

use std::time::Duration;

use lodestone_runtime::{
    Assets, Bytes,
    formats::{
        AssetId, Blob, BlobWriter, FormatError, Kind, MemoryBuild,
        navmesh::{Agent, Navmesh, NavmeshTile, TILE_UNITS, TileEntry, TileVertex},
    },
    glam::Vec3,
    navigation::Navigation,
    source::MemorySource,
};

/// Four of one tile, in a square.
fn navmesh() -> Vec<u8> {
    let mut navmesh = Navmesh::default();
    navmesh.agent = Agent { radius: 0.4, height: 1.8, step: 0.5, slope: 45.0 };
    navmesh.cell_size = 0.2;
    let entry = |position| TileEntry { position, asset: AssetId::of("tile"), triangles: 8 };
    navmesh.tiles = [[0, 0], [0, 1], [1, 0], [1, 1]].map(entry).into();
    BlobWriter::new().finish(&navmesh).unwrap()
}

/// A floor round a square hole.
fn tile() -> Vec<u8> {
    let square = |low: u16, high: u16, y: f32| {
        [(low, low), (low, high), (high, high), (high, low)].map(|(x, z)| TileVertex { x, z, y })
    };
    let vertices = [square(0, TILE_UNITS as u16, 0.0), square(3000, 12000, 0.5)].concat();
    let sides = [(0, 1), (1, 2), (2, 3), (3, 0)].map(|(a, b)| [[a, b, b + 4], [a, b + 4, a + 4]]);
    BlobWriter::new().finish(&NavmeshTile::new(vertices, sides.concat())).unwrap()
}

pub(crate) fn blobs() -> [Vec<u8>; 2] {
    [navmesh(), tile()]
}

pub(crate) fn read_navmesh(bytes: Bytes) -> Result<(), FormatError> {
    Navmesh::from_blob(&Blob::parse(bytes.clone())?)?;
    walk(bytes, tile().into());
    Ok(())
}

pub(crate) fn read_tile(bytes: Bytes) -> Result<(), FormatError> {
    NavmeshTile::from_blob(&Blob::parse(bytes.clone())?)?;
    walk(navmesh().into(), bytes);
    Ok(())
}

fn walk(navmesh: Bytes, tile: Bytes) {
    let mut build = MemoryBuild::new();
    build.add("tile", Kind::NAVMESH_TILE, tile, &[]).add(
        "#navmesh",
        Kind::NAVMESH,
        navmesh,
        &["tile"],
    );
    let assets = Assets::builder().without_workers(Duration::ZERO).build();
    let source = MemorySource::new();
    source.publish(&build).unwrap();
    assets.mount(source).unwrap();
    let mut navigation = Navigation::new(&assets, "");
    let _ = navigation.settle(&[Vec3::ZERO]);
    let corners: Vec<Vec3> = navigation.triangles().map(|[a, _, _]| a).take(64).collect();
    for (&from, &to) in corners.iter().zip(corners.iter().rev()).step_by(5) {
        navigation.nearest(to + 3.0, f32::INFINITY);
        assert!(navigation.path(from, to).is_none_or(|path| path.points.len() >= 2));
    }
}
