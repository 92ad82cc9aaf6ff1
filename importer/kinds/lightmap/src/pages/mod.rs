//! Packs tiles into pages, and encodes those for a platform.
//!
//! | Module | Holds |
//! |---|---|
//! | `tile` | the pictures of one rectangle |
//! | `layer` | readying one group's light for compression |

mod layer;
mod tile;

use std::collections::BTreeSet;

use lodestone_charts::{PagePlace, pack_pages};
use lodestone_engine::{Context, Layout, Result};
use lodestone_formats::{
    bake::{Layer, LightGroup, Page},
    chunk::Rgb9e5,
};
use lodestone_light::rgb;
use lodestone_texture::ComputedEncoder;
use rayon::prelude::*;

pub(crate) use self::tile::{TexelLight, Tile, UNSHADED, sunlight, to_byte};
use crate::level::shapes::SHEET_SIDE;

/// A page is closed once its tiles have this many pixels. Small pages have few light groups each.
const PAGE_PIXELS: u32 = 1 << 19;

/// A group is left out of a page if it gives less than this much light there, which is a third of a level of 255
/// on white, and also less than this share of the brightest group's.
const FAINTEST_LIGHT: f32 = 3e-4;
const FAINTEST_SHARE: f32 = 0.01;

/// A page, and the blobs of the textures that it does not name yet.
pub(crate) struct EncodedPage {
    pub page: Page,
    pub light: Option<Vec<u8>>,
    pub shading: Option<Vec<u8>>,
}

/// Makes pages as a platform stores them.
#[derive(Clone, Copy)]
pub(crate) struct PageEncoder {
    textures: ComputedEncoder,
    /// Other engines take one picture of all light, and know no masks.
    pub is_for_other_engines: bool,
    exposure: f32,
}

/// Tiles at their places in a page.
struct Collage<'a> {
    size: [u32; 2],
    tiles: Vec<(&'a Tile, [u32; 2])>,
}

impl PageEncoder {
    pub fn new(cx: &Context<'_>, exposure: f32) -> Result<Self> {
        Ok(Self {
            textures: ComputedEncoder::new(cx)?,
            is_for_other_engines: cx.layout() == Layout::Files,
            exposure,
        })
    }

    /// Adds pages for some tiles, and returns the place of each. Tiles that follow one another tend to share a page.
    pub fn add_pages(
        self,
        tiles: &[&Tile],
        pages: &mut Vec<EncodedPage>,
    ) -> Result<Vec<PagePlace>> {
        let (mut batches, mut rest) = (Vec::new(), tiles);
        while !rest.is_empty() {
            let mut pixels = 0;
            let last = rest.iter().position(|tile| {
                pixels += tile.size[0] * tile.size[1];
                pixels >= PAGE_PIXELS
            });
            batches.extend(rest.split_off(..last.map_or(rest.len(), |last| last + 1)));
        }
        let sizes = |batch: &[&Tile]| Vec::from_iter(batch.iter().map(|tile| tile.size));
        let packed: Vec<_> =
            batches.par_iter().map(|batch| pack_pages(&sizes(batch), SHEET_SIDE)).collect();

        let (mut collages, mut places) = (Vec::new(), Vec::new());
        for (batch, packed) in batches.into_iter().zip(packed) {
            let first = collages.len();
            collages.extend(packed.sizes.iter().map(|&size| Collage { size, tiles: Vec::new() }));
            for (&tile, PagePlace { page, corner }) in batch.iter().zip(packed.places) {
                collages[first + page as usize].tiles.push((tile, corner));
                places.push(PagePlace { page: (pages.len() + first) as u32 + page, corner });
            }
        }
        let encoded = collages.par_iter().map(|collage| self.encode(collage));
        pages.extend(encoded.collect::<Result<Vec<_>>>()?);
        Ok(places)
    }

    fn encode(self, collage: &Collage<'_>) -> Result<EncodedPage> {
        let mut page = Page::new(collage.size);
        if self.is_for_other_engines {
            page.layers =
                vec![Layer { group: LightGroup::SKY, scale: 1.0, stops: 0.0, lit: Vec::new() }];
            let light = self.textures.light(collage.size, &collage.sum())?;
            return Ok(EncodedPage { page, light: Some(light), shading: None });
        }
        let (light, shading) = rayon::join(|| self.light(collage), || self.shading(collage));
        let (light, shading) = (light?, shading?);
        (page.layers, page.sunlit) = (light.0, shading.0);
        Ok(EncodedPage { page, light: light.1, shading: shading.1 })
    }

    fn light(self, collage: &Collage<'_>) -> Result<(Vec<Layer>, Option<Vec<u8>>)> {
        let brightest = |&group: &LightGroup| {
            let pixels = collage.tiles.iter().flat_map(|(tile, _)| &tile.light[group]);
            (group, pixels.map(|pixel| layer::peak(pixel.rgb())).fold(0.0, f32::max))
        };
        let mut groups: Vec<_> = collage.groups().par_iter().map(brightest).collect();
        let most = groups.iter().map(|&(_, light)| light).fold(0.0, f32::max);
        groups.retain(|&(_, light)| {
            light >= (FAINTEST_LIGHT / self.exposure).min(FAINTEST_SHARE * most)
        });

        let prepare = |&(group, _): &(LightGroup, f32)| {
            let picture = collage.picture(Rgb9e5::BLACK, |tile| &tile.light[group]);
            layer::prepare(group, &picture, collage.size[0], self.textures.holds_floats())
        };
        let (layers, values): (Vec<_>, Vec<_>) = groups.par_iter().map(prepare).unzip();
        let values: Vec<_> = values.into_iter().flatten().collect();
        let blob = (!layers.is_empty()).then(|| self.textures.light(collage.size, &values));
        Ok((layers, blob.transpose()?))
    }

    /// The mask of sunlit pixels, and the texture.
    fn shading(self, collage: &Collage<'_>) -> Result<(Vec<u32>, Option<Vec<u8>>)> {
        if collage.tiles.iter().all(|(tile, _)| tile.shading.is_empty()) {
            return Ok((Vec::new(), None));
        }
        let mut pixels = collage.picture(UNSHADED, |tile| &tile.shading);
        let sunlit = Page::mask(pixels.iter().map(|pixel| pixel[3] > 0));
        if collage.tiles.iter().any(|(tile, _)| !tile.glass.is_empty()) {
            pixels.extend(collage.picture(tile::CLEAR, |tile| &tile.glass));
        }
        Ok((sunlit, Some(self.textures.data(collage.size, pixels)?)))
    }
}

impl Collage<'_> {
    fn groups(&self) -> BTreeSet<LightGroup> {
        self.tiles.iter().flat_map(|(tile, _)| tile.light.iter().map(|(group, _)| group)).collect()
    }

    /// One picture of each tile, on a `background`.
    fn picture<T: Copy>(&self, background: T, of: impl Fn(&Tile) -> &[T]) -> Vec<T> {
        let mut page = vec![background; (self.size[0] * self.size[1]) as usize];
        for &(tile, [left, top]) in &self.tiles {
            for (y, row) in (top..).zip(of(tile).chunks(tile.size[0] as usize)) {
                page[(y * self.size[0] + left) as usize..][..row.len()].copy_from_slice(row);
            }
        }
        page
    }

    /// The light of all groups.
    fn sum(&self) -> Vec<rgb::Rgb> {
        let mut sum = vec![rgb::BLACK; (self.size[0] * self.size[1]) as usize];
        for group in self.groups() {
            let picture = self.picture(Rgb9e5::BLACK, |tile| &tile.light[group]);
            sum.iter_mut()
                .zip(picture)
                .for_each(|(sum, pixel)| rgb::add_scaled(sum, pixel.rgb(), 1.0));
        }
        sum
    }
}
