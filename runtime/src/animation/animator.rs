//! Plays a model's clips by name, and follows hot reloads.

use glam::Vec3;

use super::{AnimationClip, AnimationEvent, BoundClip, Player, Pose};
use crate::{Error, ErrorKind, Handle, Model, Result};

/// The animation of one character: its model's own clips and any from other files, by name.
///
/// When the model or a clip is hot reloaded, playback goes on with the new version.
///
/// ```
/// # std::env::set_current_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/../tests/format-1")).unwrap();
/// use lodestone_runtime::{Assets, Model, animation::Animator};
///
/// let assets = Assets::open("assets-built/desktop")?;
/// let model = assets.load::<Model>("flag.gltf");
/// model.wait()?;
/// let mut flag = Animator::new(&model)?;
///
/// // Each frame:
/// flag.play("Turn", 0.2)?;
/// let travelled = flag.advance(1.0 / 60.0);
/// for event in flag.events() {
///     println!("{}", event.name());
/// }
/// let tip = flag.pose().bone("Tip");
/// # assert!(tip.is_some());
/// # Ok::<(), lodestone_runtime::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct Animator {
    model: Handle<Model>,
    /// The version of the model that the player and the clips are bound to.
    version: u32,
    player: Player,
    /// A later clip hides an earlier one of its name.
    clips: Vec<NamedClip>,
    playing: Option<usize>,
}

#[derive(Clone, Debug)]
struct NamedClip {
    name: String,
    handle: Handle<AnimationClip>,
    version: u32,
    bound: BoundClip,
    is_own: bool,
    /// What the game has said, which outlasts a reload.
    looping: Option<bool>,
}

impl NamedClip {
    fn new(name: &str, handle: Handle<AnimationClip>, model: &Model, is_own: bool) -> Option<Self> {
        let (version, clip, model) = (handle.version(), handle.get()?, model.descriptor());
        Some(Self {
            name: name.into(),
            version,
            bound: if is_own { clip.bind_own(model) } else { clip.bind_partly(model) },
            handle,
            is_own,
            looping: None,
        })
    }

    fn set_looping(&mut self, looping: bool) {
        self.looping = Some(looping);
        self.bound.set_looping(looping);
    }

    fn is_version_of(&self, other: &Self) -> bool {
        self.name == other.name && self.is_own == other.is_own
    }

    fn all_of(model: &Model) -> impl Iterator<Item = Self> {
        let parts = model.descriptor().clips.iter();
        parts.filter_map(|part| Self::new(&part.name, model.dependency(part.asset)?, model, true))
    }
}

impl Animator {
    /// Holds a model in its rest pose. It fails unless the model is ready.
    pub fn new(model: &Handle<Model>) -> Result<Self> {
        let (version, loaded) = (model.version(), model.try_get()?);
        Ok(Self {
            model: model.clone(),
            version,
            player: Player::new(loaded.descriptor()),
            clips: NamedClip::all_of(&loaded).collect(),
            playing: None,
        })
    }

    /// Gives a name to a clip from another file. It fails unless the clip is ready and
    /// [fits the model](AnimationClip::bind).
    pub fn add_clip(&mut self, name: &str, clip: &Handle<AnimationClip>) -> Result<()> {
        self.follow_reloads();
        let (version, model) = (clip.version(), self.model.try_get()?);
        self.clips.push(NamedClip {
            name: name.into(),
            handle: clip.clone(),
            version,
            bound: clip.try_get()?.bind(model.descriptor())?,
            is_own: false,
            looping: None,
        });
        Ok(())
    }

    /// Fades to a clip, from its beginning. If that is the clip that plays, nothing happens, so a game
    /// can say in every frame what should play. To start it again, [seek](Player::seek) to 0.
    ///
    /// A clip stops at its end unless a rule or [`Animator::set_looping`] makes it loop.
    pub fn play(&mut self, name: &str, fade_seconds: f32) -> Result<()> {
        let found = self.find(name)?;
        if self.playing.replace(found) != Some(found) {
            self.player.play(&self.clips[found].bound, fade_seconds);
        }
        Ok(())
    }

    /// Makes a clip loop or not, whatever the rules said.
    pub fn set_looping(&mut self, name: &str, looping: bool) -> Result<()> {
        let found = self.find(name)?;
        let clip = &mut self.clips[found];
        clip.set_looping(looping);
        self.player.set_looping(clip.bound.clip().name(), looping);
        Ok(())
    }

    /// Whether a clip's author has said that it does not loop.
    pub(super) fn plays_once(&mut self, name: &str) -> Result<bool> {
        let found = self.find(name)?;
        Ok(self.clips[found].bound.clip().reader().plays_once())
    }

    /// Fades to the rest pose.
    pub fn stop(&mut self, fade_seconds: f32) {
        if self.playing.take().is_some() {
            self.player.stop(fade_seconds);
        }
    }

    /// Moves time on, and returns the root motion; see [`Player::advance`].
    pub fn advance(&mut self, seconds: f32) -> Vec3 {
        self.follow_reloads();
        self.player.advance(seconds)
    }

    /// The events that the last [`Animator::advance`] passed; see [`Player::events`].
    pub fn events(&self) -> impl Iterator<Item = AnimationEvent> {
        self.player.events()
    }

    /// The pose as of the last [`Animator::advance`].
    pub fn pose(&self) -> &Pose {
        self.player.pose()
    }

    /// The model.
    pub fn model(&self) -> &Handle<Model> {
        &self.model
    }

    /// Goes on with another model, as after a hot reload: clips keep their names and their times. It fails
    /// unless the model is ready.
    pub fn set_model(&mut self, model: &Handle<Model>) -> Result<()> {
        if self.model != *model {
            model.try_get()?;
            self.model = model.clone();
            self.rebind();
        }
        Ok(())
    }

    /// The names that [`Animator::play`] takes.
    pub fn clips(&self) -> impl Iterator<Item = &str> {
        self.clips.iter().map(|clip| clip.name.as_str())
    }

    /// The name of the clip that was last played, also once it has finished.
    pub fn playing(&self) -> Option<&str> {
        Some(&self.clips[self.playing?].name)
    }

    /// The time within the clip, and whether it has finished.
    pub fn player(&self) -> &Player {
        &self.player
    }

    /// The same, to seek, to set the speed or to adjust the pose.
    pub fn player_mut(&mut self) -> &mut Player {
        &mut self.player
    }

    fn find(&mut self, name: &str) -> Result<usize> {
        self.follow_reloads();
        let found = self.clips.iter().rposition(|clip| clip.name == name);
        found.ok_or_else(|| {
            let known = Vec::from_iter(self.clips());
            let message = format!("it has no clip called `{name}`, only {known:?}");
            Error::new(ErrorKind::NotFound, message).of_asset(self.model.name())
        })
    }

    fn follow_reloads(&mut self) {
        let is_current = |clip: &NamedClip| clip.version == clip.handle.version();
        if self.model.version() != self.version || !self.clips.iter().all(is_current) {
            self.rebind();
        }
    }

    fn rebind(&mut self) {
        let version = self.model.version();
        let Some(model) = self.model.get() else {
            return;
        };
        let added = self.clips.iter().filter(|clip| !clip.is_own);
        let added =
            added.filter_map(|clip| NamedClip::new(&clip.name, clip.handle.clone(), &model, false));
        let mut clips: Vec<_> = NamedClip::all_of(&model).chain(added).collect();
        for new in &mut clips {
            let old = self.clips.iter().rfind(|old| old.is_version_of(new));
            if let Some(looping) = old.and_then(|old| old.looping) {
                new.set_looping(looping);
            }
        }
        let successor = |old: &NamedClip| clips.iter().rposition(|new| new.is_version_of(old));
        self.player.rebind(model.descriptor(), |bound| {
            let mut old = self.clips.iter();
            let old = old.find(|old| old.bound.clip().name() == bound.clip().name())?;
            Some(clips[successor(old)?].bound.clone())
        });
        self.playing = self.playing.and_then(|old| successor(&self.clips[old]));
        (self.clips, self.version) = (clips, version);
    }
}
