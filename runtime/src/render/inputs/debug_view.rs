//! Views that show one ingredient of the picture, and their colours.

/// What is shown in place of the finished picture.
// The order is that of the `DEBUG_` constants in debug.wesl.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum DebugView {
    /// The finished picture.
    #[default]
    Off,
    /// Every surface white and matte.
    Light,
    /// World-space shading normals, with −1 to 1 as 0 to 255.
    Normals,
    /// The level of detail of each mesh and chunk.
    Lod,
    /// The mip of the base colour texture that a pixel calls for. Untextured surfaces are grey.
    Mip,
    /// Which chunks are as they were cooked, and how far the others are after an edit. Models are grey.
    ChunkState,
    /// How many times each pixel is shaded.
    Overdraw,
    /// Geometry alone, in one pass with no light: the least that drawing it can cost.
    Flat,
}

const GREEN: [u8; 3] = [0x30, 0xd0, 0x30];
const YELLOW: [u8; 3] = [0xe0, 0xe0, 0x20];
const ORANGE: [u8; 3] = [0xf0, 0x80, 0x20];
const RED: [u8; 3] = [0xe0, 0x20, 0x20];
const PURPLE: [u8; 3] = [0xa0, 0x30, 0xd0];
const BLUE: [u8; 3] = [0x30, 0x60, 0xf0];
const GREY: [u8; 3] = [0x90; 3];

impl DebugView {
    /// Every view, for a menu.
    pub const ALL: &[Self] = &[
        Self::Off,
        Self::Light,
        Self::Normals,
        Self::Lod,
        Self::Mip,
        Self::ChunkState,
        Self::Overdraw,
        Self::Flat,
    ];

    /// The view's name, which is one word in lower case.
    pub fn name(self) -> &'static str {
        match self {
            Self::Off => "off",
            Self::Light => "light",
            Self::Normals => "normals",
            Self::Lod => "lod",
            Self::Mip => "mip",
            Self::ChunkState => "chunks",
            Self::Overdraw => "overdraw",
            Self::Flat => "flat",
        }
    }

    /// What each of the view's sRGB colours means. Empty if it sorts nothing into classes.
    pub fn legend(self) -> &'static [(&'static str, [u8; 3])] {
        match self {
            Self::Lod | Self::Mip => &[
                ("0", GREEN),
                ("1", YELLOW),
                ("2", ORANGE),
                ("3", RED),
                ("4", PURPLE),
                ("5 or more", BLUE),
            ],
            Self::ChunkState => {
                &[("as cooked", GREEN), ("edited, with rough light", RED), ("relit", BLUE)]
            }
            Self::Overdraw => &[
                ("never", [0; 3]),
                ("once", BLUE),
                ("twice", GREEN),
                ("3 times", YELLOW),
                ("4 times", ORANGE),
                ("5 times", RED),
                ("more", [0xff; 3]),
            ],
            Self::Off | Self::Light | Self::Normals | Self::Flat => &[],
        }
    }

    /// The legend's colours as shaders read them, with grey for what has no class.
    pub(crate) fn palette(self) -> [[u8; 4]; 8] {
        std::array::from_fn(|class| {
            let [r, g, b] = self.legend().get(class).map_or(GREY, |(_, color)| *color);
            [r, g, b, 0]
        })
    }

    /// Whether the view depends on any light.
    pub(crate) fn is_lit(self) -> bool {
        matches!(self, Self::Off | Self::Light)
    }
}
