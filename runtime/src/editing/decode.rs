//! Decodes a texture's blocks on the CPU. The plug-in for Bevy uses it too, and it may change in any release.

use lodestone_formats::texture::{Texture, TextureFormat};

/// The most texels in a block, and the most bytes in a decoded texel.
const BLOCK_TEXELS: usize = 64;
const TEXEL_LEN: usize = 8;

/// One as a half float.
const HALF_ONE: u16 = 0x3c00;

/// The format that [`layer`] decodes this one to, if it can.
pub fn plain_format(format: TextureFormat) -> Option<TextureFormat> {
    use TextureFormat::*;
    match format {
        Rgba8 | Bc1 | Bc2 | Bc3 | Bc4 | Bc5 | Bc7 | Astc(_) => Some(Rgba8),
        Bc6h => Some(Rgba16Float),
        _ => None,
    }
}

/// The size of the share of a texture that its `uv_scale` covers.
pub fn cropped_size(texture: &Texture) -> [u32; 2] {
    let side = |axis: usize| texture.stored_size[axis] as f32 * texture.uv_scale[axis];
    [0, 1].map(|axis| (side(axis).round() as u32).max(1))
}

/// Appends one layer of one mip to `out`, without its padding. `keep` lists the bytes of each
/// decoded texel that are wanted, in their new order.
pub fn layer(texture: &Texture, mip: u32, blocks: &[u8], keep: &[usize], out: &mut Vec<u8>) {
    let format = texture.format;
    let [block_width, block_height] = format.block_size().map(|side| side as usize);
    let texel_len = if format.is_hdr() { 8 } else { 4 };
    let block_pitch = block_width * texel_len;

    // Halving rounds the padded size and the cropped one differently, so each texel takes the
    // stored one that lies under its middle. In mip 0 that is a plain crop.
    let (stored, cropped) = (texture.mip_size(mip), cropped_size(texture));
    let [columns, rows] = [0, 1].map(|axis| {
        let count = (cropped[axis] >> mip).max(1);
        let step = stored[axis] as f32 * texture.uv_scale[axis] / count as f32;
        let nearest = |index: u32| (((index as f32 + 0.5) * step) as u32).min(stored[axis] - 1);
        (0..count).map(|index| nearest(index) as usize).collect::<Vec<_>>()
    });
    let block_len = block_pitch * block_height;
    let starts = columns.iter().map(|x| x / block_width * block_len + x % block_width * texel_len);
    let starts: Vec<usize> = starts.collect();

    // Decode a row of blocks at a time, and pick the texels out of it.
    let (pitch, mut decoded_row) = (texture.row_pitch(mip) as usize, None);
    let mut texels = vec![0; pitch / format.block_len() as usize * block_len];
    for y in rows {
        let row = y / block_height;
        if decoded_row.replace(row) != Some(row) {
            let blocks = blocks[row * pitch..][..pitch].chunks_exact(format.block_len() as usize);
            for (block, texels) in blocks.zip(texels.chunks_exact_mut(block_len)) {
                decode_block(format, block, texels);
            }
        }
        let line = &texels[y % block_height * block_pitch..];
        for start in &starts {
            out.extend(keep.iter().map(|byte| line[start + byte]));
        }
    }
}

/// Fills `texels` as a GPU would, in the [`plain_format`].
fn decode_block(format: TextureFormat, block: &[u8], texels: &mut [u8]) {
    match format {
        TextureFormat::Bc1 => bcdec_rs::bc1(block, texels, 16),
        TextureFormat::Bc2 => bcdec_rs::bc2(block, texels, 16),
        TextureFormat::Bc3 => bcdec_rs::bc3(block, texels, 16),
        TextureFormat::Bc7 => bcdec_rs::bc7(block, texels, 16),
        TextureFormat::Bc4 | TextureFormat::Bc5 => {
            let mut planes = [[0; 16]; 2];
            for (half, plane) in block.chunks_exact(8).zip(&mut planes) {
                bcdec_rs::bc4(half, plane, 4, false);
            }
            for (index, texel) in texels.chunks_exact_mut(4).enumerate() {
                texel.copy_from_slice(&[planes[0][index], planes[1][index], 0, 255]);
            }
        }
        TextureFormat::Bc6h => {
            let mut halves = [[0; 3]; 16];
            bcdec_rs::bc6h_half(block, halves.as_flattened_mut(), 12, false);
            for (texel, [r, g, b]) in texels.chunks_exact_mut(TEXEL_LEN).zip(halves) {
                texel.copy_from_slice(bytemuck::bytes_of(&[r, g, b, HALF_ONE]));
            }
        }
        TextureFormat::Astc(size) => {
            let ([width, height], mut words) = (size.size(), [0; BLOCK_TEXELS]);
            texture2ddecoder::decode_astc_block(block, width as usize, height as usize, &mut words);
            for (texel, [b, g, r, a]) in texels.chunks_exact_mut(4).zip(words.map(u32::to_le_bytes))
            {
                texel.copy_from_slice(&[r, g, b, a]);
            }
        }
        _ => texels.copy_from_slice(block),
    }
}
