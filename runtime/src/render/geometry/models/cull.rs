//! Decides which views see each mesh and at which level of detail.

use std::ops::Range;

use glam::{Affine3A, Mat4, Quat, Vec3};
use lodestone_formats::{Trs, mesh};

use super::{
    batch::{InstanceGroup, VisibleInstance},
    instances::{Instance, Object},
    resolve::{ReadyModel, ResolvedDraw, Resolver, ShownNode},
};
use crate::{
    animation::Pose,
    render::{
        frame::{Bounds, CAMERA, Frame, ViewSet},
        inputs::Ambient,
    },
};

/// A mesh goes to a coarser level only once that level's error is this share of the allowed one.
const HYSTERESIS: f32 = 0.8;

#[derive(Default)]
pub(crate) struct Culler {
    pub objects: Vec<Object>,
    pub instances: Vec<Instance>,
    /// Three rows for each joint, and two for each morph target that has a weight.
    pub deformations: Vec<[u32; 4]>,
    pub seen: Vec<VisibleInstance>,
    /// The mesh and the level of each instance of the last frame, seen or not, in list order.
    last_lods: Vec<(u32, u8)>,
    lods: Vec<(u32, u8)>,
}

/// One placement of a model, as this frame sees it.
struct Placement<'a> {
    resolver: &'a Resolver,
    frame: &'a Frame,
    /// From the model to the world, less the camera's position.
    transform: Affine3A,
    /// The views that may see it.
    views: ViewSet,
    /// The error that a mesh may have for each metre of its distance.
    tolerance: f32,
}

/// A node in one pose. All placements of a model in its rest pose share these.
struct PosedNode<'a> {
    shown: &'a ShownNode,
    mesh: &'a mesh::Mesh,
    joints: &'a [Mat4],
    weights: &'a [f32],
    copies: &'a [Trs],
    in_model: Affine3A,
    deformed: Deformed,
    /// The middle of its artist's LOD group, and the distances at which it is shown.
    shown_within: Option<(Vec3, Range<f32>)>,
    /// What its instances have in common, once one has been seen.
    template: Option<Instance>,
}

impl<'a> PosedNode<'a> {
    fn all(
        resolver: &'a Resolver,
        model: &'a ReadyModel,
        pose: &'a Pose,
    ) -> impl Iterator<Item = Self> {
        let shown = model.nodes.iter().filter(|shown| !pose.is_hidden(shown.index));
        shown.filter_map(move |shown| {
            let node = &model.descriptor().nodes[shown.index];
            let (node_mesh, ready) = (node.mesh.as_ref()?, &resolver.meshes[shown.mesh as usize]);
            let (mesh, weights) = (ready.descriptor(), pose.weights(shown.index));
            let skin = node_mesh.skin.filter(|_| ready.vertices.skinned);
            let joints = skin.map_or(&[][..], |skin| pose.joint_matrices(skin as usize));
            Some(Self {
                shown,
                mesh,
                joints,
                weights,
                copies: &node_mesh.instances,
                in_model: if joints.is_empty() {
                    Affine3A::from_mat4(pose.matrices()[shown.index])
                } else {
                    Affine3A::IDENTITY
                },
                deformed: Deformed::new(mesh, joints, weights),
                shown_within: node.lod.map(|level| {
                    let group = pose.matrices()[level.group as usize].w_axis;
                    (group.truncate(), level.near..level.far)
                }),
                template: None,
            })
        })
    }
}

impl Culler {
    pub fn cull(
        &mut self,
        resolver: &Resolver,
        placed: &[ResolvedDraw<'_>],
        frame: &Frame,
        lod_error: f32,
        ambient: &mut dyn FnMut(Vec3) -> Option<Ambient>,
    ) {
        self.objects.clear();
        self.instances.clear();
        self.deformations.clear();
        self.seen.clear();
        std::mem::swap(&mut self.lods, &mut self.last_lods);
        self.lods.clear();

        let mut at_rest: Vec<_> = resolver.models.iter().map(|_| None).collect();
        let mut posed = Vec::new();
        for &ResolvedDraw { draw, model: index } in placed {
            let model = &resolver.models[index];
            let nodes: &mut Vec<_> = match draw.pose {
                None => at_rest[index]
                    .get_or_insert_with(|| PosedNode::all(resolver, model, &model.rest).collect()),
                Some(_) => {
                    posed.clear();
                    posed.extend(PosedNode::all(resolver, model, model.pose_for(draw)));
                    &mut posed
                }
            };
            let mut transform = Affine3A::from_mat4(draw.transform);
            transform.translation -= glam::Vec3A::from(frame.viewport.camera.position);
            let placement = Placement {
                resolver,
                frame,
                transform,
                views: if draw.casts_shadow { ViewSet::ALL } else { ViewSet::CAMERA_ONLY },
                tolerance: lod_error * frame.viewport.pixel_angle(),
            };
            let mut views = ViewSet::NONE;
            for node in nodes {
                views = views | self.add_node(&placement, node);
            }
            if views == ViewSet::NONE {
                continue;
            }
            // The light is taken at the rest pose's middle, so that it does not swing with the limbs.
            let bounds = model.descriptor().bounds;
            let middle = Bounds::new(bounds.min, bounds.max).centre;
            let light = if views.contains(CAMERA) {
                ambient(draw.transform.transform_point3(middle.into()))
            } else {
                None
            };
            self.objects.push(Object::new(draw.tint, light));
        }
    }

    /// Adds a node's instances, and returns the views that see any.
    fn add_node(&mut self, placement: &Placement<'_>, node: &mut PosedNode<'_>) -> ViewSet {
        let is_shown = node.shown_within.as_ref().is_none_or(|(group, range)| {
            let distance = placement.transform.transform_point3(*group).length();
            range.contains(&(distance / largest_scale(&placement.transform)))
        });
        let may_see = if is_shown { placement.views } else { ViewSet::NONE };
        let in_world = placement.transform * node.in_model;
        if node.copies.is_empty() {
            return self.add_instance(placement, node, &in_world, may_see);
        }
        node.copies.iter().fold(ViewSet::NONE, |views, copy| {
            views | self.add_instance(placement, node, &(in_world * affine(copy)), may_see)
        })
    }

    fn add_instance(
        &mut self,
        placement: &Placement<'_>,
        node: &mut PosedNode<'_>,
        transform: &Affine3A,
        may_see: ViewSet,
    ) -> ViewSet {
        let Placement { resolver, frame, .. } = placement;
        let (deformed, part) = (&node.deformed, node.shown.part);
        let mut bounds = deformed.bounds.transformed(transform);
        let scale = largest_scale(transform) * deformed.scale;
        let allowed = placement.tolerance * bounds.distance() / scale;
        // Unseen instances get a level too, so that each keeps its place in `lods`.
        let lod = self.pick_lod(resolver, node.shown, allowed);
        if resolver.parts[part as usize].moves_vertices {
            // A material's shader may move vertices out of the box.
            bounds.half += bounds.half.max_element();
        }
        let views = frame.views.seeing(&bounds) & may_see;
        if views == ViewSet::NONE {
            return views;
        }
        self.seen.push(VisibleInstance {
            group: InstanceGroup {
                part,
                lod,
                mirrored: (transform.matrix3.determinant() < 0.0) != deformed.mirrored,
            },
            instance: self.instances.len() as u32,
            views,
            distance: bounds.centre.length(),
            scale,
            pixels: frame.viewport.pixels_of(&bounds),
        });
        let pack =
            || Instance::template(&mut self.deformations, node.mesh, node.joints, node.weights);
        let template = *node.template.get_or_insert_with(pack);
        let object = self.objects.len() as u32;
        self.instances.push(template.placed((*transform).into(), object, lod));
        views
    }

    /// `allowed` is an error in the mesh's own units.
    fn pick_lod(&mut self, resolver: &Resolver, shown: &ShownNode, allowed: f32) -> u8 {
        let within = |allowed| resolver.coarsest_lod(shown.part, allowed);
        let lod = match self.last_lods.get(self.lods.len()) {
            Some(&(last_mesh, last)) if last_mesh == shown.mesh => {
                last.max(within(allowed * HYSTERESIS)).min(within(allowed))
            }
            _ => within(allowed),
        };
        self.lods.push((shown.mesh, lod));
        lod
    }
}

/// What morph targets and joints do to a mesh as a whole.
struct Deformed {
    bounds: Bounds,
    /// The most that a joint enlarges it.
    scale: f32,
    mirrored: bool,
}

impl Deformed {
    fn new(mesh: &mesh::Mesh, joints: &[Mat4], weights: &[f32]) -> Self {
        let morphed = |bounds| {
            let bounds = mesh.morphed_bounds(bounds, weights);
            Bounds::new(bounds.min, bounds.max)
        };
        let moving = joints.iter().zip(&mesh.joint_bounds);
        let moved = moving.filter(|(_, bounds)| !bounds.is_empty());
        let by_joint = moved.map(|(&joint, &bounds)| {
            let joint = Affine3A::from_mat4(joint);
            Self {
                bounds: morphed(bounds).transformed(&joint),
                scale: largest_scale(&joint),
                mirrored: joint.matrix3.determinant() < 0.0,
            }
        });
        let together = by_joint.reduce(|all, next| Self {
            bounds: all.bounds.union(&next.bounds),
            scale: all.scale.max(next.scale),
            mirrored: all.mirrored,
        });
        together.unwrap_or_else(|| Self {
            bounds: morphed(mesh.bounds),
            scale: 1.0,
            mirrored: false,
        })
    }
}

fn affine(trs: &Trs) -> Affine3A {
    let rotation = Quat::from_array(trs.rotation);
    Affine3A::from_scale_rotation_translation(trs.scale.into(), rotation, trs.translation.into())
}

fn largest_scale(transform: &Affine3A) -> f32 {
    let matrix = transform.matrix3;
    let squares = [matrix.x_axis, matrix.y_axis, matrix.z_axis].map(|axis| axis.length_squared());
    Vec3::from(squares).max_element().sqrt()
}
