//! What a caller chooses.

use crate::format::footprint::Footprint;

/// Red, green, blue and alpha.
pub type Texel = [u8; 4];

/// How to encode a picture.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Settings {
    /// The width and height of a block: 4×4, 5×4, 5×5, 6×5, 6×6, 8×5, 8×6 or 8×8.
    pub block: [u32; 2],
    /// What the texels are.
    pub content: Content,
    /// How long to search.
    pub effort: Effort,
}

/// What the texels are, which decides how their error is measured.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Content {
    /// Four numbers that count alike.
    Linear,
    /// The same for an sRGB texture, whose decoder rounds a little differently.
    Srgb,
    /// A normal's X in red, green and blue, where it counts once, and its Y in alpha.
    Normal,
}

/// How long to search.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Effort {
    /// One fit for each block, and two subsets only where there is much to gain.
    Draft,
    /// Up to three subsets, and several fits.
    Normal,
}

impl Settings {
    pub(crate) fn footprint(self) -> &'static Footprint {
        let size = self.block.map(|side| side as usize);
        Footprint::of(size).expect("the block size is one that `Settings::block` lists")
    }
}
