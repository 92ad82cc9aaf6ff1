//! All placed models, and the playback that they share.

use lodestone_runtime::{Assets, Handle, Kind, Model, animation::AnimationClip, glam::Mat4};

use super::placed_model::{ClipSource, PlacedModel, Playhead};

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
            clips: Vec::new(),
        }
    }
}

impl PlacedModels {
    /// Replaces the models. One that was at the same index before keeps its clip and its time.
    pub fn place(&mut self, models: Vec<(Handle<Model>, Mat4)>) {
        let mut earlier = std::mem::take(&mut self.list).into_iter();
        let placed = |(model, transform)| PlacedModel::new(model, transform, earlier.next());
        self.list = models.into_iter().map(placed).collect();
        self.clips = self.list.iter().flat_map(PlacedModel::clip_names).collect();
        self.clips.sort();
        self.clips.dedup();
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
        let playheads = self.list.iter().filter_map(PlacedModel::playhead);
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
        self.playing = true;
    }

    /// Holds every clip at `time` seconds.
    pub fn seek(&mut self, time: f32) {
        (self.playing, self.clock) = (false, time.into());
        for placed in &mut self.list {
            placed.ensure_clip();
            placed.seek(time);
        }
    }

    pub fn rest(&mut self) {
        (self.playing, self.clock) = (false, 0.0);
        self.list.iter_mut().for_each(PlacedModel::rest);
    }

    /// Advances the clips. Returns whether anything moved.
    pub fn animate(&mut self, seconds: f32) -> bool {
        if !self.playing || self.speed == 0.0 {
            return false;
        }
        self.clock += f64::from(seconds * self.speed);
        let advance = |moved, placed: &mut PlacedModel| {
            if !self.clips.is_empty() {
                placed.ensure_clip();
            }
            placed.advance(seconds * self.speed) | moved
        };
        self.list.iter_mut().fold(self.shaders_move, advance)
    }
}
