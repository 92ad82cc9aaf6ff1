//! What DDS and KTX2 files have in common: layers and mips of GPU texels.

pub(super) mod blocks;
pub(crate) mod dds;
mod encoding;
pub(crate) mod ktx;

use image::{DynamicImage, metadata::Orientation};
use lodestone_engine::Result;
use lodestone_formats::texture::{Role, Shape, Texture, TextureFormat};

pub(crate) use self::encoding::Encoding;
use self::encoding::Etc2;
use super::{
    ImageHeader,
    errors::{damaged, unsupported},
    tags::Tags,
};
use crate::picture::{is_float, to_bytes};

/// The stored channel, or the constant `0` or `1`, that each of red, green, blue and alpha shows.
pub(crate) type Swizzle = [u8; 4];

pub(crate) const NO_SWIZZLE: Swizzle = *b"rgba";

fn swizzled(image: DynamicImage, swizzle: Swizzle) -> DynamicImage {
    fn apply<S: Copy + Default>(samples: &mut [S], swizzle: Swizzle, one: S) {
        for texel in samples.as_chunks_mut::<4>().0 {
            *texel = swizzle.map(|letter| match NO_SWIZZLE.iter().position(|&of| of == letter) {
                Some(channel) => texel[channel],
                None if letter == b'1' => one,
                None => S::default(),
            });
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
enum Payload<'a> {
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
    payload: Payload<'a>,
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
        container.mips = container.mips.clamp(1, Texture::full_mip_count(container.size));
        Ok(Some(container))
    }

    pub fn header(&self) -> ImageHeader {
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
        let header = ImageHeader {
            layers: self.layers,
            texel_len: if self.encoding.is_hdr() { 32 } else { 8 },
            grey: role == Some(Role::Mask),
            role,
            is_tagged: self.tags().have_effect(),
            is_lossy: self.encoding.block().0 != [1, 1],
            // `pictures` divides the others, which need their transfer function for it.
            is_premultiplied: self.premultiplied && self.encoding.is_hdr(),
            ..ImageHeader::plain(self.size)
        };
        header.counted()
    }

    pub(super) fn tags(&self) -> Tags {
        Tags { orientation: self.orientation, ..Tags::default() }
    }

    pub fn mip_size(&self, mip: u32) -> [u32; 2] {
        self.size.map(|side| (side >> mip).max(1))
    }

    /// The bytes of one layer of a mip.
    fn layer_len(&self, mip: u32) -> usize {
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
            picture.unpremultiply(self.srgb != Some(false));
            Ok(picture.into())
        };
        self.mip(0)?.chunks(self.layer_len(0)).map(picture).collect()
    }
}

fn shape(cube: bool, array: bool) -> Result<Shape> {
    match (cube, array) {
        (false, false) => Ok(Shape::Flat),
        (false, true) => Ok(Shape::Array),
        (true, false) => Ok(Shape::Cube),
        (true, true) => Err(unsupported("an array of cube maps")),
    }
}
