//! Poses a GLB as the glTF specification says, in doubles and with no code of the importer's, and measures
//! how far the runtime's pose of a cooked clip is from that.

use std::collections::{HashMap, HashSet};

use glam::{DMat4, DQuat, DVec3, DVec4, Mat4, Vec3};
use gltf::animation::{Interpolation, Property, util::ReadOutputs};
use lodestone_runtime::{
    animation::{AnimationClip, Pose},
    formats::model::Model,
};
use serde_json::Value;

/// The vertices of each primitive that are followed, beside its outermost ones.
const SPREAD_VERTICES: usize = 12;

pub struct Reference {
    /// The file, with a name of its own for every node.
    pub glb: Vec<u8>,
    gltf: gltf::Gltf,
    parents: Vec<Option<usize>>,
    rest: Vec<Local>,
    points: Vec<Point>,
}

/// Translation, rotation, scale and morph weights.
type Local = [Vec<f64>; 4];

/// A vertex, or the origin of a node.
struct Point {
    node: usize,
    position: DVec3,
    morphs: Vec<DVec3>,
    /// Each node that moves it, the matrix into that node's space, and its weight.
    influences: Vec<(usize, DMat4, f64)>,
}

struct Channel {
    node: usize,
    /// Its place in a [`Local`].
    part: usize,
    interpolation: Interpolation,
    times: Vec<f32>,
    values: Vec<f32>,
}

impl Reference {
    pub fn new(glb: &[u8]) -> Self {
        let mut glb = gltf::Glb::from_slice(glb).unwrap();
        let (mut json, mut names) =
            (serde_json::from_slice::<Value>(&glb.json).unwrap(), HashSet::new());
        for (index, node) in json["nodes"].as_array_mut().unwrap().iter_mut().enumerate() {
            if !node["name"]
                .as_str()
                .is_some_and(|name| !name.is_empty() && names.insert(name.to_owned()))
            {
                node["name"] = format!("node {index}").into();
            }
        }
        glb.json = json.to_string().into_bytes().into();
        let glb = glb.to_vec().unwrap();
        let gltf = gltf::Gltf::from_slice(&glb).unwrap();

        let (mut parents, mut rest, mut points) =
            (vec![None; gltf.nodes().len()], Vec::new(), Vec::new());
        for node in gltf.nodes() {
            node.children().for_each(|child| parents[child.index()] = Some(node.index()));
            let (translation, rotation, scale) = node.transform().decomposed();
            let weights = node.weights().or(node.mesh().and_then(|mesh| mesh.weights()));
            rest.push(
                [&translation[..], &rotation, &scale, weights.unwrap_or_default()].map(doubles),
            );
            add_points(&gltf, &node, &mut points);
        }
        Self { glb, gltf, parents, rest, points }
    }

    /// The furthest that any point is from its place in the animation with this number, in metres. It looks
    /// at the keys and between them, at up to `most_moments` times.
    pub fn error(
        &self,
        animation: usize,
        model: &Model,
        clip: &AnimationClip,
        most_moments: usize,
    ) -> f64 {
        let channels = self.channels(animation);
        let mut keys: Vec<f32> =
            channels.iter().flat_map(|channel| channel.times.clone()).collect();
        keys.sort_by(f32::total_cmp);
        keys.dedup();
        let spans = keys
            .array_windows()
            .flat_map(|&[from, to]| [0.0, 0.21, 0.5, 0.79].map(|share| from + (to - from) * share));
        let moments: Vec<f32> = spans.chain(keys.last().copied()).collect();
        // An odd stride meets every kind of moment.
        let moments = moments.iter().step_by(moments.len().div_ceil(most_moments) | 1);

        let numbers: HashMap<&str, usize> =
            model.nodes.iter().map(|node| node.name.as_str()).zip(0..).collect();
        let twins: Vec<usize> =
            self.gltf.nodes().map(|node| numbers[node.name().unwrap()]).collect();
        let parents: Vec<_> =
            model.nodes.iter().map(|node| node.parent.map(|at| at as usize)).collect();
        let (bound, mut pose) = (clip.bind(model).unwrap(), Pose::new(model));
        // The importer may move an armature's scale into its bones, which changes their own spaces.
        let rests = [world(&self.parents, &self.rest), world(&parents, &locals_of(&pose))];
        let reframe = |(node, &twin): (usize, &usize)| {
            Some(rests[1][twin].inverse() * rests[0][node])
                .filter(DMat4::is_finite)
                .unwrap_or_default()
        };
        let reframes: Vec<DMat4> = twins.iter().enumerate().map(reframe).collect();

        let mut worst = 0.0f64;
        for &time in moments {
            let mut expected = self.rest.clone();
            for channel in &channels {
                expected[channel.node][channel.part] = channel.at(time);
            }
            bound.sample(time, &mut pose);
            let found = locals_of(&pose);
            let (expected_world, found_world) =
                (world(&self.parents, &expected), world(&parents, &found));
            let found_world = Vec::from_iter(
                twins.iter().zip(&reframes).map(|(&twin, reframe)| found_world[twin] * *reframe),
            );
            for point in &self.points {
                let expected = point.posed(&expected_world, &expected[point.node][3]);
                let gap =
                    point.posed(&found_world, &found[twins[point.node]][3]).distance(expected);
                assert!(gap.is_finite());
                worst = worst.max(gap);
            }
        }
        worst
    }

    fn channels(&self, animation: usize) -> Vec<Channel> {
        let read = |channel: gltf::animation::Channel<'_>| {
            let reader = channel.reader(|_| self.gltf.blob.as_deref());
            Channel {
                node: channel.target().node().index(),
                part: match channel.target().property() {
                    Property::Translation => 0,
                    Property::Rotation => 1,
                    Property::Scale => 2,
                    Property::MorphTargetWeights => 3,
                },
                interpolation: channel.sampler().interpolation(),
                times: reader.read_inputs().unwrap().collect(),
                values: match reader.read_outputs().unwrap() {
                    ReadOutputs::Translations(values) | ReadOutputs::Scales(values) => {
                        values.flatten().collect()
                    }
                    ReadOutputs::Rotations(values) => values.into_f32().flatten().collect(),
                    ReadOutputs::MorphTargetWeights(values) => values.into_f32().collect(),
                },
            }
        };
        self.gltf.animations().nth(animation).unwrap().channels().map(read).collect()
    }
}

impl Channel {
    fn at(&self, time: f32) -> Vec<f64> {
        let rows = if self.interpolation == Interpolation::CubicSpline { 3 } else { 1 };
        let width = self.values.len() / self.times.len() / rows;
        let row =
            |key: usize, row: usize| doubles(&self.values[(key * rows + row) * width..][..width]);
        let next = self.times.partition_point(|&key| key <= time);
        if next == 0 || next == self.times.len() || self.interpolation == Interpolation::Step {
            return row(next.max(1) - 1, rows / 2);
        }
        let [start, end] = [next - 1, next].map(|key| f64::from(self.times[key]));
        let t = (f64::from(time) - start) / (end - start);
        let (from, to) = (row(next - 1, rows / 2), row(next, rows / 2));
        let terms = if rows == 3 {
            let arrived = t * t * (3.0 - 2.0 * t);
            vec![
                (from, 1.0 - arrived),
                (row(next - 1, 2), (end - start) * t * (1.0 - t) * (1.0 - t)),
                (to, arrived),
                (row(next, 0), (end - start) * t * t * (t - 1.0)),
            ]
        } else if self.part == 1 {
            let [a, b] = [&from, &to].map(|value| DVec4::from_slice(value));
            let cosine = a.normalize().dot(b.normalize());
            let angle = cosine.abs().min(1.0).acos().max(1e-9);
            let later = (t * angle).sin().copysign(cosine) / b.length();
            vec![(from, ((1.0 - t) * angle).sin() / a.length()), (to, later)]
        } else {
            vec![(from, 1.0 - t), (to, t)]
        };
        (0..width).map(|at| terms.iter().map(|(value, weight)| value[at] * weight).sum()).collect()
    }
}

impl Point {
    fn posed(&self, world: &[DMat4], weights: &[f64]) -> DVec3 {
        let offsets = self.morphs.iter().zip(weights).map(|(offset, weight)| offset * weight);
        let position = self.position + offsets.sum::<DVec3>();
        let moved = self.influences.iter().map(|(node, bind, weight)| {
            world[*node].transform_point3(bind.transform_point3(position)) * weight
        });
        moved.sum()
    }
}

fn add_points(gltf: &gltf::Gltf, node: &gltf::Node<'_>, points: &mut Vec<Point>) {
    let rigid = |position, morphs| {
        let influences = vec![(node.index(), DMat4::IDENTITY, 1.0)];
        Point { node: node.index(), position, morphs, influences }
    };
    points.push(rigid(DVec3::ZERO, Vec::new()));
    let vector = |value: [f32; 3]| Vec3::from(value).as_dvec3();
    for primitive in node.mesh().iter().flat_map(gltf::Mesh::primitives) {
        let reader = primitive.reader(|_| gltf.blob.as_deref());
        let positions: Vec<DVec3> = reader.read_positions().unwrap().map(vector).collect();
        let targets = reader
            .read_morph_targets()
            .map(|(offsets, ..)| offsets.into_iter().flatten().map(vector).collect());
        let targets: Vec<Vec<DVec3>> = targets.collect();
        let joints =
            Vec::from_iter(reader.read_joints(0).into_iter().flat_map(|all| all.into_u16()));
        let weights =
            Vec::from_iter(reader.read_weights(0).into_iter().flat_map(|all| all.into_f32()));
        let outermost = DVec3::AXES.into_iter().flat_map(|axis| [axis, -axis]).filter_map(|way| {
            (0..positions.len())
                .max_by(|&a, &b| positions[a].dot(way).total_cmp(&positions[b].dot(way)))
        });
        for vertex in
            (0..positions.len()).step_by(positions.len().div_ceil(SPREAD_VERTICES)).chain(outermost)
        {
            let morphs =
                targets.iter().map(|offsets| offsets.get(vertex).copied().unwrap_or_default());
            let mut point = rigid(positions[vertex], morphs.collect());
            if let Some(skin) = node.skin().filter(|_| !joints.is_empty()) {
                let binds = || skin.reader(|_| gltf.blob.as_deref()).read_inverse_bind_matrices();
                let used = joints[vertex]
                    .into_iter()
                    .zip(weights[vertex])
                    .filter(|&(_, weight)| weight > 0.0);
                point.influences = Vec::from_iter(used.map(|(joint, weight)| {
                    let bind = binds().and_then(|mut all| all.nth(joint.into()));
                    let bind = bind.as_ref().map_or(Mat4::IDENTITY, Mat4::from_cols_array_2d);
                    (
                        skin.joints().nth(joint.into()).unwrap().index(),
                        bind.as_dmat4(),
                        weight.into(),
                    )
                }));
            }
            points.push(point);
        }
    }
}

fn locals_of(pose: &Pose) -> Vec<Local> {
    let locals = pose.locals().iter().enumerate().map(|(node, local)| {
        let rotation = local.rotation.to_array();
        [&local.translation.to_array()[..], &rotation, &local.scale.to_array(), pose.weights(node)]
            .map(doubles)
    });
    locals.collect()
}

fn world(parents: &[Option<usize>], locals: &[Local]) -> Vec<DMat4> {
    fn of(
        node: usize,
        parents: &[Option<usize>],
        locals: &[Local],
        known: &mut [Option<DMat4>],
    ) -> DMat4 {
        if let Some(matrix) = known[node] {
            return matrix;
        }
        let [translation, rotation, scale, _] = &locals[node];
        let own = DMat4::from_scale_rotation_translation(
            DVec3::from_slice(scale),
            DQuat::from_slice(rotation).normalize(),
            DVec3::from_slice(translation),
        );
        let matrix = parents[node].map_or(own, |parent| of(parent, parents, locals, known) * own);
        *known[node].insert(matrix)
    }
    let mut known = vec![None; locals.len()];
    (0..locals.len()).map(|node| of(node, parents, locals, &mut known)).collect()
}

fn doubles(floats: &[f32]) -> Vec<f64> {
    floats.iter().map(|&float| float.into()).collect()
}
