//! Writes a cooked sound as a file that other programs play.

mod ogg;
mod wav;

use std::sync::Arc;

use lodestone_formats::{
    Blob, BlobHead, FormatError,
    sound::{Packet, Sound, SoundCodec},
};

pub use self::ogg::ogg_checksum;
use crate::{Decoder, to_i16};

/// A sound in the usual container of its codec.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct StandardFile {
    /// `wav`, `ogg`, `mp3` or `opus`.
    pub extension: &'static str,
    /// The whole file.
    pub bytes: Vec<u8>,
}

/// The extension of the [`standard_file`] of a sound with this codec.
pub fn file_extension(codec: SoundCodec) -> &'static str {
    match codec {
        SoundCodec::Vorbis => "ogg",
        SoundCodec::Mp3 => "mp3",
        SoundCodec::Opus => "opus",
        _ => "wav",
    }
}

/// Wraps a sound's packets in their usual container, with its exact length. It needs no decoder.
///
/// A WAV file has the loop in a `smpl` chunk, and an Ogg file in `LOOPSTART` and `LOOPLENGTH`.
pub fn standard_file(blob: &Blob<Sound>) -> Result<StandardFile, FormatError> {
    let sound = descriptor(blob)?;
    let bytes = match sound.codec {
        SoundCodec::Vorbis | SoundCodec::Opus => ogg::write(&sound, &packets(&sound, blob)?)?,
        SoundCodec::Mp3 => {
            let mut file = sound.setup.clone();
            packets(&sound, blob)?.iter().for_each(|packet| file.extend_from_slice(packet.bytes));
            file
        }
        _ => wav_file(blob)?,
    };
    Ok(StandardFile { extension: file_extension(sound.codec), bytes })
}

/// Decodes a sound of any codec to a 16-bit WAV file, with its loop.
pub fn wav_file(blob: &Blob<Sound>) -> Result<Vec<u8>, FormatError> {
    let sound = Arc::new(descriptor(blob)?);
    let mut file = wav::header(&sound)?;
    Decoder::for_each(
        &sound,
        |span| blob.share(span),
        |samples| file.extend(samples.iter().flat_map(|&sample| to_i16(sample).to_le_bytes())),
    )?;
    Ok(file)
}

fn descriptor(blob: &Blob<Sound>) -> Result<Sound, FormatError> {
    Sound::from_head(&BlobHead::parse(blob.bytes())?)
}

fn packets<'a>(sound: &Sound, blob: &'a Blob<Sound>) -> Result<Vec<Packet<'a>>, FormatError> {
    let mut packets = Vec::new();
    for page in &sound.pages {
        let mut bytes = blob.slice(page.span)?;
        while !bytes.is_empty() {
            packets.push(Packet::take(&mut bytes)?);
        }
    }
    Ok(packets)
}
