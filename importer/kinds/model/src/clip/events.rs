//! The events of a clip in a model's file: those in its take's custom data, and those of rules.

use std::collections::BTreeMap;

use lodestone_engine::{Context, Error, Result};
use lodestone_formats::animation::ClipEvent;
use serde::Deserialize;
use serde_json::Value;

use super::plan::{self, ClipPlan};
use crate::rules::{AnimationRule, EventKeys, EventTime};

/// How many seconds outside a clip an event may lie through rounding.
const ROUNDING: f32 = 1e-3;

/// The forms of a take's custom property `events`.
#[derive(Deserialize)]
#[serde(untagged)]
enum AuthoredEvents {
    List(Vec<EventKeys>),
    Frames(BTreeMap<String, Frames>),
}

#[derive(Deserialize)]
#[serde(untagged)]
enum Frames {
    One(f32),
    Several(Vec<f32>),
}

/// The events of each plan, in order of time.
pub(super) fn of_all(
    cx: &Context<'_>,
    plans: &[ClipPlan<'_>],
    rule: &AnimationRule,
) -> Result<Vec<Vec<ClipEvent>>> {
    let mut is_used = vec![false; rule.events.len()];
    let mut all = Vec::new();
    for plan in plans {
        let (mut events, fps) = (authored(cx, plan, rule), plan::fps(plan.take, rule));
        if let Some(own) = plan.own.and_then(|own| own.events.as_ref()) {
            for keys in own {
                let outside = || out_of_range(keys, &format!("the animation {:?}", plan.name));
                events.push(plan.place(keys, fps).ok_or_else(outside)?);
            }
        } else {
            // A rule's events are for whichever clips they fall in.
            for (keys, is_used) in rule.events.iter().zip(&mut is_used) {
                let event = plan.place(keys, fps);
                *is_used |= event.is_some();
                events.extend(event);
            }
        }
        all.push(in_order(events));
    }
    let takes_them = |plan: &ClipPlan<'_>| plan.own.is_none_or(|own| own.events.is_none());
    match is_used.iter().position(|is_used| !is_used).filter(|_| plans.iter().any(takes_them)) {
        Some(unused) => Err(out_of_range(&rule.events[unused], "each of its animations")),
        None => Ok(all),
    }
}

/// Sorts events by time, and drops any that repeats another.
pub(super) fn in_order(mut events: Vec<ClipEvent>) -> Vec<ClipEvent> {
    events.sort_by(|a, b| a.time.total_cmp(&b.time));
    let mut seen = foldhash::HashSet::default();
    events.retain(|event| seen.insert((event.time.to_bits(), event.name.clone())));
    events
}

fn out_of_range(EventKeys { name, at }: &EventKeys, clips: &str) -> Error {
    Error::new("event-out-of-range", format!("the event {name:?} at {at} lies outside {clips}"))
        .help("`time` counts seconds into the clip, and `frame` counts on the author's timeline")
}

/// The events that the author has stored with the take, as far as they lie in this clip.
fn authored(cx: &Context<'_>, plan: &ClipPlan<'_>, rule: &AnimationRule) -> Vec<ClipEvent> {
    let warn =
        |what: String| cx.warn("event-ignored", format!("animation {:?}: {what}", plan.name));
    let extras: Value = serde_json::from_str(&plan.take.extras).unwrap_or_default();
    let parsed = match &extras["events"] {
        Value::Null => return Vec::new(),
        // FBX, and the fields of Blender's panel, hold only text and numbers.
        Value::String(text) => serde_json::from_str(text),
        value => AuthoredEvents::deserialize(value),
    };
    let Ok(parsed) = parsed else {
        warn(r#"its property `events` is not in a known form, such as {"step": [12, 27]}"#.into());
        return Vec::new();
    };
    let stated = extras["fps"].as_f64().map(|fps| fps as f32).filter(|fps| *fps > 0.0);
    let fps = rule.fps.or(stated).or(plan.take.fps).or_else(|| plan::key_rate(plan.take));
    let fps = fps.unwrap_or(plan::DEFAULT_FPS);

    let mut events = Vec::new();
    for EventKeys { name, at } in parsed.into_list() {
        // Here seconds too are on the author's timeline, as those of the keys are.
        let frame = match at {
            EventTime::Seconds(seconds) => seconds * fps,
            EventTime::Frame(frame) => frame,
        };
        let keys = EventKeys { name, at: EventTime::Frame(frame) };
        match plan.place(&keys, fps) {
            Some(event) => events.push(event),
            None if !plan.is_cut => {
                warn(format!("its event {:?} at {at} lies outside it", keys.name))
            }
            None => {}
        }
    }
    events
}

impl AuthoredEvents {
    fn into_list(self) -> Vec<EventKeys> {
        let named = |(name, frames): (String, Frames)| {
            let frames = match frames {
                Frames::One(frame) => vec![frame],
                Frames::Several(frames) => frames,
            };
            let event = move |frame| EventKeys { name: name.clone(), at: EventTime::Frame(frame) };
            frames.into_iter().map(event)
        };
        match self {
            Self::List(events) => events,
            Self::Frames(by_name) => by_name.into_iter().flat_map(named).collect(),
        }
    }
}

impl ClipPlan<'_> {
    /// An event in the clip's own time, if it lies in the clip.
    fn place(&self, keys: &EventKeys, fps: f32) -> Option<ClipEvent> {
        let (time, slack) = match keys.at {
            EventTime::Seconds(seconds) => (seconds, ROUNDING),
            // Timelines start at frame 0 or 1. But the frame beside a cut belongs to another clip.
            EventTime::Frame(frame) => (
                frame / fps - self.take.start - self.range[0] + self.delay,
                if self.is_cut { ROUNDING } else { 1.01 / fps },
            ),
        };
        let duration = self.duration();
        let is_inside = (-slack..=duration + slack).contains(&time);
        is_inside.then(|| ClipEvent::new(time.clamp(0.0, duration).abs(), &keys.name))
    }
}
