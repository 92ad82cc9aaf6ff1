//! Textures.

use std::{any::TypeId, ops::Range, sync::Arc};

use lodestone_formats::{Bytes, Span, texture};

use crate::{
    Asset, BlobReader, Error, LoadContext, Result,
    residency::{Ladder, Level, Resident, Rung},
};

/// The mips that together fit in this many bytes come first and never leave: 256² of BC7.
const COARSE_BYTES: u64 = 96 << 10;

/// A texture. Its mips stay in the build until the GPU or the game asks for them.
#[derive(Debug)]
pub struct Texture {
    layout: Arc<TextureLayout>,
    reader: BlobReader,
    pub(crate) resident: Resident<()>,
}

#[derive(Debug)]
struct TextureLayout {
    descriptor: Arc<texture::Texture>,
    /// Where the mips start in the blob.
    payload: u64,
}

impl Texture {
    /// The format, size, sprites and the rest.
    pub fn descriptor(&self) -> &texture::Texture {
        &self.layout.descriptor
    }

    /// One mip's blocks, for a renderer of the game's own. This reads the build and blocks.
    pub fn read_mip(&self, level: u32) -> Result<Bytes> {
        self.layout.read(&self.reader, level..level.saturating_add(1))
    }

    /// Says over how many pixels the texture's whole width and height are stretched on screen, so
    /// that it keeps only the mips for that. Call it each frame, for each use: the largest counts.
    ///
    /// For a texture on a model, [`Model::want`](crate::Model::want) works that out.
    pub fn want(&self, pixels: [f32; 2]) {
        self.resident.speak_for();
        self.need(pixels, pixels[0].max(pixels[1]));
    }

    /// While new mips fade in, the finest mip to sample, as a fraction; otherwise 0. Clamp the level
    /// of detail to it, and they arrive with no pop.
    pub fn faded_mip(&self) -> f32 {
        self.resident.faded_level()
    }

    /// What the attached [sink](crate::residency::Sink) has made of it.
    pub fn stored<S: Asset>(&self) -> Option<Arc<S>> {
        self.resident.stored()
    }

    /// `size` is that of the thing that it is on, in pixels.
    pub(super) fn need(&self, pixels: [f32; 2], size: f32) {
        let texture = self.descriptor();
        let texels = texture.mip_size(0);
        // Anisotropic filtering takes its mip from the axis whose texels are larger on screen.
        let per_texel = |axis: usize| pixels[axis] / (texels[axis] as f32 * texture.uv_scale[axis]);
        self.resident.need(per_texel(0).max(per_texel(1)), size);
    }

    pub(crate) fn load(cx: &mut LoadContext<'_>) -> Result<Self> {
        let head = cx.head()?;
        let descriptor = Arc::new(texture::Texture::read(&head)?);
        if descriptor.format == texture::TextureFormat::Uastc {
            return Err(crate::Error::invalid("it is UASTC, which only standard files hold"));
        }
        let ladder = ladder(&descriptor);
        let layout =
            Arc::new(TextureLayout { descriptor, payload: head.range(Span::default())?.start });
        let old = cx.old_value::<Self>();
        Ok(Self {
            resident: cx.share(
                TypeId::of::<Self>(),
                layout.clone(),
                ladder,
                old.as_ref().map(|old| &old.resident),
            ),
            reader: cx.reader(),
            layout,
        })
    }
}

/// The GPU memory of a texture that starts at mip `base`.
pub(crate) fn texture_bytes(texture: &texture::Texture, base: u32) -> u64 {
    // The first mip is padded to whole blocks, and the others are halved from that.
    let size = texture.mip_extent(base);
    let mips = (0..texture.mip_count() - base).map(|mip| size.map(|side| (side >> mip).max(1)));
    mips.map(|size| texture.format.picture_len(size)).sum::<u64>() * u64::from(texture.layers)
}

/// A rung for each mip that the texture can start at. Its detail is in pixels for a texel of mip 0.
fn ladder(texture: &texture::Texture) -> Ladder {
    let rung = |base: u32| {
        let [width, height] = texture.mip_extent(base);
        Rung {
            bytes: texture_bytes(texture, base),
            detail: (-(base as f32)).exp2(),
            side: width.max(height),
        }
    };
    // An environment's mips stand for roughness, so none can be left out.
    let coarse_bytes = if texture.environment.is_some() { u64::MAX } else { COARSE_BYTES };
    Ladder::new((0..texture.mip_count()).map(rung).collect(), coarse_bytes)
}

impl TextureLayout {
    fn read(&self, reader: &BlobReader, mips: Range<u32>) -> Result<Bytes> {
        let spans = self.descriptor.mips.get(mips.start as usize..mips.end as usize);
        let missing =
            || Error::invalid(format!("the texture has no mip {}", mips.end.saturating_sub(1)));
        // Coarse mips come first in the blob, so any run of mips is one read.
        let spans = spans.ok_or_else(missing)?;
        let Some((finest, coarsest)) = spans.first().zip(spans.last()) else {
            return Ok(Bytes::new());
        };
        let end = u64::from(finest.offset) + u64::from(finest.len);
        reader.read(self.payload + u64::from(coarsest.offset)..self.payload + end)
    }
}

/// A texture that a sink is asked for; see [`Level::as_texture`].
pub struct TextureLevel<'a> {
    layout: &'a TextureLayout,
    reader: &'a BlobReader,
}

impl TextureLevel<'_> {
    /// The format, size and the rest.
    pub fn descriptor(&self) -> &Arc<texture::Texture> {
        &self.layout.descriptor
    }

    /// Reads and checks a run of mips. They lie one after the other, coarsest first.
    pub fn read(&self, mips: Range<u32>) -> Result<Bytes> {
        self.layout.read(self.reader, mips)
    }
}

impl Level<'_> {
    /// The texture, if this is a level of one.
    pub fn as_texture(&self) -> Option<TextureLevel<'_>> {
        let layout: &Arc<TextureLayout> = self.layout.downcast_ref()?;
        Some(TextureLevel { layout, reader: self.reader })
    }
}
