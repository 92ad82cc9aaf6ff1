//! Gets textures ready for the GPU on the threads that load them.
//!
//! Bevy wants an image's texels in a `Vec`, which the renderer copies again in the middle of a frame.
//! Here they go from the mapped pack straight into a staging buffer. The `Image` has no data, and the
//! renderer only records the copy. wgpu's `write_texture` would hold a lock that the renderer needs.

use std::sync::{Arc, Mutex};

use bevy::{
    asset::AssetPath,
    image::ImageSampler,
    platform::collections::HashMap,
    prelude::*,
    render::{
        render_asset::{ExtractedAssets, RenderAssets},
        render_resource::{
            Buffer, BufferDescriptor, BufferUsages, DefaultImageSampler, Extent3d,
            TexelCopyBufferInfo, TexelCopyBufferLayout, TexelCopyTextureInfo, Texture,
        },
        renderer::{RenderDevice, RenderQueue},
        texture::GpuImage,
    },
};

use crate::builds::lock;

#[derive(Resource, Clone, Default)]
pub(crate) struct Uploads {
    device: Arc<Mutex<Option<RenderDevice>>>,
    /// The textures whose images have not reached the renderer yet, each with its staging buffer.
    waiting: Arc<Mutex<HashMap<AssetPath<'static>, (Texture, Buffer)>>>,
}

/// How one mip lies in memory, with its layers one after the other.
pub(crate) struct MipLayout {
    pub level: u32,
    /// In texels, rounded up to whole blocks.
    pub size: Extent3d,
    /// The bytes in a row of blocks, and the rows in a layer.
    row_len: usize,
    rows: u32,
}

impl MipLayout {
    /// Every mip of an image, from the finest on.
    pub fn all(image: &Image) -> impl Iterator<Item = Self> {
        let descriptor = &image.texture_descriptor;
        let format = descriptor.format;
        let (block_width, block_height) = format.block_dimensions();
        (0..descriptor.mip_level_count).map(move |level| {
            let size =
                descriptor.size.mip_level_size(level, descriptor.dimension).physical_size(format);
            let row_len = size.width / block_width * format.block_copy_size(None).unwrap_or(0);
            Self { level, size, row_len: row_len as usize, rows: size.height / block_height }
        })
    }

    /// The same with its rows as far apart as a GPU's copy needs them.
    fn padded(self) -> Self {
        Self { row_len: RenderDevice::align_copy_bytes_per_row(self.row_len), ..self }
    }

    pub fn len(&self) -> usize {
        self.row_len * self.rows as usize * self.size.depth_or_array_layers as usize
    }

    pub fn at(&self, offset: usize) -> TexelCopyBufferLayout {
        let (bytes_per_row, rows_per_image) = (Some(self.row_len as u32), Some(self.rows));
        TexelCopyBufferLayout { offset: offset as u64, bytes_per_row, rows_per_image }
    }
}

impl Uploads {
    /// Takes the device of this world, if it has one. Bevy makes a new one when it has lost the old.
    pub fn connect(&self, world: &World) {
        let device = world.get_resource::<RenderDevice>();
        let old = std::mem::replace(&mut *lock(&self.device), device.cloned());
        if old.as_ref().map(RenderDevice::wgpu_device) != device.map(RenderDevice::wgpu_device) {
            lock(&self.waiting).clear();
        }
    }

    /// Gives the image at `path` its mips: staged, or as its data if no buffer can hold them.
    pub fn fill(&self, path: &AssetPath<'static>, image: &mut Image, mips: &[impl AsRef<[u8]>]) {
        let size = MipLayout::all(image).map(|mip| mip.padded().len() as u64).sum();
        let device = lock(&self.device).clone();
        let Some(device) = device.filter(|device| size <= device.limits().max_buffer_size) else {
            return set_data(image, mips);
        };
        let buffer = device.create_buffer(&BufferDescriptor {
            label: image.texture_descriptor.label,
            size,
            usage: BufferUsages::MAP_WRITE | BufferUsages::COPY_SRC,
            mapped_at_creation: true,
        });
        let (mut mapped, mut offset) = (buffer.get_mapped_range_mut(..), 0);
        for (mip, texels) in MipLayout::all(image).zip(mips) {
            let rows = texels.as_ref().chunks_exact(mip.row_len);
            let pitch = mip.padded().row_len;
            for row in rows {
                mapped.slice(offset..offset + row.len()).copy_from_slice(row);
                offset += pitch;
            }
        }
        drop(mapped);
        buffer.unmap();
        let texture = device.create_texture(&image.texture_descriptor);
        lock(&self.waiting).insert(path.clone(), (texture, buffer));
    }
}

pub(crate) fn set_data(image: &mut Image, mips: &[impl AsRef<[u8]>]) {
    image.data = Some(mips.iter().map(AsRef::as_ref).collect::<Vec<_>>().concat());
}

/// Prepares the staged images that have arrived, in Bevy's place.
pub(crate) fn hand_over(
    uploads: Res<Uploads>,
    server: Res<AssetServer>,
    mut extracted: ResMut<ExtractedAssets<GpuImage>>,
    (device, queue, sampler): (Res<RenderDevice>, Res<RenderQueue>, Res<DefaultImageSampler>),
    mut prepared: ResMut<RenderAssets<GpuImage>>,
) {
    let mut encoder = None;
    extracted.extracted.retain(|(id, image)| {
        let path = server.get_path(*id).map(AssetPath::into_owned);
        let staged = path.and_then(|path| lock(&uploads.waiting).remove(&path));
        let Some((texture, buffer)) = staged else { return true };
        let encoder = encoder.get_or_insert_with(|| device.create_command_encoder(&default()));
        let mut offset = 0;
        for mip in MipLayout::all(image).map(MipLayout::padded) {
            encoder.copy_buffer_to_texture(
                TexelCopyBufferInfo { buffer: &buffer, layout: mip.at(offset) },
                TexelCopyTextureInfo { mip_level: mip.level, ..texture.as_image_copy() },
                mip.size,
            );
            offset += mip.len();
        }
        let view = image.texture_view_descriptor.clone();
        let uploaded = GpuImage {
            texture_view: texture.create_view(&view.clone().unwrap_or_default()),
            texture,
            sampler: match &image.sampler {
                ImageSampler::Default => (**sampler).clone(),
                ImageSampler::Descriptor(own) => device.create_sampler(&own.as_wgpu()),
            },
            texture_descriptor: image.texture_descriptor.clone(),
            texture_view_descriptor: view,
            had_data: false,
        };
        prepared.insert(*id, uploaded);
        false
    });
    if let Some(encoder) = encoder {
        queue.submit([encoder.finish()]);
    }
    // A load that was given up never arrives.
    lock(&uploads.waiting).retain(|path, _| server.get_path_id(path).is_some());
}
