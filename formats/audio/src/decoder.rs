//! Decodes a sound from any frame on, a packet at a time.

use std::sync::Arc;

use lodestone_formats::{
    Bytes, FormatError, Span,
    sound::{Packet, SEAM_RADIUS, Sound},
};

use crate::codec::{self, PacketDecoder};

/// Only damage gives a louder sample, which must not reach a speaker or a filter.
const LOUDEST: f32 = 64.0;

/// Reads one sound, holding one page and one decoded packet.
pub struct Decoder {
    sound: Arc<Sound>,
    codec: Box<dyn PacketDecoder>,
    position: u32,
    /// The packets that are left of the current page, and the number of the next.
    page: Bytes,
    next_page: usize,
    /// The samples of the last packet.
    decoded: Vec<f32>,
    /// Where that packet ends. Like a page's end, it counts the delay.
    decoded_end: u64,
    /// Packets that end before this are passed over.
    preroll_start: u32,
}

impl Decoder {
    /// A decoder at the start of a sound that [`Sound::from_head`] has checked.
    pub fn new(sound: Arc<Sound>) -> Result<Self, FormatError> {
        Ok(Self {
            codec: codec::open(&sound)?,
            sound,
            position: 0,
            page: Bytes::new(),
            next_page: 0,
            decoded: Vec::new(),
            decoded_end: 0,
            preroll_start: 0,
        })
    }

    /// Gives all of a sound's samples to `each`, in order and in whole frames.
    pub fn for_each<E: From<FormatError>>(
        sound: &Arc<Sound>,
        mut read_page: impl FnMut(Span) -> Result<Bytes, E>,
        mut each: impl FnMut(&[f32]),
    ) -> Result<(), E> {
        let mut decoder = Self::new(sound.clone())?;
        while decoder.position < sound.frames {
            each(decoder.read(u32::MAX, &mut read_page)?);
        }
        Ok(())
    }

    /// The frame that is read next.
    pub fn position(&self) -> u32 {
        self.position
    }

    /// Goes to a frame, or to the end if that is nearer. The work is left to the next read.
    pub fn seek(&mut self, frame: u32) {
        self.position = frame.min(self.sound.frames);
        self.preroll_start =
            (self.position + self.sound.delay).saturating_sub(self.codec.preroll());
        let pages = &self.sound.pages;
        self.next_page = pages.partition_point(|page| page.end < self.preroll_start);
        self.decoded_end = self.page_start();
        self.page = Bytes::new();
        self.codec.reset();
    }

    /// The samples of up to `most` frames; at the end there are none.
    ///
    /// If `read_page` fails, the decoder stays where it is, and a later call can succeed.
    pub fn read<E: From<FormatError>>(
        &mut self,
        most: u32,
        mut read_page: impl FnMut(Span) -> Result<Bytes, E>,
    ) -> Result<&[f32], E> {
        let most = most.min(self.sound.frames - self.position);
        if most == 0 {
            return Ok(&[]);
        }
        let wanted = u64::from(self.position + self.sound.delay);
        while self.decoded_end <= wanted {
            if self.page.is_empty() {
                let page = self.sound.pages.get(self.next_page);
                let page = page.filter(|_| self.decoded_end == self.page_start());
                let page = page.ok_or_else(|| FormatError::damaged("a sound's page is invalid"))?;
                self.page = read_page(page.span)?;
                self.next_page += 1;
            } else {
                self.take_packet()?;
            }
        }

        let channels = self.sound.channels as usize;
        let ready = (self.decoded_end - wanted) as u32;
        let (start, frames) = (self.decoded.len() - ready as usize * channels, ready.min(most));
        let samples = &mut self.decoded[start..][..frames as usize * channels];
        mend_seams(&self.sound, self.position, samples);
        self.position += frames;
        Ok(samples)
    }

    /// Where the next page starts.
    fn page_start(&self) -> u64 {
        self.sound.pages[..self.next_page].last().map_or(0, |page| page.end.into())
    }

    fn take_packet(&mut self) -> Result<(), FormatError> {
        let mut rest = &self.page[..];
        let packet = Packet::take(&mut rest)?;
        self.decoded_end += u64::from(packet.frames);
        if self.decoded_end >= self.preroll_start.into() {
            self.decoded.clear();
            self.decoded.resize(usize::from(packet.frames) * self.sound.channels as usize, 0.0);
            self.codec.decode(packet.bytes, &mut self.decoded);
            for sample in &mut self.decoded {
                *sample = if sample.abs() <= LOUDEST { *sample } else { 0.0 };
            }
        }
        self.page = self.page.slice(self.page.len() - rest.len()..);
        Ok(())
    }
}

/// Fades `samples`, which start at the frame `first`, to the exact ones near each seam.
fn mend_seams(sound: &Sound, first: u32, samples: &mut [f32]) {
    let channels = sound.channels as usize;
    let end = first + (samples.len() / channels) as u32;
    for seam in &sound.seams {
        let around = sound.frames_around(seam.frame);
        for frame in around.start.max(first)..around.end.min(end) {
            // The frames on both sides of the seam are at a distance of 0.
            let distance = frame.checked_sub(seam.frame).unwrap_or_else(|| seam.frame - 1 - frame);
            let near = 1.0 - distance as f32 / SEAM_RADIUS as f32;
            let weight = near * near * (3.0 - 2.0 * near);
            let exact = &seam.samples[(frame - around.start) as usize * channels..][..channels];
            let decoded = &mut samples[(frame - first) as usize * channels..];
            for (sample, &exact) in decoded.iter_mut().zip(exact) {
                *sample = *sample * (1.0 - weight) + f32::from(exact) / 32768.0 * weight;
            }
        }
    }
}
