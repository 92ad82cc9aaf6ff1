//! A loaded tile, with the neighbours of its triangles.

use std::collections::HashMap;

use lodestone_formats::{
    FormatError,
    navmesh::{NavmeshTile, TILE_UNITS, TileVertex},
};

/// An edge by its two ends, each as its x, its z and the bits of its height.
type EdgeKey = [(i32, i32, u32); 2];

/// Edge `3t + k` runs from corner `k` of triangle `t` to its next corner.
#[derive(Debug)]
pub(super) struct Tile {
    pub stored: NavmeshTile,
    /// For each edge, the one of this tile that runs the other way.
    twins: Vec<Option<u32>>,
    /// The edges that have no twin here, among which the next tiles find theirs.
    outer_edges: HashMap<EdgeKey, u32>,
    /// For each vertex, whether an outer edge starts there.
    is_outer: Vec<bool>,
}

impl Tile {
    /// Searches rely on each edge being its twin's twin, so an edge that repeats is damage.
    pub fn new(stored: NavmeshTile) -> Result<Self, FormatError> {
        let count = 3 * stored.triangles.len() as u32;
        let is_outer = vec![false; stored.vertices.len()];
        let mut tile = Self { stored, twins: Vec::new(), outer_edges: HashMap::new(), is_outer };
        let mut edges = HashMap::new();
        for edge in 0..count {
            if edges.insert(tile.key(edge), edge).is_some() {
                return Err(FormatError::damaged("two triangles of a navmesh tile overlap"));
            }
        }
        for edge in 0..count {
            let [from, to] = tile.key(edge);
            if tile.twins.push_mut(edges.get(&[to, from]).copied()).is_none() {
                tile.outer_edges.insert([from, to], edge);
                let start = tile.start_index(edge);
                tile.is_outer[start] = true;
            }
        }
        Ok(tile)
    }

    pub fn start(&self, edge: u32) -> TileVertex {
        self.stored.vertices[self.start_index(edge)]
    }

    /// Whether an edge starts at a wall or at the tile's border.
    pub fn starts_outside(&self, edge: u32) -> bool {
        self.is_outer[self.start_index(edge)]
    }

    pub fn twin(&self, edge: u32) -> Option<u32> {
        self.twins[edge as usize]
    }

    /// If an edge lies in the border, the step in x and z to the tile beyond, and its twin's key there.
    pub fn twin_beyond(&self, edge: u32) -> Option<([i32; 2], EdgeKey)> {
        let [from, to] = self.key(edge);
        let side = |a: i32, b: i32| i32::from(a.min(b) == TILE_UNITS) - i32::from(a.max(b) == 0);
        let step @ [x, z] = [side(from.0, to.0), side(from.1, to.1)];
        let key = [to, from].map(|end| (end.0 - x * TILE_UNITS, end.1 - z * TILE_UNITS, end.2));
        (step != [0, 0]).then_some((step, key))
    }

    pub fn outer_edge(&self, key: &EdgeKey) -> Option<u32> {
        self.outer_edges.get(key).copied()
    }

    fn start_index(&self, edge: u32) -> usize {
        self.stored.triangles.as_flattened()[edge as usize].into()
    }

    fn key(&self, edge: u32) -> EdgeKey {
        let ends = [self.start(edge), self.start(next_edge(edge))];
        ends.map(|end| (end.x.into(), end.z.into(), end.y.to_bits()))
    }
}

/// The edge of the same triangle that starts where this one ends.
pub(super) fn next_edge(edge: u32) -> u32 {
    if edge % 3 == 2 { edge - 2 } else { edge + 1 }
}
