//! Plays one clip after another, fading between them.

use glam::Vec3;
use lodestone_formats::model::Model;

use super::{AnimationEvent, BoundClip, Pose, events::PassedEvents};

/// The playback of clips on one placed copy of a model.
#[derive(Clone, Debug)]
pub struct Player {
    pose: Pose,
    scratch: Pose,
    /// Oldest first. Each fades in over all before it.
    layers: Vec<Layer>,
    speed: f32,
    /// By the last advance, oldest layer first.
    passed: Vec<PassedEvents>,
}

#[derive(Clone, Debug)]
struct Layer {
    /// `None` is the rest pose.
    clip: Option<BoundClip>,
    time: f32,
    share: f32,
    fade_seconds: f32,
    /// Whether it was put at `time`, and has not moved since.
    starts: bool,
}

impl Layer {
    /// The seconds until it hides all before it.
    fn fade_left(&self) -> f32 {
        (1.0 - self.share) * self.fade_seconds.max(0.0)
    }
}

impl Player {
    /// A player that holds `model` in its rest pose.
    pub fn new(model: &Model) -> Self {
        let pose = Pose::new(model);
        Self { scratch: pose.clone(), pose, layers: Vec::new(), speed: 1.0, passed: Vec::new() }
    }

    /// Starts `clip` from its beginning, fading to it from whatever plays now.
    pub fn play(&mut self, clip: &BoundClip, fade_seconds: f32) {
        self.push(Some(clip.clone()), fade_seconds);
    }

    /// Takes on another version of the model, and of each clip that plays. Times and fades go on, and a
    /// clip that has no new version gives way to the rest pose.
    pub(super) fn rebind(&mut self, model: &Model, new: impl Fn(&BoundClip) -> Option<BoundClip>) {
        self.pose = Pose::new(model);
        self.scratch = self.pose.clone();
        for layer in &mut self.layers {
            layer.clip = layer.clip.as_ref().and_then(&new);
        }
    }

    /// Makes each playing copy of the clip called `name` loop or not.
    pub(super) fn set_looping(&mut self, name: &str, looping: bool) {
        let clips = self.layers.iter_mut().flat_map(|layer| &mut layer.clip);
        for bound in clips.filter(|bound| bound.clip().name() == name) {
            bound.set_looping(looping);
        }
    }

    /// Fades to the rest pose.
    pub fn stop(&mut self, fade_seconds: f32) {
        self.push(None, fade_seconds);
    }

    /// Sets how fast clips run: 1 is as authored, 0 pauses, and less runs backwards. Fades keep their pace.
    pub fn set_speed(&mut self, speed: f32) {
        self.speed = speed;
    }

    /// Seconds into the newest clip.
    pub fn time(&self) -> f32 {
        self.layers.last().map_or(0.0, |layer| layer.time)
    }

    /// Jumps within the newest clip, without root motion. It shows at the next [`Player::advance`].
    ///
    /// The events on the way are left out. One at just `time` is reported when the clip moves on.
    pub fn seek(&mut self, time: f32) {
        if let Some(layer) = self.layers.last_mut() {
            layer.starts |= layer.time != time;
            layer.time = time;
        }
    }

    /// Whether nothing plays, or the newest clip does not loop and has reached its end.
    pub fn is_finished(&self) -> bool {
        let newest = self.layers.last().and_then(|layer| layer.clip.as_ref());
        let clip = newest.map(BoundClip::clip);
        clip.is_none_or(|clip| !clip.is_looping() && self.time() >= clip.duration())
    }

    /// Moves time on and updates the pose. Returns how far root motion carries the model, in its own
    /// space: turn that by the model's rotation and add it to its position.
    pub fn advance(&mut self, seconds: f32) -> Vec3 {
        self.fade_and_find_events(seconds);
        let hidden = self.layers.iter().rposition(|layer| layer.share == 1.0);
        self.layers.drain(..hidden.unwrap_or(0));

        self.pose.reset();
        let mut travel = Vec3::ZERO;
        for layer in &mut self.layers {
            let target = if layer.share == 1.0 { &mut self.pose } else { &mut self.scratch };
            target.reset();
            let mut own_travel = Vec3::ZERO;
            if let Some(bound) = &layer.clip {
                let time = layer.time + seconds * self.speed;
                own_travel = bound.clip().travel(layer.time, time);
                // Keeping time within the clip keeps it precise however long the clip loops.
                (_, layer.time) = bound.clip().wrap(time);
                layer.starts &= seconds * self.speed == 0.0;
                bound.sample(layer.time, target);
            }
            if layer.share < 1.0 {
                self.pose.blend(&self.scratch, layer.share);
            }
            travel = travel.lerp(own_travel, layer.share);
        }
        self.pose.update();
        travel
    }

    /// The events that the last [`Player::advance`] passed, however long its step and in either direction.
    ///
    /// Each comes once for each time that it is passed, and one at the time where a clip starts comes with
    /// the first step. During a fade both clips report theirs, the older clip first.
    pub fn events(&self) -> impl Iterator<Item = AnimationEvent> {
        self.passed.iter().flat_map(PassedEvents::iter)
    }

    /// Forgets those events, for a player that will not be advanced for a while.
    pub fn clear_events(&mut self) {
        self.passed.clear();
    }

    /// The pose as of the last [`Player::advance`].
    pub fn pose(&self) -> &Pose {
        &self.pose
    }

    /// The same, to be adjusted before drawing. Call [`Pose::update`] afterwards.
    pub fn pose_mut(&mut self) -> &mut Pose {
        &mut self.pose
    }

    /// Moves each fade on, and notes the events that each clip is about to pass.
    fn fade_and_find_events(&mut self, seconds: f32) {
        self.passed.clear();
        // Newest first, since a clip ends when one after it has faded in, which may be within the step.
        let (mut lasts, mut uncovered) = (seconds, 1.0);
        for layer in self.layers.iter_mut().rev() {
            let fade_left = layer.fade_left();
            layer.share = if layer.fade_seconds > 0.0 {
                (layer.share + seconds / layer.fade_seconds).clamp(0.0, 1.0)
            } else {
                1.0
            };
            if let Some(bound) = &layer.clip
                && let Some(passed) =
                    PassedEvents::find(bound.clip(), layer.time, lasts * self.speed, layer.starts)
            {
                self.passed.push_mut(passed).weight = layer.share * uncovered;
            }
            uncovered *= 1.0 - layer.share;
            if layer.share == 1.0 {
                lasts = lasts.min(fade_left).max(-fade_left);
            }
        }
        self.passed.reverse();
    }

    fn push(&mut self, clip: Option<BoundClip>, fade_seconds: f32) {
        self.layers.push(Layer { clip, time: 0.0, share: 0.0, fade_seconds, starts: true });
    }
}
