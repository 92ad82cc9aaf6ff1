//! A placed model, and the clip that it plays.

use lodestone_runtime::{
    Handle, Model,
    animation::{AnimationClip, BoundClip, Player},
    formats::Aabb,
    glam::Mat4,
    render::DrawList,
};

pub struct Actor {
    model: Handle<Model>,
    transform: Mat4,
    /// `None` in the rest pose.
    playback: Option<Playback>,
}

struct Playback {
    /// Its place among the model's clips.
    index: usize,
    clip: BoundClip,
    player: Player,
}

impl Actor {
    /// An actor that carries on from `earlier`, if that showed the same model before a recook.
    pub fn new(model: Handle<Model>, transform: Mat4, earlier: Option<Self>) -> Self {
        let earlier = earlier.filter(|earlier| earlier.model == model);
        let mut actor = Self {
            model,
            transform,
            playback: None,
        };
        if let Some(before) = earlier.and_then(|earlier| earlier.playback) {
            actor.start(before.index, before.player.time());
        }
        actor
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

    /// `None` if the model has no such clip.
    pub fn start_named(&mut self, name: &str) -> Option<()> {
        let index = self.clip_names().iter().position(|known| known == name)?;
        self.start(index, 0.0)
    }

    pub fn start_next(&mut self) {
        let next = self.playback.as_ref().map_or(0, |now| now.index + 1);
        self.start(next, 0.0).or_else(|| self.start(0, 0.0));
    }

    fn start(&mut self, index: usize, time: f32) -> Option<()> {
        let model = self.model.get()?;
        let asset = model.descriptor().clips.get(index)?.asset;
        let clip = model.dependency::<AnimationClip>(asset)?.get()?;
        let clip = clip.bind(model.descriptor()).ok()?;
        let mut player = Player::new(model.descriptor());
        player.play(&clip, 0.0);
        player.seek(time);
        player.advance(0.0);
        self.playback = Some(Playback {
            index,
            clip,
            player,
        });
        Some(())
    }

    /// Plays its clip, or else its first, over and over. False if it has none.
    pub fn advance(&mut self, seconds: f32) -> bool {
        if self.playback.is_none() {
            self.start(0, 0.0);
        }
        let Some(Playback { clip, player, .. }) = &mut self.playback else {
            return false;
        };
        if player.is_finished() {
            player.play(clip, 0.0);
        }
        player.advance(seconds);
        true
    }

    pub fn draw<'a>(&'a self, list: &mut DrawList<'a>) {
        let draw = list.model(&self.model, self.transform);
        if let Some(playback) = &self.playback {
            draw.pose(playback.player.pose());
        }
    }
}
