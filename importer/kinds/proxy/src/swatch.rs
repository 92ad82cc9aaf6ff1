//! A swatch is a texture at a small size, decoded, with a whole chain of mips.
//!
//! Its bytes are its width and height (4 each), and then the texels of each mip, finest first. A texel is
//! four bytes of [`to_byte`], and its colour is not multiplied by its alpha.

use glam::{Vec2, Vec4};
use lodestone_engine::{Content, Job, Notes, Result, Sharing};
use lodestone_formats::{
    Blob,
    texture::{Texture, Wrap},
};
use lodestone_texture::srgb_to_linear;
use serde::Serialize;

use crate::surface::{from_byte, to_byte};

/// A proxy is scanned by about this many rays across, so a larger texture would add nothing.
const MAX_SIDE: u32 = 256;

/// Makes the swatch of a cooked texture, for a [`Paint`](crate::Paint).
#[derive(Serialize)]
pub struct SwatchJob(pub Content);

impl SwatchJob {
    /// The size of a result's finest mip, and its linear texels, row by row.
    pub fn texels(result: &[u8]) -> ([u32; 2], impl Iterator<Item = [f32; 4]>) {
        let (size, texels) = Swatch::new(result).0[0];
        (size, texels.iter().map(|texel| texel.map(from_byte)))
    }
}

impl Job for SwatchJob {
    const NAME: &'static str = "swatch";
    const VERSION: u32 = 1;
    const SHARING: Sharing = Sharing::Local;

    fn memory(&self) -> u64 {
        8 * self.0.len() as u64
    }

    fn run(self, _: &mut Notes) -> Result<Vec<u8>> {
        let blob = Blob::parse(self.0.bytes())?;
        let texture = Texture::from_blob(&blob)?;
        let fits = |size: [u32; 2]| size.iter().all(|&side| side <= MAX_SIDE);
        let last = texture.mip_count() - 1;
        let mip = (0..last).find(|&mip| fits(texture.mip_size(mip))).unwrap_or(last);
        let (mut size, mut texels) = lodestone_texture::to_rgba8(&blob, mip)?;

        let linear: [f32; 256] = std::array::from_fn(|byte| {
            let value = byte as f32 / 255.0;
            if texture.srgb { srgb_to_linear(value) } else { value }
        });
        for texel in &mut texels {
            let alpha = if texture.opaque { 1.0 } else { f32::from(texel[3]) / 255.0 };
            let divisor = if texture.premultiplied { alpha.max(1e-4) } else { 1.0 };
            let [r, g, b, _] = texel.map(|byte| linear[usize::from(byte)] / divisor);
            *texel = [r, g, b, alpha].map(to_byte);
        }

        let mut swatch = Vec::new();
        loop {
            if fits(size) {
                if swatch.is_empty() {
                    swatch.extend(size.map(u32::to_le_bytes).as_flattened());
                }
                swatch.extend(texels.as_flattened());
            }
            if size == [1, 1] {
                return Ok(swatch);
            }
            texels = halved(size, &texels);
            size = half(size);
        }
    }
}

fn half(size: [u32; 2]) -> [u32; 2] {
    size.map(|side| side.div_ceil(2))
}

fn halved(size: [u32; 2], texels: &[[u8; 4]]) -> Vec<[u8; 4]> {
    let [width, height] = half(size);
    let mean = |index: u32| {
        // Clear texels hardly count, or their colour would tint the leaves between them.
        let mut sum = Vec4::ZERO;
        for corner in 0..4 {
            let x = (index % width * 2 + corner % 2).min(size[0] - 1);
            let y = (index / width * 2 + corner / 2).min(size[1] - 1);
            let texel = Vec4::from(texels[(y * size[0] + x) as usize].map(from_byte));
            sum += texel.with_w(1.0) * texel.w.max(1e-6);
        }
        (sum / sum.w).with_w(sum.w / 4.0).to_array().map(to_byte)
    };
    (0..width * height).map(mean).collect()
}

/// A swatch's size and texels at each mip.
pub(crate) struct Swatch<'a>(Vec<([u32; 2], &'a [[u8; 4]])>);

impl<'a> Swatch<'a> {
    /// # Panics
    ///
    /// If `bytes` are not those of a [`SwatchJob`].
    pub fn new(bytes: &'a [u8]) -> Self {
        let mut size: [u32; 2] = bytemuck::pod_read_unaligned(&bytes[..8]);
        let (mut rest, _) = bytes[8..].as_chunks();
        let mut mips = Vec::new();
        while let Some(texels) = rest.split_off(..(size[0] * size[1]) as usize) {
            mips.push((size, texels));
            size = half(size);
        }
        Self(mips)
    }

    /// The mean over about `area` of UV space around `uv`.
    pub fn sample(&self, uv: Vec2, area: f32, wrap: [Wrap; 2]) -> Vec4 {
        let covered = (area * self.0[0].1.len() as f32) as u32;
        let mip = (covered.max(1).ilog2() / 2) as usize;
        let (size, texels) = self.0[mip.min(self.0.len() - 1)];
        let [x, y] = [0, 1].map(|axis| {
            let share = match wrap[axis] {
                Wrap::Repeat => uv[axis] - uv[axis].floor(),
                Wrap::Clamp => uv[axis],
                Wrap::Mirror => 1.0 - (uv[axis] - 2.0 * (uv[axis] * 0.5).floor() - 1.0).abs(),
            };
            ((share * size[axis] as f32) as u32).min(size[axis] - 1)
        });
        Vec4::from(texels[(y * size[0] + x) as usize].map(from_byte))
    }
}
