//! The files that drawing programs keep: GIF, Aseprite and Photoshop. The first two have frames.

pub(crate) mod aseprite;
pub(super) mod gif;
pub(super) mod psd;

use lodestone_engine::Result;
use lodestone_formats::texture::{Slice, SpriteFrame, Tag};

use super::errors::damaged;

/// What a file says of its frames, besides their pixels.
pub(crate) struct Timeline {
    /// How long each frame shows. There is at least one.
    pub milliseconds: Vec<u32>,
    /// How often they play; 0 is for ever.
    pub repeats: u32,
    pub tags: Vec<Tag>,
    pub slices: Vec<Slice>,
}

impl Timeline {
    pub(super) fn of(milliseconds: Vec<u32>) -> Self {
        Self { milliseconds, repeats: 0, tags: Vec::new(), slices: Vec::new() }
    }

    pub(super) fn still() -> Self {
        Self::of(vec![SpriteFrame::DEFAULT_MILLISECONDS])
    }
}

/// The bytes that are left of a file whose numbers are little-endian.
#[derive(Clone, Copy)]
struct LittleEndian<'a> {
    rest: &'a [u8],
    /// What messages call the file.
    kind: &'static str,
}

impl<'a> LittleEndian<'a> {
    fn bytes(&mut self, len: usize) -> Result<&'a [u8]> {
        self.rest.split_off(..len).ok_or_else(|| damaged(self.kind, "it is cut short"))
    }

    /// The next `len` bytes, to be read by themselves.
    fn part(&mut self, len: usize) -> Result<Self> {
        Ok(Self { rest: self.bytes(len)?, ..*self })
    }

    fn array<const N: usize>(&mut self) -> Result<[u8; N]> {
        Ok(bytemuck::pod_read_unaligned(self.bytes(N)?))
    }

    fn u8(&mut self) -> Result<u8> {
        self.array().map(u8::from_le_bytes)
    }

    fn u16(&mut self) -> Result<u16> {
        self.array().map(u16::from_le_bytes)
    }

    fn i16(&mut self) -> Result<i16> {
        self.array().map(i16::from_le_bytes)
    }

    fn u32(&mut self) -> Result<u32> {
        self.array().map(u32::from_le_bytes)
    }

    fn i32(&mut self) -> Result<i32> {
        self.array().map(i32::from_le_bytes)
    }

    fn u16_pair(&mut self) -> Result<[u32; 2]> {
        Ok([self.u16()?.into(), self.u16()?.into()])
    }
}
