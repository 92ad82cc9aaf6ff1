//! Writes DDS files, always with the DX10 header, which alone can say sRGB.

use lodestone_engine::Result;
use lodestone_formats::texture::{Shape, Texture};

use super::refusal;
use crate::decode::dds::{DXGI_FORMATS, MAGIC};

pub(super) fn write(texture: &Texture, mips: &[&[u8]]) -> Result<Vec<u8>> {
    let known = DXGI_FORMATS.iter().find(|row| row.0 == texture.format);
    let Some(&(format, linear, srgb)) = known else {
        let message = format!("DDS has no format for {}", texture.format);
        return Err(refusal(message).help("name a .ktx2 or .png file"));
    };
    let cube = texture.shape == Shape::Cube;
    let has_mips = mips.len() > 1;
    let when = |holds: bool, bits: u32| if holds { bits } else { 0 };
    // Caps, height, width, pixel format and mip count, then either a row's or the top mip's length.
    let (flags, pitch) = match format.block_size() {
        [1, 1] => (0x2_1007 | 0x8, texture.row_pitch(0)),
        _ => (0x2_1007 | 0x8_0000, texture.layer_len(0) as u32),
    };
    let [width, height] = texture.stored_size;
    let surface = [124, flags, height, width, pitch, 0, texture.mip_count()];
    let pixel_format = [32, 0x4, u32::from_le_bytes(*b"DX10"), 0, 0, 0, 0, 0];
    let caps = 0x1000 | when(has_mips, 0x40_0008) | when(cube, 0x8);
    let caps = [caps, when(cube, 0xFE00), 0, 0, 0];
    let alpha_mode = match (texture.opaque, texture.premultiplied) {
        (true, _) => 3,
        (_, true) => 2,
        _ => 1,
    };
    let dxgi = srgb.filter(|_| texture.srgb).unwrap_or(linear);
    let elements = if cube { 1 } else { texture.layers };
    let dx10 = [dxgi, 3, when(cube, 0x4), elements, alpha_mode];

    let header = [&surface[..], &[0; 11], &pixel_format, &caps, &dx10].concat();
    let mut file = [MAGIC, bytemuck::cast_slice(&header)].concat();
    let layers = texture.layers as usize;
    for layer in 0..layers {
        for mip in mips {
            let len = mip.len() / layers;
            file.extend_from_slice(&mip[layer * len..][..len]);
        }
    }
    Ok(file)
}
