//! Animation clips: named, cut and looped as rules say, then packed within a stated error.

mod budget;
mod encode;
mod events;
mod keyed;
mod keys;
mod plan;
mod root_motion;
mod skeleton;

use glam::Vec3;
use lodestone_engine::{Context, Result};
use lodestone_formats::{
    Aabb,
    animation::{Clip, ClipEvent},
};
use rayon::prelude::*;

pub(crate) use self::keyed::KeyedClipImporter;
use self::{encode::ClipEncoder, plan::ClipPlan, skeleton::Skeleton};
use crate::{
    rules::AnimationRule,
    source::{SourceModel, clip::SourceTrack, names::part_names},
};

/// The share of a clip's error that is left for the readers' sampling of curves.
const SAMPLING_SHARE: f32 = 0.1;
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
    let plans = plan::all(cx, &model.clips, &rule)?;
    let events = events::of_all(cx, &plans, &rule)?;
    let skeleton = Skeleton::new(model);
    let size = Vec3::from(bounds.size()).length();
    let default_error = if size > 0.0 { size * DEFAULT_ERROR_SHARE } else { f32::MAX };
    let error = rule.error.unwrap_or(default_error.min(DEFAULT_MAX_ERROR));

    let cook = |(plan, events): (&ClipPlan<'_>, _)| {
        let blob = plan.cook(model, &skeleton, &rule, error, events);
        Ok(CookedClip {
            name: plan.name.clone(),
            extras: plan.take.extras.clone(),
            blob: blob.map_err(|error| error.within(&format!("animation {:?}", plan.name)))?,
        })
    };
    let clips: Vec<Result<CookedClip>> =
        cx.parallel(|| plans.par_iter().zip(events).map(cook).collect());
    let names = part_names(plans.iter().map(|plan| plan.name.as_str()));
    names.into_iter().zip(clips).map(|(name, clip)| Ok((name, clip?))).collect()
}

impl ClipPlan<'_> {
    fn cook(
        &self,
        model: &SourceModel,
        skeleton: &Skeleton,
        rule: &AnimationRule,
        error: f32,
        events: Vec<ClipEvent>,
    ) -> Result<Vec<u8>> {
        // Where a file sets one property twice, the last track wins.
        let mut tracks: Vec<&SourceTrack> = self.take.tracks.iter().rev().collect();
        tracks.sort_by_key(|track| (track.node, track.property));
        tracks.dedup_by_key(|track| (track.node, track.property));
        let cut = |track| keys::cut(track, self.range, self.delay);
        let mut tracks: Vec<SourceTrack> = tracks.into_iter().map(cut).collect();
        let root = self.own.and_then(|own| own.root_motion.as_ref()).unwrap_or(&rule.root_motion);
        let travel = root_motion::extract(model, &skeleton.world, &mut tracks, root)?;

        // The root's travel moves every point too, so it takes a share of the error.
        let travel_error = if travel.is_some() { error / 4.0 } else { 0.0 };
        let key_error = error * (1.0 - SAMPLING_SHARE) - travel_error;
        let coarseness = (error / DEFAULT_MAX_ERROR).max(1.0);
        let allowances = skeleton.allowances(model, &tracks, key_error, coarseness);
        let mut encoder = ClipEncoder::new(model, &tracks);
        budget::spend(&tracks, &allowances, |track, tolerance| encoder.add(track, tolerance));

        let mut clip = Clip::default();
        clip.duration = self.duration();
        clip.events = events;
        clip.looping = self.looping == Some(true);
        clip.plays_once = self.looping == Some(false);
        clip.error = error;
        // Travel adds up from loop to loop, so its keys stay exact.
        clip.root_motion = travel.map(|track| encoder.write_floats(&track, travel_error).0);
        Ok(encoder.finish(clip)?)
    }
}
