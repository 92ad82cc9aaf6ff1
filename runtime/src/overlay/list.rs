//! What is in an overlay.

use glam::{Vec2, Vec3, Vec4};

use super::{SpriteDraw, Text};
use crate::{Font, Handle, Texture};

/// All that is drawn over one frame, in the order of the calls.
#[derive(Debug, Default)]
pub struct Overlay<'a> {
    pub(crate) items: Vec<Item<'a>>,
    pub(crate) background: Option<Vec4>,
}

#[derive(Debug)]
pub(crate) enum Item<'a> {
    Rect { corner: Vec2, size: Vec2, color: Vec4 },
    Sprite(SpriteDraw<'a>),
    Text(Text<'a>, Vec2),
    Glyph { font: &'a Handle<Font>, glyph: u32, origin: Vec2, size: f32, color: Vec4 },
    Line(LineDraw),
}

/// A line in the world. See [`Overlay::line`].
#[derive(Clone, Copy, Debug)]
pub struct LineDraw {
    pub(crate) ends: [Vec3; 2],
    pub(crate) color: Vec4,
    pub(crate) width: f32,
    pub(crate) is_on_top: bool,
}

impl<'a> Overlay<'a> {
    /// An empty overlay.
    pub fn new() -> Self {
        Self::default()
    }

    /// Fills the target before anything else is drawn, in place of what it held.
    pub fn background(&mut self, color: impl Into<Vec4>) -> &mut Self {
        self.background = Some(color.into());
        self
    }

    /// Adds a rectangle from its top left corner. Its edges go to the nearest whole pixels.
    pub fn rect(
        &mut self,
        corner: impl Into<Vec2>,
        size: impl Into<Vec2>,
        color: impl Into<Vec4>,
    ) -> &mut Self {
        let (corner, size, color) = (corner.into(), size.into(), color.into());
        self.items.push(Item::Rect { corner, size, color });
        self
    }

    /// Adds a picture, or [one of its sprites](SpriteDraw::named), with its pivot at `position`. With no
    /// pivot, that is its top left corner before it was trimmed.
    pub fn sprite(
        &mut self,
        texture: &'a Handle<Texture>,
        position: impl Into<Vec2>,
    ) -> &mut SpriteDraw<'a> {
        match self.items.push_mut(Item::Sprite(SpriteDraw::new(texture, position.into()))) {
            Item::Sprite(sprite) => sprite,
            _ => unreachable!("a sprite was pushed"),
        }
    }

    /// Adds text with its top left corner, or its [anchor](Text::anchor), at `position`.
    pub fn text(&mut self, text: Text<'a>, position: impl Into<Vec2>) -> &mut Self {
        self.items.push(Item::Text(text, position.into()));
        self
    }

    /// Adds one glyph by its number, for a game that shapes its own text. `origin` is on the baseline,
    /// and `size` is the pixels in an em.
    pub fn glyph(
        &mut self,
        font: &'a Handle<Font>,
        glyph: u32,
        origin: impl Into<Vec2>,
        size: f32,
        color: impl Into<Vec4>,
    ) -> &mut Self {
        let (origin, color) = (origin.into(), color.into());
        self.items.push(Item::Glyph { font, glyph, origin, size, color });
        self
    }

    /// Adds a line between two points of the world, which what is opaque hides. It takes the camera of
    /// the draw list, so it is left out where there is none.
    pub fn line(&mut self, from: Vec3, to: Vec3, color: impl Into<Vec4>) -> &mut LineDraw {
        let line = LineDraw { ends: [from, to], color: color.into(), width: 1.5, is_on_top: false };
        match self.items.push_mut(Item::Line(line)) {
            Item::Line(line) => line,
            _ => unreachable!("a line was pushed"),
        }
    }

    /// Whether drawing it takes the scene's depth.
    pub(crate) fn reads_depth(&self) -> bool {
        self.items.iter().any(|item| matches!(item, Item::Line(line) if !line.is_on_top))
    }
}

impl LineDraw {
    /// Sets its width in pixels. The default is 1.5.
    pub fn width(&mut self, pixels: f32) -> &mut Self {
        self.width = pixels;
        self
    }

    /// Has it show through the scene.
    pub fn on_top(&mut self) -> &mut Self {
        self.is_on_top = true;
        self
    }
}

/// The opaque, linear colour that a paint program writes as `0xRRGGBB`. `with_w` sets its alpha.
pub fn srgb(hex: u32) -> Vec4 {
    let [_, red, green, blue] = hex.to_be_bytes();
    Vec3::from([red, green, blue].map(super::glyphs::linear_from_srgb)).extend(1.0)
}
