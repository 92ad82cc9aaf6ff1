//! Decodes cooked sounds, and writes them as standard files. The importer and the runtime share it.
//!
//! Principles:
//!
//! - It reads nothing itself. A [`Decoder`] asks its caller for each page, and can go on after a refusal.
//! - Samples are `f32`s of about ±1, interleaved, with the channels in the order of a WAV file.
//! - Packets are untrusted. One that makes no sense is silence of its stated length.
//! - PCM, Vorbis and MP3 decode to the same bits on every machine.

mod codec;
mod decoder;
mod file;
#[cfg(feature = "vorbis")]
mod vorbis;
mod waveform;

#[cfg(feature = "vorbis")]
pub use self::vorbis::VorbisSetup;
pub use self::{
    codec::{check_decoder, to_i16, vorbis_order},
    decoder::Decoder,
    file::{StandardFile, file_extension, ogg_checksum, standard_file, wav_file},
    waveform::waveform,
};
