//! The clip asset, and its time.

use std::sync::{Arc, OnceLock};

use glam::Vec3;
use lodestone_formats::{
    Blob, FormatError,
    animation::{Clip, ClipEvent, ClipReader, DecodedClip},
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
    reader: ClipReader,
    /// Made when it is first asked for, since a list of tracks can be larger than their packed keys.
    descriptor: OnceLock<Clip>,
    /// The seconds before the first key of any track.
    lead_in: f32,
}

impl AnimationClip {
    /// Checks a cooked clip. Errors about it will call it `name`.
    pub fn from_blob(name: &str, blob: Blob<Clip>) -> Result<Self, FormatError> {
        let reader = ClipReader::new(blob)?;
        let lead_in = reader.first_time().unwrap_or(0.0).clamp(0.0, reader.duration());
        Ok(Self {
            looping: reader.is_looping(),
            inner: Arc::new(Inner {
                name: name.into(),
                reader,
                descriptor: OnceLock::new(),
                lead_in,
            }),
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

    /// Its length in seconds.
    pub fn duration(&self) -> f32 {
        self.reader().duration()
    }

    /// Its named moments, in order of time. [`Player::events`](super::Player::events) reports them.
    pub fn events(&self) -> &[ClipEvent] {
        self.reader().events()
    }

    /// Its error and its tracks. The first call allocates that list, which playback does not need.
    pub fn descriptor(&self) -> &Clip {
        self.inner.descriptor.get_or_init(|| self.reader().descriptor())
    }

    /// Its keys as floats, for a player of your own.
    pub fn decode(&self) -> Result<DecodedClip, FormatError> {
        Ok(self.reader().decode())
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
        let place = |time: f32| self.reader().root_motion(time).map_or(Vec3::ZERO, Vec3::from);
        let (from, to, skipped) = (self.wrap(from), self.wrap(to), self.skipped());
        place(to.1 + skipped) - place(from.1 + skipped) + place(self.duration()) * (to.0 - from.0)
    }

    /// The seconds at the start that playback leaves out, because a loop would stall there at every turn.
    pub(super) fn skipped(&self) -> f32 {
        if self.looping { self.inner.lead_in } else { 0.0 }
    }

    /// The seconds that it plays for, or that one loop takes.
    pub(super) fn period(&self) -> f32 {
        self.duration() - self.skipped()
    }

    /// The loops that have ended by a time of playback, and the time within the clip.
    pub(super) fn wrap(&self, time: f32) -> (f32, f32) {
        let period = self.period();
        if !self.looping || period <= 0.0 {
            return (0.0, time.clamp(0.0, period));
        }
        // Beside a turn, rounding could give a whole period as the rest, or a count that disagrees with it.
        let within = time.rem_euclid(period) % period;
        (((time - within) / period).round(), within)
    }

    pub(super) fn reader(&self) -> &ClipReader {
        &self.inner.reader
    }
}
