//! One placed model, and the clip that it plays.

use lodestone_runtime::{
    Handle, Model,
    animation::{AnimationClip, BoundClip, Player},
    formats::Aabb,
    glam::Mat4,
    render::DrawList,
    statics::StaticBatch,
};

pub struct PlacedModel {
    model: Handle<Model>,
    transform: Mat4,
    /// `None` in the rest pose.
    playback: Option<Playback>,
}

/// Where a clip comes from.
#[derive(Clone)]
pub enum ClipSource {
    /// A place among the model's own clips.
    Own(usize),
    /// Another file's clip, which finds its bones by name.
    Borrowed(Handle<AnimationClip>),
}

struct Playback {
    source: ClipSource,
    name: String,
    clip: BoundClip,
    player: Player,
}

/// How far a clip has come.
pub struct Playhead<'a> {
    pub clip: &'a str,
    pub time: f32,
    pub duration: f32,
}

impl PlacedModel {
    /// Places `model`. If `earlier` showed the same model before a recook, its clip and its time
    /// carry over.
    pub fn new(model: Handle<Model>, transform: Mat4, earlier: Option<Self>) -> Self {
        let earlier = earlier.filter(|earlier| earlier.model == model);
        let mut placed = Self { model, transform, playback: None };
        if let Some(before) = earlier.and_then(|earlier| earlier.playback)
            && placed.start(before.source).is_ok()
        {
            placed.seek(before.player.time());
        }
        placed
    }

    /// The box around its rest pose, unless it shows nothing.
    pub fn bounds(&self) -> Option<Aabb> {
        let bounds = self.model.get()?.descriptor().bounds;
        (!bounds.is_empty()).then(|| bounds.transformed(&self.transform.to_cols_array_2d()))
    }

    pub fn clip_names(&self) -> Vec<String> {
        let model = self.model.get();
        let clips = model.iter().flat_map(|model| &model.descriptor().clips);
        clips.map(|clip| clip.name.clone()).collect()
    }

    pub fn playhead(&self) -> Option<Playhead<'_>> {
        self.playback.as_ref().map(|playback| Playhead {
            clip: &playback.name,
            time: playback.player.time(),
            duration: playback.clip.clip().duration(),
        })
    }

    /// Starts a clip from its beginning. On failure, what played before goes on.
    pub fn start(&mut self, source: ClipSource) -> Result<(), String> {
        let model = self.model.try_get().map_err(|error| error.to_string())?;
        let (name, clip) = match &source {
            ClipSource::Own(index) => {
                let part = model.descriptor().clips.get(*index);
                let clip = part.and_then(|part| model.dependency(part.asset));
                let (part, clip) = part.zip(clip).ok_or("there is no such clip")?;
                (part.name.clone(), clip)
            }
            ClipSource::Borrowed(clip) => (clip.name().into(), clip.clone()),
        };
        let clip = clip.try_get().map_err(|error| error.to_string())?;
        let clip = clip.bind(model.descriptor());
        let clip = clip.map_err(|error| error.to_string())?;
        let mut player = Player::new(model.descriptor());
        player.play(&clip, 0.0);
        player.advance(0.0);
        self.playback = Some(Playback { source, name, clip, player });
        Ok(())
    }

    /// Starts the next of its own clips, if it has any.
    pub fn start_next(&mut self) {
        let next = match self.playback.as_ref().map(|playback| &playback.source) {
            Some(ClipSource::Own(index)) => index + 1,
            _ => 0,
        };
        let _ = self.start(ClipSource::Own(next)).or_else(|_| self.start(ClipSource::Own(0)));
    }

    /// Starts its first clip, unless it has begun one.
    pub fn ensure_clip(&mut self) {
        if self.playback.is_none() {
            self.start_next();
        }
    }

    pub fn rest(&mut self) {
        self.playback = None;
    }

    pub fn seek(&mut self, time: f32) {
        if let Some(playback) = &mut self.playback {
            playback.player.seek(time);
            playback.player.advance(0.0);
        }
    }

    /// Plays its clip in a loop. Returns whether it has a clip that takes any time.
    pub fn advance(&mut self, seconds: f32) -> bool {
        let Some(Playback { clip, player, .. }) = &mut self.playback else {
            return false;
        };
        if player.is_finished() {
            player.play(clip, 0.0);
        }
        player.advance(seconds);
        clip.clip().duration() > 0.0
    }

    pub fn is_posed(&self) -> bool {
        self.playback.is_some()
    }

    pub fn shows(&self, model: &Handle<Model>, transform: Mat4) -> bool {
        self.model == *model && self.transform == transform
    }

    pub fn add_to(&self, batch: &mut StaticBatch) {
        batch.model(&self.model, self.transform);
    }

    pub fn draw<'a>(&'a self, list: &mut DrawList<'a>) {
        let draw = list.model(&self.model, self.transform);
        if let Some(playback) = &self.playback {
            draw.pose(playback.player.pose());
        }
    }
}
