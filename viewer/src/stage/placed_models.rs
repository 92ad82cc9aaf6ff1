//! All placed models, and the playback that they share.

use std::{collections::HashMap, mem::take};

use lodestone_runtime::{
    Assets, Handle, Kind,
    animation::AnimationClip,
    formats::Aabb,
    glam::Mat4,
    render::DrawList,
    statics::{StaticBatch, Statics},
};

use super::placed_model::{ClipSource, PlacedModel, Playhead, Shown};

/// A model at a place, with a number that it keeps through a recook.
pub type Placed = (u64, Shown, Mat4);

/// How many models at rest go into one batch.
const BATCH_SIZE: usize = 1024;

pub struct PlacedModels {
    /// Whether clips advance.
    pub playing: bool,
    /// 1 is as authored.
    pub speed: f32,
    /// Whether the last frame showed a material with a shader of its own.
    pub shaders_move: bool,
    /// The seconds that have been played, which is the time that materials' own shaders see.
    clock: f64,
    list: Vec<PlacedModel>,
    keys: Vec<u64>,
    /// The places in `list` of those that play a clip. All others are in `at_rest`.
    posed: Vec<usize>,
    at_rest: Statics,
    /// Whether each model that has clips has begun one.
    have_begun: bool,
    bounds: Option<Aabb>,
    /// The names of the models' own clips, each once.
    clips: Vec<String>,
}

impl Default for PlacedModels {
    fn default() -> Self {
        Self {
            playing: false,
            speed: 1.0,
            shaders_move: false,
            clock: 0.0,
            list: Vec::new(),
            keys: Vec::new(),
            posed: Vec::new(),
            at_rest: Statics::new(),
            have_begun: false,
            bounds: None,
            clips: Vec::new(),
        }
    }
}

impl PlacedModels {
    /// Replaces the models. One that had the same number before keeps its clip and its time.
    pub fn place(&mut self, models: Vec<Placed>) {
        let mut pairs = self.list.iter().zip(&models);
        let have_moved = self.list.len() != models.len()
            || !pairs.all(|(old, (_, shown, transform))| old.shows(shown, *transform));
        let earlier = take(&mut self.keys).into_iter().zip(take(&mut self.list));
        let mut earlier: HashMap<_, _> = earlier.filter(|(_, placed)| placed.is_posed()).collect();
        for (key, shown, transform) in models {
            self.keys.push(key);
            self.list.push(PlacedModel::new(shown, transform, earlier.remove(&key)));
        }
        self.have_begun = false;
        self.bounds = self.list.iter().filter_map(PlacedModel::bounds).reduce(Aabb::union);
        self.sort_out(have_moved);
        self.clips = self.list.iter().flat_map(PlacedModel::clip_names).collect();
        self.clips.sort();
        self.clips.dedup();
    }

    /// Hands the models that play no clip to the renderer, unless it has just those already.
    fn sort_out(&mut self, have_moved: bool) {
        let posed: Vec<_> =
            (0..self.list.len()).filter(|&index| self.list[index].is_posed()).collect();
        if !have_moved && posed == self.posed {
            return;
        }
        (self.posed, self.at_rest) = (posed, Statics::new());
        for models in self.list.chunks(BATCH_SIZE) {
            let mut batch = StaticBatch::new();
            models
                .iter()
                .filter(|placed| !placed.is_posed())
                .for_each(|placed| placed.add_to(&mut batch));
            self.at_rest.insert(batch);
        }
    }

    pub fn draw<'a>(&'a self, list: &mut DrawList<'a>) {
        list.statics(&self.at_rest);
        self.posed.iter().for_each(|&index| self.list[index].draw(list));
    }

    /// The box around their rest poses, unless they show nothing.
    pub fn bounds(&self) -> Option<Aabb> {
        self.bounds
    }

    pub fn clock(&self) -> f32 {
        self.clock as f32
    }

    pub fn list(&self) -> &[PlacedModel] {
        &self.list
    }

    pub fn clips(&self) -> &[String] {
        &self.clips
    }

    /// The playhead of the model whose clip is longest.
    pub fn playhead(&self) -> Option<Playhead<'_>> {
        let playheads = self.posed.iter().filter_map(|&index| self.list[index].playhead());
        playheads.max_by(|a, b| a.duration.total_cmp(&b.duration))
    }

    /// Starts a clip in every model that it fits. `name` is one of the models' own clips, any clip
    /// of the build, or a file whose first clip is meant.
    pub fn start(&mut self, assets: &Assets, name: &str) -> Result<(), String> {
        let borrowed = if self.clips.iter().any(|own| own == name) {
            None
        } else {
            Some(ClipSource::Borrowed(self.find_clip(assets, name)?))
        };
        let start = |placed: &mut PlacedModel| {
            let own = || placed.clip_names().iter().position(|own| own == name);
            let source = borrowed.clone().or_else(|| own().map(ClipSource::Own))?;
            Some(placed.start(source))
        };
        let results = self.list.iter_mut().filter_map(start);
        let best = results.reduce(|a, b| b.or(a));
        self.sort_out(false);
        best.unwrap_or_else(|| Err(format!("open a model to play {name} on")))?;
        self.playing = true;
        Ok(())
    }

    fn find_clip(&self, assets: &Assets, name: &str) -> Result<Handle<AnimationClip>, String> {
        let found = assets.info(name).map_err(|_| {
            let own = &self.clips;
            format!("no clip is called `{name}`; there are {own:?}, and those of other files")
        })?;
        let mut candidates = std::iter::once(found.id).chain(found.needs);
        let id =
            candidates.find(|&id| assets.info(id).is_ok_and(|asset| asset.kind == Kind::ANIMATION));
        let clip = assets.load(id.ok_or_else(|| format!("{name} holds no clip"))?);
        clip.wait().map_err(|error| error.to_string())?;
        Ok(clip)
    }

    pub fn next_clip(&mut self) {
        self.list.iter_mut().for_each(PlacedModel::start_next);
        self.sort_out(false);
        self.playing = true;
    }

    /// Holds every clip at `time` seconds.
    pub fn seek(&mut self, time: f32) {
        (self.playing, self.clock) = (false, time.into());
        self.begin_clips();
        self.posed.iter().for_each(|&index| self.list[index].seek(time));
    }

    fn begin_clips(&mut self) {
        if !std::mem::replace(&mut self.have_begun, true) {
            self.list.iter_mut().for_each(PlacedModel::ensure_clip);
            self.sort_out(false);
        }
    }

    pub fn rest(&mut self) {
        (self.playing, self.clock) = (false, 0.0);
        self.list.iter_mut().for_each(PlacedModel::rest);
        self.have_begun = false;
        self.sort_out(false);
    }

    /// Advances the clips. Returns whether anything moved.
    pub fn animate(&mut self, seconds: f32) -> bool {
        if !self.playing || self.speed == 0.0 {
            return false;
        }
        self.clock += f64::from(seconds * self.speed);
        self.begin_clips();
        let advance =
            |moved, &index: &usize| self.list[index].advance(seconds * self.speed) | moved;
        self.posed.iter().fold(self.shaders_move, advance)
    }
}
