//! One placed model, and the clip that it plays.

use lodestone_runtime::{
    Handle, Model, PlacedClip,
    animation::{AnimationClip, BoundClip, Player},
    formats::Aabb,
    glam::{Mat4, Vec4},
    render::DrawList,
    statics::StaticBatch,
};

/// A model, with what its scene has given it.
#[derive(PartialEq)]
pub struct Shown {
    pub model: Handle<Model>,
    pub tint: Vec4,
    pub clip: Option<PlacedClip>,
}

pub struct PlacedModel {
    shown: Shown,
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
    /// The one that the scene gives the model, which loops and runs as that says.
    Placed,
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
    /// Places a model, in the clip that its scene gives it. If `earlier` showed the same before a
    /// recook, its clip and its time carry over.
    pub fn new(shown: Shown, transform: Mat4, earlier: Option<Self>) -> Self {
        let earlier = earlier.filter(|earlier| {
            earlier.shown.model == shown.model && earlier.shown.clip == shown.clip
        });
        let mut placed = Self { shown, transform, playback: None };
        if let Some(before) = earlier.and_then(|earlier| earlier.playback)
            && placed.start(before.source).is_ok()
        {
            placed.set_time(before.player.time());
        } else if placed.shown.clip.is_some() {
            placed.ensure_clip();
        }
        placed
    }

    /// The box around its rest pose, unless it shows nothing.
    pub fn bounds(&self) -> Option<Aabb> {
        let bounds = self.shown.model.get()?.descriptor().bounds;
        (!bounds.is_empty()).then(|| bounds.transformed(&self.transform.to_cols_array_2d()))
    }

    pub fn clip_names(&self) -> Vec<String> {
        let model = self.shown.model.get();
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
        let model = self.shown.model.try_get().map_err(|error| error.to_string())?;
        let parts = &model.descriptor().clips;
        let own = |index: Option<usize>| {
            let part = parts.get(index?)?;
            Some((part.name.clone(), model.dependency(part.asset)?, true))
        };
        let placed = self.shown.clip.as_ref().filter(|_| matches!(source, ClipSource::Placed));
        let found = match &source {
            ClipSource::Own(index) => own(Some(*index)),
            ClipSource::Borrowed(clip) => Some((clip.name().into(), clip.clone(), false)),
            ClipSource::Placed => placed.and_then(|placed| match &placed.asset {
                Some(asset) => Some((placed.name.clone(), asset.typed()?, false)),
                None => own(parts.iter().rposition(|part| part.name == placed.name)),
            }),
        };
        let (name, clip, is_own): (String, Handle<AnimationClip>, _) =
            found.ok_or("there is no such clip")?;
        let clip = clip.try_get().map_err(|error| error.to_string())?;
        let clip = clip.with_looping(placed.map_or(clip.is_looping(), |placed| placed.looping));
        let clip = if is_own {
            clip.bind_own(model.descriptor())
        } else {
            clip.bind(model.descriptor()).map_err(|error| error.to_string())?
        };
        let mut player = Player::new(model.descriptor());
        player.set_speed(placed.map_or(1.0, |placed| placed.speed));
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

    /// Starts the clip that its scene gives it, or else its first, unless it has begun one.
    pub fn ensure_clip(&mut self) {
        if self.playback.is_none()
            && (self.shown.clip.is_none() || self.start(ClipSource::Placed).is_err())
        {
            self.start_next();
        }
    }

    pub fn rest(&mut self) {
        self.playback = None;
    }

    /// Shows it as it is after `seconds` of playing.
    pub fn seek(&mut self, seconds: f32) {
        let is_placed = |playback: &Playback| matches!(playback.source, ClipSource::Placed);
        let placed =
            self.shown.clip.as_ref().filter(|_| self.playback.as_ref().is_some_and(is_placed));
        self.set_time(seconds * placed.map_or(1.0, |placed| placed.speed));
    }

    fn set_time(&mut self, time: f32) {
        if let Some(playback) = &mut self.playback {
            playback.player.seek(time);
            playback.player.advance(0.0);
        }
    }

    /// Plays its clip in a loop, unless its scene says otherwise. Returns whether it has a clip that takes any time.
    pub fn advance(&mut self, seconds: f32) -> bool {
        let Some(Playback { source, clip, player, .. }) = &mut self.playback else {
            return false;
        };
        if player.is_finished() {
            if matches!(source, ClipSource::Placed) {
                return false;
            }
            player.play(clip, 0.0);
        }
        player.advance(seconds);
        clip.clip().duration() > 0.0
    }

    pub fn is_posed(&self) -> bool {
        self.playback.is_some()
    }

    pub fn shows(&self, shown: &Shown, transform: Mat4) -> bool {
        self.shown == *shown && self.transform == transform
    }

    pub fn add_to(&self, batch: &mut StaticBatch) {
        batch.model(&self.shown.model, self.transform).tint(self.shown.tint);
    }

    pub fn draw<'a>(&'a self, list: &mut DrawList<'a>) {
        let draw = list.model(&self.shown.model, self.transform).tint(self.shown.tint);
        if let Some(playback) = &self.playback {
            draw.pose(playback.player.pose());
        }
    }
}
