//! A texture on the GPU, sent coarsest mip first and in bands of rows.
//!
//! The first transfer holds only the small mips, so an asset is ready at once. It allocates the whole
//! texture and shows a view of what has arrived; the second fills in the rest. To give up or regain
//! fine mips, a texture of the new size is filled from the build while the old one stays in use.

use std::{ops::Range, sync::Arc};

use lodestone_formats::{
    Bytes,
    texture::{AstcBlock, Shape, Texture, TextureFormat},
};

use super::{
    Resident, Step, Uploader,
    memory::{Ladder, Rung},
    table::resident::{Recipe, Transfer},
    unique_number,
};
use crate::{BlobReader, Error, ErrorKind, LoadContext, Result, assets::Value};

/// The mips that together fit in this many bytes come first and never leave: 256² of BC7.
const COARSE_BYTES: u64 = 96 << 10;

/// The mips of a texture that are on the GPU. When they change, the asset gives a new one of these.
#[derive(Debug)]
pub struct GpuTexture {
    texture: wgpu::Texture,
    view: wgpu::TextureView,
    /// The cooked mip that is the texture's mip 0.
    base_mip: u32,
    finest_mip: u32,
    uv_scale: [f32; 2],
    revision: u64,
}

impl GpuTexture {
    /// A view of the mips that have arrived: 2D, a 2D array or a cube, as the texture was cooked.
    pub fn view(&self) -> &wgpu::TextureView {
        &self.view
    }

    /// The texture. Its mip 0 is the cooked mip [`GpuTexture::base_mip`], and may not have arrived.
    pub fn texture(&self) -> &wgpu::Texture {
        &self.texture
    }

    /// How many fine mips it has given up, for the memory budget or the device's size limit.
    pub fn base_mip(&self) -> u32 {
        self.base_mip
    }

    /// The cooked mip that is the view's mip 0.
    pub fn finest_mip(&self) -> u32 {
        self.finest_mip
    }

    /// What to multiply UVs by. It differs from the descriptor's where giving up mips has left a
    /// size that had to be padded to whole blocks.
    pub fn uv_scale(&self) -> [f32; 2] {
        self.uv_scale
    }

    /// A number that no other view has.
    pub fn revision(&self) -> u64 {
        self.revision
    }
}

/// The `wgpu` format of a cooked texture.
pub fn texture_format(texture: &Texture) -> wgpu::TextureFormat {
    use wgpu::{AstcBlock as Block, AstcChannel, TextureFormat as Format};
    let astc = |block, channel| Format::Astc {
        block: match block {
            AstcBlock::B4x4 => Block::B4x4,
            AstcBlock::B5x4 => Block::B5x4,
            AstcBlock::B5x5 => Block::B5x5,
            AstcBlock::B6x5 => Block::B6x5,
            AstcBlock::B6x6 => Block::B6x6,
            AstcBlock::B8x5 => Block::B8x5,
            AstcBlock::B8x6 => Block::B8x6,
            AstcBlock::B8x8 => Block::B8x8,
            other => unreachable!("{other} is of another version of lodestone-formats"),
        },
        channel,
    };
    let linear = match texture.format {
        TextureFormat::Rgba8 => Format::Rgba8Unorm,
        TextureFormat::Rgba16Float => Format::Rgba16Float,
        TextureFormat::Bc1 => Format::Bc1RgbaUnorm,
        TextureFormat::Bc2 => Format::Bc2RgbaUnorm,
        TextureFormat::Bc3 => Format::Bc3RgbaUnorm,
        TextureFormat::Bc4 => Format::Bc4RUnorm,
        TextureFormat::Bc5 => Format::Bc5RgUnorm,
        TextureFormat::Bc6h => Format::Bc6hRgbUfloat,
        TextureFormat::Bc7 => Format::Bc7RgbaUnorm,
        TextureFormat::Astc(block) => astc(block, AstcChannel::Unorm),
        TextureFormat::AstcHdr(block) => astc(block, AstcChannel::Hdr),
        other => unreachable!("{other} is of another version of lodestone-formats"),
    };
    if texture.srgb { linear.add_srgb_suffix() } else { linear }
}

impl LoadContext<'_> {
    /// `payload` is where the blob's mips start.
    pub(crate) fn upload_texture(
        &mut self,
        texture: Arc<Texture>,
        payload: u64,
    ) -> Resident<GpuTexture> {
        let rungs = (0..texture.mip_count()).map(|base| {
            let size = texture.mip_extent(base);
            let mips = 0..texture.mip_count() - base;
            let layer: u64 = mips.map(|mip| texture.format.picture_len(shrink(size, mip))).sum();
            Rung { bytes: layer * u64::from(texture.layers), side: size[0].max(size[1]) }
        });
        let rungs: Vec<_> = rungs.collect();
        let coarse = rungs.iter().position(|rung| rung.bytes <= COARSE_BYTES);
        let coarsest = match texture.environment {
            // Its mips stand for roughness, so none can be left out.
            Some(_) => 0,
            None => coarse.unwrap_or(rungs.len() - 1) as u32,
        };
        self.share(TextureRecipe { texture, payload, ladder: Ladder { rungs, coarsest } })
    }
}

fn shrink(size: [u32; 2], mip: u32) -> [u32; 2] {
    size.map(|side| (side >> mip).max(1))
}

struct TextureRecipe {
    texture: Arc<Texture>,
    payload: u64,
    ladder: Ladder,
}

impl Recipe for TextureRecipe {
    fn prepare(
        &self,
        reader: &BlobReader,
        current: Option<Value>,
        level: u32,
    ) -> Result<Box<dyn Transfer>> {
        let current = current.and_then(|value| value.downcast::<GpuTexture>().ok());
        let all = self.texture.mip_count();
        // A first transfer reads the coarse mips. A change of level fills a new texture, and any
        // other transfer adds the missing mips to the present one.
        let (mips, target) = match current.as_deref() {
            None => (self.ladder.coarsest..all, None),
            Some(current) if current.base_mip != level => (level..all, None),
            Some(current) => (level..current.finest_mip.max(level + 1), Some(current)),
        };
        // Coarse mips come first in the blob, so any run of mips is one read.
        let span = |mip: u32| self.texture.mips[mip as usize];
        let start = u64::from(span(mips.end - 1).offset);
        let end = u64::from(span(mips.start).offset) + u64::from(span(mips.start).len);
        Ok(Box::new(TextureTransfer {
            unsent: reader.read(self.payload + start..self.payload + end)?,
            mips,
            row: 0,
            cooked: self.texture.clone(),
            rungs: self.ladder.rungs.clone(),
            base_mip: current.is_some().then_some(level),
            level,
            texture: target.map(|current| current.texture.clone()),
            shown_mip: current.map_or(all, |current| current.finest_mip),
        }))
    }

    fn ladder(&self) -> Option<&Ladder> {
        Some(&self.ladder)
    }

    fn is_whole(&self, value: &Value, level: u32) -> bool {
        let texture = value.downcast_ref::<GpuTexture>();
        texture.is_some_and(|texture| texture.base_mip == level && texture.finest_mip == level)
    }
}

struct TextureTransfer {
    cooked: Arc<Texture>,
    rungs: Vec<Rung>,
    /// The level that it was read for; a first transfer suits any.
    base_mip: Option<u32>,
    level: u32,
    texture: Option<wgpu::Texture>,
    /// The mips that are left, sent from the end.
    mips: Range<u32>,
    /// Rows of blocks that have been sent of the present mip, over all its layers.
    row: u32,
    unsent: Bytes,
    /// The finest mip that the game can see so far.
    shown_mip: u32,
}

impl Transfer for TextureTransfer {
    fn staged_bytes(&self) -> u64 {
        self.unsent.len() as u64
    }

    fn begin(&mut self, level: u32) -> Option<u64> {
        self.level = self.base_mip.unwrap_or(level);
        let bytes = self.rungs[self.level as usize].bytes;
        self.texture.is_none().then_some(bytes)
    }

    fn step(&mut self, uploader: &mut Uploader<'_>) -> Result<Step<Value>> {
        let texture = match self.texture.clone() {
            Some(texture) => texture,
            None => self.texture.insert(self.create(uploader)?).clone(),
        };
        let finest = self.mips.start.max(self.level);
        while self.mips.end > finest && self.send_band(&texture, uploader) {}
        Ok(if self.mips.end == finest {
            Step::Done(self.show(texture))
        } else if self.mips.end < self.shown_mip {
            Step::Partial(self.show(texture))
        } else {
            Step::Pending
        })
    }
}

impl TextureTransfer {
    fn create(&self, uploader: &Uploader<'_>) -> Result<wgpu::Texture> {
        let (cooked, device) = (&self.cooked, uploader.device());
        let format = texture_format(cooked);
        if !device.features().contains(format.required_features()) {
            return Err(unsupported(cooked.format, device.features()));
        }
        let [width, height] = cooked.mip_extent(self.level);
        let limit = uploader.gpu.max_texture_side;
        if width.max(height) > limit {
            let message = format!(
                "it is {width}×{height} with no smaller mip, and the device's textures end at \
                 {limit}; cook it with mips, or set the platform's `max_texture_size`"
            );
            return Err(Error::new(ErrorKind::Device, message));
        }
        use wgpu::TextureUsages as Use;
        Ok(device.create_texture(&wgpu::TextureDescriptor {
            label: Some(uploader.name()),
            size: wgpu::Extent3d { width, height, depth_or_array_layers: cooked.layers },
            mip_level_count: cooked.mip_count() - self.level,
            sample_count: 1,
            dimension: wgpu::TextureDimension::D2,
            format,
            usage: Use::TEXTURE_BINDING | Use::COPY_SRC | Use::COPY_DST,
            view_formats: &[],
        }))
    }

    /// Sends rows of one layer of the coarsest mip that is left. Returns whether the budget had room.
    fn send_band(&mut self, texture: &wgpu::Texture, uploader: &mut Uploader<'_>) -> bool {
        let (cooked, mip) = (&self.cooked, self.mips.end - 1);
        let [columns, rows] = cooked.format.blocks(cooked.mip_size(mip));
        let (layer, first_row) = (self.row / rows, self.row % rows);
        let pitch = cooked.row_pitch(mip) as usize;

        // Padding the base to whole blocks can leave a mip one block larger than the cooked one.
        // That column or row repeats the last, or filtering would pull black in at the edge.
        let size = shrink(cooked.mip_extent(self.level), mip - self.level);
        let [room_x, room_y] = cooked.format.blocks(size);
        let block_len = cooked.format.block_len() as usize;
        let cost = room_x as usize * block_len;
        let count = uploader.take(cost as u64, u64::from(room_y - first_row)) as u32;
        if count == 0 {
            return false;
        }
        // The extra row goes with the last real one, so that a band never starts at it.
        let count = if first_row + count >= rows { room_y - first_row } else { count };
        let real_rows = count.min(rows - first_row);
        let band = self.unsent.split_to(real_rows as usize * pitch);
        let padded;
        let band: &[u8] = if (room_x, count) == (columns, real_rows) {
            &band
        } else {
            padded = repeat_edges(&band, pitch, block_len, [room_x, count]);
            &padded
        };

        let [block_width, block_height] = cooked.format.block_size();
        let place = wgpu::TexelCopyTextureInfo {
            texture,
            mip_level: mip - self.level,
            origin: wgpu::Origin3d { x: 0, y: first_row * block_height, z: layer },
            aspect: wgpu::TextureAspect::All,
        };
        let layout = wgpu::TexelCopyBufferLayout {
            offset: 0,
            bytes_per_row: Some(cost as u32),
            rows_per_image: None,
        };
        let extent = wgpu::Extent3d {
            width: room_x * block_width,
            height: count * block_height,
            depth_or_array_layers: 1,
        };
        uploader.queue().write_texture(place, band, layout, extent);

        self.row += real_rows;
        if self.row == rows * cooked.layers {
            (self.row, self.mips.end) = (0, mip);
        }
        true
    }

    fn show(&mut self, texture: wgpu::Texture) -> Value {
        self.shown_mip = self.mips.end;
        let view = texture.create_view(&wgpu::TextureViewDescriptor {
            dimension: Some(match self.cooked.shape {
                Shape::Array => wgpu::TextureViewDimension::D2Array,
                Shape::Cube => wgpu::TextureViewDimension::Cube,
                _ => wgpu::TextureViewDimension::D2,
            }),
            base_mip_level: self.shown_mip - self.level,
            ..Default::default()
        });
        let size = self.cooked.mip_size(self.level);
        let padded = self.cooked.mip_extent(self.level);
        let uv_scale = std::array::from_fn(|axis| {
            self.cooked.uv_scale[axis] * (size[axis] as f32 / padded[axis] as f32)
        });
        Arc::new(GpuTexture {
            texture,
            view,
            base_mip: self.level,
            finest_mip: self.shown_mip,
            uv_scale,
            revision: unique_number(),
        })
    }
}

/// `band` grown to `columns` by `rows` blocks by repeating its last column and row.
fn repeat_edges(band: &[u8], pitch: usize, block_len: usize, [columns, rows]: [u32; 2]) -> Vec<u8> {
    let mut grown = Vec::new();
    for row in 0..rows as usize {
        let row = &band[(row * pitch).min(band.len() - pitch)..][..pitch];
        grown.extend_from_slice(row);
        for _ in pitch / block_len..columns as usize {
            grown.extend_from_slice(&row[pitch - block_len..]);
        }
    }
    grown
}

fn unsupported(format: TextureFormat, features: wgpu::Features) -> Error {
    let family = if features.contains(wgpu::Features::TEXTURE_COMPRESSION_BC) {
        "bc"
    } else if features.contains(wgpu::Features::TEXTURE_COMPRESSION_ASTC)
        && format.family() != "astc"
    {
        "astc"
    } else {
        "rgba"
    };
    let message = format!(
        "it was cooked as {format}, which this device lacks; cook and open a platform with \
         `textures = \"{family}\"`, or request the device with `gpu::wanted_features`"
    );
    Error::new(ErrorKind::Device, message)
}
