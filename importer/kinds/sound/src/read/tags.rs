//! Finds loop points: in a `smpl` chunk, in Vorbis comments and in ID3's `TXXX` frames.

use std::ops::Range;

use lodestone_formats::sound::Sound;

use super::{
    Warnings,
    fields::{Fields, big_endian},
};

#[derive(Default)]
pub(super) struct LoopTags {
    start: Option<Place>,
    /// The first frame after the loop.
    end: Option<Place>,
    length: Option<Place>,
    /// Whether a sampler would play the loop back and forth, or backwards.
    is_reversed: bool,
}

#[derive(Clone, Copy)]
enum Place {
    Frames(u64),
    Seconds(f64),
    Unreadable,
}

impl Place {
    /// A whole number is frames. `1:02.5` and `62.5` are times.
    fn parse(text: &str) -> Self {
        let seconds = text.split(':').try_fold(0.0, |sum, part| {
            part.parse().ok().filter(|part: &f64| *part >= 0.0).map(|part| sum * 60.0 + part)
        });
        text.parse()
            .ok()
            .map(Self::Frames)
            .or(seconds.map(Self::Seconds))
            .unwrap_or(Self::Unreadable)
    }
}

impl LoopTags {
    /// Takes the first loop of a WAV file's `smpl` chunk, whose end is its last frame.
    pub fn read_sampler(&mut self, chunk: &[u8]) -> Option<()> {
        let mut fields = Fields(chunk.get(28..)?);
        let (count, _data_len, _id) = (fields.u32()?, fields.u32()?, fields.u32()?);
        let (kind, first, last) = (fields.u32()?, fields.u32()?, fields.u32()?);
        // Editors fill a loop that is not used with zeros.
        if count > 0 && last > 0 {
            self.start = Some(Place::Frames(first.into()));
            self.end = Some(Place::Frames(u64::from(last) + 1));
            self.is_reversed = matches!(kind, 1 | 2);
        }
        Some(())
    }

    /// Reads a list of Vorbis comments, as Opus and FLAC have too.
    pub fn read_comments(&mut self, list: &[u8]) -> Option<()> {
        let mut fields = Fields(list);
        let _vendor = fields.counted()?;
        for _ in 0..fields.u32()? {
            let mut parts = fields.counted()?.splitn(2, |&byte| byte == b'=');
            self.add(parts.next()?, parts.next().unwrap_or_default());
        }
        Some(())
    }

    /// Reads any ID3v2 tags at the start of `file`, and returns the rest.
    pub fn read_id3<'a>(&mut self, mut file: &'a [u8]) -> &'a [u8] {
        while let Some(len) = id3_len(file) {
            let (tag, rest) = file.split_at(len);
            self.read_id3_frames(tag[3], &tag[10..]);
            file = rest;
        }
        file
    }

    fn read_id3_frames(&mut self, version: u8, frames: &[u8]) -> Option<()> {
        let mut fields = Fields(frames);
        loop {
            let (id, len, _flags) = (fields.array()?, fields.bytes(4)?, fields.u16()?);
            let frame =
                fields.bytes(if version < 4 { big_endian(len) as usize } else { syncsafe(len) })?;
            if let (b"TXXX", [encoding, text @ ..]) = (&id, frame) {
                // Keys and numbers are ASCII, so one byte of each unit of UTF-16 is enough.
                let units = text.chunks(if matches!(encoding, 1 | 2) { 2 } else { 1 });
                let text = units.map(|unit| unit.iter().fold(0, |all, byte| all | byte));
                let text: Vec<u8> = text.filter(u8::is_ascii).collect();
                let mut parts = text.split(|&byte| byte == 0);
                self.add(parts.next()?, parts.next().unwrap_or_default());
            }
        }
    }

    fn add(&mut self, key: &[u8], value: &[u8]) {
        let letters = key.iter().filter(|byte| !b"_- ".contains(byte)).take(16);
        let place = match &letters.map(u8::to_ascii_uppercase).collect::<Vec<_>>()[..] {
            b"LOOPSTART" => &mut self.start,
            b"LOOPEND" => &mut self.end,
            b"LOOPLENGTH" => &mut self.length,
            _ => return,
        };
        let value = String::from_utf8_lossy(value.trim_ascii());
        *place = (!value.is_empty()).then(|| Place::parse(&value));
    }

    /// The loop within `sound`, if the tags give one.
    pub fn frames(&self, sound: &Sound, warnings: &mut Warnings) -> Option<Range<u32>> {
        self.start.or(self.end).or(self.length)?;
        let mut warn = |message: String| {
            warnings.push((
                "sound-loop",
                format!("{message}; correct it, or set `sound.loop` in a rule"),
            ));
        };
        // A tag that is absent counts as 0, and an end or a length of 0 means the sound's end.
        let frames_of = |place: Option<Place>| match place {
            None => Some(0),
            Some(Place::Frames(frames)) => Some(frames),
            Some(Place::Seconds(seconds)) => {
                Some((seconds * f64::from(sound.sample_rate)).round() as u64)
            }
            Some(Place::Unreadable) => None,
        };
        let [Some(start), Some(end), Some(length)] =
            [self.start, self.end, self.length].map(frames_of)
        else {
            warn("its loop is left out, since a loop point is neither a number nor a time".into());
            return None;
        };
        let frames = u64::from(sound.frames);
        let end = match (length, end) {
            (0, 0) => frames,
            (0, end) => end,
            (length, _) => start.saturating_add(length),
        };
        if start >= end.min(frames) {
            warn(format!("its loop from {start} to {end} is no part of its {frames} samples"));
            return None;
        }
        // Many editors write the frame after the last where `smpl` wants the last.
        if end > frames + 1 {
            warn(format!("its loop ends at {end}, and is cut to its {frames} samples"));
        }
        if self.is_reversed {
            warn("its loop is meant to play backwards, and will play forwards".into());
        }
        Some(start as u32..end.min(frames) as u32)
    }
}

/// The length of the whole ID3v2 tag with which `bytes` start, if they do.
pub(super) fn id3_len(bytes: &[u8]) -> Option<usize> {
    const HAS_FOOTER: u8 = 0x10;
    let &[b'I', b'D', b'3', 2..=4, _, flags, ref len @ ..] = bytes.get(..10)? else { return None };
    let len = syncsafe(len) + if flags & HAS_FOOTER == 0 { 10 } else { 20 };
    (len <= bytes.len()).then_some(len)
}

/// A big-endian number with seven bits in each byte.
fn syncsafe(bytes: &[u8]) -> usize {
    bytes.iter().fold(0, |number, &byte| number << 7 | usize::from(byte & 0x7F))
}
