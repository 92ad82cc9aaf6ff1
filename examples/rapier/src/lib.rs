//! Keeps a Rapier world's colliders in step with a level.

use std::collections::HashMap;

use lodestone_runtime::{
    collision::{Body, CollisionWorld, Geometry, TriangleMesh},
    formats::BlobHash,
};
use rapier3d::prelude::*;

/// The colliders that stand for a level's bodies.
#[derive(Default)]
pub struct LevelColliders {
    handles: HashMap<Body, Vec<ColliderHandle>>,
    /// Pieces that repeat share their shapes.
    shapes: HashMap<BlobHash, Option<SharedShape>>,
}

impl LevelColliders {
    /// Call it after each update of `level`.
    pub fn follow(&mut self, level: &CollisionWorld, physics: &mut PhysicsWorld) {
        for &body in level.changed() {
            for handle in self.handles.remove(&body).unwrap_or_default() {
                physics.remove_collider(handle);
            }
            for placed in level.shapes_of(body) {
                let shared = self.shapes.entry(placed.geometry.hash());
                let Some(shape) = shared.or_insert_with(|| shape(&placed.geometry)) else {
                    continue;
                };
                // Rapier may have another version of glam, so vectors cross as arrays.
                let (position, rotation) = (placed.position.to_array(), placed.rotation.to_array());
                let pose = Pose::from_parts(position.into(), Rotation::from_array(rotation));
                let collider =
                    ColliderBuilder::new(shape.clone()).position(pose).sensor(placed.is_trigger);
                self.handles.entry(body).or_default().push(physics.insert_collider(collider, None));
            }
        }
    }
}

fn shape(geometry: &Geometry) -> Option<SharedShape> {
    let points = |mesh: &TriangleMesh| Vec::from_iter(mesh.vertices().iter().map(|&at| at.into()));
    match geometry {
        &Geometry::Box { half_size: [x, y, z] } => Some(SharedShape::cuboid(x, y, z)),
        &Geometry::Sphere { radius } => Some(SharedShape::ball(radius)),
        &Geometry::Capsule { radius, half_height } => {
            Some(SharedShape::capsule_y(half_height, radius))
        }
        Geometry::Hull(mesh) => SharedShape::convex_hull(&points(mesh)),
        Geometry::Mesh(mesh) => SharedShape::trimesh(points(mesh), mesh.triangles().into()).ok(),
    }
}
