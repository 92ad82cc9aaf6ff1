//! Linear textures as numbers, and images of light that are made of numbers.

use bevy::{
    asset::RenderAssetUsages,
    image::ImageSampler,
    prelude::*,
    render::render_resource::{self as wgpu, Extent3d, TextureDimension},
};
use bytemuck::pod_read_unaligned;
use half::f16;
use lodestone_runtime::{
    AssetInfo, Result,
    editing::decode,
    formats::{
        Bytes,
        chunk::Rgb9e5,
        texture::{Texture, TextureFormat},
    },
};

use crate::convert::load::{Load, refusal};

/// The finest mip of a texture.
pub(crate) struct Numbers {
    name: String,
    texture: Texture,
    stored: Bytes,
}

impl Numbers {
    pub(in crate::convert) fn read(load: &Load<'_, '_>, info: &AssetInfo) -> Result<Self> {
        load.read(info, |blob| {
            let mut texture = Texture::from_blob(blob)?;
            texture.uv_scale = [1.0; 2];
            Ok(Self { name: info.name.clone(), stored: blob.share(texture.mips[0])?, texture })
        })
    }

    /// The top left `size` texels of a layer, row by row.
    pub fn layer(&self, layer: usize, size: [u32; 2]) -> Result<Vec<Vec4>> {
        let (format, [width, height]) = (self.texture.format, self.texture.stored_size);
        let stored = self.stored.chunks_exact(self.texture.layer_len(0) as usize).nth(layer);
        let Some(stored) = stored.filter(|_| width >= size[0] && height >= size[1]) else {
            return Err(refusal(&self.name, "it does not fit its bake; cook the scene again"));
        };
        let decoded = |keep: &[usize]| {
            let mut bytes = Vec::new();
            decode::layer(&self.texture, 0, stored, keep, &mut bytes);
            bytes
        };
        let of_halves = |bytes: &[u8]| {
            Vec4::from(
                pod_read_unaligned::<[u16; 4]>(bytes).map(|bits| f16::from_bits(bits).to_f32()),
            )
        };
        let texels: Vec<Vec4> = match (format, decode::plain_format(format)) {
            (TextureFormat::Rgba16Float, _) => stored.chunks_exact(8).map(of_halves).collect(),
            (TextureFormat::Rgb9e5, _) => {
                let texels = stored.chunks_exact(4).map(pod_read_unaligned::<Rgb9e5>);
                texels.map(|texel| Vec3::from(texel.rgb()).extend(1.0)).collect()
            }
            (_, Some(TextureFormat::Rgba8)) => {
                let of_bytes = |bytes: &[u8; 4]| Vec4::from(bytes.map(f32::from)) / 255.0;
                decoded(&[0, 1, 2, 3]).as_chunks().0.iter().map(of_bytes).collect()
            }
            (_, Some(_)) => {
                decoded(&[0, 1, 2, 3, 4, 5, 6, 7]).chunks_exact(8).map(of_halves).collect()
            }
            (_, None) => {
                let why =
                    format!("Bevy cannot take baked light in {format}; set `astc_hdr = false`");
                return Err(refusal(&self.name, why));
            }
        };
        let rows = texels.chunks_exact(width as usize).take(size[1] as usize);
        Ok(rows.flat_map(|row| &row[..size[0] as usize]).copied().collect())
    }
}

/// An image that every device can filter, and that holds any amount of light up to 65,408.
pub(crate) fn of_light(
    [width, height, depth_or_array_layers]: [u32; 3],
    dimension: TextureDimension,
    texels: impl IntoIterator<Item = Vec3>,
) -> Image {
    let (format, usage) = (wgpu::TextureFormat::Rgb9e5Ufloat, RenderAssetUsages::RENDER_WORLD);
    let size = Extent3d { width, height, depth_or_array_layers };
    let mut image = Image::new_uninit(size, dimension, format, usage);
    let bytes = |texel: Vec3| bytemuck::cast::<_, [u8; 4]>(Rgb9e5::new(texel.into()));
    image.data = Some(texels.into_iter().flat_map(bytes).collect());
    image.sampler = ImageSampler::linear();
    image
}
