//! Decides which clips a model has, and which part of which take each one is.

use std::collections::HashMap;

use lodestone_engine::{Context, Error, Result};

use crate::{
    rules::{AnimationRule, ClipRule, EventTime},
    source::{clip::SourceClip, names::stem},
};

/// What a rule counts frames in when the file has no frame rate, as glTF has none.
pub(super) const DEFAULT_FPS: f32 = 30.0;
/// A longer wait for the first key than this many seconds is more than a timeline that starts at 1.
const LONG_LEAD_IN: f32 = 0.5;

/// One clip to be cooked.
pub(super) struct ClipPlan<'a> {
    pub name: String,
    pub take: &'a SourceClip,
    pub own: Option<&'a ClipRule>,
    /// What a rule says, if any does.
    pub looping: Option<bool>,
    /// The part of the take to keep, in its own seconds.
    pub range: [f32; 2],
    /// The seconds for which the clip holds still before that part.
    pub delay: f32,
    /// Whether a rule has chosen its frames.
    pub is_cut: bool,
}

/// A clip for each take, then one for each further entry of the rule's `clips`.
pub(super) fn all<'a>(
    cx: &Context<'_>,
    takes: &'a [SourceClip],
    rule: &'a AnimationRule,
) -> Result<Vec<ClipPlan<'a>>> {
    let file = stem(cx.name());
    let name_of = |take: &'a SourceClip| {
        if is_placeholder(&take.name) { file } else { take.name.as_str() }
    };
    let names: Vec<&str> = takes.iter().map(name_of).collect();
    // In reverse, so that the first of several takes with one name wins.
    let by_name: HashMap<&str, usize> = names.iter().copied().zip(0..takes.len()).rev().collect();
    let written = takes.iter().map(|take| take.name.as_str());
    let by_written_name: HashMap<&str, usize> = written.zip(0..takes.len()).rev().collect();

    let mut clips: Vec<(&str, usize, Option<&ClipRule>)> =
        names.iter().enumerate().map(|(take, &name)| (name, take, None)).collect();
    for (name, own) in &rule.clips {
        let same_name = by_name.get(name.as_str()).copied();
        let take = match own.take.as_deref() {
            Some(wanted) => by_name.get(wanted).or(by_written_name.get(wanted)).copied(),
            None => same_name.or((takes.len() == 1 && own.frames.is_some()).then_some(0)),
        };
        match (take, same_name) {
            (Some(take), Some(place)) => clips[place] = (name, take, Some(own)),
            (Some(take), None) => clips.push((name, take, Some(own))),
            // Settings alone may be meant for another of the files that the rule matches.
            (None, _) if own.take.is_none() && own.frames.is_none() => {}
            (None, _) => {
                let wanted = own.take.as_ref().unwrap_or(name);
                let message = format!(
                    "`animation.clips` asks for the take {wanted:?}, and it has only {names:?}"
                );
                return Err(
                    Error::new("take-not-found", message).help("set `take` to one of those")
                );
            }
        }
    }
    cx.rule_names::<AnimationRule>("clips", clips.iter().map(|&(name, ..)| name));

    let plans = clips.into_iter().map(|(name, take, own)| {
        ClipPlan::new(name, &takes[take], own, rule)
            .map_err(|error| error.within(&format!("animation {name:?}")))
    });
    let plans: Vec<ClipPlan<'_>> = plans.collect::<Result<_>>()?;
    warn_of_unclear_timing(cx, takes, &plans, rule);
    Ok(plans)
}

/// Whether an exporter made the name up. Blender wraps such a name as `Armature|mixamo.com|Layer0`.
fn is_placeholder(take: &str) -> bool {
    let is_made_up =
        |part: &str| ["mixamo.com", "Take 001"].iter().any(|name| part.eq_ignore_ascii_case(name));
    take.split('|').any(is_made_up)
}

impl<'a> ClipPlan<'a> {
    fn new(
        name: &str,
        take: &'a SourceClip,
        own: Option<&'a ClipRule>,
        rule: &AnimationRule,
    ) -> Result<Self> {
        let looping = own.and_then(|own| own.looping).or(rule.looping);
        let (range, delay) = match frames(own, rule) {
            Some(frames) => (range(take, frames, rule)?, 0.0),
            // A loop would stall at every turn. A clip that plays once may be timed against others.
            None if looping == Some(true) => ([take.lead_in, take.duration], 0.0),
            None => ([take.lead_in, take.duration], take.lead_in),
        };
        let is_cut = frames(own, rule).is_some();
        Ok(Self { name: name.into(), take, own, looping, range, delay, is_cut })
    }

    pub fn duration(&self) -> f32 {
        self.range[1] - self.range[0] + self.delay
    }

    /// Whether a rule says anything of it in frames.
    fn counts_frames(&self, rule: &AnimationRule) -> bool {
        let events = self.own.and_then(|own| own.events.as_ref()).unwrap_or(&rule.events);
        self.is_cut || events.iter().any(|event| matches!(event.at, EventTime::Frame(_)))
    }
}

fn frames(own: Option<&ClipRule>, rule: &AnimationRule) -> Option<[f32; 2]> {
    own.and_then(|own| own.frames).or(rule.frames)
}

/// The rate at which a rule's frames are counted.
pub(super) fn fps(take: &SourceClip, rule: &AnimationRule) -> f32 {
    rule.fps.or(take.fps).unwrap_or(DEFAULT_FPS)
}

/// `frames` in the take's own seconds.
fn range(take: &SourceClip, frames: [f32; 2], rule: &AnimationRule) -> Result<[f32; 2]> {
    let fps = fps(take, rule);
    let [start, end] = frames.map(|frame| frame / fps - take.start);
    // Timelines start at frame 0 or 1, and a frame too many at either end is harmless.
    let slack = 1.01 / fps;
    if start < -slack || end > take.duration + slack {
        let [first, last] =
            [take.start, take.start + take.duration].map(|time| (time * fps).round());
        let message = format!(
            "the rule asks for frames {} to {}, and the take has {first} to {last} at {fps} a second",
            frames[0], frames[1]
        );
        return Err(Error::new("frames-out-of-range", message)
            .help("correct `frames`, or set `animation.fps`"));
    }
    Ok([start, end].map(|time| time.clamp(0.0, take.duration)))
}

/// Warns where a file does not say enough for its timing to be certain.
fn warn_of_unclear_timing(
    cx: &Context<'_>,
    takes: &[SourceClip],
    plans: &[ClipPlan<'_>],
    rule: &AnimationRule,
) {
    let all_wait = takes.iter().all(|take| take.lead_in > LONG_LEAD_IN);
    // A take that clips are cut from is only their source.
    let is_cut = plans.len() > takes.len();
    for plan in plans.iter().filter(|plan| all_wait && !is_cut && plan.delay > 0.0) {
        let message = format!(
            "animation {:?}: it holds still for {:.2} s before its first key; \
             set `animation.loop` or `animation.frames` to leave that out",
            plan.name, plan.delay
        );
        cx.warn("clip-lead-in", message);
    }
    let by_frames = plans.iter().find(|plan| plan.counts_frames(rule));
    if let Some(plan) = by_frames.filter(|plan| rule.fps.or(plan.take.fps).is_none())
        && let Some(rate) = key_rate(plan.take)
    {
        let message = format!(
            "frames are counted at {DEFAULT_FPS} a second, and the take {:?} has {rate} keys a second; \
             set `animation.fps` to the rate of its timeline",
            plan.take.name
        );
        cx.warn("fps-assumed", message);
    }
}

/// The usual frame rate, other than the default, at which a take's keys follow one another.
pub(super) fn key_rate(take: &SourceClip) -> Option<f32> {
    let longest = take.tracks.iter().max_by_key(|track| track.times.len())?;
    let steps = || longest.times.array_windows().map(|[from, to]| to - from);
    let is_even_at = |rate: &f32| steps().all(|step| (step * rate - 1.0).abs() < 0.01);
    [24.0, 25.0, 48.0, 50.0, 60.0].into_iter().find(is_even_at).filter(|_| steps().len() > 1)
}
