//! Turns single packets into samples, for each codec.

use lodestone_formats::{
    FormatError,
    sound::{Sound, SoundCodec},
};

/// The decoder of one codec.
pub(crate) trait PacketDecoder: Send {
    /// How many frames before a place must be decoded for the samples there to be right.
    fn preroll(&self) -> u32;

    /// Forgets the packets so far.
    fn reset(&mut self);

    /// Writes as much of a packet as fits into `samples`, which are zero before.
    fn decode(&mut self, packet: &[u8], samples: &mut [f32]);
}

pub(crate) fn open(sound: &Sound) -> Result<Box<dyn PacketDecoder>, FormatError> {
    check_decoder(sound.codec).map_err(FormatError::damaged)?;
    let decoder: Option<Box<dyn PacketDecoder>> = match sound.codec {
        SoundCodec::Pcm => Some(Box::new(Pcm)),
        #[cfg(feature = "vorbis")]
        SoundCodec::Vorbis => crate::vorbis::open(sound),
        #[cfg(feature = "mp3")]
        SoundCodec::Mp3 => mp3::open(sound),
        #[cfg(feature = "opus")]
        SoundCodec::Opus => opus::open(sound),
        _ => None,
    };
    decoder.ok_or_else(|| FormatError::damaged("a sound's setup is invalid"))
}

/// Fails, with the remedy, if this program was built without the decoder of `codec`.
pub fn check_decoder(codec: SoundCodec) -> Result<(), String> {
    let is_built_in = codec == SoundCodec::Pcm
        || (codec == SoundCodec::Vorbis && cfg!(feature = "vorbis"))
        || (codec == SoundCodec::Mp3 && cfg!(feature = "mp3"))
        || (codec == SoundCodec::Opus && cfg!(feature = "opus"));
    if is_built_in {
        return Ok(());
    }
    let name = codec.name();
    Err(format!(
        "this program has no decoder for {name}; turn on the feature `{name}` of lodestone-runtime, \
         or cook the sound with another `codec`"
    ))
}

/// The nearest 16-bit sample.
pub fn to_i16(sample: f32) -> i16 {
    // At this size a float has no bits for a fraction, so the sum is rounded, and its low bits are the
    // result. Unlike a call of `round`, this is vectorized on every processor.
    const WHOLE: f32 = (3 << 22) as f32;
    ((sample * 32768.0).clamp(-32768.0, 32767.0) + WHOLE).to_bits() as i16
}

/// For each channel in the order of a WAV file, its place in the order of Vorbis and Opus.
///
/// # Panics
///
/// If there are more than eight channels.
pub fn vorbis_order(channels: usize) -> &'static [usize] {
    match channels {
        3 => &[0, 2, 1],
        5 => &[0, 2, 1, 3, 4],
        6 => &[0, 2, 1, 5, 3, 4],
        7 => &[0, 2, 1, 6, 5, 3, 4],
        8 => &[0, 2, 1, 7, 5, 6, 3, 4],
        _ => &[0, 1, 2, 3][..channels],
    }
}

struct Pcm;

impl PacketDecoder for Pcm {
    fn preroll(&self) -> u32 {
        0
    }

    fn reset(&mut self) {}

    fn decode(&mut self, packet: &[u8], samples: &mut [f32]) {
        for (sample, bytes) in samples.iter_mut().zip(packet.as_chunks().0) {
            *sample = f32::from(i16::from_le_bytes(*bytes)) / 32768.0;
        }
    }
}

#[cfg(feature = "mp3")]
mod mp3 {
    use nanomp3_core::{Decoder, MAX_SAMPLES_PER_FRAME};

    use super::{PacketDecoder, Sound};

    struct Mp3 {
        decoder: Decoder,
        channels: usize,
    }

    pub(super) fn open(sound: &Sound) -> Option<Box<dyn PacketDecoder>> {
        let channels = sound.channels as usize;
        (channels <= 2).then(|| Box::new(Mp3 { decoder: Decoder::new(), channels }) as _)
    }

    impl PacketDecoder for Mp3 {
        /// A packet's data may start 511 bytes before it, which is many packets at a low bit rate.
        fn preroll(&self) -> u32 {
            16 * 1152
        }

        fn reset(&mut self) {
            self.decoder = Decoder::new();
        }

        fn decode(&mut self, packet: &[u8], samples: &mut [f32]) {
            let mut decoded = [0.0f32; MAX_SAMPLES_PER_FRAME];
            let (_, Ok(info)) = self.decoder.decode(packet, &mut decoded) else { return };
            // A file may change between mono and stereo.
            let frames = decoded.chunks(info.channels.num().into()).take(info.samples_produced);
            for (to, from) in samples.chunks_mut(self.channels).zip(frames) {
                if to.len() == from.len() {
                    to.copy_from_slice(from);
                } else {
                    to.fill(from.iter().sum::<f32>() / from.len() as f32);
                }
            }
        }
    }
}

#[cfg(feature = "opus")]
mod opus {
    use opus_pure::{MAX_PACKET_SAMPLES, OpusMSDecoder};

    use super::{PacketDecoder, Sound, vorbis_order};

    struct Opus {
        decoder: OpusMSDecoder,
        /// For each channel of the sound, its place in `decoded`.
        order: Vec<usize>,
        decoded: Vec<f32>,
    }

    /// The `OpusHead` packet is laid out in RFC 7845, section 5.1.
    pub(super) fn open(sound: &Sound) -> Option<Box<dyn PacketDecoder>> {
        let (&[.., gain_low, gain_high, family], table) = sound.setup.split_first_chunk::<19>()?;
        let channels = sound.channels as usize;
        let mut decoder = OpusMSDecoder::new(48_000, channels, family).ok()?;
        for stream in decoder.streams_mut() {
            stream.gain_q8 = i16::from_le_bytes([gain_low, gain_high]).into();
        }

        // The decoder knows only the streams and the mapping that libopus chooses for a family.
        let layout = decoder.layout();
        let streams = [layout.nb_streams as u8, layout.nb_coupled_streams as u8];
        if family != 0 && !table.strip_prefix(&streams)?.starts_with(&layout.mapping) {
            return None;
        }
        let order =
            if family == 1 { vorbis_order(channels).into() } else { (0..channels).collect() };
        Some(Box::new(Opus { decoder, order, decoded: vec![0.0; MAX_PACKET_SAMPLES * channels] }))
    }

    impl PacketDecoder for Opus {
        /// Its state never becomes exactly what it would have been, but after 400 ms it is very near.
        fn preroll(&self) -> u32 {
            19_200
        }

        fn reset(&mut self) {
            // It fails only for a rate or a number of channels that `open` has refused.
            let _ = self.decoder.reset_state();
        }

        fn decode(&mut self, packet: &[u8], samples: &mut [f32]) {
            let channels = self.order.len();
            let frames = (samples.len() / channels).min(MAX_PACKET_SAMPLES);
            let frames = self.decoder.decode(packet, frames, &mut self.decoded).unwrap_or(0);
            let decoded = self.decoded.chunks(channels).take(frames);
            for (to, from) in samples.chunks_mut(channels).zip(decoded) {
                to.iter_mut().zip(&self.order).for_each(|(to, &place)| *to = from[place]);
            }
        }
    }
}
