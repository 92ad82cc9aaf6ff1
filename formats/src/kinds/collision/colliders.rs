//! All the shapes of one model.

use std::sync::Arc;

use glam::{Mat4, Quat, Vec3};

use super::{Geometry, Surface, bvh::Bvh};
use crate::{Aabb, Trs, model::Model};

/// The most triangles that [`Colliders::surface`] puts together.
pub const MAX_SURFACE_TRIANGLES: usize = 1 << 26;

/// A geometry on a node. Its matrices are column-major, and may scale, shear and mirror.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Shape {
    /// The index of the node that it moves with. A format-1 collision mesh has none.
    pub node: Option<u32>,
    /// That node's name.
    pub node_name: String,
    /// Its form, which other shapes may share.
    pub geometry: Arc<Geometry>,
    /// From the geometry's space to the node's.
    pub in_node: [[f32; 4]; 4],
    /// From the geometry's space to the model's, in the rest pose.
    pub in_model: [[f32; 4]; 4],
    /// A trigger is a volume that a game watches. It is not solid.
    pub is_trigger: bool,
}

impl Shape {
    /// A solid shape at the origin of a model, on no node.
    pub fn new(geometry: impl Into<Arc<Geometry>>) -> Self {
        let identity = Mat4::IDENTITY.to_cols_array_2d();
        Self {
            node: None,
            node_name: String::new(),
            geometry: geometry.into(),
            in_node: identity,
            in_model: identity,
            is_trigger: false,
        }
    }

    /// The box around it in the model, at rest.
    pub fn bounds(&self) -> Aabb {
        self.geometry.bounds().transformed(&self.in_model)
    }

    /// Its triangles at rest, where `model_to_world` puts its model. They are counter-clockwise from
    /// outside, under a mirror too.
    pub fn surface(&self, model_to_world: &[[f32; 4]; 4]) -> Surface<'_> {
        let matrix =
            Mat4::from_cols_array_2d(model_to_world) * Mat4::from_cols_array_2d(&self.in_model);
        let (points, mut triangles) = self.geometry.surface();
        let determinant = matrix.determinant();
        if determinant < 0.0 {
            triangles.to_mut().iter_mut().for_each(|triangle| triangle.swap(1, 2));
        }
        let moved = points.iter().map(|&point| matrix.transform_point3(point.into()).to_array());
        let moved: Vec<[f32; 3]> = moved.collect();
        // A scale of zero squashes triangles, and physics engines divide by their areas.
        if determinant == 0.0 {
            triangles.to_mut().retain(|triangle| {
                let [a, b, c] = triangle.map(|at| Vec3::from(moved[at as usize]));
                (b - a).cross(c - a) != Vec3::ZERO
            });
        }
        (moved.into(), triangles)
    }
}

/// The shapes of a model's default scene. Get them with [`Colliders::from_blob`].
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Colliders {
    /// Sorted by node.
    pub(super) shapes: Vec<Shape>,
    /// The drawn nodes that their author meant to have no shape, sorted.
    pub(super) passable: Vec<u32>,
    pub(super) bvh: Bvh,
    /// For each place in the tree, an index into `shapes`.
    pub(super) order: Vec<u32>,
}

impl Colliders {
    /// Colliders of `shapes`. The `passable` nodes are drawn and are meant to have no shape, so a
    /// piece that is made of them alone does not collide as it is drawn.
    pub fn new(mut shapes: Vec<Shape>, mut passable: Vec<u32>) -> Self {
        shapes.sort_by_key(|shape| shape.node);
        passable.sort_unstable();
        let boxes: Vec<Aabb> = shapes.iter().map(Shape::bounds).collect();
        let (bvh, order) = Bvh::with_leaf_size(&boxes, 1);
        Self { shapes, passable, bvh, order }
    }

    /// Every shape, in the order of the nodes. A convex decomposition is several hulls on one node.
    pub fn shapes(&self) -> &[Shape] {
        &self.shapes
    }

    /// The shapes of one node.
    pub fn shapes_of(&self, node: u32) -> &[Shape] {
        let after = &self.shapes[self.shapes.partition_point(|shape| shape.node < Some(node))..];
        &after[..after.partition_point(|shape| shape.node == Some(node))]
    }

    /// Whether a node is drawn and is meant to have no shape.
    pub fn is_passable(&self, node: u32) -> bool {
        self.passable.binary_search(&node).is_ok()
    }

    /// The tree over the shapes at rest, and for each place in it an index into [`Colliders::shapes`].
    pub fn bvh(&self) -> (&Bvh, &[u32]) {
        (&self.bvh, &self.order)
    }

    /// The box around all shapes at rest.
    pub fn bounds(&self) -> Aabb {
        self.bvh.bounds()
    }

    /// The most that simplifying has moved any surface, in metres.
    pub fn error(&self) -> f32 {
        let errors = self.shapes.iter().map(|shape| match &*shape.geometry {
            Geometry::Hull(mesh) | Geometry::Mesh(mesh) => mesh.error(),
            _ => 0.0,
        });
        errors.fold(0.0, f32::max)
    }

    /// The numbers of points and of triangles that the solid shapes have between them.
    pub fn surface_len(&self) -> (usize, usize) {
        self.solids()
            .map(|shape| shape.geometry.surface_len())
            .fold((0, 0), |all, one| (all.0.saturating_add(one.0), all.1.saturating_add(one.1)))
    }

    /// The solid shapes as one triangle mesh in the model's space, at rest. `None` if that would have
    /// more than [`MAX_SURFACE_TRIANGLES`], or thrice as many points.
    pub fn surface(&self) -> Option<Surface<'static>> {
        let (point_count, triangle_count) = self.surface_len();
        if triangle_count.max(point_count / 3) > MAX_SURFACE_TRIANGLES {
            return None;
        }
        let mut points = Vec::with_capacity(point_count);
        let mut triangles = Vec::with_capacity(triangle_count);
        for shape in self.solids() {
            let (own_points, own_triangles) = shape.surface(&Mat4::IDENTITY.to_cols_array_2d());
            let first = points.len() as u32;
            triangles.extend(own_triangles.iter().map(|corners| corners.map(|at| first + at)));
            points.extend_from_slice(&own_points);
        }
        Some((points.into(), triangles.into()))
    }

    /// The colliders of a model that is made of some nodes of this one. Node `i` of `derived` is node
    /// `sources[i]` here, if any, and may have another name, parent and transform. Geometries are shared,
    /// and the cost depends only on what is taken.
    ///
    /// `None` if nothing was said of those nodes, so that the derived model collides as it is drawn.
    pub fn derive(&self, derived: &Model, sources: &[Option<u32>]) -> Option<Self> {
        let (mut shapes, mut passable, mut is_any_unspoken) = (Vec::new(), Vec::new(), false);
        let nodes = derived.nodes.iter().zip(rest_matrices(derived));
        for (index, ((node, rest), &source)) in (0..).zip(nodes.zip(sources)) {
            let Some(source) = source else { continue };
            shapes.extend(self.shapes_of(source).iter().map(|shape| Shape {
                node: Some(index),
                node_name: node.name.clone(),
                geometry: shape.geometry.clone(),
                in_model: (rest * Mat4::from_cols_array_2d(&shape.in_node)).to_cols_array_2d(),
                ..*shape
            }));
            passable.extend(self.is_passable(source).then_some(index));
            is_any_unspoken |= node.mesh.is_some() && !self.is_passable(source);
        }
        let is_all_passable = !passable.is_empty() && !is_any_unspoken;
        (!shapes.is_empty() || is_all_passable).then(|| Self::new(shapes, passable))
    }

    /// For each of a model's nodes, a number that is equal where nodes collide alike, whatever their
    /// names and places. It is 0 where nothing is said of a node.
    pub fn shape_keys(&self, node_count: usize) -> Vec<u64> {
        let key = |node: u32| {
            let mut hasher = blake3::Hasher::new();
            for shape in self.shapes_of(node) {
                hasher.update(shape.geometry.hash().as_bytes());
                hasher
                    .update(bytemuck::bytes_of(&shape.in_node))
                    .update(&[shape.is_trigger.into()]);
            }
            if hasher.count() == 0 {
                return self.is_passable(node).into();
            }
            bytemuck::pod_read_unaligned(&hasher.finalize().as_bytes()[..8])
        };
        (0..node_count as u32).map(key).collect()
    }

    fn solids(&self) -> impl Iterator<Item = &Shape> {
        self.shapes.iter().filter(|shape| !shape.is_trigger)
    }
}

pub(super) fn matrix(trs: &Trs) -> Mat4 {
    let rotation = Quat::from_array(trs.rotation);
    Mat4::from_scale_rotation_translation(trs.scale.into(), rotation, trs.translation.into())
}

/// Each node's matrix in its model.
pub(super) fn rest_matrices(model: &Model) -> Vec<Mat4> {
    let mut matrices: Vec<Mat4> = Vec::with_capacity(model.nodes.len());
    for node in &model.nodes {
        let above = node.parent.map_or(Mat4::IDENTITY, |parent| matrices[parent as usize]);
        matrices.push(above * matrix(&node.transform));
    }
    matrices
}
