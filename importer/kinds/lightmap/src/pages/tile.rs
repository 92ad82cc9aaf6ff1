//! The pictures of one rectangle of a page, and how the light of texels becomes them.

use std::ops::Range;

use lodestone_charts::{BLOCK, ChartedMesh, Quantity};
use lodestone_formats::chunk::{ByGroup, LightGroup, Rgb9e5, SunShare};
use lodestone_light::{
    mesh::Lit,
    rgb::{self, Rgb},
};
use rayon::prelude::*;

/// The shading of a pixel with no direction and no sun, and the tint of one behind no glass.
pub(crate) const UNSHADED: [u8; 4] = [128, 128, 128, 0];
pub(super) const CLEAR: [u8; 4] = [255; 4];

/// The share of the sun that is kept just inside a shadow. With this much the renderer leaves the edge to its
/// shadow map, which is sharper.
const SHADOW_EDGE: f32 = 0.08;

/// Each picture has its pixels row by row, or none if there is nothing to show.
#[derive(Default)]
pub(crate) struct Tile {
    pub size: [u32; 2],
    pub light: ByGroup<Rgb9e5>,
    /// The two layers of [`Page::shading`](lodestone_formats::bake::Page::shading).
    pub shading: Vec<[u8; 4]>,
    pub glass: Vec<[u8; 4]>,
}

/// The light at each texel of one side of a placed mesh.
#[derive(Default)]
pub(crate) struct TexelLight {
    pub groups: ByGroup<Rgb>,
    /// Where it comes from; of any length.
    pub direction: Vec<[f32; 3]>,
    /// The share of the sun that nothing opaque hides, and the tint of the glass on its way.
    pub sun: Vec<([f32; 1], Rgb)>,
    pub is_buried: Vec<bool>,
}

/// A value from 0 to 1 as a byte.
pub(crate) fn to_byte(value: f32) -> u8 {
    (value * 255.0 + 0.5) as u8
}

/// The share of the sun and the tint of glass, as a page holds them, from those that the solver gives.
pub(crate) fn sunlight(share: SunShare, mask: SunShare) -> ([f32; 1], Rgb) {
    if mask == SunShare::NONE {
        return ([0.0], rgb::WHITE);
    }
    let unhidden = rgb::brightness(share.rgb()) / rgb::brightness(mask.rgb());
    ([unhidden.clamp(SHADOW_EDGE, 1.0)], mask.rgb())
}

impl Tile {
    /// Whether no light at all arrives.
    pub fn is_black(&self) -> bool {
        self.light.iter().next().is_none() && self.shading.iter().all(|pixel| pixel[3] == 0)
    }

    /// One row of blocks with no light.
    pub fn black(width: u32) -> Self {
        Self { size: [width, BLOCK], ..Self::default() }
    }

    /// This tile with another of the same width below it.
    pub fn above(self, lower: &Self) -> Self {
        let lens = [&self, lower].map(|tile| (tile.size[0] * tile.size[1]) as usize);
        let light = LightGroup::all().map(|group| {
            (group, joined([&self.light[group], &lower.light[group]], lens, Rgb9e5::BLACK))
        });
        Self {
            size: [self.size[0], self.size[1] + lower.size[1]],
            light: light.collect(),
            shading: joined([&self.shading, &lower.shading], lens, UNSHADED),
            glass: joined([&self.glass, &lower.glass], lens, CLEAR),
        }
    }
}

/// Two pictures end to end. If only one is empty, `background` takes its place.
fn joined<T: Copy>(pictures: [&[T]; 2], lens: [usize; 2], background: T) -> Vec<T> {
    let mut whole = Vec::new();
    if pictures.iter().any(|picture| !picture.is_empty()) {
        for (picture, len) in pictures.into_iter().zip(lens) {
            whole.extend(picture);
            whole.extend((picture.len()..len).map(|_| background));
        }
    }
    whole
}

impl TexelLight {
    /// The light of some receivers.
    pub fn of(lit: &Lit, receivers: Range<usize>) -> Self {
        let of_group = |(group, light): (_, &[Rgb9e5])| {
            (group, light[receivers.clone()].iter().map(|value| value.rgb()).collect())
        };
        Self {
            groups: lit.light.groups.iter().map(of_group).collect(),
            direction: lit.direction[receivers.clone()].iter().map(|way| way.to_array()).collect(),
            sun: receivers
                .clone()
                .map(|nth| sunlight(lit.light.sun[nth], lit.sun_mask[nth]))
                .collect(),
            is_buried: lit.is_buried[receivers].to_vec(),
        }
    }

    /// A tile for each sheet.
    pub fn tiles(&self, charted: &ChartedMesh) -> Vec<Tile> {
        let (groups, buried): (Vec<_>, _) = (self.groups.iter().collect(), &self.is_buried);
        let of_group = |(group, values)| {
            let pictures = charted.pictures(values, buried, Quantity::Light).into_iter();
            (
                group,
                pictures.map(|picture| picture.into_iter().map(Rgb9e5::new).collect()).collect(),
            )
        };
        let (light, mut tiles): (Vec<(_, Vec<Vec<Rgb9e5>>)>, _) = rayon::join(
            || groups.into_par_iter().map(of_group).collect(),
            || self.shaded_tiles(charted),
        );
        for (group, pictures) in light {
            for (tile, picture) in tiles.iter_mut().zip(pictures) {
                if picture.iter().any(|&pixel| pixel != Rgb9e5::BLACK) {
                    *tile.light.get_mut(group) = picture;
                }
            }
        }
        tiles
    }

    /// The tiles without their light.
    fn shaded_tiles(&self, charted: &ChartedMesh) -> Vec<Tile> {
        let (buried, (shares, tints)): (_, (Vec<_>, Vec<_>)) =
            (&self.is_buried, self.sun.iter().copied().unzip());
        let directions = charted.pictures(&self.direction, buried, Quantity::Other);
        let tiles = charted.sheets.iter().zip(directions).map(|(sheet, directions)| {
            let pixel = |direction: [f32; 3]| {
                let unit = glam::Vec3::from(direction).normalize_or_zero();
                (unit / 2.0 + 0.5).extend(0.0).to_array().map(to_byte)
            };
            Tile {
                size: sheet.size,
                shading: directions.into_iter().map(pixel).collect(),
                ..Tile::default()
            }
        });
        let mut tiles: Vec<Tile> = tiles.collect();

        if shares.iter().any(|&[share]| share > 0.0) {
            for (tile, shares) in
                tiles.iter_mut().zip(charted.pictures(&shares, buried, Quantity::Light))
            {
                tile.shading
                    .iter_mut()
                    .zip(shares)
                    .for_each(|(pixel, [share])| pixel[3] = to_byte(share));
            }
        }
        if tints.iter().any(|&tint| tint != [1.0; 3]) {
            for (tile, tints) in
                tiles.iter_mut().zip(charted.pictures(&tints, buried, Quantity::Other))
            {
                tile.glass =
                    tints.into_iter().map(|[r, g, b]| [r, g, b, 1.0].map(to_byte)).collect();
            }
        }
        tiles
    }
}
