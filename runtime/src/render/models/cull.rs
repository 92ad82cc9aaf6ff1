//! Decides which views see each mesh and at which level of detail, and packs what shaders read.

use std::ops::Range;

use bytemuck::{Pod, Zeroable};
use glam::{Affine3A, Mat4, Quat, Vec3, Vec4};
use lodestone_formats::{Trs, mesh};

use super::{
    batch::{Group, Seen},
    resolve::{Placed, ReadyModel, Resolver, ShownNode},
};
use crate::{
    animation::Pose,
    render::{
        frame::{CAMERA, Frame},
        view::Bounds,
    },
};

/// A mesh goes to a coarser level only once that level's error is this share of the allowed one.
const HYSTERESIS: f32 = 0.8;

/// Baked light at a point.
#[derive(Clone, Copy, Debug)]
pub(in crate::render) struct Ambient {
    /// Irradiance on surfaces that face +X, −X, +Y, −Y, +Z and −Z.
    pub cube: [[f32; 3]; 6],
    /// The share of direct sunlight that arrives.
    pub sun: [f32; 3],
}

/// `Object` in model.wgsl: what all the meshes of one placement share.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub(super) struct Object {
    tint: [f32; 4],
    sun_visibility: [f32; 3],
    has_cube: u32,
    cube: [[f32; 4]; 6],
}

/// `Instance` in mesh.wgsl: one mesh in one place.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub(super) struct Instance {
    rows: [[f32; 4]; 3],
    position_offset: [f32; 3],
    position_scale: f32,
    uv_offsets: [[f32; 2]; 2],
    uv_scales: [f32; 2],
    object: u32,
    lod: u32,
    first_joint: u32,
    first_morph: u32,
    morph_count: u32,
    has_tangents: u32,
}

#[derive(Default)]
pub(super) struct Culler {
    pub objects: Vec<Object>,
    pub instances: Vec<Instance>,
    /// Three rows for each joint, and two for each morph target that has a weight.
    pub deformations: Vec<[u32; 4]>,
    pub seen: Vec<Seen>,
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
    /// A bit for each view that may see it.
    views: u8,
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
        model.nodes.iter().filter_map(move |shown| {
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
                in_model: match joints.is_empty() {
                    true => Affine3A::from_mat4(pose.matrices()[shown.index]),
                    false => Affine3A::IDENTITY,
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
        placed: &[Placed<'_>],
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
        for &Placed { draw, model: index } in placed {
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
            transform.translation -= glam::Vec3A::from(frame.lens.camera.position);
            let placement = Placement {
                resolver,
                frame,
                transform,
                views: if draw.casts_shadow { !0 } else { 1 << CAMERA },
                tolerance: lod_error * frame.lens.pixel_angle(),
            };
            let views =
                (nodes.iter_mut()).fold(0, |views, node| views | self.add_node(&placement, node));
            if views == 0 {
                continue;
            }
            // The rest pose's middle, so that the light does not swing with the limbs.
            let bounds = model.descriptor().bounds;
            let middle = Bounds::new(bounds.min, bounds.max).centre;
            let light = match views >> CAMERA & 1 {
                1 => ambient(draw.transform.transform_point3(middle.into())),
                _ => None,
            };
            self.objects.push(Object::new(draw.tint, light));
        }
    }

    /// Adds a node's instances, and returns the views that see any.
    fn add_node(&mut self, placement: &Placement<'_>, node: &mut PosedNode<'_>) -> u8 {
        let is_shown = node.shown_within.as_ref().is_none_or(|(group, range)| {
            let distance = placement.transform.transform_point3(*group).length();
            range.contains(&(distance / largest_scale(&placement.transform)))
        });
        let may_see = if is_shown { placement.views } else { 0 };
        let in_world = placement.transform * node.in_model;
        if node.copies.is_empty() {
            return self.add_instance(placement, node, &in_world, may_see);
        }
        node.copies.iter().fold(0, |views, copy| {
            views | self.add_instance(placement, node, &(in_world * affine(copy)), may_see)
        })
    }

    fn add_instance(
        &mut self,
        placement: &Placement<'_>,
        node: &mut PosedNode<'_>,
        transform: &Affine3A,
        may_see: u8,
    ) -> u8 {
        let Placement {
            resolver, frame, ..
        } = placement;
        let (deformed, part) = (&node.deformed, node.shown.part);
        let mut bounds = deformed.bounds.transformed(transform);
        let scale = largest_scale(transform) * deformed.scale;
        let allowed = placement.tolerance * bounds.distance() / scale;
        let lod = self.pick_lod(resolver, node.shown, allowed);
        if resolver.parts[part as usize].moves_vertices {
            bounds.half += bounds.half.max_element();
        }
        let views = frame.views_of(&bounds) & may_see;
        if views == 0 {
            return 0;
        }
        self.seen.push(Seen {
            group: Group {
                part,
                lod,
                mirrored: (transform.matrix3.determinant() < 0.0) != deformed.mirrored,
            },
            instance: self.instances.len() as u32,
            views,
            distance: bounds.centre.length(),
            scale,
            pixels: frame.lens.pixels_of(&bounds),
        });
        let pack = || self.pack(node.mesh, node.joints, node.weights);
        let template = *node.template.get_or_insert_with(pack);
        self.instances.push(Instance {
            rows: rows((*transform).into()),
            object: self.objects.len() as u32,
            lod: lod.into(),
            ..template
        });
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

    /// Stores a node's joints and morph weights, and returns what its instances have in common.
    fn pack(&mut self, mesh: &mesh::Mesh, joints: &[Mat4], weights: &[f32]) -> Instance {
        let first_joint = self.deformations.len() as u32;
        let used = joints.iter().take(mesh.joint_bounds.len());
        let joint_rows = used.flat_map(|&joint| rows(joint));
        (self.deformations).extend(joint_rows.map(|row| row.map(f32::to_bits)));

        let first_morph = self.deformations.len() as u32;
        let targets = mesh.morph_targets.iter().zip(weights);
        for (target, &weight) in targets.filter(|(_, weight)| **weight != 0.0) {
            let scales = [target.position_scale, mesh::MorphTarget::NORMAL_SCALE];
            let [position, normal] = scales.map(|scale| (scale * weight).to_bits());
            self.deformations.extend([
                [
                    target.first_vertex,
                    target.vertex_count,
                    target.first_delta,
                    0,
                ],
                [position, normal, 0, 0],
            ]);
        }
        Instance {
            position_offset: mesh.position_grid.offset,
            position_scale: mesh.position_grid.scale(),
            uv_offsets: mesh.uv_grids.map(|grid| grid.offset),
            uv_scales: mesh.uv_grids.map(|grid| grid.scale()),
            first_joint,
            first_morph,
            morph_count: (self.deformations.len() as u32 - first_morph) / 2,
            has_tangents: mesh.attributes.tangents.into(),
            ..Instance::zeroed()
        }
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

impl Object {
    fn new(tint: Vec4, light: Option<Ambient>) -> Self {
        let mut cube = [[0.0; 4]; 6];
        for (padded, side) in cube.iter_mut().zip(light.iter().flat_map(|it| &it.cube)) {
            padded[..3].copy_from_slice(side);
        }
        Self {
            tint: tint.into(),
            sun_visibility: light.map_or([1.0; 3], |light| light.sun),
            has_cube: light.is_some().into(),
            cube,
        }
    }
}

fn affine(trs: &Trs) -> Affine3A {
    let rotation = Quat::from_array(trs.rotation);
    Affine3A::from_scale_rotation_translation(trs.scale.into(), rotation, trs.translation.into())
}

fn rows(matrix: Mat4) -> [[f32; 4]; 3] {
    let [x, y, z, _] = matrix.transpose().to_cols_array_2d();
    [x, y, z]
}

fn largest_scale(transform: &Affine3A) -> f32 {
    let matrix = transform.matrix3;
    let squares = [matrix.x_axis, matrix.y_axis, matrix.z_axis].map(|it| it.length_squared());
    Vec3::from(squares).max_element().sqrt()
}
