//! What DDS and KTX2 files have in common: layers and mips of GPU texels.

use image::{DynamicImage, metadata::Orientation};
use lodestone_engine::Result;
use lodestone_formats::texture::{AstcBlock, Role, Shape, Texture, TextureFormat};

use super::{Header, blocks, damaged, dds, ktx, tags::Tags};
use crate::picture::{Space, Texel, is_float, to_bytes};

/// How a file's texels are stored.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Encoding {
    /// A format that Lodestone also writes.
    Gpu(TextureFormat),
    /// BC1 whose fourth colour is black, not clear.
    OpaqueBc1,
    /// The signed variant of BC4, BC5 or BC6H.
    Signed(TextureFormat),
    /// ASTC in blocks larger than 8×8.
    LargeAstc {
        block: [u32; 2],
        hdr: bool,
    },
    Etc2(Etc2),
    /// Unsigned fields in a little-endian word. A mask of zero is an absent channel.
    Fields {
        len: u32,
        masks: [u32; 4],
    },
    Samples {
        sample: Sample,
        channels: u32,
    },
    Rgb9e5,
    Rg11B10,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Etc2 {
    Rgb,
    RgbA1,
    Rgba,
    R,
    Rg,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Sample {
    U16,
    F16,
    F32,
}

impl Encoding {
    pub const GREY: Self = Self::Fields {
        len: 1,
        masks: [0xFF, 0xFF, 0xFF, 0],
    };
    pub const RG: Self = Self::Fields {
        len: 2,
        masks: [0xFF, 0xFF00, 0, 0],
    };
    pub const BGRA: Self = Self::Fields {
        len: 4,
        masks: [0xFF_0000, 0xFF00, 0xFF, 0xFF00_0000],
    };
    pub const RGB10_A2: Self = Self::Fields {
        len: 4,
        masks: [0x3FF, 0x3FF << 10, 0x3FF << 20, 3 << 30],
    };

    pub const fn samples(sample: Sample, channels: u32) -> Self {
        Self::Samples { sample, channels }
    }

    pub fn astc(block: [u32; 2], hdr: bool) -> Self {
        match AstcBlock::ALL
            .iter()
            .copied()
            .find(|known| known.size() == block)
        {
            Some(block) if hdr => Self::Gpu(TextureFormat::AstcHdr(block)),
            Some(block) => Self::Gpu(TextureFormat::Astc(block)),
            None => Self::LargeAstc { block, hdr },
        }
    }

    /// A block's size in texels and its length in bytes.
    pub fn block(self) -> ([u32; 2], u32) {
        match self {
            Self::Gpu(format) | Self::Signed(format) => (format.block_size(), format.block_len()),
            Self::LargeAstc { block, .. } => (block, 16),
            Self::OpaqueBc1 | Self::Etc2(Etc2::Rgb | Etc2::RgbA1 | Etc2::R) => ([4, 4], 8),
            Self::Etc2(_) => ([4, 4], 16),
            Self::Fields { len, .. } => ([1, 1], len),
            Self::Samples {
                sample: Sample::F32,
                channels,
            } => ([1, 1], 4 * channels),
            Self::Samples { channels, .. } => ([1, 1], 2 * channels),
            Self::Rgb9e5 | Self::Rg11B10 => ([1, 1], 4),
        }
    }

    pub fn picture_len(self, size: [u32; 2]) -> usize {
        let (block, len) = self.block();
        let [columns, rows] = [0, 1].map(|axis| size[axis].div_ceil(block[axis]) as usize);
        columns * rows * len as usize
    }

    pub fn is_hdr(self) -> bool {
        match self {
            Self::Gpu(format) | Self::Signed(format) => format.is_hdr(),
            Self::LargeAstc { hdr, .. } => hdr,
            Self::Samples { sample, .. } => sample != Sample::U16,
            other => matches!(other, Self::Rgb9e5 | Self::Rg11B10),
        }
    }
}

/// The stored channel, or the constant `0` or `1`, that each of red, green, blue and alpha shows.
pub(crate) type Swizzle = [u8; 4];

pub(crate) const NO_SWIZZLE: Swizzle = *b"rgba";

fn swizzled(image: DynamicImage, swizzle: Swizzle) -> DynamicImage {
    fn apply<S: Copy + Default>(samples: &mut [S], swizzle: Swizzle, one: S) {
        for texel in samples.as_chunks_mut::<4>().0 {
            *texel = swizzle.map(
                |letter| match NO_SWIZZLE.iter().position(|&of| of == letter) {
                    Some(channel) => texel[channel],
                    None if letter == b'1' => one,
                    None => S::default(),
                },
            );
        }
    }
    if swizzle == NO_SWIZZLE {
        image
    } else if is_float(&image) {
        let mut image = image.into_rgba32f();
        apply(&mut image, swizzle, 1.0);
        image.into()
    } else {
        let mut image = image.into_rgba16();
        apply(&mut image, swizzle, u16::MAX);
        image.into()
    }
}

/// Where the texels are.
pub(super) enum Payload<'a> {
    /// Each layer's whole chain in turn.
    Dds(&'a [u8]),
    Ktx(ktx2::Reader<&'a [u8]>),
}

/// A parsed DDS or KTX2 file whose counts and sizes are within the limits.
pub(crate) struct Container<'a> {
    pub encoding: Encoding,
    /// `None` if the file does not say.
    pub srgb: Option<bool>,
    pub premultiplied: bool,
    pub orientation: Orientation,
    pub swizzle: Swizzle,
    pub size: [u32; 2],
    pub shape: Shape,
    pub layers: u32,
    pub mips: u32,
    pub(super) payload: Payload<'a>,
}

impl<'a> Container<'a> {
    /// `None` for any other kind of file.
    pub fn open(file: &'a [u8]) -> Result<Option<Self>> {
        let mut container = if file.starts_with(dds::MAGIC) {
            dds::open(file)?
        } else if file.starts_with(&ktx2::MAGIC) {
            ktx::open(file)?
        } else {
            return Ok(None);
        };
        container.header().checked()?;
        if container.shape == Shape::Cube && container.size[0] != container.size[1] {
            return Err(damaged("cube map", "its faces are not square"));
        }
        container.mips = container
            .mips
            .clamp(1, Texture::full_mip_count(container.size));
        Ok(Some(container))
    }

    pub fn header(&self) -> Header {
        use TextureFormat::{Bc4, Bc5};
        let by_transfer = (self.srgb == Some(false)).then_some(Role::Data);
        let role = match self.encoding {
            encoding if encoding.is_hdr() => Some(Role::Hdr),
            _ if self.srgb != Some(true) && self.swizzle == *b"ra01" => Some(Role::Normal),
            // One or two channels that stand for grey and alpha are a picture.
            _ if self.swizzle[3] != b'a' && self.swizzle[3] != b'1' => by_transfer,
            Encoding::Gpu(Bc4) | Encoding::Signed(Bc4) | Encoding::Etc2(Etc2::R) => {
                Some(Role::Mask)
            }
            Encoding::Gpu(Bc5) | Encoding::Signed(Bc5) | Encoding::Etc2(Etc2::Rg) => {
                Some(Role::Normal)
            }
            _ => by_transfer,
        };
        let header = Header {
            layers: self.layers,
            texel_len: if self.encoding.is_hdr() { 32 } else { 8 },
            grey: role == Some(Role::Mask),
            role,
            is_tagged: self.tags().have_effect(),
            is_lossy: self.encoding.block().0 != [1, 1],
            // `pictures` divides the others, which need their transfer function for it.
            is_premultiplied: self.premultiplied && self.encoding.is_hdr(),
            ..Header::plain(self.size)
        };
        header.counted()
    }

    pub(super) fn tags(&self) -> Tags {
        Tags {
            orientation: self.orientation,
            ..Tags::default()
        }
    }

    pub fn mip_size(&self, mip: u32) -> [u32; 2] {
        self.size.map(|side| (side >> mip).max(1))
    }

    /// The bytes of one layer of a mip.
    pub(super) fn layer_len(&self, mip: u32) -> usize {
        self.encoding.picture_len(self.mip_size(mip))
    }

    /// A mip's layers, one after another.
    pub fn mip(&self, mip: u32) -> Result<Vec<u8>> {
        match &self.payload {
            Payload::Dds(data) => dds::mip(self, data, mip),
            Payload::Ktx(reader) => ktx::mip(self, reader, mip),
        }
    }

    pub fn decode(&self, layer: &[u8], size: [u32; 2]) -> Result<DynamicImage> {
        blocks::decode(self.encoding, self.srgb == Some(true), size, layer)
    }

    /// The top mip of each layer, swizzled. All but HDR have straight alpha.
    pub(super) fn pictures(&self) -> Result<Vec<DynamicImage>> {
        let picture = |layer: &[u8]| {
            let image = swizzled(self.decode(layer, self.size)?, self.swizzle);
            if !self.premultiplied || self.encoding.is_hdr() {
                return Ok(image);
            }
            let mut picture = to_bytes(image, false);
            let stored = Space {
                srgb: self.srgb != Some(false),
                ..Space::default()
            };
            let mut values = vec![glam::Vec4::ZERO; picture.width()];
            for row in picture.texels.chunks_mut(values.len()) {
                Texel::load(row, stored, &mut values);
                Texel::store(
                    &values,
                    Space {
                        weighted: true,
                        ..stored
                    },
                    row,
                );
            }
            Ok(picture.into())
        };
        self.mip(0)?
            .chunks(self.layer_len(0))
            .map(picture)
            .collect()
    }
}

pub(super) fn shape(cube: bool, array: bool) -> Result<Shape> {
    match (cube, array) {
        (false, false) => Ok(Shape::Flat),
        (false, true) => Ok(Shape::Array),
        (true, false) => Ok(Shape::Cube),
        (true, true) => Err(super::unsupported("an array of cube maps")),
    }
}
