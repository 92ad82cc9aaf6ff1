//! Writes DDS files, always with the DX10 header, which alone can say sRGB.

use ddsfile::{
    AlphaMode, Caps2, D3D10ResourceDimension::Texture2D, Dds, FourCC, Header, Header10,
    PixelFormat, PixelFormatFlags,
};
use lodestone_engine::Result;
use lodestone_formats::texture::{Shape, Texture};

use super::refusal;
use crate::decode::container::dds::DXGI_FORMATS;

pub(super) fn write(texture: &Texture, mips: &[&[u8]]) -> Result<Vec<u8>> {
    let known = DXGI_FORMATS.iter().find(|row| row.0 == texture.format);
    let Some(&(_, linear, srgb)) = known else {
        let message = format!("DDS has no format for {}", texture.format);
        return Err(refusal(message).help("name a .ktx2 or .png file"));
    };
    let format = srgb.filter(|_| texture.srgb).unwrap_or(linear);
    let failed = |error| refusal(format!("the DDS file could not be written: {error}"));
    let cube = texture.shape == Shape::Cube;
    let faces = cube.then_some(Caps2::CUBEMAP | Caps2::CUBEMAP_ALLFACES);
    let [width, height] = texture.stored_size;
    let (mip_count, layers) = (Some(texture.mip_count()), Some(texture.layers));
    let mut header =
        Header::new_dxgi(height, width, None, format, mip_count, layers, faces).map_err(failed)?;
    // The crate also flags plain texels as RGB, and some readers then ignore the DX10 header.
    header.spf = PixelFormat {
        flags: PixelFormatFlags::FOURCC,
        fourcc: Some(FourCC(FourCC::DX10)),
        ..PixelFormat::default()
    };
    let alpha = if texture.opaque {
        AlphaMode::Opaque
    } else if texture.premultiplied {
        AlphaMode::PreMultiplied
    } else {
        AlphaMode::Straight
    };
    let elements = if cube { 1 } else { texture.layers };
    let header10 = Some(Header10::new(format, cube, Texture2D, elements, alpha));
    let mut file = Vec::new();
    let headers = Dds { header, header10, data: Vec::new() };
    headers.write(&mut file).map_err(failed)?;

    // DDS stores each layer's whole chain in turn.
    let layers = texture.layers as usize;
    for layer in 0..layers {
        for mip in mips {
            let len = mip.len() / layers;
            file.extend_from_slice(&mip[layer * len..][..len]);
        }
    }
    Ok(file)
}
