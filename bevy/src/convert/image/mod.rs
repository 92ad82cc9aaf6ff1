//! Textures as Bevy's images.

pub(super) mod cube;
mod numbers;
mod shared;

use bevy::{
    asset::RenderAssetUsages,
    image::{
        ImageAddressMode, ImageFilterMode, ImageLoaderSettings, ImageSampler,
        ImageSamplerDescriptor,
    },
    prelude::*,
    render::render_resource::{
        self as wgpu, AstcBlock, AstcChannel, Extent3d, TextureDataOrder, TextureDimension,
        TextureViewDescriptor, TextureViewDimension,
    },
};
use lodestone_runtime::{
    AssetInfo, Error, ErrorKind, Result,
    editing::decode,
    formats::{
        Blob, Bytes,
        material::Sampler,
        texture::{self, Channels, Filter, Shape, Texture, TextureFormat, Wrap},
    },
};

pub(crate) use self::shared::{SHARED_TEXTURES, SharedTexture};
pub(super) use self::{
    numbers::{Numbers, of_light},
    shared::share,
};
use super::load::{Environment, Load, named};
use crate::{
    upload,
    version::{Device, TEXTURE_LABEL},
};

/// What the user of a texture cannot do for itself.
#[derive(Clone, Copy, Default)]
pub(super) struct Needs {
    /// It does not scale its UVs, so the padding must go.
    pub crop: bool,
    /// It reads green and blue, so a texture of one channel must have that value in all three.
    pub grey: bool,
    /// It samples a cube with Z negated, and must find what Lodestone does.
    pub mirror: bool,
}

/// A texture's descriptor, without reading its texels.
pub(super) fn descriptor(load: &Load<'_, '_>, info: &AssetInfo) -> Result<Texture> {
    let head = load.environment.builds.runtime.reader(info.id)?.head();
    head.and_then(|head| Ok(Texture::read(&head)?)).map_err(|error| named(&info.name, &error))
}

/// A texture that the game has asked for by name, at the size of its picture.
pub(super) fn picture(
    load: &mut Load<'_, '_>,
    info: &AssetInfo,
    settings: &ImageLoaderSettings,
) -> Result<Image> {
    let (mut image, mips, texture) =
        read(load.environment, info, Needs { crop: true, ..default() })?;
    upload::set_data(&mut image, &mips);
    image.asset_usage = settings.asset_usage;
    if !settings.is_srgb {
        image.texture_descriptor.format = image.texture_descriptor.format.remove_srgb_suffix();
    }
    // A picture with no sampling of its own follows Bevy's default, which may be `nearest`.
    let sampling = texture.sampling;
    let is_plain = sampling.wrap == [Wrap::Clamp; 2] && sampling.filter == Filter::Linear;
    image.sampler = settings.sampler.clone();
    if image.sampler == ImageSampler::Default && !is_plain {
        let mut cooked = Sampler::new(sampling.wrap);
        cooked.magnify = sampling.filter;
        image.sampler = sampler(cooked, load.environment);
    }
    Ok(image)
}

fn sampler(cooked: Sampler, environment: &Environment) -> ImageSampler {
    let [address_mode_u, address_mode_v] = cooked.wrap.map(|wrap| match wrap {
        Wrap::Repeat => ImageAddressMode::Repeat,
        Wrap::Clamp => ImageAddressMode::ClampToEdge,
        Wrap::Mirror => ImageAddressMode::MirrorRepeat,
    });
    let filters = [cooked.magnify, cooked.minify, cooked.mip.unwrap_or(Filter::Nearest)];
    let [mag_filter, min_filter, mipmap_filter] = filters.map(|filter| match filter {
        Filter::Linear => ImageFilterMode::Linear,
        Filter::Nearest => ImageFilterMode::Nearest,
    });
    ImageSampler::Descriptor(ImageSamplerDescriptor {
        address_mode_u,
        address_mode_v,
        mag_filter,
        min_filter,
        mipmap_filter,
        // Just above zero, so that the GPU can still tell minifying from magnifying.
        lod_max_clamp: if cooked.mip.is_some() { 32.0 } else { 0.25 },
        anisotropy_clamp: if filters == [Filter::Linear; 3] { environment.anisotropy } else { 1 },
        ..default()
    })
}

/// An image with no data, its mips from the finest on, and its descriptor.
fn read(
    environment: &Environment,
    info: &AssetInfo,
    needs: Needs,
) -> Result<(Image, Vec<Bytes>, Texture)> {
    let read = || {
        let blob = environment.builds.runtime.reader(info.id)?.blob()?;
        let texture = Texture::from_blob(&blob)?;
        let (image, mips) = convert(&texture, &blob, needs)?;
        check_device(&environment.device, &image, texture.format)?;
        Ok((image, mips, texture))
    };
    read().map_err(|error| named(&info.name, &error))
}

fn convert(texture: &Texture, blob: &Blob<Texture>, needs: Needs) -> Result<(Image, Vec<Bytes>)> {
    let mips = texture.mips.iter().map(|&span| blob.share(span));
    let (mut mips, mut size) = (mips.collect::<Result<Vec<_>, _>>()?, texture.stored_size);
    let mut format = gpu_format(texture.format)?;
    if let Some(keep) = bytes_to_keep(texture, needs) {
        let plain = decode::plain_format(texture.format).ok_or_else(|| {
            let task = if needs.mirror { "a sky of" } else { "a padded texture in" };
            unsupported(format!(
                "Bevy cannot take {task} {}; set `astc_hdr = false`",
                texture.format
            ))
        })?;
        format = if keep.len() == 2 { wgpu::TextureFormat::Rg8Unorm } else { gpu_format(plain)? };
        let mut texture = texture.clone();
        if !needs.crop {
            texture.uv_scale = [1.0; 2];
        }
        size = decode::cropped_size(&texture);
        mips.truncate(Texture::full_mip_count(size) as usize);
        for (level, mip) in (0..).zip(&mut mips) {
            let mut texels = Vec::new();
            for blocks in mip.chunks_exact(texture.layer_len(level) as usize) {
                decode::layer(&texture, level, blocks, keep, &mut texels);
            }
            *mip = texels.into();
        }
    }
    if needs.mirror && texture.shape == Shape::Cube {
        for (level, mip) in mips.iter_mut().enumerate() {
            let mut faces = Vec::from(std::mem::take(mip));
            cube::mirror(&mut faces, (size[0] as usize >> level).max(1));
            *mip = faces.into();
        }
    }

    let extent =
        Extent3d { width: size[0], height: size[1], depth_or_array_layers: texture.layers };
    let format = if texture.srgb { format.add_srgb_suffix() } else { format };
    let usage = RenderAssetUsages::RENDER_WORLD;
    let mut image = Image::new_uninit(extent, TextureDimension::D2, format, usage);
    image.data_order = TextureDataOrder::MipMajor;
    image.texture_descriptor.label = Some(TEXTURE_LABEL);
    image.texture_descriptor.mip_level_count = mips.len() as u32;
    let dimension = match texture.shape {
        Shape::Cube => Some(TextureViewDimension::Cube),
        Shape::Array => Some(TextureViewDimension::D2Array),
        _ => None,
    };
    image.texture_view_descriptor =
        dimension.map(|_| TextureViewDescriptor { dimension, ..default() });
    Ok((image, mips))
}

/// If the texture must be decoded, the bytes of each decoded texel that make the new one.
fn bytes_to_keep(texture: &Texture, needs: Needs) -> Option<&'static [usize]> {
    // Blocks can be neither cut nor turned over.
    let is_reshaped = needs.crop && texture.uv_scale != [1.0; 2]
        || needs.mirror && texture.format.block_size() != [1, 1];
    if texture.format.is_hdr() {
        return is_reshaped.then_some(&[0, 1, 2, 3, 4, 5, 6, 7]);
    }
    // Bevy rebuilds a normal's Z only for a format of two channels, and never reads Y from alpha.
    match texture.channels {
        Channels::NormalRa => Some(&[0, 3]),
        Channels::NormalRg if is_reshaped || texture.format != TextureFormat::Bc5 => Some(&[0, 1]),
        Channels::R if needs.grey => Some(&[0, 0, 0, 3]),
        _ => is_reshaped.then_some(&[0, 1, 2, 3]),
    }
}

/// wgpu would end the program at a texture that the device cannot have.
fn check_device(device: &Device, image: &Image, cooked: TextureFormat) -> Result<()> {
    let descriptor = &image.texture_descriptor;
    let Extent3d { width, height, depth_or_array_layers: layers } = descriptor.size;
    let message = if !device.features.contains(descriptor.format.required_features()) {
        format!("this GPU cannot read {cooked}; cook a platform with another `textures` setting")
    } else if width.max(height) > device.max_texture_size {
        let limit = device.max_texture_size;
        format!("it is {width}×{height}, and this GPU takes {limit}; set `max_texture_size`")
    } else if layers > device.max_layers {
        format!("it has {layers} layers, and this GPU takes {}; split it", device.max_layers)
    } else {
        return Ok(());
    };
    Err(unsupported(message))
}

fn gpu_format(format: TextureFormat) -> Result<wgpu::TextureFormat> {
    use wgpu::TextureFormat as Gpu;
    let unknown = || unsupported(format!("Bevy cannot read {format}; choose another `format`"));
    let astc = |block: texture::AstcBlock, channel| {
        let block = match block.size() {
            [4, 4] => AstcBlock::B4x4,
            [5, 4] => AstcBlock::B5x4,
            [5, 5] => AstcBlock::B5x5,
            [6, 5] => AstcBlock::B6x5,
            [6, 6] => AstcBlock::B6x6,
            [8, 5] => AstcBlock::B8x5,
            [8, 6] => AstcBlock::B8x6,
            [8, 8] => AstcBlock::B8x8,
            _ => return Err(unknown()),
        };
        Ok(Gpu::Astc { block, channel })
    };
    Ok(match format {
        TextureFormat::Rgba8 => Gpu::Rgba8Unorm,
        TextureFormat::Rgba16Float => Gpu::Rgba16Float,
        TextureFormat::Rgb9e5 => Gpu::Rgb9e5Ufloat,
        TextureFormat::Bc1 => Gpu::Bc1RgbaUnorm,
        TextureFormat::Bc2 => Gpu::Bc2RgbaUnorm,
        TextureFormat::Bc3 => Gpu::Bc3RgbaUnorm,
        TextureFormat::Bc4 => Gpu::Bc4RUnorm,
        TextureFormat::Bc5 => Gpu::Bc5RgUnorm,
        TextureFormat::Bc6h => Gpu::Bc6hRgbUfloat,
        TextureFormat::Bc7 => Gpu::Bc7RgbaUnorm,
        TextureFormat::Astc(block) => astc(block, AstcChannel::Unorm)?,
        TextureFormat::AstcHdr(block) => astc(block, AstcChannel::Hdr)?,
        _ => return Err(unknown()),
    })
}

fn unsupported(message: String) -> Error {
    Error::new(ErrorKind::Device, message)
}
