//! Finds the nearest point and the shortest path on a scene's navmesh.
//!
//! Principles:
//!
//! - Positions alone decide which tiles are loaded, and a path knows only those.
//! - A path is the shortest as seen from above. Neither triangles nor tiles bend it.
//! - Queries take `&self`, so many threads can ask at once. Nothing here moves an agent.
//!
//! ```no_run
//! use lodestone_runtime::{Assets, glam::Vec3, navigation::Navigation};
//!
//! let assets = Assets::open("assets-built/desktop")?;
//! let mut navigation = Navigation::new(&assets, "temple.scene.toml");
//! let (guard, gate) = (Vec3::new(-2.0, 0.0, 5.5), Vec3::new(4.0, 0.0, -4.5));
//! loop {
//!     assets.update();
//!     navigation.update(&[guard])?;
//!     if let Some(path) = navigation.path(guard, gate) {
//!         println!("{} m, by way of {:?}", path.length(), path.points);
//!     }
//! }
//! # Ok::<(), lodestone_runtime::Error>(())
//! ```

mod mesh;
mod path;
mod search;
mod tile;

use std::sync::Arc;

use glam::{Vec2, Vec3, Vec3Swizzles};
use lodestone_formats::{
    Kind,
    navmesh::{Navmesh, NavmeshTile, TILE_CELLS, TileEntry},
};

pub use self::path::Path;
use self::{mesh::Mesh, tile::Tile};
use crate::{Assets, Handle, LoadContext, Result, UntypedHandle};

/// A navmesh as an asset.
struct LoadedNavmesh {
    descriptor: Navmesh,
    /// Keeps the tiles of one that is not streamed loaded.
    _dependencies: Vec<UntypedHandle>,
}

pub(crate) fn register(assets: &Assets) {
    assets.register(Kind::NAVMESH, |cx: &mut LoadContext<'_>| {
        let descriptor = Navmesh::from_blob(&cx.blob()?)?;
        Ok(LoadedNavmesh { descriptor, _dependencies: cx.dependencies().collect() })
    });
    assets.register(Kind::NAVMESH_TILE, |cx: &mut LoadContext<'_>| {
        Ok(Tile::new(NavmeshTile::from_blob(&cx.blob()?)?)?)
    });
}

/// The navmesh of one scene, with those of its tiles that are loaded. It follows hot reloads.
pub struct Navigation {
    assets: Assets,
    handle: Handle<LoadedNavmesh>,
    navmesh: Option<Arc<LoadedNavmesh>>,
    distance: Option<f32>,
    /// What `wanted` was chosen for: the distance, and the tile that each viewpoint is in.
    view: Option<(f32, Vec<Vec2>)>,
    /// Sorted by position, each with the version that `mesh` has of it.
    wanted: Vec<([i32; 2], Handle<Tile>, Option<u32>)>,
    mesh: Mesh,
    revision: u64,
}

impl Navigation {
    /// Starts to load the navmesh of the scene called `scene`. The navmesh's own name does as well.
    pub fn new(assets: &Assets, scene: &str) -> Self {
        let name = Navmesh::name(scene.strip_suffix(&Navmesh::name("")).unwrap_or(scene));
        Self {
            assets: assets.clone(),
            handle: assets.load(&name),
            navmesh: None,
            distance: None,
            view: None,
            wanted: Vec::new(),
            mesh: Mesh::default(),
            revision: 0,
        }
    }

    /// Takes what has loaded or was reloaded. Call it each frame, after [`Assets::update`].
    ///
    /// Of a streamed navmesh it loads the tiles near `viewpoints`, and lets the others go. Any other is
    /// loaded whole. It fails while the navmesh or a wanted tile has; the other tiles can still be used.
    pub fn update(&mut self, viewpoints: &[Vec3]) -> Result<()> {
        let Some(navmesh) = self.handle.poll()? else {
            return Ok(());
        };
        let is_new = self.navmesh.as_ref().is_none_or(|known| !Arc::ptr_eq(known, &navmesh));
        let mut has_changed = self.choose_tiles(&navmesh.descriptor, viewpoints, is_new);
        let mut result = Ok(());
        for (_, tile, known) in &mut self.wanted {
            let version = tile.is_ready().then(|| tile.version());
            has_changed |= std::mem::replace(known, version) != version;
            if version.is_none() {
                result = result.and(tile.poll().map(drop));
            }
        }
        if has_changed {
            let tiles =
                self.wanted.iter().filter_map(|(position, tile, _)| Some((*position, tile.get()?)));
            let unit = navmesh.descriptor.unit();
            let step = f64::from(navmesh.descriptor.agent.step) / unit;
            self.mesh = Mesh { tiles: tiles.collect(), unit, step };
            self.revision += 1;
        }
        self.navmesh = Some(navmesh);
        result
    }

    /// [`Navigation::update`], blocking until all that it wants is there: for tools and tests.
    #[cfg(not(target_family = "wasm"))]
    pub fn settle(&mut self, viewpoints: &[Vec3]) -> Result<()> {
        self.handle.wait()?;
        // A tile that fails is reported by the last update, once the others are there.
        self.update(viewpoints).ok();
        self.wanted.iter().for_each(|(_, tile, _)| drop(tile.wait()));
        self.update(viewpoints)
    }

    /// Whether the last update had every tile that it wanted.
    pub fn is_settled(&self) -> bool {
        self.navmesh.is_some() && self.mesh.tiles.len() == self.wanted.len()
    }

    /// Sets the metres around a viewpoint in which a streamed navmesh is loaded, in place of the scene's.
    pub fn set_distance(&mut self, metres: f32) {
        self.distance = Some(metres);
    }

    /// The agent, the area and the list of tiles, once they have loaded.
    pub fn descriptor(&self) -> Option<&Navmesh> {
        self.navmesh.as_ref().map(|navmesh| &navmesh.descriptor)
    }

    /// Rises whenever tiles come, go or change. A path that was found before may then be out of date.
    pub fn revision(&self) -> u64 {
        self.revision
    }

    /// The nearest place where the agent's feet can be, if there is one `within` so many metres. A
    /// point within a step above or below the mesh moves straight up or down.
    pub fn nearest(&self, point: Vec3, within: f32) -> Option<Vec3> {
        let spot =
            self.mesh.nearest(self.mesh.to_plan(point), f64::from(within) / self.mesh.unit)?;
        Some(self.mesh.to_scene(spot.point))
    }

    /// The shortest path for the agent's feet, from the place nearest to `from`. If it cannot get to `to`,
    /// the path [is partial](Path::is_partial).
    ///
    /// `None` if no loaded tile comes within the agent's height and width of `from`.
    pub fn path(&self, from: Vec3, to: Vec3) -> Option<Path> {
        let agent = self.descriptor()?.agent;
        Path::find(&self.mesh, [from, to], agent.radius, agent.height)
    }

    /// The loaded triangles, counter-clockwise from above: to draw, or for another library's crowds.
    pub fn triangles(&self) -> impl Iterator<Item = [Vec3; 3]> {
        let triangles = (0..self.mesh.tiles.len()).flat_map(|tile| self.mesh.triangles(tile));
        triangles
            .map(|triangle| self.mesh.corners(triangle).map(|corner| self.mesh.to_scene(corner)))
    }

    /// Returns whether other tiles may be wanted now.
    fn choose_tiles(&mut self, navmesh: &Navmesh, viewpoints: &[Vec3], is_new: bool) -> bool {
        let side = navmesh.cell_size * TILE_CELLS as f32;
        let view = navmesh.distance.map(|cooked| {
            let tiles = viewpoints.iter().map(|viewpoint| (viewpoint.xz() / side).floor());
            (self.distance.unwrap_or(cooked), tiles.collect::<Vec<_>>())
        });
        if !is_new && view == self.view {
            return false;
        }
        // Measured between whole tiles, so that nothing changes while a viewpoint stays in one.
        let is_wanted = |entry: &&TileEntry| {
            let position = Vec2::from(entry.position.map(|tiles| tiles as f32));
            let gap =
                |tile: &Vec2| ((position - *tile).abs() - 1.0).max(Vec2::ZERO).length() * side;
            view.as_ref().is_none_or(|(distance, tiles)| {
                tiles.iter().any(|tile| tile.is_finite() && gap(tile) <= *distance)
            })
        };
        let mut wanted = Vec::new();
        for entry in navmesh.tiles.iter().filter(is_wanted) {
            let known = self.wanted.binary_search_by_key(&entry.position, |tile| tile.0);
            let known = known.ok().map(|index| self.wanted[index].1.clone());
            wanted.push((
                entry.position,
                known.unwrap_or_else(|| self.assets.load(entry.asset)),
                None,
            ));
        }
        (self.wanted, self.view) = (wanted, view);
        true
    }
}

impl std::fmt::Debug for Navigation {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "Navigation({}, {} tiles)", self.handle.name(), self.mesh.tiles.len())
    }
}
