//! Measures what resampling and encoding did to a texture's top mip.
//!
//! Decoding every block again would slow a cook by a sixth, so a large picture is judged by a sample.

use glam::Vec4;
use lodestone_engine::Result;
use lodestone_formats::texture::{Channels, Texture, TextureFormat};

use crate::{
    decode,
    picture::{Bytes4, Picture, frame::Frame, resample::wrapped, scattered},
};

/// A picture with up to this many blocks is measured whole.
const LEAST_BLOCKS: usize = 4096;
const MOST_BLOCKS: usize = 32_768;

/// The most texels of a source that a resampled texture is compared with.
const MOST_PROBES: usize = 1 << 16;

/// The differences between some texels and what a sampler gives for them, in 8-bit levels.
#[derive(Clone, Copy, Default)]
pub(crate) struct Loss {
    squares: f64,
    count: u64,
    pub worst: f32,
}

impl Loss {
    pub fn squared_error(self) -> f32 {
        (self.squares / self.count.max(1) as f64) as f32
    }

    pub fn psnr(self) -> f32 {
        10.0 * (255.0 * 255.0 / self.squared_error()).log10()
    }

    pub fn plus(self, other: Self) -> Self {
        Self {
            squares: self.squares + other.squares,
            count: self.count + other.count,
            worst: self.worst.max(other.worst),
        }
    }

    /// Where `alpha_covers`, the colour of a clear texel is free to change.
    fn add(&mut self, before: Bytes4, after: [f32; 4], texture: &Texture, alpha_covers: bool) {
        // Each channel in use: where it was, and where a sampler finds it.
        let channels: &[(usize, usize)] = match texture.channels {
            Channels::R => &[(0, 0)],
            Channels::NormalRg => &[(0, 0), (1, 1)],
            Channels::NormalRa => &[(0, 0), (1, 3)],
            Channels::Rgba if texture.format == TextureFormat::Bc5 => &[(0, 0), (1, 1)],
            Channels::Rgba if texture.opaque => &[(0, 0), (1, 1), (2, 2)],
            Channels::Rgba if alpha_covers && before[3] == 0 => &[(3, 3)],
            _ => &[(0, 0), (1, 1), (2, 2), (3, 3)],
        };
        for &(from, to) in channels {
            let error = (f32::from(before[from]) - after[to]).abs();
            self.squares += f64::from(error * error);
            self.worst = self.worst.max(error);
        }
        self.count += channels.len() as u64;
    }
}

/// Some texels of a source that is about to be resampled.
#[derive(Default)]
pub(crate) struct Probes {
    /// Each one's centre, as a share of the picture's width and height.
    places: Vec<[f32; 2]>,
    pub texels: Vec<Bytes4>,
}

impl Probes {
    /// This picture's share of the probes of a source that has `all_texels`.
    pub fn of(picture: &Picture<Bytes4>, all_texels: usize) -> Self {
        let (width, len) = (picture.width(), picture.texels.len());
        let probe = |index: usize| {
            let place = [index % width, index / width];
            let share = |axis: usize| (place[axis] as f32 + 0.5) / picture.size[axis] as f32;
            ([share(0), share(1)], picture.texels[index])
        };
        let count = (MOST_PROBES * len).div_ceil(all_texels);
        let (places, texels) = scattered(count, len).map(probe).unzip();
        Self { places, texels }
    }

    pub fn is_empty(&self) -> bool {
        self.texels.is_empty()
    }

    /// Adds the probes of a sprite that fills a rectangle of an atlas.
    pub fn add_placed(&mut self, sprite: Self, origin: [u32; 2], size: [u32; 2], atlas: [u32; 2]) {
        self.places.extend(sprite.places.into_iter().map(|place| {
            [0, 1].map(|axis| {
                (origin[axis] as f32 + place[axis] * size[axis] as f32) / atlas[axis] as f32
            })
        }));
        self.texels.extend(sprite.texels);
    }

    /// Compares each probe with what a sampler finds at its place in one layer of the top mip.
    pub fn loss(
        &self,
        texture: &Texture,
        encoded: &[u8],
        alpha_covers: bool,
        nearest: bool,
    ) -> Result<Loss> {
        let seen = decode::cooked(texture, texture.stored_size, encoded)?;
        let content = Frame::of(texture).content;
        let texel = |place: [f32; 2]| {
            let [x, y] = [0, 1].map(|axis| {
                let index = place[axis].floor() as i64;
                wrapped(index, content[axis], texture.sampling.wrap[axis]) as u32
            });
            Vec4::from(seen.at(x, y).map(f32::from))
        };
        let bilinear = |place: [f32; 2]| {
            let [x, y] = place.map(|at| at - 0.5);
            let row = |y: f32| texel([x, y]).lerp(texel([x + 1.0, y]), x - x.floor());
            row(y).lerp(row(y + 1.0), y - y.floor())
        };
        let mut loss = Loss::default();
        for (place, &before) in self.places.iter().zip(&self.texels) {
            let place = [0, 1].map(|axis| place[axis] * content[axis] as f32);
            let after = if nearest { texel(place) } else { bilinear(place) };
            loss.add(before, after.into(), texture, alpha_covers);
        }
        Ok(loss)
    }
}

/// Some blocks of a mip, as they were before encoding.
pub(crate) struct BlockSample {
    /// Each block's number, counted row by row.
    blocks: Vec<usize>,
    /// Those blocks, one under the other.
    pub strip: Picture<Bytes4>,
}

impl BlockSample {
    /// All of the blocks if `is_whole`, which the worst error needs.
    pub fn of(top: &Picture<Bytes4>, texture: &Texture, is_whole: bool) -> Self {
        let [width, height] = texture.format.block_size();
        let [columns, rows] = texture.format.blocks(top.size).map(|count| count as usize);
        let all = columns * rows;
        let count =
            if is_whole { all } else { (all / 16).clamp(LEAST_BLOCKS, MOST_BLOCKS).min(all) };
        let blocks: Vec<_> = scattered(count, all).collect();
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

    /// Compares the sampled blocks with those of `encoded`, without the padding.
    pub fn loss(&self, texture: &Texture, encoded: &[u8], alpha_covers: bool) -> Result<Loss> {
        let len = texture.format.block_len() as usize;
        let blocks = self.blocks.iter().map(|block| &encoded[block * len..][..len]);
        let blocks = blocks.collect::<Vec<_>>().concat();
        let seen = decode::cooked(texture, self.strip.size, &blocks)?;
        let [width, height] = texture.format.block_size().map(|side| side as usize);
        let columns = texture.format.blocks(texture.stored_size)[0] as usize;
        let content = Frame::of(texture).content.map(|side| side as usize);
        let mut loss = Loss::default();
        let rows = self.strip.texels.chunks(width).zip(seen.texels.chunks(width));
        for (row, (before, after)) in rows.enumerate() {
            let block = self.blocks[row / height];
            let (x, y) = (block % columns * width, block / columns * height + row % height);
            let shown = if y < content[1] { content[0].saturating_sub(x) } else { 0 };
            for (&before, after) in before.iter().zip(after).take(shown) {
                loss.add(before, after.map(f32::from), texture, alpha_covers);
            }
        }
        Ok(loss)
    }
}
