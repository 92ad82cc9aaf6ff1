//! Works out how far an error in each track can move the skin.
//!
//! A track's error moves everything below its node: a rotation by the angle times the reach of what it
//! carries. Reach is measured along the bones, so it holds in any pose, and between keys.

use std::collections::HashSet;

use glam::{Mat4, Vec3};
use lodestone_formats::animation::Property;

use super::budget::Allowance;
use crate::source::{
    SourceMesh, SourceModel,
    clip::SourceTrack,
    transform::{largest_scale, matrix},
};

/// What every node is taken to carry, as a share of the skeleton's size: a clip from a file without
/// meshes will move flesh and props that are not known here.
const MIN_REACH_SHARE: f32 = 0.1;
/// In radians, or as a share of a size or weight: what any node needs, since a game may attach things to it.
const MAX_RELATIVE_ERROR: f32 = 0.001;
/// The same for cameras and lights, whose reach has no end.
const MAX_AIM_ERROR: f32 = 0.0001;
/// The share of the error that morph weights get in a clip that also moves nodes.
const WEIGHT_SHARE: f32 = 0.25;

/// What a model's rest pose says about the effect of an error.
pub(super) struct Skeleton {
    pub world: Vec<Mat4>,
    rest: Vec<RestNode>,
    /// For each node, the longest offset of any of its morph targets, in metres.
    morph_reach: Vec<f32>,
    min_reach: f32,
}

impl Skeleton {
    pub fn new(model: &SourceModel) -> Self {
        let world = model.world_matrices();
        let mut vertex_radii = vec![0.0f32; world.len()];
        let morphs: Vec<MorphReach> = model.meshes.iter().map(MorphReach::of).collect();
        let radius = |mesh: &SourceMesh| {
            mesh.positions().map(|point| Vec3::from(point).length()).fold(0.0, f32::max)
        };
        let radii: Vec<f32> = model.meshes.iter().map(radius).collect();
        let mut skinned = HashSet::new();
        for (node, shown) in model.shown() {
            let morphed = morphs[shown.mesh as usize].together;
            let Some(skin) = shown.skin else {
                let radius = radii[shown.mesh as usize] + morphed;
                let instances = shown.instances.iter().map(matrix);
                let reaches =
                    instances.map(|at| at.w_axis.truncate().length() + radius * largest_scale(&at));
                vertex_radii[node] = reaches.fold(vertex_radii[node].max(radius), f32::max);
                continue;
            };
            if !skinned.insert((shown.mesh, skin)) {
                continue;
            }
            let skin = &model.skins[skin as usize];
            for primitive in &model.meshes[shown.mesh as usize].primitives {
                let vertices = &primitive.vertices;
                for (&position, influences) in vertices.positions.iter().zip(&vertices.influences) {
                    for (joint, _) in influences.pairs() {
                        let bind = Mat4::from_cols_array_2d(&skin.inverse_binds[joint]);
                        let radius = &mut vertex_radii[skin.joints[joint] as usize];
                        let unmorphed = bind.transform_point3(position.into()).length();
                        let growth = if morphed > 0.0 { largest_scale(&bind) } else { 0.0 };
                        *radius = radius.max(unmorphed + morphed * growth);
                    }
                }
            }
        }
        let rest = RestNode::of_all(model, &vertex_radii);

        // A morph target's offsets are enlarged by whatever places the mesh.
        let scale = |node: usize| rest[node].outer_scale * rest[node].scale;
        let skin_scales = model.skins.iter().map(|skin| {
            let binds = skin.inverse_binds.iter().map(Mat4::from_cols_array_2d);
            let joints = skin.joints.iter().zip(binds);
            joints
                .map(|(&joint, bind)| scale(joint as usize) * largest_scale(&bind))
                .fold(0.0, f32::max)
        });
        let skin_scales: Vec<f32> = skin_scales.collect();
        let mut morph_reach = vec![0.0; world.len()];
        for (node, shown) in model.shown() {
            let instances = shown.instances.iter().map(|at| largest_scale(&matrix(at)));
            let own_scale = scale(node) * instances.fold(1.0, f32::max);
            let scale = shown.skin.map_or(own_scale, |skin| skin_scales[skin as usize]);
            morph_reach[node] = morphs[shown.mesh as usize].one * scale;
        }
        let origins = world.iter().map(|matrix| matrix.w_axis.truncate().into());
        let size = Vec3::from(lodestone_formats::Aabb::around(origins).size()).length();
        Self { world, rest, morph_reach, min_reach: size * MIN_REACH_SHARE }
    }

    /// For each track, how far it could stray by itself before a point moved by `error`. `tracks` are sorted
    /// by node. `coarseness` is how many times the usual error a rule allows.
    ///
    /// Only the nodes with tracks are visited, since a file may have thousands of both clips and nodes.
    pub fn allowances(
        &self,
        model: &SourceModel,
        tracks: &[SourceTrack],
        error: f32,
        coarseness: f32,
    ) -> Vec<Allowance> {
        let nodes = &model.nodes;
        let mut tracked: Vec<TrackedNode> = tracks
            .chunk_by(|a, b| a.node == b.node)
            .map(|tracks| TrackedNode::of(tracks, &self.rest[tracks[0].node]))
            .collect();
        tracked.sort_by_key(|own| self.rest[own.node].order);

        // Downward: what the clip does to the scale above each node.
        let mut line: Vec<usize> = Vec::new();
        for index in 0..tracked.len() {
            let rest = &self.rest[tracked[index].node];
            let has_ended = |above: &mut usize| {
                let above = &self.rest[tracked[*above].node];
                above.order + above.count <= rest.order
            };
            while line.pop_if(has_ended).is_some() {}
            let above = line.last().map(|&above| tracked[above]);
            let own = &mut tracked[index];
            let outer_growth = above.map_or(1.0, |above| above.growth);
            own.above = line.last().copied();
            own.outer_scale = rest.outer_scale * outer_growth;
            own.growth = outer_growth * own.scale / rest.scale;
            own.reach =
                (rest.vertex_reach * own.growth).max(rest.bone_reach * own.growth + self.min_reach);
            line.push(index);
        }
        // Upward: how far what each node carries can be.
        for index in (0..tracked.len()).rev() {
            let child = tracked[index];
            if let (Some(above), Some(parent)) = (child.above, nodes[child.node].parent) {
                let above = &mut tracked[above];
                let between = self.rest[parent as usize].depth - self.rest[above.node].depth;
                let offset = between as f32 * above.growth + child.offset * child.outer_scale;
                above.reach = above.reach.max(offset + child.reach);
            }
        }

        // A skinned vertex moves with joints that are not above its mesh, so weights have their own share.
        let is_weight = |track: &SourceTrack| matches!(track.property, Property::Weight(_));
        let (transform_error, weight_error) =
            if tracks.iter().any(is_weight) && !tracks.iter().all(is_weight) {
                (error * (1.0 - WEIGHT_SHARE), error * WEIGHT_SHARE)
            } else {
                (error, error)
            };
        let growth = tracked.iter().map(|own| own.growth).fold(1.0, f32::max);

        // Each track's place in its chain, and the error converted from metres to its own unit.
        let mut allowances: Vec<Allowance> = Vec::with_capacity(tracks.len());
        let mut last_transforms = vec![None; tracked.len()];
        for own_tracks in tracks.chunk_by(|a, b| a.node == b.node) {
            let rest = &self.rest[own_tracks[0].node];
            let place = tracked.partition_point(|own| self.rest[own.node].order < rest.order);
            let node = &tracked[place];
            last_transforms[place] = node.above.and_then(|above| last_transforms[above]);
            let mut last_weight = None;
            let relative = if rest.aims { MAX_AIM_ERROR } else { MAX_RELATIVE_ERROR * coarseness };
            for track in own_tracks {
                let (metres, size) = match track.property {
                    Property::Translation => {
                        (node.outer_scale, node.offset.max(node.reach / node.outer_scale))
                    }
                    Property::Rotation => (node.reach, 1.0),
                    Property::Scale => (node.reach / node.scale, node.scale),
                    _ => (self.morph_reach[track.node] * growth, 1.0),
                };
                let (error, last) = if is_weight(track) {
                    (weight_error, &mut last_weight)
                } else {
                    (transform_error, &mut last_transforms[place])
                };
                allowances.push(Allowance {
                    above: last.replace(allowances.len()),
                    whole: (error / metres.max(f32::MIN_POSITIVE)).min(f32::MAX),
                    most: relative * size,
                });
            }
        }
        allowances
    }
}

/// A node's place in the tree, and its measures at rest.
#[derive(Clone, Copy, Default)]
struct RestNode {
    /// Its number in a depth-first walk, in which it and those below it are a run of `count`.
    order: usize,
    count: usize,
    offset: f32,
    /// Never zero, so that a clip's scale is a multiple of it.
    scale: f32,
    /// The product of its ancestors' scales.
    outer_scale: f32,
    /// The metres along the bones from the model's origin to it.
    depth: f64,
    /// The metres along the bones to the furthest node below it, and to the furthest vertex.
    bone_reach: f32,
    vertex_reach: f32,
    /// Whether it or a node below it is a camera or a light.
    aims: bool,
}

impl RestNode {
    /// `vertex_radii` has the radius of the geometry that each node moves itself, in its own units.
    fn of_all(model: &SourceModel, vertex_radii: &[f32]) -> Vec<Self> {
        let mut all: Vec<Self> = Vec::with_capacity(model.nodes.len());
        for (node, vertex_radii) in model.nodes.iter().zip(vertex_radii) {
            let parent = node.parent.map(|parent| all[parent as usize]);
            let outer_scale = parent.map_or(1.0, |parent| parent.outer_scale * parent.scale);
            let offset = Vec3::from(node.transform.translation).length();
            let scale = Vec3::from(node.transform.scale).abs().max_element();
            let scale = if scale > 1e-6 { scale } else { 1.0 };
            all.push(Self {
                count: 1,
                offset,
                scale,
                outer_scale,
                depth: parent.map_or(0.0, |parent| parent.depth) + f64::from(offset * outer_scale),
                vertex_reach: vertex_radii * outer_scale * scale,
                aims: node.camera.is_some() || node.light.is_some(),
                ..Self::default()
            });
        }
        for (index, node) in model.nodes.iter().enumerate().rev() {
            let child = all[index];
            if let Some(parent) = node.parent.map(|parent| &mut all[parent as usize]) {
                let length = child.offset * child.outer_scale;
                parent.bone_reach = parent.bone_reach.max(length + child.bone_reach);
                parent.vertex_reach = parent.vertex_reach.max(length + child.vertex_reach);
                parent.count += child.count;
                parent.aims |= child.aims;
            }
        }
        // The next free number below each node, and among the roots.
        let (mut next_below, mut next_root) = (vec![0; all.len()], 0);
        for (index, node) in model.nodes.iter().enumerate() {
            let next =
                node.parent.map_or(&mut next_root, |parent| &mut next_below[parent as usize]);
            all[index].order = *next;
            *next += all[index].count;
            next_below[index] = all[index].order + 1;
        }
        all
    }
}

/// The most that a node with tracks does during a clip.
#[derive(Clone, Copy, Default)]
struct TrackedNode {
    node: usize,
    /// The place among these of the nearest node above it.
    above: Option<usize>,
    /// How many times larger than at rest it and what it carries can be.
    growth: f32,
    offset: f32,
    scale: f32,
    /// The product of its ancestors' scales.
    outer_scale: f32,
    /// How far from it the things that it carries can be, in metres.
    reach: f32,
}

impl TrackedNode {
    /// From the tracks of one node.
    fn of(tracks: &[SourceTrack], rest: &RestNode) -> Self {
        let mut own = Self {
            node: tracks[0].node,
            offset: rest.offset,
            scale: rest.scale,
            ..Self::default()
        };
        for track in tracks {
            let values = track.values.iter();
            match track.property {
                Property::Translation => {
                    own.offset = values.fold(0.0, |most, value| value.truncate().length().max(most))
                }
                Property::Scale => {
                    // Never less than at rest, which a blend with another clip may come back to.
                    own.scale =
                        values.fold(rest.scale, |most, value| value.abs().max_element().max(most))
                }
                _ => {}
            }
        }
        own
    }
}

/// The furthest that a mesh's morph targets move a vertex, in the mesh's own units.
#[derive(Default)]
struct MorphReach {
    one: f32,
    together: f32,
}

impl MorphReach {
    fn of(mesh: &SourceMesh) -> Self {
        let mut reach = Self::default();
        for deltas in mesh.primitives.iter().flat_map(|primitive| &primitive.morphs) {
            let lengths = || deltas.iter().map(|delta| Vec3::from(delta.position).length());
            reach.one = lengths().fold(reach.one, f32::max);
            reach.together = reach.together.max(lengths().sum());
        }
        reach
    }
}
