//! Pixels to GPU blocks.
//!
//! Work is cut by place and never by thread, so the bytes do not depend on the number of cores.

mod astc;
pub(crate) mod astcenc;
mod bc4;
mod bc7;
mod distinct;
mod head_start;
mod intel;
mod rdo;
mod uastc;

use half::f16;
use lodestone_engine::{Error, Quality, Result};
use lodestone_formats::{
    chunk::Rgb9e5,
    texture::{Texture, TextureFormat},
};
use rayon::prelude::*;

use self::distinct::{band_rows, encode_band, in_bands};
pub(crate) use self::head_start::HeadStart;
use crate::picture::{Bytes4, Halves4, Picture};

/// How one texture's mips are encoded.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Encoder {
    pub format: TextureFormat,
    pub srgb: bool,
    pub quality: Quality,
    /// Move a normal's X to RGB and its Y to alpha.
    pub normal: bool,
    /// Every alpha is 255, and it is not read back.
    pub opaque: bool,
    /// Wholly opaque and wholly clear blocks must decode to exactly that.
    pub exact_alpha: bool,
    /// The alpha below which BC1 makes a texel clear.
    pub cutoff: f32,
    /// The decibels to give up for blocks that compress better.
    pub rdo: f32,
}

impl Encoder {
    pub fn bytes(&self, mut picture: Picture<Bytes4>, head_start: &HeadStart) -> Result<Vec<u8>> {
        self.arrange(&mut picture);
        match self.format {
            TextureFormat::Rgba8 => return Ok(picture.texels.into_flattened()),
            TextureFormat::Bc4 => return Ok(bc4::encode::<1, 8>(&picture, self)),
            TextureFormat::Bc5 => return Ok(bc4::encode::<2, 16>(&picture, self)),
            _ => {}
        }
        let mut encoded = in_bands(&picture, self.format, |texels| {
            let early = head_start.take(self, &texels).map(Ok);
            early.unwrap_or_else(|| encode_band(texels, self.format, |texels| self.blocks(texels)))
        })?;
        if self.rdo > 0.0 {
            match self.format {
                TextureFormat::Bc7 => bc7::optimize(&picture, self, &mut encoded),
                TextureFormat::Astc(block) => astc::optimize(&picture, block, self, &mut encoded)?,
                _ => {}
            }
        }
        Ok(encoded)
    }

    /// The rows of texels in each band of a picture this wide, if the format takes long enough to be
    /// worth a [`HeadStart`].
    pub fn band_height(&self, width: u32) -> Option<u32> {
        let rows = band_rows(self.format.blocks([width, 1])[0] as usize) as u32;
        let is_slow = matches!(self.format, TextureFormat::Bc7 | TextureFormat::Astc(_));
        is_slow.then_some(rows * self.format.block_size()[1])
    }

    /// Moves channels to where the format keeps them.
    fn arrange(&self, picture: &mut Picture<Bytes4>) {
        if self.normal {
            picture.update(|texel| *texel = [texel[0], texel[0], texel[0], texel[1]]);
        }
    }

    /// The bytes of the blocks that have these texels.
    fn blocks(&self, texels: &[Bytes4]) -> Result<Vec<u8>> {
        match self.format {
            TextureFormat::Bc7 => Ok(bc7::encode(texels, self)),
            TextureFormat::Astc(block) => astc::encode_ldr(texels, block, self),
            TextureFormat::Uastc => Ok(uastc::encode(texels, self.quality)),
            _ => intel::encode_ldr(texels, self),
        }
    }

    pub fn halves(&self, mut picture: Picture<Halves4>) -> Result<Vec<u8>> {
        if self.format == TextureFormat::Rgba16Float {
            return Ok(bytemuck::cast_slice(&picture.texels).to_vec());
        }
        if self.format == TextureFormat::Rgb9e5 {
            let pack = |&[r, g, b, _]: &Halves4| -> Bytes4 {
                bytemuck::cast(Rgb9e5::new([r, g, b].map(f32::from)))
            };
            return Ok(picture.texels.par_iter().map(pack).collect::<Vec<_>>().into_flattened());
        }
        // The compressed formats are unsigned, and would read a sign bit as a huge value.
        let unsigned = |value: f16| {
            if value.is_sign_negative() { f16::ZERO } else { value }
        };
        picture.update(|texel| *texel = texel.map(unsigned));
        in_bands(&picture, self.format, |texels| {
            encode_band(texels, self.format, |texels| match self.format {
                TextureFormat::AstcHdr(block) => astc::encode_hdr(texels, block, self.quality),
                _ => Ok(intel::bc6h(texels, self.quality)),
            })
        })
    }
}

/// Refuses a texture that would not fit in a blob, before the work of encoding it.
pub(crate) fn check_len(texture: &Texture, mips: u32) -> Result<()> {
    let layer_len: u64 = (0..mips).map(|mip| texture.layer_len(mip)).sum();
    if layer_len * u64::from(texture.layers) > u64::from(u32::MAX) {
        let message = format!("as {} it would be over 4 GiB", texture.format);
        let help = "set `max_size`, use a compressed format, or split it";
        return Err(Error::new("texture-too-large", message).help(help));
    }
    Ok(())
}
