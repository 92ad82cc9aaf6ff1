//! Animation clips: named, cut and looped as rules say, then reduced within a stated error.

mod keys;
mod root_motion;
mod tolerance;

use glam::Vec3;
use lodestone_formats::{
    Aabb, BlobWriter,
    animation::{Clip, Track},
};
use rayon::prelude::*;

use self::tolerance::Skeleton;
use super::{
    names::{part_names, stem},
    rules::{AnimationRule, ClipRule},
    source::{SourceClip, SourceModel},
};
use crate::{Context, Error, Result};

/// What a rule counts frames in when the file has no frame rate, as glTF has none.
const DEFAULT_FPS: f32 = 30.0;
/// Without a rule, the error is this share of the model's size, up to [`DEFAULT_MAX_ERROR`].
const DEFAULT_ERROR_SHARE: f32 = 0.0005;
const DEFAULT_MAX_ERROR: f32 = 0.001;

pub(super) struct CookedClip {
    pub name: String,
    pub extras: String,
    pub blob: Vec<u8>,
}

/// The model's clips, each with the last component of its asset's name.
pub(super) fn cook(
    cx: &Context<'_>,
    model: &SourceModel,
    bounds: &Aabb,
) -> Result<Vec<(String, CookedClip)>> {
    if model.clips.is_empty() {
        return Ok(Vec::new());
    }
    let rule = cx.rule::<AnimationRule>()?;
    let plans = plan(cx, &model.clips, &rule)?;
    let skeleton = Skeleton::new(model);
    let size = Vec3::from(bounds.size()).length();
    let default_error = if size > 0.0 {
        size * DEFAULT_ERROR_SHARE
    } else {
        f32::MAX
    };
    let error = rule.error.unwrap_or(default_error.min(DEFAULT_MAX_ERROR));

    let cook = |plan: &Plan<'_>| {
        let blob = plan.cook(model, &skeleton, &rule, error);
        Ok(CookedClip {
            name: plan.name.clone(),
            extras: plan.take.extras.clone(),
            blob: blob.map_err(|error| error.within(&format!("animation {:?}", plan.name)))?,
        })
    };
    let clips: Vec<Result<CookedClip>> = cx.parallel(|| plans.par_iter().map(cook).collect());
    let names = part_names(plans.iter().map(|plan| plan.name.as_str()));
    names
        .into_iter()
        .zip(clips)
        .map(|(name, clip)| Ok((name, clip?)))
        .collect()
}

/// One clip to be cooked.
struct Plan<'a> {
    name: String,
    take: &'a SourceClip,
    own: Option<&'a ClipRule>,
}

/// A clip for each take, then one for each further entry of the rule's `clips`.
fn plan<'a>(
    cx: &Context<'_>,
    takes: &'a [SourceClip],
    rule: &'a AnimationRule,
) -> Result<Vec<Plan<'a>>> {
    let file = stem(cx.name()).to_owned();
    let names: Vec<&str> = (takes.iter())
        .map(|take| {
            if is_placeholder(&take.name) {
                &file
            } else {
                take.name.as_str()
            }
        })
        .collect();
    let mut plans: Vec<Plan<'_>> = (takes.iter().zip(&names))
        .map(|(take, &name)| Plan {
            name: name.into(),
            take,
            own: None,
        })
        .collect();
    for (name, own) in &rule.clips {
        let same_name = names.iter().position(|take| take == name);
        let take = match &own.take {
            Some(wanted) => {
                (0..takes.len()).find(|&take| names[take] == wanted || takes[take].name == *wanted)
            }
            None => same_name.or((takes.len() == 1 && own.frames.is_some()).then_some(0)),
        };
        let wanted = own.take.as_ref().unwrap_or(name);
        let problem =
            format!("`animation.clips` asks for the take {wanted:?}, and it has only {names:?}");
        let Some(take) = take else {
            if own.take.is_some() || own.frames.is_some() {
                return Err(
                    Error::new("take-not-found", problem).help("set `take` to one of those")
                );
            }
            // Settings alone may be meant for another of the files that the rule matches.
            if let Some(near) = names.iter().find(|take| {
                strsim::normalized_damerau_levenshtein(&take.to_lowercase(), &name.to_lowercase())
                    >= 0.75
                    && !rule.clips.contains_key(**take)
            }) {
                cx.warn(
                    "take-not-found",
                    format!("{problem}; did you mean {near:?}?"),
                );
            }
            continue;
        };
        let plan = Plan {
            name: name.clone(),
            take: &takes[take],
            own: Some(own),
        };
        match same_name {
            Some(place) => plans[place] = plan,
            None => plans.push(plan),
        }
    }
    Ok(plans)
}

/// Whether an exporter made the name up. Blender wraps such a name as `Armature|mixamo.com|Layer0`.
fn is_placeholder(take: &str) -> bool {
    let is_made_up = |part: &str| {
        ["mixamo.com", "Take 001"]
            .iter()
            .any(|name| part.eq_ignore_ascii_case(name))
    };
    take.split('|').any(is_made_up)
}

impl Plan<'_> {
    fn cook(
        &self,
        model: &SourceModel,
        skeleton: &Skeleton,
        rule: &AnimationRule,
        error: f32,
    ) -> Result<Vec<u8>> {
        let [start, end] = self.range(rule)?;
        let mut tracks = self.take.tracks.clone();
        // Where a file sets one property twice, the last track wins.
        tracks.reverse();
        tracks.sort_by_key(|track| (track.node, track.property));
        tracks.dedup_by_key(|track| (track.node, track.property));
        for track in &mut tracks {
            keys::cut(track, start, end);
        }
        let root = self
            .own
            .and_then(|own| own.root_motion.as_ref())
            .unwrap_or(&rule.root_motion);
        let travel = root_motion::extract(model, &skeleton.world, &mut tracks, root)?;

        // The root's travel moves every point too, so it takes a share of the error.
        let travel_error = if travel.is_some() { error / 4.0 } else { 0.0 };
        let tolerances = skeleton.tolerances(model, &tracks, error - travel_error);
        let mut writer = BlobWriter::new();
        let mut clip = Clip {
            duration: end - start,
            looping: self.own.and_then(|own| own.looping).unwrap_or(rule.looping),
            error,
            tracks: Vec::new(),
            root_motion: travel.map(|track| keys::write(&mut writer, &track, travel_error)),
        };
        for (track, tolerance) in tracks.iter().zip(tolerances) {
            clip.tracks.push(Track {
                target: model.nodes[track.node].name.clone(),
                node: track.node as u32,
                property: track.property,
                keys: keys::write(&mut writer, track, tolerance),
            });
        }
        Ok(writer.finish(&clip)?)
    }

    /// The part of the take to keep, in its own seconds.
    fn range(&self, rule: &AnimationRule) -> Result<[f32; 2]> {
        let take = self.take;
        let Some(frames) = self.own.and_then(|own| own.frames).or(rule.frames) else {
            return Ok([0.0, take.duration]);
        };
        let fps = rule.fps.or(take.fps).unwrap_or(DEFAULT_FPS);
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
}
