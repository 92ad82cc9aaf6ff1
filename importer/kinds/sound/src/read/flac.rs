//! FLAC, as RFC 9639 lays it out. `claxon` decodes the frames.

use std::{borrow::Cow, io::Cursor};

use claxon::frame::{Block, FrameReader};
use lodestone_engine::Result;
use lodestone_formats::sound::{Sound, SoundCodec};

use super::{
    Body, Source, describe,
    fields::{Fields, big_endian},
    tags::LoopTags,
};
use crate::{
    errors::{MAX_DECODED_SAMPLES, check_samples, damaged, unsupported},
    process::Audio,
};

// The types of metadata blocks.
const STREAM_INFO: u8 = 0;
const APPLICATION: u8 = 2;
const COMMENTS: u8 = 4;

pub(super) struct Frames<'a> {
    bytes: Cow<'a, [u8]>,
    bits: u32,
}

/// `file` starts after the signature.
pub(super) fn read<'a>(file: &'a [u8], tags: &mut LoopTags) -> Result<Source<'a>> {
    let (mut fields, mut blocks) = (Fields(file), Vec::new());
    while blocks.last().is_none_or(|(kind, _)| kind & 0x80 == 0) {
        let block = fields
            .array::<4>()
            .and_then(|[kind, len @ ..]| Some((kind, fields.bytes(big_endian(&len) as usize)?)));
        blocks.push(block.ok_or_else(|| damaged("it ends within its metadata"))?);
    }
    assemble(&blocks, fields.0.into(), tags)
}

/// A source of these metadata `blocks`, each with its type, and these `frames`.
pub(super) fn assemble<'a>(
    blocks: &[(u8, &[u8])],
    frames: Cow<'a, [u8]>,
    tags: &mut LoopTags,
) -> Result<Source<'a>> {
    let mut info = None;
    for &(kind, block) in blocks {
        match (kind & 0x7F, block.split_at_checked(12)) {
            (STREAM_INFO, _) => info = block.get(10..18).map(big_endian),
            (COMMENTS, _) => _ = tags.read_comments(block),
            // `flac --keep-foreign-metadata` keeps a WAV file's chunks.
            (APPLICATION, Some((id, chunk))) if id.starts_with(b"riffsmpl") => {
                _ = tags.read_sampler(chunk)
            }
            _ => {}
        }
    }
    let info = info.ok_or_else(|| damaged("it has no stream information"))?;
    let (sample_rate, channels) = ((info >> 44) as u32, (info >> 41) as u32 % 8 + 1);
    let frames = Frames { bytes: frames, bits: (info >> 36) as u32 % 32 + 1 };
    if frames.bits > 24 {
        return Err(unsupported(format!(
            "it is FLAC of {} bits, and up to 24 are read",
            frames.bits
        )));
    }

    // An encoder that writes to a pipe cannot go back to fill in the length.
    let mut len = info % (1 << 36);
    if len == 0 {
        len = frames.for_each(channels, None, |_| {})?;
    }
    let sound = describe(SoundCodec::Pcm, sample_rate, channels, len)?;
    Ok(Source { sound, warnings: Vec::new(), body: Body::Flac(frames) })
}

impl Frames<'_> {
    pub fn decode(&self, sound: &Sound, audio: &mut Audio) -> Result<()> {
        let scale = 1.0 / (1 << (self.bits - 1)) as f32;
        let len = self.for_each(sound.channels, Some(sound.frames.into()), |block| {
            for (number, channel) in (0..).zip(&mut audio.channels) {
                let samples = block.channel(number).iter();
                channel.extend(samples.map(|&sample| (sample as f32 * scale).clamp(-1.0, 1.0)));
            }
        })?;
        if len < sound.frames.into() {
            return Err(damaged(format!("it ends after {len} of its {} samples", sound.frames)));
        }
        Ok(())
    }

    /// Decodes until it has the `stated` length or the bytes end, and returns the length.
    fn for_each(
        &self,
        channels: u32,
        stated: Option<u64>,
        mut each: impl FnMut(&Block),
    ) -> Result<u64> {
        let (mut rest, mut buffer, mut len) = (&self.bytes[..], Vec::new(), 0);
        // Whatever follows the last frame, such as an ID3v1 tag, does not start like one.
        while rest.starts_with(&[0xFF]) && stated.is_none_or(|stated| len < stated) {
            let mut reader = FrameReader::new(Cursor::new(rest));
            let block = match reader.read_next_or_eof(buffer) {
                Ok(Some(block)) if block.channels() == channels => block,
                Ok(_) => return Err(damaged("a frame is cut short or has other channels")),
                Err(claxon::Error::Unsupported(what)) => {
                    return Err(unsupported(format!(
                        "it uses a part of FLAC that is not read: {what}"
                    )));
                }
                Err(claxon::Error::FormatError(what)) => return Err(damaged(what)),
                Err(claxon::Error::IoError(_)) => return Err(damaged("it ends within a frame")),
            };
            len += u64::from(block.duration());
            check_samples(len * u64::from(channels), MAX_DECODED_SAMPLES)?;
            each(&block);
            (rest, buffer) =
                (&rest[reader.into_inner().position() as usize..], block.into_buffer());
        }
        Ok(len)
    }
}
