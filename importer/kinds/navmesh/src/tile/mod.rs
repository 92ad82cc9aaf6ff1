//! Makes one tile from the triangles that touch it.
//!
//! As in Recast, a grid of cells decides where an agent can stand and which floors join. Unlike there, the
//! grid does not decide where the mesh ends: that is one radius from the triangles themselves, so a
//! doorway's width counts to the millimetre wherever it lies and whichever way it faces.
//!
//! | Module | Holds |
//! |---|---|
//! | `polygon` | clipping, convex hulls and triangulation |
//! | `heightfield` | the piece of each triangle in each cell |
//! | `floors` | where in a cell one can stand, and the steps to the next cells |
//! | `obstacles` | the outlines of walls and ledges, and the room that they leave |
//! | `surface` | a mesh that can be edited |
//! | `pieces` | the free part of each floor, as triangles |
//! | `seams` | the vertices on which neighbouring tiles agree |
//! | `simplify` | removing the vertices that add nothing |
//!
//! Throughout, x and z count cells from the scene's origin and y is in metres. All that concerns a cell
//! follows from its surroundings alone, so two tiles find the same along their border.

mod floors;
mod heightfield;
mod obstacles;
mod pieces;
pub(crate) mod polygon;
mod seams;
mod simplify;
mod surface;

use glam::IVec2;
use lodestone_formats::navmesh::{NavmeshTile, TILE_CELLS, TILE_UNITS, TileVertex};

use self::{
    heightfield::{Grid, Heightfield, Triangle},
    obstacles::Obstacles,
};
use crate::{settings::Settings, shape::Face};

/// There is too much in the tile to cook or to store.
#[derive(Debug)]
pub(crate) struct TooDense;

/// How many cells beyond its border a tile looks: a ring of pieces, the cells that own their sides, the
/// floors within a radius of those, and what lies next to these.
pub(crate) fn margin(settings: &Settings) -> i32 {
    settings.radius_in_cells().ceil() as i32 + 3
}

/// `bodies` holds the faces of each shape.
pub(crate) fn build(
    settings: &Settings,
    position: IVec2,
    bodies: impl Iterator<Item = Vec<Face>>,
) -> Result<NavmeshTile, TooDense> {
    let (origin, margin) = (position * TILE_CELLS, margin(settings));
    let grid = Grid { origin: origin - margin, width: TILE_CELLS + 2 * margin };
    let triangles = Triangle::all_in(grid, settings, bodies);
    if !triangles.iter().any(|triangle| triangle.is_walkable) {
        return Ok(NavmeshTile::default());
    }
    // Most tiles of a wide, level ground are alike in every cell, so one cell tells all.
    if triangles.iter().all(|triangle| triangle.is_level_across(grid)) {
        let field = Heightfield::new(Grid { origin, width: 1 }, triangles)?;
        return squares(floors::find(&field, settings).iter().map(|floor| floor.top));
    }
    let field = Heightfield::new(grid, triangles)?;
    let floors = floors::find(&field, settings);
    let obstacles = Obstacles::new(&field, &floors, settings);
    let mut surface = pieces::triangulate(&floors, &obstacles, origin);
    let roles = seams::cut(&mut surface, settings.height_tolerance());
    simplify::simplify(&mut surface, &roles, settings.height_tolerance());
    surface.into_tile().ok_or(TooDense)
}

/// A tile that is free from border to border at each of these heights.
fn squares(heights: impl Iterator<Item = f32>) -> Result<NavmeshTile, TooDense> {
    const END: u16 = TILE_UNITS as u16;
    let mut tile = NavmeshTile::default();
    for y in heights {
        let last = u16::try_from(tile.vertices.len() + 3).map_err(|_| TooDense)?;
        let corners = [(0, 0), (0, END), (END, END), (END, 0)];
        tile.vertices.extend(corners.map(|(x, z)| TileVertex { x, z, y }));
        tile.triangles.extend([[last - 3, last - 2, last - 1], [last - 3, last - 1, last]]);
    }
    Ok(tile)
}
