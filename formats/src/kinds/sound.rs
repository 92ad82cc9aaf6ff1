//! Sounds: the packets of one codec, in pages that can be read alone.
//!
//! A *frame* is one sample of each channel. A packet is stored as its length in bytes (2), the number of
//! frames that it decodes to (2), and its bytes, so a reader finds any frame without a decoder.

use std::ops::Range;

use rkyv::{Archive, Deserialize, Serialize};

use crate::{
    BlobHead, BlobWriter, Descriptor, FormatError, Kind, Span, cursor::Cursor, error::ensure_of,
};

/// The most channels that a sound has.
pub const MAX_CHANNELS: u32 = 8;

/// The highest sample rate, in hertz.
pub const MAX_SAMPLE_RATE: u32 = 384_000;

/// The most frames that a sound has: over 12 hours at 48 kHz.
pub const MAX_FRAMES: u32 = i32::MAX as u32;

/// The most samples, of all channels together, in a sound that is not streamed.
pub const MAX_RESIDENT_SAMPLES: u64 = 1 << 26;

/// How many frames a [`Seam`] reaches to each side.
pub const SEAM_RADIUS: u32 = 128;

/// A page ends with the packet that takes it to this many bytes.
const PAGE_LEN: usize = 64 << 10;

/// How a sound's packets are encoded.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Archive, Serialize, Deserialize)]
#[non_exhaustive]
pub enum SoundCodec {
    /// Interleaved 16-bit samples. There is no setup.
    #[default]
    Pcm,
    /// Vorbis I. The setup is the identification header and then the setup header.
    Vorbis,
    /// Frames of MPEG audio. The setup is the file's Xing frame, if it had one.
    Mp3,
    /// Opus at 48 kHz. The setup is the `OpusHead` packet.
    Opus,
}

impl SoundCodec {
    /// Its name in settings and reports.
    pub fn name(self) -> &'static str {
        match self {
            Self::Pcm => "pcm",
            Self::Vorbis => "vorbis",
            Self::Mp3 => "mp3",
            Self::Opus => "opus",
        }
    }
}

/// A sound's descriptor. Get one with [`Sound::from_head`].
#[derive(Clone, Debug, Default, PartialEq, Archive, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Sound {
    /// How the packets are encoded.
    pub codec: SoundCodec,
    /// Frames in a second.
    pub sample_rate: u32,
    /// Samples in a frame.
    pub channels: u32,
    /// The speaker of each channel, from the lowest bit that is set, as in a WAV file's channel mask.
    pub speakers: u32,
    /// The exact length.
    pub frames: u32,
    /// How many frames the packets decode to before the sound starts.
    pub delay: u32,
    /// The frames that repeat, if the source or a rule gives any.
    pub loop_frames: Option<Range<u32>>,
    /// Whether it is decoded in pieces as it plays, instead of whole when it loads.
    pub is_streamed: bool,
    /// What the codec's decoder starts from.
    pub setup: Vec<u8>,
    /// The source's own samples around the places where playing jumps.
    pub seams: Vec<Seam>,
    /// The packets, in order.
    pub pages: Vec<Page>,
}

impl Descriptor for Sound {
    const KIND: Kind = Kind::SOUND;
    const VERSION: u32 = 1;
}

/// Exact samples around one end of a loop.
///
/// A lossy codec's error differs at the two ends, and the step between them would click. So a decoder
/// fades to these samples as it nears the seam, and back as it leaves.
#[derive(Clone, Debug, PartialEq, Eq, Archive, Serialize, Deserialize)]
pub struct Seam {
    /// The seam lies just before this frame.
    pub frame: u32,
    /// The interleaved samples of [`Sound::frames_around`] it.
    pub samples: Vec<i16>,
}

/// A run of whole packets.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Archive, Serialize, Deserialize)]
pub struct Page {
    /// Its bytes.
    pub span: Span,
    /// How many frames it and the pages before it decode to, with the [delay](Sound::delay).
    pub end: u32,
}

/// The least that a codec decodes at once.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Packet<'a> {
    /// The codec's own bytes.
    pub bytes: &'a [u8],
    /// How many frames it adds.
    pub frames: u16,
}

impl<'a> Packet<'a> {
    /// Takes the first packet off the bytes of a page.
    pub fn take(page: &mut &'a [u8]) -> Result<Self, FormatError> {
        let mut cursor = Cursor(page);
        let [len, frames] = cursor.value::<[u16; 2]>()?;
        let bytes = cursor.bytes(len.into())?;
        *page = cursor.0;
        Ok(Self { bytes, frames })
    }
}

impl Sound {
    /// A sound of no length, with the usual speakers for its number of channels.
    pub fn new(codec: SoundCodec, sample_rate: u32, channels: u32) -> Self {
        // Mono, stereo, 3.0, quadraphonic, 5.0, 5.1, 6.1 and 7.1.
        const SPEAKERS: [u32; 9] = [0, 0x4, 0x3, 0x7, 0x33, 0x37, 0x3F, 0x70F, 0x63F];
        let speakers = SPEAKERS.get(channels as usize).copied().unwrap_or(0);
        Self { codec, sample_rate, channels, speakers, ..Self::default() }
    }

    /// The length in seconds.
    pub fn seconds(&self) -> f64 {
        f64::from(self.frames) / f64::from(self.sample_rate)
    }

    /// The samples of all channels together.
    pub fn samples(&self) -> u64 {
        u64::from(self.frames) * u64::from(self.channels)
    }

    /// The frames that a [`Seam`] at `frame` holds.
    pub fn frames_around(&self, frame: u32) -> Range<u32> {
        frame.saturating_sub(SEAM_RADIUS)..frame.saturating_add(SEAM_RADIUS).min(self.frames)
    }

    /// The blob of this sound, whose pages are made of `packets`.
    pub fn to_blob<'a>(
        mut self,
        packets: impl IntoIterator<Item = Packet<'a>>,
    ) -> Result<Vec<u8>, FormatError> {
        let too_large = || FormatError::TooLarge("a sound or one of its packets".into());
        let (mut blob, mut page, mut end) = (BlobWriter::new(), Vec::new(), 0u32);
        let mut packets = packets.into_iter().peekable();
        self.pages.clear();
        while let Some(Packet { bytes, frames }) = packets.next() {
            let len = u16::try_from(bytes.len()).map_err(|_| too_large())?;
            end = end.checked_add(frames.into()).ok_or_else(too_large)?;
            page.extend_from_slice(bytemuck::bytes_of(&[len, frames]));
            page.extend_from_slice(bytes);
            if page.len() >= PAGE_LEN || packets.peek().is_none() {
                self.pages.push(Page { span: blob.push(&page), end });
                page.clear();
            }
        }
        blob.finish(&self)
    }

    /// The descriptor of a blob, checked: its numbers are in range, and its pages hold all its frames.
    pub fn from_head(head: &BlobHead<Self>) -> Result<Self, FormatError> {
        let sound = head.deserialize()?;
        let require = ensure_of("a sound");
        require(
            (1..=MAX_CHANNELS).contains(&sound.channels)
                && (1..=MAX_SAMPLE_RATE).contains(&sound.sample_rate)
                && sound.frames <= MAX_FRAMES
                && (sound.is_streamed || sound.samples() <= MAX_RESIDENT_SAMPLES),
            "size is out of range",
        )?;
        let is_inside = |frames: &Range<u32>| !frames.is_empty() && frames.end <= sound.frames;
        require(sound.loop_frames.as_ref().is_none_or(is_inside), "loop is out of range")?;
        let is_whole = |seam: &Seam| {
            let frames = sound.frames_around(seam.frame).len();
            seam.frame <= sound.frames && seam.samples.len() == frames * sound.channels as usize
        };
        require(sound.seams.iter().all(is_whole), "seam is out of range")?;

        // Pages that shared bytes could make a small blob take any time to read.
        let (mut next_byte, mut decoded) = (0, 0);
        for page in &sound.pages {
            let bytes = head.range(page.span)?;
            require(bytes.start >= next_byte && page.end >= decoded, "pages are out of order")?;
            (next_byte, decoded) = (bytes.end, page.end);
        }
        let needed = u64::from(sound.delay) + u64::from(sound.frames);
        require(needed <= u64::from(decoded), "pages end too soon")?;
        Ok(sound)
    }
}
