//! Which picture of a texture is drawn, and how.

use std::borrow::Cow;

use glam::{BVec2, Vec2, Vec4};
use lodestone_formats::texture::{self, Filter, SpriteFrame};

use crate::{Handle, Texture};

/// One use of a picture. See [`Overlay::sprite`](super::Overlay::sprite).
#[derive(Clone, Debug)]
pub struct SpriteDraw<'a> {
    pub(crate) texture: &'a Handle<Texture>,
    pub(crate) position: Vec2,
    name: Option<Cow<'a, str>>,
    tag: Option<Cow<'a, str>>,
    choice: FrameChoice,
    pub(crate) scale: f32,
    pub(crate) size: Option<Vec2>,
    pub(crate) anchor: Option<Vec2>,
    pub(crate) rotation: f32,
    pub(crate) flip: BVec2,
    pub(crate) tint: Vec4,
    pub(crate) filter: Option<Filter>,
}

#[derive(Clone, Copy, Debug)]
enum FrameChoice {
    Time(f64),
    Number(usize),
    Cell([u32; 2]),
}

impl<'a> SpriteDraw<'a> {
    pub(super) fn new(texture: &'a Handle<Texture>, position: Vec2) -> Self {
        Self {
            texture,
            position,
            name: None,
            tag: None,
            choice: FrameChoice::Time(0.0),
            scale: 1.0,
            size: None,
            anchor: None,
            rotation: 0.0,
            flip: BVec2::FALSE,
            tint: Vec4::ONE,
            filter: None,
        }
    }

    /// Draws this sprite of an atlas, cell of a sheet or slice of a drawing.
    pub fn named(&mut self, name: impl Into<Cow<'a, str>>) -> &mut Self {
        self.name = Some(name.into());
        self
    }

    /// Has [`SpriteDraw::time`] play only the frames of this tag, in its direction.
    pub fn tag(&mut self, tag: impl Into<Cow<'a, str>>) -> &mut Self {
        self.tag = Some(tag.into());
        self
    }

    /// Draws the frame that shows this many seconds after the animation began.
    pub fn time(&mut self, seconds: impl Into<f64>) -> &mut Self {
        self.choice = FrameChoice::Time(seconds.into());
        self
    }

    /// Draws the frame with this number among all of the sprite's, or the last if there are fewer.
    pub fn frame(&mut self, number: usize) -> &mut Self {
        self.choice = FrameChoice::Number(number);
        self
    }

    /// Draws a cell of the grid that the sheet was cut by.
    pub fn cell(&mut self, column: u32, row: u32) -> &mut Self {
        self.choice = FrameChoice::Cell([column, row]);
        self
    }

    /// Sets the target's pixels for each of the source's, also in a nine-slice's borders.
    pub fn scale(&mut self, scale: f32) -> &mut Self {
        self.scale = scale;
        self
    }

    /// Stretches it to this many pixels. A nine-slice keeps its borders, and stretches between them.
    pub fn size(&mut self, size: impl Into<Vec2>) -> &mut Self {
        self.size = Some(size.into());
        self
    }

    /// Replaces its pivot with a share of its untrimmed size: `[0.5, 1.0]` is the middle of its bottom.
    pub fn anchor(&mut self, share: impl Into<Vec2>) -> &mut Self {
        self.anchor = Some(share.into());
        self
    }

    /// Turns it clockwise about its pivot.
    pub fn rotate(&mut self, radians: f32) -> &mut Self {
        self.rotation = radians;
        self
    }

    /// Mirrors it from left to right, or from top to bottom. Its own pivot stays in place.
    pub fn flip(&mut self, x: bool, y: bool) -> &mut Self {
        self.flip = BVec2::new(x, y);
        self
    }

    /// Multiplies its colours and its alpha.
    pub fn tint(&mut self, color: impl Into<Vec4>) -> &mut Self {
        self.tint = color.into();
        self
    }

    /// Sets how it is sampled. By default it is sharp if it was cooked with `filter = "nearest"`, or if
    /// it was stored exactly and is enlarged a whole number of times.
    pub fn filter(&mut self, filter: Filter) -> &mut Self {
        self.filter = Some(filter);
        self
    }

    /// `None` if the texture has no such sprite, tag or cell.
    pub(crate) fn frame_in(&self, texture: &texture::Texture) -> Option<SpriteFrame> {
        let sprite = match &self.name {
            Some(name) => Cow::Borrowed(texture.sprite(name)?),
            None => texture.as_sprite(),
        };
        match (self.choice, &self.tag) {
            (FrameChoice::Time(seconds), Some(tag)) => Some(sprite.tag(tag)?.frame_at(seconds)),
            (FrameChoice::Time(seconds), None) => Some(sprite.frame_at(seconds)),
            (FrameChoice::Number(number), _) => Some(sprite.frame(number)),
            (FrameChoice::Cell([column, row]), _) => sprite.cell(column, row),
        }
    }
}
