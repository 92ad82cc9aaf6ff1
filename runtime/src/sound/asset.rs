//! A sound as an asset.

use std::{fmt, ops::Range, sync::Arc};

use lodestone_audio::{Decoder, check_decoder};
use lodestone_formats::{BlobHead, Bytes, Span, sound};

use crate::{BlobReader, Error, ErrorKind, LoadContext, Result};

/// How many bytes after the page that is being played a source is asked to have ready.
const READ_AHEAD: u64 = 128 << 10;

/// A cooked sound. A short one holds its [samples](Sound::samples), and any can be played by a
/// [`SoundStream`](super::SoundStream).
pub struct Sound {
    pub(super) descriptor: Arc<sound::Sound>,
    head: BlobHead<sound::Sound>,
    reader: BlobReader,
    samples: Option<Vec<f32>>,
}

impl Sound {
    pub(crate) fn load(cx: &mut LoadContext<'_>) -> Result<Self> {
        let head = cx.head()?;
        let descriptor = Arc::new(sound::Sound::from_head(&head)?);
        check_decoder(descriptor.codec).map_err(|why| Error::new(ErrorKind::NoLoader, why))?;
        let samples = if descriptor.is_streamed {
            // A setup that cannot be played fails the load, and not each stream.
            Decoder::new(descriptor.clone())?;
            None
        } else {
            let blob = cx.blob::<sound::Sound>()?;
            let mut samples = Vec::with_capacity(descriptor.samples() as usize);
            let keep = |piece: &[f32]| samples.extend_from_slice(piece);
            Decoder::for_each(&descriptor, |span| blob.share(span), keep)?;
            Some(samples)
        };
        Ok(Self { descriptor, head, reader: cx.reader(), samples })
    }

    /// All of its samples, unless it is streamed.
    pub fn samples(&self) -> Option<&[f32]> {
        self.samples.as_deref()
    }

    /// Frames in a second.
    pub fn sample_rate(&self) -> u32 {
        self.descriptor.sample_rate
    }

    /// Samples in a frame, from 1 to 8.
    pub fn channels(&self) -> u16 {
        self.descriptor.channels as u16
    }

    /// The exact length.
    pub fn frames(&self) -> u32 {
        self.descriptor.frames
    }

    /// The length in seconds.
    pub fn seconds(&self) -> f64 {
        self.descriptor.seconds()
    }

    /// The frames that repeat, if its source or a rule gave any.
    pub fn loop_frames(&self) -> Option<Range<u32>> {
        self.descriptor.loop_frames.clone()
    }

    /// How it is stored.
    pub fn descriptor(&self) -> &sound::Sound {
        &self.descriptor
    }

    /// A picture of it for a tool, as rows of sRGB pixels with alpha. This reads and decodes all of it,
    /// on the calling thread.
    pub fn waveform(&self, size: [u32; 2]) -> Result<Vec<u8>> {
        lodestone_audio::waveform(&self.descriptor, size, |span| self.read_page(span))
    }

    pub(super) fn read_page(&self, span: Span) -> Result<Bytes> {
        self.reader.read(self.head.range(span)?)
    }

    /// Reads what follows a page and drops it, so that a server or a slow disk has sent it by the time
    /// that it is needed.
    pub(super) fn read_ahead_of(&self, span: Span) -> Result<()> {
        let start = self.head.range(span)?.end;
        self.reader.read(start..self.head.blob_len().min(start + READ_AHEAD)).map(drop)
    }
}

impl fmt::Debug for Sound {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (frames, channels, rate) = (self.frames(), self.channels(), self.sample_rate());
        write!(f, "Sound({frames} frames of {channels} channels at {rate} Hz)")
    }
}
