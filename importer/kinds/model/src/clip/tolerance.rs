//! Shares an error in metres among a clip's tracks.
//!
//! A track's error moves everything below its node: a rotation by the angle times the reach of what it
//! carries. Errors add up along a chain of bones, so each track gets the total divided by the number of
//! moving tracks on the longest chain through its node.

use std::collections::HashSet;

use glam::{Mat4, Vec3};
use lodestone_formats::animation::Property;

use crate::source::{
    SourceModel,
    clip::SourceTrack,
    transform::{largest_scale, matrix},
};

/// What every node is taken to carry, as a share of the skeleton's size: a clip from a file without
/// meshes will move flesh and props that are not known here.
const MIN_REACH_SHARE: f32 = 0.1;
/// In radians, or as a share of a scale or weight: what cameras and lights need, which carry nothing.
const MAX_RELATIVE_ERROR: f32 = 0.001;

/// What a model's rest pose says about the effect of an error.
pub(super) struct Skeleton {
    pub world: Vec<Mat4>,
    rest: Vec<RestNode>,
    /// For each mesh, the longest offset of any morph target.
    morph_reach: Vec<f32>,
    min_reach: f32,
}

impl Skeleton {
    pub fn new(model: &SourceModel) -> Self {
        let world = model.world_matrices();
        let mut vertex_radii = vec![0.0f32; world.len()];
        let radii: Vec<f32> = model
            .meshes
            .iter()
            .map(|mesh| {
                mesh.positions().map(|point| Vec3::from(point).length()).fold(0.0, f32::max)
            })
            .collect();
        let mut skinned = HashSet::new();
        for (node, shown) in model.shown() {
            let Some(skin) = shown.skin else {
                let radius = radii[shown.mesh as usize];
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
                        *radius = radius.max(bind.transform_point3(position.into()).length());
                    }
                }
            }
        }
        let morph_reach = model.meshes.iter().map(|mesh| {
            let deltas =
                mesh.primitives.iter().flat_map(|primitive| primitive.morphs.iter().flatten());
            deltas.map(|delta| Vec3::from(delta.position).length()).fold(0.0, f32::max)
        });
        let origins = world.iter().map(|matrix| matrix.w_axis.truncate().into());
        let size = Vec3::from(lodestone_formats::Aabb::around(origins).size()).length();
        Self {
            world,
            rest: RestNode::of_all(model, &vertex_radii),
            morph_reach: morph_reach.collect(),
            min_reach: size * MIN_REACH_SHARE,
        }
    }

    /// For each track, how far it may stray so that no point moves by more than `error`. `tracks` are
    /// sorted by node.
    ///
    /// Only the nodes with tracks are visited, since a file may have thousands of both clips and nodes.
    pub fn tolerances(&self, model: &SourceModel, tracks: &[SourceTrack], error: f32) -> Vec<f32> {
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
            own.tracks_above = above.map_or(0, |above| above.tracks_above + above.tracks);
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
                above.tracks_below = above.tracks_below.max(child.tracks + child.tracks_below);
            }
        }
        tracked.sort_by_key(|own| own.node);

        // Each track gets an equal share of the error, converted from metres to its own unit.
        let tolerance = |track: &SourceTrack| {
            let node = &tracked[tracked.partition_point(|own| own.node < track.node)];
            let share = error / (node.tracks_above + node.tracks + node.tracks_below).max(1) as f32;
            let per = |metres: f32| share / metres.max(f32::MIN_POSITIVE);
            match track.property {
                Property::Translation => per(node.outer_scale),
                Property::Rotation => per(node.reach).min(MAX_RELATIVE_ERROR),
                Property::Scale => per(node.reach).min(MAX_RELATIVE_ERROR) * node.scale,
                Property::Weight(_) => {
                    let shown = nodes[track.node].mesh.as_ref();
                    let reach = shown.map_or(0.0, |shown| self.morph_reach[shown.mesh as usize]);
                    per(reach * node.outer_scale * node.scale).min(MAX_RELATIVE_ERROR)
                }
                _ => 0.0,
            }
        };
        tracks.iter().map(tolerance).collect()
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
    /// Moving tracks: its own, its ancestors', and those on the longest chain below it.
    tracks: u32,
    tracks_above: u32,
    tracks_below: u32,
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
            own.tracks += u32::from(moves(track));
            match track.property {
                Property::Translation => {
                    own.offset = values.fold(0.0, |most, value| value.length().max(most))
                }
                Property::Scale => {
                    own.scale = values.fold(0.0, |most, value| value.abs().max_element().max(most))
                }
                _ => {}
            }
        }
        own
    }
}

/// Whether a track holds more than one value and the noise of baking.
pub(super) fn moves(track: &SourceTrack) -> bool {
    let first = track.values[0];
    let noise = first.abs().max_element() * 4.0 * f32::EPSILON;
    track.values.iter().any(|value| !value.abs_diff_eq(first, noise))
}
