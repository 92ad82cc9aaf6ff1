//! A texture's sprites, in the terms of Bevy's `Sprite` and `ImageNode`.

use std::borrow::Cow;

use bevy::{image::TextureAtlasLayout, prelude::*};
use lodestone_runtime::formats::texture::{Sprite, SpriteFrame, Texture};

/// The label of a texture's [`SpriteSheet`].
pub(crate) const SHEET: &str = "sheet";
/// The label of its `TextureAtlasLayout`.
pub(crate) const LAYOUT: &str = "layout";

/// The frames, tags and slices of a drawing, a sheet or an atlas. Load it as `NAME#sheet`.
#[derive(Asset, TypePath, Clone, Debug)]
pub struct SpriteSheet(pub(crate) Texture);

impl SpriteSheet {
    /// The source itself: an animation's frames, a sheet's cells, or else the whole picture.
    pub fn whole(&self) -> Cow<'_, Sprite> {
        self.0.as_sprite()
    }

    /// A sprite of an atlas, or a named cell.
    pub fn sprite(&self, name: &str) -> Option<&Sprite> {
        self.0.sprite(name)
    }

    /// All that have names, in the order of those.
    pub fn sprites(&self) -> &[Sprite] {
        &self.0.sprites
    }

    /// The frames of [`SpriteSheet::whole`], or in an atlas those of each sprite in turn.
    pub(crate) fn layout(&self) -> TextureAtlasLayout {
        let size = lodestone_runtime::editing::decode::cropped_size(&self.0);
        let is_atlas = self.0.own_sprite.is_none() && !self.sprites().is_empty();
        let whole = [self.whole().into_owned()];
        let sprites = if is_atlas { self.sprites() } else { &whole };
        let frames = sprites.iter().flat_map(|sprite| &sprite.frames);
        let textures = frames.map(|frame| frame.rect().as_urect()).collect();
        TextureAtlasLayout { size: size.into(), textures }
    }
}

/// What Bevy needs to draw a frame where its untrimmed picture would be.
pub trait BevyFrame {
    /// For `Sprite::rect` and `ImageNode::rect`.
    fn rect(&self) -> Rect;

    /// For `Sprite::custom_size`, in the source's pixels.
    fn custom_size(&self) -> Vec2;

    /// For `Anchor`. It puts the pivot, or else the middle of the untrimmed picture, at the entity.
    fn anchor(&self) -> Vec2;
}

impl BevyFrame for SpriteFrame {
    fn rect(&self) -> Rect {
        let origin = UVec2::from(self.origin).as_vec2();
        Rect::from_corners(origin, origin + UVec2::from(self.size).as_vec2())
    }

    fn custom_size(&self) -> Vec2 {
        UVec2::from(self.trim_size).as_vec2()
    }

    fn anchor(&self) -> Vec2 {
        let middle = UVec2::from(self.source_size).as_vec2() / 2.0;
        let pivot = self.pivot.map_or(middle, Vec2::from) - UVec2::from(self.trim_origin).as_vec2();
        // Bevy measures from the middle of what is drawn, with Y up.
        (pivot / self.custom_size().max(Vec2::ONE) - 0.5) * Vec2::new(1.0, -1.0)
    }
}
