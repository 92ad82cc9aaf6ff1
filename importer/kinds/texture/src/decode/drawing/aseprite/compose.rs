//! Lays the cels of an Aseprite frame over one another.

use std::{
    borrow::Cow,
    collections::{BTreeMap, BTreeSet},
    io::Read,
};

use flate2::read::ZlibDecoder;
use lodestone_engine::Result;

use super::{
    blend::{blend, times},
    document::{Cel, CelCoding, Document, DocumentFrame, KIND, Tileset},
};
use crate::{
    decode::{
        errors::{damaged, too_large, unsupported},
        header::area,
    },
    picture::{Bytes4, Picture},
};

/// The most pixels in the cels, groups and tilesets of all frames. A linked cel counts each time.
const MAX_DRAWN_PIXELS: u64 = 1 << 30;
/// The most in one cel or tileset, and in the groups that are open at once.
const MAX_HELD_PIXELS: u64 = 1 << 28;

pub(super) struct Compositor<'a> {
    document: &'a Document<'a>,
    /// The tilesets that are drawn, with their pixels, by id.
    tilesets: BTreeMap<u32, (&'a Tileset<'a>, Vec<u8>)>,
}

/// What is drawn in one frame, by the group that it is drawn into: layers, with their cels unless
/// they are groups.
type DrawOrder<'a> = BTreeMap<Option<usize>, Vec<(usize, Option<&'a Cel<'a>>)>>;

impl<'a> Compositor<'a> {
    /// Refuses `frames` if they are too much work, before any is done.
    pub fn new(document: &'a Document<'a>, frames: &'a [DocumentFrame<'a>]) -> Result<Self> {
        let mut compositor = Self { document, tilesets: BTreeMap::new() };
        let canvas = area(document.size);
        let mut drawn = 0u64;
        let mut count = |pixels: u64, held: u64| {
            drawn = drawn.saturating_add(pixels);
            if drawn > MAX_DRAWN_PIXELS || held > MAX_HELD_PIXELS {
                let limits =
                    format!("{MAX_DRAWN_PIXELS} pixels in all, or {MAX_HELD_PIXELS} at once");
                return Err(too_large(format!("its layers hold over {limits}")));
            }
            Ok(())
        };
        let mut tileset_ids = BTreeSet::new();
        for frame in frames {
            for (layer, cel) in compositor.draw_order(frame).into_values().flatten() {
                let Some(cel) = cel else {
                    count(canvas, canvas * document.lineage(layer).count() as u64)?;
                    continue;
                };
                count(area(cel.size), area(cel.size))?;
                if let CelCoding::Tiles(..) = cel.coding {
                    count(canvas, 0)?;
                    tileset_ids.insert(document.layers[layer].tileset);
                }
            }
        }
        for tileset in document.tilesets.iter().filter(|tileset| tileset_ids.remove(&tileset.id)) {
            let data = tileset.data.ok_or_else(|| unsupported("a tileset in another file"))?;
            let pixels = area(tileset.tile_size) * u64::from(tileset.count);
            count(pixels, pixels)?;
            let pixels = inflate(data, pixels as usize * document.pixel_len)?;
            compositor.tilesets.insert(tileset.id, (tileset, pixels));
        }
        Ok(compositor)
    }

    pub fn draw(&self, frame: &'a DocumentFrame<'a>) -> Result<Picture<Bytes4>> {
        self.draw_group(frame, &self.draw_order(frame), None)
    }

    fn draw_order(&self, frame: &'a DocumentFrame<'a>) -> DrawOrder<'a> {
        let Document { layers, composes_groups, .. } = self.document;
        let is_shown = |layer: usize| layers[layer].is_visible && !layers[layer].is_reference;
        let target = |layer: usize| layers[layer].parent.filter(|_| *composes_groups);
        let mut order = DrawOrder::new();
        for cel in frame.cels.iter().filter(|cel| self.document.lineage(cel.layer).all(is_shown)) {
            // A group joins its own group's list when it gets its first member.
            let mut item = (cel.layer, Some(cel));
            loop {
                let members = order.entry(target(item.0)).or_default();
                members.push(item);
                match target(item.0) {
                    Some(group) if members.len() == 1 => item = (group, None),
                    _ => break,
                }
            }
        }
        // A cel's z-index moves it that many layers up, and past the cel that is there.
        for members in order.values_mut() {
            members.sort_by_key(|(layer, cel)| {
                let z_index = cel.map_or(0, |cel| cel.z_index);
                (*layer as i64 + i64::from(z_index), z_index)
            });
        }
        order
    }

    fn draw_group(
        &self,
        frame: &DocumentFrame<'_>,
        order: &DrawOrder<'_>,
        group: Option<usize>,
    ) -> Result<Picture<Bytes4>> {
        let mut canvas = Picture::zeroed(self.document.size);
        for &(index, cel) in order.get(&group).into_iter().flatten() {
            if let Some(cel) = cel {
                self.draw_cel(frame, cel, &mut canvas)?;
                continue;
            }
            let (layer, members) =
                (&self.document.layers[index], self.draw_group(frame, order, Some(index))?);
            for (texel, source) in canvas.texels.iter_mut().zip(members.texels) {
                *texel = blend(layer.blend_mode, *texel, source, layer.opacity.into());
            }
        }
        Ok(canvas)
    }

    fn draw_cel(
        &self,
        frame: &DocumentFrame<'_>,
        cel: &Cel<'_>,
        canvas: &mut Picture<Bytes4>,
    ) -> Result<()> {
        let Document { layers, palettes, pixel_len, clear_index, .. } = self.document;
        let (layer, palette) = (&layers[cel.layer], &palettes[frame.palette]);
        let color = |pixels: &[u8], index: usize| match pixels[index * pixel_len..][..*pixel_len] {
            [r, g, b, alpha] => [r, g, b, alpha],
            [grey, alpha] => [grey, grey, grey, alpha],
            [entry] if entry != *clear_index || layer.is_background => palette[usize::from(entry)],
            _ => [0; 4],
        };
        let opacity = times(cel.opacity.into(), layer.opacity.into());
        let mut paint = |size: [u32; 2], source: &dyn Fn([usize; 2]) -> Bytes4| {
            let [columns, rows] = [0, 1].map(|axis| {
                let start = i64::from(cel.origin[axis]);
                start.max(0)..(start + i64::from(size[axis])).min(canvas.size[axis].into())
            });
            let width = canvas.width();
            for y in rows {
                for x in columns.clone() {
                    let place = [x - i64::from(cel.origin[0]), y - i64::from(cel.origin[1])];
                    let texel = &mut canvas.texels[y as usize * width + x as usize];
                    *texel = blend(
                        layer.blend_mode,
                        *texel,
                        source(place.map(|at| at as usize)),
                        opacity,
                    );
                }
            }
        };

        let (count, columns) = (area(cel.size) as usize, cel.size[0] as usize);
        let CelCoding::Tiles(tile_len, [number_mask, x_flip, y_flip, diagonal_flip]) = cel.coding
        else {
            let pixels = match cel.coding {
                CelCoding::Raw => {
                    Cow::from(cel.data.get(..count * pixel_len).ok_or_else(cut_short)?)
                }
                _ => inflate(cel.data, count * pixel_len)?.into(),
            };
            paint(cel.size, &|[x, y]| color(&pixels, y * columns + x));
            return Ok(());
        };
        let tileset = self.tilesets.get(&layer.tileset);
        let (tileset, pixels) = tileset.ok_or_else(|| damaged(KIND, "a tilemap has no tileset"))?;
        let tiles = inflate(cel.data, count * tile_len)?;
        let [width, height] = tileset.tile_size.map(|side| side as usize);
        paint([0, 1].map(|axis| cel.size[axis] * tileset.tile_size[axis]), &|[x, y]| {
            let tile = &tiles[(y / height * columns + x / width) * tile_len..][..tile_len];
            let tile = tile.iter().rfold(0, |word, &byte| word << 8 | u32::from(byte));
            let x = if tile & x_flip == 0 { x % width } else { width - 1 - x % width };
            let y = if tile & y_flip == 0 { y % height } else { height - 1 - y % height };
            let (x, y) = if tile & diagonal_flip == 0 { (x, y) } else { (y, x) };
            let number = tile & number_mask;
            let is_empty = number >= tileset.count || (number == 0 && tileset.has_empty_first_tile);
            if is_empty || x >= width || y >= height {
                return [0; 4];
            }
            color(pixels, (number as usize * height + y) * width + x)
        });
        Ok(())
    }
}

fn cut_short() -> lodestone_engine::Error {
    damaged(KIND, "a cel or a tileset lacks some of its pixels")
}

/// Exactly `len` bytes. Memory is taken only as the data turns out to fill it.
fn inflate(data: &[u8], len: usize) -> Result<Vec<u8>> {
    let mut bytes = Vec::new();
    // Asking for one more makes the decoder reach its checksum.
    let read = ZlibDecoder::new(data).take(len as u64 + 1).read_to_end(&mut bytes);
    read.map_err(|cause| damaged(KIND, cause))?;
    if bytes.len() < len { Err(cut_short()) } else { Ok(bytes) }
}
