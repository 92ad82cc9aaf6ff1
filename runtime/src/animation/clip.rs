//! The clip asset, and sampling its keys.

use std::sync::Arc;

use glam::{Quat, Vec3};
use lodestone_formats::{
    Blob, FormatError,
    animation::{Clip, DecodedClip, Interpolation, Keys},
};

use crate::LoadContext;

/// An animation clip, such as `fox.glb#animation/Walk`. Its keys are read in place, and cloning shares
/// them.
#[derive(Clone, Debug)]
pub struct AnimationClip {
    inner: Arc<Inner>,
    looping: bool,
}

#[derive(Debug)]
struct Inner {
    name: String,
    descriptor: Clip,
    /// The seconds before the first key of any track.
    lead_in: f32,
    blob: Blob<Clip>,
}

impl AnimationClip {
    /// Checks a cooked clip. Errors about it will call it `name`.
    pub fn from_blob(name: &str, blob: Blob<Clip>) -> Result<Self, FormatError> {
        let (name, descriptor) = (name.into(), Clip::from_blob(&blob)?);
        let firsts = descriptor
            .tracks
            .iter()
            .filter_map(|track| blob.slice::<f32>(track.keys.times).ok()?.first().copied());
        let lead_in = firsts.reduce(f32::min).unwrap_or(0.0).clamp(0.0, descriptor.duration);
        Ok(Self {
            looping: descriptor.looping,
            inner: Arc::new(Inner { name, descriptor, lead_in, blob }),
        })
    }

    pub(crate) fn load(cx: &mut LoadContext<'_>) -> crate::Result<Self> {
        let blob = cx.blob()?;
        Ok(Self::from_blob(cx.name(), blob)?)
    }

    /// The asset's name.
    pub fn name(&self) -> &str {
        &self.inner.name
    }

    /// Its length, whether it loops, and its tracks.
    pub fn descriptor(&self) -> &Clip {
        &self.inner.descriptor
    }

    /// Its keys as floats, for a player of your own.
    pub fn decode(&self) -> Result<DecodedClip, FormatError> {
        DecodedClip::from_blob(&self.inner.blob)
    }

    /// Whether it starts again at its end: as it was cooked, or as [`Self::with_looping`] said.
    pub fn is_looping(&self) -> bool {
        self.looping
    }

    /// The same keys, looping or not whatever the rules said. A loop starts at the first key.
    pub fn with_looping(&self, looping: bool) -> Self {
        Self { inner: self.inner.clone(), looping }
    }

    /// How far the root travels between two times of playback, in the model's space. Whole loops count.
    /// It is zero unless a rule set `root_motion`.
    pub fn travel(&self, from: f32, to: f32) -> Vec3 {
        let Some(keys) = self.descriptor().root_motion else {
            return Vec3::ZERO;
        };
        let (from, to) = (self.wrap(from), self.wrap(to));
        let lap = self.vector(keys, self.descriptor().duration);
        let place = |time: f32| self.vector(keys, time + self.skipped());
        place(to.1) - place(from.1) + lap * (to.0 - from.0)
    }

    /// The seconds at the start that playback leaves out, because a loop would stall there at every turn.
    pub(super) fn skipped(&self) -> f32 {
        if self.looping { self.inner.lead_in } else { 0.0 }
    }

    /// The loops that have ended by a time of playback, and the time within the clip.
    pub(super) fn wrap(&self, time: f32) -> (f32, f32) {
        let duration = self.descriptor().duration - self.skipped();
        if self.looping && duration > 0.0 {
            (time.div_euclid(duration), time.rem_euclid(duration))
        } else {
            (0.0, time.clamp(0.0, duration))
        }
    }

    pub(super) fn vector(&self, keys: Keys, time: f32) -> Vec3 {
        let (earlier, later, share) = self.around(keys, time);
        Vec3::from_array(earlier).lerp(later.into(), share)
    }

    pub(super) fn rotation(&self, keys: Keys, time: f32) -> Quat {
        let (earlier, later, share) = self.around(keys, time);
        Quat::from_array(earlier).slerp(Quat::from_array(later), share).normalize()
    }

    pub(super) fn scalar(&self, keys: Keys, time: f32) -> f32 {
        let ([earlier], [later], share) = self.around(keys, time);
        earlier + (later - earlier) * share
    }

    /// The keys on either side of `time`, and the later one's share.
    fn around<const N: usize>(&self, keys: Keys, time: f32) -> ([f32; N], [f32; N], f32) {
        // `from_blob` has checked both spans, and that there is at least one key.
        let floats = |span| self.inner.blob.slice::<f32>(span).unwrap_or_default();
        let (times, (values, _)) = (floats(keys.times), floats(keys.values).as_chunks::<N>());
        let next = times.partition_point(|&key| key <= time);
        if next == 0 || next == times.len() || keys.interpolation == Interpolation::Step {
            let value = values[next.saturating_sub(1)];
            return (value, value, 0.0);
        }
        let share = (time - times[next - 1]) / (times[next] - times[next - 1]);
        (values[next - 1], values[next], share)
    }
}
