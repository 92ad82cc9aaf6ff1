//! Plays three seconds of the sample's music, and a footstep over it. Run it where the sample is cooked.

use std::{num::NonZero, thread, time::Duration};

use lodestone_runtime::{
    Assets,
    sound::{Sound, SoundOutput, SoundStream},
};
use rodio::{DeviceSinkBuilder, Source, buffer::SamplesBuffer};

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let assets = Assets::open("assets-built/desktop")?;
    let speakers = DeviceSinkBuilder::open_default_sink()?;

    // A short sound is a buffer of samples.
    let step = assets.load::<Sound>("sounds/step-1.wav").wait()?;
    let (channels, rate) = (step.channels().try_into()?, step.sample_rate().try_into()?);
    speakers.mixer().add(SamplesBuffer::new(channels, rate, step.samples().unwrap_or_default()));

    // Music is a stream, which the game keeps up in its frames.
    let theme = assets.load::<Sound>("sounds/music.flac");
    theme.wait()?;
    let (mut music, output) = SoundStream::looping(&theme)?;
    speakers.mixer().add(Streamed(output));
    while music.position() < 3.0 {
        assets.update();
        music.update()?;
        thread::sleep(Duration::from_millis(16));
    }
    Ok(())
}

/// Makes a stream's output a source for rodio.
struct Streamed(SoundOutput);

impl Iterator for Streamed {
    type Item = f32;

    fn next(&mut self) -> Option<f32> {
        self.0.next()
    }
}

impl Source for Streamed {
    fn channels(&self) -> NonZero<u16> {
        NonZero::new(self.0.channels()).expect("a sound has a channel")
    }

    fn sample_rate(&self) -> NonZero<u32> {
        NonZero::new(self.0.sample_rate()).expect("a sound has a rate")
    }

    fn current_span_len(&self) -> Option<usize> {
        None
    }

    fn total_duration(&self) -> Option<Duration> {
        None
    }
}
