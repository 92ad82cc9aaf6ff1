//! Fits a picture to a size that the GPU takes.

use lodestone_formats::texture::{Shape, Texture, TextureFormat, Wrap};

/// Where a picture lies in a texture whose sides are multiples of the format's block.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Frame {
    /// The texels that show the picture; the rest are padding.
    pub content: [u32; 2],
    pub stored: [u32; 2],
}

impl Frame {
    /// Padding would break an axis that wraps, so such an axis is stretched instead.
    pub fn new(size: [u32; 2], format: TextureFormat, shape: Shape, wrap: [Wrap; 2]) -> Self {
        let mut block = format.block_size();
        if shape == Shape::Cube {
            block = [least_common_multiple(block[0], block[1]); 2];
        }
        let stored = [0, 1].map(|axis| {
            let largest = Texture::MAX_SIZE / block[axis] * block[axis];
            size[axis].next_multiple_of(block[axis]).min(largest)
        });
        let content = [0, 1].map(|axis| match (shape, wrap[axis]) {
            (Shape::Flat | Shape::Array, Wrap::Clamp) => size[axis].min(stored[axis]),
            _ => stored[axis],
        });
        Self { content, stored }
    }

    /// The frame of a cooked texture.
    pub fn of(texture: &Texture) -> Self {
        let stored = texture.stored_size;
        let side = |axis: usize| (stored[axis] as f32 * texture.uv_scale[axis]).round() as u32;
        let content = [side(0), side(1)];
        Self { content, stored }
    }

    pub fn uv_scale(&self) -> [f32; 2] {
        [0, 1].map(|axis| self.content[axis] as f32 / self.stored[axis] as f32)
    }

    /// The texels of a mip of `size` that show the picture.
    pub fn content_of(&self, size: [u32; 2]) -> [u32; 2] {
        [0, 1].map(|axis| (size[axis] * self.content[axis] / self.stored[axis]).max(1))
    }
}

fn least_common_multiple(a: u32, b: u32) -> u32 {
    let mut multiple = a;
    while !multiple.is_multiple_of(b) {
        multiple += a;
    }
    multiple
}
