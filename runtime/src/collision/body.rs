//! One placed model: where its shapes are now, and a ray against them.

use glam::{Affine3A, Mat3A, Mat4, Quat, Vec3, Vec3A};
use lodestone_formats::{
    Aabb,
    bvh::{Bvh, Ray},
    collision::{Geometry, Shape, invertible},
    scene::LastingId,
};

use super::{model_shapes::ModelState, primitives};
use crate::{WeakId, statics::BatchId};

/// What a shape belongs to.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[non_exhaustive]
pub enum Body {
    /// The object that shows the model.
    #[cfg(feature = "scene")]
    Object(crate::scene::ObjectId),
    /// A static model of a streamed scene, which is no object.
    Prop(LastingId),
    /// A batch of the game's own [`Statics`](crate::statics::Statics), and the placement's index in it.
    Static(BatchId, usize),
    /// What the game has put there with [`CollisionWorld::place`](super::CollisionWorld::place).
    Own(u64),
    /// The voxel world.
    #[cfg(feature = "voxel")]
    Voxels,
}

/// A shape where it is now, as a physics engine wants it: its scale is in its geometry.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct PlacedShape<'a> {
    /// What it belongs to.
    pub body: Body,
    /// The index of its node in the body's model.
    pub node: Option<usize>,
    /// That node's name.
    pub node_name: &'a str,
    /// Its form. A sphere or a capsule that is scaled unevenly, and a box that is sheared, are hulls.
    pub geometry: Geometry,
    /// Where the geometry's origin is in the world.
    pub position: Vec3,
    /// How the geometry is turned.
    pub rotation: Quat,
    /// Whether it is a trigger, and so not solid.
    pub is_trigger: bool,
}

/// For each node of a posed model its matrix, or nothing if it is hidden. Empty for the rest pose.
pub(super) type NodeMatrices = Vec<Option<Mat4>>;

pub(super) struct PlacedBody {
    pub id: Body,
    pub model: WeakId,
    pub transform: Affine3A,
    pub pose: NodeMatrices,
    pub state: ModelState,
    space: Space,
    /// The largest coordinate that it reaches in the world, on which the rounding of its place depends.
    reach: f32,
    moved: Option<Box<MovedShapes>>,
}

/// The shapes that a pose has taken from where the model's cooked tree has them.
struct MovedShapes {
    /// Each one's index, in order, and its matrix in the model unless it is hidden.
    shapes: Vec<(u32, Option<Mat4>)>,
    bvh: Bvh,
    order: Vec<u32>,
}

/// Takes rays into the space that a matrix leads out of, and normals back.
#[derive(Clone, Copy, Default)]
struct Space {
    inverse: Mat3A,
    origin: Vec3A,
    /// One over the length of the matrix's longest axis.
    shrink: f32,
}

impl Space {
    #[inline]
    fn of(columns: &[[f32; 4]; 4]) -> Option<Self> {
        let mut matrix = Affine3A::from_mat4(Mat4::from_cols_array_2d(columns));
        if !matrix.matrix3.determinant().is_normal() {
            matrix = Affine3A::from_mat4(Mat4::from_cols_array_2d(&invertible(columns)?));
        }
        let Mat3A { x_axis, y_axis, z_axis } = matrix.matrix3;
        let longest =
            x_axis.length_squared().max(y_axis.length_squared()).max(z_axis.length_squared());
        Some(Self {
            inverse: matrix.matrix3.inverse(),
            origin: matrix.translation,
            shrink: longest.sqrt().recip(),
        })
    }

    /// Distances along the ray stay the same, since its direction is scaled too.
    #[inline]
    fn ray(&self, ray: &Ray, slack: f32) -> Ray {
        let origin = self.inverse * (Vec3A::from(ray.origin()) - self.origin);
        let direction = self.inverse * Vec3A::from(ray.direction());
        Ray::new(origin.into(), direction.into()).with_slack(slack * self.shrink)
    }

    fn normal(&self, normal: Vec3) -> Vec3 {
        self.inverse.transpose() * (normal / normal.abs().max_element())
    }
}

/// Where a ray meets a body. It has no shape where the body's are not known.
pub(super) struct BodyHit<'a> {
    pub distance: f32,
    /// Of any length, and to either side.
    pub normal: Vec3,
    pub shape: Option<&'a Shape>,
}

impl PlacedBody {
    /// A body that has no shapes until it is [refreshed](Self::refresh).
    pub fn new(id: Body, model: WeakId, transform: Affine3A, pose: NodeMatrices) -> Self {
        let (state, space) = (ModelState::Nothing, Space::default());
        Self { id, model, transform, pose, state, space, reach: 0.0, moved: None }
    }

    /// Takes up the model's shapes, and returns the box around them in the world.
    pub fn refresh(&mut self, state: ModelState) -> Aabb {
        let columns = Mat4::from(self.transform).to_cols_array_2d();
        let space = Space::of(&columns).filter(|_| self.transform.is_finite());
        self.state = if space.is_some() { state } else { ModelState::Nothing };
        (self.space, self.moved) = (space.unwrap_or_default(), self.moved_shapes());
        let bounds = match &self.state {
            ModelState::Nothing => return Aabb::EMPTY,
            ModelState::Unknown(bounds) => *bounds,
            ModelState::Ready(colliders) => {
                let moved = self.moved.as_ref().map_or(Aabb::EMPTY, |moved| moved.bvh.bounds());
                colliders.bounds().union(moved)
            }
        };
        let bounds = bounds.transformed(&columns);
        let corners = Vec3A::from(bounds.min).abs().max(Vec3A::from(bounds.max).abs());
        self.reach = corners.max(self.transform.translation.abs()).max_element();
        bounds
    }

    fn shapes(&self) -> &[Shape] {
        if let ModelState::Ready(colliders) = &self.state { colliders.shapes() } else { &[] }
    }

    /// A shape's matrix in the model as that is posed, unless its node is hidden.
    fn posed(&self, shape: &Shape) -> Option<Mat4> {
        match shape.node.and_then(|node| self.pose.get(node as usize)) {
            Some(node) => Some((*node)? * Mat4::from_cols_array_2d(&shape.in_node)),
            None => Some(Mat4::from_cols_array_2d(&shape.in_model)),
        }
    }

    fn moved_shapes(&self) -> Option<Box<MovedShapes>> {
        if self.pose.is_empty() {
            return None;
        }
        let (mut shapes, mut boxes) = (Vec::new(), Vec::new());
        for (index, shape) in (0..).zip(self.shapes()) {
            let now = self.posed(shape).filter(Mat4::is_finite);
            let columns = now.map(|now| now.to_cols_array_2d());
            if columns != Some(shape.in_model) {
                shapes.push((index, now));
                boxes.push(shape.geometry.bounds().transformed(&columns.unwrap_or(shape.in_model)));
            }
        }
        let (bvh, order) = Bvh::with_leaf_size(&boxes, 1);
        (!shapes.is_empty()).then(|| Box::new(MovedShapes { shapes, bvh, order }))
    }

    pub fn placed_shapes(&self) -> impl Iterator<Item = PlacedShape<'_>> {
        self.shapes().iter().filter_map(|shape| {
            let rigid =
                shape.geometry.placed(&(self.transform * self.posed(shape)?).to_cols_array_2d())?;
            Some(PlacedShape {
                body: self.id,
                node: shape.node.map(|node| node as usize),
                node_name: &shape.node_name,
                geometry: rigid.geometry,
                position: rigid.position.into(),
                rotation: Quat::from_array(rigid.rotation),
                is_trigger: shape.is_trigger,
            })
        })
    }

    /// The nearest hit within `limit` on a shape that is `admitted`.
    #[inline]
    pub fn cast(
        &self,
        ray: &Ray,
        limit: f32,
        admits: impl Fn(&Shape) -> bool,
    ) -> Option<BodyHit<'_>> {
        // Two pieces that abut round their common edge each in its own way.
        let reach = self.reach + Vec3A::from(ray.origin()).abs().max_element();
        let ray = self.space.ray(ray, reach * (4.0 * f32::EPSILON));
        let colliders = match &self.state {
            ModelState::Nothing => return None,
            ModelState::Unknown(bounds) => {
                let distance = entry(bounds, &ray).filter(|&distance| distance <= limit)?;
                return Some(BodyHit { distance, normal: Vec3::ZERO, shape: None });
            }
            ModelState::Ready(colliders) => colliders,
        };

        let (shapes, mut nearest) = (colliders.shapes(), None);
        let mut test = |index: u32, columns: &[[f32; 4]; 4], limit: f32| {
            let shape = &shapes[index as usize];
            let hit = admits(shape).then(|| Space::of(columns)).flatten().and_then(|space| {
                let (distance, normal) =
                    primitives::cast(&shape.geometry, &space.ray(&ray, ray.slack()), limit)?;
                Some(BodyHit { distance, normal: space.normal(normal), shape: Some(shape) })
            });
            hit.map_or(limit, |hit| nearest.insert(hit).distance)
        };
        let (bvh, order) = colliders.bvh();
        if let Some(moved) = &self.moved {
            let limit = moved.bvh.cast(&ray, limit, |place, limit| {
                let (index, now) = moved.shapes[moved.order[place] as usize];
                now.map_or(limit, |now| test(index, &now.to_cols_array_2d(), limit))
            });
            bvh.cast(&ray, limit, |place, limit| {
                let index = order[place];
                let has_moved = moved.shapes.binary_search_by_key(&index, |shape| shape.0).is_ok();
                if has_moved { limit } else { test(index, &shapes[index as usize].in_model, limit) }
            });
        } else if let [only] = shapes {
            // The tree over the bodies has tested its box already.
            test(0, &only.in_model, limit);
        } else {
            bvh.cast(&ray, limit, |place, limit| {
                test(order[place], &shapes[order[place] as usize].in_model, limit)
            });
        }
        nearest.map(|hit| BodyHit { normal: self.space.normal(hit.normal), ..hit })
    }
}

/// How far a ray goes before it is in a box.
pub(super) fn entry(bounds: &Aabb, ray: &Ray) -> Option<f32> {
    let inverse =
        Vec3A::from(ray.direction()).recip().clamp(Vec3A::splat(-1e30), Vec3A::splat(1e30));
    let [low, high] =
        [Vec3A::from(bounds.min) - ray.slack(), Vec3A::from(bounds.max) + ray.slack()]
            .map(|planes| (planes - Vec3A::from(ray.origin())) * inverse);
    let enter = low.min(high).max_element().max(0.0);
    (!bounds.is_empty() && enter <= low.max(high).min_element()).then_some(enter)
}
