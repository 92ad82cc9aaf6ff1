//! Navmeshes: the triangles on which an agent's feet may be, in square tiles.
//!
//! A [`Navmesh`] lists its tiles, and each [`NavmeshTile`] is an asset of its own. Nothing stores which
//! triangles are neighbours: they are those that have an edge in common, and that holds across tiles too,
//! because vertices lie on one integer grid and tiles agree on those along their borders.

use rkyv::{Archive, Deserialize, Serialize};

use crate::{Aabb, AssetId, Blob, Descriptor, FormatError, Kind, error::ensure_of};

/// A tile's side, in the cells that it was cooked with.
pub const TILE_CELLS: i32 = 64;

/// A cell's side, in the units of a [`TileVertex`].
pub const CELL_UNITS: i32 = 256;

/// A tile's side, in the units of a [`TileVertex`].
pub const TILE_UNITS: i32 = TILE_CELLS * CELL_UNITS;

/// No tile lies further than this many tiles from the origin, so a vertex's place fits 31 bits.
pub const MAX_TILE_POSITION: i32 = 1 << 15;

/// The upright cylinder that a navmesh is for. Lengths are in metres.
#[derive(Clone, Copy, Debug, Default, PartialEq, Archive, Serialize, Deserialize)]
pub struct Agent {
    /// How far its middle stays from walls and ledges.
    pub radius: f32,
    /// The headroom that it needs.
    pub height: f32,
    /// The highest step that it takes, up or down.
    pub step: f32,
    /// The steepest floor that it walks on, in degrees.
    pub slope: f32,
}

/// A navmesh's descriptor; it has no payload. Get one with [`Navmesh::from_blob`].
#[derive(Clone, Debug, Default, PartialEq, Archive, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Navmesh {
    /// Who walks on it.
    pub agent: Agent,
    /// The side of a cell, in metres.
    pub cell_size: f32,
    /// If it is streamed, the metres around a viewpoint whose tiles are loaded. Otherwise its tiles are
    /// needed dependencies.
    pub distance: Option<f32>,
    /// The area of all triangles, in square metres.
    pub area: f32,
    /// The box around all triangles, in the scene's space.
    pub bounds: Aabb,
    /// The tiles that have triangles, sorted by position.
    pub tiles: Vec<TileEntry>,
}

impl Descriptor for Navmesh {
    const KIND: Kind = Kind::NAVMESH;
    const VERSION: u32 = 1;
}

/// What is known of a tile before it is loaded.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Archive, Serialize, Deserialize)]
pub struct TileEntry {
    /// Its lowest x and z, counted in tiles.
    pub position: [i32; 2],
    /// Its [`NavmeshTile`].
    pub asset: AssetId,
    /// How many triangles it has.
    pub triangles: u32,
}

impl Navmesh {
    /// The name of the navmesh of the scene called `scene`.
    pub fn name(scene: &str) -> String {
        format!("{scene}#navmesh")
    }

    /// The name of a tile of the navmesh called `navmesh`.
    pub fn tile_name(navmesh: &str, [x, z]: [i32; 2]) -> String {
        format!("{navmesh}/{x}_{z}")
    }

    /// The descriptor of a blob, checked: its numbers are in range, and its tiles in order.
    pub fn from_blob(blob: &Blob<Self>) -> Result<Self, FormatError> {
        let navmesh = blob.deserialize()?;
        let require = ensure_of("a navmesh");
        let Agent { radius, height, step, slope } = navmesh.agent;
        let measures = [radius, height, step, slope, navmesh.area, navmesh.distance.unwrap_or(0.0)];
        require(
            measures.iter().all(|measure| (0.0..=f32::MAX).contains(measure))
                && (1e-6..=1e6).contains(&navmesh.cell_size)
                && navmesh.bounds.is_finite(),
            "settings are out of range",
        )?;
        let mut positions = navmesh.tiles.iter().flat_map(|tile| tile.position);
        require(
            positions.all(|position| (-MAX_TILE_POSITION..MAX_TILE_POSITION).contains(&position))
                && navmesh.tiles.is_sorted_by(|a, b| a.position < b.position),
            "tiles are out of range or out of order",
        )?;
        Ok(navmesh)
    }

    /// The metres in a unit of a [`TileVertex`].
    pub fn unit(&self) -> f64 {
        f64::from(self.cell_size) / f64::from(CELL_UNITS)
    }

    /// Where a vertex of the tile at `tile` lies in the scene's space.
    pub fn point(&self, tile: [i32; 2], vertex: TileVertex) -> [f32; 3] {
        let [x, z] = vertex.place(tile).map(|units| (f64::from(units) * self.unit()) as f32);
        [x, vertex.y, z]
    }
}

/// One square of a navmesh, with all its storeys. Get one with [`NavmeshTile::from_blob`].
///
/// It does not say where it lies, so equal tiles are stored once.
#[derive(Clone, Debug, Default, PartialEq, Archive, Serialize, Deserialize)]
#[non_exhaustive]
pub struct NavmeshTile {
    /// The corners of its triangles.
    pub vertices: Vec<TileVertex>,
    /// Indices into `vertices`, counter-clockwise as seen from above.
    pub triangles: Vec<[u16; 3]>,
}

impl Descriptor for NavmeshTile {
    const KIND: Kind = Kind::NAVMESH_TILE;
    const VERSION: u32 = 1;
}

/// A corner of a tile's triangles.
#[derive(Clone, Copy, Debug, PartialEq, Archive, Serialize, Deserialize)]
pub struct TileVertex {
    /// From 0 to [`TILE_UNITS`].
    pub x: u16,
    /// From 0 to [`TILE_UNITS`].
    pub z: u16,
    /// The floor's height in the scene's space, in metres.
    pub y: f32,
}

impl TileVertex {
    /// Its x and z in units from the scene's origin, if its tile lies at `tile`.
    pub fn place(self, tile: [i32; 2]) -> [i32; 2] {
        [tile[0] * TILE_UNITS + i32::from(self.x), tile[1] * TILE_UNITS + i32::from(self.z)]
    }
}

impl NavmeshTile {
    /// A tile of these triangles.
    pub fn new(vertices: Vec<TileVertex>, triangles: Vec<[u16; 3]>) -> Self {
        Self { vertices, triangles }
    }

    /// The descriptor of a blob, checked: every vertex lies in the tile, every index is in range, and
    /// every triangle faces up.
    pub fn from_blob(blob: &Blob<Self>) -> Result<Self, FormatError> {
        let tile = blob.deserialize()?;
        let require = ensure_of("a navmesh tile");
        let is_inside = |vertex: &TileVertex| {
            i32::from(vertex.x.max(vertex.z)) <= TILE_UNITS && vertex.y.is_finite()
        };
        require(tile.vertices.iter().all(is_inside), "vertex is out of range")?;
        let faces_up = |triangle: &[u16; 3]| {
            let corners = triangle.map(|index| tile.vertices.get(usize::from(index)));
            let [Some(a), Some(b), Some(c)] = corners else {
                return false;
            };
            let [a, b, c] = [a, b, c].map(|vertex| vertex.place([0, 0]));
            (b[1] - a[1]) * (c[0] - a[0]) > (b[0] - a[0]) * (c[1] - a[1])
        };
        require(tile.triangles.iter().all(faces_up), "triangle is invalid")?;
        Ok(tile)
    }
}
