//! WAV and RF64 files.

use lodestone_engine::Result;
use lodestone_formats::sound::SoundCodec;

use super::{
    Body, Source, Warnings,
    adpcm::Adpcm,
    cut_short, describe,
    fields::Fields,
    mp3,
    tags::{LoopTags, id3_len},
};
use crate::{
    errors::{damaged, unsupported},
    process::Audio,
};

/// A length that is wrong by up to this many bytes was miscounted, by the size of a header or so.
const SLACK: u64 = 256;

/// A program that writes to a pipe leaves a length of 0, or one about as large as can be.
const UNKNOWN_LEN: u64 = 0x7FFF_0000;

/// Floats may exceed full scale, but the encoder is not made for more than this.
const LOUDEST: f32 = 16.0;

/// The `data` chunk, and how to read it.
pub(super) struct Samples<'a> {
    bytes: &'a [u8],
    encoding: Encoding,
}

enum Encoding {
    /// Of this many bytes. One byte has no sign.
    Integer(usize),
    Float,
    Double,
    ALaw,
    MuLaw,
    Adpcm(Adpcm),
}

/// The `fmt ` chunk.
struct Format<'a> {
    tag: u16,
    channels: u16,
    sample_rate: u32,
    block_len: u16,
    bits: u16,
    speakers: u32,
    extension: &'a [u8],
}

#[derive(Default)]
struct Chunks<'a> {
    format: Option<&'a [u8]>,
    data: Option<&'a [u8]>,
    /// The length in frames that `fact` gives.
    frames: Option<u32>,
    warnings: Warnings,
}

pub(super) fn read<'a>(file: &'a [u8], tags: &mut LoopTags) -> Result<Source<'a>> {
    // The length of the whole is wrong too often to be of use.
    let body = file.get(8..).and_then(|rest| rest.strip_prefix(b"WAVE"));
    let body = body.ok_or_else(|| damaged("it is a RIFF file, but not of the type WAVE"))?;
    let Chunks { format, data, frames: stated_frames, warnings } = Chunks::read(body, tags);
    let format =
        format.and_then(Format::read).ok_or_else(|| damaged("it has no whole `fmt ` chunk"))?;
    let mut bytes = data.ok_or_else(|| damaged("it has no `data` chunk"))?;
    if matches!(format.tag, 0x50 | 0x55) {
        return mp3::read(bytes);
    }
    let Format { sample_rate, channels, speakers, .. } = format;
    describe(SoundCodec::Pcm, sample_rate, channels.into(), 0)?;

    let encoding = format.encoding()?;
    let sample_len = match &encoding {
        Encoding::Integer(len) => *len,
        Encoding::Float => 4,
        Encoding::Double => 8,
        _ => 1,
    };
    let frames = if let Encoding::Adpcm(adpcm) = &encoding {
        adpcm.frames(bytes.len(), stated_frames)
    } else {
        let frame_len = sample_len * usize::from(channels);
        bytes = &bytes[..bytes.len() / frame_len * frame_len];
        (bytes.len() / frame_len) as u64
    };
    let mut sound = describe(SoundCodec::Pcm, sample_rate, channels.into(), frames)?;
    if channels > 2 && speakers.count_ones() == u32::from(channels) {
        sound.speakers = speakers;
    }
    Ok(Source { sound, warnings, body: Body::Wav(Samples { bytes, encoding }) })
}

impl<'a> Chunks<'a> {
    fn read(mut rest: &'a [u8], tags: &mut LoopTags) -> Self {
        let (mut chunks, mut long_data_len) = (Self::default(), None);
        while let Some((id, mut len, body)) = chunk_header(rest) {
            if id == *b"data" {
                len = long_data_len.filter(|_| len == u64::from(u32::MAX)).unwrap_or(len);
                let is_unknown = len == 0 && !starts_with_chunk(body);
                if (body.len() as u64 + SLACK..UNKNOWN_LEN).contains(&len) {
                    let cause = format!("it has {} of its {len} bytes of samples", body.len());
                    chunks.warnings.push(cut_short(&cause));
                }
                len = if is_unknown { u64::MAX } else { len };
            } else if len > body.len() as u64 && chunks.data.is_some() {
                break;
            }
            let (chunk, after) = body.split_at(len.min(body.len() as u64) as usize);
            match &id {
                b"fmt " => chunks.format = chunks.format.or(Some(chunk)),
                b"data" => chunks.data = chunks.data.or(Some(chunk)),
                b"fact" => chunks.frames = Fields(chunk).u32(),
                b"ds64" => long_data_len = chunk.get(8..).and_then(|rest| Fields(rest).u64()),
                b"smpl" => _ = tags.read_sampler(chunk),
                b"id3 " | b"ID3 " => _ = tags.read_id3(chunk),
                _ => {}
            }
            // A chunk of odd length should be followed by a byte of padding, and not all are.
            let is_padded = len % 2 == 1 && !starts_with_chunk(after);
            rest = after.get(usize::from(is_padded)..).unwrap_or_default();
        }
        let is_tag_or_padding = id3_len(rest).is_some() || rest.iter().all(|&byte| byte == 0);
        if rest.len() as u64 > SLACK && !is_tag_or_padding {
            let message = format!(
                "its last {} bytes are in no chunk, and are left out; if they are sound, save it again",
                rest.len()
            );
            chunks.warnings.push(("sound-stray-bytes", message));
        }
        chunks
    }
}

/// A chunk's id, its length, and all that follows those.
fn chunk_header(bytes: &[u8]) -> Option<([u8; 4], u64, &[u8])> {
    let mut fields = Fields(bytes);
    let id = fields.array().filter(|id| id.iter().all(|byte| (b' '..=b'~').contains(byte)))?;
    Some((id, fields.u32()?.into(), fields.0))
}

fn starts_with_chunk(bytes: &[u8]) -> bool {
    chunk_header(bytes).is_some_and(|(id, len, body)| id == *b"data" || len <= body.len() as u64)
}

impl<'a> Format<'a> {
    fn read(chunk: &'a [u8]) -> Option<Self> {
        let mut fields = Fields(chunk);
        let (mut tag, channels, sample_rate) = (fields.u16()?, fields.u16()?, fields.u32()?);
        let (_bytes_a_second, block_len, bits) = (fields.u32()?, fields.u16()?, fields.u16()?);
        let mut speakers = 0;
        if tag == 0xFFFE {
            // The real tag is the start of a GUID.
            let _lengths = fields.u32()?;
            (speakers, tag) = (fields.u32()?, fields.u16()?);
            fields.bytes(14)?;
        } else {
            let _extension_len = fields.u16();
        }
        Some(Self { tag, channels, sample_rate, block_len, bits, speakers, extension: fields.0 })
    }

    fn encoding(&self) -> Result<Encoding> {
        let Self { tag, channels, block_len, bits, .. } = *self;
        let adpcm = |adpcm: Option<Adpcm>| {
            adpcm.map(Encoding::Adpcm).ok_or_else(|| damaged("its blocks of ADPCM are too short"))
        };
        match (tag, bits) {
            (1, 17..=24) if block_len == 4 * channels => Ok(Encoding::Integer(4)),
            (1, 1..=32 | 64) => Ok(Encoding::Integer(bits.div_ceil(8).into())),
            (3, 32) => Ok(Encoding::Float),
            (3, 64) => Ok(Encoding::Double),
            (6, _) => Ok(Encoding::ALaw),
            (7, _) => Ok(Encoding::MuLaw),
            (2, 4) => adpcm(Adpcm::microsoft(channels, block_len, self.extension)),
            (0x11, 4) => adpcm(Adpcm::ima(channels, block_len)),
            _ => Err(unsupported(format!(
                "its samples have WAV's format {tag:#06x} with {bits} bits, which is not read"
            ))),
        }
    }
}

impl<'a> Samples<'a> {
    pub fn is_lossy(&self) -> bool {
        matches!(self.encoding, Encoding::ALaw | Encoding::MuLaw | Encoding::Adpcm(_))
    }

    pub fn as_16_bit(&self) -> Option<&'a [u8]> {
        matches!(self.encoding, Encoding::Integer(2)).then_some(self.bytes)
    }

    pub fn decode(&self, audio: &mut Audio) {
        let short = |sample: i16| f32::from(sample) / 32768.0;
        let long = |bytes: [u8; 4]| i32::from_le_bytes(bytes) as f32 / 2_147_483_648.0;
        let float =
            |sample: f32| if sample.is_nan() { 0.0 } else { sample.clamp(-LOUDEST, LOUDEST) };
        let bytes = self.bytes;
        match &self.encoding {
            Encoding::Integer(1) => audio.extend(bytes, |byte| f32::from(byte) / 128.0 - 1.0),
            Encoding::Integer(2) => {
                audio.extend(bytes.as_chunks().0, |two| short(i16::from_le_bytes(two)))
            }
            Encoding::Integer(3) => {
                audio.extend(bytes.as_chunks().0, |[a, b, c]: [u8; 3]| long([0, a, b, c]))
            }
            Encoding::Integer(4) => audio.extend(bytes.as_chunks().0, long),
            Encoding::Integer(_) => {
                audio.extend(bytes.as_chunks().0, |[.., a, b, c, d]: [u8; 8]| long([a, b, c, d]));
            }
            Encoding::Float => {
                audio.extend(bytes.as_chunks().0, |four| float(f32::from_le_bytes(four)))
            }
            Encoding::Double => {
                audio.extend(bytes.as_chunks().0, |eight| float(f64::from_le_bytes(eight) as f32));
            }
            Encoding::ALaw => audio.extend(bytes, |byte| short(a_law(byte))),
            Encoding::MuLaw => audio.extend(bytes, |byte| short(mu_law(byte))),
            Encoding::Adpcm(adpcm) => adpcm.decode(bytes, |samples| audio.extend(samples, short)),
        }
    }
}

/// ITU-T G.711: a sign, three bits of exponent and four of mantissa, with every other bit inverted.
fn a_law(byte: u8) -> i16 {
    let bits = i16::from(byte ^ 0x55);
    let (exponent, mantissa) = (bits >> 4 & 7, (bits & 15) << 4 | 8);
    let size = if exponent == 0 { mantissa } else { (mantissa | 0x100) << (exponent - 1) };
    if bits & 0x80 == 0 { -size } else { size }
}

/// The same with all bits inverted, and a bias in place of a special first exponent.
fn mu_law(byte: u8) -> i16 {
    const BIAS: i16 = 0x84;
    let bits = i16::from(!byte);
    let size = ((((bits & 15) << 3) + BIAS) << (bits >> 4 & 7)) - BIAS;
    if bits & 0x80 == 0 { size } else { -size }
}
