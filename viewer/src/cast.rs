//! The placed models together, and the playback that they share.

use lodestone_runtime::{
    Assets, Handle, Kind, Model,
    animation::AnimationClip,
    formats::{Descriptor, animation::Clip},
    glam::Mat4,
};

use crate::actor::{Actor, Playhead, Source};

pub const CLIP: Kind = Clip::KIND;

pub struct Cast {
    /// Whether clips advance.
    pub playing: bool,
    /// 1 is as authored.
    pub speed: f32,
    /// Whether the last frame showed a material with a shader of its own.
    pub shaders_move: bool,
    /// The seconds that have been played, which materials' own shaders go by.
    clock: f64,
    actors: Vec<Actor>,
    /// The names of the models' own clips, each once.
    clips: Vec<String>,
}

impl Default for Cast {
    fn default() -> Self {
        Self {
            playing: false,
            speed: 1.0,
            shaders_move: false,
            clock: 0.0,
            actors: Vec::new(),
            clips: Vec::new(),
        }
    }
}

impl Cast {
    /// Takes these models. One that was at the same place in the list keeps its clip and its time.
    pub fn place(&mut self, models: Vec<(Handle<Model>, Mat4)>) {
        let mut earlier = std::mem::take(&mut self.actors).into_iter();
        let actor = |(model, transform)| Actor::new(model, transform, earlier.next());
        self.actors = models.into_iter().map(actor).collect();
        self.clips = self.actors.iter().flat_map(Actor::clip_names).collect();
        self.clips.sort();
        self.clips.dedup();
    }

    pub fn clock(&self) -> f32 {
        self.clock as f32
    }

    pub fn actors(&self) -> &[Actor] {
        &self.actors
    }

    pub fn clips(&self) -> &[String] {
        &self.clips
    }

    /// That of the model whose clip is longest.
    pub fn playhead(&self) -> Option<Playhead<'_>> {
        let playheads = self.actors.iter().filter_map(Actor::playhead);
        playheads.max_by(|a, b| a.duration.total_cmp(&b.duration))
    }

    /// Starts a clip in every model that it fits. `name` is one of the models' own clips, any clip
    /// of the build, or a file whose first clip is meant.
    pub fn start(&mut self, assets: &Assets, name: &str) -> Result<(), String> {
        let borrowed = match self.clips.iter().any(|own| own == name) {
            true => None,
            false => Some(Source::Borrowed(self.find_clip(assets, name)?)),
        };
        let start = |actor: &mut Actor| {
            let own = || actor.clip_names().iter().position(|own| own == name);
            let source = borrowed.clone().or_else(|| own().map(Source::Own))?;
            Some(actor.start(source))
        };
        let results = self.actors.iter_mut().filter_map(start);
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
        let id = candidates.find(|&id| assets.info(id).is_ok_and(|it| it.kind == CLIP));
        let clip = assets.load(id.ok_or_else(|| format!("{name} holds no clip"))?);
        clip.wait().map_err(|error| error.to_string())?;
        Ok(clip)
    }

    pub fn next_clip(&mut self) {
        self.actors.iter_mut().for_each(Actor::start_next);
        self.playing = true;
    }

    /// Holds every clip at `time` seconds.
    pub fn seek(&mut self, time: f32) {
        (self.playing, self.clock) = (false, time.into());
        for actor in &mut self.actors {
            actor.wake();
            actor.seek(time);
        }
    }

    pub fn rest(&mut self) {
        (self.playing, self.clock) = (false, 0.0);
        self.actors.iter_mut().for_each(Actor::rest);
    }

    /// Advances the clips. True if anything moved.
    pub fn animate(&mut self, seconds: f32) -> bool {
        if !self.playing || self.speed == 0.0 {
            return false;
        }
        self.clock += f64::from(seconds * self.speed);
        let advance = |moved, actor: &mut Actor| {
            if !self.clips.is_empty() {
                actor.wake();
            }
            actor.advance(seconds * self.speed) | moved
        };
        self.actors.iter_mut().fold(self.shaders_move, advance)
    }
}
