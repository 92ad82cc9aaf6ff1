//! GPU texels to pixels.

use bytemuck::Pod;
use ctt_astcenc::Profile;
use half::f16;
use image::DynamicImage;
use lodestone_engine::Result;
use lodestone_formats::{chunk::Rgb9e5, texture::TextureFormat as Format};
use rayon::prelude::*;

use super::encoding::{Encoding, Etc2, SampleType};
use crate::{
    decode::errors::{damaged, unsupported},
    encode::astcenc::{AstcSetup, ldr_profile},
    picture::{Bytes4, Picture},
};

/// Decodes one picture. A lone channel comes out as grey.
pub(crate) fn decode(
    encoding: Encoding,
    srgb: bool,
    size: [u32; 2],
    bytes: &[u8],
) -> Result<DynamicImage> {
    if bytes.len() != encoding.picture_len(size) {
        return Err(damaged("texture", "a mip has the wrong length"));
    }
    let grid = BlockGrid { encoding, size, bytes };
    let signed = matches!(encoding, Encoding::Signed(_));
    let rgba = |decode: fn(&[u8], &mut [u8], usize)| {
        grid.decode(|block, out: &mut [Bytes4]| decode(block, out.as_flattened_mut(), 16))
    };
    let astc = |block, hdr| -> Result<DynamicImage> {
        Ok(if hdr {
            AstcSetup::decoder(block, Profile::HdrRgbLdrA).decode::<[f32; 4]>(size, bytes)?.into()
        } else {
            AstcSetup::decoder(block, ldr_profile(srgb)).decode::<Bytes4>(size, bytes)?.into()
        })
    };
    Ok(match encoding {
        Encoding::Gpu(format) | Encoding::Signed(format) => match format {
            Format::Rgba8 => grid.each(|texel| [texel[0], texel[1], texel[2], texel[3]]).into(),
            Format::Rgba16Float => grid.each(|texel| samples(texel, SampleType::F16)).into(),
            Format::Rgb9e5 => grid.each(rgb9e5).into(),
            Format::Bc1 => rgba(bcdec_rs::bc1).into(),
            Format::Bc2 => rgba(bcdec_rs::bc2).into(),
            Format::Bc3 => rgba(bcdec_rs::bc3).into(),
            Format::Bc7 => rgba(bcdec_rs::bc7).into(),
            Format::Bc4 | Format::Bc5 => grid.decode(|block, out| rgtc(block, signed, out)).into(),
            Format::Uastc => grid.decode(uastc).into(),
            Format::Bc6h => grid.decode(|block, out| bc6h(block, signed, out)).into(),
            Format::Astc(block) | Format::AstcHdr(block) => astc(block.size(), format.is_hdr())?,
            format => return Err(unsupported(format)),
        },
        Encoding::LargeAstc { block, hdr } => astc(block, hdr)?,
        Encoding::OpaqueBc1 => {
            let mut picture = rgba(bcdec_rs::bc1);
            picture.update(|texel| texel[3] = 255);
            picture.into()
        }
        Encoding::Etc2(kind) => grid.decode(|block, out| etc2(block, kind, out)).into(),
        Encoding::Fields { masks, .. } => grid.each(|texel| fields(texel, masks)).into(),
        Encoding::Samples { sample, .. } => {
            let image = DynamicImage::from(grid.each(|texel| samples(texel, sample)));
            match sample {
                SampleType::U16 => image.into_rgba16().into(),
                _ => image,
            }
        }
        Encoding::Rg11B10 => grid.each(rg11b10).into(),
    })
}

struct BlockGrid<'a> {
    encoding: Encoding,
    size: [u32; 2],
    bytes: &'a [u8],
}

impl BlockGrid<'_> {
    /// For encodings whose block is one texel.
    fn each<T: Pod + Send + Sync>(&self, decode: impl Fn(&[u8]) -> T + Sync) -> Picture<T> {
        let len = self.encoding.block().1 as usize;
        let width = self.size[0] as usize;
        Picture::from_fn(self.size, |x, y| {
            decode(&self.bytes[(y as usize * width + x as usize) * len..][..len])
        })
    }

    /// For encodings of 4×4 blocks.
    fn decode<T: Pod + Send + Sync>(&self, decode: impl Fn(&[u8], &mut [T]) + Sync) -> Picture<T> {
        let len = self.encoding.block().1 as usize;
        let mut picture = Picture::zeroed(self.size);
        let width = picture.width();
        let block_rows = self.bytes.par_chunks(width.div_ceil(4) * len);
        let bands = picture.texels.par_chunks_mut(4 * width).zip(block_rows);
        bands.for_each(|(band, blocks)| {
            let mut texels = [T::zeroed(); 16];
            for (left, block) in (0..width).step_by(4).zip(blocks.chunks(len)) {
                decode(block, &mut texels);
                let columns = (width - left).min(4);
                for (row, texels) in band.chunks_mut(width).zip(texels.chunks(4)) {
                    row[left..][..columns].copy_from_slice(&texels[..columns]);
                }
            }
        });
        picture
    }
}

/// BC4 or BC5, by the block's length.
fn rgtc(block: &[u8], signed: bool, out: &mut [Bytes4]) {
    let plane = |half: &[u8]| {
        let mut values = [0.0; 16];
        bcdec_rs::bc4_float(half, &mut values, 4, signed);
        let (scale, offset) = if signed { (127.5, 128.0) } else { (255.0, 0.5) };
        values.map(|value| (value * scale + offset) as u8)
    };
    let red = plane(&block[..8]);
    let (green, blue) = match block.len() {
        8 => (red, red),
        _ => (plane(&block[8..]), [0; 16]),
    };
    for (index, texel) in out.iter_mut().enumerate() {
        *texel = [red[index], green[index], blue[index], 255];
    }
}

fn bc6h(block: &[u8], signed: bool, out: &mut [[f32; 4]]) {
    let mut rgb = [[0.0; 3]; 16];
    bcdec_rs::bc6h_float(block, rgb.as_flattened_mut(), 12, signed);
    for (texel, [r, g, b]) in out.iter_mut().zip(rgb) {
        *texel = [r, g, b, 1.0];
    }
}

/// An invalid block is magenta, as it is in ASTC.
fn uastc(block: &[u8], out: &mut [Bytes4]) {
    let texels = block.as_array().and_then(lodestone_uastc::decode);
    out.copy_from_slice(&texels.unwrap_or([[255, 0, 255, 255]; 16]));
}

fn etc2(block: &[u8], kind: Etc2, out: &mut [Bytes4]) {
    let mut words = [0xFF00_0000; 16];
    let decode = match kind {
        Etc2::Rgb => texture2ddecoder::decode_etc2_rgb_block,
        Etc2::RgbA1 => texture2ddecoder::decode_etc2_rgba1_block,
        Etc2::Rgba => texture2ddecoder::decode_etc2_rgba8_block,
        Etc2::R => texture2ddecoder::decode_eacr_block,
        Etc2::Rg => texture2ddecoder::decode_eacrg_block,
    };
    decode(block, &mut words);
    for (texel, [b, g, r, a]) in out.iter_mut().zip(words.map(u32::to_le_bytes)) {
        *texel = if kind == Etc2::R { [r, r, r, a] } else { [r, g, b, a] };
    }
}

fn word(bytes: &[u8]) -> u32 {
    let highest_first = bytes.iter().rev();
    highest_first.fold(0, |word, &byte| word << 8 | u32::from(byte))
}

fn fields(texel: &[u8], masks: [u32; 4]) -> Bytes4 {
    let word = word(texel);
    let field = |mask: u32, absent: u8| match u64::from(mask) {
        0 => absent,
        most => ((u64::from(word & mask) * 255 + most / 2) / most) as u8,
    };
    let [r, g, b, a] = masks;
    [field(r, 0), field(g, 0), field(b, 0), field(a, 255)]
}

fn samples(texel: &[u8], sample: SampleType) -> [f32; 4] {
    let samples = texel.chunks(if sample == SampleType::F32 { 4 } else { 2 });
    let is_grey = samples.len() == 1;
    let mut values = [0.0, 0.0, 0.0, 1.0];
    for (value, bits) in values.iter_mut().zip(samples.map(word)) {
        *value = match sample {
            SampleType::U16 => bits as f32 / 65_535.0,
            SampleType::F16 => f16::from_bits(bits as u16).to_f32(),
            SampleType::F32 => f32::from_bits(bits),
        };
    }
    if is_grey { [values[0], values[0], values[0], 1.0] } else { values }
}

fn rgb9e5(texel: &[u8]) -> [f32; 4] {
    let [r, g, b] = bytemuck::cast::<u32, Rgb9e5>(word(texel)).rgb();
    [r, g, b, 1.0]
}

fn rg11b10(texel: &[u8]) -> [f32; 4] {
    let word = word(texel);
    // These are half floats without the sign and the lowest bits.
    let halves = [(word & 0x7FF) << 4, (word >> 11 & 0x7FF) << 4, (word >> 22) << 5];
    let [r, g, b] = halves.map(|bits| f16::from_bits(bits as u16).to_f32());
    [r, g, b, 1.0]
}
