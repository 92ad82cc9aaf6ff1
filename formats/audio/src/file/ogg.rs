//! Writes Vorbis and Opus in Ogg, as RFC 3533 and RFC 7845 lay it out.

use lodestone_formats::{
    FormatError,
    sound::{Packet, Sound, SoundCodec},
};

const VORBIS_IDENTIFICATION_LEN: usize = 30;

/// A page is ended once it has this many bytes.
const PAGE_LEN: usize = 8 << 10;

// The flags of a page.
const CONTINUED: u8 = 1;
const FIRST: u8 = 2;
const LAST: u8 = 4;

pub(super) fn write(sound: &Sound, packets: &[Packet<'_>]) -> Result<Vec<u8>, FormatError> {
    let mut writer = PageWriter { flags: FIRST, ..PageWriter::default() };
    let is_opus = sound.codec == SoundCodec::Opus;
    if is_opus {
        writer.add(&sound.setup, 0);
        writer.end_page();
        writer.add(&[&b"OpusTags"[..], &comments(sound)].concat(), 0);
    } else {
        let headers = sound.setup.split_at_checked(VORBIS_IDENTIFICATION_LEN);
        let (identification, setup) =
            headers.ok_or_else(|| FormatError::damaged("a sound's setup is invalid"))?;
        writer.add(identification, 0);
        writer.end_page();
        writer.add(&[&b"\x03vorbis"[..], &comments(sound), &[1]].concat(), 0);
        writer.add(setup, 0);
    }

    // Opus counts its delay in the granule positions. Vorbis leaves it out, and a reader finds it from
    // the first page of sound, which therefore ends as soon as its position is above zero.
    let origin = if is_opus { 0 } else { u64::from(sound.delay) };
    let end = u64::from(sound.delay) + u64::from(sound.frames);
    let (mut decoded, mut is_page_due) = (0, true);
    for packet in packets {
        if is_page_due {
            writer.end_page();
        }
        let had_begun = decoded > origin;
        decoded += u64::from(packet.frames);
        writer.add(packet.bytes, decoded.min(end).saturating_sub(origin));
        is_page_due = decoded > origin && (!had_begun || writer.body.len() >= PAGE_LEN);
    }
    writer.flags |= LAST;
    writer.end_page();
    Ok(writer.file)
}

fn comments(sound: &Sound) -> Vec<u8> {
    let text = |text: &str| [&(text.len() as u32).to_le_bytes(), text.as_bytes()].concat();
    let looped = sound.loop_frames.iter().flat_map(|frames| {
        [format!("LOOPSTART={}", frames.start), format!("LOOPLENGTH={}", frames.len())]
    });
    let comments: Vec<_> = looped.map(|comment| text(&comment)).collect();
    [text("Lodestone"), (comments.len() as u32).to_le_bytes().into(), comments.concat()].concat()
}

#[derive(Default)]
struct PageWriter {
    file: Vec<u8>,
    sequence: u32,
    flags: u8,
    /// That of the last packet that ends on this page.
    granule: Option<u64>,
    segments: Vec<u8>,
    body: Vec<u8>,
}

impl PageWriter {
    fn add(&mut self, packet: &[u8], granule: u64) {
        // A segment of under 255 bytes ends a packet, even if it has none.
        for start in (0..=packet.len()).step_by(255) {
            if self.segments.len() == 255 {
                self.end_page();
                self.flags = if start == 0 { 0 } else { CONTINUED };
            }
            let segment = &packet[start..packet.len().min(start + 255)];
            self.segments.push(segment.len() as u8);
            self.body.extend_from_slice(segment);
        }
        self.granule = Some(granule);
    }

    fn end_page(&mut self) {
        let (start, serial) = (self.file.len(), b"Lode");
        self.file.extend(b"OggS\0");
        self.file.push(std::mem::take(&mut self.flags));
        self.file.extend(self.granule.take().unwrap_or(u64::MAX).to_le_bytes());
        self.file.extend([*serial, self.sequence.to_le_bytes(), [0; 4]].as_flattened());
        self.file.push(self.segments.len() as u8);
        self.file.append(&mut self.segments);
        self.file.append(&mut self.body);
        let checksum = ogg_checksum(&self.file[start..]);
        self.file[start + 22..][..4].copy_from_slice(&checksum.to_le_bytes());
        self.sequence += 1;
    }
}

/// The CRC of a whole Ogg page, whatever its own field for that holds.
///
/// # Panics
///
/// If `page` is shorter than a page's header.
pub fn ogg_checksum(page: &[u8]) -> u32 {
    const TABLE: [u32; 256] = {
        let (mut table, mut step) = ([0; 256], 0);
        while step < 256 * 8 {
            let before = if step % 8 == 0 { (step as u32 / 8) << 24 } else { table[step / 8] };
            table[step / 8] = (before << 1) ^ ((before >> 31) * 0x04C1_1DB7);
            step += 1;
        }
        table
    };
    let bytes = page[..22].iter().chain(&[0; 4]).chain(&page[26..]);
    bytes.fold(0, |crc, &byte| (crc << 8) ^ TABLE[usize::from((crc >> 24) as u8 ^ byte)])
}
