//! Shares an error in metres among a clip's tracks.
//!
//! A track's error moves everything below its node: a rotation by the angle times the reach of what it
//! carries. Errors add up along a chain of bones, so each track gets the total divided by the number of
//! moving tracks on the longest chain through its node.

use glam::{Mat4, Vec3};
use lodestone_formats::animation::Property;

use crate::model::{
    source::{SourceModel, SourceTrack},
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
    /// For each node, the radius of the geometry that it moves itself, in its own units.
    flesh: Vec<f32>,
    /// For each mesh, the longest offset of any morph target.
    morph_reach: Vec<f32>,
    min_reach: f32,
}

impl Skeleton {
    pub fn new(model: &SourceModel) -> Self {
        let world = model.world_matrices();
        let mut flesh = vec![0.0f32; world.len()];
        let radii: Vec<f32> = (model.meshes.iter())
            .map(|mesh| {
                mesh.positions()
                    .map(|point| Vec3::from(point).length())
                    .fold(0.0, f32::max)
            })
            .collect();
        for (node, shown) in model.shown() {
            let Some(skin) = shown.skin else {
                let radius = radii[shown.mesh as usize];
                let instances = shown.instances.iter().map(matrix);
                let reaches =
                    instances.map(|at| at.w_axis.truncate().length() + radius * largest_scale(&at));
                flesh[node] = reaches.fold(flesh[node].max(radius), f32::max);
                continue;
            };
            let skin = &model.skins[skin as usize];
            for primitive in &model.meshes[shown.mesh as usize].primitives {
                let vertices = &primitive.vertices;
                for (&position, influences) in vertices.positions.iter().zip(&vertices.influences) {
                    for (joint, _) in influences.pairs() {
                        let bind = Mat4::from_cols_array_2d(&skin.inverse_binds[joint]);
                        let radius = &mut flesh[skin.joints[joint] as usize];
                        *radius = radius.max(bind.transform_point3(position.into()).length());
                    }
                }
            }
        }
        let morph_reach = model.meshes.iter().map(|mesh| {
            let deltas = mesh
                .primitives
                .iter()
                .flat_map(|primitive| primitive.morphs.iter().flatten());
            deltas
                .map(|delta| Vec3::from(delta.position).length())
                .fold(0.0, f32::max)
        });
        let origins = world.iter().map(|matrix| matrix.w_axis.truncate().into());
        let size = Vec3::from(lodestone_formats::Aabb::around(origins).size()).length();
        Self {
            world,
            flesh,
            morph_reach: morph_reach.collect(),
            min_reach: size * MIN_REACH_SHARE,
        }
    }

    /// For each track, how far it may stray so that no point moves by more than `error`.
    pub fn tolerances(&self, model: &SourceModel, tracks: &[SourceTrack], error: f32) -> Vec<f32> {
        let nodes = &model.nodes;
        let mut extremes: Vec<Extremes> = (nodes.iter())
            .map(|node| Extremes {
                offset: Vec3::from(node.transform.translation).length(),
                scale: Vec3::from(node.transform.scale).abs().max_element(),
                ..Extremes::default()
            })
            .collect();
        for track in tracks {
            let (node, values) = (&mut extremes[track.node], track.values.iter());
            node.tracks += u32::from(moves(track));
            match track.property {
                Property::Translation => {
                    node.offset = values.fold(0.0, |most, value| value.length().max(most))
                }
                Property::Scale => {
                    node.scale = values.fold(0.0, |most, value| value.abs().max_element().max(most))
                }
                Property::Rotation | Property::Weight(_) => {}
            }
        }
        for (index, node) in nodes.iter().enumerate() {
            let parent = node.parent.map(|parent| extremes[parent as usize]);
            let own = &mut extremes[index];
            own.outer_scale = parent.map_or(1.0, |parent| parent.outer_scale * parent.scale);
            own.tracks_above = parent.map_or(0, |parent| parent.tracks_above + parent.tracks);
            own.reach = (self.flesh[index] * own.outer_scale * own.scale).max(self.min_reach);
        }
        for (index, node) in nodes.iter().enumerate().rev() {
            let child = extremes[index];
            if let Some(parent) = node.parent.map(|parent| &mut extremes[parent as usize]) {
                parent.reach = parent
                    .reach
                    .max(child.offset * child.outer_scale + child.reach);
                parent.tracks_below = parent.tracks_below.max(child.tracks + child.tracks_below);
            }
        }

        let tolerance = |track: &SourceTrack| {
            let node = &extremes[track.node];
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
            }
        };
        tracks.iter().map(tolerance).collect()
    }
}

/// The most that a node does during a clip.
#[derive(Clone, Copy, Default)]
struct Extremes {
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

/// Whether a track holds more than one value and the noise of baking.
pub(super) fn moves(track: &SourceTrack) -> bool {
    let first = track.values[0];
    let noise = first.abs().max_element() * 4.0 * f32::EPSILON;
    track
        .values
        .iter()
        .any(|value| !value.abs_diff_eq(first, noise))
}
