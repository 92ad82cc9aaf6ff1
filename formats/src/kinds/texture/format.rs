//! Texel formats and their block arithmetic.

use std::fmt;

use rkyv::{Archive, Deserialize, Serialize};

/// How a texture's texels are stored.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Archive, Serialize, Deserialize)]
#[non_exhaustive]
pub enum TextureFormat {
    /// Four bytes a texel.
    Rgba8,
    /// Four half floats a texel.
    Rgba16Float,
    /// RGB with at most one bit of alpha, in 4 bits a texel.
    Bc1,
    /// RGB with 4-bit alpha. Only ever taken from a file that holds it.
    Bc2,
    /// RGB with interpolated alpha. Only ever taken from a file that holds it.
    Bc3,
    /// One unsigned channel.
    Bc4,
    /// Two unsigned channels.
    Bc5,
    /// Unsigned half-float RGB.
    Bc6h,
    /// RGBA in 8 bits a texel.
    Bc7,
    /// ASTC's LDR profile.
    Astc(AstcBlock),
    /// ASTC's HDR profile, which only some of the GPUs with ASTC have.
    AstcHdr(AstcBlock),
    /// Unsigned RGB in four bytes a texel: three 9-bit mantissas that share a 5-bit exponent.
    Rgb9e5,
    /// Basis Universal's UASTC, which no GPU reads. It is cooked only for standard files, whose loaders
    /// transcode it.
    Uastc,
}

/// The texels that one 16-byte ASTC block covers.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Archive, Serialize, Deserialize)]
#[non_exhaustive]
pub enum AstcBlock {
    /// 8 bits a texel.
    #[default]
    B4x4,
    /// 6.4 bits a texel.
    B5x4,
    /// 5.12 bits a texel.
    B5x5,
    /// 4.27 bits a texel.
    B6x5,
    /// 3.56 bits a texel.
    B6x6,
    /// 3.2 bits a texel.
    B8x5,
    /// 2.67 bits a texel.
    B8x6,
    /// 2 bits a texel.
    B8x8,
}

impl AstcBlock {
    /// Every size, from the sharpest to the smallest.
    pub const ALL: &'static [Self] = &[
        Self::B4x4,
        Self::B5x4,
        Self::B5x5,
        Self::B6x5,
        Self::B6x6,
        Self::B8x5,
        Self::B8x6,
        Self::B8x8,
    ];

    /// Width and height in texels.
    pub const fn size(self) -> [u32; 2] {
        match self {
            Self::B4x4 => [4, 4],
            Self::B5x4 => [5, 4],
            Self::B5x5 => [5, 5],
            Self::B6x5 => [6, 5],
            Self::B6x6 => [6, 6],
            Self::B8x5 => [8, 5],
            Self::B8x6 => [8, 6],
            Self::B8x8 => [8, 8],
        }
    }
}

impl TextureFormat {
    /// A block's width and height in texels: 1×1 for uncompressed formats.
    pub const fn block_size(self) -> [u32; 2] {
        match self {
            Self::Rgba8 | Self::Rgba16Float | Self::Rgb9e5 => [1, 1],
            Self::Astc(block) | Self::AstcHdr(block) => block.size(),
            _ => [4, 4],
        }
    }

    /// A block's length in bytes.
    pub const fn block_len(self) -> u32 {
        match self {
            Self::Rgba8 | Self::Rgb9e5 => 4,
            Self::Rgba16Float | Self::Bc1 | Self::Bc4 => 8,
            _ => 16,
        }
    }

    /// The columns and rows of blocks that cover `size` texels.
    pub const fn blocks(self, size: [u32; 2]) -> [u32; 2] {
        let [width, height] = self.block_size();
        [size[0].div_ceil(width), size[1].div_ceil(height)]
    }

    /// The bytes of one picture of `size` texels.
    pub const fn picture_len(self, size: [u32; 2]) -> u64 {
        let [columns, rows] = self.blocks(size);
        (columns as u64 * rows as u64).saturating_mul(self.block_len() as u64)
    }

    /// Whether values can exceed 1.
    pub const fn is_hdr(self) -> bool {
        matches!(self, Self::Rgba16Float | Self::Bc6h | Self::AstcHdr(_) | Self::Rgb9e5)
    }

    /// Whether GPUs have an sRGB variant of this format.
    pub const fn has_srgb(self) -> bool {
        !self.is_hdr() && !matches!(self, Self::Bc4 | Self::Bc5)
    }

    /// The `textures` setting of the platforms that read this format: `bc`, `astc`, `basis`, or `rgba`
    /// for the uncompressed formats, which every GPU reads.
    pub const fn family(self) -> &'static str {
        match self {
            Self::Rgba8 | Self::Rgba16Float | Self::Rgb9e5 => "rgba",
            Self::Astc(_) | Self::AstcHdr(_) => "astc",
            Self::Uastc => "basis",
            _ => "bc",
        }
    }
}

impl fmt::Display for AstcBlock {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let [width, height] = self.size();
        write!(f, "{width}x{height}")
    }
}

impl fmt::Display for TextureFormat {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Rgba8 => "rgba8",
            Self::Rgba16Float => "rgba16f",
            Self::Rgb9e5 => "rgb9e5",
            Self::Uastc => "uastc",
            Self::Bc1 => "bc1",
            Self::Bc2 => "bc2",
            Self::Bc3 => "bc3",
            Self::Bc4 => "bc4",
            Self::Bc5 => "bc5",
            Self::Bc6h => "bc6h",
            Self::Bc7 => "bc7",
            Self::Astc(block) => return write!(f, "astc-{block}"),
            Self::AstcHdr(block) => return write!(f, "astc-{block}-hdr"),
        })
    }
}
