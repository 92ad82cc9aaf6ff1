//! The job that makes one tile, and its inputs.

use std::{sync::Arc, time::Duration};

use glam::{Affine3A, UVec3, Vec3};
use lodestone_engine::{Error, Job, Notes, Result};
use lodestone_formats::{BlobHash, BlobWriter, chunk::Chunk};
use serde::Serialize;

use crate::{
    settings::Settings,
    shape::{Face, Shape},
    tile::{self, TooDense},
};

/// What triangles come from. They are made only by the jobs that run.
pub(crate) trait FaceSource: Send + Sync {
    fn face_count(&self) -> usize;
    fn faces(&self, world: Affine3A, settings: &Settings) -> Vec<Face>;
}

impl FaceSource for Shape {
    fn face_count(&self) -> usize {
        self.triangle_count()
    }

    fn faces(&self, world: Affine3A, settings: &Settings) -> Vec<Face> {
        Shape::faces(self, world, settings)
    }
}

/// A part of a shape that is in the scene's space already.
impl FaceSource for Vec<Face> {
    fn face_count(&self) -> usize {
        self.len()
    }

    fn faces(&self, _: Affine3A, _: &Settings) -> Vec<Face> {
        self.clone()
    }
}

impl FaceSource for Chunk {
    fn face_count(&self) -> usize {
        2 * self.quads().len()
    }

    fn faces(&self, world: Affine3A, _: &Settings) -> Vec<Face> {
        let triangles = self.quads().iter().flat_map(|quad| {
            let (is_positive, [width, height]) = (quad.facing().is_positive(), quad.size());
            let [normal, u, v] = quad.facing().axes().map(|axis| UVec3::AXES[axis]);
            let start = UVec3::from(quad.cell()) + normal * u32::from(is_positive);
            let [u, v] =
                if is_positive { [u * width, v * height] } else { [v * height, u * width] };
            let corners = [start, start + u, start + u + v, start + v];
            let [a, b, c, d]: [Vec3; 4] =
                corners.map(|corner| world.transform_point3(corner.as_vec3()));
            [[a, b, c], [a, c, d]]
        });
        // Voxels have no faces inside, so nothing needs to be known as solid.
        triangles
            .map(|corners| Face { corners, solid_from: f32::INFINITY, is_in_downward_sheet: false })
            .collect()
    }
}

/// Some triangles at a place.
#[derive(Clone, Serialize)]
pub(crate) struct Body {
    #[serde(skip)]
    source: Arc<dyn FaceSource>,
    /// Stands for the source in a job's key.
    hash: [u8; 32],
    world: [f32; 12],
}

impl Body {
    pub fn new(source: Arc<dyn FaceSource>, hash: BlobHash, world: Affine3A) -> Self {
        Self { source, hash: *hash.as_bytes(), world: world.to_cols_array() }
    }

    pub fn of_faces(faces: Vec<Face>) -> Self {
        let words = faces.iter().map(|face| {
            let [a, b, c] = face.corners;
            [a, b, c, Vec3::new(face.solid_from, face.is_in_downward_sheet.into(), 0.0)]
        });
        let hash = BlobHash::of(bytemuck::cast_slice(&words.collect::<Vec<_>>()));
        Self::new(Arc::new(faces), hash, Affine3A::IDENTITY)
    }

    pub fn placed(&self, outer: Affine3A) -> Self {
        Self { world: (outer * self.world()).to_cols_array(), ..self.clone() }
    }

    pub fn world(&self) -> Affine3A {
        Affine3A::from_cols_array(&self.world)
    }

    pub fn face_count(&self) -> usize {
        self.source.face_count()
    }

    pub fn faces(&self, settings: &Settings) -> Vec<Face> {
        self.source.faces(self.world(), settings)
    }
}

/// Makes the blob of a tile, which may have no triangles.
#[derive(Serialize)]
pub(crate) struct TileJob {
    pub settings: Settings,
    pub position: [i32; 2],
    pub bodies: Vec<Body>,
}

impl TileJob {
    fn face_count(&self) -> u64 {
        self.bodies.iter().map(|body| body.face_count() as u64).sum()
    }
}

impl Job for TileJob {
    const NAME: &'static str = "navmesh";
    const VERSION: u32 = 1;

    fn memory(&self) -> u64 {
        (4 << 20) + 256 * self.face_count()
    }

    fn cost(&self) -> Duration {
        Duration::from_nanos(4_000_000 + 500 * self.face_count())
    }

    fn run(self, _: &mut Notes) -> Result<Vec<u8>> {
        let bodies = self.bodies.iter().map(|body| body.faces(&self.settings));
        let tile = tile::build(&self.settings, self.position.into(), bodies).map_err(|TooDense| {
            let message = format!("too many surfaces lie over each other in {} m", self.settings.tile_size());
            let help = "remove the copies, give the models there simpler colliders, or set `static = false`";
            Error::new("navmesh-too-large", message).help(help)
        })?;
        Ok(BlobWriter::new().finish(&tile)?)
    }
}
