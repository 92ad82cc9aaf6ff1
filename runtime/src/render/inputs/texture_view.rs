//! Which part of a texture [`DrawList::texture_view`](super::DrawList::texture_view) shows, and how large.

use glam::Vec2;
use lodestone_formats::texture::{Shape, SpriteFrame, Texture};

/// How a texture is shown. By default it is shown whole, as large as fits.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct TextureView {
    /// Pixels of the target for a texel of mip 0, or for a pixel of `frame`.
    pub zoom: Option<f32>,
    /// The texel that lies in the middle of the target, counted from the top left.
    pub center: Option<Vec2>,
    /// One mip, in place of those that suit the zoom.
    pub mip: Option<u32>,
    /// One stored channel as grey, from 0 for red to 3 for alpha.
    pub channel: Option<u8>,
    /// One layer of an array.
    pub layer: Option<u32>,
    /// One frame of a sprite, within its untrimmed box.
    pub frame: Option<SpriteFrame>,
}

impl TextureView {
    /// The zoom and the center at which `texture` is shown in a target of this size.
    pub fn placement(&self, texture: &Texture, target: [u32; 2]) -> (f32, Vec2) {
        let size = self.arrange(texture).1;
        let fitting = (Vec2::from(target.map(|side| side as f32)) / size).min_element();
        (self.zoom.unwrap_or(fitting), self.center.unwrap_or(size / 2.0))
    }

    /// The columns and rows of pictures, and the size of them all in texels.
    pub(crate) fn arrange(&self, texture: &Texture) -> ([u32; 2], Vec2) {
        let size = self.frame.map_or(texture.size, |frame| frame.source_size);
        let size = Vec2::from(size.map(|side| side as f32));
        if texture.shape == Shape::Cube {
            return ([1, 1], size * Vec2::new(4.0, 2.0));
        }
        let layers = if self.layer.is_some() { 1 } else { texture.layers };
        let columns = (layers - 1).isqrt() + 1;
        let grid = [columns, layers.div_ceil(columns)];
        (grid, size * Vec2::from(grid.map(|count| count as f32)))
    }
}
