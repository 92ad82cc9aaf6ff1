//! Textures.

use std::sync::Arc;

use lodestone_formats::{Bytes, Span, texture};

#[cfg(feature = "gpu")]
use crate::gpu::{GpuTexture, Resident};
use crate::{BlobReader, Error, LoadContext, Result};

/// A texture. Its mips stay in the build until the GPU or the game asks for them.
#[derive(Debug)]
pub struct Texture {
    descriptor: Arc<texture::Texture>,
    /// Where the mips start in the blob.
    payload: u64,
    reader: BlobReader,
    #[cfg(feature = "gpu")]
    resident: Resident<GpuTexture>,
}

impl Texture {
    /// The format, size, sprites and the rest.
    pub fn descriptor(&self) -> &texture::Texture {
        &self.descriptor
    }

    /// One mip's blocks, for a renderer of the game's own. This reads the build and blocks.
    pub fn read_mip(&self, level: u32) -> Result<Bytes> {
        let mip = self.descriptor.mips.get(level as usize);
        let mip = mip.ok_or_else(|| Error::invalid(format!("the texture has no mip {level}")))?;
        let start = self.payload + u64::from(mip.offset);
        self.reader.read(start..start + u64::from(mip.len))
    }

    /// The mips that are on the GPU now. `None` with no device, or until a new one has them.
    #[cfg(feature = "gpu")]
    pub fn gpu(&self) -> Option<Arc<GpuTexture>> {
        self.resident.get()
    }

    pub(crate) fn load(cx: &mut LoadContext<'_>) -> Result<Self> {
        let head = cx.head()?;
        let descriptor = Arc::new(texture::Texture::read(&head)?);
        let payload = head.range(Span::default())?.start;
        Ok(Self {
            #[cfg(feature = "gpu")]
            resident: cx.upload_texture(descriptor.clone(), payload),
            reader: cx.reader(),
            descriptor,
            payload,
        })
    }
}
