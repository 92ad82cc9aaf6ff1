//! Vorbis, Opus and FLAC in Ogg, as RFC 3533 lays it out.

use std::borrow::Cow;

use lodestone_audio::{Decoder, VorbisSetup, ogg_checksum};
use lodestone_engine::Result;
use lodestone_formats::sound::{Packet, Sound, SoundCodec};

use super::{Body, Source, cut_short, describe, fields::Fields, flac, tags::LoopTags};
use crate::errors::{damaged, unsupported};

const VORBIS: &[u8] = b"\x01vorbis";
const OPUS: &[u8] = b"OpusHead";
const FLAC: &[u8] = b"\x7FFLAC";

// The flags of a page.
const FIRST: u8 = 2;
const LAST: u8 = 4;

struct Page<'a> {
    flags: u8,
    granule: i64,
    serial: u32,
    sequence: u32,
    segments: &'a [u8],
    body: &'a [u8],
}

/// The file's stream of sound. Others, such as a cover picture, are passed over.
#[derive(Default)]
struct Stream<'a> {
    packets: Vec<Cow<'a, [u8]>>,
    /// For each page on which a packet ends: how many have ended, and the granule position.
    marks: Vec<(usize, i64)>,
    has_ended: bool,
}

pub(super) fn read<'a>(file: &'a [u8], tags: &mut LoopTags) -> Result<Source<'a>> {
    let stream = Stream::read(file)?;
    let has_ended = stream.has_ended;
    let mut source = match &stream.packets[..] {
        [first, ..] if first.starts_with(FLAC) => read_flac(&stream.packets, tags)?,
        [first, comments, ..] if first.starts_with(OPUS) => {
            tags.read_comments(comments.get(8..).unwrap_or_default());
            read_opus(stream)?
        }
        [first, comments, _, ..] if first.starts_with(VORBIS) => {
            tags.read_comments(comments.get(7..).unwrap_or_default());
            read_vorbis(stream)?
        }
        [] => return Err(unsupported("it is an Ogg file with no Vorbis, Opus or FLAC in it")),
        _ => return Err(damaged("it ends within its headers")),
    };
    if !has_ended {
        source.warnings.push(cut_short("no page is marked as its last"));
    }
    Ok(source)
}

impl<'a> Page<'a> {
    /// Takes a whole page off `file`, and says whether it matches its checksum.
    fn take(file: &mut &'a [u8]) -> Option<(Self, bool)> {
        let mut fields = Fields(file.strip_prefix(b"OggS\0")?);
        let ([flags], granule) = (fields.array()?, fields.u64()? as i64);
        let (serial, sequence, checksum) = (fields.u32()?, fields.u32()?, fields.u32()?);
        let [count] = fields.array()?;
        let segments = fields.bytes(count.into())?;
        let body = fields.bytes(segments.iter().map(|&len| usize::from(len)).sum())?;
        let is_intact = ogg_checksum(file.split_off(..file.len() - fields.0.len())?) == checksum;
        Some((Self { flags, granule, serial, sequence, segments, body }, is_intact))
    }
}

impl<'a> Stream<'a> {
    fn read(mut file: &'a [u8]) -> Result<Self> {
        let (mut stream, mut packet) = (Self::default(), Cow::Borrowed(&file[..0]));
        // The serial number of the stream, and the sequence number of its next page.
        let mut expected = None;
        while let Some((page, is_intact)) = Page::take(&mut file) {
            if !is_intact {
                return Err(damaged("a page does not match its checksum"));
            }
            let is_sound = || [VORBIS, OPUS, FLAC].iter().any(|magic| page.body.starts_with(magic));
            if page.flags & FIRST != 0 && is_sound() {
                if stream.packets.len() > 1 {
                    return Err(unsupported("it is several Ogg files, joined end to end"));
                }
                expected = expected.or(Some((page.serial, page.sequence)));
            }
            let Some((_, sequence)) = expected.filter(|&(serial, _)| serial == page.serial) else {
                continue;
            };
            if page.sequence != sequence {
                return Err(damaged("a page is missing"));
            }
            expected = Some((page.serial, sequence.wrapping_add(1)));

            // A segment of under 255 bytes ends a packet, which is copied only if it spans pages.
            let (mut body, ended_before) = (page.body, stream.packets.len());
            for run in page.segments.split_inclusive(|&len| len < 255) {
                let (part, rest) = body.split_at(run.iter().map(|&len| usize::from(len)).sum());
                if packet.is_empty() {
                    packet = part.into();
                } else {
                    packet.to_mut().extend_from_slice(part);
                }
                if run.last() != Some(&255) {
                    stream.packets.push(std::mem::take(&mut packet));
                }
                body = rest;
            }
            if stream.packets.len() > ended_before {
                stream.marks.push((stream.packets.len(), page.granule));
            }
            stream.has_ended = page.flags & LAST != 0;
        }
        // Tags or padding may follow the last page.
        if !file.is_empty() && !stream.has_ended {
            return Err(damaged("it ends within a page, or a page's header is wrong"));
        }
        Ok(stream)
    }

    /// A source of the packets after `headers`, each of which decodes to its number of `frames`.
    fn into_source(self, mut sound: Sound, headers: usize, frames: &[u16]) -> Result<Source<'a>> {
        let decoded_by =
            |packets: usize| frames[..packets - headers].iter().map(|&n| i64::from(n)).sum::<i64>();
        let marks: Vec<_> = self
            .marks
            .iter()
            .filter(|&&(packets, granule)| packets > headers && granule >= 0)
            .collect();
        let total = decoded_by(self.packets.len());

        // The first page of sound tells at which position the packets start. Below zero, that is a
        // delay, unless this page is also the last, whose position tells where the sound ends.
        let (mut origin, mut end) = (0, total);
        if let [&(packets, granule), _, ..] = marks[..] {
            origin = granule - decoded_by(packets);
        }
        if let Some((&&(packets, granule), earlier)) = marks.split_last()
            && packets == self.packets.len()
        {
            let last_page_start = earlier.last().map_or(0, |&&(packets, _)| decoded_by(packets));
            end = granule.saturating_sub(origin).clamp(last_page_start, total);
        }
        let delay =
            if sound.codec == SoundCodec::Opus { sound.delay.into() } else { (-origin).max(0) };
        let delay = delay.min(end);
        sound.frames = describe(sound.codec, sound.sample_rate, sound.channels, end as u64)?.frames
            - delay as u32;
        sound.delay = delay as u32;

        let packets = self.packets.into_iter().skip(headers).zip(frames.iter().copied());
        let packets = packets.filter(|(bytes, _)| !bytes.is_empty()).collect();
        Ok(Source { sound, warnings: Vec::new(), body: Body::Packets(packets) })
    }
}

fn read_vorbis(stream: Stream<'_>) -> Result<Source<'_>> {
    let headers = [stream.packets[0].get(..30).unwrap_or_default(), &stream.packets[2]].concat();
    let (setup, packets) = vorbis_packets(&headers, &stream.packets[3..])?;
    let frames: Vec<_> = packets.iter().map(|packet| packet.frames).collect();
    let mut sound = describe(SoundCodec::Vorbis, setup.sample_rate, setup.channels as u32, 0)?;
    sound.setup = headers;
    stream.into_source(sound, 3, &frames)
}

/// Reads Vorbis's two `headers`, and finds how many frames each of the `packets` adds.
pub(crate) fn vorbis_packets<'a>(
    headers: &[u8],
    packets: &'a [impl AsRef<[u8]>],
) -> Result<(VorbisSetup, Vec<Packet<'a>>)> {
    let setup = VorbisSetup::parse(headers).ok_or_else(|| {
        unsupported("its Vorbis headers are damaged, or are from an encoder before Vorbis 1.0")
    })?;
    let mut last_len = None;
    let packets = packets.iter().map(AsRef::as_ref).map(|bytes| {
        let frames =
            setup.block_len(bytes).and_then(|len| Some((last_len.replace(len)? + len) / 4));
        Packet { bytes, frames: frames.unwrap_or(0) as u16 }
    });
    let packets = packets.collect();
    Ok((setup, packets))
}

fn read_opus(stream: Stream<'_>) -> Result<Source<'_>> {
    let head = &stream.packets[0];
    let Some(&[_version, channels, low, high]) = head.get(8..12) else {
        return Err(damaged("its Opus header is too short"));
    };
    let mut sound = describe(SoundCodec::Opus, 48_000, channels.into(), 0)?;
    (sound.setup, sound.delay) = (head.to_vec(), u16::from_le_bytes([low, high]).into());
    if Decoder::new(sound.clone().into()).is_err() {
        return Err(unsupported("its Opus header maps the channels in a way that is not read"));
    }
    let frames_of =
        |packet: &Cow<'_, [u8]>| opus_pure::packet::samples_48k(packet).unwrap_or(0) as u16;
    let frames: Vec<_> = stream.packets[2..].iter().map(frames_of).collect();
    stream.into_source(sound, 2, &frames)
}

/// Each packet is a metadata block or a frame, and the first block follows 13 bytes of Ogg's own.
fn read_flac<'a>(packets: &[Cow<'_, [u8]>], tags: &mut LoopTags) -> Result<Source<'a>> {
    let first = packets[0].get(13..).unwrap_or_default();
    let header_count = packets.iter().take_while(|packet| !packet.starts_with(&[0xFF])).count();
    let blocks = [first].into_iter().chain(packets[1..header_count].iter().map(AsRef::as_ref));
    let blocks: Vec<_> =
        blocks.filter_map(|block| Some((*block.first()?, block.get(4..)?))).collect();
    flac::assemble(&blocks, packets[header_count..].concat().into(), tags)
}
