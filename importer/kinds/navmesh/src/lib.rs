//! Cooks a scene's navmesh from colliders and voxels, one cached job for each tile.
//!
//! A job's key is the settings and the shapes that touch its tile, so an edit recooks only the tiles
//! around it.
//!
//! | Module | Holds |
//! |---|---|
//! | `settings` | a scene's `navmesh` table |
//! | `shape` | a collider's triangles, and which of them bound something solid |
//! | `tile` | making one tile from triangles |
//! | `job` | the job that does so, and its inputs |
//! | `tiling` | which tiles each shape touches, and the limits |
//! | `inspect` | `inspect`, `export` and the report |

mod inspect;
mod job;
mod settings;
mod shape;
mod tile;
mod tiling;

use std::sync::Arc;

use foldhash::HashMap;
use glam::{Affine3A, IVec3, Mat4, Vec3};
use lodestone_engine::{Context, Pending, Result};
use lodestone_formats::{
    Aabb, AssetId, Blob, BlobHash, BlobWriter, Kind,
    chunk::{CHUNK_SIZE, Chunk},
    collision::Colliders,
    navmesh::{Agent, Navmesh, NavmeshTile, TileEntry},
    world::ChunkKey,
};

pub use self::{inspect::register, settings::Settings};
use self::{
    job::{Body, TileJob},
    shape::Shape,
    tiling::Tiling,
};

/// The solid shapes of one model, ready to be placed any number of times.
pub struct Solids(Vec<(Body, Aabb)>);

/// All that stands still in a scene. Add that, and then [start](NavmeshBuilder::start) it.
pub struct NavmeshBuilder {
    tiling: Tiling,
    /// By the hash of their geometry.
    shapes: HashMap<BlobHash, Arc<Shape>>,
}

/// A navmesh whose tiles are being cooked.
pub struct PendingNavmesh {
    settings: Settings,
    tiles: Vec<([i32; 2], Pending)>,
}

impl NavmeshBuilder {
    /// A scene with nothing in it.
    pub fn new(settings: Settings) -> Self {
        Self { tiling: Tiling::new(settings), shapes: HashMap::default() }
    }

    /// Takes a model's colliders. Triggers are not solid.
    pub fn solids(&mut self, colliders: &Colliders) -> Solids {
        let mut by_address = HashMap::default();
        let solids = colliders.shapes().iter().filter(|collider| !collider.is_trigger);
        let solids = solids.map(|collider| {
            let geometry = &collider.geometry;
            let hash = *by_address.entry(Arc::as_ptr(geometry)).or_insert_with(|| geometry.hash());
            let shape = self.shapes.entry(hash).or_insert_with(|| {
                let (points, triangles) = geometry.surface();
                Shape::new(points.into_owned(), triangles.into_owned()).into()
            });
            let in_model = Affine3A::from_mat4(Mat4::from_cols_array_2d(&collider.in_model));
            (Body::new(shape.clone(), hash, in_model), geometry.bounds())
        });
        Solids(solids.collect())
    }

    /// Places a model, which messages call `name`. Fails if the navmesh would be too large.
    pub fn add_model(
        &mut self,
        cx: &Context<'_>,
        name: &str,
        solids: &Solids,
        world: Affine3A,
    ) -> Result<()> {
        let mut solids = solids.0.iter();
        solids.try_for_each(|(body, bounds)| self.tiling.add(cx, name, body.placed(world), *bounds))
    }

    /// Adds a full-detail chunk of the voxel world called `name`.
    pub fn add_chunk(
        &mut self,
        cx: &Context<'_>,
        name: &str,
        (key, chunk): (ChunkKey, Chunk),
        voxel_size: f32,
    ) -> Result<()> {
        // Only the quads are in the key, so that new light recooks no tile.
        let hash = BlobHash::of(bytemuck::cast_slice(chunk.quads()));
        let world = Affine3A::from_scale(Vec3::splat(voxel_size))
            * Affine3A::from_translation(IVec3::from(key.origin()).as_vec3());
        let bounds = Aabb { min: [0.0; 3], max: [CHUNK_SIZE as f32; 3] };
        self.tiling.add(cx, name, Body::new(Arc::new(chunk), hash, world), bounds)
    }

    /// Spawns the tiles' jobs.
    pub fn start(self, cx: &Context<'_>) -> PendingNavmesh {
        let (settings, side) = (self.tiling.settings, self.tiling.settings.tile_size());
        let tiles = self.tiling.into_tiles().map(|(position, bodies)| {
            let [x, z] = position.map(|tiles| (tiles as f32 + 0.5) * side);
            let label = format!("the navmesh near x = {x:.0}, z = {z:.0}");
            (position, cx.spawn(&label, TileJob { settings, position, bodies }))
        });
        PendingNavmesh { settings, tiles: tiles.collect() }
    }
}

impl PendingNavmesh {
    /// Waits for the tiles, emits them and the navmesh, and returns its name. With a `distance`, a game
    /// loads only the tiles within so many metres.
    pub fn finish(self, cx: &mut Context<'_>, distance: Option<f32>) -> Result<String> {
        let Settings { radius, height, step, slope, cell } = self.settings;
        let (name, mut navmesh) = (Navmesh::name(cx.name()), Navmesh::default());
        navmesh.agent = Agent { radius, height, step, slope };
        (navmesh.cell_size, navmesh.distance) = (cell, distance);
        let (mut area, mut tile_names) = (0.0, Vec::new());
        for (position, pending) in self.tiles {
            let tile = NavmeshTile::from_blob(&Blob::parse(pending.wait()?.bytes())?)?;
            if tile.triangles.is_empty() {
                continue;
            }
            let points: Vec<_> =
                tile.vertices.iter().map(|&vertex| navmesh.point(position, vertex)).collect();
            for triangle in &tile.triangles {
                let [a, b, c] =
                    triangle.map(|corner| Vec3::from(points[usize::from(corner)]).as_dvec3());
                area += (b - a).cross(c - a).length() / 2.0;
            }
            navmesh.bounds = navmesh.bounds.union(Aabb::around(points));
            let tile_name = tile_names.push_mut(Navmesh::tile_name(&name, position));
            let (asset, triangles) = (AssetId::of(tile_name), tile.triangles.len() as u32);
            navmesh.tiles.push(TileEntry { position, asset, triangles });
            cx.emit(&*tile_name, Kind::NAVMESH_TILE, pending);
        }
        navmesh.area = area as f32;
        if navmesh.tiles.is_empty() {
            let message = format!(
                "its navmesh is empty: nothing static in it has a floor that is over {} m wide, with \
                 {height} m of headroom; a model with a skin or clips counts only with `static = true`",
                2.0 * radius
            );
            cx.warn("navmesh-empty", message);
        }
        let emitted = cx.emit(&name, Kind::NAVMESH, BlobWriter::new().finish(&navmesh)?);
        for tile in tile_names {
            if distance.is_some() {
                emitted.streams(tile)
            } else {
                emitted.needs(tile)
            };
        }
        Ok(name)
    }
}
