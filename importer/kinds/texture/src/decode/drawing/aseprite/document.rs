//! The chunks of an Aseprite file. No pixel is decompressed here.

use lodestone_engine::Result;
use lodestone_formats::texture::{Direction, Slice, SliceKey, SpriteFrame, Tag};

use crate::{
    decode::{
        drawing::LittleEndian,
        errors::{damaged, too_large, unsupported},
    },
    picture::Bytes4,
};

pub(super) const KIND: &str = "Aseprite file";

/// How deep groups may lie in one another.
const MAX_DEPTH: usize = 64;

const OLD_PALETTE: u16 = 0x0004;
const SIX_BIT_PALETTE: u16 = 0x0011;
const LAYER: u16 = 0x2004;
const CEL: u16 = 0x2005;
const COLOR_PROFILE: u16 = 0x2007;
const TAGS: u16 = 0x2018;
const PALETTE: u16 = 0x2019;
const SLICE: u16 = 0x2022;
const TILESET: u16 = 0x2023;

pub(super) type Palette = [Bytes4; 256];

pub(super) struct Document<'a> {
    pub size: [u32; 2],
    /// The bytes in a pixel: 4 for RGBA, 2 for grey, 1 for indexed.
    pub pixel_len: usize,
    /// The palette's entry that is clear, except on the background.
    pub clear_index: u8,
    /// Whether a group is drawn by itself first, and then blended as one layer.
    pub composes_groups: bool,
    pub icc: Option<&'a [u8]>,
    /// From the bottom up, with each group before its members.
    pub layers: Vec<Layer>,
    pub frames: Vec<DocumentFrame<'a>>,
    /// The first, and one for each frame that changes it.
    pub palettes: Vec<Palette>,
    pub tilesets: Vec<Tileset<'a>>,
    pub tags: Vec<Tag>,
    pub slices: Vec<Slice>,
    has_layer_opacity: bool,
    has_new_palette: bool,
}

pub(super) struct Layer {
    pub name: String,
    pub parent: Option<usize>,
    /// The place in the file of the byte whose lowest bit says that it is visible.
    pub flags_at: usize,
    pub is_visible: bool,
    pub is_background: bool,
    /// A picture to trace over, which Aseprite never exports.
    pub is_reference: bool,
    pub blend_mode: u16,
    pub opacity: u8,
    pub tileset: u32,
}

pub(super) struct DocumentFrame<'a> {
    pub milliseconds: u32,
    pub palette: usize,
    /// Sorted by layer, with one at most for each.
    pub cels: Vec<Cel<'a>>,
}

/// What one layer has in one frame.
pub(super) struct Cel<'a> {
    pub layer: usize,
    pub origin: [i32; 2],
    pub opacity: u8,
    pub z_index: i16,
    /// In pixels, or in tiles.
    pub size: [u32; 2],
    pub data: &'a [u8],
    pub coding: CelCoding,
}

#[derive(Clone, Copy)]
pub(super) enum CelCoding {
    Raw,
    Zlib,
    /// With the bytes in a tile, and the masks of its number and of its X, Y and diagonal flips.
    Tiles(usize, [u32; 4]),
}

pub(super) struct Tileset<'a> {
    pub id: u32,
    pub count: u32,
    pub tile_size: [u32; 2],
    pub has_empty_first_tile: bool,
    /// The tiles, one below another, under zlib. `None` if another file has them.
    pub data: Option<&'a [u8]>,
}

impl<'a> Document<'a> {
    pub fn open(bytes: &'a [u8]) -> Result<Self> {
        let mut file = LittleEndian { rest: bytes, kind: KIND };
        let mut header = file.part(128)?;
        let _length_and_signature = header.bytes(6)?;
        let (frame_count, size) = (header.u16()?, header.u16_pair()?);
        let (bits, flags, speed) = (header.u16()?, header.u32()?, header.u16()?);
        header.bytes(8)?;
        if !matches!(bits, 8 | 16 | 32) || frame_count == 0 {
            return Err(damaged(KIND, "it has no frames, or no known colour mode"));
        }
        let mut document = Self {
            size,
            pixel_len: usize::from(bits / 8),
            clear_index: header.u8()?,
            composes_groups: flags & 2 != 0,
            icc: None,
            layers: Vec::new(),
            frames: Vec::new(),
            palettes: vec![[[0; 4]; 256]],
            tilesets: Vec::new(),
            tags: Vec::new(),
            slices: Vec::new(),
            has_layer_opacity: flags & 1 != 0,
            has_new_palette: false,
        };
        for _ in 0..frame_count {
            let mut frame = sized(&mut file)?;
            if frame.u16()? != 0xF1FA {
                return Err(damaged(KIND, "a frame has the wrong signature"));
            }
            let (old_count, duration, _, count) =
                (frame.u16()?, frame.u16()?, frame.u16()?, frame.u32()?);
            let frame_end = bytes.len() - file.rest.len();
            let mut palette = document.palettes[document.palettes.len() - 1];
            let mut cels = Vec::new();
            for _ in 0..if count == 0 { old_count.into() } else { count } {
                let mut chunk = sized(&mut frame)?;
                let kind = chunk.u16()?;
                match kind {
                    LAYER => {
                        let flags_at = frame_end - frame.rest.len() - chunk.rest.len();
                        document.read_layer(chunk, flags_at)?;
                    }
                    CEL => cels.extend(document.read_cel(chunk)?),
                    PALETTE => {
                        read_palette(chunk, &mut palette)?;
                        document.has_new_palette = true;
                    }
                    OLD_PALETTE | SIX_BIT_PALETTE if !document.has_new_palette => {
                        read_old_palette(chunk, kind == SIX_BIT_PALETTE, &mut palette)?;
                    }
                    COLOR_PROFILE => document.icc = read_profile(chunk)?,
                    TAGS => document.tags.extend(read_tags(chunk, frame_count.into())?),
                    SLICE => document.slices.push(read_slice(chunk)?),
                    TILESET => document.tilesets.push(read_tileset(chunk)?),
                    _ => {}
                }
            }
            if document.palettes.last() != Some(&palette) {
                document.palettes.push(palette);
            }
            cels.sort_by_key(|cel: &Cel<'_>| cel.layer);
            cels.dedup_by_key(|cel| cel.layer);
            // Old files have one speed for all frames.
            let milliseconds = [duration, speed].into_iter().find(|&time| time > 0);
            document.frames.push(DocumentFrame {
                milliseconds: milliseconds.map_or(SpriteFrame::DEFAULT_MILLISECONDS, u32::from),
                palette: document.palettes.len() - 1,
                cels,
            });
        }
        Ok(document)
    }

    /// A layer and the groups around it, from the inside out.
    pub fn lineage(&self, layer: usize) -> impl Iterator<Item = usize> {
        std::iter::successors(Some(layer), |&layer| self.layers[layer].parent)
    }

    fn read_layer(&mut self, mut chunk: LittleEndian<'a>, flags_at: usize) -> Result<()> {
        let (flags, kind, level) = (chunk.u16()?, chunk.u16()?, usize::from(chunk.u16()?));
        let _default_size = chunk.bytes(4)?;
        let (blend_mode, [opacity, ..]) = (chunk.u16()?, chunk.array::<4>()?);
        let name = string(&mut chunk)?;
        if level > MAX_DEPTH {
            return Err(too_large(format!("its groups lie over {MAX_DEPTH} deep")));
        }
        // Its group is the one at the level above, on the way to the layer before it.
        let last = self.layers.len().checked_sub(1);
        let way: Vec<_> = last.into_iter().flat_map(|last| self.lineage(last)).collect();
        let is_background = flags & 8 != 0;
        self.layers.push(Layer {
            name,
            parent: way.into_iter().rev().take(level).next_back(),
            flags_at,
            is_visible: flags & 1 != 0,
            is_background,
            is_reference: flags & 64 != 0,
            blend_mode: if is_background { 0 } else { blend_mode },
            opacity: if self.has_layer_opacity && !is_background { opacity } else { 255 },
            tileset: if kind == 2 { chunk.u32()? } else { 0 },
        });
        Ok(())
    }

    /// `None` if it is empty.
    fn read_cel(&self, mut chunk: LittleEndian<'a>) -> Result<Option<Cel<'a>>> {
        let layer = usize::from(chunk.u16()?);
        let origin = [chunk.i16()?.into(), chunk.i16()?.into()];
        let (opacity, kind, z_index) = (chunk.u8()?, chunk.u16()?, chunk.i16()?);
        chunk.bytes(5)?;
        if layer >= self.layers.len() {
            return Err(damaged(KIND, "a cel belongs to no layer"));
        }
        if kind == 1 {
            let frame = self.frames.get(usize::from(chunk.u16()?));
            let cels =
                &frame.ok_or_else(|| damaged(KIND, "a cel is linked to no earlier frame"))?.cels;
            let linked = cels.binary_search_by_key(&layer, |cel| cel.layer).ok();
            return Ok(linked.map(|linked| Cel { origin, opacity, z_index, ..cels[linked] }));
        }
        let size = chunk.u16_pair()?;
        let coding = match kind {
            0 => CelCoding::Raw,
            2 => CelCoding::Zlib,
            3 => {
                let bits = chunk.u16()?;
                let masks = [chunk.u32()?, chunk.u32()?, chunk.u32()?, chunk.u32()?];
                chunk.bytes(10)?;
                if !matches!(bits, 8 | 16 | 32) {
                    return Err(damaged(KIND, "a tile has an impossible number of bits"));
                }
                CelCoding::Tiles(usize::from(bits / 8), masks)
            }
            _ => return Err(unsupported(format!("an Aseprite cel of the type {kind}"))),
        };
        let cel = Cel { layer, origin, opacity, z_index, size, data: chunk.rest, coding };
        Ok(Some(cel).filter(|_| !size.contains(&0)))
    }
}

/// A frame or a chunk, whose length counts its own four bytes.
fn sized<'a>(file: &mut LittleEndian<'a>) -> Result<LittleEndian<'a>> {
    let len = file.u32()?;
    file.part(len.saturating_sub(4) as usize)
}

fn string(chunk: &mut LittleEndian<'_>) -> Result<String> {
    let len = chunk.u16()?;
    Ok(String::from_utf8_lossy(chunk.bytes(len.into())?).into())
}

fn read_palette(mut chunk: LittleEndian<'_>, palette: &mut Palette) -> Result<()> {
    let (_count, first, last) = (chunk.u32()?, chunk.u32()?, chunk.u32()?);
    chunk.bytes(8)?;
    // A pixel can reach only the first 256.
    for entry in palette.iter_mut().take((last as usize).saturating_add(1)).skip(first as usize) {
        let has_name = chunk.u16()? & 1 == 1;
        *entry = chunk.array()?;
        if has_name {
            string(&mut chunk)?;
        }
    }
    Ok(())
}

fn read_old_palette(
    mut chunk: LittleEndian<'_>,
    has_six_bits: bool,
    palette: &mut Palette,
) -> Result<()> {
    let widen = |level: u8| if has_six_bits { level << 2 | level >> 4 } else { level };
    let mut next = 0;
    for _ in 0..chunk.u16()? {
        next += usize::from(chunk.u8()?);
        let count = usize::from(chunk.u8()?.wrapping_sub(1)) + 1;
        let colors = chunk.bytes(3 * count)?.as_chunks().0;
        for (entry, &[r, g, b]) in palette.iter_mut().skip(next).zip(colors) {
            *entry = [widen(r), widen(g), widen(b), 255];
        }
        next += count;
    }
    Ok(())
}

fn read_profile<'a>(mut chunk: LittleEndian<'a>) -> Result<Option<&'a [u8]>> {
    if chunk.u16()? != 2 {
        return Ok(None);
    }
    chunk.bytes(14)?;
    let len = chunk.u32()?;
    chunk.bytes(len as usize).map(Some)
}

fn read_tags(mut chunk: LittleEndian<'_>, frame_count: u32) -> Result<Vec<Tag>> {
    let count = chunk.u16()?;
    chunk.bytes(8)?;
    let mut tags = Vec::new();
    for _ in 0..count {
        let [from, to] = chunk.u16_pair()?;
        let direction = match chunk.u8()? {
            1 => Direction::Reverse,
            2 => Direction::PingPong,
            3 => Direction::PingPongReverse,
            _ => Direction::Forward,
        };
        let repeats = chunk.u16()?.into();
        chunk.bytes(10)?;
        // Deleting frames can leave a tag that reaches past the last.
        let tag = Tag::new(string(&mut chunk)?, from, to.min(frame_count - 1), direction, repeats);
        tags.extend(Some(tag).filter(|tag| tag.from <= tag.to));
    }
    Ok(tags)
}

fn read_slice(mut chunk: LittleEndian<'_>) -> Result<Slice> {
    let (count, flags, _) = (chunk.u32()?, chunk.u32()?, chunk.u32()?);
    let name = string(&mut chunk)?;
    let mut keys = Vec::new();
    for _ in 0..count {
        let mut key = SliceKey::default();
        key.frame = chunk.u32()?;
        key.origin = [chunk.i32()?, chunk.i32()?];
        key.size = [chunk.i32()?, chunk.i32()?].map(|side| side.max(0) as u32);
        if flags & 1 != 0 {
            // The file has the middle of the nine. It stays put when the slice is made smaller.
            let (start, len) = ([chunk.i32()?, chunk.i32()?], [chunk.u32()?, chunk.u32()?]);
            let [[left, right], [top, bottom]] = [0, 1].map(|axis| {
                let near = (start[axis].max(0) as u32).min(key.size[axis]);
                [near, (key.size[axis] - near).saturating_sub(len[axis])]
            });
            key.borders = Some([left, top, right, bottom]).filter(|_| !len.contains(&0));
        }
        if flags & 2 != 0 {
            key.pivot = Some([chunk.i32()? as f32, chunk.i32()? as f32]);
        }
        keys.push(key);
    }
    keys.sort_by_key(|key| key.frame);
    Ok(Slice::new(name, keys))
}

fn read_tileset<'a>(mut chunk: LittleEndian<'a>) -> Result<Tileset<'a>> {
    let (id, flags, count) = (chunk.u32()?, chunk.u32()?, chunk.u32()?);
    let tile_size = chunk.u16_pair()?;
    chunk.bytes(16)?;
    string(&mut chunk)?;
    let _link = chunk.bytes(if flags & 1 != 0 { 8 } else { 0 })?;
    let data = if flags & 2 != 0 {
        let len = chunk.u32()?;
        Some(chunk.bytes(len as usize)?)
    } else {
        None
    };
    if tile_size.contains(&0) {
        return Err(damaged(KIND, "its tiles have no size"));
    }
    Ok(Tileset { id, count, tile_size, has_empty_first_tile: flags & 4 != 0, data })
}
