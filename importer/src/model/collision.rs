//! One simplified, welded triangle mesh of a whole model, for a physics engine.

use lodestone_formats::{Aabb, BlobWriter, collision::Collision};
use meshopt::SimplifyOptions;
use serde::Serialize;

use super::{
    check::check_size,
    geometry::{Primitive, Vertices, compact, gather},
    mesh::{adapter, weld},
    source::{SourceModel, copies, rest_positions},
};
use crate::{Job, Notes, Result};

#[derive(Serialize)]
pub(super) struct CollisionJob {
    triangles: Primitive,
    max_error: Option<f32>,
}

impl CollisionJob {
    /// The job for what the default scene shows at rest from close by; `None` if that is nothing.
    pub fn new(model: &SourceModel, max_error: Option<f32>) -> Result<Option<Self>> {
        let (world, inside) = (model.world_matrices(), model.in_scene(&model.scenes[0]));
        let mut triangles = Primitive::default();
        for (index, shown) in model.shown() {
            let node = &model.nodes[index];
            if !inside[index] || node.hidden || node.lod.is_some_and(|lod| lod.level > 0) {
                continue;
            }
            for copy in copies(shown, &model.placements(index, shown, &world)) {
                for primitive in &model.meshes[shown.mesh as usize].primitives {
                    let positions = rest_positions(primitive, shown, copy).map(Into::into);
                    let mut indices = primitive.indices.clone();
                    if copy[0].determinant() < 0.0 {
                        indices.reverse();
                    }
                    triangles.append(Primitive {
                        indices,
                        vertices: Vertices {
                            positions: positions.collect(),
                            ..Vertices::default()
                        },
                        ..Primitive::default()
                    });
                    check_size(triangles.vertices.len(), triangles.indices.len())
                        .map_err(|error| error.within("`mesh.collision`"))?;
                }
            }
        }
        triangles.check()?;
        let job = Self {
            triangles,
            max_error,
        };
        Ok(Some(job).filter(|job| !job.triangles.indices.is_empty()))
    }
}

impl Job for CollisionJob {
    const NAME: &'static str = "collision";
    const VERSION: u32 = 1;

    fn memory(&self) -> u64 {
        self.triangles.bytes() * 8
    }

    fn run(mut self, _: &mut Notes) -> Result<Vec<u8>> {
        weld(&mut self.triangles);
        let positions = &self.triangles.vertices.positions;
        let size = glam::Vec3::from(Aabb::around(positions.iter().copied()).size());
        let mut error = 0.0;
        let simplified = meshopt::simplify(
            &self.triangles.indices,
            &adapter(positions),
            0,
            self.max_error.unwrap_or(size.max_element() / 100.0),
            SimplifyOptions::ErrorAbsolute,
            Some(&mut error),
        );
        // A generous bound can leave nothing to collide with.
        let (mut indices, error) = match simplified.is_empty() {
            true => (self.triangles.indices, 0.0),
            false => (simplified, error),
        };
        // Physics engines divide by a triangle's area.
        let has_area = |triangle: &&[u32; 3]| {
            let [a, b, c] = triangle.map(|index| glam::Vec3::from(positions[index as usize]));
            (b - a).cross(c - a) != glam::Vec3::ZERO
        };
        indices = (indices.as_chunks().0.iter().filter(has_area))
            .flatten()
            .copied()
            .collect();
        let vertices = gather(positions, &compact(&mut indices, positions.len()));

        let mut writer = BlobWriter::new();
        let collision = Collision {
            vertices: writer.push(&vertices),
            triangles: writer.push(&indices),
            bounds: Aabb::around(vertices),
            error,
        };
        Ok(writer.finish(&collision)?)
    }
}
