//! A rule's `sprite` table: how a picture is cut into frames, and what those are given.

use std::collections::BTreeMap;

use lodestone_engine::RuleSettings;
use lodestone_formats::texture::Direction;
use serde::{Deserialize, Serialize};

use super::numbers::{Extent, Numbers, OneOr};

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct SpriteRule {
    /// The size of a cell.
    pub grid: Option<Extent>,
    /// The number of columns and rows.
    pub cells: Option<Extent>,
    pub margin: Option<OneOr<2, 0>>,
    pub spacing: Option<OneOr<2, 0>>,
    pub names: Option<Vec<String>>,
    /// How many of the frames or cells are kept.
    pub frames: Option<std::num::NonZeroU32>,
    pub milliseconds: Option<Numbers>,
    pub repeats: Option<u32>,
    pub tags: Option<BTreeMap<String, TagSetting>>,
    pub pivot: Option<Pivot>,
    pub borders: Option<OneOr<4, 0>>,
    pub trim: Option<bool>,
    pub padding: Option<Padding>,
}

impl RuleSettings for SpriteRule {
    const SECTION: &'static str = "sprite";
}

impl SpriteRule {
    /// All but `padding`, which is the atlas's own.
    pub const MEMBER_KEYS: &[&str] = &[
        "grid",
        "cells",
        "margin",
        "spacing",
        "names",
        "frames",
        "milliseconds",
        "repeats",
        "tags",
        "pivot",
        "borders",
        "trim",
    ];

    /// These settings, with `other`'s for the keys that are not set.
    pub fn or(self, other: Self) -> Self {
        macro_rules! merge {
            ($($key:ident)*) => { Self { $($key: self.$key.or(other.$key)),* } };
        }
        merge!(
            grid cells margin spacing names frames milliseconds repeats tags pivot borders trim padding
        )
    }

    pub fn has_grid(&self) -> bool {
        self.grid.is_some() || self.cells.is_some()
    }
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct TagSetting {
    pub from: u32,
    pub to: u32,
    #[serde(default, with = "DirectionName")]
    pub direction: Direction,
    #[serde(default)]
    pub repeats: u32,
}

#[derive(Serialize, Deserialize)]
#[serde(remote = "Direction", rename_all = "lowercase")]
enum DirectionName {
    Forward,
    Reverse,
    PingPong,
    #[serde(rename = "pingpong_reverse")]
    PingPongReverse,
}

/// The copies of its edge that ring a sprite.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
#[serde(try_from = "u32")]
pub(crate) struct Padding(pub u32);

impl Default for Padding {
    fn default() -> Self {
        Self(4)
    }
}

impl TryFrom<u32> for Padding {
    type Error = &'static str;

    fn try_from(texels: u32) -> Result<Self, Self::Error> {
        if texels <= 64 { Ok(Self(texels)) } else { Err("`padding` is at most 64") }
    }
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
#[serde(try_from = "PivotAsWritten")]
pub(crate) enum Pivot {
    Pixels([f32; 2]),
    /// Of the width and the height.
    Shares([f32; 2]),
}

const PIVOT_FORMS: &str = "give `[X, Y]` in pixels, `center`, `top`, `bottom`, `left`, `right`, or a \
                           corner such as `top-left`";

#[derive(Deserialize)]
#[serde(untagged, expecting = "give `[X, Y]` in pixels, or a name such as `center`")]
enum PivotAsWritten {
    Pixels([f32; 2]),
    Name(String),
}

impl Pivot {
    pub fn in_pixels(self, size: [u32; 2]) -> [f32; 2] {
        match self {
            Self::Pixels(pixels) => pixels,
            Self::Shares(shares) => [0, 1].map(|axis| shares[axis] * size[axis] as f32),
        }
    }
}

impl TryFrom<PivotAsWritten> for Pivot {
    type Error = &'static str;

    fn try_from(written: PivotAsWritten) -> Result<Self, Self::Error> {
        const NAMES: [&str; 9] = [
            "top-left",
            "top",
            "top-right",
            "left",
            "center",
            "right",
            "bottom-left",
            "bottom",
            "bottom-right",
        ];
        let pivot = match written {
            PivotAsWritten::Pixels(pixels) => {
                pixels.iter().all(|at| at.is_finite()).then_some(Self::Pixels(pixels))
            }
            PivotAsWritten::Name(name) => {
                let index = NAMES.iter().position(|&known| known == name);
                index
                    .map(|index| Self::Shares([index % 3, index / 3].map(|half| half as f32 / 2.0)))
            }
        };
        pivot.ok_or(PIVOT_FORMS)
    }
}
