//! What is known of a file before it is decoded, and the limits on that.

use lodestone_engine::Result;
use lodestone_formats::texture::{Role, Texture};

use super::errors::{damaged, too_large};

/// The most texels in all the layers of one texture.
const MAX_TEXELS: u64 = 1 << 29;

pub(crate) fn area(size: [u32; 2]) -> u64 {
    u64::from(size[0]) * u64::from(size[1])
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct ImageHeader {
    /// The right way up.
    pub size: [u32; 2],
    pub layers: u32,
    /// In all layers.
    pub texels: u64,
    /// The bytes in a decoded texel.
    pub texel_len: u32,
    pub grey: bool,
    pub may_have_alpha: bool,
    /// The role that the file's own format implies.
    pub role: Option<Role>,
    /// Whether it has an orientation or a colour space that changes its pixels.
    pub is_tagged: bool,
    pub is_lossy: bool,
    /// Whether it comes from an editor of pixel art.
    pub is_pixel_art: bool,
    pub is_premultiplied: bool,
    /// Whether frames or pages follow the one that is read.
    pub has_more_frames: bool,
}

impl ImageHeader {
    pub fn plain(size: [u32; 2]) -> Self {
        let header = Self {
            size,
            layers: 1,
            texels: 0,
            texel_len: 4,
            grey: false,
            may_have_alpha: true,
            role: None,
            is_tagged: false,
            is_lossy: false,
            is_pixel_art: false,
            is_premultiplied: false,
            has_more_frames: false,
        };
        header.counted()
    }

    /// With `texels` set from the size and the layers.
    pub fn counted(self) -> Self {
        let texels = area(self.size).saturating_mul(u64::from(self.layers));
        Self { texels, ..self }
    }

    /// Refuses what is past the limits, while nothing is allocated yet.
    pub fn checked(self) -> Result<Self> {
        let ([width, height], limit) = (self.size, Texture::MAX_SIZE);
        if self.texels == 0 {
            return Err(damaged("image", "it has no pixels"));
        }
        let message = if width > limit || height > limit {
            format!("it is {width}×{height}, and the limit is {limit}×{limit}")
        } else if self.layers > Texture::MAX_LAYERS {
            format!("it has {} layers, and the limit is {}", self.layers, Texture::MAX_LAYERS)
        } else if self.texels > MAX_TEXELS {
            format!("it has {} texels in all, and the limit is {MAX_TEXELS}", self.texels)
        } else {
            return Ok(self);
        };
        Err(too_large(message))
    }
}
