//! Sounds, from their sources to a game's samples. Expected values are closed forms.
//!
//! `scripts/sounds/make-test-files` made the sources in `importer/tests/cases/sounds`, and
//! `scripts/check-sounds` holds many more against ffmpeg.

mod processing;
mod shipping;
mod sources;

use std::{f64::consts::TAU, ops::Range};

use lodestone_runtime::{
    Assets,
    sound::{Sound, SoundStream},
};
use lodestone_tests::{DESKTOP, Studio, repository, studio};

/// A project whose platform has this `sound` table.
fn project(settings: &str) -> Studio {
    studio!(&format!("{DESKTOP}sound = {{ {settings} }}\n"))
}

fn case(name: &str) -> Vec<u8> {
    std::fs::read(repository("importer/tests/cases/sounds").join(name)).unwrap()
}

/// What each of those files holds.
fn rising_tone(channel: usize, seconds: f64) -> f64 {
    0.4 * (TAU * (300.0 + 200.0 * channel as f64 + 400.0 * seconds) * seconds).sin()
}

fn chunk(id: &[u8; 4], body: &[u8]) -> Vec<u8> {
    [id, &(body.len() as u32).to_le_bytes(), body].concat()
}

/// A 16-bit WAV file of `signal`, which is given a channel and a time. Its `data` starts at byte 36.
fn wav(rate: u32, channels: usize, frames: usize, signal: impl Fn(usize, f64) -> f64) -> Vec<u8> {
    let sample = |at: usize| signal(at % channels, (at / channels) as f64 / f64::from(rate));
    let samples =
        Vec::from_iter((0..frames * channels).map(|at| (sample(at) * 32768.0).round() as i16));
    let channels = channels as u32;
    let format = [1 | channels << 16, rate, 2 * rate * channels, (2 * channels) | 16 << 16];
    let [format, data] = [
        chunk(b"fmt ", bytemuck::cast_slice(&format)),
        chunk(b"data", bytemuck::cast_slice(&samples)),
    ];
    chunk(b"RIFF", &[&b"WAVE"[..], &format, &data].concat())
}

fn sampler_loop(frames: Range<u32>) -> Vec<u8> {
    let words = [0, 0, 0, 60, 0, 0, 0, 1, 0, 0, 0, frames.start, frames.end - 1, 0, 0];
    chunk(b"smpl", bytemuck::cast_slice(&words))
}

/// What a game gets of a cooked sound.
#[derive(Debug, PartialEq)]
struct Heard {
    rate: u32,
    channels: usize,
    loop_frames: Option<Range<u32>>,
    samples: Vec<f32>,
}

impl Heard {
    fn whole(studio: &Studio, name: &str) -> Self {
        Self::streamed(studio, name, false, 0, usize::MAX)
    }

    /// Up to `frames` from the frame `start` on.
    fn streamed(studio: &Studio, name: &str, loops: bool, start: u32, frames: usize) -> Self {
        let assets = Assets::open(studio.built("desktop")).unwrap();
        let handle = assets.load::<Sound>(name);
        let sound = handle.wait().unwrap();
        let (rate, channels) = (sound.sample_rate(), usize::from(sound.channels()));
        let open = if loops { SoundStream::looping } else { SoundStream::once };
        let (mut stream, mut output) = open(&handle).unwrap();
        stream.seek(f64::from(start) / f64::from(rate));
        let (mut samples, mut buffer) = (Vec::new(), vec![0.0; 4096 * channels]);
        while samples.len() / channels < frames && !output.is_finished() {
            stream.update().unwrap();
            assets.settle();
            let read = output.read(&mut buffer).min(frames - samples.len() / channels);
            samples.extend(&buffer[..read * channels]);
        }
        Self { rate, channels, loop_frames: sound.loop_frames(), samples }
    }

    fn frames(&self) -> usize {
        self.samples.len() / self.channels
    }

    /// How far these frames are from `signal`, as a ratio of signal to error in decibels.
    fn snr(&self, frames: Range<usize>, signal: impl Fn(usize, f64) -> f64) -> f64 {
        let (mut power, mut error) = (0.0, 1e-30);
        for at in frames.start * self.channels..frames.end * self.channels {
            let expected =
                signal(at % self.channels, (at / self.channels) as f64 / f64::from(self.rate));
            power += expected * expected;
            error += (f64::from(self.samples[at]) - expected).powi(2);
        }
        10.0 * (power / error).log10()
    }
}
