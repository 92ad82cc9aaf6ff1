//! Finds the events that a step of playback passes.
//!
//! A loop's events are numbered on from lap to lap, so a step of any length passes one range of numbers.
//! The next step's range begins where that one ends, which is why no event is missed or repeated.

use std::{fmt, ops::Range};

use lodestone_formats::animation::ClipEvent;

use super::AnimationClip;

/// A named moment of a clip, which playback has just passed. Cloning one allocates nothing.
#[derive(Clone)]
pub struct AnimationEvent {
    clip: AnimationClip,
    index: usize,
    weight: f32,
}

impl AnimationEvent {
    /// What the author called it.
    pub fn name(&self) -> &str {
        &self.clip.events()[self.index].name
    }

    /// Its seconds into the clip.
    pub fn time(&self) -> f32 {
        self.clip.events()[self.index].time
    }

    /// The clip that has it.
    pub fn clip(&self) -> &AnimationClip {
        &self.clip
    }

    /// That clip's share of the pose at the end of the step: 1, except during a fade.
    pub fn weight(&self) -> f32 {
        self.weight
    }
}

impl fmt::Debug for AnimationEvent {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:?} at {} s of {}", self.name(), self.time(), self.clip.name())
    }
}

/// The events of one clip that one step has passed.
#[derive(Clone, Debug)]
pub(super) struct PassedEvents {
    clip: AnimationClip,
    numbers: Range<i64>,
    is_backward: bool,
    pub weight: f32,
}

impl PassedEvents {
    /// Those from the time `from` to `step` seconds later, if there are any. An event just at the end
    /// counts, and one just at `from` only if playback `starts` there.
    pub fn find(clip: &AnimationClip, from: f32, step: f32, starts: bool) -> Option<Self> {
        if clip.events().is_empty() || step == 0.0 {
            return None;
        }
        let (from, to) = (Position::new(clip, from), Position::new(clip, from + step));
        let is_backward = step < 0.0;
        let numbers = if is_backward {
            to.before..if starts { from.after } else { from.before }
        } else {
            (if starts { from.start } else { from.after })..to.after
        };
        (!numbers.is_empty()).then(|| Self {
            clip: clip.clone(),
            numbers,
            is_backward,
            weight: 0.0,
        })
    }

    /// In the order in which they were passed.
    pub fn iter(&self) -> impl Iterator<Item = AnimationEvent> {
        let Range { start, end } = self.numbers;
        (start..end).map(move |number| {
            let number = if self.is_backward { end - 1 - (number - start) } else { number };
            let index = number.rem_euclid(self.clip.events().len() as i64) as usize;
            AnimationEvent { clip: self.clip.clone(), index, weight: self.weight }
        })
    }
}

/// A time of playback among the numbered events.
struct Position {
    /// The events at just this time are `before..after`.
    before: i64,
    after: i64,
    /// The first of those in this lap. Where a loop turns, the last lap's end is at the same time.
    start: i64,
}

impl Position {
    fn new(clip: &AnimationClip, time: f32) -> Self {
        let (events, (lap, time)) = (clip.events(), clip.wrap(time));
        let played_at = |event: &ClipEvent| (event.time - clip.skipped()).max(0.0);
        let earlier = |time: f32| events.partition_point(|event| played_at(event) < time) as i64;
        let first = i64::from(lap as i32) * events.len() as i64;
        let start = first + earlier(time);
        let has_turned = time == 0.0 && clip.is_looping() && clip.period() > 0.0;
        let at_end = if has_turned { events.len() as i64 - earlier(clip.period()) } else { 0 };
        Self { before: start - at_end, after: first + earlier(time.next_up()), start }
    }
}
