//! Measures what encoding did to a texture's top mip.
//!
//! Decoding every block again would slow a cook by a sixth, so a large picture is judged by a sample:
//! one block, at random, from each of many equal runs.

use lodestone_formats::texture::{Channels, Texture, TextureFormat};

use super::{
    decode,
    mips::Frame,
    picture::{Bytes4, Picture},
};
use crate::Result;

/// A picture with up to this many blocks is measured whole.
const LEAST_BLOCKS: usize = 4096;
const MOST_BLOCKS: usize = 32_768;

/// Some blocks of a mip, as they were before encoding.
pub(super) struct Sample {
    /// Each block's number, counted row by row.
    blocks: Vec<usize>,
    /// Those blocks, one under the other.
    pub strip: Picture<Bytes4>,
}

impl Sample {
    pub fn of(top: &Picture<Bytes4>, texture: &Texture) -> Self {
        let [width, height] = texture.format.block_size();
        let [columns, rows] = texture.format.blocks(top.size).map(|it| it as usize);
        let all = columns * rows;
        let count = (all / 16).clamp(LEAST_BLOCKS, MOST_BLOCKS).min(all);
        let blocks = (0..count).map(|run| {
            let (start, end) = (run * all / count, (run + 1) * all / count);
            // A fixed place in each run would see one column of a tiled picture.
            let draw = (run as u64).wrapping_mul(0x9E37_79B9_7F4A_7C15) >> 32;
            start + ((draw * (end - start) as u64) >> 32) as usize
        });
        let blocks: Vec<_> = blocks.collect();
        let mut texels = Vec::with_capacity(count * (width * height) as usize);
        for block in &blocks {
            let (x, y) = (block % columns, block / columns);
            for row in 0..height as usize {
                let row = top.row(y * height as usize + row);
                texels.extend_from_slice(&row[x * width as usize..][..width as usize]);
            }
        }
        let size = [width, height * count as u32];
        let strip = Picture { size, texels };
        Self { blocks, strip }
    }

    /// The mean squared error of the sampled blocks of `encoded`, without the padding.
    ///
    /// Where `alpha_covers`, the colour of a clear texel is free to change.
    pub fn squared_error(
        &self,
        texture: &Texture,
        encoded: &[u8],
        alpha_covers: bool,
    ) -> Result<f32> {
        let len = texture.format.block_len() as usize;
        let blocks = self.blocks.iter();
        let blocks = blocks.map(|block| &encoded[block * len..][..len]);
        let blocks = blocks.collect::<Vec<_>>().concat();
        let seen = decode::cooked(texture, self.strip.size, &blocks)?;
        // Each channel in use: where it was, and where a sampler finds it.
        let channels: &[(usize, usize)] = match texture.channels {
            Channels::R => &[(0, 0)],
            Channels::NormalRg => &[(0, 0), (1, 1)],
            Channels::NormalRa => &[(0, 0), (1, 3)],
            Channels::Rgba if texture.format == TextureFormat::Bc5 => &[(0, 0), (1, 1)],
            Channels::Rgba if texture.opaque => &[(0, 0), (1, 1), (2, 2)],
            Channels::Rgba => &[(0, 0), (1, 1), (2, 2), (3, 3)],
        };

        let [width, height] = texture.format.block_size().map(|it| it as usize);
        let columns = texture.format.blocks(texture.stored_size)[0] as usize;
        let content = Frame::of(texture).content.map(|it| it as usize);
        let (mut sum, mut count) = (0, 0);
        let rows = self
            .strip
            .texels
            .chunks(width)
            .zip(seen.texels.chunks(width));
        for (row, (before, after)) in rows.enumerate() {
            let block = self.blocks[row / height];
            let (x, y) = (
                block % columns * width,
                block / columns * height + row % height,
            );
            let shown = match y < content[1] {
                true => content[0].saturating_sub(x),
                false => 0,
            };
            for (before, after) in before.iter().zip(after).take(shown) {
                let is_hidden = |from: usize| alpha_covers && before[3] == 0 && from != 3;
                for &(from, to) in channels.iter().filter(|&&(from, _)| !is_hidden(from)) {
                    sum += u64::from(before[from].abs_diff(after[to])).pow(2);
                    count += 1;
                }
            }
        }
        Ok((sum as f64 / f64::from(count.max(1))) as f32)
    }
}
