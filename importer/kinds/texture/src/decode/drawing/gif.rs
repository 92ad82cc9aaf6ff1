//! GIF, as browsers show it.
//!
//! Where they depart from the specification, files are made for them: the canvas starts clear and is
//! restored to clear, whatever the background colour, and a delay of under 20 ms means 100.

use image::DynamicImage;
use lodestone_engine::Result;
use lodestone_formats::texture::SpriteFrame;
use weezl::{BitOrder, LzwStatus, decode::Decoder};

use super::{LittleEndian, Timeline};
use crate::{
    decode::{
        ImageHeader,
        errors::{damaged, too_large},
        header::area,
    },
    picture::{Bytes4, Picture},
};

const KIND: &str = "GIF file";

/// The most pixels that the frames may hold, which can reach far beyond the canvas.
const MAX_CODED_PIXELS: u64 = 1 << 29;

const EXTENSION: u8 = 0x21;
const IMAGE: u8 = 0x2C;
const GRAPHIC_CONTROL: u8 = 0xF9;
const APPLICATION: u8 = 0xFF;

struct Gif<'a> {
    size: [u32; 2],
    frames: Vec<GifFrame<'a>>,
    repeats: u32,
}

struct GifFrame<'a> {
    origin: [u32; 2],
    size: [u32; 2],
    palette: &'a [[u8; 3]],
    is_interlaced: bool,
    code_size: u8,
    /// The LZW codes, in blocks that each start with their length.
    blocks: LittleEndian<'a>,
    control: Control,
}

/// What a graphic control extension says of the frame that follows it.
#[derive(Clone, Copy, Default)]
struct Control {
    disposal: Disposal,
    hundredths: u16,
    clear_index: Option<u8>,
}

/// What becomes of a frame before the next is drawn.
#[derive(Clone, Copy, Default)]
enum Disposal {
    #[default]
    Keep,
    Clear,
    Restore,
}

impl<'a> Gif<'a> {
    fn open(file: &'a [u8]) -> Result<Self> {
        let mut file = LittleEndian { rest: file, kind: KIND };
        let _signature = file.bytes(6)?;
        let screen = file.u16_pair()?;
        let [flags, _background, _aspect] = file.array()?;
        let global_palette = palette(&mut file, flags)?;
        let (mut frames, mut repeats, mut control) = (Vec::new(), 1, Control::default());
        // The trailer ends it, and so does anything else that starts no block, except a stray zero.
        while let Some(&introducer @ (0 | EXTENSION | IMAGE)) = file.rest.split_off_first() {
            if introducer == 0 {
                continue;
            }
            if introducer == IMAGE {
                let (origin, size, flags) = (file.u16_pair()?, file.u16_pair()?, file.u8()?);
                let local_palette = palette(&mut file, flags)?;
                frames.push(GifFrame {
                    origin,
                    size,
                    palette: if local_palette.is_empty() { global_palette } else { local_palette },
                    is_interlaced: flags & 0x40 != 0,
                    code_size: file.u8()?,
                    blocks: file,
                    control: std::mem::take(&mut control),
                });
                blocks(&mut file)?;
                continue;
            }
            match (file.u8()?, &blocks(&mut file)?[..]) {
                (GRAPHIC_CONTROL, [[flags, low, high, index, ..], ..]) => {
                    control = Control {
                        disposal: match flags >> 2 & 7 {
                            2 => Disposal::Clear,
                            3 | 4 => Disposal::Restore,
                            _ => Disposal::Keep,
                        },
                        hundredths: u16::from_le_bytes([*low, *high]),
                        clear_index: (flags & 1 == 1).then_some(*index),
                    };
                }
                // The count is of the times after the first, and 0 is for ever.
                (APPLICATION, [b"NETSCAPE2.0" | b"ANIMEXTS1.0", [1, low, high, ..], ..]) => {
                    let loops = u32::from(u16::from_le_bytes([*low, *high]));
                    repeats = if loops == 0 { 0 } else { loops + 1 };
                }
                _ => {}
            }
        }
        let first = frames.first().ok_or_else(|| damaged(KIND, "it has no frames"))?;
        // The first frame enlarges a canvas that is too small for it. Later ones are clipped.
        let size = [0, 1].map(|axis| screen[axis].max(first.origin[axis] + first.size[axis]));
        Ok(Self { size, frames, repeats })
    }
}

/// The colour table that follows a header with these flags, which is empty if there is none.
fn palette<'a>(file: &mut LittleEndian<'a>, flags: u8) -> Result<&'a [[u8; 3]]> {
    let colors = if flags & 0x80 == 0 { 0 } else { 2 << (flags & 7) };
    Ok(file.bytes(3 * colors)?.as_chunks().0)
}

/// The blocks up to the first that is empty.
fn blocks<'a>(file: &mut LittleEndian<'a>) -> Result<Vec<&'a [u8]>> {
    let mut blocks = Vec::new();
    while let len @ 1.. = file.u8()? {
        blocks.push(file.bytes(len.into())?);
    }
    Ok(blocks)
}

impl GifFrame<'_> {
    /// Its pixels, in the order in which they are stored. There are fewer if its codes end early.
    fn indices(&self) -> Result<Vec<u8>> {
        if !(1..12).contains(&self.code_size) || self.palette.is_empty() {
            return Err(damaged(KIND, "a frame has no palette, or codes of an impossible size"));
        }
        let codes = blocks(&mut { self.blocks })?.concat();
        let mut decoder = Decoder::new(BitOrder::Lsb, self.code_size);
        let mut indices = vec![0; area(self.size) as usize];
        let (mut read, mut written) = (0, 0);
        while written < indices.len() {
            let step = decoder.decode_bytes(&codes[read..], &mut indices[written..]);
            (read, written) = (read + step.consumed_in, written + step.consumed_out);
            match step.status {
                Ok(LzwStatus::Ok) => {}
                Err(cause) if written < indices.len() => return Err(damaged(KIND, cause)),
                _ => break,
            }
        }
        indices.truncate(written);
        Ok(indices)
    }

    /// The canvas's texels under one of its rows.
    fn row<'c>(&self, canvas: &'c mut Picture<Bytes4>, y: u32) -> &'c mut [Bytes4] {
        let width = canvas.width();
        let row = canvas.texels.chunks_mut(width).nth((self.origin[1] + y) as usize);
        let row = row.and_then(|row| row.get_mut(self.origin[0] as usize..)).unwrap_or_default();
        let len = row.len().min(self.size[0] as usize);
        &mut row[..len]
    }

    fn draw(&self, canvas: &mut Picture<Bytes4>) -> Result<()> {
        let passes: &[(u32, usize)] =
            if self.is_interlaced { &[(0, 8), (4, 8), (2, 4), (1, 2)] } else { &[(0, 1)] };
        let rows = passes.iter().flat_map(|&(first, step)| (first..self.size[1]).step_by(step));
        for (y, indices) in rows.zip(self.indices()?.chunks(self.size[0].max(1) as usize)) {
            for (texel, &index) in self.row(canvas, y).iter_mut().zip(indices) {
                if let Some(&[r, g, b]) = self.palette.get(usize::from(index))
                    && self.control.clear_index != Some(index)
                {
                    *texel = [r, g, b, 255];
                }
            }
        }
        Ok(())
    }
}

pub(in crate::decode) fn header(file: &[u8]) -> Result<ImageHeader> {
    Ok(ImageHeader::plain(Gif::open(file)?.size))
}

pub(in crate::decode) fn timeline(file: &[u8]) -> Result<Timeline> {
    let gif = Gif::open(file)?;
    let milliseconds = gif.frames.iter().map(|frame| match frame.control.hundredths {
        0 | 1 => SpriteFrame::DEFAULT_MILLISECONDS,
        hundredths => 10 * u32::from(hundredths),
    });
    Ok(Timeline { repeats: gif.repeats, ..Timeline::of(milliseconds.collect()) })
}

/// The whole canvas at each of the first `count` frames.
pub(in crate::decode) fn frames(file: &[u8], count: usize) -> Result<Vec<DynamicImage>> {
    let Gif { size, mut frames, .. } = Gif::open(file)?;
    frames.truncate(count);
    let coded = frames.iter().map(|frame| area(frame.size.map(|side| side.max(1))));
    if coded.sum::<u64>() > MAX_CODED_PIXELS {
        return Err(too_large(format!("its frames hold over {MAX_CODED_PIXELS} pixels")));
    }
    let mut canvas = Picture::zeroed(size);
    let show = |frame: &GifFrame<'_>| {
        let mut shown = canvas.clone();
        frame.draw(&mut shown)?;
        match frame.control.disposal {
            Disposal::Keep => canvas.clone_from(&shown),
            Disposal::Clear => {
                (0..frame.size[1]).for_each(|y| frame.row(&mut canvas, y).fill([0; 4]))
            }
            Disposal::Restore => {}
        }
        Ok(shown.into())
    };
    frames.iter().map(show).collect()
}
