//! Writes KTX2 files.

use std::borrow::Cow;

use ktx2::{ColorModel, Header, Index, LevelIndex, SupercompressionScheme, dfd};
use lodestone_engine::Result;
use lodestone_formats::texture::{Channels, Role, Shape, Texture, TextureFormat};
use rayon::prelude::*;

use super::refusal;
use crate::decode::container::ktx::vulkan_format;

/// A file is compressed whenever it is made, so this must stay far quicker than encoding.
const ZSTD_LEVEL: i32 = 9;

/// The `VkFormat`, if the texels have one, their data format descriptor, and the size of their type.
fn describe(texture: &Texture) -> Result<(Option<ktx2::Format>, dfd::Basic, u32)> {
    let is_uastc = texture.format == TextureFormat::Uastc;
    // UASTC has the blocks' size, the flags and the one sample of BC7.
    let like = if is_uastc { TextureFormat::Bc7 } else { texture.format };
    let no_format = || refusal(format!("KTX2 has no format for {}", texture.format));
    let format = vulkan_format(like, texture.srgb).ok_or_else(no_format)?;
    let (mut basic, type_size) =
        dfd::Basic::from_format_with(format, texture.premultiplied, None, None, None)
            .map_err(|_| no_format())?;
    if !matches!(texture.role, Role::Color | Role::Hdr) {
        // Numbers have no primaries.
        basic.color_primaries = None;
    }
    if is_uastc {
        const RGB: u8 = 0;
        const RGBA: u8 = 3;
        basic.color_model = Some(ColorModel::UASTC);
        basic.sample_information[0].channel_type = if texture.opaque { RGB } else { RGBA };
    }
    Ok((Some(format).filter(|_| !is_uastc), basic, type_size))
}

pub(super) fn write(texture: &Texture, mips: &[&[u8]], has_zstd: bool) -> Result<Vec<u8>> {
    let (format, basic, type_size) = describe(texture)?;
    let stored = mips.par_iter().map(|&mip| {
        if !has_zstd {
            return Ok(Cow::Borrowed(mip));
        }
        let frame = zstd::bulk::compress(mip, ZSTD_LEVEL).map(Cow::Owned);
        frame.map_err(|error| refusal(format!("a mip could not be compressed: {error}")))
    });
    let stored = stored.collect::<Result<Vec<_>>>()?;
    let block = dfd::Block::Basic(basic).to_vec();
    let descriptor = [&(block.len() as u32 + 4).to_le_bytes()[..], &block].concat();

    let mut pairs = Vec::new();
    let swizzle = (texture.channels == Channels::NormalRa).then_some("KTXswizzle\0ra01\0");
    let [width, height] =
        [0, 1].map(|axis| (texture.stored_size[axis] as f32 * texture.uv_scale[axis]).round());
    let is_padded = texture.uv_scale != [1.0; 2];
    let picture = is_padded.then(|| format!("LodestonePictureSize\0{width}x{height}\0"));
    for pair in swizzle.into_iter().chain(["KTXwriter\0Lodestone\0"]).chain(picture.as_deref()) {
        pairs.extend((pair.len() as u32).to_le_bytes());
        pairs.extend(pair.as_bytes());
        pairs.resize(pairs.len().next_multiple_of(4), 0);
    }

    let descriptor_offset = Header::LENGTH + mips.len() * LevelIndex::LENGTH;
    let header = Header {
        format,
        type_size,
        pixel_width: texture.stored_size[0],
        pixel_height: texture.stored_size[1],
        pixel_depth: 0,
        layer_count: if texture.shape == Shape::Array { texture.layers } else { 0 },
        face_count: if texture.shape == Shape::Cube { 6 } else { 1 },
        level_count: texture.mip_count(),
        supercompression_scheme: has_zstd.then_some(SupercompressionScheme::Zstandard),
        index: Index {
            dfd_byte_offset: descriptor_offset as u32,
            dfd_byte_length: descriptor.len() as u32,
            kvd_byte_offset: (descriptor_offset + descriptor.len()) as u32,
            kvd_byte_length: pairs.len() as u32,
            sgd_byte_offset: 0,
            sgd_byte_length: 0,
        },
    };
    let mut file = header.as_bytes().to_vec();
    file.resize(descriptor_offset, 0);
    file.extend(descriptor);
    file.extend(pairs);
    // KTX2 stores the smallest mip first, and lists the largest first.
    for (mip, bytes) in stored.iter().enumerate().rev() {
        let alignment = if has_zstd { 1 } else { texture.format.block_len() as usize };
        file.resize(file.len().next_multiple_of(alignment), 0);
        let level = LevelIndex {
            byte_offset: file.len() as u64,
            byte_length: bytes.len() as u64,
            uncompressed_byte_length: mips[mip].len() as u64,
        };
        let place = Header::LENGTH + mip * LevelIndex::LENGTH;
        file[place..][..LevelIndex::LENGTH].copy_from_slice(&level.as_bytes());
        file.extend_from_slice(bytes);
    }
    Ok(file)
}
