//! Decoded sound, and what can be done to it.

mod loudness;
mod mix;
mod resample;

use std::ops::Range;

use lodestone_formats::sound::Sound;

pub(crate) struct Audio {
    /// The samples of each channel, in the order of a WAV file. There is at least one channel.
    pub channels: Vec<Vec<f32>>,
    /// A WAV file's channel mask, with a bit for each channel.
    pub speakers: u32,
    pub sample_rate: u32,
    pub loop_frames: Option<Range<u32>>,
}

impl Audio {
    /// No samples yet, but room for those of `sound`.
    pub fn with_room_for(sound: &Sound) -> Self {
        let channels = (0..sound.channels).map(|_| Vec::with_capacity(sound.frames as usize));
        let Sound { speakers, sample_rate, .. } = *sound;
        Self { channels: channels.collect(), speakers, sample_rate, loop_frames: None }
    }

    pub fn frames(&self) -> usize {
        self.channels[0].len()
    }

    /// Appends interleaved frames.
    pub fn extend<T: Copy>(&mut self, samples: &[T], convert: impl Fn(T) -> f32) {
        let count = self.channels.len();
        for (place, channel) in self.channels.iter_mut().enumerate() {
            channel.extend(samples.chunks_exact(count).map(|frame| convert(frame[place])));
        }
    }

    /// Cuts off the frames at both ends that do not exceed `level` dBFS, but none of the loop.
    pub fn trim(&mut self, level: f32) {
        let threshold = amplitude(level.into());
        let is_heard = |&frame: &usize| self.channels.iter().any(|of| of[frame].abs() > threshold);
        let (first, last) = ((0..self.frames()).find(is_heard), (0..self.frames()).rfind(is_heard));
        let heard = first.zip(last).map(|(first, last)| first as u32..last as u32 + 1);
        let kept = heard.into_iter().chain(self.loop_frames.clone());
        let kept = kept.reduce(|a, b| a.start.min(b.start)..a.end.max(b.end)).unwrap_or(0..0);
        for channel in &mut self.channels {
            channel.truncate(kept.end as usize);
            channel.drain(..kept.start as usize);
        }
        if let Some(frames) = &mut self.loop_frames {
            *frames = frames.start - kept.start..frames.end - kept.start;
        }
    }

    /// Each channel's bit of `speakers`, counted from the lowest.
    fn speaker_numbers(&self) -> impl Iterator<Item = u32> + use<> {
        let speakers = self.speakers;
        (0..32).filter(move |bit| speakers >> bit & 1 == 1)
    }
}

fn amplitude(decibels: f64) -> f32 {
    libm::pow(10.0, decibels / 20.0) as f32
}
