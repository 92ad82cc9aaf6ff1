//! MPEG audio. To avoid a clash with a sound's frames, MPEG's own are called packets here.

use lodestone_engine::Result;
use lodestone_formats::sound::SoundCodec;

use super::{
    Body, Source, cut_short, describe,
    fields::{Fields, big_endian},
    tags::id3_len,
};
use crate::errors::{damaged, unsupported};

/// The frames by which every decoder lags, which LAME's header does not count.
const DECODER_DELAY: u64 = 529;

/// A header among other bytes is believed if this many follow each other, since pictures hold false ones.
const RUN: usize = 4;

/// How far into a file, after its tags, the first packet is looked for.
const MAX_LEAD: usize = 1 << 20;

/// In kbit/s, for the indexes from 1: MPEG-1's three layers, then MPEG-2's first and its other two.
const BIT_RATES: [[u16; 14]; 5] = [
    [32, 64, 96, 128, 160, 192, 224, 256, 288, 320, 352, 384, 416, 448],
    [32, 48, 56, 64, 80, 96, 112, 128, 160, 192, 224, 256, 320, 384],
    [32, 40, 48, 56, 64, 80, 96, 112, 128, 160, 192, 224, 256, 320],
    [32, 48, 56, 64, 80, 96, 112, 128, 144, 160, 176, 192, 224, 256],
    [8, 16, 24, 32, 40, 48, 56, 64, 80, 96, 112, 128, 144, 160],
];

#[derive(Clone, Copy)]
struct Header {
    sample_rate: u32,
    frames: u16,
    channels: u32,
    /// The length of the whole packet.
    len: usize,
    /// Where a Xing tag would start.
    tag_start: usize,
}

impl Header {
    /// The header of the whole packet with which `bytes` start, if they do.
    fn read(bytes: &[u8]) -> Option<Self> {
        let &[0xFF, format @ 0xE0..=0xFF, rates, mode] = bytes.first_chunk()? else { return None };
        let halvings = [Some(2), None, Some(1), Some(0)][usize::from(format >> 3 & 3)]?;
        let layer = [None, Some(3), Some(2), Some(1)][usize::from(format >> 1 & 3)]?;
        let is_mpeg_1 = halvings == 0;
        let sample_rate = *[44_100, 48_000, 32_000].get(usize::from(rates >> 2 & 3))? >> halvings;
        let row: usize = if is_mpeg_1 { layer - 1 } else { (layer + 2).min(4) };
        let bit_rate = *BIT_RATES[row].get(usize::from(rates >> 4).checked_sub(1)?)?;

        let (frames, slot_len) = match layer {
            1 => (384, 4),
            3 if !is_mpeg_1 => (576, 1),
            _ => (1152, 1),
        };
        let slots = u32::from(frames) * 125 * u32::from(bit_rate) / sample_rate / slot_len;
        let len = ((slots + u32::from(rates >> 1 & 1)) * slot_len) as usize;
        let is_mono = mode >> 6 == 3;
        let side_len = [[17, 9], [32, 17]][usize::from(is_mpeg_1)][usize::from(is_mono)];
        let channels = if is_mono { 1 } else { 2 };
        (len <= bytes.len()).then_some(Self {
            sample_rate,
            frames,
            channels,
            len,
            tag_start: 4 + side_len,
        })
    }

    fn continues(self, other: Self) -> bool {
        (self.sample_rate, self.frames) == (other.sample_rate, other.frames)
    }

    /// Whether the packets that follow this one, which starts `bytes`, show it to be real.
    fn starts_run(self, mut bytes: &[u8], may_be_alone: bool) -> bool {
        for count in 0..RUN {
            match Self::read(bytes).filter(|next| next.continues(self)) {
                Some(next) => bytes = &bytes[next.len..],
                None => {
                    let is_end =
                        bytes.is_empty() || bytes.starts_with(b"TAG") || bytes.starts_with(b"APE");
                    return is_end && (count > 1 || may_be_alone);
                }
            }
        }
        true
    }
}

/// What an encoder says of the file, in a first packet that holds no sound.
#[derive(Default)]
struct InfoTag {
    packets: Option<u64>,
    /// The frames that the encoder added before and after the sound.
    padding: Option<[u64; 2]>,
}

impl InfoTag {
    fn read(header: Header, packet: &[u8]) -> Option<Self> {
        if packet.get(36..40) == Some(b"VBRI") {
            return Some(Self::default());
        }
        let mut fields = Fields(packet.get(header.tag_start..)?);
        fields.array().filter(|id| matches!(id, b"Xing" | b"Info"))?;
        let flags = big_endian(fields.bytes(4)?);
        // The counts of packets and of bytes, a table for seeking, and a quality: each if it is flagged.
        let mut optional = |bit: u64, len| fields.bytes(if flags & bit == 0 { 0 } else { len });
        let packets = optional(1, 4).map(big_endian).filter(|&packets| packets > 0);
        let _ = (optional(2, 4), optional(4, 100), optional(8, 4));
        let is_lame =
            |tag: &&[u8]| [b"LAME", b"Lavf", b"Lavc"].iter().any(|name| tag.starts_with(*name));
        let padding = fields.bytes(24).filter(is_lame).map(|tag| big_endian(&tag[21..]));
        Some(Self { packets, padding: padding.map(|both| [both >> 12, both & 0xFFF]) })
    }
}

pub(super) fn read(file: &[u8]) -> Result<Source<'_>> {
    let (mut packets, stray_bytes) = find_packets(file)?;
    let Some(&(first, first_bytes)) = packets.first() else {
        return Err(damaged("it is not a WAV, Ogg, FLAC or MP3 file"));
    };
    let tag = InfoTag::read(first, first_bytes);
    let setup = if tag.is_some() { packets.remove(0).1 } else { &[] };
    let InfoTag { packets: stated, padding } = tag.unwrap_or_default();

    // A tag that counts other packets is from before the file was cut or joined, and its end is gone.
    let count = packets.len() as u64;
    let total = count * u64::from(first.frames);
    let [before, after] = padding.map_or([0; 2], |[before, after]| {
        [
            before + DECODER_DELAY,
            if stated == Some(count) { after.saturating_sub(DECODER_DELAY) } else { 0 },
        ]
    });
    let channels =
        packets.iter().map(|(header, _)| header.channels).max().unwrap_or(first.channels);
    let frames = total.saturating_sub(before + after);
    let mut sound = describe(SoundCodec::Mp3, first.sample_rate, channels, frames)?;
    (sound.setup, sound.delay) = (setup.into(), before.min(total) as u32);

    let mut warnings = Vec::new();
    if let Some(stated) = stated.filter(|&stated| stated > count + 1) {
        warnings.push(cut_short(&format!("it has {count} of its {stated} MPEG frames")));
    }
    if stray_bytes > 0 {
        let message =
            format!("{stray_bytes} bytes between its MPEG frames are left out; it may be damaged");
        warnings.push(("sound-stray-bytes", message));
    }
    let packets = packets.into_iter().map(|(header, bytes)| (bytes.into(), header.frames));
    Ok(Source { sound, warnings, body: Body::Packets(packets.collect()) })
}

type Packets<'a> = Vec<(Header, &'a [u8])>;

/// The packets, and how many bytes between them are neither packets nor tags.
fn find_packets(mut rest: &[u8]) -> Result<(Packets<'_>, usize)> {
    const ID3V1_LEN: usize = 128;
    let (mut packets, mut stray_bytes, mut skipped) = (Packets::new(), 0, 0);
    while !rest.is_empty() && (skipped < MAX_LEAD || !packets.is_empty()) {
        let last = packets.last().map(|&(header, _)| header);
        let follows =
            |header: &Header| skipped == 0 && last.is_some_and(|last| header.continues(last));
        let header = Header::read(rest)
            .filter(|header| follows(header) || header.starts_run(rest, skipped == 0));
        let len = if let Some(header) = header {
            if last.is_some_and(|last| !header.continues(last)) {
                return Err(unsupported(
                    "its sample rate changes on the way, as if two files were joined",
                ));
            }
            stray_bytes += if last.is_some() { skipped } else { 0 };
            skipped = 0;
            packets.push((header, &rest[..header.len]));
            header.len
        } else if let Some(len) = id3_len(rest) {
            len
        } else if skipped == 0 && rest.starts_with(b"TAG") {
            ID3V1_LEN.min(rest.len())
        } else {
            skipped += 1;
            1
        };
        rest = &rest[len..];
    }
    Ok((packets, stray_bytes))
}
