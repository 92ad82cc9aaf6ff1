//! How a blob is stored in a pack.
//!
//! A zstd blob is cut into frames of [`FRAME_LEN`] bytes that are compressed one by one, so that a
//! reader can fetch one mip or LOD without the rest. It is stored as a table with the end of each
//! frame (`u64`, counted from the end of the table), followed by the frames.

use std::{cell::RefCell, ops::Range};

use bytes::Bytes;

use crate::FormatError;

/// Uncompressed bytes in each zstd frame but the last.
pub const FRAME_LEN: u64 = 512 * 1024;

const ZSTD_LEVEL: i32 = 9;

/// The compression of one stored blob.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Codec {
    /// Stored as it is, so that it can be used in place.
    #[default]
    None,
    /// Seekable zstd.
    Zstd,
}

impl Codec {
    pub(crate) fn tag(self) -> u16 {
        match self {
            Self::None => 0,
            Self::Zstd => 1,
        }
    }

    pub(crate) fn from_tag(tag: u16) -> Option<Self> {
        [Self::None, Self::Zstd].into_iter().find(|codec| codec.tag() == tag)
    }

    /// The stored form of `blob`, and the codec that it really has: a blob that does not shrink is
    /// left alone.
    pub fn encode(self, blob: Bytes) -> (Self, Bytes) {
        match self {
            Self::None => (Self::None, blob),
            Self::Zstd => match compress(&blob) {
                Ok(stored) if stored.len() < blob.len() => (Self::Zstd, stored.into()),
                _ => (Self::None, blob),
            },
        }
    }

    /// Bytes `range` of a blob that is `len` bytes long when uncompressed.
    ///
    /// `read` fetches a range of the stored form and must refuse one that is out of bounds. With
    /// [`Codec::None`] its result is returned as it is, so a mapping is not copied.
    pub fn decode<E: From<FormatError>>(
        self,
        len: u64,
        range: Range<u64>,
        mut read: impl FnMut(Range<u64>) -> Result<Bytes, E>,
    ) -> Result<Bytes, E> {
        if range.start > range.end || range.end > len {
            return Err(FormatError::damaged("a read runs past the end of a blob").into());
        }
        match self {
            Self::None => read(range),
            Self::Zstd if range.is_empty() => Ok(Bytes::new()),
            Self::Zstd => decompress(len, range, read),
        }
    }

    /// Bytes `range` of a blob of `len` bytes whose whole `stored` form is at hand.
    pub fn decode_from(
        self,
        len: u64,
        range: Range<u64>,
        stored: &Bytes,
    ) -> Result<Bytes, FormatError> {
        self.decode(len, range, |part| {
            if part.end <= stored.len() as u64 {
                Ok(stored.slice(part.start as usize..part.end as usize))
            } else {
                Err(FormatError::damaged("a frame lies outside its blob"))
            }
        })
    }
}

fn compress(blob: &[u8]) -> std::io::Result<Vec<u8>> {
    let frames = blob.chunks(FRAME_LEN as usize);
    let table_len = frames.len() * 8;
    let mut stored = vec![0; table_len];
    let mut compressor = zstd::bulk::Compressor::new(ZSTD_LEVEL)?;
    for (number, frame) in frames.enumerate() {
        stored.extend_from_slice(&compressor.compress(frame)?);
        let end = (stored.len() - table_len) as u64;
        stored[number * 8..][..8].copy_from_slice(&end.to_le_bytes());
    }
    Ok(stored)
}

fn decompress<E: From<FormatError>>(
    len: u64,
    range: Range<u64>,
    mut read: impl FnMut(Range<u64>) -> Result<Bytes, E>,
) -> Result<Bytes, E> {
    let table_len = len.div_ceil(FRAME_LEN) * 8;
    let table = read(0..table_len)?;
    let frame_end = |frame: u64| {
        table
            .get(frame as usize * 8..frame as usize * 8 + 8)
            .and_then(|end| table_len.checked_add(bytemuck::pod_read_unaligned(end)))
            .ok_or_else(|| FormatError::damaged("a frame table is invalid"))
    };

    // The output grows a frame at a time, so a false length cannot cause a large allocation.
    let mut output = Vec::new();
    let first = range.start / FRAME_LEN;
    for frame in first..range.end.div_ceil(FRAME_LEN) {
        let start = match frame {
            0 => table_len,
            _ => frame_end(frame - 1)?,
        };
        let end = frame_end(frame)?;
        if start > end {
            return Err(FormatError::damaged("a frame table is out of order").into());
        }
        let filled = output.len();
        output.resize(filled + FRAME_LEN.min(len - frame * FRAME_LEN) as usize, 0);
        decompress_frame(&read(start..end)?, &mut output[filled..])?;
    }
    let skip = (range.start - first * FRAME_LEN) as usize;
    Ok(Bytes::from(output).slice(skip..skip + (range.end - range.start) as usize))
}

fn decompress_frame(frame: &[u8], output: &mut [u8]) -> Result<(), FormatError> {
    thread_local! {
        // Making a context costs more than decompressing a small blob.
        static CONTEXT: RefCell<zstd::bulk::Decompressor<'static>> = RefCell::default();
    }
    match CONTEXT.with_borrow_mut(|context| context.decompress_to_buffer(frame, output)) {
        Ok(len) if len == output.len() => Ok(()),
        Ok(_) => Err(FormatError::damaged("a zstd frame is too short")),
        Err(error) => Err(FormatError::damaged(format!("zstd: {error}"))),
    }
}
