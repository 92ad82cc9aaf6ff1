//! Poses, clips, playback and rays, against closed forms.

mod animator;
mod binding;
mod bounds;
mod events;
mod loading;
mod playback;
#[cfg(feature = "collision")]
mod rays;

use glam::{Mat4, Quat, Vec3};
use lodestone_formats::{
    Blob, BlobWriter, Trs,
    animation::{Clip, ClipEvent, Interpolation, Keys, Property, Track},
    model::{Model, ModelScene, Node, NodeMesh, Skin},
};
use lodestone_runtime::animation::AnimationClip;

const HIPS: usize = 0;
const ARM: usize = 1;
const HAND: usize = 2;
const LEG: usize = 3;
const BODY: usize = 4;

/// Hips at the origin, an arm 1 m up, a hand 1 m along X, a leg, and a mesh with one morph target that
/// is skinned to the arm and the hand.
fn figure(prefix: &str) -> Model {
    let bone = |name: &str, parent: Option<usize>, offset: Vec3| {
        let transform = Trs { translation: offset.into(), ..Trs::IDENTITY };
        Node::new(format!("{prefix}{name}"), parent.map(|parent| parent as u32), transform)
    };
    let mut body = bone("Body", None, Vec3::splat(99.0));
    let shown = body.mesh.insert(NodeMesh::default());
    shown.skin = Some(0);
    shown.weights = vec![0.0];
    let binds =
        [Vec3::Y, Vec3::X + Vec3::Y].map(|place| Mat4::from_translation(-place).to_cols_array_2d());
    let mut model = Model::default();
    model.nodes = vec![
        bone("Hips", None, Vec3::ZERO),
        bone("Arm", Some(HIPS), Vec3::Y),
        bone("Hand", Some(ARM), Vec3::X),
        bone("Leg", Some(HIPS), -Vec3::Y),
        body,
    ];
    model.scenes = vec![ModelScene::default()];
    model.skins = vec![Skin { joints: vec![ARM as u32, HAND as u32], inverse_binds: binds.into() }];
    model
}

/// A clip of one second, with evenly spaced keys.
struct ClipMaker {
    writer: BlobWriter,
    clip: Clip,
}

impl ClipMaker {
    fn new(looping: bool) -> Self {
        let mut clip = Clip::default();
        clip.duration = 1.0;
        clip.looping = looping;
        Self { writer: BlobWriter::new(), clip }
    }

    fn keys<const N: usize>(&mut self, values: &[[f32; N]]) -> Keys {
        let times: Vec<f32> =
            (0..values.len()).map(|key| key as f32 / (values.len() - 1).max(1) as f32).collect();
        Keys::new(
            self.writer.push(&times),
            self.writer.push(values.as_flattened()),
            Interpolation::Linear,
        )
    }

    fn track<const N: usize>(
        mut self,
        target: &str,
        property: Property,
        values: &[[f32; N]],
    ) -> Self {
        let keys = self.keys(values);
        self.clip.tracks.push(Track::new(target, 0, property, keys));
        self
    }

    /// Turns a bone about Z, from rest to `degrees`.
    fn turn(self, target: &str, degrees: f32) -> Self {
        let keys = [0.0, degrees.to_radians()].map(|angle| Quat::from_rotation_z(angle).to_array());
        self.track(target, Property::Rotation, &keys)
    }

    fn travel(mut self, to: Vec3) -> Self {
        self.clip.root_motion = Some(self.keys(&[[0.0; 3], to.into()]));
        self
    }

    fn events(mut self, events: &[(f32, &str)]) -> Self {
        self.clip.events = events.iter().map(|&(time, name)| ClipEvent::new(time, name)).collect();
        self
    }

    fn blob(self) -> Vec<u8> {
        self.clip.to_blob(self.writer).unwrap()
    }

    fn finish(self) -> AnimationClip {
        AnimationClip::from_blob("wave.fbx#animation/wave", Blob::parse(self.blob()).unwrap())
            .unwrap()
    }
}

/// Where the hand is when the arm has turned by `degrees`.
fn hand_at(degrees: f32) -> Vec3 {
    Vec3::new(degrees.to_radians().cos(), 1.0 + degrees.to_radians().sin(), 0.0)
}

#[track_caller]
fn assert_at(matrix: Mat4, expected: Vec3) {
    let found = matrix.w_axis.truncate();
    assert!(found.abs_diff_eq(expected, 1e-4), "{found} is not {expected}");
}
