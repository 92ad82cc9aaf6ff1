//! What is shown of a texture: its zoom, mip and channel, and which frame of which sprite.

use std::borrow::Cow;

use lodestone_runtime::{
    formats::texture::{Shape, Sprite, Texture},
    glam::Vec2,
    render::TextureView,
};

use crate::cli::texture_options::{TextureChange, ZOOMS};

#[derive(Clone, Debug, Default, PartialEq)]
pub struct TextureControls {
    /// Without its frame and its layer, which follow from the rest.
    pub view: TextureView,
    /// `None` is the source's own.
    pub sprite: Option<String>,
    pub frames: ShownFrames,
    seconds: f64,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub enum ShownFrames {
    /// The texture as it is stored.
    #[default]
    All,
    /// A sprite's frame, or an array's layer.
    One(u32),
    /// The sprite's frames in time, or those of a tag.
    Playing(Option<String>),
}

impl TextureControls {
    /// Plays the texture if it is an animation. A sheet of tiles is better seen whole.
    pub fn play_if_animated(&mut self, texture: &Texture) {
        let sprite = texture.as_sprite();
        if *self == Self::default() && sprite.frames.len() > 1 && sprite.columns == 0 {
            self.frames = ShownFrames::Playing(None);
        }
    }

    /// The chosen sprite, or the source's own if a recook has done away with that.
    pub fn sprite<'a>(&self, texture: &'a Texture) -> Cow<'a, Sprite> {
        let named = self.sprite.as_ref().and_then(|name| texture.sprite(name));
        named.map_or_else(|| texture.as_sprite(), Cow::Borrowed)
    }

    /// How many frames or layers there are to choose from.
    pub fn frame_count(&self, texture: &Texture) -> u32 {
        match texture.shape {
            Shape::Array => texture.layers,
            _ => self.sprite(texture).frames.len() as u32,
        }
    }

    /// The number of the frame or the layer that shows by itself.
    pub fn frame(&self, texture: &Texture) -> Option<u32> {
        match &self.frames {
            ShownFrames::All => None,
            ShownFrames::One(frame) => Some(*frame.min(&(self.frame_count(texture) - 1))),
            ShownFrames::Playing(tag) => {
                let sprite = self.sprite(texture);
                let tagged = tag.as_ref().and_then(|tag| sprite.tag(tag));
                let playback = tagged.unwrap_or_else(|| sprite.playback());
                Some(playback.repeats(0).index_at(self.seconds) as u32)
            }
        }
    }

    pub fn resolved(&self, texture: &Texture) -> TextureView {
        let (mut view, frame) = (self.view, self.frame(texture));
        match texture.shape {
            Shape::Flat => view.frame = frame.map(|at| self.sprite(texture).frame(at as usize)),
            Shape::Array => view.layer = frame,
            _ => {}
        }
        view
    }

    /// Moves the time on. Returns whether that shows another frame.
    pub fn animate(&mut self, texture: &Texture, seconds: f32) -> bool {
        let before = self.frame(texture);
        self.seconds += f64::from(seconds);
        self.frame(texture) != before
    }

    /// Holds an animation at this time.
    pub fn seek(&mut self, seconds: f32) {
        if !matches!(self.frames, ShownFrames::Playing(_)) {
            self.frames = ShownFrames::Playing(None);
        }
        self.seconds = seconds.into();
    }

    pub fn play(&mut self, texture: &Texture, tag: Option<&String>) -> Result<(), String> {
        let sprite = self.sprite(texture);
        if let Some(tag) = tag.filter(|tag| sprite.tag(tag).is_none()) {
            return Err(unknown("tag", tag, sprite.tags.iter().map(|tag| &*tag.name)));
        }
        (self.frames, self.seconds) = (ShownFrames::Playing(tag.cloned()), 0.0);
        Ok(())
    }

    pub fn change(&mut self, texture: &Texture, change: &TextureChange) -> Result<(), String> {
        let below = |what: &str, number: Option<u32>, count: u32| match number {
            Some(number) if number >= count => {
                Err(format!("there is no {what} {number}; choose one from 0 to {}", count - 1))
            }
            _ => Ok(number),
        };
        match change {
            TextureChange::Zoom(zoom) => self.view.zoom = *zoom,
            TextureChange::Center(center) => self.view.center = *center,
            TextureChange::Channel(channel) => self.view.channel = *channel,
            TextureChange::Mip(mip) => self.view.mip = below("mip", *mip, texture.mip_count())?,
            TextureChange::Frame(frame) => {
                let frame = below("frame", *frame, self.frame_count(texture))?;
                self.frames = frame.map_or(ShownFrames::All, ShownFrames::One);
            }
            TextureChange::Sprite(name) => {
                if let Some(name) = name.as_ref().filter(|name| texture.sprite(name).is_none()) {
                    let names = texture.sprites.iter().map(|sprite| &*sprite.name);
                    return Err(unknown("sprite", name, names));
                }
                self.sprite = name.clone();
                self.frames = name.as_ref().map_or(ShownFrames::All, |_| ShownFrames::One(0));
            }
        }
        Ok(())
    }

    /// Slides the picture by `drag`, and enlarges it by `factor` about `pointer`. Both are in pixels, and
    /// the pointer is counted from the middle of the target.
    pub fn steer(
        &mut self,
        texture: &Texture,
        target: [u32; 2],
        drag: Vec2,
        pointer: Vec2,
        factor: f32,
    ) {
        let (zoom, center) = self.resolved(texture).placement(texture, target);
        let new_zoom = (zoom * factor).clamp(*ZOOMS.start(), *ZOOMS.end());
        self.view.zoom = Some(new_zoom);
        self.view.center = Some(center + (pointer - drag) / zoom - pointer / new_zoom);
    }
}

fn unknown<'a>(what: &str, name: &str, names: impl Iterator<Item = &'a str>) -> String {
    let names: Vec<_> = names.take(20).collect();
    if names.is_empty() {
        return format!("there is no {what} `{name}`, nor any other");
    }
    format!("there is no {what} `{name}`; there are {}", names.join(", "))
}
