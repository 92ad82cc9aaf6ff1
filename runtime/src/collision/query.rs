//! Rays against a whole level.

use std::fmt;

use glam::Vec3;
use lodestone_formats::{bvh, collision::Shape};

use super::{Body, CollisionWorld, NotLoaded, body::entry};
#[cfg(feature = "voxel")]
use crate::voxel::{Voxel, VoxelWorld};

/// Says whether a shape counts.
type Filter<'a> = &'a dyn Fn(Body, &Shape) -> bool;

/// A question for [`CollisionWorld::cast_ray`] or [`CollisionWorld::is_clear`].
///
/// It meets a shape's surface from either side, so one that starts inside hits on its way out.
#[derive(Clone, Copy)]
#[must_use]
pub struct Ray<'a> {
    origin: Vec3,
    /// Of unit length, or zero if the ray is none.
    direction: Vec3,
    /// It counts from `near` to `far` metres along.
    near: f32,
    far: f32,
    hits_triggers: bool,
    ignored: &'a [Body],
    filter: Option<Filter<'a>>,
    #[cfg(feature = "voxel")]
    voxels: Option<&'a VoxelWorld>,
}

impl<'a> Ray<'a> {
    /// A ray without end. `direction` may have any length; with none, nothing is hit.
    pub fn new(origin: Vec3, direction: Vec3) -> Self {
        let direction = direction.as_dvec3().try_normalize().filter(|_| origin.is_finite());
        Self {
            origin,
            direction: direction.unwrap_or_default().as_vec3(),
            near: 0.0,
            far: f32::MAX,
            hits_triggers: false,
            ignored: &[],
            filter: None,
            #[cfg(feature = "voxel")]
            voxels: None,
        }
    }

    /// A line of sight. It leaves out a millimetre at each end, so either point may lie on a surface.
    pub fn between(from: Vec3, to: Vec3) -> Self {
        let margin = 0.001 + from.abs().max(to.abs()).max_element() * (8.0 * f32::EPSILON);
        Self { near: margin, far: from.distance(to) - margin, ..Self::new(from, to - from) }
    }

    /// Ends it after so many metres.
    pub fn within(self, metres: f32) -> Self {
        Self { far: self.far.min(metres), ..self }
    }

    /// Lets it hit triggers too.
    pub fn with_triggers(self) -> Self {
        Self { hits_triggers: true, ..self }
    }

    /// Lets it pass through some bodies, such as the one who looks.
    pub fn ignoring(self, bodies: &'a [Body]) -> Self {
        Self { ignored: bodies, ..self }
    }

    /// Lets it hit only the shapes for which `admits` is true. The voxel world has no shapes to ask about.
    pub fn filter(self, admits: &'a dyn Fn(Body, &Shape) -> bool) -> Self {
        Self { filter: Some(admits), ..self }
    }

    /// Lets it hit a voxel world too, as the game has edited it. `None` is no world.
    #[cfg(feature = "voxel")]
    pub fn with_voxels(self, world: impl Into<Option<&'a VoxelWorld>>) -> Self {
        Self { voxels: world.into(), ..self }
    }

    fn admits(&self, body: Body, shape: &Shape) -> bool {
        (self.hits_triggers || !shape.is_trigger)
            && self.filter.is_none_or(|admits| admits(body, shape))
    }

    /// A hit that is `distance` beyond `near`.
    fn hit<'b>(
        &self,
        body: Body,
        distance: f32,
        normal: Vec3,
        shape: Option<&'b Shape>,
    ) -> Hit<'b> {
        let (distance, normal) = (self.near + distance, normal.normalize_or(self.direction));
        Hit {
            distance,
            point: self.origin + self.direction * distance,
            normal: if normal.dot(self.direction) > 0.0 { -normal } else { normal },
            body,
            node: shape.and_then(|shape| shape.node).map(|node| node as usize),
            node_name: shape.map_or("", |shape| &shape.node_name),
            is_trigger: shape.is_some_and(|shape| shape.is_trigger),
            #[cfg(feature = "voxel")]
            voxel: None,
        }
    }
}

impl fmt::Debug for Ray<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Ray from {} along {} for {} m", self.origin, self.direction, self.far)
    }
}

/// Where a [`Ray`] meets the level.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Hit<'a> {
    /// Metres from the ray's origin.
    pub distance: f32,
    /// The point, in the world.
    pub point: Vec3,
    /// The surface's normal, of unit length and on the side that the ray came from.
    pub normal: Vec3,
    /// What was hit.
    pub body: Body,
    /// The index of the node that was hit, in the body's model.
    pub node: Option<usize>,
    /// That node's name, or nothing.
    pub node_name: &'a str,
    /// Whether the shape is a trigger.
    pub is_trigger: bool,
    /// The voxel, if the body is the voxel world.
    #[cfg(feature = "voxel")]
    pub voxel: Option<Voxel>,
}

#[cfg(feature = "scene")]
impl Hit<'_> {
    /// The object that was hit, if the body is one.
    pub fn object(&self) -> Option<crate::scene::ObjectId> {
        if let Body::Object(id) = self.body { Some(id) } else { None }
    }
}

/// Rays. They see the level as of the last update, and any thread may cast them.
impl CollisionWorld {
    /// The nearest hit, if there is one. Fails if the ray first enters a cell, a chunk or a model whose
    /// shapes are not loaded.
    pub fn cast_ray(&self, ray: Ray<'_>) -> Result<Option<Hit<'_>>, NotLoaded> {
        self.cast(&ray, false)
    }

    /// Whether the ray hits nothing. It stops at the first thing that it finds, so it costs less than
    /// [`cast_ray`](Self::cast_ray), and it fails only if nothing that is loaded is in the way.
    pub fn is_clear(&self, ray: Ray<'_>) -> Result<bool, NotLoaded> {
        self.cast(&ray, true).map(|hit| hit.is_none())
    }

    fn cast(&self, ray: &Ray<'_>, takes_any: bool) -> Result<Option<Hit<'_>>, NotLoaded> {
        let (origin, length) = (ray.origin + ray.direction * ray.near, ray.far - ray.near);
        if ray.direction == Vec3::ZERO || length.is_nan() || length < 0.0 {
            return Ok(None);
        }
        let line = bvh::Ray::new(origin.into(), ray.direction.into());
        let (mut nearest, mut unknown_from) = (None, f32::INFINITY);
        let limit = self.forest.cast(&line, length, |slot, limit| {
            let body =
                self.slots[slot as usize].as_ref().filter(|body| !ray.ignored.contains(&body.id));
            let Some(body) = body else { return limit };
            let Some(hit) = body.cast(&line, limit, |shape| ray.admits(body.id, shape)) else {
                return limit;
            };
            if hit.shape.is_none() {
                unknown_from = unknown_from.min(hit.distance);
                return limit;
            }
            let distance = nearest.insert((body.id, hit)).1.distance;
            if takes_any { -1.0 } else { distance }
        });
        #[allow(unused_mut)]
        let mut nearest =
            nearest.map(|(body, hit)| ray.hit(body, hit.distance, hit.normal, hit.shape));
        if limit < 0.0 {
            return Ok(nearest);
        }

        #[cfg(feature = "voxel")]
        if let Some(voxels) = ray.voxels.filter(|_| !ray.ignored.contains(&Body::Voxels))
            && let Some(hit) = voxels.cast_ray(origin, ray.direction, limit)?
        {
            let found = ray.hit(Body::Voxels, hit.distance, hit.normal.as_vec3(), None);
            nearest = Some(Hit { voxel: Some(hit.voxel), ..found });
            if takes_any {
                return Ok(nearest);
            }
        }

        let limit = nearest.map_or(limit, |hit| hit.distance - ray.near);
        for (boxes, bvh) in self.followed.gaps() {
            bvh.cast(&line, limit, |place, limit| {
                unknown_from =
                    unknown_from.min(entry(&boxes[place], &line).unwrap_or(f32::INFINITY));
                limit
            });
        }
        if unknown_from <= limit { Err(NotLoaded) } else { Ok(nearest) }
    }
}
