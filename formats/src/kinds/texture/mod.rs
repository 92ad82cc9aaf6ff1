//! Textures: a [`Texture`] descriptor, then every mip as the GPU takes it.
//!
//! The payload starts with the coarsest mip, so that a prefix of a blob is a usable texture. A mip
//! holds its layers one after another, and a layer its rows of blocks from the top, with no padding.

mod format;
mod playback;
mod sprite;
#[cfg(test)]
mod tests;

use std::borrow::Cow;

use rkyv::{Archive, Deserialize, Serialize};

use self::sprite::{SpriteDetails, SpriteSection};
pub use self::{
    format::{AstcBlock, TextureFormat},
    playback::{Direction, Playback},
    sprite::{Slice, SliceKey, Sprite, SpriteFrame, Tag},
};
use crate::{
    Blob, BlobHead, BlobWriter, Descriptor, FormatError, Kind, Section, Span, error::ensure_of,
};

/// Describes a cooked texture. Get one from untrusted bytes with [`Texture::read`].
///
/// ```
/// use lodestone_formats::{Blob, texture::{Texture, TextureFormat}};
///
/// let texture = Texture::new(TextureFormat::Rgba8, [2, 1]);
/// let blob = Blob::parse(texture.to_blob(&[vec![255; 8], vec![255; 4]])?)?;
/// let texture = Texture::from_blob(&blob)?;
/// assert_eq!(texture.mip_size(1), [1, 1]);
/// assert_eq!(blob.slice::<u8>(texture.mips[1])?, [255; 4]);
/// # Ok::<(), lodestone_formats::FormatError>(())
/// ```
#[derive(Clone, Debug, PartialEq, Archive, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Texture {
    /// How texels are stored.
    pub format: TextureFormat,
    /// Whether RGB is sRGB-encoded. Only set where [`TextureFormat::has_srgb`].
    pub srgb: bool,
    /// What the texels mean.
    pub role: Role,
    /// Where a shader finds each value.
    pub channels: Channels,
    /// The picture has no alpha. Take alpha as 1: a compressed block may decode to 254/255, and
    /// [`Channels::NormalRa`] keeps Y there.
    pub opaque: bool,
    /// RGB has been multiplied by alpha, in linear light.
    pub premultiplied: bool,
    /// The picture's width and height, after any size cap.
    pub size: [u32; 2],
    /// The width and height of mip 0: a multiple of the format's block.
    pub stored_size: [u32; 2],
    /// Multiply UVs by this. It is below 1 on an axis that was padded, and such an axis never repeats.
    pub uv_scale: [f32; 2],
    /// How the layers are viewed.
    pub shape: Shape,
    /// The number of pictures in each mip: 1 for a plain texture and 6 for a cube.
    pub layers: u32,
    /// Each mip's bytes, finest first in this list and last in the payload.
    pub mips: Vec<Span>,
    /// How the texture was made to be sampled.
    pub sampling: Sampling,
    /// An atlas's members, a sheet's named cells or a drawing's slices, sorted by name.
    pub sprites: Vec<Sprite>,
    /// Set on a cube that is prefiltered for image-based lighting.
    pub environment: Option<Environment>,
    /// The mean squared error of mip 0 against the source, in 8-bit levels, over the channels in use.
    /// On a large picture it comes from a sample. `None` for HDR.
    pub squared_error: Option<f32>,
    /// The source's size, where that is not `size`: see [`Texture::source_size`]. It is stored in a
    /// section, which [`Texture::read`] reads and [`Blob::deserialize`] does not.
    #[rkyv(with = rkyv::with::Skip)]
    pub resized_from: Option<[u32; 2]>,
    /// The frames, tags and slices of the source itself, if it has any: see [`Texture::as_sprite`]. It has
    /// no name, and is stored in a section too.
    #[rkyv(with = rkyv::with::Skip)]
    pub own_sprite: Option<Sprite>,
}

/// Holds [`Texture::resized_from`].
#[derive(Archive, Serialize, Deserialize)]
struct SourceSize([u32; 2]);

impl Section for SourceSize {
    const TAG: [u8; 4] = *b"size";
}

impl Descriptor for Texture {
    const KIND: Kind = Kind::TEXTURE;
    const VERSION: u32 = 1;
}

/// What a texture's texels mean.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Archive, Serialize, Deserialize)]
#[non_exhaustive]
pub enum Role {
    /// A colour, with alpha as coverage.
    #[default]
    Color,
    /// Four unrelated linear channels.
    Data,
    /// A tangent-space normal, with +Y up as in glTF.
    Normal,
    /// One linear channel.
    Mask,
    /// Linear light with no upper bound.
    Hdr,
}

impl Role {
    /// Its name in settings and reports, such as `color`.
    pub fn name(self) -> &'static str {
        match self {
            Self::Color => "color",
            Self::Data => "data",
            Self::Normal => "normal",
            Self::Mask => "mask",
            Self::Hdr => "hdr",
        }
    }
}

/// Where a shader finds each value in a sampled texel.
///
/// A normal is `xy * 2 - 1`, with Z rebuilt as `sqrt(1 - x² - y²)`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Archive, Serialize, Deserialize)]
#[non_exhaustive]
pub enum Channels {
    /// Each channel is itself.
    #[default]
    Rgba,
    /// One value, in `.r`. The other channels depend on the format.
    R,
    /// A normal with X in `.r` and Y in `.g`: every format but ASTC.
    NormalRg,
    /// A normal with X in `.r` and Y in `.a`, which ASTC stores best.
    NormalRa,
}

impl Channels {
    /// Its name in reports: `rgba`, `r`, `normal-rg` or `normal-ra`.
    pub fn name(self) -> &'static str {
        match self {
            Self::Rgba => "rgba",
            Self::R => "r",
            Self::NormalRg => "normal-rg",
            Self::NormalRa => "normal-ra",
        }
    }
}

/// How a texture's layers are viewed.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Archive, Serialize, Deserialize)]
#[non_exhaustive]
pub enum Shape {
    /// One picture.
    #[default]
    Flat,
    /// Any number of pictures of one size.
    Array,
    /// Six square faces: +X, −X, +Y, −Y, +Z, −Z. Sample it with a world direction as it is.
    Cube,
}

/// What lies beyond a texture's edge.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Archive, Serialize, Deserialize)]
pub enum Wrap {
    /// The opposite edge.
    #[default]
    Repeat,
    /// The edge itself.
    Clamp,
    /// The picture, reflected.
    Mirror,
}

/// How a sampler reads between texels.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Archive, Serialize, Deserialize)]
pub enum Filter {
    /// Blends them.
    #[default]
    Linear,
    /// Takes the nearest, for pixel art.
    Nearest,
}

/// The sampler that a texture was made for.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Archive, Serialize, Deserialize)]
pub struct Sampling {
    /// Along U and V.
    pub wrap: [Wrap; 2],
    /// `Nearest` only comes from a rule, so it should win over a material's sampler.
    pub filter: Filter,
}

/// Image-based lighting. Mip 0 is the sky itself, and each later mip is blurred by the GGX lobe of
/// [`Texture::roughness`]: sample at mip `roughness * (mip_count - 1)`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Archive, Serialize, Deserialize)]
pub struct Environment {
    /// Irradiance over π, as the RGB factors of 1, y, z, x, xy, yz, 3z² − 1, xz and x² − y² for a unit
    /// normal: spherical harmonics with their constants folded in.
    pub irradiance: [[f32; 3]; 9],
}

impl Environment {
    /// The nine terms that [`Environment::irradiance`] multiplies.
    pub fn basis([x, y, z]: [f32; 3]) -> [f32; 9] {
        let zonal = 3.0 * z * z - 1.0;
        [1.0, y, z, x, x * y, y * z, zonal, x * z, x * x - y * y]
    }

    /// The radiance of a white matte surface that faces along the unit vector `normal`.
    pub fn diffuse(&self, normal: [f32; 3]) -> [f32; 3] {
        let basis = Self::basis(normal);
        std::array::from_fn(|channel| {
            let terms = self.irradiance.iter().zip(basis);
            let sum: f32 = terms.map(|(rgb, term)| rgb[channel] * term).sum();
            sum.max(0.0)
        })
    }
}

impl Texture {
    /// The largest width or height.
    pub const MAX_SIZE: u32 = 16384;
    /// The most layers in an array.
    pub const MAX_LAYERS: u32 = 2048;

    /// A flat, linear, repeating texture with no mips yet. Set its fields, then call
    /// [`Texture::to_blob`].
    pub fn new(format: TextureFormat, size: [u32; 2]) -> Self {
        Self {
            format,
            srgb: false,
            role: Role::default(),
            channels: Channels::default(),
            opaque: false,
            premultiplied: false,
            size,
            stored_size: size,
            uv_scale: [1.0; 2],
            shape: Shape::Flat,
            layers: 1,
            mips: Vec::new(),
            sampling: Sampling::default(),
            sprites: Vec::new(),
            environment: None,
            squared_error: None,
            resized_from: None,
            own_sprite: None,
        }
    }

    /// The blob of this texture with these mips, finest first.
    pub fn to_blob(self, mips: &[impl AsRef<[u8]>]) -> Result<Vec<u8>, FormatError> {
        self.write(BlobWriter::new(), mips)
    }

    /// [`Texture::to_blob`] with a writer that has been given sections, and no payload.
    pub fn write(
        mut self,
        mut writer: BlobWriter,
        mips: &[impl AsRef<[u8]>],
    ) -> Result<Vec<u8>, FormatError> {
        if let Some(size) = self.resized_from {
            writer.add_section(&SourceSize(size))?;
        }
        if self.own_sprite.is_some() || !self.sprites.iter().all(Sprite::is_plain) {
            writer.add_section(&SpriteSection {
                own: self.own_sprite.as_ref().map(SpriteDetails::of),
                named: self.sprites.iter().map(SpriteDetails::of).collect(),
            })?;
        }
        let coarsest_first = mips.iter().rev();
        self.mips = coarsest_first.map(|mip| writer.push(mip.as_ref())).collect();
        self.mips.reverse();
        self.validate()?;
        writer.finish(&self)
    }

    /// The descriptor at the start of a blob, checked so that wgpu accepts its sizes, layers and mips
    /// and every span lies in the blob. The device's own limits and features are left to the caller.
    pub fn read(head: &BlobHead<Self>) -> Result<Self, FormatError> {
        let mut texture = head.deserialize()?;
        texture.resized_from = head.section()?.map(|SourceSize(size)| size);
        texture.complete_sprites(head.section()?)?;
        texture.validate()?;
        for &mip in &texture.mips {
            head.range(mip)?;
        }
        Ok(texture)
    }

    /// [`Texture::read`] for a whole blob.
    pub fn from_blob(blob: &Blob<Self>) -> Result<Self, FormatError> {
        Self::read(&BlobHead::parse(blob.bytes())?)
    }

    /// The picture's width and height before any size cap. Divide a rectangle from another tool by
    /// this, and multiply it by [`Texture::uv_scale`], for UVs. For an animation it is the size of a frame.
    pub fn source_size(&self) -> [u32; 2] {
        self.resized_from.unwrap_or(self.size)
    }

    /// The number of mips in a whole chain, from `size` down to 1×1.
    pub fn full_mip_count(size: [u32; 2]) -> u32 {
        size[0].max(size[1]).max(1).ilog2() + 1
    }

    /// The number of mips.
    pub fn mip_count(&self) -> u32 {
        self.mips.len() as u32
    }

    /// A mip's width and height in texels.
    pub fn mip_size(&self, mip: u32) -> [u32; 2] {
        self.stored_size.map(|side| side.checked_shr(mip).unwrap_or(0).max(1))
    }

    /// A mip's size rounded up to whole blocks: the extent of a copy.
    pub fn mip_extent(&self, mip: u32) -> [u32; 2] {
        let [columns, rows] = self.format.blocks(self.mip_size(mip));
        let [width, height] = self.format.block_size();
        [columns * width, rows * height]
    }

    /// The bytes in one row of a mip's blocks.
    pub fn row_pitch(&self, mip: u32) -> u32 {
        self.format.blocks(self.mip_size(mip))[0] * self.format.block_len()
    }

    /// The rows of blocks in one layer of a mip.
    pub fn rows(&self, mip: u32) -> u32 {
        self.format.blocks(self.mip_size(mip))[1]
    }

    /// The bytes in one layer of a mip.
    pub fn layer_len(&self, mip: u32) -> u64 {
        self.format.picture_len(self.mip_size(mip))
    }

    /// Whether a GPU texture can leave out the mips finer than this one: its size must be a multiple
    /// of the block.
    pub fn can_start_at(&self, mip: u32) -> bool {
        mip < self.mip_count() && self.mip_size(mip) == self.mip_extent(mip)
    }

    /// The perceptual roughness that an environment's mip is blurred for.
    pub fn roughness(&self, mip: u32) -> f32 {
        mip as f32 / self.mip_count().saturating_sub(1).max(1) as f32
    }

    /// [`Texture::squared_error`] in decibels; infinite if nothing was lost.
    pub fn psnr(&self) -> Option<f32> {
        let error = self.squared_error?;
        Some(10.0 * (255.0 * 255.0 / error).log10())
    }

    /// A sprite by name.
    pub fn sprite(&self, name: &str) -> Option<&Sprite> {
        let found = self.sprites.binary_search_by(|sprite| sprite.name.as_str().cmp(name));
        found.ok().map(|index| &self.sprites[index])
    }

    /// The source itself as a sprite: an animation's frames, a sheet's cells, or else one frame that is
    /// the whole picture. So code that draws this need not know which it was given.
    pub fn as_sprite(&self) -> Cow<'_, Sprite> {
        if let Some(sprite) = &self.own_sprite {
            return Cow::Borrowed(sprite);
        }
        let side = |axis: usize| (self.stored_size[axis] as f32 * self.uv_scale[axis]).round();
        let mut frame = SpriteFrame::new([0; 2], self.source_size());
        frame.size = [side(0) as u32, side(1) as u32];
        Cow::Owned(Sprite::from_frames("", vec![frame]))
    }

    /// The UVs of a frame's top left and bottom right corners. They include [`Texture::uv_scale`].
    pub fn uv_rect(&self, frame: &SpriteFrame) -> [[f32; 2]; 2] {
        [0.0, 1.0].map(|corner| {
            [0, 1].map(|axis| {
                let texel = frame.origin[axis] as f32 + corner * frame.size[axis] as f32;
                texel / self.stored_size[axis] as f32
            })
        })
    }

    /// Gives the descriptor's sprites what their section holds, or else one plain frame each.
    fn complete_sprites(&mut self, section: Option<SpriteSection>) -> Result<(), FormatError> {
        let Some(SpriteSection { own, named }) = section else {
            for sprite in &mut self.sprites {
                sprite.frames = vec![SpriteFrame::new(sprite.origin, sprite.size)];
            }
            return Ok(());
        };
        ensure_of("a texture")(named.len() == self.sprites.len(), "sprites do not match")?;
        for (sprite, details) in self.sprites.iter_mut().zip(named) {
            *sprite = details.into_sprite(std::mem::take(&mut sprite.name))?;
        }
        self.own_sprite = own.map(|own| own.into_sprite(String::new())).transpose()?;
        Ok(())
    }

    fn validate(&self) -> Result<(), FormatError> {
        let require = ensure_of("a texture");
        let in_range = |size: [u32; 2]| size.iter().all(|side| (1..=Self::MAX_SIZE).contains(side));
        require(
            [self.size, self.stored_size, self.source_size()].into_iter().all(in_range),
            "size is out of range",
        )?;
        require(self.stored_size == self.mip_extent(0), "size is no multiple of its block")?;
        require(!self.srgb || self.format.has_srgb(), "format has no sRGB variant")?;
        require(self.uv_scale.iter().all(|&s| s > 0.0 && s <= 1.0), "UV scale is out of range")?;
        let layers_fit = match self.shape {
            Shape::Flat => self.layers == 1,
            Shape::Array => (1..=Self::MAX_LAYERS).contains(&self.layers),
            Shape::Cube => self.layers == 6 && self.stored_size[0] == self.stored_size[1],
        };
        require(layers_fit, "layers do not fit its shape")?;
        require(
            (1..=Self::full_mip_count(self.stored_size) as usize).contains(&self.mips.len()),
            "mip count does not fit its size",
        )?;
        let mut end = 0;
        for (mip, span) in self.mips.iter().enumerate().rev() {
            let len = self.layer_len(mip as u32) * u64::from(self.layers);
            require(u64::from(span.len) == len, "mip has the wrong length")?;
            require(u64::from(span.offset) == end, "mips are out of order")?;
            end += len;
        }
        for sprite in self.sprites.iter().chain(&self.own_sprite) {
            sprite.validate(self.stored_size)?;
        }
        require(self.sprites.is_sorted_by(|a, b| a.name < b.name), "sprites are out of order")?;
        require(
            self.environment.is_none_or(|environment| {
                let factors = environment.irradiance.as_flattened();
                self.shape == Shape::Cube && factors.iter().all(|factor| factor.is_finite())
            }),
            "environment is invalid",
        )
    }
}
