//! Which frame of a sprite shows at a time. It keeps no state, so a game needs only a clock.

use std::ops::Range;

use rkyv::{Archive, Deserialize, Serialize};

use super::sprite::{Sprite, SpriteFrame};

/// The order in which a tag's frames play.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Archive, Serialize, Deserialize)]
pub enum Direction {
    /// From the first to the last.
    #[default]
    Forward,
    /// From the last to the first.
    Reverse,
    /// There and back. The frame at which it turns shows once.
    PingPong,
    /// The same, from the last.
    PingPongReverse,
}

impl Direction {
    /// Its name in settings and in JSON, as Aseprite spells it.
    pub fn name(self) -> &'static str {
        match self {
            Self::Forward => "forward",
            Self::Reverse => "reverse",
            Self::PingPong => "pingpong",
            Self::PingPongReverse => "pingpong_reverse",
        }
    }
}

/// A run of a sprite's frames in time, from [`Sprite::tag`] or [`Sprite::playback`].
#[derive(Clone, Debug)]
pub struct Playback<'a> {
    sprite: &'a Sprite,
    frames: Range<usize>,
    direction: Direction,
    repeats: u32,
}

impl<'a> Playback<'a> {
    pub(super) fn new(
        sprite: &'a Sprite,
        frames: Range<usize>,
        direction: Direction,
        repeats: u32,
    ) -> Self {
        Self { sprite, frames, direction, repeats }
    }

    /// The same frames, played this often whatever the source says; 0 is for ever.
    #[must_use]
    pub fn repeats(self, repeats: u32) -> Self {
        Self { repeats, ..self }
    }

    /// The frame that shows `seconds` after it began. The last one stays once it has ended.
    pub fn frame_at(&self, seconds: impl Into<f64>) -> SpriteFrame {
        self.sprite.frame(self.index_at(seconds))
    }

    /// The number of that frame in the sprite, as [`Sprite::slice`] takes it.
    pub fn index_at(&self, seconds: impl Into<f64>) -> usize {
        let (mut pass, mut left) = self.pass_at(seconds.into());
        if self.is_past(pass) {
            (pass, left) = (u64::from(self.repeats - 1), u64::MAX);
        }
        let mut shown = self.frames.start;
        for index in self.pass(pass) {
            shown = index;
            match left.checked_sub(self.milliseconds(index)) {
                Some(rest) => left = rest,
                None => break,
            }
        }
        shown
    }

    /// Whether all of its repeats are over after `seconds`.
    pub fn has_ended(&self, seconds: impl Into<f64>) -> bool {
        self.is_past(self.pass_at(seconds.into()).0)
    }

    /// How long its frames take to show once each.
    pub fn seconds(&self) -> f64 {
        self.pass_len(0) as f64 / 1000.0
    }

    fn is_past(&self, pass: u64) -> bool {
        self.repeats > 0 && pass >= u64::from(self.repeats)
    }

    /// Which pass over the frames is under way, and for how many milliseconds it has been.
    fn pass_at(&self, seconds: f64) -> (u64, u64) {
        // The nudge keeps a time such as 0.7, whose float is a little less, in the frame that it starts.
        let time = (seconds * 1000.0 + 0.001) as u64;
        let Some(time) = time.checked_sub(self.pass_len(0)) else {
            return (0, time);
        };
        // After the first pass, odd and even ones alternate.
        let odd = self.pass_len(1);
        let period = (odd + self.pass_len(2)).max(2);
        let (pass, time) = ((time / period * 2).saturating_add(1), time % period);
        if time < odd { (pass, time) } else { (pass.saturating_add(1), time - odd) }
    }

    /// The frames of one pass, in the order in which they show.
    fn pass(&self, pass: u64) -> impl Iterator<Item = usize> {
        let turns = matches!(self.direction, Direction::PingPong | Direction::PingPongReverse);
        let is_reversed = matches!(self.direction, Direction::Reverse | Direction::PingPongReverse);
        let is_backwards = is_reversed != (turns && pass % 2 == 1);
        let (start, len) = (self.frames.start, self.frames.len());
        let first = usize::from(turns && pass > 0 && len > 1);
        (first..len).map(move |step| start + if is_backwards { len - 1 - step } else { step })
    }

    fn pass_len(&self, pass: u64) -> u64 {
        self.pass(pass).map(|index| self.milliseconds(index)).sum()
    }

    fn milliseconds(&self, index: usize) -> u64 {
        self.sprite.frame(index).milliseconds.into()
    }
}
