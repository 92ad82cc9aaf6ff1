//! Reads sources. A file's format is known by its content, whatever its extension says.

mod adpcm;
mod fields;
mod flac;
mod mp3;
mod ogg;
mod tags;
mod wav;

use std::{borrow::Cow, sync::Arc};

use lodestone_audio::Decoder;
use lodestone_engine::Result;
use lodestone_formats::{
    Blob, BlobHead,
    sound::{MAX_CHANNELS, MAX_FRAMES, MAX_SAMPLE_RATE, Packet, Sound, SoundCodec},
};

pub(crate) use self::ogg::vorbis_packets;
use self::tags::LoopTags;
use crate::{
    errors::{damaged, too_large, unsupported},
    process::Audio,
};

/// The frames in a packet of PCM.
const PCM_PACKET_FRAMES: usize = 2048;

/// The code and the message of each warning.
type Warnings = Vec<(&'static str, String)>;

/// A file whose headers have been read.
pub(crate) struct Source<'a> {
    /// Its format, length and loop. The codec is PCM unless the runtime could decode its packets.
    pub sound: Sound,
    pub warnings: Warnings,
    body: Body<'a>,
}

enum Body<'a> {
    /// The bytes and the frames of each.
    Packets(Vec<(Cow<'a, [u8]>, u16)>),
    Wav(wav::Samples<'a>),
    Flac(flac::Frames<'a>),
}

impl<'a> Source<'a> {
    pub fn read(file: &'a [u8]) -> Result<Self> {
        // Taggers put ID3 before files of any format.
        let mut tags = LoopTags::default();
        let file = tags.read_id3(file);
        let other =
            |format: &str| Err(unsupported(format!("it is {format} file, whatever its name says")));
        let mut source = match file.split_first_chunk::<4>() {
            Some((b"RIFF" | b"RF64" | b"BW64", _)) => wav::read(file, &mut tags),
            Some((b"OggS", _)) => ogg::read(file, &mut tags),
            Some((b"fLaC", rest)) => flac::read(rest, &mut tags),
            Some((b"RIFX", _)) => other("a big-endian WAV"),
            Some((b"riff", _)) => other("a Wave64"),
            Some((b"FORM", _)) => other("an AIFF"),
            Some((b"\x1A\x45\xDF\xA3", _)) => other("a WebM or Matroska"),
            Some((_, [b'f', b't', b'y', b'p', ..])) => other("an MP4"),
            _ => mp3::read(file),
        }?;
        source.sound.loop_frames = tags.frames(&source.sound, &mut source.warnings);
        Ok(source)
    }

    /// Whether it is in one of WAV's lossy encodings, which the runtime does not decode.
    pub fn is_lossy_wav(&self) -> bool {
        matches!(&self.body, Body::Wav(samples) if samples.is_lossy())
    }

    /// Its packets, if they are in a codec that can be stored.
    pub fn packets(&self) -> Option<Vec<Packet<'_>>> {
        match &self.body {
            Body::Packets(packets) => Some(
                packets.iter().map(|(bytes, frames)| Packet { bytes, frames: *frames }).collect(),
            ),
            Body::Wav(samples) => {
                Some(pcm_packets(samples.as_16_bit()?, self.sound.channels).collect())
            }
            Body::Flac(_) => None,
        }
    }

    pub fn decode(&self) -> Result<Audio> {
        let mut audio = Audio::with_room_for(&self.sound);
        match &self.body {
            Body::Wav(samples) => samples.decode(&mut audio),
            Body::Flac(frames) => frames.decode(&self.sound, &mut audio)?,
            Body::Packets(_) => {
                let mut sound = self.sound.clone();
                sound.is_streamed = true;
                let blob =
                    Blob::<Sound>::parse(sound.to_blob(self.packets().unwrap_or_default())?)?;
                let sound = Arc::new(Sound::from_head(&BlobHead::parse(blob.bytes())?)?);
                let keep = |samples: &[f32]| audio.extend(samples, |sample| sample);
                Decoder::for_each(&sound, |span| blob.share(span), keep)?;
            }
        }
        // The last block of ADPCM is padded.
        audio.channels.iter_mut().for_each(|channel| channel.truncate(self.sound.frames as usize));
        Ok(audio)
    }
}

/// Cuts interleaved 16-bit samples into packets.
pub(crate) fn pcm_packets(samples: &[u8], channels: u32) -> impl Iterator<Item = Packet<'_>> {
    let frame_len = 2 * channels as usize;
    let packets = samples.chunks(PCM_PACKET_FRAMES * frame_len);
    packets.map(move |bytes| Packet { bytes, frames: (bytes.len() / frame_len) as u16 })
}

/// A descriptor with what a file's headers say, unless that is past a limit.
fn describe(codec: SoundCodec, sample_rate: u32, channels: u32, frames: u64) -> Result<Sound> {
    if channels == 0 || sample_rate == 0 {
        return Err(damaged("it has no channels or no sample rate"));
    }
    if channels > MAX_CHANNELS || sample_rate > MAX_SAMPLE_RATE {
        return Err(unsupported(format!(
            "it has {channels} channels at {sample_rate} Hz, and a sound may have {MAX_CHANNELS} at \
             {MAX_SAMPLE_RATE} Hz"
        ))
        .help("save it with fewer channels or at a lower rate"));
    }
    if frames > MAX_FRAMES.into() {
        return Err(too_large(format!(
            "it has {frames} samples a channel, and may have {MAX_FRAMES}"
        )));
    }
    let mut sound = Sound::new(codec, sample_rate, channels);
    sound.frames = frames as u32;
    Ok(sound)
}

fn cut_short(cause: &str) -> (&'static str, String) {
    ("sound-cut-short", format!("{cause}, so it may have been cut short; what it holds is cooked"))
}
