//! A small game: a miner walks on voxels, digs, and goes from one level to the next. The last is a temple
//! of meshes, whose keeper finds his own way through it.
//!
//! [`Game`] is all of it. `main.rs` gives that a window or a canvas.

mod audio;
mod door;
mod ground;
mod hud;
mod keeper;
mod level;
mod miner;

use lodestone_runtime::{
    Assets, Change, Handle, Model, Scene, glam::UVec2, gpu::Textures, render::Renderer, wgpu,
};

use crate::{audio::Audio, hud::Hud};
pub use crate::{audio::Mixer, ground::Ground, keeper::Keeper, level::Level, miner::Miner};

/// Any failure ends the game with its message.
pub type Result<T> = std::result::Result<T, Box<dyn std::error::Error>>;

/// The cooked platforms, best first: folders, or in a browser addresses beside the page.
pub const PLATFORMS: [(Textures, &str); 2] =
    [(Textures::Bc, "assets-built/desktop"), (Textures::Astc, "assets-built/mobile")];

pub const FIRST_SCENE: &str = "showcase.scene.toml";

/// What the player holds down.
#[derive(Clone, Copy, Debug, Default)]
pub struct Input {
    /// 1 is forward and −1 back.
    pub walk: f32,
    /// 1 is left and −1 right.
    pub turn: f32,
    pub jump: bool,
    pub dig: bool,
}

pub struct Game {
    assets: Assets,
    hud: Hud,
    miner: Handle<Model>,
    pickaxe: Handle<Model>,
    scene: Handle<Scene>,
    /// `None` until the three handles are ready.
    level: Option<Level>,
    /// `None` while nothing can play it.
    audio: Option<Audio>,
}

impl Game {
    /// Starts to load a level.
    pub fn new(assets: &Assets, scene: &str) -> Self {
        Self {
            assets: assets.clone(),
            hud: Hud {
                font: assets.load("ui/lantern.ttf"),
                sprites: assets.load("ui/hud.texture.toml"),
            },
            miner: assets.load("miner.glb"),
            pickaxe: assets.load("props/pickaxe.fbx"),
            scene: assets.load(scene),
            level: None,
            audio: None,
        }
    }

    /// Starts the music and the footsteps, which a sound device then takes from the mixer.
    pub fn start_sound(&mut self) -> Mixer {
        let (audio, mixer) = Audio::new(&self.assets);
        self.audio = Some(audio);
        mixer
    }

    /// Runs one frame.
    pub fn update(&mut self, input: Input, seconds: f32) -> Result<()> {
        for event in self.assets.update() {
            if let Change::ReloadFailed(error) = event.change {
                eprintln!("{error}");
            }
        }

        if let Some(level) = &mut self.level {
            if let Some(next) = level.update(input, seconds)? {
                // What both levels use is still loaded when the next one asks for it.
                self.scene = self.assets.load(&next);
                self.level = None;
            }
        } else if let (Some(_), Some(_), Some(_)) =
            (self.scene.poll()?, self.miner.poll()?, self.pickaxe.poll()?)
        {
            let miner = Miner::new(&self.miner, &self.pickaxe)?;
            self.level = Some(Level::new(&self.assets, &self.scene, miner)?);
        }
        if let Some(audio) = &mut self.audio {
            audio.update(self.level.as_ref().is_some_and(|level| level.miner.has_stepped()))?;
        }
        Ok(())
    }

    /// Draws one frame and submits it.
    pub fn draw(&mut self, renderer: &mut Renderer, target: &wgpu::TextureView) -> Result<()> {
        let gpu = self.assets.gpu().ok_or("the assets are on no GPU")?;
        let mut encoder = gpu.device().create_command_encoder(&Default::default());
        let size = UVec2::new(target.texture().width(), target.texture().height()).as_vec2();
        let progress = self.level().is_none().then(|| self.progress());
        let overlay = self.hud.overlay(self.scene.name(), progress, size);
        if let Some(level) = self.level.as_mut().filter(|level| level.has_begun()) {
            let mut list = level.draw_list();
            renderer.render(&self.assets, list.overlay(&overlay), &mut encoder, target)?;
        } else {
            renderer.render_overlay(&self.assets, &overlay, &mut encoder, target)?;
        }
        gpu.queue().submit([encoder.finish()]);
        Ok(())
    }

    /// The name of the scene that is loading or being played.
    pub fn scene(&self) -> &str {
        self.scene.name()
    }

    /// The level, once it can be played.
    pub fn level(&mut self) -> Option<&mut Level> {
        self.level.as_mut().filter(|level| level.has_begun())
    }

    /// Whether the level can be played, and nothing more is on its way.
    pub fn is_settled(&self) -> bool {
        let is_whole = |level: &Level| level.has_begun() && level.ground.is_settled();
        self.level.as_ref().is_some_and(is_whole) && self.assets.is_settled()
    }

    /// How far loading has come: the first half is the scene, and the second its world's chunks.
    pub fn progress(&self) -> f32 {
        match &self.level {
            None => self.scene.progress().fraction() / 2.0,
            Some(level) => {
                0.5 + level.ground.world().map_or(0.0, |world| world.progress().fraction()) / 2.0
            }
        }
    }
}
